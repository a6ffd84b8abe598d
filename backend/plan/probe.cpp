#include "backend/plan/probe.h"

#include "backend/plan/access.h"
#include "backend/plan/closed_form.h"

namespace stc {
namespace {

/// Past this many uses at different indices, a value is cheaper stored than computed again. It also
/// stops a chain of stencils or gathers from growing exponentially.
constexpr size_t kMaxRecomputations = 40;
/// A gather costs a load and two tests each time, and `a = a[a]` doubles them.
constexpr size_t kMostRegatherings = 4;
/// A thread reads an element of every part of a concat to choose one. Stored, each goes its own
/// way.
constexpr size_t kMostChoices = 8;

/// The value before any movement, which is stored as it is computed.
ValueId beforeMovement(const Kernel& kernel, ValueId operand) {
  const Op& op = kernel.definerOf(operand);
  const bool moves = op.kind == OpKind::Transpose || op.kind == OpKind::Reshape;
  return moves ? beforeMovement(kernel, op.operands[0]) : operand;
}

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
  if (const auto condition = store.condition(kernel_))
    visit(*condition, broadcastIndex(index, kernel_.typeOf(*condition).shape));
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
    return loads.push_back({value, stored->second, schedule_.placeOf(value, index)});

  const Op& op = kernel_.definerOf(value);
  const bool isLoopIndex = op.kind == OpKind::For && value == op.body.arguments[0];
  if (op.operands.empty() || isLoopIndex) return;
  const bool isOwn = store_.defines && ownerOf(value) == store_.value;
  const bool isSerialLoop = op.kind == OpKind::For && !loops_.staysInRegisters(op);
  if (isSerialLoop || (!isOwn && isBetterStored(op, index, indices.size()))) {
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

bool Probe::isBetterStored(const Op& op, const Index& index, size_t times) {
  if (op.kind == OpKind::Scatter || op.kind == OpKind::Keep || times > kMaxRecomputations)
    return true;
  // What a loop gathers, it gathers in each of its parts.
  if (!enteredBy_.empty() || op.kind == OpKind::For || op.result() == store_.value) return false;
  if (isGather(op)) return times > kMostRegatherings;
  // Parts of one element are the rounds of a `topk`, which a thread has in registers anyway.
  const auto isWide = [&](ValueId part) {
    return kernel_.typeOf(part).shape[op.attributes->axis()] != 1;
  };
  return op.kind == OpKind::Concat && std::ranges::count_if(op.operands, isWide) > kMostChoices &&
         readsOf(kernel_, op, index, space_).size() > kMostChoices;
}

void Probe::visitLoop(const Op& loop, ValueId value, const Index& index) {
  const auto [slot, isResult] = carriedSlot(loop, value);
  if (isResult) {
    const OpId id = kernel_.values[indexOf(value)].definer;
    enteredBy_.try_emplace(id, value);
    for (const ValueId hull : loops_.hullsOf(id)) {
      const ValueId rows = kernel_.definerOf(hull).operands[1];
      if (broadcastsTo(kernel_, rows, value))
        visit(rows, broadcastIndex(index, kernel_.typeOf(rows).shape));
    }
    visit(loop.operands[0], {});
    visit(loop.operands[1], {});
  }
  visit(loop.operands[slot + 2], index);
  visit(yieldOf(kernel_, loop).operands[slot], index);
}

/// All that runs along one row shares a symbol, as it will share its threads' elements.
Expr Probe::positionAlong(Index row, const Expr& extent) {
  row.back() = extent;
  const auto [known, isNew] = positions_.try_emplace(row);
  if (isNew) known->second = space_.fresh(extent);
  return known->second;
}

void Probe::visitReduction(const Op& op, const Index& index) {
  const Expr extent = kernel_.typeOf(op.operands[0]).shape.back();
  Index source = index;
  source.back() = positionAlong(index, extent);
  reductions.push_back({op.result(), index, source.back(), extent, ownerOf(op.result())});
  visit(op.operands[0], source);
}

void Probe::visitProduct(const Op& op, const Index& index) {
  const auto operands = operandsOf(kernel_, op);
  const Product product{op.result(),
                        {index.begin(), index.end() - 1},
                        positionAlong(index, operands[kLeft].k(kernel_)),
                        ownerOf(op.result())};
  products.push_back(product);
  const auto follow = [&](const MatrixOperand& operand, const Expr& k) {
    visitOperand(product, operand,
                 operandIndex(kernel_, operand, {index.begin(), index.end() - 2},
                              index[index.size() - 2 + operand.side], k));
  };
  for (const MatrixOperand& operand : operands) {
    follow(operand, product.position);
    if (operand.scales)
      follow(operand.scaleCodes(), floorDiv(product.position, formatOf(operand.format).blockSize));
    if (operand.floatScales)
      follow(operand.floatScaleValues(), floorDiv(product.position, operand.block));
  }
  if (op.attributes->groups == 0) return;
  const auto [route, keys] = routeOperandsOf(op);
  const Shape& places = kernel_.typeOf(route).shape;
  visit(route, {space_.gathered(places[0], {index[0]}), space_.gathered(places[1], {index[0]})});
  visit(keys, {index[0]});
}

/// Each tile computes its operands again, so one that reduces, multiplies or adds the leaves of a
/// split goes to memory first. In a loop, that is only for what the loop does not change,
/// and not for the workgroup's own rows.
void Probe::visitOperand(const Product& product, const MatrixOperand& operand, const Index& index) {
  if (obstacle) return;
  if (product.isInLoop()) {
    const size_t earlier = products.size();
    visit(operand.codes, index);
    for (const Product& inner : std::span(products).subspan(earlier))
      if (!obstacle && operand.side == kRight && inner.owner != product.owner)
        obstacle = inner.owner;
    return;
  }
  const Store store{operand.codes};
  const Probe inner(schedule_, loops_, space_, store, index);
  obstacle = inner.obstacle;
  const bool addsLeaves = std::ranges::any_of(inner.loads, [&](const Load& load) {
    const Op& op = kernel_.definerOf(load.value);
    if (op.kind != OpKind::Keep) return false;
    const OpKind kept = kernel_.definerOf(op.operands[0]).kind;
    return kept == OpKind::MatMul || kept == OpKind::For;
  });
  if (!obstacle && (!inner.reductions.empty() || !inner.products.empty() || addsLeaves))
    obstacle = beforeMovement(kernel_, operand.codes);
  loads.insert(loads.end(), inner.loads.begin(), inner.loads.end());
  for (const auto& [value, indices] : inner.visited) visited[value];
}

Expr Probe::visitIndices(const Op& op, const Index& index) {
  Index source = indicesIndex(kernel_, op, index);
  visit(op.operands[1], source);
  const Expr& extent = kernel_.typeOf(op.operands[0]).shape[op.attributes->axis()];
  if (const auto known = closedForm(kernel_, op.operands[1], source))
    return space_.clamp(*known, extent, /*mayBeEmpty=*/true).position;
  const Expr position = space_.gathered(extent, std::move(source));
  if (ownerOf(op.operands[1]) != op.operands[1]) sweeps.push_back(position);
  return position;
}

std::optional<int64_t> strideAlong(const Expr& offset, const Expr& symbol) {
  return (offset.substitute(symbol, 1) - offset.substitute(symbol, 0)).constant();
}

}  // namespace stc
