// Source locations, and the two ways in which stc fails: the user's error and our own.
#pragma once

#include <cstdint>
#include <memory>
#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace stc {

/// A range within one line. Lines and columns count from 1, columns in bytes; line 0 is nowhere.
struct Location {
  uint32_t line = 0;
  uint32_t column = 0;
  uint32_t length = 1;
  /// Only in the frontend: 0 for the program, and then its imports in turn.
  uint32_t file = 0;

  explicit operator bool() const { return line != 0; }
  auto operator<=>(const Location&) const = default;
};

struct SourceFile {
  std::string path;
  std::string text;

  /// Drops a byte-order mark and turns CRLF into LF, so that neither can change a result.
  static SourceFile normalized(std::string path, std::string text);
  /// Without its newline; empty past the end.
  std::string_view line(uint32_t number) const;
};

enum class Severity { Error, Warning, Note };

struct Diagnostic {
  Severity severity = Severity::Error;
  Location location;
  std::string message;
  std::string fix;
  /// The imported file that `location` is in; null for the program itself.
  std::shared_ptr<const SourceFile> imported;
  /// Its kind, for programs to go by. docs/editors.md lists them.
  std::string_view code = "other";
};

/// `file:line:column: error: message`, the line with a caret if the source has it, and the fix.
std::string render(const Diagnostic& diagnostic, const SourceFile& program);

/// Something is wrong with the user's program or data: exit status 1.
class Error : public std::runtime_error {
 public:
  explicit Error(std::string message, Location location = {}, std::string fix = {});
  explicit Error(std::vector<Diagnostic> diagnostics);

  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

 private:
  std::vector<Diagnostic> diagnostics_;
};

/// A bug in stc: exit status 70.
class InternalError : public std::logic_error {
 public:
  explicit InternalError(std::string_view message,
                         std::source_location where = std::source_location::current());
};

/// An assertion that stays in release builds.
inline void ensure(bool holds, std::string_view claim,
                   std::source_location where = std::source_location::current()) {
  if (!holds) throw InternalError(claim, where);
}

}  // namespace stc
