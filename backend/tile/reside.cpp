// The dots of a chain that tcgen05 does. Adjacent ones with the same sums become
//
//   deposit the sums, unless they are zeros;  issue;  await;  collect the sums
//
// Attention's weighted sums go round their loop, and only branches that seldom run look at them.
// Such sums stay in tensor memory, and those branches collect and deposit them.
#include <algorithm>
#include <bit>

#include "backend/tile/needs.h"
#include "backend/tile/passes.h"
#include "backend/tile/uses.h"

namespace stc::tile {
namespace {

using Ops = std::vector<Op>;

constexpr int kFewestColumns = 32, kMostColumns = 512;

bool isTensorDot(const Op& op) {
  return op.kind == Kind::Dot && op.instruction->family == Family::Tcgen05;
}

/// Where some sums are, and how the threads hold them.
struct Home {
  Tile address;
  Op dot;

  Op collect(Tile result) const {
    return {.kind = Kind::Collect,
            .operands = {address},
            .layouts = {dot.layouts[0]},
            .instruction = dot.instruction,
            .results = {result}};
  }
  Op deposit(Tile sums) const {
    return {.kind = Kind::Deposit,
            .operands = {address, sums},
            .layouts = {dot.layouts[0]},
            .instruction = dot.instruction};
  }
};

class Resider {
 public:
  explicit Resider(Domain& domain) : domain_(domain), base_(domain.add({Element::U32})) {
    walk(domain.body, [&](const Op& op) {
      if (op.kind == Kind::Constant && op.code == 0) zeros_.insert(op.results[0]);
    });
  }

  void run() {
    Ops body = std::move(domain_.body);
    rewrite(body, 0);
    const int word = addBuffer(Element::U32),
              columns = std::bit_ceil<unsigned>(std::max(kept_ + passing_, kFewestColumns));
    domain_.body = {{.kind = Kind::Reserve, .expr = columns, .shared = {{word}}}};
    for (const int signal : signals_)
      domain_.body.push_back({.kind = Kind::Arm, .expr = 1, .shared = {{signal}}});
    domain_.body.push_back(
        {.kind = Kind::Fetch, .shared = {{word}}, .layouts = {{Digits()}}, .results = {base_}});
    if (passingAddress_) addAddress(*passingAddress_, kept_);
    for (Ops* part : {&addresses_, &body})
      std::ranges::move(*part, std::back_inserter(domain_.body));
    domain_.body.push_back({.kind = Kind::Release, .operands = {base_}, .expr = columns});
    removeDeadOps(domain_.body);
  }

 private:
  /// `number` counts how often these ops have run before.
  void rewrite(Ops& ops, const Expr& number) {
    for (Op& op : std::exchange(ops, {})) {
      Ops after;
      if (anyOp(op.body, isTensorDot)) {
        for (size_t slot = op.arguments.size(); slot-- > 0;) keep(op, slot, ops, after);
        rewrite(op.body, provablyAtMost(op.iterations(), 1) ? number : op.symbols[0]);
      }
      ops.push_back(std::move(op));
      std::ranges::move(after, std::back_inserter(ops));
    }
    issue(ops, number);
  }

  int addBuffer(Element element) {
    domain_.shared.push_back({element, {Digits()}});
    return static_cast<int>(domain_.shared.size() - 1);
  }

  void addAddress(Tile address, int column) {
    const Tile offset = domain_.add({Element::U32});
    addresses_.push_back({.kind = Kind::Position, .expr = column, .results = {offset}});
    addresses_.push_back({.kind = Kind::Map, .operands = {base_, offset}, .results = {address}});
  }

  bool isBranchOfWaves(const Op& op) const {
    return op.kind == Kind::Loop && provablyAtMost(op.iterations(), 1) &&
           domain_.digitsOf(op.iterations()).lanes(kWarpSize).empty();
  }

