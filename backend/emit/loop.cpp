// A counted loop, and the tiles that it carries.
#include "backend/emit/ops.h"
#include "backend/tile/fragments.h"

namespace stc::tile {
namespace {

const Op* dotBehind(const Op& loop, size_t slot);

/// The dot that makes a tile in a loop's body, be that through the loops inside it.
const Op* dotBehind(const Op& loop, Tile tile) {
  for (const Op& op : loop.body) {
    const auto result = std::ranges::find(op.results, tile);
    if (result == op.results.end()) continue;
    if (op.kind != Kind::Loop) return op.kind == Kind::Dot ? &op : nullptr;
    const size_t slot = result - op.results.begin();
    const Op* inner = dotBehind(op, slot);
    return inner ? inner : dotBehind(loop, op.operands[slot]);
  }
  return nullptr;
}

const Op* dotBehind(const Op& loop, size_t slot) {
  return dotBehind(loop, loop.body.back().operands[slot]);
}

/// Turns the tiles that a loop carries into phis' values, and back. Accumulators that an
/// instruction takes as vectors cross as vectors, or LLVM would copy them in each iteration.
class Carrier {
 public:
  Carrier(Thread& thread, const Op& loop) : thread_(thread) {
    for (const Tile argument : loop.arguments)
      slots_.push_back({thread.domain[argument].digits.only(Owner::Register)});
    for (size_t i = 0; i < slots_.size(); ++i) {
      const Op* dot = dotBehind(loop, i);
      if (!dot || !dot->instruction->takesVectors()) continue;
      const Digits order = issueOrder(*dot->instruction, dot->layouts[0]);
      if (order.includes(slots_[i].order))
        slots_[i] = {order, static_cast<size_t>(dot->instruction->accumulatorsPerLane())};
    }
  }

  Values pack(const std::vector<Tile>& tiles) const {
    Values packed;
    for (size_t i = 0; i < tiles.size(); ++i) {
      const auto& [order, width] = slots_[i];
      const Values values = thread_.read(tiles[i], order);
      for (size_t first = 0; first < values.size(); first += width)
        packed.push_back(width == 1 ? values[first]
                                    : thread_.emit.vectorOf(window(values, first, width)));
    }
    return packed;
  }

  void unpack(ValueList packed, const std::vector<Tile>& tiles) const {
    for (size_t i = 0; i < tiles.size(); ++i) {
      Values values;
      for (; values.size() < slots_[i].order.count(); packed = packed.drop_front())
        append(values, thread_.emit.elementsOf(packed.front()));
      thread_.define(tiles[i], values, slots_[i].order);
    }
  }

 private:
  struct Slot {
    Digits order;
    size_t width = 1;
  };

  Thread& thread_;
  std::vector<Slot> slots_;
};

/// Otherwise ptxas unrolls a product's loop until the registers spill.
void forbidUnrolling(llvm::BranchInst& backEdge) {
  llvm::LLVMContext& context = backEdge.getContext();
  llvm::MDNode* hints = llvm::MDNode::getDistinct(
      context, {nullptr, llvm::MDNode::get(
                             context, llvm::MDString::get(context, "llvm.loop.unroll.disable"))});
  hints->replaceOperandWith(0, hints);
  backEdge.setMetadata(llvm::LLVMContext::MD_loop, hints);
}

Values phisLike(Emitter& emit, ValueList values) {
  return mapEach(values, [&](llvm::Value* value) { return emit.CreatePHI(value->getType(), 2); });
}

void addIncoming(ValueList phis, ValueList values, llvm::BasicBlock* from) {
  for (size_t i = 0; i < phis.size(); ++i)
    llvm::cast<llvm::PHINode>(phis[i])->addIncoming(values[i], from);
}

/// Where only some of two loops' sums meet in phis, LLVM has both loops' wgmma write those
/// registers, each beside other neighbours. ptxas cannot allocate that, and serializes them all.
void detachSums(Thread& thread, const Op& loop) {
  const std::vector<size_t> unfinished = overlappedSlots(loop);
  for (size_t slot = 0; slot < loop.results.size(); ++slot) {
    const Op* dot = dotBehind(loop, slot);
    if (!dot || !dot->isAsyncDot() || std::ranges::count(unfinished, slot)) continue;
    const Tile sums = loop.results[slot];
    const Digits order = thread.domain[sums].digits.only(Owner::Register);
    thread.define(sums, thread.chip.asyncUnit().detach(thread.read(sums, order)), order);
  }
}

}  // namespace

// A loop that runs at most once is a branch. One that surely runs has its test at the end, where
// LLVM updates carried registers in place.
void emitLoop(Thread& thread, const Op& op) {
  Emitter& emit = thread.emit;
  const Carrier carrier(thread, op);
  const bool isBranch = provablyAtMost(op.iterations(), 1), testsLast = op.has(kRuns) && !isBranch;
  llvm::Value* end = thread.indices.emit(thread.each(op.iterations(), {})[0]);
  // The counter comes last.
  Values initial = carrier.pack(op.operands);
  initial.push_back(llvm::Constant::getNullValue(end->getType()));

  llvm::BasicBlock *header = emit.newBlock(), *first = emit.newBlock();
  thread.indices.openLoop(header);
  const Values current = isBranch ? initial : phisLike(emit, initial);
  emit.SetInsertPoint(first);
  thread.indices.bind(op.symbols[0], current.back());
  carrier.unpack(current, op.arguments);
  emitOps(thread, op.body);
  Values next = carrier.pack(op.body.back().operands);
  next.push_back(emit.CreateAdd(current.back(), llvm::ConstantInt::get(end->getType(), 1)));

  llvm::BasicBlock *latch = emit.GetInsertBlock(), *exit = emit.newBlock();
  llvm::BranchInst* backEdge =
      testsLast ? emit.CreateCondBr(emit.CreateICmpSLT(next.back(), end), header, exit)
                : emit.CreateBr(isBranch ? exit : header);
  if (testsLast || (op.ahead > 0 && !isBranch)) forbidUnrolling(*backEdge);
  thread.indices.closeLoop();
  llvm::BasicBlock* entry = emit.CreateBr(header)->getParent();
  emit.SetInsertPoint(header);
  if (testsLast)
    emit.CreateBr(first);
  else
    emit.CreateCondBr(emit.CreateICmpSLT(current.back(), end), first, exit);

  emit.SetInsertPoint(exit);
  const Values joined = isBranch ? phisLike(emit, initial) : current;
  addIncoming(joined, initial, isBranch ? header : entry);
  addIncoming(joined, next, latch);
  carrier.unpack(testsLast ? next : joined, op.results);
  if (!isBranch) detachSums(thread, op);
}

}  // namespace stc::tile
