#include "backend/plan/product_planner.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "backend/plan/access.h"
#include "backend/plan/locate.h"
#include "backend/plan/probe.h"
#include "backend/plan/tiles.h"
#include "backend/plan/variants.h"

namespace stc {
namespace {

/// The fewest workgroups that keep a chip busy, for the chains and streams whose tiles follow no
/// chip.
constexpr int kEnoughGroups = 128;
constexpr int kMostChainedThreads = 256, kLargestChainedPanel = 32 << 10;
/// Sums of up to twice `kWidestChainedTile` columns are divided among this many threads for each 16
/// rows, and so is a left side of up to this K.
constexpr int kThreadsOfWideRows = 128, kLongestDividedK = 768;
constexpr int kWavesOfFewRows = 4;

class Planner {
 public:
  Planner(const Schedule& schedule, const LoopNest& loops, const ProductRequest& request,
          const Target& target)
      : schedule_(schedule),
        kernel_(schedule.kernel),
        choices_(schedule.choices),
        loops_(loops),
        request_(request),
        target_(target),
        plan_{.products = request.products, .shape = kernel_.typeOf(request.products[0]).shape} {
    for (const ValueId product : request.products) {
      const auto [left, right] = operandsOf(kernel_, kernel_.definerOf(product));
      if (plan_.operands.empty()) plan_.operands.push_back({left});
      plan_.operands.push_back({right});
    }
    const Op& op = kernel_.definerOf(request.products[0]);
    plan_.isInteger = isInteger(kernel_.typeOf(op.result()).element);
    plan_.columnUnit = request.columnUnit;
    for (const Expr& extent : std::span(plan_.shape).first(plan_.shape.size() - 2))
      batch_.push_back(space_.fresh(extent));
    if (op.attributes->groups > 0 && !request.chainedShape) route(op);
  }

  ProductPlan run() {
    const bool isFree = choices_.order == Choices::Order::Free && !plan_.route &&
                        kernel_.definerOf(plan_.products[0]).attributes->blocks.empty();
    const bool streams = request_.sharesWorkgroup ||
                         provablyAtMost(plan_.extent(kRight), kMostStreamedRows) ||
                         (isFree && hasFewLines(kernel_, plan_.shape));
    plan_.feed = request_.chainedShape ? Feed::Chained : streams ? Feed::Streamed : Feed::Staged;
    plan_.needs = needsOf(plan_.products[0]);
    plan_.instruction = instructionFor(plan_.products[0]);
    plan_.fewestColumns = static_cast<int>(std::bit_ceil<unsigned>(request_.reducedColumns));
    switch (plan_.feed) {
      case Feed::Staged: stage(); break;
      case Feed::Streamed: stream(); break;
      case Feed::Chained: chain(); break;
    }
    return std::move(plan_);
  }

  /// K is laid out as the columns of another product would be, if it is short enough to be that.
  ProductPlan link(const ProductPlan& chain, int columns, bool isInOutermostLoop) {
    plan_.feed = Feed::Chained;
    plan_.needs = needsOf(plan_.products[0]);
    const bool isByFma = chain.instruction.family == Family::Fma;
    const Instruction& instruction = plan_.instruction =
        isByFma ? chain.instruction : instructionFor(plan_.products[0]);
    plan_.tile = {chain.tile[kLeft], columns};
    plan_.waves = chain.waves;
    plan_.operands[kRight].isTransposed = runsAcrossLines(plan_.operands[kRight]);
    if (keepsOrderOfK(instruction)) plan_.adjacentK = instruction.columnRun();
    const int64_t k = plan_.operands[kLeft].k(kernel_).constant().value_or(INT32_MAX);
    plan_.k = std::max(kLineBytes * 8 / instruction.bits(kRight), chain.fewestColumns);
    plan_.stages = choices_.stages.value_or(2);
    plan_.dividesK = chain.dividesK && k > kWidestChainedTile && k <= kLongestDividedK &&
                     !loops_.loopOf(plan_.operands[kLeft].codes);
    if (plan_.dividesK) plan_.k = chain.waves[kRight] * chain.fewestColumns;
    if (k <= kWidestChainedTile) {
      plan_.k = std::max<int>(std::bit_ceil<uint64_t>(k), chain.fewestColumns);
      while (plan_.k > chain.fewestColumns &&
             plan_.k * columns * instruction.bits(kRight) / 8 > kLargestChainedPanel)
        plan_.k /= 2;
    }
    const bool issues = chain.usesTensorMemory && isInOutermostLoop && k <= kWidestChainedTile;
    if (!chain.dividesK && (target_.has(kWgmma) || issues)) useWarpgroups();
    return std::move(plan_);
  }

