#include "backend/matrix/plan.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "backend/matrix/lowering.h"
#include "backend/schedule/access.h"
#include "backend/schedule/probe.h"

namespace stc::matrix {
namespace {

/// A line of a tile spans the banks of shared memory once.
constexpr int kLineBytes = 128;
/// The fewest workgroups that keep a large chip busy.
constexpr int kEnoughGroups = 128;
/// What to plan for when all that is known is that there are at most `kMostRowsOfSmallTiles`.
constexpr int kUsualRowsOfSmallTiles = 128;
constexpr int kSmallestTile = 64, kMostWaves = 8;
/// A tile gets the most waves only if that leaves each lane this many sums.
constexpr int kFewestSumsPerLane = 64;

class Planner {
 public:
  Planner(const Schedule& schedule, const LoopNest& loops, const PlanRequest& request,
          const Target& target)
      : schedule_(schedule),
        kernel_(schedule.kernel),
        loops_(loops),
        request_(request),
        target_(target),
        plan_{.products = request.products, .shape = kernel_.typeOf(request.products[0]).shape} {
    for (const ValueId product : request.products) {
      const auto [left, right] = factorsOf(kernel_, kernel_.definerOf(product));
      if (plan_.factors.empty()) plan_.factors.push_back(left);
      plan_.factors.push_back(right);
    }
    for (const Expr& extent : std::span(plan_.shape).first(plan_.shape.size() - 2))
      batch_.push_back(space_.fresh(extent));
  }

  Plan run() {
    const bool isStreamed = request_.sharesWorkgroup ||
                            hasAtMost(kernel_, plan_.extent(kLeft), kMostStreamedRows) ||
                            provablyAtMost(plan_.extent(kRight), kMostStreamedRows);
    plan_.instruction =
        chooseInstruction(target_, schedule_.choices,
                          {plan_.factors[kLeft].format, plan_.factors[kRight].format}, isStreamed);
    if (isStreamed)
      stream();
    else
      stage();
    return std::move(plan_);
  }

 private:
  /// The fewest columns that give a lane `columnUnit` adjacent ones.
  int narrowestWaveTile() const {
    const Instruction& instruction = plan_.instruction;
    return instruction.linesAtOnce(kRight) *
           std::max(request_.columnUnit / instruction.columnRun(), 1);
  }

  void stream() {
    Instruction& instruction = plan_.instruction;
    // The registers of NVIDIA's first operand alternate between two lines. A decoder can write them
    // in that order, but what is loaded has to be copied.
    instruction.isSwapped = instruction.isNvidia() && instruction.bits(kRight) == 16 &&
                            plan_.factors[kRight].format != instruction.formats[kRight];
    if (instruction.isSwapped) std::swap(instruction.rows, instruction.columns);
    const bool oneWillDo = provablyAtMost(plan_.extent(kLeft), instruction.rows);
    // Wide tiles read the left side less often.
    plan_.tile = {oneWillDo ? instruction.rows : kMostStreamedRows, 32};
    plan_.waves = {1, 1};
    if (provablyAtMost(plan_.tileCount(kRight), 2 * kEnoughGroups - 1) ||
        plan_.products.size() > 1 || instruction.depthGroups() == 1)
      plan_.tile[kRight] = 16;
    plan_.tile[kRight] = std::max(plan_.tile[kRight], narrowestWaveTile());

    const int bits = plan_.storedBits();
    // A lane of NVIDIA's has twice the lines, and no registers for two chunks of two products'.
    const int chunks = instruction.isNvidia() && plan_.products.size() > 1 ? 1 : 2;
    const int perLane = bits < 8 ? 32 : chunks * kChunkBytes * 8 / bits;
    plan_.depth = std::max(perLane * instruction.depthGroups(), instruction.depth);
    const Expr depth = plan_.factors[kLeft].depth(kernel_);
    while (plan_.depthWaves < kMostWaves && !provablyAtMost(depth, plan_.depth * plan_.depthWaves))
      plan_.depthWaves *= 2;
  }

