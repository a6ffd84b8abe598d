// The table of builtins, and those that only make a value or ask about one.
#include "frontend/builtins.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "frontend/arguments.h"
#include "frontend/coercion.h"

namespace stc::frontend {
namespace {

using enum OpKind;

Object iota(Emitter& out, OpKind op, Arguments arguments) {
  const Expr length = dimensionOf(out, arguments[0]);
  out.requireAtMost(length, int64_t{1} << 31,
                    fmt::format("'iota' gives i32, so {} must be at most 2^31", length.str()));
  return objectOf(out.emit(op, {}, {.element = Element::I32, .shape = {length}}));
}

Object full(Emitter& out, OpKind op, Arguments arguments) {
  return broadcast(out, op, std::array{arguments[1], arguments[0]});
}

Object load(Emitter& out, OpKind op, Arguments arguments) {
  for (const Object& argument : arguments)
    if (!argument.is<std::string_view>())
      throw wrongKind(out, argument, "an argument of 'load'", "a string in quotes");
  const std::string_view path = *arguments[0].as<std::string_view>();
  const std::string_view key = *arguments[1].as<std::string_view>();
  const std::string file = out.session.sources.resolve(path, out.operation.location);
  auto& tensor = out.session.loaded[{file, key}];
  if (!tensor) {
    tensor = std::make_shared<const Tensor>(out.session.options.load(file, std::string(key)));
    out.session.budget.spendConstantBytes(tensor->bytes.size(), out.operation.location);
  }
  return objectOf(out.emit(op, {}, {.constant = tensor}));
}

Object shape(Emitter& out, OpKind, Arguments arguments) {
  const Shape dimensions = out.shapeOf(tensorOf(out, arguments[0]));
  if (!arguments[1].is<None>()) return {dimensions[axisOf(out, arguments[1], dimensions.size())]};
  std::vector<Object> items;
  for (const Expr& dimension : dimensions) items.push_back({dimension, out.operation});
  return makeList(std::move(items));
}

Object size(Emitter& out, OpKind, Arguments arguments) {
  const Shape dimensions = out.shapeOf(tensorOf(out, arguments[0]));
  Expr count = 1;
  for (const int axis : axesOf(out, arguments[1], dimensions.size()))
    count = count * dimensions[axis];
  return {count};
}

/// For the library's `searchsorted`, which has no other way to refuse an argument.
Object requireTable(Emitter& out, OpKind, Arguments arguments) {
  const ValueId value = tensorOf(out, arguments[0]);
  if (out.rankOf(value) != 1)
    throw out.error(
        fmt::format("the table to search must have one axis, but is {}", out.typeOf(value).str()));
  return objectOf(value);
}

/// The same for `sort`.
Object requireDirection(Emitter& out, OpKind, Arguments arguments) {
  return {flagOf(out, arguments[0], "'descending'", false)};
}

Object typeOf(Emitter& out, OpKind, Arguments arguments) {
  return {naturalElement(out, arguments[0])};
}

Object largestValue(Emitter& out, OpKind, Arguments arguments) {
  const Element element = elementTypeOf(out, arguments[0]);
  if (isBlock(element))
    throw errorAt(arguments[0],
                  fmt::format("the largest value of {} depends on its scale", nameOf(element)),
                  fmt::format("ask for that of its elements: max_value({})",
                              nameOf(formatOf(element).blockElement)));
  if (isFloat(element)) return {maxValue(element)};
  return {Expr(decodeInteger(element, encode(element, INFINITY)))};
}

std::vector<Builtin> makeTable() {
  // clang-format off
  std::vector<Builtin> table = {
    {"pow",             {"x", "y"},                             pointwise,     Pow},
    {"minimum",         {"a", "b"},                             pointwise,     Minimum},
    {"maximum",         {"a", "b"},                             pointwise,     Maximum},
    {"fma",             {"a", "b", "c"},                        pointwise,     Fma},
    {"where",           {"condition", "a", "b"},                pointwise,     Where},
    {"ceil_div",        {"n", "divisor"},                       ceilDivide,    FloorDiv},
    {"cumsum",          {"x", "axis?"},                         cumSum,        CumSum},
    {"topk",            {"x", "k"},                             topK,          TopK},
    {"attend",          {"s", "v"},                             attend,        Attend},
    {"bitcast",         {"x", "type"},                          bitcast,       Bitcast},
    {"elements",        {"b"},                                  blockPart,     Elements},
    {"scales",          {"b"},                                  blockPart,     Scales},
    {"from_blocks",     {"elements", "scales", "block?"},       fromBlocks},
    {"reshape",         {"x", "shape"},                         reshape,       Reshape},
    {"transpose",       {"x", "axes?"},                         transpose,     Transpose},
    {"broadcast",       {"x", "shape"},                         broadcast,     Broadcast},
    {"concat",          {"tensors", "axis?"},                   concat,        Concat},
    {"pad",             {"x", "shape", "value?"},               pad,           Pad},
    {"gather",          {"x", "indices", "axis?", "fill?"},     gather,        Gather},
    {"scatter",         {"dest", "indices", "values", "axis?"}, scatter,       Scatter},
    {"scatter_add",     {"dest", "indices", "values", "axis?"}, scatterAdd,    ScatterAdd},
    {"take_along_axis", {"x", "indices", "axis?"},              takeAlongAxis, TakeAlongAxis},
    {"iota",            {"n"},                                  iota,          Iota},
    {"full",            {"shape", "value"},                     full,          Broadcast},
    {"load",            {"path", "key"},                        load,          OpKind::Constant},
    {"shape",           {"x", "axis?"},                         shape},
    {"size",            {"x", "axis?"},                         size},
    {"type_of",         {"x"},                                  typeOf},
    {"max_value",       {"type"},                               largestValue},
    {"_table",          {"x"},                                  requireTable},
    {"_direction",      {"descending"},                         requireDirection},
  };
  // clang-format on
  for (const OpKind op : {Abs, Sqrt, Reciprocal, Rsqrt, Exp, Exp2, Log, Log2, Sin, Cos, Tanh, Erf,
                          Sigmoid, Floor, Ceil, Round, IsNan})
    table.push_back({infoOf(op).name, {"x"}, pointwise, op});
  for (const OpKind op : {Sum, Max, Min, ArgMax, ArgMin})
    table.push_back({infoOf(op).name, {"x", "axis?", "keepdims?"}, reduce, op});
  return table;
}

}  // namespace

std::span<const Builtin> allBuiltins() {
  static const std::vector<Builtin> table = makeTable();
  return table;
}

const Builtin* builtinNamed(std::string_view name) {
  const auto found = std::ranges::find(allBuiltins(), name, &Builtin::name);
  return found == allBuiltins().end() ? nullptr : &*found;
}

const std::map<std::string_view, Object>& predefinedNames() {
  static const auto names = [] {
    std::map<std::string_view, Object> table = {
        {"true", {true}},       {"false", {false}}, {"inf", {double{INFINITY}}},
        {"nan", {double{NAN}}}, {"None", {None{}}}, {"fp8", {Element::F8E4M3FN}}};
    for (const Format& format : allFormats())
      if (format.element != Element::U6) table[format.name] = {format.element};
    for (const std::string_view word : kScaleRuleNames) table[word] = {word};
    for (const std::string_view word : kRoundingNames) table[word] = {word};
    return table;
  }();
  return names;
}

std::optional<Object> predefined(std::string_view name, const FrontendOptions& options) {
  if (name == "fp8") return Object{options.fp8};
  const auto found = predefinedNames().find(name);
  return found == predefinedNames().end() ? std::nullopt : std::optional(found->second);
}

}  // namespace stc::frontend
