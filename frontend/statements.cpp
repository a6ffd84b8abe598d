// Runs statements: assignments, loops and `return`.
#include <unordered_set>

#include <fmt/core.h>

#include "frontend/arguments.h"
#include "frontend/coercion.h"
#include "frontend/evaluator.h"
#include "frontend/shapes.h"

namespace stc::frontend {
namespace {

/// Adds each name that the body assigns, once, but not where it is a loop's index.
void collectAssigned(const std::vector<Statement>& body, std::unordered_set<std::string_view>& seen,
                     std::vector<Spelling>& names) {
  for (const Statement& statement : body) {
    for (const Spelling& name : statement.names) {
      const bool isNew = seen.insert(name.text).second;
      if (statement.kind == Statement::Kind::For) {
        collectAssigned(statement.body, seen, names);
        if (isNew) seen.erase(name.text);
      } else if (isNew) {
        names.push_back(name);
      }
    }
  }
}

ValueId loopBound(Emitter& out, const Object& bound) {
  const Element element = naturalElement(out, bound);
  const ValueId value = tensorOf(out, bound);
  if (!isInteger(element) || out.rankOf(value) != 0)
    throw wrongKind(out, bound, "a bound of a loop", "an integer scalar");
  if (!holdsEveryValue(Element::I32, element))
    throw errorAt(bound, fmt::format("a loop counts in i32, but this is {}", nameOf(element)),
                  suggestCast(bound, Element::I32));
  return out.widen(value, Element::I32);
}

std::string suggestShape(const Object& object, const Shape& own, const Shape& wanted) {
  if (countOf(own) == countOf(wanted) && own.size() != wanted.size())
    return fmt::format("write reshape({}, {})", object.quote(), toString(wanted));
  if (broadcastShapes(own, wanted) == wanted)
    return fmt::format("write broadcast({}, {})", object.quote(), toString(wanted));
  return {};
}

/// What the body leaves in a name that the loop carries as `type`.
ValueId carriedValue(Emitter& out, std::string_view name, const Object& object, const Type& type) {
  if (const auto* value = object.as<Computed>(); value && out.rankOf(value->id) > type.rank()) {
    const Type& own = out.typeOf(value->id);
    throw errorAt(
        object, fmt::format("this is {}, but the carried '{}' is {}", own.str(), name, type.str()),
        fmt::format("a loop keeps each name's type and shape, so start with {} = full({}, {}(...))",
                    name, toString(own.shape), nameOf(own.element)));
  }
  return conform(out, object, type, fmt::format("the carried '{}'", name));
}

}  // namespace

std::span<const Object> valuesIn(const Object& object) {
  if (object.list() && object.list()->isTuple) return object.list()->items;
  return {&object, 1};
}

ValueId conform(Emitter& out, const Object& object, const Type& type,
                std::string_view destination) {
  if (object.is<Poison>()) throw AlreadyReported();
  const ValueId value = storedAs(out, object, type.element, destination);
  const Type& own = out.typeOf(value);
  if (isBare(object) && own.rank() == 0) return out.broadcast(value, type.shape);
  const auto result = withShape(out, value, type.shape);
  if (!result)
    throw errorAt(object,
                  fmt::format("this is {}, but {} is {}", own.str(), destination, type.str()),
                  suggestShape(object, own.shape, type.shape));
  if (own.blockAxis != type.blockAxis)
    throw errorAt(object,
                  fmt::format("the blocks of this run along axis {}, but those of {} along axis {}",
                              own.blockAxis, destination, type.blockAxis),
                  "transpose it, or keep its elements(...) and scales(...) apart");
  return *result;
}

std::optional<Object> Evaluator::run(const std::vector<Statement>& body) {
  for (const Statement& statement : body) {
    if (statement.kind == Statement::Kind::Return) {
      Object result{Poison{}};
      attempt([&] { result = evaluateAll(statement.values); });
      return result;
    }
    if (statement.kind == Statement::Kind::For) {
      runLoop(statement);
      continue;
    }
    const bool whole = statement.kind == Statement::Kind::Assign;
    if (!attempt([&] { whole ? assign(statement) : assignPart(statement); }))
      for (const Spelling& name : statement.names) locals()[name.text] = {Poison{}};
  }
  return std::nullopt;
}

Object Evaluator::evaluateAll(const std::vector<const Node*>& values) {
  if (values.size() == 1) return evaluate(*values[0]);
  std::vector<Object> items;
  for (const Node* value : values) items.push_back(evaluate(*value));
  const Spelling source = items.empty() ? Spelling{} : items[0].source;
  return {makeList(std::move(items), true).data, source};
}

void Evaluator::assign(const Statement& statement) {
  Object value = evaluateAll(statement.values);
  const std::vector<Spelling>& names = statement.names;
  if (names.size() == 1) {
    locals()[names[0].text] = std::move(value);
    return;
  }
  const std::span<const Object> items = itemsOf(value);
  if (items.size() != names.size())
    throw errorAt(value,
                  fmt::format("this gives {}, but there are {} to assign",
                              counted(items.size(), "value"), counted(names.size(), "name")));
  for (size_t i = 0; i < names.size(); ++i)
    locals()[names[i].text] = {items[i].data, visible(names[i])};
}

void Evaluator::assignPart(const Statement& statement) {
  const Node& subscript = *statement.values[0];
  const Object values = evaluate(*statement.values[1]), subject = evaluate(*subscript.children[0]);
  const std::vector<Index> indices = evaluateIndices(subscript);
  out_.operation = visible(subscript.token);
  Object result = replacePart(out_, subject, indices, values);
  locals()[statement.names[0].text] = {std::move(result.data), subject.source};
}

void Evaluator::runLoop(const Statement& loop) {
  const Spelling keyword = visible({"for", loop.location});
  const std::string_view index = loop.names[0].text;
  std::vector<ValueId> bounds;
  for (const Node* node : loop.values) {
    const bool valid = attempt([&] {
      const Object bound = evaluate(*node);
      out_.operation = keyword;
      bounds.push_back(loopBound(out_, bound));
    });
    // The body is worth checking all the same.
    if (!valid) bounds.push_back(out_.scalar(Element::I32, 0));
  }

  std::vector<Spelling> assigned;
  std::unordered_set<std::string_view> seen = {index};
  collectAssigned(loop.body, seen, assigned);
  std::vector<Spelling> carried;
  std::vector<std::string_view> temporary = {index};
  std::vector<ValueId> initial;
  for (const Spelling& name : assigned) {
    if (!findVariable(name.text))
      temporary.push_back(name.text);
    else if (attempt(
                 [&] { initial.push_back(tensorOf(out_, {lookUp(name).data, visible(name)})); }))
      carried.push_back(name);
    else
      locals()[name.text] = {Poison{}};
  }

  auto hidden = locals().extract(index);
  const std::vector<ValueId> arguments = out_.beginLoop(bounds[0], bounds[1], initial);
  locals()[index] = objectOf(arguments[0]);
  for (size_t i = 0; i < carried.size(); ++i)
    locals()[carried[i].text] = objectOf(arguments[i + 1]);
  run(loop.body);

  out_.operation = keyword;
  std::vector<ValueId> next(arguments.begin() + 1, arguments.end());
  std::vector<std::string_view> failed;
  for (size_t i = 0; i < carried.size(); ++i) {
    const std::string_view name = carried[i].text;
    if (!attempt([&] { next[i] = carriedValue(out_, name, locals()[name], out_.typeOf(next[i])); }))
      failed.push_back(name);
  }
  const std::vector<ValueId> results = out_.endLoop(std::move(next));
  for (size_t i = 0; i < carried.size(); ++i)
    locals()[carried[i].text] = {Computed{results[i]}, visible(carried[i])};
  for (const std::string_view name : failed) locals()[name] = {Poison{}};
  for (const std::string_view name : temporary) locals().erase(name);
  locals().insert(std::move(hidden));
}

}  // namespace stc::frontend
