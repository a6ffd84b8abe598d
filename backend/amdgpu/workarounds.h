// Keeps code away from known faults of LLVM 22's AMD back end and of the chips. They lie below the
// LLVM IR, so the guards are passes over machine instructions. docs/targets.md lists the faults.
#pragma once

namespace stc::amdgpu {

/// Adds the guards to each AMD code generator that LLVM sets up from now on. Call it once.
void registerWorkarounds();

/// The end of every list of LLVM features. LLVM gives `v_bitop3` a wrong truth table where a
/// bitwise expression uses a part twice. It makes such parts itself while it selects instructions,
/// so no test on the IR could tell where the instruction is safe.
constexpr const char* kFeaturesTurnedOff = ",-bitop3-insts";

}  // namespace stc::amdgpu
