// Each pass finds every element's rank among a few sorted runs, by counting in each what comes
// before it, and scatters it there. No element waits for another, so one long row fills the chip.
#include "backend/lowering/sorting.h"

#include <bit>

#include "backend/lowering/reductions.h"
#include "backend/lowering/selection.h"

namespace stc {
namespace {

using enum OpKind;

/// The first pass compares every two elements of a run. A row up to the second length is one run.
constexpr int kFirstRun = 64, kLongestCountedRow = 512;
/// Each later pass is a launch, so it merges many runs. The last takes all that are left.
constexpr int kWays = 16, kMostMerges = 4;

Formula sumOfLast(Formula terms) { return terms.apply(Sum, {.axes = {terms.type().rank() - 1}}); }

class Sorter {
 public:
  explicit Sorter(Formula keys)
      : builder_(keys.builder()),
        shape_(keys.type().shape),
        length_(shape_.back()),
        rows_(countOf(std::span(shape_).first(shape_.size() - 1))),
        keys_(keys.reshaped({rows_, length_, 1})),
        own_(iota(builder_, length_).reshaped({length_, 1})),
        origins_(builder_, builder_.broadcast(own_.id(), {rows_, length_, 1})) {}

  Formula run() {
    const bool isShort = provablyAtMost(length_, kLongestCountedRow);
    move(isShort ? ranksInRuns(own_.number(0), length_)
                 : ranksInRuns(own_ & -kFirstRun, kFirstRun));
    for (int64_t run = kFirstRun, merges = 1; !isShort; run *= kWays, ++merges) {
      const bool isLast = merges == kMostMerges || provablyAtMost(length_, run * kWays);
      move(isLast ? mergedRanks(own_.number(0), run, ceilDiv(length_, run))
                  : mergedRanks(own_ & -1.0 * run * kWays, run, kWays));
      if (isLast) break;
    }
    return origins_.reshaped(shape_);
  }

 private:
  Formula keysAt(Formula positions) {
    return {builder_,
            builder_.create(TakeAlongAxis,
                            {keys_.reshaped({rows_, 1, length_}).id(), everywhere(positions).id()},
                            {.axes = {2}})};
  }

  /// As [rows, length, others].
  Formula everywhere(Formula value) {
    return {builder_, builder_.broadcast(value.id(), {rows_, length_, value.type().shape.back()})};
  }

  Formula comesFirst(Formula position) {
    const Formula key = keysAt(position);
    const Formula isLarger = key > keys_, isTied = equal(key, keys_);
    return isLarger | (isTied & (position < own_));
  }

  /// In i32 that is the last position, and not the length, which may be 2^31.
  Formula last() { return sizeAs(builder_, length_ - 1, Element::I32); }

  Formula ranksInRuns(Formula start, const Expr& run) {
    const Formula others = start + iota(builder_, run);
    const Formula exists = others <= last();
    return start + sumOfLast((exists & comesFirst(others)).to(Element::I32));
  }

  Formula mergedRanks(Formula start, int64_t run, const Expr& ways) {
    const Formula begin = everywhere(start + iota(builder_, ways) * run);
    const Formula lengths = maximum(minimum(last() - begin, run - 1) + 1, 0);
    const Formula none(builder_, builder_.broadcast(begin.number(0).id(), begin.type().shape));
    return start + sumOfLast(bisect(none, lengths, run,
                                    [&](Formula offset) { return comesFirst(begin + offset); }));
  }

  void move(Formula ranks) {
    const Expr count = rows_ * length_;
    const Element element = provablyAtMost(count, INT32_MAX) ? Element::I32 : Element::I64;
    const Formula rows(builder_, builder_.create(Iota, {}, {.element = element, .shape = {rows_}}));
    const Formula starts = rows.reshaped({rows_, 1, 1}) * sizeAs(builder_, length_, element);
    const ValueId places = (starts + ranks.to(element)).id();
    for (Formula* moved : {&keys_, &origins_}) {
      const ValueId blank = builder_.broadcast(moved->number(0).id(), {count});
      *moved =
          Formula(builder_, builder_.create(Scatter, {blank, places, moved->id()}, {.axes = {0}}))
              .reshaped({rows_, length_, 1});
    }
  }

  Builder& builder_;
  Shape shape_;
  Expr length_, rows_;
  /// Each with a last axis of 1, for the elements that it is compared with.
  Formula keys_, own_, origins_;
};

}  // namespace

Formula descendingOrder(Formula keys) { return Sorter(keys).run(); }

Formula bisect(Formula begin, Formula end, const Expr& longest,
               const std::function<Formula(Formula)>& isBefore) {
  Builder& builder = begin.builder();
  // The exponent of a float counts an integer's bits.
  const Formula steps =
      longest.constant()
          ? begin.number(std::bit_width<uint64_t>(longest.offset()))
          : (sizeAs(builder, longest, Element::F32).bitsAs(Element::I32) >> 23) - 126;
  const std::vector<ValueId> carried =
      builder.beginLoop(begin.number(0).id(), steps.id(), {begin.id(), end.id()});
  const Formula low(builder, carried[1]), high(builder, carried[2]);
  const Formula middle = low + ((high - low) >> 1);
  const Formula isOpen = middle < high;
  const Formula goesUp = isOpen & isBefore(middle);
  return {builder, builder.endLoop(
                       {where(goesUp, middle + 1, low).id(), where(goesUp, high, middle).id()})[0]};
}

}  // namespace stc
