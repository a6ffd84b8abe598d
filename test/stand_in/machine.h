// What the stand-ins for the CUDA and HIP drivers share: a GPU that records calls.
// The environment sets it up, and is read at each call:
//
//   STAND_IN_CHIP       such as sm_90 or gfx942; the other vendor's stand-in then has no device
//   STAND_IN_LOG        a file that gets one line for each call that does or waits for work
//   STAND_IN_ARGUMENTS  the sizes of a launch's arguments, such as "8 8 4", so as to log them
//   STAND_IN_ARGUMENTS_f  the same, for the function f alone
//   STAND_IN_FAIL       the first word of a line of the log: that call fails
//   STAND_IN_HANG       a launch of a function whose name starts with this never returns
//   STAND_IN_EXECUTE    if set, CUDA's launches run on the PTX executor; otherwise nothing runs
//   STAND_IN_OMIT       the executor leaves out the instructions that start with this
//   STAND_IN_IDLE       if set at the first launch, launches return at once, to time their caller
//
// Time passes only with work: 20 microseconds for a launch, and 1 for each MB that a copy writes.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <span>
#include <string>

namespace ptx {
class Executor;
}

namespace stand_in {

/// Both vendors use these numbers.
enum Status : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kNoDevice = 100,
  kInvalidContext = 201,
  kNotFound = 500,
  kLaunchFailed = 719,
};

constexpr int kL2Bytes = 50 << 20;
constexpr uintptr_t kStream = 7;
constexpr const char* kGpuName = "Stand-in GPU";

const char* describe(int status);
std::string setting(const char* name);
Status record(const std::string& line);

template <class T, class U>
Status answer(T* place, U value) {
  *place = value;
  return kSuccess;
}

/// The nth allocation of those that are live is at n << 32.
Status allocate(uint64_t* address, size_t bytes);
Status release(uint64_t address);
Status fill(uint64_t address, unsigned char value, size_t bytes);
Status upload(uint64_t address, const void* source, size_t bytes);
Status download(void* destination, uint64_t address, size_t bytes);
Status copy(uint64_t destination, uint64_t source, size_t bytes);
/// By address.
std::map<uint64_t, std::span<char>> contents();

struct Module;
struct Function {
  const Module& module;
  std::string name;
  unsigned dynamicSharedLimit;
};

struct Module {
  std::string image;
  std::deque<Function> functions;
  /// Null if nothing runs.
  std::shared_ptr<ptx::Executor> executor;
};

/// `image` is searched for the names of its functions.
Status load(Module** module, std::string image);
Status unload(Module* module);
Status getFunction(Function** function, Module* module, const char* name, unsigned sharedLimit);
Status launch(const Function& function, std::array<unsigned, 3> grid, std::array<unsigned, 3> block,
              unsigned sharedBytes, void* stream, void** arguments);

/// When it was recorded, in milliseconds.
using Event = double;
Status recordEvent(Event* event);

}  // namespace stand_in
