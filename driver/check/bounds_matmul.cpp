// What `@` may give. Its error is bounded relative to the sum of the products' magnitudes.
#include <algorithm>
#include <cfloat>

#include "driver/check/any_order_sum.h"
#include "driver/check/bounds_internal.h"
#include "ir/evaluate_reduction.h"

namespace stc {
namespace {

/// For each product. Matrix instructions align their terms and truncate, instead of rounding.
constexpr double kRoundoff = 0x1p-22;
/// Some keep only 13 bits of a sum of fp8 products, over at most 128 of them.
constexpr double kFp8Roundoff = 0x1p-13;
constexpr int64_t kFp8Terms = 128;

/// The magnitude under which an element may count as 0: the least normal one of the 16-bit float
/// in which a chip that flushes multiplies.
double flushedBelow(const Step& step) {
  std::vector<Element> formats = step.op.attributes->formats;
  if (formats.empty()) formats = {step.operandType(0).element, step.operandType(1).element};
  const auto has = [&](Element format) { return std::ranges::count(formats, format) > 0; };
  if (!step.flushesFactors || has(Element::F32)) return 0;
  if (!has(Element::F16)) return FLT_MIN;
  const bool needsF32 = has(Element::BF16) || has(Element::F8E5M2) || has(Element::F8E5M2FNUZ);
  return needsF32 ? 0 : 0x1p-14;
}

/// One operand, as the middle and the radius of each element's interval.
class Side {
 public:
  /// The side starts at the operand `position`, which moves past it.
  Side(const Step& step, int side, size_t& position)
      : projected_(!step.op.attributes->formats.empty()),
        element_(projected_ ? step.op.attributes->formats[side]
                            : step.operandType(position).element),
        values_(*step.operands[position++]),
        scales_(projected_ && isBlock(element_) ? *step.operands[position++] : values_),
        shape_(values_.reference.tensor.shape),
        summedAxis_(static_cast<int>(shape_.size()) - 1 - side),
        inner_(side == 0 ? 1 : shape_.back()),
        flushedBelow_(flushedBelow(step)) {
    const int64_t count = productOf(shape_);
    middles = {shape_, std::vector<double>(count)};
    // One grain for each row of the left side, or each column of the right.
    if (count != 0) grains_.resize(count / depth(), INFINITY);
    for (int64_t i = 0; i < count; ++i) {
      const Interval values = at(i);
      const bool finite = !values.nan && std::isfinite(values.magnitude());
      middles.values[i] = finite ? (values.low + values.high) / 2 : NAN;
      double& grain = grains_[lineOf(i)];
      grain = finite && values.low == values.high ? std::min(grain, grainOf(values.low)) : 0;
      isExact_ &= values.isPoint();
    }
  }

  bool isExact() const { return isExact_; }
  bool isFp8() const { return bitsOf(element_) == 8 && element_ != Element::I8; }
  int64_t depth() const { return shape_[summedAxis_]; }
  int64_t lineOf(int64_t position) const {
    return position / (depth() * inner_) * inner_ + position % inner_;
  }
  double grainAt(int64_t position) const { return grains_[lineOf(position)]; }

  Interval at(int64_t position) const {
    Interval values = asStored(position);
    const bool isZero = values.low == 0 && values.high == 0;
    if (!isZero && values.low < flushedBelow_ && values.high > -flushedBelow_) values.add(0.0);
    return values;
  }

  Interval asStored(int64_t position) const {
    const Format& format = formatOf(element_);
    Interval values = values_.rounded(position);
    if (const auto coded = codedElement()) values = valuesOf(values, *coded);
    if (!isBlock(element_)) return values;

    // A chip with no scaled instruction widens the operand first, which may overflow or underflow.
    const int64_t block = blockOf(position);
    values = applyInF64(
        OpKind::Mul, values,
        projected_ ? valuesOf(scales_.precise(block), format.blockScale) : scales_.scale(block));
    values.add(castInterval(values, Element::BF16));
    return values;
  }

  double inF64(int64_t position) const {
    const auto coded = codedElement();
    const double value =
        coded ? decode(*coded, values_.reference.tensor.code(position)) : values_.inF64(position);
    if (!isBlock(element_)) return value;
    const Tensor& scales = projected_ ? scales_.reference.tensor : *scales_.reference.scales;
    return value * decode(formatOf(element_).blockScale, scales.code(blockOf(position)));
  }

  template <typename Function>
  Matrices map(Function function) const {
    Matrices result{shape_, std::vector<double>(middles.values.size())};
    for (size_t i = 0; i < result.values.size(); ++i) result.values[i] = function(*this, i);
    return result;
  }

