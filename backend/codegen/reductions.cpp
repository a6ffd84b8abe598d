#include "backend/codegen/reductions.h"

#include <bit>
#include <unordered_set>

#include "backend/codegen/team.h"
#include "backend/lowering/reductions.h"
#include "backend/schedule/row_layout.h"

namespace stc {
namespace {

using enum OpKind;

/// Partial sums kept for index order. With a wave's worth of columns in each iteration, rows of
/// 2^34.
constexpr int kMostOrderedLevels = 28;

/// Reduces some rows of one operand.
class Reducer {
 public:
  /// With `stopsAtIndex`, a row ends at the column that its index names: a cumsum, the slow way.
  Reducer(Evaluator& evaluator, const Op& op, const std::vector<Index>& rows,
          bool stopsAtIndex = false)
      : evaluator_(evaluator),
        emit_(evaluator.emit),
        operand_(op.operands[0]),
        kind_(op.kind == CumSum ? Sum : op.kind),
        element_(evaluator.kernel.typeOf(operand_).element),
        rows_(rows),
        stopsAtIndex_(stopsAtIndex),
        team_(evaluator, rows),
        layout_({.columns = evaluator.kernel.typeOf(operand_).shape.back(),
                 .lanes = team_.size(),
                 .rows = static_cast<int>(rows.size()),
                 .mustUnroll = evaluator.context.loops.isCarried(operand_) &&
                               !evaluator.context.launch.stage.loop},
                evaluator.domain, evaluator.context.chip.target.waveSize) {}

  Values reduce() {
    if (kind_ != Sum) return extreme();
    return isFloat(element_) && evaluator_.domain.ordered ? sumInIndexOrder() : sum();
  }

  /// Leaves the running sums of the thread's own columns with the evaluator, if they fit in
  /// registers.
  void scan(ValueId result) {
    if (layout_.isLoop() || layout_.adjacent != layout_.lanes) return;
    const Combiner add{Sum, element_};
    const Columns columns = columnsAt(0);
    const Values elements = masked(columns, evaluator_.evaluate(operand_, columns.indices));
    std::vector<Values> sums;
    for (size_t first = 0; first < elements.size(); first += layout_.vector) {
      std::vector<Values> singles;
      for (llvm::Value* element : window(elements, first, layout_.vector))
        singles.push_back({element});
      sums.push_back(joinRunningSums(singles, window(elements, first, layout_.vector).vec(), add));
    }
    const Values totals = team_.scan(sums, add);
    size_t position = 0;
    for (size_t first = 0; first < sums.size(); first += layout_.steps) {
      const std::vector<Values> steps(sums.begin() + first, sums.begin() + first + layout_.steps);
      for (llvm::Value* sum :
           joinRunningSums(steps, window(totals, first, layout_.steps).vec(), add))
        evaluator_.remember(result, columns.indices[position++], sum);
    }
  }

 private:
  /// A thread's elements in one iteration: by row, then step, then column.
  struct Columns {
    std::vector<Index> indices;
    std::vector<Guard> guards;
  };

  Columns columnsAt(const Expr& iteration) {
    Columns columns;
    std::vector<IndexSpace::Clamped> chunks;
    const bool mayBeEmpty = layout_.needsEmptinessTest();
    for (int step = 0; step < layout_.steps; ++step)
      chunks.push_back(evaluator_.scopes.space.clamp(layout_.chunkAt(iteration, team_.lane(), step),
                                                     layout_.chunks, mayBeEmpty));
    for (const Index& row : rows_) {
      for (const auto& [chunk, inside] : chunks) {
        const Expr first = chunk * layout_.vector;
        for (int i = 0; i < layout_.vector; ++i) {
          columns.indices.push_back(row);
          columns.indices.back().back() = first + i;
          columns.guards.push_back(inside);
          if (stopsAtIndex_) require(columns.guards.back(), row.back() - first - i);
        }
      }
    }
    return columns;
  }

