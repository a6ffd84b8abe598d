// `scatter_add`, in terms of a sort and of loops over the runs of equal indices.
#pragma once

#include "ir/formula.h"

namespace stc {

/// With `inPlace`, the work follows the indices and leaves the rest of the destination alone.
/// Otherwise that has to be written anyway, and the work follows it.
Formula sumIntoPlaces(Formula destination, Formula indices, Formula values, int axis, bool inPlace);

}  // namespace stc
