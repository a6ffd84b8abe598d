// LLVM's IRBuilder, with the few things that every part of `emit` needs.
#pragma once

#include <vector>

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/IRBuilder.h>

#include "ir/element.h"

namespace stc {

/// One scalar for each of a thread's elements.
using Values = std::vector<llvm::Value*>;
using ValueList = llvm::ArrayRef<llvm::Value*>;

constexpr unsigned kGlobalMemory = 1, kSharedMemory = 3;

class Emitter : public llvm::IRBuilder<> {
 public:
  using IRBuilder::IRBuilder;

  /// f32 is a float and bool an i1. All else is an integer, so that moving it keeps its bits.
  llvm::Type* typeOf(Element element);
  llvm::Constant* constant(Element element, uint64_t code);
  llvm::Constant* f32(double value) { return llvm::ConstantFP::get(getFloatTy(), value); }
  llvm::Value* asFloat(llvm::Value* bits) { return CreateBitCast(bits, getFloatTy()); }
  llvm::Value* asBits(llvm::Value* value) {
    return CreateBitCast(value, getIntNTy(value->getType()->getPrimitiveSizeInBits()));
  }
  llvm::Value* magnitude(llvm::Value* value) {
    return CreateUnaryIntrinsic(llvm::Intrinsic::fabs, value);
  }
  llvm::Value* isNan(llvm::Value* value) { return CreateFCmpUNO(value, value); }
  llvm::Value* call(llvm::Type* result, llvm::Intrinsic::ID id, ValueList operands) {
    return CreateIntrinsic(result, id, operands);
  }

  /// `count` bits from `start` on, of the string that integers of one width form, low bits first
  /// and followed by zeros. Bits that were cut from a word are taken from that word again, so
  /// unpacking and repacking cost nothing.
  llvm::Value* extractBits(ValueList fields, int64_t start, int count);
  /// The same string as integers of another width: all of it, or the first `count`.
  Values regroup(ValueList fields, int bits, std::optional<size_t> count = std::nullopt);
  /// An i32 with the field at its top, and anything below.
  llvm::Value* atTopOfWord(llvm::Value* field);
  /// An i32, and which of its bytes has the field at its top.
  std::pair<llvm::Value*, int> atTopOfByte(llvm::Value* field);
  /// The bits of `a` where the mask has ones, and elsewhere those of `b`.
  llvm::Value* selectBits(uint32_t mask, llvm::Value* a, llvm::Value* b);

  /// A vector of `count` elements, which repeats the last if there are too few.
  llvm::Value* vectorOf(ValueList elements, size_t count);
  llvm::Value* vectorOf(ValueList elements) { return vectorOf(elements, elements.size()); }
  Values elementsOf(llvm::Value* vector);
  Values fieldsOf(llvm::Value* structure);

  llvm::BasicBlock* newBlock();
  /// An if-then-else. A null condition is true.
  Values choose(llvm::Value* condition, llvm::function_ref<Values()> then,
                llvm::function_ref<Values()> otherwise, bool isRare = false);
  void when(llvm::Value* condition, llvm::function_ref<void()> then);

 private:
  struct Piece {
    llvm::Value* word;
    int start, count;
  };

  std::vector<Piece> piecesOf(llvm::Value* field) const;
  llvm::Value* join(const std::vector<Piece>& pieces, int bits);
  Piece placeInWord(llvm::Value* field);

  llvm::DenseMap<llvm::Value*, std::vector<Piece>> origins_;
};

/// Up to `count` elements from `first` on.
inline ValueList window(ValueList list, size_t first, size_t count) {
  return list.drop_front(first).take_front(count);
}

template <class Function>
Values mapEach(ValueList list, Function function) {
  Values results;
  for (llvm::Value* value : list) results.push_back(function(value));
  return results;
}

inline void append(Values& list, ValueList more) {
  list.insert(list.end(), more.begin(), more.end());
}

}  // namespace stc