  llvm::Value* identity() { return emit_.constant(element_, identityOf(kind_, element_)); }

  Values masked(const Columns& columns, Values elements) {
    for (size_t i = 0; i < elements.size(); ++i)
      if (llvm::Value* counts = evaluator_.scopes.emit(columns.guards[i]))
        elements[i] = emit_.CreateSelect(counts, elements[i], identity());
    return elements;
  }

  /// Runs `update(columns, state, iteration)` over the row, in a loop if it is long.
  Values fold(Values initial,
              llvm::function_ref<Values(const Columns&, Values, llvm::Value*)> update) {
    if (!layout_.isLoop()) return update(columnsAt(0), std::move(initial), nullptr);
    Scopes& scopes = evaluator_.scopes;
    llvm::Value* end = scopes.emit(layout_.iterations);
    Scopes::Loop loop(scopes, llvm::Constant::getNullValue(end->getType()), end);
    const Values state =
        mapEach(initial, [&](llvm::Value* value) { return loop.carry(value->getType()); });
    loop.finish(initial, update(columnsAt(scopes.coordinate(loop.counter(), layout_.iterations)),
                                state, loop.counter()));
    return state;
  }

  /// An exact product may fuse into its sum. So may the square of a bf16: if it overflows, so does
  /// the sum, and what it loses under 2^-126 is less than the sum's order can change.
  bool fusesIntoSum(const Op& op) const {
    if (op.kind != Mul || element_ != Element::F32) return false;
    FactTable& facts = evaluator_.context.facts;
    const Grid grid = facts[op.operands[0]].grid * facts[op.operands[1]].grid;
    const bool isSquare = op.operands[0] == op.operands[1] && op.attributes->storage;
    return grid.fitsF32() || (isSquare && grid.digits <= FLT_MANT_DIG);
  }

  /// The addends, or the two factors of each.
  std::vector<Values> termsOf(const Columns& columns) {
    const Op& op = evaluator_.kernel.definerOf(operand_);
    if (!fusesIntoSum(op) || evaluator_.context.schedule.inMemory.contains(operand_))
      return {evaluator_.evaluate(operand_, columns.indices)};
    return evaluator_.operandsOf(op, columns.indices);
  }

  /// Several accumulators for a row, so that packed instructions apply, and do not wait for each
  /// other. Their number fixes the order, so it may not depend on how many rows the thread has.
  Values sum() {
    const Target& target = evaluator_.context.chip.target;
    const int most = target.has(kPackedF32) && team_.size() > target.waveSize ? 4 : 2;
    const size_t perRow = stopsAtIndex_ ? 1 : std::min(layout_.vector, most),
                 length = layout_.steps * layout_.vector;
    const Values partial = fold(
        Values(rows_.size() * perRow, identity()),
        [&](const Columns& columns, Values sums, llvm::Value*) {
          const std::vector<Values> terms = termsOf(columns);
          Values before = sums;
          for (size_t column = 0; column < length; column += perRow) {
            const auto at = [&](size_t slot) {
              return slot / perRow * length + column + slot % perRow;
            };
            std::vector<Values> operands(terms.size());
            for (size_t i = 0; i < terms.size(); ++i)
              for (size_t slot = 0; slot < sums.size(); ++slot)
                operands[i].push_back(terms[i][at(slot)]);
            operands.push_back(sums);
            sums = evaluator_.arithmetic.apply(terms.size() == 2 ? Fma : Add, element_, operands);
            if ((column + perRow) % layout_.vector != 0 && !stopsAtIndex_) continue;
            for (size_t slot = 0; slot < sums.size(); ++slot)
              if (llvm::Value* counts = evaluator_.scopes.emit(columns.guards[at(slot)]))
                sums[slot] = emit_.CreateSelect(counts, sums[slot], before[slot]);
            before = sums;
          }
          return sums;
        });
    return team_.reduce(trees(partial, perRow), {Sum, element_});
  }

