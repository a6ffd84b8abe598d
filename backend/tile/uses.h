// Finds and changes who reads a tile.
#pragma once

#include "backend/tile/program.h"

namespace stc::tile {

/// In the bodies too.
int usesOf(std::span<const Op> ops, Tile tile);
void replaceUses(std::span<Op> ops, Tile from, Tile to);
/// The loop no longer carries it. Nothing may read its argument or its result.
void dropSlot(Op& loop, size_t slot);

}  // namespace stc::tile
