// Follows one symbolic element of a store back to memory, as the evaluator will, and notes
// the loads and reductions on the way. Every scheduling decision is read from such a probe.
#pragma once

#include <set>
#include <unordered_set>

#include "backend/lowering/loops.h"
#include "backend/plan/schedule.h"

namespace stc {

class Probe {
 public:
  struct Load {
    ValueId value;
    size_t buffer;
    /// Of the buffer.
    Index index;
  };

  struct Reduction {
    ValueId value;
    /// Its last position is 0, except in a cumsum.
    Index index;
    /// The symbol that runs over the reduced axis, and that axis's length.
    Expr position, extent;
    /// What to put in memory if fusing this would be wasteful: itself, or the loop that it is in.
    ValueId owner;

    Index row() const { return {index.begin(), index.end() - 1}; }
  };

  struct Product {
    ValueId value;
    /// Its index, but for the column.
    Index row;
    /// The symbol that runs over K.
    Expr position;
    /// Itself, or the loop that it is in.
    ValueId owner;

    bool isInLoop() const { return owner != value; }
  };

  Probe(const Schedule& schedule, const LoopNest& loops, IndexSpace& space, const Store& store,
        const Index& index);

  /// Where the element goes in the store's buffer.
  Index destination;
  std::vector<Load> loads;
  /// An outer one before those inside it.
  std::vector<Reduction> reductions;
  std::vector<Product> products;
  /// The gathered positions that change in a loop, and so may run over a whole buffer.
  Index sweeps;
  /// Every value met, with the indices at which it was.
  std::map<ValueId, std::unordered_set<Index, IndexHash>> visited;
  /// A value that cannot or should not be computed in place, where the probe stopped.
  std::optional<ValueId> obstacle;

 private:
  void visit(ValueId value, const Index& index);
  bool isBetterStored(const Op& op, const Index& index, size_t times);
  void visitLoop(const Op& loop, ValueId value, const Index& index);
  void visitReduction(const Op& op, const Index& index);
  void visitProduct(const Op& op, const Index& index);
  void visitOperand(const Product& product, const MatrixOperand& operand, const Index& index);
  Expr positionAlong(Index row, const Expr& extent);
  Expr visitIndices(const Op& op, const Index& index);
  ValueId ownerOf(ValueId value) const;

  const Schedule& schedule_;
  const Kernel& kernel_;
  const LoopNest& loops_;
  IndexSpace& space_;
  const Store& store_;
  /// For each loop that the probe is inside, the result through which it came.
  std::map<OpId, ValueId> enteredBy_;
  std::unordered_map<Index, Expr, IndexHash> positions_;
};

/// How far `offset` moves when `symbol` goes from 0 to 1, if that is a constant.
std::optional<int64_t> strideAlong(const Expr& offset, const Expr& symbol);

}  // namespace stc
