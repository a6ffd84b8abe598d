// Each polynomial is a minimax fit on the stated range, weighted by its effect on the function's
// relative error. Its coefficients were rounded to f32 from the lowest, refitting the rest.
#include "ir/math.h"

#include <array>
#include <cmath>
#include <numbers>
#include <vector>

namespace stc {
namespace {

using enum Element;

constexpr double kSignBit = 0x80000000;
constexpr double kLog2E = std::numbers::log2e;

/// What an f32 leaves of a constant.
constexpr double lowPart(double value) { return value - static_cast<float>(value); }

/// The coefficients start with the constant term.
Formula polynomial(Formula x, std::initializer_list<double> coefficients) {
  auto coefficient = std::rbegin(coefficients);
  Formula sum = x.number(*coefficient++);
  while (coefficient != std::rend(coefficients)) sum = mulAdd(sum, x, *coefficient++);
  return sum;
}

Formula clamp(Formula x, double low, double high) {
  const Formula raised = maximum(x, low);
  return minimum(raised, high);
}

/// Negates `x` where the top bit of the u32 `bits` is set.
Formula flipSign(Formula x, Formula bits) {
  const Formula sign = bits & kSignBit;
  return (x.bitsAs(U32) ^ sign).bitsAs(F32);
}

/// Adding this rounds a small number to an integer n, and leaves n + 254 in the low bits.
constexpr double kShifter = 0x1.8p23 + 254;

/// 2^n * mantissa, with n as `kShifter` leaves it.
struct Power {
  Formula shifted, mantissa;

  /// For n in [-126, 127].
  Formula normal() const { return mantissa * ((shifted.bitsAs(U32) - 127) << 23).bitsAs(F32); }

