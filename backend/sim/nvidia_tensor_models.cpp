// Blackwell's tcgen05, whose sums are in tensor memory, after the PTX ISA.
#include <algorithm>
#include <bit>
#include <utility>

#include "backend/sim/described.h"
#include "ir/codec.h"

namespace stc::sim {
namespace {

using enum Element;

constexpr int kLanes = 32, kQuarters = 4, kChunkBytes = 16;
/// Not 0, so that code which assumes that fails.
constexpr uint32_t kFirstColumn = 512;

/// An address has a lane in its upper half, and a column in its lower.
uint32_t& cellAt(const Call& call, uint32_t address, int lane, int column) {
  TensorMemory& memory = call.surroundings().tensorMemory;
  const uint32_t own = (address & 0xffff) + column - kFirstColumn, row = (address >> 16) + lane;
  if (own >= memory.columns || row >= kQuarters * kLanes)
    throw Fault("tensor memory is out of bounds");
  return memory.cells[row * memory.columns + own];
}

/// (where the address goes, columns)
void allocate(Call& call) {
  if (call.lane() != 0) return;
  const uint32_t columns = call.operand(1);
  TensorMemory& memory = call.surroundings().tensorMemory;
  if (memory.columns || columns < 32 || columns > 512 || !std::has_single_bit(columns))
    throw Fault("{} columns of tensor memory cannot be allocated", columns);
  memory = {columns, std::vector<uint32_t>(kQuarters * kLanes * columns, 0x7f7f7f7f)};
  std::memcpy(call.memory().access(call.thread(), call.operand(0), 4, 4, Access::Write),
              &kFirstColumn, 4);
}

/// (address, columns)
void release(Call& call) {
  if (call.lane() != 0) return;
  TensorMemory& memory = call.surroundings().tensorMemory;
  if (call.operand(0) != kFirstColumn || call.operand(1) != memory.columns || memory.unfinished)
    throw Fault("tensor memory is released while it is in use, or is not what was allocated");
  memory = {};
}

uint64_t descriptorOf(const Call& call, int position, bool isSwizzled) {
  const auto descriptor = call.operand<uint64_t>(position);
  if (descriptor >> 46 != (isSwizzled ? 0x10001 : 1))
    throw Fault("this descriptor is not modelled");
  return descriptor;
}

/// Nothing may write the bytes until the commit that follows has been waited for.
const uint8_t* readAsync(const Call& call, uint64_t address, int size) {
  Memory& memory = call.memory();
  const uint8_t* bytes = memory.access(call.thread(), address, size, size, Access::Read);
  memory.asyncProxy().beginRead(call.thread(), address, size);
  call.surroundings().tensorMemory.uncommitted.emplace_back(address, size);
  return bytes;
}

/// (destination, descriptor): 32 lines of four words, to each quarter. Words that were never
/// written are garbage.
void copyScales(Call& call) {
  const uint64_t descriptor = descriptorOf(call, 1, /*isSwizzled=*/false);
  const auto field = [&](int first) { return (descriptor >> first & 0x3fff) << 4; };
  for (int line = 0; line < kLanes; ++line) {
    for (int column = 0; column < 4; ++column) {
      const uint64_t address =
          field(0) + line / 8 * field(32) + line % 8 * kChunkBytes + 4 * column;
      uint32_t word = 0x7f7f7f7f;
      if (call.memory().isWritten(address)) std::memcpy(&word, readAsync(call, address, 4), 4);
      for (int quarter = 0; quarter < kQuarters; ++quarter)
        cellAt(call, call.operand(0), quarter * kLanes + line, column) = word;
    }
  }
}

/// (sums, A's descriptor, B's, the instruction's, whether to add to the sums[, A's scales, B's]).
/// The two formats are those that a type of 0 and of 1 stand for.
template <Element zero, Element one, int blocks = 0>
void multiply(Call& call) {
  const uint32_t details = call.operand(3);
  const int rows = (details >> 24 & 31) * 16, columns = (details >> 17 & 63) * 8;
  const int bits = bitsOf(one), depth = 256 / bits, share = rows / kQuarters;
  if ((rows != 128 && (rows != 64 || blocks)) ||
      (!blocks && (details >> 4 & 3) != 1 + isInteger(one)))
    throw Fault("this instruction descriptor is not modelled");
  MatrixUnit unit(rows, columns, depth,
                  {details >> 7 & 7 ? one : zero, details >> 10 & 7 ? one : zero},
                  {.fractionBits = 24});
  const Element scale = details >> 23 & 1 ? F8E8M0FNU : F8E4M3FN;
  for (const int side : {0, 1}) {
    const int lines = side ? columns : rows;
    loadDescribed(unit, side,
                  {descriptorOf(call, 1 + side, /*isSwizzled=*/true), 0, lines, bits,
                   (details >> (15 + side) & 1) != 0},
                  [&](uint64_t address) { return readAsync(call, address, kChunkBytes); });
    for (int line = 0; line < lines; ++line) {
      for (int block = 0; block < blocks; ++block) {
        const uint8_t code = cellAt(call, call.operand(5 + side), line % kLanes, line / kLanes) >>
                             8 * ((details >> (side ? 4 : 29) & 3) + block);
        if (scale != F8E8M0FNU && code >> 7) throw Fault("a ue4m3 scale has its top bit set");
        const int length = depth / std::max(blocks, 1);
        unit.scale(side, line, block * length, length, decode(scale, code));
      }
    }
  }
  const auto rowAt = [&](int row) {
    cellAt(call, call.operand(0), 0, columns - 1);
    return &cellAt(call, call.operand(0), row / share * kLanes + row % share, 0);
  };
  for (int row = 0; row < rows && call.flag(4); ++row)
    std::copy_n(rowAt(row), columns, &unit.sum(row, 0));
  unit.multiply();
  call.memory().counts().multiplyAdds += unit.multiplyAdds();
  for (int row = 0; row < rows; ++row) std::copy_n(&unit.sum(row, 0), columns, rowAt(row));
}

/// (mbarrier)
void commit(Call& call) {
  TensorMemory& memory = call.surroundings().tensorMemory;
  Mbarrier& barrier = mbarrierAt(call, call.operand(0));
  barrier.arrive();
  ++memory.unfinished;
  barrier.endings.emplace_back([&memory, &proxy = call.memory().asyncProxy(),
                                reads = std::exchange(memory.uncommitted, {})] {
    for (const auto& [address, size] : reads) proxy.endRead(address, size);
    --memory.unfinished;
  });
}

/// Of the 16 lanes at the first operand, in the layout of mma's sums.
uint32_t& cellOfRegister(const Call& call, int number) {
  return cellAt(call, call.operand(0), call.lane() / 4 + number / 2 % 2 * 8,
                number / 4 * 8 + call.lane() % 4 * 2 + number % 2);
}

void checkOwnQuarter(const Call& call, std::string_view verb) {
  const TensorMemory& memory = call.surroundings().tensorMemory;
  if (memory.unfinished || !memory.uncommitted.empty())
    throw Fault("{} tensor memory before the wait for its products", verb);
  if ((call.uniformOperand(0) >> 16) / kLanes != call.thread() / kLanes % kQuarters)
    throw Fault("{} another wave's quarter of tensor memory", verb);
}

/// (address)
void load(Call& call) {
  checkOwnQuarter(call, "reads");
  for (int i = 0; i < call.resultCount<uint32_t>(); ++i) call.setResult(cellOfRegister(call, i), i);
}

/// (address, words...)
template <int repeats>
void store(Call& call) {
  checkOwnQuarter(call, "writes");
  for (int i = 0; i < 4 * repeats; ++i) cellOfRegister(call, i) = call.operand(1 + i);
}

void nothing(Call&) {}

constexpr ChipTest kHas = chipWith<kTcgen05>;
constexpr Scope kThread = Scope::Thread, kWave = Scope::Wave;

// clang-format off
constexpr auto kModels = std::to_array<Model>({
  {"tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32",               kHas, kWave,   allocate},
  {"tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned",             kHas, kWave,   nothing},
  {"tcgen05.dealloc.cta_group::1.sync.aligned.b32",                         kHas, kWave,   release},
  {"tcgen05.fence::before_thread_sync",                                     kHas, kThread, nothing},
  {"tcgen05.fence::after_thread_sync",                                      kHas, kThread, nothing},
  {"tcgen05.cp.cta_group::1.32x128b.warpx4",                                kHas, kThread, copyScales},
  {"tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64", kHas, kThread, commit},
  {"tcgen05.mma.cta_group::1.kind::f16",                                    kHas, kThread, multiply<F16, BF16>},
  {"tcgen05.mma.cta_group::1.kind::f8f6f4",                                 kHas, kThread, multiply<F8E4M3FN, F8E5M2>},
  {"tcgen05.mma.cta_group::1.kind::i8",                                     kHas, kThread, multiply<U8, I8>},
  {"tcgen05.mma.cta_group::1.kind::mxf8f6f4.block_scale.scale_vec::1X",     kHas, kThread, multiply<F8E4M3FN, F8E5M2, 1>},
  {"tcgen05.mma.cta_group::1.kind::mxf4.block_scale.scale_vec::2X",         kHas, kThread, multiply<F4E2M1FN, F4E2M1FN, 2>},
  {"tcgen05.mma.cta_group::1.kind::mxf4nvf4.block_scale.scale_vec::4X",     kHas, kThread, multiply<F4E2M1FN, F4E2M1FN, 4>},
  {"tcgen05.ld.sync.aligned.16x256b.x2.b32",                                kHas, kWave,   load},
  {"tcgen05.ld.sync.aligned.16x256b.x4.b32",                                kHas, kWave,   load},
  {"tcgen05.ld.sync.aligned.16x256b.x8.b32",                                kHas, kWave,   load},
  {"tcgen05.ld.sync.aligned.16x256b.x16.b32",                               kHas, kWave,   load},
  {"tcgen05.ld.sync.aligned.16x256b.x32.b32",                               kHas, kWave,   load},
  {"tcgen05.st.sync.aligned.16x256b.x4.b32",                                kHas, kWave,   store<4>},
  {"tcgen05.st.sync.aligned.16x256b.x8.b32",                                kHas, kWave,   store<8>},
  {"tcgen05.st.sync.aligned.16x256b.x16.b32",                               kHas, kWave,   store<16>},
  {"tcgen05.st.sync.aligned.16x256b.x32.b32",                               kHas, kWave,   store<32>},
});
// clang-format on

}  // namespace

std::span<const Model> nvidiaTensorModels() { return kModels; }

}  // namespace stc::sim
