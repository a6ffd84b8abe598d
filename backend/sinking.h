// The generator emits one op at a time, for all of a thread's elements. LLVM's schedulers stay near
// that order, and so hold every element of each intermediate value in a register at once.
#pragma once

namespace llvm {
class BasicBlock;
}  // namespace llvm

namespace stc {

/// Moves arithmetic down to the first load or store that needs it, so that a thread finishes one
/// vector before it starts the next. Nothing crosses a barrier, a fence or a lane exchange.
void sinkArithmetic(llvm::BasicBlock& block);

}  // namespace stc
