// The ops that combine elements along axes: reductions, scans and `topk`.
#pragma once

#include <vector>

#include "ir/module.h"
#include "ir/positions.h"

namespace stc {

/// For an op of class Reduction, on f32, integers or bool.
std::vector<Tensor> evaluateReduction(const Op& op, const Tensor& operand, const Bindings& sizes);

}  // namespace stc
