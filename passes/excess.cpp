#include "passes/excess.h"

#include <algorithm>

#include "ir/block_casts.h"
#include "ir/rewriter.h"

namespace stc {
namespace {

using enum OpKind;

/// By value: whether it is, or is moved from, a storage float that an op of that sort gives.
std::vector<bool> movedFrom(const Kernel& kernel, const std::function<bool(const Op&)>& isOrigin) {
  std::vector<std::vector<ValueId>> movesTo(kernel.values.size());
  forEachMove(kernel, [&](ValueId from, ValueId to) { movesTo[indexOf(from)].push_back(to); });
  std::vector<ValueId> pending;
  for (const Op& op : kernel.ops)
    if (isOrigin(op) && isStorageFloat(kernel.typeOf(op.result()).element))
      pending.push_back(op.result());

  std::vector<bool> reached(kernel.values.size());
  while (!pending.empty()) {
    const size_t value = indexOf(pending.back());
    pending.pop_back();
    if (reached[value]) continue;
    reached[value] = true;
    pending.insert(pending.end(), movesTo[value].begin(), movesTo[value].end());
  }
  return reached;
}

bool castsExcess(const Op& op) {
  return op.kind == Convert || op.kind == Quantize || op.kind == Encode;
}

/// Whether a cast is to be given an f32 value. One that keeps an excess rounds that, which for a
/// wide integer is not the same as rounding the integer.
bool needsWideOperand(const Kernel& kernel, const Op& op, const std::vector<bool>& forwarded) {
  if (!castsExcess(op)) return false;
  const Element from = kernel.typeOf(op.operands[0]).element;
  return forwarded[indexOf(op.operands[0])] ||
         (forwarded[indexOf(op.result())] && !holdsEveryValue(Element::F32, from));
}

/// A quantize that names its rule is never taken for a cast straight back.
void nameScaleRule(Kernel& kernel, Op& quantize) {
  Attributes attributes = *quantize.attributes;
  attributes.scale = attributes.scale.value_or(ScaleRule::Floor);
  quantize.attributes = kernel.pool->intern(std::move(attributes));
}

class Forwarder : public Rewriter {
 public:
  Forwarder(const Kernel& kernel, Numerics numerics, std::vector<bool> forwarded)
      : Rewriter(kernel),
        numerics_(numerics),
        forwarded_(std::move(forwarded)),
        forms_(kernel.values.size()) {}

 private:
  struct Excess {
    /// In the new kernel, a value whose cast to f32 is the excess.
    ValueId precise{};
    /// Set where the rounded form is nothing but a plain cast of the excess: that cast's place.
    std::optional<Location> narrowedAt;
  };

  bool isForwarded(ValueId old) const { return forwarded_[indexOf(old)]; }
  Excess& excessOf(ValueId old) { return forms_[indexOf(old)]; }

  /// What arithmetic on `old` reads, as an f32 value.
  ValueId wide(ValueId old) {
    const ValueId value = isForwarded(old) ? excessOf(old).precise : mapped(old);
    if (builder.typeOf(value).element == Element::F32) return value;
    return builder.create(Convert, {value}, {.element = Element::F32, .inserted = true});
  }

  void rewrite(const Op& op) override {
    if (op.kind == For) return rewriteLoop(op);
    if (castsExcess(op)) return rewriteCast(op);
    copy(op);
    if (op.info().opClass == OpClass::Movement && isForwarded(op.result())) moveExcess(op);
  }

  void rewriteCast(const Op& op) {
    std::vector<ValueId> operands = mapped(op.operands);
    if (needsWideOperand(source, op, forwarded_)) {
      operands[0] = wide(op.operands[0]);
      if (op.kind == Convert && op.attributes->element == Element::F32)
        return map(op.result(), operands[0]);
    }
    map(op.result(), builder.create(op.kind, operands, *op.attributes));
    if (Op& cast = target.ops.back();
        cancelledQuantize(target, cast, numerics_) && !cancelledQuantize(source, op, numerics_))
      nameScaleRule(target, cast);

    if (!isForwarded(op.result())) return;
    Excess& excess = excessOf(op.result()) = {operands[0]};
    if (builder.typeOf(operands[0]).element == Element::F32 && op.attributes->cast == CastOptions())
      excess.narrowedAt = op.location;
  }

  void moveExcess(const Op& op) {
    std::vector<ValueId> operands = mapped(op.operands);
    std::optional<Location> narrowedAt = excessOf(op.operands[0]).narrowedAt;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!isDataOperand(op.kind, i)) continue;
      operands[i] = wide(op.operands[i]);
      if (!excessOf(op.operands[i]).narrowedAt) narrowedAt.reset();
    }
    excessOf(op.result()) = {builder.create(op.kind, std::move(operands), *op.attributes),
                             narrowedAt};
  }

