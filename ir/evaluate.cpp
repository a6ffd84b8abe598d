#include "ir/evaluate.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "ir/block_casts.h"
#include "ir/evaluate_attention.h"
#include "ir/evaluate_matmul.h"
#include "ir/evaluate_movement.h"
#include "ir/evaluate_pointwise.h"
#include "ir/evaluate_reduction.h"

namespace stc {
namespace {

using enum OpKind;

Tensor retyped(const Tensor& tensor, Element element) {
  return {element, tensor.shape, tensor.bytes};
}

Tensor encodeAll(const std::vector<double>& values, Element element, const Extents& shape,
                 CastOptions options = {}) {
  Tensor result = Tensor::zeros(element, shape);
  for (size_t i = 0; i < values.size(); ++i) result.setCode(i, encode(element, values[i], options));
  return result;
}

/// `function(code, scale)` for each element and the value of the f8e8m0fnu code that goes with it.
template <typename Function>
Tensor withScales(const Tensor& source, const Tensor& scales, Element element, Function function) {
  Tensor result = Tensor::zeros(element, broadcastExtents(source.shape, scales.shape));
  Positions codes = Positions::broadcasting(source.shape, result.shape);
  Positions factors = Positions::broadcasting(scales.shape, result.shape);
  for (int64_t i = 0, count = result.count(); i < count; ++i)
    result.setCode(i, function(source.code(codes.next()),
                               decode(Element::F8E8M0FNU, scales.code(factors.next()))));
  return result;
}

class Evaluation {
 public:
  Evaluation(const Kernel& kernel, const Op& op, std::span<const Datum* const> operands,
             Numerics numerics, const Bindings& sizes)
      : kernel_(kernel),
        op_(op),
        attributes_(*op.attributes),
        operands_(operands),
        numerics_(numerics),
        sizes_(sizes) {}

  std::vector<Datum> results() {
    std::vector<Datum> results;
    if (op_.kind == Attend) {
      const auto [means, logSums] = attend(rounded(0), rounded(1));
      results.push_back({encodeAll(means.values, Element::F32, means.shape)});
      results.push_back({encodeAll(logSums.values, Element::F32, logSums.shape)});
      return results;
    }
    if (op_.info().opClass != OpClass::Reduction) {
      results.push_back(result());
      return results;
    }
    for (Tensor& tensor : evaluateReduction(op_, widened(0), sizes_))
      results.push_back(narrowed(std::move(tensor), resultType(results.size()).element));
    return results;
  }

 private:
  const Type& operandType(size_t position) const { return kernel_.typeOf(op_.operands[position]); }
  const Type& resultType(size_t position = 0) const {
    return kernel_.typeOf(op_.results[position]);
  }
  const Tensor& rounded(size_t position) const { return operands_[position]->tensor; }
  const Tensor& keep(Tensor tensor) { return temporaries_.emplace_back(std::move(tensor)); }

  /// An operand as arithmetic sees it: a float is f32.
  const Tensor& widened(size_t position) {
    const Tensor& tensor = operands_[position]->precise();
    return isStorageFloat(tensor.element) ? keep(castTensor(tensor, Element::F32)) : tensor;
  }

  /// The result of an op that was computed in f32.
  Datum narrowed(Tensor wide, Element element) const {
    if (!isStorageFloat(element)) return {std::move(wide)};
    Datum result{castTensor(wide, element, attributes_.cast)};
    if (keepsExcessPrecision(op_, numerics_)) result.excess = std::move(wide);
    return result;
  }

  Datum result() {
    if (op_.info().isPointwise()) return pointwise();
    if (op_.info().opClass == OpClass::Movement) return movement();
    switch (op_.kind) {
      case Constant: return {*attributes_.constant};
      case Size: return {Tensor::scalar(Element::I64, attributes_.size.evaluate(sizes_))};
      case Iota: return {iota()};
      case Convert: return convert();
      case Bitcast: return {bitcast()};
      case Encode: return {encodeCodes()};
      case Decode: return {decodeCodes()};
      case Quantize: {
        Blocks blocks =
            quantize(widened(0), attributes_.element, attributes_.scale.value_or(ScaleRule::Floor));
        return {.tensor = std::move(blocks.elements), .scales = std::move(blocks.scales)};
      }
      case ScatterAdd: return {scatterAdd(rounded(0), rounded(1), rounded(2), attributes_.axis())};
      case Elements: return {rounded(0)};
      case Scales: return {*operands_[0]->scales};
      case FromBlocks: return {.tensor = rounded(0), .scales = rounded(1)};
      case MatMul: return {matMul()};
      case RowsMin:
      case RowsMax: return {rounded(0)};
      default: throw InternalError("this op has no value of its own");
    }
  }

