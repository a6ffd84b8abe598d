#include "backend/tile/verifier.h"

#include <algorithm>
#include <bit>
#include <unordered_set>

#include <fmt/format.h>

#include "backend/tile/fragments.h"
#include "backend/tile/passes.h"

namespace stc::tile {
namespace {

/// Far more than any thread has, and few enough to compile.
constexpr double kMostRegisters = 1 << 20;

class Verifier {
 public:
  Verifier(const Target& target, const Launch& launch, const Domain& domain, size_t passesRun)
      : target_(target),
        launch_(launch),
        domain_(domain),
        passes_(allPasses().first(passesRun)),
        isLive_(domain.types.size()) {}

  void checkRegion(const std::vector<Op>& ops, const Op* loop = nullptr) {
    for (const Op& op : ops) {
      op_ = &op;
      checkForm(op);
      checkDigits(op);
      checkKind(op);
      check((op.kind == Kind::Yield) == (loop && &op == &ops.back()), "must end a loop, alone");
      if (op.kind == Kind::Yield) checkCarried(op.operands, loop->arguments);
      if (op.kind == Kind::Loop) checkLoop(op);
      if (op.kind == Kind::Producer) checkProducer(op, &ops == &domain_.body);
      setLive(op.results, true);
      if (op.kind != Kind::Loop) setLive(op.symbols, true);
    }
    for (const Op& op : ops) {
      setLive(op.results, false);
      setLive(op.symbols, false);
    }
  }

 private:
  void check(bool holds, std::string_view problem) const {
    if (!holds) throw Error(fmt::format("'{}' {}", op_->info().name, problem), op_->location);
  }

  bool hasRun(decltype(Pass::transform) pass) const {
    return std::ranges::count(passes_, pass, &Pass::transform) > 0;
  }

  void setLive(const std::vector<Tile>& tiles, bool isLive) {
    for (const Tile tile : tiles) isLive_[static_cast<size_t>(tile)] = isLive;
  }

  void setLive(const std::vector<Expr>& symbols, bool isLive) {
    for (const Expr& symbol : symbols) {
      if (isLive)
        liveSymbols_.insert(symbol.asAtom()->name);
      else
        liveSymbols_.erase(symbol.asAtom()->name);
    }
  }

  Element operand(size_t position) const { return domain_[op_->operands[position]].element; }
  Element result() const { return domain_[op_->results[0]].element; }

  /// The numbers of things, and that what it reads is defined.
  void checkForm(const Op& op) const {
    const KindInfo& info = op.info();
    check(op.operands.size() >= info.fewestOperands &&
              (info.mostOperands < 0 || op.operands.size() <= info.mostOperands),
          "has the wrong number of operands");
    check(op.results.size() == (info.results < 0 ? op.operands.size() : info.results),
          "has the wrong number of results");
    const bool defines = op.kind == Kind::Let || op.kind == Kind::Index || op.kind == Kind::Loop ||
                         op.kind == Kind::Grid;
    check(op.symbols.size() == defines || (op.kind == Kind::Index && op.symbols.size() == 2),
          "defines the wrong number of symbols");
    const bool mayHaveTwo = op.kind == Kind::Dot || op.kind == Kind::Transfer;
    const size_t shareds = info.shareds + 2 * (op.kind == Kind::Issue && op.operands.size() == 2);
    check(op.global.has_value() == info.globals &&
              (op.shared.size() == shareds ||
               (mayHaveTwo && op.shared.size() <= 2 && !op.shared.empty())),
          "names the wrong buffers");
    const bool hasLayout = op.kind == Kind::Share || op.kind == Kind::Fetch ||
                           op.kind == Kind::Copy || op.kind == Kind::Collect ||
                           op.kind == Kind::Deposit;
    check(op.layouts.size() == (op.kind == Kind::Dot ? op.operands.size() : hasLayout),
          "has the wrong number of layouts");
    check(op.body.empty() != op.hasBody(),
          "needs a body if and only if it is a loop or a producer");
    for (const Tile tile : op.operands)
      check(isLive_[static_cast<size_t>(tile)], "reads a tile that is not defined here");
    for (const Expr* expr : op.expressions()) {
      forEachSymbol(*expr, [&](const Atom& symbol) {
        check(liveSymbols_.contains(symbol.name) || symbol.name == "$thread" ||
                  symbol.name == "$group" || registerNamed(symbol.name),
              "reads a symbol that is not defined here");
      });
    }
  }

