#include "backend/lowering/lowering.h"

#include "backend/lowering/loops.h"
#include "backend/lowering/reductions.h"
#include "backend/matrix/lowering.h"

namespace stc {

Kernel lowerForTarget(const Kernel& kernel, Numerics numerics, const Target& target) {
  // Looking for repeated indices makes reductions.
  Kernel lowered = lowerScatters(matrix::foldBatches(kernel), numerics);
  // Splitting a reduction makes pads, and whether a loop stays in registers depends on both.
  lowered = lowerReductions(lowered);
  lowered = lowerMovement(lowered);
  // Fusing and narrowing look at neighbours, which must not change with a loop's bounds.
  lowered = lowerArithmetic(lowered, numerics, target);
  return unrollShortLoops(lowered);
}

std::vector<int> countUses(const Kernel& kernel) {
  std::vector<int> uses(kernel.values.size());
  kernel.walk([&](const Op& op) {
    for (const ValueId operand : op.operands) ++uses[indexOf(operand)];
  });
  return uses;
}

ValueId alias(Builder& builder, ValueId value) {
  const Shape& shape = builder.typeOf(value).shape;
  return builder.create(OpKind::Slice, {value},
                        {.shape = shape,
                         .starts = Shape(shape.size(), 0),
                         .steps = std::vector<int64_t>(shape.size(), 1)});
}

}  // namespace stc
