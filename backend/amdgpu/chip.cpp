#include "backend/amdgpu/chip.h"

#include <bit>

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/MemoryModelRelaxationAnnotations.h>

#include "backend/amdgpu/conversions.h"
#include "backend/emit/chip.h"
#include "ir/diagnostics.h"

namespace stc {
namespace {

using namespace llvm::Intrinsic;

/// DPP controls. A mirror serves as an exchange, since each half holds one value.
enum Dpp : uint32_t {
  kSwapNeighbours = 0xb1,
  kSwapPairs = 0x4e,
  kMirrorEight = 0x141,
  kMirrorSixteen = 0x140,
  kLane15ToNextRow = 0x142,
  kLane31ToUpperRows = 0x143,
};

bool accessesShared(const llvm::Instruction& instruction) {
  if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction))
    return call->getIntrinsicID() == amdgcn_ds_read_tr16_b64;
  return llvm::getLoadStorePointerOperand(&instruction) &&
         llvm::getLoadStoreAddressSpace(&instruction) == kSharedMemory;
}

class AmdChip : public Chip {
 public:
  using Chip::Chip;

  void markAsKernel(llvm::Function& function, int threads) override {
    function.setCallingConv(llvm::CallingConv::AMDGPU_KERNEL);
    function.addFnAttr("amdgpu-flat-work-group-size",
                       std::to_string(threads) + "," + std::to_string(threads));
    function.addFnAttr("uniform-work-group-size", "true");
    // Where the chip can, it then puts the arguments in registers before the wave starts.
    for (llvm::Argument& argument : function.args()) argument.addAttr(llvm::Attribute::InReg);
    // Without these the kernel would take hidden arguments, which the manifest does not list.
    for (const char* unused :
         {"completion-action", "default-queue", "dispatch-id", "dispatch-ptr", "flat-scratch-init",
          "heap-ptr", "hostcall-ptr", "implicitarg-ptr", "lds-kernel-id", "multigrid-sync-arg",
          "queue-ptr", "workgroup-id-z", "workitem-id-y", "workitem-id-z", "cluster-id-z"})
      function.addFnAttr(std::string("amdgpu-no-") + unused);
  }

  llvm::Value* threadId() override { return emit.CreateIntrinsic(amdgcn_workitem_id_x, {}); }

  llvm::Value* groupId(int axis) override {
    return emit.CreateIntrinsic(axis == 0 ? amdgcn_workgroup_id_x : amdgcn_workgroup_id_y, {});
  }

  void barrier(bool ordersGlobalMemory) override {
    fence(llvm::AtomicOrdering::Release, ordersGlobalMemory);
    emit.CreateIntrinsic(amdgcn_s_barrier, {});
    fence(llvm::AtomicOrdering::Acquire, ordersGlobalMemory);
  }

  void holdOrder() override { emit.CreateIntrinsic(amdgcn_sched_barrier, {emit.getInt32(0)}); }

  void loadIntoShared(llvm::Value* to, llvm::Value* from) override {
    if (!directLoads_) {
      llvm::MDBuilder metadata(emit.getContext());
      directLoads_ = llvm::MDNode::get(
          emit.getContext(),
          metadata.createAliasScope("direct", metadata.createAliasScopeDomain("shared")));
    }
    llvm::Value* zero = emit.getInt32(0);
    emit.CreateIntrinsic(amdgcn_global_load_lds,
                         {from, to, emit.getInt32(target.directLoadBytes()), zero, zero})
        ->setMetadata(llvm::LLVMContext::MD_alias_scope, directLoads_);
  }

  /// LLVM 22 has a release fence wait too, but drops that at the top of a loop if nothing is under
  /// way on entry, whatever the back edge brings.
  void awaitLoadsIntoShared() override {
    constexpr uint32_t kNoVectorMemory = 0x0f70;
    emit.CreateIntrinsic(amdgcn_s_waitcnt, {emit.getInt32(kNoVectorMemory)});
  }

