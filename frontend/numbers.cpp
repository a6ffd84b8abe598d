#include "frontend/numbers.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "ir/doubles.h"

namespace stc::frontend {
namespace {

using enum OpKind;

std::optional<int64_t> foldBits(OpKind op, int64_t a, int64_t b) {
  switch (op) {
    case And: return a & b;
    case Or: return a | b;
    case Xor: return a ^ b;
    default: return std::nullopt;
  }
}

Expr power(Expr base, int64_t exponent) {
  Expr result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2) result = result * base;
    if (exponent > 1) base = base * base;
  }
  return result;
}

std::optional<Expr> foldSizes(OpKind op, const Expr& a, const Expr& b) {
  const bool counts = b.constant() && b.offset() >= 0;
  switch (op) {
    case Add: return a + b;
    case Sub: return a - b;
    case Mul: return a * b;
    case FloorDiv: return floorDiv(a, b);
    case Mod: return floorMod(a, b);
    case Neg: return -a;
    case Not: return -a - 1;
    case Abs: return maxOf(a, -a);
    case Minimum: return minOf(a, b);
    case Maximum: return maxOf(a, b);
    case Shl: return counts ? std::optional(a * power(2, b.offset())) : std::nullopt;
    case Shr:
      return counts && b.offset() < 63 ? std::optional(floorDiv(a, power(2, b.offset())))
                                       : std::nullopt;
    case Pow: return counts ? std::optional(power(a, b.offset())) : std::nullopt;
    default:
      return a.constant() && b.constant() ? foldBits(op, a.offset(), b.offset()) : std::nullopt;
  }
}

std::optional<Object> foldIntegers(Emitter& out, OpKind op, const Object& first,
                                   const Object& last) {
  const auto sizeIn = [](const Object& x) {
    return x.is<Expr>() ? *x.as<Expr>() : Expr(*x.integer());
  };
  const Expr a = sizeIn(first), b = sizeIn(last);
  if (first.is<bool>() && last.is<bool>()) {
    if (op == Not) return Object{a == 0};
    if (const auto bit = foldBits(op, a.offset(), b.offset())) return Object{*bit != 0};
  }
  if (a.constant() && b.constant())
    if (const auto truth = compare(op, a.offset(), b.offset())) return Object{*truth};
  if (op == FloorDiv || op == Mod) {
    if (b == 0) return Object{b};
    if (!b.constant())
      out.requireAtMost(1, b, fmt::format("the divisor {} must be positive", b.str()));
  }
  const auto size = foldSizes(op, a, b);
  if (!size) return std::nullopt;
  checkComplexity(*size);
  return Object{*size};
}

}  // namespace

std::optional<Object> foldNumbers(Emitter& out, OpKind op, std::span<const Object> operands) {
  const auto isInteger = [](const Object& x) { return x.is<Expr>() || x.is<bool>(); };
  const auto isKnown = [](const Object& x) { return x.number().has_value(); };
  if (op != Where && std::ranges::all_of(operands, isInteger))
    if (auto result = foldIntegers(out, op, operands.front(), operands.back())) return result;
  if (!std::ranges::all_of(operands, isKnown)) return std::nullopt;

  const double a = *operands.front().number(), last = *operands.back().number();
  if (op == Where) {
    const Object& chosen = operands[a != 0 ? 1 : 2];
    return std::ranges::all_of(operands, isInteger) ? chosen : Object{*chosen.number()};
  }
  if (op == IsNan) return Object{std::isnan(a)};
  if (const auto truth = compare(op, a, last)) return Object{*truth};
  const auto real = computeInF64(op, a, operands.size() > 1 ? *operands[1].number() : 0, last);
  return real ? std::optional(Object{*real}) : std::nullopt;
}

}  // namespace stc::frontend
