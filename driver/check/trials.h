// The sizes and the kinds of values at which a kernel is checked.
#pragma once

#include <vector>

#include "driver/check/random_inputs.h"

namespace stc {

struct Trial {
  Bindings sizes;
  Values values;

  bool operator==(const Trial&) const = default;
};

/// Empty, single, odd and large sizes that meet the kernel's requirements and keep those in
/// `given`. Large means that a tensor has about `elements`; a last trial has `mostElements`, if
/// that is more. Throws Error if it finds no sizes.
std::vector<Trial> planTrials(const Kernel& kernel, const Arguments& given, int64_t elements,
                              int64_t mostElements = 0);

}  // namespace stc
