// The CUDA or HIP driver, opened at run time. The two differ in little but their names.
#pragma once

#include <cstdint>
#include <string>

#include "backend/target.h"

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
  virtual void activate() const = 0;
  /// Returns a module of the current device.
  virtual void* load(const std::string& code) const = 0;
  virtual void allowDynamicShared(void* function, int bytes) const = 0;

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

  Driver(Vendor vendor, void* library) : vendor_(vendor), library_(library) {}

  /// Throws Error if the library lacks it.
  Symbol find(const char* name) const;
  virtual std::string describeError(int code) const = 0;

 private:
  Symbol find(const char* cuda, const char* hip) const {
    return find(vendor_ == Vendor::Nvidia ? cuda : hip);
  }
  void check(const char* function, int code) const;

  Vendor vendor_;
  void* library_;

 public:
  // cuda.h renames some functions to `_v2`: the plain symbols take 32-bit addresses.
  const Function<unsigned> init = find("cuInit", "hipInit");
  const Function<void*> unload = find("cuModuleUnload", "hipModuleUnload");
  const Function<void**, void*, const char*> getFunction =
      find("cuModuleGetFunction", "hipModuleGetFunction");
  /// (function, grid, block, dynamic shared bytes, stream, pointers to the arguments, null)
  const Function<void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                 Stream, void**, void**>
      launch = find("cuLaunchKernel", "hipModuleLaunchKernel");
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
