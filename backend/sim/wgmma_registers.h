// The PTX ISA's rules for the registers in which wgmma sums. The simulator has no registers, so
// these are checked on every path through the code, before it runs.
#pragma once

namespace llvm {
class Function;
}

namespace stc::sim {

/// Throws Fault unless `wgmma.fence` lies between a thread's own use of such a register and the
/// next wgmma on it, and the sums pass through a `wgmma.wait_group` for them before they are read.
void checkWgmmaRegisters(const llvm::Function& kernel);

}  // namespace stc::sim
