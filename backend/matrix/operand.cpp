#include "backend/matrix/operand.h"

namespace stc::matrix {

Operand::Operand(Tile& tile, const Factor& factor)
    : tile_(tile),
      emit_(tile.emit),
      factor_(factor),
      stored_(factor.element()),
      taken_(stored_ == Element::U8 ? stored_ : tile.instruction.formats[factor.side]),
      takenBits_(stored_ == Element::U8 ? 8 : tile.instruction.bits(factor.side)),
      appliesScales_(factor.scales &&
                     (!tile.instruction.isScaled() || tile.instruction.inputs == Inputs::Nv4)) {}

std::vector<IndexSpace::Clamped> Operand::positionsOf(const Depths& depths) {
  const Expr extent = factor_.depth(tile_.evaluator.kernel);
  const int together = powerOfTwoFactor(extent, depths.run);
  std::vector<IndexSpace::Clamped> positions;
  for (const Expr& start : depths.starts) {
    for (int first = 0; first < depths.run; first += together) {
      const auto [run, inside] =
          tile_.scopes.space.clamp(floorDiv(start + first, together), floorDiv(extent, together));
      for (int i = 0; i < together; ++i) positions.push_back({run * together + i, inside});
    }
  }
  return positions;
}

Values Operand::evaluate(const Factor& factor, const std::vector<Expr>& lines,
                         const std::vector<Expr>& positions) {
  std::vector<Index> indices;
  for (const Expr& local : lines) {
    const Expr line = tile_.line(factor.side, local).position;
    for (const Expr& position : positions)
      indices.push_back(factor.indexAt(tile_.evaluator.kernel, tile_.batch, line, position));
  }
  return mapEach(tile_.evaluator.evaluate(factor.codes, indices),
                 [&](llvm::Value* element) { return emit_.asBits(element); });
}

Values Operand::load(const std::vector<Expr>& lines, const Depths& depths) {
  std::vector<Expr> positions, blocks;
  for (const IndexSpace::Clamped& clamped : positionsOf(depths))
    positions.push_back(clamped.position);
  const int blockSize = formatOf(factor_.format).blockSize;
  for (size_t i = 0; appliesScales_ && i < positions.size(); i += std::min(depths.run, blockSize))
    blocks.push_back(floorDiv(positions[i], blockSize));

  const Values codes = evaluate(factor_, lines, positions);
  const Values scales = appliesScales_ ? evaluate(factor_.scaleCodes(), lines, blocks) : Values();
  Values loaded;
  for (size_t line = 0; line < lines.size(); ++line) {
    append(loaded, emit_.regroup(window(codes, line * positions.size(), positions.size()), 32));
    append(loaded, window(scales, line * blocks.size(), blocks.size()));
  }
  return loaded;
}

/// Every value is exact in the wider format, but for what a block's scale pushes out of range.
Values Operand::decode(ValueList codes, ValueList scales) {
  Conversions conversions(emit_, tile_.evaluator.context.chip);
  const Element scaleFormat = formatOf(factor_.format).blockScale;
  const bool multiplies = !scales.empty() && scaleFormat != Element::F8E8M0FNU;
  Values repeated;
  for (llvm::Value* scale : multiplies ? conversions.decode(scaleFormat, scales, {}) : scales.vec())
    repeated.insert(repeated.end(), codes.size() / scales.size(), scale);

  const Facts facts{.mayBeLongNan = false, .isExactInBf16 = scales.empty() || bitsOf(stored_) < 8};
  if (isSmallFloat(stored_) && taken_ == Element::BF16 && !multiplies)
    return conversions.decodeToBf16(stored_, codes, repeated, facts);
  Values values = isSmallFloat(stored_)
                      ? conversions.decode(stored_, codes, multiplies ? Values() : repeated)
                      : conversions.convert(stored_, Element::F32, codes, {});
  if (multiplies)
    values = tile_.evaluator.arithmetic.apply(OpKind::Mul, Element::F32, {values, repeated});
  return mapEach(conversions.convert(Element::F32, taken_, values, facts),
                 [&](llvm::Value* value) { return emit_.asBits(value); });
}

/// Negates the 4-bit floats whose scale is negative.
Values Operand::withSignsOf(ValueList scales, Values words) {
  constexpr uint32_t kSigns = 0x88888888;
  for (size_t i = 0; i < words.size(); ++i) {
    llvm::Value* scale = emit_.atTopOfWord(scales[i * scales.size() / words.size()]);
    words[i] = emit_.CreateXor(words[i], emit_.CreateAnd(emit_.CreateAShr(scale, 31), kSigns));
  }
  return words;
}

/// For each word of a line, the bits that lie before the end. Null where that is all of them.
Values Operand::masksOf(const Depths& depths) {
  const std::vector<IndexSpace::Clamped> positions = positionsOf(depths);
  const size_t perWord = 32 / takenBits_;
  Values masks;
  for (size_t word = 0; word < positions.size(); word += perWord) {
    const size_t end = std::min(word + perWord, positions.size());
    llvm::Value* mask = nullptr;
    for (size_t first = word, last = 0; first < end; first = last) {
      for (last = first; last < end && positions[last].inside == positions[first].inside;) ++last;
      llvm::Value* isInside = tile_.scopes.emit(positions[first].inside);
      if (!isInside) continue;
      const llvm::APInt bits =
          llvm::APInt::getBitsSet(32, (first - word) * takenBits_, (last - word) * takenBits_);
      llvm::Value* own = emit_.CreateSelect(isInside, emit_.getInt32(~0U), emit_.getInt(~bits));
      mask = mask ? emit_.CreateAnd(mask, own) : own;
    }
    masks.push_back(mask);
  }
  return masks;
}

std::vector<Values> Operand::prepare(ValueList loaded, size_t lines, const Depths& depths) {
  const size_t perLine = loaded.size() / lines,
               codeWords = llvm::divideCeil(depths.count() * bitsOf(stored_), 32);
  const Values masks = masksOf(depths);
  std::vector<Values> prepared;
  for (size_t line = 0; line < lines; ++line) {
    const ValueList own = window(loaded, line * perLine, perLine);
    Values words = own.take_front(codeWords).vec();
    if (takenBits_ != bitsOf(stored_) || taken_ != stored_) {
      const Values codes = emit_.regroup(words, bitsOf(stored_), depths.count());
      // In a byte of its own, a 4-bit code has two bits on either side.
      const auto inByte = [&](llvm::Value* code) {
        return emit_.CreateShl(emit_.CreateZExt(code, emit_.getInt8Ty()), 6 - bitsOf(stored_));
      };
      words = emit_.regroup(
          taken_ == stored_ ? mapEach(codes, inByte) : decode(codes, own.drop_front(codeWords)),
          32);
    } else if (appliesScales_) {
      words = withSignsOf(own.drop_front(codeWords), std::move(words));
    }
    for (size_t i = 0; i < words.size(); ++i)
      if (masks[i]) words[i] = emit_.CreateAnd(words[i], masks[i]);
    prepared.push_back(std::move(words));
  }
  return prepared;
}

}  // namespace stc::matrix
