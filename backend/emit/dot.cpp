// Issues the instructions that multiply a wave's fragments.
#include "backend/emit/ops.h"
#include "backend/tile/fragments.h"

namespace stc::tile {
namespace {

/// As AMD's scaled instructions number them.
int formatNumber(Element format) {
  using enum Element;
  constexpr std::array kFormats = {F8E4M3FN, F8E5M2, F6E2M3FN, F6E3M2FN, F4E2M1FN};
  return static_cast<int>(std::ranges::find(kFormats, format) - kFormats.begin());
}

/// An operand's words or scales, line by line.
struct Fragment {
  Values words;
  size_t perLine = 0;

  llvm::Value* at(size_t line, size_t word) const { return words[line * perLine + word]; }
};

class Multiplier {
 public:
  Multiplier(Thread& thread, const Op& op) : emit_(thread.emit), instruction_(*op.instruction) {
    for (size_t i = 1; i < op.operands.size(); ++i) {
      const Layout& layout = op.layouts[i];
      fragments_.push_back({thread.read(op.operands[i], layout[1] + layout[0]),
                            static_cast<size_t>(layout[1].only(Owner::Register).count())});
    }
  }

  /// `accumulators` has each instruction's registers, rows before columns.
  void multiply(std::vector<Values>& accumulators) {
    const size_t columns = count(kRight),
                 steps = fragments_[kLeft].perLine / instruction_.wordsPerLine(kLeft);
    for (size_t row = 0; row < count(kLeft); ++row) {
      for (size_t step = 0; step < steps; ++step) {
        for (size_t column = 0; column < columns; ++column) {
          Values& own = accumulators[row * columns + column];
          own = issue(own, {row, column}, step);
        }
      }
    }
  }

 private:
  size_t linesEach(Side side) const {
    return instruction_.length(side) / instruction_.slotsAtOnce(side);
  }
  size_t count(Side side) const {
    return fragments_[side].words.size() / fragments_[side].perLine / linesEach(side);
  }

  /// Where an instruction takes two of a lane's lines, their words alternate.
  Values wordsOf(Side side, size_t number, size_t step) const {
    const size_t perLine = instruction_.wordsPerLine(side);
    Values words;
    for (size_t word = 0; word < perLine; ++word)
      for (size_t line = 0; line < linesEach(side); ++line)
        if (!instruction_.hasSpareWords(side) || word % 8 < 6)
          words.push_back(
              fragments_[side].at(number * linesEach(side) + line, step * perLine + word));
    return words;
  }

  /// NVIDIA's intrinsics take each word alone, and AMD's all as one value.
  Values registersOf(ValueList words) {
    const Element element = instruction_.registers;
    llvm::Type* scalar = element == Element::F16    ? emit_.getHalfTy()
                         : element == Element::BF16 ? emit_.getBFloatTy()
                                                    : emit_.typeOf(element);
    const size_t together = instruction_.isNvidia() ? 1 : words.size();
    const int count = together * 32 / bitsOf(element);
    llvm::Type* type = count == 1 ? scalar : llvm::FixedVectorType::get(scalar, count);
    if (together > 1) return {emit_.CreateBitCast(emit_.vectorOf(words), type)};
    return mapEach(words, [&](llvm::Value* word) { return emit_.CreateBitCast(word, type); });
  }

  Values argumentsOf(ValueList accumulators, std::array<size_t, 2> numbers, size_t step) {
    const Side first = instruction_.isNvidia() && !instruction_.isSwapped ? kLeft : kRight,
               second = first == kLeft ? kRight : kLeft;
    Values arguments;
    for (const char letter : instruction_.arguments) {
      const Side side =
          letter == 'a' || letter == 'A' || letter == 'x' || letter == 's' ? first : second;
      switch (letter) {
        case 'a':
        case 'b': append(arguments, registersOf(wordsOf(side, numbers[side], step))); break;
        case 'A':
        case 'B':
          arguments.push_back(emit_.getInt32(formatNumber(instruction_.formats[side])));
          break;
        case 'x':
        case 'y': arguments.push_back(fragments_[2 + side].at(numbers[side], step)); break;
        case 's':
        case 'S': arguments.push_back(emit_.getInt1(isSigned(instruction_.formats[side]))); break;
        case 'c': append(arguments, accumulators); break;
        case '0': arguments.push_back(emit_.getInt32(0)); break;
        case 'h': arguments.push_back(emit_.getInt16(0)); break;
        default: arguments.push_back(emit_.getInt1(letter == 't'));
      }
    }
    return arguments;
  }

