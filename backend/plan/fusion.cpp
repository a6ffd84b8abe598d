#include "backend/plan/fusion.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "backend/lowering/reductions.h"
#include "backend/plan/access.h"
#include "backend/plan/epilogues.h"

namespace stc {
namespace {

/// A reduction this short is cheaper repeated than shared.
constexpr int kTrivialExtent = 4;
/// The code for reductions inside one another grows with the product of their lengths.
constexpr int kDeepestNesting = 2, kMostNested = 8;
/// The longest row whose workgroup can also scan or reduce its parts.
constexpr int kLongestRowOfParts = 1 << 14;
/// Neighbouring threads whose addresses are this close still share cache lines.
constexpr int kNearStride = 4;

bool isNear(std::optional<int64_t> stride) {
  return stride && *stride != 0 && std::abs(*stride) <= kNearStride;
}

bool isPowerOfTwo(const Expr& expr) {
  return expr.constant() && std::has_single_bit(uint64_t(expr.offset()));
}

class Fuser {
 public:
  Fuser(const Schedule& schedule, const LoopNest& loops, Store store)
      : schedule_(schedule),
        loops_(loops),
        shape_(schedule.kernel.typeOf(store.value).shape),
        fused_{.store = std::move(store), .count = countOf(shape_)} {
    for (const Expr& dimension : shape_) axes_.push_back(space_.fresh(dimension));
  }

  std::variant<Fused, ValueId> run() {
    const Probe probe(schedule_, loops_, space_, fused_.store, axes_);
    if (probe.obstacle) return *probe.obstacle;
    for (const auto& [value, indices] : probe.visited) fused_.values.insert(value);
    countReads(probe);
    if (!probe.products.empty()) {
      if (const auto obstacle = fuseWithProducts(schedule_, loops_, probe, fused_))
        return *obstacle;
      return std::move(fused_);
    }
    if (probe.reductions.empty()) {
      stageTransposedLoads(probe);
      return std::move(fused_);
    }
    chooseOrder(probe);
    if (const auto wasteful = cutRows()) return *wasteful;
    return std::move(fused_);
  }

 private:
  Expr offsetOf(const Probe::Load& load) const {
    return schedule_.buffers[load.buffer].offsetOf(load.index);
  }

  void countReads(const Probe& probe) {
    Index symbols = axes_;
    const auto add = [&](const Expr& position) {
      if (!std::ranges::count(symbols, position)) symbols.push_back(position);
    };
    for (const Probe::Reduction& reduction : probe.reductions) add(reduction.position);
    for (const Probe::Product& product : probe.products) add(product.position);
    for (const Probe::Load& load : probe.loads) {
      Expr count = 1;
      const Expr whole = countOf(schedule_.buffers[load.buffer].shape);
      for (const Expr& symbol : symbols)
        if (space_.dependsOn(load.index, symbol))
          count = count == whole ? whole : count * symbol.asAtom()->rhs;
      if (std::ranges::any_of(probe.sweeps,
                              [&](const Expr& own) { return space_.dependsOn(load.index, own); }))
        count = whole;
      Expr& total = fused_.reads[load.buffer];
      total = countOnce(total, count, whole);
    }
  }

  /// The axis along which a load is contiguous, if its address jumps along `symbol`.
  std::optional<int> crossingAxis(const Probe::Load& load, const Expr& symbol) const {
    const Expr offset = offsetOf(load);
    if (!space_.dependsOn({offset}, symbol) || isNear(strideAlong(offset, symbol)))
      return std::nullopt;
    for (int axis = axes_.size(); axis-- > 0;)
      if (strideAlong(offset, axes_[axis]) == 1) return axis;
    return std::nullopt;
  }

  void moveAxis(int axis, size_t place) {
    std::vector<int>& order = fused_.store.order;
    std::erase(order, axis);
    order.insert(order.begin() + place, axis);
  }

  void stageTransposedLoads(const Probe& probe) {
    constexpr int kShortestSide = 16, kMostTiles = 2;
    const auto isShort = [&](const Expr& side) { return provablyAtMost(side, kShortestSide - 1); };
    if (shape_.size() < 2 || isShort(shape_.back())) return;
    if (!exactDiv(shape_.back(), schedule_.buffers[fused_.store.buffer].elementsPerUnit())) return;
    const std::set<std::string> coordinates = space_.symbolsOf(axes_);
    std::optional<int> chosen;
    for (const Probe::Load& load : probe.loads) {
      const auto axis = crossingAxis(load, axes_.back());
      if (!axis || isShort(shape_[*axis]) || axis != chosen.value_or(*axis) ||
          fused_.staged.size() == kMostTiles || schedule_.homes.contains(load.value) ||
          schedule_.buffers[load.buffer].bits() * (fused_.staged.size() + 1) > 64 ||
          !std::ranges::includes(coordinates, space_.symbolsOf(load.index)))
        continue;
      chosen = axis;
      fused_.staged.push_back({load.value, load.index, axes_});
    }
    if (!chosen) return;
    moveAxis(*chosen, shape_.size() - 2);
    fused_.store.columns = shape_.back();
  }

