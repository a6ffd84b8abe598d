// `--depfile`: a make rule, spelled so that Ninja and CMake read the same names wherever they can.
#pragma once

#include <set>
#include <string>

namespace stc {

/// Throws Error for a name that no rule can hold.
std::string makeRule(const std::string& output, const std::set<std::string>& inputs);

}  // namespace stc
