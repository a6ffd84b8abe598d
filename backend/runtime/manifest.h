// Everything needed to launch compiled code, from any language. docs/manifest.md has the format.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "backend/target/tensor_map.h"
#include "ir/module.h"

namespace stc {

struct Manifest {
  struct Buffer {
    enum class Role : uint8_t { Input, Output, InOut, Workspace };

    std::string name;
    Role role = Role::Input;
    /// As in the source signature. Never a block type.
    Type type;
    /// Of a strided buffer, the sizes that hold its strides; otherwise empty.
    std::vector<std::string> strides;
    /// From its first element to its last.
    Expr bytes;
    int align = 16;
  };

  /// A parameter that is passed by value.
  struct Scalar {
    std::string name;
    Element type = Element::F32;
  };

  struct Argument {
    enum class Kind : uint8_t { Buffer, Scalar, Value, Map };

    Kind kind = Kind::Buffer;
    /// Of the buffer or the scalar.
    std::string name;
    /// A scalar is passed as its code, in as many whole bytes as that needs. A value is an i64.
    Element type = Element::I64;
    Expr value;
    /// Of the buffer.
    TensorMap map;
  };

  struct Launch {
    std::string symbol;
    /// In workgroups. A launch with an empty grid is skipped.
    std::array<Expr, 3> grid = {1, 1, 1};
    std::array<int, 3> block = {1, 1, 1};
    int dynamicSharedBytes = 0;
    std::optional<Condition> when;
    std::vector<Argument> arguments;
    /// If it is not 0, any smaller grid does the same work, and this many workgroups for each
    /// multiprocessor do it fastest.
    int persistent = 0;
  };

  struct Kernel {
    std::string name;
    /// The run-time sizes, then the strides.
    std::vector<std::string> sizes;
    std::vector<Requirement> requirements;
    /// The names in the source signature, in order: buffers, scalars and block-scaled tensors.
    std::vector<std::string> parameters;
    std::vector<Buffer> buffers;
    std::vector<Scalar> scalars;
    std::vector<Launch> launches;
  };

  std::string target;
  Numerics numerics = Numerics::Promote;
  std::vector<Kernel> kernels;
};

std::string toJson(const Manifest& manifest);
/// Throws Error.
Manifest parseManifest(std::string_view json);

}  // namespace stc
