#include "driver/files.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <list>
#include <optional>
#include <random>

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/interrupts.h"
#include "driver/options.h"
#include "ir/diagnostics.h"

namespace stc {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void failToWrite(const std::string& path, int code = errno) {
  throw Error(fmt::format("cannot write {}: {}",
                          path == "-" ? "to standard output" : "'" + path + "'",
                          std::strerror(code)));
}

/// The same under all of a file's names.
using Identity = std::pair<dev_t, ino_t>;

/// `-` is standard output.
std::optional<Identity> identityOf(const std::string& output) {
  struct stat status = {};
  if ((output == "-" ? fstat(STDOUT_FILENO, &status) : stat(output.c_str(), &status)) != 0)
    return std::nullopt;
  return Identity(status.st_dev, status.st_ino);
}

/// Also under another name, like /dev/stdout, which may lead to a file that a shell appends to.
bool isStandardOutput(const std::string& path) {
  const auto identity = identityOf(path);
  return path == "-" || (identity && identity == identityOf("-"));
}

struct Input {
  /// Empty for standard input.
  std::string path;
  InputKind kind;
  /// Absent for a terminal, a pipe and the like, of which writing loses nothing.
  std::optional<Identity> identity;
};

/// One list for the process, so that no command can leave out a file that it has read.
std::vector<Input> inputs;

void protect(Input input, const struct stat& status) {
  if (S_ISREG(status.st_mode)) input.identity = Identity(status.st_dev, status.st_ino);
  // Any command may print.
  if (input.identity && input.identity == identityOf("-"))
    throw UsageError(fmt::format("standard output is the input '{}'; redirect it to another file",
                                 input.path.empty() ? "<stdin>" : input.path));
  inputs.push_back(std::move(input));
}

void writeAndClose(std::FILE* stream, const OutputFile& file) {
  if (!stream) failToWrite(file.path);
  const size_t written = std::fwrite(file.contents.data(), 1, file.contents.size(), stream);
  if (std::fclose(stream) != 0 || written != file.contents.size()) failToWrite(file.path);
}

/// The end of a chain of symbolic links, which need not exist yet.
fs::path linkTarget(const std::string& path) {
  constexpr int kMostLinks = 40;
  fs::path target = path;
  std::error_code notALink;
  for (int links = 0; links < kMostLinks; ++links) {
    const fs::path next = fs::read_symlink(target, notALink);
    if (notALink) return target;
    target = target.parent_path() / next;
  }
  failToWrite(path, ELOOP);
}

/// A file's new contents, kept beside it until `commit`.
class Replacement {
 public:
  explicit Replacement(const OutputFile& file)
      : file_(file),
        target_(linkTarget(file.path)),
        temporary_(target_.parent_path() / fmt::format(".stc-{:08x}", std::random_device()())) {}
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() {
    if (pending_) unlink(temporary_.c_str());
  }

  void prepare() {
    struct stat old = {};
    const bool exists = stat(target_.c_str(), &old) == 0;
    if (exists ? access(target_.c_str(), W_OK) != 0 : errno != ENOENT) failToWrite(file_.path);
    std::FILE* stream = std::fopen(temporary_.c_str(), "wbx");
    pending_ = stream != nullptr;
    writeAndClose(stream, file_);
    if (exists && chmod(temporary_.c_str(), old.st_mode & ACCESSPERMS) != 0)
      failToWrite(file_.path);
  }

  void commit() {
    if (std::rename(temporary_.c_str(), target_.c_str()) != 0) failToWrite(file_.path);
    pending_ = false;
  }

 private:
  const OutputFile& file_;
  fs::path target_, temporary_;
  bool pending_ = false;
};

/// Whether another process has replaced it since we wrote it.
bool wasReplaced(const OutputFile& file) {
  std::ifstream stream(file.path, std::ios::binary);
  return stream && std::string(std::istreambuf_iterator<char>(stream), {}) != file.contents;
}

void replace(const std::vector<OutputFile>& files) {
  const DeferredInterrupts interrupts;
  std::list<Replacement> replacements;
  for (const OutputFile& file : files) replacements.emplace_back(file).prepare();
  if (DeferredInterrupts::isPending()) return;
  for (Replacement& replacement : replacements) replacement.commit();
}

/// Files are renamed one at a time, so two processes can leave some of each. The one that renames
/// last sees that, and starts again. A lock would need a file to leave behind, or the folder, which
/// a caller may hold.
void replaceTogether(const std::vector<OutputFile>& files) {
  constexpr int kMostAttempts = 100;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    replace(files);
    if (files.size() < 2 || std::ranges::none_of(files, wasReplaced)) return;
  }
  throw Error(fmt::format("cannot write '{}': another process keeps replacing it", files[0].path));
}

}  // namespace

void protectInput(const std::string& path, InputKind kind) {
  struct stat status = {};
  if (stat(path.c_str(), &status) == 0) protect({path, kind}, status);
}

void protectStandardInput() {
  struct stat status = {};
  if (fstat(STDIN_FILENO, &status) == 0) protect({"", InputKind::Program}, status);
}

std::set<std::string> inputPaths(InputKind kind) {
  std::set<std::string> paths;
  for (const Input& input : inputs)
    if (input.kind == kind && !input.path.empty()) paths.insert(input.path);
  return paths;
}

void refuseToOverwrite(const OutputFile& file) {
  const auto identity = identityOf(file.path);
  for (const Input& input : inputs)
    if (identity && input.identity == identity &&
        !(file.updatesArgument && input.kind == InputKind::Argument))
      throw UsageError(fmt::format("'{}' is the input; name another output with -o", file.path));
}

bool isStream(const std::string& path) {
  struct stat status = {};
  return isStandardOutput(path) || (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode));
}

bool isSameFile(const std::string& a, const std::string& b) {
  // Writing to a path that cannot be resolved will name the cause.
  std::error_code error;
  const fs::path first = fs::weakly_canonical(fs::absolute(linkTarget(a), error), error);
  return !error && first == fs::weakly_canonical(fs::absolute(linkTarget(b), error), error);
}

void flushStandardOutput() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout)) failToWrite("-");
}

void writeFiles(const std::vector<OutputFile>& files) {
  std::vector<OutputFile> replaced;
  for (const OutputFile& file : files) {
    refuseToOverwrite(file);
    if (isStream(file.path)) continue;
    for (const OutputFile& earlier : replaced)
      if (isSameFile(earlier.path, file.path))
        throw UsageError(
            fmt::format("the outputs '{}' and '{}' are one file", earlier.path, file.path));
    replaced.push_back(file);
  }
  // Streams go first: one may fail, or wait for its reader until the user interrupts.
  for (const OutputFile& file : files) {
    if (isStandardOutput(file.path)) {
      std::fwrite(file.contents.data(), 1, file.contents.size(), stdout);
      flushStandardOutput();
    } else if (isStream(file.path)) {
      writeAndClose(std::fopen(file.path.c_str(), "wb"), file);
    }
  }
  replaceTogether(replaced);
}

}  // namespace stc
