#include "backend/plan/schedule.h"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "backend/plan/access.h"

namespace stc {
namespace {

std::string nameOf(ValueId value) { return "%" + std::to_string(indexOf(value)); }

std::string printStore(const Schedule& schedule, const Store& store) {
  const Kernel& kernel = schedule.kernel;
  std::string text = fmt::format(
      "store {} ({} : {}) to {}", nameOf(store.value), kernel.definerOf(store.value).info().name,
      kernel.typeOf(store.value).str(), schedule.buffers[store.buffer].name);
  for (const Hop& hop : store.path) text += fmt::format(" via {}", kernel[hop.op].info().name);
  std::vector<int> order = store.order;
  std::erase_if(order, [&](int axis) { return kernel.typeOf(store.value).shape[axis] == 1; });
  if (!std::ranges::is_sorted(order))
    text += " order=" + toString(Shape(order.begin(), order.end()));
  text += " columns=" + store.columns.str();
  return store.weight > 1 ? text + fmt::format(" weight={}", store.weight) : text;
}

void printStep(const Schedule& schedule, const LaunchStep& step, const std::string& indent,
               std::string& text) {
  for (const Domain& domain : step.domains) {
    text += fmt::format("{}domain rows={}", indent, domain.rows.str());
    if (domain.firstRow != 0) text += " from=" + domain.firstRow.str();
    if (domain.isUsed != 1) text += " if=" + domain.isUsed.str();
    text += domain.product ? " " + domain.product->str()
                           : fmt::format(" lanes={} vector={} thread_rows={}x{}", domain.lanes,
                                         domain.vector, domain.rowSteps, domain.rowVector);
    text += domain.inPlace ? " in_place\n" : "\n";
    for (const Staged& staged : domain.staged)
      text += fmt::format("{}  transpose {} through shared memory\n", indent,
                          schedule.buffers[schedule.inMemory.at(staged.value)].name);
    for (const Store& store : domain.stores)
      text += indent + "  " + printStore(schedule, store) + "\n";
  }
  if (step.loop)
    text += fmt::format("{}loop of line {}\n", indent, schedule.kernel[*step.loop].location.line);
  for (const LaunchStep& inner : step.body) {
    text += indent + "  step\n";
    printStep(schedule, inner, indent + "    ", text);
  }
}

}  // namespace

Expr Buffer::offsetOf(const Index& index) const {
  if (strides.empty()) return linearize(index, shape);
  return std::inner_product(strides.begin(), strides.end(), index.begin(), index.back());
}

int Buffer::elementsPerUnit() const { return elementsInWholeBytes(bits()); }

Index Store::indexAt(const Kernel& kernel, const Expr& position) const {
  Shape ordered;
  for (const int axis : order) ordered.push_back(kernel.typeOf(value).shape[axis]);
  const Index digits = delinearize(position, ordered);
  Index index(order.size());
  for (size_t i = 0; i < order.size(); ++i) index[order[i]] = digits[i];
  return index;
}

bool Store::scatters(const Kernel& kernel) const {
  return std::ranges::any_of(
      path, [&](const Hop& hop) { return kernel[hop.op].kind == OpKind::Scatter; });
}

std::optional<ValueId> Store::condition(const Kernel& kernel) const {
  const Op& op = kernel.definerOf(value);
  if (!defines || op.kind != OpKind::Keep || op.operands.size() < 2) return std::nullopt;
  return op.operands[1];
}

Repeats Store::repeats(const Kernel& kernel) const {
  Repeats found = Repeats::Last;
  for (const Hop& hop : path) found = std::max(found, kernel[hop.op].attributes->repeats);
  return found;
}

Index Schedule::placeOf(ValueId value, Index index) const {
  if (const auto home = homes.find(value); home != homes.end())
    for (const Hop& hop : home->second)
      index = movedIndex(kernel, kernel[hop.op], hop.operand, index);
  return index;
}

Expr Launch::groups() const {
  Expr total = step.loop ? 1 : 0;
  for (const Domain& domain : step.domains) total = total + domain.launchedGroups(threads);
  return total;
}

std::string printSchedule(const Schedule& schedule) {
  std::string text;
  for (const Buffer& buffer : schedule.buffers)
    if (buffer.kind == Buffer::Kind::Workspace)
      text +=
          fmt::format("  {}: {} of {} bits\n", buffer.name, toString(buffer.shape), buffer.bits());
  for (const Launch& launch : schedule.launches) {
    text += fmt::format("  launch groups={} threads={}{}\n", launch.groups().str(), launch.threads,
                        launch.tier ? " when " + launch.tier->within({}).str() : "");
    printStep(schedule, launch.step, "    ", text);
  }
  return text;
}

}  // namespace stc
