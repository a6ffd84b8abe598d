// Reductions, prefix sums and top-k.
#include <algorithm>

#include <fmt/core.h>

#include "frontend/arguments.h"
#include "frontend/builtins.h"
#include "frontend/coercion.h"

namespace stc::frontend {
namespace {

using enum OpKind;

ValueId reducedOperand(Emitter& out, OpKind op, const Object& object) {
  const ValueId value = tensorOf(out, object);
  const Element element = out.elementOf(value);
  const bool adds = op == Sum || op == CumSum;
  checkComputable(out, object, element, infoOf(op).accepts | (adds ? kBools : 0));
  return adds && !isFloat(element) && bitsOf(element) < 32 ? out.widen(value, Element::I32) : value;
}

/// For the ops that choose `wanted` positions among `length`, and give them as i32.
void requireChoices(Emitter& out, const Expr& length, const Expr& wanted) {
  const std::string_view name = out.operation.text;
  out.requireAtMost(wanted, length,
                    fmt::format("'{}' needs at least {} element{} to choose from, and has {}", name,
                                wanted.str(), wanted == 1 ? "" : "s", length.str()));
  out.requireAtMost(
      length, int64_t{1} << 31,
      fmt::format("'{}' gives i32 indices, so {} must be at most 2^31", name, length.str()));
}

}  // namespace

Object reduce(Emitter& out, OpKind op, Arguments arguments) {
  const Object &x = arguments[0], &axis = arguments[1];
  if ((op == Max || op == Min) && !axis.is<None>()) {
    const OpKind pairwise = op == Max ? Maximum : Minimum;
    // A number has no axes, so this can only be Python's `max(M, 1)`.
    if (isBare(x) && !x.list() && isBare(axis)) return pointwise(out, pairwise, arguments.first(2));
    if (axis.is<Computed>() || axis.is<double>() || (axis.is<Expr>() && !axis.integer()))
      throw wrongKind(out, axis, fmt::format("the second argument of '{}'", out.operation.text),
                      "an axis",
                      fmt::format("to compare two values, write {}({}, {})", infoOf(pairwise).name,
                                  x.quote(), axis.quote()));
  }
  ValueId value = reducedOperand(out, op, x);
  const Shape& shape = out.shapeOf(value);
  std::vector<int> axes = axesOf(out, axis, shape.size());
  std::ranges::sort(axes);
  const bool keepsAxes = flagOf(out, arguments[2], "'keepdims'", false);

  Shape kept, reduced;
  for (size_t i = 0; i < shape.size(); ++i)
    (std::ranges::count(axes, i) ? reduced : kept).push_back(shape[i]);
  const bool givesIndex = op == ArgMax || op == ArgMin;
  if (givesIndex) requireChoices(out, countOf(reduced), 1);
  if (axes.empty())
    return objectOf(givesIndex ? out.broadcast(out.scalar(Element::I32, 0), shape) : value);
  value = out.emit(op, {value}, {.axes = std::move(axes)});
  return objectOf(keepsAxes ? value : out.reshape(value, std::move(kept)));
}

Object cumSum(Emitter& out, OpKind op, Arguments arguments) {
  ValueId value = reducedOperand(out, op, arguments[0]);
  if (arguments[1].is<None>()) value = out.reshape(value, {out.typeOf(value).count()});
  return objectOf(out.emit(op, {value}, {.axes = {axisOf(out, arguments[1], out.rankOf(value))}}));
}

Object topK(Emitter& out, OpKind op, Arguments arguments) {
  const ValueId value = reducedOperand(out, op, arguments[0]);
  Shape shape = out.shapeOf(value);
  if (shape.empty()) throw errorAt(arguments[0], "'topk' needs an axis, and a scalar has none");
  const Expr k = sizeOf(out, arguments[1], "k");
  if (k.constant() && k.offset() < 0) throw wrongKind(out, arguments[1], "k", "zero or more");
  out.requireAtMost(0, k, fmt::format("k, which is {}, must not be negative", k.str()));
  requireChoices(out, shape.back(), k);
  shape.back() = k;
  const std::vector<ValueId> results = out.append(op, {value}, {.shape = std::move(shape)});
  return makeList({{Computed{results[0]}, out.operation}, {Computed{results[1]}, out.operation}},
                  true);
}

}  // namespace stc::frontend
