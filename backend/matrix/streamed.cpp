#include "backend/matrix/loops.h"
#include "backend/matrix/multiplier.h"
#include "backend/matrix/operand.h"

namespace stc::matrix {
namespace {

/// One iteration's operands, straight from global memory.
class Slab {
 public:
  Slab(Tile& tile, const Expr& iteration)
      : tile_(tile),
        plan_(tile.plan),
        instruction_(tile.instruction),
        start_((iteration * plan_.depthWaves + floorMod(tile.wave, plan_.depthWaves)) *
               plan_.depth) {}

  Values load(const Factor& factor) {
    return Operand(tile_, factor).load(linesOf(factor.side), depthsOf(factor.side));
  }

  Fragments prepare(const Factor& factor, ValueList loaded) {
    return {
        Operand(tile_, factor).prepare(loaded, linesOf(factor.side).size(), depthsOf(factor.side)),
        scalesOf(factor)};
  }

 private:
  std::vector<Expr> linesOf(Side side) const {
    std::vector<Expr> lines;
    for (int slot = 0; slot < plan_.tile[side]; slot += instruction_.linesAtOnce(side))
      lines.push_back(tile_.lineInSlot(side, instruction_.lineOf(side, tile_.lane) + slot));
    return lines;
  }

  /// Only scales tie a position to its place in the instruction. Without them, any order that both
  /// sides share will do, and a lane takes runs that fill its loads.
  Depths depthsOf(Side side) const {
    const int groups = instruction_.depthGroups();
    const int bits = plan_.storedBits();
    const bool hasScales =
        instruction_.isScaled() && (plan_.factors[kLeft].scales || plan_.factors[kRight].scales);
    Depths depths{.run = hasScales  ? instruction_.depthRun(side)
                         : bits < 8 ? 32
                                    : kChunkBytes * 8 / bits};
    if (instruction_.bits(kLeft) != instruction_.bits(kRight))
      depths.run = instruction_.depthRun(side);
    const Expr group = groups == 1 ? 0 : instruction_.groupOf(tile_.lane);
    for (int position = 0; position < plan_.depth; position += groups * depths.run)
      depths.starts.push_back(start_ + position + group * depths.run);
    return depths;
  }

  std::vector<Values> scalesOf(const Factor& factor) {
    if (!factor.scales || !instruction_.isScaled()) return {};
    const Multiplier multiplier(tile_.emit, plan_);
    const auto [slot, block, count] = multiplier.scaleShare(factor.side, tile_.lane);
    std::vector<Expr> lines;
    for (int i = 0; i < multiplier.count(factor.side); ++i)
      lines.push_back(tile_.lineInSlot(factor.side, slot + i * multiplier.length(factor.side)));
    std::vector<Values> scales(lines.size());
    for (int position = 0; position < plan_.depth; position += instruction_.depth) {
      const Depths blocks{{floorDiv(start_ + position, instruction_.scaleBlock()) + block}, count};
      const std::vector<Values> words = Operand(tile_, factor.scaleCodes()).read(lines, blocks);
      for (size_t i = 0; i < lines.size(); ++i) append(scales[i], words[i]);
    }
    return scales;
  }

