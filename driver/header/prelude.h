// The part that is the same in every header that stc writes. Names with stc_rt_ are private.
// The headers of one file share the first one's copy, so raise the ABI, in all three places, with
// any change to a type, the launcher's included, or to a function that a kernel's own code calls.
#if defined(STC_LAUNCHER_ABI) && STC_LAUNCHER_ABI != 3
#error \
    "this header has stc's launcher ABI 3 and an earlier one has another; write both with one stc"
#endif
#ifndef STC_LAUNCHER
#define STC_LAUNCHER
#define STC_LAUNCHER_ABI 3

#include <pthread.h>

#include "backend/runtime/launcher.h"

// A positive status is the driver's own CUresult or hipError_t.
enum {
  STC_OK = 0,
  STC_ERROR_SIZES = -1,
  STC_ERROR_ADDRESS = -2,
  STC_ERROR_WORKSPACE = -3,
  STC_ERROR_NO_DRIVER = -4,
  STC_ERROR_TOO_MANY_DEVICES = -5
};

static inline const char* stc_error_string(int status) {
  switch (status) {
    case STC_OK: return "no error";
    case STC_ERROR_SIZES: return "the kernel refuses these sizes";
    case STC_ERROR_ADDRESS: return "a buffer is null or not aligned";
    case STC_ERROR_WORKSPACE: return "the workspace is too small";
    case STC_ERROR_NO_DRIVER: return "there is no driver for CUDA 12 or later, or none for HIP";
    case STC_ERROR_TOO_MANY_DEVICES: return "the code is loaded on too many devices or contexts";
    default: return "the driver failed, and the status is its error code";
  }
}

// Sizes compute as in Python. An overflow or a division by zero gives this value, which spreads.
#define STC_RT_INVALID INT64_MIN
#define STC_RT_OPERATOR(name, fails, value)                        \
  static inline int64_t stc_rt_##name(int64_t a, int64_t b) {      \
    const bool valid = a != STC_RT_INVALID && b != STC_RT_INVALID; \
    return !valid || (fails) ? STC_RT_INVALID : (value);           \
  }
STC_RT_OPERATOR(add, __builtin_add_overflow(a, b, &a), a)
STC_RT_OPERATOR(mul, __builtin_mul_overflow(a, b, &a), a)
STC_RT_OPERATOR(div, b == 0, a / b - (a % b != 0 && (a < 0) != (b < 0)))
STC_RT_OPERATOR(mod, b == 0, a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0))
STC_RT_OPERATOR(min, false, a > b ? b : a)
STC_RT_OPERATOR(max, false, a > b ? a : b)
STC_RT_OPERATOR(eq, false, a == b)
STC_RT_OPERATOR(ne, false, a != b)
STC_RT_OPERATOR(le, false, a <= b)
STC_RT_OPERATOR(ge, false, a >= b)
#undef STC_RT_OPERATOR

enum { STC_RT_MOST_DEVICES = 64 };

// All zero at first. `lock` guards changes; `opened` and `loaded` publish them to readers.
typedef struct {
  int opened, loaded;
  stc_rt_driver driver;
  unsigned long long devices[STC_RT_MOST_DEVICES];
} stc_rt_state;

typedef struct {
  bool is_hip;
  const char* image;
  const stc_rt_entry* entries;
  int entry_count;
  pthread_mutex_t* lock;
  stc_rt_state* state;
  void** functions;  // `entry_count` for each device
} stc_rt_code;

typedef struct {
  int entry;
  int64_t when, grid[3];
  const int64_t* values;  // The arguments that are computed from sizes
  int value_count;
  stc_rt_tensor_map* maps;
  int map_count;
  void** arguments;
} stc_rt_launch;

static inline int stc_rt_open_driver(stc_rt_driver* d, bool is_hip) {
  void* library = stc_rt_open_library(is_hip);
  return library && !stc_rt_bind(d, library, is_hip) ? d->init(0) : (int)STC_ERROR_NO_DRIVER;
}

// A CUDA module belongs to a context, whose id, unlike its address, is new after a device reset.
static inline int stc_rt_current_device(const stc_rt_code* code, unsigned long long* device) {
  const stc_rt_driver* driver = &code->state->driver;
  if (code->is_hip) {
    int ordinal = 0;
    const int hip_status = driver->get_device(&ordinal);
    *device = (unsigned long long)ordinal;
    return hip_status;
  }
  void* context = NULL;
  const char* call = NULL;
  const int status = stc_rt_need_context(driver, &context, &call);
  return status ? status : driver->get_context_id(context, device);
}

