// Loads and stores. A thread's elements come as a list of symbolic offsets, and whatever is
// adjacent and aligned in that list becomes one wide access.
#pragma once

#include "backend/codegen/launch_context.h"

namespace stc {

struct Write {
  Expr offset;
  Guard guard;
  llvm::Value* value;
  /// Whether it takes effect only if the value is larger than the one in memory.
  bool keepsLargest = false;
};

class Memory {
 public:
  Memory(LaunchContext& context, Scopes& scopes)
      : context_(context), scopes_(scopes), emit_(context.emit) {}

  Values load(size_t buffer, Element element, const std::vector<Expr>& offsets);
  void store(size_t buffer, std::vector<Write> writes);

 private:
  struct Span {
    int64_t first, size;
  };

  Values loadNear(size_t buffer, const Expr& base, const std::vector<int64_t>& distances);
  llvm::Value* loadUnaligned(size_t buffer, const Expr& offset);
  llvm::Value* loadSpan(size_t buffer, llvm::Value* address, int64_t bytes);
  Values guarded(const Expr& offset, llvm::function_ref<Values()> load, llvm::ArrayRef<Span> spans);
  void storeIfLarger(size_t buffer, const Write& write);
  void padPartialUnits(int unit, std::vector<Write>& writes);
  void storeRun(llvm::Value* address, int64_t alignment, int64_t firstByte, ValueList fields);
  llvm::Type* spanType(int64_t bytes);

  LaunchContext& context_;
  Scopes& scopes_;
  Emitter& emit_;
};

}  // namespace stc
