#include "frontend/part.h"

#include <algorithm>
#include <numeric>

#include "frontend/builtins.h"
#include "frontend/coercion.h"

namespace stc::frontend {
namespace {

using Kind = Selection::Kind;

/// Where `x[rows, columns]` lies once the two axes are one; -1 if either index is out of range.
ValueId mergedPositions(Emitter& out, ValueId rows, const Expr& height, ValueId columns,
                        const Expr& width) {
  const auto apply = [&](OpKind op, const std::vector<Object>& operands) {
    return pointwise(out, op, operands);
  };
  const Object row = objectOf(out.widen(rows, Element::I64));
  const Object column = objectOf(out.widen(columns, Element::I64));
  const Object merged = apply(OpKind::Add, {apply(OpKind::Mul, {row, {width}}), column});
  const Object valid =
      apply(OpKind::And, {isInside(out, row, {height}), isInside(out, column, {width})});
  return tensorOf(out, apply(OpKind::Where, {valid, merged, {Expr(-1)}}));
}

ValueId positionsInWindow(Emitter& out, const Selection& window) {
  const ValueId count =
      out.emit(OpKind::Iota, {}, {.element = Element::I32, .shape = {window.length}});
  const Object steps =
      pointwise(out, OpKind::Mul,
                std::vector<Object>{objectOf(out.widen(count, Element::I64)), {Expr(window.step)}});
  return tensorOf(out, pointwise(out, OpKind::Add, std::vector<Object>{steps, {window.start}}));
}

bool isLookedUp(const Selection& selection) { return selection.positions.has_value(); }

ValueId transposed(Emitter& out, ValueId value, const std::vector<int>& order) {
  return std::ranges::is_sorted(order) ? value
                                       : out.emit(OpKind::Transpose, {value}, {.axes = order});
}

}  // namespace

Part::Part(Emitter& out, ValueId whole, const std::vector<Selection>& selections, bool isAssigned)
    : out_(out), whole_(whole), table_(whole) {
  std::vector<Selection> axes = selections;
  std::erase_if(axes, [](const Selection& selection) { return selection.kind == Kind::NewAxis; });
  cutWindow(axes, isAssigned);
  arrange(selections, std::ranges::any_of(axes, isLookedUp) ? mergeLookups(axes) : Shape());
}

void Part::cutWindow(std::vector<Selection>& axes, bool isAssigned) {
  // Putting back a window that has steps would rewrite all of the whole, so those are looked up
  // too.
  const bool looksUpSteps = isAssigned && std::ranges::any_of(axes, isLookedUp);
  const Shape& lengths = out_.shapeOf(whole_);
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    Selection& selection = axes[axis];
    if (looksUpSteps && selection.step != 1)
      selection.positions = positionsInWindow(out_, selection);
    const Selection window = selection.positions ? Selection{0, lengths[axis]} : selection;
    window_.shape.push_back(window.length);
    window_.starts.push_back(window.start);
    window_.steps.push_back(window.step);
    isWhole_ &= window.length == lengths[axis] && window.step == 1;
  }
  if (!isWhole_) table_ = out_.emit(OpKind::Slice, {whole_}, window_);
}

/// Makes one axis of all from the first that is looked up to the last. The positions along it have
/// an axis for each slice among those, and where the first tensor is, the shape that the tensors
/// broadcast to. Returns that shape.
Shape Part::mergeLookups(const std::vector<Selection>& axes) {
  axis_ = std::ranges::find_if(axes, isLookedUp) - axes.begin();
  const int end = axes.rend() - std::ranges::find_if(axes.rbegin(), axes.rend(), isLookedUp);
  const int firstTensor = std::ranges::find(axes, Kind::Tensor, &Selection::kind) - axes.begin();
  int tensorsRank = 0;
  for (const Selection& selection : axes)
    if (selection.kind == Kind::Tensor)
      tensorsRank = std::max(tensorsRank, out_.rankOf(*selection.positions));
  const auto axesAfter = [&](int axis) {
    int count = 0;
    while (++axis < end)
      count += axis == firstTensor ? tensorsRank : axes[axis].kind == Kind::Slice;
    return count;
  };

  Expr length = 1;
  for (int axis = axis_; axis < end; ++axis) {
    const Selection& selection = axes[axis];
    const Expr& own = window_.shape[axis];
    if (selection.kind == Kind::Integer && !selection.positions) continue;
    ValueId positions =
        selection.positions ? *selection.positions : positionsInWindow(out_, {0, own});
    if (Shape shape = out_.shapeOf(positions); !shape.empty()) {
      shape.insert(shape.end(), axesAfter(selection.kind == Kind::Tensor ? firstTensor : axis), 1);
      positions = out_.reshape(positions, shape);
    }
    positions_ =
        positions_ ? mergedPositions(out_, *positions_, length, positions, own) : positions;
    length = length * own;
  }
  Shape view = window_.shape;
  view.insert(view.erase(view.begin() + axis_, view.begin() + end), length);
  table_ = out_.reshape(table_, view);

  const Shape& shape = out_.shapeOf(*positions_);
  const auto last = shape.end() - axesAfter(firstTensor);
  return {last - tensorsRank, last};
}

/// As in NumPy, the tensors' axes go first if a slice or a None lies between two tensors.
void Part::arrange(const std::vector<Selection>& selections, const Shape& tensorsShape) {
  std::optional<size_t> start;
  bool areApart = false;
  for (const Selection& selection : selections) {
    if (selection.kind == Kind::Slice || selection.kind == Kind::NewAxis)
      shape_.push_back(selection.length);
    if (selection.kind != Kind::Tensor) continue;
    if (!start) {
      start = shape_.size();
      shape_.insert(shape_.end(), tensorsShape.begin(), tensorsShape.end());
    }
    areApart |= shape_.size() > *start + tensorsShape.size();
  }
  order_.resize(shape_.size());
  std::iota(order_.begin(), order_.end(), 0);
  if (areApart)
    std::rotate(order_.begin(), order_.begin() + *start,
                order_.begin() + *start + tensorsShape.size());
}

ValueId Part::read() const {
  const ValueId found = positions_ ? gathered(out_, table_, *positions_, axis_) : table_;
  return transposed(out_, out_.reshape(found, shape_), order_);
}

ValueId Part::replace(ValueId values) const {
  ValueId result = transposed(out_, values, inverseOrder(order_));
  if (positions_) {
    result =
        out_.reshape(result, gatheredShape(out_.shapeOf(table_), out_.shapeOf(*positions_), axis_));
    result = out_.emit(OpKind::Scatter, {table_, *positions_, result}, {.axes = {axis_}});
  }
  result = out_.reshape(result, window_.shape);
  if (isWhole_) return result;
  return out_.emit(OpKind::Update, {whole_, result},
                   {.starts = window_.starts, .steps = window_.steps});
}

}  // namespace stc::frontend
