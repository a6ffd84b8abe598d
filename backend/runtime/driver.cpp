#include "backend/runtime/driver.h"

#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>

#include <dlfcn.h>
#include <fmt/core.h>

#include "ir/diagnostics.h"

namespace stc {
namespace {

void* openLibrary(bool isHip) {
  if (void* library = stc_rt_open_library(isHip)) return library;
  const std::string cause = dlerror();
  if (isHip) {
    const char* rocm = std::getenv("ROCM_PATH");
    const std::string path = fmt::format("{}/lib/libamdhip64.so", rocm ? rocm : "/opt/rocm");
    if (void* library = dlopen(path.c_str(), RTLD_NOW)) return library;
  }
  throw Error(fmt::format("no {} driver: {}", isHip ? "HIP" : "CUDA", cause));
}

Error tooOld(const char* missing) {
  return Error(fmt::format("the GPU driver is too old: it has no {}", missing));
}

stc_rt_driver bindLauncher(void* library, bool isHip) {
  stc_rt_driver launcher = {};
  if (const char* missing = stc_rt_bind(&launcher, library, isHip)) throw tooOld(missing);
  return launcher;
}

class Cuda final : public Driver {
 public:
  Cuda() : Driver(Vendor::Nvidia) { check("cuInit", launcher().init(0)); }

  GpuInfo currentGpu() const override {
    int device = 0;
    hasContext() ? contextDevice_(&device) : getDevice_(&device, 0);
    const auto attribute = [&](int which) {
      int value = 0;
      getAttribute_(&value, which, device);
      return value;
    };
    std::array<char, 256> name{};
    getName_(name.data(), name.size() - 1, device);
    return {name.data(), fmt::format("sm_{}{}", attribute(kMajor), attribute(kMinor)),
            attribute(kL2Bytes), attribute(kOptInSharedBytes)};
  }

  /// A context of the caller's own on that device stays.
  std::optional<uintptr_t> enter(int ordinal) const override {
    int device = 0, current = -1;
    getDevice_(&device, ordinal);
    void *previous = nullptr, *primary = nullptr;
    check("cuCtxGetCurrent", launcher().get_context(&previous));
    if (previous) contextDevice_(&current);
    if (current == device) return std::nullopt;
    check("cuDevicePrimaryCtxRetain", launcher().retain_primary_context(&primary, device));
    check("cuCtxSetCurrent", launcher().set_context(primary));
    return std::bit_cast<uintptr_t>(previous);
  }

  void leave(uintptr_t previous) const override {
    launcher().set_context(std::bit_cast<void*>(previous));
  }

  /// Unlike the launcher's call, this one says why the PTX does not compile.
  void* loadModule(const std::string& code) const override {
    std::array<char, 4096> log{};
    std::array options = {kErrorLog, kErrorLogBytes};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the API passes a number in place of a pointer.
    std::array<void*, 2> values = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
    void* module = nullptr;
    try {
      loadData_(&module, code.c_str(), options.size(), options.data(), values.data());
    } catch (const Error& error) {
      throw Error(fmt::format("{}{}{}", error.what(), log[0] ? "\n" : "", log.data()));
    }
    return module;
  }

  void* createEvent() const override {
    void* event = nullptr;
    createEvent_(&event, 0);
    return event;
  }

 private:
  // Of CUdevice_attribute and CUjit_option.
  static constexpr int kL2Bytes = 38, kMajor = 75, kMinor = 76, kOptInSharedBytes = 97;
  static constexpr int kErrorLog = 5, kErrorLogBytes = 6;

  bool hasContext() const {
    void* context = nullptr;
    check("cuCtxGetCurrent", launcher().get_context(&context));
    return context != nullptr;
  }

  std::string describeError(int code) const override {
    const char* text = nullptr;
    errorString_.unchecked(code, &text);
    return text ? text : "unknown error";
  }

  const Function<int, const char**> errorString_ = find("cuGetErrorString");
  const Function<int*, int> getDevice_ = find("cuDeviceGet");
  const Function<char*, int, int> getName_ = find("cuDeviceGetName");
  const Function<int*, int, int> getAttribute_ = find("cuDeviceGetAttribute");
  const Function<int*> contextDevice_ = find("cuCtxGetDevice");
  const Function<void**, const void*, unsigned, int*, void**> loadData_ =
      find("cuModuleLoadDataEx");
  const Function<void**, unsigned> createEvent_ = find("cuEventCreate");
};

class Hip final : public Driver {
 public:
  Hip() : Driver(Vendor::Amd) {
    check("hipInit", launcher().init(0));
    int count = 0;
    getDeviceCount_(&count);
  }

