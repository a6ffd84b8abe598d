#include "backend/tile/derived_sizes.h"

namespace stc::tile {
namespace {

constexpr size_t kFewestTerms = 5;
/// Arguments take scalar registers too. What has none is computed in place.
constexpr size_t kMostDerived = 32;

void collect(const Expr& expr, std::vector<Expr>& found) {
  if (!expr.hasIndex()) return;
  const auto add = [&](const Expr& size) {
    if (found.size() < kMostDerived && !std::ranges::count(found, size)) found.push_back(size);
  };
  if (const Expr sum = longSumOfSizes(expr); sum != 0) add(withoutFactor(sum));
  for (const Term& term : expr.terms()) {
    for (const AtomPtr& atom : term.factors) {
      if (atom->isSymbol()) continue;
      const bool divides = atom->kind == Atom::Kind::Div || atom->kind == Atom::Kind::Mod;
      if (divides && atom->lhs.hasIndex() && !atom->rhs.hasIndex() && !atom->rhs.constant())
        add(reciprocalOf(atom->rhs));
      collect(atom->lhs, found);
      collect(atom->rhs, found);
    }
  }
}

}  // namespace

Expr reciprocalOf(const Expr& divisor) {
  return floorDiv(int64_t{1} << kReciprocalBits, maxOf(divisor, 1));
}

Expr longSumOfSizes(const Expr& sum) {
  if (sum.terms().size() < kFewestTerms) return 0;
  std::vector<Term> terms;
  for (const Term& term : sum.terms())
    if (!Expr::sum({term}, 0).hasIndex()) terms.push_back(term);
  return terms.size() < kFewestTerms ? 0 : Expr::sum(std::move(terms), 0);
}

std::vector<Expr> derivedSizes(const Launch& launch) {
  std::vector<Expr> found;
  for (const Domain& domain : launch.domains)
    walk(domain.body, [&](const Op& op) {
      for (const Expr* expr : op.expressions()) collect(*expr, found);
    });
  return found;
}

}  // namespace stc::tile
