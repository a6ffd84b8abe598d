// The functions that read and write at positions which a tensor gives.
#include <array>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include "frontend/arguments.h"
#include "frontend/builtins.h"
#include "frontend/coercion.h"
#include "frontend/shapes.h"

namespace stc::frontend {

Error splitsBlocks(const Type& type, Location location) {
  return Error(fmt::format("this would split the blocks of {}", type.str()), location,
               "cast it to a float type first, or index elements(...) and scales(...)");
}

Object isInside(Emitter& out, const Object& index, const Object& length) {
  return pointwise(out, OpKind::And,
                   std::array{pointwise(out, OpKind::Ge, std::array{index, Object{Expr(0)}}),
                              pointwise(out, OpKind::Lt, std::array{index, length})});
}

ValueId gathered(Emitter& out, ValueId source, ValueId indices, int axis) {
  if (out.typeOf(source).blockAxis == axis)
    throw splitsBlocks(out.typeOf(source), out.operation.location);
  return out.emit(OpKind::Gather, {source, indices}, {.axes = {axis}});
}

ValueId replacementFor(Emitter& out, const Object& values, const Type& part) {
  ValueId value = storedAs(out, values, part.element, "the tensor that it goes into");
  const Type& own = out.typeOf(value);
  // As in NumPy, leading axes of length 1 may be left over.
  Shape shape = own.shape;
  while (shape.size() > part.shape.size() && shape[0] == 1) shape.erase(shape.begin());
  const auto result = broadcastTo(out, out.reshape(value, std::move(shape)), part.shape);
  if (!result || out.typeOf(*result) != part)
    throw errorAt(values, fmt::format("this is {}, but the part that it replaces is {}", own.str(),
                                      part.str()));
  return *result;
}

Object gather(Emitter& out, OpKind, Arguments arguments) {
  const ValueId source = tensorOf(out, arguments[0]), indices = indicesOf(out, arguments[1]);
  const int axis = axisOf(out, arguments[2], out.rankOf(source));
  const Object& fill = arguments[3];
  if (fill.is<None>() || (fill.number() == 0.0 && !std::signbit(*fill.number())))
    return objectOf(gathered(out, source, indices, axis));

  // The fill is one more row of the table, since only movement keeps every type's bits.
  Type row = out.typeOf(source);
  if (isBlock(row.element))
    throw errorAt(fill, fmt::format("only 0 can fill {}", row.str()),
                  "cast it to a float type first");
  const Object extent{std::exchange(row.shape[axis], 1)};
  const ValueId filler = storedAs(out, fill, row.element, "the tensor that is gathered");
  if (out.rankOf(filler) != 0) throw wrongKind(out, fill, "'fill'", "a scalar");
  const ValueId table =
      out.emit(OpKind::Concat, {source, out.broadcast(filler, row.shape)}, {.axes = {axis}});
  const Object index = objectOf(out.widen(indices, Element::I64));
  const Object position =
      pointwise(out, OpKind::Where, std::array{isInside(out, index, extent), index, extent});
  return objectOf(gathered(out, table, tensorOf(out, position), axis));
}

Object scatter(Emitter& out, OpKind op, Arguments arguments) {
  const ValueId dest = tensorOf(out, arguments[0]), indices = indicesOf(out, arguments[1]);
  const int axis = axisOf(out, arguments[3], out.rankOf(dest));
  const Type part = out.typeOf(gathered(out, dest, indices, axis));
  const ValueId values = replacementFor(out, arguments[2], part);
  return objectOf(out.emit(op, {dest, indices, values}, {.axes = {axis}}));
}

Object scatterAdd(Emitter& out, OpKind op, Arguments arguments) {
  ValueId dest = tensorOf(out, arguments[0]);
  const ValueId indices = indicesOf(out, arguments[1]);
  const Element element = out.elementOf(dest);
  checkComputable(out, arguments[0], element, infoOf(op).accepts);
  const int axis = axisOf(out, arguments[3], out.rankOf(dest));
  Type part = out.typeOf(gathered(out, dest, indices, axis));
  if (isFloat(element)) part.element = Element::F32;
  if (isSmallFloat(element)) dest = out.widen(dest, Element::F32);

  Object values = arguments[2];
  if (!isBare(values) && holdsEveryValue(part.element, naturalElement(out, values)))
    values.data = Computed{out.widen(tensorOf(out, values), part.element)};
  const ValueId sums =
      out.emit(op, {dest, indices, replacementFor(out, values, part)}, {.axes = {axis}});
  return objectOf(isSmallFloat(element) ? out.emit(OpKind::Convert, {sums}, {.element = element})
                                        : sums);
}

Object takeAlongAxis(Emitter& out, OpKind op, Arguments arguments) {
  ValueId source = tensorOf(out, arguments[0]), indices = indicesOf(out, arguments[1]);
  const Type& type = out.typeOf(source);
  if (isBlock(type.element)) throw splitsBlocks(type, out.operation.location);
  const int axis = axisOf(out, arguments[2], type.rank(), -1);
  Shape others = type.shape;
  others[axis] = 1;
  auto joined = joinedShape(out, others, out.shapeOf(indices));
  if (!joined || out.rankOf(indices) != type.rank())
    throw errorAt(arguments[1],
                  fmt::format("indices into {} need its rank and must broadcast with it on every "
                              "axis but {}; these are {}",
                              type.str(), axis, out.typeOf(indices).str()));
  indices = alignedWith(out, indices, *joined);
  (*joined)[axis] = type.shape[axis];
  source = alignedWith(out, source, *joined);
  return objectOf(out.emit(op, {source, indices}, {.axes = {axis}}));
}

}  // namespace stc::frontend