  /// Puts last the axes that reductions do not depend on, so that those who share one are adjacent.
  void chooseOrder(const Probe& probe) {
    std::vector<int> dependents(axes_.size());
    bool areShort = true;
    for (const Probe::Reduction& reduction : probe.reductions) {
      areShort &= provablyAtMost(reduction.extent, kLongestSerialReduction);
      for (size_t axis = 0; axis < axes_.size(); ++axis)
        dependents[axis] += space_.dependsOn(reduction.row(), axes_[axis]);
    }
    std::vector<int> order = fused_.store.order;
    std::ranges::stable_sort(order, std::greater(), [&](int axis) {
      return shape_[axis] == 1 ? INT32_MAX : dependents[axis];
    });
    const auto innermost = std::ranges::find_if(axes_.rbegin(), axes_.rend(), &Expr::hasIndex);
    if (innermost == axes_.rend() || (axes_[order.back()] != *innermost && !areShort)) return;
    fused_.store.order = order;
    if (!areShort) return;

    const Expr& position = probe.reductions[0].position;
    const auto runsAlong = [&](const Probe::Load& load) {
      return load.index.size() > 1 && isNear(strideAlong(offsetOf(load), position));
    };
    if (std::ranges::any_of(probe.loads, runsAlong)) return;
    const size_t rowAxes = std::ranges::count_if(
        order, [&](int axis) { return shape_[axis] == 1 || dependents[axis]; });
    for (const Probe::Load& load : probe.loads) {
      if (const auto axis = crossingAxis(load, position); axis && dependents[*axis]) {
        moveAxis(*axis, rowAxes - 1);
        fused_.acrossRows = true;
        return;
      }
    }
  }

  /// A loop over elements: the store's own, or a reduction's. It runs `times` times in all.
  struct Frame {
    Expr position, extent, times;
    /// Lengths of runs of positions that may share a reduction.
    std::vector<Expr> periods;
    /// How many reductions it is inside of, its own included.
    int nesting = 0;
    /// The reduction whose loop it is, and how many others each of its elements needs.
    const Probe::Reduction* reduction = nullptr;
    int inner = 0;
  };

  Expr periodOf(const Probe::Reduction& reduction, const Frame& frame, const Expr& results) const {
    std::vector<Expr> candidates = frame.periods;
    if (const auto ratio = exactDiv(frame.times * frame.extent, results))
      candidates.push_back(*ratio);
    candidates.push_back(reduction.extent);
    Expr best = 1;
    for (const Expr& period : candidates)
      if (exactDiv(frame.extent, period) && exactDiv(period, best) &&
          space_.isConstantOverRuns(reduction.row(), frame.position, period))
        best = period;
    return best;
  }

  /// Returns a value that would be reduced many times over, or that would starve the GPU of rows.
  std::optional<ValueId> cutRows() {
    Store& store = fused_.store;
    std::vector<Frame> frames = {{space_.fresh(fused_.count), fused_.count, 1, {1}}};
    for (const int axis : std::views::reverse(store.order))
      frames[0].periods.push_back(frames[0].periods.back() * shape_[axis]);
    const Probe probe(schedule_, loops_, space_, store,
                      store.indexAt(schedule_.kernel, frames[0].position));
    if (probe.obstacle) return probe.obstacle;

    std::vector<std::pair<const Probe::Reduction*, Expr>> outermost;
    for (const Probe::Reduction& reduction : probe.reductions) {
      size_t depth = frames.size() - 1;
      while (depth > 0 && !space_.dependsOn(reduction.row(), frames[depth].position)) --depth;
      const Frame frame = frames[depth];
      const Shape& shape = schedule_.kernel.typeOf(reduction.value).shape;
      const Expr results = countOf(std::span(shape).first(shape.size() - 1));
      const Expr period = periodOf(reduction, frame, results);
      const Expr times = frame.times * *exactDiv(frame.extent, period);
      const bool isWorthIt = isWorthFusing(reduction, frame, period, times, results);
      if ((!isWorthIt || frame.nesting == kDeepestNesting) && !isOwn(reduction))
        return reduction.owner;
      if (depth == 0) outermost.emplace_back(&reduction, period);
      if (depth > 0 && ++frames[depth].inner > kMostNested &&
          frame.reduction->owner == frame.reduction->value) {
        // Reductions of one row share a frame, so the first one's operand may be stored already.
        const ValueId operand = schedule_.kernel.definerOf(frame.reduction->value).operands[0];
        if (!schedule_.inMemory.contains(operand)) return operand;
      }
      if (std::ranges::find(frames, reduction.position, &Frame::position) == frames.end())
        frames.push_back(
            {reduction.position, reduction.extent, times, {}, frame.nesting + 1, &reduction});
    }

    for (const auto& [reduction, period] : outermost)
      if (exactDiv(period, store.columns)) store.columns = period;
    for (const auto& [reduction, period] : outermost) {
      if (period == store.columns) {
        fused_.reduced = maxOf(fused_.reduced.value_or(0), reduction->extent);
      } else if (!isPowerOfTwo(period) || !exactDiv(store.columns, period)) {
        if (!provablyAtMost(reduction->extent, kTrivialExtent) && !isOwn(*reduction))
          return reduction->owner;
      } else if (const auto weight = exactDiv(reduction->extent, period);
                 weight && isPowerOfTwo(*weight)) {
        store.weight = std::max<int64_t>(
            store.weight, std::min<int64_t>(weight->offset(), kLongestSerialReduction));
      }
    }
    return std::nullopt;
  }

