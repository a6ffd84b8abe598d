// The ops that one thread starts for the workgroup, and whose signals all threads await: TMA's
// transfers, and the products in tensor memory.
#include "backend/emit/ops.h"
#include "backend/tile/fragments.h"

namespace stc::tile {
namespace {

llvm::Value* addressOf(Thread& thread, const Access& access) {
  const SharedBuffer& buffer = thread.domain.shared[access.buffer];
  llvm::Value* address = thread.indices.address(
      thread.arguments.shared,
      thread.each(access.offset, {})[0] * buffer.elementBytes() + buffer.start);
  llvm::Value* stage = stageOffset(thread, access);
  return stage ? thread.emit.CreatePtrAdd(address, stage) : address;
}

llvm::Value* word(Thread& thread, const Expr& expr) {
  return thread.indices.emit(thread.each(expr, {})[0], thread.emit.getInt32Ty());
}

llvm::Value* isFirstWave(Thread& thread) { return thread.emit.CreateIsNull(thread.waveNumber()); }

/// In one lane of the first wave, where the guard holds. Chosen in this way, ptxas knows that the
/// operands are uniform. A producer is one such lane already.
void asLeader(Thread& thread, const Guard& guard, llvm::function_ref<void()> work) {
  Emitter& emit = thread.emit;
  if (thread.role == Thread::Role::Producer)
    return emit.when(thread.indices.emit(thread.each(guard, {})[0]), work);
  AsyncUnit& unit = thread.chip.asyncUnit();
  llvm::Value* leads = isFirstWave(thread);
  if (llvm::Value* holds = thread.indices.emit(thread.each(guard, {})[0]))
    leads = emit.CreateAnd(leads, holds);
  emit.when(emit.CreateAnd(leads, unit.elect()), work);
}

/// Four waves have the first 16 lanes of a quarter each, and the next four the other 16.
llvm::Value* addressOfWave(Thread& thread, const Op& op) {
  const Expr wave = floorDiv(thread.domain.thread(), thread.chip.target.waveSize);
  const Expr lane = floorMod(wave, 4) * 32 + floorDiv(wave, 4) * 16;
  return thread.emit.CreateAdd(thread.read(op.operands[0], {})[0], word(thread, lane * (1 << 16)));
}

}  // namespace

void emitArm(Thread& thread, const Op& op) {
  Values signals;
  for (int i = 0; i < op.expr.offset(); ++i)
    signals.push_back(addressOf(thread, {op.shared[0].buffer, i}));
  asLeader(thread, {}, [&] {
    for (llvm::Value* signal : signals) thread.chip.asyncUnit().arm(signal, op.arrivals);
  });
}

void emitTransfers(Thread& thread, std::span<const Op> ops) {
  struct Transfer {
    llvm::Value *to, *map;
    Values corner;
  };
  std::vector<Transfer> transfers;
  int bytes = 0;
  for (const Op& op : ops) {
    const auto& maps = thread.arguments.maps;
    const auto map = std::ranges::find(maps, MappedBuffer{op.global->buffer, op.map},
                                       &std::pair<MappedBuffer, llvm::Value*>::first);
    transfers.push_back({addressOf(thread, op.shared[0]), map->second});
    for (const Expr& position : op.corner)
      transfers.back().corner.push_back(word(thread, position));
    bytes += op.map.boxBytes();
  }
  llvm::Value* signal = addressOf(thread, ops[0].shared[1]);
  asLeader(thread, ops[0].guard, [&] {
    AsyncUnit& unit = thread.chip.asyncUnit();
    unit.expect(signal, bytes);
    for (const auto& [to, map, corner] : transfers) unit.transfer(to, map, corner, signal);
  });
}

void emitAwait(Thread& thread, const Op& op) {
  thread.chip.asyncUnit().awaitPhase(addressOf(thread, op.shared[0]), word(thread, op.expr));
}

void emitArrive(Thread& thread, const Op& op) {
  Guard guard = thread.each(op.guard, {})[0];
  require(guard, -floorMod(thread.domain.thread(), thread.chip.target.waveSize));
  llvm::Value* signal = addressOf(thread, op.shared[0]);
  thread.emit.when(thread.indices.emit(guard), [&] { thread.chip.asyncUnit().arrive(signal); });
}

void emitReserve(Thread& thread, const Op& op) {
  llvm::Value* address = addressOf(thread, op.shared[0]);
  thread.emit.when(isFirstWave(thread),
                   [&] { thread.chip.tensorUnit().reserve(address, op.expr.offset()); });
}

void emitIssues(Thread& thread, std::span<const Op> ops) {
  std::vector<TensorUnit::Product> products;
  for (const Op& op : ops) {
    products.push_back({thread.domain.shared[op.shared[1].buffer].layout[0].count(),
                        thread.read(op.operands[0], {})[0],
                        thread.emit.CreateIsNotNull(word(thread, op.expr)),
                        {describeTile(thread, op.shared[1]), describeTile(thread, op.shared[2])},
                        blockBytesOf(thread, op)});
    if (!op.instruction->isScaled()) continue;
    products.back().scales = thread.read(op.operands[1], {})[0];
    products.back().scaleTiles = {describeTile(thread, op.shared[3]),
                                  describeTile(thread, op.shared[4])};
  }
  llvm::Value* signal = addressOf(thread, ops[0].shared[0]);
  asLeader(thread, {}, [&] {
    for (size_t i = 0; i < ops.size(); ++i)
      thread.chip.tensorUnit().issue(*ops[i].instruction, products[i]);
    thread.chip.tensorUnit().commit(signal);
  });
}

void emitCollect(Thread& thread, const Op& op) {
  Emitter& emit = thread.emit;
  llvm::Value* address = addressOfWave(thread, op);
  llvm::Type* type = emit.typeOf(op.instruction->accumulator());
  thread.define(op.results[0],
                mapEach(thread.chip.tensorUnit().collect(address, op.instruction->columns),
                        [&](llvm::Value* sum) { return emit.CreateBitCast(sum, type); }),
                issueOrder(*op.instruction, op.layouts[0]));
}

void emitDeposit(Thread& thread, const Op& op) {
  const Values sums = thread.read(op.operands[1], issueOrder(*op.instruction, op.layouts[0]));
  thread.chip.tensorUnit().deposit(addressOfWave(thread, op), mapEach(sums, [&](llvm::Value* sum) {
                                     return thread.emit.asBits(sum);
                                   }));
}

void emitRelease(Thread& thread, const Op& op) {
  llvm::Value* address = thread.read(op.operands[0], {})[0];
  thread.emit.when(isFirstWave(thread),
                   [&] { thread.chip.tensorUnit().release(address, op.expr.offset()); });
}

}  // namespace stc::tile
