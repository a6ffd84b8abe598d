#include "ir/codec.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace stc {
namespace {

uint64_t signBit(const Format& f) { return f.hasSignBit() ? uint64_t{1} << (f.bits - 1) : 0; }

double powerOfTwo(int exponent) { return std::bit_cast<double>(uint64_t(exponent + 1023) << 52); }

int exponentOf(double magnitude) {
  return static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> 52) - 1023;
}

double decodeFloat(const Format& f, uint64_t code) {
  const double sign = code & signBit(f) ? -1 : 1;
  const uint64_t magnitude = code & ~signBit(f), largest = f.largestCode();
  if (f.hasInfinity() && magnitude == largest + 1) return sign * INFINITY;
  if (magnitude > largest || (f.specials == Specials::NegativeZeroNan && code == signBit(f)))
    return NAN;
  const uint64_t one = uint64_t{1} << f.mantissaBits;
  const int exponent = static_cast<int>(magnitude >> f.mantissaBits);
  if (exponent == 0 && f.hasSignBit())
    return sign * magnitude * powerOfTwo(1 - f.bias - f.mantissaBits);
  return sign * (one + magnitude % one) * powerOfTwo(exponent - f.bias - f.mantissaBits);
}

uint64_t encodePowerOfTwo(const Format& f, double value, Rounding rounding) {
  const double magnitude = std::clamp(std::abs(value), lowestValue(f.element), maxValue(f.element));
  const int exponent = exponentOf(magnitude);
  const double fraction = magnitude * powerOfTwo(-exponent);
  const bool up =
      rounding == Rounding::Up ? fraction > 1 : rounding == Rounding::Nearest && fraction >= 1.5;
  return exponent + up + f.bias;
}

uint64_t encodeFloat(const Format& f, double value, CastOptions options) {
  if (std::isnan(value)) return nanCode(f.element);
  if (!f.hasSignBit()) return encodePowerOfTwo(f, value, options.rounding);

  // Codes count steps, so a carry out of the mantissa lands in the next binade by itself.
  const double magnitude = std::min(std::abs(value), 0x1p200);
  const int exponent = std::max(exponentOf(magnitude), 1 - f.bias);
  const auto steps =
      static_cast<uint64_t>(std::rint(magnitude * powerOfTwo(f.mantissaBits - exponent)));
  uint64_t code = (uint64_t(exponent + f.bias - 1) << f.mantissaBits) + steps;

  if (const uint64_t largest = f.largestCode(); code > largest) {
    const bool saturates = f.bits < 8 || (f.bits == 8 && options.saturate);
    if (!saturates && !f.hasInfinity()) return nanCode(f.element);
    code = largest + !saturates;
  }
  const bool negative = std::signbit(value) && (code != 0 || f.hasNegativeZero());
  return negative ? code | signBit(f) : code;
}

uint64_t encodeInteger(const Format& f, double value) {
  if (std::isnan(value)) return 0;
  if (value >= maxValue(f.element)) return f.codeMask() >> isSigned(f.element);
  return static_cast<int64_t>(std::max(value, lowestValue(f.element))) & f.codeMask();
}

/// Keeps a trace of the bits that a double drops, so that a second rounding is as good as one.
double roundedToOdd(int64_t value) {
  constexpr int64_t kExact = int64_t{1} << 53, kDropped = (1 << 11) - 1;
  if (-kExact <= value && value <= kExact) return static_cast<double>(value);
  return static_cast<double>((value & ~kDropped) | (value & kDropped ? kDropped + 1 : 0));
}

}  // namespace

uint64_t maxCode(Element element) { return formatOf(element).largestCode(); }

uint64_t nanCode(Element element) {
  const Format& f = formatOf(element);
  if (f.specials == Specials::NegativeZeroNan) return signBit(f);
  if (f.specials == Specials::Ieee) return maxCode(element) + 1 + (1U << (f.mantissaBits - 1));
  return f.codeMask() & ~signBit(f);
}

int64_t decodeInteger(Element element, uint64_t code) {
  const int spare = 64 - bitsOf(element);
  if (element == Element::Bool) return code != 0;
  return isSigned(element) ? static_cast<int64_t>(code << spare) >> spare
                           : static_cast<int64_t>(code);
}

double decode(Element element, uint64_t code) {
  if (element == Element::F32) return std::bit_cast<float>(static_cast<uint32_t>(code));
  if (isFloat(element)) return decodeFloat(formatOf(element), code);
  return static_cast<double>(decodeInteger(element, code));
}

uint64_t encode(Element element, double value, CastOptions options) {
  static_assert(std::numeric_limits<float>::is_iec559);
  if (element == Element::F32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  if (element == Element::Bool) return value != 0;
  const Format& format = formatOf(element);
  return isFloat(element) ? encodeFloat(format, value, options) : encodeInteger(format, value);
}

uint64_t castCode(Element from, Element to, uint64_t code, CastOptions options) {
  if (isFloat(from)) return encode(to, decode(from, code), options);
  const int64_t value = decodeInteger(from, code);
  return isInteger(to) ? value & formatOf(to).codeMask() : encode(to, roundedToOdd(value), options);
}

}  // namespace stc