  Tile& tile_;
  const Plan& plan_;
  const Instruction& instruction_;
  Expr start_;
};

/// Gives every wave the total of the waves' sums, added in their order.
Values addAcrossWaves(Tile& tile, ValueList sums) {
  constexpr int kAtOnce = kChunkBytes / 4;
  Emitter& emit = tile.emit;
  Chip& chip = tile.evaluator.context.chip;
  const int waves = tile.plan.depthWaves;
  const auto slot = [&](const Expr& wave, size_t first) {
    const Expr number = (wave + first / kAtOnce * waves) * tile.instruction.waveSize + tile.lane;
    return tile.shared(number * kChunkBytes);
  };
  Values addresses;
  for (size_t first = 0; first < sums.size(); first += kAtOnce)
    addresses.push_back(slot(tile.wave, first));
  Guard takesPart;
  require(takesPart, waves - 1 - tile.wave);
  emit.when(tile.scopes.emit(takesPart), [&] {
    for (size_t i = 0; i < addresses.size(); ++i)
      emit.CreateAlignedStore(emit.vectorOf(window(sums, i * kAtOnce, kAtOnce)), addresses[i],
                              llvm::Align(kChunkBytes));
  });
  chip.barrier(false);

  llvm::Type* type = llvm::FixedVectorType::get(sums[0]->getType(), kAtOnce);
  const auto sumsOf = [&](const Expr& wave) {
    Values own;
    for (size_t first = 0; first < sums.size(); first += kAtOnce)
      append(own, emit.elementsOf(
                      emit.CreateAlignedLoad(type, slot(wave, first), llvm::Align(kChunkBytes))));
    return own;
  };
  // Unrolled, this would hold every wave's sums in registers at once.
  const Values firstSums = sumsOf(0);
  Scopes::Loop loop(tile.scopes, emit.getInt32(1), emit.getInt32(waves));
  const Values before = mapEach(sums, [&](llvm::Value* sum) { return loop.carry(sum->getType()); });
  Values totals = Multiplier(emit, tile.plan)
                      .add(before, sumsOf(tile.scopes.coordinate(loop.counter(), waves)));
  loop.finishUntested(firstSums, totals);
  if (tile.evaluator.context.launch.stage.loop) chip.barrier(false);
  return totals;
}

}  // namespace

Values sumStreamed(LaunchContext& context, const Domain& domain, llvm::Value* group) {
  const Plan& plan = *domain.product;
  const Factor& left = plan.factors[kLeft];
  const std::span<const Factor> rights = std::span(plan.factors).subspan(1);
  const Expr iterations =
      ceilDiv(left.depth(context.schedule.kernel), plan.depth * plan.depthWaves);
  Multiplier multiplier(context.emit, plan);

  // The loop carries each product's sums, and its right side, loaded one iteration early.
  Tile before(context, domain, group);
  std::vector<std::array<Values, 2>> initial;
  for (const Factor& right : rights)
    initial.push_back({multiplier.zeros(), Slab(before, 0).load(right)});
  before.finish();

  Tile tile(context, domain, group);
  llvm::Value* end = tile.scopes.emit(iterations);
  Scopes::Loop loop(tile.scopes, llvm::Constant::getNullValue(end->getType()), end);
  const auto carry = [&](llvm::Value* value) { return loop.carry(value->getType()); };
  const Expr iteration = tile.scopes.coordinate(loop.counter(), iterations);
  Slab slab(tile, iteration),
      next(tile, tile.named(minOf(iteration + 1, iterations - 1), iterations));
  const Values loadedLeft = slab.load(left);
  std::vector<Values> loadedNext;
  for (const Factor& right : rights) loadedNext.push_back(next.load(right));

  const Fragments rows = slab.prepare(left, loadedLeft);
  Values entering, leaving, results;
  for (size_t i = 0; i < rights.size(); ++i) {
    const Values sums = mapEach(initial[i][0], carry), loaded = mapEach(initial[i][1], carry);
    const bool isShort = plan.instruction.hasShortSums();
    const Values added = multiplier.multiply(isShort ? multiplier.zeros() : sums, rows,
                                             slab.prepare(rights[i], loaded));
    for (const Values& values : initial[i]) append(entering, values);
    const Values total = isShort ? multiplier.add(sums, added) : added;
    append(leaving, total);
    append(leaving, loadedNext[i]);
    append(results, total);
  }
  tile.pinLoadsOf(loop);
  loop.finishUntested(entering, leaving);

  Values scalars = multiplier.scalarsOf(results);
  if (plan.depthWaves > 1) scalars = addAcrossWaves(tile, scalars);
  tile.finish();
  return scalars;
}

}  // namespace stc::matrix
