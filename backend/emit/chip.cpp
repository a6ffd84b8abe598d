#include "backend/emit/chip.h"

#include "ir/diagnostics.h"

namespace stc {

llvm::Value* Combiner::operator()(Emitter& emit, llvm::Value* a, llvm::Value* b) const {
  using namespace llvm::Intrinsic;
  if (kind == OpKind::Sum) return isFloat(element) ? emit.CreateFAdd(a, b) : emit.CreateAdd(a, b);
  const ID largest = isFloat(element) ? maximum : isSigned(element) ? smax : umax;
  const ID smallest = isFloat(element) ? minimum : isSigned(element) ? smin : umin;
  return emit.CreateBinaryIntrinsic(kind == OpKind::Max ? largest : smallest, a, b);
}

void Chip::loadIntoShared(llvm::Value* /*to*/, llvm::Value* /*from*/) {
  throw InternalError("this chip has no direct loads");
}
AsyncUnit& Chip::asyncUnit() { throw InternalError("this chip has no asynchronous instructions"); }
TensorUnit& Chip::tensorUnit() { throw InternalError("this chip has no tensor memory"); }

llvm::Value* Chip::exchange(llvm::Value* value, int distance, bool isSameOverRuns) {
  const Values words = mapEach(emit.regroup(emit.asBits(value), 32), [&](llvm::Value* word) {
    return exchangeWord(word, distance, isSameOverRuns);
  });
  return emit.CreateBitCast(emit.extractBits(words, 0, value->getType()->getPrimitiveSizeInBits()),
                            value->getType());
}

llvm::Value* Chip::reduceLanes(llvm::Value* value, int lanes, Combiner combine) {
  for (int distance = 1; distance < lanes; distance *= 2)
    value = combine(emit, exchange(value, distance), value);
  return value;
}

Values Chip::chooseRarely(llvm::Value* isRare, llvm::function_ref<Values()> general,
                          llvm::function_ref<Values()> usual) {
  return emit.choose(widenedForBranch(isRare), general, usual, /*isRare=*/true);
}

Values Chip::narrow(Element to, ValueList values) {
  llvm::Value* wide = values.size() > 1 ? emit.vectorOf(values) : values[0];
  llvm::Type* type = to == Element::F16 ? emit.getHalfTy() : emit.getBFloatTy();
  return emit.regroup(emit.asBits(emit.CreateFPTrunc(wide, wide->getType()->getWithNewType(type))),
                      16);
}

llvm::Value* Chip::clampMagnitude(llvm::Value* value, llvm::Value* limit) {
  return emit.CreateMaxNum(emit.CreateMinNum(value, limit), emit.CreateFNeg(limit));
}

llvm::Value* Chip::shiftHalvesUnderSigns(llvm::Value* word, int distance) {
  return emit.selectBits(0x80008000, word, emit.CreateLShr(word, distance));
}

llvm::Value* Chip::packExactHalves(llvm::Value* low, llvm::Value* high) {
  return emit.asBits(emit.CreateFPTrunc(emit.vectorOf({low, high}),
                                        llvm::FixedVectorType::get(emit.getHalfTy(), 2)));
}

}  // namespace stc
