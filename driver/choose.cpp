#include "driver/choose.h"

#include <algorithm>
#include <sstream>

#include <fmt/ranges.h>

#include "driver/program.h"
#include "ir/wording.h"

namespace stc {
namespace {

using Names = std::vector<std::string_view>;

/// Calls `visit(name, member, names of its values in order)` for each choice.
template <typename AnyChoices, typename Visit>
void forEachChoice(AnyChoices& choices, Visit visit) {
  visit("subnormals", choices.subnormals, Names{"keep", "flush"});
  visit("order", choices.order, Names{"fixed", "free"});
  visit("loads", choices.loads, Names{"tma", "threads", "direct"});
  visit("pipeline", choices.pipeline, Names{"persistent", "producer", "uniform"});
  visit("tile_rows", choices.tileRows, Names{"auto", "16", "32", "64", "128", "256"});
  visit("tile_columns", choices.tileColumns, Names{"auto", "16", "32", "64", "128", "256"});
  visit("stages", choices.stages, Names{"auto", "1", "2", "3", "4"});
}

template <typename Enum>
void set(Enum& member, const Names& /*values*/, size_t position) {
  member = static_cast<Enum>(position);
}

void set(std::optional<int>& member, const Names& values, size_t position) {
  member = position == 0 ? std::nullopt : std::optional(std::stoi(std::string(values[position])));
}

template <typename Enum>
std::string spell(Enum member, const Names& values) {
  return std::string(values[static_cast<size_t>(member)]);
}

std::string spell(std::optional<int> member, const Names& values) {
  return member ? std::to_string(*member) : std::string(values[0]);
}

/// By name.
std::map<std::string_view, std::string> valuesOf(const Choices& choices) {
  std::map<std::string_view, std::string> all;
  forEachChoice(choices, [&](std::string_view name, auto member, const Names& values) {
    all[name] = spell(member, values);
  });
  return all;
}

std::vector<Choices> withEach(const Choices& given, const Names& varied) {
  std::vector<Choices> all = {given};
  forEachChoice(given, [&](std::string_view name, auto member, const Names& values) {
    if (!std::ranges::count(varied, name) || spell(member, values) != values[0]) return;
    for (const Choices& base : std::vector(all))
      for (const std::string_view value : std::span(values).subspan(1))
        choose(all.emplace_back(base), fmt::format("{}={}", name, value));
  });
  return all;
}

void chooseFromFile(Choices& choices, const std::string& path) {
  std::istringstream lines(readSource({.file = path}).text);
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    line.resize(std::min(line.find('#'), line.size()));
    std::erase_if(line, [](unsigned char c) { return std::isspace(c); });
    try {
      if (line.starts_with('@')) throw UsageError("a file of choices cannot name another");
      if (!line.empty()) choose(choices, line);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}:{}: {}", path, number, error.what()));
    }
  }
}

}  // namespace

void choose(Choices& choices, std::string_view text) {
  if (text.starts_with('@')) return chooseFromFile(choices, std::string(text.substr(1)));
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos || equals == 0 || equals + 1 == text.size())
    throw UsageError(fmt::format("--choose needs NAME=VALUE or @FILE, not '{}'", text));
  const std::string_view wanted = text.substr(0, equals), value = text.substr(equals + 1);
  Names names;
  forEachChoice(choices, [&](std::string_view name, auto& member, Names values) {
    names.push_back(name);
    if (name != wanted) return;
    const auto found = std::ranges::find(values, value);
    if (found == values.end())
      throw UsageError(unknownName(value, fmt::format("--choose {}", name), values));
    set(member, values, found - values.begin());
  });
  if (!std::ranges::count(names, wanted)) throw UsageError(unknownName(wanted, "--choose", names));
}

std::string choicesFile(const Choices& choices) {
  const auto defaults = valuesOf({});
  std::string text;
  for (const auto& [name, value] : valuesOf(choices))
    if (value != defaults.at(name)) text += fmt::format("{}={}\n", name, value);
  return text;
}

std::vector<Choices> withEachTile(const Choices& given) {
  return withEach(given, {"tile_rows", "tile_columns"});
}

std::vector<Choices> withEachPipeline(const Choices& given) {
  return withEach(given, {"stages", "loads", "pipeline"});
}

std::string listChoices(const Choices& choices, std::string_view indent) {
  std::string text;
  forEachChoice(choices, [&](std::string_view name, auto member, Names values) {
    const std::string value = spell(member, values);
    std::erase(values, value);
    text += fmt::format("{}{:15}{} (or {})\n", indent, name, value, fmt::join(values, ", "));
  });
  return text;
}

}  // namespace stc
