#include "frontend/lexer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include <fmt/core.h>
#include <re2/re2.h>

namespace stc::frontend {
namespace {

using enum Token::Kind;

/// Matches bytes, not characters: the pattern compiles faster, and broken UTF-8 still lexes.
class Pattern {
 public:
  explicit Pattern(const char* pattern) : regex_(pattern, RE2::Latin1) {}

  /// The length of the match at the start of `text`, or 0.
  size_t match(std::string_view text) const {
    re2::StringPiece found;
    return regex_.Match({text.data(), text.size()}, 0, text.size(), RE2::ANCHOR_START, &found, 1)
               ? found.size()
               : 0;
  }

 private:
  RE2 regex_;
};

struct Match {
  Token::Kind kind;
  size_t length;
};

Match matchNumber(std::string_view text) {
  static const Pattern integer(R"(0[xX](_?[[:xdigit:]])+|0[bB](_?[01])+|\d(_?\d)*)");
  static const Pattern real(R"((\d(_?\d)*\.?(\d(_?\d)*)?|\.\d(_?\d)*)([eE][-+]?\d+)?)");
  static const Pattern suffix(R"(\w+)");
  Match match{Integer, integer.match(text)};
  const bool startsRange = text.substr(match.length).starts_with("..");
  if (const size_t length = real.match(text); length > match.length && !startsRange)
    match = {Float, length};
  if (const size_t length = suffix.match(text.substr(match.length)))
    return {Invalid, match.length + length};
  return match;
}

bool isDigit(char c) { return c >= '0' && c <= '9'; }

bool startsNumber(std::string_view text) {
  return isDigit(text[0]) || (text[0] == '.' && text.size() > 1 && isDigit(text[1]));
}

Match matchToken(std::string_view text) {
  static const Pattern name(R"([A-Za-z_]\w*)");
  static const Pattern symbol(R"(\.\.\.?|->|(\*\*|//|<<|>>|[-+*/%&|^<>=!@])=?|[~.,:;(){}\[\]])");
  static const Pattern string(R"("[^"\n]*"|'[^'\n]*')");
  static const Pattern invalid(R"(["'].*|[\x80-\xff]+|.)");
  if (startsNumber(text)) return matchNumber(text);
  if (const size_t length = name.match(text)) return {Name, length};
  if (const size_t length = symbol.match(text)) return {Symbol, length};
  if (const size_t length = string.match(text)) return {String, length};
  return {Invalid, invalid.match(text)};
}

std::string withoutUnderscores(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '_');
  return digits;
}

}  // namespace

void Lexer::drop(size_t bytes) {
  rest_.remove_prefix(bytes);
  column_ += bytes;
}

bool Lexer::skipSpace() {
  // Text pasted from a web page is often indented with these.
  constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
  const uint32_t firstLine = line_;
  while (!rest_.empty()) {
    if (rest_[0] == '\n') {
      drop(1);
      ++line_;
      column_ = 1;
    } else if (rest_[0] == '#') {
      drop(std::min(rest_.find('\n'), rest_.size()));
    } else if (rest_[0] == ' ' || rest_[0] == '\t' || rest_[0] == '\f') {
      drop(1);
    } else if (rest_.starts_with(kNoBreakSpace)) {
      drop(kNoBreakSpace.size());
    } else {
      break;
    }
  }
  return line_ != firstLine;
}

Token Lexer::next() {
  const bool startsLine = skipSpace();
  if (rest_.empty()) return {End, rest_, {line_, column_, 1, file_}, true};
  const auto [kind, length] = matchToken(rest_);
  const Token token{kind,
                    rest_.substr(0, length),
                    {line_, column_, static_cast<uint32_t>(length), file_},
                    startsLine};
  drop(length);
  return token;
}

Error explainInvalid(const Token& token) {
  const unsigned char first = token.text[0];
  if (startsNumber(token.text))
    return Error(fmt::format("'{:.40}' is not a number", token.text), token.location,
                 "numbers look like 3, 0xff or 1e-6, and a cast gives one a type: bf16(1.5)");
  if (first == '"' || first == '\'')
    return Error("this string has no closing quote", token.location);
  if (first >= 0x80)
    return Error("only comments and strings may hold characters outside ASCII", token.location);
  if (first < ' ' || first == 0x7f)
    return Error(fmt::format("unexpected control character {:#04x}", first), token.location);
  return Error(fmt::format("unexpected character '{}'", token.text), token.location,
               first == '\\' ? "to continue a line, put the expression in parentheses" : "");
}

int64_t integerValue(const Token& token) {
  const std::string digits = withoutUnderscores(token.text);
  const char prefix = digits.size() > 2 ? digits[1] | 0x20 : 0;
  const int base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : 10;
  int64_t value = 0;
  const char* first = digits.data() + (base == 10 ? 0 : 2);
  if (std::from_chars(first, digits.data() + digits.size(), value, base).ec != std::errc())
    throw Error("this integer does not fit in i64", token.location,
                base == 10 ? "add '.0' to make it a float"
                           : "to set the top bit, write the complement of the others: ~0x7f...");
  return value;
}

double floatValue(const Token& token) {
  return std::strtod(withoutUnderscores(token.text).c_str(), nullptr);
}

}  // namespace stc::frontend
