#include "backend/codegen/launch.h"

#include <fmt/core.h>
#include <llvm/IR/Module.h>

#include "backend/codegen/domain.h"
#include "backend/gpu_module.h"

namespace stc {
namespace {

/// A workgroup's number is an i32. Even at 256 elements each, this many cover half a terabyte.
constexpr int64_t kMostGroups = INT32_MAX;
/// In 4 KiB.
constexpr size_t kMostArguments = 512;

/// NVIDIA counts up to 2^31 - 1 workgroups along x, and AMD up to 2^32 - 1 threads.
int64_t mostGroupsInX(const Target& target, int threads) {
  return target.vendor == Vendor::Nvidia ? kMostGroups : (int64_t{1} << 31) / threads;
}

void forEachDomain(const Stage& stage, llvm::function_ref<void(const Domain&)> visit) {
  for (const Domain& domain : stage.domains) visit(domain);
  for (const Stage& step : stage.body) forEachDomain(step, visit);
}

/// What the launches of one schedule share.
struct KernelContext {
  llvm::Module& module;
  const Schedule& schedule;
  const Target& target;
  LoopNest loops{schedule.kernel};
  FactTable facts{schedule.kernel};
  std::map<size_t, llvm::GlobalVariable*> constants;

  llvm::Value* constant(size_t buffer) {
    llvm::GlobalVariable*& global = constants[buffer];
    if (global) return global;
    llvm::Constant* bytes =
        llvm::ConstantDataArray::get(module.getContext(), schedule.buffers[buffer].contents->bytes);
    // Variants of a kernel have the same constants, and LLVM keeps equal ones as one object.
    for (llvm::GlobalVariable& other : module.globals())
      if (other.hasInitializer() && other.getInitializer() == bytes) return global = &other;
    global = new llvm::GlobalVariable(module, bytes->getType(), true,
                                      llvm::GlobalValue::InternalLinkage, bytes, "$constant",
                                      nullptr, llvm::GlobalValue::NotThreadLocal, kGlobalMemory);
    global->setAlignment(llvm::Align(16));
    return global;
  }
};

class LaunchEmitter {
 public:
  LaunchEmitter(KernelContext& kernel, const Launch& launch)
      : kernel_(kernel),
        schedule_(kernel.schedule),
        launch_(launch),
        emit_(kernel.module.getContext()),
        chip_(kernel.target.vendor == Vendor::Amd ? makeAmdChip(emit_, kernel.target)
                                                  : makeNvidiaChip(emit_, kernel.target)),
        context_{schedule_, kernel.loops, kernel.facts, launch, emit_, *chip_} {}

  EmittedLaunch run(const std::string& symbol) {
    const Expr groups = launch_.groups();
    const int64_t width = mostGroupsInX(kernel_.target, launch_.threads);
    const bool needsY = width < kMostGroups && !provablyAtMost(groups, width);
    EmittedLaunch result{{symbol,
                          {minOf(groups, width), needsY ? ceilDiv(groups, width) : 1, 1},
                          {launch_.threads, 1, 1}},
                         {symbol, groups, bytesOf(launch_.reads), bytesOf(launch_.writes)},
                         {groups, Condition::Relation::AtMost, kMostGroups}};
    declareFunction(result.launch);
    int tiles = 0;
    forEachDomain(launch_.stage, [&](const Domain& domain) {
      tiles = std::max(tiles, tileBytes(schedule_, domain));
      result.report.domains.push_back(domain.launchedGroups(launch_.threads));
      if (domain.product) result.report.products.push_back(domain.product->str());
    });
    if (tiles) allocateTiles(tiles, result.launch);

    if (launch_.stage.loop) {
      emitInOneGroup(launch_.stage);
    } else {
      llvm::Value* group = chip_->groupId(0);
      if (needsY)
        group = emit_.CreateAdd(emit_.CreateMul(chip_->groupId(1), emit_.getInt32(width)), group);
      dispatch(group, needsY);
    }
    emit_.CreateRetVoid();
    result.report.sharedBytes = context_.sharedBytes;
    return result;
  }

 private:
  Expr bytesOf(const std::map<size_t, Expr>& counts) const {
    Expr bytes = 0;
    for (const auto& [buffer, count] : counts)
      if (schedule_.buffers[buffer].kind != Buffer::Kind::Scalar)
        bytes = bytes + ceilDiv(count * schedule_.buffers[buffer].bits, 8);
    return bytes;
  }

