// What a pointwise op may give: the approximations that `promote` allows.
#include <algorithm>
#include <array>

#include "driver/check/bounds_internal.h"
#include "ir/evaluate_pointwise.h"

namespace stc {
namespace {

using enum OpKind;

/// How far a result may lie from the exact one.
struct Tolerance {
  double relative = 0, absolute = 0;
  /// An error among the subnormal numbers, which cannot change the sign.
  double tiny = 0;
  bool flushes = false;

  static Tolerance ulps(double count) {
    return {.relative = count * 0x1p-23, .tiny = count * 0x1p-149};
  }

  /// The furthest that `value` may move in that direction, which is 1 or -1.
  double moved(double value, double direction) const {
    if (std::isinf(value)) return value;
    const double result =
        value + direction * std::max({std::abs(value) * relative, absolute, tiny});
    const bool keepsSign =
        absolute == 0 && (result == 0 || std::signbit(result) != std::signbit(value));
    return keepsSign ? std::copysign(0.0, value) : result;
  }

  Interval around(Interval exact) const {
    if (relative == 0 || !exact.hasNumbers()) return exact;
    Interval result{moved(exact.low, -1), moved(exact.high, 1), exact.nan};
    if (flushes && result.low < 0x1p-126 && result.high > -0x1p-126) result.add(0.0);
    return result;
  }
};

bool isPromoted(const Step& step) {
  return step.numerics == Numerics::Promote &&
         (step.op.attributes->storage ||
          isStorageFloat(step.operandType(step.operands.size() - 1).element));
}

Tolerance toleranceOf(const Step& step) {
  const OpKind kind = step.op.kind;
  const bool math = step.op.info().opClass == OpClass::Math;
  if (isPromoted(step) && !step.isCorrectlyRounded && (math || kind == Div || kind == Sqrt)) {
    const bool hasZeros = std::ranges::count(std::array{Tanh, Erf, Log, Log2, Sin, Cos}, kind) != 0;
    return {0x1p-16, hasZeros ? 0x1p-20 : 0, Tolerance::ulps(8).tiny, true};
  }
  if (math) return Tolerance::ulps(kind == Pow ? 8 : 4);
  // Under `strict`, a storage `fma` passes through an f32 that is rounded to odd.
  return kind == Fma && step.numerics == Numerics::Strict ? Tolerance::ulps(1) : Tolerance();
}

/// Tries every combination of a few integers.
Interval enumerate(OpKind kind, Element element, std::span<const Interval> operands) {
  std::vector<Tensor> lists;
  std::vector<const Tensor*> pointers;
  for (const Interval& operand : operands) {
    // Each operand runs along an axis of its own.
    Extents shape(lists.size() + 1, 1);
    shape[0] = static_cast<int64_t>(operand.high - operand.low) + 1;
    Tensor& list = lists.emplace_back(Tensor::zeros(element, shape));
    for (int64_t i = 0; i < shape[0]; ++i) list.setCode(i, encode(element, operand.low + i));
  }
  for (const Tensor& list : lists) pointers.push_back(&list);
  const Tensor values = evaluatePointwise(kind, pointers);
  Interval result;
  for (int64_t i = 0; i < values.count(); ++i) result.add(values.value(i));
  return result;
}

Interval boundIntegers(OpKind kind, Element from, Element to, std::span<const Interval> operands) {
  constexpr double kMostCombinations = 256;
  if (kind == Where) return applyInF64(kind, operands);
  double combinations = 1;
  for (const Interval& operand : operands) {
    if (operand.magnitude() >= 0x1p53) return Interval::everything(to);
    combinations *= operand.high - operand.low + 1;
  }
  if (combinations <= kMostCombinations) return wrapped(enumerate(kind, from, operands), to);
  constexpr std::array kLikeFloats = {Add, Sub, Mul, Neg, Abs, Minimum, Maximum};
  if (infoOf(kind).opClass == OpClass::Predicate || std::ranges::count(kLikeFloats, kind))
    return wrapped(applyInF64(kind, operands), to);
  return Interval::everything(to);
}

class Pointwise {
 public:
  explicit Pointwise(const Step& step)
      : step_(step),
        kind_(step.op.kind),
        result_(step.results[0]),
        reference_(result_.reference.precise()),
        element_(step.operandType(step.operands.size() - 1).element),
        tolerance_(toleranceOf(step)),
        hasLatitude_(step.numerics == Numerics::Promote && tolerance_.relative != 0) {}

  void run() {
    const size_t arity = step_.operands.size();
    std::vector<Positions> positions;
    for (const Bounded* operand : step_.operands)
      positions.push_back(
          Positions::broadcasting(operand->reference.tensor.shape, reference_.shape));
    const int64_t count = reference_.count();
    if (hasLatitude_ || !step_.operandsAreExact()) result_.intervals.resize(count);
    if (isFloat(reference_.element)) result_.unrounded.resize(count);

    std::array<Interval, 3> intervals;
    std::array<double, 3> values{};
    for (int64_t i = 0; i < count; ++i) {
      for (size_t n = 0; n < arity; ++n) {
        const Bounded& operand = *step_.operands[n];
        const int64_t position = positions[n].next();
        values[n] = operand.inF64(position);
        if (!result_.intervals.empty()) intervals[n] = operand.precise(position);
      }
      if (!result_.unrounded.empty())
        result_.unrounded[i] = applyInF64(kind_, std::span(values).first(arity));
      if (!result_.intervals.empty())
        result_.intervals[i] = bound(std::span(intervals).first(arity), i);
    }
  }

 private:
  Interval bound(std::span<const Interval> operands, int64_t position) const {
    if (!hasLatitude_ && std::ranges::all_of(operands, &Interval::isPoint))
      return Interval::of(reference_.value(position));
    if (!isFloat(element_)) return boundIntegers(kind_, element_, reference_.element, operands);

    const bool square = kind_ == Mul && step_.op.operands[0] == step_.op.operands[1];
    const Interval exact = square ? squared(operands[0]) : applyInF64(kind_, operands);
    if (reference_.element == Element::Bool) return exact;
    return step_.stored(tolerance_.around(exact));
  }

  const Step& step_;
  OpKind kind_;
  Bounded& result_;
  const Tensor& reference_;
  Element element_;
  Tolerance tolerance_;
  /// Whether exact operands allow more than one result.
  bool hasLatitude_;
};

}  // namespace

void boundPointwise(const Step& step) { Pointwise(step).run(); }

}  // namespace stc
