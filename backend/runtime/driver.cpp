#include "backend/runtime/driver.h"

#include <array>
#include <cstdlib>
#include <cstring>
#include <vector>

#include <dlfcn.h>
#include <fmt/core.h>

#include "ir/diagnostics.h"

namespace stc {
namespace {

/// A copy that the process has loaded already comes first: PyTorch brings its own HIP, and streams
/// and modules of one copy mean nothing to another.
void* openLibrary(std::string_view what, const std::vector<std::string>& names) {
  for (const std::string& name : names)
    if (void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD)) return library;
  std::string cause;
  for (const std::string& name : names) {
    if (void* library = dlopen(name.c_str(), RTLD_NOW)) return library;
    if (cause.empty()) cause = dlerror();
  }
  throw Error(fmt::format("no {} driver: {}", what, cause));
}

class Cuda final : public Driver {
 public:
  Cuda() : Driver(Vendor::Nvidia, openLibrary("CUDA", {"libcuda.so.1"})) { init(0); }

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

  /// The primary context is the one that the CUDA runtime uses. It stays until the process ends.
  void activate() const override {
    if (hasContext()) return;
    int device = 0;
    void* context = nullptr;
    getDevice_(&device, 0);
    retainPrimaryContext_(&context, device);
    setContext_(context);
  }

  void* load(const std::string& code) const override {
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

  void allowDynamicShared(void* function, int bytes) const override {
    // The default limit of 48 KiB counts static shared memory too, so any amount may pass it.
    if (bytes > 0) setFunctionAttribute_(function, kMaxDynamicSharedBytes, bytes);
  }

  void* createEvent() const override {
    void* event = nullptr;
    createEvent_(&event, 0);
    return event;
  }

 private:
  // Of CUdevice_attribute, CUjit_option and CUfunction_attribute.
  static constexpr int kL2Bytes = 38, kMajor = 75, kMinor = 76, kOptInSharedBytes = 97;
  static constexpr int kErrorLog = 5, kErrorLogBytes = 6;
  static constexpr int kMaxDynamicSharedBytes = 8;

  bool hasContext() const {
    void* context = nullptr;
    getContext_(&context);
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
  const Function<void**, int> retainPrimaryContext_ = find("cuDevicePrimaryCtxRetain");
  const Function<void**> getContext_ = find("cuCtxGetCurrent");
  const Function<void*> setContext_ = find("cuCtxSetCurrent");
  const Function<int*> contextDevice_ = find("cuCtxGetDevice");
  const Function<void**, const void*, unsigned, int*, void**> loadData_ =
      find("cuModuleLoadDataEx");
  const Function<void*, int, int> setFunctionAttribute_ = find("cuFuncSetAttribute");
  const Function<void**, unsigned> createEvent_ = find("cuEventCreate");
};

class Hip final : public Driver {
 public:
  Hip() : Driver(Vendor::Amd, openLibrary("HIP", libraryNames())) {
    init(0);
    int count = 0;
    getDeviceCount_(&count);
  }

  GpuInfo currentGpu() const override {
    int device = 0;
    getDevice_(&device);
    Properties properties{};
    getProperties_(&properties, device);
    // As in `gfx942:sramecc+:xnack-`. Our code objects run with any setting of those.
    const std::string_view arch = properties.gcnArchName.data();
    const std::string chip(arch.substr(0, arch.find(':')));
    // Code runs only on its own chip, whose limit the table has.
    const Target* target = targetNamed(chip);
    return {properties.name.data(), chip, properties.l2CacheSize, target ? target->sharedBytes : 0};
  }

  void activate() const override {}

  void* load(const std::string& code) const override {
    void* module = nullptr;
    loadData_(&module, code.data());
    return module;
  }

  void allowDynamicShared(void*, int) const override {}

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

  static std::vector<std::string> libraryNames() {
    const char* rocm = std::getenv("ROCM_PATH");
    return {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so",
            fmt::format("{}/lib/libamdhip64.so", rocm ? rocm : "/opt/rocm")};
  }

  std::string describeError(int code) const override {
    return reinterpret_cast<const char* (*)(int)>(errorString_.address)(code);
  }

  const Symbol errorString_ = find("hipGetErrorString");
  /// It fails where there is no device.
  const Function<int*> getDeviceCount_ = find("hipGetDeviceCount");
  const Function<int*> getDevice_ = find("hipGetDevice");
  const Function<Properties*, int> getProperties_ = find("hipGetDevicePropertiesR0600");
  const Function<void**, const void*> loadData_ = find("hipModuleLoadData");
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

Driver::Symbol Driver::find(const char* name) const {
  void* address = dlsym(library_, name);
  if (!address) throw Error(fmt::format("the GPU driver is too old: it has no {}", name));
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
