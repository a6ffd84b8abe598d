// The type of a value: an element type and a shape, whose dimensions may be run-time sizes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/element.h"
#include "ir/expr.h"

namespace stc {

using Shape = std::vector<Expr>;

Expr countOf(std::span<const Expr> shape);
/// The dimensions, if all are constant.
std::optional<std::vector<int64_t>> staticShape(const Shape& shape);
/// NumPy's rule. Only the constant 1 stretches; other dimensions must be the same expression.
std::optional<Shape> broadcastShapes(const Shape& a, const Shape& b);
/// `whole` with the shape of the indices in the place of `axis`.
Shape gatheredShape(Shape whole, const Shape& indices, int axis);
/// The axes of the `transpose` that undoes one with these.
std::vector<int> inverseOrder(const std::vector<int>& axes);
/// `[M, 8192]`
std::string toString(const Shape& shape);

struct Type {
  Element element = Element::F32;
  Shape shape;
  /// The axis along which a block type's blocks run; -1 for other types.
  int blockAxis = -1;

  int rank() const { return static_cast<int>(shape.size()); }
  Expr count() const { return countOf(shape); }
  /// Packed. For a block type, its elements alone.
  Expr bytes() const { return ceilDiv(count() * bitsOf(element), 8); }
  /// The two parts of a block type.
  Type elementsType() const;
  Type scalesType() const;

  /// `bf16[M, 8192]`, `f32`, or `mxfp4[4096, M]{axis=0}` where blocks are not on the last axis.
  std::string str() const;
  bool operator==(const Type&) const = default;
};

}  // namespace stc
