#include "frontend/reporter.h"

#include <algorithm>

#include <fmt/core.h>

namespace stc::frontend {
namespace {

constexpr size_t kMaxErrors = 20;

}  // namespace

void Reporter::report(std::vector<Diagnostic> group) {
  // A fault in a fn comes up again at each call.
  for (const auto& earlier : groups_)
    if (earlier[0].location == group[0].location && earlier[0].message == group[0].message) return;
  overflowed_ = groups_.size() == kMaxErrors;
  if (overflowed_) throw Abandoned();
  for (Diagnostic& diagnostic : group) diagnostic.code = code;
  groups_.push_back(std::move(group));
}

void Reporter::error(Location location, std::string message, std::string fix) {
  report({{Severity::Error, location, std::move(message), std::move(fix)}});
}

void Reporter::duplicate(std::string_view what, std::string_view name, Location second,
                         Location first) {
  report({{Severity::Error, second, fmt::format("there is already a {} named '{}'", what, name)},
          {Severity::Note, first, "the first one is here"}});
}

void Reporter::abandon(Location location, std::string message, std::string fix,
                       std::string_view cause) {
  code = cause;
  error(location, std::move(message), std::move(fix));
  throw Abandoned();
}

Error Reporter::all() const {
  std::vector<std::pair<Location, size_t>> order;
  for (const auto& group : groups_) order.emplace_back(group[0].location, order.size());
  std::ranges::sort(order, {},
                    [](const auto& entry) { return std::pair(entry.first.file, entry); });
  std::vector<Diagnostic> all;
  for (const auto& [location, i] : order)
    all.insert(all.end(), groups_[i].begin(), groups_[i].end());
  if (overflowed_)
    all.push_back({Severity::Note, {}, fmt::format("stopped after {} errors", kMaxErrors)});
  return Error(std::move(all));
}

}  // namespace stc::frontend
