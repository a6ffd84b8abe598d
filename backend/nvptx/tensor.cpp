#include "backend/nvptx/tensor.h"

#include <fmt/format.h>
#include <llvm/IR/InlineAsm.h>

#include "backend/nvptx/async.h"

namespace stc {
namespace {

constexpr int kStepBytes = 32, kScaleLines = 128, kScaleBlockBytes = 512, kScalesInWord = 4;
/// The upper words of descriptors: the distance between groups of 8 lines in chunks, a constant
/// bit, and for an operand the mode that swizzles chunks within 128 bytes.
constexpr uint32_t kOfOperand = 2U << 29 | 1 << 14 | kSwizzleBytes / kChunkBytes;
constexpr uint32_t kOfScales = 1 << 14 | 8;

/// The instruction descriptor, but for a transposition and which bytes of their words the scales
/// are.
uint32_t detailsOf(const Instruction& instruction, int rows) {
  using enum Element;
  const auto type = [&](Side side) {
    const Element format = instruction.formats[side];
    return format == BF16 || format == F8E5M2 || format == I8 || format == F4E2M1FN;
  };
  const uint32_t common =
      rows / 16 << 24 | instruction.columns / 8 << 17 | type(kRight) << 10 | type(kLeft) << 7;
  if (instruction.isScaled()) return common | (instruction.inputs != Multiplicands::Nv4) << 23;
  return common | (instruction.accumulator() == I32 ? 2 : 1) << 4;
}

class NvidiaTensorUnit : public TensorUnit {
 public:
  explicit NvidiaTensorUnit(Emitter& emitter) : emit_(emitter) {}

  void reserve(llvm::Value* word, int columns) override {
    assembly("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [$0], $1;", "r,n",
             {numberOf(word), emit_.getInt32(columns)});
    assembly("tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;");
  }

  void release(llvm::Value* address, int columns) override {
    followOthers();
    assembly("tcgen05.dealloc.cta_group::1.sync.aligned.b32 $0, $1;", "r,n",
             {address, emit_.getInt32(columns)});
  }

  void issue(const Instruction& instruction, const Product& product) override {
    followOthers();
    std::array<llvm::Value*, 2> scales = {};
    if (instruction.isScaled()) {
      scales = {product.scales, plus(product.scales, instruction.scaleColumns(kLeft))};
      for (const Side side : {kLeft, kRight})
        for (int column = 0; column < instruction.scaleColumns(side);
             column += kScaleBlockBytes / kScaleLines)
          assembly("tcgen05.cp.cta_group::1.32x128b.warpx4 [$0], $1;", "r,l",
                   {plus(scales[side], column),
                    descriptor(product.scaleTiles[side], column * kScaleLines, kOfScales)});
    }
    for (int step = 0; step < kLineBytes / kStepBytes; ++step) {
      const int scale =
          instruction.isScaled() ? step * instruction.k / instruction.scaleBlock() : 0;
      const int byte = scale % kScalesInWord;
      Values arguments = {
          product.sums, descriptor(product.tiles[kLeft], step * kStepBytes, kOfOperand),
          descriptor(product.tiles[kRight], offsetAlongK(step * kStepBytes, product.blockBytes),
                     kOfOperand),
          emit_.getInt32(detailsOf(instruction, product.rows) | (product.blockBytes > 0) << 16 |
                         byte << 29 | byte << 4),
          step == 0 ? product.accumulates : emit_.getTrue()};
      if (!instruction.isScaled()) {
        assembly(instruction.spelling() + " [$0], $1, $2, $3, $4;", "r,l,l,r,b", arguments);
        continue;
      }
      for (const Side side : {kLeft, kRight})
        arguments.push_back(
            plus(scales[side], scale / kScalesInWord * instruction.columnsOfScaleWord(side)));
      assembly(instruction.spelling() + " [$0], $1, $2, $3, [$5], [$6], $4;", "r,l,l,r,b,r,r",
               arguments);
    }
  }

  void commit(llvm::Value* signal) override {
    assembly("tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [$0];", "r",
             numberOf(signal));
  }

  Values collect(llvm::Value* address, int columns) override {
    const int count = columns / 2;
    std::string registers = "$0", constraints;
    for (int i = 1; i < count; ++i) registers += fmt::format(", ${}", i);
    for (int i = 0; i < count; ++i) constraints += "=r,";
    followOthers();
    llvm::Value* all = assembly(
        fmt::format(
            "tcgen05.ld.sync.aligned.16x256b.x{}.b32 {{{}}}, [${}]; tcgen05.wait::ld.sync.aligned;",
            columns / 8, registers, count),
        constraints + "r", address,
        llvm::StructType::get(emit_.getContext(),
                              std::vector<llvm::Type*>(count, emit_.getInt32Ty())));
    assembly("tcgen05.fence::before_thread_sync;");
    Values words;
    for (int i = 0; i < count; ++i) words.push_back(emit_.CreateExtractValue(all, i));
    return words;
  }

  void deposit(llvm::Value* address, ValueList words) override {
    std::string registers = "$1", constraints = "r,r";
    for (size_t i = 1; i < words.size(); ++i) {
      registers += fmt::format(", ${}", i + 1);
      constraints += ",r";
    }
    Values inputs = {address};
    append(inputs, words);
    followOthers();
    assembly(
        fmt::format(
            "tcgen05.st.sync.aligned.16x256b.x{}.b32 [$0], {{{}}}; tcgen05.wait::st.sync.aligned;",
            words.size() / 4, registers),
        constraints, inputs);
    assembly("tcgen05.fence::before_thread_sync;");
  }

 private:
  /// Orders what comes next after the barrier or the wait that came before.
  void followOthers() { assembly("tcgen05.fence::after_thread_sync;"); }

  llvm::Value* numberOf(llvm::Value* shared) {
    return emit_.CreatePtrToInt(shared, emit_.getInt32Ty());
  }
  llvm::Value* plus(llvm::Value* word, int more) {
    return more ? emit_.CreateAdd(word, emit_.getInt32(more)) : word;
  }

  llvm::Value* descriptor(llvm::Value* start, int byte, uint32_t upper) {
    return emit_.CreateBitCast(
        emit_.vectorOf({plus(start, byte / kChunkBytes), emit_.getInt32(upper)}),
        emit_.getInt64Ty());
  }

  llvm::Value* assembly(const std::string& text, const std::string& constraints = "",
                        ValueList inputs = {}, llvm::Type* result = nullptr) {
    std::vector<llvm::Type*> types;
    for (const llvm::Value* input : inputs) types.push_back(input->getType());
    llvm::CallInst* call = emit_.CreateCall(
        llvm::InlineAsm::get(
            llvm::FunctionType::get(result ? result : emit_.getVoidTy(), types, false), text,
            constraints + (constraints.empty() ? "" : ",") + "~{memory}", /*hasSideEffects=*/true),
        inputs);
    call->setConvergent();
    return call;
  }

  Emitter& emit_;
};

}  // namespace

std::unique_ptr<TensorUnit> makeTensorUnit(Emitter& emitter) {
  return std::make_unique<NvidiaTensorUnit>(emitter);
}

}  // namespace stc
