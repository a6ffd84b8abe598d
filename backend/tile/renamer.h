// Copies ops to another place in their domain, where what they define needs names of its own.
#pragma once

#include "backend/tile/program.h"

namespace stc::tile {

Expr newSymbol(Domain& domain, const Expr& extent, Digits digits = {});
/// Appends a `let` for a value that all threads share, unless it is a constant.
Expr named(Domain& domain, std::vector<Op>& ops, const Expr& value, const Expr& extent);

class Renamer {
 public:
  explicit Renamer(Domain& domain) : domain_(domain) {}

  /// From now on, copies read `value` for that symbol.
  void bind(const Expr& symbol, const Expr& value) { symbols_[symbol.asAtom()->name] = value; }
  Expr operator()(const Expr& expr) const;
  /// It reads the copies of what earlier ops defined.
  Op operator()(Op op);

 private:
  Domain& domain_;
  std::unordered_map<std::string, Expr> symbols_;
  std::unordered_map<Tile, Tile> tiles_;
};

}  // namespace stc::tile
