// promote-storage-types: arithmetic on storage floats becomes arithmetic on f32.
#include "passes/duplicates.h"
#include "passes/excess.h"
#include "passes/passes.h"
#include "passes/retype.h"

namespace stc {

Kernel promoteStorageTypes(Kernel kernel, Numerics numerics, const std::set<Element>& types) {
  const auto selects = [&](const Op& op, Element written) {
    return op.info().computes() && types.contains(written);
  };
  kernel = retype(kernel, numerics, {Element::F32, selects, /*keepsMeaning=*/true});
  kernel = forwardExcess(std::move(kernel), numerics);
  return mergeDuplicates(std::move(kernel), [](const Op& op) { return op.attributes->inserted; });
}

}  // namespace stc
