// Reads one side of a product, and makes it the words that the instruction takes.
#pragma once

#include "backend/plan/tiling/evaluator.h"
#include "backend/plan/tiling/lines.h"

namespace stc {

/// A part of K that may lie past its end.
struct KRange {
  Expr start;
  Digits digits;
};

class OperandReader {
 public:
  OperandReader(Evaluator& evaluator, const ProductPlan& plan, const PlannedOperand& operand,
                Index batch);

  /// A reader of a block type's scales.
  OperandReader ofScales() const;

  /// How many elements make a word, as the instruction takes them.
  int perWord() const { return 32 / takenBits_; }
  IndexSpace::Clamped clamp(const Expr& k) const;
  IndexSpace::Clamped clamp(const KRange& k) const {
    return clamp(k.start + k.digits.value(builder_.thread));
  }

  /// Elements of the instruction's format, with zeros where `k.inside` fails. With `prefetched`,
  /// what is loaded along those digits is loaded an iteration early.
  Tile elements(const Expr& line, const IndexSpace::Clamped& k, const Digits* prefetched = nullptr);
  /// The same, as words. They have the digits of K above `perWord`.
  Tile words(const Expr& line, const IndexSpace::Clamped& k, const Digits& digits,
             bool prefetches = false);

  /// The f32 scale of a line at a position along K.
  Tile floatScale(const Expr& line, const Expr& k);

 private:
  friend class Stager;

  Index indexOf(const Expr& line, const Expr& k) const;
  bool isTakenAsStored() const;
  Tile read(const MatrixOperand& operand, const Expr& line, const Expr& k);
  std::optional<Tile> nibbles(const Expr& line, const IndexSpace::Clamped& k, const Digits& digits);
  Tile decode(Tile codes, std::optional<Tile> scales);

  Evaluator& evaluator_;
  TileBuilder& builder_;
  const ProductPlan& plan_;
  PlannedOperand operand_;
  Index batch_;
  /// An element as it is stored, and as the instruction takes it.
  Element stored_, taken_;
  int takenBits_;
  /// Whether the scales go into the elements, or just their signs.
  bool appliesScales_, appliesSigns_;
  bool isScales_ = false;
};

}  // namespace stc
