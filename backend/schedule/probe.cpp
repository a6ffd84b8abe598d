#include "backend/schedule/probe.h"

#include "backend/lowering/reductions.h"
#include "backend/matrix/fusion.h"
#include "backend/schedule/access.h"
#include "backend/schedule/closed_form.h"

namespace stc {
namespace {

/// Past this many uses at different indices, a value is cheaper stored than computed again. It also
/// stops a chain of stencils or gathers from growing exponentially.
constexpr size_t kMaxRecomputations = 40;

}  // namespace

Probe::Probe(const Schedule& schedule, const LoopNest& loops, IndexSpace& space, const Store& store,
             const Index& index)
    : destination(index),
      schedule_(schedule),
      kernel_(schedule.kernel),
      loops_(loops),
      space_(space),
      store_(store) {
  visit(store.value, index);
  for (const Hop& hop : store.path) {
    const Op& op = kernel_[hop.op];
    destination = op.kind == OpKind::Scatter
                      ? gatheredIndex(kernel_, op, destination, visitIndices(op, destination))
                      : movedIndex(kernel_, op, hop.operand, destination);
  }
}

ValueId Probe::ownerOf(ValueId value) const {
  for (auto loop = loops_.loopOf(value); loop && enteredBy_.contains(*loop);
       loop = loops_.loopOf(value))
    value = enteredBy_.at(*loop);
  return value;
}

void Probe::visit(ValueId value, const Index& index) {
  auto& indices = visited[value];
  if (obstacle || !indices.insert(index).second) return;
  const auto stored = schedule_.inMemory.find(value);
  if (stored != schedule_.inMemory.end() && !(store_.defines && value == store_.value))
    return loads.push_back({value, stored->second, index});

  const Op& op = kernel_.definerOf(value);
  const bool isLoopIndex = op.kind == OpKind::For && value == op.body.arguments[0];
  if (op.operands.empty() || isLoopIndex) return;
  const bool isOwn = store_.defines && ownerOf(value) == store_.value;
  const bool isSerialLoop = op.kind == OpKind::For && !loops_.staysInRegisters(op);
  if (isSerialLoop || (!isOwn && (op.kind == OpKind::Scatter || isLaunchBoundary(kernel_, op) ||
                                  indices.size() > kMaxRecomputations))) {
    obstacle = ownerOf(value);
  } else if (op.kind == OpKind::For) {
    visitLoop(op, value, index);
  } else if (op.info().opClass == OpClass::Reduction) {
    visitReduction(op, index);
  } else if (op.kind == OpKind::MatMul) {
    visitProduct(op, index);
  } else if (isGather(op)) {
    visit(op.operands[0], gatheredIndex(kernel_, op, index, visitIndices(op, index)));
  } else {
    for (const Read& read : readsOf(kernel_, op, index, space_)) visit(read.value, read.index);
  }
}

void Probe::visitLoop(const Op& loop, ValueId value, const Index& index) {
  const auto [slot, isResult] = carriedSlot(loop, value);
  if (isResult) {
    enteredBy_.try_emplace(kernel_.values[indexOf(value)].definer, value);
    visit(loop.operands[0], {});
    visit(loop.operands[1], {});
  }
  visit(loop.operands[slot + 2], index);
  visit(yieldOf(kernel_, loop).operands[slot], index);
}

void Probe::visitReduction(const Op& op, const Index& index) {
  const Expr extent = kernel_.typeOf(op.operands[0]).shape.back();
  // Reductions of one row share a symbol, as they will share their threads' elements.
  Index source = index;
  source.back() = extent;
  const auto [known, isNew] = positions_.try_emplace(source);
  if (isNew) known->second = space_.fresh(extent);
  source.back() = known->second;
  reductions.push_back({op.result(), index, source.back(), extent, ownerOf(op.result())});
  visit(op.operands[0], source);
}

/// Each tile computes its operands again, so one that reduces or multiplies goes to memory first.
void Probe::visitProduct(const Op& op, const Index& index) {
  const auto factors = matrix::factorsOf(kernel_, op);
  const Expr position = space_.fresh(factors[0].depth(kernel_));
  products.push_back({op.result(), position});
  const auto follow = [&](const matrix::Factor& factor, const Expr& depth) {
    if (obstacle) return;
    const Store operand{factor.codes};
    const Probe inner(schedule_, loops_, space_, operand,
                      factor.indexAt(kernel_, {index.begin(), index.end() - 2},
                                     index[index.size() - 2 + factor.side], depth));
    obstacle = inner.obstacle;
    if (!obstacle && (!inner.reductions.empty() || !inner.products.empty()))
      obstacle = matrix::beforeMovement(kernel_, factor.codes);
    loads.insert(loads.end(), inner.loads.begin(), inner.loads.end());
    for (const auto& [value, indices] : inner.visited) visited[value];
  };
  for (const matrix::Factor& factor : factors) {
    follow(factor, position);
    if (factor.scales)
      follow(factor.scaleCodes(), floorDiv(position, formatOf(factor.format).blockSize));
  }
}

Expr Probe::visitIndices(const Op& op, const Index& index) {
  Index source = indicesIndex(kernel_, op, index);
  visit(op.operands[1], source);
  const Expr& extent = kernel_.typeOf(op.operands[0]).shape[op.attributes->axis()];
  if (const auto known = closedForm(kernel_, op.operands[1], source))
    return space_.clamp(*known, extent, /*mayBeEmpty=*/true).position;
  return space_.gathered(extent, std::move(source));
}

std::optional<int64_t> strideAlong(const Expr& offset, const Expr& symbol) {
  return (offset.substitute(symbol, 1) - offset.substitute(symbol, 0)).constant();
}

}  // namespace stc
