#include "backend/plan/domains.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "backend/lowering/reductions.h"
#include "backend/plan/row_layout.h"

namespace stc {
namespace {

constexpr int kAccessBits = 128;
constexpr int kUsualThreads = 256, kFewestThreads = 128, kMostThreads = 1024;
constexpr int kGroupsToFillChip = 256, kMostRowSteps = 4;
/// Stores that share no reduction gain little by sharing threads, and many make one long block.
constexpr size_t kMostStoresInStep = 8;

int64_t powerOfTwoAbove(int64_t count, int64_t divisor) {
  return std::bit_ceil(uint64_t((count + divisor - 1) / divisor));
}

/// Stores that will share their rows. The first has the longest rows.
class Group {
 public:
  Group(const Schedule& schedule, Fused leader) : schedule_(schedule), rows_(leader.rows()) {
    members_.push_back(std::move(leader));
  }

  /// Takes the store if that lets it share work with those already here.
  bool adopt(Fused& fused) {
    const Fused& leader = members_[0];
    const auto rowsInOne = exactDiv(fused.rows(), rows_);
    if (!rowsInOne || !leader.staged.empty() || !fused.staged.empty()) return false;
    const Expr columns = fused.store.columns * *rowsInOne;
    if (!leader.reduced) {
      if (*rowsInOne != 1 || members_.size() == kMostStoresInStep) return false;
    } else if (!sharesWork(fused) || !provablyAtMost(columns, width()) ||
               fused.acrossRows != leader.acrossRows ||
               !exactDiv(columns, schedule_.buffers[fused.store.buffer].elementsPerUnit())) {
      return false;
    } else if (fused.reduced && *rowsInOne != 1) {
      // Its rows become blocks within ours, which only works for powers of two.
      const auto block = fused.reduced->constant(), period = fused.store.columns.constant();
      if (!block || !period || !std::has_single_bit(uint64_t(*block)) || *block % *period != 0)
        return false;
      fused.store.weight = *block / *period;
      fused.reduced.reset();
    }
    fused.store.columns = columns;
    members_.push_back(std::move(fused));
    return true;
  }

  Domain finish(Numerics numerics, const Target& target) {
    Domain domain{.rows = rows_, .vector = vectorLength(), .staged = members_[0].staged};
    domain.ordered = numerics == Numerics::Strict || std::ranges::any_of(members_, &Fused::ordered);
    for (Fused& member : members_) {
      if (schedule_.buffers[member.store.buffer].bits() < 8) member.store.weight = 1;
      domain.stores.push_back(member.store);
      domain.values.insert(member.values.begin(), member.values.end());
    }
    // Long code needs no more work for each thread to hide latency, and compiles slowly.
    constexpr size_t kManyValues = 96;
    const bool isLong = domain.values.size() > kManyValues;
    const bool hasShortParts = std::ranges::any_of(domain.stores, [&](const Store& store) {
      return store.defines && isOfShortParts(schedule_.kernel, store.value);
    });
    if (hasShortParts) domain.vector = std::min(domain.vector, kShortPart / kFewestThreads);
    const int budget = isLong || hasShortParts ? domain.vector : kElementsPerThread;

    if (!domain.staged.empty())
      dealTile(domain);
    else if (!members_[0].reduced)
      dealElements(domain, budget);
    else if (members_[0].acrossRows)
      dealAcrossRows(domain, isLong ? 1 : domain.vector);
    else
      dealAlongRows(domain, budget, target);
    return domain;
  }

 private:
  Expr width() const {
    Expr width = 1;
    for (const Fused& member : members_)
      width = maxOf(width, maxOf(member.store.width(), member.reduced.value_or(1)));
    return width;
  }

  bool sharesWork(const Fused& fused) const {
    return std::ranges::any_of(members_, [&](const Fused& member) {
      return std::ranges::any_of(fused.values, [&](ValueId value) {
        if (!member.values.contains(value)) return false;
        const bool isReduction =
            schedule_.kernel.definerOf(value).info().opClass == OpClass::Reduction;
        const Expr count = schedule_.kernel.typeOf(value).count();
        return count == rows_ * members_[0].reduced.value() || count == member.count ||
               (isReduction && count == rows_);
      });
    });
  }

