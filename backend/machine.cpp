#include "backend/machine.h"

#include <mutex>

#include <llvm-c/Target.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/OptBisect.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Scalar.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "backend/amdgpu/workarounds.h"
#include "backend/nvptx/ptx_version.h"
#include "backend/nvptx/workarounds.h"
#include "backend/sinking.h"

namespace stc {
namespace {

void initializeLlvm() {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUAsmPrinter();
  LLVMInitializeAMDGPUAsmParser();
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  amdgpu::registerWorkarounds();
  llvm::install_fatal_error_handler([](void*, const char* reason, bool) {
    throw InternalError(std::string("LLVM failed: ") + reason);
  });
  llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { throw std::bad_alloc(); });
}

void throwIfError(const llvm::DiagnosticInfo* diagnostic, void* /*context*/) {
  if (diagnostic->getSeverity() != llvm::DS_Error) return;
  std::string message = "LLVM failed: ";
  llvm::raw_string_ostream stream(message);
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
  throw InternalError(message);
}

/// These two look for addresses that differ by a constant, which the code generator already knows,
/// and take time quadratic in the length of a block.
class SkipAddressPasses : public llvm::OptPassGate {
  bool isEnabled() const override { return true; }
  bool shouldRunPass(llvm::StringRef name, llvm::StringRef /*unit*/) const override {
    return name != "Straight line strength reduction" && name != "Nary reassociation";
  }
};

std::unique_ptr<llvm::TargetMachine> machineFor(const Target& target, const llvm::Module& module) {
  static std::once_flag once;
  std::call_once(once, initializeLlvm);
  const bool isAmd = target.vendor == Vendor::Amd;
  const llvm::Triple triple(isAmd ? "amdgcn-amd-amdhsa" : "nvptx64-nvidia-cuda");
  std::string error;
  const llvm::Target* backEnd = llvm::TargetRegistry::lookupTarget(triple, error);
  ensure(backEnd != nullptr, error);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  const std::string features =
      isAmd ? "+wavefrontsize" + std::to_string(target.waveSize) + amdgpu::kFeaturesTurnedOff
            : "+ptx" + std::to_string(nvptx::lowestPtxVersion(module, target));
  return std::unique_ptr<llvm::TargetMachine>(
      backEnd->createTargetMachine(triple, target.name, features, options, llvm::Reloc::PIC_));
}

}  // namespace

std::unique_ptr<llvm::Module> createModule(llvm::LLVMContext& context, const Target& target) {
  static SkipAddressPasses gate;
  context.setOptPassGate(gate);
  context.setDiagnosticHandlerCallBack(throwIfError);
  auto module = std::make_unique<llvm::Module>("stc", context);
  const auto machine = machineFor(target, *module);
  module->setTargetTriple(machine->getTargetTriple());
  module->setDataLayout(machine->createDataLayout());
  if (target.vendor == Vendor::Amd)
    module->addModuleFlag(llvm::Module::Error, "amdhsa_code_object_version", 500);
  return module;
}

void tidy(llvm::Module& module) {
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (llvm::verifyModule(module, &stream))
    throw InternalError("the generated LLVM IR is invalid: " + problems);
  for (llvm::Function& function : module)
    for (llvm::BasicBlock& block : llvm::make_early_inc_range(function))
      llvm::MergeBlockIntoPredecessor(&block);
  llvm::legacy::PassManager passes;
  passes.add(llvm::createDeadCodeEliminationPass());
  passes.add(llvm::createEarlyCSEPass());
  passes.add(llvm::createDeadCodeEliminationPass());
  passes.run(module);
  for (llvm::Function& function : module) {
    // ptxas chooses its own order.
    if (module.getTargetTriple().isAMDGCN())
      for (llvm::BasicBlock& block : function) sinkArithmetic(block);
    else if (!function.isDeclaration())
      nvptx::avoidPtxasFaults(function);
  }
}

std::string emitMachineCode(llvm::Module& module, const Target& target, bool asAssembly) {
  const auto machine = machineFor(target, module);
  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  llvm::legacy::PassManager passes;
  const auto kind =
      asAssembly ? llvm::CodeGenFileType::AssemblyFile : llvm::CodeGenFileType::ObjectFile;
  ensure(!machine->addPassesToEmitFile(passes, stream, nullptr, kind),
         "the back end emits this kind of file");
  passes.run(module);
  return std::string(code);
}

}  // namespace stc
