#include "frontend/sources.h"

#include <filesystem>

#include <fmt/core.h>

#include "ir/limits.h"

namespace stc::frontend {
namespace {

/// The same for every way of naming one file.
std::string identityOf(const std::string& path) {
  std::error_code error;
  const std::string canonical = std::filesystem::weakly_canonical(path, error);
  return error ? path : canonical;
}

}  // namespace

Sources::Sources(const SourceFile& program, const FrontendOptions& options)
    : options_(options), known_{identityOf(program.path)}, bytes_(program.text.size()) {}

std::string Sources::resolve(std::string_view path, Location place) const {
  if (place.file == 0) return std::string(path);
  return std::filesystem::path(imports_.at(place.file - 1).path).parent_path() / path;
}

std::optional<uint32_t> Sources::import(std::string_view path, Location place) {
  Import next{resolve(path, place), nullptr, place};
  next.source = std::make_shared<const SourceFile>(options_.read(next.path));
  if (!known_.insert(identityOf(next.source->path)).second) return std::nullopt;
  bytes_ += next.source->text.size();
  if (bytes_ > kMaxSourceBytes)
    throw Error(fmt::format("with this import, the source exceeds the limit of {} MiB",
                            kMaxSourceBytes >> 20));
  imports_.push_back(std::move(next));
  return imports_.size();
}

Location Sources::inProgram(Location place) const {
  while (place.file != 0) place = imports_.at(place.file - 1).place;
  return place;
}

Error Sources::located(const Error& error) const {
  std::vector<Diagnostic> all = error.diagnostics();
  for (Diagnostic& diagnostic : all)
    if (const uint32_t file = diagnostic.location.file)
      diagnostic.imported = imports_.at(file - 1).source;
  return Error(std::move(all));
}

}  // namespace stc::frontend
