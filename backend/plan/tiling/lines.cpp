#include "backend/plan/tiling/lines.h"

#include "backend/plan/tiling/rows.h"
#include "backend/tile/fragments.h"

namespace stc {
namespace {

/// Swaps the lowest digits, which count to `low`, with the next, which count to `next`.
Digits swapped(const Digits& digits, int low, int next) {
  return digits.above(low).below(next) + digits.below(low) + digits.above(low * next);
}

}  // namespace

Lines::Lines(TileBuilder& builder, const ProductPlan& plan, Side side, int length,
             const Expr& start, const Expr& extent, int adjacent, bool isDivided)
    : side(side),
      start(start),
      extent(extent),
      waves(Digits::threads(builder.waveSize * (side == kLeft ? plan.waves[kRight] : 1),
                            isDivided ? plan.waves[side] : 1)),
      builder_(&builder),
      slotsAtOnce_(plan.instruction.slotsAtOnce(side)) {
  const Instruction& instruction = plan.instruction;
  // A wave reaches the quarter of tensor memory that its lowest digits name.
  if (instruction.family == Family::Tcgen05 || plan.usesTensorMemory)
    waves = waves.above(std::min(waves.count(), 4)) + waves.below(std::min(waves.count(), 4));
  const int ofWave = length / waves.count();
  if (side == kRight)
    interleaved_ = std::min(adjacent / instruction.columnRun(), ofWave / slotsAtOnce_);
  const int lanes =
      side == instruction.outerSide() ? instruction.slotsAtOnce(kLeft) : instruction.groups();
  const Digits registers = Digits::registers(side == kLeft ? kFirstRowRegister : 0, ofWave / lanes);
  digits = toLines(accumulatorSlots(instruction, side, registers) + waves);
  // Work on a tile goes by the names of its registers, and is best done on adjacent columns.
  for (size_t next = 0; tile::Digit& digit : digits)
    if (digit.owner == Owner::Register) digit = registers[next++];
}

IndexSpace::Clamped Lines::at(const Expr& local) const {
  if (lookUp) return lookUp(local);
  return builder_->space.clampInTile(start, local, length(), extent);
}

IndexSpace::Clamped Lines::named(const Expr& local, int run) const {
  if (lookUp) return lookUp(local);
  const auto [line, inside] = at(local);
  run = static_cast<int>(powerOfTwoFactor(extent, std::min(run, length())));
  return {builder_->space.named(floorDiv(line, run), floorDiv(extent, run)) * run +
              floorMod(local, run),
          inside};
}

Digits Lines::toLines(const Digits& slots) const {
  return swapped(slots, slotsAtOnce_, interleaved_);
}

Digits Lines::toSlots(const Digits& lines) const {
  return swapped(lines, interleaved_, slotsAtOnce_);
}

Digits Lines::operandSlots(const Digits& lanes) const {
  return lanes + Digits::registers(kFirstRowRegister, length() / waves.count() / lanes.count()) +
         waves;
}

}  // namespace stc
