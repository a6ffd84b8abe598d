#include "backend/lowering/loops.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "backend/lowering/lowering.h"
#include "backend/lowering/reductions.h"
#include "ir/rewriter.h"

namespace stc {
namespace {

constexpr int kLongestCarriedRow = 16384;

Shape withoutUnitAxes(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

class Unroller : public Rewriter {
 public:
  Unroller(const Kernel& kernel, const LoopNest& loops) : Rewriter(kernel), loops_(loops) {}

 private:
  void rewrite(const Op& op) override {
    if (op.kind != OpKind::For) return copy(op);
    const std::vector<ValueId> operands = mapped(op.operands);
    std::vector<ValueId> carried(operands.begin() + 2, operands.end());
    const auto begin = boundOf(target, operands[0]), end = boundOf(target, operands[1]);
    const int64_t room = kMostUnrolledIterations * kMostUnrolledIterations / copies_;
    if (loops_.staysInRegisters(op) || !begin || !end ||
        *end - *begin > std::min<int64_t>(kMostUnrolledIterations, room))
      return keepLoop(op, carried);

    const int64_t outer = std::exchange(copies_, copies_ * std::max<int64_t>(*end - *begin, 1));
    // Where iterations are launches anyway, each would otherwise compute all before it again.
    bool takesLaunches = false;
    source.walk(op.body, [&](const Op& inner) { takesLaunches |= inner.kind == OpKind::Keep; });
    for (int64_t i = *begin; i < *end; ++i) {
      for (ValueId& value : carried)
        if (takesLaunches && i > *begin) value = kept({builder, value}).id();
      map(op.body.arguments[0], builder.scalar(Element::I32, i));
      map(std::span(op.body.arguments).subspan(1), carried);
      rewriteRegion(op.body);
      carried = mapped(yieldOf(source, op).operands);
    }
    copies_ = outer;
    map(op.results, carried);
  }

  /// In memory, the next values need places apart from the current ones, even where a loop only
  /// swaps two.
  void keepLoop(const Op& op, const std::vector<ValueId>& initial) {
    map(op.body.arguments,
        builder.beginLoop(mapped(op.operands[0]), mapped(op.operands[1]), initial));
    rewriteRegion(op.body);
    std::vector<ValueId> next = mapped(yieldOf(source, op).operands);
    for (ValueId& value : next)
      if (target.definerOf(value).kind == OpKind::For) value = alias(builder, value);
    map(op.results, builder.endLoop(std::move(next)));
  }

  const LoopNest& loops_;
  /// How many times the loops around the current op repeat it.
  int64_t copies_ = 1;
};

}  // namespace

LoopNest::LoopNest(const Kernel& kernel, std::set<ValueId> serial)
    : kernel_(kernel),
      loops_(kernel.values.size()),
      homes_(kernel.values.size()),
      carried_(kernel.values.size()),
      serial_(std::move(serial)) {
  analyze(kernel.body, std::nullopt);
}

void LoopNest::analyze(const Region& region, std::optional<OpId> loop) {
  for (const OpId id : region.ops) {
    const Op& op = kernel_[id];
    std::optional<OpId> innermost;
    bool isCarried = false;
    for (const ValueId operand : op.operands) {
      innermost = std::max(innermost, loopOf(operand));  // An inner loop comes later.
      isCarried |= this->isCarried(operand);
    }
    if (isHull(op)) isCarried = this->isCarried(op.operands[0]);
    if (op.kind == OpKind::For) {
      for (const ValueId argument : op.body.arguments) {
        loops_[indexOf(argument)] = homes_[indexOf(argument)] = id;
        // Every thread can count for itself, so an integer ties no rows together.
        const Type& type = kernel_.typeOf(argument);
        carried_[indexOf(argument)] = type.rank() > 0 || !isInteger(type.element);
      }
      carried_[indexOf(op.body.arguments[0])] =
          this->isCarried(op.operands[0]) || this->isCarried(op.operands[1]);
      analyze(op.body, id);
      if (!fitsInRegisters(op)) serial_.insert(op.body.arguments[0]);
      innermost = loop;
      isCarried = loop.has_value();
    }
    for (const ValueId result : op.results) {
      loops_[indexOf(result)] = innermost;
      homes_[indexOf(result)] = loop;
      carried_[indexOf(result)] = isCarried;
    }
  }
}

std::vector<ValueId> LoopNest::hullsOf(OpId loop) const {
  std::vector<ValueId> hulls;
  for (const ValueId bound : std::span(kernel_[loop].operands).first(2))
    if (isHull(kernel_.definerOf(bound))) hulls.push_back(bound);
  std::set<ValueId> innerBounds;
  for (const OpId id : std::views::reverse(kernel_[loop].body.ops)) {
    const Op& op = kernel_[id];
    if (op.kind == OpKind::For) innerBounds.insert({op.operands[0], op.operands[1]});
    if (isHull(op) && loopOf(op.result()) != loop && !innerBounds.contains(op.result()))
      hulls.push_back(op.result());
  }
  return hulls;
}

bool LoopNest::keepsToItsRow(const Op& op) const {
  if (isHull(op)) return true;
  const Shape& shape = kernel_.typeOf(op.result()).shape;
  return std::ranges::all_of(op.operands, [&](ValueId operand) {
    const Shape& from = kernel_.typeOf(operand).shape;
    if (!isCarried(operand)) return true;
    if (op.kind == OpKind::MatMul)
      return operand == op.operands[0] && !isCarried(op.operands.back()) &&
             provablyAtMost(from.back(), kWidestChainedTile) && from.back().constant();
    if (op.kind == OpKind::Reshape)
      return withoutUnitAxes(from) == withoutUnitAxes(shape) ||
             (!from.empty() && !shape.empty() && from.back() == shape.back());
    if (op.info().opClass == OpClass::Reduction)
      return from.back().constant() && from.back().offset() <= kLongestCarriedRow;
    // Each element looks up its own in a table that the loop does not carry.
    if (op.kind == OpKind::Gather || op.kind == OpKind::TakeAlongAxis)
      return !isCarried(op.operands[0]) && from == shape;
    if (op.info().opClass == OpClass::Movement && op.kind != OpKind::Broadcast)
      return isAlias(kernel_, op);
    const bool spreadsAlongRow = op.kind != OpKind::Bitcast && from.size() == shape.size() &&
                                 !from.empty() && from.back() == 1 &&
                                 std::equal(from.begin(), from.end() - 1, shape.begin());
    return from == shape || spreadsAlongRow || (op.kind != OpKind::Bitcast && countOf(from) == 1);
  });
}

bool LoopNest::fitsInRegisters(const Op& loop) const {
  bool fits = true;
  int count = 0;
  std::optional<Expr> rows;
  kernel_.walk(loop.body, [&](const Op& op) {
    fits &= ++count <= kLongestFusion;
    if (op.kind == OpKind::For)
      fits &= staysInRegisters(op) && !isCarried(op.operands[0]) && !isCarried(op.operands[1]);
    if (op.kind == OpKind::For || op.kind == OpKind::Yield || !loopOf(op.result())) return;
    fits &= op.kind != OpKind::Scatter && op.kind != OpKind::CumSum && op.kind != OpKind::Keep &&
            op.kind != OpKind::Attend && keepsToItsRow(op);
    if (op.info().opClass != OpClass::Reduction || !isCarried(op.result())) return;
    const Expr results = kernel_.typeOf(op.result()).count();
    fits &= results == rows.value_or(results);
    rows = results;
  });
  return fits;
}

CarriedSlot carriedSlot(const Op& loop, ValueId value) {
  if (value < loop.body.arguments[0]) return {indexOf(value) - indexOf(loop.results[0]), true};
  return {indexOf(value) - indexOf(loop.body.arguments[1]), false};
}

std::optional<int64_t> boundOf(const Kernel& kernel, ValueId bound) {
  const auto code = kernel.scalarCode(bound);
  return code ? std::optional(decodeInteger(Element::I32, *code)) : std::nullopt;
}

bool isBranch(const Kernel& kernel, const Op& loop) {
  const Op& end = kernel.definerOf(loop.operands[1]);
  if (boundOf(kernel, loop.operands[0]) != 0) return false;
  if (end.kind == OpKind::RowsMax) return boundOf(kernel, end.operands[0]) == 1;
  return end.kind == OpKind::Convert && kernel.typeOf(end.operands[0]).element == Element::Bool;
}

Kernel unrollShortLoops(const Kernel& kernel, const LoopNest& loops) {
  return Unroller(kernel, loops).run();
}

}  // namespace stc
