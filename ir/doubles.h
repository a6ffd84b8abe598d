// The float ops in f64: the value of an op on bare numbers, and the yardstick of `stc check`.
#pragma once

#include <cmath>
#include <optional>

#include "ir/ops.h"

namespace stc {

/// Whether `a` comes before `b` for `minimum` and `maximum`, which put -0 below +0.
inline bool isBelow(double a, double b) {
  return a < b || (a == b && std::signbit(a) > std::signbit(b));
}

/// Nothing unless the op is a comparison.
template <class Number>
std::optional<bool> compare(OpKind op, Number a, Number b) {
  switch (op) {
    case OpKind::Lt: return a < b;
    case OpKind::Le: return a <= b;
    case OpKind::Gt: return a > b;
    case OpKind::Ge: return a >= b;
    case OpKind::Eq: return a == b;
    case OpKind::Ne: return a != b;
    default: return std::nullopt;
  }
}

/// Nothing unless the op is pointwise from floats to a float. Operands that it lacks are ignored.
std::optional<double> computeInF64(OpKind op, double a, double b, double c);

}  // namespace stc
