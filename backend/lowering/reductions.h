// Brings every reduction to the last axis, and splits those that one workgroup should not do alone.
#pragma once

#include "ir/formula.h"

namespace stc {

/// The longest row that one workgroup reduces.
constexpr int kLongestRow = 1 << 18;
/// The parts of a row that is long, but would leave most of the chip idle in the usual ones.
constexpr int kShortPart = 512;
/// The longest reduction that one thread does alone, where memory runs across the rows.
constexpr int kLongestSerialReduction = 256;

Kernel lowerReductions(const Kernel& kernel);

/// The run-time length of some reduced rows that may be longer than `kLongestRow` and yet be few.
std::optional<Expr> lengthOfLongRows(const Kernel& lowered);
/// Splits those, as `lowerReductions` would if it knew them to be long. That makes pads.
Kernel splitRows(const Kernel& lowered, const Expr& length);

/// Whether this is a `keep` of one result for each part of `kShortPart`, or a transpose of that.
bool isOfShortParts(const Kernel& kernel, ValueId value);

/// As [rows, parts, length], padded with the reduction's identity.
Formula inParts(OpKind kind, Formula value, int length);

Formula sliced(Formula value, const Shape& starts, const Shape& shape);

/// The code that a sum, max, min or cumsum leaves unchanged.
uint64_t identityOf(OpKind kind, Element element);

/// Sends partial results through memory.
inline Formula kept(Formula value) { return value.apply(OpKind::Keep); }

}  // namespace stc
