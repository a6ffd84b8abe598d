// The chips' matrix instructions, as one table, and the choice among them.
//
// Everything is said of `left @ right`. A line is a row of `left` or a column of `right`: the
// elements along the summed axis, K.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "backend/target/choices.h"
#include "backend/target/target.h"

namespace stc {

/// The widest access, and the unit in which operands are copied and swizzled.
constexpr int kChunkBytes = 16, kWordsInChunk = kChunkBytes / 4;
/// A line of a staged operand spans the banks of shared memory once.
constexpr int kLineBytes = 128, kWordsInLine = kLineBytes / 4;
/// A swizzle repeats after this many bytes, and wgmma takes its phase from the address.
constexpr int kSwizzleBytes = 8 * kLineBytes;

enum Side : uint8_t { kLeft, kRight };

/// Instructions that lay out their operands alike.
enum class Family : uint8_t {
  Mfma,  ///< AMD's, which gets `right` first so that a lane's accumulators are adjacent columns.
  Wmma,  ///< The same, in waves of 32.
  WmmaWhole,  ///< The same, but a lane holds whole lines.
  Mma,        ///< NVIDIA's, for one wave.
  Warpgroup,  ///< NVIDIA's, for four waves, from shared memory. The table has one wave's share.
  Tcgen05,    ///< The same, but one thread issues it for all, and its sums are in tensor memory.
  Fma,        ///< No matrix instruction: each lane has one accumulator, and fma adds to it.
};

/// What both sides must be.
enum class Multiplicands : uint8_t {
  F32,
  F16,
  BF16,
  I8,
  Fp8,        ///< Either of the 8-bit floats that the chip converts.
  Nv4,        ///< nvfp4, but with scales that have no sign.
  Mx4,        ///< f4e2m1fn, with or without a power of two for each block.
  Mx,         ///< Or a 6-bit or an OCP 8-bit float.
  MxInBytes,  ///< The same, but each element has a byte to itself.
};

struct InstructionInfo {
  /// What a chip must have.
  std::optional<Feature> feature;
  Family family;
  Multiplicands inputs;
  int rows, columns, k;
  /// The element of the LLVM vectors that hold the operands.
  Element registers;
  /// A letter for each argument: operands `a b`, their formats `A B`, scales `x y` and whether they
  /// are signed `s S`, accumulators `c`, and the constants `0` (i32), `h` (i16 0), `t` and `f`.
  std::string_view arguments;
  /// With `{0}` and `{1}` for the formats, `{2}` for the columns, and `{3}` for one format or, if
  /// they differ, both.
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
  bool isScaled() const { return inputs >= Multiplicands::Nv4; }
  /// The elements that share a scale.
  int scaleBlock() const { return inputs == Multiplicands::Nv4 ? 16 : 32; }
  /// Whether it reads both operands from shared memory while the threads go on.
  bool isAsync() const { return family == Family::Warpgroup || family == Family::Tcgen05; }
  bool isNvidia() const { return family == Family::Mma || isAsync(); }
  /// Of the workgroup's tile, if it is asynchronous.
  int fewestRows() const { return family == Family::Tcgen05 && isScaled() ? 128 : 64; }
  /// In tensor memory, a word of scales for each of 128 lines takes four columns.
  int columnsOfScaleWord(Side side) const { return side == kRight && columns > 128 ? 8 : 4; }
  int scaleColumns(Side side) const {
    return stagedStep() / scaleBlock() / 4 * columnsOfScaleWord(side);
  }
  /// Whether it may keep only 13 bits of a sum.
  bool hasShortSums() const {
    return isNvidia() && family != Family::Tcgen05 && inputs == Multiplicands::Fp8;
  }
  /// The room that an element takes in registers and in shared memory.
  int bits(Side side) const {
    return inputs == Multiplicands::MxInBytes || hasSpareWords(side) ? 8 : bitsOf(formats[side]);
  }
  /// Whether a block's 6-bit elements fill six words of eight, which keeps lengths powers of two.
  bool hasSpareWords(Side side) const {
    return inputs == Multiplicands::Mx && bitsOf(formats[side]) == 6;
  }

  Element accumulator() const { return inputs == Multiplicands::I8 ? Element::I32 : Element::F32; }
  int length(Side side) const { return side == kLeft ? rows : columns; }

  /// How many different lines the lanes hold at once.
  int slotsAtOnce(Side side) const { return isNvidia() ? 8 : length(side); }
  /// The lanes that have the same line form groups, which take turns at runs of K, unless each
  /// holds all of it.
  int groups() const { return waveSize / slotsAtOnce(kLeft); }
  int kGroups() const {
    return family == Family::WmmaWhole || family == Family::Fma ? 1 : groups();
  }
  int kRun(Side side) const {
    return hasSpareWords(side) ? scaleBlock() : (isNvidia() ? 32 : 128) / bits(side);
  }
  int wordsPerLine(Side side) const { return k * bits(side) / 32 / kGroups(); }

  /// The least of K for which a lane reads whole chunks of shared memory, a wave four 8 by 8
  /// matrices, or a warpgroup whole lines.
  int stagedStep() const;

  /// Lanes have accumulators in the lines of this side as they have an operand's. Along the other,
  /// the groups take turns at runs.
  Side outerSide() const { return isSwapped ? kRight : kLeft; }
  int accumulatorRun() const;
  /// Whether its intrinsic takes those of a lane as one vector.
  bool takesVectors() const { return !isNvidia() && family != Family::Fma; }
  int columnRun() const { return isSwapped ? 1 : accumulatorRun(); }
  int accumulatorsPerLane() const { return rows * columns / waveSize; }
};

/// Where a product's operands come from.
enum class Feed : uint8_t {
  Staged,    ///< Both from shared memory.
  Streamed,  ///< Both straight from global memory. There are few rows or columns.
  Chained,   ///< The left from registers, where it may be another's result.
};

struct InstructionNeeds {
  std::array<Element, 2> formats;
  Feed feed;
  /// Sums are scaled after this much of K, if it is not 0.
  int block = 0;
  /// Whether a tile may have just 16 rows or columns.
  bool isNarrow = false;
  bool avoidsWarpgroups = false;
  /// Whether a workgroup may do it more than once. It can reserve tensor memory only once.
  bool isRepeated = false;
};

/// The fastest instruction whose formats hold every value of those. Block types count as held by
/// bf16. If none can stop at the end of a block, it is one for f32.
Instruction chooseInstruction(const Target& target, const Choices& choices,
                              const InstructionNeeds& needs);

/// The one with this spelling, these formats and this many rows and columns, if the chip has it.
std::optional<Instruction> instructionNamed(const Target& target, std::string_view spelling,
                                            std::array<Element, 2> formats,
                                            std::array<int, 2> shape);

}  // namespace stc
