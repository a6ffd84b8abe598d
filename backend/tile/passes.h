// The passes between planning and emission. Each is written once, for every kind of launch.
#pragma once

#include "backend/tile/program.h"

namespace stc::tile {

/// Makes issues of tcgen05's dots, and keeps the sums that a loop only adds to in tensor memory.
void reside(Domain& domain, const Launch& launch);
/// Moves the transfers of a domain that asks for it to a producer, which runs ahead by itself.
void specialize(Domain& domain, const Launch& launch);
/// Moves the loads of each loop that has `stages` some iterations ahead of their use.
void pipeline(Domain& domain, const Launch& launch);
/// Gives the shared buffers their offsets.
void place(Domain& domain, const Launch& launch);
/// Adds the barriers and the waits.
void synchronize(Domain& domain, const Launch& launch);

struct Pass {
  std::string_view name;
  void (*transform)(Domain&, const Launch&);
};

/// In their order.
std::span<const Pass> allPasses();

/// Runs the next of those, and verifies the result.
void runNextPass(Program& program);

}  // namespace stc::tile
