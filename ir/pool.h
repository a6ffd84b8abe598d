// One copy of each distinct type and set of attributes. A long kernel has few of either, so its ops
// and values stay small enough for a pass over them to run in the cache.
#pragma once

#include <unordered_set>

#include "ir/ops.h"
#include "ir/type.h"

namespace stc {

/// What it returns lives as long as the pool, and is the same pointer for equal arguments.
class Pool {
 public:
  const Type* intern(Type type);
  const Attributes* intern(Attributes attributes);

 private:
  struct Hash {
    size_t operator()(const Type& type) const;
    size_t operator()(const Attributes& attributes) const;
  };
  /// Compares constants by their contents.
  struct SameAttributes {
    bool operator()(const Attributes& a, const Attributes& b) const;
  };

  std::unordered_set<Type, Hash> types_;
  std::unordered_set<Attributes, Hash, SameAttributes> attributes_;
};

}  // namespace stc