  void checkDigits(const Op& op) const {
    Digits all = domain_.digitsOf(op, target_.waveSize) | op.along;
    for (size_t i = 0; i < op.results.size() && op.kind != Kind::Loop; ++i) {
      const Digits& written = domain_[op.results[i]].digits;
      check(written.includes(domain_.digitsOf(op, target_.waveSize, i)),
            "differs in digits that its type leaves out");
      all = all | written;
    }
    double registers = 1;
    for (const Digit digit : all) {
      check(digit.owner == Owner::Register ||
                (digit.owner == Owner::Thread && digit.place < launch_.threads),
            "has a digit that belongs to no register or thread");
      if (digit.owner == Owner::Register) registers *= digit.size;
    }
    check(registers <= kMostRegisters, "needs too many registers");
    check(Layout{op.along}.isOneToOne() && std::ranges::all_of(op.layouts, &Layout::isOneToOne),
          "has a digit twice");
    const bool joins = op.kind == Kind::Bits || op.kind == Kind::Take || op.kind == Kind::Reduce;
    const Digits joined = op.along.only(Owner::Register);
    check(!joins || joined.without(domain_[op.results[0]].digits) == joined,
          "has a result that differs in the registers that it goes along");
    const bool crossesLanes = op.kind == Kind::Reduce || op.kind == Kind::Scan;
    check(crossesLanes ? op.along.waves(target_.waveSize).empty()
                       : op.along.only(Owner::Thread).empty() || op.kind == Kind::Take,
          "cannot reach the threads that it goes along");
    check(op.kind != Kind::Scan || op.along.only(Owner::Thread).empty() ||
              op.along == Digits::threads(1, std::bit_ceil<unsigned>(op.along.count())),
          "goes along registers, or along the lowest lanes");
    for (const Access& access : op.shared)
      check(domain_.digitsOf(access.stage).empty(), "needs one stage for the whole workgroup");
  }

  void checkKind(const Op& op) const {
    const auto sameAs = [&](Element element) {
      return std::ranges::all_of(op.operands,
                                 [&](Tile tile) { return domain_[tile].element == element; });
    };
    switch (op.kind) {
      case Kind::Index: return check(isInteger(operand(0)), "needs integers");
      case Kind::Constant: return check(op.code <= formatOf(result()).codeMask(), "is too wide");
      case Kind::Position: return check(isInteger(result()), "gives integers");
      case Kind::Test: return check(result() == Element::Bool, "gives bool");
      case Kind::Load:
      case Kind::Store: return checkGlobal(op);
      case Kind::Map: return checkMap(op);
      case Kind::Bits: return check(result() != Element::Bool, "cannot give bool");
      case Kind::Take:
        check(op.expr.constant() && op.expr.offset() >= 0 &&
                  op.expr.offset() < op.along.only(Owner::Register).count(),
              "needs a number that its digits can spell");
        [[fallthrough]];
      case Kind::Accumulate:
      case Kind::Prefetch:
      case Kind::Scan: return check(sameAs(result()), "needs one element type");
      case Kind::Reduce: return checkReduce(op);
      case Kind::Share:
      case Kind::Fetch:
      case Kind::Copy: return checkShared(op);
      case Kind::Dot: return checkDot(op);
      case Kind::Transfer: return checkTransfer(op);
      case Kind::Reserve:
      case Kind::Issue:
      case Kind::Collect:
      case Kind::Deposit:
      case Kind::Release: return checkTensorMemory(op);
      case Kind::Arm:
        check(op.expr.constant() && op.expr.offset() > 0 &&
                  op.expr.offset() <= domain_.shared[op.shared[0].buffer].bytes() / 8,
              "needs a number of signals that its buffer holds");
        [[fallthrough]];
      case Kind::Arrive:
      case Kind::Await: return checkSignal(op, op.shared[0]);
      case Kind::Grid:
        return check(launch_.isPersistent() && target_.vendor == Vendor::Nvidia,
                     "must be outside all loops of a launch's only domain, on NVIDIA's chips");
      case Kind::Wait:
        return check(op.operands.empty() || target_.has(kWgmma), "has no dot to await");
      default: return;
    }
  }

  void checkGlobal(const Op& op) const {
    const Buffer& buffer = launch_.buffers[op.global->buffer];
    const bool loads = op.kind == Kind::Load;
    const int bits = bitsOf(loads ? result() : operand(0));
    check(bits == bitsOf(buffer.type.element) || (bits < 8 && buffer.type.element == Element::U8),
          "needs elements as wide as the buffer's");
    check(loads || buffer.role == Buffer::Role::Parameter || buffer.role == Buffer::Role::Workspace,
          "cannot change a scalar or a constant");
    check(!loads || domain_.digitsOf(op.guard).only(Owner::Register).empty(),
          "needs one guard for all its registers");
  }

