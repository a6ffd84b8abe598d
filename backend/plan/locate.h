// Finds where in memory an element of a value is, without computing it.
#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "backend/plan/schedule.h"

namespace stc {

/// What the right side's gathers read throughout one tile of a grouped product.
struct GroupIndex {
  /// Stands for the tile's rows, in the right side's batch.
  Expr row;
  /// Absent if it is out of range.
  std::optional<Expr> position;

  /// Whether `op` is one of those gathers, at that index of its result.
  bool decides(const Kernel& kernel, const Op& op, const Index& index,
               const IndexSpace& space) const;
  /// What it then reads of its table, if anything.
  std::optional<Index> readOf(const Kernel& kernel, const Op& op, const Index& index,
                              const IndexSpace& space) const;
};

struct Place {
  size_t buffer;
  /// In elements.
  Expr offset;
};

/// The row and the column, in rows of that length.
std::pair<Expr, Expr> splitOffset(const Expr& offset, const Expr& pitch);

/// The element of its table that a gather reads at an index, if that is known.
using GatherRule = std::function<std::optional<Index>(const Op&, const Index&)>;

/// Where an element is in memory, if only movement lies between, or gathers that the rule knows.
std::optional<Place> locate(const Schedule& schedule, IndexSpace& space, ValueId value, Index index,
                            const GatherRule& rule);
/// The rule is that of a group's gathers.
std::optional<Place> locate(const Schedule& schedule, IndexSpace& space, ValueId value, Index index,
                            const std::optional<GroupIndex>& group);

}  // namespace stc
