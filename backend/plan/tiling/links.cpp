// The products of a chain, whose left sides come in registers.
#include <bit>

#include "backend/plan/tiling/frame.h"
#include "backend/plan/tiling/multiplier.h"

namespace stc {

// A left side whose K is laid out as accumulators' columns are. The instruction takes that as it
// is, unless each lane has to have all of K.
Panel Multiplier::chained(Tile words, const Digits& k) {
  if (instruction_.kGroups() == 1) return shared(words, k);
  return {.words = {{words, {tile_.rows.digits, k.above(32 / instruction_.bits(kLeft))}}}};
}

Panel Multiplier::shared(Tile words, const Digits& k) {
  const OperandReader reader = readerOf(plan_.operands[kLeft]);
  const int buffer = Stager(reader, tile_.rows, k.count()).allocate();
  builder_.share(words, buffer, {tile_.rows.digits, k.above(reader.perWord())});
  return {buffer};
}

// Whether a left side that a loop does not change waits in shared memory rather than in registers.
// ldmatrix fetches it cheaply, but wgmma would use up the bandwidth that its right side needs, and
// does so only in a loop that seldom runs or for a side that is too long for registers.
bool Multiplier::sparesLeft() const {
  constexpr int kFewestK = 128;
  if (!plan_.keepsOrderOfK() || !evaluator_.context.target.has(kMmaAmpere)) return false;
  if (plan_.isAsync()) return builder_.fence > 0 || !provablyAtMost(k_, kFewestK);
  return plan_.dividesK || (plan_.waves[kRight] == 1 && provablyAtMost(kFewestK, k_));
}

// Later loops with the same left side find it there, so that its registers are free.
Panel Multiplier::sharedOnce(Tile words, const Digits& k, int start) {
  const ValueId value = plan_.operands[kLeft].codes;
  Index place = batch_;
  place.insert(place.end(), {*tile_.row, start, k.count()});
  for (const ProductFrame::SharedLeft& known : evaluator_.frame->sharedLefts)
    if (known.value == value && known.place == place && builder_.isLive(known.words))
      return {known.buffer};
  Panel panel = shared(words, k);
  if (builder_.depthOf(*panel.buffer) == builder_.depthOf(words))
    evaluator_.frame->sharedLefts.push_back({value, place, words, *panel.buffer});
  return panel;
}

// If most threads repeat a few rows that come straight from memory, those are loaded once
// and pass through shared memory.
std::optional<Tile> Multiplier::fewRows(const Digits& k) {
  const PlannedOperand& left = plan_.operands[kLeft];
  const Expr& rows = plan_.extent(kLeft);
  if (!rows.constant() || rows.offset() > builder_.waveSize ||
      2 * rows.offset() > tile_.rows.length() * plan_.waves[kRight] ||
      !locate(evaluator_.context.schedule, builder_.space, left.codes,
              left.indexOf(evaluator_.kernel, left, batch_, 0, 0), std::nullopt))
    return std::nullopt;
  OperandReader reader = readerOf(left);
  const int lines = static_cast<int>(std::bit_ceil<uint64_t>(rows.offset())),
            words = k.count() / reader.perWord(), across = std::min(words, plan_.threads() / lines);
  const Digits line = Digits::threads(across, lines),
               along = Digits::registers(0, k.count() / across) + Digits::threads(1, across);
  const Tile own = reader.words(builder_.space.clamp(line.value(builder_.thread), rows).position,
                                reader.clamp({0, along}), along);
  const int buffer = builder_.share(own, {line, along.above(reader.perWord())});
  const Digits wanted = k.above(reader.perWord()), held = tile_.rows.digits;
  if (!plan_.keepsOrderOfK() || rows != lines || lines > held.count() ||
      builder_.digitsOf({*tile_.row}) != (held.below(lines) | Digits()))
    return builder_.fetch(buffer, {{}, wanted}, rows == 1 ? 0 : *tile_.row * words);
  // Where two of an instruction's registers are known to be equal, ptxas copies one at each use.
  return builder_.add(
      {.kind = tile::Kind::Fetch,
       .along = held.only(Owner::Register).below(2) + wanted.only(Owner::Register).below(2),
       .shared = {{buffer}},
       .layouts = {{held.below(lines), wanted}},
       .flags = tile::kMatrices},
      Element::U32);
}

bool Multiplier::hasOneColumn() const {
  return plan_.extent(kRight) == 1 && instruction_.kGroups() > 1 &&
         instruction_.bits(kLeft) == instruction_.bits(kRight);
}

// Every slot has the same line, so each lane reads its part of K for itself.
Panel Multiplier::column(int start, const Digits& k) {
  OperandReader reader = readerOf(plan_.operands[kRight]);
  return {.words = {{reader.words(0, reader.clamp({start, k}), k),
                     {slotsOf(kRight), k.above(reader.perWord())}}}};
}

// The left side has all of K at once, so it can be what a loop carries or another product gives.
Tiles Multiplier::multiplyWhole(Tiles accumulators) {
  const Columns k = evaluator_.frame->wholeRow(k_, plan_.adjacentK);
  const Tile words = [&] {
    if (const auto few = fewRows(k.digits)) return *few;
    const ProductFrame::Focus focus(evaluator_.frame, k);
    return readerOf(plan_.operands[kLeft]).words(*tile_.row, {k.position, k.inside}, k.digits);
  }();
  const Digits parts = k.digits.above(plan_.k);
  for (int start = 0; start < k_.offset(); start += plan_.k) {
    const Digits own = k.digits.below(plan_.k);
    const Tile part = builder_.take(words, parts, start / plan_.k);
    // A right side in several parts would not fit if it left the loop.
    const Panel right = hasOneColumn() ? column(start, own)
                                       : staged(plan_.operands[kRight], start,
                                                parts.empty() ? 0 : builder_.depthOf(words));
    const bool isInvariant =
        right.buffer && builder_.depthOf(words) < builder_.depthOf(*right.buffer);
    const bool isShared = instruction_.family == Family::Tcgen05 || (isInvariant && sparesLeft());
    accumulators = multiply({isShared ? sharedOnce(part, own, start) : chained(part, own), right},
                            accumulators, std::min<int>(plan_.k, k_.offset() - start));
  }
  return accumulators;
}

// Waves that have the same rows and columns divide a long left side.
Tiles Multiplier::multiplyDivided(const Tiles& initial) {
  const Lines k(builder_, plan_, kRight, plan_.k, 0, plan_.k, plan_.adjacentK);
  const Digits own = k.digits.without(k.waves);
  kWaves_ = k.waves;
  OperandReader reader = readerOf(plan_.operands[kLeft]);
  Tiles sums = {zero()};
  for (int start = 0; start < k_.offset(); start += plan_.k) {
    const Tile words = reader.words(*tile_.row, reader.clamp({start, k.digits}), k.digits);
    Panel left = sparesLeft() ? sharedOnce(words, k.digits, start) : chained(words, own);
    Panel right = staged(plan_.operands[kRight], start);
    left.first = right.first = k.waves.value(builder_.thread) * own.count();
    sums = multiply({left, right}, sums, own.count());
  }
  const Tile total = addAcrossWaves(sums)[0];
  return {tile_.initial ? builder_.map(OpKind::Add, {initial[0], total}) : total};
}

}  // namespace stc
