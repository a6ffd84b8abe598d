// Divides shared memory between a chain's stages and its parked sums.
#pragma once

#include "backend/tile/program.h"

namespace stc {

/// False if the domain does not fit even with the fewest stages.
bool fitChain(tile::Domain& domain, const tile::Launch& launch, const Target& target);

}  // namespace stc
