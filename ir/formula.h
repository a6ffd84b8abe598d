// Operator syntax for building IR, so that an expansion reads like the formula that it is.
#pragma once

#include "ir/builder.h"

namespace stc {

/// A value under construction.
class Formula {
 public:
  Formula(Builder& builder, ValueId value) : builder_(&builder), value_(value) {}

  ValueId id() const { return value_; }
  Builder& builder() const { return *builder_; }
  const Type& type() const { return builder_->typeOf(value_); }
  Element element() const { return builder_->typeOf(value_).element; }

  /// A scalar of this value's element type. An integer wraps, so a mask can be written in hex.
  Formula number(double value) const;
  Formula to(Element element) const;
  Formula bitsAs(Element element) const;
  Formula reshaped(Shape shape) const;
  Formula apply(OpKind kind, Attributes attributes = {}) const;

 private:
  Builder* builder_;
  ValueId value_;
};

/// A Formula, or a number that takes the element type of the formulas beside it.
struct Operand {
  Operand(Formula value) : formula(value) {}
  Operand(double value) : number(value) {}

  std::optional<Formula> formula;
  double number = 0;
};

/// At least one data operand must be a Formula.
Formula apply(OpKind kind, std::initializer_list<Operand> operands);

// clang-format off
inline Formula operator-(Formula a) { return a.apply(OpKind::Neg); }
inline Formula operator~(Formula a) { return a.apply(OpKind::Not); }
inline Formula operator+(Operand a, Operand b) { return apply(OpKind::Add, {a, b}); }
inline Formula operator-(Operand a, Operand b) { return apply(OpKind::Sub, {a, b}); }
inline Formula operator*(Operand a, Operand b) { return apply(OpKind::Mul, {a, b}); }
inline Formula operator/(Operand a, Operand b) { return apply(OpKind::Div, {a, b}); }
inline Formula operator&(Operand a, Operand b) { return apply(OpKind::And, {a, b}); }
inline Formula operator|(Operand a, Operand b) { return apply(OpKind::Or, {a, b}); }
inline Formula operator^(Operand a, Operand b) { return apply(OpKind::Xor, {a, b}); }
inline Formula operator<<(Operand a, Operand b) { return apply(OpKind::Shl, {a, b}); }
inline Formula operator>>(Operand a, Operand b) { return apply(OpKind::Shr, {a, b}); }
inline Formula operator<(Operand a, Operand b) { return apply(OpKind::Lt, {a, b}); }
inline Formula operator<=(Operand a, Operand b) { return apply(OpKind::Le, {a, b}); }
inline Formula operator>(Operand a, Operand b) { return apply(OpKind::Gt, {a, b}); }
inline Formula operator>=(Operand a, Operand b) { return apply(OpKind::Ge, {a, b}); }
inline Formula equal(Operand a, Operand b) { return apply(OpKind::Eq, {a, b}); }
inline Formula notEqual(Operand a, Operand b) { return apply(OpKind::Ne, {a, b}); }
inline Formula minimum(Operand a, Operand b) { return apply(OpKind::Minimum, {a, b}); }
inline Formula maximum(Operand a, Operand b) { return apply(OpKind::Maximum, {a, b}); }
inline Formula mulAdd(Operand a, Operand b, Operand c) { return apply(OpKind::Fma, {a, b, c}); }
inline Formula where(Formula c, Operand a, Operand b) { return apply(OpKind::Where, {c, a, b}); }
inline Formula absolute(Formula a) { return a.apply(OpKind::Abs); }
inline Formula isNan(Formula a) { return a.apply(OpKind::IsNan); }
// clang-format on

}  // namespace stc
