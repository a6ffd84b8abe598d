// How the workgroups of a domain divide the products that its stores read.
#pragma once

#include <algorithm>

#include "backend/matrix/factors.h"

namespace stc {

class LoopNest;
struct Schedule;

namespace matrix {

/// The widest access, and the unit in which tiles are swizzled.
constexpr int kChunkBytes = 16;
/// The most adjacent columns of a product that a thread holds.
constexpr int kAdjacentColumns = 8;

/// One factor's part of a stage of shared memory.
struct Panel {
  Factor factor;
  int lines, depth;
  /// In bytes.
  int pitch, start;
};

struct Plan {
  /// One, or two that have the same left side.
  std::vector<ValueId> products;
  /// The left side, then each product's right.
  std::vector<Factor> factors;
  Shape shape;
  Instruction instruction;

  /// A workgroup's rows and columns, and the waves that share each.
  std::array<int, 2> tile, waves;
  /// What a wave sums in one iteration.
  int depth;
  /// The tiles that shared memory holds. With none, the product is streamed: lanes load their own
  /// operands, and `depthWaves` waves share the summed axis.
  int stages = 0;
  int depthWaves = 1;

  bool isStreamed() const { return stages == 0; }
  bool copies() const { return std::ranges::any_of(factors, &Factor::isCopied); }
  /// Of an element of the narrower side, as it is stored.
  int storedBits() const {
    return std::min(bitsOf(factors[kLeft].format), bitsOf(factors[kRight].format));
  }
  int threads() const { return waves[kLeft] * waves[kRight] * depthWaves * instruction.waveSize; }
  int waveTile(Side side) const { return tile[side] / waves[side]; }
  const Expr& extent(Side side) const { return shape.rbegin()[side == kLeft]; }
  Expr tileCount(Side side) const { return ceilDiv(extent(side), tile[side]); }
  Expr groups() const;
  /// Of one product.
  int sumsPerLane() const { return waveTile(kLeft) * waveTile(kRight) / instruction.waveSize; }

  /// One for each factor, in order, and then those of the scales that the instruction takes.
  std::vector<Panel> panels() const;
  int stageBytes() const;
  int sharedBytes() const;

  std::string str() const;
};

struct PlanRequest {
  std::vector<ValueId> products;
  /// How many adjacent columns a thread must hold, to store whole bytes.
  int columnUnit = 1;
  /// Whether other domains may make the workgroup larger than the plan's.
  bool sharesWorkgroup = false;
};

Plan planProducts(const Schedule& schedule, const LoopNest& loops, const PlanRequest& request,
                  const Target& target);

struct Place {
  size_t buffer;
  /// In elements.
  Expr offset;
};

/// Where an element is in memory, if only movement lies between.
std::optional<Place> locate(const Schedule& schedule, IndexSpace& space, ValueId value,
                            Index index);

}  // namespace matrix
}  // namespace stc
