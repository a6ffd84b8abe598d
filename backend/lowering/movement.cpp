// Reduces movement to the forms that can become a store's address, and brings it next to the store.
#include <algorithm>

#include "backend/lowering/lowering.h"
#include "ir/latitude.h"
#include "ir/rewriter.h"

namespace stc {
namespace {

using enum OpKind;

/// The most parts that assignments cut one axis in, before they nest.
constexpr size_t kMostParts = 256;

bool hasUnitSteps(const Op& op) {
  return std::ranges::all_of(op.attributes->steps, [](int64_t step) { return step == 1; });
}

class MovementLowering : public Rewriter {
 public:
  explicit MovementLowering(const Kernel& kernel) : Rewriter(kernel), uses_(countUses(kernel)) {}

 private:
  void rewrite(const Op& op) override {
    if (op.kind == For || op.kind == Output) return copy(op);
    const std::vector<ValueId> operands = mapped(op.operands);
    const Attributes& attributes = *op.attributes;
    if (op.kind == Input && isOfInOut(source, op))
      map(op.result(), alias(builder, builder.create(Input, {}, attributes)));
    else if (op.kind == Concat)
      map(op.result(), concat(operands, attributes.axis()));
    else if (op.kind == Pad)
      map(op.result(), pad(operands[0], operands[1], attributes.shape));
    else if (op.kind == Update && hasUnitSteps(op))
      map(op.result(), update(operands[0], operands[1], attributes.starts, 0));
    else if (op.kind == Update && source.typeOf(op.operands[1]).count() == 0)
      map(op.result(), operands[0]);
    else if (op.kind == Slice && hasUnitSteps(op))
      map(op.result(), slice(operands[0], attributes.starts, attributes.shape));
    else if ((op.kind == Gather || op.kind == TakeAlongAxis) &&
             source.typeOf(op.operands[0]).count() == 0)
      map(op.result(), zeros(source.typeOf(op.result())));
    else if (isNarrowingCast(op))
      map(op.result(), castBeforeMoving(op, op.operands[0], 0));
    else
      copy(op);
  }

  bool isNarrowingCast(const Op& op) const {
    return (op.kind == Convert || op.kind == Encode) && op.operands.size() == 1 &&
           bitsOf(source.typeOf(op.result()).element) <=
               bitsOf(source.typeOf(op.operands[0]).element);
  }

  /// `bf16(concat(a, b))` is `concat(bf16(a), bf16(b))`, whose concat can be peeled off the store.
  ValueId castBeforeMoving(const Op& cast, ValueId old, int depth) {
    constexpr int kDeepest = 8;
    const Op& op = source.definerOf(old);
    if (op.kind == Update && uses_[indexOf(old)] == 1)
      return castParts(cast, mapped(old), kDeepest);
    if (depth == kDeepest || uses_[indexOf(old)] > 1 ||
        (op.kind != Reshape && op.kind != Transpose && op.kind != Concat))
      return builder.create(cast.kind, {mapped(old)}, *cast.attributes);
    std::vector<ValueId> operands;
    for (const ValueId operand : op.operands)
      operands.push_back(castBeforeMoving(cast, operand, depth + 1));
    return op.kind == Concat ? concat(operands, op.attributes->axis())
                             : builder.create(op.kind, operands, *op.attributes);
  }

  ValueId castParts(const Op& cast, ValueId value, int levels) {
    const Op op = target.definerOf(value);
    if (op.kind != Concat || levels == 0)
      return builder.create(cast.kind, {value}, *cast.attributes);
    std::vector<ValueId> parts;
    for (const ValueId part : op.operands) parts.push_back(castParts(cast, part, levels - 1));
    return concat(parts, op.attributes->axis());
  }

  ValueId zeros(const Type& type) {
    return builder.broadcast(builder.constant(Tensor::scalar(type.element, 0)), type.shape);
  }

  ValueId concat(const std::vector<ValueId>& parts, int axis) {
    std::vector<ValueId> kept;
    std::ranges::copy_if(parts, std::back_inserter(kept),
                         [&](ValueId part) { return builder.typeOf(part).shape[axis] != 0; });
    if (kept.size() < 2) return kept.empty() ? parts[0] : kept[0];
    return builder.create(Concat, kept, {.axes = {axis}});
  }

