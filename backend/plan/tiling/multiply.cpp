#include "backend/plan/tiling/multiplier.h"

namespace stc {

using tile::Kind;

Accumulators Multiplier::run() {
  Tiles accumulators(plan_.products.size() * split_.count(), tile_.initial.value_or(zero()));
  if (plan_.feed == Feed::Chained && provablyAtMost(k_, kWidestChainedTile) && k_.constant())
    return {multiplyWhole(accumulators)};
  if (plan_.dividesK && tile_.columns.waves.empty()) return {multiplyDivided(accumulators)};
  if (plan_.route) return {multiplyGroup(accumulators), split_};
  accumulators = multiplyAlongK(accumulators);
  return {plan_.kWaves > 1 ? addAcrossWaves(accumulators) : accumulators, split_};
}

// A reduction may take its operand from any replica, so then they all multiply.
Digits Multiplier::idleWaves() const {
  if (plan_.fewestColumns > 1) return {};
  return Digits::threads(plan_.threads() / plan_.replicas, plan_.replicas);
}

Tiles Multiplier::multiplyAlongK(Tiles accumulators) {
  if (instruction_.family == Family::Tcgen05) return multiplyInTensorMemory(accumulators);
  const int stride = plan_.k * plan_.kWaves;
  const size_t count = accumulators.size();
  // The totals of the leaves come second. Adding the first leaf to -0 leaves it as it is.
  if (plan_.leaves > 1)
    accumulators.resize(2 * count, builder_.number(builder_.elementOf(zero()), -0.0));
  const auto iterate = [&](const Expr& iteration, Tiles own) {
    std::vector<Panel> panels;
    for (size_t i = 0; i < plan_.operands.size(); ++i)
      panels.push_back(panelOf(i, iteration * stride));
    const Tiles sums = builder_.branch(
        1 - minOf(idleWaves().value(builder_.thread), 1), {own.begin(), own.begin() + count},
        held(), [&](Tiles before) { return multiply(panels, std::move(before), plan_.k); });
    std::ranges::copy(sums, own.begin());
    return plan_.leaves > 1 ? endLeaf(iteration, own) : own;
  };
  accumulators = builder_.repeat(ceilDiv(k_, stride), accumulators, held(), iterate, plan_.stages);
  return {accumulators.end() - count, accumulators.end()};
}

// One loop has all the leaves, so that its loads stay ahead from one to the next.
Tiles Multiplier::endLeaf(const Expr& iteration, const Tiles& accumulators) {
  const auto steps = exactDiv(k_, plan_.k * plan_.leaves);
  ensure(steps.has_value(), "a leaf is a whole number of steps");
  const size_t count = accumulators.size() / 2;
  return builder_.branch(
      1 - minOf(floorMod(iteration + 1, *steps), 1), accumulators, held(), [&](Tiles own) {
        for (size_t i = 0; i < count; ++i)
          own[count + i] =
              builder_.map(OpKind::Add, {own[count + i], std::exchange(own[i], zero())});
        return own;
      });
}

// The loop is written twice, so that neither tests the group's index.
Tiles Multiplier::multiplyGroup(const Tiles& zeros) {
  const Route& route = *plan_.route;
  const auto leader = [&] { return builder_.index(*tile_.leader, route.rows); };
  const auto [position, isValid] =
      evaluator_.positionIn(evaluator_.evaluate(route.keys, {leader()}), route.groups, {});
  Tiles accumulators = zeros;
  for (const bool isInRange : {true, false}) {
    const Expr runs = isInRange ? isValid[0] + 1 : -isValid[0];
    accumulators = builder_.branch(runs, accumulators, held(), [&](const Tiles&) {
      batch_ = {leader()};
      evaluator_.group = {batch_[0], isInRange ? std::optional(position) : std::nullopt};
      return multiplyAlongK(zeros);
    });
  }
  evaluator_.group.reset();
  return accumulators;
}

Tile Multiplier::dot(Tile accumulator, const std::vector<Fragment>& fragments,
                     std::vector<tile::Access> shared, uint32_t flags) {
  tile::Op op{.kind = Kind::Dot,
              .operands = {accumulator},
              .shared = std::move(shared),
              .layouts = {layout_},
              .flags = flags,
              .instruction = instruction_};
  for (const Fragment& fragment : fragments) {
    op.operands.push_back(fragment.tile);
    op.layouts.push_back(fragment.layout);
  }
  return builder_.add(std::move(op), instruction_.accumulator());
}

// One step of the products that `accumulators` has, which begin with number `first`.
Tiles Multiplier::multiplyStep(const std::vector<Panel>& panels, Tiles accumulators, size_t first,
                               const Expr& step) {
  const Panel& left = panels[kLeft];
  if (instruction_.isAsync()) {
    constexpr int kWaves = 4;
    const Digits groups =
        instruction_.family == Family::Warpgroup ? tile_.rows.waves.above(kWaves) : Digits();
    const Expr rows =
        groups.value(builder_.thread) * (kWaves * instruction_.rows) + step * tile_.rows.length();
    for (size_t i = first; Tile& accumulator : accumulators) {
      const Expr columns = (step + static_cast<int>(i % split_.count())) * instruction_.columns;
      const Panel& right = panels[1 + i++ / split_.count()];
      const tile::Access own{*right.buffer, right.isTransposed
                                                ? step * stepOf(left) * kTransposedBlock
                                                : columns * kWordsInLine};
      const uint32_t flags = right.isTransposed ? tile::kTransposed : 0U;
      accumulator = left.words
                        ? dot(accumulator, {wordsOf(left, kLeft, left, step, 0)}, {own}, flags)
                        : dot(accumulator, {}, {{*left.buffer, rows * kWordsInLine}, own}, flags);
    }
    return accumulators;
  }
  const size_t depth = depthOf(panels, accumulators[0]);
  const auto fragmentsOf = [&](const Panel& panel, Side side) {
    std::vector<Fragment> own = {wordsOf(panel, side, left, step, depth)};
    if (instruction_.isScaled()) own.push_back(scalesOf(panel, side, left, step, depth));
    return own;
  };
  std::vector<std::vector<Fragment>> rights;
  for (size_t i = 0; i < accumulators.size(); ++i)
    rights.push_back(fragmentsOf(panels[1 + first + i], kRight));
  const std::vector<Fragment> rows = fragmentsOf(left, kLeft);
  for (size_t i = 0; i < accumulators.size(); ++i) {
    std::vector<Fragment> fragments;
    for (size_t j = 0; j < rows.size(); ++j)
      fragments.insert(fragments.end(), {rows[j], rights[i][j]});
    accumulators[i] = dot(accumulators[i], fragments);
  }
  return accumulators;
}

Tiles Multiplier::multiplySteps(const std::vector<Panel>& panels, Tiles accumulators, size_t first,
                                int begin, int end) {
  constexpr int kMostUnrolledSteps = 4;
  if (instruction_.family == Family::Fma && end - begin > kMostUnrolledSteps)
    return builder_.repeat(
        end - begin, accumulators, layout_.digits(),
        [&](const Expr& step, Tiles own) {
          return multiplyStep(panels, std::move(own), first, begin + step);
        },
        0, tile::kRuns);
  for (int step = begin; step < end; ++step)
    accumulators = multiplyStep(panels, std::move(accumulators), first, step);
  return accumulators;
}

// Adds the products of the first `k` positions of some panels.
Tiles Multiplier::multiply(const std::vector<Panel>& panels, Tiles accumulators, int k) {
  const int step = stepOf(panels[kLeft]), steps = (k + step - 1) / step;
  if (plan_.partialK() == 0) return multiplySteps(panels, std::move(accumulators), 0, 0, steps);
  // An asynchronous dot's partial sums are added before the next one starts, to spare registers.
  const size_t together = plan_.isAsync() ? 1 : accumulators.size();
  const int stepsInSum = std::max(plan_.partialK() / step, 1);
  const Tiles zeros(together, builder_.constant(instruction_.accumulator(), 0));
  for (int begin = 0; begin < steps; begin += stepsInSum) {
    for (size_t first = 0; first < accumulators.size(); first += together) {
      const Tiles sums =
          multiplySteps(panels, zeros, first, begin, std::min(begin + stepsInSum, steps));
      for (size_t i = first; const Tile sum : sums) {
        accumulators[i] =
            addPartial(accumulators[i], sum, scalesOfSum(panels, i, begin / stepsInSum));
        ++i;
      }
    }
  }
  return accumulators;
}

// The product of both sides' f32 scales, for one of the accumulators.
std::optional<Tile> Multiplier::scalesOfSum(const std::vector<Panel>& panels, size_t number,
                                            int part) {
  std::optional<Tile> product;
  for (const Panel* panel : {&panels[kLeft], &panels[1 + number / split_.count()]}) {
    if (!panel->floatScales) continue;
    const Tile own =
        builder_.take(panel->floatScales(part), split_, static_cast<int>(number % split_.count()));
    product = product ? builder_.map(OpKind::Mul, {*product, own}) : own;
  }
  return product;
}

Tile Multiplier::addPartial(Tile accumulator, Tile sum, std::optional<Tile> scales) {
  const Element element = builder_.elementOf(accumulator);
  sum = builder_.convert(sum, element);
  // In any other order than the instruction's, ptxas needs more registers.
  return builder_.add(
      {.kind = Kind::Map,
       .operands = scales ? Tiles{sum, *scales, accumulator} : Tiles{accumulator, sum},
       .scalar = scales ? OpKind::Fma : OpKind::Add,
       .along = issueOrder(instruction_, layout_)},
      element);
}

// Gives every wave the total of the waves' sums, added in their order.
Tiles Multiplier::addAcrossWaves(const Tiles& accumulators) {
  const Digits digits = layout_.digits(), registers = digits.only(Owner::Register);
  const int run = std::min(registers.count(), kWordsInChunk);
  const Digits inner = registers.below(run) + digits.only(Owner::Thread);
  std::vector<int> buffers;
  for (const Tile accumulator : accumulators)
    buffers.push_back(builder_.share(accumulator, {registers.above(run), kWaves_, inner}));
  const auto partsOf = [&](const Expr& wave) {
    Tiles own;
    for (const int buffer : buffers)
      own.push_back(
          builder_.fetch(buffer, {registers.above(run), {}, inner}, wave * inner.count()));
    return own;
  };
  // Unrolled, this would hold every wave's sums in registers at once.
  return builder_.repeat(
      kWaves_.count() - 1, partsOf(0), digits,
      [&](const Expr& wave, Tiles totals) {
        for (size_t i = 0; const Tile own : partsOf(wave + 1)) {
          totals[i] = builder_.map(OpKind::Add, {totals[i], own});
          ++i;
        }
        return totals;
      },
      0, tile::kRuns);
}

Accumulators multiply(Evaluator& evaluator, const ProductPlan& plan, const ProductTile& tile) {
  return Multiplier(evaluator, plan, tile).run();
}

}  // namespace stc
