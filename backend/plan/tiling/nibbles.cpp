#include "backend/plan/tiling/nibbles.h"

#include "backend/plan/access.h"

namespace stc {
namespace {

using enum OpKind;

bool widens(const Kernel& kernel, const Op& op) {
  return op.kind == Convert &&
         holdsEveryValue(kernel.typeOf(op.result()).element, kernel.typeOf(op.operands[0]).element);
}

/// Whether an integer is not negative, as the type that it was cast from shows.
bool isUnsigned(const Kernel& kernel, ValueId value) {
  const Op& op = kernel.definerOf(value);
  const Element element = kernel.typeOf(value).element;
  if (isInteger(element) && !isSigned(element)) return true;
  if (const auto code = kernel.scalarCode(value)) return decode(element, *code) >= 0;
  const bool keepsSign = widens(kernel, op) || op.kind == Gather || op.kind == Reshape ||
                         op.kind == Transpose || op.kind == Broadcast || op.kind == Slice;
  return keepsSign && isUnsigned(kernel, op.operands[0]);
}

/// Goes back through movement, and through a cast that changes no value.
const Op* sourceOf(Evaluator& evaluator, ValueId& value, Index& index) {
  const Kernel& kernel = evaluator.kernel;
  while (!evaluator.context.schedule.inMemory.contains(value)) {
    const Op& op = kernel.definerOf(value);
    if (const auto read = evaluator.group
                              ? evaluator.group->readOf(kernel, op, index, evaluator.builder.space)
                              : std::nullopt)
      index = *read;
    else if (widens(kernel, op) || op.kind == Reshape || op.kind == Transpose ||
             op.kind == Broadcast)
      index = readsOf(kernel, op, index, evaluator.builder.space)[0].index;
    else
      return &op;
    value = op.operands[0];
  }
  return nullptr;
}

/// Eight nibbles along `run`, less `zero`, which is an f32. Among the fraction bits of a power of
/// two, a nibble is added to it.
struct Nibbles {
  TileBuilder& builder;
  Tile word, zero;
  Digits run;

  Tile numbers(const Expr& expr) const { return builder.position(expr, Element::U32); }

  /// Four can stay where they are, each with the power for which its lowest bit counts 1.
  Tile inF32() const {
    const Expr within = run.value(builder.thread), nibble = floorMod(within, 4);
    const Tile half = builder.map(Shr, {word, numbers(floorDiv(within, 4) * 16)}),
               mask = builder.map(Shl, {numbers(15), numbers(nibble * 4)}),
               power = numbers((150 - nibble * 4) * (1 << 23));
    const Tile offset = builder.map(Add, {builder.bits(power, Element::F32), zero});
    // With the bits of all four exponents set, one mask picks both the nibble and its power.
    const Tile biased =
        builder.map(And, {builder.map(Or, {half, numbers((150 | 146 | 142 | 138) << 23)}),
                          builder.map(Or, {mask, power})});
    return builder.map(Sub, {builder.bits(biased, Element::F32), offset});
  }

  /// Each half of the word goes beside a copy that is one nibble on, so that neighbours are 16 bits
  /// apart. `zero` is under 128, so its sum with the power is exact too.
  Tile inPairs(Element to) const {
    const auto digit = [&](int i) { return Digits{run[i]}.value(builder.thread); };
    const Digits pair = run.below(2);
    const bool isHalf = to == Element::F16;
    const Tile halves = builder.bits(builder.map(Shr, {word, numbers(digit(0) * 4)}), Element::U16,
                                     {}, digit(2) * 16);
    const Tile spread =
        builder.map(Shr, {builder.bits(halves, Element::U32, pair), numbers(digit(1) * 8)});
    const Tile offset = builder.convert(
        builder.map(Add, {zero, builder.number(Element::F32, isHalf ? 1024 : 128)}), to, kExact);
    // As a second constant, the power would take NVIDIA's chips one more instruction for each pair.
    const Tile powers =
        builder.map(And, {builder.bits(offset, Element::U32, pair),
                          builder.constant(Element::U32, isHalf ? 0xfc00fc00 : 0xff80ff80)});
    const Tile biased = builder.map(Or, {builder.map(And, {spread, numbers(0x000f000f)}), powers});
    return builder.map(Sub, {builder.bits(biased, to, {}, digit(0) * 16), offset});
  }

  static constexpr uint32_t kExact = tile::kNoNan | tile::kFitsBf16;
};

}  // namespace

std::optional<Tile> widenNibbles(Evaluator& evaluator, ValueId value, Index index,
                                 const Digits& run, Element to) {
  const Kernel& kernel = evaluator.kernel;
  TileBuilder& builder = evaluator.builder;
  std::optional<Read> zero;
  const Op* op = sourceOf(evaluator, value, index);
  // The difference of two that are not negative does not wrap.
  if (op && op->kind == Sub && isSigned(kernel.typeOf(value).element) &&
      isUnsigned(kernel, op->operands[0]) && isUnsigned(kernel, op->operands[1])) {
    const std::vector<Read> reads = readsOf(kernel, *op, index, builder.space);
    zero = reads[1];
    value = reads[0].value;
    index = reads[0].index;
    sourceOf(evaluator, value, index);
  }
  const Element element = kernel.typeOf(value).element;
  const Expr within = run.value(builder.thread);
  if (!isPackedInteger(element) || bitsOf(element) != 4 || run.count() != 8 ||
      !run.only(Owner::Thread).empty())
    return std::nullopt;
  const auto place =
      locate(evaluator.context.schedule, builder.space, value, index, evaluator.group);
  if (!place || (place->offset - within).knownFactor() % 8 != 0) return std::nullopt;

  Tile word = builder.bits(evaluator.evaluate(value, index), Element::U32, run);
  if (isSigned(element))
    word = builder.map(Xor, {word, builder.constant(Element::U32, 0x88888888)});
  Tile offset = builder.number(Element::F32, isSigned(element) ? 8 : 0);
  if (zero) offset = builder.convert(evaluator.evaluate(zero->value, zero->index), Element::F32);
  const Nibbles nibbles{builder, word, offset, run};
  if (to == Element::F16 || evaluator.context.target.has(kBf16Arithmetic))
    return nibbles.inPairs(to);
  return builder.convert(nibbles.inF32(), to, Nibbles::kExact);
}

}  // namespace stc
