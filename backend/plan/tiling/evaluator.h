// Makes the tile of any value at any index, on demand. The index says who needs which element: it
// is an expression in the digits of a layout. So layouts flow backwards from the stores, movement
// only changes the index, and a tile that was already made is used again.
#pragma once

#include "backend/lowering/facts.h"
#include "backend/lowering/loops.h"
#include "backend/plan/locate.h"
#include "backend/plan/schedule.h"
#include "backend/plan/tiling/builder.h"

namespace stc {

class ProductFrame;

/// What all the domains of one launch share.
struct TilingContext {
  const Schedule& schedule;
  const LoopNest& loops;
  FactTable& facts;
  const Target& target;
  /// From `mayBeInEpilogues`.
  const std::vector<bool>& followsProduct;
  /// Whether it is a loop that one workgroup runs alone.
  bool isSerial = false;
  /// Whether a chain may use TMA.
  bool mayTransfer = false;
  /// For each of the schedule's buffers that it uses, the launch's number for that.
  std::map<size_t, int> buffers;
  /// The indices of the loops that the workgroup runs as a whole.
  std::map<ValueId, Tile> loopIndices;
};

class Evaluator {
 public:
  Evaluator(TilingContext& context, TileBuilder& builder, const Domain& domain)
      : context(context), kernel(context.schedule.kernel), builder(builder), domain(domain) {}

  TilingContext& context;
  const Kernel& kernel;
  TileBuilder& builder;
  const Domain& domain;
  /// If the domain has products.
  ProductFrame* frame = nullptr;
  /// While a grouped product is being multiplied.
  std::optional<GroupIndex> group;
  /// Of the last loop that has been made.
  std::optional<ValueId> lastLoopResult;

  /// Throws Obstacle.
  Tile evaluate(ValueId value, const Index& index);
  /// The operands of a pointwise op, for this index of its result.
  Tiles operandsOf(const Op& op, const Index& index);
  /// Records a tile that was had in another way.
  void remember(ValueId value, const Index& index, Tile tile) { tiles_[value][index] = tile; }
  /// Evaluates a store's value, and finds where it goes. The caller adds the op.
  tile::Op store(const Store& store, Index index, Guard guard);
  /// 1 where a store that has a condition is needed, and elsewhere 0.
  std::optional<Tile> conditionOf(const Store& store, const Index& index);

  /// A position read from a tensor of indices.
  struct Position {
    /// In range even where the index is not.
    Expr value;
    Guard isValid;
  };
  /// Names the integers of a tile, as positions on an axis of that length. `source` is where they
  /// were read.
  Position positionIn(Tile found, const Expr& extent, const Index& source);

  /// What a `ColumnTile` gathers, on an axis of `extent`. It may lie past the end.
  struct TilePosition {
    Expr start, local, extent;
    int length;
  };
  std::optional<TilePosition> positionInTile(const Op& gather, const Index& index);

  /// An element that memory has as it is. Where the guard fails, it is 0 instead.
  struct Source : Place {
    Guard guard;
  };
  std::optional<Source> sourceOf(ValueId value, Index index);

  /// A loop of the kernel, with its index.
  struct OpenLoop {
    TileBuilder::Loop loop;
    Tile index;
    /// The result that was asked for.
    ValueId result;
    /// What it carries, by slot and index. That grows as the body asks for it.
    std::vector<std::pair<size_t, Index>> carried;
    bool isBranch = false;
  };
  OpenLoop openLoop(const Op& loop);
  /// The result of the outermost loop that is being made and that the value changes in.
  std::optional<ValueId> ownerOf(ValueId value) const;
  /// Whether it changes in a loop that the workgroup runs once, and in no branch of that.
  bool isInOutermostLoop(ValueId value) const;

 private:
  std::optional<size_t> bufferOf(ValueId value) const;
  Tile compute(ValueId value, const Index& index);
  Tile pointwise(const Op& op, const Index& index);
  Tile move(const Op& op, const Index& index);
  Tile bitcast(const Op& op, const Index& index);
  Position positionOf(const Op& op, const Index& index);
  std::optional<Position> positionInRun(ValueId indices, const Index& source, const Expr& extent);
  Tile exactlyAt(ValueId value, const Index& index);
  Expr symbolFor(ValueId value, const Index& index, const Expr& limit);
  std::optional<Tile> accumulated(const Op& op, const Index& index);
  Tile zeroUnless(Tile condition, Tile value);
  Digits carriedDigits(const Op& loop, size_t slot, const Index& index);
  size_t fenceOf(ValueId value) const;
  void findHulls(OpId loop, ValueId result, const Index& index);
  Tile loopValue(OpId id, ValueId value, const Index& index);
  std::optional<Index> likelyIndex(ValueId result, ValueId other, Index index);
  void chooseStages(TileBuilder::Loop& loop, size_t first, bool isRare) const;
  Tile runLoop(OpId id, ValueId result, const Index& index);

  std::unordered_map<ValueId, std::unordered_map<Index, Tile, IndexHash>> tiles_;
  /// By the tile that they were read from.
  std::map<Tile, std::unordered_map<Index, Position, IndexHash>> positions_;
  /// The condition and the value that each came from.
  std::map<Tile, std::pair<Tile, Tile>> zeroed_;
  std::map<OpId, OpenLoop*> openLoops_;
};

}  // namespace stc
