// A merge sort in ordinary IR, for `topk` of many and for `scatter_add`.
#pragma once

#include <functional>

#include "ir/formula.h"

namespace stc {

/// Where each place of a sorted row has its element from, as i32. The keys are integers, and the
/// order is descending and stable.
Formula descendingOrder(Formula keys);

/// The first position in [begin, end) at which `isBefore` fails, if it holds for all before that
/// and none after. `longest` bounds `end - begin`. All are i32, and `isBefore` may also be asked of
/// `end`.
Formula bisect(Formula begin, Formula end, const Expr& longest,
               const std::function<Formula(Formula position)>& isBefore);

}  // namespace stc
