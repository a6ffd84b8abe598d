// AMD's ids, barriers, lane exchanges and arithmetic, after the ISA guides and LLVM's AMDGPUUsage.
#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <utility>

#include "backend/sim/chip_floats.h"
#include "backend/sim/model.h"

namespace stc::sim {
namespace {

using enum Scope;

/// In lanes.
constexpr int kRow = 16, kBank = 4;

bool isRdna(const Target& target) { return target.waveSize == 32; }
bool isGfx12(const Target& target) { return isRdna(target) && target.has(kNanMinMax); }

/// Unlike NVIDIA's, it is no fence.
void barrier(Call& call) {
  for (Ordering& ordering : call.memory().orderings()) ordering.barrier();
}

int quadPermuted(int lane, uint32_t pattern) {
  return (lane & ~3) | (pattern >> 2 * (lane % 4) & 3);
}

/// Nothing for a lane that the control gives no source.
std::optional<int> dppSource(uint32_t control, int lane, const Target& target) {
  const int rowStart = lane / kRow * kRow, column = lane % kRow, amount = control % 16;
  const auto inRow = [&](int source) {
    return source >= 0 && source < kRow ? std::optional(rowStart + source) : std::nullopt;
  };
  if (control <= 0xff) return quadPermuted(lane, control);
  if (control >= 0x101 && control <= 0x10f) return inRow(column + amount);  // row_shl
  if (control >= 0x111 && control <= 0x11f) return inRow(column - amount);  // row_shr
  if (control >= 0x121 && control <= 0x12f) return inRow((column - amount + kRow) % kRow);  // ror
  if (control == 0x140) return lane ^ 15;  // row_mirror
  if (control == 0x141) return lane ^ 7;   // row_half_mirror
  if (control == 0x142 && target.has(kRowBroadcast))
    return lane >= kRow ? std::optional(rowStart - 1) : std::nullopt;
  if (control == 0x143 && target.has(kRowBroadcast))
    return lane >= 2 * kRow ? std::optional(2 * kRow - 1) : std::nullopt;
  if (control >= 0x150 && control <= 0x15f && isRdna(target)) return inRow(amount);  // row_share
  if (control >= 0x160 && control <= 0x16f && isRdna(target)) return lane ^ amount;  // row_xmask
  throw Fault("DPP control {:#x} is not modelled for {}", control, target.name);
}

/// (old, source, control, row mask, bank mask, bound_ctrl). A masked lane keeps `old`. So does one
/// with no source, unless bound_ctrl makes that 0.
void updateDpp(Call& call) {
  const int lane = call.lane();
  const std::optional<int> source = dppSource(call.operand(2), lane, call.target());
  const bool enabled =
      (call.operand(3) >> lane / kRow & call.operand(4) >> lane % kRow / kBank) & 1;
  if (enabled && source)
    call.copyResult(call.inLane(*source), 1);
  else if (enabled && call.flag(5))
    std::ranges::fill(call.resultBytes(), 0);
  else
    call.copyResult(call, 0);
}

/// (source, pattern). The bit-mask form works within 32 lanes, with masks to and, or and xor.
void swizzle(Call& call) {
  const uint32_t pattern = call.operand(1);
  const int lane = call.lane();
  if (pattern >> 8 == 0x80) return call.copyResult(call.inLane(quadPermuted(lane, pattern)), 0);
  if (pattern >> 15) throw Fault("ds_swizzle pattern {:#x} is not modelled", pattern);
  const uint32_t within = (((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31;
  call.copyResult(call.inLane((lane & 32) | within), 0);
}

/// (the source lane times four, source)
void backwardPermute(Call& call) {
  call.copyResult(call.inLane(call.operand(0) / 4 % call.target().waveSize), 1);
}

/// (source, lane)
void readLane(Call& call) {
  call.copyResult(call.inLane(call.uniformOperand(1) % call.target().waveSize), 0);
}

/// A bit for each lane that executes it with a true operand.
void ballot(Call& call) {
  uint64_t mask = 0;
  for (int lane = 0; lane < call.laneCount(); ++lane)
    if (call.isActive(lane) && call.inLane(lane).flag(0)) mask |= uint64_t{1} << lane;
  std::memcpy(call.resultBytes().data(), &mask, call.resultBytes().size());
}

/// (old, source, selectors 0 to 7, selectors 8 to 15, ...). Each nibble names a lane of the other
/// row.
void permuteAcrossRows(Call& call) {
  const uint64_t selectors = uint64_t{call.uniformOperand(3)} << 32 | call.uniformOperand(2);
  const int otherRow = (call.lane() / kRow ^ 1) * kRow;
  call.copyResult(call.inLane(otherRow + (selectors >> 4 * (call.lane() % kRow) & 15)), 1);
}

/// (source, destination, bytes, offset, cache policy). The destination is a scalar register, to
/// which each lane adds its number times the bytes. They arrive only at a wait.
void loadIntoShared(Call& call) {
  const uint32_t size = call.operand(2);
  if ((size != 4 && (size != 16 || !call.target().has(kMfmaCdna4))) || call.operand(3) != 0)
    throw Fault("a direct load of {} bytes is not on this chip, or has an offset", size);
  Memory& memory = call.memory();
  std::array<uint8_t, 16> bytes{};
  std::copy_n(memory.access(call.thread(), call.operand<uint64_t>(0), size, size, Access::Read),
              size, bytes.data());
  uint8_t* destination = memory.access(call.thread(), call.uniformOperand(1) + call.lane() * size,
                                       size, size, Access::Write);
  std::fill_n(destination, size, 0x7f);
  call.inFlight(0).open.emplace_back([=] { std::copy_n(bytes.data(), size, destination); });
}

/// (counters). Bits 0 to 3, 14 and 15 say how many vector loads may go on.
void awaitCounters(Call& call) {
  if (call.operand(0) & 0xc00f) throw Fault("only a wait for all vector loads is modelled");
  for (const std::function<void()>& finish : std::exchange(call.inFlight(0).open, {})) finish();
}

/// (address). Of 16 lanes, four name the parts of each row of a 4 by 16 matrix of 16-bit elements,
/// and each gets a column.
void readTransposed(Call& call) {
  const int column = call.lane() % 16;
  for (int row = 0; row < 4; ++row) {
    const auto part = call.inLane(call.lane() - column + 4 * row + column / 4).operand<uint64_t>(0);
    if (part % 8) throw Fault("an address of ds_read_tr is misaligned");
    std::memcpy(&call.resultBytes()[2 * row],
                call.memory().access(call.thread(), part + column % 4 * 2, 2, 2, Access::Read), 2);
  }
}

/// (high, low, selectors). 0 to 7 pick a byte, 8 to 11 the sign of a 16-bit half, 12 is zero and
/// anything more is all ones.
void permuteBytes(Call& call) {
  const uint64_t bytes = uint64_t{call.operand(0)} << 32 | call.operand(1);
  for (int i = 0; i < 4; ++i) {
    const int selector = call.operand<uint8_t>(2, i);
    uint8_t byte = selector == 12 ? 0 : 0xff;
    if (selector < 8)
      byte = bytes >> 8 * selector;
    else if (selector < 12)
      byte = bytes >> (16 * (selector - 8) + 15) & 1 ? 0xff : 0;
    call.setResult(byte, i);
  }
}

/// With a NaN it is the minimum of the three, taken in order. That ignores a quiet NaN, and before
/// gfx12 turns a signalling one into a quiet result.
void median(Call& call) {
  constexpr uint32_t kQuiet = 1 << 22;
  const auto isNan = [](uint32_t code) { return std::isnan(std::bit_cast<float>(code)); };
  const auto isLess = [](uint32_t a, uint32_t b) {
    const auto x = std::bit_cast<float>(a), y = std::bit_cast<float>(b);
    return x < y || (x == y && std::signbit(x) > std::signbit(y));
  };
  const auto minimum = [&](uint32_t a, uint32_t b) {
    for (const uint32_t code : {a, b})
      if (isNan(code) && !(code & kQuiet) && !isGfx12(call.target())) return code | kQuiet;
    return isNan(a) || isLess(b, a) ? b : a;
  };
  std::array codes = {call.operand(0), call.operand(1), call.operand(2)};
  if (std::ranges::any_of(codes, isNan))
    return call.setResult(minimum(minimum(codes[0], codes[1]), codes[2]));
  std::ranges::sort(codes, isLess);
  call.setResult(codes[1]);
}

// The guides give each of these 1 ulp, and say that they flush subnormals whatever the mode.
constexpr Approximation kRcp = {exactReciprocal, 1};
constexpr Approximation kRsq = {exactRsqrt, 1};
constexpr Approximation kSqrt = {exactSqrt, 1};
constexpr Approximation kExp2 = {exactExp2, 1};
constexpr Approximation kLog2 = {exactLog2, 1};

// clang-format off
constexpr auto kModels = std::to_array<Model>({
  {"llvm.amdgcn.workitem.id.x",  everyChip, Thread,      threadId},
  {"llvm.amdgcn.workgroup.id.x", everyChip, Thread,      workgroupId<0>},
  {"llvm.amdgcn.workgroup.id.y", everyChip, Thread,      workgroupId<1>},
  {"llvm.amdgcn.s.barrier",      everyChip, Workgroup,   barrier},
  {"llvm.amdgcn.update.dpp",     everyChip, Wave,        updateDpp},
  {"llvm.amdgcn.ds.swizzle",     everyChip, Wave,        swizzle},
  {"llvm.amdgcn.ds.bpermute",    everyChip, Wave,        backwardPermute},
  {"llvm.amdgcn.readlane",       everyChip, Wave,        readLane},
  {"llvm.amdgcn.ballot",         everyChip, ActiveLanes, ballot},
  {"llvm.amdgcn.permlanex16",    isRdna,    Wave,        permuteAcrossRows},
  {"llvm.amdgcn.global.load.lds", chipWith<kDirectLoads>, Wave, loadIntoShared},
  {"llvm.amdgcn.s.waitcnt",      chipWith<kDirectLoads>, Thread, awaitCounters},
  {"llvm.amdgcn.ds.read.tr16.b64", chipWith<kTransposingReads>, Wave, readTransposed},
  {"llvm.amdgcn.perm",           everyChip, Thread,      permuteBytes},
  {"llvm.amdgcn.fmed3.f32",      everyChip, Thread,      median},
  {"llvm.amdgcn.rcp.f32",        everyChip, Thread,      approximate<kRcp>},
  {"llvm.amdgcn.rsq.f32",        everyChip, Thread,      approximate<kRsq>},
  {"llvm.amdgcn.sqrt.f32",       everyChip, Thread,      approximate<kSqrt>},
  {"llvm.amdgcn.exp2.f32",       everyChip, Thread,      approximate<kExp2>},
  {"llvm.amdgcn.log.f32",        everyChip, Thread,      approximate<kLog2>},
});
// clang-format on

}  // namespace

std::span<const Model> amdModels() { return kModels; }

}  // namespace stc::sim
