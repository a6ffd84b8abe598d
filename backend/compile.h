// The backend's entry point. It takes a module that has been through the whole pipeline.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "backend/choices.h"
#include "backend/manifest.h"
#include "backend/target.h"
#include "ir/module.h"

namespace stc {

enum class CodeKind : uint8_t {
  Object,    ///< A linked code object, or PTX.
  Assembly,  ///< AMDGPU assembly, or PTX.
  Llvm,
  Schedule,
};

/// What one launch costs, for `--explain`.
struct LaunchReport {
  std::string symbol;
  Expr workgroups;
  /// Of global memory, counting each element that it touches once.
  Expr bytesRead, bytesWritten;
  int sharedBytes = 0;
  /// For each thread. Known only for an AMD Object: with PTX, the driver allocates them.
  std::optional<int> registers, scratchBytes;
  /// How it does each `@`.
  std::vector<std::string> products;
  /// The workgroups of each of its domains, which are separate code. At given sizes some have none.
  std::vector<Expr> domains;
};

struct Compiled {
  std::string code;
  Manifest manifest;
  std::vector<LaunchReport> launches;
  std::vector<Diagnostic> warnings;
  /// The ops that run as 16-bit instructions, with no conversion on either side.
  std::set<std::pair<Location, OpKind>> narrowOps;
};

Compiled compileModule(const Module& module, const Target& target, CodeKind kind,
                       const Choices& choices = {});

}  // namespace stc
