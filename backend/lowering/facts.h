// What is known of a float value, whatever the data. Facts remove clamps, roundings and scalings
// without changing a result.
#pragma once

#include <cfloat>
#include <cmath>
#include <vector>

#include "ir/module.h"

namespace stc {

/// Where a value's finite elements lie: each has at most `digits` significant bits, none of them
/// under 2^lowest, and is smaller than 2^highest.
struct Grid {
  int digits = FLT_MANT_DIG, lowest = FLT_MIN_EXP - FLT_MANT_DIG, highest = FLT_MAX_EXP;

  bool fitsF32() const;
  /// Of the products, before any rounding.
  Grid operator*(const Grid& other) const;
};

struct Facts {
  /// Bounds on the elements that are not NaN.
  float low = -INFINITY, high = INFINITY;
  bool mayBeNan = true;
  bool mayBeSubnormal = true;
  /// As an f32, a NaN may have bits in its lower half. Without them, rounding it to bf16 cannot
  /// carry into the exponent. This relies on arithmetic passing payloads on, as AMD's does.
  bool mayBeLongNan = true;
  bool isExactInBf16 = false;
  Grid grid;

  float magnitude() const { return std::max(-low, high); }
  bool isConstant() const { return low == high && !mayBeNan; }
  bool isFinite() const { return !mayBeNan && magnitude() < INFINITY; }
};

/// Keeps up with a kernel that is still being built.
class FactTable {
 public:
  explicit FactTable(const Kernel& kernel) : kernel_(kernel) {}

  Facts operator[](ValueId value);
  /// Whether all that is made of the value would be the same if an element under 2^-30 were any
  /// other such number of its sign. For a finished kernel.
  bool ignoresTiny(ValueId value);

 private:
  Facts derive(ValueId value) const;
  Facts arithmetic(const Op& op) const;
  Facts operand(const Op& op, size_t position) const {
    return facts_[indexOf(op.operands[position])];
  }

  const Kernel& kernel_;
  std::vector<Facts> facts_;
  std::vector<bool> ignoresTiny_;
};

}  // namespace stc
