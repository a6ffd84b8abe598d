// Appends ops to a kernel, inferring their types.
#pragma once

#include <vector>

#include "ir/module.h"

namespace stc {

/// Every method throws Error, at `location`, for an ill-typed op. Adding an op invalidates
/// references to the kernel's ops.
class Builder {
 public:
  explicit Builder(Kernel& kernel) : kernel_(kernel) {}

  /// Given to each new op.
  Location location;

  const Kernel& kernel() const { return kernel_; }
  const Type& typeOf(ValueId id) const { return kernel_.typeOf(id); }

  /// Returns the results.
  std::vector<ValueId> append(OpKind kind, std::vector<ValueId> operands,
                              Attributes attributes = {});
  /// For an op with one result.
  ValueId create(OpKind kind, std::vector<ValueId> operands, Attributes attributes = {});

  ValueId constant(Tensor tensor);
  /// A scalar constant: `value`, cast.
  ValueId scalar(Element element, double value);
  ValueId convert(ValueId value, Element element, CastOptions options = {});
  ValueId bitcast(ValueId value, Element element);
  /// These two return `value` itself if it has that shape.
  ValueId reshape(ValueId value, Shape shape);
  ValueId broadcast(ValueId value, Shape shape);

  /// Opens a loop, whose body receives the ops that follow. Returns the index, then the carried
  /// values.
  std::vector<ValueId> beginLoop(ValueId begin, ValueId end, const std::vector<ValueId>& initial);
  /// Closes the innermost loop, and returns its results.
  std::vector<ValueId> endLoop(std::vector<ValueId> next);

 private:
  ValueId addValue(Type type, OpId definer);

  Kernel& kernel_;
  std::vector<OpId> openLoops_;
};

}  // namespace stc
