#include "driver/check/bounds.h"

#include <algorithm>

#include <fmt/core.h>

#include "driver/check/bounds_internal.h"
#include "ir/execution.h"
#include "ir/latitude.h"

namespace stc {
namespace {

/// Forgets intervals that allow only the reference.
void settle(Intervals& intervals, const Tensor& reference, const Op& op) {
  for (size_t i = 0; i < intervals.size(); ++i)
    if (!intervals[i].contains(reference.value(i)))
      throw InternalError(fmt::format("'{}' on line {} gives {}, outside its bounds [{}, {}]",
                                      op.info().name, op.location.line, reference.value(i),
                                      intervals[i].low, intervals[i].high));
  if (std::ranges::all_of(intervals, &Interval::isPoint)) intervals = Intervals();
}

/// A NaN that an operand may rightly have may be in whatever is computed from it. Only movement
/// follows single elements.
void passOnChosenNans(const Step& step) {
  const auto hasOne = [](const Bounded* operand) {
    return std::ranges::any_of(operand->intervals, &Interval::isNanChosen);
  };
  if (step.op.info().opClass == OpClass::Movement || std::ranges::none_of(step.operands, hasOne))
    return;
  for (Bounded& result : step.results)
    for (Intervals* intervals : {&result.intervals, &result.scaleIntervals})
      for (Interval& values : *intervals) values.isNanChosen = values.nan;
}

class Bounder : public Execution<Bounded> {
 public:
  Bounder(const Kernel& kernel, Numerics numerics, const Tensors& inputs, const Bindings& sizes,
          const MatrixRules& matrixRules)
      : Execution(kernel, numerics), inputs_(inputs), sizes_(sizes), matrixRules_(matrixRules) {}

  std::map<std::string, Bounded> takeResults() {
    for (const Parameter& parameter : kernel.signature)
      if (parameter.role == Role::InOut)
        for (const Parameter& buffer : buffersOf(parameter))
          outputs_.try_emplace(buffer.name, Bounded{{inputs_.at(buffer.name)}, {}, {}, {}, true});
    return std::move(outputs_);
  }

 private:
  std::vector<Bounded> apply(const Op& op, std::span<const Bounded* const> operands) override {
    std::vector<Bounded> results;
    if (op.kind == OpKind::Output) {
      store(op.attributes->buffer, *operands[0]);
      return results;
    }
    std::vector<const Datum*> references;
    for (const Bounded* operand : operands) references.push_back(&operand->reference);
    if (op.kind == OpKind::Input)
      results.push_back({readInput(op, inputs_)});
    else
      for (Datum& datum : evaluate(kernel, op, references, numerics, sizes_))
        results.push_back({std::move(datum)});

    const size_t result = indexOf(op.results[0]);
    const Step step{kernel,        op,      numerics,     sizes_,
                    operands,      results, matrixRules_, correctlyRounded_[result],
                    races_[result]};
    bound(step);
    passOnChosenNans(step);
    for (Bounded& result : results) {
      settle(result.intervals, result.reference.precise(), op);
      if (result.reference.scales) settle(result.scaleIntervals, *result.reference.scales, op);
    }
    return results;
  }

  static void bound(const Step& step) {
    const OpKind kind = step.op.kind;
    if (kind == OpKind::Keep || kind == OpKind::RowsMin || kind == OpKind::RowsMax) {
      step.results[0] = *step.operands[0];
      return;
    }
    switch (step.op.info().opClass) {
      case OpClass::Source: step.results[0].keepsNanBits = true; break;
      case OpClass::Cast: return boundCast(step);
      case OpClass::Movement: return boundMovement(step);
      case OpClass::Reduction: return boundReduction(step);
      case OpClass::Other:
        if (kind == OpKind::ScatterAdd) return boundScatterAdd(step);
        return kind == OpKind::Attend ? boundAttention(step) : boundMatMul(step);
      default: return boundPointwise(step);
    }
  }

  int64_t boundOf(const Bounded& value) override {
    if (!value.isExact()) throw UndecidedLoop();
    return decodeInteger(Element::I32, value.reference.tensor.code(0));
  }

  Bounded indexAt(int64_t index) override { return {{Tensor::scalar(Element::I32, index)}}; }

  void store(const std::string& name, const Bounded& value) {
    if (!value.reference.scales) {
      outputs_[name] = value;
      return;
    }
    outputs_[name + ".elements"] = {
        {value.reference.tensor}, value.intervals, {}, value.unrounded, value.keepsNanBits};
    outputs_[name + ".scales"] = {
        {*value.reference.scales}, value.scaleIntervals, {}, {}, value.keepsNanBits};
  }

  const Tensors& inputs_;
  const Bindings& sizes_;
  const MatrixRules& matrixRules_;
  const std::vector<bool> correctlyRounded_ = correctlyRounded(kernel),
                          races_ = racingScatters(kernel, numerics);
  std::map<std::string, Bounded> outputs_;
};

}  // namespace

Interval Bounded::precise(int64_t position) const {
  if (intervals.empty()) return Interval::of(reference.precise().value(position));
  const Interval& values = intervals[position];
  Interval own = isFloat(reference.tensor.element) ? castInterval(values, Element::F32) : values;
  own.isNanChosen = values.isNanChosen;
  return own;
}

Interval Bounded::rounded(int64_t position) const {
  const Interval values = precise(position);
  if (!reference.excess) return values;
  const Element element = reference.tensor.element;
  if (values.isPoint()) return Interval::of(reference.tensor.value(position));
  Interval result = castInterval(values, element);
  // An infinity that was only moved here does not saturate.
  for (const double end : {values.low, values.high})
    if (std::isinf(end) && formatOf(element).hasInfinity()) result.add(end);
  return result;
}

Interval Bounded::scale(int64_t position) const {
  return scaleIntervals.empty() ? Interval::of(reference.scales->value(position))
                                : scaleIntervals[position];
}

double Bounded::inF64(int64_t position) const {
  return unrounded.empty() ? reference.precise().value(position) : unrounded[position];
}

bool Step::operandsAreExact() const { return std::ranges::all_of(operands, &Bounded::isExact); }

Interval Step::stored(const Interval& values) const {
  return castInterval(castInterval(values, Element::F32), results[0].reference.precise().element,
                      op.attributes->cast);
}

std::map<std::string, Bounded> boundResults(const Kernel& kernel, Numerics numerics,
                                            const Tensors& inputs, const Bindings& sizes,
                                            const MatrixRules& matrixRules) {
  Bounder bounder(kernel, numerics, inputs, sizes, matrixRules);
  bounder.run();
  return bounder.takeResults();
}

}  // namespace stc
