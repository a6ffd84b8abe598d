// Holds a device's result against what the numerics rules allow.
#pragma once

#include <string>

#include "driver/check/bounds.h"

namespace stc {

struct Verdict {
  /// The elements that break the rules.
  int64_t wrong = 0;
  /// The others that are NaN where the reference is finite.
  int64_t strayNans = 0;
  /// The rest that differ from the reference while one of the two is not finite.
  int64_t otherStrays = 0;
  /// The elements for which the rules allow one value only.
  int64_t pinned = 0;
  /// The largest difference over the largest expected magnitude, among the finite elements.
  double referenceError = 0, f64Error = 0;
  /// The wrong element that lies furthest out. With none wrong a stray, and with none of those
  /// the one furthest from the reference and then from f64. Empty for an empty tensor.
  std::string worst;
};

Verdict judge(const Bounded& expected, const Tensor& result);

}  // namespace stc
