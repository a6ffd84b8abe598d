#include "test/stand_in/machine.h"

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

#include <unistd.h>

namespace stand_in {

namespace {

/// Unless launches run, larger allocations are only pretended, so that a benchmark's gigabytes cost
/// nothing.
constexpr size_t kMaxStoredBytes = 1 << 20;

struct Allocation {
  size_t bytes;
  std::string contents;
};

std::map<uint64_t, Allocation> allocations;
double milliseconds = 0;

template <class... Parts>
std::string words(const Parts&... parts) {
  std::ostringstream line;
  ((line << (line.tellp() > 0 ? " " : "") << parts), ...);
  return line.str();
}

std::string hex(uint64_t value) {
  std::ostringstream text;
  text << "0x" << std::hex << value;
  return text.str();
}

/// Whole, so that `k` is not found in `k$0`. A code object names each kernel's descriptor.
bool hasSymbol(const std::string& image, const std::string& name) {
  if (image.starts_with("\177ELF")) return image.find(name + ".kd" + '\0') != std::string::npos;
  return image.find(".entry " + name + "(") != std::string::npos;
}

/// Logs the call, and passes on the allocation's contents if they are stored.
template <class Action>
Status touch(const char* call, uint64_t address, size_t bytes, Action action) {
  const auto found = allocations.find(address);
  if (found == allocations.end() || bytes > found->second.bytes) return kInvalidValue;
  if (!found->second.contents.empty()) action(found->second.contents.data());
  return record(words(call, hex(address), bytes));
}

}  // namespace

const char* describe(int status) {
  switch (status) {
    case kInvalidValue: return "invalid argument";
    case kNoDevice: return "no device";
    case kInvalidContext: return "invalid device context";
    case kNotFound: return "named symbol not found";
    default: return "launch failure";
  }
}

std::string setting(const char* name) {
  const char* value = std::getenv((std::string("STAND_IN_") + name).c_str());
  return value ? value : "";
}

Status record(const std::string& line) {
  if (const std::string log = setting("LOG"); !log.empty())
    std::ofstream(log, std::ios::app) << line << '\n';
  return line.substr(0, line.find(' ')) == setting("FAIL") ? kLaunchFailed : kSuccess;
}

Status allocate(uint64_t* address, size_t bytes) {
  if (bytes == 0) return kInvalidValue;
  if (const Status status = record(words("allocate", bytes))) return status;
  *address = (allocations.empty() ? 0 : allocations.rbegin()->first) + (uint64_t{1} << 32);
  const bool isStored = bytes <= kMaxStoredBytes || !setting("EXECUTE").empty();
  allocations[*address] = {bytes, std::string(isStored ? bytes : 0, '\0')};
  return kSuccess;
}

Status release(uint64_t address) {
  return allocations.erase(address) ? record(words("free", hex(address))) : kInvalidValue;
}

Status fill(uint64_t address, unsigned char value, size_t bytes) {
  return touch("fill", address, bytes, [&](char* data) { std::memset(data, value, bytes); });
}

Status upload(uint64_t address, const void* source, size_t bytes) {
  return touch("upload", address, bytes, [&](char* data) { std::memcpy(data, source, bytes); });
}

Status download(void* destination, uint64_t address, size_t bytes) {
  return touch("download", address, bytes,
               [&](char* data) { std::memcpy(destination, data, bytes); });
}

Status copy(uint64_t destination, uint64_t source, size_t bytes) {
  if (!allocations.contains(source) || bytes > allocations[source].bytes) return kInvalidValue;
  milliseconds += bytes * 1e-9;
  return touch("copy", destination, bytes,
               [&](char* data) { allocations[source].contents.copy(data, bytes); });
}

std::map<uint64_t, std::span<char>> contents() {
  std::map<uint64_t, std::span<char>> all;
  for (auto& [address, allocation] : allocations) all[address] = allocation.contents;
  return all;
}

Status load(Module** module, std::string image) {
  if (const Status status = record("load")) return status;
  *module = new Module{std::move(image)};
  return kSuccess;
}

Status unload(Module* module) {
  delete module;
  return record("unload");
}

Status getFunction(Function** function, Module* module, const char* name, unsigned sharedLimit) {
  if (!hasSymbol(module->image, name)) return kNotFound;
  *function = &module->functions.emplace_back(Function{*module, name, sharedLimit});
  return kSuccess;
}

Status launch(const Function& function, std::array<unsigned, 3> grid, std::array<unsigned, 3> block,
              unsigned sharedBytes, void* stream, void** arguments) {
  if (!grid[0] || !grid[1] || !grid[2] || sharedBytes > function.dynamicSharedLimit)
    return kInvalidValue;
  static const bool isIdle = !setting("IDLE").empty();
  if (isIdle) return kSuccess;
  while (!setting("HANG").empty() && function.name.starts_with(setting("HANG"))) pause();
  milliseconds += 0.02;
  std::string line =
      words("launch", function.name, "grid", grid[0], grid[1], grid[2], "block", block[0], block[1],
            block[2], "shared", sharedBytes, "stream", reinterpret_cast<uintptr_t>(stream));
  std::istringstream sizes(setting("ARGUMENTS") + setting(("ARGUMENTS_" + function.name).c_str()));
  for (size_t size = 0; sizes >> size; ++arguments) {
    uint64_t value = 0;
    std::memcpy(&value, *arguments, size);
    line += " " + hex(value);
  }
  return record(line);
}

Status recordEvent(Event* event) {
  *event = milliseconds;
  return record("event");
}

}  // namespace stand_in
