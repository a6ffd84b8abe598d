#include "backend/estimate/work.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "backend/estimate/integers.h"

namespace stc::tile {
namespace {

constexpr int kGroupSamples = 48, kIterationSamples = 4, kThreadSamples = 256;

/// Calls `visit(number, how many it stands for)` for the first of `count` and the last `tail`,
/// which often differ from the rest, and for one in each of some stretches between. Its place in
/// the stretch varies, so that no period in the numbers is sampled at one phase.
template <class Visit>
void sample(int64_t count, int stretches, int tail, Visit visit) {
  int64_t next = 0;
  if (count > 1 + stretches + tail) {
    visit(0, 1.0);
    next = count - tail;
    const double stretch = (next - 1.0) / stretches;
    for (int i = 0; i < stretches; ++i)
      visit(1 + static_cast<int64_t>(stretch * (i + std::fmod(0.5 + i * std::numbers::phi, 1))),
            stretch);
  }
  for (; next < count; ++next) visit(next, 1.0);
}

Digits unset(Digits digits, const Point& point) {
  std::erase_if(digits, [&](Digit digit) { return point.contains(digit); });
  return digits;
}

class Counter {
 public:
  Counter(const Launch& launch, const Domain& domain, int waveSize, const Bindings& sizes,
          Work& work)
      : launch_(launch),
        domain_(domain),
        waveSize_(waveSize),
        integers_(domain, sizes),
        work_(work) {}

  void run() {
    sample(integers_.evaluate(domain_.groups * domain_.isUsed, {}), kGroupSamples, 1,
           [&](int64_t group, double groups) {
             integers_.set(domain_.group(), group);
             count(domain_.body, {}, groups, 1);
           });
    work_.isBound |= integers_.hasGuessed();
  }

 private:
  /// The bytes that a thread has loaded in a block, by buffer and by the offset's varying part.
  /// LLVM loads none of them again.
  using Loaded = std::map<int, std::unordered_map<Expr, std::set<int64_t>>>;

  /// `times` is in whole workgroups. `stall` is the share of the latency that their loads expose.
  void count(const std::vector<Op>& ops, const Point& point, double times, double stall) {
    bool loads = false;
    Loaded loaded;
    for (const Op& op : ops) {
      if (op.kind == Kind::Loop) countLoop(op, point, times);
      if (op.kind == Kind::Producer) count(op.body, point, times, stall);
      // The work is the same if each workgroup has one tile.
      if (op.kind == Kind::Grid)
        integers_.set(op.symbols[0], integers_.evaluate(domain_.groups - 1, {}));
      if (op.kind == Kind::Dot || op.kind == Kind::Issue) countDot(op, times);
      work_.sharedBytes += times * sharedBytesOf(op) *
                           (op.kind == Kind::Transfer ? shareThatHolds(op.guard, point) : 1);
      if (!op.global) continue;
      (op.kind == Kind::Store ? work_.bytesWritten : work_.bytesRead) +=
          times * bytesOf(op, point, loaded);
      loads |= op.kind != Kind::Store;
    }
    work_.stalls += loads * times * stall;
  }

  void countLoop(const Op& loop, const Point& point, double times) {
    if (!anyOp(loop.body, [](const Op& op) { return op.global || op.instruction; })) return;
    int bits = 0;
    for (const Tile tile : loop.arguments)
      bits += domain_[tile].digits.only(Owner::Register).count() * bitsOf(domain_[tile].element);
    work_.carriedRegisters = std::max(work_.carriedRegisters, bits / 32);

    const Digits threads = unset(domain_.digitsOf(loop.iterations()), point);
    sample(threads.count(), kIterationSamples, 3, [&](int64_t thread, double share) {
      const Point own = with(point, threads, thread);
      sample(integers_.evaluate(loop.iterations(), own), kIterationSamples, 1 + loop.ahead,
             [&](int64_t iteration, double iterations) {
               integers_.set(loop.symbols[0], iteration);
               count(loop.body, own, times * iterations * share / threads.count(),
                     1.0 / (1 + loop.ahead));
             });
    });
  }

  void countDot(const Op& dot, double times) {
    const Instruction& instruction = *dot.instruction;
    const int bits = std::max(instruction.bits(kLeft), instruction.bits(kRight));
    const int k = instruction.isAsync() ? instruction.stagedStep()
                                        : dot.layouts[1][1].only(Owner::Register).count() /
                                              instruction.wordsPerLine(kLeft) * instruction.k;
    const int sums = dot.kind == Kind::Issue
                         ? instruction.accumulatorsPerLane()
                         : dot.layouts[0].digits().only(Owner::Register).count();
    const double all = times * domain_.threads * k * sums;
    if (instruction.family != Family::Fma) work_.multiplyAdds += all;
    // Narrower operands are faster in proportion, and f32 takes about eight times as long.
    work_.matrixLoad += all * (bits == 32 ? 8 : bits / 16.0);
  }

