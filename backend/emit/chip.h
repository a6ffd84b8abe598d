// All that differs between the vendors. What differs between one vendor's chips is in Target.
#pragma once

#include <memory>

#include "backend/emit/emitter.h"
#include "backend/target/instructions.h"
#include "ir/ops.h"

namespace stc {

/// A commutative way to join two scalars.
struct Combiner {
  /// Sum, Max or Min.
  OpKind kind;
  Element element;

  llvm::Value* operator()(Emitter& emit, llvm::Value* a, llvm::Value* b) const;
};

/// NVIDIA's asynchronous instructions, and the one that reads their operands.
class AsyncUnit {
 public:
  virtual ~AsyncUnit() = default;

  /// 16 bytes, from global to shared memory. Where `exists` is not null and false, zeros.
  virtual void copy(llvm::Value* to, llvm::Value* from, llvm::Value* exists) = 0;
  virtual void commitCopies() = 0;
  virtual void awaitCopies(int pending) = 0;

  virtual void markAsMap(llvm::Argument& argument) = 0;
  /// True in one lane of the wave, all of which must take part.
  virtual llvm::Value* elect() = 0;
  /// A signal is an mbarrier. A phase of it ends with that many arrivals, of which an `expect` is
  /// one once its bytes have come.
  virtual void arm(llvm::Value* signal, int arrivals) = 0;
  virtual void arrive(llvm::Value* signal) = 0;
  virtual void expect(llvm::Value* signal, int bytes) = 0;
  /// The box of a tensor map that starts at `corner`.
  virtual void transfer(llvm::Value* to, llvm::Value* map, ValueList corner,
                        llvm::Value* signal) = 0;
  virtual void awaitPhase(llvm::Value* signal, llvm::Value* parity) = 0;

  /// A barrier among the first threads.
  virtual void barrierOf(int threads) = 0;
  /// A warpgroup's new number of registers. It waits until others have given up as many.
  virtual void setRegisters(int count, bool grows) = 0;
  /// How many workgroups were launched.
  virtual llvm::Value* gridSize() = 0;

  /// Lets `startDot` see what was written to shared memory before the next barrier.
  virtual void fence() = 0;
  /// What it takes to name a byte of shared memory that is the same for the whole wave.
  virtual llvm::Value* describe(llvm::Value* shared) = 0;
  /// Adds the product of two swizzled tiles, whose lines have 128 bytes. Each is named by a
  /// description plus its distance from there, in units of 16 bytes. If the left one is null,
  /// `words` has it: the registers of each instruction in turn. If `blockBytes` is not 0, the right
  /// one is transposed, in blocks of 64 lines that are this far apart.
  virtual Values startDot(const Instruction& instruction, ValueList accumulators, ValueList words,
                          std::array<llvm::Value*, 2> tiles, int blockBytes) = 0;
  virtual Values awaitDots(ValueList accumulators, int pending) = 0;
  /// Finished sums, in registers other than those that the instruction wrote.
  virtual Values detach(ValueList sums) = 0;
};

/// Blackwell's tensor memory, and the products whose sums are in it. Its addresses are i32.
class TensorUnit {
 public:
  /// Of tiles as `AsyncUnit::startDot` takes them.
  struct Product {
    int rows;
    llvm::Value *sums, *accumulates;
    std::array<llvm::Value*, 2> tiles;
    int blockBytes;
    /// Where the scales go, and their blocks in shared memory.
    llvm::Value* scales = nullptr;
    std::array<llvm::Value*, 2> scaleTiles = {};
  };

  virtual ~TensorUnit() = default;

  /// One wave does these, once. The address goes to a word of shared memory.
  virtual void reserve(llvm::Value* word, int columns) = 0;
  virtual void release(llvm::Value* address, int columns) = 0;
  /// One thread does these. The signal's phase ends once all that it has issued is done.
  virtual void issue(const Instruction& instruction, const Product& product) = 0;
  virtual void commit(llvm::Value* signal) = 0;
  /// A wave's 16 rows, as words in the order of an instruction's accumulators.
  virtual Values collect(llvm::Value* address, int columns) = 0;
  virtual void deposit(llvm::Value* address, ValueList words) = 0;
};

class Chip {
 public:
  Chip(Emitter& emitter, const Target& row) : target(row), emit(emitter) {}
  Chip(const Chip&) = delete;
  Chip& operator=(const Chip&) = delete;
  virtual ~Chip() = default;

  const Target& target;

