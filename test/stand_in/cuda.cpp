// A stand-in for libcuda.so.1, with the signatures of cuda.h.
#include <cstdio>
#include <new>

#include "test/ptx/executor.h"
#include "test/ptx/fault.h"
#include "test/ptx/tensor_map.h"
#include "test/stand_in/machine.h"

using namespace stand_in;

namespace {

/// A context is the number of its device.
std::array primaryContexts = {0, 1};
thread_local int* currentContext = nullptr;

/// The most shared memory that a block can opt in to.
int sharedBytes() {
  const std::string chip = setting("CHIP");
  if (chip == "sm_75") return 64 << 10;
  if (chip == "sm_80" || chip == "sm_87") return 163 << 10;
  return chip.starts_with("sm_8") || chip.starts_with("sm_12") ? 99 << 10 : 227 << 10;
}

/// What the executor last found, which then stands for the text of every error.
std::string fault;

template <class Call>
int inContext(Call call) {
  fault.clear();
  try {
    return currentContext ? call() : kInvalidContext;
  } catch (const ptx::Fault& found) {
    fault = found.what();
    return kLaunchFailed;
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cuInit(unsigned) { return setting("CHIP").starts_with("sm_") ? kSuccess : kNoDevice; }
int cuGetErrorString(int status, const char** text) {
  return answer(text, fault.empty() ? describe(status) : fault.c_str());
}
int cuDeviceGet(int* device, int ordinal) {
  return ordinal < primaryContexts.size() ? answer(device, ordinal) : kInvalidValue;
}

int cuDeviceGetName(char* name, int size, int) {
  std::snprintf(name, size, "%s", kGpuName);
  return kSuccess;
}

int cuDeviceGetAttribute(int* value, int attribute, int) {
  if (!setting("CHIP").starts_with("sm_")) return kNoDevice;
  const int capability = std::stoi(setting("CHIP").substr(3));
  switch (attribute) {
    // So few that a persistent workgroup has several tiles, even of a small product.
    case 16: return answer(value, 3);
    case 38: return answer(value, kL2Bytes);
    case 75: return answer(value, capability / 10);
    case 76: return answer(value, capability % 10);
    case 97: return answer(value, sharedBytes());
    default: return kInvalidValue;
  }
}

int cuDevicePrimaryCtxRetain(int** context, int device) {
  return answer(context, &primaryContexts.at(device));
}
int cuCtxGetCurrent(int** context) { return answer(context, currentContext); }
int cuCtxSetCurrent(int* context) { return answer(&currentContext, context); }
int cuCtxGetId(const int* context, unsigned long long* id) { return answer(id, *context + 1); }
int cuCtxGetDevice(int* device) {
  return inContext([&] { return answer(device, *currentContext); });
}

int cuModuleLoadDataEx(Module** module, const char* image, unsigned count, const int* options,
                       void** values) {
  const int status = inContext([&] {
    if (const Status status = load(module, image)) return status;
    if (!setting("EXECUTE").empty())
      (*module)->executor = std::make_shared<ptx::Executor>(image, setting("OMIT"));
    return kSuccess;
  });
  if (status && count == 2 && options[0] == 5 && options[1] == 6)
    std::snprintf(static_cast<char*>(values[0]), reinterpret_cast<size_t>(values[1]), "ptxas log");
  return status;
}

int cuModuleLoadData(Module** module, const char* image) {
  return cuModuleLoadDataEx(module, image, 0, nullptr, nullptr);
}
int cuModuleUnload(Module* module) { return unload(module); }
int cuModuleGetFunction(Function** function, Module* module, const char* name) {
  return getFunction(function, module, name, 48 << 10);
}
int cuFuncSetAttribute(Function* function, int attribute, int value) {
  if (attribute != 8 || value > sharedBytes()) return kInvalidValue;
  return answer(&function->dynamicSharedLimit, value);
}

int cuLaunchKernel(Function* function, unsigned gridX, unsigned gridY, unsigned gridZ,
                   unsigned blockX, unsigned blockY, unsigned blockZ, unsigned sharedBytes,
                   void* stream, void** arguments, void**) {
  return inContext([&] {
    const std::array grid = {gridX, gridY, gridZ}, block = {blockX, blockY, blockZ};
    const Status status = launch(*function, grid, block, sharedBytes, stream, arguments);
    if (const auto& executor = function->module.executor; executor && status == kSuccess)
      executor->launch(function->name, {grid, block, sharedBytes}, arguments, contents());
    return status;
  });
}

int cuTensorMapEncodeTiled(void* place, int type, uint32_t rank, uint64_t address,
                           const uint64_t* extents, const uint64_t* strides, const uint32_t* box,
                           const uint32_t* steps, int interleave, int swizzle, int promotion,
                           int fill) {
  return inContext([&] {
    constexpr std::array<uint8_t, 10> kElementBytes = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2};
    ptx::require(reinterpret_cast<uintptr_t>(place) % 64 == 0, "a map needs 64-byte alignment");
    ptx::require(type < kElementBytes.size() && rank >= 1 && rank <= ptx::TensorMap::kMostAxes &&
                     !interleave && swizzle <= 3 && promotion <= 3 && !fill,
                 "this kind of tensor map is not known");
    auto* map = new (place) ptx::TensorMap{.rank = static_cast<uint8_t>(rank),
                                           .elementBytes = kElementBytes[type],
                                           .swizzleSpan = static_cast<uint8_t>(16 << swizzle),
                                           .base = address};
    for (uint32_t axis = 0; axis < rank; ++axis) {
      ptx::require(steps[axis] == 1, "a box with gaps is not known");
      map->extents[axis] = extents[axis];
      map->strides[axis] = axis ? strides[axis - 1] : map->elementBytes;
      map->box[axis] = box[axis];
    }
    map->validate();
    return kSuccess;
  });
}

int cuStreamCreate(uintptr_t* stream, unsigned) { return answer(stream, kStream); }
int cuStreamSynchronize(void*) { return record("synchronize"); }

int cuMemAlloc_v2(uint64_t* address, size_t bytes) {
  return inContext([&] { return allocate(address, bytes); });
}
int cuMemFree_v2(uint64_t address) { return release(address); }
int cuMemsetD8_v2(uint64_t to, unsigned char value, size_t bytes) { return fill(to, value, bytes); }
int cuMemcpyHtoD_v2(uint64_t to, const void* from, size_t bytes) { return upload(to, from, bytes); }
int cuMemcpyDtoH_v2(void* to, uint64_t from, size_t bytes) { return download(to, from, bytes); }
int cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t bytes, void*) {
  return copy(to, from, bytes);
}

int cuEventCreate(Event** event, unsigned) { return answer(event, new Event()); }
int cuEventDestroy_v2(Event* event) {
  delete event;
  return kSuccess;
}
int cuEventRecord(Event* event, void*) { return recordEvent(event); }
int cuEventSynchronize(Event*) { return record("synchronize"); }
int cuEventElapsedTime(float* time, const Event* start, const Event* stop) {
  return answer(time, *stop - *start);
}
}
// NOLINTEND(readability-identifier-naming)