  /// NVIDIA gives more than 48 KiB only as dynamic shared memory. wgmma needs the alignment.
  void allocateTiles(int bytes, Manifest::Launch& described) {
    constexpr int kMostStaticBytes = 40 << 10, kAlignment = 1024;
    if (kernel_.target.vendor == Vendor::Amd || bytes <= kMostStaticBytes) {
      context_.tiles = context_.allocateShared(bytes);
      return;
    }
    context_.sharedBytes += described.dynamicSharedBytes = bytes;
    llvm::Type* type = llvm::ArrayType::get(emit_.getInt8Ty(), 0);
    context_.tiles = kernel_.module.getOrInsertGlobal("$tiles", type, [&] {
      auto* global = new llvm::GlobalVariable(
          kernel_.module, type, false, llvm::GlobalValue::ExternalLinkage, nullptr, "$tiles",
          nullptr, llvm::GlobalValue::NotThreadLocal, kSharedMemory);
      global->setAlignment(llvm::Align(kAlignment));
      return global;
    });
  }

  /// The buffers and scalars that it uses, in the signature's order, and then every size.
  void declareFunction(Manifest::Launch& described) {
    using Kind = Manifest::Argument::Kind;
    std::set<size_t> used;
    for (const auto* counts : {&launch_.reads, &launch_.writes})
      for (const auto& [buffer, count] : *counts) used.insert(buffer);
    std::vector<llvm::Type*> types;
    std::vector<size_t> passed;
    for (const size_t number : used) {
      const Buffer& buffer = schedule_.buffers[number];
      if (buffer.kind == Buffer::Kind::Constant) {
        context_.buffers[number] = kernel_.constant(number);
        continue;
      }
      passed.push_back(number);
      if (buffer.kind == Buffer::Kind::Scalar) {
        const Element element =
            std::ranges::find(schedule_.kernel.signature, buffer.name, &Parameter::name)
                ->type.element;
        described.arguments.push_back({Kind::Scalar, buffer.name, element});
        types.push_back(element == Element::F32 ? emit_.getFloatTy()
                                                : emit_.getIntNTy(std::max(buffer.bits, 8)));
      } else {
        described.arguments.push_back({Kind::Buffer, buffer.name});
        types.push_back(emit_.getPtrTy(kGlobalMemory));
      }
    }
    std::vector<std::string> sizes = schedule_.kernel.sizeNames();
    for (const size_t number : used) {
      std::set<std::string> strides;
      for (const Expr& stride : schedule_.buffers[number].strides) stride.collectNames(strides);
      sizes.insert(sizes.end(), strides.begin(), strides.end());
    }
    for (const std::string& size : sizes)
      described.arguments.push_back({.kind = Kind::Value, .value = Expr::size(size)});
    types.resize(described.arguments.size(), emit_.getInt64Ty());
    if (types.size() > kMostArguments)
      throw Error(
          fmt::format(
              "one launch of '{}' needs {} buffers, scalars and sizes, and the drivers take {}",
              schedule_.kernel.name, types.size(), kMostArguments),
          schedule_.kernel.location);

    auto* function = llvm::Function::Create(
        llvm::FunctionType::get(emit_.getVoidTy(), types, false),
        llvm::GlobalValue::ExternalLinkage, described.symbol, kernel_.module);
    function->setDoesNotThrow();
    chip_->markAsKernel(*function, launch_.threads);
    for (size_t i = 0; i < passed.size(); ++i) describeBuffer(*function->getArg(i), passed[i]);
    for (size_t i = 0; i < sizes.size(); ++i)
      context_.sizes[sizes[i]] = function->getArg(passed.size() + i);
    emit_.SetInsertPoint(llvm::BasicBlock::Create(emit_.getContext(), "", function));
  }

  void describeBuffer(llvm::Argument& argument, size_t number) {
    context_.buffers[number] = &argument;
    argument.setName(schedule_.buffers[number].name);
    if (!argument.getType()->isPointerTy()) return;
    llvm::AttrBuilder attributes(emit_.getContext());
    attributes.addAlignmentAttr(16);
    // With noalias, LLVM may move an access across a barrier, so a buffer that threads share has
    // none.
    const bool isRead = launch_.reads.contains(number), isWritten = launch_.writes.contains(number);
    if (!isRead || !isWritten) attributes.addAttribute(llvm::Attribute::NoAlias);
    if (!isWritten) attributes.addAttribute(llvm::Attribute::ReadOnly);
    forEachDomain(launch_.stage, [&](const Domain& domain) {
      for (const Store& store : domain.stores)
        if (store.buffer == number && store.repeats(schedule_.kernel) != Repeats::Never)
          attributes.addAttribute(kScatteredAttribute);
    });
    argument.addAttrs(attributes);
  }

