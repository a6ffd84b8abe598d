#include "backend/nvptx/async.h"

#include <fmt/format.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "backend/target/tensor_map.h"

namespace stc {
namespace {

using namespace llvm::Intrinsic;

constexpr int kStepBytes = 32;
/// A descriptor counts in chunks. Beside the address it has an unused stride of 1, the distance
/// between groups of 8 lines, and mode 1: chunks are swizzled within lines of 128 bytes.
constexpr uint32_t kUnusedStride = 1 << 16, kUpperWord = 1U << 30 | kSwizzleBytes / kChunkBytes;
constexpr uint32_t kAddressMask = (1 << 14) - 1;

class NvidiaAsyncUnit : public AsyncUnit {
 public:
  explicit NvidiaAsyncUnit(Emitter& emitter) : emit_(emitter) {}

  void copy(llvm::Value* to, llvm::Value* from, llvm::Value* exists) override {
    Values arguments = {to, from};
    // A copy of no bytes fills its chunk with zeros.
    if (exists)
      arguments.push_back(
          emit_.CreateSelect(exists, emit_.getInt32(kChunkBytes), emit_.getInt32(0)));
    emit_.CreateIntrinsic(
        exists ? nvvm_cp_async_cg_shared_global_16_s : nvvm_cp_async_cg_shared_global_16,
        arguments);
  }

  void commitCopies() override { emit_.CreateIntrinsic(nvvm_cp_async_commit_group, {}); }

  void awaitCopies(int pending) override {
    emit_.CreateIntrinsic(nvvm_cp_async_wait_group, {emit_.getInt32(pending)});
  }

  void markAsMap(llvm::Argument& argument) override {
    // Without the last, LLVM would copy it to local memory, where TMA cannot read it.
    argument.addAttrs(llvm::AttrBuilder(emit_.getContext())
                          .addByValAttr(llvm::ArrayType::get(emit_.getInt8Ty(), TensorMap::kBytes))
                          .addAlignmentAttr(TensorMap::kAlignment)
                          .addAttribute("nvvm.grid_constant"));
  }

  llvm::Value* elect() override {
    return emit_.CreateExtractValue(emit_.CreateIntrinsic(nvvm_elect_sync, {emit_.getInt32(~0U)}),
                                    1);
  }

  void arm(llvm::Value* signal, int arrivals) override {
    emit_.CreateIntrinsic(nvvm_mbarrier_init_shared, {signal, emit_.getInt32(arrivals)});
  }

  void arrive(llvm::Value* signal) override {
    emit_.CreateIntrinsic(nvvm_mbarrier_arrive_shared, {signal});
  }

  void expect(llvm::Value* signal, int bytes) override {
    emit_.CreateIntrinsic(nvvm_mbarrier_arrive_expect_tx_scope_cta_space_cta,
                          {signal, emit_.getInt32(bytes)});
  }

  /// The form for a cluster is the one that CUDA 12.0 has. A workgroup's own shared addresses are
  /// valid in it as they are.
  void transfer(llvm::Value* to, llvm::Value* map, ValueList corner, llvm::Value* signal) override {
    constexpr int kClusterMemory = 7;
    Values arguments = {emit_.CreateIntToPtr(emit_.CreatePtrToInt(to, emit_.getInt32Ty()),
                                             emit_.getPtrTy(kClusterMemory)),
                        signal, map};
    append(arguments, corner);
    // No multicast, no hint for the cache, and no pair of workgroups.
    append(arguments, {emit_.getInt16(0), emit_.getInt64(0), emit_.getFalse(), emit_.getFalse(),
                       emit_.getInt32(0)});
    emit_.CreateIntrinsic(corner.size() == 2 ? nvvm_cp_async_bulk_tensor_g2s_tile_2d
                                             : nvvm_cp_async_bulk_tensor_g2s_tile_4d,
                          arguments);
  }

  void awaitPhase(llvm::Value* signal, llvm::Value* parity) override {
    llvm::BasicBlock *attempt = emit_.newBlock(), *done = emit_.newBlock();
    emit_.CreateBr(attempt);
    emit_.SetInsertPoint(attempt);
    emit_.CreateCondBr(
        emit_.CreateIntrinsic(nvvm_mbarrier_try_wait_parity_scope_cta_space_cta, {signal, parity}),
        done, attempt);
    emit_.SetInsertPoint(done);
  }

  void barrierOf(int threads) override {
    emit_.CreateIntrinsic(nvvm_barrier_cta_sync_aligned_count,
                          {emit_.getInt32(1), emit_.getInt32(threads)});
  }

  void setRegisters(int count, bool grows) override {
    emit_.CreateIntrinsic(
        grows ? nvvm_setmaxnreg_inc_sync_aligned_u32 : nvvm_setmaxnreg_dec_sync_aligned_u32,
        {emit_.getInt32(count)});
  }

  llvm::Value* gridSize() override {
    return emit_.CreateIntrinsic(nvvm_read_ptx_sreg_nctaid_x, {});
  }

  void fence() override { emit_.CreateIntrinsic(nvvm_fence_proxy_async_shared_cta, {}); }

  llvm::Value* describe(llvm::Value* shared) override {
    llvm::Value* address = emit_.CreatePtrToInt(shared, emit_.getInt32Ty());
    return emit_.CreateOr(emit_.CreateAnd(emit_.CreateLShr(address, 4), kAddressMask),
                          kUnusedStride);
  }