  void checkMap(const Op& op) const {
    const OpInfo& info = infoOf(op.scalar);
    const bool isCodec = op.scalar == OpKind::Encode || op.scalar == OpKind::Decode;
    check(info.isPointwise() || isCodec || op.scalar == OpKind::Convert, "needs a pointwise op");
    check(isCodec ? op.operands.size() <= 2 : op.operands.size() == info.operands,
          "has the wrong number of operands");
    check(op.format.has_value() == isCodec, "needs a format if and only if it encodes or decodes");
    if (!info.isPointwise()) return;
    const Element element = operand(op.operands.size() - 1);
    for (size_t i = 0; i < op.operands.size(); ++i)
      check(operand(i) == (isDataOperand(op.scalar, i) ? element : Element::Bool) &&
                (kindBitOf(element) & info.accepts),
            "has an operand of the wrong type");
    check(result() == (info.opClass == OpClass::Predicate ? Element::Bool : element),
          "has a result of the wrong type");
  }

  void checkReduce(const Op& op) const {
    check(op.scalar == OpKind::Sum || op.scalar == OpKind::Max || op.scalar == OpKind::Min,
          "needs sum, max or min");
    const bool givesKeys = operand(0) == Element::F32 && op.scalar != OpKind::Sum &&
                           bitsOf(result()) == 32 && op.along.only(Owner::Thread).empty();
    check(result() == operand(0) || givesKeys, "has a result of the wrong type");
  }

  void checkCopy(const Op& op) const {
    const SharedBuffer& buffer = domain_.shared[op.shared[0].buffer];
    const Layout& layout = op.layouts[0];
    const int chunk = std::max(op.copiedBytes(target_) / buffer.elementBytes(), 1);
    check(target_.has(op.has(kDirect) ? kDirectLoads : kMmaAmpere) &&
              layout.back().count() >= chunk &&
              layout.back().below(chunk).only(Owner::Thread).empty(),
          "needs a chip that has it, and the adjacent bytes of one instruction in each thread");
    if (!op.has(kDirect)) return;
    int adjacentLanes = 1;
    for (size_t axis = 0; axis < layout.size(); ++axis)
      for (size_t i = 0; const Digit& digit : layout[axis])
        if (buffer.layout[axis][i++].place == chunk * digit.place && digit.owner == Owner::Thread &&
            digit.place < target_.waveSize)
          adjacentLanes *= digit.size;
    check(domain_.digitsOf(op.guard).empty() && adjacentLanes == target_.waveSize,
          "needs adjacent chunks in adjacent lanes, and one guard for all");
  }

  void checkShared(const Op& op) const {
    const SharedBuffer& buffer = domain_.shared[op.shared[0].buffer];
    const Layout& layout = op.layouts[0];
    check(layout.fitsIn(buffer.layout), "has a layout that does not fit its buffer's");
    if (op.kind == Kind::Copy) return checkCopy(op);
    check(buffer.element == (op.kind == Kind::Share ? operand(0) : result()),
          "needs the buffer's element type");
    check(op.kind == Kind::Fetch || layout.digits().includes(domain_[op.operands[0]].digits),
          "has no place for some of its elements");
    if (!op.has(kMatrices)) return;
    const bool isNvidia = target_.vendor == Vendor::Nvidia;
    const int bits = op.has(kTransposed) ? 16 : 32;
    check((isNvidia || (op.has(kTransposed) && target_.has(kTransposingReads))) &&
              bitsOf(buffer.element) == bits && op.along.count() * bits == (isNvidia ? 128 : 64),
          "needs a chip that reads such matrices, and the registers of one instruction");
  }

  void checkSignal(const Op& op, const Access& access) const {
    check(target_.usesTma(), "needs a chip that has mbarriers");
    check(domain_.digitsOf(op, target_.waveSize).empty(), "must be the same in all threads");
    check(domain_.shared[access.buffer].element == Element::I64, "needs signals of 64 bits");
  }

