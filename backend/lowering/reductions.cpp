#include "backend/lowering/reductions.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "backend/lowering/products.h"
#include "backend/lowering/selection.h"
#include "ir/block_expansion.h"
#include "ir/rewriter.h"

namespace stc {
namespace {

using enum OpKind;

// Parts are powers of two, so that the sum of their sums is the same balanced tree as the whole's.
constexpr int kRowPart = 8192, kColumnPart = 64, kScanPart = 4096, kLongestScan = 8192;
/// A longer row of a fixed length, such as a vocabulary, may be the only one.
constexpr int kLongestWholeRow = 1 << 16;
/// The parts of a scan whose totals are searched together.
constexpr int kScanGroup = 256;
/// Of the groups: enough for a cumsum of 2^36 elements.
constexpr int kMostScanLevels = 16;

Formula alongRows(OpKind kind, Formula rows) {
  return rows.apply(kind, {.axes = {rows.type().rank() - 1}});
}

Formula transposed(Formula value, std::vector<int> order) {
  return std::ranges::is_sorted(order) ? value : value.apply(Transpose, {.axes = std::move(order)});
}

Formula identityLike(OpKind kind, Formula value) {
  return {value.builder(), value.builder().constant(
                               Tensor::scalar(value.element(), identityOf(kind, value.element())))};
}

/// For a row that is split if its length is fixed and above `longestWhole`.
int partOf(const Expr& length, int longestWhole, int usual) {
  const int64_t known = length.constant().value_or(0);
  return known > longestWhole && known <= kLongestRow ? kShortPart : usual;
}

/// As [rows, 1, 1].
Formula alongLongRows(OpKind kind, Formula rows) {
  const int part = partOf(rows.type().shape.back(), kLongestWholeRow, kRowPart);
  const Formula partial = alongRows(kind, inParts(kind, rows, part));
  return alongRows(kind, transposed(kept(partial), {0, 2, 1}));
}

/// How the reduced elements lie in memory, as far as the op shows.
enum class Direction { Rows, Columns, Whole };

Formula reduce(OpKind kind, Formula rows, Direction direction) {
  Shape shape = rows.type().shape;
  const Expr length = std::exchange(shape.back(), 1);
  if (length == 1) return rows;
  if (length == 0) {
    const Formula empty = kind == Sum ? rows.number(0) : identityLike(kind, rows);
    return {rows.builder(), rows.builder().broadcast(empty.id(), shape)};
  }
  const bool isLong =
      direction == Direction::Rows    ? length.constant() && length.offset() > kLongestWholeRow
      : direction == Direction::Whole ? !provablyAtMost(length, 4 * kRowPart)
                                      : !provablyAtMost(length, kLongestSerialReduction);
  Formula result = rows;
  if (!isLong) {
    result = alongRows(kind, rows);
  } else if (direction == Direction::Columns) {
    const Formula partial =
        alongRows(kind, transposed(inParts(kind, rows, kColumnPart), {1, 0, 2}));
    result = alongRows(kind, transposed(kept(partial), {2, 1, 0})).reshaped(shape);
  } else {
    result = alongLongRows(kind, rows).reshaped(shape);
  }
  if (kind != Sum || !isFloat(rows.element()) || provablyAtMost(1, length)) return result;
  // The identity is -0, but a sum of nothing is +0.
  const Formula size(rows.builder(), rows.builder().create(Size, {}, {.size = length}));
  return where(equal(size, 0), 0, result);
}

Formula sumInOrder(Formula terms) {
  return kept(
      terms.apply(Sum, {.axes = {terms.type().rank() - 1}, .ordered = isFloat(terms.element())}));
}

/// What to add to each part, in turn, for all the parts before it. Each has the shape of their
/// totals. Floats keep index order in both modes, since only one tree for
/// every prefix makes the sums grow with their terms and stand still at a zero. That takes one
/// addend for each bit of the part's number: the total of the aligned run that the bit stands for.
std::vector<Formula> addendsOf(Formula totals) {
  Shape shape = totals.type().shape;
  const Expr count = shape.back(), rows = countOf(std::span(shape).first(shape.size() - 1));
  const bool inIndexOrder = isFloat(totals.element());
  const int levels =
      inIndexOrder
          ? std::clamp<int>(std::bit_width(uint64_t(rangeOf(count - 1).high)), 1, kMostScanLevels)
          : 1;
  const Formula other = iota(totals.builder(), count), own = other.reshaped({count, 1, 1});
  Formula counted = other < own;
  if (inIndexOrder) {
    const Formula level = iota(totals.builder(), levels).reshaped({levels, 1});
    counted = equal(own >> level, (other >> level) ^ 1) & counted;
  }
  const Formula all =
      sumInOrder(where(counted, totals.reshaped({rows, 1, 1, count}), identityLike(Sum, totals)));
  std::vector<Formula> addends;
  for (int level = 0; level < levels; ++level)
    addends.push_back(sliced(all, {0, 0, level, 0}, {rows, count, 1, 1}).reshaped(shape));
  return addends;
}

/// Scans each part alone, then adds what came before it. Finding that is quadratic in the parts, so
/// many of them go in groups.
Formula scan(Formula rows) {
  const Shape& shape = rows.type().shape;
  if (provablyAtMost(shape.back(), 1)) return rows;
  if (shape.back().constant() && shape.back().offset() <= kLongestScan)
    return alongRows(CumSum, rows);

  const int length = partOf(shape.back(), kLongestScan, kScanPart);
  const Formula parts = inParts(Sum, rows, length);
  const Expr count = parts.type().shape[1], flatRows = parts.type().shape[0];
  const Formula totals = sumInOrder(parts).reshaped({flatRows, count});
  Formula result = alongRows(CumSum, parts);
  const auto add = [&](Formula addend) { result = addend.reshaped({flatRows, count, 1}) + result; };
  if (provablyAtMost(count, 2 * kScanGroup)) {
    std::ranges::for_each(addendsOf(totals), add);
  } else {
    const Formula groups = inParts(Sum, totals, kScanGroup);
    const Shape grouped = groups.type().shape;
    const auto addToParts = [&](Formula addend) {
      const Formula each(rows.builder(), rows.builder().broadcast(addend.id(), grouped));
      add(sliced(each.reshaped({flatRows, grouped[1] * kScanGroup}), {0, 0}, {flatRows, count}));
    };
    std::ranges::for_each(addendsOf(groups), addToParts);
    for (const Formula addend : addendsOf(sumInOrder(groups).reshaped({flatRows, grouped[1]})))
      addToParts(addend.reshaped({flatRows, grouped[1], 1}));
  }
  return sliced(result.reshaped({flatRows, count * length}), {0, 0}, {flatRows, shape.back()})
      .reshaped(shape);
}

class ReductionLowering : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    if (op.kind == MatMul && !suitsMatrixCores(source, op))
      return map(op.result(), product(op).id());
    if (op.info().opClass != OpClass::Reduction) return copy(op);
    if (op.attributes->ordered &&
        op.attributes->axes == std::vector{source.typeOf(op.result()).rank() - 1} &&
        source.typeOf(op.operands[0]).shape.back() != 0)
      return copy(op);
    if (op.kind == TopK) return lowerTopK(op);

