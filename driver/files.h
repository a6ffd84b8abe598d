// Writes output whole or not at all, and never over a file that the command has read.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace stc {

enum class InputKind : uint8_t {
  Program,   ///< The source, or a file that it imports or loads.
  Argument,  ///< Of `--input`.
};

/// Whatever reads a file calls one of these. Throws UsageError if standard output leads to that
/// file.
void protectInput(const std::string& path, InputKind kind);
void protectStandardInput();

/// The protected files of that kind, by the names that they were read under.
std::set<std::string> inputPaths(InputKind kind);

struct OutputFile {
  /// `-` is standard output.
  std::string path;
  std::string_view contents;
  /// It is the next version of an Argument, and may take its place.
  bool updatesArgument = false;
};

/// Throws UsageError if writing the file would lose an input. `writeFiles` does this too; a command
/// calls it to fail before long work.
void refuseToOverwrite(const OutputFile& file);

/// Throws Error or UsageError, and then every old file is intact. Of several processes that write
/// the same files at once, one has written them all in the end.
void writeFiles(const std::vector<OutputFile>& files);

/// Whether the path is standard output, a device or a pipe: something to write to, not to replace.
bool isStream(const std::string& path);

/// Whether the two lead to one file, which need not exist yet.
bool isSameFile(const std::string& a, const std::string& b);

/// Throws Error if anything that was printed has been lost.
void flushStandardOutput();

}  // namespace stc
