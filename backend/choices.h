// The decisions that `--choose` may take from the compiler.
#pragma once

#include <cstdint>

namespace stc {

struct Choices {
  enum class Subnormals : uint8_t {
    Keep,   ///< `@` keeps subnormal f16 operands, in f32 where the f16 instruction would not.
    Flush,  ///< It may use an f16 instruction that reads them as 0.
  };

  Subnormals subnormals = Subnormals::Keep;
};

}  // namespace stc
