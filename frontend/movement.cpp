// The functions that rearrange whole tensors.
#include <algorithm>

#include <fmt/core.h>

#include "frontend/arguments.h"
#include "frontend/builtins.h"
#include "frontend/coercion.h"
#include "frontend/shapes.h"

namespace stc::frontend {
namespace {

/// Drops the run-time dimensions that both shapes have. What is left must agree even if those are
/// zero, and says more plainly what it needs.
void cancelCommon(Shape& a, Shape& b) {
  std::erase_if(a, [&](const Expr& dimension) {
    const auto found = std::ranges::find(b, dimension);
    if (found == b.end() || (dimension.constant() && dimension != 0)) return false;
    b.erase(found);
    return true;
  });
}

/// What `-1` stands for.
Expr missingDimension(Emitter& out, Shape from, Shape known, const std::string& what) {
  cancelCommon(from, known);
  Expr count = countOf(from), divisor = countOf(known);
  if (divisor == 0) throw out.error(what + ": beside a 0, the -1 could stand for any length");
  if (const auto rest = exactDiv(count, floorDiv(divisor, divisor.knownFactor()))) {
    count = *rest;
    divisor = divisor.knownFactor();
  }
  out.requireAtMost(1, divisor, fmt::format("{}: {} must be positive", what, divisor.str()));
  out.requireMultiple(
      count, divisor,
      fmt::format("{}: {} must be a multiple of {}", what, count.str(), divisor.str()));
  return floorDiv(count, divisor);
}

}  // namespace

Object reshape(Emitter& out, OpKind, Arguments arguments) {
  const ValueId value = tensorOf(out, arguments[0]);
  const Shape& from = out.shapeOf(value);
  std::vector<Object> known;
  std::optional<size_t> missing;
  for (const Object& item : itemsOf(arguments[1])) {
    if (item.integer() != -1)
      known.push_back(item);
    else if (missing)
      throw errorAt(item, "only one dimension can be -1");
    else
      missing = known.size();
  }
  Object list = makeList(std::move(known));
  list.source = arguments[1].source;
  const Shape given = dimensionsOf(out, list);
  Shape shape = given;
  if (missing) shape.insert(shape.begin() + *missing, -1);
  const std::string what = fmt::format("reshape from {} to {}", toString(from), toString(shape));

  if (missing) {
    shape[*missing] = missingDimension(out, from, given, what);
  } else if (countOf(from) != countOf(shape)) {
    Shape a = from, b = shape;
    cancelCommon(a, b);
    if (!out.mayRequireEqual(countOf(a), countOf(b), what + " must keep the number of elements"))
      throw out.error(fmt::format("{} changes the number of elements from {} to {}", what,
                                  countOf(from).str(), countOf(shape).str()));
  }
  return objectOf(out.reshape(value, std::move(shape)));
}

Object transpose(Emitter& out, OpKind op, Arguments arguments) {
  const ValueId value = tensorOf(out, arguments[0]);
  const int rank = out.rankOf(value);
  std::vector<int> axes = axesOf(out, arguments[1], rank);
  if (arguments[1].is<None>()) {
    if (rank < 2)
      throw errorAt(
          arguments[0],
          fmt::format("'transpose' swaps the last two axes, but this is {}",
                      out.typeOf(value).str()),
          rank == 1 ? fmt::format("make a column with {}[:, None]", arguments[0].quote()) : "");
    std::swap(axes[rank - 2], axes[rank - 1]);
  }
  if (axes.size() != rank)
    throw errorAt(arguments[1], fmt::format("'transpose' needs an order for all {} axes of {}",
                                            rank, out.typeOf(value).str()));
  return objectOf(out.emit(op, {value}, {.axes = std::move(axes)}));
}

Object broadcast(Emitter& out, OpKind, Arguments arguments) {
  const ValueId value = tensorOf(out, arguments[0]);
  const Shape shape = dimensionsOf(out, arguments[1]);
  if (const auto result = broadcastTo(out, value, shape)) return objectOf(*result);
  throw out.error(
      fmt::format("cannot broadcast {} to {}", toString(out.shapeOf(value)), toString(shape)),
      "shapes line up at their last axes, and only a length of 1 stretches");
}

Object concat(Emitter& out, OpKind op, Arguments arguments) {
  const List* list = arguments[0].list();
  if (!list || list->items.empty())
    throw wrongKind(out, arguments[0], "the first argument of 'concat'", "a list of tensors",
                    "write concat([a, b], axis=0)");
  const Element element = commonElement(out, list->items);
  std::vector<ValueId> parts;
  for (const Object& item : list->items)
    parts.push_back(operandOf(out, item, element, Use::Stored));
  const Type& first = out.typeOf(parts[0]);
  const int axis = axisOf(out, arguments[1], first.rank());
  for (size_t i = 0; i < parts.size(); ++i) {
    const Type& own = out.typeOf(parts[i]);
    Shape wanted = first.shape;
    if (own.rank() == first.rank()) wanted[axis] = own.shape[axis];
    const auto part = withShape(out, parts[i], wanted);
    if (!part || own.blockAxis != first.blockAxis)
      throw errorAt(list->items[i],
                    fmt::format("cannot join {} to {} along axis {}: the other axes must match",
                                own.str(), first.str(), axis));
    parts[i] = *part;
  }
  return objectOf(out.emit(op, std::move(parts), {.axes = {axis}}));
}

Object pad(Emitter& out, OpKind op, Arguments arguments) {
  const ValueId value = tensorOf(out, arguments[0]);
  const Type& type = out.typeOf(value);
  Shape shape = dimensionsOf(out, arguments[1]);
  if (shape.size() != type.rank())
    throw errorAt(arguments[1],
                  fmt::format("'pad' needs the new length of each axis of {}", type.str()));
  for (size_t i = 0; i < shape.size(); ++i)
    out.requireAtMost(type.shape[i], shape[i],
                      fmt::format("'pad' cannot shrink an axis: {} must be at least {}",
                                  shape[i].str(), type.shape[i].str()),
                      itemsOf(arguments[1])[i].source.location);

  const Object& filler = arguments[2];
  const bool blocks = isBlock(type.element);
  if (blocks && !filler.is<None>() && filler.number() != 0.0)
    throw errorAt(filler, fmt::format("{} can be padded only with 0", nameOf(type.element)));
  const ValueId fill = blocks || filler.is<None>()
                           ? out.scalar(blocks ? Element::F32 : type.element, 0)
                           : storedAs(out, filler, type.element, "the padded tensor");
  if (out.rankOf(fill) != 0) throw wrongKind(out, filler, "the value to pad with", "a scalar");
  if (shape == type.shape) return objectOf(value);
  return objectOf(out.emit(op, {value, fill}, {.shape = std::move(shape)}));
}

}  // namespace stc::frontend
