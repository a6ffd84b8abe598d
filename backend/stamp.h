// Ties code to its manifest. Each symbol ends in a hash of the manifest, so whoever launches by
// another manifest finds none of its functions in the code.
#pragma once

#include <string_view>

namespace stc {

struct GpuModule;

/// Renames the functions, in the module and in its description. The manifest must be complete.
void stampSymbols(GpuModule& gpu);

/// The name that reports give a launch.
inline std::string_view withoutStamp(std::string_view symbol) {
  return symbol.substr(0, symbol.rfind('$'));
}

}  // namespace stc