  /// Where the row or the column starts that each element of the product reads.
  Positions starts(const Extents& product) const {
    Extents strides = denseStrides(shape_);
    for (size_t axis = 0; axis < shape_.size(); ++axis)
      if (shape_[axis] == 1 || axis == summedAxis_) strides[axis] = 0;
    strides.insert(strides.begin(), product.size() - shape_.size(), 0);
    return {product, strides};
  }
  int64_t stride() const { return inner_; }

  /// NaN for an element that may not be finite.
  Matrices middles;

 private:
  /// The type whose codes a projected operand holds, unless it holds plain values.
  std::optional<Element> codedElement() const {
    if (projected_ && isBlock(element_)) return formatOf(element_).blockElement;
    return projected_ && isSmallFloat(element_) ? std::optional(element_) : std::nullopt;
  }

  int64_t blockOf(int64_t position) const {
    return position / inner_ / formatOf(element_).blockSize * inner_ + position % inner_;
  }

  bool projected_;
  Element element_;
  const Bounded &values_, &scales_;
  const Extents& shape_;
  int summedAxis_;
  int64_t inner_;
  double flushedBelow_;
  std::vector<double> grains_;
  bool isExact_ = true;
};

class Product {
 public:
  explicit Product(const Step& step)
      : result_(step.results[0]),
        a_(step, 0, position_),
        b_(step, 1, position_),
        depth_(a_.depth()) {
    const bool fp8 = a_.isFp8() && b_.isFp8();
    roundoff_ = fp8 ? kFp8Roundoff : kRoundoff;
    relative_ = depth_ * kRoundoff + (fp8 ? std::min(depth_, kFp8Terms) * kFp8Roundoff : 0);
  }

  void run() {
    const Tensor& reference = result_.reference.tensor;
    const bool integers = reference.element == Element::I32;
    if (depth_ == 0 || (integers && a_.isExact() && b_.isExact())) return;

    const auto multiply = [&](auto function) {
      return multiplyMatrices(a_.map(function), b_.map(function)).values;
    };
    if (!integers)
      result_.unrounded = multiply([](const Side& side, int64_t i) { return side.inF64(i); });
    const std::vector<double> middles = multiplyMatrices(a_.middles, b_.middles).values;
    const auto inner =
        multiply([](const Side& side, int64_t i) { return std::abs(side.middles.values[i]); });
    const auto outer =
        a_.isExact() && b_.isExact()
            ? inner
            : multiply([](const Side& side, int64_t i) { return side.at(i).magnitude(); });

    Positions rows = a_.starts(reference.shape), columns = b_.starts(reference.shape);
    for (size_t i = 0; i < middles.size(); ++i) {
      const int64_t row = rows.next(), column = columns.next();
      const double spread = outer[i] - inner[i];
      if (integers) {
        result_.intervals.push_back(
            wrapped({middles[i] - spread, middles[i] + spread}, Element::I32));
      } else if (!(std::max(inner[i], outer[i]) * (1 + relative_) < FLT_MAX)) {
        result_.intervals.push_back(termByTerm(row, column));
      } else {
        const double error = spread + roundingError(outer[i], a_.grainAt(row) * b_.grainAt(column));
        Interval values = castInterval({middles[i] - error, middles[i] + error}, Element::F32);
        if (values.low == 0) values.low = -0.0;
        result_.intervals.push_back(values);
      }
    }
  }

 private:
  /// A product or a partial sum under 2^-126 may be flushed to zero.
  double roundingError(double magnitudes, double grain) const {
    const bool exact = magnitudes == 0 || (grain >= FLT_MIN && magnitudes * roundoff_ < grain);
    return exact ? 0 : relative_ * magnitudes + 2 * depth_ * double{FLT_MIN};
  }

  /// The slow way, for sums that may not be finite.
  Interval termByTerm(int64_t row, int64_t column) const {
    AnyOrderSum sum(relative_);
    for (int64_t k = 0; k < depth_; ++k) {
      const Interval term =
          applyInF64(OpKind::Mul, a_.at(row + k), b_.at(column + k * b_.stride()));
      if (!term.hasNumbers()) return term;
      sum.add(term);
    }
    return castInterval(sum.total(), Element::F32);
  }

  Bounded& result_;
  size_t position_ = 0;
  Side a_, b_;
  int64_t depth_;
  double roundoff_, relative_;
};

}  // namespace

void boundMatMul(const Step& step) { Product(step).run(); }

}  // namespace stc
