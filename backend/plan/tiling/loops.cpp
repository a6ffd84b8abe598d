// The kernel's own loops, with what they carry in registers.
#include "backend/plan/access.h"
#include "backend/plan/tiling/evaluator.h"
#include "backend/plan/tiling/frame.h"

namespace stc {
namespace {

/// The most registers that a thread gives to the tiles that are on their way to shared memory.
constexpr int kMostBytesInFlight = 64 * 4;

/// Whether each thread can run it as often as it likes.
bool involvesNoOtherThread(const Kernel& kernel, const Op& loop) {
  bool isAlone = true;
  kernel.walk(loop.body, [&](const Op& op) {
    // These may ask the whole wave whether any lane has a rare case.
    const bool mayVote = op.info().opClass == OpClass::Cast || op.kind == OpKind::Div;
    isAlone &= op.info().opClass != OpClass::Reduction && op.kind != OpKind::MatMul &&
               op.kind != OpKind::For && !mayVote;
  });
  return isAlone;
}

}  // namespace

/// Accumulators past a product's edge repeat others, and so have digits that their index lacks.
Tile Evaluator::exactlyAt(ValueId value, const Index& index) {
  return builder.narrowed(evaluate(value, index), builder.digitsOf(index));
}

Evaluator::OpenLoop Evaluator::openLoop(const Op& loop) {
  const auto first = boundOf(kernel, loop.operands[0]), last = boundOf(kernel, loop.operands[1]);
  // A hull may differ between threads.
  const auto boundAt = [&](ValueId bound) {
    return isHull(kernel.definerOf(bound)) ? evaluate(bound, {}) : exactlyAt(bound, {});
  };
  const Tile begin = boundAt(loop.operands[0]), end = boundAt(loop.operands[1]);
  Expr iterations = first && last ? *last - *first : 0;
  const bool isBranch = stc::isBranch(kernel, loop);
  if (isBranch) {
    iterations = builder.index(end, 2);
  } else if (iterations.offset() < 2) {
    const Tile count =
        builder.map(OpKind::Sub, {builder.map(OpKind::Maximum, {end, begin}), begin});
    iterations = builder.index(builder.bits(count, Element::U32),
                               int64_t{1} << (first.value_or(-1) < 0 ? 32 : 31));
  }
  OpenLoop open{.loop = {builder, iterations}, .isBranch = isBranch};
  open.index =
      builder.map(OpKind::Add, {begin, builder.position(open.loop.counter(), Element::I32)});
  return open;
}

std::optional<ValueId> Evaluator::ownerOf(ValueId value) const {
  std::optional<ValueId> owner;
  for (auto loop = context.loops.loopOf(value); loop && openLoops_.contains(*loop);
       loop = context.loops.loopOf(*owner))
    owner = openLoops_.at(*loop)->result;
  return owner;
}

bool Evaluator::isInOutermostLoop(ValueId value) const {
  const auto loop = context.loops.loopOf(value);
  return loop && openLoops_.contains(*loop) &&
         builder.runsOnce(openLoops_.at(*loop)->loop.depth() - 1) && fenceOf(value) == 0;
}

/// What a branch has in its body stays there, though it does not change.
size_t Evaluator::fenceOf(ValueId value) const {
  for (auto loop = context.loops.homeOf(value); loop;
       loop = context.loops.homeOf(kernel[*loop].results[0]))
    if (const auto open = openLoops_.find(*loop);
        open != openLoops_.end() && open->second->isBranch)
      return open->second->loop.depth();
  return 0;
}

/// Gives the loop's `rows_min` and `rows_max` the values for the rows that run it together.
void Evaluator::findHulls(OpId loop, ValueId result, const Index& index) {
  const bool isAlone = involvesNoOtherThread(kernel, kernel[loop]) &&
                       (isBranch(kernel, kernel[loop]) || !domain.product);
  for (const ValueId hull : context.loops.hullsOf(loop)) {
    const Op& op = kernel.definerOf(hull);
    const ValueId rows = op.operands[1];
    if (!broadcastsTo(kernel, rows, result)) continue;
    const Tile own = exactlyAt(rows, broadcastIndex(index, kernel.typeOf(rows).shape));
    const Digits digits = builder.domain[own].digits;
    // Only a whole wave can reach tensor memory.
    const bool takesWaves = domain.product && domain.product->usesTensorMemory &&
                            !digits.lanes(builder.waveSize).empty();
    const Digits alone = takesWaves ? Digits::threads(1, builder.waveSize) : Digits();
    remember(
        hull, {},
        combine(builder, op.kind == OpKind::RowsMin ? OpKind::Min : OpKind::Max, own,
                digits.only(Owner::Register) + (isAlone ? alone : digits.only(Owner::Thread))));
  }
}

Tile Evaluator::loopValue(OpId id, ValueId value, const Index& index) {
  if (const auto serial = context.loopIndices.find(value); serial != context.loopIndices.end())
    return serial->second;
  if (value == kernel[id].body.arguments[0]) return openLoops_.at(id)->index;
  const auto [slot, isResult] = carriedSlot(kernel[id], value);
  if (isResult) return runLoop(id, value, index);

  // A thread can only carry an element that is the same one in every iteration.
  OpenLoop& open = *openLoops_.at(id);
  constexpr size_t kMostLayouts = 8;
  if (builder.depthOf(index) >= open.loop.depth() ||
      open.carried.size() == kMostLayouts * kernel[id].results.size())
    throw Obstacle{*ownerOf(value)};
  open.carried.emplace_back(slot, index);
  return open.loop.carry({kernel.typeOf(value).element, carriedDigits(kernel[id], slot, index)});
}

/// Rows past the edge repeat others, but accumulators that dropped them would have to be copied.
Digits Evaluator::carriedDigits(const Op& loop, size_t slot, const Index& index) {
  const Op& next = kernel.definerOf(yieldOf(kernel, loop).operands[slot]);
  const Op& initial = kernel.definerOf(loop.operands[slot + 2]);
  const Digits digits = builder.digitsOf(index);
  if (isBranch(kernel, loop) && initial.kind == OpKind::For && frame)
    return digits |
           (builder.domain[evaluate(loop.operands[slot + 2], index)].digits.only(Owner::Register));
  const bool accumulates = frame && next.kind == OpKind::Add &&
                           kernel.definerOf(next.operands[1]).attributes->accumulates;
  return accumulates ? digits | frame->rowRegisters() : digits;
}

/// Where a loop's result will be asked for, given where another of the same rows is.
std::optional<Index> Evaluator::likelyIndex(ValueId result, ValueId other, Index index) {
  const Shape &shape = kernel.typeOf(result).shape, &others = kernel.typeOf(other).shape;
  if (!domain.values.contains(result) || bufferOf(result)) return std::nullopt;
  if (broadcastShapes(shape, others) == others) return broadcastIndex(index, shape);
  const bool hasSameRows =
      shape.size() == others.size() && std::equal(shape.begin(), shape.end() - 1, others.begin());
  const auto columns = frame && hasSameRows ? frame->storedColumns(shape.back()) : std::nullopt;
  if (!columns) return std::nullopt;
  index.back() = columns->position;
  return index;
}

/// For a loop whose shared buffers start at `first`.
void Evaluator::chooseStages(TileBuilder::Loop& loop, size_t first, bool isRare) const {
  std::map<tile::Kind, int> bytes;
  for (int i = static_cast<int>(first); i < builder.domain.shared.size(); ++i)
    if (builder.depthOf(i) == loop.depth())
      bytes[builder.fillerOf(i)] += builder.domain.shared[i].bytes();
  // What seldom runs is not worth the code.
  if (isRare || bytes.empty()) return;
  const bool transfers = bytes.contains(tile::Kind::Transfer);
  // Transfers take no registers, however far ahead they run.
  const int stages = context.schedule.choices.stages.value_or(transfers ? 4 : 2);
  if (!transfers && bytes[tile::Kind::Share] > kMostBytesInFlight * builder.domain.threads) return;
  // Few rows wait for memory, and their loops are short.
  loop.setStages(
      stages, provablyAtMost(domain.product->extent(kLeft), kWideTile / 2) ? tile::kLoadsOnce : 0U);
}

Tile Evaluator::runLoop(OpId id, ValueId result, const Index& index) {
  const Op& op = kernel[id];
  findHulls(id, result, index);
  const size_t buffersBefore = builder.domain.shared.size();
  OpenLoop open = openLoop(op);
  open.result = result;
  openLoops_[id] = &open;
  evaluate(op.body.arguments[carriedSlot(op, result).slot + 1], index);

  // One run of the loop should serve for all its results that the domain needs.
  for (size_t slot = 0; slot < op.results.size(); ++slot)
    if (const auto own = likelyIndex(op.results[slot], result, index))
      evaluate(op.body.arguments[slot + 1], *own);

  // Computing the next value of one tile may ask for others, which are then carried too.
  Tiles initial, next;
  while (next.size() < open.carried.size()) {
    const auto [slot, own] = open.carried[next.size()];
    const Digits digits = carriedDigits(op, slot, own);
    initial.push_back(builder.narrowed(evaluate(op.operands[slot + 2], own), digits));
    next.push_back(builder.narrowed(evaluate(yieldOf(kernel, op).operands[slot], own), digits));
  }

  if (domain.product && !open.isBranch) chooseStages(open.loop, buffersBefore, fenceOf(result) > 0);

  Tiles results = open.loop.finish(initial, next);
  openLoops_.erase(id);
  for (const ValueId hull : context.loops.hullsOf(id)) tiles_.erase(hull);
  lastLoopResult = result;
  for (size_t i = 0; i < results.size(); ++i) {
    const auto& [slot, own] = open.carried[i];
    if (!open.isBranch) results[i] = builder.narrowed(results[i], builder.digitsOf(own));
    remember(op.results[slot], own, results[i]);
  }
  return results[0];
}

}  // namespace stc
