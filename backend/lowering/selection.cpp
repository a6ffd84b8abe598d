#include "backend/lowering/selection.h"

#include "backend/lowering/reductions.h"
#include "backend/lowering/sorting.h"

namespace stc {
namespace {

/// Up to here each of the largest is found by a reduction of its own.
constexpr int kMostRounds = 128;
/// A longer row is searched in parts of this length, each by a workgroup of its own.
constexpr int kPart = 2048;
/// For more than this, a row of run-time length counts as long.
constexpr int kFewRounds = 8;

/// Integers that compare as the values do, with -0 equal to +0, and NaN at one end.
Formula keysOf(Formula values, bool nanIsLargest) {
  if (values.element() == Element::Bool) return values.to(Element::I32);
  if (!isFloat(values.element())) return values;
  const Formula bits = (values + 0.0).bitsAs(Element::I32);
  const Formula ordered = bits ^ ((bits >> 31) & INT32_MAX);
  return where(isNan(values), nanIsLargest ? INT32_MAX : INT32_MIN, ordered);
}

Formula firstWhere(Formula chosen, Formula positions, const ReduceRows& reduce) {
  return reduce(OpKind::Min, where(chosen, positions, INT32_MAX));
}

/// Whether one element comes after another in descending order.
Formula follows(Formula key, Formula position, Formula otherKey, Formula otherPosition) {
  const Formula smaller = key < otherKey, tied = equal(key, otherKey);
  return smaller | (tied & (position > otherPosition));
}

Formula bySorting(Formula keys, const Expr& count) {
  Shape shape = keys.type().shape;
  shape.back() = count;
  return sliced(descendingOrder(keys), Shape(shape.size(), 0), shape);
}

/// The `count` largest of each row, descending. No two of the values are equal.
Formula largestOfDistinct(Formula values, int64_t count, const ReduceRows& reduce) {
  const Formula lowest = values.number(lowestValue(values.element()));
  Formula best = reduce(OpKind::Max, values);
  std::vector<ValueId> all = {best.id()};
  while (all.size() < count) {
    best = reduce(OpKind::Max, where(values < best, values, lowest));
    all.push_back(best.id());
  }
  Builder& builder = values.builder();
  return {builder, builder.create(OpKind::Concat, all, {.axes = {values.type().rank() - 1}})};
}

/// The largest of a row are among the largest of its parts. A key that has its position in its low
/// bits needs no other record of where it came from.
Formula byParts(Formula keys, int64_t count, const ReduceRows& reduce) {
  Shape shape = keys.type().shape;
  const Formula fromEnd = (INT32_MAX - iota(keys.builder(), shape.back())).to(Element::I64);
  const Formula parts = inParts(OpKind::Max, (keys.to(Element::I64) << 31) | fromEnd, kPart);
  const Shape& cut = parts.type().shape;
  const Formula candidates =
      kept(largestOfDistinct(parts, count, reduce)).reshaped({cut[0], cut[1] * count});
  shape.back() = count;
  const Formula winners = largestOfDistinct(candidates, count, reduce).reshaped(shape);
  return INT32_MAX - (winners & INT32_MAX).to(Element::I32);
}

}  // namespace

Formula iota(Builder& builder, const Expr& length, Element element) {
  return {builder, builder.create(OpKind::Iota, {}, {.element = element, .shape = {length}})};
}

Formula gather(Formula table, Formula positions, int axis) {
  Builder& builder = table.builder();
  return {builder, builder.create(OpKind::Gather, {table.id(), positions.id()}, {.axes = {axis}})};
}

Formula sizeAs(Builder& builder, const Expr& size, Element element) {
  if (size.constant()) return {builder, builder.scalar(element, size.offset())};
  return Formula(builder, builder.create(OpKind::Size, {}, {.size = size})).to(element);
}

Formula indexOfExtreme(Formula rows, bool largest, const ReduceRows& reduce) {
  const Formula keys = keysOf(rows, largest);
  const Formula chosen = equal(keys, reduce(largest ? OpKind::Max : OpKind::Min, keys));
  return firstWhere(chosen, iota(rows.builder(), rows.type().shape.back()), reduce);
}

Formula indicesOfLargest(Formula rows, const Expr& wanted, const ReduceRows& reduce) {
  Builder& builder = rows.builder();
  Formula keys = keysOf(rows, true);
  const Expr length = rows.type().shape.back();
  const int64_t count = wanted.constant().value_or(0);
  if (count > kMostRounds || count == 0 || (wanted == length && count > kFewRounds))
    return bySorting(keys, wanted);
  const bool isLong =
      length.constant() ? length.offset() > 2 * kPart && count > 2 : count > kFewRounds;
  if (isLong && bitsOf(keys.element()) <= 32) return byParts(keys, count, reduce);
  const Formula positions = iota(builder, length);
  const Formula lowest = keys.number(lowestValue(keys.element()));
  Formula best = reduce(OpKind::Max, keys);
  Formula found = firstWhere(equal(keys, best), positions, reduce);
  std::vector<ValueId> all = {found.id()};
  while (all.size() < count) {
    if (isFloat(rows.element())) {
      // No float has the lowest key, so that can stand for the ones that are taken.
      keys = where(equal(positions, found), lowest, keys);
      found = firstWhere(equal(keys, reduce(OpKind::Max, keys)), positions, reduce);
    } else {
      const Formula left = follows(keys, positions, best, found);
      best = reduce(OpKind::Max, where(left, keys, lowest));
      found = firstWhere(left & equal(keys, best), positions, reduce);
    }
    all.push_back(found.id());
  }
  return {builder, builder.create(OpKind::Concat, all, {.axes = {rows.type().rank() - 1}})};
}

}  // namespace stc
