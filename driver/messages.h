// Diagnostics on standard error: as text for people, or as lines of JSON for editors.
#pragma once

#include "ir/diagnostics.h"

namespace stc {

enum class MessageFormat : uint8_t { Text, Json };

/// For the rest of the process.
void setMessageFormat(MessageFormat format);
void print(const Diagnostic& diagnostic, const SourceFile& program = {});

}  // namespace stc
