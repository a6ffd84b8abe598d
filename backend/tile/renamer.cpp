#include "backend/tile/renamer.h"

namespace stc::tile {

Expr newSymbol(Domain& domain, const Expr& extent, Digits digits) {
  const std::string name = "$p" + std::to_string(domain.symbols.size());
  domain.symbols[name] = std::move(digits);
  return Expr::index(name, extent);
}

Expr named(Domain& domain, std::vector<Op>& ops, const Expr& value, const Expr& extent) {
  if (value.constant()) return value;
  ops.push_back({.kind = Kind::Let, .expr = value, .symbols = {newSymbol(domain, extent)}});
  return ops.back().symbols[0];
}

Expr Renamer::operator()(const Expr& expr) const {
  return expr.substitute([&](const Atom& atom) {
    const auto found = symbols_.find(atom.name);
    return found == symbols_.end() ? std::nullopt : std::optional(found->second);
  });
}

Op Renamer::operator()(Op op) {
  Renamer& rename = *this;
  for (Tile& operand : op.operands)
    if (tiles_.contains(operand)) operand = tiles_[operand];
  op.expr = rename(op.expr);
  if (op.global) op.global->offset = rename(op.global->offset);
  for (Access& access : op.shared)
    access = {access.buffer, rename(access.offset), rename(access.stage)};
  for (Expr& position : op.corner) position = rename(position);
  for (const Expr& condition : std::exchange(op.guard, {})) require(op.guard, rename(condition));
  for (std::vector<Tile>* defined : {&op.results, &op.arguments})
    for (Tile& tile : *defined) tile = tiles_[tile] = domain_.add(domain_[tile]);
  for (Expr& symbol : op.symbols) {
    const Atom own = *symbol.asAtom();
    symbol = symbols_[own.name] = newSymbol(domain_, rename(own.rhs), domain_.symbols.at(own.name));
  }
  for (Op& inner : op.body) inner = rename(std::move(inner));
  return op;
}

}  // namespace stc::tile
