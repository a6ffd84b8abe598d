// The arithmetic of a matrix instruction, which both vendors' models fill from their own layouts.
#pragma once

#include "backend/sim/model.h"

namespace stc::sim {

/// How a unit departs from an exact sum that is rounded once to nearest.
struct Accumulation {
  /// If not 0, each term loses the bits that lie more than this far below the largest term's first,
  /// and the sum is cut to as many, or to f32's.
  int fractionBits = 0;
  bool flushesSubnormals = false;
};

/// `D = A B + C`.
class MatrixUnit {
 public:
  MatrixUnit(int rows, int columns, int depth, bool isInteger, Accumulation accumulation = {});

  void setA(int row, int k, Element format, uint32_t code) { a(row, k) = valueOf(format, code); }
  void setB(int column, int k, Element format, uint32_t code) {
    b(column, k) = valueOf(format, code);
  }
  double& a(int row, int k) { return a_[row * depth_ + k]; }
  double& b(int column, int k) { return b_[column * depth_ + k]; }

  /// The bits of an element of D, given those of C's.
  uint32_t result(int row, int column, uint32_t c) const;

 private:
  double valueOf(Element format, uint32_t code) const;

  int depth_;
  bool isInteger_;
  Accumulation accumulation_;
  std::vector<double> a_, b_;
};

}  // namespace stc::sim
