// A schedule is plain data: which values pass through memory, which stores share a launch, and
// which thread owns which elements. It names only stores. `tiling/` computes whatever a store
// needs, at the indices where it is needed, so a poor schedule is slow but never wrong.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "backend/plan/index_space.h"
#include "backend/plan/product_plan.h"
#include "backend/target/target.h"
#include "backend/target/tier.h"
#include "ir/module.h"

namespace stc {

class LoopNest;

struct Buffer {
  enum class Kind : uint8_t { Parameter, InOut, Scalar, Workspace, Constant };

  Kind kind = Kind::Parameter;
  std::string name;
  Shape shape;
  /// As in memory. A workspace gives each at least a byte, so any thread can write any.
  Element element;
  /// In elements, for all axes but the last. Empty if the buffer is dense.
  std::vector<Expr> strides;
  std::shared_ptr<const Tensor> contents;

  int bits() const { return bitsOf(element); }
  Expr offsetOf(const Index& index) const;
  /// The fewest elements that fill whole bytes.
  int elementsPerUnit() const;
  /// A box may reach into rows that are not an operand's, so nothing may be writing those.
  bool suitsTma() const {
    return (kind == Kind::Parameter || kind == Kind::Workspace) && strides.empty();
  }
};

/// One movement between a stored value and its buffer.
struct Hop {
  OpId op;
  size_t operand = 0;
};

/// Writes a value into a buffer, or into a part of one.
struct Store {
  ValueId value;
  size_t buffer = 0;
  /// The reshapes, transposes, concats and scatters that became its address, innermost first.
  std::vector<Hop> path;
  /// Whether this is the store that puts `value` in memory, and so must compute it.
  bool defines = false;

  /// The value's axes, outermost first, as threads go through them. That sequence is cut in rows.
  std::vector<int> order;
  Expr columns = 1;
  /// How many columns' worth of threads each element gets, so that the scale of a block is stored
  /// by one of the threads that hold the block.
  int weight = 1;

  Expr width() const { return columns * weight; }
  /// The element at a position in that sequence.
  Index indexAt(const Kernel& kernel, const Expr& position) const;
  bool scatters(const Kernel& kernel) const;
  /// That of the `keep` which it is for. Where that is false, nothing needs to be stored.
  std::optional<ValueId> condition(const Kernel& kernel) const;
  /// What it does where two of its elements have one address.
  Repeats repeats(const Kernel& kernel) const;
};

/// A value that a tile loads with its threads transposed, and exchanges through shared memory.
struct Staged {
  ValueId value;
  /// In terms of `axes`, which stand for the index of the domain's store.
  Index index, axes;
};

/// Rows of work, and how threads divide them. The stores of a domain share what they compute.
struct Domain {
  /// The side of the square that a workgroup takes when the domain has staged values.
  static constexpr int kTile = 64;

  Expr firstRow = 0, rows;
  /// The length of a row that its threads share, if only the launcher knows it.
  std::optional<Expr> runTimeWidth;
  /// 0 for the sizes at which another domain does this one's work, and otherwise 1.
  Expr isUsed = 1;
  /// The threads that share a row: a power of two.
  int lanes = 1;
  /// The most adjacent columns that a thread takes at once.
  int vector = 1;
  /// A thread has `rowSteps` runs of `rowVector` adjacent rows.
  int rowVector = 1, rowSteps = 1;
  /// Whether sums must follow index order, which fixes how columns are dealt to threads.
  bool ordered = false;
  /// Whether it overwrites elements that it reads, and whether other threads read them too.
  bool inPlace = false, sharesReads = false;
  std::vector<Staged> staged;
  std::vector<Store> stores;
  /// What they compute or load. The scheduler has proved that they never need any other value.
  std::set<ValueId> values;
  /// If the stores are the epilogue of a product, this alone says which thread has which elements.
  std::optional<ProductPlan> product;

  int rowsPerGroup(int threads) const { return threads / lanes * rowVector * rowSteps; }
  Expr tilesPerRow() const { return staged.empty() ? 1 : ceilDiv(stores[0].columns, kTile); }
  Expr groups(int threads) const {
    return product ? product->groups() : ceilDiv(rows, rowsPerGroup(threads)) * tilesPerRow();
  }
  Expr launchedGroups(int threads) const { return groups(threads) * isUsed; }
};

/// Domains that do not depend on each other, or else a loop that one workgroup runs alone.
struct LaunchStep {
  std::vector<Domain> domains;
  std::optional<OpId> loop;
  std::vector<LaunchStep> body;
};

struct Launch {
  LaunchStep step;
  int threads = 0;
  std::optional<Tier> tier;
  /// In elements, by buffer.
  std::map<size_t, Expr> reads, writes;

  Expr groups() const;
};

struct Schedule {
  /// After the lowerings.
  Kernel kernel;
  Choices choices;
  std::vector<Buffer> buffers;
  /// Parameters, tensor constants, and the values that launches pass to each other.
  std::map<ValueId, size_t> inMemory;
  /// Those of them that lie in an `inout` buffer, with the way there: see `homes.h`.
  std::map<ValueId, std::vector<Hop>> homes;
  std::vector<Launch> launches;
  std::vector<Diagnostic> warnings;

  /// Where a value that is in memory has an element, as an index of its buffer.
  Index placeOf(ValueId value, Index index) const;
};

/// Thrown where a value cannot be had in the registers that need it. If it is in memory already,
/// it is the result of a loop that cannot stay in registers.
struct Obstacle {
  ValueId value;
  /// Whether shared memory was too small for its loop.
  bool lacksRoom = false;
};

/// `strides` gives each stride's size, by name. The values in `kept` pass through memory. Throws
/// Obstacle.
Schedule scheduleKernel(const Kernel& kernel, const LoopNest& loops, const std::set<ValueId>& kept,
                        const std::map<std::string, Expr>& strides, Numerics numerics,
                        const Target& target, const Choices& choices);

std::string printSchedule(const Schedule& schedule);

}  // namespace stc
