// A program's text and that of its imports, which the syntax tree points into.
#pragma once

#include <memory>
#include <set>
#include <vector>

#include "frontend/frontend.h"

namespace stc::frontend {

class Sources {
 public:
  Sources(const SourceFile& program, const FrontendOptions& options);

  /// A path that is written at `place`, as the program's own folder sees it.
  std::string resolve(std::string_view path, Location place) const;
  /// Reads the file that an `import` names, and returns its number. Nothing, if it has one already.
  /// Throws Error.
  std::optional<uint32_t> import(std::string_view path, Location place);
  std::string_view textOf(uint32_t file) const { return imports_.at(file - 1).source->text; }
  /// The place itself if it is in the program, and otherwise the program's `import` that led there.
  Location inProgram(Location place) const;
  /// Says which file each diagnostic is about.
  Error located(const Error& error) const;

 private:
  struct Import {
    std::string path;
    std::shared_ptr<const SourceFile> source;
    Location place;
  };

  const FrontendOptions& options_;
  std::vector<Import> imports_;
  std::set<std::string> known_;
  size_t bytes_;
};

}  // namespace stc::frontend
