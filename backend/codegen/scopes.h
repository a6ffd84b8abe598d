// Where code goes, and index arithmetic. Each value is computed in the outermost scope that has
// what it depends on: that takes a row's reduction out of the loop over its columns, and puts all
// loads ahead of the arithmetic.
#pragma once

#include <deque>
#include <unordered_map>

#include "backend/codegen/emitter.h"
#include "backend/schedule/index_space.h"
#include "ir/module.h"

namespace stc {

/// A kernel, and each loop in it, is two scopes: a head for addresses and loads, and in it a body.
struct Scope {
  Scope* parent = nullptr;
  /// Itself, unless it is a head.
  Scope* body = nullptr;
  int depth = 0;
  /// Where it begins, and where its next instruction goes.
  llvm::BasicBlock *first = nullptr, *last = nullptr;

  std::unordered_map<Expr, llvm::Value*> expressions;
  std::unordered_map<ValueId, std::unordered_map<Index, llvm::Value*, IndexHash>> elements;
};

using SizeArguments = std::map<std::string, llvm::Value*>;

class Scopes {
 public:
  /// Starts at the emitter's position, which `finish` leaves after all the code.
  Scopes(Emitter& emitter, const SizeArguments& sizes);
  void finish();

  IndexSpace space;

  Scope& current() const { return *current_; }
  Scope& root() { return scopes_.front(); }
  /// The scope that defines the innermost of these symbols.
  Scope& scopeOf(const Index& index);
  static Scope& inner(Scope& a, Scope& b) { return a.depth > b.depth ? a : b; }

  /// Emits in another scope, which must be open.
  template <class Function>
  auto in(Scope& scope, Function function) {
    Scope& previous = moveTo(scope);
    auto result = function();
    moveTo(previous);
    return result;
  }

  /// Says which value a symbol has. It belongs to the current scope, unless another is named.
  void bind(const Expr& symbol, llvm::Value* value, Scope* scope = nullptr);
  /// A new symbol in the head of the current scope.
  Expr coordinate(llvm::Value* value, const Expr& extent);

  /// An i32 where the range allows, and otherwise an i64.
  llvm::Value* emit(const Expr& expr);
  llvm::Value* emit(const Expr& expr, llvm::Type* type) {
    return emit_.CreateSExtOrTrunc(emit(expr), type);
  }
  /// Null for an empty guard.
  llvm::Value* emit(const Guard& guard);
  llvm::Value* address(llvm::Value* base, const Expr& bytes);

  /// A counted loop, open from its construction until `finish`.
  class Loop {
   public:
    Loop(Scopes& scopes, llvm::Value* begin, llvm::Value* end);

    llvm::Value* counter() const { return counter_; }
    Scope& body() const { return *head_->body; }
    /// A new loop-carried value. After the loop, it is the last one.
    llvm::Value* carry(llvm::Type* type);
    /// One initial and one next value for each `carry`. The initial ones come from outside the
    /// loop.
    void finish(ValueList initial = {}, ValueList next = {});
    /// The same for a loop that surely runs, and whose results are `next`. With the test at the
    /// end, LLVM updates carried registers in place.
    void finishUntested(ValueList initial, ValueList next);

   private:
    llvm::BasicBlock* close(llvm::Value* incremented, ValueList initial, ValueList next);
    llvm::Value* increment() const;

    Scopes& scopes_;
    llvm::BasicBlock* header_;
    llvm::PHINode* counter_;
    llvm::Value *begin_, *end_;
    Scope* head_;
    std::vector<llvm::PHINode*> carried_;
  };

 private:
  Scope& open(Scope* parent, llvm::BasicBlock* first);
  Scope& moveTo(Scope& scope);
  Scope& scopeOf(const Expr& expr);
  llvm::Type* typeFor(const Expr& expr);
  llvm::Value* emitSum(const Expr& expr);
  llvm::Value* emitTerm(const Term& term, llvm::Type* type);
  llvm::Value* emitAtom(const Atom& atom);
  llvm::Value* emitDivision(const Atom& atom);

  Emitter& emit_;
  const SizeArguments& sizes_;
  std::deque<Scope> scopes_;
  Scope* current_ = nullptr;
  std::map<std::string, std::pair<llvm::Value*, Scope*>> bound_;
  std::unordered_map<Expr, Scope*> homes_;
};

}  // namespace stc
