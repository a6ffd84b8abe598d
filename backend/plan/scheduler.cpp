// Orders the planned stores: each goes in the first launch at which all that it reads is ready.
#include <algorithm>
#include <utility>

#include "backend/plan/access.h"
#include "backend/plan/domains.h"
#include "backend/plan/epilogues.h"
#include "backend/plan/hazards.h"
#include "backend/plan/homes.h"
#include "backend/plan/tasks.h"
#include "backend/plan/tiles.h"

namespace stc {
namespace {

constexpr int kShortestFusion = 32;
/// In one launch. Each is code of its own, and LLVM's time grows faster than a function's length.
constexpr size_t kMostDomains = 16;

/// Work that can start at the same time.
struct Level {
  std::vector<Fused> stores;
  std::optional<OpId> loop;
};

/// The levels of a kernel's body, or of a loop's.
class Timeline {
 public:
  std::vector<Level> levels;
  /// For each scatter that has a home: the first level that it may take, and the one that it took.
  std::map<ValueId, size_t> floors, starts;

  void add(Task task, const Schedule& schedule) {
    if (task.comesLast) return last_.push_back(std::move(task));
    size_t level = task.home ? floors[*task.home] : 0;
    for (const auto& [home, end] : ends_)
      if (task.home && overwrites(schedule, *task.home, home)) level = std::max(level, end);
    place(task, level);
  }

  /// Raises the floor of each home that comes too soon for a store which reads what it overwrites.
  /// Returns those stores. In its own first level, `proveSafeInPlace` decides.
  std::vector<Fused> delayHomes(const Schedule& schedule) {
    std::vector<Fused> late;
    for (const auto& [home, start] : starts) {
      for (size_t level = start; level < levels.size(); ++level) {
        for (const Fused& fused : levels[level].stores) {
          if ((level == start && fused.home == home) || !overwritesInputOf(schedule, home, fused))
            continue;
          floors[home] = level + 1;
          late.push_back(fused);
        }
      }
    }
    return late;
  }

  /// Places the tasks that come last, all from one level on: the last there is, if they may share
  /// it.
  void finish(bool maySharePlace) {
    size_t level = levels.size() - (maySharePlace && !levels.empty() && !levels.back().loop);
    for (const auto& [home, end] : ends_) level = std::max(level, end);
    for (const Task& task : last_)
      for (const std::vector<Fused>& phase : task.phases) level = std::max(level, earliest(phase));
    for (Task& task : last_) place(task, level);
  }

 private:
  size_t earliest(const std::vector<Fused>& stores) {
    size_t level = 0;
    for (const Fused& fused : stores) {
      for (const auto& [buffer, count] : fused.reads) level = std::max(level, readyAt_[buffer]);
      for (const auto& [home, end] : ends_)
        if (fused.values.contains(home)) level = std::max(level, end);
    }
    return level;
  }

  void place(Task& task, size_t level) {
    if (task.loop) {
      // A loop waits for everything before it, whether it reads that or not.
      levels.push_back({.loop = task.loop});
      level = levels.size();
    }
    for (std::vector<Fused>& phase : task.phases) {
      level = std::max(level, earliest(phase));
      if (task.home && !phase.empty()) starts.try_emplace(*task.home, level);
      for (Fused& fused : phase) fused.home = task.home;
      levels.resize(std::max(levels.size(), level + 1));
      std::ranges::move(phase, std::back_inserter(levels[level++].stores));
    }
    for (const size_t buffer : task.fills) readyAt_[buffer] = level;
    if (task.home) ends_[*task.home] = level;
  }

  std::map<size_t, size_t> readyAt_;
  std::map<ValueId, size_t> ends_;
  std::vector<Task> last_;
};

class Sequencer {
 public:
  Sequencer(const Schedule& schedule, const LoopNest& loops, Numerics numerics,
            const Target& target)
      : schedule_(schedule), loops_(loops), numerics_(numerics), target_(target) {}

  /// The stores for which the last `run` found no place before a home.
  std::vector<Fused> lateReaders;

