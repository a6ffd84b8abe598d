#include "frontend/emitter.h"

#include <algorithm>

#include <fmt/core.h>

namespace stc::frontend {

std::string Emitter::describe(const Object& object) const {
  if (const auto* value = object.as<Computed>()) return typeOf(value->id).str();
  if (const auto* truth = object.as<bool>()) return *truth ? "true" : "false";
  if (const auto* size = object.as<Expr>())
    return (size->constant() ? "the integer " : "the run-time size ") + size->str();
  if (const auto* real = object.as<double>()) return fmt::format("the float {}", *real);
  if (const auto* type = object.as<Element>()) return fmt::format("the type {}", nameOf(*type));
  if (const auto* word = object.as<std::string_view>()) return fmt::format("the word '{}'", *word);
  if (const List* list = object.list())
    return (list->isTuple ? "" : "a list of ") + counted(list->items.size(), "value");
  return "None";
}

std::vector<ValueId> Emitter::append(OpKind kind, std::vector<ValueId> operands,
                                     Attributes attributes) {
  session.budget.spendSteps(Budget::kStepsPerOp + operands.size(), operation.location);
  for (const Expr& dimension : attributes.shape) checkComplexity(dimension);
  const auto isStorage = [&](ValueId id) { return isStorageFloat(elementOf(id)); };
  if (fused && (infoOf(kind).computes() || attributes.inserted))
    attributes.fused |= std::ranges::any_of(operands, isStorage);
  builder_.location = placeInProgram();
  std::vector<ValueId> results = builder_.append(kind, std::move(operands), std::move(attributes));
  if (results.size() == 1 && isBlock(elementOf(results[0]))) {
    const Type& type = typeOf(results[0]);
    requireWholeBlocks(type.element, type.shape[type.blockAxis]);
  }
  return results;
}

ValueId Emitter::emit(OpKind kind, std::vector<ValueId> operands, Attributes attributes) {
  return append(kind, std::move(operands), std::move(attributes)).at(0);
}

ValueId Emitter::scalar(Element element, uint64_t code) {
  return emit(OpKind::Constant, {},
              {.constant = std::make_shared<const Tensor>(Tensor::scalar(element, code))});
}

ValueId Emitter::widen(ValueId value, Element element) {
  if (elementOf(value) == element) return value;
  return emit(OpKind::Convert, {value}, {.element = element, .inserted = true});
}

ValueId Emitter::reshape(ValueId value, Shape shape) {
  if (shapeOf(value) == shape) return value;
  return emit(OpKind::Reshape, {value}, {.shape = std::move(shape)});
}

ValueId Emitter::broadcast(ValueId value, Shape shape) {
  if (shapeOf(value) == shape) return value;
  return emit(OpKind::Broadcast, {value}, {.shape = std::move(shape)});
}

std::vector<ValueId> Emitter::beginLoop(ValueId begin, ValueId end,
                                        const std::vector<ValueId>& initial) {
  session.budget.spendSteps(Budget::kStepsPerOp * (1 + initial.size()), operation.location);
  builder_.location = placeInProgram();
  return builder_.beginLoop(begin, end, initial);
}

std::vector<ValueId> Emitter::endLoop(std::vector<ValueId> next) {
  builder_.location = placeInProgram();
  return builder_.endLoop(std::move(next));
}

Location Emitter::placeInProgram() const {
  return operation.location.file != 0 && callSite ? callSite
                                                  : session.sources.inProgram(operation.location);
}

std::string Emitter::withLine(const std::string& message) const {
  return fmt::format("{} (line {})", message, placeInProgram().line);
}

void Emitter::requireAtMost(const Expr& a, const Expr& b, const std::string& message, Location at) {
  if (!requirements_.atMost(a, b, withLine(message)))
    throw Error(message, at ? at : operation.location);
}

void Emitter::requireMultiple(const Expr& size, const Expr& divisor, const std::string& message) {
  if (!requirements_.multiple(size, divisor, withLine(message))) throw error(message);
}

void Emitter::requireWholeBlocks(Element element, const Expr& length) {
  const int size = formatOf(element).blockSize;
  requireMultiple(length, size,
                  fmt::format("{0} has blocks of {1} elements, so {2} must be a multiple of {1}",
                              nameOf(element), size, length.str()));
}

bool Emitter::mayRequireEqual(const Expr& a, const Expr& b, const std::string& message) {
  return requirements_.equal(a, b, withLine(message));
}

Error Emitter::error(std::string message, std::string fix) const {
  return Error(std::move(message), operation.location, std::move(fix));
}

}  // namespace stc::frontend
