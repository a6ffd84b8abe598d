#include "backend/lowering/scatter_sums.h"

#include "backend/lowering/reductions.h"
#include "backend/lowering/selection.h"
#include "backend/lowering/sorting.h"

namespace stc {
namespace {

using enum OpKind;

/// Up to this many counters, each looks at every index. That is one launch, and a sort is several.
constexpr int kMostCounters = 256;

/// The values that go to one place, which the sort has made adjacent and left in their order.
class Runs {
 public:
  Runs(Formula indices, Formula values)
      : builder_(indices.builder()),
        count_(indices.type().count()),
        values_(values),
        order_(descendingOrder(indices)),
        sorted_(kept(gather(indices, order_))) {}

  Formula sorted() const { return sorted_; }

  /// The position past all indices that are greater than these, or at least as great.
  Formula past(Formula places, OpKind comparison) {
    const Formula begin(builder_, builder_.broadcast(order_.number(0).id(), places.type().shape));
    return bisect(begin, begin + sizeAs(builder_, count_, Element::I32), count_, [&](Formula at) {
      return apply(comparison, {gather(sorted_, at).to(places.element()), places});
    });
  }

  /// `initial` is [outer, runs, inner].
  Formula addTo(Formula initial, Formula begin, Formula length) {
    const Formula lengths = length.reshaped({length.type().count(), 1});
    const ValueId most =
        builder_.create(RowsMax, {sizeAs(builder_, count_, Element::I32).id(), lengths.id()});
    const std::vector<ValueId> carried =
        builder_.beginLoop(begin.number(0).id(), most, {initial.to(values_.element()).id()});
    const Formula step(builder_, carried[0]), sum(builder_, carried[1]);
    const Formula next = sum + gather(values_, gather(order_, begin + step), 1);
    return Formula(builder_, builder_.endLoop({where(step < lengths, next, sum).id()})[0])
        .to(initial.element());
  }

 private:
  Builder& builder_;
  Expr count_;
  Formula values_, order_, sorted_;
};

}  // namespace

Formula sumIntoPlaces(Formula destination, Formula indices, Formula values, int axis,
                      bool inPlace) {
  Builder& builder = destination.builder();
  const Shape shape = destination.type().shape;
  const Expr& extent = shape[axis];
  const Expr outer = countOf(std::span(shape).first(axis)),
             inner = countOf(std::span(shape).subspan(axis + 1)), count = indices.type().count();
  if (count == 0 || countOf(shape) == 0) return destination;
  const Formula table = destination.reshaped({outer, extent, inner});
  indices = indices.reshaped({count}).to(
      holdsEveryValue(Element::I32, indices.element()) ? Element::I32 : Element::I64);
  const Element wide = provablyAtMost(extent, INT32_MAX) ? indices.element() : Element::I64;
  const Formula places = iota(builder, extent, wide);

  if (isInteger(table.element()) && provablyAtMost(countOf(shape), kMostCounters)) {
    const Formula terms =
        values.reshaped({outer, 1, count, inner}).apply(Transpose, {.axes = {0, 1, 3, 2}});
    const Formula own = where(equal(indices, places.reshaped({extent, 1, 1})), terms, 0);
    return destination + own.to(bitsOf(own.element()) < 32 ? Element::I32 : own.element())
                             .apply(Sum, {.axes = {3}})
                             .to(table.element())
                             .reshaped(shape);
  }

  Runs runs(indices, values.reshaped({outer, count, inner}));
  if (!inPlace) {
    const Formula begin = kept(runs.past(places, Gt)), length = kept(runs.past(places, Ge)) - begin;
    const Formula sums = runs.addTo(table, begin, length);
    // A NaN that nothing is added to keeps its bits.
    const auto bits = [](Formula value) {
      return value.element() == Element::F32 || !isFloat(value.element())
                 ? value
                 : value.bitsAs(Element::U16);
    };
    return where(length.reshaped({extent, 1}) > 0, bits(sums), bits(table))
        .bitsAs(table.element())
        .reshaped(shape);
  }
  const Formula positions = iota(builder, count), sorted = runs.sorted();
  const Formula follows = (positions > 0) & equal(gather(sorted, positions - 1), sorted);
  const Formula leads = ~follows & (sorted >= 0);
  const Formula length = kept(where(leads, runs.past(sorted, Ge) - positions, 0));
  const Formula sums = runs.addTo(gather(table, sorted, 1), positions, length);
  return Formula(builder, builder.create(
                              Scatter, {table.id(), where(length > 0, sorted, -1).id(), sums.id()},
                              {.axes = {1}}))
      .reshaped(shape);
}

}  // namespace stc