  Values trees(ValueList values, size_t length) {
    Values results;
    for (size_t first = 0; first < values.size(); first += length)
      results.push_back(combineAsTree(emit_, window(values, first, length).vec(), {Sum, element_}));
    return results;
  }

  /// Iterations add up like a binary counter: level `l` holds the sum of 2^l of them, or -0.
  Values sumInIndexOrder() {
    const int levels = std::min<int>(std::bit_width<uint64_t>(rangeOf(layout_.iterations).high),
                                     kMostOrderedLevels);
    const Values stacks =
        fold(Values(rows_.size() * levels, identity()),
             [&](const Columns& columns, Values stack, llvm::Value* iteration) {
               const Values chunks = trees(
                   masked(columns, evaluator_.evaluate(operand_, columns.indices)), layout_.vector);
               Values carries = trees(team_.reduce(chunks, {Sum, element_}), layout_.steps);
               if (!iteration) return carries;
               llvm::Value* reaches = emit_.getTrue();
               for (int level = 0; level < levels; ++level) {
                 llvm::Value* isFull =
                     level + 1 < levels
                         ? emit_.CreateIsNotNull(emit_.CreateAnd(iteration, uint64_t{1} << level))
                         : emit_.getFalse();
                 for (size_t row = 0; row < rows_.size(); ++row) {
                   llvm::Value*& slot = stack[row * levels + level];
                   carries[row] = emit_.CreateFAdd(slot, carries[row]);
                   slot = emit_.CreateSelect(
                       reaches, emit_.CreateSelect(isFull, identity(), carries[row]), slot);
                 }
                 reaches = emit_.CreateAnd(reaches, isFull);
               }
               return stack;
             });
    Values sums;
    for (size_t first = 0; first < stacks.size(); first += levels) {
      llvm::Value* sum = stacks[first];
      for (int level = 1; level < levels; ++level)
        sum = emit_.CreateFAdd(stacks[first + level], sum);
      sums.push_back(sum);
    }
    return sums;
  }

  /// Joins adjacent lists of running sums, given each list's total.
  Values joinRunningSums(std::vector<Values> parts, Values totals, Combiner add) {
    for (size_t distance = 1; distance < parts.size(); distance *= 2) {
      for (size_t left = 0; left + distance < parts.size(); left += 2 * distance) {
        for (llvm::Value* sum : parts[left + distance])
          parts[left].push_back(add(emit_, totals[left], sum));
        totals[left] = add(emit_, totals[left], totals[left + distance]);
      }
    }
    return parts[0];
  }

  /// Magnitudes order as their bits do, unsigned, with a NaN of either sign on top. A loop may be
  /// empty, and so needs room for -inf.
  bool comparesBits() const {
    return kind_ == Max && isFloat(element_) && !layout_.isLoop() &&
           evaluator_.kernel.definerOf(operand_).kind == Abs;
  }

  /// Floats and the integers that order as they do map to each other by the same flip.
  llvm::Value* flipNegative(llvm::Value* bits) {
    if (comparesBits()) return bits;
    return emit_.CreateXor(bits, emit_.CreateLShr(emit_.CreateAShr(bits, 31), 1));
  }

  /// The extreme of a thread's floats. A chip whose maximum drops NaN looks for those apart.
  llvm::Value* extremeOf(ValueList values, bool wantsKey) {
    const bool propagates = evaluator_.context.chip.target.has(kNanMinMax);
    llvm::Value* result = values[0];
    for (llvm::Value* value : values.drop_front()) {
      result = Combiner{kind_, element_}(emit_, result, value);
      if (auto* instruction = llvm::dyn_cast<llvm::CallInst>(result); instruction && !propagates)
        instruction->setHasNoNaNs(true);
    }
    if (!wantsKey) return result;
    if (evaluator_.context.facts[operand_].mayBeNan && !(propagates && comparesBits()))
      result = withOutermostNan(result, propagates ? ValueList(result) : values);
    return flipNegative(emit_.asBits(result));
  }

