#include "backend/plan/variants.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "backend/lowering/loops.h"
#include "backend/lowering/lowering.h"
#include "backend/lowering/products.h"
#include "backend/lowering/reductions.h"
#include "backend/plan/attention/expansion.h"
#include "backend/plan/epilogues.h"
#include "backend/plan/grouping.h"
#include "backend/plan/splitting.h"
#include "ir/rewriter.h"

namespace stc {
namespace {

/// For each size, a number that divides it.
using Multiples = std::map<std::string, int64_t>;

Expr rescaled(const Expr& expr, const Multiples& multiples) {
  return expr.substitute([&](const Atom& size) -> std::optional<Expr> {
    const auto found = multiples.find(size.name);
    if (found == multiples.end() || found->second == 1) return std::nullopt;
    return Expr::size(size.name + "$" + std::to_string(found->second)) * found->second;
  });
}

class Rescaler : public Rewriter {
 public:
  Rescaler(const Kernel& kernel, const Multiples& multiples)
      : Rewriter(kernel), multiples_(multiples) {
    for (Parameter& parameter : target.signature) rescale(parameter.type.shape);
  }

 private:
  void rescale(std::span<Expr> list) const {
    for (Expr& expr : list) expr = rescaled(expr, multiples_);
  }

  void rewrite(const Op& op) override {
    Attributes attributes = *op.attributes;
    rescale(attributes.shape);
    rescale(attributes.starts);
    rescale({&attributes.size, 1});
    Op changed = op;
    changed.attributes = &attributes;
    copy(changed);
  }

