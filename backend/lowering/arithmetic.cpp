// Chooses how each float op is computed: accurately, by the chip's approximations where `promote`
// allows them, fused, or in a 16-bit type where that gives the same bits.
#include <cfloat>
#include <numbers>

#include "backend/lowering/facts.h"
#include "backend/lowering/lowering.h"
#include "ir/math.h"
#include "ir/rewriter.h"

namespace stc {
namespace {

using enum OpKind;

/// Builds the approximations. The chip's instructions take a subnormal for 0, so where facts do not
/// rule one out, the operand is scaled first.
class Approximator {
 public:
  Approximator(FactTable& facts, Element storage) : facts_(facts), licence_{.storage = storage} {}

  std::optional<Formula> apply(OpKind kind, std::span<const Formula> operands) {
    const Formula x = operands[0];
    switch (kind) {
      case Div: return divide(x, operands[1]);
      case Reciprocal: return divide(x.number(1), x);
      case Sqrt: return root(Sqrt, x, 0x1p-16);
      case Rsqrt: return root(Rsqrt, x, 0x1p16);
      case Exp2: return exp2(x);
      case Exp: return exp2(exponent(x, std::numbers::log2e));
      case Log2: return log2(x);
      case Log: return log2(x) * std::numbers::ln2;
      case Sigmoid: return reciprocal(1 + exp2(exponent(x, -std::numbers::log2e)));
      case Tanh: return tanh(x);
      default: return std::nullopt;
    }
  }

 private:
  Formula exp2(Formula x) { return x.apply(Exp2, licence_); }
  /// `x * factor`. Where x is itself a multiple, one product does: the three roundings by which
  /// that can differ move 2^t by under 200 * 2^-24 for |t| up to 128, which is within the bound.
  Formula exponent(Formula x, double factor) {
    const Op& product = x.builder().kernel().definerOf(x.id());
    for (size_t side = 0; product.kind == Mul && side < 2; ++side) {
      const Facts number = facts_[product.operands[side]];
      const Formula other(x.builder(), product.operands[1 - side]);
      const auto folded = static_cast<float>(number.low * factor);
      if (number.isConstant() && std::isnormal(folded) && other.type() == x.type())
        return other * folded;
    }
    return x * factor;
  }

  Formula reciprocal(Formula x) { return x.apply(Reciprocal, licence_); }

  Formula root(OpKind kind, Formula x, double undo) {
    if (!facts_[x.id()].mayBeSubnormal) return x.apply(kind, licence_);
    const Formula isTiny = x < FLT_MIN;
    const Formula scaled = where(isTiny, x * 0x1p32, x).apply(kind, licence_);
    return where(isTiny, scaled * undo, scaled);
  }

  Formula log2(Formula x) {
    if (!facts_[x.id()].mayBeSubnormal) return x.apply(Log2, licence_);
    const Formula isTiny = x < FLT_MIN;
    const Formula scaled = where(isTiny, x * 0x1p32, x).apply(Log2, licence_);
    return where(isTiny, scaled - 32, scaled);
  }

  /// The formula cancels near 0, where two terms of the series do better.
  Formula tanh(Formula x) {
    const Formula far = mulAdd(reciprocal(1 + exp2(x * (2 * std::numbers::log2e))), -2, 1);
    const Formula near = x * mulAdd(x * x, -1.0 / 3, 1);
    return where(absolute(x) < 0x1p-4, near, far);
  }