 private:
  /// The order of K decides the bits of a sum, so it depends on nothing but the product's types.
  static bool keepsOrderOfK(const Instruction& instruction) {
    return instruction.isNvidia() && instruction.bits(kLeft) == 16;
  }

  /// A value that is wanted in two orders is computed twice, so a chain takes that of the products
  /// whose left sides it makes. AMD's chips need the instruction's own for the stored sums alone.
  void orderColumns() {
    const Instruction& instruction = plan_.instruction;
    bool anyKeeps = false, allMadeKeep = instruction.family != Family::Fma;
    for (const ValueId product : plan_.products) {
      const bool keeps = keepsOrderOfK(instructionFor(product));
      const bool isMade = loops_.loopOf(kernel_.definerOf(product).operands[kLeft]).has_value();
      anyKeeps |= keeps && isMade;
      allMadeKeep &= keeps || !isMade;
    }
    if (anyKeeps && allMadeKeep) plan_.adjacentK = instruction.columnRun();
    const bool storesSums =
        target_.has(kTransposingReads) && !request_.needsWholeRows && hasSums(kWideTile, INT32_MAX);
    plan_.adjacentColumns =
        std::max(storesSums ? instruction.columnRun() : plan_.adjacentK, plan_.columnUnit);
  }

  /// wgmma and tcgen05 give a thread the sums that `mma` does, so any link may take them.
  void useWarpgroups() {
    const Instruction& narrow = plan_.instruction;
    const bool widensNibbles = isInteger(plan_.operands[kRight].element());
    if (narrow.bits(kRight) != 16 || widensNibbles || plan_.partialK() > 0 ||
        plan_.waveTile(kLeft) != narrow.rows || plan_.waves[kLeft] % 4 != 0 ||
        plan_.waves[kRight] != 1 || plan_.tile[kRight] < kNarrowestChainedTile ||
        plan_.extent(kRight) == 1)
      return;
    Instruction wide = chooseInstruction(target_, choices_, {narrow.formats, Feed::Staged});
    wide.columns = plan_.tile[kRight];
    if (plan_.k % wide.stagedStep() == 0) plan_.instruction = wide;
  }

  InstructionNeeds needsOf(ValueId product) const {
    const Op& op = kernel_.definerOf(product);
    const auto [left, right] = operandsOf(kernel_, op);
    // A block that spans K has no end that matters.
    const auto endOf = [&](const MatrixOperand& side) {
      return side.hasOneBlock(kernel_) ? kLongestPartialSum : side.block;
    };
    const int block = std::gcd(endOf(left), endOf(right));
    InstructionNeeds needs{{left.format, right.format},
                           plan_.feed,
                           block > 0 ? std::gcd(block, kLongestPartialSum) : 0};
    needs.isRepeated = loops_.loopOf(product).has_value();
    if (op.attributes->leaves == 0 || choices_.order == Choices::Order::Free) return needs;
    // Every number of rows has the instruction that suits a single one. That is the narrow kind if
    // wide tiles would be too few, or if it would take longer to multiply weights than to load
    // them.
    needs.isNarrow = provablyAtMost(ceilDiv(plan_.extent(kRight), 2 * kNarrowestTile),
                                    target_.enoughGroups() - 1) ||
                     chooseInstruction(target_, choices_, needs).formats[kRight] != right.element();
    return needs;
  }

  Instruction instructionFor(ValueId product) const {
    return chooseInstruction(target_, choices_, needsOf(product));
  }

  void route(const Op& op) {
    const auto [table, keys] = routeOperandsOf(op);
    const Shape& places = kernel_.typeOf(table).shape;
    plan_.route = {
        table,     keys,          op.attributes->groups, static_cast<int>(places[1].offset()),
        places[0], plan_.shape[0]};
    plan_.shape = {countOf(places), plan_.shape.back()};
    plan_.operands[kLeft].isRouted = true;
    group_ = {batch_[0], space_.fresh(op.attributes->groups)};
  }

  /// With a number for rows that are known to be few.
  ProductPlan withUsualRows(ProductPlan plan) const {
    Expr& rows = plan.shape.rbegin()[1];
    if (!rows.constant() && hasAtMost(kernel_, rows, kMostStreamedRows)) rows = kMostStreamedRows;
    return plan;
  }

  int narrowestWaveTile() const { return plan_.narrowestWaveTile(plan_.instruction); }

