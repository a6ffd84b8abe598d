// What the files that make a workgroup's products share.
#pragma once

#include "backend/plan/tiling/multiply.h"
#include "backend/plan/tiling/staging.h"
#include "backend/tile/fragments.h"

namespace stc {

/// Words of an operand, or of its scales, as a `dot` takes them.
struct Fragment {
  Tile tile;
  Layout layout;
};

/// One iteration's part of an operand: in shared memory, or else in registers.
struct Panel {
  std::optional<int> buffer, scaleBuffer;
  std::optional<Fragment> words, scales;
  /// For each partial sum, the f32 scales of its accumulators, if it has any.
  std::function<Tile(int)> floatScales;
  /// Where along the buffer's K a wave's own part starts.
  Expr first = 0;
  /// Whether the buffer runs across the lines, as global memory does.
  bool isTransposed = false;
};

class Multiplier {
 public:
  Multiplier(Evaluator& evaluator, const ProductPlan& plan, const ProductTile& tile)
      : evaluator_(evaluator),
        builder_(evaluator.builder),
        plan_(plan),
        instruction_(plan.instruction),
        tile_(tile),
        batch_(tile.batch),
        k_(plan.operands[kLeft].k(evaluator.kernel)),
        kWaves_(Digits::threads(builder_.waveSize, plan.kWaves)),
        layout_{tile.rows.digits, tile.columns.toSlots(tile.columns.digits)} {
    if (instruction_.family != Family::Warpgroup) return;
    split_ = layout_[kRight].above(instruction_.columns);
    layout_[kRight] = layout_[kRight].below(instruction_.columns);
  }

  Accumulators run();

 private:
  Tile zero() { return builder_.constant(plan_.isInteger ? Element::I32 : Element::F32, 0); }
  /// The digits in which accumulators may differ.
  Digits held() const { return layout_.digits() | kWaves_ | idleWaves(); }
  const Lines& linesOf(Side side) const { return side == kLeft ? tile_.rows : tile_.columns; }
  Digits slotsOf(Side side) const {
    return linesOf(side).operandSlots(tile::slotLanes(instruction_, side));
  }

  // multiply.cpp
  Digits idleWaves() const;
  Tiles multiplyAlongK(Tiles accumulators);
  Tiles endLeaf(const Expr& iteration, const Tiles& accumulators);
  Tiles multiplyGroup(const Tiles& zeros);
  Tile dot(Tile accumulator, const std::vector<Fragment>& fragments,
           std::vector<tile::Access> shared = {}, uint32_t flags = 0);
  Tiles multiplyStep(const std::vector<Panel>& panels, Tiles accumulators, size_t first,
                     const Expr& step);
  Tiles multiplySteps(const std::vector<Panel>& panels, Tiles accumulators, size_t first, int begin,
                      int end);
  Tiles multiply(const std::vector<Panel>& panels, Tiles accumulators, int k);
  std::optional<Tile> scalesOfSum(const std::vector<Panel>& panels, size_t number, int part);
  Tile addPartial(Tile accumulator, Tile sum, std::optional<Tile> scales);
  Tiles addAcrossWaves(const Tiles& accumulators);

  // tensor_memory.cpp
  Tiles multiplyInTensorMemory(const Tiles& zeros);

  // panels.cpp
  Expr lineAt(Side side, const Digits& slots) const;
  OperandReader readerOf(PlannedOperand operand) const;
  Panel panelOf(size_t number, const Expr& start);
  Panel staged(const PlannedOperand& operand, const Expr& start, size_t depth = 0);
  std::function<Tile(int)> stageScales(const PlannedOperand& operand, const Expr& start);
  Panel streamed(const PlannedOperand& operand, const Expr& start);
  Layout scaleLayout(Side side) const;
  int stepOf(const Panel& left) const;
  Fragment wordsOf(const Panel& panel, Side side, const Panel& left, const Expr& step,
                   size_t depth);
  Tile fetchTransposed(const Panel& panel, const Layout& words, const Expr& first, size_t depth);
  Fragment scalesOf(const Panel& panel, Side side, const Panel& left, const Expr& step,
                    size_t depth);
  size_t depthOf(const std::vector<Panel>& panels, Tile accumulator) const;

  // links.cpp
  Panel chained(Tile words, const Digits& k);
  Panel shared(Tile words, const Digits& k);
  bool sparesLeft() const;
  Panel sharedOnce(Tile words, const Digits& k, int start);
  std::optional<Tile> fewRows(const Digits& k);
  bool hasOneColumn() const;
  Panel column(int start, const Digits& k);
  Tiles multiplyWhole(Tiles accumulators);
  Tiles multiplyDivided(const Tiles& initial);

  Evaluator& evaluator_;
  TileBuilder& builder_;
  const ProductPlan& plan_;
  const Instruction& instruction_;
  const ProductTile& tile_;
  Index batch_;
  Expr k_;
  Digits kWaves_, split_;
  /// Of the accumulators, by slots.
  Layout layout_;
};

}  // namespace stc
