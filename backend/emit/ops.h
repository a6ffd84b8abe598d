// One function for each tile op. None of them decides anything that the op does not say.
#pragma once

#include "backend/emit/thread.h"

namespace stc::tile {

void emitOps(Thread& thread, std::span<const Op> ops);

// accesses.cpp
void emitLoad(Thread& thread, const Op& op);
/// Stores to one buffer, whose adjacent elements can share an access.
void emitStores(Thread& thread, std::span<const Op> ops);
void emitShare(Thread& thread, const Op& op);
void emitFetch(Thread& thread, const Op& op);
void emitCopy(Thread& thread, const Op& op);
/// The offset of the stage that an access names, as an i32; null if its buffer has only one.
llvm::Value* stageOffset(Thread& thread, const Access& access);

// signalled.cpp
void emitArm(Thread& thread, const Op& op);
/// Transfers that complete on one signal.
void emitTransfers(Thread& thread, std::span<const Op> ops);
void emitAwait(Thread& thread, const Op& op);
void emitArrive(Thread& thread, const Op& op);
void emitReserve(Thread& thread, const Op& op);
/// Issues that complete on one signal.
void emitIssues(Thread& thread, std::span<const Op> ops);
void emitCollect(Thread& thread, const Op& op);
void emitDeposit(Thread& thread, const Op& op);
void emitRelease(Thread& thread, const Op& op);

// producer.cpp
/// The registers of each thread: at the launch, and once the roles have parted.
struct RegisterSplit {
  int initial, producer, consumer;
};
/// Absent if all can have as many as a thread may.
std::optional<RegisterSplit> registerSplitOf(const Launch& launch);
void emitProducer(Thread& thread, const Op& op);

// reductions.cpp
void emitAccumulate(Thread& thread, const Op& op);
void emitReduce(Thread& thread, const Op& op);
void emitScan(Thread& thread, const Op& op);

// dot.cpp
void emitDot(Thread& thread, const Op& op);
/// Where an operand in shared memory starts, as `AsyncUnit::startDot` counts.
llvm::Value* describeTile(Thread& thread, const Access& access);
/// Of the right side, as `AsyncUnit::startDot` takes it.
int blockBytesOf(const Thread& thread, const Op& op);
void emitWait(Thread& thread, const Op& op);

// loop.cpp
void emitLoop(Thread& thread, const Op& op);

}  // namespace stc::tile
