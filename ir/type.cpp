#include "ir/type.h"

#include <algorithm>

namespace stc {

Expr countOf(std::span<const Expr> shape) {
  Expr count = 1;
  for (const Expr& dimension : shape) count = count * dimension;
  return count;
}

std::optional<std::vector<int64_t>> staticShape(const Shape& shape) {
  std::vector<int64_t> dimensions;
  for (const Expr& dimension : shape) {
    if (!dimension.constant()) return std::nullopt;
    dimensions.push_back(dimension.offset());
  }
  return dimensions;
}

std::optional<Shape> broadcastShapes(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcastShapes(b, a);
  Shape result = a;
  for (size_t i = 0; i < b.size(); ++i) {
    Expr& dimension = result[a.size() - b.size() + i];
    if (dimension == 1) dimension = b[i];
    if (b[i] != 1 && b[i] != dimension) return std::nullopt;
  }
  return result;
}

Shape gatheredShape(Shape whole, const Shape& indices, int axis) {
  whole.insert(whole.erase(whole.begin() + axis), indices.begin(), indices.end());
  return whole;
}

std::vector<int> inverseOrder(const std::vector<int>& axes) {
  std::vector<int> inverse(axes.size());
  for (int i = 0; i < axes.size(); ++i) inverse[axes[i]] = i;
  return inverse;
}

std::string toString(const Shape& shape) {
  std::string text;
  for (const Expr& dimension : shape) text += (text.empty() ? "" : ", ") + dimension.str();
  return "[" + text + "]";
}

Type Type::elementsType() const { return {formatOf(element).blockElement, shape}; }

Type Type::scalesType() const {
  Type scales{formatOf(element).blockScale, shape};
  scales.shape[blockAxis] = floorDiv(shape[blockAxis], formatOf(element).blockSize);
  return scales;
}

std::string Type::str() const {
  std::string text(nameOf(element));
  if (!shape.empty()) text += toString(shape);
  if (isBlock(element) && blockAxis != rank() - 1)
    text += "{axis=" + std::to_string(blockAxis) + "}";
  return text;
}

}  // namespace stc
