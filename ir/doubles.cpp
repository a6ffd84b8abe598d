#include "ir/doubles.h"

namespace stc {

std::optional<double> computeInF64(OpKind op, double a, double b, double c) {
  using enum OpKind;
  switch (op) {
    case Add: return a + b;
    case Sub: return a - b;
    case Mul: return a * b;
    case Div: return a / b;
    case Neg: return -a;
    case Abs: return std::abs(a);
    case Minimum: return std::isnan(b) || isBelow(b, a) ? b : a;
    case Maximum: return std::isnan(b) || isBelow(a, b) ? b : a;
    case Fma: return std::fma(a, b, c);
    case Floor: return std::floor(a);
    case Ceil: return std::ceil(a);
    case Round: return std::nearbyint(a);
    case Sqrt: return std::sqrt(a);
    case Reciprocal: return 1 / a;
    case Rsqrt: return 1 / std::sqrt(a);
    case Exp: return std::exp(a);
    case Exp2: return std::exp2(a);
    case Log: return std::log(a);
    case Log2: return std::log2(a);
    case Sin: return std::sin(a);
    case Cos: return std::cos(a);
    case Tanh: return std::tanh(a);
    case Erf: return std::erf(a);
    case Sigmoid: return 1 / (1 + std::exp(-a));
    case Pow: return std::pow(a, b);
    default: return std::nullopt;
  }
}

}  // namespace stc
