#include "backend/stamp.h"

#include <fmt/core.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/xxhash.h>

#include "backend/runtime/gpu_module.h"

namespace stc {

void stampSymbols(GpuModule& gpu) {
  Compiled& compiled = gpu.description;
  // The code is left out: two programs with the same manifest are launched in the same way.
  const auto hash = static_cast<uint32_t>(llvm::xxh3_64bits(toJson(compiled.manifest)));
  const std::string stamp = fmt::format("${:08x}", hash);
  for (llvm::Function& function : *gpu.module)
    if (!function.isDeclaration()) function.setName(function.getName() + stamp);
  for (Manifest::Kernel& kernel : compiled.manifest.kernels)
    for (Manifest::Launch& launch : kernel.launches) launch.symbol += stamp;
  for (LaunchReport& report : compiled.launches) report.symbol += stamp;
}

}  // namespace stc
