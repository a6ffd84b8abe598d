// promote-storage-types: arithmetic on storage floats becomes arithmetic on f32.
#include "ir/latitude.h"
#include "passes/duplicates.h"
#include "passes/excess.h"
#include "passes/passes.h"
#include "passes/retype.h"

namespace stc {
namespace {

/// Without its storage type, an op is plain f32 arithmetic, which is never approximated.
void withholdApproximation(Kernel& kernel) {
  const std::vector<bool> exact = correctlyRounded(kernel);
  for (Op& op : kernel.ops) {
    if (!op.attributes->storage || !exact[indexOf(op.results[0])]) continue;
    Attributes attributes = *op.attributes;
    attributes.storage.reset();
    op.attributes = kernel.pool->intern(std::move(attributes));
  }
}

}  // namespace

Kernel promoteStorageTypes(Kernel kernel, Numerics numerics, const std::set<Element>& types) {
  const auto selects = [&](const Op& op, Element written) {
    return op.info().computes() && types.contains(written);
  };
  kernel = retype(kernel, numerics, {Element::F32, selects, /*keepsMeaning=*/true});
  kernel = forwardExcess(std::move(kernel), numerics);
  if (numerics == Numerics::Promote) withholdApproximation(kernel);
  return mergeDuplicates(std::move(kernel), [](const Op& op) { return op.attributes->inserted; });
}

}  // namespace stc
