// Transforms a kernel by building a new one, op by op. Every pass works this way, so a pass takes
// time in proportion to the kernel and never sees half-changed IR.
#pragma once

#include <span>
#include <vector>

#include "ir/builder.h"
#include "ir/formula.h"

namespace stc {

class Rewriter {
 public:
  explicit Rewriter(const Kernel& source);
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;
  virtual ~Rewriter() = default;

  /// Call once. The result has no dead ops.
  Kernel run();

 protected:
  /// Appends what replaces `op` and maps its results. The default copies it.
  virtual void rewrite(const Op& op) { copy(op); }

  /// Copies an op onto the mapped operands; a loop's body goes through `rewrite`.
  void copy(const Op& op);
  /// Rewrites a region's ops, except for its `yield`. May be called again to unroll a loop.
  void rewriteRegion(const Region& region);

  ValueId mapped(ValueId old) const { return mapping_[indexOf(old)]; }
  std::vector<ValueId> mapped(std::span<const ValueId> old) const;
  Formula operand(const Op& op, size_t position) {
    return {builder, mapped(op.operands[position])};
  }
  void map(ValueId old, ValueId replacement) { mapping_[indexOf(old)] = replacement; }
  void map(std::span<const ValueId> old, std::span<const ValueId> replacements);

  const Kernel& source;
  Kernel target;
  Builder builder{target};

 private:
  std::vector<ValueId> mapping_;
};

}  // namespace stc