    const Shape& shape = source.typeOf(op.operands[0]).shape;
    const std::vector<int>& axes = op.attributes->axes;
    std::vector<int> order;
    Shape rowsShape;
    Direction direction = axes.size() == shape.size() ? Direction::Whole : Direction::Rows;
    Expr length = 1;
    for (int axis = 0; axis < shape.size(); ++axis) {
      const bool isReduced = std::ranges::count(axes, axis);
      if (direction != Direction::Whole && shape[axis] != 1 && (isReduced || length != 1))
        direction = isReduced ? Direction::Rows : Direction::Columns;
      if (isReduced) {
        length = length * shape[axis];
      } else {
        order.push_back(axis);
        rowsShape.push_back(shape[axis]);
      }
    }
    order.insert(order.end(), axes.begin(), axes.end());
    rowsShape.push_back(length);
    const Formula rows = transposed(operand(op, 0), order).reshaped(rowsShape);

    if (op.kind == CumSum) {
      return map(op.result(), transposed(scan(rows), inverseOrder(order)).id());
    }
    const auto reduceRows = [&](OpKind kind, Formula value) {
      return reduce(kind, value, direction);
    };
    const bool findsIndex = op.kind == ArgMax || op.kind == ArgMin;
    const Formula result = findsIndex ? indexOfExtreme(rows, op.kind == ArgMax, reduceRows)
                                      : reduceRows(op.kind, rows);
    map(op.result(), result.reshaped(source.typeOf(op.result()).shape).id());
  }

  void lowerTopK(const Op& op) {
    const Formula rows = operand(op, 0);
    const Formula indices = indicesOfLargest(
        rows, op.attributes->shape.back(),
        [](OpKind kind, Formula value) { return reduce(kind, value, Direction::Rows); });
    map(op.results[0], builder.create(TakeAlongAxis, {rows.id(), indices.id()},
                                      {.axes = {rows.type().rank() - 1}}));
    map(op.results[1], indices.id());
  }

  /// One side of a matmul, widened, with K last.
  Formula widened(const MatrixOperand& side, Element to) {
    const auto withKLast = [&](ValueId old) {
      std::vector<int> order(source.typeOf(old).rank());
      std::iota(order.begin(), order.end(), 0);
      if (side.side == kRight) std::swap(order[order.size() - 2], order.back());
      return transposed({builder, mapped(old)}, order);
    };
    const Formula codes = withKLast(side.codes);
    const int last = codes.type().rank() - 1;
    if (side.scales)
      return expandDequantize(builder, {codes.id(), withKLast(*side.scales).id()},
                              {side.format, codes.type().shape, last});
    const Formula values =
        isSmallFloat(side.format) ? codes.apply(Decode, {.formats = {side.format}}) : codes.to(to);
    if (!side.floatScales) return values;
    const Formula blocks = apply(FloorDiv, {iota(builder, side.k(source)), 1.0 * side.block});
    return values *
           Formula(builder, builder.create(Gather, {withKLast(*side.floatScales).id(), blocks.id()},
                                           {.axes = {last}}));
  }

