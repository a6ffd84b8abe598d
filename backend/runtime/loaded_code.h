// Compiled kernels on the current device, launched on memory and a stream that the caller owns.
#pragma once

#include <map>
#include <span>

#include "backend/runtime/device.h"
#include "backend/runtime/dispatch.h"
#include "backend/runtime/driver.h"

namespace stc {

/// The driver for the manifest's target. Throws Error.
const Driver& driverFor(const Manifest& manifest);

class LoadedCode {
 public:
  /// Loads a code object or PTX into the calling thread's current context or device, which must be
  /// current again for each launch. Throws Error, naming the cause, if that GPU cannot run it.
  LoadedCode(Manifest manifest, std::string code);

  const Manifest& manifest() const { return manifest_; }
  const Driver& driver() const { return driver_; }

  void* functionOf(const Manifest::Launch& launch) const { return functions_.at(launch.symbol); }

  /// Prepares a call, enqueues it once and returns its launches.
  std::vector<Dispatch> launch(const Manifest::Kernel& kernel, const Bindings& sizes,
                               const ScalarCodes& scalars, std::span<const DeviceAddress> buffers,
                               Stream stream) const;

 private:
  const Manifest manifest_;
  /// HIP may go on reading it after the load.
  const std::string code_;
  const Driver& driver_;
  Driver::Module module_;
  /// By symbol.
  std::map<std::string, void*, std::less<>> functions_;
};

/// One of the manifest's kernels at given sizes, which evaluates nothing when it is enqueued.
class PreparedCall {
 public:
  /// Throws Error for sizes that the kernel refuses.
  PreparedCall(const LoadedCode& code, const Manifest::Kernel& kernel, const Bindings& sizes);

  const std::vector<Dispatch>& dispatches() const { return dispatches_; }
  /// For each of `kernel.buffers`.
  const std::vector<int64_t>& bytes() const { return bytes_; }

  /// It allocates nothing and waits for nothing, so a stream capture can record it. The arguments
  /// follow `kernel.scalars` and `kernel.buffers`, workspaces included. Throws Error; for a bad
  /// address, before anything is enqueued.
  void enqueue(std::span<const uint64_t> scalars, std::span<const DeviceAddress> buffers,
               Stream stream);

 private:
  struct Step {
    void* function;
    ArgumentValues arguments;
    /// To each argument. The driver reads as many bytes of a word as the parameter has.
    std::vector<void*> pointers;
  };

  const Driver& driver_;
  const Manifest::Kernel& kernel_;
  std::vector<Dispatch> dispatches_;
  std::vector<int64_t> bytes_;
  std::vector<Step> steps_;
};

}  // namespace stc
