#include "backend/emit/emitter.h"

#include <llvm/IR/MDBuilder.h>

namespace stc {

llvm::Type* Emitter::typeOf(Element element) {
  if (element == Element::F32) return getFloatTy();
  return getIntNTy(element == Element::Bool ? 1 : bitsOf(element));
}

llvm::Constant* Emitter::constant(Element element, uint64_t code) {
  if (element == Element::Bool) return getInt1(code != 0);
  return llvm::ConstantExpr::getBitCast(getIntN(bitsOf(element), code), typeOf(element));
}

std::vector<Emitter::Piece> Emitter::piecesOf(llvm::Value* field) const {
  const auto known = origins_.find(field);
  if (known != origins_.end()) return known->second;
  return {{field, 0, static_cast<int>(field->getType()->getIntegerBitWidth())}};
}

llvm::Value* Emitter::extractBits(ValueList fields, int64_t start, int count) {
  const int width = fields[0]->getType()->getIntegerBitWidth();
  std::vector<Piece> pieces;
  int64_t at = start / width * width;
  for (size_t i = start / width; i < fields.size() && at < start + count; ++i) {
    for (const Piece& piece : piecesOf(fields[i])) {
      const int64_t from = std::max(at, start), to = std::min(at + piece.count, start + count);
      const Piece part{piece.word, static_cast<int>(piece.start + from - at),
                       static_cast<int>(to - from)};
      at += piece.count;
      if (part.count <= 0) continue;
      if (!pieces.empty() && pieces.back().word == part.word &&
          pieces.back().start + pieces.back().count == part.start)
        pieces.back().count += part.count;
      else
        pieces.push_back(part);
    }
  }

  llvm::Value* result = join(pieces, count);
  int filled = 0;
  for (const Piece& piece : pieces) filled += piece.count;
  if (filled == count && result != pieces[0].word && llvm::isa<llvm::Instruction>(result))
    origins_[result] = pieces;
  return result;
}

llvm::Value* Emitter::join(const std::vector<Piece>& pieces, int bits) {
  // As a vector this is one byte permute, where LLVM would make two instructions of the shifts.
  const auto isHalf = [](const Piece& piece) {
    return piece.start % 16 == 0 && piece.count == 16 &&
           piece.word->getType()->getIntegerBitWidth() % 16 == 0;
  };
  if (bits == 32 && pieces.size() == 2 && llvm::all_of(pieces, isHalf)) {
    Values halves;
    for (const auto& [word, start, count] : pieces) {
      const unsigned length = word->getType()->getIntegerBitWidth() / 16;
      halves.push_back(
          length == 1 ? word
                      : CreateExtractElement(
                            CreateBitCast(word, llvm::FixedVectorType::get(getInt16Ty(), length)),
                            start / 16));
    }
    return asBits(vectorOf(halves));
  }
  llvm::Value* result = getIntN(bits, 0);
  int filled = 0;
  for (const Piece& piece : pieces) {
    llvm::Value* part = piece.start ? CreateLShr(piece.word, piece.start) : piece.word;
    part = CreateZExt(CreateTrunc(part, getIntNTy(piece.count)), result->getType());
    result = filled ? CreateOr(result, CreateShl(part, filled)) : part;
    filled += piece.count;
  }
  return result;
}

Values Emitter::regroup(ValueList fields, int bits, std::optional<size_t> count) {
  const size_t total = fields.size() * fields[0]->getType()->getIntegerBitWidth();
  Values results;
  for (size_t i = 0; i < count.value_or((total + bits - 1) / bits); ++i)
    results.push_back(extractBits(fields, i * bits, bits));
  return results;
}

Emitter::Piece Emitter::placeInWord(llvm::Value* field) {
  const std::vector<Piece> pieces = piecesOf(field);
  const int width = field->getType()->getIntegerBitWidth();
  Piece piece =
      pieces.size() == 1 && pieces[0].start + width <= 32 ? pieces[0] : Piece{field, 0, width};
  piece.word = CreateZExtOrTrunc(piece.word, getInt32Ty());
  return piece;
}

llvm::Value* Emitter::atTopOfWord(llvm::Value* field) {
  const auto [word, start, count] = placeInWord(field);
  return CreateShl(word, 32 - start - count);
}

std::pair<llvm::Value*, int> Emitter::atTopOfByte(llvm::Value* field) {
  const auto [word, start, count] = placeInWord(field);
  const int top = start + count - 1;
  return {CreateShl(word, 7 - top % 8), top / 8};
}

llvm::Value* Emitter::selectBits(uint32_t mask, llvm::Value* a, llvm::Value* b) {
  return CreateXor(CreateAnd(CreateXor(a, b), mask), b);
}

llvm::Value* Emitter::vectorOf(ValueList elements, size_t count) {
  auto* type = llvm::FixedVectorType::get(elements[0]->getType(), count);
  const auto* first = llvm::dyn_cast<llvm::ExtractElementInst>(elements[0]);
  bool isWhole = first && first->getVectorOperandType() == type && elements.size() == count;
  for (size_t i = 0; isWhole && i < count; ++i) {
    const auto* element = llvm::dyn_cast<llvm::ExtractElementInst>(elements[i]);
    isWhole = element && element->getOperand(0) == first->getOperand(0) &&
              element->getOperand(1) == getInt64(i);
  }
  if (isWhole) return first->getOperand(0);
  llvm::Value* vector = llvm::PoisonValue::get(type);
  for (size_t i = 0; i < count; ++i)
    vector = CreateInsertElement(vector, elements[std::min(i, elements.size() - 1)], i);
  return vector;
}

Values Emitter::elementsOf(llvm::Value* vector) {
  const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(vector->getType());
  if (!type) return {vector};
  Values elements;
  for (uint64_t i = 0; i < type->getNumElements(); ++i)
    elements.push_back(CreateExtractElement(vector, i));
  return elements;
}

Values Emitter::fieldsOf(llvm::Value* structure) {
  Values fields;
  for (unsigned i = 0; i < structure->getType()->getStructNumElements(); ++i)
    fields.push_back(CreateExtractValue(structure, i));
  return fields;
}

llvm::BasicBlock* Emitter::newBlock() {
  return llvm::BasicBlock::Create(getContext(), "", GetInsertBlock()->getParent());
}

Values Emitter::choose(llvm::Value* condition, llvm::function_ref<Values()> then,
                       llvm::function_ref<Values()> otherwise, bool isRare) {
  if (!condition) return then();
  llvm::BasicBlock *thenBlock = newBlock(), *otherBlock = newBlock(), *join = newBlock();
  CreateCondBr(condition, thenBlock, otherBlock,
               isRare ? llvm::MDBuilder(getContext()).createUnlikelyBranchWeights() : nullptr);
  const auto emitArm = [&](llvm::BasicBlock*& block, llvm::function_ref<Values()> arm) {
    SetInsertPoint(block);
    Values results = arm();
    block = CreateBr(join)->getParent();
    return results;
  };
  Values results = emitArm(thenBlock, then);
  const Values others = emitArm(otherBlock, otherwise);
  SetInsertPoint(join);
  for (size_t i = 0; i < results.size(); ++i) {
    llvm::PHINode* phi = CreatePHI(results[i]->getType(), 2);
    phi->addIncoming(results[i], thenBlock);
    phi->addIncoming(others[i], otherBlock);
    results[i] = phi;
  }
  return results;
}

void Emitter::when(llvm::Value* condition, llvm::function_ref<void()> then) {
  choose(condition, [&] { return then(), Values(); }, [] { return Values(); });
}

}  // namespace stc
