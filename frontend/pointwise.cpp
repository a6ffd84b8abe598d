// The operators and the pointwise functions.
#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "frontend/arguments.h"
#include "frontend/builtins.h"
#include "frontend/coercion.h"
#include "frontend/numbers.h"
#include "frontend/shapes.h"

namespace stc::frontend {
namespace {

using enum OpKind;

bool wraps(OpKind op) {
  return op == Add || op == Sub || op == Mul || op == And || op == Or || op == Xor;
}

bool isBareScalar(const Object& object) { return isBare(object) && !object.list(); }

/// Whether a bare integer may lie beyond the type that it is compared with.
bool mayExceed(const Object& object, Element element) {
  if (!isBareScalar(object)) return false;
  const auto number = object.number();
  return !number || *number < lowestValue(element) || *number > maxValue(element);
}

void broadcastTogether(Emitter& out, std::vector<ValueId>& values) {
  Shape joined;
  for (const ValueId value : values) {
    const Shape& shape = out.shapeOf(value);
    if (auto next = joinedShape(out, joined, shape)) {
      joined = std::move(*next);
      continue;
    }
    const auto [left, right] = std::ranges::mismatch(joined, shape);
    const bool lostAnAxis = left == joined.end() || right == shape.end();
    throw out.error(fmt::format("'{}' cannot broadcast the shapes {} and {}", out.operation.text,
                                toString(joined), toString(shape)),
                    lostAnAxis ? "shapes line up at their last axes: reduce with keepdims=true, "
                                 "or add an axis with x[..., None]"
                               : "");
  }
  for (ValueId& value : values) value = alignedWith(out, value, joined);
}

/// The type in which `op` runs on its data operands.
Element workingElement(const Emitter& out, OpKind op, Arguments data, bool bare) {
  const OpInfo& info = infoOf(op);
  for (const Object& operand : data) {
    const Element element = naturalElement(out, operand);
    if (isBlock(element) || (op != Where && isPackedInteger(element)))
      checkComputable(out, operand, element, info.accepts);
  }
  const Element element = commonElement(out, data);
  if (op == Where && !bare) return element;
  if (isInteger(element)) {
    if (!(info.accepts & kIntegers) && std::ranges::all_of(data, isBare)) return Element::F32;
    const auto exceeds = [&](const Object& operand) { return mayExceed(operand, element); };
    if (bare || (info.opClass == OpClass::Predicate && std::ranges::any_of(data, exceeds)))
      return Element::I64;
  }
  const auto culprit = std::ranges::find_if(
      data, [&](const Object& operand) { return naturalElement(out, operand) == element; });
  checkComputable(out, *culprit, element, info.accepts);
  return element;
}

}  // namespace

Object pointwise(Emitter& out, OpKind op, Arguments operands) {
  if (op == Where && naturalElement(out, operands[0]) != Element::Bool)
    throw wrongKind(out, operands[0], "the condition of 'where'", "bool",
                    fmt::format("compare it: {} != 0", operands[0].quote()));
  if ((op == Floor || op == Ceil || op == Round) && isInteger(naturalElement(out, operands[0])))
    return operands[0];
  if (auto folded = foldNumbers(out, op, operands)) return *folded;
  if (op == Pow && operands[1].number() == 2.0)
    return pointwise(out, Mul, std::array{operands[0], operands[0]});

  const bool bare = std::ranges::all_of(operands, isBareScalar);
  const Arguments data = operands.subspan(op == Where);
  const Element element = workingElement(out, op, data, bare);
  // Only `where` gets here with 4-bit integers, and it selects them as bytes.
  const bool packed = isPackedInteger(element);

  std::vector<ValueId> values;
  if (op == Where) values.push_back(tensorOf(out, operands[0]));
  for (const Object& operand : data) {
    const ValueId value =
        operandOf(out, operand, element, wraps(op) ? Use::Wrapping : Use::Computed);
    values.push_back(packed ? out.widen(value, Element::I8) : value);
  }
  broadcastTogether(out, values);
  ValueId result = out.emit(op, std::move(values));
  if (packed) result = out.emit(Convert, {result}, {.element = element});
  return {Computed{result, bare && out.elementOf(result) != Element::Bool}};
}

Object ceilDivide(Emitter& out, OpKind /*op*/, Arguments operands) {
  const auto apply = [&](OpKind op, std::initializer_list<Object> list) {
    return pointwise(out, op, {list.begin(), list.size()});
  };
  const Object &n = operands[0], &divisor = operands[1], one{Expr(1)};
  // Sizes cannot wrap, and in this form they equal the dimension that users write out.
  if (n.is<Expr>() && divisor.is<Expr>() && divisor.integer().value_or(1) > 0 &&
      !(n.integer() && divisor.integer()))
    return apply(FloorDiv, {apply(Sub, {apply(Add, {n, divisor}), one}), divisor});
  const Object quotient = apply(FloorDiv, {n, divisor});
  return apply(Add, {quotient, apply(Minimum, {apply(Abs, {apply(Mod, {n, divisor})}), one})});
}

}  // namespace stc::frontend
