#include "driver/check/trials.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "driver/check/factor_inputs.h"
#include "driver/check/sizes.h"
#include "driver/inputs.h"

namespace stc {
namespace {

class Planner {
 public:
  /// `exact` are the values in whose sums no term can hide.
  Planner(const Kernel& kernel, const Bindings& fixed, Values exact)
      : space_(kernel, fixed), fixed_(fixed), free_(space_.free()), exact_(exact) {}

  std::vector<Trial> plan(int64_t elements, int64_t mostElements) {
    const Bindings ones = with(free_, 1, fixed_);
    Bindings odd = fixed_;
    constexpr std::array kOdd = {7, 13, 5, 11, 9};
    for (size_t i = 0; i < free_.size(); ++i) odd[free_[i]] = kOdd[i % kOdd.size()];

    // With large weights every trial is slow, and other sizes would be slower still.
    constexpr double kManyElements = 1 << 23, kMostTimesLarge = 64;
    if (const double least = workWith(ones);
        std::isfinite(least) && least > std::max(kManyElements, kMostTimesLarge * elements)) {
      add(ones, Values::Normal);
      add(odd, Values::Special);
      add(odd, exact_);
      return trials_;
    }

    for (const std::string& name : free_) add(with({name}, 0, odd), Values::Normal);
    add(ones, Values::Normal);
    add(odd, Values::Normal);
    // One past a power of two is ragged for every tile; the power itself takes the aligned paths.
    const int64_t large = largest(free_, odd, elements);
    add(with(free_, large + 1, odd), Values::Normal);
    add(with(free_, std::max<int64_t>(large / 2, 2), odd), Values::Scaled);
    add(with(free_, large / 2 + 3, odd), exact_);
    add(with(free_, large / 2 + 5, odd), Values::Special);
    add(with(free_, large / 4 + 1, odd), Values::Arbitrary);
    if (free_.size() > 1)
      for (const std::string& name : free_)
        add(with({name}, largest({name}, odd, elements) / 2 + 3, odd), exact_);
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
    const auto sizes = space_.repaired(wanted);
    const auto isSame = [&](const Trial& t) { return t.sizes == sizes && t.values == values; };
    if (sizes && std::ranges::none_of(trials_, isSame))
      trials_.push_back({*sizes, values, trials_.size() % 2 == 0 ? kOddPadding : kEvenPadding});
  }

  double workWith(const Bindings& wanted) const {
    const auto sizes = space_.repaired(wanted);
    return sizes ? space_.work(*sizes) : INFINITY;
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

  SizeSpace space_;
  const Bindings& fixed_;
  const std::vector<std::string>& free_;
  Values exact_;
  std::vector<Trial> trials_;
};

}  // namespace

std::vector<Trial> planTrials(const Kernel& kernel, const Arguments& given, int64_t elements,
                              int64_t mostElements, Values exact) {
  const auto isBound = [&](const std::string& name) { return given.sizes.contains(name); };
  if (given.tensors.size() == inputBuffers(kernel).size() &&
      std::ranges::all_of(kernel.sizeNames(), isBound))
    return {{given.sizes, Values::Normal}};
  std::vector<Trial> trials =
      Planner(kernel, given.sizes, countProducts(kernel) != 0 ? exact : Values::Whole)
          .plan(elements, mostElements);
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
