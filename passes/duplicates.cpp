#include "passes/duplicates.h"

#include <unordered_set>

#include "ir/dead_ops.h"
#include "ir/hash.h"

namespace stc {
namespace {

struct HashOp {
  size_t operator()(const Op* op) const {
    size_t hash =
        mixHash(std::hash<const Attributes*>()(op->attributes), static_cast<size_t>(op->kind));
    for (const ValueId operand : op->operands) hash = mixHash(hash, indexOf(operand));
    return hash;
  }
};

struct SameOp {
  bool operator()(const Op* a, const Op* b) const {
    return a->kind == b->kind && a->attributes == b->attributes && a->operands == b->operands;
  }
};

class Merger {
 public:
  Merger(Kernel& kernel, const std::function<bool(const Op&)>& mayMerge)
      : kernel_(kernel), mayMerge_(mayMerge), earlier_(kernel.values.size()) {
    inSight_.reserve(kernel.ops.size());
  }

  bool mergedAny = false;

  /// Returns the ops that came into sight.
  std::vector<const Op*> visit(const Region& region) {
    std::vector<const Op*> added;
    for (const OpId id : region.ops) {
      Op& op = kernel_.ops[indexOf(id)];
      for (ValueId& operand : op.operands) operand = earlier_[indexOf(operand)].value_or(operand);
      for (const Op* inner : visit(op.body)) inSight_.erase(inner);
      if (op.results.empty() || op.kind == OpKind::For || (mayMerge_ && !mayMerge_(op))) continue;
      const auto [first, isNew] = inSight_.insert(&op);
      if (isNew) added.push_back(&op);
      mergedAny |= !isNew;
      for (size_t i = 0; i < op.results.size(); ++i)
        earlier_[indexOf(op.results[i])] = (*first)->results[i];
    }
    return added;
  }

 private:
  Kernel& kernel_;
  const std::function<bool(const Op&)>& mayMerge_;
  std::vector<std::optional<ValueId>> earlier_;
  std::unordered_set<const Op*, HashOp, SameOp> inSight_;
};

}  // namespace

Kernel mergeDuplicates(Kernel kernel, const std::function<bool(const Op&)>& mayMerge) {
  Merger merger(kernel, mayMerge);
  merger.visit(kernel.body);
  if (!merger.mergedAny) return kernel;
  return withoutDeadOps(std::move(kernel));
}

}  // namespace stc
