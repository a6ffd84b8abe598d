// Evaluates calls: matches arguments with parameters, and inlines a fn.
#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "frontend/builtins.h"
#include "frontend/evaluator.h"

namespace stc::frontend {
namespace {

/// Gives a variable another value until the end of the scope.
template <class T>
class Override {
 public:
  Override(T& variable, T value) : variable_(variable), old_(std::exchange(variable, value)) {}
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;
  ~Override() { variable_ = old_; }

 private:
  T& variable_;
  T old_;
};

std::string_view nameIn(std::string_view parameter) {
  return parameter.substr(0, parameter.find('?'));
}

/// `write it as sum(x, axis=..., keepdims=...)`
std::string usage(std::string_view name, const std::vector<std::string_view>& parameters) {
  std::string list;
  for (const std::string_view parameter : parameters)
    list += fmt::format("{}{}{}", list.empty() ? "" : ", ", nameIn(parameter),
                        parameter.ends_with('?') ? "=..." : "");
  return fmt::format("write it as {}({})", name, list);
}

std::string suggestKeyword(std::string_view keyword, std::string_view name,
                           const std::vector<std::string_view>& parameters) {
  std::vector<std::string_view> names;
  std::ranges::transform(parameters, std::back_inserter(names), nameIn);
  const std::string fix = didYouMean(keyword == "dim" ? "axis" : keyword, names);
  return fix.empty() ? usage(name, parameters) : fix;
}

}  // namespace

std::vector<std::optional<Object>> Evaluator::bind(
    const Node& node, const std::vector<std::string_view>& parameters) {
  const std::string_view name = node.token.text;
  std::vector<std::optional<Object>> arguments(parameters.size());
  bool hasKeyword = false;
  for (size_t i = 0; i < node.children.size(); ++i) {
    const Node* argument = node.children[i];
    size_t slot = i;
    if (argument->kind == Node::Kind::Keyword) {
      hasKeyword = true;
      const auto& [keyword, location] = argument->token;
      slot = std::ranges::find(parameters, keyword, nameIn) - parameters.begin();
      out_.session.budget.spendSteps(slot, location);
      if (slot == parameters.size())
        throw Error(fmt::format("'{}' has no parameter '{}'", name, keyword), location,
                    suggestKeyword(keyword, name, parameters));
      if (arguments[slot]) throw Error(fmt::format("'{}' is given twice", keyword), location);
      argument = argument->children[0];
    } else if (hasKeyword) {
      throw Error("an argument without a name cannot follow a named one", argument->whole.location,
                  usage(name, parameters));
    } else if (slot >= parameters.size()) {
      throw Error(fmt::format("too many arguments: '{}' takes {}", name, parameters.size()),
                  argument->whole.location, usage(name, parameters));
    }
    arguments[slot] = evaluate(*argument);
  }
  for (size_t i = 0; i < parameters.size(); ++i)
    if (!arguments[i] && !parameters[i].ends_with('?'))
      throw Error(fmt::format("'{}' needs an argument for '{}'", name, parameters[i]),
                  node.token.location, usage(name, parameters));
  out_.operation = visible(node.token);
  return arguments;
}

std::vector<Object> Evaluator::bindBuiltin(const Node& node,
                                           const std::vector<std::string_view>& parameters) {
  std::vector<Object> arguments;
  for (const std::optional<Object>& argument : bind(node, parameters))
    arguments.push_back(argument.value_or(Object{None{}, out_.operation}));
  return arguments;
}

Object Evaluator::call(const Node& node) {
  const std::string_view name = node.token.text;
  const Object* variable = findVariable(name);
  if (!variable || !variable->is<Element>()) {
    const Globals& scope = frame_->inLibrary ? *globals_.library : globals_;
    if (const Globals::Callee* callee = scope.findFunction(name)) return inlineCall(node, *callee);
    if (const Builtin* builtin = builtinNamed(name))
      return builtin->apply(out_, builtin->op, bindBuiltin(node, builtin->parameters));
  }
  std::optional<Object> type = predefined(name, out_.session.options);
  if (!type || (variable && variable->is<Element>())) type = lookUp(node.token);
  const auto* element = type->as<Element>();
  if (!element)
    throw Error(fmt::format("'{}' is {}, not a function", name, out_.describe(*type)),
                node.token.location, type->is<Computed>() ? "index a tensor with [...]" : "");
  return cast(out_, *element, bindBuiltin(node, castParameters(*element)));
}

Object Evaluator::inlineCall(const Node& node, const Globals::Callee& callee) {
  if (callee.unusable) throw AlreadyReported();
  const Function& function = *callee.function;
  std::vector<std::string> marked;
  for (const Declaration& parameter : function.parameters)
    marked.push_back(std::string(parameter.name.text) + (parameter.defaultValue ? "?" : ""));
  auto arguments = bind(node, {marked.begin(), marked.end()});

  Frame frame{{}, frame_, visible(node.token), callee.inLibrary};
  const bool startsFusion =
      function.fused && !out_.fused && out_.session.options.numerics == Numerics::Strict;
  const size_t firstValue = out_.kernel().values.size();
  std::optional<Object> result;
  {
    const Override<Frame*> inCallee(frame_, &frame);
    const Location here = frame.callSite.location;
    const Override<Location> site(out_.callSite, here.file == 0 ? here : out_.callSite);
    const Override<bool> fusing(out_.fused, out_.fused || startsFusion);
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Declaration& parameter = function.parameters[i];
      Object argument = arguments[i] ? std::move(*arguments[i]) : evaluate(*parameter.defaultValue);
      frame.locals[parameter.name.text] = std::move(argument);
    }
    result = run(function.body);
  }
  if (!result || valuesIn(*result).empty())
    throw Error(fmt::format("the fn '{}' returns nothing", function.name.text),
                function.closingBrace, "end it with 'return' and a value");
  if (result->is<Poison>()) throw AlreadyReported();
  out_.operation = frame.callSite;
  return startsFusion ? rounded(*result, firstValue) : *result;
}

/// The one rounding of a `fused fn` under strict, for the values from `firstValue` on.
Object Evaluator::rounded(const Object& result, size_t firstValue) {
  if (const List* list = result.list(); list && !list->shape) {
    out_.session.budget.spendSteps(list->items.size(), out_.operation.location);
    std::vector<Object> items;
    for (const Object& item : list->items) items.push_back(rounded(item, firstValue));
    return {makeList(std::move(items), list->isTuple).data, result.source};
  }
  const auto* value = result.as<Computed>();
  if (!value || indexOf(value->id) < firstValue) return result;
  const Element element = out_.elementOf(value->id);
  if (!isStorageFloat(element)) return result;
  return {Computed{out_.emit(OpKind::Convert, {value->id}, {.element = element})}, result.source};
}

}  // namespace stc::frontend
