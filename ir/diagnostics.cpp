#include "ir/diagnostics.h"

#include <algorithm>
#include <array>
#include <functional>

#include <fmt/core.h>

namespace stc {
namespace {

bool continuesCharacter(char byte) { return (byte & 0xc0) == 0x80; }

/// Keeps the line's tabs and counts characters, so that the caret lands right in any terminal.
std::string underline(std::string_view line, Location location) {
  const size_t start = std::min<size_t>(std::max(location.column, 1U) - 1, line.size());
  std::string marks;
  for (const char byte : line.substr(0, start))
    if (!continuesCharacter(byte)) marks += byte == '\t' ? '\t' : ' ';
  const auto width =
      std::ranges::count_if(line.substr(start, location.length), std::not_fn(continuesCharacter));
  return marks + '^' + std::string(std::max<size_t>(width, 1) - 1, '~');
}

}  // namespace

SourceFile SourceFile::normalized(std::string path, std::string text) {
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  size_t kept = 0;
  for (size_t i = 0; i < text.size(); ++i)
    if (text[i] != '\r' || text[i + 1] != '\n') text[kept++] = text[i] == '\r' ? '\n' : text[i];
  text.resize(kept);
  return {std::move(path), std::move(text)};
}

std::string_view SourceFile::line(uint32_t number) const {
  std::string_view rest = text;
  for (; number > 1; --number) {
    const size_t end = rest.find('\n');
    if (end == std::string_view::npos) return {};
    rest.remove_prefix(end + 1);
  }
  return rest.substr(0, rest.find('\n'));
}

std::string render(const Diagnostic& diagnostic, const SourceFile& program) {
  const SourceFile& source = diagnostic.imported ? *diagnostic.imported : program;
  constexpr std::array kSeverities = {"error", "warning", "note"};
  const Location at = diagnostic.location;
  const std::string place = at ? fmt::format("{}:{}:{}", source.path, at.line, at.column) : "stc";
  std::string text =
      fmt::format("{}: {}: {}\n", place, kSeverities[static_cast<int>(diagnostic.severity)],
                  diagnostic.message);
  // A generated file may be one enormous line, which would bury the message.
  constexpr size_t kLongestQuotedLine = 400;
  const std::string_view line = at ? source.line(at.line) : "";
  if (!line.empty() && line.size() <= kLongestQuotedLine)
    text += fmt::format("{}\n{}\n", line, underline(line, at));
  if (!diagnostic.fix.empty()) text += fmt::format("fix: {}\n", diagnostic.fix);
  return text;
}

Error::Error(std::string message, Location location, std::string fix)
    : Error(
          std::vector{Diagnostic{Severity::Error, location, std::move(message), std::move(fix)}}) {}

Error::Error(std::vector<Diagnostic> diagnostics)
    : std::runtime_error(diagnostics.at(0).message), diagnostics_(std::move(diagnostics)) {}

InternalError::InternalError(std::string_view message, std::source_location where)
    : std::logic_error([&] {
        const std::string_view path = where.file_name();
        return fmt::format("{} ({}:{})", message, path.substr(path.rfind('/') + 1), where.line());
      }()) {}

}  // namespace stc