  Values issue(ValueList accumulators, std::array<size_t, 2> numbers, size_t step) {
    if (instruction_.family == Family::Fma)
      return {emit_.CreateFMA(emit_.asFloat(fragments_[kLeft].at(numbers[kLeft], step)),
                              emit_.asFloat(fragments_[kRight].at(numbers[kRight], step)),
                              accumulators[0])};
    if (id_ == llvm::Intrinsic::not_intrinsic)
      id_ = llvm::Intrinsic::lookupIntrinsicID(
          (instruction_.isNvidia() ? "llvm.nvvm." : "llvm.amdgcn.") + instruction_.spelling());
    ensure(id_ != llvm::Intrinsic::not_intrinsic, "LLVM knows every matrix instruction");
    const Values arguments = argumentsOf(accumulators, numbers, step);
    if (!instruction_.isNvidia()) return {emit_.call(accumulators[0]->getType(), id_, arguments)};
    llvm::Value* results = emit_.CreateIntrinsic(id_, arguments);
    Values next;
    for (unsigned i = 0; i < accumulators.size(); ++i)
      next.push_back(emit_.CreateExtractValue(results, i));
    return next;
  }

  Emitter& emit_;
  const Instruction& instruction_;
  /// Left, right, and then their scales.
  std::vector<Fragment> fragments_;
  llvm::Intrinsic::ID id_ = llvm::Intrinsic::not_intrinsic;
};

}  // namespace

llvm::Value* describeTile(Thread& thread, const Access& access) {
  Emitter& emit = thread.emit;
  AsyncUnit& unit = thread.chip.asyncUnit();
  const SharedBuffer& buffer = thread.domain.shared[access.buffer];
  const Expr chunks =
                 floorDiv(thread.each(access.offset, {})[0] * buffer.elementBytes() + buffer.start,
                          kChunkBytes),
             varying = chunks - chunks.offset();
  llvm::Value* start =
      thread.indices.hoisted(0, [&] { return unit.describe(thread.arguments.shared); });
  if (llvm::Value* stage = stageOffset(thread, access))
    start = emit.CreateAdd(start, emit.CreateLShr(stage, std::countr_zero<unsigned>(kChunkBytes)));
  if (varying != 0)
    start = emit.CreateAdd(start, thread.indices.hoisted(varying, [&] {
      return thread.chip.uniform(thread.indices.emit(varying));
    }));
  return chunks.offset() == 0 ? start : emit.CreateAdd(start, emit.getInt32(chunks.offset()));
}

int blockBytesOf(const Thread& thread, const Op& op) {
  if (!op.has(kTransposed)) return 0;
  return thread.domain.shared[op.shared.back().buffer].layout[0].count() * kLineBytes;
}

void emitDot(Thread& thread, const Op& op) {
  const Instruction& instruction = *op.instruction;
  const Digits order = issueOrder(instruction, op.layouts[0]);
  const Values before = thread.read(op.operands[0], order);
  const size_t each = instruction.accumulatorsPerLane();
  if (op.isAsyncDot()) {
    ensure(before.size() == each, "an asynchronous dot is as wide as its instruction");
    const bool hasWords = op.operands.size() > 1;
    const std::array tiles = {hasWords ? nullptr : describeTile(thread, op.shared[0]),
                              describeTile(thread, op.shared.back())};
    // The words of a lane's two rows alternate.
    const Values words =
        hasWords ? thread.read(op.operands[1], op.layouts[1][0] + op.layouts[1][1]) : Values();
    return thread.define(op.results[0],
                         thread.chip.asyncUnit().startDot(instruction, before, words, tiles,
                                                          blockBytesOf(thread, op)),
                         order);
  }

  std::vector<Values> accumulators;
  for (size_t first = 0; first < before.size(); first += each) {
    const ValueList own = window(before, first, each);
    accumulators.push_back(instruction.takesVectors() ? Values{thread.emit.vectorOf(own)}
                                                      : own.vec());
  }
  Multiplier(thread, op).multiply(accumulators);
  Values &whole = thread.whole[op.results[0]], after;
  for (const Values& own : accumulators) append(whole, own);
  for (llvm::Value* value : whole) append(after, thread.emit.elementsOf(value));
  thread.define(op.results[0], after, order);
}

/// From here on, each operand stands for its finished value.
void emitWait(Thread& thread, const Op& op) {
  AsyncUnit& unit = thread.chip.asyncUnit();
  if (op.operands.empty()) return unit.awaitCopies(op.pending);
  Values all;
  for (const Tile tile : op.operands) append(all, thread.read(tile, thread.domain[tile].digits));
  all = unit.awaitDots(all, op.pending);
  for (size_t first = 0; const Tile tile : op.operands) {
    const Digits digits = thread.domain[tile].digits.only(Owner::Register);
    thread.define(tile, window(all, std::exchange(first, first + digits.count()), digits.count()),
                  digits);
  }
}

}  // namespace stc::tile
