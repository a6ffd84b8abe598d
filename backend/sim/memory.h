// The simulated address space. Code holds only simulated addresses, and every access is checked as
// it is turned into a host address.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backend/runtime/device.h"
#include "backend/sim/async_proxy.h"
#include "backend/sim/ordering.h"
#include "ir/tensor.h"

namespace stc::sim {

enum class Access : uint32_t {
  Read,
  InvariantRead,  ///< Promises that nothing writes these bytes during the launch.
  Write,
};

/// Memory that the code itself declares.
struct Variable {
  enum class Kind : uint8_t { Constant, Shared, Private };

  Kind kind;
  std::string name;
  uint64_t size = 0;
  /// Of a constant.
  Bytes contents;
  uint64_t address = 0;
};

/// Gives `variable` an address that has this alignment and no more, appends it and returns that.
/// Shared memory lies below 2^32, as on the chips.
uint64_t placeVariable(std::vector<Variable>& variables, Variable variable, uint64_t align);

struct ByteRange {
  uint64_t begin, end;
};

/// Every method throws Fault for a broken rule.
class Memory {
 public:
  /// Returns its address. `data` is null for a workspace.
  uint64_t addBuffer(const Manifest::Buffer& buffer, const Bindings& sizes, uint8_t* data);
  /// `scattered` holds the addresses of the buffers in which two writes are no race.
  void beginLaunch(std::span<Variable> variables, std::span<const uint64_t> scattered, int threads);
  void beginWorkgroup();

  uint8_t* access(int thread, uint64_t address, uint64_t size, uint64_t align, Access kind);
  /// Of shared memory. Out of bounds it is true, so that the access which follows fails.
  bool isWritten(uint64_t address);
  /// The write to shared memory that was just made is TMA's, which needs no barrier and no fence.
  void orderBySignal(uint64_t address, uint64_t size);
  /// An mbarrier has ordered the reads of this shared memory before whatever comes next.
  void forgetReads(uint64_t address, uint64_t size);
  void checkOutputsWritten() const;

  /// Shared memory's and then global memory's, since a fence may cover only the first.
  std::span<Ordering> orderings() { return orderings_; }
  AsyncProxy& asyncProxy() { return asyncProxy_; }
  Counts& counts() { return counts_; }

 private:
  enum class Use : uint8_t { ReadOnly, Output, InOut, Workspace, Shared, Private };

  /// The accesses to one byte that a later one could race with.
  struct History {
    Stamp writer : kStampBits;
    /// With no padding, histories compare as words.
    uint32_t spare : 2;
    Stamp reader : kStampBits;
    uint32_t hasOtherReaders : 1;
    uint32_t isInvariant : 1;
  };

  struct Unmap {
    size_t bytes;
    void operator()(History* history) const;
  };

  struct Region {
    std::string name;
    Use use;
    uint64_t address, size;
    uint8_t* data = nullptr;
    /// Holds `data` unless someone else does. Private memory has one copy for each thread.
    Bytes storage;
    /// Of memory that threads can both share and write. Mapped, so that untouched pages of a
    /// large buffer cost nothing.
    std::unique_ptr<History[], Unmap> history;
    /// The bytes that hold elements, in order: all of them, unless the buffer is strided.
    std::vector<ByteRange> rows;
    bool isScattered = false;
  };

  static Region makeRegion(std::string name, Use use, uint64_t address, uint64_t size);
  Region* regionAt(uint64_t address);
  void recordRead(Region& region, uint64_t offset, uint64_t size, int thread, Access kind);
  void recordWrite(Region& region, uint64_t offset, uint64_t size, int thread);
  Ordering& orderingOf(const Region& region) { return orderings_[region.use != Use::Shared]; }
  /// Accesses before this stamp are over and done with.
  Stamp horizon(const Region& region);
  bool isUnwritten(const Region& region, const History& history);

  std::vector<Region> buffers_, variables_;
  /// The variables in shared memory, by address.
  std::vector<Region*> shared_;
  std::array<Ordering, 2> orderings_;
  AsyncProxy asyncProxy_;
  Counts counts_;
  int threads_ = 0;
};

}  // namespace stc::sim
