#include "backend/nvptx/chip.h"

#include <llvm/IR/IntrinsicsNVPTX.h>

#include "backend/nvptx/async.h"
#include "backend/nvptx/tensor.h"
#include "ir/diagnostics.h"

namespace stc {
namespace {

using namespace llvm::Intrinsic;

/// Both convert a pair. `decode` gives f16, which holds every value of these formats.
struct Codec {
  Element format;
  ID decode, encode;
};

constexpr auto kCodecs = std::to_array<Codec>({
    {Element::F8E4M3FN, nvvm_e4m3x2_to_f16x2_rn, nvvm_ff_to_e4m3x2_rn},
    {Element::F8E5M2, nvvm_e5m2x2_to_f16x2_rn, nvvm_ff_to_e5m2x2_rn},
    {Element::F6E2M3FN, nvvm_e2m3x2_to_f16x2_rn, nvvm_ff_to_e2m3x2_rn_satfinite},
    {Element::F6E3M2FN, nvvm_e3m2x2_to_f16x2_rn, nvvm_ff_to_e3m2x2_rn_satfinite},
    {Element::F4E2M1FN, nvvm_e2m1x2_to_f16x2_rn, nvvm_ff_to_e2m1x2_rn_satfinite},
});

const Codec& codecOf(Element format) { return *std::ranges::find(kCodecs, format, &Codec::format); }

/// In a pair, a 6-bit code has a byte to itself.
int slotBits(Element format) { return bitsOf(format) == 4 ? 4 : 8; }

class NvidiaChip : public Chip {
 public:
  using Chip::Chip;

  void markAsKernel(llvm::Function& function, int threads) override {
    function.setCallingConv(llvm::CallingConv::PTX_Kernel);
    function.addFnAttr("nvvm.reqntid", std::to_string(threads));
  }

  llvm::Value* threadId() override { return emit.CreateIntrinsic(nvvm_read_ptx_sreg_tid_x, {}); }

  llvm::Value* groupId(int axis) override {
    return emit.CreateIntrinsic(axis == 0 ? nvvm_read_ptx_sreg_ctaid_x : nvvm_read_ptx_sreg_ctaid_y,
                                {});
  }

  void barrier(bool /*ordersGlobalMemory*/) override {
    emit.CreateIntrinsic(nvvm_barrier_cta_sync_aligned_all, {emit.getInt32(0)});
  }

  Values loadMatrices(llvm::Value* address, bool transposes) override {
    return emit.fieldsOf(emit.CreateIntrinsic(transposes
                                                  ? nvvm_ldmatrix_sync_aligned_m8n8_x4_trans_b16
                                                  : nvvm_ldmatrix_sync_aligned_m8n8_x4_b16,
                                              {address->getType()}, {address}));
  }

  /// Taking it from one lane shows ptxas that it can live in a uniform register.
  llvm::Value* uniform(llvm::Value* word) override {
    llvm::Value*& known = uniforms_[word];
    if (!known)
      known = emit.CreateIntrinsic(nvvm_shfl_sync_idx_i32,
                                   {emit.getInt32(~0U), word, emit.getInt32(0), emit.getInt32(31)});
    return known;
  }

  AsyncUnit& asyncUnit() override { return *asyncUnit_; }
  TensorUnit& tensorUnit() override { return *tensorUnit_; }

  llvm::Value* reduceLanes(llvm::Value* value, int lanes, Combiner combine) override {
    if (lanes < 32 || !target.has(kWaveIntegerReduce) || !value->getType()->isIntegerTy(32))
      return Chip::reduceLanes(value, lanes, combine);
    const bool sign = isSigned(combine.element);
    const ID largest = sign ? nvvm_redux_sync_max : nvvm_redux_sync_umax,
             smallest = sign ? nvvm_redux_sync_min : nvvm_redux_sync_umin;
    const ID extreme = combine.kind == OpKind::Max ? largest : smallest;
    return emit.CreateIntrinsic(combine.kind == OpKind::Sum ? ID{nvvm_redux_sync_add} : extreme,
                                {value, everyLane()});
  }

  llvm::Value* approximate(OpKind kind, llvm::Value* operand) override {
    switch (kind) {
      case OpKind::Reciprocal: return emit.CreateIntrinsic(nvvm_rcp_approx_ftz_f, {operand});
      case OpKind::Sqrt: return emit.CreateIntrinsic(nvvm_sqrt_approx_ftz_f, {operand});
      case OpKind::Rsqrt: return emit.CreateIntrinsic(nvvm_rsqrt_approx_ftz_f, {operand});
      case OpKind::Exp2: return emit.CreateUnaryIntrinsic(nvvm_ex2_approx_ftz, operand);
      case OpKind::Log2: return emit.CreateIntrinsic(nvvm_lg2_approx_ftz_f, {operand});
      default: throw InternalError("the chip has no such approximation");
    }
  }

  bool keepsNanPayloads() const override { return false; }

  llvm::Value* permuteBytes(llvm::Value* low, llvm::Value* high,
                            std::array<int, 4> bytes) override {
    const uint32_t selectors = bytes[0] | bytes[1] << 4 | bytes[2] << 8 | bytes[3] << 12;
    return emit.CreateIntrinsic(nvvm_prmt, {low, high, emit.getInt32(selectors)});
  }

  Values decode(Element format, Element /*to*/, ValueList codes, llvm::Value* /*scale*/) override {
    const Values slots = mapEach(codes, [&](llvm::Value* code) {
      return emit.CreateZExt(code, emit.getIntNTy(slotBits(format)));
    });
    Values values;
    for (size_t first = 0; first < codes.size(); first += 2) {
      llvm::Value* pair = emit.extractBits(window(slots, first, 2), 0, 16);
      for (llvm::Value* half :
           emit.elementsOf(emit.CreateIntrinsic(codecOf(format).decode, {pair})))
        values.push_back(emit.CreateFPExt(half, emit.getFloatTy()));
    }
    values.resize(codes.size());
    return values;
  }

  Values encode(Element format, ValueList values, llvm::Value* /*scale*/) override {
    Values codes;
    for (size_t first = 0; first < values.size(); first += 2) {
      const ValueList pair = window(values, first, 2);
      // The first operand goes to the upper half.
      llvm::Value* packed =
          emit.CreateIntrinsic(codecOf(format).encode, {pair.back(), pair.front()});
      for (size_t i = 0; i < pair.size(); ++i)
        codes.push_back(emit.extractBits(packed, i * slotBits(format), bitsOf(format)));
    }
    return codes;
  }

  bool encodeSaturates() const override { return true; }

 private:
  llvm::Value* everyLane() { return emit.getInt32(UINT32_MAX); }

  llvm::Value* exchangeWord(llvm::Value* word, int distance, bool /*isSameOverRuns*/) override {
    return emit.CreateIntrinsic(nvvm_shfl_sync_bfly_i32,
                                {everyLane(), word, emit.getInt32(distance), emit.getInt32(31)});
  }

  std::unique_ptr<AsyncUnit> asyncUnit_ = makeAsyncUnit(emit);
  std::unique_ptr<TensorUnit> tensorUnit_ = makeTensorUnit(emit);
  llvm::DenseMap<llvm::Value*, llvm::Value*> uniforms_;
};

}  // namespace

std::unique_ptr<Chip> makeNvidiaChip(Emitter& emitter, const Target& target) {
  return std::make_unique<NvidiaChip>(emitter, target);
}

}  // namespace stc
