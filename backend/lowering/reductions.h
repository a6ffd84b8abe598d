// Brings every reduction to the last axis, and splits those that one workgroup should not do alone.
#pragma once

#include "ir/formula.h"

namespace stc {

/// The longest row that one workgroup reduces.
constexpr int kLongestRow = 1 << 18;
/// The longest reduction that one thread does alone, where memory runs across the rows.
constexpr int kLongestSerialReduction = 256;

Kernel lowerReductions(const Kernel& kernel);

/// As [rows, parts, length], padded with the reduction's identity.
Formula inParts(OpKind kind, Formula value, int length);

/// The code that a sum, max, min or cumsum leaves unchanged.
uint64_t identityOf(OpKind kind, Element element);

/// Marks partial results that must go to memory. The mark is a broadcast that changes nothing,
/// which `lowerReductions` leaves nowhere else.
Formula launchBoundary(Formula value);
bool isLaunchBoundary(const Kernel& kernel, const Op& op);

}  // namespace stc
