#include "backend/emit/indices.h"

#include <bit>

#include "backend/tile/derived_sizes.h"

namespace stc {
namespace {

bool fitsInt32(const Expr& expr) {
  const Range range = rangeOf(expr);
  return range.low >= INT32_MIN && range.high <= INT32_MAX;
}

/// The terms that stay small and not negative. They are what varies within a workgroup, so keeping
/// them apart leaves the 64-bit arithmetic to scalar registers.
Expr narrowPart(const Expr& expr) {
  constexpr int64_t kSmall = 1 << 26;
  std::vector<Term> narrow;
  for (const Term& term : expr.terms()) {
    const Range range = rangeOf(Expr::sum({term}, 0));
    if (range.low >= 0 && range.high < kSmall && narrow.size() < INT32_MAX / kSmall)
      narrow.push_back(term);
  }
  return Expr::sum(std::move(narrow), 0);
}

}  // namespace

void Indices::openLoop(llvm::BasicBlock* block) {
  scopes_.back().last = emit_.GetInsertBlock();
  scopes_.emplace_back();
  emit_.SetInsertPoint(block);
}

void Indices::closeLoop() {
  scopes_.pop_back();
  emit_.SetInsertPoint(scopes_.back().last);
}

void Indices::bind(const Expr& symbol, llvm::Value* value) {
  if (const Atom* atom = symbol.asAtom()) symbols_[atom->name] = {scopes_.size() - 1, value};
}

Expr Indices::newSymbol(const Expr& extent) {
  return Expr::index("$e" + std::to_string(newSymbols_++), extent);
}

Expr Indices::named(const Expr& value, const Expr& extent) {
  const auto [known, isNew] = named_.try_emplace({value, extent});
  if (!isNew) return known->second;
  known->second = newSymbol(extent);
  symbols_[known->second.asAtom()->name] = {depthOf(value), nullptr, value};
  return known->second;
}

Expr Indices::exclusiveOr(const Expr& a, const Expr& b, int extent) {
  const auto [known, isNew] = named_.try_emplace({a, b, extent});
  if (!isNew) return known->second;
  const size_t depth = std::max(depthOf(a), depthOf(b));
  known->second = newSymbol(extent);
  symbols_[known->second.asAtom()->name] = {
      depth, at(depth, [&] { return emit_.CreateXor(emit(a), emit(b)); })};
  return known->second;
}

size_t Indices::depthOf(const Expr& expr) const {
  size_t depth = 0;
  forEachSymbol(expr,
                [&](const Atom& atom) { depth = std::max(depth, symbols_.at(atom.name).depth); });
  return depth;
}

llvm::Value* Indices::at(size_t depth, llvm::function_ref<llvm::Value*()> make) {
  // Whatever `make` needs belongs to that scope or to one around it.
  if (depth >= std::min(inUse_, scopes_.size() - 1)) return make();
  const llvm::IRBuilderBase::InsertPointGuard position(emit_);
  const size_t previous = std::exchange(inUse_, depth);
  emit_.SetInsertPoint(scopes_[depth].last);
  llvm::Value* value = make();
  inUse_ = previous;
  return value;
}

llvm::Type* Indices::typeFor(const Expr& expr) {
  return fitsInt32(expr) ? emit_.getInt32Ty() : emit_.getInt64Ty();
}

llvm::Value* Indices::emit(const Expr& expr) {
  if (expr.constant()) return llvm::ConstantInt::getSigned(typeFor(expr), expr.offset());
  const size_t depth = depthOf(expr);
  auto& known = scopes_[depth].values;
  if (const auto found = known.find(expr); found != known.end()) return found->second;
  llvm::Value* value = at(depth, [&] {
    const Atom* atom = expr.asAtom();
    return atom ? emit_.CreateSExtOrTrunc(emitAtom(*atom), typeFor(expr)) : emitSum(expr);
  });
  return known[expr] = value;
}

/// Sums and products may wrap on the way, since the result fits.
llvm::Value* Indices::emitSum(const Expr& expr) {
  llvm::Type* type = typeFor(expr);
  const auto number = [&](int64_t value) { return emit_.CreateTrunc(emit_.getInt64(value), type); };
  if (expr.offset() != 0)
    return emit_.CreateAdd(emit(expr - expr.offset(), type), number(expr.offset()));
  if (const Expr sum = tile::longSumOfSizes(expr); sum != 0)
    if (const auto known = sizes_.find(tile::withoutFactor(sum)); known != sizes_.end())
      return emit_.CreateAdd(
          emit(expr - sum, type),
          emit_.CreateMul(emit_.CreateTrunc(known->second, type), number(sum.knownFactor())));
  // Buffers of different widths then share all but the last step to their addresses.
  if (const int64_t factor = expr.knownFactor();
      factor > 1 && expr.terms().size() > 1 && type->isIntegerTy(32))
    return emit_.CreateMul(emit(floorDiv(expr, factor), type), number(factor));
  if (const Expr narrow = narrowPart(expr); type->isIntegerTy(64) && narrow != 0)
    return emit_.CreateAdd(emit(expr - narrow, type), emit_.CreateZExt(emit(narrow), type));
  llvm::Value* sum = nullptr;
  for (const Term& term : expr.terms()) {
    llvm::Value* product = emitTerm(term, type);
    sum = sum ? emit_.CreateAdd(sum, product) : product;
  }
  return sum;
}

llvm::Value* Indices::emitTerm(const Term& term, llvm::Type* type) {
  const auto number = [&](int64_t value) { return emit_.CreateTrunc(emit_.getInt64(value), type); };
  if (const Atom& atom = *term.factors[0];
      term.factors.size() == 1 && atom.kind == Atom::Kind::Div && atom.rhs == term.coefficient &&
      std::has_single_bit(uint64_t(term.coefficient)))
    return emit_.CreateAnd(emit(atom.lhs, type), number(-term.coefficient));
  llvm::Value* product = nullptr;
  for (const AtomPtr& atom : term.factors) {
    llvm::Value* factor = emit_.CreateIntCast(emit(Expr::of(atom)), type, atom->low < 0);
    product = product ? emit_.CreateMul(product, factor) : factor;
  }
  return term.coefficient == 1 ? product : emit_.CreateMul(product, number(term.coefficient));
}

llvm::Value* Indices::emitAtom(const Atom& atom) {
  if (atom.kind == Atom::Kind::Size) return sizes_.at(Expr::size(atom.name));
  if (atom.kind == Atom::Kind::Index) {
    const Symbol& symbol = symbols_.at(atom.name);
    return symbol.value ? emit_.CreateZExt(symbol.value, emit_.getInt64Ty())
                        : emit(symbol.definition);
  }
  if (atom.kind == Atom::Kind::Div || atom.kind == Atom::Kind::Mod) return emitDivision(atom);
  llvm::Type* type = fitsInt32(atom.lhs) ? typeFor(atom.rhs) : emit_.getInt64Ty();
  llvm::Value *a = emit(atom.lhs, type), *b = emit(atom.rhs, type);
  return emit_.CreateBinaryIntrinsic(
      atom.kind == Atom::Kind::Min ? llvm::Intrinsic::smin : llvm::Intrinsic::smax, a, b);
}

/// No chip divides integers in hardware. The product with the reciprocal is at most 1 too small,
/// since the dividend is under 2^62, or under 2^31 where half the reciprocal's bits are used.
llvm::Value* Indices::quotientOf(llvm::Value* dividend, llvm::Value* divisor, const Expr& size) {
  const auto known =
      size.constant() || size.hasIndex() ? sizes_.end() : sizes_.find(tile::reciprocalOf(size));
  if (known == sizes_.end()) return emit_.CreateUDiv(dividend, divisor);
  llvm::Type* type = dividend->getType();
  const int bits = static_cast<int>(type->getIntegerBitWidth()),
            used = std::min(bits - 1, tile::kReciprocalBits);
  llvm::Value* reciprocal =
      emit_.CreateTrunc(emit_.CreateLShr(known->second, tile::kReciprocalBits - used), type);
  llvm::Type* wide = emit_.getIntNTy(2 * bits);
  llvm::Value* product =
      emit_.CreateMul(emit_.CreateZExt(emit_.CreateShl(dividend, bits - used), wide),
                      emit_.CreateZExt(reciprocal, wide));
  llvm::Value* guess = emit_.CreateTrunc(emit_.CreateLShr(product, bits), type);
  llvm::Value* rest = emit_.CreateSub(dividend, emit_.CreateMul(guess, divisor));
  return emit_.CreateAdd(guess, emit_.CreateZExt(emit_.CreateICmpUGE(rest, divisor), type));
}

llvm::Value* Indices::emitDivision(const Atom& atom) {
  llvm::Type* type = fitsInt32(atom.lhs) ? typeFor(atom.rhs) : emit_.getInt64Ty();
  llvm::Value *a = emit(atom.lhs, type), *b = emit(atom.rhs, type);
  const bool wantsQuotient = atom.kind == Atom::Kind::Div,
             mayBeNegative = !provablyNonNegative(atom.lhs);
  if (const uint64_t divisor = atom.rhs.constant().value_or(0); std::has_single_bit(divisor)) {
    if (!wantsQuotient) return emit_.CreateAnd(a, divisor - 1);
    return mayBeNegative ? emit_.CreateAShr(a, std::countr_zero(divisor))
                         : emit_.CreateLShr(a, std::countr_zero(divisor));
  }
  // A divisor is 0 only for an empty tensor, whose index is not used.
  if (!atom.rhs.constant())
    b = emit_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, b, llvm::ConstantInt::get(type, 1));
  llvm::Value* quotient = nullptr;
  if (mayBeNegative) {
    llvm::Value* sign = emit_.CreateAShr(a, type->getIntegerBitWidth() - 1);
    quotient = emit_.CreateXor(quotientOf(emit_.CreateXor(a, sign), b, atom.rhs), sign);
  } else {
    quotient = quotientOf(a, b, atom.rhs);
  }
  return wantsQuotient ? quotient : emit_.CreateSub(a, emit_.CreateMul(quotient, b));
}

