#include "ir/rewriter.h"

#include "ir/dead_ops.h"

namespace stc {
namespace {

/// Everything but the ops.
Kernel emptyCopy(const Kernel& kernel) {
  return {kernel.name, kernel.location, kernel.signature, kernel.requirements};
}

}  // namespace

Rewriter::Rewriter(const Kernel& source)
    : source(source), target(emptyCopy(source)), mapping_(source.values.size()) {}

Kernel Rewriter::run() {
  // Most rewrites add few ops, and doubling a vector for those could take a gigabyte.
  target.ops.reserve(source.ops.size() * 9 / 8);
  target.values.reserve(source.values.size() * 9 / 8);
  rewriteRegion(source.body);
  return withoutDeadOps(std::move(target));
}

void Rewriter::rewriteRegion(const Region& region) {
  for (const OpId id : region.ops) {
    const Op& op = source[id];
    builder.location = op.location;
    if (op.kind != OpKind::Yield) rewrite(op);
  }
}

void Rewriter::copy(const Op& op) {
  const std::vector<ValueId> operands = mapped(op.operands);
  if (op.kind != OpKind::For)
    return map(op.results, builder.append(op.kind, operands, *op.attributes));
  map(op.body.arguments,
      builder.beginLoop(operands[0], operands[1], {operands.begin() + 2, operands.end()}));
  rewriteRegion(op.body);
  map(op.results, builder.endLoop(mapped(yieldOf(source, op).operands)));
}

std::vector<ValueId> Rewriter::mapped(std::span<const ValueId> old) const {
  std::vector<ValueId> values;
  for (const ValueId id : old) values.push_back(mapped(id));
  return values;
}

void Rewriter::map(std::span<const ValueId> old, std::span<const ValueId> replacements) {
  ensure(old.size() == replacements.size(), "each value has one replacement");
  for (size_t i = 0; i < old.size(); ++i) map(old[i], replacements[i]);
}

}  // namespace stc
