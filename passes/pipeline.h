// The passes by name, and the order in which they run.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "ir/module.h"

namespace stc {

/// A pass with its options. Every pass but truncate-float keeps the module's meaning.
struct Pass {
  std::string_view name;
  std::function<Kernel(Kernel, Numerics)> transform;
  bool projects = false;

  /// Transforms each kernel, and verifies the result.
  Module run(Module module) const;
};

/// What the backend needs to have run.
std::vector<Pass> standardPipeline();

/// These two throw Error. The first reads `a,b{option=x,y}`, the second `f16` or `bf16:add,mul`.
std::vector<Pass> parsePipeline(std::string_view text);
Pass parseTruncateFloat(std::string_view text);

}  // namespace stc
