#include "backend/compile.h"

#include <fmt/core.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/raw_ostream.h>

#include "backend/amdgpu/code_object.h"
#include "backend/codegen/launch.h"
#include "backend/gpu_module.h"
#include "backend/interface.h"
#include "backend/interrupts.h"
#include "backend/lowering/lowering.h"
#include "backend/lowering/variants.h"
#include "backend/machine.h"
#include "backend/matrix/lowering.h"
#include "backend/stamp.h"

namespace stc {
namespace {

struct ScheduledVariant {
  Variant variant;
  Schedule schedule;
};

std::vector<ScheduledVariant> scheduleVariants(const Kernel& kernel, Numerics numerics,
                                               const Target& target, const Choices& choices) {
  std::vector<ScheduledVariant> scheduled;
  std::vector<Variant> variants = variantsOf(kernel);
  matrix::addVariantsByRows(variants);
  for (Variant& variant : variants) {
    Schedule schedule = scheduleKernel(lowerForTarget(variant.kernel, numerics, target),
                                       variant.strides, numerics, target, choices);
    scheduled.push_back({std::move(variant), std::move(schedule)});
  }
  return scheduled;
}

/// No name in a source has a `$`. The stamp, which has one too, keeps each symbol apart from the
/// names that ptxas and the linker reserve.
std::vector<std::string> symbolsFor(const std::string& kernel, size_t launches) {
  if (launches == 1) return {kernel};
  std::vector<std::string> symbols;
  while (symbols.size() < launches)
    symbols.push_back(kernel + "$" + std::to_string(symbols.size()));
  return symbols;
}

/// Only one variant runs, so those of the same name are one buffer.
void addWorkspace(Manifest::Kernel& described, const Buffer& workspace, const Variant& variant) {
  auto buffer = std::ranges::find(described.buffers, workspace.name, &Manifest::Buffer::name);
  if (buffer == described.buffers.end())
    buffer = described.buffers.insert(buffer, {workspace.name, Manifest::Buffer::Role::Workspace});
  buffer->bytes = maxOf(buffer->bytes,
                        variant.inManifestTerms(countOf(workspace.shape) * (workspace.bits / 8)));
  buffer->type = {Element::U8, {buffer->bytes}};
}

void addLaunch(Compiled& compiled, EmittedLaunch emitted, const Variant& variant) {
  Manifest::Kernel& described = compiled.manifest.kernels.back();
  std::vector<Expr*> expressions = {&emitted.fitsGrid.lhs, &emitted.report.workgroups,
                                    &emitted.report.bytesRead, &emitted.report.bytesWritten};
  for (Expr& groups : emitted.report.domains) expressions.push_back(&groups);
  for (Expr& extent : emitted.launch.grid) expressions.push_back(&extent);
  for (Manifest::Argument& argument : emitted.launch.arguments)
    expressions.push_back(&argument.value);
  for (Expr* expr : expressions) *expr = variant.inManifestTerms(*expr);
  emitted.launch.when = variant.when;

  if (emitted.fitsGrid.decided() == false)
    throw Error(fmt::format("one launch of '{}' needs {} workgroups, and the limit is {}",
                            described.name, emitted.fitsGrid.lhs.str(), emitted.fitsGrid.rhs.str()),
                variant.kernel.location,
                "make the tensors smaller, and call the kernel for each part");
  const auto isSame = [&](const Requirement& other) { return other.condition == emitted.fitsGrid; };
  if (emitted.fitsGrid.decided() != true && std::ranges::none_of(described.requirements, isSame))
    described.requirements.push_back(
        {emitted.fitsGrid, "the tensors need more workgroups than one launch can have"});
  described.launches.push_back(std::move(emitted.launch));
  compiled.launches.push_back(std::move(emitted.report));
}

void addKernel(GpuModule& gpu, Kernel kernel, Numerics numerics, const Target& target,
               const Choices& choices) {
  requireWholeBytes(kernel);
  Manifest::Kernel& described =
      gpu.description.manifest.kernels.emplace_back(describeInterface(kernel));
  const std::vector<ScheduledVariant> variants =
      scheduleVariants(kernel, numerics, target, choices);
  size_t launches = 0;
  for (const auto& [variant, schedule] : variants) launches += schedule.launches.size();
  const std::vector<std::string> symbols = symbolsFor(kernel.name, launches);

  for (const auto& [variant, schedule] : variants) {
    std::set<size_t> written;
    for (const Launch& launch : schedule.launches)
      for (const auto& [buffer, count] : launch.writes) written.insert(buffer);
    for (const size_t buffer : written)
      if (schedule.buffers[buffer].kind == Buffer::Kind::Workspace)
        addWorkspace(described, schedule.buffers[buffer], variant);
    const auto own =
        std::span(symbols).subspan(described.launches.size(), schedule.launches.size());
    for (EmittedLaunch& emitted : emitLaunches(*gpu.module, schedule, target, own))
      addLaunch(gpu.description, std::move(emitted), variant);
  }
  const Schedule& first = variants[0].schedule;
  std::ranges::copy(first.warnings, std::back_inserter(gpu.description.warnings));
  for (const Op& op : first.kernel.ops)
    if (op.info().computes() && isStorageFloat(first.kernel.typeOf(op.result()).element))
      gpu.description.narrowOps.emplace(op.location, op.kind);
}

std::string printSchedules(const Module& module, const Target& target, const Choices& choices) {
  std::string text;
  for (Kernel kernel : module.kernels) {
    requireWholeBytes(kernel);
    for (const auto& [variant, schedule] :
         scheduleVariants(kernel, module.numerics, target, choices))
      text += "kernel " + kernel.name + (variant.when ? " when " + variant.when->str() : "") +
              "\n" + printSchedule(schedule);
  }
  return text;
}

}  // namespace

GpuModule buildGpuModule(const Module& module, const Target& target, const Choices& choices) {
  ensure(module.projected, "the backend gets projected IR");
  GpuModule gpu{std::make_unique<llvm::LLVMContext>()};
  gpu.module = createModule(*gpu.context, target);
  gpu.description.manifest = {std::string(target.name), module.numerics};
  for (const Kernel& kernel : module.kernels)
    addKernel(gpu, kernel, module.numerics, target, choices);
  tidy(*gpu.module);
  return gpu;
}

Compiled compileModule(const Module& module, const Target& target, CodeKind kind,
                       const Choices& choices) {
  if (kind == CodeKind::Schedule) return {printSchedules(module, target, choices)};
  GpuModule gpu = buildGpuModule(module, target, choices);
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

}  // namespace stc
