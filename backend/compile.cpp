#include "backend/compile.h"

#include <llvm/IR/Module.h>

#include "backend/amdgpu/chip.h"
#include "backend/amdgpu/code_object.h"
#include "backend/emit/launch.h"
#include "backend/interface.h"
#include "backend/interrupts.h"
#include "backend/launches.h"
#include "backend/machine.h"
#include "backend/nvptx/chip.h"
#include "backend/runtime/gpu_module.h"
#include "backend/sim/simulator.h"
#include "backend/stamp.h"
#include "backend/tile/passes.h"
#include "backend/tile/text.h"

namespace stc {

GpuModule buildGpuModule(const Module& module, const tile::Program& program) {
  ensure(program.passesRun == tile::allPasses().size(), "the program has been through its passes");
  const Target& target = *program.target;
  GpuModule gpu{std::make_unique<llvm::LLVMContext>()};
  gpu.module = createModule(*gpu.context, target);
  gpu.description.manifest = {std::string(target.name), module.numerics};
  for (const Kernel& kernel : module.kernels) {
    const auto tiled =
        std::ranges::find(program.kernels, kernel.name, &tile::Program::Kernel::name);
    if (tiled == program.kernels.end())
      throw Error("the tile program lacks the kernel '" + kernel.name + "'");
    Kernel interface{kernel.name, kernel.location, kernel.signature, kernel.requirements};
    requireWholeBytes(interface);
    Manifest::Kernel& described =
        gpu.description.manifest.kernels.emplace_back(describeInterface(interface));
    const std::set<std::string> narrow = indexBuffers(kernel);
    addWorkspaces(described, tiled->launches);
    // The iterations of an unrolled loop repeat their launches, which then share a function.
    std::unordered_map<std::string, std::string> symbols;
    for (const tile::Launch& launch : tiled->launches) {
      // No name in a source has a `$`. The stamp, which has one too, keeps each symbol apart from
      // the names that ptxas and the linker reserve.
      const bool isAlone = tiled->launches.size() == 1;
      const auto [known, isNew] = symbols.try_emplace(
          isAlone ? "" : tile::fingerprintOf(launch, target.waveSize),
          kernel.name + (isAlone ? "" : "$" + std::to_string(described.launches.size())));
      const std::string& symbol = known->second;
      gpu.description.launches.push_back(
          describeLaunch(described, launch, symbol, target, kernel.location));
      if (!isNew) continue;
      const std::vector<int64_t> alignments = emitLaunch(
          *gpu.module, launch, target, target.vendor == Vendor::Amd ? makeAmdChip : makeNvidiaChip,
          symbol, launcherOf(launch, target), narrow);
      for (size_t i = 0; i < alignments.size(); ++i)
        for (Manifest::Buffer& buffer : described.buffers)
          if (buffer.name == launch.buffers[i].name)
            buffer.align = std::max<int>(buffer.align, alignments[i]);
    }
  }
  tidy(*gpu.module);
  return gpu;
}

Compiled compileProgram(const Module& module, const tile::Program& program, CodeKind kind) {
  const Target& target = *program.target;
  GpuModule gpu = buildGpuModule(module, program);
  stampSymbols(gpu);
  Compiled& compiled = gpu.description;
  if (kind == CodeKind::Llvm) {
    llvm::raw_string_ostream(compiled.code) << *gpu.module;
  } else if (kind == CodeKind::Assembly || target.vendor == Vendor::Nvidia) {
    compiled.code = emitMachineCode(*gpu.module, target, /*asAssembly=*/true);
  } else {
    const std::string object = emitMachineCode(*gpu.module, target, /*asAssembly=*/false);
    const DeferredInterrupts whileTheLinkerHasFiles;
    compiled.code = amdgpu::link(object);
    amdgpu::readResources(compiled.code, compiled.launches);
  }
  return std::move(compiled);
}

std::unique_ptr<Device> simulateProgram(const Module& module, const tile::Program& program,
                                        std::vector<LaunchReport>& launches) {
  GpuModule code = buildGpuModule(module, program);
  launches = code.description.launches;
  return openSimulator(std::move(code), *program.target);
}

}  // namespace stc
