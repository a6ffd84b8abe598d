// The run-time sizes that a check is free to choose: which of them are allowed, and what they cost.
#pragma once

#include <optional>

#include "ir/module.h"

namespace stc {

class SizeSpace {
 public:
  SizeSpace(const Kernel& kernel, const Bindings& fixed);

  const Bindings& fixed() const { return fixed_; }
  const std::vector<std::string>& free() const { return free_; }

  /// Meets the kernel's requirements, by moving one size at a time, and none further than this.
  std::optional<Bindings> repaired(Bindings sizes, int64_t furthest = 1 << 16) const;
  bool allows(const Bindings& sizes) const { return countBroken(sizes) == 0; }
  /// `expr` with the fixed sizes, and with the upper limits that requirements set on the others.
  Expr confined(const Expr& expr) const;

  /// In elements: the most that one op touches, times the length of its loops.
  double work(const Bindings& sizes) const { return work(kernel_.body, sizes); }
  /// The elements of the largest value.
  double memory(const Bindings& sizes) const;

 private:
  int countBroken(const Bindings& sizes) const;
  double work(const Region& region, const Bindings& sizes) const;
  double tripsOf(const Op& loop, const Bindings& sizes) const;

  const Kernel& kernel_;
  const Bindings& fixed_;
  std::vector<std::string> free_;
};

}  // namespace stc