  llvm::Value* emitSize(const Expr& size) {
    Scopes scopes(emit_, context_.sizes);
    llvm::Value* value = scopes.emit(size, emit_.getInt64Ty());
    scopes.finish();
    return value;
  }

  /// The domains take consecutive ranges of workgroups.
  void dispatch(llvm::Value* group, bool hasSpareGroups) {
    for (const Domain& domain : launch_.stage.domains) {
      llvm::Value* count =
          emit_.CreateTrunc(emitSize(domain.launchedGroups(launch_.threads)), group->getType());
      const bool isCertain = &domain == &launch_.stage.domains.back() && !hasSpareGroups;
      if (isCertain) return emitDomain(context_, domain, group);
      llvm::BasicBlock *own = emit_.newBlock(), *others = emit_.newBlock();
      emit_.CreateCondBr(emit_.CreateICmpULT(group, count), own, others);
      emit_.SetInsertPoint(own);
      emitDomain(context_, domain, group);
      emit_.CreateRetVoid();
      emit_.SetInsertPoint(others);
      group = emit_.CreateSub(group, count);
    }
  }

  void repeat(llvm::Value* begin, llvm::Value* end, llvm::function_ref<void(llvm::Value*)> body) {
    Scopes scopes(emit_, context_.sizes);
    Scopes::Loop loop(scopes, begin, end);
    body(loop.counter());
    loop.finish();
    scopes.finish();
  }

  llvm::Value* loopBound(ValueId value) {
    if (const auto code = schedule_.kernel.scalarCode(value)) return emit_.getInt32(*code);
    llvm::Value* place = context_.buffers.at(schedule_.inMemory.at(value));
    return place->getType()->isPointerTy() ? emit_.CreateLoad(emit_.getInt32Ty(), place) : place;
  }

  /// One workgroup plays each workgroup of a stage in turn, and a barrier stands for the launch's
  /// end.
  void emitInOneGroup(const Stage& stage) {
    for (const Domain& domain : stage.domains)
      repeat(emit_.getInt64(0), emitSize(domain.groups(launch_.threads)),
             [&](llvm::Value* group) { emitDomain(context_, domain, group); });
    if (!stage.loop) return chip_->barrier(true);
    const Op& loop = schedule_.kernel[*stage.loop];
    llvm::Value *begin = loopBound(loop.operands[0]), *end = loopBound(loop.operands[1]);
    chip_->barrier(true);
    repeat(begin, end, [&](llvm::Value* index) {
      context_.loopIndices[loop.body.arguments[0]] = index;
      for (const Stage& step : stage.body) emitInOneGroup(step);
    });
  }

  KernelContext& kernel_;
  const Schedule& schedule_;
  const Launch& launch_;
  Emitter emit_;
  std::unique_ptr<Chip> chip_;
  LaunchContext context_;
};

}  // namespace

llvm::Value* LaunchContext::allocateShared(int bytes) {
  sharedBytes += llvm::alignTo(bytes, 16);
  llvm::Type* type = llvm::ArrayType::get(emit.getInt8Ty(), bytes);
  auto* global = new llvm::GlobalVariable(*emit.GetInsertBlock()->getModule(), type, false,
                                          llvm::GlobalValue::InternalLinkage,
                                          llvm::PoisonValue::get(type), "$shared", nullptr,
                                          llvm::GlobalValue::NotThreadLocal, kSharedMemory);
  global->setAlignment(llvm::Align(16));
  return global;
}

std::vector<EmittedLaunch> emitLaunches(llvm::Module& module, const Schedule& schedule,
                                        const Target& target,
                                        std::span<const std::string> symbols) {
  KernelContext kernel{module, schedule, target};
  std::vector<EmittedLaunch> emitted;
  for (size_t i = 0; i < symbols.size(); ++i)
    emitted.push_back(LaunchEmitter(kernel, schedule.launches[i]).run(symbols[i]));
  return emitted;
}

}  // namespace stc
