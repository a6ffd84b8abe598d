#include "passes/roundings.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "ir/block_casts.h"
#include "ir/dead_ops.h"
#include "ir/latitude.h"
#include "passes/cast_chains.h"
#include "passes/excess.h"

namespace stc {
namespace {

using enum OpKind;
using enum Conversion::Fate;

constexpr const char* kStrictRounds = "strict rounds every operation";

bool readsExcess(const Op& op) {
  return op.info().computes() || op.kind == Convert || op.kind == Quantize;
}

/// By value: an op of that sort that reads it, directly or after movement; null if none does.
std::vector<const Op*> readersOf(const Kernel& kernel, bool (*isReader)(const Op&)) {
  std::vector<std::vector<ValueId>> movedFrom(kernel.values.size());
  forEachMove(kernel, [&](ValueId from, ValueId to) { movedFrom[indexOf(to)].push_back(from); });
  for (const Op& op : kernel.ops)
    for (size_t i = 0; op.kind == For && i < op.results.size() && provablyRuns(kernel, op); ++i)
      movedFrom[indexOf(op.results[i])] = {yieldOf(kernel, op).operands[i]};
  std::vector<const Op*> readers(kernel.values.size());
  for (const Op& op : kernel.ops) {
    if (!isReader(op)) continue;
    for (std::vector<ValueId> pending = op.operands; !pending.empty();) {
      const size_t value = indexOf(pending.back());
      pending.pop_back();
      if (readers[value]) continue;
      readers[value] = &op;
      pending.insert(pending.end(), movedFrom[value].begin(), movedFrom[value].end());
    }
  }
  return readers;
}

std::string needOf(const Op& reader) {
  if (reader.kind == Output) return fmt::format("stored to '{}'", reader.attributes->buffer);
  const std::string_view name = reader.kind == MatMul ? "@" : reader.info().name;
  if (!reader.location) return fmt::format("read by {}", name);
  return fmt::format("read by {} on line {}", name, reader.location.line);
}

std::string describeValue(const Op& definer) {
  if (definer.kind == Input) return fmt::format("'{}'", definer.attributes->buffer);
  return definer.location ? fmt::format("a value of line {}", definer.location.line) : "an operand";
}

std::string describeCast(Element from, const Attributes& cast) {
  const Element to = cast.element;
  if (to == Element::Bool) return "the cast tests for zero";
  if (isInteger(to)) return "the cast rounds toward zero";
  if (holdsEveryValue(to, from)) return "the cast saturates infinities";
  if (cast.cast.rounding != Rounding::Nearest)
    return fmt::format("the cast rounds {}",
                       kRoundingNames[static_cast<size_t>(cast.cast.rounding)]);
  const bool saturates = bitsOf(to) < 8 || (bitsOf(to) == 8 && cast.cast.saturate);
  return saturates ? fmt::format("the cast rounds, and saturates at {:g}", maxValue(to))
                   : "a cast always rounds";
}

class Survey {
 public:
  Survey(const Kernel& kernel, const Kernel& lowered, Numerics numerics, const OpSites& narrowOps)
      : kernel_(kernel),
        numerics_(numerics),
        narrowOps_(narrowOps),
        chains_(kernel, numerics),
        roundedReaders_(readersOf(kernel, readsRounded)),
        excessReaders_(readersOf(kernel, readsExcess)),
        isConstant_(kernel.values.size()),
        isWidened_(kernel.values.size()),
        isUsed_(kernel.values.size()) {
    for (const Op& op : lowered.ops)
      if (op.info().opClass == OpClass::Cast) castsLeft_.insert(op.location);
    for (const Op& op : kernel.ops) {
      const bool constant = op.kind != Input && op.kind != For &&
                            std::ranges::all_of(op.operands, [&](ValueId id) -> bool {
                              return isConstant_[indexOf(id)];
                            });
      for (const ValueId result : op.results) isConstant_[indexOf(result)] = constant;
      if (op.kind == Convert)
        isUsed_[indexOf(chains_.startOf(op))] = true;
      else if (!cancelledQuantize(kernel, op, numerics))
        for (const ValueId operand : op.operands) isUsed_[indexOf(operand)] = true;
    }
  }

  std::vector<Conversion> run() {
    for (const Op& op : kernel_.ops) {
      if (op.info().computes()) surveyArithmetic(op);
      if (op.kind == Convert) surveyConvert(op);
      if (op.kind == Quantize) surveyQuantize(op);
    }
    return std::move(found_);
  }

 private:
  Element elementOf(ValueId value) const { return kernel_.typeOf(value).element; }

  bool isFolded(const Op& op, ValueId value) const {
    return isConstant_[indexOf(value)] && !castsLeft_.contains(op.location);
  }

