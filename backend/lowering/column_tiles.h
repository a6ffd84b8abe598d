// Takes a tile of columns out of a value that is made of products, by multiplying only those. In a
// loop over the tiles, the whole value then never exists.
#pragma once

#include <map>
#include <optional>

#include "ir/formula.h"

namespace stc {

/// The columns of one iteration. It is the same everywhere, since it decides the order of sums.
constexpr int kColumnsOfTile = 64;

/// The values whose columns are those of products, with only pointwise work and views since.
class ProductColumns {
 public:
  explicit ProductColumns(const Kernel& kernel) : kernel_(kernel) {}
  bool contains(ValueId value);

 private:
  const Kernel& kernel_;
  std::map<ValueId, bool> known_;
};

bool isElementwise(const Kernel& kernel, const Op& op);
/// Whether it is a reshape, a broadcast or a transpose that leaves the last axis as it is.
bool keepsColumns(const Kernel& kernel, const Op& op);
/// Whether it is a scalar, or its last axis has length 1.
bool hasOneColumn(const Type& type);

class ColumnTile {
 public:
  /// `number` is in range. It is a scalar, or has one axis, which then comes first in every result.
  /// Past the end of the row a tile repeats the last column, or has zeros: callers must mask it.
  ColumnTile(Formula number, const Expr& columns, int length = kColumnsOfTile);

  /// A value with one column stays as it is.
  Formula of(ValueId value);
  /// The same tile of a matrix's rows.
  Formula rowsOf(ValueId matrix);

 private:
  Formula rebuild(ValueId value);
  Formula gather(ValueId value, int axis);
  /// With the leading axis, and `rank` more.
  Formula widened(Formula tile, int rank) const;
  Shape shapeOfTile(Shape whole) const;

  Builder& builder_;
  Formula positions_;
  Shape lead_;
  int length_;
  ProductColumns products_;
  std::map<ValueId, ValueId> tiles_;
};

struct TileNumber {
  /// A scalar, or `[n, 1]`.
  ValueId number;
  int length;
};

/// If these are the indices with which a `ColumnTile` gathers.
std::optional<TileNumber> columnTileOf(const Kernel& kernel, ValueId indices);

/// A size, as an i32 scalar.
Formula sizeAsI32(Builder& builder, const Expr& size);
/// `sums + left @ right`, where the product may start from those sums.
Formula accumulate(Formula sums, Formula left, Formula right, Attributes attributes);

using Carried = std::vector<Formula>;
/// A `for` loop. `body` gives the next values.
Carried repeat(Formula begin, Formula end, const Carried& initial,
               const std::function<Carried(Formula index, const Carried&)>& body);

}  // namespace stc