  /// For n in [-250, 250]. Only the second of the two factors can round, overflow or underflow.
  Formula general() const {
    const Formula exponents = shifted.bitsAs(U32), half = exponents >> 1;
    const Formula partial = mantissa * (half << 23).bitsAs(F32);
    return partial * ((exponents - half) << 23).bitsAs(F32);
  }
};

/// 1 / x by Newton's method, from a guess within 6%. For x in [1, 2^64] it is correctly rounded
/// unless all of x's digits are ones. A division would test its range, and branch on NVIDIA.
Formula moderateReciprocal(Formula x) {
  const Formula negated = -x, guess = (0x7ef311c7 - x.bitsAs(U32)).bitsAs(F32);
  const Formula error = mulAdd(negated, guess, 1);
  Formula result = mulAdd(guess, mulAdd(error, error, error), guess);
  for (int step = 0; step < 2; ++step) result = mulAdd(result, mulAdd(negated, result, 1), result);
  return result;
}

/// 2^r on [-0.5, 0.5].
Formula exp2Fraction(Formula r) {
  return polynomial(
      r, {1, 0.6931472, 0.24022648, 0.0555036, 0.009618506, 0.0013390806, 0.00015326461});
}

Power powerOfTwo(Formula x) {
  const Formula shifted = x + kShifter;
  return {shifted, exp2Fraction(x - (shifted - kShifter))};
}

/// e^(factor * x), for a factor that is a power of two or its negative.
Power powerOfE(Formula x, double factor = 1) {
  const Formula shifted = mulAdd(x, factor * kLog2E, kShifter);
  const Formula fraction = mulAdd(x, factor * kLog2E, kShifter - shifted);
  return {shifted, exp2Fraction(mulAdd(x, lowPart(factor * kLog2E), fraction))};
}

Formula sigmoid(Formula x) {
  // The exponent is never positive, so that the far left tail keeps its subnormal values.
  const Formula small = powerOfE(minimum(absolute(x), 105), -1).general();
  const Formula numerator = where(x < 0, small, 1);
  return numerator / (small + 1);
}

Formula tanh(Formula x) {
  const Formula a = minimum(absolute(x), 10), square = a * a;
  // On [0, 0.5625].
  const Formula series = polynomial(square, {-0.33332875, 0.13319063, -0.052564338, 0.016231729});
  const Formula near = mulAdd(a * square, series, a);
  const Formula far = mulAdd(moderateReciprocal(powerOfE(a, 2).normal() + 1), -2, 1);
  const Formula magnitude = where(a < 0.5625, near, far);
  return flipSign(magnitude, x.bitsAs(U32));
}

Formula erf(Formula x) {
  const Formula a = minimum(absolute(x), 4);
  // On [0, 1].
  const Formula series = polynomial(
      a * a, {0.12837912, -0.37612325, 0.11280175, -0.026711227, 0.004917484, -0.00056312163});
  const Formula near = mulAdd(a, series, a);
  // log2(erfc(a)) on [1, 4].
  const Formula exponent = polynomial(
      a - 1, {-2.6684167, -3.807215, -1.216503, -0.059225854, 0.013057148, -0.0016708013});
  const Formula far = 1 - powerOfTwo(exponent).normal();
  const Formula magnitude = where(a < 1, near, far);
  return flipSign(magnitude, x.bitsAs(U32));
}

/// A positive, finite x as 2^exponent * (1 + fraction), with 1 + fraction in [sqrt(1/2), sqrt(2)).
struct Split {
  Formula exponent, fraction;
};

Split split(Formula x) {
  constexpr double kSqrtHalfBits = 0x3f3504f3;
  const Formula subnormal = x < 0x1p-126;
  const Formula bits = where(subnormal, x * 0x1p23, x).bitsAs(I32);
  const Formula exponent = (bits - kSqrtHalfBits) >> 23;
  const Formula fraction = (bits - (exponent << 23)).bitsAs(F32) - 1;
  const Formula scaled = exponent.to(F32);
  return {where(subnormal, scaled - 23, scaled), fraction};
}

/// `logarithm` for a positive, finite x. An infinity or a NaN is its own logarithm.
Formula withLogLimits(Formula x, Formula logarithm) {
  const Formula belowInfinity = where(x < INFINITY, logarithm, x);
  return where(equal(x, 0), -INFINITY, belowInfinity);
}

Formula log(Formula x, bool baseTwo) {
  const auto [exponent, f] = split(x);
  const Formula series = polynomial(f, {-0.4999999, 0.33333948, -0.25001782, 0.19962151,
                                        -0.16570109, 0.14916925, -0.1430936, 0.087394305});
  const Formula natural = mulAdd(f * f, series, f);
  const Formula result = withLogLimits(x, baseTwo ? mulAdd(natural, kLog2E, exponent)
                                                  : mulAdd(exponent, std::numbers::ln2, natural));
  return where(x < 0, NAN, result);
}

/// The unrounded sum of two f32 values.
struct Pair {
  Formula high, low;
};

/// To 29 bits, from log(1 + f) = 2 atanh(z) with z = f / (2 + f).
Pair preciseLog2(Formula x) {
  constexpr double kSlope = 2 * kLog2E;
  const auto [exponent, f] = split(x);
  const Formula reciprocal = 1 / (f + 2), z = f * reciprocal, square = z * z;
  const Formula partial = mulAdd(z, -2, f);
  const Formula zLow = mulAdd(-z, f, partial) * reciprocal;

  const Formula head = mulAdd(z, kSlope, exponent);
  const Formula lost = mulAdd(z, kSlope, exponent - head);
  const Formula small = mulAdd(zLow, mulAdd(square, kSlope, kSlope), lost);
  // On |z| <= 0.1716.
  const Formula series = polynomial(square, {lowPart(kSlope), 0.96179825, 0.5767564, 0.43090573});
  const Formula tail = mulAdd(z, series, small), high = head + tail;
  return {high, tail - (high - head)};
}

Formula pow(Formula x, Formula y) {
  constexpr double kOutOfRange = 160;
  const Formula a = absolute(x);
  const auto [high, low] = preciseLog2(a);
  const Formula product = y * withLogLimits(a, high);
  const Formula shifted = clamp(product, -kOutOfRange, kOutOfRange) + kShifter;
  const Formula fraction = mulAdd(y, low, mulAdd(y, high, kShifter - shifted));
  const Power power{shifted, exp2Fraction(where(absolute(product) > kOutOfRange, 0, fraction))};
  const Formula general = power.general();
  const Formula unitBase = equal(a, 1);
  const Formula magnitude = where(unitBase | equal(y, 0), 1, general);

  const Formula whole = equal(y.apply(OpKind::Floor), y), half = y * 0.5;
  const Formula odd = whole & notEqual(half.apply(OpKind::Floor), half);
  const Formula result = flipSign(magnitude, where(odd, x.bitsAs(U32), 0));
  const Formula negative = x < 0, finiteNegative = negative & (a < INFINITY);
  return where(finiteNegative & ~whole, NAN, result);
}

/// a * 2/pi modulo 4, as an i64 with 62 bits after the point, for a finite a >= 1 (Payne and
/// Hanek). The earlier bits of 2/pi add only whole turns, and the later ones too little to see.
Formula quarterTurns(Formula a) {
  // 2/pi * 2^199
  constexpr std::array<double, 7> kTwoOverPi = {0x51,       0x7cc1b727, 0x220a94fe, 0x13abe8fa,
                                                0x9a6ee06d, 0xb14acc9e, 0x21c820ff};
  const Formula bits = a.bitsAs(U32), exponent = (bits >> 23) - 127;
  const Formula mantissa = ((bits & 0x7fffff) | 0x800000).to(I64);

  // Shifts the constant left by `exponent`: by 64 bits, by 32, and then by the rest.
  std::vector<Formula> words;
  for (const double word : kTwoOverPi) words.push_back(bits.number(word));
  for (const size_t distance : {2, 1}) {
    const Formula moves = notEqual(exponent & (32.0 * distance), 0);
    for (size_t i = 0; i + distance < words.size(); ++i)
      words[i] = where(moves, words[i + distance], words[i]);
    words.erase(words.end() - distance, words.end());
  }
  const Formula left = exponent & 31, right = left ^ 31;
  const auto productWith = [&](int i) {
    const Formula upper = words[i] << left;
    return mantissa * (upper | ((words[i + 1] >> 1) >> right)).to(I64);
  };
  const Formula top = productWith(0) << 32, upper = top + productWith(1);
  return upper + (productWith(2) >> 32);
}

Formula sinOrCos(Formula x, bool cosine) {
  constexpr double kRadians = std::numbers::pi / 2 * 0x1p-64;
  const Formula a = absolute(x), small = a < 1, turns = quarterTurns(a);
  const Formula fraction = (turns << 2).to(F32);
  const Formula reduced = mulAdd(fraction, kRadians, fraction * lowPart(kRadians));
  // Adding 0 * a turns the remainder of an infinity into NaN.
  const Formula r = mulAdd(a, 0, where(small, a, reduced)), square = r * r;
  const Formula nearest = where(small, 0, ((turns + 0x1p61) >> 62).to(U32));
  const Formula quadrant = cosine ? nearest + 1 : nearest;

  // On [-1, 1].
  const Formula series = polynomial(square, {-0.16666615, 0.008330249, -0.00019313702});
  const Formula odd = mulAdd(r * square, series, r);
  const Formula even =
      polynomial(square, {1, -0.49999997, 0.041666415, -0.001388211, 2.4071975e-05});
  const Formula value = where(equal(quadrant & 1, 0), odd, even), sign = quadrant << 30;
  return flipSign(value, cosine ? sign : sign ^ x.bitsAs(U32));
}

/// Knuth's two-sum.
Pair exactSum(Formula a, Formula b) {
  const Formula sum = a + b, fromB = sum - a, restOfA = a - (sum - fromB);
  return {sum, restOfA + (b - fromB)};
}

}  // namespace

Formula expandMath(OpKind kind, std::span<const Formula> operands) {
  const Formula x = operands[0];
  switch (kind) {
    case OpKind::Reciprocal: return 1 / x;
    case OpKind::Rsqrt: return 1 / x.apply(OpKind::Sqrt);
    case OpKind::Exp: return powerOfE(clamp(x, -105, 89)).general();
    case OpKind::Exp2: return powerOfTwo(clamp(x, -151, 129)).general();
    case OpKind::Log: return log(x, false);
    case OpKind::Log2: return log(x, true);
    case OpKind::Sin: return sinOrCos(x, false);
    case OpKind::Cos: return sinOrCos(x, true);
    case OpKind::Tanh: return tanh(x);
    case OpKind::Erf: return erf(x);
    case OpKind::Sigmoid: return sigmoid(x);
    case OpKind::Pow: return pow(x, operands[1]);
    default: throw InternalError("not a math function");
  }
}

Formula fmaRoundedToOdd(Formula a, Formula b, Formula c) {
  // Boldo and Muller's error of an fma. It is NaN where an operand is not finite.
  const Formula nearest = mulAdd(a, b, c), product = a * b;
  const Pair lower = exactSum(c, mulAdd(a, b, -product));
  const Pair upper = exactSum(product, lower.high);
  const Formula error = ((upper.high - nearest) + upper.low) + lower.low;

  const Formula bits = nearest.bitsAs(U32);
  const Formula odd = (bits - ((bits ^ error.bitsAs(U32)) >> 31)) | 1;
  return where(absolute(error) > 0, odd, bits).bitsAs(F32);
}

}  // namespace stc
