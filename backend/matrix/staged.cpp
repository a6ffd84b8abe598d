#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "backend/matrix/loops.h"
#include "backend/matrix/operand.h"
#include "backend/matrix/warpgroup.h"

namespace stc::matrix {
namespace {

using namespace llvm::Intrinsic;

/// Moves one iteration's operands into a stage of shared memory, and out of it as fragments.
class Stage {
 public:
  /// `start` is the stage's offset in shared memory.
  Stage(Tile& tile, llvm::Value* start)
      : tile_(tile),
        emit_(tile.emit),
        instruction_(tile.instruction),
        panels_(tile.plan.panels()),
        start_(start) {}

  /// Starts the copies that bypass registers.
  void copy(const Expr& iteration) {
    if (!tile_.plan.copies()) return;
    for (const Panel& panel : panels_)
      if (panel.factor.isCopied) copy(panel, shareOf(panel, iteration));
    emit_.CreateIntrinsic(nvvm_cp_async_commit_group, {});
  }

  /// Stores all else. The evaluator puts the loads at the top of the iteration.
  void fill(const Expr& iteration) {
    for (const Panel& panel : panels_)
      if (!panel.factor.isCopied) fill(panel, shareOf(panel, iteration));
  }

  Values multiply(ValueList sums) {
    const Plan& plan = tile_.plan;
    Multiplier multiplier(emit_, plan);
    const size_t each = sums.size() / plan.products.size();
    std::vector<Values> running;
    for (size_t first = 0; first < sums.size(); first += each)
      running.push_back(instruction_.hasShortSums() ? multiplier.zeros()
                                                    : window(sums, first, each).vec());
    for (int position = 0; position < plan.depth; position += stepDepth()) {
      std::vector<Fragments> rights;
      for (size_t i = 0; i < running.size(); ++i) rights.push_back(read(i + 1, position));
      const Fragments left = read(0, position);
      for (size_t i = 0; i < running.size(); ++i)
        running[i] = multiplier.multiply(running[i], left, rights[i]);
    }
    Values next;
    for (const Values& own : running) append(next, own);
    return instruction_.hasShortSums() ? multiplier.add(sums, next) : next;
  }

 private:
  /// What a thread moves of a panel: the same chunk of several lines.
  struct Share {
    std::vector<Expr> lines;
    Values addresses;
    Depths depths;
    /// Fails for the threads that a small panel has no use for.
    Guard isNeeded;
  };

  static int chunksOf(const Panel& panel) { return std::max(panel.pitch / kChunkBytes, 1); }

  /// The chunks of a line are permuted, so that a chunk of 8 adjacent lines covers every bank once.
  llvm::Value* address(const Panel& panel, const Expr& slot, const Expr& chunk) {
    const int chunks = chunksOf(panel);
    const Expr swizzled =
        chunks == 1
            ? 0
            : tile_.exclusiveOr(chunk, floorMod(floorDiv(slot, 8 / chunks), chunks), chunks);
    return tile_.shared(panel.start + slot * panel.pitch + swizzled * kChunkBytes, start_);
  }

  Share shareOf(const Panel& panel, const Expr& iteration) {
    const Expr& thread = tile_.evaluator.thread;
    const Side side = panel.factor.side;
    const int chunks = chunksOf(panel), run = panel.depth / chunks;
    const int atOnce = std::min(tile_.plan.threads() / chunks, panel.lines),
              count = panel.lines / atOnce;
    const Expr chunk = floorMod(thread, chunks), first = floorMod(floorDiv(thread, chunks), atOnce);
    Share share{.depths = Depths{{iteration * panel.depth + chunk * run}, run}};
    require(share.isNeeded, atOnce * chunks - 1 - thread);
    for (int i = 0; i < count; ++i) {
      const bool isAdjacent = panel.factor.isTransposed;
      const Expr place = isAdjacent ? first * count + i : first + i * atOnce;
      share.lines.push_back(isAdjacent ? place : tile_.lineInSlot(side, place));
      share.addresses.push_back(
          address(panel, isAdjacent ? tile_.slotOfLine(side, place) : place, chunk));
    }
    return share;
  }