  /// Nothing, if an `inout` buffer might be read after it is overwritten.
  std::optional<std::vector<Launch>> run(const std::vector<Task>& tasks, bool writesInPlace) {
    std::map<ValueId, size_t> floors;
    // Each round settles another home, unless a store needs two versions of one.
    for (size_t round = 0; round == 0 || !lateReaders.empty(); ++round) {
      if (round > schedule_.homes.size()) return std::nullopt;
      timelines_.clear();
      Timeline& whole = timelines_[std::nullopt];
      whole.floors = floors;
      for (const Task& task : tasks) timelines_[task.region].add(task, schedule_);
      for (auto& [region, timeline] : timelines_) timeline.finish(writesInPlace && !region);
      lateReaders = whole.delayHomes(schedule_);
      floors = whole.floors;
    }

    std::vector<Launch> launches;
    std::set<size_t> overwritten;
    const auto isOverwritten = [&](const auto& read) { return overwritten.contains(read.first); };
    for (Level& level : timelines_[std::nullopt].levels) {
      for (std::vector<Fused>& stores : splitInLaunches(std::move(level.stores))) {
        const std::set<size_t> finished = finishedBy(stores);
        Launch& launch = launches.emplace_back();
        launch.step.domains = domainsOf(std::move(stores), launch);
        if (std::ranges::any_of(launch.reads, isOverwritten) ||
            (writesInPlace && !proveSafeInPlace(schedule_, loops_, launch.step.domains, target_)))
          return std::nullopt;
        overwritten.insert(finished.begin(), finished.end());
      }
      if (level.loop) {
        Launch& launch = launches.emplace_back();
        launch.step = stepOf(*level.loop, launch);
        if (std::ranges::any_of(launch.reads, isOverwritten)) return std::nullopt;
      }
    }
    for (Launch& launch : launches) fitToWorkgroups(schedule_, launch, target_);
    return launches;
  }

 private:
  /// Domains share no work, so many of them lose nothing by being several launches.
  std::vector<std::vector<Fused>> splitInLaunches(std::vector<Fused> stores) const {
    std::vector<std::vector<Fused>> launches;
    for (std::vector<Fused>& group : splitByProducts(std::move(stores))) {
      const bool hasMany = group.size() > kMostDomains && group[0].products.empty() &&
                           formDomains(schedule_, group, numerics_, target_).size() > kMostDomains;
      for (size_t i = 0; i < group.size(); ++i) {
        if (i == 0 || (hasMany && i % kMostDomains == 0)) launches.emplace_back();
        launches.back().push_back(std::move(group[i]));
      }
    }
    return launches;
  }

  /// Adds their traffic to the launch.
  std::vector<Domain> domainsOf(std::vector<Fused> stores, Launch& launch,
                                bool isInLoop = false) const {
    for (const Fused& fused : stores) {
      for (const auto& [buffer, count] : fused.reads)
        launch.reads[buffer] =
            countOnce(launch.reads[buffer], count, countOf(schedule_.buffers[buffer].shape));
      launch.writes[fused.store.buffer] = launch.writes[fused.store.buffer] + fused.count;
    }
    if (!stores[0].products.empty())
      return {formProductDomain(schedule_, loops_, stores, isInLoop, numerics_, target_)};
    return formDomains(schedule_, std::move(stores), numerics_, target_);
  }

  LaunchStep stepOf(OpId loop, Launch& launch) {
    for (const ValueId bound : std::span(schedule_.kernel[loop].operands).first(2))
      if (schedule_.inMemory.contains(bound)) launch.reads[schedule_.inMemory.at(bound)] = 1;
    LaunchStep step{.loop = loop};
    for (Level& level : timelines_[loop].levels) {
      for (std::vector<Fused>& stores : splitByProducts(std::move(level.stores)))
        step.body.push_back({domainsOf(std::move(stores), launch, /*isInLoop=*/true)});
      if (level.loop) step.body.push_back(stepOf(*level.loop, launch));
    }
    return step;
  }

  /// The `inout` buffers that these give their last values.
  std::set<size_t> finishedBy(const std::vector<Fused>& stores) const {
    std::set<size_t> buffers;
    for (const Fused& fused : stores)
      if (!fused.home && schedule_.buffers[fused.store.buffer].kind == Buffer::Kind::InOut)
        buffers.insert(fused.store.buffer);
    return buffers;
  }

