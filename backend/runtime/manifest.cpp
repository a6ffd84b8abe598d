// The manifest as JSON, and back.
#include "backend/runtime/manifest.h"

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "ir/expr_text.h"

namespace stc {
namespace {

using Json = nlohmann::ordered_json;
using ArgumentKind = Manifest::Argument::Kind;

/// The second has tensor maps.
constexpr int kPlainFormat = 1, kNewestFormat = 2;
constexpr std::array<std::string_view, 4> kRoles = {"input", "output", "inout", "workspace"};

template <class Range, class Function>
Json listOf(const Range& items, Function write) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(write(item));
  return list;
}

Json writeExpr(const Expr& expr) { return expr.str(); }

Json writeRequirement(const Requirement& requirement) {
  return {{"expr", requirement.condition.str()}, {"message", requirement.message}};
}

Json writeBuffer(const Manifest::Buffer& buffer) {
  Json json = {{"name", buffer.name},
               {"role", kRoles[static_cast<size_t>(buffer.role)]},
               {"type", nameOf(buffer.type.element)},
               {"shape", listOf(buffer.type.shape, writeExpr)}};
  if (!buffer.strides.empty()) json["strides"] = buffer.strides;
  json["bytes"] = buffer.bytes.str();
  json["align"] = buffer.align;
  return json;
}

Json writeScalar(const Manifest::Scalar& scalar) {
  return {{"name", scalar.name}, {"type", nameOf(scalar.type)}};
}

Json writeAxis(const TensorMap::Axis& axis) {
  return {{"extent", axis.extent.str()}, {"stride", axis.stride.str()}, {"box", axis.box}};
}

Json writeArgument(const Manifest::Argument& argument) {
  if (argument.kind == ArgumentKind::Map)
    return {{"tensor_map", argument.name}, {"axes", listOf(argument.map.axes, writeAxis)}};
  if (argument.kind == ArgumentKind::Buffer) return {{"buffer", argument.name}};
  if (argument.kind == ArgumentKind::Scalar)
    return {{"scalar", argument.name}, {"type", nameOf(argument.type)}};
  return {{"value", argument.value.str()}, {"type", nameOf(argument.type)}};
}

Json writeLaunch(const Manifest::Launch& launch) {
  Json json = {{"symbol", launch.symbol}};
  if (launch.when) json["when"] = launch.when->str();
  json["grid"] = listOf(launch.grid, writeExpr);
  if (launch.persistent > 0) json["persistent"] = launch.persistent;
  json["block"] = launch.block;
  json["dynamic_shared_bytes"] = launch.dynamicSharedBytes;
  json["args"] = listOf(launch.arguments, writeArgument);
  return json;
}

Json writeKernel(const Manifest::Kernel& kernel) {
  return {{"name", kernel.name},
          {"sizes", kernel.sizes},
          {"requires", listOf(kernel.requirements, writeRequirement)},
          {"parameters", kernel.parameters},
          {"buffers", listOf(kernel.buffers, writeBuffer)},
          {"scalars", listOf(kernel.scalars, writeScalar)},
          {"launches", listOf(kernel.launches, writeLaunch)}};
}

template <class Function>
auto readList(const Json& list, Function read) {
  std::vector<decltype(read(list))> items;
  for (const Json& item : list.get_ref<const Json::array_t&>()) items.push_back(read(item));
  return items;
}

template <class Parser>
auto readWhole(const Json& json, Parser parse) {
  const auto& whole = json.get_ref<const std::string&>();
  std::string_view rest = whole;
  auto parsed = parse(rest);
  if (!rest.empty()) throw Error(fmt::format("unexpected '{}' in '{}'", rest, whole));
  return parsed;
}

Expr readExpr(const Json& json) {
  return readWhole(json, [](std::string_view& text) { return parseExpr(text); });
}

Element readElement(const Json& json) {
  const auto& name = json.get_ref<const std::string&>();
  if (const auto element = elementNamed(name)) return *element;
  throw Error(fmt::format("unknown type '{}'", name));
}

Numerics readNumerics(const std::string& name) {
  for (const Numerics numerics : {Numerics::Promote, Numerics::Strict})
    if (name == nameOf(numerics)) return numerics;
  throw Error(fmt::format("unknown numerics '{}'", name));
}

Requirement readRequirement(const Json& json) {
  return {readWhole(json.at("expr"), parseCondition), json.at("message")};
}

Manifest::Buffer readBuffer(const Json& json) {
  const std::string role = json.at("role");
  const auto* found = std::ranges::find(kRoles, role);
  if (found == kRoles.end()) throw Error(fmt::format("unknown role '{}'", role));
  const int align = json.at("align");
  if (align < 1) throw Error(fmt::format("impossible alignment {}", align));
  // With bare inner braces, GCC 12 destroys their members twice if a later initializer throws.
  return {.name = json.at("name"),
          .role = static_cast<Manifest::Buffer::Role>(found - kRoles.begin()),
          .type = Type{readElement(json.at("type")), readList(json.at("shape"), readExpr)},
          .strides = json.value("strides", std::vector<std::string>()),
          .bytes = readExpr(json.at("bytes")),
          .align = align};
}

Manifest::Scalar readScalar(const Json& json) {
  return {json.at("name"), readElement(json.at("type"))};
}

TensorMap::Axis readAxis(const Json& json) {
  return {readExpr(json.at("extent")), readExpr(json.at("stride")), json.at("box")};
}

Manifest::Argument readArgument(const Json& json) {
  if (json.contains("tensor_map")) {
    const TensorMap map{readList(json.at("axes"), readAxis)};
    if (map.axes.empty() || map.axes.size() > TensorMap::kMostAxes)
      throw Error(fmt::format("a tensor map cannot have {} axes", map.axes.size()));
    return {.kind = ArgumentKind::Map, .name = json.at("tensor_map"), .map = map};
  }
  if (json.contains("buffer")) return {ArgumentKind::Buffer, json.at("buffer")};
  const Element type = readElement(json.at("type"));
  if (json.contains("scalar")) return {ArgumentKind::Scalar, json.at("scalar"), type};
  return {ArgumentKind::Value, "", type, readExpr(json.at("value"))};
}

Manifest::Launch readLaunch(const Json& json) {
  const Json& grid = json.at("grid");
  Manifest::Launch launch = {
      .symbol = json.at("symbol"),
      .grid = std::array{readExpr(grid.at(0)), readExpr(grid.at(1)), readExpr(grid.at(2))},
      .block = json.at("block"),
      .dynamicSharedBytes = json.at("dynamic_shared_bytes"),
      .arguments = readList(json.at("args"), readArgument),
      .persistent = json.value("persistent", 0)};
  if (json.contains("when")) launch.when = readWhole(json.at("when"), parseCondition);
  return launch;
}

Manifest::Kernel readKernel(const Json& json) {
  return {.name = json.at("name"),
          .sizes = json.at("sizes"),
          .requirements = readList(json.at("requires"), readRequirement),
          .parameters = json.at("parameters"),
          .buffers = readList(json.at("buffers"), readBuffer),
          .scalars = readList(json.at("scalars"), readScalar),
          .launches = readList(json.at("launches"), readLaunch)};
}

int formatOf(const Manifest& manifest) {
  for (const Manifest::Kernel& kernel : manifest.kernels)
    for (const Manifest::Launch& launch : kernel.launches)
      if (std::ranges::count(launch.arguments, ArgumentKind::Map, &Manifest::Argument::kind))
        return kNewestFormat;
  return kPlainFormat;
}

}  // namespace

std::string toJson(const Manifest& manifest) {
  const Json json = {{"format", formatOf(manifest)},
                     {"target", manifest.target},
                     {"numerics", nameOf(manifest.numerics)},
                     {"kernels", listOf(manifest.kernels, writeKernel)}};
  return json.dump(2) + "\n";
}

Manifest parseManifest(std::string_view text) {
  try {
    const Json json = Json::parse(text);
    if (json.at("format") != kPlainFormat && json.at("format") != kNewestFormat)
      throw Error(fmt::format("it has format {}, and this stc reads formats {} and {}",
                              json.at("format").dump(), kPlainFormat, kNewestFormat));
    return {json.at("target"), readNumerics(json.at("numerics")),
            readList(json.at("kernels"), readKernel)};
  } catch (const Json::exception& error) {
    throw Error(fmt::format("bad manifest: {}", error.what()));
  } catch (const Error& error) {
    throw Error(fmt::format("bad manifest: {}", error.what()));
  }
}

}  // namespace stc