  void checkTransfer(const Op& op) const {
    const bool hasSignal = hasRun(pipeline) || isInProducer_;
    check((op.shared.size() == 2) == hasSignal, "gets its signal from the pass 'pipeline'");
    if (hasSignal) checkSignal(op, op.shared[1]);
    const auto& axes = op.map.axes;
    check((axes.size() == 2 || axes.size() == 4) && axes[0].stride == 1 &&
              axes[0].box == kLineBytes &&
              op.map.boxBytes() == domain_.shared[op.shared[0].buffer].bytes(),
          "needs a box of two or four axes, whose lines of 128 bytes fill its buffer");
    for (const auto& [extent, stride, box] : axes)
      for (const Expr* expr : {&extent, &stride})
        forEachSymbol(*expr, [&](const Atom&) { check(false, "needs a map of sizes alone"); });
    const Buffer::Role role = launch_.buffers[op.global->buffer].role;
    check(role == Buffer::Role::Parameter || role == Buffer::Role::Workspace,
          "cannot read a scalar or a constant");
  }

  void checkTensorMemory(const Op& op) const {
    check(target_.has(kTcgen05), "needs a chip that has tensor memory");
    const bool deposits = op.kind == Kind::Deposit;
    for (size_t i = 0; i < op.operands.size() - deposits; ++i)
      check(operand(i) == Element::U32 && domain_[op.operands[i]].digits.empty(),
            "needs one address for all threads");
    if (op.kind == Kind::Reserve || op.kind == Kind::Release)
      return check(op.expr.constant() && op.expr.offset() >= 32 && op.expr.offset() <= 512 &&
                       std::has_single_bit<uint64_t>(op.expr.offset()),
                   "needs a power of two of columns, from 32 to 512");
    check(op.instruction && op.instruction->family == Family::Tcgen05,
          "needs an instruction of tcgen05");
    const Instruction& instruction = *op.instruction;
    if (op.kind != Kind::Issue)
      return check((deposits ? operand(1) : result()) == instruction.accumulator() &&
                       op.layouts[0].size() == 2 &&
                       op.layouts[0].digits().only(Owner::Register).count() ==
                           instruction.accumulatorsPerLane(),
                   "needs the layout and the type of its instruction's sums");
    checkSignal(op, op.shared[0]);
    check(op.operands.size() == 1 + instruction.isScaled(),
          "has the wrong operands for its instruction");
  }

  void checkDot(const Op& op) const {
    check(op.instruction.has_value(), "needs an instruction");
    const Instruction& instruction = *op.instruction;
    const bool isAsync = instruction.isAsync();
    check(instruction.family != Family::Tcgen05 ||
              (!hasRun(reside) && mayIssue_ && op.shared.size() == 2),
          "of tcgen05 needs both sides in shared memory, one outermost loop around it at most, and "
          "the pass "
          "'reside' after it");
    check(op.isAsyncDot() == isAsync &&
              op.operands.size() + op.shared.size() == (instruction.isScaled() ? 5 : 3),
          "has the wrong operands for its instruction");
    check(result() == instruction.accumulator() && operand(0) == result(),
          "has accumulators of the wrong type");
    for (size_t i = 0; i < op.operands.size(); ++i)
      check(
          op.layouts[i].size() == 2 && (i == 0 || operand(i) == Element::U32) &&
              op.layouts[i].digits().includes(domain_[op.operands[i]].digits.only(Owner::Register)),
          "needs words, in layouts of two axes that have all their registers");

    const auto registersOf = [](const Digits& axis) { return axis.only(Owner::Register); };
    const auto inWave = [&](const Digits& axis) {
      return axis.without(axis.waves(target_.waveSize));
    };
    for (const Side side : {kLeft, kRight}) {
      const Digits slots = inWave(op.layouts[0][side]);
      check(std::has_single_bit<unsigned>(slots.count()) &&
                slots.count() >= instruction.length(side) &&
                slots == accumulatorSlots(instruction, side, registersOf(slots)),
            "has accumulators in other places than its instruction");
      if (1 + side >= op.operands.size()) continue;
      const Digits lines = inWave(op.layouts[1 + side][0]), k = inWave(op.layouts[1 + side][1]);
      check(lines == slotLanes(instruction, side) + registersOf(lines) &&
                lines.count() == slots.count() && k.only(Owner::Thread) == kLanes(instruction),
            "has an operand in other places than its instruction");
      const int steps = registersOf(op.layouts[1][1]).count() / instruction.wordsPerLine(kLeft);
      check(registersOf(k).count() == steps * instruction.wordsPerLine(side),
            "needs the same whole number of instructions' K on both sides");
      check(!isAsync || steps * instruction.k == instruction.stagedStep(),
            "needs 128 bytes of each line");
      if (!instruction.isScaled()) continue;
      const Layout& scales = op.layouts[3 + side];
      check(registersOf(scales[0]).count() == slots.count() / instruction.length(side) &&
                registersOf(scales[1]).count() == steps,
            "needs a word of scales for each instruction");
    }
  }

