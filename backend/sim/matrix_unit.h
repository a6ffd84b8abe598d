// The arithmetic of a matrix instruction, which both vendors' models fill from their own layouts.
#pragma once

#include "backend/sim/model.h"

namespace stc::sim {

/// How a unit departs from an exact sum that is rounded once to nearest.
struct Accumulation {
  /// If not 0, each term loses the bits that lie more than this far below the largest term's first,
  /// and the sum is cut to as many, or to f32's.
  int fractionBits = 0;
  /// RDNA3's chain of two-product steps, which negates a term by inverting its bits.
  bool isOnesComplement = false;
  /// Of the operands, and of the sum.
  bool flushesSubnormals = false;
};

/// `D = A B + C`. A line is a row of A, which is side 0, or a column of B, which is side 1.
class MatrixUnit {
 public:
  MatrixUnit(int rows, int columns, int depth, std::array<Element, 2> formats,
             Accumulation accumulation = {});

  /// Sets `count` elements of a line from position `k` on, to the fields of `bits` bits from
  /// number `first` on. A code narrower than its field is padded as NVIDIA pads it.
  void load(int side, int line, int k, std::span<const uint8_t> bytes, int first, int count,
            int bits);
  void scale(int side, int line, int k, int count, double factor);
  /// The bits of an element of C, which start as 0, and after `multiply` those of D's. Rows are
  /// adjacent.
  uint32_t& sum(int row, int column) { return sums_[row * columns_ + column]; }
  void multiply();
  int multiplyAdds() const { return rows_ * columns_ * depth_; }

 private:
  double* at(int side, int line, int k) {
    return side == 0 ? &values_[line * depth_ + k] : &values_[rows_ * depth_ + k * columns_ + line];
  }
  int strideOf(int side) const { return side == 0 ? 1 : columns_; }

  int rows_, columns_, depth_;
  std::array<Element, 2> formats_;
  /// By code. Null for f32.
  std::array<const double*, 2> tables_;
  Accumulation accumulation_;
  /// A and then B, both by rows.
  std::vector<double> values_;
  std::vector<uint32_t> sums_;
};

}  // namespace stc::sim