  /// Each wave has whole rows, so that what one product gives the next can take. If one of them has
  /// no matrix instruction, none may use one, since `fma` holds rows in other lanes.
  void chain() {
    plan_.operands.clear();
    plan_.fewestColumns = kNarrowestChainedTile;
    for (const ValueId product : plan_.products) {
      const Instruction own = instructionFor(product);
      if (own.family == Family::Fma) plan_.instruction = own;
      // A lane's adjacent columns must fill a word of the next product's K.
      const int forWords = own.slotsAtOnce(kRight) * 32 / own.bits(kLeft) / own.columnRun();
      plan_.fewestColumns = std::max({plan_.fewestColumns, own.k, forWords});
    }
    const Instruction& instruction = plan_.instruction;
    plan_.fewestColumns = std::max(plan_.fewestColumns, narrowestWaveTile());
    plan_.shape = *request_.chainedShape;
    orderColumns();
    const int64_t columns = plan_.shape.back().constant().value_or(INT32_MAX);
    if (hasSums(kWidestChainedTile + 1, 2 * kWidestChainedTile)) return chainWideSums();
    if (provablyAtMost(plan_.extent(kLeft), kNarrowestTile) && !choices_.tileRows &&
        !request_.needsWholeRows && hasSums(columns, columns) && columns <= kWidestChainedTile &&
        columns > (kWavesOfFewRows / 2) * plan_.fewestColumns) {
      // Waves that would only repeat each other's rows take a part of the columns each.
      plan_.tile = {kNarrowestTile, static_cast<int>(std::bit_ceil<uint64_t>(columns))};
      plan_.waves = {1, kWavesOfFewRows};
      return;
    }
    const bool isWhole = columns <= kWidestChainedTile;
    // Were a tile too narrow for a reduction, the loop would be summed in another way.
    const int narrowest =
        std::max<int>(plan_.fewestColumns, std::bit_ceil<unsigned>(request_.reducedColumns));
    plan_.tile = {kWideTile,
                  isWhole
                      ? std::max<int>(std::bit_ceil<uint64_t>(columns), plan_.fewestColumns)
                      : std::max(choices_.tileColumns.value_or(kWidestChainedTile / 2), narrowest)};
    ProductPlan usual = withUsualRows(plan_);
    while (!isWhole && !choices_.tileColumns && usual.tile[kRight] > narrowest &&
           provablyAtMost(usual.groups(), kEnoughGroups - 1))
      plan_.tile[kRight] = usual.tile[kRight] /= 2;
    // More rows share the right sides. A lane that holds whole lines has no registers for them.
    if (instruction.kGroups() > 1 && plan_.tile[kRight] < kWidestChainedTile &&
        !provablyAtMost(usual.extent(kLeft), kWideTile) &&
        !provablyAtMost(usual.groups(), 2 * kEnoughGroups - 1))
      plan_.tile[kLeft] *= 2;
    if (instruction.family == Family::Fma) plan_.tile[kLeft] /= 2;
    plan_.tile[kLeft] = choices_.tileRows.value_or(plan_.tile[kLeft]);
    const int rowsOfWave = instruction.family == Family::Fma ? instruction.rows : kMostStreamedRows;
    plan_.waves = {std::min(plan_.tile[kLeft] / rowsOfWave, kMostChainedThreads / target_.waveSize),
                   1};
    plan_.usesTensorMemory = target_.has(kTcgen05) && plan_.keepsOrderOfK() &&
                             plan_.waveTile(kLeft) == instruction.rows &&
                             plan_.waves[kLeft] % 4 == 0 && !request_.sharesWorkgroup;
  }

  /// Whether a loop accumulates a product of such a width, whose columns waves could divide.
  bool hasSums(int64_t fewest, int64_t most) const {
    const auto isWide = [&](ValueId product) {
      const int64_t columns = kernel_.typeOf(product).shape.back().constant().value_or(0);
      return kernel_.definerOf(product).attributes->accumulates && columns >= fewest &&
             columns <= most;
    };
    return plan_.instruction.kGroups() > 1 && plan_.instruction.family != Family::Fma &&
           std::ranges::any_of(plan_.products, isWide);
  }

  /// Narrower tiles would each have to repeat the products that lead to these sums.
  void chainWideSums() {
    plan_.dividesK = true;
    const int across = kThreadsOfWideRows / target_.waveSize;
    int rows =
        choices_.tileRows.value_or(kMostChainedThreads / kThreadsOfWideRows * kNarrowestTile);
    while (rows > kNarrowestTile && (rows / kNarrowestTile * across > kMostWaves ||
                                     provablyAtMost(plan_.extent(kLeft), rows / 2)))
      rows /= 2;
    plan_.tile = {rows, 2 * kWidestChainedTile};
    plan_.waves = {rows / kNarrowestTile, across};
  }

