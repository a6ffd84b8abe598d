// Brings one iteration's part of an operand to shared memory: by TMA, by asynchronous copies, or
// else through registers.
#pragma once

#include "backend/plan/tiling/operand.h"

namespace stc {

class Stager {
 public:
  /// Of this workgroup's lines, by `k` of K.
  Stager(OperandReader reader, const Lines& lines, int k);

  /// Whether the buffer has 16-bit elements by K and then by line, not words by line and then by K.
  bool staysTransposed() const { return staysTransposed_; }
  int allocate() const;
  /// Fills a new buffer, from `start` of K on.
  int stage(const Expr& start, size_t depth = 0);

 private:
  /// Who moves which element, as digits of the line and of K.
  struct Shares {
    Digits line, k;
  };

  // staging.cpp
  bool readsTransposed() const;
  Layout layoutOf(const Shares& shares) const;
  int chunksOfLine() const;
  Shares sharesByWaves(int rows, int length, int chunk) const;
  Shares usualShares() const;
  Shares sharesInMemoryOrder() const;
  Expr unswizzled(const Digits& along, const Layout& layout) const;
  bool copy(const Expr& start);
  void share(const Expr& start);

  // transfers.cpp
  void transferStep(const Expr& start);
  bool transferColumnTile(const Expr& start);

  OperandReader reader_;
  Evaluator& evaluator_;
  TileBuilder& builder_;
  const ProductPlan& plan_;
  const PlannedOperand& operand_;
  const Lines& lines_;
  int k_;
  bool isChained_, staysTransposed_;
  /// While it stages.
  int buffer_ = 0;
  size_t depth_ = 0;
};

}  // namespace stc
