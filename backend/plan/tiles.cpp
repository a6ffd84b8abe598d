#include "backend/plan/tiles.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "backend/plan/grouping.h"
#include "backend/plan/variants.h"

namespace stc {
namespace {

using Tile = std::array<int, 2>;

constexpr int kMostRowsConsidered = 1 << 14;
constexpr int kFewestWaves = 4;
/// A tile gets the most waves only if that leaves each lane this many accumulators.
constexpr int kFewestAccumulators = 64, kMostAccumulators = 128;
/// Narrow tiles have about this much under way, to cover the latency of memory.
constexpr int kNarrowStageBytes = 32 << 10, kMostStages = 8;

/// For the mbarriers of a pipeline, and the address of tensor memory.
constexpr int kSignalBytes = 128;

int areaOf(const Tile& tile) { return tile[kLeft] * tile[kRight]; }

class TileChooser {
 public:
  TileChooser(const ProductPlan& plan, const Kernel& kernel, const Choices& choices,
              const Target& target)
      : plan_(plan),
        kernel_(kernel),
        choices_(choices),
        target_(target),
        k_(plan.operands[kLeft].k(kernel)) {
    const auto batch = countOf(std::span(plan.shape).first(plan.shape.size() - 2)).constant(),
               columns = plan.extent(kRight).constant();
    if (batch && columns && k_.constant()) {
      batch_ = static_cast<double>(*batch);
      isLarge_ = batch_ * *columns * k_.offset() >= kFewestWeightsToSpread;
    }
    const Instruction narrow = instructionFor({kNarrowestTile, kNarrowestTile});
    smallest_ = {narrow.isAsync() ? narrow.fewestRows() : shortestSide(narrow, kLeft),
                 std::max(shortestSide(narrow, kRight), plan.fewestColumns)};
    // A block of scales has a chunk for each of 32 lines.
    if (narrow.isAsync() && narrow.isScaled()) smallest_[kRight] = std::max(smallest_[kRight], 32);
  }

  std::vector<ProductPlan> run() const {
    if (plan_.route) return {complete(groupedTile())};
    const auto [low, high] = rangeOfRows(kernel_, plan_.extent(kLeft));
    const int64_t unit = std::max<int64_t>(plan_.extent(kLeft).knownFactor(), 1);
    std::vector<ProductPlan> tiers;
    for (int64_t first = std::max<int64_t>(low, 1); tiers.empty() || first <= high;) {
      const int64_t last = std::min(endOfTier(first), high);
      // A range in which the rows have no value would never run.
      if (last >= high || last / unit * unit >= first) {
        ProductPlan plan = complete(tileFor(isLarge_ ? first : last, last));
        if (tiers.empty() || tiers.back().tile != plan.tile) tiers.push_back(std::move(plan));
        tiers.back().mostRows = last;
      }
      if (last >= high) break;
      first = last + 1;
    }
    return tiers;
  }

 private:
  /// Of one wave.
  int shortestSide(const Instruction& instruction, Side side) const {
    const int own = side == kLeft ? instruction.rows : plan_.narrowestWaveTile(instruction);
    return std::max(own, kNarrowestTile);
  }

  /// Tiles of any size must add a row's terms alike. Hopper's two kinds of instruction do, except
  /// for 8-bit floats, for which the narrow kind is a stand-in.
  Instruction instructionFor(const Tile& tile) const {
    InstructionNeeds needs = plan_.needs;
    const int side = std::ranges::min(tile);
    if (choices_.order == Choices::Order::Free) needs.isNarrow = side < kWideTile;
    needs.avoidsWarpgroups = side < kWideTile && !plan_.instruction.hasShortSums();
    return chooseInstruction(target_, choices_, needs);
  }

  /// How many accumulators each element of the tile has.
  int accumulatorsOfElement() const {
    const bool hasPartialSums =
        plan_.partialK() > 0 &&
        (plan_.scalesSums() || plan_.leaves > 1 || plan_.instruction.family != Family::Warpgroup);
    return static_cast<int>(plan_.products.size()) * (1 + hasPartialSums + (plan_.leaves > 1));
  }

  /// Lanes that hold whole lines have twice the operands, and no room for as many partial sums.
  int mostAccumulatorsOfWave() const {
    const bool isCrowded = plan_.instruction.family == Family::WmmaWhole && plan_.partialK() > 0;
    return target_.waveSize * kMostAccumulators / (isCrowded ? 2 : 1);
  }

