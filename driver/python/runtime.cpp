// The runtime behind a C interface, for stc/_runtime.py. A function that can fail returns null, or
// a message that stays valid until the thread's next failure.
#include "backend/runtime/loaded_code.h"
#include "ir/codec.h"

namespace {

using namespace stc;

template <class Action>
const char* failureOf(Action action) {
  thread_local std::string message;
  try {
    action();
    return nullptr;
  } catch (const Error& error) {
    const std::string& fix = error.diagnostics()[0].fix;
    message = error.what() + (fix.empty() ? "" : "; " + fix);
  } catch (const std::exception& error) {
    message = error.what();
  }
  return message.c_str();
}

}  // namespace

extern "C" {

/// Raise it, and `ABI` in stc/_runtime.py, with any change to the functions below.
int stcAbi() { return 1; }

/// The best target for the calling thread's current device.
const char* stcCurrentTarget(bool isAmd, const char** name) {
  return failureOf([&] {
    const GpuInfo gpu = Driver::of(isAmd ? Vendor::Amd : Vendor::Nvidia).currentGpu();
    *name = gpu.requireTarget().name.data();
  });
}

/// The code stays loaded for good, since a captured graph may still launch it.
const char* stcLoad(const char* json, const char* code, size_t size, const LoadedCode** loaded) {
  return failureOf([&] {
    Manifest manifest = parseManifest(json);
    driverFor(manifest).activate();
    *loaded = new LoadedCode(std::move(manifest), {code, size});
  });
}

/// `words` has the kernel's sizes, its scalars' codes and its buffers' addresses, in that order.
const char* stcLaunch(const LoadedCode* code, size_t index, const uint64_t* words, Stream stream) {
  return failureOf([&] {
    const Manifest::Kernel& kernel = code->manifest().kernels.at(index);
    Bindings sizes;
    ScalarCodes scalars;
    for (const std::string& size : kernel.sizes) sizes[size] = static_cast<int64_t>(*words++);
    for (const Manifest::Scalar& scalar : kernel.scalars) scalars[scalar.name] = *words++;
    code->driver().activate();
    code->launch(kernel, sizes, scalars, {words, kernel.buffers.size()}, stream);
  });
}

/// The cast of a number to a float type.
const char* stcEncode(const char* type, double value, uint64_t* code) {
  return failureOf([&] { *code = encode(elementNamed(type).value(), value); });
}
}
