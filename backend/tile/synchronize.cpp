// Puts a barrier before each access that another thread's earlier one conflicts with, and a wait
// before the use of whatever is asynchronous.
#include <algorithm>
#include <set>

#include "backend/tile/passes.h"

namespace stc::tile {
namespace {

using Ops = std::vector<Op>;

/// A direct one is ordered as a `share` is.
bool isCopy(const Op& op) { return op.kind == Kind::Copy && !op.has(kDirect); }

Op wait(std::vector<Tile> accumulators, int pending) {
  return {.kind = Kind::Wait, .operands = std::move(accumulators), .pending = pending};
}

std::vector<Tile> pick(const std::vector<Tile>& tiles, const std::vector<size_t>& slots) {
  std::vector<Tile> picked;
  for (const size_t slot : slots) picked.push_back(tiles[slot]);
  return picked;
}

/// Whether no later copy goes to the same stage before something else uses shared memory.
bool endsGroup(const Domain& domain, const Ops& ops, size_t position) {
  const auto stageOf = [&](const Op& op) {
    return std::pair(op.shared[0].stage, domain.shared[op.shared[0].buffer].stages);
  };
  for (const Op& later : std::span(ops).subspan(position + 1))
    if (later.kind == Kind::Loop ||
        (!later.shared.empty() && later.kind != Kind::Share && later.kind != Kind::Transfer))
      return !isCopy(later) || stageOf(later) != stageOf(ops[position]);
  return true;
}

/// The copies to one stage are a group. `overlapped` are the results of the dots that need only be
/// done by the same place in the next iteration.
void addWaits(const Domain& domain, Ops& ops, const Op* loop = nullptr,
              const std::vector<Tile>& overlapped = {}) {
  const auto isEarlyCopy = [&](const Op& op) {
    return isCopy(op) && domain.shared[op.shared[0].buffer].stages > 1;
  };
  bool awaitsStage = loop && loop->ahead > 0 && std::ranges::any_of(ops, isEarlyCopy);
  Ops old = std::exchange(ops, {});
  for (size_t i = 0; i < old.size(); ++i) {
    const bool commits = isCopy(old[i]) && endsGroup(domain, old, i);
    if (!old[i].shared.empty() && std::exchange(awaitsStage, false))
      ops.push_back(wait({}, loop->ahead - 1));
    Op& op = ops.emplace_back(std::move(old[i]));
    Ops after;
    if (commits) after.push_back({Kind::Commit});
    if (commits && !isEarlyCopy(op)) after.push_back(wait({}, 0));
    const bool isContinued = op.isAsyncDot() && i + 1 < old.size() && old[i + 1].isAsyncDot() &&
                             old[i + 1].operands[0] == op.results[0];
    if (op.isAsyncDot() && !isContinued && !std::ranges::count(overlapped, op.results[0]))
      after.push_back(wait(op.results, 0));
    if (op.isAsyncDot() && !overlapped.empty() && op.results[0] == overlapped.back())
      after.push_back(wait(overlapped, static_cast<int>(overlapped.size())));
    if (op.kind == Kind::Loop) {
      const std::vector<size_t> slots = op.ahead > 0 ? overlappedSlots(op) : std::vector<size_t>();
      if (!slots.empty()) after.push_back(wait(pick(op.results, slots), 0));
      if (std::ranges::any_of(op.body, isEarlyCopy)) after.push_back(wait({}, 0));
      addWaits(domain, op.body, &op, pick(op.body.back().operands, slots));
    }
    std::ranges::move(after, std::back_inserter(ops));
  }
}

struct Use {
  int buffer;
  bool writes;
  /// Absent if it is not known in terms of the current iteration.
  std::optional<Expr> stage;

  bool operator==(const Use&) const = default;
};

/// The accesses since the last barrier that orders them.
struct Pending {
  std::vector<Use> shared;
  std::set<int> loaded, stored;
  bool usedTensorMemory = false, copiedDirectly = false;
  /// The shared buffers to which copies are under way. No barrier ends those.
  std::set<int> copied;

  void add(const Use& use) {
    if (!std::ranges::count(shared, use)) shared.push_back(use);
  }

  void merge(const Pending& other) {
    for (const Use& use : other.shared) add(use);
    usedTensorMemory |= other.usedTensorMemory;
    copiedDirectly |= other.copiedDirectly;
    copied.insert(other.copied.begin(), other.copied.end());
    loaded.insert(other.loaded.begin(), other.loaded.end());
    stored.insert(other.stored.begin(), other.stored.end());
  }
};

class Barriers {
 public:
  Barriers(const Domain& domain, const Launch& launch)
      : domain_(domain), launch_(launch), isAsync_(anyOp(domain.body, &Op::readsAsync)) {}

