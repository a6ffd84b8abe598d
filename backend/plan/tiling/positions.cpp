// Where a gather reads and a scatter writes, as expressions that keep neighbours adjacent.
#include <numeric>

#include "backend/lowering/column_tiles.h"
#include "backend/plan/access.h"
#include "backend/plan/closed_form.h"
#include "backend/plan/tiling/evaluator.h"

namespace stc {
namespace {

using tile::Kind;

/// The largest power of two, up to a limit, that divides an integer whatever the data.
int64_t knownFactor(const Kernel& kernel, ValueId value, int depth = 0) {
  constexpr int64_t kLargest = 1 << 16, kDeepest = 4;
  if (const auto code = kernel.scalarCode(value)) return std::gcd<int64_t>(*code, kLargest);
  const Op& op = kernel.definerOf(value);
  if (depth == kDeepest ||
      (op.kind != OpKind::Mul && op.kind != OpKind::Add && op.kind != OpKind::Sub))
    return 1;
  const int64_t a = knownFactor(kernel, op.operands[0], depth + 1),
                b = knownFactor(kernel, op.operands[1], depth + 1);
  return op.kind == OpKind::Mul ? std::min(a * b, kLargest) : std::min(a, b);
}

}  // namespace

/// For `start + iota(n)`, as in a loop over slices. With a symbol for `start` alone, neighbours
/// stay adjacent and aligned.
std::optional<Evaluator::Position> Evaluator::positionInRun(ValueId indices, const Index& source,
                                                            const Expr& extent) {
  const Op& op = kernel.definerOf(indices);
  if (op.kind != OpKind::Add || kernel.typeOf(indices).element != Element::I32 || bufferOf(indices))
    return std::nullopt;
  const bool startsFirst = kernel.typeOf(op.operands[0]).rank() == 0;
  const ValueId start = op.operands[!startsFirst];
  const auto within = closedForm(kernel, op.operands[startsFirst], source);
  if (kernel.typeOf(start).rank() != 0 || !within || !provablyNonNegative(*within))
    return std::nullopt;

  // A symbol is not negative, so it counts from the lowest i32.
  const int64_t unit = knownFactor(kernel, start), lowest = (int64_t{1} << 31) / unit;
  const Tile first = evaluate(start, {});
  const auto [known, isNew] = positions_[first].try_emplace({});
  if (isNew) {
    const Tile biased = builder.map(
        OpKind::Xor, {builder.bits(first, Element::U32), builder.number(Element::U32, 1U << 31)});
    const Tile shift = builder.number(Element::U32, std::countr_zero<uint64_t>(unit));
    known->second = {builder.index(builder.map(OpKind::Shr, {biased, shift}), 2 * lowest)};
  }
  const Expr run = known->second.value - lowest, position = run * unit + *within;
  if (provablyAtMost(*within, unit - 1)) {
    const auto [tile, exists] =
        builder.space.clamp(run, ceilDiv(extent, unit), /*mayBeEmpty=*/true);
    const auto [clamped, inside] = builder.space.clampInTile(tile * unit, *within, unit, extent);
    return Position{clamped, both(exists, inside)};
  }
  auto [clamped, inside] = builder.space.clamp(position, extent, /*mayBeEmpty=*/true);
  // Past that, the sum wraps to a negative one.
  if (!provablyAtMost(extent, INT32_MAX)) require(inside, INT32_MAX - position);
  return Position{clamped, inside};
}

/// For integers that are known to be under the limit.
Expr Evaluator::symbolFor(ValueId value, const Index& index, const Expr& limit) {
  if (limit == 1) return 0;
  const Tile found = evaluate(value, index);
  const auto [known, isNew] = positions_[found].try_emplace({limit, 0});
  // A symbol that can only be 0 would not keep its loads in the loop that it shows to run.
  if (isNew)
    known->second = {builder.index(found, provablyAtMost(limit, 1) ? limit : maxOf(limit, 1),
                                   index.empty() ? Index{0} : index)};
  return known->second.value;
}

// It gets a symbol for its number alone.
std::optional<Evaluator::TilePosition> Evaluator::positionInTile(const Op& gather,
                                                                 const Index& index) {
  const auto tile =
      gather.attributes->inRange ? columnTileOf(kernel, gather.operands[1]) : std::nullopt;
  if (!tile) return std::nullopt;
  const Expr extent = kernel.typeOf(gather.operands[0]).shape[gather.attributes->axis()];
  const Shape& numbers = kernel.typeOf(tile->number).shape;
  const Index own =
      reshapeIndex(indicesIndex(kernel, gather, index), kernel.typeOf(gather.operands[1]).shape,
                   {countOf(numbers), tile->length});
  const Expr number = symbolFor(tile->number, numbers.empty() ? Index() : Index{own[0], 0},
                                ceilDiv(extent, tile->length));
  return {{number * tile->length, own[1], extent, tile->length}};
}

std::optional<Evaluator::Source> Evaluator::sourceOf(ValueId value, Index index) {
  std::vector<std::pair<ValueId, Index>> conditions;
  Guard guard;
  while (!bufferOf(value)) {
    const Op& op = kernel.definerOf(value);
    if (op.kind == OpKind::Where && kernel.scalarCode(op.operands[2]) == 0) {
      conditions.emplace_back(op.operands[0],
                              broadcastIndex(index, kernel.typeOf(op.operands[0]).shape));
      value = op.operands[1];
      index = broadcastIndex(index, kernel.typeOf(value).shape);
    } else if (group && group->decides(kernel, op, index, builder.space)) {
      index = group->readOf(kernel, op, index, builder.space).value();
      value = op.operands[0];
    } else if (isGather(op)) {
      // Its symbols are remembered, so they go where `evaluate` would put them.
      const size_t outside = std::exchange(builder.fence, fenceOf(value));
      const auto [position, isValid] = positionOf(op, index);
      builder.fence = outside;
      guard = both(guard, isValid);
      index = gatheredIndex(kernel, op, index, position);
      value = op.operands[0];
    } else {
      if (op.info().opClass != OpClass::Movement) return std::nullopt;
      const std::vector<Read> reads = readsOf(kernel, op, index, builder.space);
      if (reads.size() != 1) return std::nullopt;
      value = reads[0].value;
      index = reads[0].index;
    }
  }
  for (const auto& [condition, own] : conditions)
    require(guard, builder.index(builder.convert(evaluate(condition, own), Element::I32), 2) - 1);
  const size_t buffer = *bufferOf(value);
  const Expr offset =
      context.schedule.buffers[buffer].offsetOf(context.schedule.placeOf(value, index));
  return {{{buffer, offset}, both(guard, builder.space.existenceOf(offset))}};
}

/// For a gather, at an index of the result. For a scatter, of the values.
Evaluator::Position Evaluator::positionOf(const Op& op, const Index& index) {
  const Expr extent = kernel.typeOf(op.operands[0]).shape[op.attributes->axis()];
  const Index source = indicesIndex(kernel, op, index);
  // These two need no test, nor a guard for an empty axis.
  if (const auto tile = positionInTile(op, index))
    return {builder.space.clampInTile(tile->start, tile->local, tile->length, extent).position};
  if (op.attributes->inRange) return {symbolFor(op.operands[1], source, extent)};
  if (const auto known = closedForm(kernel, op.operands[1], source)) {
    const auto [position, inside] = builder.space.clamp(*known, extent, /*mayBeEmpty=*/true);
    return {position, inside};
  }
  if (const auto position = positionInRun(op.operands[1], source, extent)) return *position;
  return positionIn(evaluate(op.operands[1], source), extent, source);
}

// One symbol for each index that was read, so that the elements of a gathered row stay adjacent.
Evaluator::Position Evaluator::positionIn(Tile found, const Expr& extent, const Index& source) {
  const auto [known, isNew] = positions_[found].try_emplace({extent});
  if (!isNew) return known->second;
  // A table of one row still needs a symbol for the op to define.
  const Expr symbol = builder.space.gathered(extent == 1 ? 2 : extent, source),
             isValid = builder.space.gathered(2, source);
  builder.add(
      {.kind = Kind::Index, .operands = {found}, .expr = extent, .symbols = {symbol, isValid}},
      std::vector<Element>());
  return known->second = {extent == 1 ? 0 : symbol, {isValid - 1}};
}

}  // namespace stc
