#include "backend/plan/tiling/fitting.h"

#include "backend/plan/tiling/parking.h"
#include "backend/tile/passes.h"

namespace stc {
namespace {

/// Takes a stage from each loop that can spare one, and returns whether any could.
bool dropStage(std::vector<tile::Op>& ops, int fewest) {
  bool dropped = false;
  for (tile::Op& op : ops) {
    dropped |= dropStage(op.body, fewest);
    if (op.stages <= std::max(fewest, 2 * anyOp(op.body, &tile::Op::isTransfer))) continue;
    --op.stages;
    dropped = true;
  }
  return dropped;
}

/// Only `place` knows how far the buffers overlap.
int bytesOnceLaidOut(tile::Domain domain, const tile::Launch& launch) {
  for (const auto pass : {tile::reside, tile::specialize, tile::pipeline, tile::place})
    pass(domain, launch);
  return domain.sharedBytes();
}

}  // namespace

bool fitChain(tile::Domain& domain, const tile::Launch& launch, const Target& target) {
  const auto shrinkToFit = [&](tile::Domain& own, int fewestStages) {
    while (bytesOnceLaidOut(own, launch) > target.sharedBytes)
      if (!dropStage(own.body, fewestStages)) return false;
    return true;
  };
  if (!shrinkToFit(domain, 0)) return false;
  if (target.vendor != Vendor::Nvidia) return true;
  // Parking is worth stages, as long as two are left.
  for (const bool inPipelines : {true, false}) {
    tile::Domain parked = domain;
    parkSums(parked, inPipelines);
    if (!shrinkToFit(parked, 2)) continue;
    domain = std::move(parked);
    break;
  }
  return true;
}

}  // namespace stc
