#include "backend/emit/launch.h"

#include <set>

#include <llvm/IR/Module.h>

#include "backend/emit/ops.h"
#include "backend/runtime/gpu_module.h"
#include "backend/tile/derived_sizes.h"

namespace stc::tile {
namespace {

constexpr int kBufferAlignment = 16;

class LaunchEmitter {
 public:
  LaunchEmitter(llvm::Module& module, const Launch& launch, const Target& target,
                ChipMaker makeChip, const std::set<std::string>& narrow)
      : module_(module),
        launch_(launch),
        narrow_(narrow),
        emit_(module.getContext()),
        chip_(makeChip(emit_, target)) {
    for (const Buffer& buffer : launch.buffers)
      alignments_.push_back(std::max(bitsOf(buffer.type.element) / 8, 1));
    for (const Domain& domain : launch.domains) walk(domain.body, [&](const Op& op) { note(op); });
  }

  std::vector<int64_t> run(const std::string& symbol, const Launcher& launcher) {
    declareFunction(symbol);
    if (const int bytes = launch_.sharedBytes()) allocateShared(bytes, launcher.hasDynamicShared);
    llvm::Value* group = chip_->groupId(0);
    if (launcher.wraps)
      group = emit_.CreateAdd(emit_.CreateMul(chip_->groupId(1), emit_.getInt32(launcher.width)),
                              group);
    dispatch(group, launcher.wraps);
    emit_.CreateRetVoid();
    chip_->finish(*emit_.GetInsertBlock()->getParent());
    // LLVM widens accesses as far as this allows.
    for (size_t number = 0; number < alignments_.size(); ++number)
      if (auto* argument = llvm::dyn_cast<llvm::Argument>(arguments_.buffers[number].base);
          argument && argument->getType()->isPointerTy())
        argument->addAttr(llvm::Attribute::getWithAlignment(emit_.getContext(),
                                                            llvm::Align(alignments_[number])));
    return alignments_;
  }

 private:
  void note(const Op& op) {
    if (op.global) (op.kind == Kind::Store ? written_ : read_).insert(op.global->buffer);
    if (op.global && op.repeats != Repeats::Last) scattered_.insert(op.global->buffer);
    usesMfma_ |= op.instruction && op.instruction->family == Family::Mfma;
  }

  llvm::Value* constant(const Tensor& contents) {
    llvm::Constant* bytes = llvm::ConstantDataArray::get(module_.getContext(), contents.bytes);
    // The launches of a kernel share constants, and LLVM keeps equal ones as one object.
    for (llvm::GlobalVariable& other : module_.globals())
      if (other.hasInitializer() && other.getInitializer() == bytes) return &other;
    auto* global = new llvm::GlobalVariable(
        module_, bytes->getType(), true, llvm::GlobalValue::InternalLinkage, bytes, "$constant",
        nullptr, llvm::GlobalValue::NotThreadLocal, kGlobalMemory);
    global->setAlignment(llvm::Align(kBufferAlignment));
    return global;
  }

  void allocateShared(int bytes, bool isDynamic) {
    arguments_.shared = isDynamic ? module_.getNamedGlobal("$tiles") : nullptr;
    if (arguments_.shared) return;
    llvm::Type* type = llvm::ArrayType::get(emit_.getInt8Ty(), isDynamic ? 0 : bytes);
    auto* global = new llvm::GlobalVariable(
        module_, type, false,
        isDynamic ? llvm::GlobalValue::ExternalLinkage : llvm::GlobalValue::InternalLinkage,
        isDynamic ? nullptr : llvm::PoisonValue::get(type), isDynamic ? "$tiles" : "$shared",
        nullptr, llvm::GlobalValue::NotThreadLocal, kSharedMemory);
    global->setAlignment(llvm::Align(bytes < kSwizzleBytes ? kBufferAlignment : kSwizzleBytes));
    arguments_.shared = global;
  }

