#include "ir/dead_ops.h"

#include <algorithm>

namespace stc {
namespace {

/// Moves the kept items to the front, drops the rest, and returns each one's new id.
template <class Id, class Item>
std::vector<Id> compact(std::vector<Item>& items, const std::vector<bool>& kept) {
  std::vector<Id> ids(items.size());
  size_t count = 0;
  for (size_t i = 0; i < items.size(); ++i) {
    if (!kept[i]) continue;
    if (count != i) items[count] = std::move(items[i]);
    ids[i] = static_cast<Id>(count++);
  }
  items.erase(items.begin() + count, items.end());
  return ids;
}

/// Works in place, since a kernel can take gigabytes.
class Sweeper {
 public:
  explicit Sweeper(Kernel& kernel)
      : kernel_(kernel),
        live_(liveValues(kernel)),
        keptOps_(kernel.ops.size()),
        keptValues_(kernel.values.size()) {}

  void run() {
    prune(kernel_.body);
    if (std::ranges::count(keptOps_, false) + std::ranges::count(keptValues_, false) == 0) return;
    const std::vector<OpId> opIds = compact<OpId>(kernel_.ops, keptOps_);
    const std::vector<ValueId> valueIds = compact<ValueId>(kernel_.values, keptValues_);
    for (OpId& id : kernel_.body.ops) id = opIds[indexOf(id)];
    for (Value& value : kernel_.values) value.definer = opIds[indexOf(value.definer)];
    for (Op& op : kernel_.ops) {
      for (OpId& id : op.body.ops) id = opIds[indexOf(id)];
      for (auto* list : {&op.operands, &op.results, &op.body.arguments})
        for (ValueId& id : *list) id = valueIds[indexOf(id)];
    }
  }

 private:
  bool isLive(ValueId id) const { return live_[indexOf(id)]; }

  /// Drops the entries after the first `fixed` that belong to a dead result of `loop`.
  void dropDeadCarried(std::vector<ValueId>& list, size_t fixed, const Op& loop) const {
    std::vector<ValueId> kept;
    for (size_t i = 0; i < list.size(); ++i)
      if (i < fixed || isLive(loop.results[i - fixed])) kept.push_back(list[i]);
    list = std::move(kept);
  }

  void prune(Region& region) {
    std::erase_if(region.ops, [&](OpId id) {
      const Op& op = kernel_[id];
      const bool isRoot = op.kind == OpKind::Output || op.kind == OpKind::Yield;
      return !isRoot && std::ranges::none_of(op.results, [&](ValueId v) { return isLive(v); });
    });
    for (const OpId id : region.ops) {
      Op& op = kernel_.ops[indexOf(id)];
      if (op.kind == OpKind::For) {
        dropDeadCarried(kernel_.ops[indexOf(op.body.ops.back())].operands, 0, op);
        dropDeadCarried(op.operands, 2, op);
        dropDeadCarried(op.body.arguments, 1, op);
        dropDeadCarried(op.results, 0, op);
        prune(op.body);
      }
      keptOps_[indexOf(id)] = true;
      for (const auto* list : {&op.results, &op.body.arguments})
        for (const ValueId value : *list) keptValues_[indexOf(value)] = true;
    }
  }

  Kernel& kernel_;
  std::vector<bool> live_, keptOps_, keptValues_;
};

}  // namespace

std::vector<bool> valuesBehind(const Kernel& kernel, std::vector<ValueId> pending) {
  std::vector<bool> found(kernel.values.size());
  while (!pending.empty()) {
    const ValueId value = pending.back();
    pending.pop_back();
    if (found[indexOf(value)]) continue;
    found[indexOf(value)] = true;
    const Op& op = kernel.definerOf(value);
    if (op.kind != OpKind::For) {
      pending.insert(pending.end(), op.operands.begin(), op.operands.end());
      continue;
    }
    pending.insert(pending.end(), {op.operands[0], op.operands[1]});
    // A loop numbers its results, then its index, then its carried arguments.
    const size_t count = op.results.size(),
                 number = indexOf(value) - indexOf(op.body.arguments[0]) + count;
    if (number == count) continue;
    const size_t i = number % (count + 1);
    pending.insert(pending.end(),
                   {op.results[i], op.operands[i + 2], yieldOf(kernel, op).operands[i]});
  }
  return found;
}

std::vector<bool> liveValues(const Kernel& kernel) {
  std::vector<ValueId> results;
  for (const OpId id : kernel.body.ops)
    if (kernel[id].kind == OpKind::Output) results.push_back(kernel[id].operands[0]);
  return valuesBehind(kernel, std::move(results));
}

Kernel withoutDeadOps(Kernel kernel) {
  Sweeper(kernel).run();
  return kernel;
}

}  // namespace stc
