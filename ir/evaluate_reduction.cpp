#include "ir/evaluate_reduction.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "ir/doubles.h"

namespace stc {
namespace {

using enum OpKind;

/// The balanced tree of adjacent pairs over the values so far. Padding with -0 changes no sum, so
/// the tree is its complete subtrees, added from the last to the first.
class TreeSum {
 public:
  void add(float value) {
    for (uint64_t filled = count_++; filled & 1; filled >>= 1) {
      value = subtrees_.back() + value;
      subtrees_.pop_back();
    }
    subtrees_.push_back(value);
  }

  uint64_t code() const {
    const float identity = subtrees_.empty() ? 0.0F : -0.0F;
    return encode(Element::F32, std::accumulate(subtrees_.rbegin(), subtrees_.rend(), identity));
  }

 private:
  uint64_t count_ = 0;
  std::vector<float> subtrees_;
};

class WrappingSum {
 public:
  void add(int64_t value) { total_ += value; }
  uint64_t code() const { return total_; }

 private:
  uint64_t total_ = 0;
};

/// Whether `a` is strictly the better pick. NaN beats every number.
template <typename Number>
bool beats(Number a, Number b, bool largest) {
  if (std::isnan(a) || std::isnan(b)) return !std::isnan(b);
  return largest ? a > b : a < b;
}

/// `Number` is float or int64_t. Works through the runs that the op reduces, in order.
template <typename Number>
class Reducer {
  static constexpr bool kIsFloat = std::is_same_v<Number, float>;
  using Total = std::conditional_t<kIsFloat, TreeSum, WrappingSum>;

 public:
  Reducer(const Tensor& operand, std::vector<int> axes)
      : operand_(operand),
        axes_(std::move(axes)),
        reduced_(operand.shape),
        positions_(Positions::withAxesLast(operand.shape, axes_)) {
    for (const int axis : axes_) length_ *= std::exchange(reduced_[axis], 1);
  }

  std::vector<Tensor> apply(const Op& op, const Bindings& sizes) {
    switch (op.kind) {
      case Sum: return {eachRun(operand_.element, [&] { return sum(); })};
      case Max:
      case Min: return {eachRun(operand_.element, [&] { return extreme(op.kind == Max); })};
      case ArgMax:
      case ArgMin: return {eachRun(Element::I32, [&] { return bestIndex(op.kind == ArgMax); })};
      case CumSum: return {cumulativeSums()};
      case TopK: return topK(op.attributes->shape.back().evaluate(sizes));
      default: throw InternalError("not a reduction");
    }
  }

 private:
  void loadRun() {
    run_.resize(length_);
    for (Number& value : run_) {
      const uint64_t code = operand_.code(positions_.next());
      if constexpr (kIsFloat)
        value = std::bit_cast<float>(static_cast<uint32_t>(code));
      else
        value = decodeInteger(operand_.element, code);
    }
  }

  static uint64_t codeOf(Number value) {
    if constexpr (kIsFloat)
      return std::bit_cast<uint32_t>(value);
    else
      return value;
  }

  template <typename Reduce>
  Tensor eachRun(Element element, Reduce reduce) {
    Tensor result = Tensor::zeros(element, reduced_);
    for (int64_t i = 0, runs = result.count(); i < runs; ++i) {
      loadRun();
      result.setCode(i, reduce());
    }
    return result;
  }

  uint64_t sum() const {
    Total total;
    for (const Number value : run_) total.add(value);
    return total.code();
  }

  uint64_t extreme(bool largest) const {
    if (run_.empty()) {
      const double identity = largest ? -INFINITY : INFINITY;
      return operand_.element == Element::Bool ? !largest : encode(operand_.element, identity);
    }
    Number best = run_[0];
    for (const Number value : run_) {
      const bool betterZero =
          value == best && isBelow(largest ? best : value, largest ? value : best);
      if (betterZero || beats(value, best, largest)) best = value;
    }
    return codeOf(best);
  }

  uint64_t bestIndex(bool largest) const {
    const auto order = [&](Number a, Number b) { return beats(a, b, largest); };
    return std::ranges::min_element(run_, order) - run_.begin();
  }

  Tensor cumulativeSums() {
    Tensor result = Tensor::zeros(operand_.element, operand_.shape);
    Positions places = Positions::withAxesLast(operand_.shape, axes_);
    for (int64_t runs = productOf(reduced_); runs > 0; --runs) {
      loadRun();
      Total total;
      for (const Number value : run_) {
        total.add(value);
        result.setCode(places.next(), total.code());
      }
    }
    return result;
  }

  std::vector<Tensor> topK(int64_t k) {
    ensure(k <= length_, "'topk' takes no more than there is");
    Extents shape = operand_.shape;
    shape.back() = k;
    Tensor values = Tensor::zeros(operand_.element, shape);
    Tensor indices = Tensor::zeros(Element::I32, shape);
    std::vector<int64_t> order(length_);
    for (int64_t first = 0, count = values.count(); first < count; first += k) {
      loadRun();
      std::iota(order.begin(), order.end(), 0);
      std::ranges::partial_sort(order, order.begin() + k, [&](int64_t a, int64_t b) {
        return a < b ? !beats(run_[b], run_[a], true) : beats(run_[a], run_[b], true);
      });
      for (int64_t i = 0; i < k; ++i) {
        values.setCode(first + i, codeOf(run_[order[i]]));
        indices.setCode(first + i, order[i]);
      }
    }
    return {values, indices};
  }

  const Tensor& operand_;
  std::vector<int> axes_;
  Extents reduced_;
  Positions positions_;
  int64_t length_ = 1;
  std::vector<Number> run_;
};

}  // namespace

std::vector<Tensor> evaluateReduction(const Op& op, const Tensor& operand, const Bindings& sizes) {
  const int last = static_cast<int>(operand.shape.size()) - 1;
  const std::vector<int> axes = op.kind == TopK ? std::vector{last} : op.attributes->axes;
  if (operand.element == Element::F32) return Reducer<float>(operand, axes).apply(op, sizes);
  return Reducer<int64_t>(operand, axes).apply(op, sizes);
}

}  // namespace stc
