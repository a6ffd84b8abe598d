// How the workgroups of a domain divide the products that its stores read.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "backend/lowering/products.h"
#include "backend/plan/index_space.h"

namespace stc {

/// The most adjacent columns of a product that a thread holds.
constexpr int kAdjacentColumns = 8;
/// On NVIDIA's chips, the four lanes that share a row hold this many between them.
constexpr int kInterleavedLines = 4 * kAdjacentColumns;
/// tcgen05 takes scales in blocks of a word for each of this many lines.
constexpr int kLinesOfScaleBlock = 128;

/// A buffer that runs across the lines has them in blocks of this many: 128 bytes for each K.
constexpr int kTransposedBlock = 64;

/// A tile with a shorter side than this is narrow. It is also the height of a warpgroup's.
constexpr int kWideTile = 64;
constexpr int kMostWaves = 8;
constexpr int kNarrowestChainedTile = 32;
/// The longest rows that an epilogue reduces. Longer ones would make its tiles too wide.
constexpr int kLongestEpilogueReduction = 128;
/// The same with few rows, whose tiles would otherwise be too few.
constexpr int kLongestNarrowReduction = 32;
/// Some instructions keep few bits of a sum, and sums of this many bytes' products are exact in
/// f32.
constexpr int kLongestPartialSum = 128;

struct PlannedOperand : MatrixOperand {
  /// Whether memory runs across its lines rather than along them.
  bool isTransposed = false;
  /// Whether the instruction takes it as it is, and some buffer has it in aligned chunks.
  bool isPlain = false;
  /// Whether it goes from global to shared memory without passing through registers.
  bool isCopied = false;
  /// How many elements apart its lines are, if TMA can read them as rows of their buffer.
  std::optional<Expr> pitch;
  /// Whether it is copied in that way.
  bool isTransferred = false;
  /// Whether its lines are the elements of the batch, as a grouped product's rows are.
  bool isRouted = false;

  /// An element of `part`, which is this operand or its scales.
  Index indexOf(const Kernel& kernel, const MatrixOperand& part, const Index& batch,
                const Expr& line, const Expr& k) const;
};

/// Of a grouped product: see `grouping.h`.
struct Route {
  ValueId table, keys;
  int groups, rowsOfTile;
  /// The product's own rows. Those of its plan are the places in its tiles.
  Expr tiles, rows;
};

/// With `Feed::Chained`, a domain's plan only says who has which rows and stored columns, and each
/// product gets a plan of its own from `planLink`.
struct ProductPlan {
  /// Unless chained: one, or two that have the same left side.
  std::vector<ValueId> products;
  /// The left side, then each product's right.
  std::vector<PlannedOperand> operands;
  Shape shape;
  std::optional<Route> route;
  Feed feed;
  InstructionNeeds needs;
  Instruction instruction;
  /// Whether the result is an integer.
  bool isInteger = false;
  /// The parts of K whose sums start from zero, and are added in order.
  int leaves = 1;
  /// A workgroup's rows and columns, and the waves that share each.
  std::array<int, 2> tile, waves;
  /// What a wave sums in one iteration.
  int k = 0;
  /// In a staged product: how many lines of shared memory a partial sum may span, and so the fewest
  /// that an iteration has.
  int linesOfSum = 1;
  /// The iterations' tiles that are held at once.
  int stages = 1;
  /// The waves that share K, in a streamed product.
  int kWaves = 1;
  /// In a chain: whether the waves that would all have the same sums share K.
  bool dividesK = false;
  /// In a chain: whether its outermost loops may use tcgen05, and so its waves have the rows that
  /// they can reach in tensor memory.
  bool usesTensorMemory = false;
  /// How many waves have each accumulator. A narrow tile needs more to load than to multiply.
  int replicas = 1;
  /// The most rows that it is used for.
  int64_t mostRows = INT64_MAX;
  /// How many adjacent columns a thread must hold, to store whole bytes.
  int columnUnit = 1;
  /// The fewest columns of any tile: what the epilogue reduces, or what any product of a chain
  /// needs.
  int fewestColumns = 1;
  /// How many adjacent columns a thread holds: of the stored ones, and of a left side's K in a
  /// chain. Where that is no more than the instruction gives it, they are in the instruction's own
  /// order, in which operands can stay as memory has them.
  int adjacentColumns = kAdjacentColumns, adjacentK = kAdjacentColumns;

  bool copies() const { return std::ranges::any_of(operands, &PlannedOperand::isCopied); }
  /// Of an element of the narrower side, as it is stored.
  int storedBits() const {
    return std::min(bitsOf(operands[kLeft].format), bitsOf(operands[kRight].format));
  }
  bool keepsOrderOfK() const { return adjacentK < kAdjacentColumns; }
  bool isAsync() const { return instruction.isAsync(); }
  /// Whether f32 scales multiply the sums of blocks, rather than each element.
  bool scalesSums() const { return needs.block > 0 && instruction.inputs != Multiplicands::F32; }
  /// How much of K fills a line of shared memory.
  int lineK() const {
    return kLineBytes * 8 / std::max(instruction.bits(kLeft), instruction.bits(kRight));
  }
  /// If it is not 0, the instruction starts a new sum after this much of K.
  int partialK() const;
  /// The fewest columns that give a lane `columnUnit` adjacent ones.
  int narrowestWaveTile(const Instruction& own) const {
    return own.slotsAtOnce(kRight) * std::max(columnUnit / own.columnRun(), 1);
  }
  int threads() const {
    return waves[kLeft] * waves[kRight] * kWaves * replicas * instruction.waveSize;
  }
  int waveTile(Side side) const { return tile[side] / waves[side]; }
  const Expr& extent(Side side) const { return shape.rbegin()[side == kLeft]; }
  Expr tileCount(Side side) const { return ceilDiv(extent(side), tile[side]); }
  Expr groups() const;
  /// The shared memory that one iteration's operands take.
  int stageBytes() const;
  /// How many workgroups should fit on one of NVIDIA's multiprocessors.
  int residents(const Target& target) const;

  std::string str() const;
};

/// Whether copies go straight into LDS. A word at a time, that takes more instructions than to pass
/// through registers.
bool loadsDirectly(const Target& target, const Choices& choices);

}  // namespace stc