  Values loadMatrices(llvm::Value* address, bool /*transposes*/) override {
    llvm::Value* halves = emit.call(llvm::FixedVectorType::get(emit.getInt16Ty(), 4),
                                    amdgcn_ds_read_tr16_b64, {address});
    return emit.elementsOf(
        emit.CreateBitCast(halves, llvm::FixedVectorType::get(emit.getInt32Ty(), 2)));
  }

  llvm::Value* uniform(llvm::Value* word) override {
    return emit.call(word->getType(), amdgcn_readlane, {word, emit.getInt32(0)});
  }

  /// LLVM would wait for the direct loads before any access to shared memory. A wait and a barrier
  /// lie between them and each access that they concern.
  void finish(llvm::Function& function) override {
    if (!directLoads_) return;
    for (llvm::Instruction& access : llvm::instructions(function))
      if (accessesShared(access)) access.setMetadata(llvm::LLVMContext::MD_noalias, directLoads_);
  }

  llvm::Value* reduceLanes(llvm::Value* value, int lanes, Combiner combine) override {
    if (lanes < 64 || !broadcastsRows(value)) return Chip::reduceLanes(value, lanes, combine);
    return emit.call(value->getType(), amdgcn_readlane,
                     {reduceIntoLastLane(value, combine), emit.getInt32(63)});
  }

  llvm::Value* reduceIntoLastLane(llvm::Value* value, Combiner combine) override {
    if (!broadcastsRows(value)) return Chip::reduceIntoLastLane(value, combine);
    value = Chip::reduceLanes(value, 16, combine);
    for (const Dpp control : {kLane15ToNextRow, kLane31ToUpperRows})
      value = combine(emit, emit.CreateBitCast(dpp(emit.asBits(value), control), value->getType()),
                      value);
    return value;
  }

  llvm::Value* approximate(OpKind kind, llvm::Value* operand) override {
    switch (kind) {
      case OpKind::Reciprocal: return emit.CreateUnaryIntrinsic(amdgcn_rcp, operand);
      case OpKind::Sqrt: return emit.CreateUnaryIntrinsic(amdgcn_sqrt, operand);
      case OpKind::Rsqrt: return emit.CreateUnaryIntrinsic(amdgcn_rsq, operand);
      case OpKind::Exp2: return emit.CreateUnaryIntrinsic(amdgcn_exp2, operand);
      case OpKind::Log2: return emit.CreateUnaryIntrinsic(amdgcn_log, operand);
      default: throw InternalError("the chip has no such approximation");
    }
  }

  llvm::Value* clampMagnitude(llvm::Value* value, llvm::Value* limit) override {
    return emit.call(emit.getFloatTy(), amdgcn_fmed3, {value, emit.CreateFNeg(limit), limit});
  }

  /// LLVM 22 turns a product and its `fptrunc` into a mixed fma that adds +0, and so loses -0. It
  /// does that neither to a packed conversion nor to one that names its rounding. A fence would
  /// serve too, but fails to compile on a value that is the same in every lane.
  Values narrow(Element to, ValueList values) override {
    if (target.has(kBf16Convert))
      return window(Chip::narrow(to, {values[0], values.size() > 1 ? values[1] : emit.f32(0)}), 0,
                    values.size())
          .vec();
    llvm::LLVMContext& context = emit.getContext();
    llvm::Value* toNearest =
        llvm::MetadataAsValue::get(context, llvm::MDString::get(context, "round.tonearest"));
    return mapEach(values, [&](llvm::Value* value) {
      return emit.asBits(emit.call(emit.getHalfTy(), fptrunc_round, {value, toNearest}));
    });
  }

  bool keepsNanPayloads() const override { return true; }

  llvm::Value* permuteBytes(llvm::Value* low, llvm::Value* high,
                            std::array<int, 4> bytes) override {
    const uint32_t selectors = bytes[0] | bytes[1] << 8 | bytes[2] << 16 | bytes[3] << 24;
    return emit.CreateIntrinsic(amdgcn_perm, {high, low, emit.getInt32(selectors)});
  }

