// A kernel as its caller sees it: the part of the manifest that the signature decides.
#pragma once

#include <set>

#include "backend/runtime/manifest.h"

namespace stc {

/// Adds the requirements that come from how tensors lie in memory. Throws Error for one that no
/// sizes meet.
void requireWholeBytes(Kernel& kernel, bool ofStridesToo = true);

/// All but the workspaces and the launches.
Manifest::Kernel describeInterface(const Kernel& kernel);

/// The inputs of 32- and 64-bit integers that say where other data is, or that are a vector beside
/// matrices. Callers cut those from longer ones, so they cannot be asked for more than an element's
/// alignment.
std::set<std::string> indexBuffers(const Kernel& kernel);

}  // namespace stc
