#include "backend/plan/homes.h"

#include <algorithm>

namespace stc {
namespace {

/// A value's positions in its buffer, on each axis.
std::vector<Range> boxOf(const Schedule& schedule, ValueId value) {
  IndexSpace space;
  Index index;
  for (const Expr& extent : schedule.kernel.typeOf(value).shape)
    index.push_back(space.fresh(extent));
  std::vector<Range> box;
  for (const Expr& position : schedule.placeOf(value, index)) box.push_back(rangeOf(position));
  return box;
}

}  // namespace

std::map<ValueId, Store> findHomes(const Schedule& schedule) {
  const Kernel& kernel = schedule.kernel;
  std::vector<Store> open;
  for (const OpId id : kernel.body.ops) {
    if (kernel[id].kind != OpKind::Output) continue;
    const auto buffer =
        std::ranges::find(schedule.buffers, kernel[id].attributes->buffer, &Buffer::name);
    if (buffer->kind == Buffer::Kind::InOut)
      open.push_back({kernel[id].operands[0], size_t(buffer - schedule.buffers.begin())});
  }
  std::map<ValueId, Store> homes;
  for (std::set<ValueId> seen; !open.empty();) {
    const Store store = std::move(open.back());
    open.pop_back();
    if (!seen.insert(store.value).second) continue;
    const OpId id = kernel.values[indexOf(store.value)].definer;
    const Op& op = kernel[id];
    if (op.kind == OpKind::Scatter) {
      homes[store.value] = store;
      open.push_back({op.operands[0], store.buffer, store.path});
    }
    for (size_t i = 0; i < op.operands.size(); ++i) {
      if (op.kind != OpKind::Reshape && op.kind != OpKind::Concat) break;
      Store& inner = open.emplace_back(Store{op.operands[i], store.buffer, store.path});
      inner.path.insert(inner.path.begin(), {id, i});
    }
  }
  return homes;
}

bool overwrites(const Schedule& schedule, ValueId scatter, ValueId version) {
  const auto stored = schedule.inMemory.find(version);
  if (stored == schedule.inMemory.end() || stored->second != schedule.inMemory.at(scatter))
    return false;
  if (!schedule.homes.contains(version)) return true;
  return version < scatter &&
         std::ranges::equal(
             boxOf(schedule, scatter), boxOf(schedule, version),
             [](Range a, Range b) { return a.low <= b.high && b.low <= a.high; });
}

bool overwritesInputOf(const Schedule& schedule, ValueId scatter, const Fused& reader) {
  return reader.reads.contains(schedule.inMemory.at(scatter)) &&
         std::ranges::any_of(reader.values,
                             [&](ValueId value) { return overwrites(schedule, scatter, value); });
}

}  // namespace stc
