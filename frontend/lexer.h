// Splits source text into tokens. No word is reserved: the parser knows a keyword by its place.
#pragma once

#include <cstdint>
#include <string_view>

#include "ir/diagnostics.h"

namespace stc::frontend {

struct Token {
  enum class Kind : uint8_t { Name, Integer, Float, String, Symbol, Invalid, End };

  Kind kind = Kind::End;
  /// A string keeps its quotes.
  std::string_view text;
  Location location;
  /// Stands in for a newline token, since only the parser knows where a newline counts.
  bool startsLine = false;
};

class Lexer {
 public:
  explicit Lexer(std::string_view text, uint32_t file = 0) : rest_(text), file_(file) {}

  Token next();

 private:
  /// Returns whether it passed a newline.
  bool skipSpace();
  void drop(size_t bytes);

  std::string_view rest_;
  uint32_t file_, line_ = 1, column_ = 1;
};

/// What is wrong with a token of kind Invalid.
Error explainInvalid(const Token& token);

/// Throws Error past 64 bits.
int64_t integerValue(const Token& token);
double floatValue(const Token& token);

}  // namespace stc::frontend
