#include "backend/matrix/tile.h"

namespace stc::matrix {
namespace {

/// Workgroups go down bands of this many columns of tiles, so that those that run together read
/// the same lines from the cache.
constexpr int kBand = 8;

/// Transposes each block of `rows` by `columns` positions.
Expr transposedInBlocks(const Expr& position, int rows, int columns) {
  if (rows == 1 || columns == 1) return position;
  return floorDiv(position, rows * columns) * (rows * columns) +
         floorMod(position, columns) * rows + floorMod(floorDiv(position, columns), rows);
}

}  // namespace

Tile::Tile(LaunchContext& context, const Domain& domain, llvm::Value* group)
    : plan(*domain.product),
      instruction(plan.instruction),
      evaluator(context, domain),
      scopes(evaluator.scopes),
      emit(context.emit),
      wave(floorDiv(evaluator.thread, instruction.waveSize)),
      lane(floorMod(evaluator.thread, instruction.waveSize)) {
  const Expr across = plan.tileCount(kRight);
  const Expr band = exactDiv(across, kBand) ? kBand : across;
  const size_t batchAxes = plan.shape.size() - 2;
  Shape order(plan.shape.begin(), plan.shape.begin() + batchAxes);
  order.insert(order.end(),
               {band == across ? 1 : floorDiv(across, band), plan.tileCount(kLeft), band});
  const Index digits = delinearize(scopes.coordinate(group, plan.groups()), order);
  for (size_t axis = 0; axis < batchAxes; ++axis) batch.push_back(named(digits[axis], order[axis]));

  const std::array<Expr, 2> tiles = {digits[batchAxes + 1],
                                     digits[batchAxes] * band + digits.back()};
  for (const Side side : {kLeft, kRight}) {
    start_[side] = named(tiles[side], plan.tileCount(side)) * plan.tile[side];
    run_[side] = powerOfTwoFactor(plan.extent(side), kAdjacentColumns);
    const int runs = plan.tile[side] / run_[side];
    const Expr last = minOf(floorDiv(plan.extent(side) - start_[side], run_[side]), runs) - 1;
    lastRun_[side] = exactDiv(plan.extent(side), plan.tile[side]) ? runs - 1
                     : last.constant()                            ? last
                                                                  : named(last, runs);
  }
}

Expr Tile::waveStart(Side side) const {
  const Expr place = side == kLeft ? floorDiv(wave, plan.waves[kRight]) : wave;
  return floorMod(place, plan.waves[side]) * plan.waveTile(side);
}

IndexSpace::Clamped Tile::line(Side side, const Expr& local) const {
  const Expr run = floorDiv(local, run_[side]);
  Guard inside;
  require(inside, lastRun_[side] - run);
  if (inside.empty()) return {start_[side] + local, {}};
  return {start_[side] + minOf(run, lastRun_[side]) * run_[side] + floorMod(local, run_[side]),
          inside};
}

int Tile::interleaved(Side side) const {
  if (side == kLeft) return 1;
  return std::min(kAdjacentColumns / instruction.columnRun(),
                  plan.waveTile(kRight) / instruction.linesAtOnce(kRight));
}

Expr Tile::lineInSlot(Side side, const Expr& slot) const {
  return transposedInBlocks(slot, interleaved(side), instruction.linesAtOnce(side));
}

Expr Tile::slotOfLine(Side side, const Expr& local) const {
  return transposedInBlocks(local, instruction.linesAtOnce(side), interleaved(side));
}

Expr Tile::named(const Expr& value, const Expr& extent) {
  Expr symbol = scopes.space.fresh(extent);
  if (symbol.hasIndex()) scopes.bind(symbol, scopes.emit(value), &scopes.scopeOf(Index{value}));
  return symbol;
}

Expr Tile::exclusiveOr(const Expr& a, const Expr& b, int extent) {
  const auto [known, isNew] = exclusiveOrs_.try_emplace({a, b});
  if (!isNew) return known->second;
  known->second = scopes.space.fresh(extent);
  llvm::Value* value =
      scopes.in(scopes.root(), [&] { return emit.CreateXor(scopes.emit(a), scopes.emit(b)); });
  scopes.bind(known->second, value, &scopes.root());
  return known->second;
}

llvm::Value* Tile::shared(const Expr& byte, llvm::Value* stage) {
  llvm::Value* offset = scopes.emit(byte - byte.offset());
  llvm::Value* address =
      emit.CreatePtrAdd(evaluator.context.tiles, stage ? emit.CreateAdd(offset, stage) : offset);
  return byte.offset() == 0 ? address
                            : emit.CreateInBoundsPtrAdd(address, emit.getInt32(byte.offset()));
}

void Tile::pin(ValueList values) {
  for (llvm::Value* value : values) emit.CreateIntrinsic(llvm::Intrinsic::fake_use, {value});
}

void Tile::pinLoadsOf(const Scopes::Loop& loop) {
  scopes.in(*loop.body().parent, [&] {
    Values loads;
    for (llvm::Instruction& instruction : *emit.GetInsertBlock())
      if (llvm::isa<llvm::LoadInst>(instruction)) loads.push_back(&instruction);
    pin(loads);
    return true;
  });
}

}  // namespace stc::matrix
