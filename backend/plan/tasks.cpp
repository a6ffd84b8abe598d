#include "backend/plan/tasks.h"

#include <algorithm>

#include "backend/plan/homes.h"
#include "backend/plan/stores.h"

namespace stc {

TaskPlanner::TaskPlanner(Schedule& schedule, const LoopNest& loops,
                         const std::map<std::string, Expr>& strides, bool grantsHomes)
    : schedule_(schedule), kernel_(schedule.kernel), loops_(loops) {
  addBuffers(strides);
  // The levels of a serial loop are not those of the kernel, so nothing orders them with a home.
  const auto isSerial = [&](const Op& op) {
    return op.kind == OpKind::For && !loops.staysInRegisters(op);
  };
  if (grantsHomes && std::ranges::none_of(kernel_.ops, isSerial))
    possibleHomes_ = findHomes(schedule);
}

size_t TaskPlanner::addBuffer(Buffer buffer) {
  schedule_.buffers.push_back(std::move(buffer));
  return schedule_.buffers.size() - 1;
}

void TaskPlanner::addBuffers(const std::map<std::string, Expr>& strides) {
  for (const Parameter& parameter : kernel_.signature) {
    for (const Parameter& part : buffersOf(parameter)) {
      Buffer buffer{Buffer::Kind::Parameter, part.name, part.type.shape, part.type.element};
      if (part.isByValue()) buffer.kind = Buffer::Kind::Scalar;
      if (part.role == Role::InOut) buffer.kind = Buffer::Kind::InOut;
      for (int axis = 0; part.strided && axis < part.type.rank() - 1; ++axis)
        buffer.strides.push_back(strides.at(strideName(part, axis)));
      parameters_[part.name] = addBuffer(std::move(buffer));
    }
  }
  int constants = 0;
  kernel_.walk([&](const Op& op) {
    if (op.kind == OpKind::Input)
      schedule_.inMemory[op.result()] = parameters_.at(op.attributes->buffer);
    if (op.kind != OpKind::Constant || kernel_.scalarCode(op.result())) return;
    const Type& type = kernel_.typeOf(op.result());
    schedule_.inMemory[op.result()] = addBuffer({Buffer::Kind::Constant,
                                                 "constant." + std::to_string(constants++),
                                                 type.shape,
                                                 type.element,
                                                 {},
                                                 op.attributes->constant});
  });
}

void TaskPlanner::cutEvery(int ops) {
  std::vector<int64_t> segmentOf(kernel_.values.size());
  // Each buffer takes scalar registers, and LLVM is slow to spill them.
  constexpr int kMostBuffers = 48;
  std::set<ValueId> buffers;
  int64_t count = 0;
  kernel_.walk([&](const Op& op) {
    count += !op.operands.empty();
    for (const ValueId operand : op.operands)
      if (kernel_.definerOf(operand).kind == OpKind::Input && kernel_.typeOf(operand).rank() > 0 &&
          buffers.insert(operand).second && buffers.size() % kMostBuffers == 0)
        count = (count / ops + 1) * ops;
    const int64_t segment = count / ops;
    for (const ValueId operand : op.operands) {
      const auto loop = loops_.loopOf(operand);
      const bool isFree = kernel_.definerOf(operand).operands.empty() || op.kind == OpKind::Output;
      if (segmentOf[indexOf(operand)] != segment && !isFree &&
          !(loop && loops_.staysInRegisters(kernel_[*loop])))
        materialize(operand);
    }
    for (const auto* values : {&op.results, &op.body.arguments})
      for (const ValueId value : *values) segmentOf[indexOf(value)] = segment;
  });
}

bool TaskPlanner::isOfSerialLoop(ValueId value) const {
  const Op& op = kernel_.definerOf(value);
  return op.kind == OpKind::For && value != op.body.arguments[0] && !loops_.staysInRegisters(op);
}

void TaskPlanner::addWorkspace(ValueId value) {
  const Type& type = kernel_.typeOf(value);
  schedule_.inMemory[value] =
      addBuffer({Buffer::Kind::Workspace, "workspace." + std::to_string(workspaces_++), type.shape,
                 bitsOf(type.element) < 8 ? Element::U8 : type.element});
}

bool TaskPlanner::grantHome(ValueId value) {
  const auto home = possibleHomes_.find(value);
  if (home == possibleHomes_.end()) return false;
  schedule_.homes[value] = home->second.path;
  schedule_.inMemory[value] = home->second.buffer;
  // Rows that end inside a byte cannot be written apart.
  const Phases phases = storesOf(schedule_, loops_, value, home->second.buffer, true);
  if (phases.empty() || phases[0].empty() || !phases[0][0].defines) return true;
  schedule_.homes.erase(value);
  return false;
}

void TaskPlanner::materialize(ValueId value) {
  if (schedule_.inMemory.contains(value) || grantHome(value)) return;
  if (isOfSerialLoop(value))
    materializeLoop(kernel_.definerOf(value));
  else
    addWorkspace(value);
}

/// Gives each carried value a workspace, which its argument and its result both stand for.
void TaskPlanner::materializeLoop(const Op& loop) {
  for (size_t i = 0; i < loop.results.size(); ++i) {
    addWorkspace(loop.results[i]);
    schedule_.inMemory[loop.body.arguments[i + 1]] = schedule_.inMemory[loop.results[i]];
  }
  for (const ValueId bound : {loop.operands[0], loop.operands[1]})
    if (!kernel_.scalarCode(bound)) materialize(bound);
  for (const ValueId next : yieldOf(kernel_, loop).operands) materialize(next);
  schedule_.warnings.push_back(
      {Severity::Warning, loop.location,
       "the iterations of this loop cannot be divided by rows, so it runs in one workgroup "
       "and will be slow",
       "give it constant bounds and at most " + std::to_string(kMostUnrolledIterations) +
           " iterations, or let each row of what it carries depend only on itself, with no scatter "
           "or cumsum",
       nullptr, "slow"});
}

/// What has to go to memory before this store can be made, beyond what `fuse` asks for.
std::optional<ValueId> TaskPlanner::obstacleTo(const Fused& fused) const {
  const Store& store = fused.store;
  const auto isInOut = [&](size_t buffer) {
    return schedule_.buffers[buffer].kind == Buffer::Kind::InOut;
  };
  const bool hasRows = fused.reduced || !fused.staged.empty() || !fused.products.empty();
  const bool packs =
      (!hasRows || exactDiv(store.columns, schedule_.buffers[store.buffer].elementsPerUnit())) &&
      writesWholeBytes(schedule_, loops_, store);
  const bool readsInOut =
      std::ranges::any_of(fused.reads, [&](const auto& read) { return isInOut(read.first); });
  if (packs && !(copiesBack_ && isInOut(store.buffer) && readsInOut)) return std::nullopt;
  if (!schedule_.inMemory.contains(store.value) || schedule_.homes.contains(store.value))
    return store.value;
  for (const Hop& hop : store.path)
    if (const Op& op = kernel_[hop.op]; op.kind == OpKind::Scatter) return op.operands[1];
  throw InternalError("a store from memory needs nothing else");
}

std::vector<std::vector<Fused>> TaskPlanner::planStores(ValueId value, size_t buffer,
                                                        bool defines) {
  while (true) {
    std::vector<std::vector<Fused>> phases;
    std::vector<ValueId> obstacles;
    for (const std::vector<Store>& stores : storesOf(schedule_, loops_, value, buffer, defines)) {
      phases.emplace_back();
      for (const Store& store : stores) {
        auto outcome = fuse(schedule_, loops_, store);
        Fused* fused = std::get_if<Fused>(&outcome);
        if (const auto obstacle = fused ? obstacleTo(*fused) : std::get<ValueId>(outcome))
          obstacles.push_back(*obstacle);
        else
          phases.back().push_back(std::move(*fused));
      }
    }
    if (obstacles.empty()) return phases;
    if (schedule_.homes.contains(obstacles[0])) throw HomeInTheWay();
    if (schedule_.inMemory.contains(obstacles[0])) throw Obstacle{obstacles[0]};
    for (const ValueId obstacle : obstacles) materialize(obstacle);
  }
}

void TaskPlanner::addTask(OpId after, Task task) {
  for (const std::vector<Fused>& phase : task.phases)
    for (const Fused& fused : phase) std::ranges::copy(fused.values, std::back_inserter(needed_));
  tasks_.emplace(after, std::move(task));
}

void TaskPlanner::planLoop(OpId id) {
  const Op& loop = kernel_[id];
  const OpId end = loop.body.ops.back();
  Task run{.region = loops_.loopOf(loop.results[0]), .loop = id};
  for (size_t i = 0; i < loop.results.size(); ++i) {
    const size_t buffer = schedule_.inMemory.at(loop.results[i]);
    planned_.insert({loop.results[i], loop.body.arguments[i + 1]});
    run.fills.push_back(buffer);
    addTask(id, {.region = run.region, .phases = planStores(loop.operands[i + 2], buffer, false)});
    addTask(end, {.region = id,
                  .phases = planStores(yieldOf(kernel_, loop).operands[i], buffer, false),
                  .comesLast = true});
  }
  needed_.insert(needed_.end(), {loop.operands[0], loop.operands[1]});
  addTask(end, std::move(run));
}

void TaskPlanner::planOnce() {
  tasks_.clear();
  planned_.clear();
  for (const OpId id : kernel_.body.ops) {
    if (kernel_[id].kind != OpKind::Output) continue;
    const size_t buffer = parameters_.at(kernel_[id].attributes->buffer);
    const bool isInOut = schedule_.buffers[buffer].kind == Buffer::Kind::InOut;
    addTask(id,
            {.phases = planStores(kernel_[id].operands[0], buffer, false), .comesLast = isInOut});
  }
  for (const auto& [value, path] : schedule_.homes) needed_.push_back(value);
  while (!needed_.empty()) {
    const ValueId value = needed_.back();
    needed_.pop_back();
    const auto stored = schedule_.inMemory.find(value);
    if (stored == schedule_.inMemory.end()) continue;
    const size_t buffer = stored->second;
    const bool isAtHome = schedule_.homes.contains(value);
    if ((schedule_.buffers[buffer].kind != Buffer::Kind::Workspace && !isAtHome) ||
        !planned_.insert(value).second)
      continue;
    const OpId definer = kernel_.values[indexOf(value)].definer;
    const Op& op = kernel_[definer];
    if (isOfSerialLoop(value)) {
      planLoop(definer);
    } else if (isAtHome) {
      addTask(definer, {.phases = planStores(value, buffer, true), .home = value});
    } else {
      const bool isLoopResult = op.kind == OpKind::For && value != op.body.arguments[0];
      addTask(isLoopResult ? op.body.ops.back() : definer,
              {.region = loops_.loopOf(value),
               .phases = planStores(value, buffer, true),
               .fills = {buffer}});
    }
  }
}

std::vector<Task> TaskPlanner::plan(bool copiesBack) {
  copiesBack_ = copiesBack;
  // A value that goes to memory changes the plans that were made through it.
  for (size_t before = SIZE_MAX; before != schedule_.inMemory.size();) {
    before = schedule_.inMemory.size();
    planOnce();
  }
  std::vector<Task> tasks;
  for (auto& [after, task] : tasks_) tasks.push_back(std::move(task));
  return tasks;
}

}  // namespace stc