  void declareFunction(const std::string& symbol) {
    std::vector<llvm::Type*> types;
    for (const auto& [role, name, type, isStrided, contents] : launch_.buffers) {
      if (role == Buffer::Role::Constant) continue;
      types.push_back(role != Buffer::Role::Scalar ? emit_.getPtrTy(kGlobalMemory)
                      : type.element == Element::F32
                          ? emit_.getFloatTy()
                          : emit_.getIntNTy(std::max(bitsOf(type.element), 8)));
    }
    const std::vector<Expr> derived = derivedSizes(launch_);
    types.insert(types.end(), launch_.sizes.size() + derived.size(), emit_.getInt64Ty());
    const std::vector<MappedBuffer> maps = launch_.maps();
    types.insert(types.end(), maps.size(), emit_.getPtrTy());
    auto* function =
        llvm::Function::Create(llvm::FunctionType::get(emit_.getVoidTy(), types, false),
                               llvm::GlobalValue::ExternalLinkage, symbol, module_);
    function->setDoesNotThrow();
    chip_->markAsKernel(*function, launch_.allThreads());
    // With a choice, LLVM copies accumulators between AMD's two register files.
    if (usesMfma_) function->addFnAttr("amdgpu-agpr-alloc", "0");
    // What `setmaxnreg` hands on must be what the threads started with.
    if (const auto split = registerSplitOf(launch_))
      function->addFnAttr("nvvm.maxnreg", std::to_string(split->initial));
    else if (launch_.residents > 0)
      function->addFnAttr("nvvm.minctasm", std::to_string(launch_.residents));

    llvm::Argument* argument = function->arg_begin();
    for (int number = 0; const Buffer& buffer : launch_.buffers) {
      if (!buffer.contents) describe(*argument, number);
      arguments_.buffers.push_back(
          regionOf(number++, buffer.contents ? constant(*buffer.contents) : argument++));
    }
    for (const auto& [name, value] : launch_.sizes) arguments_.sizes[Expr::size(name)] = argument++;
    for (const Expr& size : derived) arguments_.sizes[size] = argument++;
    for (const MappedBuffer& map : maps) {
      chip_->asyncUnit().markAsMap(*argument);
      alignments_[map.buffer] = kBufferAlignment;
      arguments_.maps.emplace_back(map, argument++);
    }
    emit_.SetInsertPoint(llvm::BasicBlock::Create(emit_.getContext(), "", function));
  }

  Memory::Region regionOf(int number, llvm::Value* base) {
    const Buffer& buffer = launch_.buffers[number];
    const int bits = bitsOf(buffer.type.element);
    Memory::Region region{.base = base, .bits = bits, .widest = &alignments_[number]};
    if (written_.contains(number)) return region;
    const Expr unbroken = buffer.isStrided ? buffer.type.shape.back() : buffer.type.count();
    region.isInvariant = true;
    region.spareBytes = powerOfTwoFactor(unbroken * bits, 8 * kBufferAlignment) / 8;
    if (narrow_.contains(buffer.name)) region.widestAllowed = bits / 8;
    return region;
  }

  void describe(llvm::Argument& argument, int number) {
    argument.setName(launch_.buffers[number].name);
    if (!argument.getType()->isPointerTy()) return;
    llvm::AttrBuilder attributes(emit_.getContext());
    // With noalias, LLVM may move an access across a barrier, so a buffer that threads share has
    // none.
    if (!read_.contains(number) || !written_.contains(number))
      attributes.addAttribute(llvm::Attribute::NoAlias);
    if (!written_.contains(number)) attributes.addAttribute(llvm::Attribute::ReadOnly);
    if (scattered_.contains(number)) attributes.addAttribute(kScatteredAttribute);
    argument.addAttrs(attributes);
  }

  void emitDomain(const Domain& domain, llvm::Value* group) {
    Thread thread(emit_, *chip_, launch_, arguments_, domain, group);
    emitOps(thread, domain.body);
  }

  void dispatch(llvm::Value* group, bool hasSpareGroups) {
    for (const Domain& domain : launch_.domains) {
      if (&domain == &launch_.domains.back() && !hasSpareGroups) return emitDomain(domain, group);
      llvm::Value* count =
          Indices(emit_, arguments_.sizes).emit(domain.groups * domain.isUsed, group->getType());
      llvm::BasicBlock *own = emit_.newBlock(), *others = emit_.newBlock();
      emit_.CreateCondBr(emit_.CreateICmpULT(group, count), own, others);
      emit_.SetInsertPoint(own);
      emitDomain(domain, group);
      emit_.CreateRetVoid();
      emit_.SetInsertPoint(others);
      group = emit_.CreateSub(group, count);
    }
  }

  llvm::Module& module_;
  const Launch& launch_;
  const std::set<std::string>& narrow_;
  std::vector<int64_t> alignments_;
  Emitter emit_;
  std::unique_ptr<Chip> chip_;
  Arguments arguments_;
  std::set<int> read_, written_, scattered_;
  bool usesMfma_ = false;
};

}  // namespace
}  // namespace stc::tile

std::vector<int64_t> stc::emitLaunch(llvm::Module& module, const tile::Launch& launch,
                                     const Target& target, ChipMaker makeChip,
                                     const std::string& symbol, const Launcher& launcher,
                                     const std::set<std::string>& narrow) {
  return tile::LaunchEmitter(module, launch, target, makeChip, narrow).run(symbol, launcher);
}
