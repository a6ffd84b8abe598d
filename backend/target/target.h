// The chips, as one table. Code generation asks a row what the chip has, never which chip it is.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "ir/element.h"

namespace stc {

enum class Vendor : uint8_t { Amd, Nvidia };

/// LLVM selects some instructions for chips that lack them, so every intrinsic is gated on these.
enum Feature : uint32_t {
  kOcpFp8 = 1 << 0,              ///< Converts f8e4m3fn and f8e5m2.
  kFnuzFp8 = 1 << 1,             ///< Converts f8e4m3fnuz and f8e5m2fnuz.
  kFp6Fp4 = 1 << 2,              ///< Converts pairs of fp6 or fp4 values (NVIDIA).
  kScaledPairs = 1 << 3,         ///< Converts and scales two fp8 or fp4 values, or 32 fp6 (AMD).
  kScaledOctets = 1 << 4,        ///< Converts and scales eight fp8 or fp4 values, or 16 fp6 (AMD).
  kBf16Convert = 1 << 5,         ///< Rounds f32 to bf16.
  kBf16Arithmetic = 1 << 6,      ///< Adds and multiplies pairs of bf16.
  kPackedF32 = 1 << 7,           ///< Adds and multiplies pairs of f32.
  kNanMinMax = 1 << 8,           ///< Has an f32 minimum and maximum that propagate NaN.
  kRowBroadcast = 1 << 9,        ///< DPP reaches across rows of 16 lanes (AMD).
  kWaveIntegerReduce = 1 << 10,  ///< Reduces a wave's integers in one instruction (NVIDIA).
  kMixedFma = 1 << 11,           ///< An f32 multiply-add widens its f16 operands for nothing (AMD).
  kDirectLoads = 1 << 12,        ///< Loads straight into shared memory (AMD).
  kTransposingReads = 1 << 13,   ///< Reads shared memory across lines of 16-bit elements (AMD).
  kMatrixFlush = 1 << 19,        ///< Its 16-bit matrix instructions read subnormals as 0.

  // Generations of matrix instructions. backend/target/instructions.cpp says what each adds.
  kMfma = 1 << 20,
  kMfmaCdna3 = 1 << 21,
  kMfmaCdna4 = 1 << 22,
  kWmmaRdna3 = 1 << 23,
  kWmmaRdna4 = 1 << 24,
  kWmmaDeep = 1 << 25,
  kMmaTuring = 1 << 26,
  kMmaAmpere = 1 << 27,  ///< Also copies from global to shared memory asynchronously.
  kMmaFp8 = 1 << 28,     ///< Not where ptxas only stands in for it, with conversions to f16.
  kMmaScaled = 1 << 29,
  kWgmma = 1 << 30,
  kTcgen05 = 1U << 31,
};

/// The vendor's figures for a chip's usual product.
struct Peaks {
  double memoryTerabytes;
  /// Dense, of the matrix units on 16-bit operands.
  double teraflops;
  double gigahertz;
};

struct Target {
  std::string_view name;
  Vendor vendor;
  int waveSize;
  /// The compute units, or multiprocessors, of its usual product.
  int units;
  /// The most that one workgroup can have.
  int sharedBytes;
  /// The first version of the PTX ISA that has the chip, times ten.
  int ptxVersion;
  Peaks peaks;
  uint32_t features;

  bool has(Feature feature) const { return (features & feature) != 0; }
  /// Only the matrix instructions that read shared memory are fed by it.
  bool usesTma() const { return has(kWgmma) || has(kTcgen05); }
  /// For each lane, with `kDirectLoads`.
  int directLoadBytes() const { return has(kMfmaCdna4) ? 16 : 4; }
  bool readsTransposed() const { return vendor == Vendor::Nvidia || has(kTransposingReads); }
  /// The fewest workgroups that count as filling the chip: four fifths of its units.
  int enoughGroups() const { return (4 * units + 4) / 5; }
  /// What the alias `fp8` means.
  Element fp8() const { return has(kFnuzFp8) ? Element::F8E4M3FNUZ : Element::F8E4M3FN; }
  /// Whether an instruction, rather than our own code, converts between f32 and this float.
  bool convertsInHardware(Element format) const;
  /// What it does in hardware, for `--list-targets`.
  std::string describe() const;
};

std::span<const Target> allTargets();
/// A product's name, which `--target` takes for its chip's.
struct TargetAlias {
  std::string_view name, target;
};
std::span<const TargetAlias> allAliases();
/// Null if there is none of that name.
const Target* targetNamed(std::string_view name);

}  // namespace stc