  Datum pointwise() {
    std::vector<const Tensor*> operands;
    for (size_t i = 0; i < operands_.size(); ++i) operands.push_back(&widened(i));
    const Element element = resultType().element;
    const bool roundsOnce = op_.kind == Fma && numerics_ == Numerics::Strict &&
                            !attributes_.fused && (isStorageFloat(element) || attributes_.storage);
    return narrowed(evaluatePointwise(op_.kind, operands, roundsOnce), element);
  }

  /// Moves one form of the data operands, which `form` picks by position.
  template <typename Form>
  Tensor move(Form form) {
    std::vector<const Tensor*> operands;
    for (size_t i = 0; i < operands_.size(); ++i)
      operands.push_back(isDataOperand(op_.kind, i) ? &form(i) : &rounded(i));
    return evaluateMovement(op_, operands, sizes_);
  }

  Datum movement() {
    Datum result{move([&](size_t i) -> const Tensor& { return rounded(i); })};
    if (std::ranges::any_of(operands_,
                            [](const Datum* datum) { return datum->excess.has_value(); }))
      result.excess = move([&](size_t i) -> const Tensor& { return widened(i); });
    if (const Type& type = resultType(); isBlock(type.element)) {
      // With a scale beside each element, the scales move just as the elements do.
      const Tensor spread = move([&](size_t i) -> const Tensor& {
        const auto& scales = operands_[i]->scales;
        return scales ? keep(spreadScales(*scales, type.element, operandType(i).blockAxis))
                      : rounded(i);
      });
      result.scales = collectScales(spread, type.element, type.blockAxis);
    }
    return result;
  }

  Tensor iota() const {
    Tensor result = Tensor::zeros(attributes_.element, extentsOf(attributes_.shape, sizes_));
    for (int64_t i = 0; i < result.shape[0]; ++i) result.setCode(i, i);
    return result;
  }

  Tensor castTo(Element element) const {
    const Datum& source = *operands_[0];
    if (!source.scales) return castTensor(source.precise(), element, attributes_.cast);
    const Type& type = operandType(0);
    return encodeAll(dequantize(source.tensor, *source.scales, type.element, type.blockAxis),
                     element, source.tensor.shape, attributes_.cast);
  }

  Datum convert() const {
    if (isStorageFloat(attributes_.element) && keepsExcessPrecision(op_, numerics_))
      return narrowed(castTo(Element::F32), attributes_.element);
    return {castTo(attributes_.element)};
  }

  Tensor bitcast() const {
    Tensor result = retyped(rounded(0), attributes_.element);
    if (!result.shape.empty())
      result.shape.back() =
          result.shape.back() * bitsOf(rounded(0).element) / bitsOf(result.element);
    return result;
  }

  Tensor encodeCodes() const {
    const Element format = attributes_.formats[0], codes = resultType().element;
    if (operands_.size() == 1) return retyped(castTo(format), codes);
    return withScales(rounded(0), rounded(1), codes, [&](uint64_t code, double scale) {
      if (std::isnan(scale)) return uint64_t{0};
      return encode(format, decode(Element::F32, code) / scale, attributes_.cast);
    });
  }

  Tensor decodeCodes() const {
    const Element format = attributes_.formats[0];
    if (operands_.size() == 1) return castTensor(retyped(rounded(0), format), Element::F32);
    return withScales(rounded(0), rounded(1), Element::F32, [&](uint64_t code, double scale) {
      return encode(Element::F32, decode(format, code) * scale);
    });
  }

  Tensor matMul() const {
    const auto [a, b] = matMulOperands(kernel_, op_, operands_);
    const Matrices product = multiplyMatrices(a, b);
    if (resultType().element == Element::F32)
      return encodeAll(product.values, Element::F32, product.shape);
    return castTensor(encodeAll(product.values, Element::I64, product.shape), Element::I32);
  }

  const Kernel& kernel_;
  const Op& op_;
  const Attributes& attributes_;
  std::span<const Datum* const> operands_;
  Numerics numerics_;
  const Bindings& sizes_;
  std::deque<Tensor> temporaries_;
};

}  // namespace

std::vector<Datum> evaluate(const Kernel& kernel, const Op& op,
                            std::span<const Datum* const> operands, Numerics numerics,
                            const Bindings& sizes) {
  return Evaluation(kernel, op, operands, numerics, sizes).results();
}

Tensor castTensor(const Tensor& tensor, Element element, CastOptions options) {
  Tensor result = Tensor::zeros(element, tensor.shape);
  const int64_t count = tensor.count();
  const auto cast = [&](uint64_t code) { return castCode(tensor.element, element, code, options); };
  if (const int bits = bitsOf(tensor.element); bits <= 16 && count > 1 << bits) {
    std::vector<uint64_t> table(1 << bits);
    for (size_t code = 0; code < table.size(); ++code) table[code] = cast(code);
    for (int64_t i = 0; i < count; ++i) result.setCode(i, table[tensor.code(i)]);
  } else {
    for (int64_t i = 0; i < count; ++i) result.setCode(i, cast(tensor.code(i)));
  }
  return result;
}

}  // namespace stc
