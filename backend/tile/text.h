// The textual form of a tile program. Printing what was parsed gives the same text.
#pragma once

#include "backend/tile/program.h"

namespace stc::tile {

std::string printProgram(const Program& program);
/// Equal for two launches that differ only in which workspaces they are given.
std::string fingerprintOf(Launch launch, int waveSize);

/// Where the tile program starts in a `.tile` file, after the IR that it computes; npos if the text
/// has none.
size_t startOfProgram(std::string_view text);

/// Reads from there on. Throws ParseError. The result is verified.
Program parseProgram(const SourceFile& source);

}  // namespace stc::tile
