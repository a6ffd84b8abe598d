// Where `promote` leaves a result open and where it does not. The compiler and `stc check` both ask
// here, so that they cannot disagree.
#pragma once

#include "ir/module.h"

namespace stc {

/// Whether the op reads a storage float as rounded to its type, and never its excess.
bool readsRounded(const Op& op);

/// By value: whether it is a quotient or a square root that must be correctly rounded, because its
/// last bit can decide a whole number or a code, or because a whole row shares it.
std::vector<bool> correctlyRounded(const Kernel& kernel);

/// Whether the buffer of an `input` or an `output` belongs to an `inout` parameter.
bool isOfInOut(const Kernel& kernel, const Op& op);

/// By value: whether it is an `inout` parameter with some changes, or a view of that.
std::vector<bool> versionsOfInOuts(const Kernel& kernel);

/// By value: whether it goes back to an `inout` parameter, perhaps with more changes.
std::vector<bool> valuesWrittenBack(const Kernel& kernel);

/// Comparing every two of this many indices takes less time than a launch.
constexpr int kMostComparedIndices = 1024;

/// By value: whether it is a scatter that may give a repeated index any of its values, and not the
/// last. Finding the last would cost an update in place two more launches and a workspace.
std::vector<bool> racingScatters(const Kernel& kernel, Numerics numerics);

}  // namespace stc