  GpuInfo currentGpu() const override {
    int device = 0;
    check("hipGetDevice", launcher().get_device(&device));
    Properties properties{};
    getProperties_(&properties, device);
    // As in `gfx942:sramecc+:xnack-`. Our code objects run with any setting of those.
    const std::string_view arch = properties.gcnArchName.data();
    const std::string chip(arch.substr(0, arch.find(':')));
    // Code runs only on its own chip, whose limit the table has.
    const Target* target = targetNamed(chip);
    return {properties.name.data(), chip, properties.l2CacheSize, target ? target->sharedBytes : 0};
  }

  std::optional<uintptr_t> enter(int device) const override {
    int previous = 0;
    check("hipGetDevice", launcher().get_device(&previous));
    if (previous == device) return std::nullopt;
    setDevice_(device);
    return previous;
  }

  void leave(uintptr_t previous) const override {
    setDevice_.unchecked(static_cast<int>(previous));
  }

  void* loadModule(const std::string& code) const override {
    void* module = nullptr;
    check("hipModuleLoadData", launcher().load(&module, code.data()));
    return module;
  }

  void* createEvent() const override {
    void* event = nullptr;
    createEvent_(&event);
    return event;
  }

 private:
  /// hipDeviceProp_tR0600, whose layout is that of ROCm 6 and 7.
  struct alignas(8) Properties {
    std::array<char, 256> name;
    std::array<char, 360> skipped1;
    int32_t l2CacheSize;
    std::array<char, 540> skipped2;
    std::array<char, 256> gcnArchName;
    std::array<char, 56> skipped3;
  };
  static_assert(offsetof(Properties, l2CacheSize) == 616 &&
                offsetof(Properties, gcnArchName) == 1160 && sizeof(Properties) == 1472);

  std::string describeError(int code) const override {
    return reinterpret_cast<const char* (*)(int)>(errorString_.address)(code);
  }

  const Symbol errorString_ = find("hipGetErrorString");
  const Function<int> setDevice_ = find("hipSetDevice");
  /// It fails where there is no device.
  const Function<int*> getDeviceCount_ = find("hipGetDeviceCount");
  const Function<Properties*, int> getProperties_ = find("hipGetDevicePropertiesR0600");
  const Function<void**> createEvent_ = find("hipEventCreate");
};

}  // namespace

const Driver& Driver::of(Vendor vendor) {
  // Never destroyed, so that a caller's own statics can still release what they hold.
  if (vendor == Vendor::Nvidia) {
    static const Driver* cuda = new Cuda;
    return *cuda;
  }
  static const Driver* hip = new Hip;
  return *hip;
}

Driver::Driver(Vendor vendor)
    : isHip_(vendor == Vendor::Amd),
      library_(openLibrary(isHip_)),
      launcher_(bindLauncher(library_, isHip_)) {}

void Driver::activate() const {
  if (isHip_) return;
  void* context = nullptr;
  const char* call = nullptr;
  const int status = stc_rt_need_context(&launcher_, &context, &call);
  check(call, status);
}

void* Driver::function(const Module& module, const stc_rt_entry& entry) const {
  void* found = nullptr;
  const char* call = nullptr;
  const int status = stc_rt_get_function(&launcher_, isHip_, module.get(), &entry, &found, &call);
  check(call, status);
  return found;
}

void Driver::encode(stc_rt_tensor_map& map) const {
  if (isHip_) throw Error("HIP has no tensor maps");
  check("cuTensorMapEncodeTiled", stc_rt_encode(&launcher_, &map));
}

void Driver::launch(void* function, const stc_rt_entry& entry, std::array<int64_t, 3> grid,
                    Stream stream, void** arguments) const {
  check(isHip_ ? "hipModuleLaunchKernel" : "cuLaunchKernel",
        stc_rt_enqueue(&launcher_, function, &entry, grid.data(), stream, arguments));
}

Driver::Symbol Driver::find(const char* name) const {
  void* address = dlsym(library_, name);
  if (!address) throw tooOld(name);
  return {*this, name, address};
}

void Driver::check(const char* function, int code) const {
  if (code != 0)
    throw Error(fmt::format("{} failed: {} (error {})", function, describeError(code), code));
}

bool GpuInfo::canRun(const Target& target) const {
  if (target.vendor == Vendor::Amd) return target.name == chip;
  // PTX runs on any later chip, unless it is for one chip's own features.
  if (target.name.ends_with('a')) return target.name == chip + "a";
  const auto capability = [](std::string_view name) {
    return std::stoi(std::string(name.substr(std::strlen("sm_"))));
  };
  return chip.starts_with("sm_") && capability(target.name) <= capability(chip);
}

const Target* GpuInfo::bestTarget() const {
  const Target* best = nullptr;
  // A later chip may have less shared memory: sm_121 runs sm_90's PTX, but not its largest tiles.
  for (const Target& target : allTargets())
    if (canRun(target) && target.sharedBytes <= sharedBytes) best = &target;
  return best;
}

const Target& GpuInfo::requireTarget() const {
  if (const Target* target = bestTarget()) return *target;
  throw Error(fmt::format("{} is {}, for which stc has no target", name, chip));
}

}  // namespace stc
