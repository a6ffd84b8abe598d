// Decides how one store is cut in rows, so that the threads of a row can share its reductions.
#pragma once

#include <variant>

#include "backend/plan/probe.h"

namespace stc {

/// A store with its order chosen, and what grouping it with others needs to know.
struct Fused {
  /// Its `columns` is the longest run of elements that share a reduction.
  Store store;
  Expr count;
  /// The longest reduction that a whole row shares; absent if there is none at all.
  std::optional<Expr> reduced;
  /// Whether memory runs across rows rather than along them, as in a sum over the first axis.
  bool acrossRows = false;
  /// Whether a sum must follow index order in either mode.
  bool ordered = false;
  std::vector<Staged> staged;
  /// The products whose epilogue it is.
  std::vector<ValueId> products;
  /// Whether some of them are in a loop.
  bool isChained = false;
  /// The longest run of their columns that it reduces.
  int reducedColumns = 1;
  /// In a chain: whether it reduces or multiplies outside the loop.
  bool needsWholeRows = false;
  /// The values that it computes or loads.
  std::set<ValueId> values;
  /// In elements, by buffer.
  std::map<size_t, Expr> reads;
  /// The scatter whose home it fills.
  std::optional<ValueId> home;

  Expr rows() const { return *exactDiv(count, store.columns); }
};

/// Either that, or a value which has to go to memory first.
std::variant<Fused, ValueId> fuse(const Schedule& schedule, const LoopNest& loops, Store store);

/// The elements read of a buffer of `whole` elements by two reads, which may overlap.
Expr countOnce(const Expr& a, const Expr& b, const Expr& whole);

/// Whether threads that each take whole units of this store (see `Buffer::elementsPerUnit`) write
/// whole bytes.
bool writesWholeBytes(const Schedule& schedule, const LoopNest& loops, const Store& store);

/// Whether the store would only copy elements of its buffer onto themselves.
bool changesNothing(const Schedule& schedule, const LoopNest& loops, const Store& store);

}  // namespace stc