  /// The largest tile whose accumulators fit in registers.
  Tile largest() const {
    const Instruction& instruction = plan_.instruction;
    const bool areAllPlain = std::ranges::all_of(plan_.operands, &PlannedOperand::isPlain);
    const bool hasRoom =
        plan_.isAsync() || (instruction.family == Family::Mma && target_.sharedBytes > 128 << 10);
    Tile tile = {instruction.family == Family::Mfma ? 256 : 128,
                 (instruction.family == Family::Mfma || hasRoom) && areAllPlain ? 256 : 128};
    tile[kRight] /= static_cast<int>(plan_.products.size());
    while (areaOf(tile) * accumulatorsOfElement() > kMostWaves * mostAccumulatorsOfWave())
      tile[tile[kRight] >= tile[kLeft] || tile[kLeft] == smallest_[kLeft] ? kRight : kLeft] /= 2;
    while (tile[kRight] > smallestOfShape()[kRight] &&
           provablyAtMost(plan_.extent(kRight), tile[kRight] / 2))
      tile[kRight] /= 2;
    return tile;
  }

  /// A small product is over before narrow tiles would pay.
  Tile smallestOfShape() const {
    if (isLarge_) return smallest_;
    return {std::max(smallest_[kLeft], kWideTile), std::max(smallest_[kRight], kWideTile)};
  }

  bool fillsChip(const Tile& tile, int64_t rows) const {
    const auto tiles = [](int64_t count, int length) { return std::ceil(1.0 * count / length); };
    return batch_ == 0 ||
           batch_ * tiles(rows, tile[kLeft]) * tiles(plan_.extent(kRight).offset(), tile[kRight]) >=
               target_.enoughGroups();
  }

  /// The largest that fills the chip with `fewest` rows, and that `most` rows fill.
  Tile tileFor(int64_t fewest, int64_t most) const {
    Tile tile = largest();
    while (tile[kLeft] > smallest_[kLeft] && most <= tile[kLeft] / 2) tile[kLeft] /= 2;
    tile[kRight] = std::min(tile[kRight], std::max(2 * tile[kLeft], kWideTile));
    const Tile floor = smallestOfShape();
    while (!fillsChip(tile, std::min<int64_t>(fewest, kMostRowsConsidered))) {
      const bool narrows =
          tile[kRight] > floor[kRight] &&
          (tile[kRight] >= tile[kLeft] || tile[kLeft] <= std::max(kWideTile, floor[kLeft]));
      if (!narrows && tile[kLeft] <= floor[kLeft]) break;
      tile[narrows ? kRight : kLeft] /= 2;
    }
    return tile;
  }

  /// The first two end where one tile can have all the rows, and so reads the right side once.
  int64_t endOfTier(int64_t first) const {
    if (first <= kNarrowestTile) return kNarrowestTile;
    if (!isLarge_) return INT64_MAX;
    if (first <= kWideTile) return kWideTile;
    const auto tileAt = [&](int64_t rows) { return tileFor(rows, rows); };
    const Tile own = tileAt(first), best = tileAt(kMostRowsConsidered);
    for (int64_t last = std::bit_floor<uint64_t>(first); own != best && last < kMostRowsConsidered;
         last += kWideTile) {
      const Tile next = tileAt(last + 1);
      if (last >= first && (areaOf(next) > areaOf(own) || next == best)) return last;
    }
    return INT64_MAX;
  }

  /// Few rows in each group make the product one of reading many right sides, which narrow tiles
  /// spread best.
  Tile groupedTile() const {
    const int rows = plan_.route->rowsOfTile;
    Tile tile = largest();
    if (rows <= kFewRowsOfGroup) return {rows, 2 * kNarrowestTile};
    tile[kLeft] = rows;
    return tile;
  }

