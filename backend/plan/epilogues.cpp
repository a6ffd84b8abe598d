#include "backend/plan/epilogues.h"

#include <algorithm>
#include <bit>

#include "backend/lowering/lowering.h"
#include "backend/lowering/products.h"
#include "backend/plan/product_planner.h"

namespace stc {
namespace {

constexpr size_t kMostProducts = 2;

/// Whether the store reads just the element that has its own position.
bool readsOwnElement(const Schedule& schedule, const LoopNest& loops, const Store& store,
                     ValueId product) {
  const Shape& shape = schedule.kernel.typeOf(product).shape;
  IndexSpace space;
  Index index;
  for (const Expr& extent : shape) index.push_back(space.fresh(extent));
  Probe probe(schedule, loops, space, store,
              reshapeIndex(index, shape, schedule.kernel.typeOf(store.value).shape));
  return probe.visited[product].size() == 1 && probe.visited[product].contains(index);
}

/// The narrowest value that pointwise ops make of a product, or of a loop's sums, and through which
/// all its uses pass. Sums may go through a branch on the way.
ValueId endOfEpilogue(const Kernel& kernel, const LoopNest& loops, ValueId product) {
  const std::vector<int> uses = countUses(kernel);
  const Shape& shape = kernel.typeOf(product).shape;
  std::map<ValueId, int> usesLeft;
  const auto follow = [&](const Op& op) {
    for (const ValueId result : op.results)
      if (kernel.typeOf(result).shape == shape && uses[indexOf(result)] > 0)
        usesLeft[result] = uses[indexOf(result)];
  };
  follow(kernel.definerOf(product));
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
    if (!reads || !isPointwise || isHull(op)) return;
    if (op.kind == OpKind::For && isBranch(kernel, op)) return follow(op);
    isPointwise = (op.info().isPointwise() || op.info().opClass == OpClass::Cast) &&
                  kernel.typeOf(op.result()).shape == shape &&
                  loops.loopOf(op.result()) == loops.loopOf(product);
    if (!isPointwise) return;
    follow(op);
    if (usesLeft.size() == 1 &&
        bitsOf(kernel.typeOf(op.result()).element) <= bitsOf(kernel.typeOf(best).element))
      best = op.result();
  });
  return best;
}

bool shareLoop(const Kernel& kernel, ValueId a, ValueId b) {
  const Op &first = kernel.definerOf(a), &second = kernel.definerOf(b);
  const auto x = operandsOf(kernel, first), y = operandsOf(kernel, second);
  return kernel.typeOf(a) == kernel.typeOf(b) && x[kLeft] == y[kLeft] &&
         x[kRight].format == y[kRight].format && first.attributes == second.attributes &&
         (first.attributes->groups == 0 || routeOperandsOf(first) == routeOperandsOf(second));
}

/// Whether a tile of the product can hold whole runs of what is reduced.
bool fitsTile(const Kernel& kernel, const Probe::Reduction& reduction, ValueId product) {
  const Shape& shape = kernel.typeOf(product).shape;
  const bool isNarrow =
      kernel.definerOf(product).attributes->groups == 0 && hasFewLines(kernel, shape);
  const uint64_t length = reduction.extent.constant().value_or(INT32_MAX);
  return kernel.definerOf(reduction.value).kind != OpKind::CumSum &&
         length <= (isNarrow ? kLongestNarrowReduction : kLongestEpilogueReduction) &&
         (shape.back() == reduction.extent ||
          (std::has_single_bit(length) && exactDiv(shape.back(), reduction.extent)));
}

/// How many of the products' columns each element of the store stands for.
int weightOf(const Kernel& kernel, const Probe& probe, const Fused& fused) {
  for (const Probe::Reduction& reduction : probe.reductions)
    if (reduction.owner == reduction.value &&
        kernel.definerOf(reduction.value).kind != OpKind::CumSum &&
        provablyAtMost(reduction.extent, kWidestChainedTile) && reduction.extent.constant() &&
        kernel.typeOf(reduction.value).count() == fused.count)
      return static_cast<int>(reduction.extent.offset());
  return 1;
}