static inline int stc_rt_load_functions(const stc_rt_code* code, void** functions) {
  const stc_rt_driver* driver = &code->state->driver;
  void* loaded = NULL;
  int status = driver->load(&loaded, code->image);
  if (status) return status;
  const char* call = NULL;
  for (int i = 0; i < code->entry_count && !status; ++i)
    status =
        stc_rt_get_function(driver, code->is_hip, loaded, &code->entries[i], &functions[i], &call);
  if (status) driver->unload(loaded);
  return status;
}

// Null unless the code is loaded on that device.
static inline void** stc_rt_functions_on(const stc_rt_code* code, unsigned long long device) {
  const int loaded = __atomic_load_n(&code->state->loaded, __ATOMIC_ACQUIRE);
  for (int i = 0; i < loaded; ++i)
    if (code->state->devices[i] == device) return code->functions + i * code->entry_count;
  return NULL;
}

static inline int stc_rt_load_locked(const stc_rt_code* code, unsigned long long* device) {
  stc_rt_state* state = code->state;
  int status = state->opened ? 0 : stc_rt_open_driver(&state->driver, code->is_hip);
  if (status) return status;
  __atomic_store_n(&state->opened, 1, __ATOMIC_RELEASE);
  status = stc_rt_current_device(code, device);
  if (status || stc_rt_functions_on(code, *device)) return status;
  if (state->loaded == STC_RT_MOST_DEVICES) return STC_ERROR_TOO_MANY_DEVICES;
  status = stc_rt_load_functions(code, code->functions + state->loaded * code->entry_count);
  if (status) return status;
  state->devices[state->loaded] = *device;
  __atomic_store_n(&state->loaded, state->loaded + 1, __ATOMIC_RELEASE);
  return STC_OK;
}

// Loads the code on the current device, unless it is there. Only that takes the lock.
static inline int stc_rt_load(const stc_rt_code* code, unsigned long long* device) {
  if (__atomic_load_n(&code->state->opened, __ATOMIC_ACQUIRE) &&
      !stc_rt_current_device(code, device) && stc_rt_functions_on(code, *device))
    return STC_OK;
  pthread_mutex_lock(code->lock);
  const int status = stc_rt_load_locked(code, device);
  pthread_mutex_unlock(code->lock);
  return status;
}

static inline bool stc_rt_is_skipped(const stc_rt_launch* launch) {
  for (int axis = 0; axis < 3; ++axis)
    if (launch->grid[axis] <= 0 && launch->grid[axis] != STC_RT_INVALID) return true;
  return launch->when == 0;
}

static inline bool stc_rt_is_valid(const stc_rt_launch* launch) {
  for (int axis = 0; axis < 3; ++axis)
    if (launch->grid[axis] < 1 || launch->grid[axis] > stc_rt_most_workgroups(axis)) return false;
  for (int i = 0; i < launch->value_count; ++i)
    if (launch->values[i] == STC_RT_INVALID) return false;
  for (int i = 0; i < launch->map_count; ++i)
    for (uint32_t axis = 0; axis < launch->maps[i].rank; ++axis)
      if (launch->maps[i].extents[axis] < 0 || launch->maps[i].strides[axis] < 0) return false;
  return launch->when == 1;
}

// A workspace holds several buffers, each from a multiple of 256 bytes on.
static inline int64_t stc_rt_after(int64_t offset, int64_t bytes) {
  return stc_rt_mul(stc_rt_div(stc_rt_add(stc_rt_add(offset, bytes), 255), 256), 256);
}

static inline void* stc_rt_part(void* workspace, int64_t offset) {
  return workspace ? (char*)workspace + offset : NULL;
}

// Checks everything before it enqueues anything.
static inline int stc_rt_run(const stc_rt_code* code, void* stream, const stc_rt_buffer* buffers,
                             int buffer_count, const stc_rt_launch* launches, int launch_count) {
  for (int i = 0; i < buffer_count; ++i)
    if (!stc_rt_is_usable(&buffers[i])) return STC_ERROR_ADDRESS;
  for (int i = 0; i < launch_count; ++i)
    if (!stc_rt_is_skipped(&launches[i]) && !stc_rt_is_valid(&launches[i])) return STC_ERROR_SIZES;
  unsigned long long device = 0;
  int status = stc_rt_load(code, &device);
  for (int i = 0; i < launch_count; ++i)
    for (int j = 0; j < launches[i].map_count && !status && !stc_rt_is_skipped(&launches[i]); ++j)
      status = stc_rt_encode(&code->state->driver, &launches[i].maps[j]);
  for (int i = 0; i < launch_count && !status; ++i) {
    const stc_rt_launch* launch = &launches[i];
    if (stc_rt_is_skipped(launch)) continue;
    status = stc_rt_enqueue(&code->state->driver, stc_rt_functions_on(code, device)[launch->entry],
                            &code->entries[launch->entry], launch->grid, stream, launch->arguments);
  }
  return status;
}

#endif  // STC_LAUNCHER
