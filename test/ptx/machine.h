// The state that instructions work on: a block, its warps and its memories.
#pragma once

#include <bit>
#include <deque>
#include <functional>
#include <map>
#include <span>

#include "test/ptx/fault.h"
#include "test/ptx/ordering.h"
#include "test/ptx/text.h"

namespace ptx {

/// By address. Each starts at a multiple of 2^32.
using Allocations = std::map<Word, std::span<char>>;

/// Where a space lies among generic addresses.
constexpr Word windowOf(Space space) { return space <= Space::Global ? 0 : Word(space) << 48; }
/// The system keeps the first KiB.
constexpr Word kFirstShared = 1024;
constexpr int kTensorLanes = 128, kTensorColumns = 512;

template <class Visit>
void forLanes(Lanes lanes, Visit visit) {
  for (; lanes; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

/// A named barrier, or an mbarrier.
struct Barrier {
  /// How many times it has completed.
  uint32_t phase = 0;
  int arrived = 0;
  /// What the arrivals of this phase knew, and those of the last.
  Knowledge gathered, released;

  void complete() {
    ++phase;
    arrived = 0;
    released = gathered;
  }
};

struct Mbarrier : Barrier {
  Agent agent;
  /// 0 while it is not initialized.
  int expected = 0;
  int pendingBytes = 0;
  /// The phase at which it was.
  uint32_t firstPhase = 0;
  Event lastCopy;

  /// What a bulk copy that it tracks is part of.
  Event current() const { return {agent, phase + 1}; }
  void arrive(const Knowledge& known, int count);
  /// Bytes that are expected count up, and those that have come count down.
  void addBytes(int bytes);
};

struct Warp;

struct Block {
  const Allocations& allocations;
  std::string parameters;
  WatchedMemory shared, tensor;
  std::deque<Warp> warps;
  std::map<Word, Barrier> barriers;
  std::map<Word, Mbarrier> mbarriers;
  /// The allocations of tensor memory: how many columns start at each.
  std::map<Word, Word> tensorColumns;
  bool mayAllocate = true;
  /// For each lane, what `setmaxnreg` has given back.
  int spareRegisters = 0;

  char* global(Word address, int bytes) const;
};

struct Warp {
  using Register = std::array<Word, kLanes>;

  /// What the asynchronous instructions need to know of a register.
  struct RegisterState {
    /// The instruction that holds it.
    Event busyUntil;
    /// How many wgmma.fence had passed at its last access.
    uint32_t fences = 0;
  };

  /// The lanes that are at one instruction.
  struct Path {
    size_t next;
    Lanes lanes;
  };

  /// What starts anew with each block.
  struct Progress {
    std::vector<Path> paths;
    Lanes live = 0;
    Knowledge known;
    /// How many groups each unit has closed.
    std::array<uint32_t, kUnits> groups{};
    Event lastBulkStore;
    uint32_t ownCopies = 0, wgmmaFences = 0;
    /// The phase of the named barrier at which it waits.
    std::optional<uint32_t> awaitedPhase;
    int registerLimit = 0;
  };

  Block& block;
  int index;
  std::vector<Register> registers;
  std::vector<RegisterState> states;
  std::array<std::string, kLanes> locals;
  /// The condition code of extended arithmetic.
  std::array<bool, kLanes> carries{};
  Progress now;
  /// Of the instruction under way.
  int line = 0;

  Register& operator[](int number) { return registers[number]; }
  /// The value, which must be the same in all those lanes.
  Word uniform(int number, Lanes lanes = kAllLanes) const;

  /// What the unit is given now is part of this.
  Event open(Unit unit) const { return {agentOf(index, unit), now.groups[size_t(unit)] + 1}; }
  void close(Unit unit) { ++now.groups[size_t(unit)]; }
  /// Waits until at most `pending` of the unit's closed groups are under way.
  void await(Unit unit, Word pending);
  /// Orders all that its lanes have done before what any of them does next.
  const Knowledge& synchronize();

  Viewpoint viewpoint() const { return {index, now.known, now.ownCopies}; }
  Access access(Unit unit, Lanes lanes, Access::Kind kind, bool isAsyncProxy = false) const {
    return {open(unit), lanes, kind, isAsyncProxy, line};
  }

  /// An ordinary access by one lane, which must be aligned to its size.
  void load(Space space, Word address, int lane, void* to, int bytes);
  void store(Space space, Word address, int lane, const void* from, int bytes);
  /// An initialized one, in shared memory.
  Mbarrier& mbarrier(Word address, int lane);
};

struct Instruction {
  int line;
  std::string_view opcode;
  /// A register, or -1.
  int guard = -1;
  bool isGuardNegated = false;
  /// The register with the lanes that must be here together, or -1.
  int members = -1;
  /// Those that no asynchronous instruction may be holding.
  std::vector<int> accessed;
  /// Whether the lanes must try again later.
  std::function<bool(Warp&, Lanes)> stalls;
  std::function<void(Warp&, Lanes)> run;
  /// For a branch. The end of the code is the exit.
  std::function<size_t(Warp&, int lane)> target;
};

/// Runs the warps until all have exited.
void runBlock(Block& block, std::span<const Instruction> code);

}  // namespace ptx