  /// Carries both forms. Whichever nothing reads is then dead.
  void rewriteLoop(const Op& loop) {
    const size_t count = loop.results.size();
    const std::span initial = std::span(loop.operands).subspan(2);
    const std::vector<ValueId>& yielded = yieldOf(source, loop).operands;
    std::vector<size_t> doubled;
    for (size_t i = 0; i < count; ++i)
      if (isForwarded(loop.results[i])) doubled.push_back(i);
    const auto bothForms = [&](std::span<const ValueId> old) {
      std::vector<ValueId> values = mapped(old);
      for (const size_t i : doubled) values.push_back(wide(old[i]));
      return values;
    };
    const auto mapBothForms = [&](std::span<const ValueId> old, std::span<const ValueId> values) {
      map(old, values.first(count));
      for (size_t i = 0; i < doubled.size(); ++i) excessOf(old[doubled[i]]) = {values[count + i]};
    };

    const std::vector<ValueId> arguments =
        builder.beginLoop(mapped(loop.operands[0]), mapped(loop.operands[1]), bothForms(initial));
    map(loop.body.arguments[0], arguments[0]);
    mapBothForms(std::span(loop.body.arguments).subspan(1), std::span(arguments).subspan(1));
    rewriteRegion(loop.body);
    mapBothForms(loop.results, builder.endLoop(bothForms(yielded)));

    for (const size_t i : doubled) {
      const std::optional<Location> narrowedAt = excessOf(yielded[i]).narrowedAt;
      if (!narrowedAt || !(excessOf(initial[i]).narrowedAt || provablyRuns(source, loop))) continue;
      Excess& excess = excessOf(loop.results[i]);
      excess.narrowedAt = builder.location = *narrowedAt;
      map(loop.results[i], builder.create(Convert, {excess.precise},
                                          {.element = source.typeOf(loop.results[i]).element,
                                           .inserted = true,
                                           .fused = numerics_ == Numerics::Strict}));
    }
  }

  Numerics numerics_;
  std::vector<bool> forwarded_;
  std::vector<Excess> forms_;
};

/// An i32 bound as a size, if it is one. A size that wraps in i32 could be anything.
std::optional<Expr> boundOf(const Kernel& kernel, ValueId bound) {
  const Op& cast = kernel.definerOf(bound);
  if (const auto code = kernel.scalarCode(bound)) return decodeInteger(Element::I32, *code);
  if (cast.kind != Convert || kernel.definerOf(cast.operands[0]).kind != Size) return std::nullopt;
  const Expr& size = kernel.definerOf(cast.operands[0]).attributes->size;
  const Range range = rangeOf(size);
  return range.low >= INT32_MIN && range.high <= INT32_MAX ? std::optional(size) : std::nullopt;
}

}  // namespace

bool provablyRuns(const Kernel& kernel, const Op& loop) {
  const auto begin = boundOf(kernel, loop.operands[0]), end = boundOf(kernel, loop.operands[1]);
  return begin && end && provablyAtMost(*begin + 1, *end);
}

void forEachMove(const Kernel& kernel, const std::function<void(ValueId, ValueId)>& visit) {
  for (const Op& op : kernel.ops) {
    for (size_t i = 0; op.info().opClass == OpClass::Movement && i < op.operands.size(); ++i)
      if (isDataOperand(op.kind, i)) visit(op.operands[i], op.result());
    for (size_t i = 0; op.kind == For && i < op.results.size(); ++i) {
      const ValueId carried = op.body.arguments[i + 1];
      visit(op.operands[i + 2], carried);
      visit(yieldOf(kernel, op).operands[i], carried);
      visit(carried, op.results[i]);
    }
  }
}

std::vector<bool> valuesWithExcess(const Kernel& kernel, Numerics numerics) {
  return movedFrom(kernel, [&](const Op& op) { return keepsExcessPrecision(op, numerics); });
}

bool isUnpromoted(const Kernel& kernel, const Op& op) {
  return op.info().computes() && isStorageFloat(kernel.typeOf(op.operands.back()).element);
}

Kernel forwardExcess(Kernel kernel, Numerics numerics) {
  std::vector<bool> forwarded = movedFrom(kernel, [&](const Op& op) {
    return op.kind == Convert && keepsExcessPrecision(op, numerics);
  });
  if (std::ranges::none_of(kernel.ops,
                           [&](const Op& op) { return needsWideOperand(kernel, op, forwarded); }))
    return kernel;
  return Forwarder(kernel, numerics, std::move(forwarded)).run();
}

Kernel settleCasts(Kernel kernel, Numerics numerics) {
  std::vector<std::optional<ValueId>> originals(kernel.values.size());
  for (Op& op : kernel.ops) {
    for (ValueId& operand : op.operands) operand = originals[indexOf(operand)].value_or(operand);
    if (op.kind != Quantize) continue;
    originals[indexOf(op.result())] = cancelledQuantize(kernel, op, numerics);
    if (formatOf(op.attributes->element).blockScale == Element::F8E8M0FNU)
      nameScaleRule(kernel, op);
  }
  return forwardExcess(std::move(kernel), numerics);
}

}  // namespace stc
