// The pointwise ops, on f32, integers and bool.
#pragma once

#include <span>

#include "ir/ops.h"
#include "ir/tensor.h"

namespace stc {

/// The operands broadcast. With `roundToOdd`, an `fma` is `fmaRoundedToOdd`.
Tensor evaluatePointwise(OpKind kind, std::span<const Tensor* const> operands,
                         bool roundToOdd = false);

}  // namespace stc