  void stage() {
    const Instruction& instruction = plan_.instruction;
    const int lineBytes = instruction.family == Family::Fma ? kLineBytes / 2 : kLineBytes;
    plan_.depth = lineBytes * 8 / std::max(instruction.bits(kLeft), instruction.bits(kRight));
    bool areAllPlain = true;
    for (Factor& factor : plan_.factors) {
      factor.isTransposed = runsAcrossLines(factor);
      const bool isPlain = isPlainCopy(factor);
      factor.isCopied = isPlain && !factor.isTransposed && target_.has(kMmaAmpere);
      areAllPlain &= isPlain;
    }
    chooseTile(areAllPlain);
    dealWaves();

    const bool isWarpgroup = instruction.family == Family::Warpgroup;
    const int wanted = 2 + isWarpgroup + plan_.copies();
    plan_.stages = std::min(wanted, target_.sharedBytes / plan_.stageBytes());
  }

  /// The largest tile whose sums fit in registers, less whatever the product cannot fill.
  void chooseTile(bool areAllPlain) {
    const Instruction& instruction = plan_.instruction;
    Plan usual = plan_;
    std::array<int, 2>& tile = usual.tile;
    const bool hasRoom = instruction.family == Family::Warpgroup ||
                         (instruction.family == Family::Mma && !instruction.hasShortSums() &&
                          target_.sharedBytes > 128 << 10);
    if (instruction.family == Family::Mfma)
      tile = {256, areAllPlain ? 256 : 128};
    else
      tile = {128, hasRoom && areAllPlain ? 256 : 128};
    tile[kRight] /= static_cast<int>(plan_.products.size());

    if (Expr& rows = usual.shape.rbegin()[1];
        !rows.constant() && hasAtMost(kernel_, rows, kMostRowsOfSmallTiles))
      rows = kUsualRowsOfSmallTiles;
    for (const Side side : {kLeft, kRight})
      while (tile[side] > kSmallestTile && provablyAtMost(usual.extent(side), tile[side] / 2))
        tile[side] /= 2;
    while (provablyAtMost(usual.groups(), kEnoughGroups - 1) &&
           std::ranges::max(tile) > kSmallestTile)
      tile[tile[kRight] >= tile[kLeft]] /= 2;
    plan_.tile = tile;
  }

  void dealWaves() {
    Instruction& instruction = plan_.instruction;
    const auto [rows, columns] = plan_.tile;
    if (instruction.family == Family::Warpgroup) {
      instruction.columns = std::min(instruction.columns, columns);
      plan_.waves = {rows / instruction.rows, 1};
      return;
    }
    const int sums = rows * columns * static_cast<int>(plan_.products.size());
    const int waves =
        sums >= kMostWaves * target_.waveSize * kFewestSumsPerLane ? kMostWaves : kMostWaves / 2;
    const int across =
        std::min(waves == kMostWaves && columns >= rows ? 4 : 2, columns / narrowestWaveTile());
    plan_.waves = {waves / across, across};
  }

  bool runsAcrossLines(const Factor& factor) {
    const Expr line = space_.fresh(plan_.extent(factor.side)),
               position = space_.fresh(factor.depth(kernel_));
    const Store store{factor.codes};
    const Probe probe(schedule_, loops_, space_, store,
                      factor.indexAt(kernel_, batch_, line, position));
    const auto runsAlong = [&](const Expr& axis, const Expr& other) {
      return std::ranges::any_of(probe.loads, [&](const Probe::Load& load) {
        const Expr offset = schedule_.buffers[load.buffer].offsetOf(load.index);
        const auto stride = strideAlong(offset, axis);
        return space_.dependsOn({offset}, axis) && space_.dependsOn({offset}, other) && stride &&
               std::abs(*stride) <= 1;
      });
    };
    return runsAlong(line, position) && !runsAlong(position, line);
  }

