// Makes the last of a scatter's repeated indices win, by sending the earlier ones out of range.
#include <algorithm>
#include <set>

#include "backend/lowering/loops.h"
#include "backend/lowering/lowering.h"
#include "backend/lowering/reductions.h"
#include "backend/lowering/scatter_sums.h"
#include "backend/lowering/selection.h"
#include "ir/latitude.h"
#include "ir/rewriter.h"

namespace stc {
namespace {

using enum OpKind;

/// True only if no two elements are equal, whatever the data.
bool areDistinct(const Kernel& kernel, ValueId value) {
  const Type& type = kernel.typeOf(value);
  if (provablyAtMost(type.count(), 1)) return true;
  const Op& op = kernel.definerOf(value);
  const auto onlyShifts = [&](size_t side) {
    return kernel.typeOf(op.operands[1 - side]).count() == 1 &&
           areDistinct(kernel, op.operands[side]);
  };
  switch (op.kind) {
    case Iota: return bitsOf(type.element) >= 32;
    case TopK: return value == op.results[1] && type.count() == type.shape.back();
    case Reshape:
    case Transpose:
    case Slice: return areDistinct(kernel, op.operands[0]);
    case Convert:
      return holdsEveryValue(type.element, kernel.typeOf(op.operands[0]).element) &&
             areDistinct(kernel, op.operands[0]);
    case Add:
    case Sub: return isInteger(type.element) && (onlyShifts(0) || onlyShifts(1));
    case Constant: {
      std::set<uint64_t> codes;
      const Tensor& constant = *op.attributes->constant;
      for (int64_t i = 0, count = constant.count(); i < count; ++i) codes.insert(constant.code(i));
      return isInteger(type.element) && codes.size() == constant.count();
    }
    default: return false;
  }
}

/// Whether each index is the last of its value. Quadratic, but it needs no launch of its own.
Formula isLastByComparing(Formula indices) {
  const Expr count = indices.type().count();
  const Formula positions = iota(indices.builder(), count);
  const Formula overwritten =
      equal(indices.reshaped({count, 1}), indices) & (positions.reshaped({count, 1}) < positions);
  return ~overwritten.apply(Max, {.axes = {1}}).reshaped({count});
}

Formula positionsOf(Formula indices) {
  const Expr count = indices.type().count();
  const Element element = provablyAtMost(count, INT32_MAX) ? Element::I32 : Element::I64;
  return iota(indices.builder(), count, element);
}

/// For each place, the last position at which it is among the indices, or -1.
Formula lastPositions(Formula indices, const Expr& extent) {
  Builder& builder = indices.builder();
  const Formula positions = positionsOf(indices);
  return {builder, builder.create(Scatter,
                                  {builder.broadcast(positions.number(-1).id(), {extent}),
                                   indices.id(), positions.id()},
                                  {.axes = {0}, .repeats = Repeats::Largest})};
}

/// Whether each index is the last of its value, in linear time.
Formula isLastByTable(Formula indices, const Expr& extent) {
  return equal(gather(lastPositions(indices, extent), indices), positionsOf(indices));
}

class ScatterLowering : public Rewriter {
 public:
  ScatterLowering(const Kernel& kernel, Numerics numerics)
      : Rewriter(kernel),
        races_(racingScatters(kernel, numerics)),
        isOld_(versionsOfInOuts(kernel)),
        isNew_(valuesWrittenBack(kernel)) {}

 private:
  void rewrite(const Op& op) override {
    if (op.kind == ScatterAdd)
      return map(op.result(), sumIntoPlaces(operand(op, 0), operand(op, 1), operand(op, 2),
                                            op.attributes->axis(), isOld_[indexOf(op.operands[0])])
                                  .id());
    if (op.kind == Scatter && isOld_[indexOf(op.result())] && !isNew_[indexOf(op.result())] &&
        source.typeOf(op.result()).element == Element::F32)
      return map(op.result(), asLookup(op).id());
    if (op.kind != Scatter || op.attributes->repeats != Repeats::Last ||
        areDistinct(source, op.operands[1]))
      return copy(op);
    std::vector<ValueId> operands = mapped(op.operands);
    Attributes attributes = *op.attributes;
    if (races_[indexOf(op.result())])
      attributes.repeats = Repeats::Race;
    else
      operands[1] = withoutOverwritten(op).id();
    map(op.result(), builder.create(Scatter, operands, attributes));
  }

  /// Arithmetic reads what was assigned to a part of an `inout` with its excess, so there is an f32
  /// twin of the scatter that is written back. Making that would copy the whole, so each read looks
  /// for its row among the indices.
  Formula asLookup(const Op& scatter) {
    const Shape shape = source.typeOf(scatter.result()).shape;
    const int axis = scatter.attributes->axis();
    const Expr count = source.typeOf(scatter.operands[1]).count();
    const Expr& extent = shape[axis];
    const Formula indices = operand(scatter, 1).reshaped({count});
    const Formula places = iota(builder, extent, Element::I64);
    Formula last = positionsOf(indices).number(-1);
    if (count.constant() && count.offset() <= kMostUnrolledIterations) {
      for (int i = 0; i < count.offset(); ++i)
        last =
            where(equal(sliced(indices, {i}, {1}).to(Element::I64), places), last.number(i), last);
      last = {builder, builder.broadcast(last.id(), {extent})};
    } else {
      last = lastPositions(indices, extent);
    }
    Shape rows = shape, column(shape.size() - axis, 1);
    rows[axis] = count;
    column[0] = extent;
    return where(last.reshaped(column) >= 0, gather(operand(scatter, 2).reshaped(rows), last, axis),
                 operand(scatter, 0));
  }

  Formula withoutOverwritten(const Op& scatter) {
    const Type& type = source.typeOf(scatter.operands[1]);
    const Expr& extent = source.typeOf(scatter.result()).shape[scatter.attributes->axis()];
    const Formula indices = operand(scatter, 1).reshaped({type.count()});
    const Formula isLast = provablyAtMost(type.count(), kMostComparedIndices)
                               ? isLastByComparing(indices)
                               : isLastByTable(indices, extent);
    const bool holdsMinusOne = isSigned(type.element);
    return where(isLast, holdsMinusOne ? indices : indices.to(Element::I64), -1)
        .reshaped(type.shape);
  }

  std::vector<bool> races_, isOld_, isNew_;
};

}  // namespace

Kernel lowerScatters(const Kernel& kernel, Numerics numerics) {
  return ScatterLowering(kernel, numerics).run();
}

}  // namespace stc
