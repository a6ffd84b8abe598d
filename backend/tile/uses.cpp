#include "backend/tile/uses.h"

namespace stc::tile {

int usesOf(std::span<const Op> ops, Tile tile) {
  int uses = 0;
  for (const Op& op : ops) uses += std::ranges::count(op.operands, tile) + usesOf(op.body, tile);
  return uses;
}

void replaceUses(std::span<Op> ops, Tile from, Tile to) {
  for (Op& op : ops) {
    std::ranges::replace(op.operands, from, to);
    replaceUses(op.body, from, to);
  }
}

void dropSlot(Op& loop, size_t slot) {
  for (auto* tiles : {&loop.operands, &loop.arguments, &loop.results, &loop.body.back().operands})
    tiles->erase(tiles->begin() + slot);
}

}  // namespace stc::tile
