#include "backend/interface.h"

#include <ranges>

#include <fmt/core.h>

namespace stc {
namespace {

using Relation = Condition::Relation;

Manifest::Buffer describeBuffer(const Parameter& parameter) {
  using BufferRole = Manifest::Buffer::Role;
  const BufferRole role = parameter.role == Role::Input    ? BufferRole::Input
                          : parameter.role == Role::Output ? BufferRole::Output
                                                           : BufferRole::InOut;
  const Type& type = parameter.type;
  Manifest::Buffer buffer{
      parameter.name, role, type, {}, type.bytes(), std::max(bitsOf(type.element) / 8, 1)};
  if (!parameter.strided || type.rank() < 2) return buffer;
  Expr span = type.shape.back();
  for (int axis = 0; axis < type.rank() - 1; ++axis)
    span = span + (type.shape[axis] - 1) *
                      Expr::size(buffer.strides.emplace_back(strideName(parameter, axis)));
  buffer.bytes = ceilDiv(span * bitsOf(type.element), 8) * minOf(type.count(), 1);
  return buffer;
}

}  // namespace

void requireWholeBytes(Kernel& kernel, bool ofStridesToo) {
  for (const Parameter& parameter : kernel.signature) {
    for (const Parameter& buffer : buffersOf(parameter)) {
      const int unit = elementsInWholeBytes(bitsOf(buffer.type.element));
      if (!buffer.strided || unit == 1 || buffer.role == Role::Input || buffer.type.rank() < 2)
        continue;
      const std::string message = fmt::format(
          "'{}' is written, so its rows and its strides must be whole bytes: multiples of {} "
          "elements",
          buffer.name, unit);
      Shape lengths = {buffer.type.shape.back()};
      for (int axis = 0; ofStridesToo && axis < buffer.type.rank() - 1; ++axis)
        lengths.push_back(Expr::size(strideName(buffer, axis)));
      for (const Expr& length : lengths) {
        const Condition condition{floorMod(length, unit), Relation::Equal, 0};
        if (condition.decided() == false) throw Error(message, parameter.location);
        if (!condition.decided()) kernel.requirements.push_back({condition, message});
      }
    }
  }
}

std::set<std::string> indexBuffers(const Kernel& kernel) {
  int highestRank = 0;
  for (const Parameter& parameter : kernel.signature)
    highestRank = std::max(highestRank, parameter.type.rank());
  std::set<std::string> names;
  std::vector<bool> steers(kernel.values.size());
  for (const Op& op : std::views::reverse(kernel.ops)) {
    const bool passesOn = op.results.size() == 1 && steers[indexOf(op.result())];
    for (size_t i = 0; i < op.operands.size(); ++i)
      if (!isFloat(kernel.typeOf(op.operands[i]).element) && op.kind != OpKind::Bitcast &&
          (passesOn || !isDataOperand(op.kind, i)))
        steers[indexOf(op.operands[i])] = true;
    if (op.kind != OpKind::Input) continue;
    const Type& type = kernel.typeOf(op.result());
    if (isInteger(type.element) && bitsOf(type.element) >= 32 &&
        (passesOn || (type.rank() == 1 && highestRank > 1)))
      names.insert(op.attributes->buffer);
  }
  return names;
}

Manifest::Kernel describeInterface(const Kernel& kernel) {
  Manifest::Kernel described{kernel.name, kernel.sizeNames()};
  for (const Parameter& parameter : kernel.signature) {
    described.parameters.push_back(parameter.name);
    if (parameter.isByValue()) {
      described.scalars.push_back({parameter.name, parameter.type.element});
      continue;
    }
    for (const Parameter& part : buffersOf(parameter)) {
      const Manifest::Buffer& buffer = described.buffers.emplace_back(describeBuffer(part));
      described.sizes.insert(described.sizes.end(), buffer.strides.begin(), buffer.strides.end());
    }
  }
  for (const std::string& size : described.sizes)
    described.requirements.push_back(
        {{Expr::size(size), Relation::AtLeast, 0}, size + " must not be negative"});
  described.requirements.insert(described.requirements.end(), kernel.requirements.begin(),
                                kernel.requirements.end());
  return described;
}

}  // namespace stc
