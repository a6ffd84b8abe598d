// Software pipelining. What a loop shares or prefetches, it makes some iterations early:
//
//   make the first `ahead` tiles
//   loop i:  start the loads for tile i + ahead;  use tile i;  finish tile i + ahead
//
// The transfers to a stage complete a phase of that stage's signal, which the loop awaits.
#include <algorithm>
#include <bit>
#include <ranges>

#include "backend/tile/needs.h"
#include "backend/tile/passes.h"
#include "backend/tile/renamer.h"

namespace stc::tile {
namespace {

using Ops = std::vector<Op>;

void append(Ops& ops, Ops more) { std::ranges::move(more, std::back_inserter(ops)); }

/// Takes out the ops that `isWanted`, together with those that they need.
template <class Predicate>
Ops extractSlice(Ops& ops, Predicate isWanted) {
  Needs needs;
  Ops slice, rest;
  for (Op& op : std::views::reverse(ops)) {
    const bool belongs = isWanted(op) || needs.includeOutputOf(op);
    if (belongs) needs.addInputsOf(op);
    (belongs ? slice : rest).push_back(std::move(op));
  }
  std::ranges::reverse(slice);
  std::ranges::reverse(rest);
  ops = std::move(rest);
  return slice;
}

Op hold(std::vector<Tile> tiles, bool orders) {
  return {.kind = Kind::Hold, .operands = std::move(tiles), .flags = orders ? kOrders : 0U};
}

/// With no stage to spare, an iteration's copies can at least be under way together.
Op withCopiesFirst(Op loop, const Ops& early) {
  std::unordered_set<int> buffers;
  for (const Op& op : early)
    if (op.kind == Kind::Copy) buffers.insert(op.shared[0].buffer);
  Ops body = extractSlice(loop.body, [&](const Op& op) {
    return op.kind == Kind::Copy && buffers.contains(op.shared[0].buffer);
  });
  append(body, std::move(loop.body));
  loop.body = std::move(body);
  loop.stages = 0;
  return loop;
}

class Pipeliner {
 public:
  Pipeliner(Domain& domain, Op loop)
      : domain_(domain),
        loop_(std::move(loop)),
        counter_(loop_.symbols[0]),
        iterations_(loop_.iterations()) {}

  Ops run() {
    const Op unchanged = loop_;
    findEarly();
    if (early_.empty() && !std::ranges::count(loop_.body, Kind::Arrive, &Op::kind))
      return {unchanged};
    if (loop_.stages == 1 && std::ranges::count(early_, Kind::Copy, &Op::kind))
      return {withCopiesFirst(unchanged, early_)};
    // Accumulators that stay with an asynchronous dot keep one more stage in use. An issue can go
    // on into the next iteration only if that has another signal.
    const auto takesTurns = [&](const Op& op) {
      return op.kind == Kind::Issue && domain_.shared[op.shared[0].buffer].layout[0].count() > 1;
    };
    const bool leavesSums = std::ranges::any_of(loop_.body, takesTurns) &&
                            !std::ranges::count(loop_.body, Kind::Collect, &Op::kind);
    const bool overlaps =
        leavesSums || anyOp(loop_.body, [&](const Op& op) {
          return op.mayOverlap() && std::ranges::count(loop_.arguments, op.operands[0]);
        });
    loop_.ahead = std::max(loop_.stages - 1 - overlaps, 1);
    loop_.flags |= kRuns;
    if (leavesSums && loop_.stages >= loop_.ahead + 2) awaitLater();

    Ops ops;
    if (std::ranges::any_of(early_, &Op::isTransfer)) {
      signals_ = domain_.shared.size();
      domain_.shared.push_back(
          {Element::I64, {Digits::memory(1, std::bit_ceil<unsigned>(loop_.stages))}});
      ops.push_back({.kind = Kind::Arm, .expr = loop_.stages, .shared = {{*signals_}}});
    }
    for (int i = 0; i < loop_.ahead; ++i) append(ops, produce(i, i, loop_.operands));
    rewriteBody();
    return guarded(std::move(ops), unchanged);
  }

