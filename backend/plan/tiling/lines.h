// The rows or the columns of a product that a workgroup has, and who has which.
#pragma once

#include "backend/plan/product_plan.h"
#include "backend/plan/tiling/builder.h"

namespace stc {

class Lines {
 public:
  /// `length` of them from `start` on, of which those from `extent` on do not exist. Unless
  /// `isDivided`, every wave has them all. A thread has up to `adjacent` columns side by side.
  Lines(TileBuilder& builder, const ProductPlan& plan, Side side, int length, const Expr& start,
        const Expr& extent, int adjacent, bool isDivided = true);

  Side side;
  Expr start, extent;
  /// The waves that divide them.
  Digits waves;
  /// Of the accumulators.
  Digits digits;

  /// In a grouped product, what takes the place of `at`.
  std::function<IndexSpace::Clamped(const Expr& local)> lookUp;

  int length() const { return digits.count(); }
  /// The product's line for a line of the tile. Past the end, that is an earlier one of this tile.
  IndexSpace::Clamped at(const Expr& local) const;
  /// The same with one symbol for each run of up to `run`, so that it survives any reshape.
  IndexSpace::Clamped named(const Expr& local, int run) const;

  /// Instructions see the right side's lines in another order, chosen so that a lane's accumulators
  /// are adjacent columns. These go from the digits of a slot to those of its line, and back.
  Digits toLines(const Digits& slots) const;
  Digits toSlots(const Digits& lines) const;
  /// Lines that far apart have adjacent slots.
  int interleaved() const { return interleaved_; }
  /// The slots of an operand, of which these lanes hold different ones.
  Digits operandSlots(const Digits& lanes) const;

 private:
  TileBuilder* builder_;
  int slotsAtOnce_, interleaved_ = 1;
};

}  // namespace stc
