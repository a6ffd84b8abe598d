#include "ir/element.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/diagnostics.h"

namespace stc {
namespace {

using enum Element;

constexpr Format floating(Element element, std::string_view name, int bits, int exponent,
                          int mantissa, int bias, Specials specials) {
  return {element, name, ElementKind::Float, bits, exponent, mantissa, bias, specials};
}

constexpr Format block(Element element, std::string_view name, int bits, Element of, Element scale,
                       int size) {
  return {element, name, ElementKind::Block, bits, 0, 0, 0, Specials::None, of, scale, size};
}

// clang-format off
constexpr std::array kFormats = {
  //                                bits exp man bias
  floating(F32,        "f32",        32,  8, 23, 127, Specials::Ieee),
  floating(BF16,       "bf16",       16,  8,  7, 127, Specials::Ieee),
  floating(F16,        "f16",        16,  5, 10,  15, Specials::Ieee),
  floating(F8E4M3FN,   "f8e4m3fn",    8,  4,  3,   7, Specials::AllOnesNan),
  floating(F8E5M2,     "f8e5m2",      8,  5,  2,  15, Specials::Ieee),
  floating(F8E4M3FNUZ, "f8e4m3fnuz",  8,  4,  3,   8, Specials::NegativeZeroNan),
  floating(F8E5M2FNUZ, "f8e5m2fnuz",  8,  5,  2,  16, Specials::NegativeZeroNan),
  floating(F6E2M3FN,   "f6e2m3fn",    6,  2,  3,   1, Specials::None),
  floating(F6E3M2FN,   "f6e3m2fn",    6,  3,  2,   3, Specials::None),
  floating(F4E2M1FN,   "f4e2m1fn",    4,  2,  1,   1, Specials::None),
  floating(F8E8M0FNU,  "f8e8m0fnu",   8,  8,  0, 127, Specials::AllOnesNan),
  Format{Bool, "bool", ElementKind::Bool,      8},
  Format{I4,   "i4",   ElementKind::Signed,    4},
  Format{U4,   "u4",   ElementKind::Unsigned,  4},
  Format{U6,   "u6",   ElementKind::Unsigned,  6},
  Format{I8,   "i8",   ElementKind::Signed,    8},
  Format{U8,   "u8",   ElementKind::Unsigned,  8},
  Format{I16,  "i16",  ElementKind::Signed,   16},
  Format{U16,  "u16",  ElementKind::Unsigned, 16},
  Format{I32,  "i32",  ElementKind::Signed,   32},
  Format{U32,  "u32",  ElementKind::Unsigned, 32},
  Format{I64,  "i64",  ElementKind::Signed,   64},
  block(MXFP8E4M3, "mxfp8_e4m3", 8, F8E4M3FN, F8E8M0FNU, 32),
  block(MXFP8E5M2, "mxfp8_e5m2", 8, F8E5M2,   F8E8M0FNU, 32),
  block(MXFP6E2M3, "mxfp6_e2m3", 6, F6E2M3FN, F8E8M0FNU, 32),
  block(MXFP6E3M2, "mxfp6_e3m2", 6, F6E3M2FN, F8E8M0FNU, 32),
  block(MXFP4,     "mxfp4",      4, F4E2M1FN, F8E8M0FNU, 32),
  block(NVFP4,     "nvfp4",      4, F4E2M1FN, F8E4M3FN,  16),
};
// clang-format on

static_assert(std::ranges::all_of(kFormats, [](const Format& format) {
  return &format == &kFormats[static_cast<size_t>(format.element)];
}));

/// The exponent of the smallest positive value.
int tiniestExponent(const Format& format) {
  return format.hasSignBit() ? 1 - format.bias - format.mantissaBits : -format.bias;
}

bool floatHoldsFloat(const Format& wide, const Format& narrow) {
  return wide.mantissaBits >= narrow.mantissaBits &&
         tiniestExponent(wide) <= tiniestExponent(narrow) &&
         wide.hasInfinity() >= narrow.hasInfinity() && wide.hasNan() >= narrow.hasNan() &&
         wide.hasNegativeZero() >= narrow.hasNegativeZero();
}

}  // namespace

uint64_t Format::largestCode() const {
  const uint64_t allOnes = codeMask() >> hasSignBit();
  if (specials == Specials::Ieee) return allOnes - (uint64_t{1} << mantissaBits);
  return allOnes - (specials == Specials::AllOnesNan);
}

std::span<const Format> allFormats() { return kFormats; }

const Format& formatOf(Element element) { return kFormats[static_cast<size_t>(element)]; }

std::optional<Element> elementNamed(std::string_view name) {
  const auto* found = std::ranges::find(kFormats, name, &Format::name);
  return found == kFormats.end() ? std::nullopt : std::optional(found->element);
}

std::optional<Element> blockOf(Element elements, Element scales) {
  for (const Format& format : kFormats)
    if (isBlock(format.element) && format.blockElement == elements && format.blockScale == scales)
      return format.element;
  return std::nullopt;
}

Element integerOfWidth(int bits) {
  for (const Element element : {U4, U6, U8, U16, U32, I64})
    if (bitsOf(element) == bits) return element;
  throw InternalError("no integer has this width");
}

double maxValue(Element element) {
  const Format& f = formatOf(element);
  switch (f.kind) {
    case ElementKind::Bool: return 1;
    case ElementKind::Signed: return std::ldexp(1, f.bits - 1) - 1;
    case ElementKind::Unsigned: return std::ldexp(1, f.bits) - 1;
    case ElementKind::Block: return maxValue(f.blockElement) * maxValue(f.blockScale);
    case ElementKind::Float: break;
  }
  const int64_t steps = int64_t{1} << f.mantissaBits, code = f.largestCode();
  return std::ldexp(steps + code % steps, code / steps - f.bias - f.mantissaBits);
}

double lowestValue(Element element) {
  const Format& f = formatOf(element);
  if (f.kind == ElementKind::Signed) return -std::ldexp(1, f.bits - 1);
  if (f.kind == ElementKind::Unsigned || f.kind == ElementKind::Bool) return 0;
  return f.hasSignBit() ? -maxValue(element) : std::ldexp(1, tiniestExponent(f));
}

bool holdsEveryValue(Element wide, Element narrow) {
  if (wide == narrow) return true;
  if (isBlock(wide) || isBlock(narrow)) return false;
  if (maxValue(wide) < maxValue(narrow) || lowestValue(wide) > lowestValue(narrow)) return false;
  if (isFloat(narrow)) return isFloat(wide) && floatHoldsFloat(formatOf(wide), formatOf(narrow));
  return !isFloat(wide) || maxValue(narrow) <= std::ldexp(1, formatOf(wide).mantissaBits + 1);
}

}  // namespace stc
