// eliminate-converts: a cast goes only where that changes no value.
#include "ir/rewriter.h"
#include "passes/cast_chains.h"
#include "passes/duplicates.h"
#include "passes/excess.h"
#include "passes/passes.h"

namespace stc {
namespace {

using enum OpKind;

class ConvertEliminator : public Rewriter {
 public:
  ConvertEliminator(const Kernel& kernel, Numerics numerics)
      : Rewriter(kernel), chains_(kernel, numerics) {}

 private:
  void rewrite(const Op& op) override {
    switch (op.kind) {
      case Convert: return rewriteConvert(op);
      case Elements: return rewritePart(op, 0);
      case Scales: return rewritePart(op, 1);
      default: return copy(op);
    }
  }

  void rewriteConvert(const Op& op) {
    const ValueId start = mapped(chains_.startOf(op));
    map(op.result(),
        chains_.isRedundant(op) ? start : builder.create(Convert, {start}, *op.attributes));
  }

  /// `from_blocks` drops an excess, so only a part that has none can stand for itself.
  void rewritePart(const Op& op, size_t position) {
    const Op& whole = source.definerOf(op.operands[0]);
    if (whole.kind != FromBlocks || chains_.hasExcess(whole.operands[position])) return copy(op);
    map(op.result(), mapped(whole.operands[position]));
  }

  CastChains chains_;
};

}  // namespace

Kernel eliminateConverts(Kernel kernel, Numerics numerics) {
  kernel = settleCasts(std::move(kernel), numerics);
  kernel = ConvertEliminator(kernel, numerics).run();
  return mergeDuplicates(std::move(kernel));
}

}  // namespace stc
