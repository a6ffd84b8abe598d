// A scatter that ends up in an `inout` buffer can be made there at once, and then be read from
// there. The buffer holds several versions in turn, and each must be read before the next comes.
#pragma once

#include "backend/plan/fusion.h"

namespace stc {

/// The scatters that could have a home, with its buffer and the way there.
std::map<ValueId, Store> findHomes(const Schedule& schedule);

/// Whether making this scatter in its home may destroy an earlier version.
bool overwrites(const Schedule& schedule, ValueId scatter, ValueId version);
/// The same for any version that a store reads.
bool overwritesInputOf(const Schedule& schedule, ValueId scatter, const Fused& reader);

}  // namespace stc
