#include "ir/module.h"

#include <algorithm>

namespace stc {

std::vector<Parameter> buffersOf(const Parameter& parameter) {
  if (!isBlock(parameter.type.element)) return {parameter};
  Parameter elements = parameter, scales = parameter;
  elements.name += ".elements";
  elements.type = parameter.type.elementsType();
  scales.name += ".scales";
  scales.type = parameter.type.scalesType();
  return {elements, scales};
}

std::string strideName(const Parameter& buffer, int axis) {
  std::string name = buffer.name + "_stride" + std::to_string(axis);
  std::ranges::replace(name, '.', '_');
  return name;
}

std::optional<uint64_t> Kernel::scalarCode(ValueId id) const {
  const Op& op = definerOf(id);
  if (op.kind != OpKind::Constant || op.attributes->constant->count() != 1) return std::nullopt;
  return op.attributes->constant->code(0);
}

std::vector<std::string> Kernel::sizeNames() const {
  std::vector<std::string> ordered;
  std::set<std::string> seen;
  for (const Parameter& parameter : signature) {
    for (const Expr& dimension : parameter.type.shape) {
      std::set<std::string> names;
      dimension.collectNames(names);
      for (const std::string& size : names)
        if (seen.insert(size).second) ordered.push_back(size);
    }
  }
  return ordered;
}

void Kernel::walk(const Region& region, const std::function<void(const Op&)>& visit) const {
  for (const OpId id : region.ops) {
    visit((*this)[id]);
    walk((*this)[id].body, visit);
  }
}

std::string_view nameOf(Numerics numerics) {
  return numerics == Numerics::Strict ? "strict" : "promote";
}

bool keepsExcessPrecision(const Op& op, Numerics numerics) {
  if (!op.info().computes() && !op.attributes->inserted) return false;
  return numerics == Numerics::Promote || op.attributes->fused;
}

}  // namespace stc
