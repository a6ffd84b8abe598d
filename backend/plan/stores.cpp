#include "backend/plan/stores.h"

#include <algorithm>
#include <numeric>

#include "backend/plan/fusion.h"

namespace stc {
namespace {

/// Each piece is code of its own, and nested concats of one value double them at every level.
constexpr int kMaxPeels = 256;

class Peeler {
 public:
  Peeler(const Schedule& schedule, const LoopNest& loops)
      : schedule_(schedule), kernel_(schedule.kernel), loops_(loops) {}

  Store whole(ValueId value, size_t buffer, std::vector<Hop> path, bool defines) const {
    Store store{value, buffer, std::move(path), defines,
                std::vector<int>(kernel_.typeOf(value).rank())};
    std::iota(store.order.begin(), store.order.end(), 0);
    return store;
  }

  Phases peel(const Store& store) {
    if (kernel_.typeOf(store.value).count() == 0 || changesNothing(schedule_, loops_, store))
      return {};
    const OpId id = kernel_.values[indexOf(store.value)].definer;
    const Op& op = kernel_[id];
    const auto inner = [&](size_t operand, bool moves = true) {
      std::vector<Hop> path = store.path;
      if (moves) path.insert(path.begin(), {id, operand});
      return peel(whole(op.operands[operand], store.buffer, std::move(path), false));
    };
    if (!store.defines && (schedule_.inMemory.contains(store.value) || ++peels_ > kMaxPeels))
      return {{store}};

    Phases phases;
    if (op.kind == OpKind::Reshape || (op.kind == OpKind::Transpose && reduces(store))) {
      phases = inner(0);
    } else if (op.kind == OpKind::Scatter && !store.scatters(kernel_)) {
      phases = inner(0, /*moves=*/false);
      if (kernel_.typeOf(op.operands[0]).count() != 0)
        std::ranges::move(inner(2), std::back_inserter(phases));
    } else if (op.kind == OpKind::Concat) {
      for (size_t operand = 0; operand < op.operands.size(); ++operand)
        merge(phases, inner(operand));
    } else {
      return {{store}};
    }
    const auto isWhole = [&](const Store& piece) {
      return writesWholeBytes(schedule_, loops_, piece);
    };
    const bool packs = std::ranges::all_of(
        phases, [&](const auto& phase) { return std::ranges::all_of(phase, isWhole); });
    return packs ? phases : Phases{{store}};
  }

 private:
  static void merge(Phases& phases, const Phases& more) {
    phases.resize(std::max(phases.size(), more.size()));
    for (size_t i = 0; i < more.size(); ++i)
      std::ranges::copy(more[i], std::back_inserter(phases[i]));
  }

  /// Without a reduction, a transpose is better left to the loads, where it can be staged.
  bool reduces(const Store& store) const {
    IndexSpace space;
    Index index;
    for (const Expr& dimension : kernel_.typeOf(store.value).shape)
      index.push_back(space.fresh(dimension));
    const Probe probe(schedule_, loops_, space, store, index);
    return !probe.reductions.empty() || !probe.products.empty();
  }

  const Schedule& schedule_;
  const Kernel& kernel_;
  const LoopNest& loops_;
  int peels_ = 0;
};

}  // namespace

Phases storesOf(const Schedule& schedule, const LoopNest& loops, ValueId value, size_t buffer,
                bool defines) {
  Peeler peeler(schedule, loops);
  const bool isAtHome = defines && schedule.homes.contains(value);
  return peeler.peel(peeler.whole(
      value, buffer, isAtHome ? schedule.homes.at(value) : std::vector<Hop>(), defines));
}

}  // namespace stc
