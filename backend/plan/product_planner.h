// Chooses a product's instruction, its tiles, and how its operands reach them.
#pragma once

#include "backend/plan/product_plan.h"

namespace stc {

class LoopNest;
struct Schedule;

struct ProductRequest {
  std::vector<ValueId> products;
  /// If some are in a loop: their batch and rows, and the stores' width.
  std::optional<Shape> chainedShape;
  /// How many adjacent columns a thread must hold, to store whole bytes, and a tile, to reduce
  /// them.
  int columnUnit = 1, reducedColumns = 1;
  /// Whether other domains may make the workgroup larger than the plan's.
  bool sharesWorkgroup = false;
  /// Whether a reduction or another product takes what a chain's loop gives.
  bool needsWholeRows = false;
};

/// Whether a product of this shape needs narrow tiles to fill the chip.
bool hasFewLines(const Kernel& kernel, const Shape& shape);

/// For a staged product, this is the tier for the most rows.
ProductPlan planProducts(const Schedule& schedule, const LoopNest& loops,
                         const ProductRequest& request, const Target& target);

/// For one product of a chain, of which a workgroup needs that many columns.
ProductPlan planLink(const Schedule& schedule, const LoopNest& loops, const ProductPlan& chain,
                     ValueId product, int columns, bool isInOutermostLoop, const Target& target);

}  // namespace stc
