// The math expansions against the C library in f64.
//
// STC_MATH_STRIDE=N takes every Nth f32 instead of the default, and prints the largest errors.
#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdlib>
#include <numbers>
#include <random>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "driver/check/interval.h"
#include "ir/evaluate_pointwise.h"

namespace stc {
namespace {

using enum OpKind;
using Floats = std::vector<float>;

const char* const kGivenStride = std::getenv("STC_MATH_STRIDE");
const uint64_t kStride = kGivenStride ? std::stoull(kGivenStride) : 16381;

Tensor tensorOf(const Floats& values) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(values.data());
  return {Element::F32, {std::ssize(values)}, {bytes, bytes + values.size() * sizeof(float)}};
}

/// In units of the f32 spacing at the exact value. NaN, infinities and zeros must be exact.
double ulpsFrom(double exact, double value) {
  if (std::isnan(exact) || std::isnan(value))
    return std::isnan(exact) == std::isnan(value) ? 0 : INFINITY;
  if (std::signbit(exact) != std::signbit(value)) return INFINITY;
  if (exact == 0 || std::isinf(exact)) return value == exact ? 0 : INFINITY;
  const double wanted = std::min(std::abs(exact), 0x1p128),
               got = std::min(std::abs(value), 0x1p128);
  return std::ldexp(std::abs(got - wanted), 23 - std::clamp(std::ilogb(wanted), -126, 127));
}

class WorstError {
 public:
  explicit WorstError(OpKind kind) : kind_(kind) {}

  void measure(const std::vector<Floats>& operands) {
    const Tensor first = tensorOf(operands.front()), last = tensorOf(operands.back());
    const std::array tensors = {&first, &last};
    const Tensor results = evaluatePointwise(kind_, std::span(tensors).first(operands.size()));
    for (int64_t i = 0, count = results.count(); i < count; ++i) {
      const std::array values = {first.value(i), last.value(i)};
      const double error = ulpsFrom(applyInF64(kind_, values), results.value(i));
      if (error <= ulps_) continue;
      ulps_ = error;
      at_ = fmt::format("{:a}", values[0]) + (kind_ == Pow ? fmt::format(", {:a}", values[1]) : "");
    }
  }

  void checkWithin(double bound) const {
    const std::string text = fmt::format("{}: {:.2f} ulp at {}", infoOf(kind_).name, ulps_, at_);
    if (kGivenStride) fmt::print("{}\n", text);
    CHECK_MESSAGE(ulps_ <= bound, text);
  }

