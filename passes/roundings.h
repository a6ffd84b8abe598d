// What becomes of each rounding and conversion that a kernel asks for, and why.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "ir/module.h"

namespace stc {

/// The reason given for an exact conversion that the user wrote.
constexpr const char* kOwnCast = "the cast";

struct Conversion {
  enum class Fate : uint8_t {
    Exact,    ///< It runs, and changes no value.
    Native,   ///< It is part of a 16-bit instruction, whose operands are not widened.
    Dropped,  ///< It would change no value, and does not run.
    Removed,  ///< It would round, and does not run.
    Kept,     ///< It runs, and rounds.
    Folded,   ///< It rounds a constant, which the compiler has done.
  };

  Fate fate;
  Element from, to;
  Location location;
  /// The op whose result is rounded, where the conversion is no cast of the user's.
  std::optional<OpKind> resultOf;
  std::string reason;
};

using OpSites = std::set<std::pair<Location, OpKind>>;

/// In the order of the ops. `kernel` is from before any pass, and `lowered` from after them all.
/// `narrowOps` are those that the backend runs as 16-bit instructions.
std::vector<Conversion> conversionsOf(const Kernel& kernel, const Kernel& lowered,
                                      Numerics numerics, const OpSites& narrowOps);

}  // namespace stc
