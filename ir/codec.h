// Codes to numbers and back, for every element type. A code is an element's bits, zero-extended.
#pragma once

#include <array>
#include <cstdint>

#include "ir/element.h"

namespace stc {

/// Only a cast to f8e8m0fnu has a choice. There, Nearest sends ties up.
enum class Rounding : uint8_t { Nearest, Up, Down };
constexpr std::array<std::string_view, 3> kRoundingNames = {"nearest", "up", "down"};

struct CastOptions {
  /// Matters for 8-bit floats alone: wider ones never saturate, and narrower ones always do.
  bool saturate = true;
  Rounding rounding = Rounding::Nearest;

  bool operator==(const CastOptions&) const = default;
};

/// Exact for everything but an i64 beyond 2^53.
double decode(Element element, uint64_t code);
/// For an integer or a bool.
int64_t decodeInteger(Element element, uint64_t code);

/// The cast of docs/numerics.md, which rounds once.
uint64_t encode(Element element, double value, CastOptions options = {});
uint64_t castCode(Element from, Element to, uint64_t code, CastOptions options = {});

/// The code that a cast gives for NaN.
uint64_t nanCode(Element element);
/// The code of a float format's largest finite value.
uint64_t maxCode(Element element);

}  // namespace stc
