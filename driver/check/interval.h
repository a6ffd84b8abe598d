// The set of values that one element may have, and arithmetic on such sets.
#pragma once

#include <cmath>
#include <span>

#include "ir/ops.h"

namespace stc {

/// The numbers from `low` to `high`, with -0 below +0, and perhaps NaN. It starts empty.
struct Interval {
  double low = INFINITY, high = -INFINITY;
  bool nan = false;
  /// Whether that NaN need not be arithmetic's doing: it is the reference's own for one of the
  /// elements that may end up here, the bits of an allowed number read as another type, or computed
  /// from a tensor that has either.
  bool isNanChosen = false;

  static Interval of(double value);
  static Interval everything(Element element);

  bool hasNumbers() const { return low <= high; }
  /// One number, or only NaN.
  bool isPoint() const;
  bool contains(double value) const;
  double magnitude() const { return std::max(std::abs(low), std::abs(high)); }

  void add(double value);
  void add(const Interval& other);
};

/// A pointwise op on floats, with no rounding but f64's. A predicate gives 0 or 1.
double applyInF64(OpKind kind, std::span<const double> operands);
/// The same on sets. Sums, products and quotients can be rounded to f32 as if they were exact.
Interval applyInF64(OpKind kind, std::span<const Interval> operands);
Interval applyInF64(OpKind kind, const Interval& a, const Interval& b);
/// `a * a`, which is never negative.
Interval squared(const Interval& a);

/// Every result of casting one of these values.
Interval castInterval(const Interval& values, Element element, CastOptions options = {});
/// Integers that may have left the type's range, or the range in which f64 is exact.
Interval wrapped(const Interval& integers, Element element);

/// Between the values of a type and the range of their codes.
Interval codesOf(const Interval& values, Element element);
Interval valuesOf(const Interval& codes, Element element);

}  // namespace stc
