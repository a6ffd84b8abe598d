// The phrases that many messages share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stc {

/// `1 value`, `2 values`
std::string counted(size_t count, std::string_view noun);

/// The candidate closest to a misspelt name, or nothing if none is close.
std::string_view nearestName(std::string_view name,
                             const std::vector<std::string_view>& candidates);

/// The fix for a misspelt name; empty if no candidate is close.
std::string didYouMean(std::string_view name, const std::vector<std::string_view>& candidates);

/// The message for a word that is none of `choices`: it lists them, and suggests the nearest.
std::string unknownName(std::string_view word, std::string_view what,
                        const std::vector<std::string_view>& choices);

}  // namespace stc
