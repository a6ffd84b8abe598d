// Evaluates a kernel to everything that the numerics rules allow it to give.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "driver/check/interval.h"
#include "driver/check/matrix_rules.h"
#include "ir/evaluate.h"
#include "ir/interpreter.h"

namespace stc {

using Intervals = std::vector<Interval>;

/// A value of the reference interpreter, with what else it might have been.
struct Bounded {
  Datum reference;
  /// For each element of `reference.precise()`, and for each scale. Empty where nothing but the
  /// reference is allowed.
  Intervals intervals, scaleIntervals;
  /// What f64 arithmetic gives, with no rounding to a narrower float. Choices (integers, scales,
  /// bits) follow the reference. Empty where the reference is that already.
  std::vector<double> unrounded;
  /// False once arithmetic or a cast has left the sign and payload of a NaN unspecified.
  bool keepsNanBits = false;

  bool isExact() const { return intervals.empty() && scaleIntervals.empty(); }
  /// What arithmetic reads, and what a buffer receives.
  Interval precise(int64_t position) const;
  Interval rounded(int64_t position) const;
  Interval scale(int64_t position) const;
  double inF64(int64_t position) const;
};

/// A loop's length depends on a value that the rules leave open, so no one result can be bounded.
struct UndecidedLoop {};

/// The results and the `inout` parameters, by buffer. The arguments are as for `interpret`.
/// May throw UndecidedLoop.
std::map<std::string, Bounded> boundResults(const Kernel& kernel, Numerics numerics,
                                            const Tensors& inputs, const Bindings& sizes,
                                            const MatrixRules& matrixRules = {});

}  // namespace stc
