// The launcher: how code gets onto a GPU through the CUDA or HIP driver. stc's runtime includes it,
// and every header that stc writes has a copy, so it is C99 and C++11 and needs only libc.
// A status is the driver's own CUresult or hipError_t, and `*call` names the function that gave it.
#ifndef STC_RT_LAUNCHER
#define STC_RT_LAUNCHER
// NOLINTBEGIN: the checks are for C++.

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
  int (*init)(unsigned);
  int (*load)(void**, const void*);
  int (*unload)(void*);
  int (*get_function)(void**, void*, const char*);
  int (*launch)(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*,
                void**, void**);
  int (*get_device)(int*);
  // CUDA alone
  int (*get_device_attribute)(int*, int, int);
  int (*get_context)(void**);
  int (*set_context)(void*);
  int (*retain_primary_context)(void**, int);
  int (*get_context_id)(void*, unsigned long long*);
  int (*set_function_attribute)(void*, int, int);
  int (*encode_tensor_map)(void*, int, uint32_t, const void*, const int64_t*, const int64_t*,
                           const uint32_t*, const uint32_t*, int, int, int, int);
} stc_rt_driver;

typedef struct {
  const char* symbol;
  unsigned block[3];
  int shared_bytes;
  // If it is not 0, no more workgroups are launched than this many for each multiprocessor.
  int persistent;
} stc_rt_entry;

typedef struct {
  const void* address;
  int64_t bytes;
  unsigned align;
} stc_rt_buffer;

// A tensor of bytes, from its innermost axis out. `encoded` is the argument that a launch takes.
typedef struct {
  uint64_t encoded[16] __attribute__((aligned(64)));
  const void* address;
  uint32_t rank;
  int64_t extents[5], strides[5];
  uint32_t box[5];
} stc_rt_tensor_map;

// A copy that the process has loaded comes first: the streams of one mean nothing to another.
// After a failure, `dlerror` speaks of the preferred name.
static inline void* stc_rt_open_library(bool is_hip) {
  const char* const hip[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so", NULL};
  const char* const cuda[] = {"libcuda.so.1", NULL};
  const char* const* names = is_hip ? hip : cuda;
  for (int attempt = 0; attempt < 2; ++attempt) {
    for (const char* const* name = names; *name; ++name) {
      void* library = dlopen(*name, attempt == 0 ? RTLD_NOW | RTLD_NOLOAD : RTLD_NOW);
      if (library) return library;
    }
  }
  return dlopen(names[0], RTLD_NOW);
}

static inline bool stc_rt_find(void* library, void* function, const char* name) {
  void* address = dlsym(library, name);
  memcpy(function, &address, sizeof address);
  return address != NULL;
}

// Null, or the name of a function that the library lacks.
static inline const char* stc_rt_bind(stc_rt_driver* d, void* library, bool is_hip) {
  const char* name = NULL;
#define STC_RT_FIND(field, symbol) stc_rt_find(library, (void*)&d->field, name = (symbol))
  const bool found =
      STC_RT_FIND(init, is_hip ? "hipInit" : "cuInit") &&
      STC_RT_FIND(load, is_hip ? "hipModuleLoadData" : "cuModuleLoadData") &&
      STC_RT_FIND(unload, is_hip ? "hipModuleUnload" : "cuModuleUnload") &&
      STC_RT_FIND(get_function, is_hip ? "hipModuleGetFunction" : "cuModuleGetFunction") &&
      STC_RT_FIND(launch, is_hip ? "hipModuleLaunchKernel" : "cuLaunchKernel") &&
      STC_RT_FIND(get_device, is_hip ? "hipGetDevice" : "cuCtxGetDevice") &&
      (is_hip || (STC_RT_FIND(get_device_attribute, "cuDeviceGetAttribute") &&
                  STC_RT_FIND(get_context, "cuCtxGetCurrent") &&
                  STC_RT_FIND(set_context, "cuCtxSetCurrent") &&
                  STC_RT_FIND(retain_primary_context, "cuDevicePrimaryCtxRetain") &&
                  STC_RT_FIND(get_context_id, "cuCtxGetId") &&
                  STC_RT_FIND(set_function_attribute, "cuFuncSetAttribute") &&
                  STC_RT_FIND(encode_tensor_map, "cuTensorMapEncodeTiled")));
#undef STC_RT_FIND
  return found ? NULL : name;
}

// A thread with no CUDA context gets the first device's primary one, as from the CUDA runtime.
static inline int stc_rt_need_context(const stc_rt_driver* d, void** context, const char** call) {
  *call = "cuCtxGetCurrent";
  int status = d->get_context(context);
  if (status || *context) return status;
  *call = "cuDevicePrimaryCtxRetain";
  status = d->retain_primary_context(context, 0);
  if (status) return status;
  *call = "cuCtxSetCurrent";
  return d->set_context(*context);
}

// CUDA's default limit of 48 KiB counts static shared memory too, so any amount may pass it.
static inline int stc_rt_get_function(const stc_rt_driver* d, bool is_hip, void* loaded,
                                      const stc_rt_entry* entry, void** function,
                                      const char** call) {
  enum { STC_RT_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8 };
  *call = is_hip ? "hipModuleGetFunction" : "cuModuleGetFunction";
  const int status = d->get_function(function, loaded, entry->symbol);
  if (status || is_hip || entry->shared_bytes <= 0) return status;
  *call = "cuFuncSetAttribute";
  return d->set_function_attribute(*function, STC_RT_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                   entry->shared_bytes);
}

// The driver refuses an empty tensor, of which no kernel reads a box.
static inline int stc_rt_encode(const stc_rt_driver* d, stc_rt_tensor_map* map) {
  enum { STC_RT_UINT8 = 0, STC_RT_SWIZZLE_128B = 3, STC_RT_L2_PROMOTION_128B = 2 };
  const uint32_t steps[] = {1, 1, 1, 1, 1};
  for (uint32_t axis = 0; axis < map->rank; ++axis)
    if (map->extents[axis] == 0) return 0;
  return d->encode_tensor_map(map->encoded, STC_RT_UINT8, map->rank, map->address, map->extents,
                              map->strides + 1, map->box, steps, 0, STC_RT_SWIZZLE_128B,
                              STC_RT_L2_PROMOTION_128B, 0);
}

static inline bool stc_rt_is_usable(const stc_rt_buffer* buffer) {
  const uintptr_t address = (uintptr_t)buffer->address;
  return buffer->bytes <= 0 || (address && address % buffer->align == 0);
}

// What both vendors allow along an axis of a grid.
static inline int64_t stc_rt_most_workgroups(int axis) { return axis ? UINT16_MAX : INT32_MAX; }

static inline int stc_rt_enqueue(const stc_rt_driver* d, void* function, const stc_rt_entry* entry,
                                 const int64_t grid[3], void* stream, void** arguments) {
  enum { STC_RT_MULTIPROCESSOR_COUNT = 16 };
  int64_t width = grid[0];
  if (entry->persistent > 0 && d->get_device_attribute) {
    int device = 0, units = 0, status = d->get_device(&device);
    if (!status) status = d->get_device_attribute(&units, STC_RT_MULTIPROCESSOR_COUNT, device);
    if (status) return status;
    if (width > (int64_t)units * entry->persistent) width = (int64_t)units * entry->persistent;
  }
  return d->launch(function, (unsigned)width, (unsigned)grid[1], (unsigned)grid[2], entry->block[0],
                   entry->block[1], entry->block[2], (unsigned)entry->shared_bytes, stream,
                   arguments, NULL);
}

// NOLINTEND
#endif  // STC_RT_LAUNCHER
