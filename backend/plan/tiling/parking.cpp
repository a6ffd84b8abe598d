#include "backend/plan/tiling/parking.h"

#include <bit>

#include "backend/tile/uses.h"

namespace stc {
namespace {

using namespace tile;
using Ops = std::vector<tile::Op>;

/// In registers: the least that is worth parking, and the least for which a loop that is pipelined
/// gives up the bandwidth.
constexpr int kFewestParked = 64, kFewestOfPipeline = 128;
/// A loop whose threads compute this many elements leaves that bandwidth idle, and needs registers.
constexpr int kManyElements = 512;

class Parker {
 public:
  Parker(tile::Domain& domain, bool inPipelines) : domain_(domain), inPipelines_(inPipelines) {}

  /// `live` has the tiles that are defined where `ops` start, and that only they read.
  void run(Ops& ops, std::vector<Tile> live) {
    for (size_t i = 0; i < ops.size(); ++i) {
      if (ops[i].kind == Kind::Loop && domain_.digitsOf(ops[i].iterations()).empty()) {
        run(ops[i].body, ops[i].arguments);
        if (std::ranges::count(ops[i].body, Kind::Dot, &tile::Op::kind))
          i = parkAround(ops, i, live);
      }
      std::ranges::copy(ops[i].results, std::back_inserter(live));
    }
  }

 private:
  /// Each thread has chunks of its own.
  struct Spot {
    int buffer;
    Layout layout;

    tile::Op share(Tile sums) const {
      return {.kind = Kind::Share, .operands = {sums}, .shared = {{buffer}}, .layouts = {layout}};
    }
    tile::Op fetch(Tile sums) const {
      return {.kind = Kind::Fetch, .shared = {{buffer}}, .layouts = {layout}, .results = {sums}};
    }
  };

  bool isWorthParking(Tile sums, const tile::Op& loop) const {
    const unsigned registers = domain_[sums].digits.only(Owner::Register).count();
    return domain_[sums].element == Element::F32 && std::has_single_bit(registers) &&
           (inPipelines_ || loop.stages == 0) &&
           registers >=
               (loop.stages > 0 && !computesMuch(loop) ? kFewestOfPipeline : kFewestParked);
  }

  bool computesMuch(const tile::Op& loop) const {
    int elements = 0;
    for (const tile::Op& op : loop.body)
      if (op.kind == Kind::Map)
        elements += domain_[op.results[0]].digits.only(Owner::Register).count();
    return elements >= kManyElements;
  }

  Spot spotFor(Tile sums) {
    const Digits registers = domain_[sums].digits.only(Owner::Register);
    const Layout layout = {
        registers.above(kWordsInChunk),
        registers.below(kWordsInChunk) + domain_[sums].digits.only(Owner::Thread)};
    domain_.shared.push_back({Element::F32, layout.packed()});
    return {static_cast<int>(domain_.shared.size() - 1), layout};
  }

  /// Returns where the loop then is.
  size_t parkAround(Ops& ops, size_t position, const std::vector<Tile>& live) {
    tile::Op& loop = ops[position];
    const auto later = std::span(ops).subspan(position + 1);
    Ops before, after;
    for (const Tile sums : live) {
      if (!isWorthParking(sums, loop) || usesOf({&loop, 1}, sums) > 0 || usesOf(later, sums) == 0)
        continue;
      const Spot spot = spotFor(sums);
      before.push_back(spot.share(sums));
      after.push_back(spot.fetch(domain_.add(domain_[sums])));
      replaceUses(later, sums, after.back().results[0]);
    }
    for (size_t slot = loop.arguments.size(); slot-- > 0;) parkSlot(loop, slot, before, after);
    ops.insert(ops.begin() + position + 1, after.begin(), after.end());
    ops.insert(ops.begin() + position, before.begin(), before.end());
    return position + before.size();
  }

  /// If only one branch reads and changes it, as with the total of attention's earlier leaves.
  void parkSlot(tile::Op& loop, size_t slot, Ops& before, Ops& after) {
    const Tile sums = loop.arguments[slot], next = loop.body.back().operands[slot];
    if (!isWorthParking(sums, loop) || usesOf(loop.body, sums) != 1 || usesOf(loop.body, next) != 1)
      return;
    for (tile::Op& branch : loop.body) {
      const size_t inner = std::ranges::find(branch.operands, sums) - branch.operands.begin();
      if (branch.kind != Kind::Loop || inner == branch.operands.size() ||
          branch.results[inner] != next || !domain_.digitsOf(branch.iterations()).empty())
        continue;
      const Spot spot = spotFor(sums);
      branch.body.insert(branch.body.end() - 1, spot.share(branch.body.back().operands[inner]));
      branch.body.insert(branch.body.begin(), spot.fetch(branch.arguments[inner]));
      before.push_back(spot.share(loop.operands[slot]));
      after.push_back(spot.fetch(loop.results[slot]));
      dropSlot(branch, inner);
      return dropSlot(loop, slot);
    }
  }

  tile::Domain& domain_;
  bool inPipelines_;
};

}  // namespace

void parkSums(tile::Domain& domain, bool inPipelines) {
  Parker(domain, inPipelines).run(domain.body, {});
}

}  // namespace stc
