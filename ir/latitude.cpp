#include "ir/latitude.h"

#include <algorithm>
#include <ranges>

#include "ir/dead_ops.h"

namespace stc {
namespace {

using enum OpKind;

/// Whether the least change in an operand can move the result by a whole step.
bool isDiscontinuous(const Op& op) {
  constexpr std::array kDecisions = {Floor, Ceil, Round,  Lt,     Le,   Gt,     Ge,
                                     Eq,    Ne,   ArgMax, ArgMin, TopK, Encode, Quantize};
  if (std::ranges::count(kDecisions, op.kind)) return true;
  const Element to = op.attributes->element;
  // An inserted convert rounds only for those who read the rounded form.
  return op.kind == Convert && !op.attributes->inserted && (!isFloat(to) || bitsOf(to) <= 8);
}

std::vector<bool> decisiveValues(const Kernel& kernel) {
  const std::vector<bool> live = liveValues(kernel);
  std::vector<ValueId> deciders;
  for (const Op& op : kernel.ops) {
    const auto isLive = [&](ValueId result) { return live[indexOf(result)]; };
    if (op.kind != Output && std::ranges::none_of(op.results, isLive)) continue;
    for (const ValueId operand : op.operands)
      if (isDiscontinuous(op) || (readsRounded(op) && isSmallFloat(kernel.typeOf(operand).element)))
        deciders.push_back(operand);
  }
  return valuesBehind(kernel, std::move(deciders));
}

/// The values that have one element for each row: the results of reductions and of loops, which
/// add up a row in pieces, those whose last axis has length 1, and what is computed from the first
/// or into the second without a broadcast.
std::vector<bool> valuesOfRows(const Kernel& kernel) {
  const auto keepsCount = [&](const Op& op, ValueId operand) {
    const Type &from = kernel.typeOf(operand), &to = kernel.typeOf(op.result());
    return from.shape == to.shape || from.count() == to.count();
  };
  const auto isPlain = [](const Op& op) { return op.results.size() == 1 && op.kind != For; };
  std::vector<bool> reduced(kernel.values.size()), upright(kernel.values.size());
  for (const Op& op : kernel.ops)
    for (const ValueId result : op.results) reduced[indexOf(result)] = op.kind == For;
  for (const Op& op : kernel.ops | std::views::filter(isPlain))
    reduced[indexOf(op.result())] =
        (op.info().attributes & kAxes && op.info().opClass == OpClass::Reduction) ||
        std::ranges::any_of(op.operands, [&](ValueId operand) {
          return reduced[indexOf(operand)] && keepsCount(op, operand);
        });
  for (const Op& op : kernel.ops | std::views::reverse | std::views::filter(isPlain)) {
    const Shape& shape = kernel.typeOf(op.result()).shape;
    if (shape.empty() || shape.back() == 1) upright[indexOf(op.result())] = true;
    for (const ValueId operand : op.operands)
      if (upright[indexOf(op.result())] && keepsCount(op, operand))
        upright[indexOf(operand)] = true;
  }
  for (size_t i = 0; i < reduced.size(); ++i) reduced[i] = reduced[i] || upright[i];
  return reduced;
}

/// The operands of which the result is a view, or a new version. Casts count, since the passes may
/// find them idle.
std::span<const ValueId> operandsInPlace(const Op& op) {
  if (op.info().opClass == OpClass::Cast || op.kind == Update) return op.operands;
  const bool isView = op.kind == Reshape || op.kind == Transpose || op.kind == Slice;
  return std::span(op.operands).first(isView || op.kind == Scatter || op.kind == ScatterAdd);
}

}  // namespace

bool readsRounded(const Op& op) {
  return op.kind == Output || op.kind == Bitcast || op.kind == MatMul || op.kind == Attend ||
         op.kind == FromBlocks || op.kind == ScatterAdd;
}

std::vector<bool> correctlyRounded(const Kernel& kernel) {
  const auto applies = [](const Op& op) { return op.kind == Div || op.kind == Sqrt; };
  std::vector<bool> exact(kernel.values.size());
  if (std::ranges::none_of(kernel.ops, applies)) return exact;
  const std::vector<bool> decisive = decisiveValues(kernel), ofRows = valuesOfRows(kernel);
  for (const Op& op : kernel.ops | std::views::filter(applies)) {
    const size_t result = indexOf(op.result());
    exact[result] = decisive[result] || ofRows[result];
  }
  return exact;
}

bool isOfInOut(const Kernel& kernel, const Op& op) {
  const std::string_view buffer = op.attributes->buffer;
  const std::string_view name = buffer.substr(0, buffer.find('.'));
  return std::ranges::find(kernel.signature, name, &Parameter::name)->role == Role::InOut;
}

std::vector<bool> versionsOfInOuts(const Kernel& kernel) {
  std::vector<bool> isOld(kernel.values.size());
  for (const Op& op : kernel.ops) {
    if (op.kind == Input) isOld[indexOf(op.result())] = isOfInOut(kernel, op);
    for (const ValueId operand : operandsInPlace(op))
      if (isOld[indexOf(operand)]) isOld[indexOf(op.result())] = true;
  }
  return isOld;
}

std::vector<bool> valuesWrittenBack(const Kernel& kernel) {
  std::vector<bool> isNew(kernel.values.size());
  for (const Op& op : std::views::reverse(kernel.ops)) {
    if (op.kind == Output && isOfInOut(kernel, op)) isNew[indexOf(op.operands[0])] = true;
    for (const ValueId operand : operandsInPlace(op))
      if (isNew[indexOf(op.result())]) isNew[indexOf(operand)] = true;
  }
  return isNew;
}

std::vector<bool> racingScatters(const Kernel& kernel, Numerics numerics) {
  std::vector<bool> races(kernel.values.size());
  if (numerics == Numerics::Strict) return races;
  const std::vector<bool> isOld = versionsOfInOuts(kernel), isNew = valuesWrittenBack(kernel);
  for (const Op& op : kernel.ops) {
    if (op.kind == Scatter && isOld[indexOf(op.result())] && isNew[indexOf(op.result())])
      races[indexOf(op.result())] =
          !provablyAtMost(kernel.typeOf(op.operands[1]).count(), kMostComparedIndices);
  }
  return races;
}

}  // namespace stc