  void copy(const Panel& panel, const Share& share) {
    const Factor& factor = panel.factor;
    LaunchContext& context = tile_.evaluator.context;
    const Kernel& kernel = tile_.evaluator.kernel;
    const int run = share.depths.run;
    const auto [chunk, inside] = tile_.scopes.space.clamp(floorDiv(share.depths.starts[0], run),
                                                          floorDiv(factor.depth(kernel), run));
    Values sources;
    for (const Expr& line : share.lines) {
      const Index index =
          factor.indexAt(kernel, tile_.batch, tile_.line(factor.side, line).position, chunk * run);
      const Place place = *locate(context.schedule, tile_.scopes.space, factor.codes, index);
      sources.push_back(tile_.scopes.address(context.buffers.at(place.buffer),
                                             floorDiv(place.offset * kChunkBytes, run)));
    }
    // A copy of no bytes fills its chunk with zeros.
    llvm::Value* isInside = tile_.scopes.emit(inside);
    emit_.when(tile_.scopes.emit(share.isNeeded), [&] {
      for (size_t i = 0; i < sources.size(); ++i) {
        Values arguments = {share.addresses[i], sources[i]};
        if (isInside)
          arguments.push_back(
              emit_.CreateSelect(isInside, emit_.getInt32(kChunkBytes), emit_.getInt32(0)));
        emit_.CreateIntrinsic(
            isInside ? nvvm_cp_async_cg_shared_global_16_s : nvvm_cp_async_cg_shared_global_16,
            arguments);
      }
    });
  }

  void fill(const Panel& panel, const Share& share) {
    const std::vector<Values> lines = Operand(tile_, panel.factor).read(share.lines, share.depths);
    emit_.when(tile_.scopes.emit(share.isNeeded), [&] {
      for (size_t i = 0; i < lines.size(); ++i)
        emit_.CreateAlignedStore(lines[i].size() == 1 ? lines[i][0] : emit_.vectorOf(lines[i]),
                                 share.addresses[i], llvm::Align(4 * lines[i].size()));
    });
  }

  /// The least depth for which a lane reads whole chunks, or a wave four 8 by 8 matrices.
  int stepDepth() const {
    const int chunks = instruction_.isNvidia() ? 2 : instruction_.depthGroups();
    return std::max(instruction_.depth, chunks * kChunkBytes * 8 / instruction_.bits(kLeft));
  }

  Fragments read(size_t number, int position) {
    const Panel& panel = panels_[number];
    const int perChunk = panel.depth / chunksOf(panel);
    const int first = position / perChunk, count = stepDepth() / perChunk;
    return {instruction_.isNvidia() ? readMatrices(panel, first) : readChunks(panel, first, count),
            readScales(number, position)};
  }

  /// The two sides permute the summed axis alike, so a lane can take whole chunks, whatever runs
  /// the instruction gives it.
  std::vector<Values> readChunks(const Panel& panel, int first, int count) {
    const Side side = panel.factor.side;
    const int groups = instruction_.depthGroups();
    const Expr group = groups == 1 ? 0 : instruction_.groupOf(tile_.lane),
               slot = tile_.waveStart(side) + instruction_.lineOf(side, tile_.lane);
    llvm::Type* type = llvm::FixedVectorType::get(emit_.getInt32Ty(), kChunkBytes / 4);
    std::vector<Values> lines;
    for (int line = 0; line < tile_.plan.waveTile(side); line += instruction_.linesAtOnce(side)) {
      Values& words = lines.emplace_back();
      for (int chunk = first; chunk < first + count; chunk += groups)
        append(words,
               emit_.elementsOf(emit_.CreateAlignedLoad(
                   type, address(panel, slot + line, group + chunk), llvm::Align(kChunkBytes))));
    }
    return lines;
  }

  /// ldmatrix reads two chunks of 16 lines, in the order of the instruction's registers.
  std::vector<Values> readMatrices(const Panel& panel, int first) {
    const Side side = panel.factor.side;
    const int lineBit = side == kLeft ? 1 : 2, chunkBit = 3 - lineBit;
    const auto has = [&](int bit) { return floorMod(floorDiv(tile_.lane, 8 * bit), 2); };
    const Expr slot = tile_.waveStart(side) + has(lineBit) * 8 + floorMod(tile_.lane, 8);
    std::vector<Values> lines;
    for (int line = 0; line < tile_.plan.waveTile(side); line += 16) {
      llvm::Value* pointer = address(panel, slot + line, has(chunkBit) + first);
      llvm::Value* matrices = emit_.CreateIntrinsic(nvvm_ldmatrix_sync_aligned_m8n8_x4_b16,
                                                    {pointer->getType()}, {pointer});
      for (const unsigned matrix : {0, lineBit})
        lines.push_back({emit_.CreateExtractValue(matrices, matrix),
                         emit_.CreateExtractValue(matrices, matrix + chunkBit)});
    }
    return lines;
  }

