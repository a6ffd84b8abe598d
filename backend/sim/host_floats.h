// Makes generic floating-point IR give on the host what it gives on the chip.
#pragma once

#include "backend/sim/host_builder.h"

namespace stc::sim {

/// Does what the GPU's code generator will do to the values, such as fusing where `contract`
/// allows it, and then drops the flags so that the host's does nothing more. Throws Fault for a
/// flag whose effect is not modelled.
void applyFloatFlags(llvm::Function& function, HostBuilder& builder);

/// For an instruction or a generic intrinsic that computes on f16 or bf16, what replaces it;
/// otherwise null. Hosts flush subnormals in these types, or lack the library calls.
llvm::Value* expandNarrowFloat(llvm::Instruction& instruction, HostBuilder& builder);

/// Spells out every float minimum and maximum. With AVX-512, LLVM 22 loses a signalling NaN when it
/// knows that the other operand is a number.
void expandExtremes(llvm::Function& function, HostBuilder& builder);

/// Turns the f16 and bf16 values that are left, which are only moved, into i16.
void retypeNarrowFloats(llvm::Function& function);

}  // namespace stc::sim
