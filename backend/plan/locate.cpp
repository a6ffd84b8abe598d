#include "backend/plan/locate.h"

#include "backend/plan/access.h"

namespace stc {

bool GroupIndex::decides(const Kernel& kernel, const Op& op, const Index& index,
                         const IndexSpace& space) const {
  return isGather(op) && space.dependsOn(indicesIndex(kernel, op, index), row);
}

std::optional<Index> GroupIndex::readOf(const Kernel& kernel, const Op& op, const Index& index,
                                        const IndexSpace& space) const {
  if (!position || !decides(kernel, op, index, space)) return std::nullopt;
  return gatheredIndex(kernel, op, index, *position);
}

std::pair<Expr, Expr> splitOffset(const Expr& offset, const Expr& pitch) {
  if (const auto row = exactDiv(offset, pitch)) return {*row, 0};
  return {floorDiv(offset, pitch), floorMod(offset, pitch)};
}

std::optional<Place> locate(const Schedule& schedule, IndexSpace& space, ValueId value, Index index,
                            const std::optional<GroupIndex>& group) {
  return locate(schedule, space, value, std::move(index), [&](const Op& op, const Index& own) {
    return group ? group->readOf(schedule.kernel, op, own, space) : std::nullopt;
  });
}

std::optional<Place> locate(const Schedule& schedule, IndexSpace& space, ValueId value, Index index,
                            const GatherRule& rule) {
  while (!schedule.inMemory.contains(value)) {
    const Op& op = schedule.kernel.definerOf(value);
    if (const auto read = rule(op, index)) {
      index = *read;
      value = op.operands[0];
      continue;
    }
    if (op.info().opClass != OpClass::Movement || isGather(op)) return std::nullopt;
    std::vector<Read> reads = readsOf(schedule.kernel, op, index, space);
    if (reads.size() != 1) return std::nullopt;
    value = reads[0].value;
    index = std::move(reads[0].index);
  }
  const size_t buffer = schedule.inMemory.at(value);
  return Place{buffer, schedule.buffers[buffer].offsetOf(schedule.placeOf(value, index))};
}

}  // namespace stc
