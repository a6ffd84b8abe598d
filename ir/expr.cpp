// The canonical form of an Expr, and the ring operations on it.
#include "ir/expr.h"

#include <algorithm>
#include <numeric>

#include "ir/diagnostics.h"
#include "ir/expr_internal.h"
#include "ir/hash.h"

namespace stc {

struct Expr::Terms {
  std::vector<Term> list;
  size_t hash = 0;
  bool hasIndex = false;
};

namespace {

/// A product of sums doubles in length with each factor.
constexpr size_t kMaxTerms = 4096, kMaxDegree = 64;

int64_t checked(bool overflowed, const int64_t& result) {
  if (overflowed || result == INT64_MIN) throw Error("a size overflows 64 bits");
  return result;
}

int64_t add(int64_t a, int64_t b) { return checked(__builtin_add_overflow(a, b, &a), a); }
int64_t multiply(int64_t a, int64_t b) { return checked(__builtin_mul_overflow(a, b, &a), a); }

template <class T>
int compareValues(const T& a, const T& b) {
  return a < b ? -1 : b < a;
}

/// Higher degrees come first, so that the first term leads in a polynomial division.
int compareFactors(const Term& a, const Term& b) {
  if (a.factors.size() != b.factors.size())
    return compareValues(b.factors.size(), a.factors.size());
  for (size_t i = 0; i < a.factors.size(); ++i)
    if (const int order = compareAtoms(a.factors[i], b.factors[i])) return order;
  return 0;
}

Term product(const Term& a, const Term& b) {
  Term term{multiply(a.coefficient, b.coefficient), {}};
  std::ranges::merge(a.factors, b.factors, std::back_inserter(term.factors),
                     [](const AtomPtr& x, const AtomPtr& y) { return compareAtoms(x, y) < 0; });
  return term;
}

}  // namespace

int compareAtoms(const AtomPtr& a, const AtomPtr& b) {
  if (a == b) return 0;
  if (a->kind != b->kind) return compareValues(a->kind, b->kind);
  if (a->isSymbol()) return a->name.compare(b->name);
  const int order = compareForms(a->lhs, b->lhs);
  return order ? order : compareForms(a->rhs, b->rhs);
}

int compareForms(const Expr& a, const Expr& b) {
  if (a.terms_ != b.terms_) {
    const auto left = a.terms(), right = b.terms();
    if (left.size() != right.size()) return compareValues(left.size(), right.size());
    for (size_t i = 0; i < left.size(); ++i) {
      if (const int order = compareFactors(left[i], right[i])) return order;
      if (const int order = compareValues(left[i].coefficient, right[i].coefficient)) return order;
    }
  }
  return compareValues(a.offset_, b.offset_);
}

bool operator==(const Expr& a, const Expr& b) {
  return a.hash() == b.hash() && compareForms(a, b) == 0;
}

Expr makeAtom(Atom::Kind kind, const Expr& lhs, const Expr& rhs, std::string name) {
  size_t hash = mixHash(static_cast<size_t>(kind) + 1, std::hash<std::string>()(name));
  if (name.empty()) hash = mixHash(mixHash(hash, lhs.hash()), rhs.hash());
  const bool hasIndex = kind == Atom::Kind::Index || lhs.hasIndex() || rhs.hasIndex();
  const Range range = rangeOfAtom(kind, lhs, rhs);
  return Expr::of(std::make_shared<const Atom>(
      Atom{kind, std::move(name), lhs, rhs, hash, hasIndex, range.low, range.high}));
}

Expr Expr::size(std::string name) { return makeAtom(Atom::Kind::Size, 0, 0, std::move(name)); }

Expr Expr::index(std::string name, const Expr& extent) {
  return extent == 1 ? 0 : makeAtom(Atom::Kind::Index, 0, extent, std::move(name));
}

Expr Expr::of(AtomPtr atom) { return sum({Term{1, {std::move(atom)}}}, 0); }

Expr Expr::sum(std::vector<Term> terms, int64_t offset) {
  std::ranges::sort(terms, [](const Term& a, const Term& b) { return compareFactors(a, b) < 0; });
  Terms merged;
  for (Term& term : terms) {
    if (merged.list.empty() || compareFactors(merged.list.back(), term) != 0)
      merged.list.push_back(std::move(term));
    else
      merged.list.back().coefficient = add(merged.list.back().coefficient, term.coefficient);
    if (merged.list.back().coefficient == 0) merged.list.pop_back();
  }
  Expr result = offset;
  if (merged.list.empty()) return result;
  if (merged.list.size() > kMaxTerms || merged.list[0].factors.size() > kMaxDegree)
    throw Error("a size expression is too complex");
  for (const Term& term : merged.list) {
    merged.hash = mixHash(merged.hash, term.coefficient);
    for (const AtomPtr& factor : term.factors) {
      merged.hash = mixHash(merged.hash, factor->hash);
      merged.hasIndex |= factor->hasIndex;
    }
  }
  result.terms_ = std::make_shared<const Terms>(std::move(merged));
  return result;
}

std::span<const Term> Expr::terms() const {
  return terms_ ? std::span(terms_->list) : std::span<const Term>();
}

const Atom* Expr::asAtom() const {
  if (offset_ != 0 || terms().size() != 1) return nullptr;
  const Term& term = terms()[0];
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors[0].get() : nullptr;
}

std::optional<std::string> Expr::multipliedSize() const {
  if (offset_ != 0 || terms().size() != 1) return std::nullopt;
  const auto& [coefficient, factors] = terms()[0];
  const bool isSize =
      coefficient > 0 && factors.size() == 1 && factors[0]->kind == Atom::Kind::Size;
  return isSize ? std::optional(factors[0]->name) : std::nullopt;
}

int64_t Expr::knownFactor() const {
  int64_t factor = std::abs(offset_);
  for (const Term& term : terms()) factor = std::gcd(factor, term.coefficient);
  return factor;
}

bool Expr::hasIndex() const { return terms_ && terms_->hasIndex; }

size_t Expr::hash() const { return mixHash(terms_ ? terms_->hash : 0, offset_); }

Expr operator+(const Expr& a, const Expr& b) {
  const int64_t offset = add(a.offset_, b.offset_);
  if (!a.terms_ || !b.terms_) {
    Expr result = a.terms_ ? a : b;
    result.offset_ = offset;
    return result;
  }
  std::vector<Term> terms = a.terms_->list;
  terms.insert(terms.end(), b.terms().begin(), b.terms().end());
  return Expr::sum(std::move(terms), offset);
}

Expr operator*(const Expr& a, const Expr& b) {
  if (!a.terms_ && !b.terms_) return multiply(a.offset_, b.offset_);
  if (a == 1 || b == 1) return a == 1 ? b : a;
  if (a.terms().size() * b.terms().size() > kMaxTerms)
    throw Error("a size expression is too complex");
  std::vector<Term> terms;
  for (const Term& left : a.terms()) {
    for (const Term& right : b.terms()) terms.push_back(product(left, right));
    if (b.offset_) terms.push_back({multiply(left.coefficient, b.offset_), left.factors});
  }
  if (a.offset_)
    for (const Term& right : b.terms())
      terms.push_back({multiply(right.coefficient, a.offset_), right.factors});
  return Expr::sum(std::move(terms), multiply(a.offset_, b.offset_));
}

void Expr::collectNames(std::set<std::string>& names) const {
  for (const Term& term : terms()) {
    for (const AtomPtr& atom : term.factors) {
      if (atom->isSymbol()) {
        names.insert(atom->name);
      } else {
        atom->lhs.collectNames(names);
        atom->rhs.collectNames(names);
      }
    }
  }
}

Expr Expr::substitute(const std::function<std::optional<Expr>(const Atom&)>& replacement) const {
  Expr result = offset_;
  for (const Term& term : terms()) {
    Expr value = term.coefficient;
    for (const AtomPtr& atom : term.factors) {
      value = value * (atom->isSymbol() ? replacement(*atom).value_or(of(atom))
                                        : applyAtom(atom->kind, atom->lhs.substitute(replacement),
                                                    atom->rhs.substitute(replacement)));
    }
    result = result + value;
  }
  return result;
}

Expr Expr::substitute(const Expr& symbol, const Expr& replacement) const {
  const Atom* replaced = symbol.asAtom();
  if (!replaced) return *this;  // An index of extent 1 is the constant 0.
  return substitute([&](const Atom& atom) {
    return atom.name == replaced->name ? std::optional(replacement) : std::nullopt;
  });
}

int64_t Expr::evaluate(const Bindings& bindings) const {
  const Expr value = substitute([&](const Atom& atom) {
    const auto found = bindings.find(atom.name);
    if (found == bindings.end()) throw Error("the size '" + atom.name + "' has no value");
    return Expr(found->second);
  });
  return value.offset_;
}

}  // namespace stc
