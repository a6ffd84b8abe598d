// The runtime as a module of TVM-FFI, for stc/_runtime.py. That gives it any library's tensors, and
// that library's current stream, with no tie to a version of Python.
#include <tvm/ffi/container/array.h>
#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/extra/c_env_api.h>
#include <tvm/ffi/function.h>

#include "driver/python/launcher.h"

namespace {

using namespace stc;
namespace ffi = tvm::ffi;

/// Python has registered `stc.Error` under this name.
template <class Action>
auto reporting(Action action) {
  try {
    return action();
  } catch (const Error& error) {
    const std::string& fix = error.diagnostics()[0].fix;
    throw ffi::Error("stc.Error", error.what() + (fix.empty() ? "" : "; " + fix), "");
  }
}

/// Valid until the thread's next call.
std::span<const Given> givenIn(ffi::PackedArgs arguments) {
  thread_local std::vector<Given> all;
  all.assign(arguments.size(), {});
  for (int i = 0; Given& given : all) {
    const ffi::AnyView argument = arguments[i++];
    const int32_t type = argument.type_index();
    if (type == kTVMFFIInt || type == kTVMFFIBool)
      given.integer = argument.cast<int64_t>();
    else if (type == kTVMFFIFloat)
      given.real = argument.cast<double>();
    else
      given.tensor = argument.try_cast<DLTensor*>().value_or(nullptr);
  }
  return all;
}

Bindings sizesIn(const Manifest::Kernel& kernel, ffi::AnyView list) {
  Bindings sizes;
  for (size_t i = 0; const int64_t size : list.cast<ffi::Array<int64_t>>())
    sizes[kernel.sizes.at(i++)] = size;
  return sizes;
}

/// Raise it, and `ABI` in stc/_runtime.py, with any change to the functions below.
int64_t abi() { return 2; }

/// The best target for that device.
std::string targetOf(bool isAmd, int device) {
  return reporting([&] {
    const Driver& driver = Driver::of(isAmd ? Vendor::Amd : Vendor::Nvidia);
    const Driver::OnDevice there(driver, device);
    return std::string(driver.currentGpu().requireTarget().name);
  });
}

/// The code stays loaded for good, since a captured graph may still launch it.
void* load(const ffi::Bytes& json, const ffi::Bytes& code, int device) {
  return reporting([&]() -> void* {
    Manifest manifest = parseManifest(std::string(json));
    const Driver::OnDevice there(driverFor(manifest), device);
    return new LoadedCode(std::move(manifest), code);
  });
}

/// The methods of a Launcher, in the order of its declaration. Those that admit take a list of the
/// sizes first, and a Need comes back as its plan's number.
ffi::Array<ffi::Function> launcher(void* code, int kernel, int deviceType, int device) {
  const auto own =
      std::make_shared<Launcher>(*static_cast<LoadedCode*>(code), kernel,
                                 DLDevice{static_cast<DLDeviceType>(deviceType), device});
  const auto packed = [](auto function) {
    return ffi::Function::FromPacked([=](ffi::PackedArgs arguments, ffi::Any* result) {
      *result = reporting([&] { return function(arguments); });
    });
  };
  return {packed([=](ffi::PackedArgs arguments) {
            const auto [plan, bytes] = own->admitParameters(givenIn(arguments.Slice(1)),
                                                            sizesIn(own->kernel(), arguments[0]));
            return ffi::Array<int64_t>{plan, bytes};
          }),
          packed([=](ffi::PackedArgs arguments) {
            own->admit(givenIn(arguments.Slice(1)), sizesIn(own->kernel(), arguments[0]));
            return nullptr;
          }),
          packed([=](ffi::PackedArgs arguments) {
            const auto need = own->needOf(givenIn(arguments));
            return need ? need->plan : -1;
          }),
          packed([=](ffi::PackedArgs arguments) {
            return own->launch(givenIn(arguments), TVMFFIEnvGetStream(deviceType, device));
          })};
}

}  // namespace

// NOLINTBEGIN
TVM_FFI_DLL_EXPORT_TYPED_FUNC(abi, abi)
TVM_FFI_DLL_EXPORT_TYPED_FUNC(target_of, targetOf)
TVM_FFI_DLL_EXPORT_TYPED_FUNC(load, load)
TVM_FFI_DLL_EXPORT_TYPED_FUNC(launcher, launcher)
// NOLINTEND
