#include "backend/plan/tiling/frame.h"

#include <bit>

#include "backend/lowering/column_tiles.h"
#include "backend/plan/epilogues.h"
#include "backend/plan/product_planner.h"
#include "backend/plan/tiling/rows.h"

namespace stc {
namespace {

/// Workgroups go down bands of this many columns of tiles, so that those that run together read
/// the same lines from the cache.
constexpr int kBand = 8;
/// An epilogue works on this many of a thread's accumulators at a time, to spare registers.
constexpr int kElementsAtOnce = 16;

bool overlap(const Digits& a, const Digits& b) { return a.without(b) != a; }

/// Gives some register digits the value that spells `number`.
Expr fixed(Expr expr, const Digits& digits, int number) {
  for (const tile::Digit digit : digits)
    expr =
        expr.substitute(symbolOf(digit), std::exchange(number, number / digit.size) % digit.size);
  return expr;
}

}  // namespace

ProductFrame::Focus::Focus(ProductFrame* frame, const std::optional<Columns>& columns)
    : frame_(frame) {
  if (frame_) previous_ = std::exchange(frame_->focus_, columns);
}

ProductFrame::Focus::~Focus() {
  if (frame_) frame_->focus_ = std::move(previous_);
}

ProductFrame::ProductFrame(Evaluator& evaluator, const Expr& group)
    : evaluator_(evaluator),
      builder_(evaluator.builder),
      domain_(evaluator.domain),
      plan_(*domain_.product),
      tile_(findTile(group)),
      madeOfProducts_(madeOfProducts(evaluator.kernel, domain_.values, plan_.products)) {
  evaluator.frame = this;
}

ProductTile ProductFrame::findTile(const Expr& group) {
  const Expr across = plan_.tileCount(kRight), band = exactDiv(across, kBand) ? kBand : across;
  const size_t batchAxes = plan_.shape.size() - 2;
  Shape order(plan_.shape.begin(), plan_.shape.begin() + batchAxes);
  order.insert(order.end(),
               {band == across ? 1 : floorDiv(across, band), plan_.tileCount(kLeft), band});
  const Index digits = delinearize(group, order);
  Index batch;
  for (size_t axis = 0; axis < batchAxes; ++axis)
    batch.push_back(builder_.space.named(digits[axis], order[axis]));
  const auto linesOf = [&](Side side, const Expr& number) {
    const int length = plan_.tile[side];
    return Lines(builder_, plan_, side, length,
                 builder_.space.named(number, plan_.tileCount(side)) * length, plan_.extent(side),
                 plan_.adjacentColumns);
  };
  // Under a causal mask the last rows take longest, so they should not be the last to start.
  const Expr& down = digits[batchAxes + 1];
  return {batch,
          linesOf(kLeft, plan_.feed == Feed::Chained ? plan_.tileCount(kLeft) - 1 - down : down),
          linesOf(kRight, digits[batchAxes] * band + digits.back())};
}

void ProductFrame::run() {
  // Waves that shared K all have the totals, and a larger workgroup has waves to spare.
  Guard guard;
  for (const Digits& run :
       Layout{tile_.rows.digits, tile_.columns.digits}.replicated(builder_.domain.threads).runs())
    require(guard, -run.value(builder_.thread));
  if (plan_.feed == Feed::Chained)
    storeChainIfNeeded(guard);
  else if (plan_.route)
    storeGroup(guard);
  else
    storeEpilogue(guard);
}

/// The route has room for the worst case, and a tile that it leaves empty does nothing.
void ProductFrame::storeGroup(const Guard& guard) {
  const Route& route = *plan_.route;
  const Expr number = floorDiv(tile_.rows.start, plan_.tile[kLeft]);
  const auto rowAt = [&](const Expr& local) {
    // The instruction may need a taller tile than the route has.
    Guard inside;
    require(inside, route.rowsOfTile - 1 - local);
    return builder_.where(
        inside, evaluator_.evaluate(route.table, {number, floorMod(local, route.rowsOfTile)}),
        builder_.number(Element::I32, -1));
  };
  const Tile leader = *(tile_.leader = rowAt(0));
  const Tile zero = builder_.number(Element::I32, 0);
  const auto exists = [&](Tile row) {
    return builder_.index(builder_.convert(builder_.map(OpKind::Ge, {row, zero}), Element::I32), 2);
  };
  std::map<Tile, IndexSpace::Clamped> known;
  tile_.rows.lookUp = [&](const Expr& local) {
    const Tile row = rowAt(local);
    const auto [found, isNew] = known.try_emplace(row);
    // The leader is the least row of its tile, so it stands in for -1.
    if (isNew)
      found->second = {builder_.index(builder_.map(OpKind::Maximum, {row, leader}), route.rows),
                       {exists(row) - 1}};
    return found->second;
  };
  builder_.branch(exists(leader), {}, {}, [&](const Tiles&) {
    storeEpilogue(guard);
    return Tiles();
  });
}

/// `local` is the column within the tile.
tile::Op ProductFrame::prepare(const Store& store, const IndexSpace::Clamped& row,
                               const Columns& columns, const Expr& local, Guard guard) {
  const Focus focus(this, columns);
  ensure(store.columns == 1 || columns.digits.count() % store.weight == 0,
         "a tile has whole runs of the columns that share a writer");
  guard = both(both(guard, row.inside), columns.inside);
  require(guard, -floorMod(local, std::bit_ceil<unsigned>(store.weight)));
  return evaluator_.store(store, indexOf(store, row.position, columns.position), guard);
}

Index ProductFrame::indexOf(const Store& store, const Expr& row, const Expr& column) const {
  Index index = tile_.batch;
  index.insert(index.end(), {row, floorDiv(column, store.weight)});
  Shape shape = plan_.shape;
  if (plan_.route) shape[0] = plan_.route->rows;
  shape.back() = store.columns;
  return reshapeIndex(index, shape, evaluator_.kernel.typeOf(store.value).shape);
}

void ProductFrame::storeEpilogue(const Guard& guard) {
  builder_.domain.products.push_back(plan_.str());
  const auto [accumulators, split] = multiply(evaluator_, plan_, tile_);
  builder_.settle();

  const Digits &rows = tile_.rows.digits, &columns = tile_.columns.digits;
  const bool reducesRows =
      plan_.fewestColumns > 1 && provablyAtMost(plan_.extent(kRight), plan_.fewestColumns);
  const Digits reduced = reducesRows ? columns : columns.below(plan_.fewestColumns),
               registers = (columns + rows).only(Owner::Register);
  const Digits slices = registers.above(std::min(
      std::max(kElementsAtOnce, reduced.only(Owner::Register).count()), registers.count()));
  ensure(slices.includes(split), "a slice lies within one instruction's columns");

  std::vector<tile::Op> stores;
  const std::vector<int> parts = registersAlong(split, slices),
                         within = registersAlong(slices.without(split), slices);
  for (int slice = 0; slice < slices.count(); ++slice) {
    const Expr local = fixed(columns.value(builder_.thread), slices, slice);
    const IndexSpace::Clamped row = tile_.rows.named(
                                  fixed(rows.value(builder_.thread), slices, slice), 1),
                              column = tile_.columns.named(
                                  local, std::max(kAdjacentColumns, plan_.fewestColumns));
    Index index = tile_.batch;
    index.insert(index.end(), {row.position, column.position});
    if (plan_.route) index.insert(index.begin() + 1, 0);
    for (size_t i = 0; i < plan_.products.size(); ++i)
      evaluator_.remember(plan_.products[i], index,
                          builder_.take(accumulators[i * split.count() + parts[slice]],
                                        slices.without(split), within[slice]));
    for (const Store& store : domain_.stores)
      stores.push_back(
          prepare(store, row, {columns, column.position, column.inside}, local, guard));
    // A thread past the end has loaded a neighbour's elements, so in place all loads come first.
    if (!domain_.inPlace) commit(builder_, std::exchange(stores, {}), false);
  }
  commit(builder_, std::move(stores), true);
}

/// If all stores have one condition on their rows, a tile for which it never holds does nothing.
void ProductFrame::storeChainIfNeeded(const Guard& guard) {
  const Kernel& kernel = evaluator_.kernel;
  const Store& first = domain_.stores[0];
  const auto condition = first.condition(kernel);
  const auto hasSame = [&](const Store& store) {
    return store.condition(kernel) == condition &&
           kernel.typeOf(store.value).shape.back() == store.columns;
  };
  if (!condition || !hasOneColumn(kernel.typeOf(*condition)) ||
      !std::ranges::all_of(domain_.stores, hasSame))
    return storeChain(guard);
  const Expr row = tile_.rows.named(tile_.rows.digits.value(builder_.thread), 1).position;
  const Tile flags = *evaluator_.conditionOf(first, indexOf(first, row, 0));
  const Digits digits = builder_.domain[flags].digits;
  const Tile any = combine(builder_, OpKind::Max, flags,
                           digits.only(Owner::Register) + digits.only(Owner::Thread));
  builder_.branch(builder_.index(any, 2), {}, {}, [&](const Tiles&) {
    storeChain(guard);
    return Tiles();
  });
}

void ProductFrame::storeChain(const Guard& guard) {
  const IndexSpace::Clamped row = tile_.rows.named(tile_.rows.digits.value(builder_.thread), 1);
  std::vector<tile::Op> stores;
  for (const Store& store : domain_.stores) {
    // Every tile of a row has all of a narrower store, and the first one writes it.
    const bool isTiled = store.width() == plan_.extent(kRight);
    const Columns columns = storedColumns(store.width()).value();
    Guard own = guard;
    if (!isTiled) require(own, -tile_.columns.start - tile_.columns.waves.value(builder_.thread));
    stores.push_back(prepare(store, row, columns, columns.digits.value(builder_.thread), own));
  }
  commit(builder_, std::move(stores), domain_.inPlace);
}

Columns ProductFrame::hold(const Lines& lines) {
  auto [position, inside] = lines.named(lines.digits.value(builder_.thread), lines.length());
  held_.emplace(position, lines);
  return {lines.digits, position, inside};
}

std::optional<Columns> ProductFrame::storedColumns(const Expr& length) {
  if (plan_.feed != Feed::Chained) return std::nullopt;
  if (length == plan_.extent(kRight)) return hold(tile_.columns);
  const bool fits = length.constant() && length.offset() <= kWidestChainedTile;
  return fits ? std::optional(wholeRow(length, std::max(plan_.adjacentK, plan_.columnUnit)))
              : std::nullopt;
}

Columns ProductFrame::wholeRow(const Expr& length, int adjacent) {
  const int padded = std::max<int>(std::bit_ceil<uint64_t>(length.offset()), plan_.fewestColumns);
  return hold(Lines(builder_, plan_, kRight, padded, 0, length, adjacent, /*isDivided=*/false));
}

std::optional<Columns> ProductFrame::columnsToReduce(const Op& op, const Digits& rowDigits) {
  const Expr& length = evaluator_.kernel.typeOf(op.operands[0]).shape.back();
  const bool isChained = plan_.feed == Feed::Chained;
  const bool isOfOwnRow = isChained && tile_.rows.digits.includes(rowDigits);
  if (!(isOfOwnRow || madeOfProducts_.contains(op.operands[0])) || op.kind == OpKind::CumSum ||
      !length.constant() || length.offset() > kWidestChainedTile)
    return std::nullopt;
  const int count = static_cast<int>(length.offset());
  std::optional<Columns> columns =
      isChained ? std::optional(wholeRow(length, plan_.adjacentK)) : focus_;

  // A block of the columns in focus, unless it is a row of its own.
  if (focus_ && std::has_single_bit<unsigned>(count) && count <= focus_->digits.count()) {
    const Digits block = focus_->digits.below(count);
    const bool isWhole = floorMod(focus_->position, count) == block.value(builder_.thread);
    if (isWhole && (isChained ? overlap(focus_->digits.above(count), rowDigits)
                              : length != plan_.extent(kRight)))
      return overlap(block, rowDigits)
                 ? std::nullopt
                 : std::optional(Columns{block, block.value(builder_.thread)});
  }
  if (!isChained && (length != plan_.extent(kRight) || count > plan_.fewestColumns))
    return std::nullopt;
  return columns && !overlap(columns->digits, rowDigits) ? columns : std::nullopt;
}

Digits ProductFrame::pairsOf(ValueId value, const Index& index) const {
  if (plan_.feed != Feed::Chained || !madeOfProducts_.contains(value) ||
      !evaluator_.context.target.has(kPackedF32))
    return {};
  const auto held = index.empty() ? held_.end() : held_.find(index.back());
  const Lines& columns = held == held_.end() ? tile_.columns : held->second;
  return columns.toSlots(columns.digits).below(2).only(Owner::Register);
}

Tile ProductFrame::product(const Op& op, const Index& index, std::optional<Tile> initial) {
  const TilingContext& context = evaluator_.context;
  const auto obstacle = [&] {
    const auto loop = evaluator_.ownerOf(op.result());
    return Obstacle{loop ? *loop : insteadOfProduct(context.schedule, context.loops, op.result())};
  };
  const auto held = held_.find(index.back());
  const bool isColumn = plan_.feed == Feed::Chained && op.attributes->accumulates &&
                        evaluator_.kernel.typeOf(op.result()).shape.back() == 1;
  const Index batch(index.begin(), index.end() - 2);
  const Expr& row = index.rbegin()[1];
  // Those are summed in an order of their own, at any number of rows.
  const bool needsStaging = op.attributes->groups > 0 ||
                            (op.attributes->leaves > 1 && !context.loops.loopOf(op.result()));
  if (needsStaging || (held == held_.end() && !isColumn) || !builder_.digitsOf(batch).empty() ||
      !tile_.rows.digits.includes(builder_.digitsOf({row})))
    throw obstacle();

  const Lines columns =
      isColumn ? Lines(builder_, plan_, kRight, plan_.instruction.columns, 0, 1, plan_.adjacentK,
                       /*isDivided=*/false)
               : held->second;
  const ProductTile own{batch, tile_.rows, columns, row, std::nullopt, initial};
  const ProductPlan link =
      planLink(context.schedule, context.loops, plan_, op.result(), own.columns.length(),
               evaluator_.isInOutermostLoop(op.result()), context.target);
  if (link.isInteger && link.instruction.family == Family::Fma) throw obstacle();
  if (std::vector<std::string>& said = builder_.domain.products;
      !isColumn && builder_.fence == 0 && !std::ranges::count(said, link.str()))
    said.push_back(link.str());
  const Focus focus(this, std::nullopt);
  const Tile sums = multiply(evaluator_, link, own).tiles[0];
  return isColumn ? builder_.narrowed(sums, tile_.rows.digits) : sums;
}

}  // namespace stc
