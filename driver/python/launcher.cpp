#include "driver/python/launcher.h"

#include <algorithm>

#include "ir/codec.h"

namespace stc {
namespace {

using BufferRole = Manifest::Buffer::Role;

/// A server meets a few hundred batch sizes. Past this many, all are forgotten.
constexpr size_t kMostPlans = 4096;
/// As in the C header.
constexpr int64_t kWorkspaceAlignment = 256;

uint64_t addressOf(const DLTensor& tensor) {
  return std::bit_cast<uint64_t>(tensor.data) + tensor.byte_offset;
}

int64_t spanOf(const DLTensor& tensor) {
  int64_t last = 0, dense = 1;
  for (int axis = tensor.ndim; axis-- > 0; dense *= tensor.shape[axis])
    last += (tensor.shape[axis] - 1) * (tensor.strides ? tensor.strides[axis] : dense);
  return dense == 0 ? 0 : (last + 1) * std::max(tensor.dtype.bits * tensor.dtype.lanes / 8, 1);
}

std::optional<uint64_t> codeOf(Element element, const Given& number) {
  if (isFloat(element) && number.real) return encode(element, *number.real);
  if (!number.integer) return std::nullopt;
  if (isFloat(element)) return encode(element, static_cast<double>(*number.integer));
  const uint64_t code =
      *number.integer & (element == Element::Bool ? 1 : formatOf(element).codeMask());
  return decodeInteger(element, code) == *number.integer ? std::optional(code) : std::nullopt;
}

}  // namespace

Launcher::Launcher(const LoadedCode& code, size_t kernel, DLDevice device)
    : code_(code),
      kernel_(code.manifest().kernels.at(kernel)),
      device_(device),
      scalars_(kernel_.scalars.size()),
      addresses_(kernel_.buffers.size()) {
  for (const std::string& parameter : kernel_.parameters) {
    for (size_t i = 0; i < kernel_.scalars.size(); ++i)
      if (kernel_.scalars[i].name == parameter) slots_.push_back({true, false, i});
    for (size_t i = 0; const Manifest::Buffer& buffer : kernel_.buffers) {
      if (buffer.role != BufferRole::Workspace &&
          buffer.name.substr(0, buffer.name.find('.')) == parameter)
        slots_.push_back({false, buffer.role != BufferRole::Input, i});
      ++i;
    }
  }
}

bool Launcher::describe(std::span<const Given> arguments) {
  const auto append = [&](const auto* data, size_t count) {
    key_.append(reinterpret_cast<const char*>(data), count * sizeof *data);
  };
  key_.clear();
  if (arguments.size() > slots_.size() + 1) return false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (i < slots_.size() && slots_[i].isScalar) {
      const auto code = codeOf(kernel_.scalars[slots_[i].index].type, arguments[i]);
      if (!code) return false;
      scalars_[slots_[i].index] = *code;
      key_ += 's';
      continue;
    }
    const DLTensor* tensor = arguments[i].tensor;
    if (!tensor || tensor->device.device_type != device_.device_type ||
        tensor->device.device_id != device_.device_id)
      return false;
    key_ += tensor->strides ? 't' : 'd';
    append(&tensor->dtype, 1);
    append(&tensor->ndim, 1);
    append(tensor->shape, tensor->ndim);
    if (tensor->strides) append(tensor->strides, tensor->ndim);
  }
  return true;
}

template <class Visit>
bool Launcher::allMeetings(const Plan& plan, std::span<const Given> arguments, Visit visit) const {
  for (size_t a = 0; a < arguments.size(); ++a) {
    if (plan.spans[a] == 0 || (a < slots_.size() && !slots_[a].isWritten)) continue;
    for (size_t b = 0; b < arguments.size(); ++b) {
      if (a == b || plan.spans[b] == 0) continue;
      const auto distance =
          static_cast<int64_t>(addressOf(*arguments[b].tensor) - addressOf(*arguments[a].tensor));
      if (distance < plan.spans[a] && -distance < plan.spans[b] && !visit(Meeting(a, b, distance)))
        return false;
    }
  }
  return true;
}

int64_t Launcher::placeWorkspaces(const PreparedCall& call, uint64_t start) {
  int64_t total = 0;
  for (size_t i = 0; i < addresses_.size(); ++i) {
    if (kernel_.buffers[i].role != BufferRole::Workspace) continue;
    addresses_[i] = start + total;
    total +=
        (call.bytes()[i] + kWorkspaceAlignment - 1) / kWorkspaceAlignment * kWorkspaceAlignment;
  }
  return total;
}

Launcher::Need Launcher::admitParameters(std::span<const Given> parameters, const Bindings& sizes) {
  const std::lock_guard lock(mutex_);
  const Need need{admitted_++, placeWorkspaces({code_, kernel_, sizes}, 0)};
  if (!describe(parameters)) throw Error("DLPack does not describe these parameters as expected");
  if (needs_.size() == kMostPlans) needs_.clear();
  return needs_[key_] = need;
}

void Launcher::admit(std::span<const Given> arguments, const Bindings& sizes) {
  const std::lock_guard lock(mutex_);
  if (arguments.size() < slots_.size() || !describe(arguments))
    throw Error("DLPack does not describe these arguments as expected");
  if (plans_.size() == kMostPlans) plans_.clear();
  Plan& plan = plans_.try_emplace(key_, Plan{{code_, kernel_, sizes}}).first->second;
  plan.spans.clear();
  for (const Given& argument : arguments)
    plan.spans.push_back(argument.tensor ? spanOf(*argument.tensor) : 0);
  if (plan.harmless.size() >= kMostPlans) plan.harmless.clear();
  allMeetings(plan, arguments, [&](const Meeting& meeting) {
    plan.harmless.insert(meeting);
    return true;
  });
}

std::optional<Launcher::Need> Launcher::needOf(std::span<const Given> parameters) {
  const std::lock_guard lock(mutex_);
  const auto found = describe(parameters) ? needs_.find(key_) : needs_.end();
  return found == needs_.end() ? std::nullopt : std::optional(found->second);
}

bool Launcher::launch(std::span<const Given> arguments, Stream stream) {
  const std::lock_guard lock(mutex_);
  const auto found = describe(arguments) ? plans_.find(key_) : plans_.end();
  if (found == plans_.end()) return false;
  Plan& plan = found->second;
  if (!allMeetings(plan, arguments,
                   [&](const Meeting& meeting) { return plan.harmless.contains(meeting); }))
    return false;
  for (size_t i = 0; i < slots_.size(); ++i)
    if (!slots_[i].isScalar) addresses_[slots_[i].index] = addressOf(*arguments[i].tensor);
  const bool hasWorkspace = arguments.size() > slots_.size();
  const int64_t needed =
      placeWorkspaces(plan.call, hasWorkspace ? addressOf(*arguments.back().tensor) : 0);
  ensure(needed <= (hasWorkspace ? plan.spans.back() : 0), "an admitted workspace is large enough");
  const Driver::OnDevice there(code_.driver(), device_.device_id);
  plan.call.enqueue(scalars_, addresses_, stream);
  return true;
}

}  // namespace stc
