#include "backend/matrix/lowering.h"

#include <algorithm>
#include <utility>

#include "backend/matrix/factors.h"
#include "ir/rewriter.h"

namespace stc::matrix {
namespace {

class BatchFolder : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    if (op.kind == OpKind::For) {
      const auto outside = matrices_;
      copy(op);
      matrices_ = outside;
      return;
    }
    if (op.kind != OpKind::MatMul || !sharesRightSide(source, op)) return copy(op);
    const ValueId product = builder.create(op.kind, asMatrices(op.operands), *op.attributes);
    map(op.result(), builder.reshape(product, source.typeOf(op.result()).shape));
  }

  /// Products that had the same operand still do.
  std::vector<ValueId> asMatrices(const std::vector<ValueId>& operands) {
    std::vector<ValueId> matrices;
    for (const ValueId operand : operands) {
      const Shape& shape = source.typeOf(operand).shape;
      const auto [known, isNew] = matrices_.try_emplace(operand);
      if (isNew)
        known->second = builder.reshape(
            mapped(operand), {countOf(std::span(shape).first(shape.size() - 1)), shape.back()});
      matrices.push_back(known->second);
    }
    return matrices;
  }

  std::map<ValueId, ValueId> matrices_;
};

Condition atMost(const Expr& rows, int limit) { return {rows, Condition::Relation::AtMost, limit}; }

/// Narrows a variant to `least` to `most` rows. The condition that it has is a sum of remainders,
/// which is 0.
void confine(Variant& variant, const Expr& rows, int least, std::optional<int> most) {
  if (most) variant.kernel.requirements.push_back({atMost(rows, *most)});
  const Expr count = variant.inManifestTerms(rows);
  if (!variant.when && !most) {
    variant.when = {count, Condition::Relation::AtLeast, least};
  } else if (!variant.when && least == 0) {
    variant.when = atMost(count, *most);
  } else {
    const Expr excess = maxOf(least - count, 0) + (most ? maxOf(count - *most, 0) : 0);
    variant.when = {(variant.when ? variant.when->lhs : 0) + excess, Condition::Relation::Equal, 0};
  }
}

}  // namespace

Kernel foldBatches(const Kernel& kernel) { return BatchFolder(kernel).run(); }

void addVariantsByRows(std::vector<Variant>& variants) {
  const Kernel& kernel = variants[0].kernel;
  Expr rows;
  std::vector<int> limits;
  kernel.walk([&](const Op& op) {
    if (!limits.empty() || op.kind != OpKind::MatMul || !suitsMatrixCores(kernel, op)) return;
    const Expr& columns = kernel.typeOf(op.result()).shape.back();
    if (provablyAtMost(columns, kMostStreamedRows)) return;
    rows = rowsOf(kernel, op);
    if (!atMost(rows, kMostStreamedRows).decided()) limits.push_back(kMostStreamedRows);
    // Tiles can only be fitted to the chip if all else is known.
    if (columns.constant() && sharesRightSide(kernel, op) &&
        !atMost(rows, kMostRowsOfSmallTiles).decided())
      limits.push_back(kMostRowsOfSmallTiles);
  });
  if (limits.empty()) return;

  int least = 0;
  for (const int most : limits) {
    Variant fewer = variants[0];
    confine(fewer, rows, std::exchange(least, most + 1), most);
    variants.insert(variants.begin() + 1, std::move(fewer));
  }
  confine(variants[0], rows, least, std::nullopt);
}

bool hasAtMost(const Kernel& kernel, const Expr& rows, int limit) {
  return provablyAtMost(rows, limit) ||
         std::ranges::count(kernel.requirements, atMost(rows, limit), &Requirement::condition) > 0;
}

}  // namespace stc::matrix
