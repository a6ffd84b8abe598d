// From what a file holds to the type that a parameter wants. docs/running.md has the rules.
#pragma once

#include <string>

#include "driver/tensor_files.h"

namespace stc {

/// Whether `stored`, given the right number of bytes, is the packed bits of `element`.
bool mayBeRawBits(const StoredTensor& stored, Element element);

/// The shape in elements that raw bits have as a tensor of that rank. It is absent unless they keep
/// the leading axes, and have each row's bytes in one axis or, as checkpoints do, in blocks.
std::optional<Extents> shapeOfRawBits(const StoredTensor& stored, Element element, size_t rank);

/// Whether it could be any of the floats of 8 bits.
bool holdsUnnamedBytes(const StoredTensor& stored);

/// As a tensor of the 8-bit float that the user says it holds. Throws Error about `name` if the
/// file says otherwise.
StoredTensor withStatedType(StoredTensor stored, Element element, const std::string& name);

struct Imported {
  Tensor tensor;
  /// Whether it was cast from another float type.
  bool wasCast = false;
};

/// Throws Error about `name`, with what was expected and what was found.
Imported importTensor(const StoredTensor& stored, Element element, const Extents& shape,
                      const std::string& name);

}  // namespace stc
