#include "frontend/shapes.h"

#include <fmt/core.h>

namespace stc::frontend {
namespace {

/// The constant 1, or the `min(M, 1)` of `x[:1]`.
bool stretches(const Expr& dimension) {
  return dimension == 1 || (!dimension.constant() && rangeOf(dimension).high == 1);
}

}  // namespace

std::optional<Expr> agreedDimension(Emitter& out, const Expr& a, const Expr& b) {
  if (a == b) return a;
  // Requiring `M == 1` would only put off the report of a missing broadcast.
  if ((a == 1 && !stretches(b)) || (b == 1 && !stretches(a))) return std::nullopt;
  const std::string first = a.str(), second = b.str();
  if (!out.mayRequireEqual(a, b,
                           fmt::format("'{}' needs the dimensions {} and {} to be equal",
                                       out.operation.text, first, second)))
    return std::nullopt;
  if (a.constant() || b.constant()) return a.constant() ? a : b;
  return first.size() <= second.size() ? a : b;
}

std::optional<Shape> joinedShape(Emitter& out, const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return joinedShape(out, b, a);
  Shape joined = a;
  for (size_t i = 0; i < b.size(); ++i) {
    Expr& dimension = joined[a.size() - b.size() + i];
    if (b[i] == 1 || b[i] == dimension) continue;
    if (dimension == 1 || stretches(dimension) != stretches(b[i])) {
      const bool takesOther = stretches(dimension);
      agreedDimension(out, takesOther ? dimension : b[i], 1);
      if (takesOther) dimension = b[i];
    } else if (const auto agreed = agreedDimension(out, dimension, b[i])) {
      dimension = *agreed;
    } else {
      return std::nullopt;
    }
  }
  return joined;
}

ValueId alignedWith(Emitter& out, ValueId value, const Shape& joined) {
  Shape shape = out.shapeOf(value);
  for (size_t i = 0; i < shape.size(); ++i) {
    const Expr& target = joined[joined.size() - shape.size() + i];
    if (shape[i] != 1) shape[i] = stretches(shape[i]) && !stretches(target) ? 1 : target;
  }
  return out.reshape(value, std::move(shape));
}

std::optional<ValueId> withShape(Emitter& out, ValueId value, const Shape& shape) {
  const Shape& own = out.shapeOf(value);
  if (own.size() != shape.size()) return std::nullopt;
  for (size_t i = 0; i < shape.size(); ++i)
    if (!agreedDimension(out, own[i], shape[i])) return std::nullopt;
  return out.reshape(value, shape);
}

std::optional<ValueId> broadcastTo(Emitter& out, ValueId value, const Shape& shape) {
  Shape own = out.shapeOf(value);
  if (own.size() > shape.size()) return std::nullopt;
  for (size_t i = 0; i < own.size(); ++i) {
    const Expr& wanted = shape[shape.size() - own.size() + i];
    const Expr target = own[i] != wanted && stretches(own[i]) ? 1 : wanted;
    if (!agreedDimension(out, own[i], target)) return std::nullopt;
    own[i] = target;
  }
  return out.broadcast(out.reshape(value, std::move(own)), shape);
}

}  // namespace stc::frontend