  void add(const Op& op, Conversion::Fate fate, Element from, std::string reason) {
    if (fate == Kept && isFolded(op, op.results[0])) fate = Folded;
    found_.push_back({fate, from, elementOf(op.results[0]), op.location,
                      op.info().computes() ? std::optional(op.kind) : std::nullopt,
                      std::move(reason)});
  }

  /// Notes the first time that arithmetic reads a value that has no f32 form yet.
  void widen(const Op& op, ValueId value) {
    const Element element = chains_.readAs(value);
    if (!isStorageFloat(element) || isWidened_[indexOf(value)] || isFolded(op, value)) return;
    isWidened_[indexOf(value)] = true;
    found_.push_back({Exact, element, Element::F32, op.location, std::nullopt,
                      describeValue(kernel_.definerOf(value))});
  }

  /// For a result that has an excess. False if nothing needs it rounded.
  bool keepIfRead(const Op& op) {
    const size_t result = indexOf(op.results[0]);
    if (!roundedReaders_[result]) return false;
    add(op, Kept, Element::F32,
        needOf(*roundedReaders_[result]) +
            (excessReaders_[result] ? "; arithmetic and casts still read f32" : ""));
    return true;
  }

  bool isNarrow(const Op& op) const { return narrowOps_.contains({op.location, op.kind}); }

  void surveyArithmetic(const Op& op) {
    if (isNarrow(op))
      return add(op, Native, Element::F32, "one instruction computes and rounds a pair");
    for (const ValueId operand : op.operands) widen(op, operand);
    if (!isStorageFloat(elementOf(op.results[0]))) return;
    if (!keepsExcessPrecision(op, numerics_)) return add(op, Kept, Element::F32, kStrictRounds);
    if (keepIfRead(op)) return;
    add(op, Removed, Element::F32,
        numerics_ == Numerics::Promote ? "stays in f32" : "stays in f32 inside a fused fn");
  }

  void surveyConvert(const Op& op) {
    const Element from = chains_.readAs(chains_.startOf(op)), to = op.attributes->element;
    if (!isFloat(from) && !isBlock(from) && !isFloat(to)) return;
    if (isNarrow(kernel_.definerOf(op.operands[0])) && elementOf(op.operands[0]) == to)
      return add(op, Dropped, to, "the instruction has rounded already");
    if (op.attributes->inserted) return surveyInserted(op, from);
    if (chains_.isRedundant(op)) return add(op, Dropped, from, "it changes no value");
    if (from == Element::F32 && to == from)
      return add(op, Dropped, from, "the value is still in f32");
    if (!isUsed_[indexOf(op.result())])
      return isBlock(from) ? add(op, Removed, from, "it is only cast straight back")
                           : add(op, Dropped, from, "it is exact, so the next cast can skip it");
    if (numerics_ == Numerics::Strict && from == Element::F32 && elementOf(op.operands[0]) == to)
      return add(op, Kept, from, "a fused fn rounds at a cast and at its end");
    if (isBlock(from) && to == Element::F32) return add(op, Exact, from, "element * scale");
    if (!chains_.isExact(op)) return add(op, Kept, from, describeCast(from, *op.attributes));
    if (!isFolded(op, op.result())) add(op, Exact, from, kOwnCast);
  }

  /// The compiler's own: of a bare number, between two types that mix, or from promotion.
  void surveyInserted(const Op& op, Element from) {
    if (chains_.isExact(op) || !isStorageFloat(op.attributes->element))
      return widen(op, op.operands[0]);
    if (!keepsExcessPrecision(op, numerics_)) return add(op, Kept, from, kStrictRounds);
    keepIfRead(op);
  }

  void surveyQuantize(const Op& op) {
    if (cancelledQuantize(kernel_, op, numerics_))
      return add(op, Removed, elementOf(op.operands[0]),
                 "a cast straight back is the value itself");
    widen(op, op.operands[0]);
    const Format& format = formatOf(op.attributes->element);
    const auto rule = static_cast<size_t>(op.attributes->scale.value_or(ScaleRule::Floor));
    add(op, Kept, Element::F32,
        fmt::format("the cast picks a scale for each {} elements{}", format.blockSize,
                    format.blockScale == Element::F8E8M0FNU
                        ? fmt::format(", by the rule '{}'", kScaleRuleNames[rule])
                        : ""));
  }

  const Kernel& kernel_;
  Numerics numerics_;
  const OpSites& narrowOps_;
  CastChains chains_;
  std::vector<const Op*> roundedReaders_, excessReaders_;
  std::vector<bool> isConstant_, isWidened_, isUsed_;
  std::set<Location> castsLeft_;
  std::vector<Conversion> found_;
};

}  // namespace

std::vector<Conversion> conversionsOf(const Kernel& kernel, const Kernel& lowered,
                                      Numerics numerics, const OpSites& narrowOps) {
  const Kernel live = withoutDeadOps(kernel);
  return Survey(live, lowered, numerics, narrowOps).run();
}

}  // namespace stc
