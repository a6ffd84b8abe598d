// Hashing of compound keys.
#pragma once

#include <cstddef>
#include <cstdint>

namespace stc {

/// The hash of a sequence, from the hash of its start and its next item.
inline size_t mixHash(size_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 29);
}

}  // namespace stc
