// A program in SSA form. Ops and values live in their kernel's vectors, behind typed ids.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "ir/diagnostics.h"
#include "ir/ops.h"
#include "ir/pool.h"
#include "ir/type.h"

namespace stc {

enum class ValueId : uint32_t {};
enum class OpId : uint32_t {};

inline size_t indexOf(ValueId id) { return static_cast<size_t>(id); }
inline size_t indexOf(OpId id) { return static_cast<size_t>(id); }

struct Value {
  const Type* type = nullptr;
  /// For a region's argument, the op that owns the region.
  OpId definer{};
};

/// Ops in the order in which they run. An op sees the values defined before it, in its own region
/// and in the ones around that.
struct Region {
  std::vector<ValueId> arguments;
  std::vector<OpId> ops;
};

struct Op {
  OpKind kind;
  std::vector<ValueId> operands;
  std::vector<ValueId> results;
  const Attributes* attributes = nullptr;
  Location location;
  /// Only `for` has one. Its operands are (begin, end, initial values...), the body's arguments are
  /// (index, carried values...), and the body ends in a `yield` of the next carried values.
  Region body;

  const OpInfo& info() const { return infoOf(kind); }
  ValueId result() const { return results.at(0); }
};

enum class Role : uint8_t { Input, Output, InOut };

/// One entry of a kernel's source signature. No pass changes it.
struct Parameter {
  std::string name;
  Type type;
  Role role = Role::Input;
  bool strided = false;
  Location location;

  bool isByValue() const { return role == Role::Input && type.shape.empty(); }
};

/// What a parameter is in memory. A block-scaled one is two: `NAME.elements` and `NAME.scales`.
std::vector<Parameter> buffersOf(const Parameter& parameter);
/// The size that holds a strided buffer's stride on an axis: `x_stride0`, `q_scales_stride0`.
std::string strideName(const Parameter& buffer, int axis);

/// A constraint on the run-time sizes, checked before launch.
struct Requirement {
  Condition condition;
  std::string message;
};

struct Kernel {
  std::string name;
  Location location;
  /// The parameters, then the results.
  std::vector<Parameter> signature;
  std::vector<Requirement> requirements;
  /// `input` and `output` ops stand here, never in a loop. An `input` gives what the buffer held
  /// before the launch; each result has one `output`, and each `inout` parameter at most one.
  Region body;

  std::vector<Op> ops;
  std::vector<Value> values;
  /// Owns the types and attributes of these. A copy of the kernel shares it.
  std::shared_ptr<Pool> pool = std::make_shared<Pool>();

  const Op& operator[](OpId id) const { return ops[indexOf(id)]; }
  const Type& typeOf(ValueId id) const { return *values[indexOf(id)].type; }
  const Op& definerOf(ValueId id) const { return (*this)[values[indexOf(id)].definer]; }
  /// The value of a `constant` of one element, as a code.
  std::optional<uint64_t> scalarCode(ValueId id) const;

  /// The run-time sizes in the signature, in order of appearance. Strides are not among them.
  std::vector<std::string> sizeNames() const;
  /// Visits every op in order, a loop before its body.
  void walk(const std::function<void(const Op&)>& visit) const { walk(body, visit); }
  void walk(const Region& region, const std::function<void(const Op&)>& visit) const;
};

/// The `yield` that ends a loop's body.
inline const Op& yieldOf(const Kernel& kernel, const Op& loop) {
  return kernel[loop.body.ops.back()];
}

enum class Numerics : uint8_t { Promote, Strict };

std::string_view nameOf(Numerics numerics);

/// Whether an op whose result is a storage float keeps the unrounded f32 value beside it. Later
/// arithmetic and casts read that; a bitcast, a matmul and an output read the rounded one. Movement
/// and loops move both.
bool keepsExcessPrecision(const Op& op, Numerics numerics);

struct Module {
  /// The file that locations refer to, without its folder.
  std::string sourceName;
  Numerics numerics = Numerics::Promote;
  /// Empty if none was named.
  std::string target;
  /// Set by project-small-floats: from then on the verifier allows no small float or block type.
  bool projected = false;
  std::vector<Kernel> kernels;
};

}  // namespace stc
