// Runs the LLVM module of a target on the CPU, with that chip's intrinsics and waves modelled.
// docs/simulator.md says what it models and what it reports.
#pragma once

#include <memory>

#include "backend/compile.h"
#include "backend/device.h"

namespace stc {

struct GpuModule;

/// `module` has been through the whole pipeline. `launches` gets the reports on its launches.
std::unique_ptr<Device> openSimulator(const Module& module, const Target& target,
                                      const Choices& choices, std::vector<LaunchReport>& launches);

/// Throws Error for anything in the code that is not modelled, or that the chip lacks.
std::unique_ptr<Device> openSimulator(GpuModule code, const Target& target);

}  // namespace stc
