// The chips' matrix instructions, as one table, and the choice among them.
//
// Everything is said of `left @ right`. A line is a row of `left` or a column of `right`: the
// elements along the summed axis, whose length is the depth.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "backend/choices.h"
#include "backend/target.h"
#include "ir/expr.h"

namespace stc::matrix {

enum Side : uint8_t { kLeft, kRight };

/// Instructions that lay out their operands alike.
enum class Family : uint8_t {
  Mfma,       ///< AMD's, which gets `right` first so that a lane's sums are adjacent columns.
  Wmma,       ///< The same, in waves of 32.
  WmmaWhole,  ///< The same, but a lane holds whole lines.
  Mma,        ///< NVIDIA's, for one wave.
  Warpgroup,  ///< NVIDIA's, for four waves, from shared memory. The table has one wave's share.
  Fma,        ///< No matrix instruction: each lane has one sum, and fma adds to it.
};

/// What both sides must be.
enum class Inputs : uint8_t {
  F32,
  F16,
  BF16,
  I8,
  Fp8,        ///< Either of the 8-bit floats that the chip converts.
  Nv4,        ///< nvfp4, but with scales that have no sign.
  Mx4,        ///< f4e2m1fn, with or without a power of two for each block.
  Mx48,       ///< Or an OCP 8-bit float.
  MxInBytes,  ///< Or a 6-bit float. Each element has a byte to itself.
};

struct InstructionInfo {
  /// What a chip must have.
  std::optional<Feature> feature;
  Family family;
  Inputs inputs;
  int rows, columns, depth;
  /// The element of the LLVM vectors that hold the operands.
  Element registers;
  /// A letter for each argument: operands `a b`, their formats `A B` and scales `x y`, sums `c`,
  /// and the constants `0` (i32), `h` (i16 0), `t` and `f`.
  std::string_view arguments;
  /// With `{0}` and `{1}` for the formats, and `{2}` for the columns.
  std::string_view name;
};

/// A row of the table, for two formats.
struct Instruction : InstructionInfo {
  /// Of the elements that it takes.
  std::array<Element, 2> formats;
  int waveSize;
  /// Whether an `Mma` gets `right` first, which trades its rows for its columns.
  bool isSwapped = false;

  std::string spelling() const;
  bool isScaled() const { return inputs >= Inputs::Nv4; }
  /// The elements that share a scale.
  int scaleBlock() const { return inputs == Inputs::Nv4 ? 16 : 32; }
  bool isNvidia() const { return family == Family::Mma || family == Family::Warpgroup; }
  /// Whether it may keep only 13 bits of a sum.
  bool hasShortSums() const { return isNvidia() && inputs == Inputs::Fp8; }
  /// Of an element in a register.
  int bits(Side side) const { return inputs == Inputs::MxInBytes ? 8 : bitsOf(formats[side]); }

  /// How many different lines the lanes hold at once, and which of them a lane has.
  int linesAtOnce(Side side) const;
  Expr lineOf(Side side, const Expr& lane) const;
  /// The lanes that have the same line form groups, which take turns at runs of it, unless each
  /// holds all of it.
  int groups() const { return waveSize / linesAtOnce(kLeft); }
  Expr groupOf(const Expr& lane) const;
  int depthGroups() const;
  int depthRun(Side side) const;

  /// A lane's first sum is in this row, and begins this one of the row's runs of columns.
  Expr firstRowOf(const Expr& lane) const;
  Expr firstRunOf(const Expr& lane) const;
  int columnRun() const;
  /// The row and the column of one of the sums of lane 0.
  std::array<int, 2> placeOf(int sum) const;

  int sumsPerLane() const { return rows * columns / waveSize; }
};

/// The fastest instruction whose formats hold every value of these. Block types count as held by
/// bf16. A streamed product has at most 16 rows, and no operands in shared memory.
Instruction chooseInstruction(const Target& target, const Choices& choices,
                              std::array<Element, 2> formats, bool isStreamed);

}  // namespace stc::matrix
