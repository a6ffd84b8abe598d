// What a reduction may give: a sum in any order, and any pick among values that may tie.
#include <algorithm>
#include <array>
#include <cfloat>

#include "driver/check/any_order_sum.h"
#include "driver/check/bounds_internal.h"

namespace stc {
namespace {

using enum OpKind;

/// Orders the elements of a run as `topk` does: by value, with NaN on top, then by lower index.
using Rank = std::pair<double, int64_t>;

struct Standing {
  Rank worst, best;

  Standing(Interval values, int64_t index, bool largest) {
    if (!largest) values = {-values.high, -values.low, values.nan};
    const auto finite = [](double value) { return std::clamp(value, -DBL_MAX, DBL_MAX); };
    worst = {values.hasNumbers() ? finite(values.low) : INFINITY, -index};
    best = {values.nan ? INFINITY : finite(values.high), -index};
  }
};

/// Calls `visit(place, index)` for each element that may come in each of the first `k` places.
template <typename Visit>
void forEachContender(const Intervals& run, int64_t k, bool largest, Visit visit) {
  std::vector<Rank> worsts, bests;
  for (size_t i = 0; i < run.size(); ++i) {
    const Standing standing(run[i], i, largest);
    worsts.push_back(standing.worst);
    bests.push_back(standing.best);
  }
  std::ranges::sort(worsts);
  std::ranges::sort(bests);
  for (size_t i = 0; i < run.size(); ++i) {
    const auto [worst, best] = Standing(run[i], i, largest);
    const int64_t surelyAhead = worsts.end() - std::ranges::upper_bound(worsts, best);
    const int64_t perhapsAhead =
        bests.end() - std::ranges::upper_bound(bests, worst) - (best > worst);
    for (int64_t place = surelyAhead; place <= perhapsAhead && place < k; ++place) visit(place, i);
  }
}

class Reduction {
 public:
  explicit Reduction(const Step& step)
      : step_(step),
        kind_(step.op.kind),
        source_(*step.operands[0]),
        result_(step.results[0]),
        element_(source_.reference.tensor.element),
        sums_(kind_ == Sum || kind_ == CumSum),
        hasLatitude_(kind_ == Sum && isFloat(element_) && step.numerics == Numerics::Promote),
        uncertain_(hasLatitude_ || !source_.isExact()) {}

  void run() {
    const Extents& shape = source_.reference.tensor.shape;
    const int64_t count = productOf(shape), results = result_.reference.tensor.count();
    if (count == 0 || results == 0) return;
    const std::vector<int> axes =
        kind_ == TopK ? std::vector{static_cast<int>(shape.size()) - 1} : step_.op.attributes->axes;
    int64_t length = 1;
    for (const int axis : axes) length *= shape[axis];
    if (uncertain_)
      for (Bounded& result : step_.results) result.intervals.resize(results);
    if (isFloat(result_.reference.tensor.element)) result_.unrounded.resize(results);

    Positions from = Positions::withAxesLast(shape, axes);
    Positions to = Positions::withAxesLast(result_.reference.tensor.shape, axes);
    positions_.resize(length);
    places_.resize(results / (count / length));
    for (int64_t done = 0; done < count; done += length) {
      for (int64_t& position : positions_) position = from.next();
      for (int64_t& place : places_) place = to.next();
      if (!result_.unrounded.empty()) reduceInF64();
      if (uncertain_) boundRun();
    }
  }

 private:
  /// Where the total goes once the run's element at `index` is in it.
  std::optional<int64_t> placeAfter(size_t index) const {
    if (kind_ == CumSum) return places_[index];
    return index + 1 == positions_.size() ? std::optional(places_[0]) : std::nullopt;
  }

  OpKind combiner() const { return sums_ ? Add : kind_ == Max ? Maximum : Minimum; }

  void reduceInF64() {
    if (kind_ == TopK) {
      const Tensor& indices = step_.results[1].reference.tensor;
      for (const int64_t place : places_)
        result_.unrounded[place] = source_.inF64(positions_[indices.code(place)]);
      return;
    }
    double total = 0;
    for (size_t i = 0; i < positions_.size(); ++i) {
      const double value = source_.inF64(positions_[i]);
      total = i == 0 ? value : applyInF64(combiner(), std::array{total, value});
      if (const auto place = placeAfter(i)) result_.unrounded[*place] = total;
    }
  }

  void boundRun() {
    run_.clear();
    for (const int64_t position : positions_) run_.push_back(source_.precise(position));
    if (!hasLatitude_ && std::ranges::all_of(run_, &Interval::isPoint)) {
      for (Bounded& result : step_.results)
        for (const int64_t place : places_)
          result.intervals[place] = Interval::of(result.reference.precise().value(place));
    } else if (kind_ == ArgMax || kind_ == ArgMin || kind_ == TopK) {
      pick();
    } else if (sums_ && isFloat(element_)) {
      sum();
    } else {
      fold();
    }
  }

  Interval stored(const Interval& values) const {
    return isFloat(element_) ? step_.stored(values) : wrapped(values, element_);
  }

  void pick() {
    forEachContender(run_, places_.size(), kind_ != ArgMin, [&](int64_t place, int64_t index) {
      step_.results.back().intervals[places_[place]].add(index);
      if (kind_ == TopK) result_.intervals[places_[place]].add(stored(run_[index]));
    });
  }

  void sum() {
    AnyOrderSum total;
    for (size_t i = 0; i < run_.size(); ++i) {
      total.add(run_[i]);
      if (const auto place = placeAfter(i)) result_.intervals[*place] = stored(total.total());
    }
  }

  void fold() {
    Interval total;
    for (size_t i = 0; i < run_.size(); ++i) {
      total = i == 0 ? run_[0] : applyInF64(combiner(), total, run_[i]);
      // Once an integer sum may have wrapped, it can be anything from then on.
      if (!isFloat(element_)) total = wrapped(total, element_);
      if (const auto place = placeAfter(i)) result_.intervals[*place] = stored(total);
    }
  }

  const Step& step_;
  OpKind kind_;
  const Bounded& source_;
  Bounded& result_;
  Element element_;
  bool sums_, hasLatitude_, uncertain_;
  /// Of the current run: its elements' positions, its results' positions, and its values.
  std::vector<int64_t> positions_, places_;
  Intervals run_;
};

}  // namespace

void boundReduction(const Step& step) { Reduction(step).run(); }

}  // namespace stc
