// Parses expressions, and holds the token cursor that the parser of statements builds on.
#pragma once

#include <functional>
#include <string>

#include "frontend/ast.h"
#include "frontend/lexer.h"
#include "frontend/reporter.h"

namespace stc::frontend {

/// A syntax error is thrown as Error.
class ExpressionParser {
 protected:
  ExpressionParser(Lexer lexer, std::deque<Node>& nodes, Reporter& reporter);

  /// One level of nesting, for as long as it lives.
  class Nested {
   public:
    explicit Nested(ExpressionParser& parser);
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { --parser_.nesting_; }

   private:
    ExpressionParser& parser_;
  };

  Token advance();
  /// Whether a newline has ended the statement before the current token.
  bool lineEnded() const { return current.startsLine && !ignoresNewlines; }
  bool at(std::string_view text) const { return current.text == text && !lineEnded(); }
  bool accept(std::string_view text);
  void expect(std::string_view text, std::string_view purpose, std::string fix = {});
  Spelling expectName(std::string_view what);
  /// "expected WHAT, found ..."
  Error expected(std::string_view what, std::string fix = {}) const;

  const Node* parseExpression();
  /// From an opening bracket to `close`: items between commas. Returns whether it met a comma.
  bool parseBracketed(std::string_view close, const std::function<void()>& parseItem);
  /// Makes a node that reaches from `first` to the last token taken.
  Node* makeNode(Node::Kind kind, Spelling token, Spelling first,
                 std::vector<const Node*> children = {});
  /// The right side of `target += value`, if that is what follows.
  const Node* parseCompoundAssignment(const Node& target);

  Reporter& reporter;
  Token previous, current, upcoming;
  bool ignoresNewlines = false;
  /// Opening minus closing brackets among the tokens taken, for recovery.
  int openBrackets = 0;

 private:
  const Node* parseBinary(int lowestPrecedence);
  const Node* parseUnary();
  const Node* parsePostfix();
  const Node* parsePrimary();
  const Node* parseArgument();
  const Node* parseIndex();

  Lexer lexer_;
  std::deque<Node>& nodes_;
  int nesting_ = 0;
  int64_t operations_ = 0;
};

inline Spelling spellingOf(const Token& token) { return {token.text, token.location}; }

}  // namespace stc::frontend
