// NVIDIA's instructions, after the PTX ISA.
#include <algorithm>
#include <cmath>

#include "backend/sim/chip_floats.h"
#include "backend/sim/model.h"
#include "ir/codec.h"

namespace stc::sim {
namespace {

using enum Element;
using enum Scope;

void gridWidth(Call& call) { call.setResult(call.surroundings().grid[0]); }

void barrier(Call& call) {
  for (Ordering& ordering : call.memory().orderings()) ordering.fencedBarrier();
  call.memory().asyncProxy().barrier();
}

/// Lanes past the end of the workgroup count as exited, and a mask may name those.
void checkMemberMask(const Call& call, int position) {
  const uint32_t everyLane = ~uint32_t{0} >> (32 - call.laneCount());
  if (const uint32_t mask = call.operand(position); (mask & everyLane) != everyLane)
    throw Fault("member mask {:#x} leaves out lanes of the warp, which is not modelled", mask);
}

enum class Shuffle : uint8_t { Butterfly, Index };

/// (member mask, source, lane or distance, segment mask << 8 | clamp). A lane whose source is out
/// of range keeps its own value.
template <Shuffle mode>
void shuffle(Call& call) {
  checkMemberMask(call, 0);
  const int lane = call.lane(), amount = call.operand(2) & 31;
  const int segmentMask = call.operand(3) >> 8 & 31, segment = lane & segmentMask;
  const int limit = segment | (call.operand(3) & 31 & ~segmentMask);
  const int source = mode == Shuffle::Butterfly ? lane ^ amount : segment | (amount & ~segmentMask);
  call.copyResult(call.inLane(source <= limit ? source : lane), 1);
}

enum class Redux : uint8_t { Add, Min, Max };

/// (source, member mask)
template <Redux mode, class T>
void redux(Call& call) {
  checkMemberMask(call, 1);
  T total = call.inLane(0).operand<T>(0);
  for (int lane = 1; lane < call.laneCount(); ++lane) {
    const T value = call.inLane(lane).operand<T>(0);
    total = mode == Redux::Add   ? total + value
            : mode == Redux::Min ? std::min(total, value)
                                 : std::max(total, value);
  }
  call.setResult(total);
}

/// (low, high, selectors). Three bits of each nibble pick a byte, and the fourth spreads its sign.
void permuteBytes(Call& call) {
  for (int i = 0; i < 4; ++i) {
    const uint32_t selector = call.operand(2) >> 4 * i;
    const auto byte = call.operand<int8_t>(selector >> 2 & 1, selector & 3);
    call.setResult<int8_t>(selector & 8 ? byte >> 7 : byte, i);
  }
}

void move(Call& call) { call.setResult<uint32_t>(call.operand(0)); }

/// A 6-bit code has a byte to itself, with the top bits zero.
int fieldBits(Element format) { return bitsOf(format) == 4 ? 4 : 8; }

/// (upper, lower). It saturates, infinities too. NaN becomes all ones but for the sign, which is
/// the largest value in a format without NaN.
template <Element to>
void narrowPair(Call& call) {
  const auto code = [&](int position) {
    const auto value = call.operand<float>(position);
    return std::isnan(value) ? formatOf(to).codeMask() >> 1 : encode(to, value, {.saturate = true});
  };
  call.setResult<uint16_t>(code(0) << fieldBits(to) | code(1));
}

/// To f16, which holds every value.
template <Element from>
void widenPair(Call& call) {
  constexpr uint16_t kCanonicalNan = 0x7fff;
  const int bits = fieldBits(from);
  for (int i = 0; i < 2; ++i) {
    const uint32_t code = call.operand<uint16_t>(0) >> i * bits & ((1 << bits) - 1);
    const double value = code <= formatOf(from).codeMask() ? decode(from, code) : kGarbageValue;
    call.setResult<uint16_t>(std::isnan(value) ? kCanonicalNan : encode(F16, value), i);
  }
}

// Where the ISA gives a relative error, this has the most ulps that stay within it.
constexpr Approximation kEx2 = {exactExp2, 2};
constexpr Approximation kLg2 = {exactLog2, 2, 0x1p-22};
constexpr Approximation kRcp = {exactReciprocal, 1};
constexpr Approximation kRsqrt = {exactRsqrt, 1};
constexpr Approximation kSqrt = {exactSqrt, 1};

constexpr ChipTest kHasRedux = chipWith<kWaveIntegerReduce>;
constexpr ChipTest kHasFp8 = chipWith<kOcpFp8>, kHasFp6Fp4 = chipWith<kFp6Fp4>;

// clang-format off
constexpr auto kModels = std::to_array<Model>({
  {"llvm.nvvm.read.ptx.sreg.tid.x",          everyChip,  Thread,    threadId},
  {"llvm.nvvm.read.ptx.sreg.ctaid.x",        everyChip,  Thread,    workgroupId<0>},
  {"llvm.nvvm.read.ptx.sreg.ctaid.y",        everyChip,  Thread,    workgroupId<1>},
  {"llvm.nvvm.read.ptx.sreg.ctaid.z",        everyChip,  Thread,    workgroupId<2>},
  {"llvm.nvvm.read.ptx.sreg.nctaid.x",       everyChip,  Thread,    gridWidth},
  {"llvm.nvvm.barrier.cta.sync.aligned.all", everyChip,  Workgroup, barrier},
  {"llvm.nvvm.barrier.cta.sync.aligned.count", everyChip, Workgroup, barrier},

  {"llvm.nvvm.shfl.sync.bfly.i32",           everyChip,  Wave,      shuffle<Shuffle::Butterfly>},
  {"llvm.nvvm.shfl.sync.idx.i32",            everyChip,  Wave,      shuffle<Shuffle::Index>},
  {"llvm.nvvm.redux.sync.add",               kHasRedux,  Wave,      redux<Redux::Add, uint32_t>},
  {"llvm.nvvm.redux.sync.min",               kHasRedux,  Wave,      redux<Redux::Min, int32_t>},
  {"llvm.nvvm.redux.sync.max",               kHasRedux,  Wave,      redux<Redux::Max, int32_t>},
  {"llvm.nvvm.redux.sync.umin",              kHasRedux,  Wave,      redux<Redux::Min, uint32_t>},
  {"llvm.nvvm.redux.sync.umax",              kHasRedux,  Wave,      redux<Redux::Max, uint32_t>},

  {"mov.b32",                                everyChip,  Thread,    move},
  {"llvm.nvvm.prmt",                         everyChip,  Thread,    permuteBytes},
  {"llvm.nvvm.ex2.approx.ftz.f32",           everyChip,  Thread,    approximate<kEx2>},
  {"llvm.nvvm.lg2.approx.ftz.f",             everyChip,  Thread,    approximate<kLg2>},
  {"llvm.nvvm.rcp.approx.ftz.f",             everyChip,  Thread,    approximate<kRcp>},
  {"llvm.nvvm.rsqrt.approx.ftz.f",           everyChip,  Thread,    approximate<kRsqrt>},
  {"llvm.nvvm.sqrt.approx.ftz.f",            everyChip,  Thread,    approximate<kSqrt>},

  {"llvm.nvvm.ff.to.e4m3x2.rn",              kHasFp8,    Thread,    narrowPair<F8E4M3FN>},
  {"llvm.nvvm.ff.to.e5m2x2.rn",              kHasFp8,    Thread,    narrowPair<F8E5M2>},
  {"llvm.nvvm.ff.to.e2m3x2.rn.satfinite",    kHasFp6Fp4, Thread,    narrowPair<F6E2M3FN>},
  {"llvm.nvvm.ff.to.e3m2x2.rn.satfinite",    kHasFp6Fp4, Thread,    narrowPair<F6E3M2FN>},
  {"llvm.nvvm.ff.to.e2m1x2.rn.satfinite",    kHasFp6Fp4, Thread,    narrowPair<F4E2M1FN>},
  {"llvm.nvvm.e4m3x2.to.f16x2.rn",           kHasFp8,    Thread,    widenPair<F8E4M3FN>},
  {"llvm.nvvm.e5m2x2.to.f16x2.rn",           kHasFp8,    Thread,    widenPair<F8E5M2>},
  {"llvm.nvvm.e2m3x2.to.f16x2.rn",           kHasFp6Fp4, Thread,    widenPair<F6E2M3FN>},
  {"llvm.nvvm.e3m2x2.to.f16x2.rn",           kHasFp6Fp4, Thread,    widenPair<F6E3M2FN>},
  {"llvm.nvvm.e2m1x2.to.f16x2.rn",           kHasFp6Fp4, Thread,    widenPair<F4E2M1FN>},
});
// clang-format on

}  // namespace

std::span<const Model> nvidiaModels() { return kModels; }

}  // namespace stc::sim
