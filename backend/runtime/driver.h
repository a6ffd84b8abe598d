// The CUDA or HIP driver, opened at run time: the launcher with exceptions for its statuses, and
// the device queries, memory and events that it has no need of.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "backend/runtime/launcher.h"
#include "backend/target/target.h"

namespace stc {

/// A CUdeviceptr or a hipDeviceptr_t.
using DeviceAddress = uint64_t;
/// A CUstream or a hipStream_t. Null is the default stream.
using Stream = void*;

struct GpuInfo {
  std::string name;
  /// `gfx942`, `sm_90`. It need not be one of our targets.
  std::string chip;
  int64_t l2Bytes = 0;
  /// The most that one workgroup can have.
  int sharedBytes = 0;

  bool canRun(const Target& target) const;
  /// The newest for which it can run any kernel. Null if there is none.
  const Target* bestTarget() const;
  /// The same, but it throws Error if there is none.
  const Target& requireTarget() const;
};

class Driver {
 public:
  /// One of the driver's functions. A call throws Error, naming it and the cause, if it fails.
  template <class... Parameters>
  struct Function {
    const Driver& driver;
    const char* name;
    int (*unchecked)(Parameters...);

    void operator()(Parameters... arguments) const { driver.check(name, unchecked(arguments...)); }
  };

  /// Throws Error, naming the cause, if there is no such driver or it has no device.
  static const Driver& of(Vendor vendor);

  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  /// The calling thread's current device, or the first if it has none.
  virtual GpuInfo currentGpu() const = 0;
  /// Makes that device usable from the calling thread, unless it already is.
  void activate() const;

  /// Makes a device the calling thread's current one for as long as it lives.
  class OnDevice {
   public:
    OnDevice(const Driver& driver, int device) : driver_(driver), previous_(driver.enter(device)) {}
    OnDevice(const OnDevice&) = delete;
    OnDevice& operator=(const OnDevice&) = delete;
    ~OnDevice() {
      if (previous_) driver_.leave(*previous_);
    }

   private:
    const Driver& driver_;
    std::optional<uintptr_t> previous_;
  };

  /// A CUmodule or a hipModule_t.
  using Module = std::unique_ptr<void, int (*)(void*)>;
  /// On the current device.
  Module load(const std::string& code) const { return {loadModule(code), launcher_.unload}; }
  void* function(const Module& module, const stc_rt_entry& entry) const;
  void encode(stc_rt_tensor_map& map) const;
  void launch(void* function, const stc_rt_entry& entry, std::array<int64_t, 3> grid, Stream stream,
              void** arguments) const;

 protected:
  /// Converts to any Function.
  struct Symbol {
    const Driver& driver;
    const char* name;
    void* address;

    template <class... Parameters>
    operator Function<Parameters...>() const {
      return {driver, name, reinterpret_cast<int (*)(Parameters...)>(address)};
    }
  };

  explicit Driver(Vendor vendor);

  /// Throws Error if the library lacks it.
  Symbol find(const char* name) const;
  void check(const char* function, int code) const;
  const stc_rt_driver& launcher() const { return launcher_; }
  /// What `leave` has to restore, unless that device is current already.
  virtual std::optional<uintptr_t> enter(int device) const = 0;
  virtual void leave(uintptr_t previous) const = 0;
  virtual void* loadModule(const std::string& code) const = 0;
  virtual std::string describeError(int code) const = 0;

 private:
  Symbol find(const char* cuda, const char* hip) const { return find(isHip_ ? hip : cuda); }

  const bool isHip_;
  void* const library_;
  const stc_rt_driver launcher_;

 public:
  // cuda.h renames some functions to `_v2`: the plain symbols take 32-bit addresses.
  const Function<Stream> synchronize = find("cuStreamSynchronize", "hipStreamSynchronize");

  const Function<DeviceAddress*, size_t> allocate = find("cuMemAlloc_v2", "hipMalloc");
  const Function<DeviceAddress> free = find("cuMemFree_v2", "hipFree");
  const Function<DeviceAddress, unsigned char, size_t> fill = find("cuMemsetD8_v2", "hipMemsetD8");
  const Function<DeviceAddress, const void*, size_t> upload =
      find("cuMemcpyHtoD_v2", "hipMemcpyHtoD");
  const Function<void*, DeviceAddress, size_t> download = find("cuMemcpyDtoH_v2", "hipMemcpyDtoH");
  const Function<DeviceAddress, DeviceAddress, size_t, Stream> copy =
      find("cuMemcpyDtoDAsync_v2", "hipMemcpyDtoDAsync");

  /// A CUevent or a hipEvent_t, with timing.
  virtual void* createEvent() const = 0;
  const Function<void*> destroyEvent = find("cuEventDestroy_v2", "hipEventDestroy");
  const Function<void*, Stream> recordEvent = find("cuEventRecord", "hipEventRecord");
  const Function<void*> awaitEvent = find("cuEventSynchronize", "hipEventSynchronize");
  /// Its `_v2` is only in drivers from CUDA 12.8 on.
  const Function<float*, void*, void*> millisecondsBetween =
      find("cuEventElapsedTime", "hipEventElapsedTime");
};

}  // namespace stc