  llvm::Value* shiftHalvesUnderSigns(llvm::Value* word, int distance) override {
    auto* halves = llvm::FixedVectorType::get(emit.getInt16Ty(), 2);
    return emit.asBits(emit.CreateAShr(emit.CreateBitCast(word, halves), distance));
  }

  llvm::Value* packExactHalves(llvm::Value* low, llvm::Value* high) override {
    return emit.asBits(emit.CreateIntrinsic(amdgcn_cvt_pkrtz, {low, high}));
  }

  Values decode(Element format, Element to, ValueList codes, llvm::Value* scale) override {
    return amdgpu::decode(emit, target, format, to, codes, scale);
  }

  Values encode(Element format, ValueList values, llvm::Value* scale) override {
    return amdgpu::encode(emit, target, format, values, scale);
  }

  bool scalesInHardware(Element format) const override {
    return target.has(kScaledPairs) && bitsOf(format) != 6;
  }
  bool encodeSaturates() const override { return false; }

 private:
  bool broadcastsRows(const llvm::Value* value) const {
    return target.has(kRowBroadcast) && value->getType()->getPrimitiveSizeInBits() == 32;
  }

  void fence(llvm::AtomicOrdering ordering, bool ordersGlobalMemory) {
    llvm::LLVMContext& context = emit.getContext();
    llvm::FenceInst* fence =
        emit.CreateFence(ordering, context.getOrInsertSyncScopeID("workgroup"));
    if (!ordersGlobalMemory)
      fence->setMetadata(llvm::LLVMContext::MD_mmra,
                         llvm::MMRAMetadata::getTagMD(context, "amdgpu-synchronize-as", "local"));
  }

  /// A wave that branches as one need not save and restore its mask of lanes.
  llvm::Value* widenedForBranch(llvm::Value* condition) override {
    return emit.CreateIsNotNull(
        emit.call(emit.getIntNTy(target.waveSize), amdgcn_ballot, {condition}));
  }

  llvm::Value* dpp(llvm::Value* word, Dpp control) {
    llvm::Value* everyRow = emit.getInt32(0xf);
    return emit.call(
        word->getType(), amdgcn_update_dpp,
        {emit.getInt32(0), word, emit.getInt32(control), everyRow, everyRow, emit.getTrue()});
  }

  llvm::Value* swizzle(llvm::Value* word, int distance) {
    constexpr int kXorMask = 10, kEveryLaneBit = 0x1f;
    return emit.CreateIntrinsic(amdgcn_ds_swizzle,
                                {word, emit.getInt32(distance << kXorMask | kEveryLaneBit)});
  }

  llvm::Value* exchangeWord(llvm::Value* word, int distance, bool isSameOverRuns) override {
    if (!isSameOverRuns && distance > 2 && distance < 32) return swizzle(word, distance);
    constexpr std::array kWithinRow = {kSwapNeighbours, kSwapPairs, kMirrorEight, kMirrorSixteen};
    if (distance < 16) return dpp(word, kWithinRow[std::countr_zero<unsigned>(distance)]);
    if (distance == 32) {
      llvm::Value* lane = emit.CreateAnd(emit.CreateXor(threadId(), 32), 63);
      return emit.CreateIntrinsic(amdgcn_ds_bpermute, {emit.CreateShl(lane, 2), word});
    }
    if (target.has(kRowBroadcast)) return swizzle(word, distance);
    llvm::Value* fromLaneZero = emit.getInt32(0);
    return emit.call(word->getType(), amdgcn_permlanex16,
                     {word, word, fromLaneZero, fromLaneZero, emit.getFalse(), emit.getFalse()});
  }

  /// Their alias scope, if there are any.
  llvm::MDNode* directLoads_ = nullptr;
};

}  // namespace

std::unique_ptr<Chip> makeAmdChip(Emitter& emitter, const Target& target) {
  return std::make_unique<AmdChip>(emitter, target);
}

}  // namespace stc