 private:
  /// Takes out of the body the shares, copies and prefetches that depend on nothing but the counter
  /// and global memory.
  void findEarly() {
    std::unordered_set<Tile> late(loop_.arguments.begin(), loop_.arguments.end());
    std::unordered_set<std::string> lateSymbols;
    std::unordered_set<const Op*> ends;
    for (const Op& op : loop_.body) {
      bool isLate =
          op.kind == Kind::Fetch || op.kind == Kind::Dot || op.kind == Kind::Collect ||
          op.kind == Kind::Loop ||
          std::ranges::any_of(op.operands, [&](Tile tile) { return late.contains(tile); });
      for (const Expr* expr : op.expressions())
        forEachSymbol(*expr,
                      [&](const Atom& symbol) { isLate |= lateSymbols.contains(symbol.name); });
      if (isLate) {
        late.insert(op.results.begin(), op.results.end());
        for (const Expr& symbol : op.symbols) lateSymbols.insert(symbol.asAtom()->name);
      } else if (op.fillsShared() || op.kind == Kind::Prefetch) {
        ends.insert(&op);
      }
    }

    Needs needs;
    Ops rest;
    for (const Op& op : std::views::reverse(loop_.body)) {
      if (!ends.contains(&op)) rest.push_back(op);
      if (!ends.contains(&op) && !needs.includeOutputOf(op)) continue;
      needs.addInputsOf(op);
      early_.push_back(op);
    }
    std::ranges::reverse(early_);
    loop_.body.assign(rest.rbegin(), rest.rend());
    removeDeadOps(loop_.body);
  }

  /// An iteration awaits the products of the one before. Four ahead has the same signal and parity,
  /// and a signal that is new counts as having ended such a phase.
  void awaitLater() {
    for (Op& op : loop_.body)
      if (op.kind == Kind::Await) op = awaitOf(op.shared[0].buffer, 2, counter_ + 3);
  }

  /// A copy of the early ops for another iteration. Adds what they prefetch to `prefetched`.
  Ops produce(const Expr& iteration, const Expr& stage, std::vector<Tile>& prefetched) {
    Ops ops, transfers;
    // Past the end, the last tile is made again. That keeps branches out of the loop.
    const Expr clamped =
        iteration == 0 ? 0 : named(domain_, ops, minOf(iteration, iterations_ - 1), iterations_);
    Renamer rename(domain_);
    for (const Op& early : early_) {
      rename.bind(counter_, early.isTransfer() ? iteration : clamped);
      Op op = rename(early);
      // Nothing would await a transfer past the end.
      if ((op.isTransfer() || (op.global && loop_.has(kLoadsOnce))) && iteration != 0)
        require(op.guard, iterations_ - 1 - iteration);
      for (Access& access : op.shared) access.stage = stage;
      if (op.isTransfer()) op.shared.push_back(awaitOf(*signals_, loop_.stages, stage).shared[0]);
      if (op.kind == Kind::Prefetch)
        prefetched.push_back(op.operands[0]);
      else
        (op.isTransfer() ? transfers : ops).push_back(std::move(op));
    }
    // Adjacent transfers are one arrival at their signal.
    append(ops, std::move(transfers));
    return ops;
  }

