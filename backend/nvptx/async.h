// cp.async, ldmatrix and wgmma.
#pragma once

#include "backend/emit/chip.h"

namespace stc {

/// What to add to a tile's description, in bytes, to go that far along K. Where the tile is
/// transposed, that is a line for each element, and sets the descriptor's second stride too.
int offsetAlongK(int byte, int blockBytes);

std::unique_ptr<AsyncUnit> makeAsyncUnit(Emitter& emitter);

}  // namespace stc