  ValueId pad(ValueId value, ValueId fill, const Shape& padded) {
    for (int axis = padded.size(); axis-- > 0;) {
      Shape shape = builder.typeOf(value).shape;
      shape[axis] = padded[axis] - shape[axis];
      if (shape[axis] != 0) value = concat({value, builder.broadcast(fill, shape)}, axis);
    }
    return value;
  }

  /// Looks through a concat, so that a part assigned earlier is still a value of its own.
  ValueId slice(ValueId value, Shape starts, const Shape& shape) {
    for (bool narrowed = true; narrowed && target.definerOf(value).kind == Concat;) {
      narrowed = false;
      const Op& op = target.definerOf(value);
      const int axis = op.attributes->axis();
      Expr start = starts[axis];
      for (const ValueId part : op.operands) {
        const Expr& length = builder.typeOf(part).shape[axis];
        if (provablyNonNegative(start) && provablyAtMost(start + shape[axis], length)) {
          value = part;
          starts[axis] = start;
          narrowed = true;
          break;
        }
        start = start - length;
      }
    }
    if (builder.typeOf(value).shape == shape) return value;
    if (const Op& op = target.definerOf(value);
        op.kind == Slice && hasUnitSteps(op) && !isAlias(target, op)) {
      for (size_t axis = 0; axis < starts.size(); ++axis)
        starts[axis] = starts[axis] + op.attributes->starts[axis];
      value = op.operands[0];
    }
    return builder.create(
        Slice, {value},
        {.shape = shape, .starts = starts, .steps = std::vector<int64_t>(shape.size(), 1)});
  }

  ValueId sliceAlong(ValueId value, int axis, const Expr& first, const Expr& length) {
    Shape shape = builder.typeOf(value).shape, origin(shape.size(), 0);
    origin[axis] = first;
    shape[axis] = length;
    return slice(value, origin, shape);
  }

  /// The range of one axis, as the parts of a concat that lie in it. So a run of assignments is one
  /// concat, and not each inside the next.
  std::vector<ValueId> partsIn(ValueId value, int axis, const Expr& from, const Expr& to) {
    const Op op = target.definerOf(value);
    const auto isFixed = [&](ValueId part) {
      return builder.typeOf(part).shape[axis].constant().has_value();
    };
    const bool looksInside =
        op.kind == Concat && op.attributes->axis() == axis && op.operands.size() < kMostParts &&
        from.constant() && (to.constant() || to == builder.typeOf(value).shape[axis]) &&
        std::all_of(op.operands.begin(), op.operands.end() - !to.constant(), isFixed);
    if (!looksInside) return {sliceAlong(value, axis, from, to - from)};
    std::vector<ValueId> parts;
    Expr start = 0;
    for (const ValueId part : op.operands) {
      const Expr end = start + builder.typeOf(part).shape[axis], first = maxOf(from - start, 0);
      const Expr length = (to.constant() ? minOf(to, end) : end) - start - first;
      if (!provablyAtMost(length, 0)) parts.push_back(sliceAlong(part, axis, first, length));
      start = end;
    }
    return parts;
  }

  /// What comes before the patch, the patch, and what comes after, along each axis in turn.
  ValueId update(ValueId whole, ValueId patch, const Shape& starts, int axis) {
    const Shape& shape = builder.typeOf(whole).shape;
    if (axis == shape.size()) return patch;
    // A patch that is empty may start anywhere.
    const Expr length = builder.typeOf(patch).shape[axis];
    const Expr begin = provablyAtMost(1, length)
                           ? starts[axis]
                           : maxOf(minOf(starts[axis], shape[axis] - length), 0);
    const Expr end = begin + length;
    const ValueId middle = update(sliceAlong(whole, axis, begin, length), patch, starts, axis + 1);
    if (length == shape[axis]) return middle;
    std::vector<ValueId> parts = partsIn(whole, axis, 0, begin);
    parts.push_back(middle);
    std::ranges::copy(partsIn(whole, axis, end, shape[axis]), std::back_inserter(parts));
    return concat(parts, axis);
  }

  std::vector<int> uses_;
};

}  // namespace

Kernel lowerMovement(const Kernel& kernel) { return MovementLowering(kernel).run(); }

}  // namespace stc
