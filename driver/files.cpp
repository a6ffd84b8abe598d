#include "driver/files.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <list>
#include <random>

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ir/diagnostics.h"

namespace stc {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void failToWrite(const std::string& path, int code = errno) {
  throw Error(fmt::format("cannot write {}: {}",
                          path == "-" ? "to standard output" : "'" + path + "'",
                          std::strerror(code)));
}

/// Also under another name, like /dev/stdout, which may lead to a file that a shell appends to.
bool isStandardOutput(const std::string& path) {
  struct stat named = {}, output = {};
  return path == "-" || (stat(path.c_str(), &named) == 0 && fstat(STDOUT_FILENO, &output) == 0 &&
                         named.st_dev == output.st_dev && named.st_ino == output.st_ino);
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

}  // namespace

bool isStream(const std::string& path) {
  struct stat status = {};
  return isStandardOutput(path) || (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode));
}

bool isSamePath(const std::string& a, const std::string& b) {
  // Writing to a path that cannot be resolved will name the cause.
  std::error_code error;
  const fs::path first = fs::weakly_canonical(fs::absolute(a, error), error);
  return !error && first == fs::weakly_canonical(fs::absolute(b, error), error);
}

void flushStandardOutput() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout)) failToWrite("-");
}

void writeFiles(const std::vector<OutputFile>& files) {
  std::list<Replacement> replacements;
  for (const OutputFile& file : files)
    if (!isStream(file.path)) replacements.emplace_back(file).prepare();
  for (const OutputFile& file : files) {
    if (isStandardOutput(file.path)) {
      std::fwrite(file.contents.data(), 1, file.contents.size(), stdout);
      flushStandardOutput();
    } else if (isStream(file.path)) {
      writeAndClose(std::fopen(file.path.c_str(), "wb"), file);
    }
  }
  for (Replacement& replacement : replacements) replacement.commit();
}

}  // namespace stc
