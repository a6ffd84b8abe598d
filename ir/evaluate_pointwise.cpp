#include "ir/evaluate_pointwise.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/doubles.h"
#include "ir/expr_internal.h"
#include "ir/math.h"
#include "ir/positions.h"

namespace stc {
namespace {

using enum OpKind;

/// The codes of a run of elements. Working run by run keeps an expansion's values in the cache.
using Lanes = std::vector<uint64_t>;
using LaneOperands = std::span<const Lanes* const>;
constexpr int64_t kLanes = 256;

float floatOf(uint64_t code) { return std::bit_cast<float>(static_cast<uint32_t>(code)); }
uint64_t codeOf(float value) { return std::bit_cast<uint32_t>(value); }
uint64_t codeOf(bool value) { return value; }

/// Calls `function` on each lane's first, middle and last operand: an op with fewer ignores some.
template <typename Function>
void forLanes(LaneOperands operands, Lanes& result, Function function) {
  const Lanes &a = *operands.front(), &b = *operands[operands.size() / 2], &c = *operands.back();
  for (size_t i = 0; i < result.size(); ++i) result[i] = function(a[i], b[i], c[i]);
}

void computeFloats(OpKind kind, LaneOperands operands, Lanes& result) {
  const auto each = [&](auto function) {
    forLanes(operands, result, [&](uint64_t a, uint64_t b, uint64_t c) {
      return codeOf(function(floatOf(a), floatOf(b), floatOf(c)));
    });
  };
  // clang-format off
  switch (kind) {
    case Add:     return each([](float a, float b, float) { return a + b; });
    case Sub:     return each([](float a, float b, float) { return a - b; });
    case Mul:     return each([](float a, float b, float) { return a * b; });
    case Div:     return each([](float a, float b, float) { return a / b; });
    case Neg:     return each([](float a, float, float) { return -a; });
    case Abs:     return each([](float a, float, float) { return std::abs(a); });
    case Minimum: return each([](float a, float b, float) { return std::isnan(b) || isBelow(b, a) ? b : a; });
    case Maximum: return each([](float a, float b, float) { return std::isnan(b) || isBelow(a, b) ? b : a; });
    case Fma:     return each([](float a, float b, float c) { return std::fma(a, b, c); });
    case Floor:   return each([](float a, float, float) { return std::floor(a); });
    case Ceil:    return each([](float a, float, float) { return std::ceil(a); });
    case Round:   return each([](float a, float, float) { return std::rint(a); });
    case Sqrt:    return each([](float a, float, float) { return std::sqrt(a); });
    case Lt:      return each([](float a, float b, float) { return a < b; });
    case Le:      return each([](float a, float b, float) { return a <= b; });
    case Gt:      return each([](float a, float b, float) { return a > b; });
    case Ge:      return each([](float a, float b, float) { return a >= b; });
    case Eq:      return each([](float a, float b, float) { return a == b; });
    case Ne:      return each([](float a, float b, float) { return a != b; });
    case IsNan:   return each([](float a, float, float) { return std::isnan(a); });
    default:      throw InternalError("not a pointwise op on floats");
  }
  // clang-format on
}

uint64_t quotientOf(int64_t a, int64_t b) {
  if (b == 0) return 0;
  return b == -1 ? -static_cast<uint64_t>(a) : floorDivide(a, b);
}

uint64_t remainderOf(int64_t a, int64_t b) { return b == 0 ? 0 : a - quotientOf(a, b) * b; }

/// Values are extended to 64 bits and results cut back, so whatever the width, a count from there
/// up to 63 shifts everything out by itself.
void computeIntegers(OpKind kind, Element element, LaneOperands operands, Lanes& result) {
  const uint64_t mask = element == Element::Bool ? 1 : formatOf(element).codeMask();
  const int spare = isSigned(element) ? 64 - bitsOf(element) : 0;
  const auto extended = [=](uint64_t code) { return static_cast<int64_t>(code << spare) >> spare; };
  const auto each = [&](auto function) {
    forLanes(operands, result, [&](uint64_t a, uint64_t b, uint64_t) {
      return static_cast<uint64_t>(function(extended(a), extended(b))) & mask;
    });
  };
  // clang-format off
  switch (kind) {
    case Add:      return each([](uint64_t a, uint64_t b) { return a + b; });
    case Sub:      return each([](uint64_t a, uint64_t b) { return a - b; });
    case Mul:      return each([](uint64_t a, uint64_t b) { return a * b; });
    case FloorDiv: return each(quotientOf);
    case Mod:      return each(remainderOf);
    case Neg:      return each([](uint64_t a, uint64_t) { return -a; });
    case Abs:      return each([](int64_t a, int64_t) { return a < 0 ? -static_cast<uint64_t>(a) : a; });
    case Minimum:  return each([](int64_t a, int64_t b) { return std::min(a, b); });
    case Maximum:  return each([](int64_t a, int64_t b) { return std::max(a, b); });
    case And:      return each([](uint64_t a, uint64_t b) { return a & b; });
    case Or:       return each([](uint64_t a, uint64_t b) { return a | b; });
    case Xor:      return each([](uint64_t a, uint64_t b) { return a ^ b; });
    case Not:      return each([](uint64_t a, uint64_t) { return ~a; });
    case Shl:      return each([](uint64_t a, uint64_t b) { return b < 64 ? a << b : 0; });
    case Shr:      return each([](int64_t a, uint64_t b) { return a >> std::min<uint64_t>(b, 63); });
    case Lt:       return each([](int64_t a, int64_t b) { return a < b; });
    case Le:       return each([](int64_t a, int64_t b) { return a <= b; });
    case Gt:       return each([](int64_t a, int64_t b) { return a > b; });
    case Ge:       return each([](int64_t a, int64_t b) { return a >= b; });
    case Eq:       return each([](int64_t a, int64_t b) { return a == b; });
    case Ne:       return each([](int64_t a, int64_t b) { return a != b; });
    default:       throw InternalError("not a pointwise op on integers");
  }
  // clang-format on
}

/// `element` is the type of the data operands.
void compute(OpKind kind, Element element, LaneOperands operands, Lanes& result) {
  if (kind == Where)
    forLanes(operands, result, [](uint64_t c, uint64_t a, uint64_t b) { return c ? a : b; });
  else if (element == Element::F32)
    computeFloats(kind, operands, result);
  else
    computeIntegers(kind, element, operands, result);
}

/// A function of ir/math.h, built for scalars and run on lanes.
class Expansion {
 public:
  Expansion(OpKind kind, size_t lanes) {
    Builder builder(kernel_);
    std::vector<Formula> inputs;
    for (int i = 0; i < infoOf(kind).operands; ++i)
      inputs.emplace_back(builder, builder.create(Input, {}));
    result_ =
        (kind == Fma ? fmaRoundedToOdd(inputs[0], inputs[1], inputs[2]) : expandMath(kind, inputs))
            .id();
    for (const Op& op : kernel_.ops)
      values_.emplace_back(lanes, kernel_.scalarCode(op.result()).value_or(0));
  }

