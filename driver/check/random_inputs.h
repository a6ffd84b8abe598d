// Seeded inputs for a kernel.
#pragma once

#include <random>

#include "driver/invocation.h"

namespace stc {

enum class Values : uint8_t {
  Normal,     ///< What a model holds.
  Whole,      ///< -1, 0 and 1, whose sums are exact in any order, so that no element can hide.
  Scaled,     ///< Rows of very different magnitudes.
  Special,    ///< Zeros, infinities, NaN, limits and ties, among normal values.
  Arbitrary,  ///< Every code is as likely.
  Signs,      ///< -1 and 1. No term of a product is 0, and its sum is exact and small.
  Sparse,     ///< 0 and 1, for a chip that adds exactly only where no term is negative.
};

/// Whether sums overflow and operands are flushed, so that a right kernel may give a new NaN.
inline bool isExtreme(Values values) {
  return values == Values::Special || values == Values::Arbitrary;
}

std::string_view nameOf(Values values);

/// Adds the inputs that `arguments` lacks, at its sizes. Whatever `values` says, indices are
/// mostly distinct and in range, and the bounds of loops are small.
void addRandomInputs(const Kernel& kernel, Values values, std::mt19937_64& random,
                     Arguments& arguments);

}  // namespace stc
