// The command line, parsed. Only command_line.cpp sees CLI11, which is slow to compile.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "backend/target/choices.h"
#include "backend/target/target.h"
#include "ir/expr.h"
#include "passes/pipeline.h"

namespace stc {

/// The command line makes no sense: exit status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class EmitKind : uint8_t { Object, Assembly, Llvm, Tile, Schedule, Ir, Header, Interface };
enum class DeviceKind : uint8_t { Reference, Simulator, Gpu };

struct Options {
  std::string file;
  std::string output;
  /// Null if none was named.
  const Target* target = nullptr;
  std::optional<Numerics> numerics;
  std::map<std::string, std::string, std::less<>> defines;
  /// Of `--truncate-float`.
  std::optional<Pass> truncation;
  Choices choices;

  bool printAfterAll = false;
  std::string printAfter, printBefore;
  bool timePasses = false;

  // compile, tune
  std::optional<Bindings> at;
  // compile
  EmitKind emit = EmitKind::Object;
  bool explain = false;
  std::string depfile;
  std::string prefix = "stc";
  // opt
  std::vector<Pass> passes;
  // run, check, bench
  std::string kernel;
  std::optional<DeviceKind> device;
  std::vector<std::string> inputs;
  uint64_t seed = 0;
  // run
  std::string counts, calls;

  // check
  std::optional<int64_t> elements;
  bool eachPass = false;
};

}  // namespace stc