  /// `result`, or if any of the values is NaN, the NaN whose key beats all others.
  llvm::Value* withOutermostNan(llvm::Value* result, ValueList values) {
    constexpr size_t kWorthABranch = 16;
    Arithmetic& arithmetic = evaluator_.arithmetic;
    const auto tested = [&] {
      llvm::Value* nan = emit_.constant(Element::F32, kind_ == Max ? 0x7fc00000 : 0xffc00000);
      return Values{emit_.CreateSelect(arithmetic.anyNan(values), nan, result)};
    };
    if (values.size() < kWorthABranch) return tested()[0];
    return evaluator_.context.chip.chooseRarely(arithmetic.maybeAnyNan(values), tested,
                                                [&] { return Values{result}; })[0];
  }

  /// A repeated element changes nothing here, so the columns past the end need no mask.
  Values extreme() {
    // Integers cross lanes in fewer instructions, so floats do that as keys unless the way is
    // short.
    const bool usesKeys =
        comparesBits() || (isFloat(element_) &&
                           (team_.size() > 8 || !evaluator_.context.chip.target.has(kNanMinMax)));
    const Element type = comparesBits()                      ? Element::U32
                         : bitsOf(element_) < 32 || usesKeys ? Element::I32
                                                             : element_;
    const Combiner combine{kind_, type};
    const auto local = [&](ValueList values) {
      if (isFloat(element_)) return extremeOf(values, usesKeys);
      llvm::Value* result = values[0];
      for (llvm::Value* value : values.drop_front())
        result = Combiner{kind_, element_}(emit_, result, value);
      return emit_.CreateIntCast(result, emit_.typeOf(type), isSigned(element_));
    };
    const size_t length = layout_.steps * layout_.vector;
    const Values partial =
        fold(Values(rows_.size(), local(identity())),
             [&](const Columns& columns, Values best, llvm::Value* iteration) {
               const Values elements = evaluator_.evaluate(operand_, columns.indices);
               for (size_t row = 0; row < best.size(); ++row) {
                 llvm::Value* own = local(window(elements, row * length, length));
                 best[row] = iteration ? combine(emit_, best[row], own) : own;
               }
               return best;
             });
    return mapEach(team_.reduce(partial, combine), [&](llvm::Value* result) {
      return usesKeys ? emit_.asFloat(flipNegative(result))
                      : emit_.CreateTruncOrBitCast(result, emit_.typeOf(element_));
    });
  }

  Evaluator& evaluator_;
  Emitter& emit_;
  ValueId operand_;
  OpKind kind_;
  Element element_;
  const std::vector<Index>& rows_;
  bool stopsAtIndex_;
  Team team_;
  RowLayout layout_;
};

Values runningSums(Evaluator& evaluator, const Op& op, const std::vector<Index>& indices) {
  std::vector<Index> rows, missing;
  std::unordered_set<Index, IndexHash> seen;
  for (Index row : indices)
    if (row.back() = 0; seen.insert(row).second) rows.push_back(row);
  Reducer(evaluator, op, rows).scan(op.result());

  std::ranges::copy_if(indices, std::back_inserter(missing),
                       [&](const Index& index) { return !evaluator.recall(op.result(), index); });
  if (!missing.empty()) {
    const Values sums = Reducer(evaluator, op, missing, /*stopsAtIndex=*/true).reduce();
    for (size_t i = 0; i < sums.size(); ++i) evaluator.remember(op.result(), missing[i], sums[i]);
  }
  return evaluator.evaluate(op.result(), indices);
}

}  // namespace

Values reduce(Evaluator& evaluator, const Op& op, const std::vector<Index>& indices) {
  return op.kind == CumSum ? runningSums(evaluator, op, indices)
                           : Reducer(evaluator, op, indices).reduce();
}

}  // namespace stc
