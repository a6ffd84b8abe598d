// Ninja and CMake know only some of make's escapes. They take a name with any other for a missing
// file, and then rebuild every time, which is the safe way to be wrong.
// python/stc/_program.py reads these rules back.
#include "driver/depfile.h"

#include <cctype>

#include <fmt/core.h>

#include "ir/diagnostics.h"

namespace stc {
namespace {

enum class Side : uint8_t { Target, Prerequisite };

std::string escaped(const std::string& path, Side side) {
  if (path.find('\n') != std::string::npos)
    throw Error(fmt::format("a depfile cannot name '{}', which has a line break", path));
  const std::string_view quotable = side == Side::Target ? " \t#:[%" : " \t#:[|";
  std::string text;
  // Backslashes stand for themselves, except before a character that one would quote.
  size_t backslashes = 0;
  unsigned char previous = 0;
  for (const char c : path) {
    if (quotable.find(c) != std::string_view::npos)
      text.append(backslashes + 1, '\\') += c;
    else if (c == ';')  // make looks for it before it expands the line, and again afterwards.
      text.append(backslashes, '\\') += "$(strip \\;)";
    else if (c == '=' && (side == Side::Target || !std::isalnum(previous)))
      text += "$(strip =)";  // No backslash keeps the line from being an assignment.
    else
      text.append(c == '$' ? 2 : 1, c);
    backslashes = c == '\\' ? backslashes + 1 : 0;
    previous = c;
  }
  return text.append(backslashes, '\\');
}

}  // namespace

std::string makeRule(const std::string& output, const std::set<std::string>& inputs) {
  std::string rule = escaped(output, Side::Target) + ":";
  // To make, `out: lr=3/k.st` sets a variable. After another word it is a name, as it is to Ninja.
  if (!inputs.empty() && inputs.begin()->find('=') != std::string::npos) rule += " /dev/null";
  for (const std::string& input : inputs) rule += " \\\n  " + escaped(input, Side::Prerequisite);
  return rule + "\n";
}

}  // namespace stc