std::optional<ValueId> fuseWithLoop(const Schedule& schedule, const LoopNest& loops,
                                    const Probe& probe, Fused& fused) {
  const Probe::Product& first = *std::ranges::find_if(probe.products, &Probe::Product::isInLoop);
  const Shape& shape = schedule.kernel.typeOf(first.value).shape;
  const auto columns = exactDiv(fused.count, countOf(std::span(shape).first(shape.size() - 1)));
  if (!columns) return insteadOfProduct(schedule, loops, first.owner);
  fused.isChained = true;
  fused.needsWholeRows =
      !std::ranges::all_of(probe.products, &Probe::Product::isInLoop) ||
      std::ranges::any_of(probe.reductions, [](const auto& own) { return own.owner == own.value; });
  for (const Probe::Reduction& reduction : probe.reductions)
    if (reduction.extent.constant() && reduction.extent.offset() <= kLongestEpilogueReduction)
      fused.reducedColumns = std::max<int>(fused.reducedColumns, reduction.extent.offset());
  fused.store.columns = *columns;
  // A run of columns that has one writer must lie in one tile, and along whole digits.
  int& weight = fused.store.weight;
  const bool fits =
      weight <= kNarrowestChainedTile ||
      (columns->constant() && provablyAtMost(fused.store.width(), kWidestChainedTile));
  if (*columns != 1 && !(fits && std::has_single_bit<unsigned>(weight))) weight = 1;
  return std::nullopt;
}

std::optional<ValueId> fuseAsEpilogue(const Schedule& schedule, const LoopNest& loops,
                                      const Probe& probe, Fused& fused) {
  const Kernel& kernel = schedule.kernel;
  for (const ValueId product : fused.products) {
    const auto fits = [&](const Probe::Reduction& own) { return fitsTile(kernel, own, product); };
    const bool isHeld =
        kernel.typeOf(product).count() == fused.count * fused.store.weight &&
        (probe.reductions.empty() ? readsOwnElement(schedule, loops, fused.store, product)
                                  : std::ranges::all_of(probe.reductions, fits));
    if (!isHeld) return insteadOfProduct(schedule, loops, product);
  }
  for (const ValueId product : fused.products)
    if (fused.products.size() > kMostProducts || !shareLoop(kernel, product, fused.products.back()))
      return product;
  for (const Probe::Reduction& reduction : probe.reductions)
    fused.reducedColumns = std::max<int>(fused.reducedColumns, reduction.extent.offset());
  fused.store.columns = floorDiv(kernel.typeOf(fused.products[0]).shape.back(), fused.store.weight);
  return std::nullopt;
}

bool canJoin(const Fused& leader, const Fused& fused) {
  if (fused.products.empty() || leader.products.empty()) return fused.products == leader.products;
  const Expr width = fused.store.width();
  // The first tile of a row stores a narrower one, so there must be a first.
  const bool isNarrower = width.constant() && width.offset() <= kWidestChainedTile &&
                          provablyAtMost(1, leader.store.width());
  return std::ranges::includes(leader.products, fused.products) &&
         fused.isChained == leader.isChained && fused.rows() == leader.rows() &&
         (width == leader.store.width() || isNarrower);
}

}  // namespace

std::vector<bool> mayBeInEpilogues(const Kernel& kernel, const LoopNest& loops) {
  std::vector<bool> follows(kernel.values.size());
  const auto doesFollow = [&](ValueId value) { return follows[indexOf(value)]; };
  const auto mark = [&](const std::vector<ValueId>& values) {
    for (const ValueId value : values) follows[indexOf(value)] = true;
  };
  // The second time is for what comes round a loop.
  for (int round = 0; round < 2; ++round) {
    kernel.walk([&](const Op& op) {
      const auto loop = op.results.empty() ? std::nullopt : loops.loopOf(op.results[0]);
      const bool isUnchained =
          op.kind == OpKind::MatMul && !(loop && loops.staysInRegisters(kernel[*loop]));
      const bool comesRound =
          op.kind == OpKind::For && std::ranges::any_of(yieldOf(kernel, op).operands, doesFollow);
      if (!isUnchained && !comesRound && std::ranges::none_of(op.operands, doesFollow)) return;
      mark(op.results);
      mark(op.body.arguments);
    });
  }
  return follows;
}

