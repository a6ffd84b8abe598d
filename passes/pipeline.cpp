#include "passes/pipeline.h"

#include <algorithm>

#include <fmt/core.h>

#include "ir/verifier.h"
#include "ir/wording.h"
#include "passes/passes.h"

namespace stc {
namespace {

using Names = std::vector<std::string_view>;

constexpr std::string_view kPromote = "promote-storage-types";

Pass promotion(const std::set<Element>& types) {
  return {kPromote, [types](Kernel kernel, Numerics numerics) {
            return promoteStorageTypes(std::move(kernel), numerics, types);
          }};
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

/// Splits at the commas that are outside braces.
Names split(std::string_view text) {
  Names items;
  int depth = 0;
  size_t start = 0;
  for (size_t i = 0; i <= text.size(); ++i) {
    if (i == text.size() || (text[i] == ',' && depth == 0)) {
      items.push_back(trimmed(text.substr(start, i - start)));
      start = i + 1;
    } else {
      depth += (text[i] == '{') - (text[i] == '}');
    }
  }
  return items;
}

/// The row of `table` that has this name, among those that `allows`.
template <class Table, class Allows>
auto rowNamed(const Table& table, std::string_view name, std::string_view what, Allows allows) {
  Names names;
  for (const auto& row : table) {
    if (!allows(row)) continue;
    if (row.name == name) return row;
    names.push_back(row.name);
  }
  throw Error(unknownName(name, what, names));
}

Pass parsePass(std::string_view text) {
  const size_t brace = std::min(text.find('{'), text.size());
  Pass pass = rowNamed(standardPipeline(), trimmed(text.substr(0, brace)), "pass",
                       [](const Pass&) { return true; });
  if (brace == text.size()) return pass;
  if (!text.ends_with('}')) throw Error(fmt::format("expected '}}' at the end of '{}'", text));
  const std::string_view options = trimmed(text.substr(brace + 1, text.size() - brace - 2));
  if (options.empty()) return pass;

  constexpr std::string_view kTypes = "types=";
  if (pass.name != kPromote) throw Error(fmt::format("{} has no options", pass.name));
  if (!options.starts_with(kTypes))
    throw Error(fmt::format("{} takes 'types=TYPE,TYPE', not '{}'", pass.name, options));
  std::set<Element> types;
  for (const std::string_view name : split(options.substr(kTypes.size())))
    types.insert(rowNamed(allFormats(), name, "storage float", [](const Format& format) {
                   return isStorageFloat(format.element);
                 }).element);
  return promotion(types);
}

}  // namespace

Module Pass::run(Module module) const {
  for (Kernel& kernel : module.kernels) kernel = transform(std::move(kernel), module.numerics);
  module.projected |= projects;
  ensureValid(module, name);
  return module;
}

std::vector<Pass> standardPipeline() {
  std::set<Element> storageFloats;
  for (const Format& format : allFormats())
    if (isStorageFloat(format.element)) storageFloats.insert(format.element);
  return {
      promotion(storageFloats),
      // Promotion has made every rounding a convert, so all of them are in sight.
      {"eliminate-converts", eliminateConverts},
      // After that, so that it folds only the casts that stay.
      {"propagate-constants", propagateConstants},
      // Last, since the others reason about formats, which it turns into integers.
      {"project-small-floats", projectSmallFloats, /*projects=*/true},
  };
}

std::vector<Pass> parsePipeline(std::string_view text) {
  std::vector<Pass> passes;
  for (const std::string_view item : split(text))
    if (!item.empty()) passes.push_back(parsePass(item));
  return passes;
}

Pass parseTruncateFloat(std::string_view text) {
  const size_t colon = text.find(':');
  const Element type =
      rowNamed(allFormats(), text.substr(0, colon), "--truncate-float type",
               [](const Format& format) { return isFloat(format.element) && format.bits == 16; })
          .element;
  const auto promotes = [](const OpInfo& info) { return (info.attributes & kStorage) != 0; };
  std::set<OpKind> kinds;
  if (colon == std::string_view::npos) {
    for (const OpInfo& info : allOps())
      if (promotes(info)) kinds.insert(info.kind);
  } else {
    for (const std::string_view name : split(text.substr(colon + 1)))
      kinds.insert(rowNamed(allOps(), name, "--truncate-float op", [&](const OpInfo& info) {
                     return promotes(info) || info.kind == OpKind::MatMul;
                   }).kind);
  }
  return {"truncate-float", [type, kinds](Kernel kernel, Numerics numerics) {
            return truncateFloat(std::move(kernel), numerics, type, kinds);
          }};
}

}  // namespace stc