  const Multiples& multiples_;
};

/// Adds what `dimension % divisor == 0` says of a size, if the dimension is that size times a
/// number.
void learn(Multiples& multiples, const Expr& dimension, int64_t divisor) {
  if (const auto size = dimension.multipliedSize())
    multiples[*size] = std::lcm(std::max<int64_t>(multiples[*size], 1),
                                divisor / std::gcd(divisor, dimension.knownFactor()));
}

Multiples requiredMultiples(const Kernel& kernel) {
  constexpr int64_t kLargestUseful = 1 << 16;
  Multiples multiples;
  for (const auto& [condition, message] : kernel.requirements) {
    if (condition.relation != Condition::Relation::Equal || condition.rhs != 0 ||
        condition.lhs.constant())
      continue;
    const Expr remainder = floorDiv(condition.lhs, condition.lhs.knownFactor());
    const Atom* mod = remainder.asAtom();
    if (!mod || mod->kind != Atom::Kind::Mod || !mod->rhs.constant() ||
        mod->rhs.offset() > kLargestUseful)
      continue;
    Multiples more = multiples;
    learn(more, mod->lhs, mod->rhs.offset());
    if (std::ranges::all_of(more, [](const auto& entry) { return entry.second <= kLargestUseful; }))
      multiples = more;
  }
  return multiples;
}

std::vector<Parameter> allBuffers(const Kernel& kernel) {
  std::vector<Parameter> buffers;
  for (const Parameter& parameter : kernel.signature)
    std::ranges::copy(buffersOf(parameter), std::back_inserter(buffers));
  return buffers;
}

/// A kernel that pairs elements one for one is a single long row, whatever its shape.
bool isFlat(const Kernel& kernel) {
  std::optional<Shape> common;
  bool flat = std::ranges::none_of(kernel.signature, &Parameter::strided);
  kernel.walk([&](const Op& op) {
    const bool moves = op.info().opClass == OpClass::Movement && !isAlias(kernel, op);
    flat &= op.info().opClass != OpClass::Reduction && !moves && op.kind != OpKind::MatMul &&
            op.kind != OpKind::Attend;
    if (op.kind != OpKind::Input || op.attributes->shape.empty()) return;
    flat &= op.attributes->shape == common.value_or(op.attributes->shape);
    common = op.attributes->shape;
  });
  return flat;
}

/// Adds what would align the rows of the buffers that carry most of the traffic.
Multiples desiredMultiples(const Kernel& kernel, Multiples multiples) {
  if (isFlat(kernel)) return multiples;
  const std::vector<Parameter> buffers = allBuffers(kernel);
  std::vector<const Parameter*> large;
  int widest = 8;
  const bool hasPages = attends(kernel);
  for (const Parameter& buffer : buffers) {
    const Expr count = rescaled(buffer.type.count(), multiples);
    const auto dwarfs = [&](const Parameter& other) {
      const auto ratio = exactDiv(rescaled(other.type.count(), multiples), count);
      return ratio && (!ratio->constant() || ratio->offset() >= 8);
    };
    // A page table has run-time sizes of its own, but is small beside its pages.
    if (hasPages && isInteger(buffer.type.element) && bitsOf(buffer.type.element) >= 32) continue;
    if (buffer.type.rank() == 0 || std::ranges::any_of(buffers, dwarfs)) continue;
    large.push_back(&buffer);
    widest = std::max(widest, bitsOf(buffer.type.element));
  }
  const int vector = 128 / widest;
  const auto isRowCount = [&](const Expr& size) {
    return std::ranges::any_of(buffers, [&](const Parameter& buffer) {
      return buffer.type.rank() > 1 && buffer.type.shape[0] == size;
    });
  };
  kernel.walk([&](const Op& op) {
    if (op.kind != OpKind::MatMul) return;
    for (const MatrixOperand& operand : operandsOf(kernel, op))
      learn(multiples, operand.k(kernel), 128 / std::gcd(bitsOf(operand.format), 128));
  });
  for (const Parameter* buffer : large) {
    const Expr& length = buffer->type.shape.back();
    if (buffer->type.rank() > 1 || !isRowCount(length)) learn(multiples, length, vector);
    for (int axis = 0; buffer->strided && axis < buffer->type.rank() - 1; ++axis)
      learn(multiples, Expr::size(strideName(*buffer, axis)),
            std::gcd(rescaled(length, multiples).knownFactor(), vector));
  }
  return multiples;
}

Variant specialize(const Kernel& kernel, const Multiples& multiples) {
  Variant variant;
  for (const Parameter& buffer : allBuffers(kernel)) {
    for (int axis = 0; buffer.strided && axis < buffer.type.rank() - 1; ++axis) {
      const std::string name = strideName(buffer, axis);
      variant.strides[name] = rescaled(Expr::size(name), multiples);
    }
  }
  for (const auto& [name, multiple] : multiples)
    variant.meanings[name + "$" + std::to_string(multiple)] = floorDiv(Expr::size(name), multiple);
  variant.kernel = variant.meanings.empty() ? kernel : Rescaler(kernel, multiples).run();
  // A remainder may have become 0, and only these lowerings know what to do with nothing.
  if (std::ranges::any_of(variant.kernel.values,
                          [](const Value& value) { return value.type->count() == 0; }))
    variant.kernel = lowerMovement(lowerReductions(variant.kernel));
  return variant;
}

std::vector<Variant> variantsByAlignment(const Kernel& kernel) {
  const Multiples required = requiredMultiples(kernel),
                  desired = desiredMultiples(kernel, required);
  Expr remainders = 0;
  for (const auto& [name, multiple] : desired)
    if (!required.contains(name) || required.at(name) != multiple)
      remainders = remainders + floorMod(Expr::size(name), multiple);

  std::vector<Variant> variants = {specialize(kernel, required)};
  if (remainders == 0) return variants;
  try {
    variants.insert(variants.begin(), specialize(kernel, desired));
  } catch (const Error&) {
    return variants;  // The program rules such sizes out, say by needing an odd one.
  }
  variants[0].when = {remainders, Condition::Relation::Equal, 0};
  variants[1].when = {remainders, Condition::Relation::NotEqual, 0};
  return variants;
}

Condition atMost(const Expr& rows, int64_t limit) {
  return {rows, Condition::Relation::AtMost, limit};
}

void narrow(Variant& variant, Condition condition) {
  condition.lhs = variant.inManifestTerms(condition.lhs);
  variant.when =
      variant.when ? Condition{variant.when->shortfall() + condition.shortfall()} : condition;
}

/// Narrows a variant, and notes that among its requirements.
void confine(Variant& variant, const Condition& condition) {
  narrow(variant, condition);
  variant.kernel.requirements.push_back({condition});
}

/// Splits the variants in two if an `attend` may have too few rows to fill the chip.
void addVariantsByKeys(std::vector<Variant>& variants, Numerics numerics, const Choices& choices,
                       const Target& target) {
  for (const Variant& whole : std::exchange(variants, {})) {
    const auto excess = excessOverSplit(whole.kernel, target);
    for (const bool isFew : {false, true}) {
      if (isFew && !excess) continue;
      Variant& variant = variants.emplace_back(whole);
      variant.kernel = expandAttention(whole.kernel, isFew, numerics, choices, target);
      if (excess)
        narrow(variant,
               isFew ? atMost(*excess, 0) : Condition{*excess, Condition::Relation::AtLeast, 1});
    }
  }
}

/// Splits the variants in two if a row may be too long for one workgroup. That goes by the length
/// alone, so the order of a sum does not depend on the number of rows.
void addVariantsByLength(std::vector<Variant>& variants) {
  for (Variant& variant : std::exchange(variants, {})) {
    const auto length = lengthOfLongRows(variant.kernel);
    if (!length) {
      variants.push_back(std::move(variant));
      continue;
    }
    narrow(variants.emplace_back(variant), atMost(*length, kLongestRow));
    narrow(variant, {*length, Condition::Relation::AtLeast, kLongestRow + 1});
    variant.kernel = lowerMovement(splitRows(variant.kernel, *length));
    variants.push_back(std::move(variant));
  }
}

/// Whether an epilogue may reduce runs that are too long for the narrow tiles of few rows.
bool reducesLongRuns(const Kernel& kernel) {
  const std::vector<bool> follows = mayBeInEpilogues(kernel, LoopNest(kernel));
  return std::ranges::any_of(kernel.ops, [&](const Op& op) {
    if (op.info().opClass != OpClass::Reduction || !follows[indexOf(op.operands[0])]) return false;
    const int64_t length = kernel.typeOf(op.operands[0]).shape.back().constant().value_or(0);
    return length > kLongestNarrowReduction && length <= kLongestEpilogueReduction;
  });
}

/// The numbers of rows past which more than the size of some product's tiles changes. They are for
/// the first count of rows that needs any.
std::pair<Expr, std::set<int64_t>> limitsOfRows(const Kernel& kernel, const Choices& choices,
                                                const Target& target) {
  const LoopNest loops(kernel);
  std::optional<Expr> counted;
  std::set<int64_t> limits;
  int64_t mostToSplit = 0;
  kernel.walk([&](const Op& op) {
    if (op.kind != OpKind::MatMul) return;
    const bool isInLoop = loops.loopOf(op.result()).has_value();
    const auto grouping = isInLoop ? std::nullopt : groupingOf(kernel, op);
    const Expr rows = grouping ? grouping->rows : rowsOf(kernel, op),
               columns = kernel.typeOf(op.result()).shape.back();
    if (rows.constant() || rows != counted.value_or(rows)) return;
    if (grouping)
      limits.insert(grouping->groups.offset() * kFewRowsOfGroup);
    else if (isInLoop ? !provablyAtMost(columns, kWidestChainedTile)
                      : choices.order == Choices::Order::Free || reducesLongRuns(kernel))
      limits.insert(kMostStreamedRows);
    if (!isInLoop)
      mostToSplit = std::max(mostToSplit, mostRowsToSplit(kernel, op, choices, target));
    if (!limits.empty() || mostToSplit > 0) counted = rows;
  });
  limits.insert(mostToSplit);
  // A variant for no rows at all would never run.
  std::erase_if(limits, [&](int64_t limit) {
    return !counted || atMost(*counted, limit).decided() || counted->knownFactor() > limit;
  });
  return {counted.value_or(0), limits};
}

/// Splits the first variant.
void addVariantsByRows(std::vector<Variant>& variants, const Choices& choices,
                       const Target& target) {
  const auto [rows, limits] = limitsOfRows(variants[0].kernel, choices, target);
  const Variant whole = variants[0];
  for (const int64_t most : limits) {
    confine(*variants.insert(variants.begin() + 1, variants[0]), atMost(rows, most));
    variants[0] = whole;
    confine(variants[0], {rows, Condition::Relation::AtLeast, most + 1});
  }
}

/// Products with the same rows are split up to the same number of them.
void arrangeProducts(Kernel& kernel, const Choices& choices, const Target& target) {
  if (std::ranges::count(kernel.ops, OpKind::MatMul, &Op::kind) == 0) return;
  std::unordered_map<Expr, int64_t> limits;
  std::set<ValueId> outsideLoops;
  for (const OpId id : kernel.body.ops) {
    if (kernel[id].kind != OpKind::MatMul) continue;
    outsideLoops.insert(kernel[id].result());
    int64_t& limit = limits[rowsOf(kernel, kernel[id])];
    limit = std::max(limit, mostRowsToSplit(kernel, kernel[id], choices, target));
  }
  const auto isSplit = [&](const Op& product) {
    const Expr rows = rowsOf(kernel, product);
    return outsideLoops.contains(product.result()) && hasAtMost(kernel, rows, limits.at(rows));
  };
  kernel = groupProducts(splitProducts(kernel, isSplit, choices, target));
}

}  // namespace

Expr Variant::inManifestTerms(const Expr& expr) const {
  return expr.substitute([&](const Atom& size) {
    const auto found = meanings.find(size.name);
    return found == meanings.end() ? std::nullopt : std::optional(found->second);
  });
}

std::vector<Variant> variantsOf(const Kernel& kernel, Numerics numerics, const Choices& choices,
                                const Target& target) {
  std::vector<Variant> variants = variantsByAlignment(kernel);
  addVariantsByKeys(variants, numerics, choices, target);
  addVariantsByRows(variants, choices, target);
  addVariantsByLength(variants);
  for (Variant& variant : variants) arrangeProducts(variant.kernel, choices, target);
  return variants;
}

Range rangeOfRows(const Kernel& kernel, const Expr& rows) {
  Range range = rangeOf(rows);
  for (const auto& [condition, message] : kernel.requirements) {
    const auto limit = condition.rhs.constant();
    if (condition.lhs != rows || !limit) continue;
    if (condition.relation == Condition::Relation::AtMost)
      range.high = std::min(range.high, *limit);
    if (condition.relation == Condition::Relation::AtLeast) range.low = std::max(range.low, *limit);
  }
  return range;
}

}  // namespace stc
