#include "backend/runtime/dispatch.h"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

namespace stc {
namespace {

std::unique_ptr<stc_rt_tensor_map> mapOf(const TensorMap& map, const Bindings& sizes) {
  auto values = std::make_unique<stc_rt_tensor_map>();
  for (const auto& [extent, stride, box] : map.axes) {
    values->extents[values->rank] = extent.evaluate(sizes);
    values->strides[values->rank] = stride.evaluate(sizes);
    values->box[values->rank++] = box;
  }
  return values;
}

}  // namespace

void checkSizes(const Manifest::Kernel& kernel, const Bindings& sizes) {
  for (const std::string& name : kernel.sizes) {
    const auto found = sizes.find(name);
    if (found == sizes.end())
      throw Error(fmt::format("kernel '{}' needs the size '{}'", kernel.name, name));
    if (found->second < 0)
      throw Error(fmt::format("the size '{}' is negative: {}", name, found->second));
  }
  checkRequirements(kernel.name, kernel.requirements, sizes);
}

void checkRequirements(std::string_view kernel, std::span<const Requirement> requirements,
                       const Bindings& sizes) {
  for (const auto& [condition, message] : requirements)
    if (!condition.holds(sizes))
      throw Error(fmt::format("{}: kernel '{}' requires {}, but {}", message, kernel,
                              condition.str(), sizesText(sizes)));
}

std::string sizesText(const Bindings& sizes) {
  std::string text;
  for (const auto& [name, value] : sizes)
    text += fmt::format("{}{} = {}", text.empty() ? "" : ", ", name, value);
  return text;
}

std::vector<Dispatch> planDispatches(const Manifest::Kernel& kernel, const Bindings& sizes) {
  checkSizes(kernel, sizes);
  std::vector<Dispatch> dispatches;
  for (const Manifest::Launch& launch : kernel.launches) {
    if (launch.when && !launch.when->holds(sizes)) continue;
    std::array<int64_t, 3> grid{};
    std::ranges::transform(launch.grid, grid.begin(),
                           [&](const Expr& extent) { return extent.evaluate(sizes); });
    if (std::ranges::min(grid) <= 0) continue;
    Dispatch& dispatch = dispatches.emplace_back(Dispatch{&launch});
    for (int axis = 0; axis < 3; ++axis) {
      if (const int64_t limit = stc_rt_most_workgroups(axis); grid[axis] > limit)
        throw Error(fmt::format("launch '{}' has {} workgroups along {}, and the limit is {}",
                                launch.symbol, grid[axis], "xyz"[axis], limit));
      dispatch.grid[axis] = grid[axis];
    }
  }
  return dispatches;
}

size_t bufferIndex(const Manifest::Kernel& kernel, std::string_view name) {
  const auto found = std::ranges::find(kernel.buffers, name, &Manifest::Buffer::name);
  if (found == kernel.buffers.end())
    throw Error(fmt::format("kernel '{}' has no buffer '{}'", kernel.name, name));
  return found - kernel.buffers.begin();
}

std::vector<uint64_t> scalarsInOrder(const Manifest::Kernel& kernel, const ScalarCodes& scalars) {
  std::vector<uint64_t> codes;
  for (const Manifest::Scalar& scalar : kernel.scalars) {
    const auto found = scalars.find(scalar.name);
    if (found == scalars.end())
      throw Error(fmt::format("kernel '{}' needs a value for '{}'", kernel.name, scalar.name));
    codes.push_back(found->second);
  }
  return codes;
}

ArgumentValues::ArgumentValues(const Manifest::Kernel& kernel, const Manifest::Launch& launch,
                               const Bindings& sizes)
    : words(launch.arguments.size()) {
  using enum Manifest::Argument::Kind;
  for (size_t i = 0; i < words.size(); ++i) {
    const Manifest::Argument& argument = launch.arguments[i];
    if (argument.kind == Buffer) {
      bufferSlots_.emplace_back(i, bufferIndex(kernel, argument.name));
    } else if (argument.kind == Map) {
      mapSlots_.emplace_back(maps.size(), bufferIndex(kernel, argument.name));
      words[i] = std::bit_cast<uint64_t>(maps.emplace_back(mapOf(argument.map, sizes)).get());
    } else if (argument.kind == Value) {
      words[i] = argument.value.evaluate(sizes);
    } else {
      const auto scalar = std::ranges::find(kernel.scalars, argument.name, &Manifest::Scalar::name);
      if (scalar == kernel.scalars.end())
        throw Error(fmt::format("kernel '{}' has no scalar '{}'", kernel.name, argument.name));
      scalarSlots_.emplace_back(i, scalar - kernel.scalars.begin());
    }
  }
}

void ArgumentValues::fill(std::span<const uint64_t> scalars, std::span<const uint64_t> addresses) {
  for (const auto& [place, scalar] : scalarSlots_) words[place] = scalars[scalar];
  for (const auto& [place, buffer] : bufferSlots_) words[place] = addresses[buffer];
  for (const auto& [place, buffer] : mapSlots_)
    maps[place]->address = std::bit_cast<const void*>(addresses[buffer]);
}

Bytes& hostBuffer(const Manifest::Buffer& buffer, Invocation& invocation) {
  const auto found = invocation.buffers.find(buffer.name);
  if (found == invocation.buffers.end())
    throw Error(fmt::format("the buffer '{}' is missing", buffer.name));
  if (const int64_t bytes = buffer.bytes.evaluate(invocation.sizes); found->second.size() != bytes)
    throw Error(fmt::format("the buffer '{}' has {} bytes, and needs {}", buffer.name,
                            found->second.size(), bytes));
  return found->second;
}

}  // namespace stc
