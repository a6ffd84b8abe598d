// Dead code elimination.
#pragma once

#include "ir/module.h"

namespace stc {

/// Drops the ops and the carried values that no output needs, and renumbers the rest.
Kernel withoutDeadOps(Kernel kernel);

}  // namespace stc
