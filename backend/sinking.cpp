#include "backend/sinking.h"

#include <utility>

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Instructions.h>

namespace stc {
namespace {

using namespace llvm;

bool isArithmetic(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  return !instruction.mayReadOrWriteMemory() && !instruction.mayHaveSideEffects() &&
         !instruction.isTerminator() && !(call && call->isConvergent());
}

}  // namespace

// Each instruction that stays in place ends a run, and runs are numbered from the block's end. The
// order within a run is kept, since independent neighbours fill each other's wait states.
void sinkArithmetic(BasicBlock& block) {
  std::vector<Instruction*> startOfRun;
  DenseMap<const User*, size_t> runOf;
  size_t runOfNextBarrier = 0;
  for (Instruction* instruction : to_vector(make_pointer_range(reverse(block)))) {
    if (isa<PHINode>(instruction)) break;
    if (!isArithmetic(*instruction)) {
      if (!isa<LoadInst, StoreInst>(instruction)) runOfNextBarrier = startOfRun.size();
      runOf[instruction] = startOfRun.size();
      startOfRun.push_back(instruction);
      continue;
    }
    size_t run = runOfNextBarrier;
    for (const User* user : instruction->users()) run = std::max(run, runOf.lookup(user));
    runOf[instruction] = run;
    instruction->moveBefore(std::exchange(startOfRun[run], instruction)->getIterator());
  }
}

}  // namespace stc
