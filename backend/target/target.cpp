#include "backend/target/target.h"

#include <algorithm>
#include <array>

namespace stc {
namespace {

using enum Vendor;

constexpr uint32_t kCdna = kPackedF32 | kRowBroadcast | kMixedFma | kMfma;
constexpr uint32_t kAmpere =
    kBf16Convert | kBf16Arithmetic | kNanMinMax | kWaveIntegerReduce | kMmaTuring | kMmaAmpere;
constexpr uint32_t kBlackwell = kAmpere | kOcpFp8 | kFp6Fp4;

// clang-format off
constexpr auto kTargets = std::to_array<Target>({
  // name     vendor wave units shared     PTX  TB/s   TFLOP/s GHz    features
  {"gfx90a",  Amd,    64,  110,  64 << 10,  0, { 1.60,  191.5, 1.70}, kCdna | kMatrixFlush},
  {"gfx942",  Amd,    64,  304,  64 << 10,  0, { 5.30, 1307.4, 2.10}, kCdna | kFnuzFp8 | kDirectLoads | kMfmaCdna3},
  {"gfx950",  Amd,    64,  256, 160 << 10,  0, { 8.00, 2516.6, 2.40}, kCdna | kOcpFp8 | kScaledPairs | kBf16Convert | kNanMinMax | kMfmaCdna3 | kMfmaCdna4 | kDirectLoads | kTransposingReads},
  {"gfx1100", Amd,    32,   96,  64 << 10,  0, { 0.96,  122.8, 2.50}, kMixedFma | kWmmaRdna3},
  {"gfx1201", Amd,    32,   64,  64 << 10,  0, { 0.64,  194.6, 2.97}, kMixedFma | kOcpFp8 | kNanMinMax | kWmmaRdna4},
  {"gfx1250", Amd,    32,  256, 320 << 10,  0, {19.60, 5000.0, 2.40}, kMixedFma | kOcpFp8 | kScaledOctets | kBf16Convert | kBf16Arithmetic | kPackedF32 | kNanMinMax | kWmmaDeep},
  {"sm_75",   Nvidia, 32,   40,  64 << 10, 63, { 0.32,   65.0, 1.59}, kMmaTuring},
  {"sm_80",   Nvidia, 32,  108, 163 << 10, 70, { 2.04,  312.0, 1.41}, kAmpere},
  {"sm_86",   Nvidia, 32,   84,  99 << 10, 71, { 1.01,   80.0, 1.86}, kAmpere},
  {"sm_89",   Nvidia, 32,  142,  99 << 10, 78, { 0.86,  362.0, 2.52}, kAmpere | kOcpFp8 | kMmaFp8},
  {"sm_90",   Nvidia, 32,  132, 227 << 10, 78, { 3.35,  989.4, 1.83}, kAmpere | kOcpFp8},
  {"sm_90a",  Nvidia, 32,  132, 227 << 10, 80, { 3.35,  989.4, 1.83}, kAmpere | kOcpFp8 | kWgmma},
  {"sm_100a", Nvidia, 32,  148, 227 << 10, 86, { 8.00, 2250.0, 1.86}, kBlackwell | kPackedF32 | kTcgen05},
  {"sm_120a", Nvidia, 32,  170,  99 << 10, 87, { 1.79,  209.5, 2.41}, kBlackwell | kMmaFp8 | kMmaScaled},
});

constexpr auto kAliases = std::to_array<TargetAlias>({
  {"mi210", "gfx90a"},    {"mi250", "gfx90a"},    {"mi250x", "gfx90a"},
  {"mi300a", "gfx942"},   {"mi300x", "gfx942"},   {"mi325x", "gfx942"},
  {"mi350x", "gfx950"},   {"mi355x", "gfx950"},
  {"rx7900", "gfx1100"},  {"rx9070", "gfx1201"},
  {"t4", "sm_75"},        {"a100", "sm_80"},      {"a10", "sm_86"},       {"rtx3090", "sm_86"},
  {"l4", "sm_89"},        {"l40", "sm_89"},       {"l40s", "sm_89"},      {"rtx4090", "sm_89"},
  {"h100", "sm_90a"},     {"h200", "sm_90a"},     {"h800", "sm_90a"},     {"h20", "sm_90a"},
  {"gh200", "sm_90a"},    {"b200", "sm_100a"},    {"gb200", "sm_100a"},   {"rtx5090", "sm_120a"},
});
// clang-format on

}  // namespace

bool Target::convertsInHardware(Element format) const {
  const bool scaled = has(kScaledPairs) || has(kScaledOctets);
  switch (format) {
    case Element::F16: return true;
    case Element::BF16: return has(kBf16Convert);
    case Element::F8E4M3FN:
    case Element::F8E5M2: return has(kOcpFp8);
    case Element::F8E4M3FNUZ:
    case Element::F8E5M2FNUZ: return has(kFnuzFp8);
    case Element::F6E2M3FN:
    case Element::F6E3M2FN:
    case Element::F4E2M1FN: return has(kFp6Fp4) || scaled;
    default: return false;
  }
}

std::string Target::describe() const {
  std::string text = "converts";
  for (const Format& format : allFormats())
    if (convertsInHardware(format.element)) text += " " + std::string(format.name);
  text += has(kBf16Arithmetic) ? "; computes in f16 bf16" : "; computes in f16";
  return text;
}

std::span<const Target> allTargets() { return kTargets; }

std::span<const TargetAlias> allAliases() { return kAliases; }

const Target* targetNamed(std::string_view name) {
  const auto* found = std::ranges::find(kTargets, name, &Target::name);
  return found == kTargets.end() ? nullptr : found;
}

}  // namespace stc