 private:
  OpKind kind_;
  double ulps_ = 0;
  std::string at_;
};

/// Special values, the places where an expansion changes its formula, and their neighbours.
Floats edges() {
  Floats values;
  // The last three are among the floats closest to a multiple of pi/2.
  // clang-format off
  constexpr std::array kEdges = {
    0.0F, FLT_TRUE_MIN, FLT_MIN, 0.5F, 0.5625F, 0.70710678F, 1.0F, 1.5F, 2.0F, 3.0F, 4.0F, 10.0F,
    87.33655F, 88.72284F, 103.97208F, 105.0F, 126.0F, 128.0F, 149.0F, 150.0F, 0x1p23F + 1, 0x1p24F,
    FLT_MAX, INFINITY, NAN, 0x1.f9cbe2p+7F, 0x1.47d0fep+34F, 0x1.f37c8ap+95F,
  };
  // clang-format on
  for (const float edge : kEdges)
    for (const float value : {std::nextafter(edge, 0.0F), edge, std::nextafter(edge, INFINITY)})
      values.insert(values.end(), {value, -value});
  return values;
}

template <typename Visit>
void sweep(Visit visit) {
  constexpr size_t kBatch = 1 << 16;
  for (uint64_t bits = 0; bits <= UINT32_MAX;) {
    Floats values;
    for (; bits <= UINT32_MAX && values.size() < kBatch; bits += kStride)
      values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
    visit(values);
  }
}

double evaluateAt(OpKind kind, const Floats& operands, bool roundToOdd = false) {
  std::vector<Tensor> tensors;
  std::vector<const Tensor*> pointers;
  for (const float operand : operands) tensors.push_back(tensorOf({operand}));
  for (const Tensor& tensor : tensors) pointers.push_back(&tensor);
  return evaluatePointwise(kind, pointers, roundToOdd).value(0);
}

TEST_CASE("math functions of one operand are within 4 ulp") {
  Floats quarterTurns;
  for (int k = 1; k < 10000; ++k) quarterTurns.push_back(k * std::numbers::pi / 2);
  for (const OpInfo& info : allOps()) {
    if (info.opClass != OpClass::Math || info.operands != 1) continue;
    WorstError worst(info.kind);
    worst.measure({edges()});
    worst.measure({quarterTurns});
    sweep([&](const Floats& values) { worst.measure({values}); });
    worst.checkWithin(4);
  }
}

TEST_CASE("math functions: pow is within 8 ulp") {
  WorstError worst(Pow);
  const Floats special = edges();
  for (const float base : special) worst.measure({Floats(special.size(), base), special});

  // The error grows with the result's exponent and is largest for bases near sqrt(2), so the
  // exponents are chosen to spread the results over the whole range.
  std::mt19937 random(1);
  std::uniform_real_distribution<double> resultExponent(-152, 130), nearOne(0.5, 2);
  const auto measureBases = [&](const Floats& bases) {
    Floats exponents;
    for (const float base : bases) {
      const double exponent = resultExponent(random) / std::log2(std::abs(base));
      exponents.push_back(base < 0 ? std::rint(exponent) : exponent);
    }
    worst.measure({bases, exponents});
  };
  sweep([&](Floats bases) {
    measureBases(bases);
    for (float& base : bases) base = nearOne(random);
    measureBases(bases);
  });
  worst.checkWithin(8);
}

TEST_CASE("math functions are exact where users expect it") {
  CHECK(evaluateAt(Exp, {0}) == 1);
  CHECK(evaluateAt(Cos, {0}) == 1);
  CHECK(evaluateAt(Sigmoid, {0}) == 0.5);
  CHECK(evaluateAt(Rsqrt, {4}) == 0.5);
  for (const OpKind kind : {Tanh, Erf, Sigmoid}) CHECK(evaluateAt(kind, {INFINITY}) == 1);
  CHECK(evaluateAt(Exp, {-INFINITY}) == 0);
  CHECK(evaluateAt(Pow, {-1, INFINITY}) == 1);
  CHECK(evaluateAt(Pow, {NAN, 0}) == 1);
  for (int whole = -149; whole < 128; ++whole) {
    const float exponent = whole, power = std::ldexp(1.0F, whole);
    CHECK(evaluateAt(Exp2, {exponent}) == power);
    CHECK(evaluateAt(Log2, {power}) == exponent);
    CHECK(evaluateAt(Pow, {2, exponent}) == power);
  }
}

TEST_CASE("an fma that is rounded to odd rounds to a storage float once") {
  std::mt19937 random(1);
  for (const Element element : {Element::BF16, Element::F16, Element::F8E5M2}) {
    std::array<Floats, 3> values;
    for (Floats& operand : values)
      for (int i = 0; i < 200000; ++i)
        operand.push_back(decode(element, random() & formatOf(element).codeMask()));
    const Tensor a = tensorOf(values[0]), b = tensorOf(values[1]), c = tensorOf(values[2]);
    const Tensor odd = evaluatePointwise(Fma, std::array{&a, &b, &c}, true);
    int wrong = 0;
    for (int64_t i = 0, count = odd.count(); i < count; ++i) {
      // The product is exact in f64, and this sum is rounded to odd there.
      const double exact = applyInF64(Add, std::array{a.value(i) * b.value(i), c.value(i)});
      wrong += encode(element, exact) != encode(element, odd.value(i));
    }
    CHECK_MESSAGE(wrong == 0, nameOf(element));
  }
  // 259 is a tie in bf16, which only the tiny addend breaks.
  CHECK(decode(Element::BF16, encode(Element::BF16, evaluateAt(Fma, {7, 37, -0x1p-60}, true))) ==
        258);
}

}  // namespace
}  // namespace stc
