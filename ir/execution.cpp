#include "ir/execution.h"

namespace stc {
namespace {

/// A use inside a loop counts as a use by the loop, in the region that defines the value.
class LastUses {
 public:
  LastUses(const Kernel& kernel, Numerics numerics)
      : kernel_(kernel),
        numerics_(numerics),
        depths_(kernel.values.size()),
        lastUsers_(kernel.values.size()) {
    visit(kernel.body);
  }

  std::vector<std::vector<ValueId>> byOp() const {
    std::vector<std::vector<ValueId>> dying(kernel_.ops.size());
    for (size_t value = 0; value < lastUsers_.size(); ++value)
      if (lastUsers_[value])
        dying[indexOf(*lastUsers_[value])].push_back(static_cast<ValueId>(value));
    return dying;
  }

 private:
  void use(ValueId value) { lastUsers_[indexOf(value)] = path_[depths_[indexOf(value)]]; }

  void visit(const Region& region) {
    const size_t depth = path_.size();
    for (const ValueId argument : region.arguments) depths_[indexOf(argument)] = depth;
    for (const OpId id : region.ops) {
      const Op& op = kernel_[id];
      path_.push_back(id);
      for (const ValueId operand : op.operands) use(operand);
      if (const auto source = cancelledQuantize(kernel_, op, numerics_)) use(*source);
      visit(op.body);
      for (const ValueId result : op.results) {
        depths_[indexOf(result)] = depth;
        use(result);
      }
      path_.pop_back();
    }
  }

  const Kernel& kernel_;
  Numerics numerics_;
  /// The current op, after the loops around it.
  std::vector<OpId> path_;
  std::vector<size_t> depths_;
  std::vector<std::optional<OpId>> lastUsers_;
};

}  // namespace

Datum readInput(const Op& input, const Tensors& inputs) {
  const std::string& name = input.attributes->buffer;
  const Element element = input.attributes->element;
  if (isBlock(element))
    return {.tensor = inputs.at(name + ".elements"), .scales = inputs.at(name + ".scales")};
  const Tensor& tensor = inputs.at(name);
  if (element == Element::Bool) return {castTensor(tensor, element)};
  return {{element, tensor.shape, tensor.bytes}};
}

std::vector<std::vector<ValueId>> lastUses(const Kernel& kernel, Numerics numerics) {
  return LastUses(kernel, numerics).byOp();
}

}  // namespace stc
