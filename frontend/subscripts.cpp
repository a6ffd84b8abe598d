#include "frontend/subscripts.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "frontend/arguments.h"
#include "frontend/builtins.h"
#include "frontend/coercion.h"
#include "frontend/part.h"

namespace stc::frontend {
namespace {

/// A bound of a slice, counted from the start of the axis, and not yet clamped.
Expr fromStart(Emitter& out, const Object& object, const Expr& length) {
  Expr bound = sizeOf(out, object, "a bound of a slice");
  if (provablyNonNegative(bound) || bound == length - 1) return bound;
  const bool fromEnd = provablyAtMost(bound, 0);
  out.requireAtMost(fromEnd ? 1 : 0, fromEnd ? -bound : bound,
                    fmt::format("the position {} counts from the {}, so it must {}be negative",
                                bound.str(), fromEnd ? "end" : "start", fromEnd ? "" : "not "));
  return fromEnd ? bound + length : bound;
}

int64_t stepOf(const Emitter& out, const Index& slice) {
  const int64_t step = slice.step.is<None>() ? 1 : integerOf(out, slice.step, "a step");
  if (step == 0) throw errorAt(slice.step, "a step cannot be zero");
  return step;
}

Selection window(Emitter& out, const Index& slice, const Expr& length) {
  const int64_t step = stepOf(out, slice);
  const bool forwards = step > 0;
  const auto bound = [&](const Object& object, const Expr& otherwise) {
    return object.is<None>() ? otherwise : fromStart(out, object, length);
  };
  // A bound past the other end needs no clamp: the window is empty then.
  const Expr first = bound(slice.start, forwards ? 0 : length - 1);
  const Expr last = bound(slice.stop, forwards ? length : -1);
  const Expr start = forwards ? maxOf(first, 0) : minOf(first, length - 1);
  const Expr span = forwards ? minOf(last, length) - start : start - maxOf(last, -1);
  const Expr count = maxOf(ceilDiv(span, std::abs(step)), 0);
  if (count == 0) return {0, 0};
  return {start, count, count == 1 ? 1 : step};
}

/// It starts with `%`, and is the same wherever the source repeats an expression such as `p[0]`.
std::string nameOf(const Kernel& kernel, ValueId value, int depth = 4) {
  const Op& op = kernel.definerOf(value);
  if (const auto code = kernel.scalarCode(value))
    return fmt::format("%{} {}", kernel.typeOf(value).str(), *code);
  if (depth == 0 || op.kind == OpKind::For || op.results.size() != 1)
    return fmt::format("%{}", indexOf(value));
  // The pool has one copy of equal attributes.
  std::string name =
      fmt::format("%{} {} {}(", infoOf(op.kind).name, static_cast<const void*>(&*op.attributes),
                  kernel.typeOf(value).str());
  for (const ValueId operand : op.operands) name += nameOf(kernel, operand, depth - 1) + ",";
  return name + ")";
}

/// An integer scalar as a polynomial in the values that it is computed from.
Expr formOf(const Kernel& kernel, ValueId value, int depth = 6) {
  const Op& op = kernel.definerOf(value);
  const auto operand = [&](size_t i) { return formOf(kernel, op.operands[i], depth - 1); };
  if (const auto code = kernel.scalarCode(value))
    return decodeInteger(kernel.typeOf(value).element, *code);
  if (op.kind == OpKind::Size) return op.attributes->size;
  if (depth > 0) {
    if (op.kind == OpKind::Add) return operand(0) + operand(1);
    if (op.kind == OpKind::Sub) return operand(0) - operand(1);
    if (op.kind == OpKind::Mul) return operand(0) * operand(1);
    if (op.kind == OpKind::Convert &&
        (op.attributes->inserted || kernel.definerOf(op.operands[0]).kind == OpKind::Size))
      return operand(0);
  }
  return Expr::size(nameOf(kernel, value));
}

/// `x[i * C : (i + 1) * C]`: it starts at a run-time value, but its length does not depend on one.
Selection movingWindow(Emitter& out, const Index& slice) {
  const auto refusal = [&] {
    return Error("the length of this slice depends on a run-time value", slice.location,
                 "write it as start : start + length, with a size as the length");
  };
  if (slice.start.is<None>() || slice.stop.is<None>()) throw refusal();
  const auto form = [&](const Object& bound) {
    const ValueId value = indicesOf(out, bound);
    if (out.rankOf(value) != 0) throw wrongKind(out, bound, "a bound of a slice", "a scalar");
    return formOf(out.kernel(), value);
  };
  const Expr start = form(slice.start), span = form(slice.stop) - start;
  std::set<std::string> names;
  span.collectNames(names);
  if (!names.empty() && names.begin()->starts_with('%')) throw refusal();

  const int64_t step = stepOf(out, slice);
  const Expr count = maxOf(ceilDiv(step > 0 ? span : -span, std::abs(step)), 0);
  Object offsets =
      objectOf(out.emit(OpKind::Iota, {}, {.element = Element::I32, .shape = {count}}));
  if (step != 1) offsets = pointwise(out, OpKind::Mul, std::array{offsets, slice.step});
  if (naturalElement(out, slice.start) == Element::U32)
    offsets = cast(out, Element::I64, {&offsets, 1});
  return {
      .length = count,
      .positions = tensorOf(out, pointwise(out, OpKind::Add, std::array{slice.start, offsets}))};
}

Expr position(Emitter& out, const Object& index, const Expr& length) {
  const Expr& given = *index.as<Expr>();
  Expr at = fromStart(out, index, length);
  const std::string message = fmt::format(
      "the index {} {} an axis of length {}", given.str(),
      given.constant() && length.constant() ? "is outside" : "must be inside", length.str());
  out.requireAtMost(0, at, message, index.source.location);
  out.requireAtMost(at + 1, length, message, index.source.location);
  return at;
}

/// The integers of a list are known now, so they are checked and count from the end as in NumPy.
ValueId positionsOf(Emitter& out, const Object& index, const Expr& length) {
  const List* list = index.list();
  if (!list || !list->shape || list->depth != 1 || list->element != Element::I32)
    return indicesOf(out, index);
  out.session.budget.spendSteps(Budget::kStepsPerOp * list->items.size(), index.source.location);
  std::vector<Object> items = list->items;
  for (Object& item : items)
    if (item.is<Expr>()) item.data = position(out, item, length);
  return indicesOf(out, {makeList(std::move(items)).data, index.source});
}

/// Replaces `...`, or the end of the subscript, by whole slices.
std::vector<Index> withoutEllipsis(std::span<const Index> indices, const Type& type) {
  std::vector<Index> all;
  std::optional<size_t> gap;
  int used = 0;
  for (const Index& index : indices) {
    if (index.kind == Index::Kind::Ellipsis) {
      if (gap) throw Error("a subscript can have only one '...'", index.location);
      gap = all.size();
      continue;
    }
    used += index.kind == Index::Kind::Slice || !index.start.is<None>();
    if (used > type.rank())
      throw Error(
          fmt::format("too many indices for {}, which has rank {}", type.str(), type.rank()),
          index.location);
    all.push_back(index);
  }
  all.insert(all.begin() + gap.value_or(all.size()), type.rank() - used, {Index::Kind::Slice});
  return all;
}

Selection selectionOf(Emitter& out, const Index& index, const Expr& length) {
  if (index.kind == Index::Kind::Slice) {
    const bool moves = index.start.is<Computed>() || index.stop.is<Computed>();
    return moves ? movingWindow(out, index) : window(out, index, length);
  }
  if (index.start.is<Expr>()) return {position(out, index.start, length), 1};
  return {.positions = positionsOf(out, index.start, length)};
}

void checkKeepsBlocks(Emitter& out, const Type& type, const Selection& selection, Location at) {
  if (selection.step != 1 || selection.positions) throw splitsBlocks(type, at);
  out.requireWholeBlocks(type.element, selection.start);
  out.requireWholeBlocks(type.element, selection.length);
}

std::vector<Selection> selectionsOf(Emitter& out, const Type& type,
                                    std::span<const Index> indices) {
  std::vector<Selection> selections;
  int axis = 0;
  for (const Index& index : withoutEllipsis(indices, type)) {
    const bool isSlice = index.kind == Index::Kind::Slice;
    if (!isSlice && index.start.is<None>()) {
      selections.push_back({.length = 1, .kind = Selection::Kind::NewAxis});
      continue;
    }
    Selection& selection = selections.emplace_back(selectionOf(out, index, type.shape[axis]));
    if (axis++ == type.blockAxis) checkKeepsBlocks(out, type, selection, index.location);
    if (isSlice) continue;
    const bool isTensor = selection.positions && out.rankOf(*selection.positions) > 0;
    selection.kind = isTensor ? Selection::Kind::Tensor : Selection::Kind::Integer;
  }
  return selections;
}

/// A list stays a list, so that `shape(x)[:-1]` is a shape and `TABLE[2]` a bare number.
std::optional<Object> partOfList(Emitter& out, const List& list, const Index& index) {
  const Expr length = static_cast<int64_t>(list.items.size());
  if (index.kind == Index::Kind::Value && index.start.is<Expr>() && index.start.integer())
    return list.items[position(out, index.start, length).offset()];
  const auto isKnown = [](const Object& bound) { return bound.is<None>() || bound.integer(); };
  if (index.kind != Index::Kind::Slice || !isKnown(index.start) || !isKnown(index.stop))
    return std::nullopt;
  const Selection taken = window(out, index, length);
  out.session.budget.spendSteps(taken.length.offset(), index.location);
  std::vector<Object> items;
  for (int64_t i = 0; i < taken.length.offset(); ++i)
    items.push_back(list.items[taken.start.offset() + i * taken.step]);
  return makeList(std::move(items), list.isTuple);
}

}  // namespace

Object readPart(Emitter& out, const Object& subject, std::span<const Index> indices) {
  if (subject.list() && indices.size() == 1)
    if (auto part = partOfList(out, *subject.list(), indices[0])) return *part;
  const ValueId whole = tensorOf(out, subject);
  const Part part(out, whole, selectionsOf(out, out.typeOf(whole), indices), /*isAssigned=*/false);
  return objectOf(part.read());
}

Object replacePart(Emitter& out, const Object& subject, std::span<const Index> indices,
                   const Object& values) {
  const ValueId whole = tensorOf(out, subject);
  const Part part(out, whole, selectionsOf(out, out.typeOf(whole), indices), /*isAssigned=*/true);
  return objectOf(part.replace(replacementFor(out, values, out.typeOf(part.read()))));
}

}  // namespace stc::frontend
