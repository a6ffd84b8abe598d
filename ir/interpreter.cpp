#include "ir/interpreter.h"

#include "ir/evaluate.h"
#include "ir/execution.h"

namespace stc {
namespace {

class Interpreter : public Execution<Datum> {
 public:
  Interpreter(const Kernel& kernel, Numerics numerics, const Tensors& inputs, const Bindings& sizes)
      : Execution(kernel, numerics), inputs_(inputs), sizes_(sizes) {}

  /// A projected kernel writes integers, so the types come from the signature.
  Tensors takeResults() {
    for (const Parameter& parameter : kernel.signature) {
      if (parameter.role == Role::Input) continue;
      for (const Parameter& buffer : buffersOf(parameter)) {
        if (!outputs_.contains(buffer.name)) outputs_[buffer.name] = inputs_.at(buffer.name);
        outputs_[buffer.name].element = buffer.type.element;
      }
    }
    return std::move(outputs_);
  }

 private:
  std::vector<Datum> apply(const Op& op, std::span<const Datum* const> operands) override {
    std::vector<Datum> results;
    if (op.kind == OpKind::Input)
      results.push_back(readInput(op, inputs_));
    else if (op.kind == OpKind::Output)
      store(op.attributes->buffer, *operands[0]);
    else
      results = evaluate(kernel, op, operands, numerics, sizes_);
    return results;
  }

  int64_t boundOf(const Datum& datum) override {
    return decodeInteger(Element::I32, datum.tensor.code(0));
  }

  Datum indexAt(int64_t index) override { return {Tensor::scalar(Element::I32, index)}; }

  void store(const std::string& name, const Datum& datum) {
    outputs_[datum.scales ? name + ".elements" : name] = datum.tensor;
    if (datum.scales) outputs_[name + ".scales"] = *datum.scales;
  }

  const Tensors& inputs_;
  const Bindings& sizes_;
  Tensors outputs_;
};

}  // namespace

Tensors interpret(const Kernel& kernel, Numerics numerics, const Tensors& inputs,
                  const Bindings& sizes) {
  Interpreter interpreter(kernel, numerics, inputs, sizes);
  interpreter.run();
  return interpreter.takeResults();
}

}  // namespace stc