llvm::Value* Indices::emit(const Guard& guard) {
  if (neverHolds(guard)) return emit_.getFalse();
  Values tests;
  for (const Expr& expr : guard) {
    // `i - 63 >= 0` is `i == 63`, if `i` goes no further.
    if (const Expr rest = expr - expr.offset(); expr.offset() < 0 && rangeOf(expr).high == 0) {
      tests.push_back(emit_.CreateICmpEQ(emit(rest), emit(-expr.offset(), typeFor(rest))));
      continue;
    }
    // `3 - i >= 0` is `i <= 3`, which needs no subtraction.
    const Expr rest = expr.offset() - expr;
    const bool isLimit =
        std::ranges::all_of(rest.terms(), [](const Term& term) { return term.coefficient > 0; });
    llvm::Type* type = fitsInt32(rest) ? typeFor(expr.offset()) : emit_.getInt64Ty();
    tests.push_back(isLimit ? emit_.CreateICmpSLE(emit(rest, type), emit(expr.offset(), type))
                            : emit_.CreateIsNotNeg(emit(expr)));
  }
  return tests.empty() ? nullptr : emit_.CreateAnd(tests);
}

llvm::Value* Indices::address(llvm::Value* base, const Expr& bytes) {
  const Expr narrow = narrowPart(bytes), wide = bytes - narrow - bytes.offset();
  if (wide != 0) base = emit_.CreatePtrAdd(base, emit(wide, emit_.getInt64Ty()));
  if (narrow != 0)
    base = emit_.CreatePtrAdd(base, emit_.CreateZExt(emit(narrow), emit_.getInt64Ty()));
  return bytes.offset() == 0 ? base : emit_.CreatePtrAdd(base, emit_.getInt64(bytes.offset()));
}

}  // namespace stc
