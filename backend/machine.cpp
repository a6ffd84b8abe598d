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

std::unique_ptr<llvm::TargetMachine> machineFor(const Target& target) {
  static std::once_flag once;
  std::call_once(once, initializeLlvm);
  const bool isAmd = target.vendor == Vendor::Amd;
  const llvm::Triple triple(isAmd ? "amdgcn-amd-amdhsa" : "nvptx64-nvidia-cuda");
  std::string error;
  const llvm::Target* backEnd = llvm::TargetRegistry::lookupTarget(triple, error);
  ensure(backEnd != nullptr, error);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  const std::string features = isAmd ? "+wavefrontsize" + std::to_string(target.waveSize)
                                     : "+ptx" + std::to_string(target.ptxVersion);
  return std::unique_ptr<llvm::TargetMachine>(
      backEnd->createTargetMachine(triple, target.name, features, options, llvm::Reloc::PIC_));
}

}  // namespace

std::unique_ptr<llvm::Module> createModule(llvm::LLVMContext& context, const Target& target) {
  static SkipAddressPasses gate;
  context.setOptPassGate(gate);
  context.setDiagnosticHandlerCallBack(throwIfError);
  const auto machine = machineFor(target);
  auto module = std::make_unique<llvm::Module>("stc", context);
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
  // ptxas chooses its own order.
  if (!module.getTargetTriple().isAMDGCN()) return;
  for (llvm::Function& function : module)
    for (llvm::BasicBlock& block : function) sinkArithmetic(block);
}

std::string emitMachineCode(llvm::Module& module, const Target& target, bool asAssembly) {
  const auto machine = machineFor(target);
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