  void checkCarried(const std::vector<Tile>& values, const std::vector<Tile>& arguments) const {
    check(std::ranges::equal(values, arguments,
                             [&](Tile value, Tile argument) {
                               return domain_[value].element == domain_[argument].element &&
                                      domain_[argument].digits.includes(domain_[value].digits);
                             }),
          "has tiles that do not fit what the loop carries");
  }

  void checkProducer(const Op& producer, bool isTop) {
    check(
        isTop && target_.has(kWgmma) && launch_.domains.size() == 1 &&
            launch_.threads % kProducerThreads == 0 &&
            std::ranges::count(domain_.body, Kind::Producer, &Op::kind) == 1,
        "must be the only one, outside all loops of a launch's only domain, on a chip with wgmma");
    const auto involvesOthers = [&](const Op& op) {
      const bool isOwn = op.kind == Kind::Loop || op.kind == Kind::Yield ||
                         op.kind == Kind::Transfer || op.kind == Kind::Await;
      return !domain_.digitsOf(op, target_.waveSize).empty() ||
             (!isOwn && (op.info().hasEffect || !op.shared.empty()));
    };
    check(!anyOp(producer.body, involvesOthers), "has an op that one thread cannot do alone");
    isInProducer_ = true;
    checkRegion(producer.body);
    isInProducer_ = false;
  }

  void checkLoop(const Op& loop) {
    const Digits differing = domain_.digitsOf(loop.iterations());
    const auto involvesOthers = [](const Op& op) {
      return op.info().hasEffect && op.kind != Kind::Yield && op.kind != Kind::Loop &&
             op.kind != Kind::Deposit;
    };
    const auto involvesOtherLanes = [](const Op& op) {
      return op.instruction || op.has(kMatrices) ||
             (op.kind != Kind::Take && !op.along.only(Owner::Thread).empty());
    };
    const bool divides = differing != differing.waves(target_.waveSize);
    check(differing.only(Owner::Register).empty() &&
              (differing.empty() || !anyOp(loop.body, involvesOthers)) &&
              !(divides && anyOp(loop.body, involvesOtherLanes)),
          "needs one count for all the threads that work together in it");
    checkCarried(loop.operands, loop.arguments);
    checkCarried(loop.arguments, loop.results);
    checkCarried(loop.results, loop.arguments);
    setLive(loop.arguments, true);
    setLive(loop.symbols, true);
    const std::pair outside(runsOnce_, mayIssue_);
    mayIssue_ = runsOnce_ && differing.empty();
    runsOnce_ = mayIssue_ && provablyAtMost(loop.iterations(), 1);
    checkRegion(loop.body, &loop);
    std::tie(runsOnce_, mayIssue_) = outside;
    setLive(loop.arguments, false);
    setLive(loop.symbols, false);
  }

  const Target& target_;
  const Launch& launch_;
  const Domain& domain_;
  /// Those that have run.
  std::span<const Pass> passes_;
  bool isInProducer_ = false;
  /// Whether the ops run once, and whether one counter tells how often they have run.
  bool runsOnce_ = true, mayIssue_ = true;
  std::vector<bool> isLive_;
  std::unordered_set<std::string> liveSymbols_;
  const Op* op_ = nullptr;
};

}  // namespace

void verify(const Program& program) {
  const Target& target = *program.target;
  for (const Program::Kernel& kernel : program.kernels) {
    for (const Launch& launch : kernel.launches) {
      for (const Domain& domain : launch.domains)
        Verifier(target, launch, domain, program.passesRun).checkRegion(domain.body);
      if (program.passesRun == allPasses().size() && launch.sharedBytes() > target.sharedBytes)
        throw Error(fmt::format("a launch of '{}' needs {} bytes of shared memory, and {} has {}",
                                kernel.name, launch.sharedBytes(), target.name,
                                target.sharedBytes));
    }
  }
}

void ensureValid(const Program& program, std::string_view maker) try {
  verify(program);
} catch (const Error& error) {
  throw InternalError(fmt::format("{} made an invalid tile program: {}", maker, error.what()));
}

}  // namespace stc::tile