  /// A loop's body is gone through twice, the second time with what its end leaves pending.
  void add(Ops& ops, Pending& pending, bool followsBackEdges = true) const {
    Ops old = std::exchange(ops, {});
    for (auto next = old.begin(); next != old.end(); ++next) {
      Op& op = *next;
      // A barrier among the ops of one arrival would make two of it.
      const auto end = std::find_if_not(next + 1, old.end(),
                                        [&](const Op& other) { return signalTogether(op, other); });
      const bool isGlobal = conflictsInGlobal(op, pending);
      // A body that only some waves run cannot hold a barrier.
      const bool diverges = op.kind == Kind::Producer ||
                            (op.kind == Kind::Loop && !domain_.digitsOf(op.iterations()).empty());
      const auto conflicts = [&](const Op& own) { return conflictsInShared(own, pending); };
      if (isGlobal || (diverges ? anyOp(op.body, conflicts) : std::any_of(next, end, conflicts))) {
        if (ops.empty() || ops.back().kind != Kind::Barrier) ops.push_back({Kind::Barrier});
        if (isGlobal) ops.back().flags |= kGlobal;
        record(ops.back(), pending);
      }
      record(op, pending);
      if (op.kind == Kind::Loop) addToLoop(op, pending, followsBackEdges);
      ops.push_back(std::move(op));
    }
  }

 private:
  void addToLoop(Op& loop, Pending& pending, bool followsBackEdges) const {
    const Pending before = pending;
    add(loop.body, pending, followsBackEdges);
    // A stage that was counted in the loop means nothing in its next iteration, or after it.
    std::set<std::string> own = {loop.symbols[0].asAtom()->name};
    walk(loop.body, [&](const Op& op) {
      for (const Expr& symbol : op.symbols) own.insert(symbol.asAtom()->name);
    });
    for (Use& use : pending.shared) {
      bool isOwn = false;
      forEachSymbol(use.stage.value_or(0),
                    [&](const Atom& symbol) { isOwn |= own.contains(symbol.name); });
      if (isOwn) use.stage.reset();
    }
    if (followsBackEdges && !provablyAtMost(loop.iterations(), 1)) {
      Pending again = pending;
      add(loop.body, again, /*followsBackEdges=*/false);
    }
    if (!loop.has(kRuns) && !provablyAtMost(1, loop.iterations())) pending.merge(before);
  }

  static Use useOf(const Op& op, const Access& access) {
    return {access.buffer,
            op.kind == Kind::Arm || op.kind == Kind::Reserve ||
                (op.fillsShared() && &access == op.shared.data()),
            access.stage};
  }

  /// Gives a barrier a proxy fence if it follows a write that an asynchronous op may need.
  void record(Op& op, Pending& pending) const {
    if (op.kind == Kind::Barrier) {
      if (isAsync_ && std::ranges::any_of(pending.shared, &Use::writes)) op.flags |= kAsync;
      if (std::exchange(pending.copiedDirectly, false)) op.flags |= kDirect;
      pending.shared.clear();
      pending.usedTensorMemory = false;
    }
    pending.usedTensorMemory |= op.kind == Kind::Collect || op.kind == Kind::Deposit;
    pending.copiedDirectly |= op.kind == Kind::Copy && op.has(kDirect);
    if (op.has(kGlobal)) pending = {.copied = std::move(pending.copied)};
    // What a transfer writes, its signal orders.
    if (op.kind != Kind::Transfer)
      for (const Access& access : op.shared) pending.add(useOf(op, access));
    // A copy may write at any time until its wait, whatever barriers came between.
    if (isCopy(op)) pending.copied.insert(op.shared[0].buffer);
    if (op.kind == Kind::Wait && op.operands.empty()) {
      for (const int buffer : pending.copied) pending.add({buffer, true});
      if (op.pending == 0) pending.copied.clear();
    }
    if (!op.global) return;
    if (op.kind != Kind::Store) pending.loaded.insert(op.global->buffer);
    // Only a workspace is read back. A parameter is written once all that it held has been read.
    if (op.has(kContended) && launch_.buffers[op.global->buffer].role == Buffer::Role::Workspace)
      pending.stored.insert(op.global->buffer);
  }

  static bool conflictsInGlobal(const Op& op, const Pending& pending) {
    return op.global && (pending.stored.contains(op.global->buffer) ||
                         (op.has(kContended) && pending.loaded.contains(op.global->buffer)));
  }

  bool conflictsInShared(const Op& op, const Pending& pending) const {
    if (pending.usedTensorMemory && (op.kind == Kind::Issue || op.kind == Kind::Release))
      return true;
    return std::ranges::any_of(op.shared, [&](const Access& access) {
      const Use own = useOf(op, access);
      return std::ranges::any_of(pending.shared, [&](const Use& other) {
        return (own.writes || other.writes) && mayOverlap(own, other);
      });
    });
  }

  bool mayOverlap(const Use& a, const Use& b) const {
    const SharedBuffer &x = domain_.shared[a.buffer], &y = domain_.shared[b.buffer];
    if (a.buffer == b.buffer) {
      const auto distance = a.stage && b.stage ? (*a.stage - *b.stage).constant() : std::nullopt;
      return distance.value_or(0) % x.stages == 0;
    }
    for (int i = 0; i < x.stages; ++i)
      for (int j = 0; j < y.stages; ++j)
        if (const int distance = y.start + j * y.stride - x.start - i * x.stride;
            distance < x.bytes() && -distance < y.bytes())
          return true;
    return false;
  }

  const Domain& domain_;
  const Launch& launch_;
  bool isAsync_;
};

}  // namespace

void synchronize(Domain& domain, const Launch& launch) {
  if (domain.shared.empty() && !anyOp(domain.body, [](const Op& op) { return op.has(kContended); }))
    return;
  addWaits(domain, domain.body);
  Pending pending;
  Barriers(domain, launch).add(domain.body, pending);
}

}  // namespace stc::tile