  /// For one workgroup. Lanes that fetch the same element share an access.
  double sharedBytesOf(const Op& op) const {
    if (op.fillsShared()) return domain_.shared[op.shared[0].buffer].bytes();
    const int waves = domain_.threads / waveSize_;
    if (op.kind == Kind::Fetch) {
      const auto& [element, digits] = domain_[op.results[0]];
      return waves * digits.without(digits.waves(waveSize_)).count() * bitsOf(element) / 8.0;
    }
    if (!op.readsAsync()) return 0;
    const Instruction& instruction = *op.instruction;
    const int readers = op.kind == Kind::Issue ? 1 : waves / 4;
    return kLineBytes *
           (readers * instruction.columns + (op.shared.size() > 1) * waves * instruction.rows);
  }

  /// For one workgroup.
  double bytesOf(const Op& op, const Point& point, Loaded& loaded) {
    const Buffer& buffer = launch_.buffers[op.global->buffer];
    if (buffer.role == Buffer::Role::Scalar) return 0;
    if (op.kind == Kind::Transfer) return shareThatHolds(op.guard, point) * boxBytes(op);
    const auto [known, isNew] = threadBytes_.try_emplace(&op);
    if (isNew) known->second = threadBytes(op, bitsOf(buffer.type.element), loaded);
    return shareThatHolds(op.guard, point) * known->second * domain_.threads;
  }

  /// Conditions that have no digit in common are independent.
  double shareThatHolds(Guard guard, const Point& point) {
    if (guard.empty()) return 1;
    Guard own;
    Digits digits;
    for (auto next = guard.begin(); next != guard.end();) {
      own.push_back(*next);
      guard.erase(next);
      digits = unset(domain_.digitsOf(own), point);
      next = std::ranges::find_if(guard, [&](const Expr& other) {
        return digits.without(domain_.digitsOf(other)) != digits;
      });
    }
    double holds = 0;
    sample(digits.count(), kThreadSamples, 0, [&](int64_t number, double share) {
      holds += share * integers_.holds(own, with(point, digits, number));
    });
    return holds == 0 ? 0 : holds / digits.count() * shareThatHolds(std::move(guard), point);
  }

  /// The part that is inside its tensor.
  double boxBytes(const Op& op) {
    double bytes = 1;
    for (size_t axis = 0; const auto& [extent, stride, box] : op.map.axes)
      bytes *= std::clamp<int64_t>(integers_.evaluate(extent - op.corner[axis++], {}), 0, box);
    return bytes;
  }

  /// Registers that differ in a symbol have accesses of their own, whatever its value.
  int threadBytes(const Op& op, int bits, Loaded& loaded) const {
    if (op.kind == Kind::Copy)
      return domain_.shared[op.shared[0].buffer].elementBytes() *
             op.layouts[0].digits().only(Owner::Register).count();
    Digits apart = domain_.digitsOf(op.guard);
    forEachSymbol(op.global->offset, [&](const Atom& symbol) {
      if (const auto found = domain_.symbols.find(symbol.name); found != domain_.symbols.end())
        apart = apart | found->second;
    });
    apart = apart.only(Owner::Register);
    const Digits plain = domain_.digitsOf(op.global->offset).only(Owner::Register).without(apart);
    Loaded own;
    auto& bytesByBase = (op.kind == Kind::Load ? loaded : own)[op.global->buffer];
    int bytes = 0;
    for (int i = 0; i < plain.count(); ++i) {
      Expr offset = op.global->offset;
      for (const auto& [digit, value] : with({}, plain, i))
        offset = offset.substitute(symbolOf(digit), value);
      for (int64_t bit = offset.offset() * bits; bit < (offset.offset() + 1) * bits; bit += 2)
        bytes += bytesByBase[offset - offset.offset()].insert(bit >> 3).second;
    }
    return bytes * apart.count();
  }

  const Launch& launch_;
  const Domain& domain_;
  int waveSize_;
  Integers integers_;
  Work& work_;
  std::unordered_map<const Op*, int> threadBytes_;
};

}  // namespace
}  // namespace stc::tile

stc::Work stc::workOf(const tile::Launch& launch, int waveSize, const Bindings& sizes) {
  Bindings own;
  for (const auto& [name, value] : launch.sizes) own[name] = value.evaluate(sizes);
  Work work;
  for (const tile::Domain& domain : launch.domains)
    tile::Counter(launch, domain, waveSize, own, work).run();
  // Whatever a tensor says of padding, each result is written once.
  if (work.isBound)
    work.bytesWritten = std::min<double>(work.bytesWritten, launch.bytesWritten.evaluate(own));
  return work;
}
