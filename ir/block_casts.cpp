#include "ir/block_casts.h"

#include <algorithm>
#include <cmath>

namespace stc {
namespace {

bool isMx(Element block) { return formatOf(block).blockScale == Element::F8E8M0FNU; }

int ceilLog2(double value) {
  const int floor = std::ilogb(value);
  return floor + (value > std::ldexp(1, floor));
}

int scaleExponent(Element element, ScaleRule rule, double largest) {
  const double limit = maxValue(element);
  const int floor = std::ilogb(largest) - std::ilogb(limit);
  switch (rule) {
    case ScaleRule::Floor: return floor;
    case ScaleRule::Even: {
      const double step = std::ldexp(1, std::ilogb(largest) - formatOf(element).mantissaBits);
      return std::ilogb(std::rint(largest / step) * step) - std::ilogb(limit);
    }
    case ScaleRule::RCeil: return floor + (largest > std::ldexp(limit, floor));
    case ScaleRule::Ceil: return ceilLog2(largest) - std::ilogb(limit);
  }
  throw InternalError("unknown scale rule");
}

}  // namespace

uint64_t scaleCode(Element block, ScaleRule rule, float largest) {
  const Format& format = formatOf(block);
  if (!std::isfinite(largest)) return nanCode(format.blockScale);
  if (largest == 0) return 0;
  if (!isMx(block)) return encode(format.blockScale, largest / maxValue(format.blockElement));
  const int bias = formatOf(format.blockScale).bias;
  return std::clamp(scaleExponent(format.blockElement, rule, largest), -bias, bias) + bias;
}

uint64_t elementCode(Element block, uint64_t scale, float value) {
  const Format& format = formatOf(block);
  const double divisor = decode(format.blockScale, scale);
  return divisor > 0 ? encode(format.blockElement, value / divisor) : 0;
}

Blocks quantize(const Tensor& values, Element block, ScaleRule rule) {
  const Format& format = formatOf(block);
  Extents scalesShape = values.shape;
  scalesShape.back() /= format.blockSize;
  Blocks result{Tensor::zeros(format.blockElement, values.shape),
                Tensor::zeros(format.blockScale, scalesShape)};
  for (int64_t b = 0, blocks = result.scales.count(); b < blocks; ++b) {
    const int64_t first = b * format.blockSize, end = first + format.blockSize;
    double largest = 0;
    for (int64_t i = first; i < end && !std::isnan(largest); ++i)
      largest = std::max(std::abs(values.value(i)), largest);
    const uint64_t scale = scaleCode(block, rule, largest);
    result.scales.setCode(b, scale);
    for (int64_t i = first; i < end; ++i)
      result.elements.setCode(i, elementCode(block, scale, values.value(i)));
  }
  return result;
}

std::vector<double> dequantize(const Tensor& elements, const Tensor& scales, Element block,
                               int axis) {
  const Tensor spread = spreadScales(scales, block, axis);
  std::vector<double> values(elements.count());
  for (size_t i = 0; i < values.size(); ++i) values[i] = elements.value(i) * spread.value(i);
  return values;
}

Positions scalePositions(const Extents& shape, Element block, int axis) {
  const int size = formatOf(block).blockSize;
  Extents walked = shape;
  walked[axis] /= size;
  Extents strides = denseStrides(walked);
  walked.insert(walked.begin() + axis + 1, size);
  strides.insert(strides.begin() + axis + 1, 0);
  return {walked, strides};
}

Tensor spreadScales(const Tensor& scales, Element block, int axis) {
  Extents shape = scales.shape;
  shape[axis] *= formatOf(block).blockSize;
  return readTensor(scales, scalePositions(shape, block, axis), shape);
}

Tensor collectScales(const Tensor& spread, Element block, int axis) {
  const int size = formatOf(block).blockSize;
  Extents shape = spread.shape, strides = denseStrides(shape);
  shape[axis] /= size;
  strides[axis] *= size;
  return readTensor(spread, {shape, strides}, shape);
}

std::optional<ValueId> cancelledQuantize(const Kernel& kernel, const Op& op, Numerics numerics) {
  if (op.kind != OpKind::Quantize || numerics != Numerics::Promote || op.attributes->scale ||
      !isMx(op.attributes->element))
    return std::nullopt;
  const Op& inner = kernel.definerOf(op.operands[0]);
  const Element middle = inner.attributes->element;
  if (inner.kind != OpKind::Convert || (middle != Element::F32 && middle != Element::BF16) ||
      kernel.typeOf(inner.operands[0]) != kernel.typeOf(op.result()))
    return std::nullopt;
  return inner.operands[0];
}

}  // namespace stc
