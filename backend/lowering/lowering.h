// Rewrites projected IR into the smaller language that the planner knows.
#pragma once

#include "backend/target/target.h"
#include "ir/builder.h"

namespace stc {

struct Lowering {
  std::string_view name;
  Kernel (*transform)(const Kernel&, Numerics, const Target&);
};

/// In their order. Each keeps the meaning, and can run again on its own result. Afterwards:
/// - the reductions are sum, max, min and cumsum, each over the last axis;
/// - there is no pad, and an update has a step other than 1;
/// - there is no scatter_add, and a scatter's `repeats` says all that can happen at a repeated
///   index;
/// - reciprocal, sqrt, rsqrt, exp2 and log2 with `storage` are the chip's own approximations. No
///   other math function is left.
std::span<const Lowering> allLowerings();

Kernel lowerScatters(const Kernel& kernel, Numerics numerics);
Kernel tileNormalizedProducts(const Kernel& kernel, Numerics numerics);
Kernel lowerMovement(const Kernel& kernel);
Kernel lowerArithmetic(const Kernel& kernel, Numerics numerics, const Target& target);

/// How many operands name each value.
std::vector<int> countUses(const Kernel& kernel);

/// A copy that costs nothing, but is a value of its own and so can be given a place in memory.
ValueId alias(Builder& builder, ValueId value);
bool isAlias(const Kernel& kernel, const Op& op);

}  // namespace stc
