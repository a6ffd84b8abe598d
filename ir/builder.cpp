#include "ir/builder.h"

#include <algorithm>

#include "ir/infer.h"

namespace stc {

ValueId Builder::addValue(Type type, OpId definer) {
  kernel_.values.push_back({kernel_.pool->intern(std::move(type)), definer});
  return static_cast<ValueId>(kernel_.values.size() - 1);
}

std::vector<ValueId> Builder::append(OpKind kind, std::vector<ValueId> operands,
                                     Attributes attributes) {
  std::vector<Type> types;
  try {
    types = inferResultTypes(kernel_, kind, operands, attributes);
  } catch (const Error& error) {
    throw Error(error.what(), location);
  }
  const auto id = static_cast<OpId>(kernel_.ops.size());
  std::vector<ValueId> results;
  for (Type& type : types) results.push_back(addValue(std::move(type), id));
  kernel_.ops.push_back({kind,
                         std::move(operands),
                         results,
                         kernel_.pool->intern(std::move(attributes)),
                         location,
                         {}});
  (openLoops_.empty() ? kernel_.body : kernel_.ops[indexOf(openLoops_.back())].body)
      .ops.push_back(id);
  return results;
}

ValueId Builder::create(OpKind kind, std::vector<ValueId> operands, Attributes attributes) {
  return append(kind, std::move(operands), std::move(attributes)).at(0);
}

ValueId Builder::constant(Tensor tensor) {
  return create(OpKind::Constant, {},
                {.constant = std::make_shared<const Tensor>(std::move(tensor))});
}

ValueId Builder::scalar(Element element, double value) {
  return constant(Tensor::scalar(element, encode(element, value)));
}

ValueId Builder::convert(ValueId value, Element element, CastOptions options) {
  return create(OpKind::Convert, {value}, {.element = element, .cast = options});
}

ValueId Builder::bitcast(ValueId value, Element element) {
  return create(OpKind::Bitcast, {value}, {.element = element});
}

ValueId Builder::reshape(ValueId value, Shape shape) {
  if (typeOf(value).shape == shape) return value;
  return create(OpKind::Reshape, {value}, {.shape = std::move(shape)});
}

ValueId Builder::broadcast(ValueId value, Shape shape) {
  if (typeOf(value).shape == shape) return value;
  return create(OpKind::Broadcast, {value}, {.shape = std::move(shape)});
}

std::vector<ValueId> Builder::beginLoop(ValueId begin, ValueId end,
                                        const std::vector<ValueId>& initial) {
  std::vector<ValueId> operands = {begin, end};
  operands.insert(operands.end(), initial.begin(), initial.end());
  append(OpKind::For, std::move(operands));
  const auto loop = static_cast<OpId>(kernel_.ops.size() - 1);
  openLoops_.push_back(loop);
  std::vector<ValueId> arguments = {addValue({Element::I32}, loop)};
  for (const ValueId value : initial) arguments.push_back(addValue(typeOf(value), loop));
  return kernel_.ops.back().body.arguments = arguments;
}

std::vector<ValueId> Builder::endLoop(std::vector<ValueId> next) {
  ensure(!openLoops_.empty(), "no loop is open");
  std::vector<ValueId> results = kernel_[openLoops_.back()].results;
  const auto type = [&](ValueId id) -> const Type& { return typeOf(id); };
  if (!std::ranges::equal(next, results, {}, type, type))
    throw Error("'yield' must give the types that the loop carries", location);
  append(OpKind::Yield, std::move(next));
  openLoops_.pop_back();
  return results;
}

}  // namespace stc
