// `T(x, noise=u)`, in f32 operations that are all exact.
#include "frontend/arguments.h"
#include "frontend/builtins.h"
#include "frontend/coercion.h"

namespace stc::frontend {

ValueId roundedByNoise(Emitter& out, Element element, const Object& x, const Object& noise) {
  using enum OpKind;
  using enum Element;
  constexpr int kBias = 127, kMantissaBits = 23;
  if (!isBare(noise) && !isFloat(naturalElement(out, noise)))
    throw wrongKind(out, noise, "'noise'", "floats in [0, 1)", "random(seeds, n) gives those");
  const auto apply = [&](OpKind op, const std::vector<Object>& operands) {
    return pointwise(out, op, operands);
  };
  const auto bitsAs = [&](Element to, const Object& value) {
    return bitcast(out, Bitcast, std::vector{value, Object{to}});
  };
  const auto integer = [](int64_t value) { return Object{Expr(value)}; };
  const auto powerOfTwo = [&](const Object& biased) {
    return bitsAs(F32, apply(Shl, {biased, integer(kMantissaBits)}));
  };

  const Format& format = formatOf(element);
  const Object value = cast(out, F32, {&x, 1}), magnitude = apply(Abs, {value});
  // Subnormals have the step of the lowest binade. An infinity or a NaN stays what it is.
  const Object field = apply(Shr, {bitsAs(I32, magnitude), integer(kMantissaBits)});
  const Object binade = apply(
      Minimum, {apply(Maximum, {field, integer(kBias + 1 - format.bias)}), integer(2 * kBias)});
  // In two factors each, since a step's reciprocal may be beyond f32.
  const double stepsInBinade = 1 << format.mantissaBits;
  const Object steps =
      apply(Mul, {apply(Mul, {magnitude, powerOfTwo(apply(Sub, {integer(2 * kBias + 1), binade}))}),
                  {stepsInBinade / 2}});
  const Object below = apply(Floor, {steps}), above = apply(Add, {below, {1.0}});
  Object dropped = apply(Sub, {steps, below});
  if (!format.hasSignBit()) {
    // With no zero and no subnormals, its lowest value is half that binade's.
    const Object isLowest = apply(Lt, {steps, {1.0}});
    dropped = apply(Where, {isLowest, apply(Sub, {apply(Add, {steps, steps}), {1.0}}), dropped});
  }
  const Object chosen =
      apply(Where, {apply(Lt, {cast(out, F32, {&noise, 1}), dropped}), above, below});
  const Object rounded =
      apply(Mul, {apply(Mul, {chosen, {1 / stepsInBinade}}), powerOfTwo(binade)});
  const Object isNegative = apply(Lt, {bitsAs(I32, value), integer(0)});
  return tensorOf(out, apply(Where, {isNegative, apply(Neg, {rounded}), rounded}));
}

}  // namespace stc::frontend
