// A manifest's kernel at given sizes: the one reading of it that the simulator and the GPUs share.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backend/runtime/device.h"
#include "backend/runtime/launcher.h"

namespace stc {

/// Throws Error for sizes that the kernel refuses.
void checkSizes(const Manifest::Kernel& kernel, const Bindings& sizes);

/// Throws Error for the first that does not hold.
void checkRequirements(std::string_view kernel, std::span<const Requirement> requirements,
                       const Bindings& sizes);

/// `M = 3, N = 8`
std::string sizesText(const Bindings& sizes);

/// Leaves out the launches that are skipped. It checks the sizes, and the grids' limits.
std::vector<Dispatch> planDispatches(const Manifest::Kernel& kernel, const Bindings& sizes);

/// The position in `kernel.buffers`. Throws Error if there is none of that name.
size_t bufferIndex(const Manifest::Kernel& kernel, std::string_view name);

/// In the order of `kernel.scalars`. Throws Error if one is missing.
std::vector<uint64_t> scalarsInOrder(const Manifest::Kernel& kernel, const ScalarCodes& scalars);

/// What the sizes decide of a launch's arguments is computed once, and `fill` adds the rest.
class ArgumentValues {
 public:
  ArgumentValues(const Manifest::Kernel& kernel, const Manifest::Launch& launch,
                 const Bindings& sizes);

  /// They follow `kernel.scalars` and `kernel.buffers`.
  void fill(std::span<const uint64_t> scalars, std::span<const uint64_t> addresses);

  /// One for each argument, whose low bytes hold it. A tensor map's is its address on the host.
  std::vector<uint64_t> words;
  std::vector<std::unique_ptr<stc_rt_tensor_map>> maps;

 private:
  /// A place among the words or the maps, and the scalar or the buffer that goes there.
  using Slots = std::vector<std::pair<size_t, size_t>>;
  Slots scalarSlots_, bufferSlots_, mapSlots_;
};

/// The caller's memory for a buffer that is no workspace. Throws Error unless it has the right
/// size.
Bytes& hostBuffer(const Manifest::Buffer& buffer, Invocation& invocation);

}  // namespace stc
