#include "backend/matrix/fusion.h"

#include <algorithm>

#include "backend/lowering/lowering.h"
#include "backend/matrix/factors.h"

namespace stc::matrix {
namespace {

constexpr size_t kMostProducts = 2;

/// Whether the store reads just the element that has its own position. The code generator must
/// find the very index that it remembered, so this tries each form that it gives an index.
bool readsOwnElement(const Schedule& schedule, const LoopNest& loops, const Store& store,
                     ValueId product) {
  const Type &type = schedule.kernel.typeOf(product), &stored = schedule.kernel.typeOf(store.value);
  if (type.count() != stored.count()) return false;
  for (int run = powerOfTwoFactor(type.shape.back(), kAdjacentColumns); run > 0; run /= 2) {
    IndexSpace space;
    Index index;
    for (const Expr& extent : type.shape) index.push_back(space.fresh(extent));
    index.back() = space.fresh(floorDiv(type.shape.back(), run)) * run + (run - 1);
    Probe probe(schedule, loops, space, store, reshapeIndex(index, type.shape, stored.shape));
    if (probe.visited[product].size() != 1 || !probe.visited[product].contains(index)) return false;
  }
  return true;
}

/// The narrowest value that pointwise ops make of the product, and through which all its uses pass.
ValueId endOfEpilogue(const Kernel& kernel, const LoopNest& loops, ValueId product) {
  const std::vector<int> uses = countUses(kernel);
  std::map<ValueId, int> usesLeft = {{product, uses[indexOf(product)]}};
  ValueId best = product;
  bool isPointwise = true;
  kernel.walk([&](const Op& op) {
    bool reads = false;
    for (const ValueId operand : op.operands) {
      const auto live = usesLeft.find(operand);
      if (live == usesLeft.end()) continue;
      reads = true;
      if (--live->second == 0) usesLeft.erase(live);
    }
    if (!reads || !isPointwise) return;
    isPointwise = (op.info().isPointwise() || op.info().opClass == OpClass::Cast ||
                   op.kind == OpKind::Where) &&
                  kernel.typeOf(op.result()).shape == kernel.typeOf(product).shape &&
                  loops.loopOf(op.result()) == loops.loopOf(product);
    if (!isPointwise) return;
    usesLeft[op.result()] = uses[indexOf(op.result())];
    if (usesLeft.size() == 1 &&
        bitsOf(kernel.typeOf(op.result()).element) <= bitsOf(kernel.typeOf(best).element))
      best = op.result();
  });
  return best;
}

bool shareLoop(const Kernel& kernel, ValueId a, ValueId b) {
  const auto x = factorsOf(kernel, kernel.definerOf(a)), y = factorsOf(kernel, kernel.definerOf(b));
  return kernel.typeOf(a) == kernel.typeOf(b) && x[kLeft] == y[kLeft] &&
         x[kRight].format == y[kRight].format;
}

}  // namespace

std::vector<ValueId> productsOf(const Probe& probe) {
  std::set<ValueId> products;
  for (const Probe::Product& product : probe.products) products.insert(product.value);
  return {products.begin(), products.end()};
}

std::optional<ValueId> obstacleToEpilogue(const Schedule& schedule, const LoopNest& loops,
                                          const Store& store, const Probe& probe) {
  const Kernel& kernel = schedule.kernel;
  const std::vector<ValueId> products = productsOf(probe);
  for (const ValueId product : products) {
    if (readsOwnElement(schedule, loops, store, product)) continue;
    const ValueId end = endOfEpilogue(kernel, loops, product);
    return schedule.inMemory.contains(end) ? product : end;
  }
  for (const ValueId product : products)
    if (products.size() > kMostProducts || !shareLoop(kernel, product, products.back()))
      return product;
  if (probe.reductions.empty()) return std::nullopt;
  const ValueId reduced = probe.reductions[0].owner;
  return schedule.inMemory.contains(reduced) ? products[0] : reduced;
}

ValueId beforeMovement(const Kernel& kernel, ValueId operand) {
  const Op& op = kernel.definerOf(operand);
  const bool moves = op.kind == OpKind::Transpose || op.kind == OpKind::Reshape;
  return moves ? beforeMovement(kernel, op.operands[0]) : operand;
}

std::vector<std::vector<Fused>> splitByProducts(std::vector<Fused> stores) {
  std::ranges::stable_sort(stores, std::greater(),
                           [](const Fused& fused) { return fused.products.size(); });
  std::vector<std::vector<Fused>> groups;
  for (Fused& fused : stores) {
    const auto group = std::ranges::find_if(groups, [&](const std::vector<Fused>& members) {
      const std::vector<ValueId>& made = members[0].products;
      return fused.products.empty() ? made.empty() : std::ranges::includes(made, fused.products);
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(std::move(fused));
  }
  return groups;
}

Domain formDomain(const Schedule& schedule, const LoopNest& loops, const std::vector<Fused>& stores,
                  bool sharesWorkgroup, const Target& target) {
  Domain domain{.rows = stores[0].rows()};
  PlanRequest request{.products = stores[0].products, .sharesWorkgroup = sharesWorkgroup};
  for (const Fused& fused : stores) {
    domain.stores.push_back(fused.store);
    domain.values.insert(fused.values.begin(), fused.values.end());
    request.columnUnit =
        std::max(request.columnUnit, schedule.buffers[fused.store.buffer].elementsPerUnit());
  }
  domain.product = planProducts(schedule, loops, request, target);
  return domain;
}

}  // namespace stc::matrix
