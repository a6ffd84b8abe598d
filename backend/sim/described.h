// The operands that wgmma and tcgen05 find in shared memory through a descriptor.
#pragma once

#include "backend/sim/matrix_unit.h"

namespace stc::sim {

/// Some lines of 32 bytes, in the mode that swizzles 128.
struct Described {
  uint64_t descriptor;
  int firstLine, lines, bits;
  /// Whether memory runs across the lines. Their elements then have 16 bits.
  bool isTransposed;
};

/// `read` gives the 16 bytes at an address.
void loadDescribed(MatrixUnit& unit, int side, const Described& operand,
                   const std::function<const uint8_t*(uint64_t)>& read);

}  // namespace stc::sim
