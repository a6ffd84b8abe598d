#include "driver/messages.h"

#include <array>
#include <cstdio>

#include <nlohmann/json.hpp>

namespace stc {
namespace {

using Json = nlohmann::ordered_json;

MessageFormat chosen = MessageFormat::Text;

/// As the Language Server Protocol counts: from 0, and a line in units of UTF-16.
Json positionOf(const SourceFile& source, uint32_t line, size_t bytes) {
  const std::string_view before = source.line(line).substr(0, bytes);
  size_t units = bytes - before.size();
  for (const unsigned char byte : before) units += ((byte & 0xc0) != 0x80) + (byte >= 0xf0);
  return {{"line", line - 1}, {"character", units}};
}

std::string asJson(const Diagnostic& diagnostic, const SourceFile& program) {
  constexpr std::array kSeverities = {"error", "warning", "note"};
  const SourceFile& source = diagnostic.imported ? *diagnostic.imported : program;
  Json json = {{"file", nullptr},
               {"range", nullptr},
               {"severity", kSeverities[static_cast<int>(diagnostic.severity)]},
               {"code", diagnostic.code},
               {"message", diagnostic.message},
               {"fix", diagnostic.fix.empty() ? Json() : Json(diagnostic.fix)}};
  if (const Location at = diagnostic.location) {
    const size_t start = std::max(at.column, 1U) - 1;
    json["file"] = source.path;
    json["range"] = {{"start", positionOf(source, at.line, start)},
                     {"end", positionOf(source, at.line, start + at.length)}};
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

void setMessageFormat(MessageFormat format) { chosen = format; }

void print(const Diagnostic& diagnostic, const SourceFile& program) {
  const std::string text = (chosen == MessageFormat::Json ? asJson : render)(diagnostic, program);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace stc