  /// As many elements as fill the widest access, among the buffers that carry most of the traffic.
  int vectorLength() const {
    std::vector<std::pair<double, int>> traffic;
    int unit = 1;
    for (const Fused& member : members_) {
      const Buffer& written = schedule_.buffers[member.store.buffer];
      unit = std::max(unit, written.elementsPerUnit());
      traffic.emplace_back(typicalValue(member.count), written.bits());
      // A vector of weights is small beside many rows. It must be beside one too, or the order of a
      // sum would depend on their number.
      const auto isMatrix = [&](const auto& read) {
        return schedule_.buffers[read.first].shape.size() > 1;
      };
      const bool ignoresVectors = member.reduced && std::ranges::any_of(member.reads, isMatrix);
      for (const auto& read : member.reads)
        if (!ignoresVectors || isMatrix(read))
          traffic.emplace_back(typicalValue(read.second), schedule_.buffers[read.first].bits());
    }
    const double most = std::ranges::max(traffic).first;
    int widest = 8, narrowest = 32;
    for (const auto& [count, bits] : traffic) {
      if (count * 4 <= most) continue;
      widest = std::max(widest, bits);
      narrowest = std::min(narrowest, bits);
    }
    return std::max<int>(
        {kAccessBits / widest, static_cast<int>(powerOfTwoAbove(32, narrowest)), unit});
  }

  /// More rows for each thread, as long as that leaves a workgroup for every part of the chip.
  static int rowSteps(const Domain& domain, int wanted) {
    constexpr int64_t kThreadsToFillChip = kGroupsToFillChip * kUsualThreads;
    const auto rows = domain.rows.constant();
    const int64_t available =
        rows ? powerOfTwoAbove(*rows * domain.lanes, kThreadsToFillChip * domain.rowVector)
             : wanted;
    return std::clamp<int64_t>(std::min<int64_t>(wanted, available), 1, kMostRowSteps);
  }

  static void dealTile(Domain& domain) {
    domain.lanes = Domain::kTile / powerOfTwoFactor(domain.stores[0].columns, domain.vector);
    domain.rowSteps = Domain::kTile * domain.lanes / kUsualThreads;
  }

  static void dealElements(Domain& domain, int budget) {
    domain.rowVector = domain.vector;
    domain.rowSteps = rowSteps(domain, budget / domain.vector);
  }

  void dealAcrossRows(Domain& domain, int wanted) const {
    int64_t columns = 1;
    for (const Store& store : domain.stores)
      columns = std::max(columns, rangeOf(store.columns).high);
    const int64_t room =
        std::bit_floor(uint64_t(std::max<int64_t>(kMaxElementsPerThread / columns, 1)));
    domain.rowVector = powerOfTwoFactor(rows_, std::min<int64_t>(wanted, room));
  }

  /// Looks at the row's length alone, so the order of a sum does not depend on the number of rows.
  void dealAlongRows(Domain& domain, int budget, const Target& target) const {
    const int waveSize = target.waveSize;
    const auto columns = width().constant();
    if (!columns) {
      domain.lanes = kUsualThreads;
      domain.runTimeWidth = width();
      return;
    }
    const int vector = powerOfTwoFactor(*columns, domain.vector);
    int64_t lanes = std::min<int64_t>(powerOfTwoAbove(*columns, vector), waveSize);
    lanes = std::max({lanes, std::min<int64_t>(powerOfTwoAbove(*columns, budget), kUsualThreads),
                      powerOfTwoAbove(*columns, kElementsPerThread)});
    // Where each store is a half of the row, a thread that takes a vector of both halves loads
    // once.
    for (const Store& store : domain.stores)
      if (store.columns * 2 == *columns && lanes * vector == *columns && lanes > 1) lanes /= 2;
    // NVIDIA's largest workgroup leaves a thread 64 registers, which hold only narrow elements.
    const bool lacksRegisters =
        target.vendor == Vendor::Nvidia && domain.vector * 32 <= kAccessBits;
    domain.lanes = std::min<int64_t>(lanes, lacksRegisters ? kMostThreads / 2 : kMostThreads);
    if (domain.lanes <= waveSize)
      domain.rowSteps =
          rowSteps(domain, budget / std::max<int64_t>(powerOfTwoAbove(*columns, lanes), 1));
  }

