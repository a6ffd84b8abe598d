// Models of instructions. Each is a row in a table and a function that computes one lane's result.
//
// A model is written from the vendor's description, and shares no clamp or layout code with the
// code generator: otherwise it could not catch that code's mistakes.
#pragma once

#include <array>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "backend/sim/fault.h"
#include "backend/sim/memory.h"
#include "backend/target/target.h"

namespace stc::sim {

class Call;

/// Who must have reached the instruction before its model runs.
enum class Scope : uint8_t {
  Thread,
  ActiveLanes,  ///< Whichever lanes of the wave come to it.
  Wave,         ///< Every lane of the wave.
  Workgroup,    ///< Every thread, or as many as a second operand says. The model then runs once.
};

using ChipTest = bool (*)(const Target&);

inline bool everyChip(const Target&) { return true; }

/// Has any of these.
template <Feature... features>
bool chipWith(const Target& target) {
  return (target.has(features) || ...);
}

struct Model {
  /// An intrinsic, with or without its type suffix, or the first word of inline assembly.
  std::string_view name;
  ChipTest isOn;
  Scope scope;
  /// Throws Fault.
  void (*run)(Call&);
};

std::span<const Model> commonModels();
std::span<const Model> amdModels();
std::span<const Model> amdConversionModels();
std::span<const Model> amdMatrixModels();
std::span<const Model> nvidiaModels();
std::span<const Model> nvidiaMatrixModels();
std::span<const Model> nvidiaTransferModels();
std::span<const Model> nvidiaTensorModels();

/// Null if the vendor has no model of that name.
const Model* findModel(std::string_view name, Vendor vendor);

/// One use of a model in the code, which passes its operands and its result in a frame of bytes.
struct Site {
  /// Laid out as in memory. An i1 is a byte, and a pointer is a simulated 64-bit address.
  struct Slot {
    uint32_t offset = 0, size = 0;
  };

  const Model* model;
  Slot result;
  std::vector<Slot> operands;
};

/// Groups of asynchronous operations, oldest first, each as what it does when it ends.
struct InFlight {
  std::deque<std::vector<std::function<void()>>> committed;
  std::vector<std::function<void()>> open;
};

struct Mbarrier {
  /// The arrivals that end a phase, and those that this one has had.
  int expected = 1, arrivals = 0;
  int phase = 0;
  int64_t pendingBytes = 0;
  /// What the work of this phase does when it ends.
  std::vector<std::function<void()>> endings;

  /// Throws Fault.
  void arrive();
};

struct TensorMemory {
  /// That are allocated.
  uint32_t columns = 0;
  std::vector<uint32_t> cells;
  /// The shared memory that was read since the last commit, and the commits that are not awaited.
  std::vector<std::pair<uint64_t, int>> uncommitted;
  int unfinished = 0;
};

/// What the threads of the running workgroup have in common.
struct Surroundings {
  const Target& target;
  Memory& memory;
  std::array<uint32_t, 3> block, workgroup, grid;
  /// A model sets this to let other waves run first. One that `Waits` is then run again.
  enum class Turn : uint8_t { GoesOn, Yields, Waits };
  mutable Turn turn = Turn::GoesOn;
  /// The threads whose last wait was for others to be done with a buffer.
  mutable std::set<int> refillers;
  /// By thread and kind.
  mutable std::map<std::pair<int, int>, InFlight> inFlight;
  /// By address.
  mutable std::map<uint64_t, Mbarrier> mbarriers;
  mutable TensorMemory tensorMemory;
};

/// One thread's execution of a model. Elements count in units of the type that is asked for.
class Call {
 public:
  Call(const Surroundings& surroundings, int thread, std::span<const Call> wave)
      : surroundings_(&surroundings), wave_(wave), thread_(thread) {}

  const Surroundings& surroundings() const { return *surroundings_; }
  const Target& target() const { return surroundings_->target; }
  Memory& memory() const { return surroundings_->memory; }
  std::string_view name() const { return site_->model->name; }
  /// The thread's unfinished asynchronous work of one kind.
  InFlight& inFlight(int kind) const { return surroundings_->inFlight[{thread_, kind}]; }
  /// Within the workgroup, with x varying fastest.
  int thread() const { return thread_; }
  int lane() const { return thread_ % target().waveSize; }

  /// Fewer than the wave size where the workgroup ends inside the wave.
  int laneCount() const { return static_cast<int>(wave_.size()); }
  bool isActive(int lane) const { return lane < laneCount() && wave_[lane].site_ == site_; }
  /// The same instruction in another lane. Throws Fault if that lane does not execute it.
  const Call& inLane(int lane) const;

  std::span<const uint8_t> operandBytes(int position) const {
    return bytesOf(site_->operands[position]);
  }
  template <class T = uint32_t>
  T operand(int position, int element = 0) const {
    T value;
    std::memcpy(&value, &operandBytes(position)[element * sizeof(T)], sizeof(T));
    return value;
  }
  bool flag(int position) const { return operand<uint8_t>(position) != 0; }
  /// For an operand that the chip keeps in a scalar register. Throws Fault if lanes differ in it.
  uint32_t uniformOperand(int position) const;

  std::span<uint8_t> resultBytes() const { return bytesOf(site_->result); }
  template <class T>
  int resultCount() const {
    return site_->result.size / sizeof(T);
  }
  template <class T>
  void setResult(T value, int element = 0) const {
    std::memcpy(&resultBytes()[element * sizeof(T)], &value, sizeof(T));
  }
  /// The result becomes an operand of `source`, which has its type.
  void copyResult(const Call& source, int position) const {
    std::memcpy(resultBytes().data(), source.operandBytes(position).data(), site_->result.size);
  }

 private:
  friend class Workgroup;

  std::span<uint8_t> bytesOf(Site::Slot slot) const { return {frame_ + slot.offset, slot.size}; }

  const Surroundings* surroundings_;
  std::span<const Call> wave_;
  int thread_;
  /// Null unless the thread is at a model.
  const Site* site_ = nullptr;
  uint8_t* frame_ = nullptr;
};

/// Throws Fault unless it is initialized.
Mbarrier& mbarrierAt(const Call& call, uint64_t address);

/// A field of at most 32 bits, counted from the low bits of the first byte.
uint32_t fieldOf(std::span<const uint8_t> bytes, int number, int bits);

inline void threadId(Call& call) { call.setResult(call.thread() % call.surroundings().block[0]); }

template <int axis>
void workgroupId(Call& call) {
  call.setResult(call.surroundings().workgroup[axis]);
}

}  // namespace stc::sim
