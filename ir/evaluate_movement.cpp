#include "ir/evaluate_movement.h"

#include <algorithm>

#include "ir/positions.h"

namespace stc {
namespace {

Tensor broadcast(const Tensor& source, const Extents& shape) {
  return readTensor(source, Positions::broadcasting(source.shape, shape), shape);
}

/// In squares that stay in the cache, since this is how the weights of a product are read.
Tensor transposeMatrix(const Tensor& source) {
  constexpr int64_t kSide = 16;
  const int64_t rows = source.shape[0], columns = source.shape[1];
  Tensor result = Tensor::zeros(source.element, {columns, rows});
  for (int64_t left = 0; left < columns; left += kSide)
    for (int64_t top = 0; top < rows; top += kSide)
      for (int64_t j = left; j < std::min(left + kSide, columns); ++j)
        for (int64_t i = top; i < std::min(top + kSide, rows); ++i)
          result.setCode(j * rows + i, source.code(i * columns + j));
  return result;
}

Tensor transpose(const Tensor& source, const std::vector<int>& axes) {
  if (axes == std::vector{1, 0}) return transposeMatrix(source);
  Extents shape;
  for (const int axis : axes) shape.push_back(source.shape[axis]);
  return readTensor(source, Positions::withAxesLast(source.shape, axes), shape);
}

Positions window(const Extents& whole, const Extents& part, const Attributes& attributes,
                 const Bindings& sizes) {
  Extents strides = denseStrides(whole);
  int64_t start = 0;
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    start += attributes.starts[axis].evaluate(sizes) * strides[axis];
    strides[axis] *= part[axis] > 1 ? attributes.steps[axis] : 0;
  }
  return {part, strides, start};
}

Tensor concat(std::span<const Tensor* const> parts, int axis) {
  Extents shape = parts[0]->shape;
  for (const Tensor* part : parts.subspan(1)) shape[axis] += part->shape[axis];
  Tensor result = Tensor::zeros(parts[0]->element, shape);
  const Extents strides = denseStrides(shape);
  int64_t start = 0;
  for (const Tensor* part : parts) {
    writeTensor(result, {part->shape, strides, start}, *part);
    start += part->shape[axis] * strides[axis];
  }
  return result;
}

Tensor pad(const Tensor& source, const Tensor& filler, const Extents& shape) {
  Tensor result = broadcast(Tensor::scalar(source.element, filler.code(0)), shape);
  writeTensor(result, {source.shape, denseStrides(shape)}, source);
  return result;
}

std::optional<int64_t> indexAt(const Tensor& indices, int64_t position, int64_t extent) {
  const int64_t index = decodeInteger(indices.element, indices.code(position));
  return index >= 0 && index < extent ? std::optional(index) : std::nullopt;
}

/// Calls `visit(position in the whole, position in the gathered part)` for each index in range.
template <typename Visit>
void forEachIndexed(const Extents& whole, const Tensor& indices, int axis, Visit visit) {
  const int64_t outer = productOf(std::span(whole).first(axis)), count = indices.count();
  const int64_t inner = productOf(std::span(whole).subspan(axis + 1));
  for (int64_t o = 0; o < outer; ++o)
    for (int64_t n = 0; n < count; ++n)
      if (const auto index = indexAt(indices, n, whole[axis]))
        for (int64_t i = 0; i < inner; ++i)
          visit((o * whole[axis] + *index) * inner + i, (o * count + n) * inner + i);
}

Tensor gather(const Tensor& source, const Tensor& indices, int axis) {
  Extents shape = source.shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(), indices.shape.end());
  Tensor result = Tensor::zeros(source.element, shape);
  forEachIndexed(source.shape, indices, axis,
                 [&](int64_t whole, int64_t part) { result.setCode(part, source.code(whole)); });
  return result;
}

Tensor scatter(Tensor result, const Tensor& indices, const Tensor& values, int axis) {
  forEachIndexed(result.shape, indices, axis,
                 [&](int64_t whole, int64_t part) { result.setCode(whole, values.code(part)); });
  return result;
}

Tensor takeAlongAxis(const Tensor& source, const Tensor& indices, int axis) {
  Extents others = source.shape, strides = denseStrides(source.shape);
  others[axis] = 1;
  const int64_t step = strides[axis];
  for (size_t i = 0; i < others.size(); ++i)
    if (others[i] == 1) strides[i] = 0;
  Tensor result = Tensor::zeros(source.element, broadcastExtents(others, indices.shape));
  Positions runs(result.shape, strides);
  Positions choices = Positions::broadcasting(indices.shape, result.shape);
  for (int64_t i = 0, count = result.count(); i < count; ++i) {
    const int64_t run = runs.next();
    if (const auto index = indexAt(indices, choices.next(), source.shape[axis]))
      result.setCode(i, source.code(run + *index * step));
  }
  return result;
}

}  // namespace

Tensor scatterAdd(Tensor destination, const Tensor& indices, const Tensor& values, int axis) {
  const Element element = destination.element;
  std::vector<std::optional<float>> sums(isFloat(element) ? destination.count() : 0);
  forEachIndexed(destination.shape, indices, axis, [&](int64_t whole, int64_t part) {
    if (!isFloat(element))
      return destination.setCode(
          whole, (destination.code(whole) + values.code(part)) & formatOf(element).codeMask());
    sums[whole] =
        sums[whole].value_or(destination.value(whole)) + static_cast<float>(values.value(part));
    destination.setCode(whole, encode(element, *sums[whole]));
  });
  return destination;
}

Tensor evaluateMovement(const Op& op, std::span<const Tensor* const> operands,
                        const Bindings& sizes) {
  const Attributes& attributes = *op.attributes;
  const Tensor& source = *operands[0];
  const Extents shape = extentsOf(attributes.shape, sizes);
  switch (op.kind) {
    case OpKind::Reshape:
      ensure(productOf(shape) == source.count(), "a reshape keeps the number of elements");
      return {source.element, shape, source.bytes};
    case OpKind::Transpose: return transpose(source, attributes.axes);
    case OpKind::Broadcast: return broadcast(source, shape);
    case OpKind::Slice:
      return readTensor(source, window(source.shape, shape, attributes, sizes), shape);
    case OpKind::Update: {
      Tensor result = source;
      const Tensor& part = *operands[1];
      writeTensor(result, window(source.shape, part.shape, attributes, sizes), part);
      return result;
    }
    case OpKind::Concat: return concat(operands, attributes.axis());
    case OpKind::Pad: return pad(source, *operands[1], shape);
    case OpKind::Gather: return gather(source, *operands[1], attributes.axis());
    case OpKind::TakeAlongAxis: return takeAlongAxis(source, *operands[1], attributes.axis());
    case OpKind::Scatter: return scatter(source, *operands[1], *operands[2], attributes.axis());
    case OpKind::Keep: return source;
    default: throw InternalError("not a movement op");
  }
}

}  // namespace stc