  void stream() {
    Instruction& instruction = plan_.instruction;
    // The registers of NVIDIA's first operand alternate between two lines. A decoder can write them
    // in that order, but what is loaded has to be copied.
    instruction.isSwapped = instruction.isNvidia() && instruction.bits(kRight) == 16 &&
                            plan_.operands[kRight].format != instruction.formats[kRight];
    if (instruction.isSwapped) std::swap(instruction.rows, instruction.columns);
    const bool oneWillDo = provablyAtMost(plan_.extent(kLeft), instruction.rows);
    // Wide tiles read the left side less often.
    plan_.tile = {oneWillDo ? instruction.rows : kMostStreamedRows, 32};
    plan_.waves = {1, 1};
    if (provablyAtMost(plan_.tileCount(kRight), 2 * kEnoughGroups - 1) ||
        plan_.products.size() > 1 || instruction.kGroups() == 1)
      plan_.tile[kRight] = 16;
    plan_.tile[kRight] = std::max({plan_.tile[kRight], narrowestWaveTile(), plan_.fewestColumns});

    const int bits = plan_.storedBits();
    // A lane of NVIDIA's has twice the lines, and no registers for two chunks of two products'.
    const int chunks = instruction.isNvidia() && plan_.products.size() > 1 ? 1 : 2;
    const int perLane = bits < 8 ? 32 : chunks * kChunkBytes * 8 / bits;
    plan_.k = std::max(perLane * instruction.kGroups(), instruction.k);
    const Expr k = plan_.operands[kLeft].k(kernel_);
    while (plan_.kWaves < kMostWaves && !provablyAtMost(k, plan_.k * plan_.kWaves))
      plan_.kWaves *= 2;
  }

  void stage() {
    plan_.leaves = std::max(kernel_.definerOf(plan_.products[0]).attributes->leaves, 1);
    if (scalesLongSums()) plan_.linesOfSum = kLongestPartialSum / plan_.lineK();
    for (PlannedOperand& operand : plan_.operands) {
      operand.isTransposed = runsAcrossLines(operand);
      operand.isPlain = isPlain(operand);
      if (operand.isPlain && plan_.isAsync()) operand.pitch = pitchOf(operand);
    }
    const auto mayStayTransposed = [&](const PlannedOperand& right) {
      return right.isTransposed && right.isPlain && plan_.instruction.bits(kRight) == 16;
    };
    if (target_.readsTransposed() &&
        std::ranges::all_of(std::span(plan_.operands).subspan(kRight), mayStayTransposed))
      plan_.adjacentColumns = std::max(plan_.instruction.columnRun(), plan_.columnUnit);
    plan_ = tiersOf(plan_, kernel_, choices_, target_).back();
  }

  /// With weights to widen, Hopper and Blackwell are bound by issuing instructions, and have the
  /// shared memory to scale a whole block's sum at once. As that decides the bits, it depends on
  /// types and K alone.
  bool scalesLongSums() const {
    const auto isWidened = [&](const PlannedOperand& right) {
      return right.element() != plan_.instruction.formats[kRight];
    };
    const auto k = plan_.operands[kLeft].k(kernel_).constant();
    return (target_.has(kWgmma) || target_.has(kTcgen05)) && plan_.scalesSums() &&
           plan_.needs.block == kLongestPartialSum && k && *k % kLongestPartialSum == 0 &&
           std::ranges::all_of(std::span(plan_.operands).subspan(kRight), isWidened);
  }

  Expr linesOf(const PlannedOperand& operand) const {
    return operand.isRouted ? plan_.route->rows : plan_.extent(operand.side);
  }

  bool runsAcrossLines(const PlannedOperand& operand) {
    const Expr line = space_.fresh(linesOf(operand)), position = space_.fresh(operand.k(kernel_));
    const Store store{operand.codes};
    const Probe probe(schedule_, loops_, space_, store,
                      operand.indexOf(kernel_, operand, batch_, line, position));
    // Behind a gather, an axis seems to have no stride. It is taken to be the contiguous one if the
    // other one is not.
    const auto isGathered = [&](const Expr& offset, const Expr& axis) {
      return offset.substitute(axis, 0) == offset;
    };
    const auto runsAlong = [&](const Expr& axis, const Expr& other) {
      return std::ranges::any_of(probe.loads, [&](const Probe::Load& load) {
        const Expr offset = schedule_.buffers[load.buffer].offsetOf(load.index);
        const auto isNear = [&](const Expr& own) {
          return std::abs(strideAlong(offset, own).value_or(2)) <= 1;
        };
        return space_.dependsOn({offset}, axis) && space_.dependsOn({offset}, other) &&
               (isGathered(offset, axis) ? !isNear(other) : isNear(axis));
      });
    };
    return runsAlong(line, position) && !runsAlong(position, line);
  }

