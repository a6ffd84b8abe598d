// Loads and stores. A thread's elements come as a list of symbolic offsets, and whatever is
// adjacent and aligned in that list becomes one wide access.
#pragma once

#include <map>

#include "backend/emit/indices.h"
#include "backend/target/instructions.h"

namespace stc {

struct Write {
  Expr offset;
  Guard guard;
  llvm::Value* value;
};

/// One buffer, in global or in shared memory.
class Memory {
 public:
  struct Region {
    llvm::Value* base;
    int bits;
    /// Whether nothing writes it during the launch.
    bool isInvariant = false;
    /// An aligned access of up to this many bytes may take some that nobody asked for.
    int64_t spareBytes = 0;
    /// In shared memory: an i32 to add to each address, or null.
    llvm::Value* stage = nullptr;
    /// In bytes: the widest access that it may have, and where to note the widest that it does.
    int64_t widestAllowed = kChunkBytes;
    int64_t* widest = nullptr;
  };

  Memory(Emitter& emitter, Indices& indices, Region region)
      : emit_(emitter), indices_(indices), region_(region) {}

  /// The elements as integers, or zeros where the guard fails.
  Values load(const std::vector<Expr>& offsets, const Guard& guard = {});
  void store(std::vector<Write> writes);
  llvm::Value* address(const Expr& bytes);
  /// For an access that is made elsewhere.
  void noteAccess(int64_t bytes) const;

  /// What each access of the last `load` gave.
  Values loads;

 private:
  struct Span {
    int64_t first, size;
  };
  struct Access {
    llvm::Value* address;
    int64_t size;
  };

  bool isShared() const {
    return region_.base->getType()->getPointerAddressSpace() == kSharedMemory;
  }
  llvm::Value* advanced(llvm::Value* address, int64_t bytes);
  std::vector<Span> spansOf(const std::vector<int64_t>& distances, int64_t alignment) const;
  Values loadAll(const std::vector<Access>& accesses, const Guard& guard);
  llvm::Value* fieldAt(const std::map<int64_t, Values>& words, int64_t bit);
  void padPartialUnits(int unit, std::vector<Write>& writes);
  void storeRun(llvm::Value* address, int64_t alignment, int64_t firstByte, ValueList fields);
  llvm::Type* spanType(int64_t bytes);

  Emitter& emit_;
  Indices& indices_;
  Region region_;
};

}  // namespace stc
