// What a `scatter_add` may give. Its order is fixed, so only its operands can leave it open.
#include <algorithm>

#include "driver/check/bounds_internal.h"

namespace stc {

void boundScatterAdd(const Step& step) {
  if (step.operandsAreExact()) return;
  const Bounded &destination = *step.operands[0], &indices = *step.operands[1],
                &values = *step.operands[2];
  const Tensor& whole = destination.reference.tensor;
  const int axis = step.op.attributes->axis();
  const int64_t outer = productOf(std::span(whole.shape).first(axis)), extent = whole.shape[axis],
                inner = productOf(std::span(whole.shape).subspan(axis + 1)),
                count = indices.reference.tensor.count();
  const auto plus = [&](const Interval& a, const Interval& b) {
    const Interval sum = applyInF64(OpKind::Add, a, b);
    return isFloat(whole.element) ? castInterval(sum, Element::F32) : wrapped(sum, whole.element);
  };

  Intervals& sums = step.results[0].intervals;
  for (int64_t i = 0; i < whole.count(); ++i) sums.push_back(destination.rounded(i));
  for (int64_t n = 0; n < count; ++n) {
    const Interval choices = indices.precise(n);
    const auto last = static_cast<int64_t>(std::min<double>(choices.high, extent - 1));
    for (int64_t index = std::clamp<double>(choices.low, 0, extent); index <= last; ++index) {
      for (int64_t i = 0; i < outer * inner; ++i) {
        Interval& sum = sums[(i / inner * extent + index) * inner + i % inner];
        const Interval next =
            plus(sum, values.precise((i / inner * count + n) * inner + i % inner));
        if (choices.isPoint()) sum = {};
        sum.add(next);
      }
    }
  }
  if (isFloat(whole.element))
    for (Interval& sum : sums) sum = castInterval(sum, whole.element);
}

}  // namespace stc
