#include "backend/matrix/factors.h"

namespace stc::matrix {

Expr Factor::depth(const Kernel& kernel) const {
  return kernel.typeOf(codes).shape.rbegin()[side == kRight];
}

Index Factor::indexAt(const Kernel& kernel, const Index& batch, const Expr& line,
                      const Expr& position) const {
  Index index = batch;
  index.push_back(side == kLeft ? line : position);
  index.push_back(side == kLeft ? position : line);
  return broadcastIndex(index, kernel.typeOf(codes).shape);
}

std::array<Factor, 2> factorsOf(const Kernel& kernel, const Op& product) {
  std::array<Factor, 2> factors;
  auto operand = product.operands.begin();
  for (const Side side : {kLeft, kRight}) {
    const ValueId codes = *operand++;
    const std::vector<Element>& formats = product.attributes->formats;
    factors[side] = {side, formats.empty() ? kernel.typeOf(codes).element : formats[side], codes};
    if (isBlock(factors[side].format)) factors[side].scales = *operand++;
  }
  return factors;
}

bool sharesRightSide(const Kernel& kernel, const Op& product) {
  const Shape& shape = kernel.typeOf(product.operands.back()).shape;
  return countOf(std::span(shape).first(shape.size() - 2)) == 1;
}

Expr rowsOf(const Kernel& kernel, const Op& product) {
  const Shape& shape = kernel.typeOf(product.result()).shape;
  return sharesRightSide(kernel, product) ? countOf(std::span(shape).first(shape.size() - 1))
                                          : shape.rbegin()[1];
}

bool suitsMatrixCores(const Kernel& kernel, const Op& product) {
  constexpr int kShallowest = 8, kFewestResults = 16;
  const Shape& shape = kernel.typeOf(product.result()).shape;
  return !provablyAtMost(kernel.typeOf(product.operands[0]).shape.back(), kShallowest - 1) &&
         !provablyAtMost(rowsOf(kernel, product) * shape.back(), kFewestResults - 1);
}

}  // namespace stc::matrix
