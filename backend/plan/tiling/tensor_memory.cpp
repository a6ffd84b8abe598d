// The loop along K where the sums stay in tensor memory, and threads only collect them.
#include <bit>

#include "backend/plan/tiling/multiplier.h"

namespace stc {
namespace {

using tile::Kind;

/// Iterations take turns at two signals and two places for scales, since one may still be under way
/// when the next starts.
constexpr int kTurns = 2;
constexpr int kFewestColumns = 32;

}  // namespace

Tiles Multiplier::multiplyInTensorMemory(const Tiles& zeros) {
  const int columns = instruction_.columns, count = zeros.size();
  const int ofScales = instruction_.isScaled()
                           ? instruction_.scaleColumns(kLeft) + instruction_.scaleColumns(kRight)
                           : 0;
  const int reserved =
      std::bit_ceil<unsigned>(std::max(count * (columns + kTurns * ofScales), kFewestColumns));
  const auto add = [&](tile::Op op) { builder_.add(std::move(op), std::vector<Element>()); };
  const int word = builder_.allocate(Element::U32, {Digits()}),
            signals = builder_.allocate(Element::I64, {Digits::memory(1, kTurns)});
  add({.kind = Kind::Reserve, .expr = reserved, .shared = {{word}}});
  add({.kind = Kind::Arm, .expr = kTurns, .shared = {{signals}}});
  const Tile base = builder_.fetch(word, {Digits()});
  const auto column = [&](const Expr& number) {
    return number == 0 ? base
                       : builder_.map(OpKind::Add, {base, builder_.position(number, Element::U32)});
  };
  Tiles places;
  for (int i = 0; i < count; ++i) places.push_back(column(i * columns));
  const auto collect = [&](size_t i) {
    return builder_.add({.kind = Kind::Collect,
                         .operands = {places[i]},
                         .layouts = {layout_},
                         .instruction = instruction_},
                        instruction_.accumulator());
  };

  const Expr iterations = ceilDiv(k_, plan_.k);
  const bool hasPartialSums = plan_.partialK() > 0, hasLeaves = plan_.leaves > 1;
  const Expr steps = hasLeaves ? exactDiv(iterations, plan_.leaves).value() : 0;
  // Partial sums are carried first, and then the totals of the leaves.
  Tiles carried = hasPartialSums ? zeros : Tiles();
  if (hasLeaves)
    carried.resize(carried.size() + count, builder_.number(builder_.elementOf(zero()), -0.0));
  const auto iterate = [&](const Expr& iteration, Tiles own) {
    std::vector<Panel> panels;
    for (size_t i = 0; i < plan_.operands.size(); ++i)
      panels.push_back(panelOf(i, iteration * plan_.k));
    const tile::Op await = tile::awaitOf(signals, kTurns, iteration);
    std::vector<tile::Op> issues;
    const Expr adds =
        hasPartialSums ? 0 : minOf(hasLeaves ? floorMod(iteration, steps) : iteration, 1);
    for (int i = 0; i < count; ++i) {
      const Panel &left = panels[kLeft], &right = panels[1 + i];
      for (int step = 0; step < plan_.linesOfSum; ++step)
        issues.push_back({.kind = Kind::Issue,
                          .operands = {places[i]},
                          .expr = step > 0 ? 1 : adds,
                          .shared = {await.shared[0],
                                     {*left.buffer, step * tile_.rows.length() * kWordsInLine},
                                     {*right.buffer, step * columns * kWordsInLine}},
                          .flags = right.isTransposed ? tile::kTransposed : 0U,
                          .instruction = instruction_});
      if (!instruction_.isScaled()) continue;
      tile::Op& issue = issues.back();
      issue.operands.push_back(
          column(count * columns + (i * kTurns + floorMod(iteration, kTurns)) * ofScales));
      issue.shared.insert(issue.shared.end(), {{*left.scaleBuffer}, {*right.scaleBuffer}});
    }
    std::ranges::for_each(issues, add);
    add(await);
    for (int i = 0; hasPartialSums && i < count; ++i)
      own[i] = addPartial(own[i], collect(i), scalesOfSum(panels, i, 0));
    if (!hasLeaves) return own;
    if (hasPartialSums) return endLeaf(iteration, own);
    return builder_.branch(1 - minOf(floorMod(iteration + 1, steps), 1), own, held(),
                           [&](Tiles totals) {
                             add(await);
                             for (int i = 0; i < count; ++i)
                               totals[i] = builder_.map(OpKind::Add, {totals[i], collect(i)});
                             return totals;
                           });
  };
  carried = builder_.repeat(iterations, carried, held(), iterate, plan_.stages);

  if (carried.empty()) {
    carried = builder_.branch(minOf(iterations, 1), zeros, held(), [&](Tiles sums) {
      add(tile::awaitOf(signals, kTurns, iterations - 1));
      for (int i = 0; i < count; ++i) sums[i] = collect(i);
      return sums;
    });
  }
  add({.kind = Kind::Release, .operands = {base}, .expr = reserved});
  return {carried.end() - count, carried.end()};
}

}  // namespace stc