  /// All that concerns the divisor alone is done at its shape: once for a row, if it is a row's.
  Formula divide(Formula a, Formula b) {
    const Facts dividend = facts_[a.id()], divisor = facts_[b.id()];
    if (divisor.isConstant() && std::isnormal(1 / divisor.low)) return a * (1 / divisor.low);
    // The reciprocal of a huge number is subnormal, which the chip flushes and a multiply does not.
    const bool mayBeHuge = divisor.magnitude() > 0x1p126F && dividend.magnitude() > 1;
    const bool isReciprocal = dividend.isConstant() && dividend.low == 1 && a.type().rank() == 0;
    if (!mayBeHuge && !divisor.mayBeSubnormal)
      return isReciprocal ? reciprocal(b) : a * reciprocal(b);
    Formula scale = b.number(1);
    if (mayBeHuge) scale = where(absolute(b) > 0x1p126, 0.25, scale);
    if (!divisor.mayBeSubnormal) return a * (reciprocal(b * scale) * scale);
    scale = where(absolute(b) < FLT_MIN, 0x1p32, scale);
    return a * reciprocal(b * scale) * scale;
  }

  FactTable& facts_;
  Attributes licence_;
};

class ArithmeticLowering : public Rewriter {
 public:
  ArithmeticLowering(const Kernel& kernel, Numerics numerics, const Target& chip)
      : Rewriter(kernel), numerics_(numerics), chip_(chip), uses_(countUses(kernel)) {}

 private:
  void rewrite(const Op& op) override {
    if (op.kind != Convert && !op.info().computes()) return copy(op);
    std::vector<Formula> operands;
    for (size_t i = 0; i < op.operands.size(); ++i) operands.push_back(operand(op, i));
    if (const auto lowered = lower(op, operands)) return map(op.result(), lowered->id());
    Attributes attributes = *op.attributes;
    if (!mayApproximate(op)) attributes.storage.reset();
    map(op.result(), builder.create(op.kind, mapped(op.operands), attributes));
  }

  bool mayApproximate(const Op& op) const {
    return numerics_ == Numerics::Promote && op.attributes->storage;
  }

  bool mustRoundOnce(const Op& op) const {
    return op.kind == Fma && numerics_ == Numerics::Strict && op.attributes->storage &&
           !op.attributes->fused;
  }

  std::optional<Formula> lower(const Op& op, const std::vector<Formula>& operands) {
    if (op.kind == Convert) return computeNarrow(op);
    if (op.kind == Max) return largestMagnitude(op);
    if (mustRoundOnce(op)) return fmaRoundedToOdd(operands[0], operands[1], operands[2]);
    if (op.kind == Div) {
      const Facts divisor = facts_[operands[1].id()];
      int exponent = 0;
      const bool isPowerOfTwo =
          divisor.isConstant() && std::abs(std::frexp(divisor.low, &exponent)) == 0.5F;
      if (isPowerOfTwo && std::isnormal(1 / divisor.low)) return operands[0] * (1 / divisor.low);
    }
    if (op.kind == Add || op.kind == Sub) {
      const auto fused = fuseProduct(op, operands);
      return fused ? fused : fuseWidening(op, operands);
    }
    if (mayApproximate(op))
      if (const auto result =
              Approximator(facts_, *op.attributes->storage).apply(op.kind, operands))
        return result;
    if (op.info().opClass == OpClass::Math) return expandMath(op.kind, operands);
    return std::nullopt;
  }

  /// Only where the product is exact, so that nothing changes. Otherwise `a * c - b * c` would not
  /// be 0 for equal `a` and `b`.
  std::optional<Formula> fuseProduct(const Op& op, const std::vector<Formula>& operands) {
    for (const size_t side : {0, 1}) {
      const ValueId old = op.operands[side];
      const Op& product = source.definerOf(old);
      if (product.kind != Mul || source.typeOf(old).element != Element::F32 ||
          uses_[indexOf(old)] > 1 || source.typeOf(old) != source.typeOf(op.result()))
        continue;
      Formula factor = operand(product, 0), addend = operands[1 - side];
      if (!(facts_[factor.id()].grid * facts_[mapped(product.operands[1])].grid).fitsF32())
        continue;
      if (op.kind == Sub) (side == 0 ? addend : factor) = -(side == 0 ? addend : factor);
      return mulAdd(factor, operand(product, 1), addend);
    }
    return std::nullopt;
  }

