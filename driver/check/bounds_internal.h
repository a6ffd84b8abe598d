// What the files that bound each class of op share.
#pragma once

#include <span>

#include "driver/check/bounds.h"
#include "ir/positions.h"

namespace stc {

/// One op in the middle of being bounded. Each of `results` already has its reference.
struct Step {
  const Kernel& kernel;
  const Op& op;
  Numerics numerics;
  const Bindings& sizes;
  std::span<const Bounded* const> operands;
  std::span<Bounded> results;
  const MatrixRules& matrixRules;
  /// What ir/latitude.h says of the op.
  bool isCorrectlyRounded, races;

  const Type& operandType(size_t position) const { return kernel.typeOf(op.operands[position]); }
  bool operandsAreExact() const;
  /// From the exact or f32 result of an op on floats to what the result keeps of it.
  Interval stored(const Interval& values) const;
};

void boundPointwise(const Step& step);
void boundCast(const Step& step);
void boundMovement(const Step& step);
void boundScatterAdd(const Step& step);
void boundReduction(const Step& step);
void boundMatMul(const Step& step);
void boundAttention(const Step& step);

}  // namespace stc