  Formula product(const Op& op) {
    const auto sides = operandsOf(source, op);
    const Element element = source.typeOf(op.result()).element;
    const Formula a = widened(sides[kLeft], element), b = widened(sides[kRight], element);
    Shape left = a.type().shape, right = b.type().shape;
    left.insert(left.end() - 1, 1);
    right.insert(right.end() - 2, 1);
    const Formula rows = a.reshaped(left), columns = b.reshaped(right);
    return reduce(Sum, rows * columns, Direction::Rows).reshaped(source.typeOf(op.result()).shape);
  }
};

/// The length of the rows that an op reduces, if only the launcher knows it.
std::optional<Expr> longRowsOf(const Kernel& kernel, const Op& op) {
  if ((op.kind != Sum && op.kind != Max && op.kind != Min) || op.attributes->ordered)
    return std::nullopt;
  const Expr& length = kernel.typeOf(op.operands[0]).shape.back();
  const Op& source = kernel.definerOf(op.operands[0]);
  const bool arePartial =
      source.kind == Transpose && kernel.definerOf(source.operands[0]).kind == Keep;
  return arePartial || !length.multipliedSize() ? std::nullopt : std::optional(length);
}

/// Whether the kernel can be small though rows of this length are long. If not, it has work for the
/// whole chip anyway.
bool canBeSmall(const Kernel& kernel, const Expr& length) {
  constexpr int64_t kMostElements = 128 * int64_t{kLongestRow};
  Bindings sizes = {{*length.multipliedSize(), kLongestRow / length.knownFactor() + 1}};
  for (const std::string& name : kernel.sizeNames()) sizes.try_emplace(name, 1);
  double elements = 0;
  for (const Value& value : kernel.values) {
    double count = 1;
    for (const Expr& extent : value.type->shape)
      count *= static_cast<double>(extent.evaluate(sizes));
    elements += count;
  }
  return elements <= kMostElements;
}

class RowSplitter : public Rewriter {
 public:
  RowSplitter(const Kernel& kernel, Expr length) : Rewriter(kernel), length_(std::move(length)) {}

 private:
  void rewrite(const Op& op) override {
    depth_ += op.kind == For;
    if (depth_ == 0 && longRowsOf(source, op) == length_)
      map(op.result(),
          alongLongRows(op.kind, operand(op, 0)).reshaped(source.typeOf(op.result()).shape).id());
    else
      copy(op);
    depth_ -= op.kind == For;
  }

  Expr length_;
  /// In a loop, partial results in memory would cost more than they gain.
  int depth_ = 0;
};

}  // namespace

Kernel lowerReductions(const Kernel& kernel) { return ReductionLowering(kernel).run(); }

std::optional<Expr> lengthOfLongRows(const Kernel& lowered) {
  // Each becomes a launch of its own.
  constexpr int kMostSplits = 4;
  std::vector<Expr> lengths;
  for (const OpId id : lowered.body.ops)
    if (const auto length = longRowsOf(lowered, lowered[id])) lengths.push_back(*length);
  if (lengths.empty() || std::ranges::count(lengths, lengths[0]) > kMostSplits ||
      std::ranges::count(lowered.ops, MatMul, &Op::kind) > 0 || !canBeSmall(lowered, lengths[0]))
    return std::nullopt;
  return lengths[0];
}

Kernel splitRows(const Kernel& lowered, const Expr& length) {
  return RowSplitter(lowered, length).run();
}

bool isOfShortParts(const Kernel& kernel, ValueId value) {
  const Op& op = kernel.definerOf(value);
  if (op.kind == Transpose) return isOfShortParts(kernel, op.operands[0]);
  if (op.kind != Keep) return false;
  const Op& partial = kernel.definerOf(op.operands[0]);
  return partial.info().opClass == OpClass::Reduction &&
         kernel.typeOf(partial.operands[0]).shape.back() == kShortPart;
}

Formula inParts(OpKind kind, Formula value, int length) {
  const Shape& shape = value.type().shape;
  const Expr rows = countOf(std::span(shape).first(shape.size() - 1)),
             parts = ceilDiv(shape.back(), length);
  const ValueId flat = value.reshaped({rows, shape.back()}).id(),
                fill = identityLike(kind, value).id();
  const Formula padded(value.builder(), value.builder().create(Pad, {flat, fill},
                                                               {.shape = {rows, parts * length}}));
  return padded.reshaped({rows, parts, length});
}

Formula sliced(Formula value, const Shape& starts, const Shape& shape) {
  return value.apply(
      Slice, {.shape = shape, .starts = starts, .steps = std::vector<int64_t>(shape.size(), 1)});
}

uint64_t identityOf(OpKind kind, Element element) {
  if (kind == Sum || kind == CumSum) return encode(element, -0.0);
  if (element == Element::Bool) return kind == Min;
  return encode(element, kind == Max ? -INFINITY : INFINITY);
}

}  // namespace stc