  bool isPlain(const PlannedOperand& operand) {
    const Instruction& instruction = plan_.instruction;
    const Element element = operand.element();
    const int bits = instruction.bits(operand.side), length = kChunkBytes * 8 / bits;
    const Expr lines = linesOf(operand), k = operand.k(kernel_);
    const auto chunks = exactDiv(operand.isTransposed ? lines : k, length);
    if (element != instruction.formats[operand.side] || !chunks ||
        instruction.inputs == Multiplicands::Nv4 || (operand.isRouted && operand.isTransposed))
      return false;
    const Expr within = space_.fresh(length), along = space_.fresh(*chunks) * length + within;
    const auto place =
        locate(schedule_, space_, operand.codes,
               operand.isTransposed
                   ? operand.indexOf(kernel_, operand, batch_, along, space_.fresh(k))
                   : operand.indexOf(kernel_, operand, batch_, space_.fresh(lines), along),
               group_);
    if (!place || bitsOf(element) != bits || schedule_.buffers[place->buffer].bits() != bits)
      return false;
    const Expr start = place->offset - within;
    return !space_.dependsOn({start}, within) && start.knownFactor() % length == 0 &&
           space_.existenceOf(start).empty();
  }

  std::optional<Expr> pitchOf(const PlannedOperand& operand) {
    // A pipeline's signals are armed once.
    if (operand.isTransposed || operand.isRouted || plan_.needs.isRepeated) return std::nullopt;
    const Expr k = operand.k(kernel_);
    const Expr line = space_.fresh(linesOf(operand)), position = space_.fresh(k);
    const auto place = locate(schedule_, space_, operand.codes,
                              operand.indexOf(kernel_, operand, batch_, line, position), group_);
    if (!place || !line.asAtom()) return std::nullopt;
    const Buffer& buffer = schedule_.buffers[place->buffer];
    const Expr first = place->offset.substitute(line, 0);
    const auto pitch = exactDiv(place->offset - first, line);
    const Expr origin = first - position;
    if (!buffer.suitsTma() || !pitch || !space_.symbolsOf({*pitch}).empty() ||
        space_.dependsOn({origin}, position) || !provablyAtMost(k, *pitch))
      return std::nullopt;
    // The right side's lines are taken in groups, to interleave them.
    const int group = operand.side == kRight ? kInterleavedLines : 1;
    const auto [row, column] = splitOffset(origin, *pitch);
    const auto rows = exactDiv(countOf(buffer.shape), *pitch * group);
    // Only past the end of a row does a box have the zeros that the last step of K needs.
    const int run = kLineBytes * 8 / buffer.bits();
    const bool endsWell = k == *pitch || exactDiv(k, run);
    // A box of several lines takes a row as a list of them.
    if (plan_.linesOfSum > 1 && !(exactDiv(*pitch, run) && exactDiv(column, run)))
      return std::nullopt;
    const bool fits = rows && exactDiv(row, group) && endsWell && provablyNonNegative(column) &&
                      provablyAtMost(column + k, *pitch) && rangeOf(*rows).low <= INT32_MAX &&
                      rangeOf(floorDiv(*pitch * buffer.bits(), 8)).low <= INT32_MAX;
    return fits ? pitch : std::nullopt;
  }

  const Schedule& schedule_;
  const Kernel& kernel_;
  const Choices& choices_;
  const LoopNest& loops_;
  const ProductRequest& request_;
  const Target& target_;
  ProductPlan plan_;
  IndexSpace space_;
  Index batch_;
  std::optional<GroupIndex> group_;
};

}  // namespace

bool hasFewLines(const Kernel& kernel, const Shape& shape) {
  return hasAtMost(kernel, shape.rbegin()[1], kMostStreamedRows) ||
         provablyAtMost(shape.back(), kMostStreamedRows);
}

ProductPlan planLink(const Schedule& schedule, const LoopNest& loops, const ProductPlan& chain,
                     ValueId product, int columns, bool isInOutermostLoop, const Target& target) {
  const ProductRequest request{{product}};
  return Planner(schedule, loops, request, target).link(chain, columns, isInOutermostLoop);
}

ProductPlan planProducts(const Schedule& schedule, const LoopNest& loops,
                         const ProductRequest& request, const Target& target) {
  return Planner(schedule, loops, request, target).run();
}

}  // namespace stc
