// TMA, and the mbarriers on which asynchronous work completes.
#include <algorithm>
#include <bit>
#include <utility>

#include "backend/runtime/launcher.h"
#include "backend/sim/model.h"

namespace stc::sim {
namespace {

constexpr int kChunkBytes = 16, kLineBytes = 128;

/// (address, count)
void initialize(Call& call) {
  const auto address = call.operand<uint64_t>(0);
  call.memory().access(call.thread(), address, 8, 8, Access::Write);
  if (!call.surroundings().mbarriers.try_emplace(address, call.operand<int32_t>(1)).second)
    throw Fault("an mbarrier is initialized twice");
}

/// (address, bytes)
void arriveAndExpect(Call& call) {
  Mbarrier& barrier = mbarrierAt(call, call.operand<uint64_t>(0));
  barrier.arrive();
  barrier.pendingBytes += call.operand(1);
}

/// (address). Whoever waits for the phase goes on at once, and so spoils what is given up too soon.
void arrive(Call& call) {
  Mbarrier& barrier = mbarrierAt(call, call.operand<uint64_t>(0));
  barrier.arrive();
  if (barrier.arrivals == barrier.expected) call.surroundings().turn = Surroundings::Turn::Yields;
}

/// (address, parity). Only now do the bytes arrive.
void tryWait(Call& call) {
  const Surroundings& surroundings = call.surroundings();
  Mbarrier& barrier = mbarrierAt(call, call.operand<uint64_t>(0));
  call.setResult<uint8_t>(1);
  if (barrier.expected > 1)
    surroundings.refillers.insert(call.thread());
  else
    surroundings.refillers.erase(call.thread());
  if (barrier.phase % 2 != call.operand(1)) return;
  if (barrier.arrivals < barrier.expected || barrier.pendingBytes != 0) {
    surroundings.turn = Surroundings::Turn::Waits;
    return;
  }
  for (const std::function<void()>& end : barrier.endings) end();
  barrier = {.expected = barrier.expected, .phase = barrier.phase + 1};
}

/// (destination, mbarrier, map, coordinates..., and options that are not used)
void copyBox(Call& call) {
  const auto& map = *std::bit_cast<const stc_rt_tensor_map*>(call.operand<uint64_t>(2));
  const auto start = call.operand<uint64_t>(0);
  if (start % kLineBytes || map.box[0] != kLineBytes || call.operand(3) % kChunkBytes)
    throw Fault("a box is not in aligned lines of 128 bytes");
  Mbarrier& barrier = mbarrierAt(call, call.operand<uint64_t>(1));
  int64_t bytes = 1;
  for (unsigned axis = 0; axis < map.rank; ++axis) bytes *= map.box[axis];
  barrier.pendingBytes -= bytes;
  Memory& memory = call.memory();
  for (int64_t byte = 0; byte < bytes; byte += kChunkBytes) {
    auto source = reinterpret_cast<uint64_t>(map.address);
    int64_t inside = kChunkBytes;
    for (int64_t axis = 0, rest = byte; axis < map.rank; rest /= map.box[axis++]) {
      const int64_t at = call.operand<int32_t>(3 + axis) + rest % map.box[axis];
      if (at < 0 || at >= map.extents[axis]) inside = 0;
      if (axis == 0) inside = std::min(inside, map.extents[0] - at);
      source += at * map.strides[axis];
    }
    const uint64_t address = (start + byte) ^ ((start + byte) >> 7 & 7) << 4;
    std::array<uint8_t, kChunkBytes> chunk = {};
    if (inside > 0)
      std::copy_n(memory.access(call.thread(), source, inside, kChunkBytes, Access::Read), inside,
                  chunk.data());
    if (call.surroundings().refillers.contains(call.thread()))
      memory.forgetReads(address, kChunkBytes);
    uint8_t* destination =
        memory.access(call.thread(), address, kChunkBytes, kChunkBytes, Access::Write);
    std::fill_n(destination, kChunkBytes, 0x7f);
    barrier.endings.emplace_back([=] { std::ranges::copy(chunk, destination); });
    memory.orderBySignal(address, kChunkBytes);
  }
}

/// (members): the lane, and whether it is this one.
void elect(Call& call) {
  call.setResult<uint32_t>(0);
  call.setResult<uint8_t>(call.lane() == 0, 4);
}

/// (count). Registers are ptxas's business.
void setRegisters(Call& /*call*/) {}

constexpr ChipTest kHasTma = chipWith<kWgmma, kTcgen05>;

// clang-format off
constexpr auto kModels = std::to_array<Model>({
  {"llvm.nvvm.elect.sync",                                     kHasTma, Scope::Wave,   elect},
  {"llvm.nvvm.mbarrier.init.shared",                           kHasTma, Scope::Thread, initialize},
  {"llvm.nvvm.mbarrier.arrive.expect.tx.scope.cta.space.cta",  kHasTma, Scope::Thread, arriveAndExpect},
  {"llvm.nvvm.mbarrier.try.wait.parity.scope.cta.space.cta",   kHasTma, Scope::ActiveLanes, tryWait},
  {"llvm.nvvm.mbarrier.arrive.shared",                         kHasTma, Scope::ActiveLanes, arrive},
  {"llvm.nvvm.setmaxnreg.inc.sync.aligned.u32",                kHasTma, Scope::Wave,   setRegisters},
  {"llvm.nvvm.setmaxnreg.dec.sync.aligned.u32",                kHasTma, Scope::Wave,   setRegisters},
  {"llvm.nvvm.cp.async.bulk.tensor.g2s.tile.2d",               kHasTma, Scope::Thread, copyBox},
  {"llvm.nvvm.cp.async.bulk.tensor.g2s.tile.4d",               kHasTma, Scope::Thread, copyBox},
});
// clang-format on

}  // namespace

void Mbarrier::arrive() {
  if (++arrivals > expected)
    throw Fault("an mbarrier gets an arrival before anyone has seen its last phase complete");
}

Mbarrier& mbarrierAt(const Call& call, uint64_t address) {
  call.memory().access(call.thread(), address, 8, 8, Access::Read);
  const auto found = call.surroundings().mbarriers.find(address);
  if (found == call.surroundings().mbarriers.end()) throw Fault("an mbarrier is not initialized");
  return found->second;
}

std::span<const Model> nvidiaTransferModels() { return kModels; }

}  // namespace stc::sim
