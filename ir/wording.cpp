#include "ir/wording.h"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

namespace stc {
namespace {

/// Edits between two names, where swapping neighbours is one edit.
size_t editDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1), previous(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] =
          std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string_view nearestName(std::string_view name,
                             const std::vector<std::string_view>& candidates) {
  constexpr size_t kLongestTypedName = 100;  // Comparing two names takes quadratic time.
  if (name.size() > kLongestTypedName) return {};
  std::string_view nearest;
  size_t limit = std::clamp<size_t>(name.size() / 3, 1, 4) + 1;
  for (const std::string_view candidate : candidates) {
    if (candidate.size() > name.size() + limit || name.size() > candidate.size() + limit) continue;
    const size_t distance = editDistance(name, candidate);
    if (distance < limit && distance < std::max(name.size(), candidate.size())) {
      limit = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string didYouMean(std::string_view name, const std::vector<std::string_view>& candidates) {
  const std::string_view nearest = nearestName(name, candidates);
  return nearest.empty() ? "" : fmt::format("did you mean '{}'?", nearest);
}

std::string unknownName(std::string_view word, std::string_view what,
                        const std::vector<std::string_view>& choices) {
  std::string text = fmt::format("unknown {} '{}'", what, word);
  if (const std::string fix = didYouMean(word, choices); !fix.empty()) text += "; " + fix;
  text += "\nchoices:";
  for (const std::string_view choice : choices) text += fmt::format(" {}", choice);
  return text;
}

}  // namespace stc
