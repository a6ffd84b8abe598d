// Warp specialization. The transfers of a domain's loops go to a producer, which has its own copy
// of those loops. Each stage has two signals, so that no barrier holds the waves in step:
//
//   producer:    loop i:  await empty[i];  transfer to stage i, which ends a phase of full[i]
//   the others:  loop i:  await full[i];   use stage i;  arrive at empty[i]
#include <algorithm>
#include <bit>
#include <ranges>

#include "backend/tile/needs.h"
#include "backend/tile/passes.h"
#include "backend/tile/renamer.h"

namespace stc::tile {
namespace {

using Ops = std::vector<Op>;

class Specializer {
 public:
  explicit Specializer(Domain& domain) : domain_(domain) {}

  /// False if the producer would need what only the others can compute.
  bool run() {
    Ops own = divide(domain_.body, 0, /*isTop=*/true), common = takeCommon();
    if (!isPossible_) return false;
    Op producer = Renamer(domain_)(Op{.kind = Kind::Producer, .body = std::move(own)});
    std::ranges::move(arms_, std::back_inserter(common));
    common.push_back(std::move(producer));
    std::ranges::move(domain_.body, std::back_inserter(common));
    domain_.body = std::move(common);
    removeDeadOps(domain_.body);
    return true;
  }

 private:
  /// Takes the transfers out of `ops`, and gives the producer's version of those. `round` counts
  /// how often they have run before.
  Ops divide(Ops& ops, const Expr& round, bool isTop = false) {
    Ops own;
    for (Op& op : std::views::reverse(ops)) {
      if (anyOp(op.body, &Op::isTransfer)) {
        own.push_back(divideLoop(op, round));
      } else if (isOfProducer(op) || (!isTop && needs_.includeOutputOf(op))) {
        isPossible_ &= isOfProducer(op) || (!op.info().hasEffect && op.shared.empty() &&
                                            domain_.digitsOf(op, kWarpSize).empty());
        own.push_back(op);
      } else {
        isPossible_ &= op.kind != Kind::Store || own.empty();
        continue;
      }
      needs_.addInputsOf(own.back());
    }
    std::erase_if(ops, [&](const Op& op) { return isOfProducer(op); });
    std::ranges::reverse(own);
    return own;
  }

  bool isOfProducer(const Op& op) const {
    return op.isTransfer() || (op.kind == Kind::Await && empties_.contains(op.shared[0].buffer));
  }

  Op divideLoop(Op& loop, const Expr& round) {
    const bool isPipeline = std::ranges::any_of(loop.body, &Op::isTransfer);
    // A stage's number follows from the counters only if each round is as long as the others.
    isPossible_ &= round == 0 || !loop.iterations().hasIndex();
    const Expr number = !isPipeline && provablyAtMost(loop.iterations(), 1)
                            ? round
                            : round * loop.iterations() + loop.symbols[0];
    if (isPipeline) addHandovers(loop, number);
    Op own{.kind = Kind::Loop,
           .flags = loop.flags & kRuns,
           .ahead = isPipeline ? loop.stages - 1 : 0,
           .symbols = loop.symbols,
           .body = divide(loop.body, number)};
    own.body.push_back({Kind::Yield});
    isPossible_ &= !needs_.includeOutputOf({.results = loop.results}) &&
                   !needs_.includeOutputOf({.results = loop.arguments});
    return own;
  }

  int addSignals(int count, int arrivals) {
    const int buffer = static_cast<int>(domain_.shared.size());
    domain_.shared.push_back({Element::I64, {Digits::memory(1, std::bit_ceil<unsigned>(count))}});
    arms_.push_back({.kind = Kind::Arm, .expr = count, .shared = {{buffer}}, .arrivals = arrivals});
    return buffer;
  }

  /// Adds both roles' waits and arrivals to the loop, for `divide` to part.
  void addHandovers(Op& loop, const Expr& number) {
    const int stages = std::max(loop.stages, 1);
    const int full = addSignals(stages, 1), empty = addSignals(stages, domain_.threads / kWarpSize);
    empties_.insert(empty);
    // No workgroup lives to fill 2^31 stages.
    Ops body;
    const Expr stage = named(domain_, body, number, INT32_MAX - stages);
    const Op await = awaitOf(full, stages, stage);

    Ops transfers;
    std::unordered_set<int> filled;
    for (Op& op : loop.body) {
      if (!op.isTransfer()) continue;
      filled.insert(op.shared[0].buffer);
      domain_.shared[op.shared[0].buffer].stages = stages;
      op.shared.push_back(await.shared[0]);
    }
    setStage(loop.body, filled, stage);
    const bool overlaps = !overlappedSlots(loop).empty();
    for (Op& op : loop.body) (op.isTransfer() ? transfers : body).push_back(std::move(op));

    const auto names = [&](const Op& op) {
      return std::ranges::any_of(
          op.shared, [&](const Access& access) { return filled.contains(access.buffer); });
    };
    const auto reads = [&](const Op& op) { return names(op) || anyOp(op.body, names); };
    body.insert(std::ranges::find_if(body, reads), await);
    // Dots that overlap are known to be done only at the end of the next iteration.
    Op arrive{.kind = Kind::Arrive,
              .shared = {{empty, floorMod(stage + overlaps * (stages - 1), stages)}}};
    require(arrive.guard, stage - overlaps);
    const auto last = std::ranges::find_if(std::views::reverse(body), reads);
    body.insert(overlaps || last == body.rend() ? body.end() - 1 : last.base(), std::move(arrive));

    // A signal that is new counts as having ended the phase before its first.
    transfers.insert(transfers.begin(), awaitOf(empty, stages, stage + stages));
    body.insert(body.end() - 1, transfers.begin(), transfers.end());
    loop.body = std::move(body);
  }

  /// What the producer needs from outside its loops, all threads compute before they part.
  Ops takeCommon() {
    Ops common, rest;
    std::unordered_set<int> fetched;
    for (Op& op : std::views::reverse(domain_.body)) {
      const bool isNeeded = op.kind == Kind::Share ? fetched.contains(op.shared[0].buffer)
                                                   : !op.hasBody() && needs_.includeOutputOf(op);
      isPossible_ &= !needs_.includeOutputOf({.results = op.results}) ||
                     (!op.hasBody() && op.kind != Kind::Dot);
      if (isNeeded) needs_.addInputsOf(op);
      if (isNeeded && op.kind == Kind::Fetch) fetched.insert(op.shared[0].buffer);
      (isNeeded ? common : rest).push_back(std::move(op));
    }
    domain_.body.assign(std::move_iterator(rest.rbegin()), std::move_iterator(rest.rend()));
    std::ranges::reverse(common);
    return common;
  }

  Domain& domain_;
  /// The producer's.
  Needs needs_;
  Ops arms_;
  std::unordered_set<int> empties_;
  bool isPossible_ = true;
};

}  // namespace

void specialize(Domain& domain, const Launch& /*launch*/) {
  if (!domain.isSpecialized || !anyOp(domain.body, &Op::isTransfer)) return;
  Domain divided = domain;
  if (Specializer(divided).run()) domain = std::move(divided);
}

}  // namespace stc::tile
