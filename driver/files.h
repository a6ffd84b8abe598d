// Writes output whole or not at all.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stc {

struct OutputFile {
  /// `-` is standard output.
  std::string path;
  std::string_view contents;
};

/// Throws Error, and then every old file is intact.
void writeFiles(const std::vector<OutputFile>& files);

/// Whether the path is standard output, a device or a pipe: something to write to, not to replace.
bool isStream(const std::string& path);

/// Whether the two lead to one place, where there need be no file yet.
bool isSamePath(const std::string& a, const std::string& b);

/// Throws Error if anything that was printed has been lost.
void flushStandardOutput();

}  // namespace stc