  const Schedule& schedule_;
  Expr rows_;
  std::vector<Fused> members_;
};

/// Leaves the last domain a multiple of `unit` rows, and adds one for the rest, with one step.
bool splitOffEnd(std::vector<Domain>& domains, int unit) {
  Domain& whole = domains.back();
  Domain end = whole;
  const bool isAllEnd = provablyAtMost(whole.rows, unit - 1);
  if (!isAllEnd) end.rows = floorMod(whole.rows, unit);
  if (end.rows == 0) return false;
  whole.rows = isAllEnd ? 0 : floorDiv(whole.rows, unit) * unit;
  end.firstRow = whole.firstRow + whole.rows;
  end.rowSteps = 1;
  domains.push_back(std::move(end));
  return true;
}

/// The rows that do not fill a workgroup, and then those that do not fill a thread's vector, get
/// domains of their own. So all but the last few threads test nothing.
///
/// Where only the launcher knows the number of rows, the end is all that would not fill the chip
/// with workgroups of several steps. A small batch is then all end: more workgroups, each with a
/// shorter path.
void splitRaggedEnds(const Schedule& schedule, std::vector<Domain>& domains, int threads) {
  for (Domain& domain : std::exchange(domains, {})) {
    domains.push_back(domain);
    if (domain.rowSteps > 1 && domain.staged.empty()) {
      const int groups = domain.rows.constant() ? 1 : kGroupsToFillChip;
      splitOffEnd(domains, groups * domain.rowsPerGroup(threads));
    }
    if (!splitOffEnd(domains, domain.rowVector)) continue;
    int& vector = domains.back().rowVector = 1;
    for (const Store& store : domain.stores)
      vector = std::max(vector, schedule.buffers[store.buffer].elementsPerUnit());
  }
  std::erase_if(domains, [](const Domain& domain) { return domain.rows == 0; });
}

/// Where a row's length is a run-time size, short rows share a wave and longer ones get one each.
void addDomainsForShortRows(std::vector<Domain>& domains, int waveSize) {
  for (Domain& domain : std::exchange(domains, {})) {
    Expr isTaken = 0;
    for (const int lanes : {8, waveSize}) {
      if (!domain.runTimeWidth) break;
      const int longest = std::min(lanes * kMaxElementsPerThread, 2048);
      const Expr fits = minOf(maxOf(longest + 1 - *domain.runTimeWidth, 0), 1);
      Domain& narrow = domains.emplace_back(domain);
      narrow.lanes = lanes;
      narrow.isUsed = fits - std::exchange(isTaken, fits);
    }
    domains.emplace_back(std::move(domain)).isUsed = 1 - isTaken;
  }
  std::erase_if(domains, [](const Domain& domain) { return domain.isUsed == 0; });
}

int threadsFor(const LaunchStep& step) {
  int threads = kFewestThreads;
  for (const Domain& domain : step.domains)
    threads = std::max(threads, domain.lanes >= kFewestThreads ? domain.lanes : kUsualThreads);
  for (const Domain& domain : step.domains)
    if (domain.product) threads = std::max(threads, domain.product->threads());
  for (const LaunchStep& inner : step.body) threads = std::max(threads, threadsFor(inner));
  return threads;
}

void fitStep(const Schedule& schedule, LaunchStep& step, int threads) {
  splitRaggedEnds(schedule, step.domains, threads);
  // Tiles are cut for the usual workgroup. Without them the loads are slower, and as right.
  for (Domain& domain : step.domains)
    if (threads != kUsualThreads) domain.staged.clear();
  for (LaunchStep& inner : step.body) fitStep(schedule, inner, threads);
}

}  // namespace

std::vector<Domain> formDomains(const Schedule& schedule, std::vector<Fused> stores,
                                Numerics numerics, const Target& target) {
  std::ranges::stable_sort(stores, std::greater(), [](const Fused& fused) {
    return fused.reduced ? rangeOf(*fused.reduced).high : -1;
  });
  std::vector<Group> groups;
  for (Fused& fused : stores) {
    constexpr size_t kGroupsToTry = 16;
    const auto recent = std::span(groups).last(std::min(groups.size(), kGroupsToTry));
    if (std::ranges::none_of(recent, [&](Group& group) { return group.adopt(fused); }))
      groups.emplace_back(schedule, std::move(fused));
  }
  std::vector<Domain> domains;
  for (Group& group : groups) domains.push_back(group.finish(numerics, target));
  return domains;
}

void fitToWorkgroups(const Schedule& schedule, Launch& launch, const Target& target) {
  addDomainsForShortRows(launch.step.domains, target.waveSize);
  const std::vector<Domain>& domains = launch.step.domains;
  const bool isProduct = !domains.empty() && domains[0].product;
  launch.threads = isProduct ? domains[0].product->threads() : threadsFor(launch.step);
  fitStep(schedule, launch.step, launch.threads);
}

}  // namespace stc
