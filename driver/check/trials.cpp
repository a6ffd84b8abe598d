#include "driver/check/trials.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include "driver/inputs.h"

namespace stc {
namespace {

class Planner {
 public:
  Planner(const Kernel& kernel, const Bindings& fixed) : kernel_(kernel), fixed_(fixed) {
    for (const std::string& name : kernel.sizeNames())
      if (!fixed.contains(name)) free_.push_back(name);
  }

  std::vector<Trial> plan(int64_t elements, int64_t mostElements) {
    const Bindings ones = with(free_, 1, fixed_);
    Bindings odd = fixed_;
    constexpr std::array kOdd = {7, 13, 5, 11, 9};
    for (size_t i = 0; i < free_.size(); ++i) odd[free_[i]] = kOdd[i % kOdd.size()];

    for (const std::string& name : free_) add(with({name}, 0, odd), Values::Normal);
    add(ones, Values::Normal);
    add(odd, Values::Normal);
    // One past a power of two is ragged for every tile; the power itself takes the aligned paths.
    const int64_t large = largest(free_, odd, elements);
    add(with(free_, large + 1, odd), Values::Normal);
    add(with(free_, std::max<int64_t>(large / 2, 2), odd), Values::Scaled);
    add(with(free_, large / 2 + 3, odd), Values::Whole);
    add(with(free_, large / 2 + 5, odd), Values::Special);
    add(with(free_, large / 4 + 1, odd), Values::Arbitrary);
    if (free_.size() > 1)
      for (const std::string& name : free_)
        add(with({name}, largest({name}, odd, elements) / 2 + 3, odd), Values::Whole);
    if (mostElements > elements)
      add(with(free_, firstAbove(odd, mostElements), odd), Values::Normal);
    return trials_;
  }

 private:
  static Bindings with(const std::vector<std::string>& names, int64_t value, Bindings sizes) {
    for (const std::string& name : names) sizes[name] = value;
    return sizes;
  }

  void add(const Bindings& wanted, Values values) {
    const auto sizes = repaired(wanted);
    if (sizes && !std::ranges::count(trials_, Trial{*sizes, values}))
      trials_.push_back({*sizes, values});
  }

  /// A requirement that cannot be evaluated, for a division by zero, is broken too.
  int countBroken(const Bindings& sizes) const {
    return std::ranges::count_if(kernel_.requirements, [&](const Requirement& requirement) {
      try {
        return !requirement.condition.holds(sizes);
      } catch (const Error&) {
        return true;
      }
    });
  }

  /// Moves one size at a time, by the least that breaks fewer requirements.
  std::optional<Bindings> repaired(Bindings sizes) const {
    constexpr int64_t kFurthest = 1 << 16;
    int broken = countBroken(sizes);
    for (int64_t distance = 1; broken != 0 && distance <= kFurthest && !free_.empty(); ++distance) {
      for (size_t i = 0; i < 2 * free_.size(); ++i) {
        int64_t& size = sizes[free_[i / 2]];
        const int64_t old = std::exchange(size, i % 2 == 0 ? size + distance : size - distance);
        // Zero meets many requirements, but checks little.
        if (const int remaining = size > 0 ? countBroken(sizes) : broken; remaining < broken) {
          broken = remaining;
          distance = 0;
          break;
        }
        size = old;
      }
    }
    return broken == 0 ? std::optional(sizes) : std::nullopt;
  }

  static double elementsOf(const Type& type, const Bindings& sizes) {
    double count = 1;
    for (const Expr& dimension : type.shape) count *= dimension.evaluate(sizes);
    return count;
  }

  /// In elements: the most that one op in the region touches, times the length of its loops.
  double work(const Region& region, const Bindings& sizes) const {
    constexpr double kProductsPerElement = 16;
    // A parameter that no op reads is filled all the same.
    double most = 0;
    for (const Parameter& parameter : kernel_.signature)
      most = std::max(most, elementsOf(parameter.type, sizes));
    for (const OpId id : region.ops) {
      const Op& op = kernel_[id];
      for (const ValueId result : op.results) {
        double count = elementsOf(kernel_.typeOf(result), sizes);
        if (op.kind == OpKind::MatMul)
          count *=
              1 + kernel_.typeOf(op.operands[0]).shape.back().evaluate(sizes) / kProductsPerElement;
        most = std::max(most, count);
      }
      if (op.kind == OpKind::For) most = std::max(most, work(op.body, sizes) * tripsOf(op, sizes));
    }
    return most;
  }

  /// Counts only a loop that runs up to a size, as no other grows with the sizes.
  double tripsOf(const Op& loop, const Bindings& sizes) const {
    const Op* end = &kernel_.definerOf(loop.operands[1]);
    while (end->kind == OpKind::Convert) end = &kernel_.definerOf(end->operands[0]);
    return end->kind == OpKind::Size ? end->attributes->size.evaluate(sizes) : 1;
  }

  double workWith(const Bindings& wanted) const {
    const auto sizes = repaired(wanted);
    return sizes ? work(kernel_.body, *sizes) : INFINITY;
  }

  /// The largest power of two that these sizes can afford. A kernel that is large at any size, for
  /// its fixed weights, may double its work.
  int64_t largest(const std::vector<std::string>& names, const Bindings& others,
                  int64_t elements) const {
    const auto workAt = [&](int64_t value) { return workWith(with(names, value, others)); };
    const double least = workAt(1),
                 budget = std::max<double>(elements, std::isinf(least) ? 0 : 2 * least);
    int64_t value = 2;
    while (value < elements && workAt(2 * value) <= budget) value *= 2;
    return value;
  }

  /// The value of all free sizes at which the work first exceeds this many elements.
  int64_t firstAbove(const Bindings& others, int64_t elements) const {
    int64_t value = largest(free_, others, elements);
    for (int64_t step = value / 2; step > 0; step /= 2)
      if (workWith(with(free_, value + step, others)) <= elements) value += step;
    return value + 1;
  }

  const Kernel& kernel_;
  const Bindings& fixed_;
  std::vector<std::string> free_;
  std::vector<Trial> trials_;
};

}  // namespace

std::vector<Trial> planTrials(const Kernel& kernel, const Arguments& given, int64_t elements,
                              int64_t mostElements) {
  const auto isBound = [&](const std::string& name) { return given.sizes.contains(name); };
  if (given.tensors.size() == inputBuffers(kernel).size() &&
      std::ranges::all_of(kernel.sizeNames(), isBound))
    return {{given.sizes, Values::Normal}};
  std::vector<Trial> trials = Planner(kernel, given.sizes).plan(elements, mostElements);
  if (trials.empty()) {
    std::string conditions;
    for (const Requirement& requirement : kernel.requirements)
      conditions += (conditions.empty() ? "" : " and ") + requirement.condition.str();
    throw Error(fmt::format("found no sizes for kernel '{}' with {}", kernel.name, conditions),
                kernel.location, "give the sizes with -D, or the tensors with --input");
  }
  return trials;
}

}  // namespace stc
