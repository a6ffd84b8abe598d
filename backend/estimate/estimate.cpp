#include "backend/estimate/estimate.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace stc {
namespace {

// No data sheet gives these. They are assumed, for every chip.
constexpr double kLaunchSeconds = 2e-6, kLatencySeconds = 0.5e-6, kCacheBytesPerClock = 64;
/// The share of every shorter limit that the longest does not hide.
constexpr double kExposed = 0.2;
constexpr int kThreadsOfUnit = 2048, kWaveRegistersOfUnit = 2048;

/// How many workgroups a unit holds at once.
int residentsOf(const tile::Launch& launch, const Target& target) {
  if (launch.residents > 0) return launch.residents;
  return std::max(std::min(kThreadsOfUnit / launch.allThreads(),
                           target.sharedBytes / std::max(launch.sharedBytes(), 1)),
                  1);
}

Estimate estimate(const tile::Launch& launch, const Target& target, const Bindings& sizes,
                  int64_t groups) {
  const Work work = workOf(launch, target.waveSize, sizes);
  const double units = target.units, moved = work.bytesRead + work.bytesWritten;
  const double distinct = std::min<double>(
      moved, launch.inManifestTerms(launch.bytesRead + launch.bytesWritten).evaluate(sizes));
  // The share of all the work that the busiest unit has.
  const auto busiest = [&](int atOnce) { return std::ceil(groups / units / atOnce) / groups; };
  const Peaks& peaks = target.peaks;
  // A word from each bank, of which the chips with the largest LDS have twice as many.
  const int sharedRate =
      kLineBytes * (target.vendor == Vendor::Amd && target.sharedBytes > 64 << 10 ? 2 : 1);
  // In the order of Limit.
  const std::array limits = {
      kLaunchSeconds,
      distinct / (peaks.memoryTerabytes * 1e12 * std::min(1.0, groups / units)),
      moved * busiest(1) / (kCacheBytesPerClock * peaks.gigahertz * 1e9),
      work.sharedBytes * busiest(1) / (sharedRate * peaks.gigahertz * 1e9),
      2 * work.matrixLoad * busiest(1) / (peaks.teraflops * 1e12 / units),
      work.stalls * busiest(residentsOf(launch, target)) * kLatencySeconds};
  const auto overlapped = std::span(limits).subspan(1);
  const double longest = std::ranges::max(overlapped),
               all = std::reduce(overlapped.begin(), overlapped.end());
  const int registers = std::min(256, kWaveRegistersOfUnit * target.waveSize / launch.threads);
  return {.workgroups = groups,
          .work = work,
          .limit = static_cast<Limit>(std::ranges::max_element(limits) - limits.begin()),
          .seconds = kLaunchSeconds + longest + kExposed * (all - longest),
          .mayNotFit = 4 * work.carriedRegisters > 3 * registers};
}

}  // namespace

std::vector<Estimate> estimateLaunches(std::span<const tile::Launch> launches, const Target& target,
                                       const Bindings& sizes) {
  std::vector<Estimate> estimates;
  for (const tile::Launch& launch : launches) {
    const auto when = launch.tier ? launch.tier->within(launch.when) : launch.when;
    if (when && !when->holds(sizes)) continue;
    const int64_t groups = launch.inManifestTerms(launch.groups()).evaluate(sizes);
    if (groups <= 0) continue;
    estimates.push_back(estimate(launch, target, sizes, groups));
    estimates.back().launch = &launch - launches.data();
  }
  return estimates;
}

double secondsOf(std::span<const Estimate> estimates) {
  double seconds = 0;
  for (const Estimate& estimate : estimates) seconds += estimate.seconds;
  return seconds;
}

}  // namespace stc
