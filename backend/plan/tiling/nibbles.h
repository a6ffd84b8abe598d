// Widens 4-bit integers without a conversion instruction, which is slow and needs each one alone.
#pragma once

#include "backend/plan/tiling/evaluator.h"

namespace stc {

/// The value as a 16-bit float, if it is a 4-bit integer less perhaps a zero point, and `run` are
/// eight of a thread's elements that are adjacent in memory.
std::optional<Tile> widenNibbles(Evaluator& evaluator, ValueId value, Index index,
                                 const Digits& run, Element to);

}  // namespace stc
