// Index arithmetic. Each expression is computed once, in the outermost loop that it depends on.
#pragma once

#include <string>
#include <unordered_map>

#include "backend/emit/emitter.h"
#include "backend/tile/index.h"
#include "ir/diagnostics.h"

namespace stc {

/// The launch's sizes, and those that are derived from them.
using SizeArguments = std::unordered_map<Expr, llvm::Value*>;

class Indices {
 public:
  Indices(Emitter& emitter, const SizeArguments& sizes) : emit_(emitter), sizes_(sizes) {}

  /// Goes on in `block`. The one that it leaves stays open, for what is hoisted out of the loop.
  void openLoop(llvm::BasicBlock* block);
  /// Goes back to the end of that one.
  void closeLoop();

  /// Says which value a symbol has, from here to the end of the current loop.
  void bind(const Expr& symbol, llvm::Value* value);
  Expr newSymbol(const Expr& extent);
  /// A symbol for a value that the caller knows to be in [0, extent).
  Expr named(const Expr& value, const Expr& extent);
  Expr exclusiveOr(const Expr& a, const Expr& b, int extent);

  /// An i32 where the range allows, and otherwise an i64.
  llvm::Value* emit(const Expr& expr);
  llvm::Value* emit(const Expr& expr, llvm::Type* type) {
    return emit_.CreateSExtOrTrunc(emit(expr), type);
  }
  /// Null for an empty guard.
  llvm::Value* emit(const Guard& guard);
  llvm::Value* address(llvm::Value* base, const Expr& bytes);
  /// Runs `make`, which may not branch, as far out as `expr` can be computed.
  llvm::Value* hoisted(const Expr& expr, llvm::function_ref<llvm::Value*()> make) {
    return at(depthOf(expr), make);
  }

 private:
  struct Scope {
    /// Where its next instruction goes, while an inner one is open.
    llvm::BasicBlock* last = nullptr;
    std::unordered_map<Expr, llvm::Value*> values;
  };
  struct Symbol {
    size_t depth;
    /// Null if it has a definition, which is computed when it is first needed.
    llvm::Value* value;
    Expr definition;
  };

  size_t depthOf(const Expr& expr) const;
  llvm::Value* at(size_t depth, llvm::function_ref<llvm::Value*()> make);
  llvm::Type* typeFor(const Expr& expr);
  llvm::Value* emitSum(const Expr& expr);
  llvm::Value* emitTerm(const Term& term, llvm::Type* type);
  llvm::Value* emitAtom(const Atom& atom);
  llvm::Value* emitDivision(const Atom& atom);
  llvm::Value* quotientOf(llvm::Value* dividend, llvm::Value* divisor, const Expr& size);

  Emitter& emit_;
  const SizeArguments& sizes_;
  std::vector<Scope> scopes_{1};
  /// The scope that is being added to, if that is not the innermost.
  size_t inUse_ = SIZE_MAX;
  std::unordered_map<std::string, Symbol> symbols_;
  std::unordered_map<Index, Expr, IndexHash> named_;
  int newSymbols_ = 0;
};

}  // namespace stc
