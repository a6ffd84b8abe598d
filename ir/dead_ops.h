// Dead code elimination.
#pragma once

#include "ir/module.h"

namespace stc {

/// By value: whether it is one of `pending`, or one of those is computed from it.
std::vector<bool> valuesBehind(const Kernel& kernel, std::vector<ValueId> pending);
/// The values behind the kernel's results.
std::vector<bool> liveValues(const Kernel& kernel);

/// Drops the ops and the carried values that no output needs, and renumbers the rest.
Kernel withoutDeadOps(Kernel kernel);

}  // namespace stc