  const Schedule& schedule_;
  const LoopNest& loops_;
  Numerics numerics_;
  const Target& target_;
  std::map<std::optional<OpId>, Timeline> timelines_;
};

/// Each launch computes what it needs from the nearest values in memory. In a chain of launches
/// that can be all that came before, so that the code and its work grow with the square of the
/// length.
bool repeatsTooMuch(const std::vector<Launch>& launches) {
  constexpr size_t kMostTimes = 4;
  std::set<ValueId> distinct;
  size_t total = 0;
  for (const Launch& launch : launches) {
    std::set<ValueId> own;
    for (const Domain& domain : launch.step.domains)
      own.insert(domain.values.begin(), domain.values.end());
    total += own.size();
    distinct.merge(own);
  }
  return total > kMostTimes * distinct.size();
}

/// Gives a staged product a launch for each size of tile.
void addTiers(Schedule& schedule, const Target& target) {
  for (Launch& launch : std::exchange(schedule.launches, {})) {
    const std::vector<Domain>& domains = launch.step.domains;
    if (domains.empty() || !domains[0].product || domains[0].product->feed != Feed::Staged) {
      schedule.launches.push_back(std::move(launch));
      continue;
    }
    const std::vector<ProductPlan> tiers =
        tiersOf(*domains[0].product, schedule.kernel, schedule.choices, target);
    for (size_t i = tiers.size(); i-- > 0;) {
      Launch& own = schedule.launches.emplace_back(launch);
      own.step.domains[0].product = tiers[i];
      own.threads = tiers[i].threads();
      if (tiers.size() > 1)
        own.tier = {tiers[i].extent(kLeft), i == 0 ? 0 : tiers[i - 1].mostRows + 1,
                    i + 1 == tiers.size() ? INT64_MAX : tiers[i].mostRows};
    }
  }
}

/// Puts in memory the rows that these stores gather from what a home overwrites. Returns whether
/// there were any.
bool saveOldRows(const Schedule& schedule, const std::vector<Fused>& readers, TaskPlanner& planner,
                 const LoopNest& loops) {
  const size_t before = schedule.inMemory.size();
  for (const Fused& reader : readers) {
    for (const ValueId value : reader.values) {
      if (!isGather(schedule.kernel.definerOf(value)) || loops.loopOf(value)) continue;
      ValueId table = value;
      do table = schedule.kernel.definerOf(table).operands[0];
      while (!schedule.inMemory.contains(table) &&
             schedule.kernel.definerOf(table).info().opClass == OpClass::Movement);
      if (std::ranges::any_of(schedule.homes, [&](const auto& home) {
            return overwrites(schedule, home.first, table);
          }))
        planner.materialize(value);
    }
  }
  return schedule.inMemory.size() > before;
}

/// False if the homes leave no order.
bool addLaunches(Schedule& schedule, TaskPlanner& planner, Sequencer& sequencer,
                 const LoopNest& loops) try {
  for (int ops = kLongestFusion; ops >= kShortestFusion; ops /= 2) {
    planner.cutEvery(ops);
    std::optional<std::vector<Launch>> launches;
    for (const bool copiesBack : {false, true}) {
      while (!launches) {
        launches = sequencer.run(planner.plan(copiesBack), /*writesInPlace=*/!copiesBack);
        if (!launches && !saveOldRows(schedule, sequencer.lateReaders, planner, loops)) break;
      }
    }
    if (!launches) return false;
    schedule.launches = std::move(*launches);
    if (!repeatsTooMuch(schedule.launches)) break;
  }
  return true;
} catch (const HomeInTheWay&) {
  return false;
}

}  // namespace

Schedule scheduleKernel(const Kernel& kernel, const LoopNest& loops, const std::set<ValueId>& kept,
                        const std::map<std::string, Expr>& strides, Numerics numerics,
                        const Target& target, const Choices& choices) {
  for (const bool grantsHomes : {true, false}) {
    Schedule schedule{kernel, choices};
    TaskPlanner planner(schedule, loops, strides, grantsHomes);
    for (const ValueId value : kept) planner.materialize(value);
    Sequencer sequencer(schedule, loops, numerics, target);
    if (!addLaunches(schedule, planner, sequencer, loops)) continue;
    addTiers(schedule, target);
    return schedule;
  }
  throw InternalError("launches that only copy back have no hazard");
}

}  // namespace stc
