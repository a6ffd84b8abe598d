#include "backend/runtime/loaded_code.h"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

namespace stc {
namespace {

const Target& targetOf(const Manifest& manifest) {
  const Target* target = targetNamed(manifest.target);
  if (!target) throw Error(fmt::format("the code is for the unknown target '{}'", manifest.target));
  return *target;
}

void checkGpu(const Manifest& manifest, const GpuInfo& gpu) {
  const auto refusal = [&](const std::string& cause) {
    const Target* best = gpu.bestTarget();
    return Error(
        fmt::format("code for {} cannot run on {}, which {}", manifest.target, gpu.name, cause), {},
        best ? fmt::format("compile with --target={}", best->name) : "");
  };
  if (!gpu.canRun(targetOf(manifest))) throw refusal("is " + gpu.chip);
  for (const Manifest::Kernel& kernel : manifest.kernels)
    for (const Manifest::Launch& launch : kernel.launches)
      if (launch.dynamicSharedBytes > gpu.sharedBytes)
        throw refusal(fmt::format("has {} bytes of shared memory where kernel '{}' needs {}",
                                  gpu.sharedBytes, kernel.name, launch.dynamicSharedBytes));
}

void checkAddresses(const Manifest::Kernel& kernel, std::span<const int64_t> bytes,
                    std::span<const DeviceAddress> addresses) {
  if (addresses.size() != kernel.buffers.size())
    throw Error(fmt::format("kernel '{}' takes {} buffers, not {}", kernel.name,
                            kernel.buffers.size(), addresses.size()));
  for (size_t i = 0; i < addresses.size(); ++i) {
    const Manifest::Buffer& buffer = kernel.buffers[i];
    const stc_rt_buffer given = {std::bit_cast<const void*>(addresses[i]), bytes[i],
                                 static_cast<unsigned>(buffer.align)};
    if (!stc_rt_is_usable(&given))
      throw Error(fmt::format("the buffer '{}' needs an address aligned to {} bytes, not {:#x}",
                              buffer.name, buffer.align, addresses[i]));
  }
}

stc_rt_entry entryOf(const Manifest::Launch& launch) {
  stc_rt_entry entry = {.symbol = launch.symbol.c_str(),
                        .shared_bytes = launch.dynamicSharedBytes,
                        .persistent = launch.persistent};
  std::ranges::copy(launch.block, entry.block);
  return entry;
}

}  // namespace

const Driver& driverFor(const Manifest& manifest) { return Driver::of(targetOf(manifest).vendor); }

LoadedCode::LoadedCode(Manifest manifest, std::string code)
    : manifest_(std::move(manifest)),
      code_(std::move(code)),
      driver_(driverFor(manifest_)),
      module_(nullptr, nullptr) {
  checkGpu(manifest_, driver_.currentGpu());
  module_ = driver_.load(code_);
  for (const Manifest::Kernel& kernel : manifest_.kernels)
    for (const Manifest::Launch& launch : kernel.launches)
      functions_[launch.symbol] = driver_.function(module_, entryOf(launch));
}

std::vector<Dispatch> LoadedCode::launch(const Manifest::Kernel& kernel, const Bindings& sizes,
                                         const ScalarCodes& scalars,
                                         std::span<const DeviceAddress> buffers,
                                         Stream stream) const {
  PreparedCall call(*this, kernel, sizes);
  call.enqueue(scalarsInOrder(kernel, scalars), buffers, stream);
  return call.dispatches();
}

PreparedCall::PreparedCall(const LoadedCode& code, const Manifest::Kernel& kernel,
                           const Bindings& sizes)
    : driver_(code.driver()), kernel_(kernel), dispatches_(planDispatches(kernel, sizes)) {
  for (const Manifest::Buffer& buffer : kernel.buffers)
    bytes_.push_back(buffer.bytes.evaluate(sizes));
  for (const auto& [launch, grid] : dispatches_) {
    Step& step = steps_.emplace_back(Step{code.functionOf(*launch), {kernel, *launch, sizes}});
    for (uint64_t& word : step.arguments.words) {
      const bool isMap =
          launch->arguments[step.pointers.size()].kind == Manifest::Argument::Kind::Map;
      step.pointers.push_back(isMap ? std::bit_cast<stc_rt_tensor_map*>(word)->encoded : &word);
    }
  }
}

void PreparedCall::enqueue(std::span<const uint64_t> scalars,
                           std::span<const DeviceAddress> buffers, Stream stream) {
  checkAddresses(kernel_, bytes_, buffers);
  for (Step& step : steps_) {
    step.arguments.fill(scalars, buffers);
    for (const auto& map : step.arguments.maps) driver_.encode(*map);
  }
  for (size_t i = 0; i < steps_.size(); ++i) {
    const auto& [launch, grid] = dispatches_[i];
    driver_.launch(steps_[i].function, entryOf(*launch), {grid[0], grid[1], grid[2]}, stream,
                   steps_[i].pointers.data());
  }
}

}  // namespace stc
