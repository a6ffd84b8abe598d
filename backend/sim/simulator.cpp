#include "backend/sim/simulator.h"

#include <fmt/core.h>
#include <llvm/IR/Module.h>

#include "backend/runtime/dispatch.h"
#include "backend/runtime/gpu_module.h"
#include "backend/sim/jit.h"
#include "backend/sim/retarget.h"
#include "backend/sim/workgroup.h"

namespace stc {
namespace {

using namespace sim;

class Simulator final : public Device {
 public:
  Simulator(GpuModule code, const Target& target)
      : target_(target), manifest_(std::move(code.description.manifest)) {
    programs_ = retarget(*code.module, manifest_, target);
    jit_.add(std::move(code.module), std::move(code.context));
    for (auto& [symbol, program] : programs_) program.entry = jit_.entry(entryName(symbol));
  }

  const Manifest& manifest() const override { return manifest_; }

  std::vector<Dispatch> run(const Manifest::Kernel& kernel, Invocation& invocation) override {
    std::vector<Dispatch> dispatches = planDispatches(kernel, invocation.sizes);
    Memory memory;
    std::vector<uint64_t> addresses;
    for (const Manifest::Buffer& buffer : kernel.buffers) {
      const bool isWorkspace = buffer.role == Manifest::Buffer::Role::Workspace;
      addresses.push_back(memory.addBuffer(
          buffer, invocation.sizes, isWorkspace ? nullptr : hostBuffer(buffer, invocation).data()));
    }
    for (const auto& [launch, grid] : dispatches) {
      Program& program = programs_.at(launch->symbol);
      ArgumentValues arguments(kernel, *launch, invocation.sizes);
      arguments.fill(scalarsInOrder(kernel, invocation.scalars), addresses);
      Workgroup workgroup(target_, *launch, program, memory, arguments.words);
      std::array<uint32_t, 3> own{};
      std::ranges::copy(grid, own.begin());
      // So that even in a small product, a persistent workgroup has several tiles.
      if (launch->persistent > 0) own[0] = (own[0] + 2) / 3;
      for (uint32_t z = 0; z < own[2]; ++z)
        for (uint32_t y = 0; y < own[1]; ++y)
          for (uint32_t x = 0; x < own[0]; ++x) workgroup.run({x, y, z}, own);
    }
    try {
      memory.checkOutputsWritten();
    } catch (const Fault& fault) {
      throw Error(fmt::format("simulator: kernel '{}': {}", kernel.name, fault.what()));
    }
    invocation.counts = memory.counts();
    invocation.counts.launches = std::ssize(dispatches);
    return dispatches;
  }

 private:
  const Target& target_;
  Manifest manifest_;
  Programs programs_;
  Jit jit_;
};

}  // namespace

std::unique_ptr<Device> openSimulator(GpuModule code, const Target& target) {
  return std::make_unique<Simulator>(std::move(code), target);
}

}  // namespace stc
