// What the launcher computes from the sizes, so that no thread has to. Each is one more argument.
#pragma once

#include "backend/tile/program.h"

namespace stc::tile {

/// A divisor's reciprocal is 2^this over it, rounded down.
constexpr int kReciprocalBits = 62;
Expr reciprocalOf(const Expr& divisor);

/// The terms of a sum that have no index, if they are many. Otherwise 0.
Expr longSumOfSizes(const Expr& sum);
inline Expr withoutFactor(const Expr& sum) { return floorDiv(sum, sum.knownFactor()); }

/// The reciprocals of the sizes by which it divides an index, and its long sums without their
/// factors.
std::vector<Expr> derivedSizes(const Launch& launch);

}  // namespace stc::tile
