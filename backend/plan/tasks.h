// Decides which values pass through memory, and plans the stores that fill each buffer.
#pragma once

#include "backend/plan/fusion.h"

namespace stc {

/// Everything that fills one buffer, or else a loop that cannot stay in registers.
struct Task {
  /// The loop in which it repeats.
  std::optional<OpId> region;
  std::vector<std::vector<Fused>> phases;
  std::optional<OpId> loop;
  /// The buffers that are ready when it is done.
  std::vector<size_t> fills;
  /// Whether it overwrites what others in its region read: an `inout`, or what a loop carries.
  bool comesLast = false;
  /// The scatter that it makes in its home.
  std::optional<ValueId> home;
};

/// Thrown where a value that has a home turns out to need a workspace.
struct HomeInTheWay {};

class TaskPlanner {
 public:
  /// Gives the schedule its buffers, and adds workspaces as it plans. Without `grantsHomes`, a
  /// scatter that is read gets one too.
  TaskPlanner(Schedule& schedule, const LoopNest& loops, const std::map<std::string, Expr>& strides,
              bool grantsHomes);

  /// Sends a value through memory.
  void materialize(ValueId value);
  /// Cuts the kernel in runs of this many ops, and puts in memory what passes between them.
  void cutEvery(int ops);

  /// Producers come before their consumers. With `copiesBack`, no store to an `inout` reads one:
  /// its value goes to a workspace first. Throws HomeInTheWay.
  std::vector<Task> plan(bool copiesBack);

 private:
  size_t addBuffer(Buffer buffer);
  void addBuffers(const std::map<std::string, Expr>& strides);

  bool isOfSerialLoop(ValueId value) const;
  bool grantHome(ValueId value);
  void addWorkspace(ValueId value);
  void materializeLoop(const Op& loop);

  std::optional<ValueId> obstacleTo(const Fused& fused) const;
  std::vector<std::vector<Fused>> planStores(ValueId value, size_t buffer, bool defines);
  void planOnce();
  void planLoop(OpId id);
  void addTask(OpId after, Task task);

  Schedule& schedule_;
  const Kernel& kernel_;
  const LoopNest& loops_;
  std::map<std::string, size_t> parameters_;
  std::map<ValueId, Store> possibleHomes_;
  int workspaces_ = 0;
  bool copiesBack_ = false;

  /// By the op after which each can run.
  std::multimap<OpId, Task> tasks_;
  std::vector<ValueId> needed_;
  std::set<ValueId> planned_;
};

}  // namespace stc