  ProductPlan complete(const Tile& wanted) const {
    ProductPlan plan = plan_;
    plan.tile = {plan.route ? wanted[kLeft] : choices_.tileRows.value_or(wanted[kLeft]),
                 choices_.tileColumns.value_or(wanted[kRight])};
    for (const Side side : {kLeft, kRight})
      plan.tile[side] = std::max(plan.tile[side], smallest_[side]);
    if (plan_.instruction.family == Family::Tcgen05) {
      // The instruction has no more rows, and all products' sums and scales must fit 512 columns.
      plan.tile[kLeft] = std::min(plan.tile[kLeft], 128);
      plan.tile[kRight] = std::min<int>(plan.tile[kRight], 256 / plan.products.size());
    }
    if (plan.route) plan.shape[0] = plan.route->tiles * plan.tile[kLeft];
    plan.instruction = instructionFor(plan.tile);
    const Instruction& instruction = plan.instruction;

    plan.k = instruction.family == Family::Fma ? plan.lineK() / 2 : plan.lineK() * plan.linesOfSum;
    // A direct load cannot fill the end of K with zeros.
    const bool canCopy = target_.has(kMmaAmpere) ||
                         (loadsDirectly(target_, choices_) && instruction.family == Family::Mfma &&
                          exactDiv(k_, plan.k * plan.leaves));
    const bool staysTransposed = plan.adjacentColumns == instruction.columnRun();
    for (PlannedOperand& operand : plan.operands) {
      operand.isCopied = operand.isPlain && canCopy &&
                         (!operand.isTransposed || (staysTransposed && operand.side == kRight)) &&
                         choices_.stages != 1 && !provablyAtMost(k_, plan.k);
      operand.isTransferred = operand.isCopied && operand.pitch && plan.isAsync() &&
                              choices_.loads != Choices::Loads::Threads;
    }
    // Copies need a second stage.
    const int room = target_.sharedBytes - plan.isAsync() * kSignalBytes;
    while (plan.stageBytes() * (1 + plan.copies()) > room)
      plan.tile[plan.route || plan.tile[kLeft] <= std::max(kWideTile, smallest_[kLeft]) ? kRight
                                                                                        : kLeft] /=
          2;
    for (PlannedOperand& operand : plan.operands)
      operand.isCopied &= !operand.isTransposed || plan.tile[kRight] >= kTransposedBlock;
    const bool isNarrow = std::ranges::min(plan.tile) < kWideTile;
    while (isNarrow && !plan.isAsync() && 2 * plan.stageBytes() <= kNarrowStageBytes &&
           exactDiv(k_, 2 * plan.k * plan.leaves) && !provablyAtMost(k_, 2 * plan.k))
      plan.k *= 2;
    dealWaves(plan);

    // Each barrier waits for all direct loads, so a third stage would gain them nothing.
    const int stages = isNarrow && plan.isAsync() && plan.copies()
                           ? kMostStages
                           : 2 + plan.isAsync() + (plan.copies() && !target_.has(kDirectLoads));
    plan.stages = std::min(choices_.stages.value_or(stages), room / plan.stageBytes());
    return plan;
  }

  void dealWaves(ProductPlan& plan) const {
    Instruction& instruction = plan.instruction;
    const auto [rows, columns] = plan.tile;
    if (plan.isAsync()) {
      instruction.columns = std::min(instruction.columns, columns);
      plan.waves = {rows / instruction.rows, 1};
      return;
    }
    const bool hasMost =
        areaOf(plan.tile) * accumulatorsOfElement() > kFewestWaves * mostAccumulatorsOfWave() ||
        (!plan.scalesSums() && areaOf(plan.tile) * accumulatorsOfElement() >=
                                   kMostWaves * target_.waveSize * kFewestAccumulators);
    const int waves = hasMost ? kMostWaves : kFewestWaves,
              mostAcross = columns / shortestSide(instruction, kRight),
              across = std::min(hasMost && columns >= rows ? 4 : 2, mostAcross),
              down = std::min(waves / across, rows / shortestSide(instruction, kLeft));
    plan.waves = {down, std::min(waves / down, mostAcross)};
    plan.replicas = std::max(kFewestWaves / (plan.waves[kLeft] * plan.waves[kRight]), 1);
  }

  const ProductPlan& plan_;
  const Kernel& kernel_;
  const Choices& choices_;
  const Target& target_;
  Expr k_;
  /// 0 unless all but the rows are fixed.
  double batch_ = 0;
  bool isLarge_ = false;
  Tile smallest_;
};

}  // namespace

std::vector<ProductPlan> tiersOf(const ProductPlan& plan, const Kernel& kernel,
                                 const Choices& choices, const Target& target) {
  return TileChooser(plan, kernel, choices, target).run();
}

int64_t mostRowsThatIdle(int64_t columns, const Target& target) {
  const int64_t across = (columns + kNarrowestTile - 1) / kNarrowestTile;
  return (target.enoughGroups() - 1) / across * kWideTile;
}

}  // namespace stc
