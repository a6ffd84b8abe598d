// From source text to a syntax tree.
#pragma once

#include "frontend/ast.h"
#include "frontend/reporter.h"
#include "frontend/sources.h"

namespace stc::frontend {

/// Reports each syntax error, and goes on with the next statement. An import's consts and fns
/// stand where it does.
File parse(std::string_view text, Sources& sources, Reporter& reporter);

}  // namespace stc::frontend
