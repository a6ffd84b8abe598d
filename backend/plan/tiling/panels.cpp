// How an iteration's part of each operand reaches the instruction.
#include "backend/plan/tiling/multiplier.h"
#include "backend/plan/tiling/rows.h"

namespace stc {
namespace {

using tile::groupLanes;
using tile::Kind;
using tile::kLanes;
using tile::slotLanes;

constexpr uint32_t kScalesOfOne = 0x7f7f7f7f, kWithoutSigns = 0x7f7f7f7f;

/// Of a position on an axis that memory has in runs.
Expr offsetAlong(const Digits& memory, const Expr& position) {
  int run = 1;
  for (const tile::Digit digit : memory) {
    if (digit.place != run) return floorDiv(position, run) * digit.place + floorMod(position, run);
    run *= digit.size;
  }
  return position;
}

}  // namespace

Expr Multiplier::lineAt(Side side, const Digits& slots) const {
  return linesOf(side).at(linesOf(side).toLines(slots).value(builder_.thread)).position;
}

OperandReader Multiplier::readerOf(PlannedOperand operand) const {
  // Zeros are nowhere in memory.
  if (evaluator_.group && !evaluator_.group->position && operand.side == kRight)
    operand.isCopied = false;
  return {evaluator_, plan_, operand, batch_};
}

Panel Multiplier::panelOf(size_t number, const Expr& start) {
  const PlannedOperand& operand = plan_.operands[number];
  if (plan_.feed == Feed::Streamed) return streamed(operand, start);
  if (plan_.feed == Feed::Staged || operand.side == kRight) return staged(operand, start);
  const Digits k =
      Lines(builder_, plan_, kRight, plan_.k, 0, plan_.k, plan_.adjacentK, /*isDivided=*/false)
          .digits;
  return chained(readerOf(operand).words(*tile_.row, readerOf(operand).clamp({start, k}), k), k);
}

Panel Multiplier::staged(const PlannedOperand& operand, const Expr& start, size_t depth) {
  const Lines& lines = linesOf(operand.side);
  Stager stager(readerOf(operand), lines, plan_.k);
  Panel panel{.buffer = stager.stage(start, depth), .isTransposed = stager.staysTransposed()};
  if (const int block = instruction_.scaleBlock(); operand.scales && instruction_.isScaled())
    panel.scaleBuffer =
        Stager(readerOf(operand).ofScales(), lines, plan_.k / block).stage(floorDiv(start, block));
  if (operand.floatScales && plan_.scalesSums()) panel.floatScales = stageScales(operand, start);
  return panel;
}

// A thread has many lines, so their scales pass through shared memory unless they are all one.
// With wgmma it has only two rows, and a barrier would keep the warpgroups from taking turns.
std::function<Tile(int)> Multiplier::stageScales(const PlannedOperand& operand, const Expr& start) {
  const Lines& lines = linesOf(operand.side);
  const int atOnce = std::min(plan_.threads(), lines.length());
  const bool areOwn = instruction_.family == Family::Warpgroup && operand.side == kLeft;
  const Digits line = areOwn ? lines.digits
                             : Digits::threads(1, atOnce) +
                                   Digits::registers(kFirstRowRegister, lines.length() / atOnce),
               parts = Digits::registers(0, plan_.k / plan_.partialK());
  OperandReader reader = readerOf(operand);
  const Tile scales = reader.floatScale(
      lines.at(line.value(builder_.thread)).position,
      builder_.space.clamp(start + parts.value(builder_.thread) * plan_.partialK(), k_).position);
  if (areOwn || parts.includes(builder_.domain[scales].digits))
    return [=, this](int part) { return builder_.take(scales, parts, part); };
  const int buffer = builder_.share(scales, {parts, line});
  return [=, this, &lines](int part) {
    return builder_.fetch(buffer, {{}, lines.digits}, part * lines.length());
  };
}

// Only scales tie a position to its place in the instruction. Without them, any order that both
// sides share will do, and a lane takes runs that fill its loads.
Panel Multiplier::streamed(const PlannedOperand& operand, const Expr& start) {
  const bool isTied =
      instruction_.bits(kLeft) != instruction_.bits(kRight) || instruction_.hasSpareWords(kLeft) ||
      instruction_.hasSpareWords(kRight) ||
      (instruction_.isScaled() && (plan_.operands[kLeft].scales || plan_.operands[kRight].scales));
  const int bits = plan_.storedBits();
  const int run = isTied ? instruction_.kRun(operand.side) : bits < 8 ? 32 : kChunkBytes * 8 / bits;
  const Digits registers = Digits::registers(0, plan_.k / instruction_.kGroups());
  const Digits k = registers.below(run) + kLanes(instruction_) + registers.above(run) + kWaves_;
  OperandReader reader = readerOf(operand);
  const Digits slots = slotsOf(operand.side);
  const Tile words = reader.words(lineAt(operand.side, slots), reader.clamp({start, k}), k,
                                  operand.side == kRight);
  Panel panel{.words = {{words, {slots, k.above(reader.perWord())}}}};
  if (!operand.scales || !instruction_.isScaled()) return panel;

  const Layout layout = scaleLayout(operand.side);
  const Digits inWord = layout[1].only(Owner::Register),
               steps = inWord.freshRegisters(plan_.k / instruction_.k);
  OperandReader scales = reader.ofScales();
  const Tile bytes = scales.elements(
      lineAt(operand.side, layout[0]),
      scales.clamp({floorDiv(start, instruction_.scaleBlock()), layout[1] + steps + kWaves_}));
  panel.scales = {builder_.bits(bytes, Element::U32, inWord), {layout[0], steps}};
  return panel;
}

// The scales that a lane hands to one instruction, for each of its slots.
Layout Multiplier::scaleLayout(Side side) const {
  Digits lanes = slotLanes(instruction_, side);
  if (instruction_.family == Family::Mfma)
    return {linesOf(side).operandSlots(lanes), groupLanes(instruction_)};
  if (side == kLeft && instruction_.isNvidia()) lanes = lanes + Digits::threads(1, 2);
  return {linesOf(side).operandSlots(lanes),
          Digits::registers(0, instruction_.k / instruction_.scaleBlock())};
}

// How much of K one `dot` has.
int Multiplier::stepOf(const Panel& left) const {
  if (plan_.feed == Feed::Streamed) return plan_.k;
  if ((left.words || plan_.keepsOrderOfK()) && !instruction_.isAsync())
    return std::max(instruction_.k, kAdjacentColumns * instruction_.groups());
  return instruction_.stagedStep();
}

// The two sides permute K alike, so a lane can take whole chunks, whatever runs the instruction
// gives it.
Fragment Multiplier::wordsOf(const Panel& panel, Side side, const Panel& left, const Expr& step,
                             size_t depth) {
  const int count = stepOf(left) * instruction_.bits(side) / 32;
  if (panel.words && plan_.feed == Feed::Streamed) return *panel.words;
  if (panel.words) {
    const Digits& k = panel.words->layout[1];
    return {builder_.take(panel.words->tile, k.above(count), static_cast<int>(step.offset())),
            {panel.words->layout[0], k.below(count)}};
  }
  const Digits slots = slotsOf(side),
               registers = Digits::registers(0, count / instruction_.kGroups());
  const bool byMatrices = instruction_.isNvidia() && (!left.words || plan_.keepsOrderOfK());
  const int run = byMatrices ? 1 : kWordsInChunk * (1 + instruction_.hasSpareWords(side));
  const Digits k = left.words ? left.words->layout[1].below(count)
                              : registers.below(run) + kLanes(instruction_) + registers.above(run);
  const Expr first = panel.first + step * stepOf(left);
  if (panel.isTransposed) return {fetchTransposed(panel, {slots, k}, first, depth), {slots, k}};
  tile::Op fetch{
      .kind = Kind::Fetch,
      .shared = {{*panel.buffer, offsetAlong(builder_.domain.shared[*panel.buffer].layout[1],
                                             floorDiv(first * instruction_.bits(side), 32))}},
      .layouts = {{linesOf(side).toLines(slots), k}}};
  if (byMatrices) {
    // In the order of the instruction's registers.
    const Digits line = slots.only(Owner::Register).below(2), words = k.only(Owner::Register);
    fetch.along = (side == kLeft ? line + words : words + line).below(4);
    fetch.flags = tile::kMatrices;
  }
  return {builder_.add(std::move(fetch), Element::U32, depth), {slots, k}};
}

Tile Multiplier::fetchTransposed(const Panel& panel, const Layout& words, const Expr& first,
                                 size_t depth) {
  const Digits half = words.digits().freshRegisters(2), k = half + words[1];
  const Tile halves = builder_.add(
      {.kind = Kind::Fetch,
       .along = (k + words[0]).only(Owner::Register).below(instruction_.isNvidia() ? 8 : 4),
       .shared = {{*panel.buffer, first * kTransposedBlock}},
       .layouts = {{k, words[0]}},
       .flags = tile::kMatrices | tile::kTransposed},
      Element::U16, depth);
  return builder_.bits(halves, Element::U32, half);
}

Fragment Multiplier::scalesOf(const Panel& panel, Side side, const Panel& left, const Expr& step,
                              size_t depth) {
  const Layout layout = scaleLayout(side);
  Fragment scales = panel.scales.value_or(
      Fragment{builder_.constant(Element::U32, kScalesOfOne),
               {layout[0], Digits::registers(0, stepOf(left) / instruction_.k)}});
  if (panel.scaleBuffer) {
    const Tile bytes =
        builder_.fetch(*panel.scaleBuffer, {linesOf(side).toLines(layout[0]), layout[1]},
                       step * layout[1].count(), depth);
    scales.tile = builder_.bits(bytes, Element::U32, layout[1].only(Owner::Register));
  }
  if (instruction_.inputs == Multiplicands::Nv4)
    scales.tile =
        builder_.map(OpKind::And, {scales.tile, builder_.constant(Element::U32, kWithoutSigns)});
  return scales;
}

// Fragments are fetched where they are multiplied, even if a loop does not change them.
size_t Multiplier::depthOf(const std::vector<Panel>& panels, Tile accumulator) const {
  size_t depth = builder_.depthOf(accumulator);
  for (const Panel& panel : panels)
    depth = std::max(depth, panel.buffer ? builder_.depthOf(*panel.buffer)
                                         : builder_.depthOf(panel.words->tile));
  return depth;
}

}  // namespace stc
