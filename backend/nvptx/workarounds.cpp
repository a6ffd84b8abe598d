#include "backend/nvptx/workarounds.h"

#include <array>
#include <set>

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>

namespace stc::nvptx {
namespace {

using namespace llvm;
using namespace PatternMatch;

/// Every grid is one workgroup deep, which ptxas does not know.
class HiddenZeros {
 public:
  explicit HiddenZeros(Function& kernel) : entry_(&*kernel.getEntryBlock().getFirstInsertionPt()) {}

  Value* integer() {
    if (!integer_) integer_ = entry_.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_ctaid_z, {});
    return integer_;
  }

  Value* negative() {
    if (!negative_)
      negative_ = entry_.CreateBitCast(entry_.CreateOr(integer(), 1U << 31), entry_.getFloatTy());
    return negative_;
  }

 private:
  IRBuilder<> entry_;
  Value *integer_ = nullptr, *negative_ = nullptr;
};

/// The instructions among `roots`, the operands of each that `isTransparent`, and so on. A choice's
/// condition is no part of its value.
SetVector<Instruction*> sourcesOf(ArrayRef<Value*> roots,
                                  function_ref<bool(Instruction*)> isTransparent) {
  SetVector<Instruction*> sources;
  const auto add = [&](Value* value) {
    if (auto* source = dyn_cast<Instruction>(value)) sources.insert(source);
  };
  for_each(roots, add);
  size_t visited = 0;
  while (visited < sources.size()) {
    Instruction* source = sources[visited++];
    if (isTransparent(source))
      for_each(drop_begin(source->operand_values(), isa<SelectInst>(source)), add);
  }
  return sources;
}

bool isPackedF32(const Value& value) {
  return value.getType()->isVectorTy() && value.getType()->getScalarType()->isFloatTy();
}

/// ptxas fuses `mul.rn.f32x2` into `add.rn.f32x2`, also where either is written as a multiply-add
/// with -0 or 1. A product that already has an addend cannot take another.
void keepProductsRounded(Function& kernel, HiddenZeros& zeros) {
  std::vector<Value*> terms;
  for (Instruction& sum : instructions(kernel))
    if (isPackedF32(sum) && match(&sum, m_CombineOr(m_CombineOr(m_FAdd(m_Value(), m_Value()),
                                                                m_FSub(m_Value(), m_Value())),
                                                    m_Intrinsic<Intrinsic::fma>())))
      append_range(terms, sum.operand_values());
  const auto mayPassProduct = [](const Instruction* source) {
    return !isa<LoadInst, FPTruncInst, FPToSIInst, FPToUIInst, CmpInst>(source);
  };
  for (Instruction* product : sourcesOf(terms, mayPassProduct)) {
    Value *a = nullptr, *b = nullptr;
    if (!isPackedF32(*product) ||
        !match(product,
               m_CombineOr(m_FMul(m_Value(a), m_Value(b)),
                           m_Intrinsic<Intrinsic::fma>(m_Value(a), m_Value(b), m_NegZeroFP()))))
      continue;
    IRBuilder<> builder(product);
    const ElementCount lanes = cast<VectorType>(product->getType())->getElementCount();
    product->replaceAllUsesWith(
        builder.CreateFMA(a, b, builder.CreateVectorSplat(lanes, zeros.negative())));
    product->eraseFromParent();
  }
}

/// A signed minimum or maximum, as an intrinsic or as a choice by a comparison.
bool isSignedExtreme(Value* value) {
  if (const auto* call = dyn_cast<MinMaxIntrinsic>(value)) return call->isSigned();
  Value *a = nullptr, *b = nullptr;
  const SelectPatternFlavor flavor = matchSelectPattern(value, a, b).Flavor;
  return flavor == SPF_SMIN || flavor == SPF_SMAX;
}

/// A negation has many spellings that LLVM or ptxas sees through: `x * -1`, `(a - x) - a`, `~x +
/// 1`, and one bit spread over the word. So this knows only what cannot be one.
bool mayBeNegation(Value* value) {
  const auto keepsSign = [](const Instruction* source) {
    if (source->getType()->isIntOrIntVectorTy(1) ||
        match(source, m_AShr(m_Shl(m_Value(), m_Value()), m_Value())) ||
        match(source, m_Select(m_Value(), m_Constant(), m_Constant())))
      return false;
    return source->isShift() || source->isBitwiseLogicOp() ||
           match(source,
                 m_CombineOr(m_Add(m_Value(), m_Value()), m_c_Mul(m_Value(), m_Power2()))) ||
           isa<BitCastInst, TruncInst, ZExtInst, SExtInst, PHINode, SelectInst, FreezeInst,
               ExtractElementInst, InsertElementInst, ShuffleVectorInst>(source);
  };
  std::set<unsigned> opcodes;
  for (const Instruction* source : sourcesOf(value, keepsSign)) {
    const bool isFresh = isa<LoadInst, CallInst, FPToSIInst, FPToUIInst>(source) ||
                         !source->getType()->isIntOrIntVectorTy();
    if (!isFresh && !keepsSign(source)) return true;
    opcodes.insert(source->getOpcode());
  }
  return opcodes.contains(Instruction::Xor) && opcodes.contains(Instruction::Add);
}

std::array<Value*, 2> candidatesOf(const Instruction& extreme) {
  const unsigned first = isa<SelectInst>(extreme) ? 1 : 0;
  return {extreme.getOperand(first), extreme.getOperand(first + 1)};
}

/// The signed extremes that come from another, or from themselves around a loop, or lead to one.
SetVector<Instruction*> chainedExtremes(Function& kernel) {
  const auto mayFoldAway = [](Instruction* source) {
    return source->getType()->isIntOrIntVectorTy() && !isa<LoadInst, CallInst>(source) &&
           !isSignedExtreme(source);
  };
  SetVector<Instruction*> chained;
  for (Instruction& extreme : instructions(kernel)) {
    if (!isSignedExtreme(&extreme)) continue;
    for (Instruction* source : sourcesOf(candidatesOf(extreme), mayFoldAway))
      if (isSignedExtreme(source)) chained.insert_range(std::array{source, &extreme});
  }
  return chained;
}

/// Where ptxas joins two signed minima or maxima into a `VIMNMX3`, an operand can lose its
/// negation. `0 - x` with a hidden zero is a difference, which it keeps.
void keepNegations(Function& kernel, HiddenZeros& zeros) {
  std::vector<std::pair<Instruction*, Value*>> suspects;
  for (Instruction* extreme : chainedExtremes(kernel))
    for (Value* operand : candidatesOf(*extreme))
      if (operand->getType()->getScalarSizeInBits() <= 32 && mayBeNegation(operand))
        suspects.emplace_back(extreme, operand);
  for (const auto& [extreme, operand] : suspects) {
    IRBuilder<> builder(extreme);
    Value* zero = builder.CreateTrunc(zeros.integer(), operand->getType()->getScalarType());
    if (auto* vector = dyn_cast<VectorType>(operand->getType()))
      zero = builder.CreateVectorSplat(vector->getElementCount(), zero);
    extreme->replaceUsesOfWith(operand, builder.CreateAdd(operand, zero));
  }
}

}  // namespace

void avoidPtxasFaults(Function& kernel) {
  HiddenZeros zeros(kernel);
  keepNegations(kernel, zeros);
  keepProductsRounded(kernel, zeros);
}

}  // namespace stc::nvptx
