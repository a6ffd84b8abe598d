// Which inputs the operands of a kernel's products are made from.
#pragma once

#include <map>
#include <string>

#include "ir/module.h"

namespace stc {

struct FactorInput {
  /// What its bits are read as, which a bitcast may change.
  Element element = Element::F32;
  /// The most terms of a product that it goes into.
  int64_t depth = 0;
  /// Whether each of its elements goes into many of the operand's.
  bool isScale = false;
  /// Whether the other operand is made from a product, and so holds large or inexact numbers.
  bool meetsProduct = false;
};

/// By buffer.
std::map<std::string, FactorInput> findFactorInputs(const Kernel& kernel, const Bindings& sizes);

int countProducts(const Kernel& kernel);

}  // namespace stc
