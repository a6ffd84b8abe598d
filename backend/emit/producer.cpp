// Where a producer parts from the threads that multiply, and leaves them most of its registers.
#include "backend/emit/ops.h"

namespace stc::tile {

std::optional<RegisterSplit> registerSplitOf(const Launch& launch) {
  constexpr int kOfUnit = 1 << 16, kMost = 256, kStep = 8;
  const int all = launch.allThreads();
  const int initial = kOfUnit / std::max(launch.residents, 1) / all / kStep * kStep;
  if (!launch.hasProducer() || initial >= kMost) return std::nullopt;
  // Going from tile to tile takes more than the fewest that `setmaxnreg` allows.
  const int producer = std::min(launch.isPersistent() ? 40 : 24, initial);
  const int left = (initial * all - producer * kProducerThreads) / launch.threads;
  return RegisterSplit{initial, producer, std::min(left / kStep * kStep, kMost)};
}

void emitProducer(Thread& thread, const Op& op) {
  Emitter& emit = thread.emit;
  AsyncUnit& unit = thread.chip.asyncUnit();
  const auto split = registerSplitOf(thread.launch);
  llvm::Value *wave = thread.waveNumber(),
              *first = emit.getInt32(thread.domain.threads / thread.chip.target.waveSize);
  llvm::BasicBlock *own = emit.newBlock(), *others = emit.newBlock();

  thread.indices.openLoop(own);
  thread.role = Thread::Role::Producer;
  if (split) unit.setRegisters(split->producer, /*grows=*/false);
  emit.when(emit.CreateAnd(emit.CreateICmpEQ(wave, first), unit.elect()),
            [&] { emitOps(thread, op.body); });
  emit.CreateRetVoid();
  thread.indices.closeLoop();

  emit.CreateCondBr(emit.CreateICmpUGE(wave, first), own, others);
  emit.SetInsertPoint(others);
  thread.role = Thread::Role::Consumer;
  thread.isNoProducer.clear();
  if (split) unit.setRegisters(split->consumer, /*grows=*/true);
}

}  // namespace stc::tile
