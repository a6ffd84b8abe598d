// Makes a launch of a tile program a kernel function.
#pragma once

#include <memory>
#include <set>

#include "backend/tile/program.h"

namespace llvm {
class Module;
}

namespace stc {

class Chip;
class Emitter;
using ChipMaker = std::unique_ptr<Chip> (*)(Emitter&, const Target&);

/// How a launch is started, where that is not in the tile program.
struct Launcher {
  /// The workgroups along x. If there may be more, they wrap to y.
  int64_t width;
  bool wraps;
  /// Whether the launcher provides its shared memory.
  bool hasDynamicShared;
};

/// The buffers in `narrow` are read one element at a time. Returns the alignment that the code
/// needs of each of the launch's buffers.
std::vector<int64_t> emitLaunch(llvm::Module& module, const tile::Launch& launch,
                                const Target& target, ChipMaker makeChip, const std::string& symbol,
                                const Launcher& launcher, const std::set<std::string>& narrow);

}  // namespace stc