  Values startDot(const Instruction& instruction, ValueList accumulators, ValueList words,
                  std::array<llvm::Value*, 2> tiles, int blockBytes) override {
    const size_t count = accumulators.size();
    std::string text = instruction.spelling() + " {$0";
    for (size_t i = 1; i < count; ++i) text += fmt::format(", ${}", i);
    const size_t each = words.empty() ? 1 : kLineBytes / kStepBytes;
    text += words.empty()
                ? fmt::format("}}, ${}", count)
                : fmt::format("}}, {{${}, ${}, ${}, ${}}}", count, count + 1, count + 2, count + 3);
    text += fmt::format(", ${}, ${}", count + each, count + each + 1);
    // Neither side is negated, and the left is not transposed.
    if (instruction.inputs != Multiplicands::I8) text += ", 1, 1";
    if (instruction.bits(kLeft) == 16)
      text += fmt::format("{}, ${}", words.empty() ? ", 0" : "", count + each + 2);

    llvm::Type* type = accumulators[0]->getType();
    // The instruction can start from zero by itself.
    Values own = accumulators.vec();
    if (llvm::all_equal(own) && own[0] == llvm::Constant::getNullValue(type)) own.clear();
    if (!words.empty()) settle(words, own);
    emit_.CreateIntrinsic(nvvm_wgmma_fence_sync_aligned, {});
    for (int byte = 0; byte < kLineBytes; byte += kStepBytes) {
      Values inputs = words.empty() ? Values{descriptor(tiles[kLeft], byte)}
                                    : window(words, byte / kStepBytes * each, each).vec();
      append(inputs, {descriptor(tiles[kRight], offsetAlongK(byte, blockBytes)),
                      emit_.getInt32(!own.empty()), emit_.getInt32(blockBytes > 0)});
      own = assembly(text + ";", words.empty() ? "l,l,n,n" : "r,r,r,r,l,n,n", inputs,
                     std::vector(count, type), own);
    }
    emit_.CreateIntrinsic(nvvm_wgmma_commit_group_sync_aligned, {});
    return own;
  }

  Values awaitDots(ValueList accumulators, int pending) override {
    return assembly(fmt::format("wgmma.wait_group.sync.aligned ${};", accumulators.size()), "n",
                    emit_.getInt32(pending),
                    std::vector(accumulators.size(), accumulators[0]->getType()), accumulators);
  }

  /// LLVM would fold a plain copy.
  Values detach(ValueList sums) override {
    llvm::Type* type = sums[0]->getType();
    llvm::InlineAsm* copy =
        llvm::InlineAsm::get(llvm::FunctionType::get(type, type, false), "mov.b32 $0, $1;", "=r,r",
                             /*hasSideEffects=*/false);
    return mapEach(sums, [&](llvm::Value* sum) {
      llvm::CallInst* call = emit_.CreateCall(copy, sum);
      call->setDoesNotAccessMemory();
      call->setDoesNotThrow();
      call->addFnAttr(llvm::Attribute::WillReturn);
      return call;
    });
  }

 private:
  /// Keeps LLVM from computing these after the fence, or from folding a sum to a constant, which it
  /// would set only then. What another product gave needs no such care.
  void settle(ValueList words, Values& sums) {
    for (llvm::Value* word : words) emit_.CreateIntrinsic(fake_use, {word});
    for (llvm::Value*& sum : sums) {
      if (llvm::isa<llvm::ExtractValueInst>(sum)) continue;
      sum = emit_.CreateArithmeticFence(sum, sum->getType());
      emit_.CreateIntrinsic(fake_use, {sum});
    }
  }

  llvm::Value* descriptor(llvm::Value* start, int byte) {
    llvm::Value* lower = emit_.CreateAdd(start, emit_.getInt32(byte / kChunkBytes));
    return emit_.CreateBitCast(emit_.vectorOf({lower, emit_.getInt32(kUpperWord)}),
                               emit_.getInt64Ty());
  }

  Values assembly(const std::string& text, const std::string& inputConstraints, ValueList inputs,
                  const std::vector<llvm::Type*>& results, ValueList tied) {
    std::string constraints;
    for (const llvm::Type* type : results) constraints += type->isFloatTy() ? "=f," : "=r,";
    constraints += inputConstraints;
    for (size_t i = 0; i < tied.size(); ++i) constraints += fmt::format(",{}", i);
    Values arguments = inputs.vec();
    append(arguments, tied);
    std::vector<llvm::Type*> types;
    for (const llvm::Value* argument : arguments) types.push_back(argument->getType());
    auto* signature =
        llvm::FunctionType::get(llvm::StructType::get(emit_.getContext(), results), types, false);
    llvm::CallInst* call = emit_.CreateCall(
        llvm::InlineAsm::get(signature, text, constraints + ",~{memory}", /*hasSideEffects=*/true),
        arguments);
    call->setConvergent();
    return emit_.fieldsOf(call);
  }

  Emitter& emit_;
};

}  // namespace

int offsetAlongK(int byte, int blockBytes) {
  return blockBytes == 0 ? byte
                         : byte / 2 * kLineBytes + (blockBytes - kChunkBytes) * int{kUnusedStride};
}

std::unique_ptr<AsyncUnit> makeAsyncUnit(Emitter& emitter) {
  return std::make_unique<NvidiaAsyncUnit>(emitter);
}

}  // namespace stc