  /// As a multiply-add by 1, a sum widens an f16 for nothing. That pays unless the widened value
  /// serves other ops or a whole row too.
  std::optional<Formula> fuseWidening(const Op& op, const std::vector<Formula>& operands) {
    const Type& type = source.typeOf(op.result());
    if (!chip_.has(kMixedFma) || type.element != Element::F32) return std::nullopt;
    for (const size_t side : {1, 0}) {
      const ValueId old = op.operands[side];
      const Op& widening = source.definerOf(old);
      const Shape& shape = source.typeOf(old).shape;
      if (widening.kind != Convert || source.typeOf(widening.operands[0]).element != Element::F16 ||
          uses_[indexOf(old)] > 1 || shape.empty() || shape.back() != type.shape.back())
        continue;
      if (op.kind == Add) return mulAdd(operands[side], 1, operands[1 - side]);
      return side == 1 ? mulAdd(operands[1], -1, operands[0])
                       : mulAdd(operands[0], 1, -operands[1]);
    }
    return std::nullopt;
  }

  /// The 16-bit value that an f32 operand was widened from, or could have been.
  std::optional<ValueId> narrowForm(ValueId old, Element narrow) {
    const Op& op = source.definerOf(old);
    if (op.kind == Convert && source.typeOf(op.operands[0]).element == narrow)
      return mapped(op.operands[0]);
    const auto code = source.scalarCode(old);
    if (!code || castCode(narrow, Element::F32, castCode(Element::F32, narrow, *code)) != code)
      return std::nullopt;
    return builder.reshape(builder.scalar(narrow, decode(Element::F32, *code)),
                           source.typeOf(old).shape);
  }

  bool isNative(const Op& op, Element narrow) const {
    const bool isBf16 = narrow == Element::BF16;
    if (narrow != Element::F16 && !(isBf16 && chip_.has(kBf16Arithmetic))) return false;
    // AMD's packed bf16 maximum drops a NaN.
    if (op.kind == Minimum || op.kind == Maximum)
      return chip_.has(kNanMinMax) && (!isBf16 || chip_.vendor == Vendor::Nvidia);
    return op.kind == Add || op.kind == Sub || op.kind == Mul || mustRoundOnce(op);
  }

  /// f32 has more than twice the precision of either 16-bit type, so rounding one operation's f32
  /// result again is the same as rounding it once.
  std::optional<Formula> computeNarrow(const Op& convert) {
    const Element narrow = convert.attributes->element;
    const ValueId wide = convert.operands[0];
    const Op& op = source.definerOf(wide);
    if (!isNative(op, narrow) || source.typeOf(wide).element != Element::F32 ||
        uses_[indexOf(wide)] > 1)
      return std::nullopt;
    std::vector<ValueId> operands;
    for (const ValueId old : op.operands) {
      const auto form = narrowForm(old, narrow);
      if (!form) return std::nullopt;
      operands.push_back(*form);
    }
    builder.location = op.location;
    return Formula(builder, builder.create(op.kind, operands));
  }

  /// Block casts compare magnitudes as integers. A float maximum takes `abs` for free, and serves
  /// as well where it propagates NaN.
  std::optional<Formula> largestMagnitude(const Op& op) {
    const Op& bits = source.definerOf(op.operands[0]);
    if (!chip_.has(kNanMinMax) || bits.kind != Bitcast ||
        bits.attributes->element != Element::U32 ||
        source.definerOf(bits.operands[0]).kind != Abs ||
        source.typeOf(bits.operands[0]).element != Element::F32 ||
        !source.typeOf(op.operands[0]).shape.back().constant() ||
        facts_[mapped(bits.operands[0])].low < 0)
      return std::nullopt;
    return absolute(operand(bits, 0).apply(Max, *op.attributes)).bitsAs(Element::U32);
  }

  Numerics numerics_;
  const Target& chip_;
  std::vector<int> uses_;
  FactTable facts_{target};
};

}  // namespace

Kernel lowerArithmetic(const Kernel& kernel, Numerics numerics, const Target& target) {
  return ArithmeticLowering(kernel, numerics, target).run();
}

}  // namespace stc
