// The decisions that `--choose` may take from the compiler.
#pragma once

#include <cstdint>
#include <optional>

namespace stc {

struct Choices {
  enum class Subnormals : uint8_t {
    Keep,   ///< `@` keeps subnormal f16 operands, in f32 where the f16 instruction would not.
    Flush,  ///< It may use an f16 instruction that reads them as 0.
  };

  enum class Order : uint8_t {
    Fixed,  ///< A row of `@` has the same bits among any number of rows.
    Free,   ///< Its terms are added in whichever order is fastest for that number.
  };

  enum class Loads : uint8_t {
    Tma,      ///< A product's operands come by TMA where the chip and their layout allow it.
    Threads,  ///< They never do, and no launch takes a tensor map.
    Direct,   ///< As `Tma`, and gfx942 loads them straight into LDS, a word for each lane.
  };

  /// Who starts the transfers that feed wgmma.
  enum class Pipeline : uint8_t {
    Persistent,  ///< A producer, and a workgroup goes on to further tiles of a plain product.
    Producer,    ///< A warpgroup that does nothing else.
    Uniform,     ///< One of the threads that multiply.
  };

  Subnormals subnormals = Subnormals::Keep;
  Order order = Order::Fixed;
  Loads loads = Loads::Tma;
  Pipeline pipeline = Pipeline::Persistent;

  // The planner decides those that are absent. They change no bits.
  /// A workgroup's part of a product that is not streamed.
  std::optional<int> tileRows, tileColumns;
  /// How many iterations' operands shared memory holds, if they fit.
  std::optional<int> stages;

  bool operator==(const Choices&) const = default;
};

}  // namespace stc