  bool isOwn(const Probe::Reduction& reduction) const {
    return fused_.store.defines && reduction.owner == fused_.store.value;
  }

  bool isWorthFusing(const Probe::Reduction& reduction, const Frame& frame, const Expr& period,
                     const Expr& times, const Expr& results) {
    const Op& op = schedule_.kernel.definerOf(reduction.value);
    fused_.ordered |= op.kind == OpKind::CumSum || op.attributes->ordered;
    if (op.kind == OpKind::CumSum &&
        (period != reduction.extent || reduction.index.back() != floorMod(frame.position, period)))
      return false;
    if (provablyAtMost(reduction.extent, kTrivialExtent))
      return provablyAtMost(period, kLongestRow);
    // Those who share it would bring the parts back into one workgroup.
    if (period != 1 && isOfShortParts(schedule_.kernel, op.operands[0])) return false;
    // So would a whole row's reduction that each part needs, with too few registers for both.
    if (fused_.store.defines && isOfShortParts(schedule_.kernel, fused_.store.value) &&
        !provablyAtMost(reduction.extent, kLongestRowOfParts))
      return false;
    const bool isRepeated = !provablyAtMost(times, results * 2);
    const bool makesRowsTooLong =
        !provablyAtMost(period, kLongestRow / 8) && !provablyAtMost(period, reduction.extent * 4);
    return !isRepeated && !makesRowsTooLong;
  }

  const Schedule& schedule_;
  const LoopNest& loops_;
  const Shape& shape_;
  Fused fused_;
  IndexSpace space_;
  Index axes_;
};

}  // namespace

std::variant<Fused, ValueId> fuse(const Schedule& schedule, const LoopNest& loops, Store store) {
  return Fuser(schedule, loops, std::move(store)).run();
}

Expr countOnce(const Expr& a, const Expr& b, const Expr& whole) {
  const bool coversAll = a == whole || b == whole || typicalValue(whole) < typicalValue(a + b);
  return coversAll ? whole : a + b;
}

bool writesWholeBytes(const Schedule& schedule, const LoopNest& loops, const Store& store) {
  const Buffer& buffer = schedule.buffers[store.buffer];
  const int unit = buffer.elementsPerUnit();
  if (unit == 1) return true;
  const Expr count = schedule.kernel.typeOf(store.value).count();
  const auto isReshape = [&](const Hop& hop) {
    return schedule.kernel[hop.op].kind == OpKind::Reshape;
  };
  // A store of the whole buffer in its own order may end in a part of a unit: the rest is padding.
  if (std::ranges::all_of(store.path, isReshape) && std::ranges::is_sorted(store.order))
    return true;
  if (!exactDiv(count, unit)) return false;

  IndexSpace space;
  const Expr within = space.fresh(unit);
  const Index index =
      store.indexAt(schedule.kernel, space.fresh(floorDiv(count, unit)) * unit + within);
  const Expr start =
      buffer.offsetOf(Probe(schedule, loops, space, store, index).destination) - within;
  return !space.dependsOn({start}, within) && start.knownFactor() % unit == 0;
}

bool changesNothing(const Schedule& schedule, const LoopNest& loops, const Store& store) {
  if (store.defines) return false;
  const Kernel& kernel = schedule.kernel;
  IndexSpace space;
  Index index;
  for (const Expr& dimension : kernel.typeOf(store.value).shape)
    index.push_back(space.fresh(dimension));
  Read read{store.value, index};
  while (kernel.definerOf(read.value).kind != OpKind::Input &&
         !schedule.homes.contains(read.value)) {
    const Op& op = kernel.definerOf(read.value);
    if (op.info().opClass != OpClass::Movement || isGather(op) || op.kind == OpKind::Scatter)
      return false;
    std::vector<Read> reads = readsOf(kernel, op, read.index, space);
    if (reads.size() != 1) return false;
    read = std::move(reads[0]);
  }
  const Shape& shape = schedule.buffers[store.buffer].shape;
  return schedule.inMemory.at(read.value) == store.buffer &&
         linearize(schedule.placeOf(read.value, read.index), shape) ==
             linearize(Probe(schedule, loops, space, store, index).destination, shape);
}

}  // namespace stc