  virtual void markAsKernel(llvm::Function& function, int threads) = 0;
  virtual llvm::Value* threadId() = 0;
  virtual llvm::Value* groupId(int axis) = 0;
  /// Orders the workgroup's accesses to shared memory, and to global memory if asked.
  virtual void barrier(bool ordersGlobalMemory) = 0;

  /// Keeps the scheduler from moving any instruction across this point.
  virtual void holdOrder() {}
  /// The chip's `directLoadBytes` of global memory for each lane, side by side from the wave's `to`
  /// on.
  virtual void loadIntoShared(llvm::Value* to, llvm::Value* from);
  /// Nothing else waits for those.
  virtual void awaitLoadsIntoShared() {}
  /// Words of small matrices in shared memory, of which each lane names a part. NVIDIA's are four
  /// of 8 lines by 16 bytes. AMD's are one of 4 lines by 32 bytes for each 16 lanes.
  virtual Values loadMatrices(llvm::Value* address, bool transposes) = 0;
  /// Tells LLVM that a 32-bit value is the same in every lane.
  virtual llvm::Value* uniform(llvm::Value* word) = 0;
  /// Called once the function is whole.
  virtual void finish(llvm::Function& /*function*/) {}
  virtual AsyncUnit& asyncUnit();
  virtual TensorUnit& tensorUnit();

  /// The value of the lane whose number differs in the bit `distance`. That can be cheaper if the
  /// value is the same over each aligned run of that many. Every lane of the wave must take part.
  llvm::Value* exchange(llvm::Value* value, int distance, bool isSameOverRuns = true);
  /// Gives each aligned run of `lanes` lanes the balanced tree of its values.
  virtual llvm::Value* reduceLanes(llvm::Value* value, int lanes, Combiner combine);
  /// The same for a whole wave, where only its last lane needs the result.
  virtual llvm::Value* reduceIntoLastLane(llvm::Value* value, Combiner combine) {
    return reduceLanes(value, target.waveSize, combine);
  }

  /// An if-then-else whose `general` arm is right for any data, and `usual` wherever `isRare` is
  /// false.
  Values chooseRarely(llvm::Value* isRare, llvm::function_ref<Values()> general,
                      llvm::function_ref<Values()> usual);

  /// The chip's own reciprocal, sqrt, rsqrt, exp2 or log2. Subnormals count as 0, in and out.
  virtual llvm::Value* approximate(OpKind kind, llvm::Value* operand) = 0;
  /// For a value that is not NaN.
  virtual llvm::Value* clampMagnitude(llvm::Value* value, llvm::Value* limit);
  /// Rounds one or two f32 to a 16-bit float that the target converts in hardware.
  virtual Values narrow(Element to, ValueList values);
  /// Whether arithmetic hands on the payload of a NaN, and makes new ones with none.
  virtual bool keepsNanPayloads() const = 0;

  /// Picks four of the eight bytes of two words, lowest first.
  virtual llvm::Value* permuteBytes(llvm::Value* low, llvm::Value* high,
                                    std::array<int, 4> bytes) = 0;
  /// Shifts each half of a word right, but for its top bit. What comes in under that is anything.
  virtual llvm::Value* shiftHalvesUnderSigns(llvm::Value* word, int distance);
  /// Two f32 as the f16 halves of a word, rounded in whichever way is cheapest.
  virtual llvm::Value* packExactHalves(llvm::Value* low, llvm::Value* high);

  /// For a small float that the target converts in hardware. `scale` is null, or an f32 power of
  /// two that is far from the ends of the range; only a chip with `scalesInHardware` gets one,
  /// and may then be asked to decode to bf16 instead of f32.
  virtual Values decode(Element format, Element to, ValueList codes, llvm::Value* scale) = 0;
  virtual Values encode(Element format, ValueList values, llvm::Value* scale) = 0;
  virtual bool scalesInHardware(Element /*format*/) const { return false; }
  /// Whether `encode` is a whole saturating cast. If not, a format that has a NaN must be given
  /// values in range, and any other only finite ones.
  virtual bool encodeSaturates() const = 0;

 protected:
  virtual llvm::Value* exchangeWord(llvm::Value* word, int distance, bool isSameOverRuns) = 0;
  /// A condition that holds at least where this one does, and is cheapest to branch on.
  virtual llvm::Value* widenedForBranch(llvm::Value* condition) { return condition; }

  Emitter& emit;
};

}  // namespace stc
