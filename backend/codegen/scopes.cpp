#include "backend/codegen/scopes.h"

#include <bit>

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

Scopes::Scopes(Emitter& emitter, const SizeArguments& sizes) : emit_(emitter), sizes_(sizes) {
  current_ = &open(nullptr, emit_.GetInsertBlock());
  moveTo(*root().body);
}

void Scopes::finish() { llvm::BranchInst::Create(root().body->first, root().last); }

Scope& Scopes::open(Scope* parent, llvm::BasicBlock* first) {
  Scope& head =
      scopes_.emplace_back(Scope{parent, nullptr, parent ? parent->depth + 1 : 0, first, first});
  llvm::BasicBlock* block = emit_.newBlock();
  Scope& body = scopes_.emplace_back(Scope{&head, nullptr, head.depth + 1, block, block});
  head.body = body.body = &body;
  return head;
}

Scope& Scopes::moveTo(Scope& scope) {
  current_->last = emit_.GetInsertBlock();
  emit_.SetInsertPoint(scope.last);
  return *std::exchange(current_, &scope);
}

void Scopes::bind(const Expr& symbol, llvm::Value* value, Scope* scope) {
  if (const Atom* atom = symbol.asAtom()) bound_[atom->name] = {value, scope ? scope : current_};
}

Expr Scopes::coordinate(llvm::Value* value, const Expr& extent) {
  Expr symbol = space.fresh(extent);
  bind(symbol, value, current_->parent);
  return symbol;
}

Scope& Scopes::scopeOf(const Expr& expr) {
  if (!expr.hasIndex()) return root();
  Scope*& home = homes_[expr - expr.offset()];
  if (home) return *home;
  home = &root();
  for (const std::string& name : space.symbolsOf({expr}))
    if (const auto found = bound_.find(name); found != bound_.end())
      home = &inner(*home, *found->second.second);
  return *home;
}

Scope& Scopes::scopeOf(const Index& index) {
  Scope* scope = &root();
  for (const Expr& position : index) scope = &inner(*scope, scopeOf(position));
  return *scope;
}

llvm::Type* Scopes::typeFor(const Expr& expr) {
  return fitsInt32(expr) ? emit_.getInt32Ty() : emit_.getInt64Ty();
}

llvm::Value* Scopes::emit(const Expr& expr) {
  if (expr.constant()) return llvm::ConstantInt::getSigned(typeFor(expr), expr.offset());
  Scope& scope = scopeOf(expr);
  if (const auto known = scope.expressions.find(expr); known != scope.expressions.end())
    return known->second;
  llvm::Value* value = in(scope, [&] {
    const Atom* atom = expr.asAtom();
    return atom ? emit_.CreateSExtOrTrunc(emitAtom(*atom), typeFor(expr)) : emitSum(expr);
  });
  return scope.expressions[expr] = value;
}

