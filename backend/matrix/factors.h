// The two sides of a matmul op, as lines of codes.
#pragma once

#include "backend/matrix/instructions.h"
#include "backend/schedule/index_space.h"
#include "ir/module.h"

namespace stc::matrix {

struct Factor {
  Side side;
  Element format;
  ValueId codes;
  /// Of a block type.
  std::optional<ValueId> scales;

  /// Whether memory runs across its lines rather than along them.
  bool isTransposed = false;
  /// Whether it goes from global to shared memory without passing through registers.
  bool isCopied = false;

  /// The format of one code.
  Element element() const { return isBlock(format) ? formatOf(format).blockElement : format; }
  Expr depth(const Kernel& kernel) const;
  /// `batch` indexes the product's batch axes.
  Index indexAt(const Kernel& kernel, const Index& batch, const Expr& line,
                const Expr& position) const;
  /// The scales, as a factor of their own.
  Factor scaleCodes() const { return {side, Element::U8, *scales}; }

  bool operator==(const Factor&) const = default;
};

std::array<Factor, 2> factorsOf(const Kernel& kernel, const Op& product);

/// Whether the right side is the same throughout the batch, whose rows then count as one matrix's.
bool sharesRightSide(const Kernel& kernel, const Op& product);
Expr rowsOf(const Kernel& kernel, const Op& product);

/// False for a product so small that it is better done as a sum.
bool suitsMatrixCores(const Kernel& kernel, const Op& product);

/// A product with at most this many rows is bound by reading its right side.
constexpr int kMostStreamedRows = 16;

}  // namespace stc::matrix
