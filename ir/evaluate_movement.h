// The ops that copy elements, and the scatter that adds them, on tensors of any element type.
#pragma once

#include <span>

#include "ir/module.h"
#include "ir/tensor.h"

namespace stc {

/// An index out of range reads code 0 and writes nothing. Of repeated indices, the last writes.
Tensor evaluateMovement(const Op& op, std::span<const Tensor* const> operands,
                        const Bindings& sizes);

/// Floats are added in f32, in the order of the indices, and then rounded once. An element that no
/// index names keeps its bits.
Tensor scatterAdd(Tensor destination, const Tensor& indices, const Tensor& values, int axis);

}  // namespace stc
