// `--each-pass`: finds the first pass after which a kernel no longer gives the reference's bits.
#pragma once

#include <optional>

#include "driver/check/bounds.h"
#include "driver/invocation.h"
#include "passes/pipeline.h"

namespace stc {

class Stages {
 public:
  Stages(const Module& module, const std::vector<Pass>& passes);

  /// Names the pass, the result and an element. `expected` is from `boundResults`.
  std::optional<std::string> firstChange(size_t kernel, const Arguments& arguments,
                                         const std::map<std::string, Bounded>& expected) const;

 private:
  /// The IR after a pass.
  struct Stage {
    std::string_view pass;
    Module module;
  };

  std::vector<Stage> stages_;
};

}  // namespace stc
