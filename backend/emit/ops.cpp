// The ops that stay within a thread's own registers, and the choice among all.
#include "backend/emit/ops.h"

#include <llvm/IR/Intrinsics.h>

namespace stc::tile {
namespace {

/// Where a register's value is plainly in range, later expressions see through the symbol, and so
/// find which addresses are adjacent.
void emitLet(Thread& thread, const Op& op) {
  const Expr& extent = op.symbols[0].asAtom()->rhs;
  std::vector<Expr> values = thread.each(op.expr, thread.digitsOf(op));
  for (Expr& value : values) {
    const Atom* atom = value.asAtom();
    const bool clamps = atom && (atom->kind == Atom::Kind::Min || atom->kind == Atom::Kind::Max);
    const bool isPlain =
        value.constant() || (values.size() > 1 && !clamps && provablyNonNegative(value) &&
                             provablyAtMost(value, extent - 1));
    if (!isPlain) value = thread.indices.named(value, extent);
  }
  thread.define(op.symbols[0], std::move(values));
}

void emitIndex(Thread& thread, const Op& op) {
  Emitter& emit = thread.emit;
  const Digits over = thread.digitsOf(op);
  const std::vector<Expr> limits = thread.each(op.expr, over);
  const bool extendsSign = isSigned(thread.domain[op.operands[0]].element);
  std::vector<std::vector<Expr>> symbols(op.symbols.size());
  for (size_t i = 0; llvm::Value* element : thread.read(op.operands[0], over)) {
    Values own = {emit.CreateIntCast(element, emit.getInt64Ty(), extendsSign)};
    if (symbols.size() > 1) {
      own.push_back(
          emit.CreateICmpULT(own[0], thread.indices.emit(limits[i++], emit.getInt64Ty())));
      own[0] = emit.CreateSelect(own[1], own[0], emit.getInt64(0));
    }
    for (size_t j = 0; j < own.size(); ++j) {
      const auto* number = llvm::dyn_cast<llvm::ConstantInt>(own[j]);
      symbols[j].push_back(number ? Expr(number->getZExtValue())
                                  : thread.indices.newSymbol(op.symbols[j].asAtom()->rhs));
      thread.indices.bind(symbols[j].back(), own[j]);
    }
  }
  for (size_t j = 0; j < symbols.size(); ++j) thread.define(op.symbols[j], std::move(symbols[j]));
}

void emitPosition(Thread& thread, const Op& op) {
  llvm::Type* type = thread.emit.typeOf(thread.domain[op.results[0]].element);
  Values values;
  for (const Expr& value : thread.each(op.expr, thread.digitsOf(op)))
    values.push_back(thread.indices.emit(value, type));
  thread.finish(op, values);
}

void emitTest(Thread& thread, const Op& op) {
  Values values;
  for (const Guard& guard : thread.each(op.guard, thread.digitsOf(op)))
    values.push_back(guard.empty() ? thread.emit.getTrue() : thread.indices.emit(guard));
  thread.finish(op, values);
}

/// `where(c, x, 0)` on narrow elements, a word at a time, if each word has one condition.
std::optional<Values> zeroWords(Emitter& emit, const std::vector<Values>& operands) {
  const Values &conditions = operands[0], &values = operands[1];
  const size_t bits = values[0]->getType()->getPrimitiveSizeInBits(), perWord = 32 / bits;
  if (bits == 1 || bits >= 32 || 32 % bits != 0 || values.size() % perWord != 0)
    return std::nullopt;
  for (size_t i = 0; i < values.size(); ++i)
    if (conditions[i] != conditions[i / perWord * perWord] ||
        operands[2][i] != emit.getIntN(bits, 0))
      return std::nullopt;
  Values words = emit.regroup(values, 32);
  for (size_t i = 0; i < words.size(); ++i)
    words[i] = emit.CreateSelect(conditions[i * perWord], words[i], emit.getInt32(0));
  return emit.regroup(words, bits);
}

Values mapped(Thread& thread, const Op& op, const std::vector<Values>& operands) {
  const Element from = thread.domain[op.operands[op.scalar == OpKind::Where]].element,
                to = thread.domain[op.results[0]].element;
  const Known known{!op.has(kNoNan), !op.has(kNoNan) && !op.has(kShortNan), op.has(kFitsBf16),
                    op.has(kInRange)};
  const ValueList scales = operands.size() > 1 ? ValueList(operands[1]) : ValueList();
  Conversions& conversions = thread.conversions;
  switch (op.scalar) {
    case OpKind::Convert: return conversions.convert(from, to, operands[0], known);
    case OpKind::Encode:
      return conversions.encode(from, *op.format, op.cast, operands[0], scales, known);
    case OpKind::Decode:
      return to == Element::BF16 ? conversions.decodeToBf16(*op.format, operands[0], scales, known)
                                 : conversions.decode(*op.format, operands[0], scales);
    case OpKind::Div:
      return thread.arithmetic.divideFloats(operands[0], operands[1], op.has(kIgnoresTiny));
    case OpKind::Where:
      if (const auto zeroed = zeroWords(thread.emit, operands)) return *zeroed;
      [[fallthrough]];
    default: return thread.arithmetic.apply(op.scalar, from, operands, op.has(kApproximate));
  }
}

void emitMap(Thread& thread, const Op& op) {
  const Digits over = op.along + thread.digitsOf(op).without(op.along);
  std::vector<Values> operands;
  for (const Tile operand : op.operands) operands.push_back(thread.read(operand, over));
  thread.define(op.results[0], mapped(thread, op, operands), over);
}

void emitBits(Thread& thread, const Op& op) {
  Emitter& emit = thread.emit;
  const Digits over = thread.digitsOf(op);
  const Element element = thread.domain[op.results[0]].element;
  const int from = bitsOf(thread.domain[op.operands[0]].element), to = bitsOf(element);
  const size_t count = op.along.count();
  llvm::DenseMap<llvm::Value*, llvm::Value*> integers;
  const Values fields =
      mapEach(thread.read(op.operands[0], op.along + over), [&](llvm::Value* value) {
        llvm::Value*& integer = integers[value];
        return integer ? integer
                       : integer = emit.CreateZExt(emit.asBits(value), emit.getIntNTy(from));
      });
  Values values;
  for (const Expr& shift : thread.each(op.expr, over)) {
    const ValueList own = window(fields, values.size() * count, count);
    llvm::Value* bits = own[0];
    if (!shift.constant()) {
      llvm::Value* all = emit.extractBits(own, 0, llvm::alignTo(count * from, 32));
      bits = emit.CreateZExtOrTrunc(
          emit.CreateLShr(all, thread.indices.emit(shift, all->getType())), emit.getIntNTy(to));
    } else if (shift != 0 || from != to) {
      bits = emit.extractBits(own, shift.offset(), to);
    }
    values.push_back(emit.CreateBitCast(bits, emit.typeOf(element)));
  }
  thread.finish(op, values);
}

void emitTake(Thread& thread, const Op& op) {
  const Digits over = thread.digitsOf(op);
  const Values all = thread.read(op.operands[0], over + op.along);
  thread.finish(op, window(all, op.expr.offset() * over.count(), over.count()));
}

/// LLVM sinks what is computed before a branch to its first use after it. A decoder has branches,
/// and would thus undo the overlap of loads and products.
void emitHold(Thread& thread, const Op& op) {
  for (const Tile tile : op.operands) {
    const auto whole = thread.whole.find(tile);
    for (llvm::Value* value : whole != thread.whole.end()
                                  ? whole->second
                                  : thread.read(tile, thread.domain[tile].digits))
      thread.emit.CreateIntrinsic(llvm::Intrinsic::fake_use, {value});
  }
  if (op.has(kOrders)) thread.chip.holdOrder();
}

void emitBarrier(Thread& thread, const Op& op) {
  if (op.has(kDirect)) thread.chip.awaitLoadsIntoShared();
  if (op.has(kAsync)) thread.chip.asyncUnit().fence();
  if (thread.role == Thread::Role::Consumer)
    thread.chip.asyncUnit().barrierOf(thread.domain.threads);
  else
    thread.chip.barrier(op.has(kGlobal));
}

void emitGrid(Thread& thread, const Op& op) {
  Emitter& emit = thread.emit;
  thread.indices.bind(op.symbols[0],
                      emit.CreateSub(thread.chip.asyncUnit().gridSize(), emit.getInt32(1)));
}

/// One op, or several that go together.
void emitRun(Thread& thread, std::span<const Op> ops) {
  const Op& op = ops[0];
  switch (op.kind) {
    case Kind::Let: return emitLet(thread, op);
    case Kind::Index: return emitIndex(thread, op);
    case Kind::Constant:
      return thread.define(op.results[0],
                           thread.emit.constant(thread.domain[op.results[0]].element, op.code), {});
    case Kind::Position: return emitPosition(thread, op);
    case Kind::Test: return emitTest(thread, op);
    case Kind::Load: return emitLoad(thread, op);
    case Kind::Store: return emitStores(thread, ops);
    case Kind::Map: return emitMap(thread, op);
    case Kind::Bits: return emitBits(thread, op);
    case Kind::Prefetch:
    case Kind::Take: return emitTake(thread, op);
    case Kind::Accumulate: return emitAccumulate(thread, op);
    case Kind::Reduce: return emitReduce(thread, op);
    case Kind::Scan: return emitScan(thread, op);
    case Kind::Share: return emitShare(thread, op);
    case Kind::Fetch: return emitFetch(thread, op);
    case Kind::Copy: return emitCopy(thread, op);
    case Kind::Dot: return emitDot(thread, op);
    case Kind::Loop: return emitLoop(thread, op);
    case Kind::Yield: return;
    case Kind::Hold: return emitHold(thread, op);
    case Kind::Barrier: return emitBarrier(thread, op);
    case Kind::Commit: return thread.chip.asyncUnit().commitCopies();
    case Kind::Wait: return emitWait(thread, op);
    case Kind::Transfer: return emitTransfers(thread, ops);
    case Kind::Arm: return emitArm(thread, op);
    case Kind::Await: return emitAwait(thread, op);
    case Kind::Arrive: return emitArrive(thread, op);
    case Kind::Producer: return emitProducer(thread, op);
    case Kind::Grid: return emitGrid(thread, op);
    case Kind::Reserve: return emitReserve(thread, op);
    case Kind::Issue: return emitIssues(thread, ops);
    case Kind::Collect: return emitCollect(thread, op);
    case Kind::Deposit: return emitDeposit(thread, op);
    case Kind::Release: return emitRelease(thread, op);
  }
}

bool goTogether(const Op& a, const Op& b) {
  if (a.kind != Kind::Store) return signalTogether(a, b);
  return b.kind == Kind::Store && a.global->buffer == b.global->buffer && a.repeats == b.repeats;
}

}  // namespace

void emitOps(Thread& thread, std::span<const Op> ops) {
  for (size_t count = 0; !ops.empty(); ops = ops.subspan(count)) {
    const auto isAlike = [&](const Op& op) { return goTogether(ops[0], op); };
    count = std::ranges::find_if_not(ops.subspan(1), isAlike) - ops.begin();
    emitRun(thread, ops.first(count));
  }
}

}  // namespace stc::tile