/// Sums and products may wrap on the way, since the result fits.
llvm::Value* Scopes::emitSum(const Expr& expr) {
  llvm::Type* type = typeFor(expr);
  const auto number = [&](int64_t value) { return emit_.CreateTrunc(emit_.getInt64(value), type); };
  if (expr.offset() != 0)
    return emit_.CreateAdd(emit(expr - expr.offset(), type), number(expr.offset()));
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

llvm::Value* Scopes::emitTerm(const Term& term, llvm::Type* type) {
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

llvm::Value* Scopes::emitAtom(const Atom& atom) {
  if (atom.kind == Atom::Kind::Size) return sizes_.at(atom.name);
  if (atom.kind == Atom::Kind::Index) {
    const auto& definition = space[atom.name].definition;
    return definition ? emit(*definition)
                      : emit_.CreateZExt(bound_.at(atom.name).first, emit_.getInt64Ty());
  }
  if (atom.kind == Atom::Kind::Div || atom.kind == Atom::Kind::Mod) return emitDivision(atom);
  llvm::Type* type = fitsInt32(atom.lhs) ? typeFor(atom.rhs) : emit_.getInt64Ty();
  llvm::Value *a = emit(atom.lhs, type), *b = emit(atom.rhs, type);
  return emit_.CreateBinaryIntrinsic(
      atom.kind == Atom::Kind::Min ? llvm::Intrinsic::smin : llvm::Intrinsic::smax, a, b);
}

llvm::Value* Scopes::emitDivision(const Atom& atom) {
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
    quotient = emit_.CreateXor(emit_.CreateUDiv(emit_.CreateXor(a, sign), b), sign);
  } else {
    quotient = emit_.CreateUDiv(a, b);
  }
  return wantsQuotient ? quotient : emit_.CreateSub(a, emit_.CreateMul(quotient, b));
}

llvm::Value* Scopes::emit(const Guard& guard) {
  Values tests;
  for (const Expr& expr : guard) {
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

llvm::Value* Scopes::address(llvm::Value* base, const Expr& bytes) {
  const Expr narrow = narrowPart(bytes), wide = bytes - narrow - bytes.offset();
  if (wide != 0) base = emit_.CreatePtrAdd(base, emit(wide, emit_.getInt64Ty()));
  if (narrow != 0)
    base = emit_.CreatePtrAdd(base, emit_.CreateZExt(emit(narrow), emit_.getInt64Ty()));
  return bytes.offset() == 0 ? base : emit_.CreatePtrAdd(base, emit_.getInt64(bytes.offset()));
}

Scopes::Loop::Loop(Scopes& scopes, llvm::Value* begin, llvm::Value* end)
    : scopes_(scopes),
      header_(scopes.emit_.newBlock()),
      counter_(llvm::PHINode::Create(begin->getType(), 2, "", header_)),
      begin_(begin),
      end_(end),
      head_(&scopes.open(scopes.current_, scopes.emit_.newBlock())) {
  scopes_.moveTo(body());
}

llvm::Value* Scopes::Loop::carry(llvm::Type* type) {
  return carried_.emplace_back(llvm::PHINode::Create(type, 2, "", header_));
}

llvm::Value* Scopes::Loop::increment() const {
  return scopes_.emit_.CreateAdd(counter_, llvm::ConstantInt::get(counter_->getType(), 1));
}

/// Joins all but the ends of the header and of the body's last block, which it returns.
llvm::BasicBlock* Scopes::Loop::close(llvm::Value* incremented, ValueList initial, ValueList next) {
  Emitter& emit = scopes_.emit_;
  llvm::BasicBlock* latch = emit.GetInsertBlock();
  llvm::BranchInst::Create(body().first, head_->last);
  scopes_.moveTo(*head_->parent);
  llvm::BasicBlock* entry = emit.CreateBr(header_)->getParent();
  counter_->addIncoming(begin_, entry);
  counter_->addIncoming(incremented, latch);
  for (size_t i = 0; i < carried_.size(); ++i) {
    carried_[i]->addIncoming(initial[i], entry);
    carried_[i]->addIncoming(next[i], latch);
  }
  return latch;
}

void Scopes::Loop::finish(ValueList initial, ValueList next) {
  Emitter& emit = scopes_.emit_;
  llvm::BranchInst::Create(header_, close(increment(), initial, next));
  llvm::BasicBlock* exit = emit.newBlock();
  emit.SetInsertPoint(header_);
  emit.CreateCondBr(emit.CreateICmpSLT(counter_, end_), head_->first, exit);
  emit.SetInsertPoint(exit);
}

void Scopes::Loop::finishUntested(ValueList initial, ValueList next) {
  Emitter& emit = scopes_.emit_;
  llvm::Value *incremented = increment(), *goesOn = emit.CreateICmpSLT(incremented, end_);
  llvm::BasicBlock *latch = close(incremented, initial, next), *exit = emit.newBlock();
  llvm::BranchInst::Create(head_->first, header_);
  // Otherwise ptxas unrolls it until the registers spill.
  llvm::LLVMContext& context = emit.getContext();
  llvm::MDNode* hints = llvm::MDNode::getDistinct(
      context, {nullptr, llvm::MDNode::get(
                             context, llvm::MDString::get(context, "llvm.loop.unroll.disable"))});
  hints->replaceOperandWith(0, hints);
  llvm::BranchInst::Create(header_, exit, goesOn, latch)
      ->setMetadata(llvm::LLVMContext::MD_loop, hints);
  emit.SetInsertPoint(exit);
}

}  // namespace stc