  const Lanes& run(LaneOperands inputs) {
    for (size_t i = 0; i < inputs.size(); ++i) values_[i] = *inputs[i];
    for (const Op& op : kernel_.ops)
      if (!op.operands.empty()) step(op);
    return values_[indexOf(result_)];
  }

 private:
  void step(const Op& op) {
    operands_.clear();
    for (const ValueId id : op.operands) operands_.push_back(&values_[indexOf(id)]);
    const Element from = kernel_.typeOf(op.operands.back()).element;
    Lanes& result = values_[indexOf(op.result())];
    if (op.kind == Bitcast) {
      result = *operands_[0];
    } else if (op.kind == Convert) {
      std::ranges::transform(*operands_[0], result.begin(), [&](uint64_t code) {
        return castCode(from, op.attributes->element, code);
      });
    } else {
      compute(op.kind, from, operands_, result);
    }
  }

  Kernel kernel_;
  ValueId result_;
  std::vector<Lanes> values_;
  std::vector<const Lanes*> operands_;
};

}  // namespace

Tensor evaluatePointwise(OpKind kind, std::span<const Tensor* const> operands, bool roundToOdd) {
  const OpClass opClass = infoOf(kind).opClass;
  const Element element = operands.back()->element;
  Extents shape;
  for (const Tensor* operand : operands) shape = broadcastExtents(shape, operand->shape);
  Tensor result = Tensor::zeros(opClass == OpClass::Predicate ? Element::Bool : element, shape);
  const int64_t count = result.count(), lanes = std::min(count, kLanes);

  std::optional<Expansion> expansion;
  if (opClass == OpClass::Math || roundToOdd) expansion.emplace(kind, lanes);
  std::vector<Positions> positions;
  std::vector<Lanes> inputs(operands.size(), Lanes(lanes));
  std::vector<const Lanes*> inputPointers;
  for (size_t i = 0; i < operands.size(); ++i) {
    positions.push_back(Positions::broadcasting(operands[i]->shape, shape));
    inputPointers.push_back(&inputs[i]);
  }

  Lanes output(lanes);
  for (int64_t first = 0; first < count; first += lanes) {
    for (size_t i = 0; i < operands.size(); ++i)
      for (uint64_t& code : inputs[i]) code = operands[i]->code(positions[i].next());
    if (expansion)
      output = expansion->run(inputPointers);
    else
      compute(kind, element, inputPointers, output);
    for (int64_t lane = 0; lane < std::min(lanes, count - first); ++lane)
      result.setCode(first + lane, output[lane]);
  }
  return result;
}

}  // namespace stc
