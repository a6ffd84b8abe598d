#include "backend/plan/product_plan.h"

#include <fmt/core.h>

#include "backend/plan/access.h"
#include "backend/plan/tiles.h"

namespace stc {

Index PlannedOperand::indexOf(const Kernel& kernel, const MatrixOperand& part, const Index& batch,
                              const Expr& line, const Expr& k) const {
  return isRouted ? operandIndex(kernel, part, {line}, 0, k)
                  : operandIndex(kernel, part, batch, line, k);
}

int ProductPlan::partialK() const {
  const int longest = std::min(kLongestPartialSum, linesOfSum * lineK());
  if (scalesSums()) return std::min(needs.block, longest);
  const bool isInFloats = isInteger && instruction.accumulator() == Element::F32;
  return instruction.hasShortSums() || isInFloats ? longest : 0;
}

Expr ProductPlan::groups() const {
  return countOf(std::span(shape).first(shape.size() - 2)) * tileCount(kLeft) * tileCount(kRight);
}

int ProductPlan::stageBytes() const {
  int bytes = 0;
  for (const PlannedOperand& operand : operands) {
    const bool hasScales = operand.scales && instruction.isScaled();
    bytes += tile[operand.side] * k * instruction.bits(operand.side) / 8;
    if (hasScales)
      bytes += std::max(tile[operand.side], isAsync() * kLinesOfScaleBlock) * k /
               instruction.scaleBlock();
    if (operand.floatScales && scalesSums())
      bytes += tile[operand.side] * k / partialK() * static_cast<int>(sizeof(float));
  }
  return isAsync() ? (bytes + kSwizzleBytes - 1) / kSwizzleBytes * kSwizzleBytes : bytes;
}

// Left to guess, ptxas spills for some products and leaves room for only one workgroup of others.
int ProductPlan::residents(const Target& target) const {
  constexpr int kMostAccumulatorsOfTwo = 64;
  if (feed == Feed::Chained) return 1;
  const int each = waveTile(kLeft) * waveTile(kRight) / instruction.waveSize;
  const size_t bytes = feed == Feed::Staged
                           ? stages * stageBytes()
                           : (kWaves > 1) * threads() * each * products.size() * sizeof(float);
  const bool twoFit =
      each * (products.size() * (1 + (leaves > 1)) + (partialK() > 0)) <= kMostAccumulatorsOfTwo &&
      2 * bytes < target.sharedBytes;
  return twoFit ? 2 : 1;
}

std::string ProductPlan::str() const {
  if (operands.empty())
    return fmt::format("chained tile={}x{} waves={}", tile[kLeft], tile[kRight],
                       waves[kLeft] * waves[kRight]);
  std::string text =
      fmt::format("{} tile={}x{}x{} waves={}x{}x{}", instruction.spelling(), tile[kLeft],
                  tile[kRight], k * kWaves, waves[kLeft], waves[kRight], kWaves);
  text += feed == Feed::Staged     ? fmt::format(" stages={}", stages)
          : feed == Feed::Streamed ? " streamed"
                                   : " chained";
  if (leaves > 1) text += fmt::format(" leaves={}", leaves);
  if (route) text += fmt::format(" groups={}", route->groups);
  for (const PlannedOperand& operand : operands) {
    text += fmt::format("{} {}", &operand == operands.data() ? ":" : ",", nameOf(operand.format));
    if (const Element taken = instruction.formats[operand.side];
        taken != operand.format && !instruction.isScaled())
      text += fmt::format(" as {}", nameOf(taken));
    if (operand.floatScales) text += scalesSums() ? " in scaled sums" : " scaled";
    if (operand.isTransposed) text += " transposed";
    if (operand.isCopied) text += operand.isTransferred ? " by TMA" : " copied";
  }
  return text;
}

bool loadsDirectly(const Target& target, const Choices& choices) {
  return target.has(kDirectLoads) &&
         (target.directLoadBytes() == kChunkBytes || choices.loads == Choices::Loads::Direct);
}

}  // namespace stc
