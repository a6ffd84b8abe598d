#include "backend/lowering/facts.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <ranges>
#include <utility>

namespace stc {
namespace {

using enum OpKind;

Grid gridOf(Element element) {
  const int highest = std::ilogb(maxValue(element)) + 1;
  // The lowest integer is a power of two that the largest does not reach.
  if (!isFloat(element)) return {std::min(highest, FLT_MANT_DIG), 0, highest + 1};
  const Format& format = formatOf(element);
  return {format.mantissaBits + 1, std::ilogb(decode(element, format.hasSignBit())), highest};
}

Grid gridOf(float value) {
  if (value == 0 || !std::isfinite(value)) return {1, 0, 0};
  const int highest = std::ilogb(value) + 1;
  const auto significand =
      static_cast<uint32_t>(std::ldexp(std::abs(value), FLT_MANT_DIG - highest));
  const int digits = FLT_MANT_DIG - std::countr_zero(significand);
  return {digits, highest - digits, highest};
}

Facts ofType(Element element) {
  if (element == Element::F32) return {};
  const bool isExact = holdsEveryValue(Element::BF16, element);
  if (!isFloat(element))
    return {static_cast<float>(lowestValue(element)),
            static_cast<float>(maxValue(element)),
            false,
            false,
            false,
            isExact,
            gridOf(element)};
  const Format& format = formatOf(element);
  const float high = format.hasInfinity() ? INFINITY : maxValue(element);
  return {format.hasSignBit() ? -high : 0,
          high,
          format.hasNan(),
          format.exponentBits == 8,
          format.hasNan() && element != Element::BF16,
          isExact,
          gridOf(element)};
}

Facts ofNumber(float value) {
  if (std::isnan(value)) return {0, 0, true, false};
  const bool isExact = decode(Element::BF16, encode(Element::BF16, value)) == value;
  return {value, value,   false,        std::fpclassify(value) == FP_SUBNORMAL,
          false, isExact, gridOf(value)};
}

Facts either(const Facts& a, const Facts& b) {
  return {std::min(a.low, b.low),
          std::max(a.high, b.high),
          a.mayBeNan || b.mayBeNan,
          a.mayBeSubnormal || b.mayBeSubnormal,
          a.mayBeLongNan || b.mayBeLongNan,
          a.isExactInBf16 && b.isExactInBf16,
          Grid{std::max(a.grid.digits, b.grid.digits), std::min(a.grid.lowest, b.grid.lowest),
               std::max(a.grid.highest, b.grid.highest)}};
}

/// Rounding is monotonic, so f32 arithmetic on bounds gives bounds.
Facts spanning(std::initializer_list<float> corners, bool mayBeNan) {
  if (std::ranges::any_of(corners, [](float corner) { return std::isnan(corner); })) return {};
  return {std::min(corners), std::max(corners), mayBeNan};
}

Facts sum(const Facts& a, const Facts& b) {
  const bool mayCancel =
      (a.low == -INFINITY && b.high == INFINITY) || (a.high == INFINITY && b.low == -INFINITY);
  return spanning({a.low + b.low, a.high + b.high}, a.mayBeNan || b.mayBeNan || mayCancel);
}

Facts negated(Facts a) {
  a.low = -std::exchange(a.high, -a.low);
  return a;
}

Facts product(const Facts& a, const Facts& b, bool isSquare) {
  if (isSquare) return {0, a.magnitude() * a.magnitude(), a.mayBeNan};
  Facts facts = spanning({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high},
                         !a.isFinite() || !b.isFinite());
  if (a.low >= 0 && b.low >= 0) facts.low = std::max(facts.low, 0.0F);
  return facts;
}

/// Leaves room for a rounding that the bounds had and the value did not, or for an approximation.
Facts loosened(Facts facts) {
  constexpr float kSlack = 0x1p-16;
  facts.low *= facts.low < 0 ? 1 + kSlack : 1 - kSlack;
  facts.high *= facts.high > 0 ? 1 + kSlack : 1 - kSlack;
  return facts;
}

}  // namespace

bool Grid::fitsF32() const {
  constexpr Grid kF32;
  return digits <= kF32.digits && lowest >= kF32.lowest && highest <= kF32.highest;
}

Grid Grid::operator*(const Grid& other) const {
  const bool onlyScales = digits == 1 || other.digits == 1;
  return {digits + other.digits - onlyScales, lowest + other.lowest,
          highest + other.highest - onlyScales};
}

Facts FactTable::operator[](ValueId value) {
  while (facts_.size() <= indexOf(value)) {
    Facts facts = derive(static_cast<ValueId>(facts_.size()));
    facts.mayBeSubnormal &= facts.low < FLT_MIN && facts.high > -FLT_MIN;
    facts.mayBeLongNan &= facts.mayBeNan;
    facts_.push_back(facts);
  }
  return facts_[indexOf(value)];
}

bool FactTable::ignoresTiny(ValueId value) {
  if (!ignoresTiny_.empty()) return ignoresTiny_[indexOf(value)];
  ignoresTiny_.assign(kernel_.values.size(), true);
  for (const Op& op : std::views::reverse(kernel_.ops)) {
    const Element to = op.attributes->element;
    const bool roundsToZero =
        op.kind == Encode
            ? op.operands.size() == 1 && op.attributes->formats[0] != Element::F8E8M0FNU
            : op.kind == Round || (op.kind == Convert && (to == Element::F16 || isInteger(to)));
    const bool onlyPicks = op.info().opClass == OpClass::Movement || op.kind == Where ||
                           op.kind == Minimum || op.kind == Maximum;
    if (roundsToZero || (onlyPicks && ignoresTiny_[indexOf(op.result())])) continue;
    for (const ValueId operand : op.operands) ignoresTiny_[indexOf(operand)] = false;
  }
  return ignoresTiny_[indexOf(value)];
}

Facts FactTable::derive(ValueId value) const {
  const Op& op = kernel_.definerOf(value);
  const Element element = kernel_.typeOf(value).element;
  if (!isFloat(element)) return ofType(element);
  if (const auto code = kernel_.scalarCode(value)) return ofNumber(decode(element, *code));
  if (op.kind == Convert) {
    const Element from = kernel_.typeOf(op.operands[0]).element;
    if (element == Element::F32) return operand(op, 0);
    Facts facts = ofType(element);
    facts.low = decode(element, encode(element, operand(op, 0).low));
    facts.high = decode(element, encode(element, operand(op, 0).high));
    facts.mayBeNan = operand(op, 0).mayBeNan;
    return isFloat(from) ? facts : loosened(facts);
  }
  if (op.kind == Decode) {
    const Format& format = formatOf(op.attributes->formats[0]);
    if (op.operands.size() == 1) return ofType(format.element);
    // A scale can push the lowest bit under bf16's subnormals only in the 8-bit formats.
    return {.isExactInBf16 = format.bits < 8};
  }
  if (op.info().opClass == OpClass::Movement || op.kind == Where) {
    const bool fillsWithZero = op.kind == Gather || op.kind == TakeAlongAxis;
    Facts facts = fillsWithZero ? ofNumber(0) : operand(op, op.kind == Where);
    for (size_t i = 0; i < op.operands.size(); ++i)
      if (isDataOperand(op.kind, i)) facts = either(facts, operand(op, i));
    return facts;
  }
  if (element != Element::F32 || !op.info().computes()) return ofType(element);
  Facts facts = arithmetic(op);
  facts.mayBeLongNan = std::ranges::any_of(
      op.operands, [&](ValueId id) { return facts_[indexOf(id)].mayBeLongNan; });
  return facts;
}

Facts FactTable::arithmetic(const Op& op) const {
  const Facts a = operand(op, 0), b = operand(op, op.operands.size() > 1);
  const bool isSquare = op.operands.size() > 1 && op.operands[0] == op.operands[1];
  const bool flushes = op.attributes->storage.has_value();
  Facts facts = either(a, b);
  switch (op.kind) {
    case Add: return sum(a, b);
    case Sub:
      facts = sum(a, negated(b));
      if (const Op& right = kernel_.definerOf(op.operands[1]);
          right.kind == Max && right.operands[0] == op.operands[0])
        facts.high = std::min(facts.high, 0.0F);
      return facts;
    case Mul:
      facts = product(a, b, isSquare);
      if (const Grid grid = a.grid * b.grid; grid.fitsF32()) facts.grid = grid;
      return facts;
    case Fma: {
      // A cancellation would magnify the rounding of the product's bounds.
      return loosened(sum(loosened(product(a, b, isSquare)), operand(op, 2)));
    }
    case Neg: return negated(a);
    case Abs:
      facts.high = a.magnitude();
      facts.low = std::max({0.0F, a.low, -a.high});
      return facts;
    case Minimum: facts.high = std::min(a.high, b.high); return facts;
    case Maximum: facts.low = std::max(a.low, b.low); return facts;
    case Max:
      facts.low =
          provablyAtMost(1, kernel_.typeOf(op.operands[0]).shape.back()) ? a.low : -INFINITY;
      return facts;
    case Min:
      facts.high =
          provablyAtMost(1, kernel_.typeOf(op.operands[0]).shape.back()) ? a.high : INFINITY;
      return facts;
    case Sum:
    case CumSum: {
      // Rounding at most doubles what an addend brings.
      const float count = rangeOf(kernel_.typeOf(op.operands[0]).shape.back()).high + 1.0F;
      return a.low >= 0 ? Facts{0, 4 * count * a.high, a.mayBeNan, a.mayBeSubnormal} : Facts{};
    }
    case Div:
      return a.low >= 0 && b.low >= FLT_MIN
                 ? loosened({0, a.high / b.low, !a.isFinite() || b.mayBeNan})
                 : Facts{};
    case Reciprocal: return a.low >= FLT_MIN ? loosened({0, 1 / a.low, a.mayBeNan}) : Facts{};
    case Exp2: return loosened({0, std::exp2(a.high) + FLT_MIN, a.mayBeNan, !flushes});
    case Sqrt: return {0, INFINITY, a.mayBeNan || a.low < 0, false};
    case Rsqrt:
      return a.low >= FLT_MIN ? loosened({0, 1 / std::sqrt(a.low), a.mayBeNan, false}) : Facts{};
    default: return {};
  }
}

}  // namespace stc
