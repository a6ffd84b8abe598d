#include "backend/plan/tiling/operand.h"

#include <bit>

#include "backend/plan/access.h"
#include "backend/plan/tiling/nibbles.h"

namespace stc {
namespace {

using tile::Kind;

Tile prefetch(TileBuilder& builder, Tile tile) {
  return builder.add({Kind::Prefetch, {tile}}, builder.elementOf(tile));
}

/// Codes cross the end of an iteration packed in words.
Tile prefetchPacked(TileBuilder& builder, Tile codes, const Digits& along) {
  const Element element = builder.elementOf(codes);
  const Digits words = (builder.domain[codes].digits + along)
                           .freshRegisters((along.count() * bitsOf(element) + 31) / 32);
  const Tile packed = builder.bits(codes, Element::U32, along, words.value(builder.thread) * 32);
  return builder.bits(prefetch(builder, packed), element, words,
                      along.value(builder.thread) * bitsOf(element));
}

}  // namespace

OperandReader::OperandReader(Evaluator& evaluator, const ProductPlan& plan,
                             const PlannedOperand& operand, Index batch)
    : evaluator_(evaluator),
      builder_(evaluator.builder),
      plan_(plan),
      operand_(operand),
      batch_(std::move(batch)),
      stored_(operand.element()),
      taken_(plan.instruction.formats[operand.side]),
      takenBits_(plan.instruction.bits(operand.side)),
      appliesScales_(operand.scales && !plan.instruction.isScaled()),
      appliesSigns_(operand.scales && plan.instruction.inputs == Multiplicands::Nv4) {}

OperandReader OperandReader::ofScales() const {
  PlannedOperand codes{operand_.scaleCodes()};
  codes.isRouted = operand_.isRouted;
  OperandReader scales(evaluator_, plan_, codes, batch_);
  scales.taken_ = Element::U8;
  scales.takenBits_ = 8;
  scales.isScales_ = true;
  return scales;
}

IndexSpace::Clamped OperandReader::clamp(const Expr& k) const {
  const Expr extent = operand_.k(evaluator_.kernel);
  // A short K's index can simplify to a constant, and its loads then leave a loop that never runs.
  return builder_.space.clamp(k, extent,
                              /*mayBeEmpty=*/provablyAtMost(extent, INT32_MAX));
}

Tile OperandReader::read(const MatrixOperand& operand, const Expr& line, const Expr& k) {
  return evaluator_.evaluate(operand.codes,
                             operand_.indexOf(evaluator_.kernel, operand, batch_, line, k));
}

Index OperandReader::indexOf(const Expr& line, const Expr& k) const {
  return operand_.indexOf(evaluator_.kernel, operand_, batch_, line, k);
}

bool OperandReader::isTakenAsStored() const {
  return taken_ == stored_ && takenBits_ == bitsOf(stored_) && !operand_.scales &&
         !operand_.floatScales && !isScales_;
}

Tile OperandReader::floatScale(const Expr& line, const Expr& k) {
  return read(operand_.floatScaleValues(), line, floorDiv(k, operand_.block));
}

/// Every value is exact in the wider format, but for what a block's scale pushes out of range.
Tile OperandReader::decode(Tile codes, std::optional<Tile> scales) {
  const auto decoded = [&](Tiles operands, Element format, Element to, uint32_t flags) {
    return builder_.add({.kind = Kind::Map,
                         .operands = std::move(operands),
                         .scalar = OpKind::Decode,
                         .flags = flags,
                         .format = format},
                        to);
  };
  const uint32_t flags = tile::kShortNan | (!scales || bitsOf(stored_) < 8 ? tile::kFitsBf16 : 0U);
  if (isInteger(taken_)) return builder_.convert(codes, taken_);
  if (!isSmallFloat(stored_))
    return builder_.convert(builder_.convert(codes, Element::F32), taken_, flags);
  const Element scaleFormat = formatOf(operand_.format).blockScale;
  if (scales && scaleFormat != Element::F8E8M0FNU) {
    const Tile factors = decoded({*scales}, scaleFormat, Element::F32, 0);
    return builder_.convert(
        builder_.map(OpKind::Mul, {decoded({codes}, stored_, Element::F32, 0), factors}), taken_,
        flags);
  }
  const Tiles operands = scales ? Tiles{codes, *scales} : Tiles{codes};
  if (taken_ == Element::BF16) return decoded(operands, stored_, taken_, flags);
  return builder_.convert(decoded(operands, stored_, Element::F32, 0), taken_, flags);
}

Tile OperandReader::elements(const Expr& line, const IndexSpace::Clamped& k,
                             const Digits* prefetched) {
  Tile tile = read(operand_, line, k.position);
  std::optional<Tile> scales;
  if (appliesScales_)
    scales = read(operand_.scaleCodes(), line,
                  floorDiv(k.position, formatOf(operand_.format).blockSize));
  if (prefetched) tile = prefetchPacked(builder_, tile, prefetched->only(Owner::Register));
  if (prefetched && scales) scales = prefetch(builder_, *scales);

  if (taken_ != stored_) {
    tile = decode(tile, scales);
  } else if (takenBits_ != bitsOf(stored_) && !plan_.instruction.hasSpareWords(operand_.side)) {
    // In a byte of its own, a 4-bit code has two bits on either side.
    tile = builder_.map(OpKind::Shl, {builder_.convert(tile, Element::U8),
                                      builder_.number(Element::U8, 6 - bitsOf(stored_))});
  }
  if (operand_.floatScales && !plan_.scalesSums())
    tile = builder_.map(OpKind::Mul, {tile, floatScale(line, k.position)});
  return builder_.where(k.inside, tile, builder_.constant(builder_.elementOf(tile), 0));
}

std::optional<Tile> OperandReader::nibbles(const Expr& line, const IndexSpace::Clamped& k,
                                           const Digits& digits) {
  if (!isInteger(stored_) || takenBits_ != 16 || digits.count() < 8 ||
      !digits.below(8).only(Owner::Thread).empty())
    return std::nullopt;
  const auto values =
      widenNibbles(evaluator_, operand_.codes, indexOf(line, k.position), digits.below(8), taken_);
  if (!values) return std::nullopt;
  return builder_.where(k.inside, *values, builder_.constant(taken_, 0));
}

Tile OperandReader::words(const Expr& line, const IndexSpace::Clamped& k, const Digits& digits,
                          bool prefetches) {
  const auto widened = prefetches ? std::nullopt : nibbles(line, k, digits);
  const Tile own = widened ? *widened : elements(line, k, prefetches ? &digits : nullptr);
  if (plan_.instruction.hasSpareWords(operand_.side)) {
    const Digits block = digits.below(plan_.instruction.scaleBlock());
    const Digits words = (builder_.domain[own].digits | block).freshRegisters(8);
    // The spare words repeat the last. All then take the digits that they would have as bytes.
    const Tile packed =
        builder_.bits(own, Element::U32, block, minOf(words.value(builder_.thread), 5) * 32);
    return builder_.bits(packed, Element::U32, words,
                         block.above(perWord()).value(builder_.thread) * 32);
  }
  const Tile packed = builder_.bits(own, Element::U32, digits.below(perWord()));
  if (!appliesSigns_) return packed;

  // The instruction's scales have no sign, so the 4-bit floats whose scale is negative are negated.
  Tile scales =
      read(operand_.scaleCodes(), line, floorDiv(k.position, formatOf(operand_.format).blockSize));
  if (prefetches) scales = prefetch(builder_, scales);
  const Tile signs =
      builder_.map(OpKind::Shr, {builder_.convert(builder_.bits(scales, Element::I8), Element::I32),
                                 builder_.number(Element::I32, 31)});
  return builder_.map(
      OpKind::Xor,
      {packed, builder_.map(OpKind::And, {builder_.bits(signs, Element::U32),
                                          builder_.constant(Element::U32, 0x88888888)})});
}

}  // namespace stc