  std::vector<Values> readScales(size_t number, int position) {
    const Factor& factor = panels_[number].factor;
    if (!factor.scales || !instruction_.isScaled()) return {};
    const Panel& panel = *std::ranges::find(panels_, factor.scaleCodes(), &Panel::factor);
    const Multiplier multiplier(emit_, tile_.plan);
    const auto [slot, block, count] = multiplier.scaleShare(factor.side, tile_.lane);
    std::vector<Values> scales;
    for (int i = 0; i < multiplier.count(factor.side); ++i) {
      const Expr own = tile_.waveStart(factor.side) + i * multiplier.length(factor.side) + slot;
      llvm::Value* pointer = tile_.shared(
          panel.start + own * panel.pitch + block + position / instruction_.scaleBlock(), start_);
      scales.push_back({emit_.CreateZExt(emit_.CreateLoad(emit_.getIntNTy(8 * count), pointer),
                                         emit_.getInt32Ty())});
    }
    return scales;
  }

  Tile& tile_;
  Emitter& emit_;
  const Instruction& instruction_;
  std::vector<Panel> panels_;
  llvm::Value* start_;
};

/// Keeps LLVM from moving the next tile's loads down to their stores, where nothing hides them.
void holdOrder(Tile& tile) {
  if (tile.evaluator.context.chip.target.vendor == Vendor::Amd)
    tile.emit.CreateIntrinsic(amdgcn_sched_barrier, {tile.emit.getInt32(0)});
}

}  // namespace

Values sumStaged(LaunchContext& context, const Domain& domain, llvm::Value* group) {
  const Plan& plan = *domain.product;
  Emitter& emit = context.emit;
  const Expr iterations = ceilDiv(plan.factors[kLeft].depth(context.schedule.kernel), plan.depth);
  const bool isWarpgroup = plan.instruction.family == Family::Warpgroup;
  const bool overlaps = isWarpgroup && !plan.instruction.hasShortSums();
  const int ahead = std::max(plan.stages - 1 - overlaps, 1);

  // Past the end, the last tile is fetched again. That keeps branches out of the loop.
  const auto fetched = [&](Tile& tile, const Expr& iteration) {
    const Expr clamped = minOf(iteration, iterations - 1);
    return clamped.constant() ? clamped : tile.named(clamped, iterations);
  };
  for (int i = 0; i < ahead; ++i) {
    Tile tile(context, domain, group);
    Stage stage(tile, emit.getInt32(i * plan.stageBytes()));
    const Expr iteration = i == 0 ? 0 : fetched(tile, i);
    stage.copy(iteration);
    stage.fill(iteration);
    tile.finish();
  }

  Tile tile(context, domain, group);
  Multiplier multiplier(emit, plan);
  std::optional<Warpgroup> warpgroup;
  if (isWarpgroup) warpgroup.emplace(tile);
  llvm::Value* end = tile.scopes.emit(iterations);
  Scopes::Loop loop(tile.scopes, llvm::Constant::getNullValue(end->getType()), end);
  Values initial;
  for (size_t i = 0; i < plan.products.size(); ++i) append(initial, multiplier.zeros());
  const Values sums =
      mapEach(initial, [&](llvm::Value* zero) { return loop.carry(zero->getType()); });
  const auto stageAt = [&](int distance) -> llvm::Value* {
    if (plan.stages == 1) return emit.getInt32(0);
    llvm::Value* number = emit.CreateAdd(emit.CreateTrunc(loop.counter(), emit.getInt32Ty()),
                                         emit.getInt32(distance));
    return emit.CreateMul(emit.CreateURem(number, emit.getInt32(plan.stages)),
                          emit.getInt32(plan.stageBytes()));
  };
  const Expr iteration = fetched(tile, tile.scopes.coordinate(loop.counter(), iterations) + ahead);

  holdOrder(tile);
  if (plan.copies()) emit.CreateIntrinsic(nvvm_cp_async_wait_group, {emit.getInt32(ahead - 1)});
  if (isWarpgroup) emit.CreateIntrinsic(nvvm_fence_proxy_async_shared_cta, {});
  context.chip.barrier(false);
  Stage next(tile, stageAt(ahead));
  next.copy(iteration);
  const Values added =
      isWarpgroup ? warpgroup->multiply(sums, stageAt(0)) : Stage(tile, stageAt(0)).multiply(sums);
  if (plan.stages == 1) context.chip.barrier(false);
  if (!isWarpgroup) tile.pin(added);
  holdOrder(tile);
  next.fill(iteration);
  tile.pinLoadsOf(loop);
  loop.finishUntested(initial, added);

  const Values finished = overlaps ? warpgroup->await(added, 0) : added;
  if (plan.copies()) emit.CreateIntrinsic(nvvm_cp_async_wait_group, {emit.getInt32(0)});
  Values scalars = multiplier.scalarsOf(finished);
  tile.finish();
  return scalars;
}

}  // namespace stc::matrix