  /// Whether the instruction takes the elements as they are, and some buffer has them in aligned
  /// chunks.
  bool isPlainCopy(const Factor& factor) {
    const Instruction& instruction = plan_.instruction;
    const Element element = factor.element();
    const int bits = instruction.bits(factor.side), length = kChunkBytes * 8 / bits;
    const Expr lines = plan_.extent(factor.side), depth = factor.depth(kernel_);
    const auto chunks = exactDiv(factor.isTransposed ? lines : depth, length);
    if (element != instruction.formats[factor.side] || !chunks || instruction.inputs == Inputs::Nv4)
      return false;
    const Expr within = space_.fresh(length), along = space_.fresh(*chunks) * length + within;
    const auto place =
        locate(schedule_, space_, factor.codes,
               factor.isTransposed ? factor.indexAt(kernel_, batch_, along, space_.fresh(depth))
                                   : factor.indexAt(kernel_, batch_, space_.fresh(lines), along));
    if (!place || bitsOf(element) != bits || schedule_.buffers[place->buffer].bits != bits)
      return false;
    const Expr start = place->offset - within;
    return !space_.dependsOn({start}, within) && start.knownFactor() % length == 0 &&
           space_.existenceOf(start).empty();
  }

  const Schedule& schedule_;
  const Kernel& kernel_;
  const LoopNest& loops_;
  const PlanRequest& request_;
  const Target& target_;
  Plan plan_;
  IndexSpace space_;
  Index batch_;
};

}  // namespace

Expr Plan::groups() const {
  return countOf(std::span(shape).first(shape.size() - 2)) * tileCount(kLeft) * tileCount(kRight);
}

std::vector<Panel> Plan::panels() const {
  std::vector<Panel> panels;
  const auto add = [&](const Factor& factor, int length, int bits) {
    panels.push_back({factor, tile[factor.side], length, length * bits / 8});
  };
  for (const Factor& factor : factors) add(factor, depth, instruction.bits(factor.side));
  for (const Factor& factor : factors)
    if (factor.scales && instruction.isScaled())
      add(factor.scaleCodes(), depth / formatOf(factor.format).blockSize, 8);
  // The small panels of scales come first, which keeps them within reach of AMD's 16-bit offsets.
  int start = 0;
  for (size_t i = 0; i < panels.size(); ++i) {
    Panel& panel = panels[(factors.size() + i) % panels.size()];
    panel.start = std::exchange(start, start + panel.lines * panel.pitch);
  }
  return panels;
}

int Plan::stageBytes() const {
  const Panel last = panels()[factors.size() - 1];
  return last.start + last.lines * last.pitch;
}

int Plan::sharedBytes() const {
  if (!isStreamed()) return stages * stageBytes();
  return depthWaves == 1 ? 0 : threads() * sumsPerLane() * products.size() * sizeof(float);
}

std::string Plan::str() const {
  std::string text =
      fmt::format("{} tile={}x{}x{} waves={}x{}x{}", instruction.spelling(), tile[kLeft],
                  tile[kRight], depth * depthWaves, waves[kLeft], waves[kRight], depthWaves);
  text += isStreamed() ? " streamed" : fmt::format(" stages={}", stages);
  for (const Factor& factor : factors) {
    text += fmt::format("{} {}", &factor == factors.data() ? ":" : ",", nameOf(factor.format));
    if (const Element taken = instruction.formats[factor.side];
        taken != factor.format && !instruction.isScaled())
      text += fmt::format(" as {}", nameOf(taken));
    if (factor.isTransposed) text += " transposed";
    if (factor.isCopied) text += " copied";
  }
  return text;
}

Plan planProducts(const Schedule& schedule, const LoopNest& loops, const PlanRequest& request,
                  const Target& target) {
  return Planner(schedule, loops, request, target).run();
}

std::optional<Place> locate(const Schedule& schedule, IndexSpace& space, ValueId value,
                            Index index) {
  while (!schedule.inMemory.contains(value)) {
    const Op& op = schedule.kernel.definerOf(value);
    if (op.info().opClass != OpClass::Movement || isGather(op)) return std::nullopt;
    std::vector<Read> reads = readsOf(schedule.kernel, op, index, space);
    if (reads.size() != 1) return std::nullopt;
    value = reads[0].value;
    index = std::move(reads[0].index);
  }
  const size_t buffer = schedule.inMemory.at(value);
  return Place{buffer, schedule.buffers[buffer].offsetOf(index)};
}

}  // namespace stc::matrix