  void rewriteBody() {
    Ops body, rest = std::move(loop_.body);
    Op yield = std::move(rest.back());
    rest.pop_back();
    const std::vector<Tile> carried = yield.operands;

    // Dividing 64 bits by three is slow, and no buffer holds 2^31 tiles.
    const bool countsCheaply =
        std::has_single_bit<unsigned>(loop_.stages) || provablyAtMost(iterations_, INT32_MAX);
    const Expr stage =
        countsCheaply ? counter_ : named(domain_, body, counter_, INT32_MAX - loop_.stages);
    const bool shares = giveStages(rest, stage);
    Ops next = produce(counter_ + loop_.ahead, stage + loop_.ahead, yield.operands);

    const auto computes = [](const Op& op) {
      return op.kind != Kind::Let && op.kind != Kind::Load;
    };
    const auto firstComputing = std::ranges::find_if(rest, computes);
    std::move(rest.begin(), firstComputing, std::back_inserter(body));
    rest.erase(rest.begin(), firstComputing);
    append(body, extractSlice(next, [](const Op& op) { return op.kind == Kind::Load; }));

    // Left alone, LLVM sinks each load to its first use, where nothing hides its latency.
    std::vector<Tile> loaded;
    for (const Op& op : body)
      if (op.kind == Kind::Load) loaded.push_back(op.results[0]);
    body.push_back(hold(loaded, shares));
    append(body, extractSlice(next, std::mem_fn(&Op::isTransfer)));
    append(body, extractSlice(next, [](const Op& op) { return op.kind == Kind::Copy; }));
    if (signals_) body.push_back(awaitOf(*signals_, loop_.stages, stage));
    const bool isAsync = anyOp(rest, &Op::readsAsync);
    // A chain's last product needs the most registers, so the loaded tiles leave theirs before it.
    const auto last = std::ranges::find_if(std::views::reverse(rest), &Op::isAsyncDot);
    if (last != rest.rend() && !last->mayOverlap() && loop_.stages > loop_.ahead) {
      const auto first = std::find_if_not(last, rest.rend(), std::mem_fn(&Op::isAsyncDot)).base();
      rest.insert(first, std::move_iterator(next.begin()), std::move_iterator(next.end()));
      next.clear();
    }
    append(body, std::move(rest));
    if (shares && !isAsync) body.push_back(hold(carried, true));
    append(body, std::move(next));
    body.push_back(std::move(yield));
    loop_.body = std::move(body);
  }

  /// Makes the body read what an earlier iteration made. Returns whether any is in shared memory.
  bool giveStages(Ops& body, const Expr& stage) {
    std::unordered_set<int> staged;
    for (const Op& op : early_) {
      for (const Access& access : op.shared) {
        staged.insert(access.buffer);
        domain_.shared[access.buffer].stages = loop_.stages;
      }
      if (op.kind != Kind::Prefetch) continue;
      ensure(loop_.ahead == 1, "registers hold one tile ahead");
      loop_.arguments.push_back(op.results[0]);
      loop_.results.push_back(domain_.add(domain_[op.results[0]]));
    }
    setStage(body, staged, stage);
    return !staged.empty();
  }

  /// The first tiles exist only if the loop runs, so it all goes in a loop that runs at most once.
  Ops guarded(Ops ops, const Op& unchanged) {
    if (provablyAtMost(1, iterations_)) {
      ops.push_back(std::move(loop_));
      return ops;
    }
    Op outer{.kind = Kind::Loop,
             .operands = unchanged.operands,
             .results = unchanged.results,
             .symbols = {newSymbol(domain_, minOf(iterations_, 1))}};
    Op yield{Kind::Yield};
    for (size_t i = 0; i < outer.results.size(); ++i) {
      outer.arguments.push_back(domain_.add(domain_[outer.results[i]]));
      yield.operands.push_back(loop_.results[i] = domain_.add(domain_[outer.results[i]]));
    }
    outer.body = std::move(ops);
    outer.body.push_back(std::move(loop_));
    outer.body.push_back(std::move(yield));
    return {std::move(outer)};
  }

  Domain& domain_;
  Op loop_;
  Expr counter_, iterations_;
  Ops early_;
  /// A shared buffer with an mbarrier for each stage.
  std::optional<int> signals_;
};

/// Outer loops come first, or they would take an inner one's first tiles for their own.
void pipelineLoops(Domain& domain, Ops& ops) {
  for (Op& op : std::exchange(ops, {})) {
    // What a loop loads early must not change in it.
    const bool isDue = op.stages > 0 && op.ahead == 0 &&
                       !anyOp(op.body, [](const Op& own) { return own.kind == Kind::Store; });
    if (isDue)
      append(ops, Pipeliner(domain, std::move(op)).run());
    else
      ops.push_back(std::move(op));
  }
  for (Op& op : ops) pipelineLoops(domain, op.body);
}

}  // namespace

void pipeline(Domain& domain, const Launch& /*launch*/) { pipelineLoops(domain, domain.body); }

}  // namespace stc::tile
