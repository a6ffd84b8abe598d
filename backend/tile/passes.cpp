#include "backend/tile/passes.h"

#include "backend/tile/verifier.h"

namespace stc::tile {

std::span<const Pass> allPasses() {
  static constexpr auto kPasses = std::to_array<Pass>({
      {"reside", reside},
      {"specialize", specialize},
      {"pipeline", pipeline},
      // After that, which decides how many stages a buffer has and how long it lives.
      {"place", place},
      // Last, since buffers that `place` overlaps need a barrier between them.
      {"synchronize", synchronize},
  });
  return kPasses;
}

void runNextPass(Program& program) {
  const Pass& pass = allPasses()[program.passesRun++];
  for (Program::Kernel& kernel : program.kernels)
    for (Launch& launch : kernel.launches)
      for (Domain& domain : launch.domains) pass.transform(domain, launch);
  ensureValid(program, pass.name);
}

}  // namespace stc::tile
