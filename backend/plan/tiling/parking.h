// Keeps sums in shared memory while a loop of products has no use for them.
//
// ptxas gives out registers once for a whole kernel. So even a loop that seldom runs, such as
// attention's for values that are not finite, makes the others spill if it is short of them.
#pragma once

#include "backend/tile/program.h"

namespace stc {

/// A pipelined loop has the least shared memory to spare, so it may be left as it is.
void parkSums(tile::Domain& domain, bool inPipelines);

}  // namespace stc
