#include "backend/plan/tiling/evaluator.h"

#include "backend/plan/access.h"
#include "backend/plan/tiling/frame.h"
#include "backend/plan/tiling/reductions.h"

namespace stc {
namespace {

using tile::Kind;

uint32_t flagsOf(const Facts& facts) {
  return (facts.mayBeNan ? facts.mayBeLongNan ? 0U : tile::kShortNan : tile::kNoNan) |
         (facts.isExactInBf16 ? tile::kFitsBf16 : 0U);
}

}  // namespace

Tile Evaluator::evaluate(ValueId value, const Index& index) {
  if (const auto code = kernel.scalarCode(value))
    return builder.constant(kernel.typeOf(value).element, *code);
  if (const auto known = tiles_[value].find(index);
      known != tiles_[value].end() && builder.isLive(known->second))
    return known->second;
  const size_t outside = std::exchange(builder.fence, fenceOf(value));
  const Tile tile = compute(value, index);
  builder.fence = outside;
  remember(value, index, tile);
  return tile;
}

std::optional<size_t> Evaluator::bufferOf(ValueId value) const {
  const auto stored = context.schedule.inMemory.find(value);
  const auto defines = [&](const Store& store) { return store.defines && store.value == value; };
  if (stored == context.schedule.inMemory.end() || std::ranges::any_of(domain.stores, defines))
    return std::nullopt;
  return stored->second;
}

Tile Evaluator::compute(ValueId value, const Index& index) {
  const Element element = kernel.typeOf(value).element;
  if (const auto buffer = bufferOf(value)) {
    // Indices are always in range, so a load needs a test only where its axis may be empty.
    const Expr offset =
        context.schedule.buffers[*buffer].offsetOf(context.schedule.placeOf(value, index));
    return builder.add({.kind = Kind::Load,
                        .global = {{context.buffers.at(*buffer), offset}},
                        .guard = builder.space.existenceOf(offset)},
                       element);
  }
  const Op& op = kernel.definerOf(value);
  switch (op.kind) {
    case OpKind::For: return loopValue(kernel.values[indexOf(value)].definer, value, index);
    case OpKind::MatMul: return frame->product(op, index);
    case OpKind::RowsMin:
    case OpKind::RowsMax: return evaluate(op.operands[0], {});
    case OpKind::Size: return builder.position(op.attributes->size, element);
    case OpKind::Iota: return builder.position(index[0], element);
    case OpKind::Bitcast: return bitcast(op, index);
    default: break;
  }
  if (op.kind == OpKind::Where && frame && kernel.scalarCode(op.operands[2]) == 0) {
    const Tiles operands = operandsOf(op, index);
    return zeroUnless(operands[0], operands[1]);
  }
  if (const auto sums = accumulated(op, index)) return *sums;
  if (group && group->decides(kernel, op, index, builder.space)) {
    const auto read = group->readOf(kernel, op, index, builder.space);
    return read ? evaluate(op.operands[0], *read) : builder.constant(element, 0);
  }
  if (isGather(op)) {
    const auto [position, isValid] = positionOf(op, index);
    const Tile found = evaluate(op.operands[0], gatheredIndex(kernel, op, index, position));
    if (isValid.empty()) return found;
    return zeroUnless(builder.add({.kind = Kind::Test, .guard = isValid}, Element::Bool), found);
  }
  if (op.info().opClass == OpClass::Movement) return move(op, index);
  return op.info().opClass == OpClass::Reduction ? reduce(*this, op, index) : pointwise(op, index);
}

/// On its way to a product, a tile stays in words: one selection then serves all that a word has,
/// and all the conditions that it meets.
Tile Evaluator::zeroUnless(Tile condition, Tile value) {
  if (const auto inner = zeroed_.find(value); inner != zeroed_.end()) {
    condition = builder.map(OpKind::And, {condition, inner->second.first});
    value = inner->second.second;
  }
  const Element element = builder.elementOf(value);
  const int bits = bitsOf(element);
  const Digits alike =
      builder.domain[value].digits.only(Owner::Register).without(builder.domain[condition].digits);
  const bool packs = frame && (bits == 8 || bits == 16) && element != Element::Bool &&
                     std::has_single_bit<unsigned>(alike.count()) && alike.count() * bits >= 32;
  if (!packs) return builder.map(OpKind::Where, {condition, value, builder.constant(element, 0)});
  const Digits word = alike.below(32 / bits);
  const Tile words = builder.map(OpKind::Where, {condition, builder.bits(value, Element::U32, word),
                                                 builder.constant(Element::U32, 0)});
  const Tile result = builder.bits(words, element, {}, word.value(builder.thread) * bits);
  zeroed_[result] = {condition, value};
  return result;
}

std::optional<Tile> Evaluator::accumulated(const Op& op, const Index& index) {
  if (op.kind != OpKind::Add) return std::nullopt;
  const ValueId product = op.operands[1];
  if (!kernel.definerOf(product).attributes->accumulates || bufferOf(product) ||
      domain.product->feed != Feed::Chained || kernel.typeOf(product) != kernel.typeOf(op.result()))
    return std::nullopt;
  return frame->product(
      kernel.definerOf(product), index,
      evaluate(op.operands[0], broadcastIndex(index, kernel.typeOf(op.operands[0]).shape)));
}

Tiles Evaluator::operandsOf(const Op& op, const Index& index) {
  Tiles operands;
  for (const ValueId operand : op.operands)
    operands.push_back(evaluate(operand, broadcastIndex(index, kernel.typeOf(operand).shape)));
  return operands;
}

Tile Evaluator::pointwise(const Op& op, const Index& index) {
  const Element element = kernel.typeOf(op.result()).element;
  const Op& source = kernel.definerOf(op.operands[0]);
  // Some chips reach bf16 without f32.
  const bool decodesToBf16 = op.kind == OpKind::Convert && element == Element::BF16 &&
                             source.kind == OpKind::Decode && !bufferOf(op.operands[0]);
  const Op& own = decodesToBf16 ? source : op;
  const Attributes& attributes = *own.attributes;
  tile::Op map{.kind = Kind::Map, .operands = operandsOf(own, index), .scalar = own.kind};
  if (!attributes.formats.empty()) map.format = attributes.formats[0];
  if (frame && element == Element::F32 && op.info().opClass == OpClass::Arithmetic)
    if (const Digits pairs = frame->pairsOf(op.result(), index);
        builder.digitsOf(index).includes(pairs))
      map.along = pairs;
  if (own.kind == OpKind::Encode) map.cast = attributes.cast;

  if (op.kind == OpKind::Encode || (op.kind == OpKind::Convert && element == Element::BF16)) {
    const Facts facts = context.facts[op.operands[0]];
    map.flags = flagsOf(facts);
    if (op.kind == OpKind::Encode && facts.magnitude() <= maxValue(*map.format))
      map.flags |= tile::kInRange;
  } else if (op.kind == OpKind::Div) {
    map.flags = context.facts.ignoresTiny(op.result()) ? tile::kIgnoresTiny : 0U;
  } else if (attributes.storage &&
             (op.kind == OpKind::Sqrt || op.info().opClass == OpClass::Math)) {
    map.flags = tile::kApproximate;
  }
  return builder.add(std::move(map), element);
}

Tile Evaluator::move(const Op& op, const Index& index) {
  std::optional<Tile> result;
  for (const auto& [value, source, guard] : readsOf(kernel, op, index, builder.space)) {
    // A probe's index can prove more than a thread's, and what it ruled out may not exist.
    if (!domain.values.contains(value)) continue;
    const Tile own = evaluate(value, source);
    result = result ? builder.where(guard, own, *result) : own;
  }
  return result ? *result : builder.constant(kernel.typeOf(op.result()).element, 0);
}

/// The operand's elements that overlap one of the result's lie along digits of their own.
Tile Evaluator::bitcast(const Op& op, const Index& index) {
  const Type& type = kernel.typeOf(op.operands[0]);
  const int from = bitsOf(type.element), to = bitsOf(op.attributes->element);
  if (from == to) return builder.bits(evaluate(op.operands[0], index), op.attributes->element);
  const std::vector<Read> reads = readsOf(kernel, op, index, builder.space);
  const Digits along = builder.digitsOf(index).freshRegisters(static_cast<int>(reads.size()));
  Index source = reads[0].index;
  source.back() = source.back() + along.value(builder.thread);
  if (reads.back().index.back() != reads[0].index.back() + std::ssize(reads) - 1)
    source.back() = builder.space.clamp(source.back(), type.shape.back()).position;
  return builder.bits(evaluate(op.operands[0], source), op.attributes->element, along,
                      floorMod(index.back() * to, from));
}

std::optional<Tile> Evaluator::conditionOf(const Store& store, const Index& index) {
  const auto condition = store.condition(kernel);
  if (!condition) return std::nullopt;
  return builder.convert(
      exactlyAt(*condition, broadcastIndex(index, kernel.typeOf(*condition).shape)), Element::I32);
}

tile::Op Evaluator::store(const Store& store, Index index, Guard guard) {
  const Tile value = evaluate(store.value, index);
  if (const auto isNeeded = conditionOf(store, index))
    require(guard, builder.index(*isNeeded, 2) - 1);
  for (const Hop& hop : store.path) {
    const Op& op = kernel[hop.op];
    if (op.kind != OpKind::Scatter) {
      index = movedIndex(kernel, op, hop.operand, index);
      continue;
    }
    const auto [position, isValid] = positionOf(op, index);
    index = gatheredIndex(kernel, op, index, position);
    guard = both(guard, isValid);
  }
  return {.kind = Kind::Store,
          .operands = {value},
          .global = {{context.buffers.at(store.buffer),
                      context.schedule.buffers[store.buffer].offsetOf(index)}},
          .guard = std::move(guard),
          .flags = context.isSerial ? tile::kContended : 0U,
          .repeats = store.repeats(kernel)};
}

}  // namespace stc
