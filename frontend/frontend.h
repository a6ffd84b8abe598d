// From `.st` source to IR.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "ir/module.h"

namespace stc {

struct FrontendOptions {
  Numerics numerics = Numerics::Promote;
  /// Only recorded in the module.
  std::string target;
  /// What the alias `fp8` means on that target.
  Element fp8 = Element::F8E4M3FN;
  /// From `-D NAME=VALUE`.
  std::map<std::string, std::string, std::less<>> defines;
  /// These serve `import` and `load`, given a path from the program's folder. They throw Error.
  std::function<SourceFile(const std::string& path)> read;
  std::function<Tensor(const std::string& path, const std::string& key)> load;
};

/// Throws Error with every fault that it found.
Module compileSource(const SourceFile& source, const FrontendOptions& options);

}  // namespace stc
