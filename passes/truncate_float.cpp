// --truncate-float: arithmetic on f32 becomes arithmetic on a 16-bit float.
#include "passes/duplicates.h"
#include "passes/passes.h"
#include "passes/retype.h"

namespace stc {

Kernel truncateFloat(Kernel kernel, Numerics numerics, Element type,
                     const std::set<OpKind>& kinds) {
  // An op that promotion has made f32 was not written as one.
  const auto selects = [&](const Op& op, Element written) {
    return written == Element::F32 && kinds.contains(op.kind) && !op.attributes->storage;
  };
  kernel = retype(kernel, numerics, {type, selects, /*keepsMeaning=*/false});
  return mergeDuplicates(std::move(kernel),
                         [](const Op& op) { return op.kind == OpKind::Convert; });
}

}  // namespace stc
