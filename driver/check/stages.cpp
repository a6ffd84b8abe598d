#include "driver/check/stages.h"

#include <fmt/core.h>

#include "driver/check/verdict.h"

namespace stc {

Stages::Stages(const Module& module, const std::vector<Pass>& passes) {
  for (const Pass& pass : passes)
    stages_.push_back({pass.name, pass.run(stages_.empty() ? module : stages_.back().module)});
}

std::optional<std::string> Stages::firstChange(
    size_t kernel, const Arguments& arguments,
    const std::map<std::string, Bounded>& expected) const {
  for (const auto& [pass, module] : stages_) {
    const Tensors results =
        interpret(module.kernels[kernel], module.numerics, arguments.tensors, arguments.sizes);
    for (const auto& [name, allowed] : expected) {
      // The latitude of the rules is the backend's. A pass has none.
      const Bounded exact{.reference = allowed.reference, .keepsNanBits = allowed.keepsNanBits};
      if (const Verdict verdict = judge(exact, results.at(name)); verdict.wrong != 0)
        return fmt::format("{} changed '{}': {}", pass, name, verdict.worst);
    }
  }
  return std::nullopt;
}

}  // namespace stc