  /// Takes a slot out of a loop, if a run of dots gives its next value, and at most a branch
  /// changes it before those.
  void keep(Op& loop, size_t slot, Ops& before, Ops& after) {
    Ops& body = loop.body;
    const Tile argument = loop.arguments[slot], next = body.back().operands[slot];
    const auto makerOf = [&](Tile tile) {
      return std::ranges::find_if(
          body, [&](const Op& op) { return std::ranges::count(op.results, tile); });
    };
    const auto last = makerOf(next);
    if (last == body.end() || !isTensorDot(*last) || usesOf(body, argument) != 1 ||
        std::ranges::count(body.back().operands, next) != 1 ||
        kept_ + last->instruction->columns > kMostColumns / 2)
      return;
    auto first = last;
    while (first != body.begin() && continues(first[-1], *first, body)) --first;
    const Tile start = first->operands[0];
    const auto branch = makerOf(start);
    const size_t inner = branch == body.end()
                             ? 0
                             : std::ranges::find(branch->results, start) - branch->results.begin();
    if (start != argument && (branch == body.end() || !isBranchOfWaves(*branch) ||
                              branch->operands[inner] != argument || usesOf(body, start) != 1))
      return;

    const Home home{domain_.add({Element::U32}), *last};
    addAddress(home.address, std::exchange(kept_, kept_ + last->instruction->columns));
    homes_.emplace(start, home.address);
    if (start != argument) {
      Ops& own = branch->body;
      own.insert(own.end() - 1, home.deposit(own.back().operands[inner]));
      const Tile sums = domain_.add(domain_[next]);
      replaceUses(own, branch->arguments[inner], sums);
      own.insert(own.begin(), home.collect(sums));
      dropSlot(*branch, inner);
    }
    for (Op& op : body) {
      if (!isBranchOfWaves(op) || usesOf(op.body, next) == 0) continue;
      const Tile sums = domain_.add(domain_[next]);
      replaceUses(op.body, next, sums);
      op.body.insert(op.body.begin(), home.collect(sums));
    }
    before.push_back(home.deposit(loop.operands[slot]));
    after.push_back(home.collect(loop.results[slot]));
    dropSlot(loop, slot);
  }

  static bool continues(const Op& earlier, const Op& later, const Ops& ops) {
    return isTensorDot(earlier) && isTensorDot(later) && later.operands[0] == earlier.results[0] &&
           usesOf(ops, earlier.results[0]) == 1;
  }

  /// Each run of dots has a signal of its own.
  void issue(Ops& ops, const Expr& number) {
    const Ops old = std::exchange(ops, {});
    for (size_t first = 0, end = 1; first < old.size(); first = end++) {
      const Op& dot = old[first];
      if (!isTensorDot(dot)) {
        ops.push_back(dot);
        continue;
      }
      while (end < old.size() && continues(old[end - 1], old[end], old)) ++end;
      const bool isKept = homes_.contains(dot.operands[0]),
                 adds = !zeros_.contains(dot.operands[0]);
      if (!isKept && !passingAddress_) passingAddress_ = domain_.add({Element::U32});
      if (!isKept) passing_ = std::max(passing_, dot.instruction->columns);
      const Home home{isKept ? homes_.at(dot.operands[0]) : *passingAddress_, dot};
      if (!isKept && adds) ops.push_back(home.deposit(dot.operands[0]));
      const Op await = awaitOf(signals_.emplace_back(addBuffer(Element::I64)), 1, number);
      for (size_t i = first; i < end; ++i)
        ops.push_back({.kind = Kind::Issue,
                       .operands = {home.address},
                       .expr = int{adds || i > first},
                       .shared = {await.shared[0], old[i].shared[0], old[i].shared[1]},
                       .flags = old[i].flags,
                       .instruction = dot.instruction});
      ops.push_back(await);
      ops.push_back(home.collect(old[end - 1].results[0]));
    }
  }

  Domain& domain_;
  Tile base_;
  std::unordered_set<Tile> zeros_;
  /// The columns of the sums that stay, and after them those that all others pass through.
  int kept_ = 0, passing_ = 0;
  std::optional<Tile> passingAddress_;
  /// By the tile that a run of dots starts from.
  std::unordered_map<Tile, Tile> homes_;
  Ops addresses_;
  std::vector<int> signals_;
};

}  // namespace

void reside(Domain& domain, const Launch& /*launch*/) {
  if (anyOp(domain.body, isTensorDot)) Resider(domain).run();
}

}  // namespace stc::tile
