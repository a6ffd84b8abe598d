// argmax, argmin and topk along the last axis, in terms of max and min.
#pragma once

#include <functional>

#include "ir/formula.h"

namespace stc {

/// Reduces the last axis, which stays with length 1.
using ReduceRows = std::function<Formula(OpKind, Formula)>;

Formula indexOfExtreme(Formula rows, bool largest, const ReduceRows& reduce);
/// The indices of the `count` largest, descending, the lower index first on a tie.
Formula indicesOfLargest(Formula rows, const Expr& count, const ReduceRows& reduce);

/// 0, 1, 2, ... as i32.
Formula iota(Builder& builder, const Expr& length, Element element = Element::I32);
Formula gather(Formula table, Formula positions, int axis = 0);
Formula sizeAs(Builder& builder, const Expr& size, Element element);

}  // namespace stc