std::set<ValueId> madeOfProducts(const Kernel& kernel, const std::set<ValueId>& values,
                                 const std::vector<ValueId>& products) {
  std::set<ValueId> made(products.begin(), products.end());
  for (const ValueId value : values) {
    const Op& op = kernel.definerOf(value);
    if (op.kind == OpKind::For ? value != op.body.arguments[0]
                               : std::ranges::any_of(op.operands, [&](ValueId operand) {
                                   return made.contains(operand);
                                 }))
      made.insert(value);
  }
  return made;
}

ValueId insteadOfProduct(const Schedule& schedule, const LoopNest& loops, ValueId product) {
  const ValueId end = endOfEpilogue(schedule.kernel, loops, product);
  return schedule.inMemory.contains(end) ? product : end;
}

std::optional<ValueId> fuseWithProducts(const Schedule& schedule, const LoopNest& loops,
                                        const Probe& probe, Fused& fused) {
  std::set<ValueId> products;
  for (const Probe::Product& product : probe.products) products.insert(product.value);
  fused.products.assign(products.begin(), products.end());

  // Any other reduction would be repeated by every tile. A chain's tile has rows of its own,
  // though, and what its loop changes cannot be had earlier.
  const std::set<ValueId> made = madeOfProducts(schedule.kernel, fused.values, fused.products);
  const auto link = std::ranges::find_if(probe.products, &Probe::Product::isInLoop);
  const bool isChained = link != probe.products.end();
  const auto suitsChain = [&](const Probe::Reduction& reduction) {
    return reduction.owner != reduction.value ||
           (reduction.row() == link->row && reduction.extent.constant() &&
            reduction.extent.offset() <= kWidestChainedTile);
  };
  for (const Probe::Reduction& reduction : probe.reductions) {
    if (made.contains(reduction.value) || (isChained && suitsChain(reduction))) continue;
    return schedule.inMemory.contains(reduction.owner) ? fused.products[0] : reduction.owner;
  }
  fused.store.weight = weightOf(schedule.kernel, probe, fused);
  // The threads that would share a byte have their elements in different tiles.
  if (fused.store.weight > 1 && schedule.buffers[fused.store.buffer].bits() < 8)
    return fused.store.value;
  return isChained ? fuseWithLoop(schedule, loops, probe, fused)
                   : fuseAsEpilogue(schedule, loops, probe, fused);
}

std::vector<std::vector<Fused>> splitByProducts(std::vector<Fused> stores) {
  std::ranges::stable_sort(stores, std::greater(), [](const Fused& fused) {
    return std::pair(fused.products.size(),
                     fused.isChained ? rangeOf(fused.store.width()).high : 0);
  });
  std::vector<std::vector<Fused>> groups;
  for (Fused& fused : stores) {
    const auto group = std::ranges::find_if(
        groups, [&](const std::vector<Fused>& members) { return canJoin(members[0], fused); });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(std::move(fused));
  }
  return groups;
}

Domain formProductDomain(const Schedule& schedule, const LoopNest& loops,
                         const std::vector<Fused>& stores, bool sharesWorkgroup, Numerics numerics,
                         const Target& target) {
  const Fused& leader = stores[0];
  // The lanes and the vector are for reductions that do not read accumulators.
  Domain domain{.rows = leader.rows(), .lanes = target.waveSize, .vector = kAdjacentColumns};
  domain.ordered = numerics == Numerics::Strict;
  ProductRequest request{.products = leader.products, .sharesWorkgroup = sharesWorkgroup};
  if (leader.isChained) {
    // A batch that was folded into the rows of one product is still a batch for another.
    for (const ValueId product : leader.products) {
      Shape shape = schedule.kernel.typeOf(product).shape;
      shape.pop_back();
      if (countOf(shape) != domain.rows ||
          shape.size() < request.chainedShape.value_or(Shape()).size())
        continue;
      shape.push_back(leader.store.width());
      request.chainedShape = shape;
    }
  }
  for (const Fused& fused : stores) {
    domain.stores.push_back(fused.store);
    domain.values.insert(fused.values.begin(), fused.values.end());
    request.reducedColumns = std::max(request.reducedColumns, fused.reducedColumns);
    request.needsWholeRows |= fused.needsWholeRows;
    request.columnUnit =
        std::max(request.columnUnit, schedule.buffers[fused.store.buffer].elementsPerUnit());
  }
  domain.product = planProducts(schedule, loops, request, target);
  return domain;
}

}  // namespace stc
