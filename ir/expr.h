// Integer expressions over run-time sizes and indices: dimensions, byte counts, grids, addresses.
//
// An Expr is a polynomial, kept in a canonical form so that equal forms compare equal. Whatever is
// not polynomial (a name, `//`, `%`, `min`, `max`) is an Atom. Division floors, as in Python.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace stc {

struct Atom;
using AtomPtr = std::shared_ptr<const Atom>;

struct Term {
  int64_t coefficient = 1;
  /// Sorted, and never empty.
  std::vector<AtomPtr> factors;
};

using Bindings = std::map<std::string, int64_t, std::less<>>;

/// Arithmetic throws Error where it would overflow or divide by zero.
class Expr {
 public:
  Expr(int64_t constant = 0) : offset_(constant) {}
  /// A run-time size: any value from zero up.
  static Expr size(std::string name);
  /// A value in [0, extent). One name must always come with the same extent.
  static Expr index(std::string name, const Expr& extent);
  static Expr of(AtomPtr atom);
  static Expr sum(std::vector<Term> terms, int64_t offset);

  std::span<const Term> terms() const;
  /// The constant term.
  int64_t offset() const { return offset_; }
  std::optional<int64_t> constant() const { return terms_ ? std::nullopt : std::optional(offset_); }
  /// The atom, if the expression is nothing else.
  const Atom* asAtom() const;
  /// The name, if the expression is one size times a number: the D of `2 * D`.
  std::optional<std::string> multipliedSize() const;
  /// The same, if a constant may be added too: the size that a launcher can read off a dimension.
  std::optional<std::string> solvableSize() const { return (*this - offset()).multipliedSize(); }
  /// The largest number known to divide every value; 0 for the constant 0.
  int64_t knownFactor() const;
  bool hasIndex() const;
  size_t hash() const;

  /// Adds the names of the sizes and indices that occur.
  void collectNames(std::set<std::string>& names) const;
  /// Replaces each size or index for which `replacement` has an answer, and simplifies.
  Expr substitute(const std::function<std::optional<Expr>(const Atom&)>& replacement) const;
  Expr substitute(const Expr& symbol, const Expr& replacement) const;
  /// Throws Error for a name that is not bound.
  int64_t evaluate(const Bindings& bindings) const;
  /// Valid Python, and read back by `parseExpr`.
  std::string str() const;

  friend Expr operator+(const Expr& a, const Expr& b);
  friend Expr operator*(const Expr& a, const Expr& b);
  friend Expr operator-(const Expr& a) { return a * -1; }
  friend Expr operator-(const Expr& a, const Expr& b) { return a + -b; }
  friend bool operator==(const Expr& a, const Expr& b);
  /// An arbitrary but stable order. It says nothing of the values.
  friend int compareForms(const Expr& a, const Expr& b);

 private:
  struct Terms;
  std::shared_ptr<const Terms> terms_;
  int64_t offset_;
};

struct Atom {
  enum class Kind : uint8_t { Size, Index, Div, Mod, Min, Max };

  Kind kind;
  std::string name;
  /// The operands. An index keeps its extent in `rhs`.
  Expr lhs, rhs;
  size_t hash = 0;
  bool hasIndex = false;
  /// What is known of its value with no regard to sizes; see `Range`.
  int64_t low = 0, high = 0;

  bool isSymbol() const { return kind == Kind::Size || kind == Kind::Index; }
};

/// A divisor that is not constant is taken to be positive.
Expr floorDiv(const Expr& a, const Expr& b);
Expr floorMod(const Expr& a, const Expr& b);
inline Expr ceilDiv(const Expr& a, const Expr& b) { return floorDiv(a + b - 1, b); }
Expr minOf(const Expr& a, const Expr& b);
Expr maxOf(const Expr& a, const Expr& b);
/// `a / b`, if the polynomials divide.
std::optional<Expr> exactDiv(const Expr& a, const Expr& b);
/// Rejoins digits: `x // c * c + x % c` becomes `x`.
Expr recombined(const Expr& expr);

/// Inclusive bounds. The limits of int64_t stand for "unbounded".
struct Range {
  int64_t low, high;
};
Range rangeOf(const Expr& expr);
/// True only if `a <= b` for all sizes and indices.
bool provablyAtMost(const Expr& a, const Expr& b);
inline bool provablyNonNegative(const Expr& expr) { return provablyAtMost(0, expr); }

/// A comparison of sizes.
struct Condition {
  enum class Relation : uint8_t { Equal, NotEqual, AtMost, AtLeast };

  Expr lhs;
  Relation relation = Relation::Equal;
  Expr rhs;

  /// The answer, if it is the same for all sizes.
  std::optional<bool> decided() const;
  bool holds(const Bindings& bindings) const;
  /// 0 where it holds, and otherwise positive.
  Expr shortfall() const;
  std::string str() const;
  bool operator==(const Condition&) const = default;
};

}  // namespace stc

template <>
struct std::hash<stc::Expr> {
  size_t operator()(const stc::Expr& expr) const { return expr.hash(); }
};
