#include "backend/emit/thread.h"

namespace stc::tile {
namespace {

template <class T>
std::vector<T> spread(llvm::ArrayRef<T> list, const Digits& own, const Digits& over) {
  std::vector<T> picked;
  for (const int number : registersAlong(own, over)) picked.push_back(list[number]);
  return picked;
}

}  // namespace

Thread::Thread(Emitter& emitter, Chip& chip, const Launch& launch, const Arguments& arguments,
               const Domain& domain, llvm::Value* group)
    : emit(emitter),
      chip(chip),
      launch(launch),
      arguments(arguments),
      domain(domain),
      indices(emitter, arguments.sizes),
      arithmetic(emitter, chip),
      conversions(emitter, chip),
      number_(launch.hasProducer() ? indices.newSymbol(launch.allThreads()) : domain.thread()),
      tiles_(domain.types.size()) {
  indices.bind(number_, chip.threadId());
  if (launch.hasProducer()) {
    indices.bind(domain.thread(), indices.emit(floorMod(number_, domain.threads)));
    isNoProducer = {domain.threads - 1 - number_};
  }
  indices.bind(domain.group(), group);
}

llvm::Value* Thread::waveNumber() {
  const Expr wave = floorDiv(number_, chip.target.waveSize);
  return indices.hoisted(0, [&] { return chip.uniform(indices.emit(wave)); });
}

Values Thread::read(Tile tile, const Digits& over) const {
  return spread<llvm::Value*>(tiles_[static_cast<size_t>(tile)], domain[tile].digits, over);
}

void Thread::define(Tile tile, ValueList values, const Digits& over) {
  ensure(values.size() == over.only(Owner::Register).count(), "each register has one value");
  tiles_[static_cast<size_t>(tile)] = spread(values, over, domain[tile].digits);
}

void Thread::define(const Expr& symbol, std::vector<Expr> values) {
  symbols_[symbol.asAtom()->name] = std::move(values);
}

std::vector<Expr> Thread::each(const Expr& expr, const Digits& over) const {
  // Most register digits only add a constant, and need no new expression.
  std::vector<Term> others;
  std::vector<int64_t> offsets(over.only(Owner::Register).count(), expr.offset());
  for (const Term& term : expr.terms()) {
    const auto digit =
        term.factors.size() == 1 ? registerNamed(term.factors[0]->name) : std::nullopt;
    if (!digit) {
      others.push_back(term);
      continue;
    }
    for (size_t i = 0; const int value : registersAlong({*digit}, over))
      offsets[i++] += value * term.coefficient;
  }

  const Expr rest = Expr::sum(std::move(others), 0);
  const Digits digits = domain.digitsOf(rest).only(Owner::Register);
  std::unordered_map<std::string, std::vector<Expr>> replacements;
  forEachSymbol(rest, [&](const Atom& symbol) {
    if (const auto digit = registerNamed(symbol.name)) {
      const std::vector<int> values = registersAlong({*digit}, digits);
      replacements[symbol.name] = {values.begin(), values.end()};
    } else if (const auto found = symbols_.find(symbol.name); found != symbols_.end()) {
      replacements[symbol.name] =
          spread<Expr>(found->second, domain.symbols.at(symbol.name), digits);
    }
  });
  std::vector<Expr> distinct(digits.count(), rest);
  for (size_t i = 0; i < distinct.size() && !replacements.empty(); ++i) {
    distinct[i] = rest.substitute([&](const Atom& symbol) {
      const auto found = replacements.find(symbol.name);
      return found == replacements.end() ? std::nullopt : std::optional(found->second[i]);
    });
  }
  std::vector<Expr> values = spread<Expr>(distinct, digits, over);
  for (size_t i = 0; i < values.size(); ++i) values[i] = values[i] + offsets[i];
  return values;
}

std::vector<Guard> Thread::each(const Guard& guard, const Digits& over) const {
  const Digits digits = domain.digitsOf(guard).only(Owner::Register);
  std::vector<Guard> distinct(digits.count());
  for (const Expr& condition : guard)
    for (size_t i = 0; const Expr& own : each(condition, digits)) require(distinct[i++], own);
  return spread<Guard>(distinct, digits, over);
}

Digits Thread::digitsOf(const Op& op) const {
  const Digits all = !op.results.empty()   ? domain[op.results[0]].digits
                     : !op.symbols.empty() ? domain.symbols.at(op.symbols[0].asAtom()->name)
                                           : domain.digitsOf(op, chip.target.waveSize);
  return all.only(Owner::Register);
}

}  // namespace stc::tile
