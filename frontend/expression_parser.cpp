#include "frontend/expression_parser.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "frontend/budget.h"
#include "ir/limits.h"

namespace stc::frontend {
namespace {

using Kind = Node::Kind;

struct BinaryOperator {
  std::string_view text;
  OpKind op;
  int precedence;
};

constexpr int kComparison = 1, kPower = 8;

// clang-format off
constexpr auto kOperators = std::to_array<BinaryOperator>({
  {"<", OpKind::Lt, kComparison}, {"<=", OpKind::Le, kComparison}, {"==", OpKind::Eq, kComparison},
  {">", OpKind::Gt, kComparison}, {">=", OpKind::Ge, kComparison}, {"!=", OpKind::Ne, kComparison},
  {"|", OpKind::Or, 2},
  {"^", OpKind::Xor, 3},
  {"&", OpKind::And, 4},
  {"<<", OpKind::Shl, 5}, {">>", OpKind::Shr, 5},
  {"+", OpKind::Add, 6}, {"-", OpKind::Sub, 6},
  {"*", OpKind::Mul, 7}, {"/", OpKind::Div, 7}, {"//", OpKind::FloorDiv, 7}, {"%", OpKind::Mod, 7},
  {"@", OpKind::MatMul, 7},
  {"**", OpKind::Pow, kPower},
});

/// What to write in place of a habit from another language.
constexpr auto kHabits = std::to_array<std::pair<std::string_view, std::string_view>>({
  {"and", "write '&', with each comparison in parentheses"},
  {"or", "write '|', with each comparison in parentheses"},
  {"&", "write a single '&', with each comparison in parentheses"},
  {"|", "write a single '|', with each comparison in parentheses"},
  {"!", "write '~' to negate a bool"},
  {"if", "choose between values with where(condition, a, b)"},
  {"//", "a comment starts with '#'"},
  {".", "there are no methods or attributes: write sum(x), transpose(x) or shape(x, 0)"},
});
// clang-format on

const BinaryOperator* operatorSpelt(std::string_view text) {
  const auto* found = std::ranges::find(kOperators, text, &BinaryOperator::text);
  return found == kOperators.end() ? nullptr : found;
}

}  // namespace

ExpressionParser::ExpressionParser(Lexer lexer, std::deque<Node>& nodes, Reporter& reporter)
    : reporter(reporter), lexer_(lexer), nodes_(nodes) {
  current = lexer_.next();
  upcoming = lexer_.next();
}

ExpressionParser::Nested::Nested(ExpressionParser& parser) : parser_(parser) {
  if (++parser.nesting_ > kMaxNesting)
    parser.reporter.abandon(parser.current.location,
                            fmt::format("this exceeds the nesting limit of {}", kMaxNesting),
                            "give the inner part a name");
}

Token ExpressionParser::advance() {
  openBrackets += current.text == "(" || current.text == "[";
  openBrackets -= current.text == ")" || current.text == "]";
  previous = std::exchange(current, std::exchange(upcoming, lexer_.next()));
  return previous;
}

bool ExpressionParser::accept(std::string_view text) {
  if (!at(text)) return false;
  advance();
  return true;
}

void ExpressionParser::expect(std::string_view text, std::string_view purpose, std::string fix) {
  if (!accept(text)) throw expected(fmt::format("'{}' {}", text, purpose), std::move(fix));
}

Spelling ExpressionParser::expectName(std::string_view what) {
  if (current.kind != Token::Kind::Name || lineEnded()) throw expected(what);
  return spellingOf(advance());
}

Error ExpressionParser::expected(std::string_view what, std::string fix) const {
  if (current.kind == Token::Kind::Invalid && !lineEnded()) return explainInvalid(current);
  std::string found = fmt::format("'{:.40}'", current.text);
  if (lineEnded()) found = "the end of the line";
  if (current.kind == Token::Kind::End) found = "the end of the file";
  for (const auto& [habit, advice] : kHabits)
    if (at(habit)) fix = advice;
  // What is missing belongs on the line before.
  const Location& last = previous.location;
  const Location place = current.startsLine
                             ? Location{last.line, last.column + last.length, 1, last.file}
                             : current.location;
  return Error(fmt::format("expected {}, found {}", what, found), place, std::move(fix));
}

Node* ExpressionParser::makeNode(Kind kind, Spelling token, Spelling first,
                                 std::vector<const Node*> children) {
  // The count after inlining comes too late for a tree that would take gigabytes. A source full of
  // `-1,` has the most nodes that the limits allow.
  operations_ += kind == Kind::Binary || kind == Kind::Call || kind == Kind::Subscript;
  if (operations_ > kMaxOperations || nodes_.size() > kMaxSourceBytes * 2 / 3)
    abandonForOperations(reporter, token.location);
  first.text = {first.text.begin(), previous.text.end()};
  first.location.length = first.text.size();
  return &nodes_.emplace_back(Node{kind, {}, nesting_, token, first, std::move(children)});
}

bool ExpressionParser::parseBracketed(std::string_view close,
                                      const std::function<void()>& parseItem) {
  const Nested nested(*this);
  const Token open = advance();
  const bool outer = std::exchange(ignoresNewlines, true);
  bool hasComma = false;
  while (!at(close)) {
    parseItem();
    if (!accept(",")) break;
    hasComma = true;
  }
  if (!accept(close)) {
    std::vector<Diagnostic> group = expected(fmt::format("',' or '{}'", close)).diagnostics();
    if (current.startsLine || current.text == "{" || current.text == "}")
      group.push_back(
          {Severity::Note, open.location, fmt::format("to match this '{}'", open.text)});
    throw Error(std::move(group));
  }
  ignoresNewlines = outer;
  return hasComma;
}

const Node* ExpressionParser::parseExpression() { return parseBinary(kComparison); }

const Node* ExpressionParser::parseBinary(int lowestPrecedence) {
  const Spelling first = spellingOf(current);
  const Node* left = parseUnary();
  for (bool compared = false; !lineEnded();) {
    const BinaryOperator* found = operatorSpelt(current.text);
    if (!found || found->precedence < lowestPrecedence) break;
    const Spelling token = spellingOf(advance());
    const Node* right = parseBinary(found->precedence + 1);
    Node* node = makeNode(compared ? Kind::Chained : Kind::Binary, token, first, {left, right});
    node->op = found->op;
    left = node;
    compared = found->precedence == kComparison;
  }
  return left;
}

const Node* ExpressionParser::parseUnary() {
  const Spelling first = spellingOf(current);
  if (at("not") && upcoming.kind == Token::Kind::Name && !upcoming.startsLine)
    throw Error("there is no 'not' operator", first.location, "write '~' to negate a bool");
  if (at("-") || at("~") || at("+")) {
    const Nested nested(*this);
    advance();
    const Node* operand = parseUnary();
    if (first.text == "+") return operand;
    Node* node = makeNode(Kind::Unary, first, first, {operand});
    node->op = first.text == "-" ? OpKind::Neg : OpKind::Not;
    return node;
  }
  const Node* base = parsePostfix();
  if (!at("**")) return base;
  const Nested nested(*this);
  const Spelling token = spellingOf(advance());
  const Node* exponent = parseUnary();
  Node* node = makeNode(Kind::Binary, token, first, {base, exponent});
  node->op = OpKind::Pow;
  return node;
}

const Node* ExpressionParser::parsePostfix() {
  const Spelling first = spellingOf(current);
  const Node* node = parsePrimary();
  while (at("[")) {
    const Spelling bracket = spellingOf(current);
    std::vector<const Node*> children = {node};
    parseBracketed("]", [&] { children.push_back(parseIndex()); });
    if (children.size() == 1) throw Error("expected an index or a slice", previous.location);
    node = makeNode(Kind::Subscript, bracket, first, std::move(children));
  }
  return node;
}

const Node* ExpressionParser::parsePrimary() {
  if (lineEnded())
    throw expected("an expression", "to continue a line, put the expression in parentheses");
  const Spelling first = spellingOf(current);
  std::vector<const Node*> items;
  if (at("(") || at("[")) {
    const bool isList = at("[");
    const bool hasComma =
        parseBracketed(isList ? "]" : ")", [&] { items.push_back(parseExpression()); });
    if (!isList && !hasComma && !items.empty()) return items[0];
    return makeNode(isList ? Kind::List : Kind::Tuple, first, first, std::move(items));
  }
  switch (current.kind) {
    case Token::Kind::Integer: {
      const int64_t value = integerValue(advance());
      Node* node = makeNode(Kind::Integer, first, first);
      node->integer = value;
      return node;
    }
    case Token::Kind::Float: {
      const double value = floatValue(advance());
      Node* node = makeNode(Kind::Float, first, first);
      node->real = value;
      return node;
    }
    case Token::Kind::String:
      advance();
      return makeNode(Kind::String, {first.text.substr(1, first.text.size() - 2)}, first);
    case Token::Kind::Name:
      advance();
      if (!at("(")) return makeNode(Kind::Name, first, first);
      parseBracketed(")", [&] { items.push_back(parseArgument()); });
      return makeNode(Kind::Call, first, first, std::move(items));
    default: throw expected("an expression");
  }
}

const Node* ExpressionParser::parseArgument() {
  if (current.kind != Token::Kind::Name || upcoming.text != "=") return parseExpression();
  const Spelling name = spellingOf(advance());
  advance();
  const Node* value = parseExpression();
  return makeNode(Kind::Keyword, name, name, {value});
}

const Node* ExpressionParser::parseIndex() {
  const Spelling first = spellingOf(current);
  if (accept("...")) return makeNode(Kind::Ellipsis, first, first);
  static const Node omitted{Kind::Omitted};
  const auto part = [&] { return at(":") || at(",") || at("]") ? &omitted : parseExpression(); };
  const Node* start = at(":") ? &omitted : parseExpression();
  if (!accept(":")) return start;
  const Node* stop = part();
  const Node* step = accept(":") ? part() : &omitted;
  return makeNode(Kind::Slice, first, first, {start, stop, step});
}

const Node* ExpressionParser::parseCompoundAssignment(const Node& target) {
  if (lineEnded() || !current.text.ends_with('=')) return nullptr;
  const BinaryOperator* found = operatorSpelt(current.text.substr(0, current.text.size() - 1));
  if (!found || found->precedence == kComparison) return nullptr;
  const Spelling token = spellingOf(advance());
  const Node* value = parseExpression();
  Node* node = makeNode(Kind::Binary, token, target.whole, {&target, value});
  node->op = found->op;
  node->whole.text = "...";  // A fix cannot quote it as an expression.
  return node;
}

}  // namespace stc::frontend
