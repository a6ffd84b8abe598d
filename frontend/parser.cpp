// Parses declarations and statements, and recovers from errors in them.
#include "frontend/parser.h"

#include <fmt/core.h>

#include "frontend/expression_parser.h"
#include "ir/limits.h"

namespace stc::frontend {
namespace {

class Parser : ExpressionParser {
 public:
  Parser(Lexer lexer, File& file, Sources& sources, Reporter& reporter, int depth = 0)
      : ExpressionParser(lexer, file.nodes, reporter),
        file_(file),
        sources_(sources),
        depth_(depth) {}

  void parseFile() {
    while (startItem()) {
      const char* start = current.text.data();
      try {
        parseDefinition();
      } catch (const Error& error) {
        reporter.report(error.diagnostics());
        if (current.text.data() == start) advance();
        while (!atEnd() && !atFunction() && !atKeyword("const") && !atImport()) advance();
      }
    }
  }

 private:
  bool atEnd() const { return current.kind == Token::Kind::End; }

  bool atKeyword(std::string_view word) const {
    return current.text == word && upcoming.kind == Token::Kind::Name && !upcoming.startsLine;
  }

  bool atFunction() const {
    return atKeyword("kernel") || atKeyword("fn") || (atKeyword("fused") && upcoming.text == "fn");
  }

  bool atImport() const { return current.text == "import" && upcoming.kind == Token::Kind::String; }

  /// Moves to the first token of the next definition or statement, if there is one.
  bool startItem() {
    while (current.text == ";") advance();
    current.startsLine = ignoresNewlines = false;
    openBrackets = 0;
    return !atEnd();
  }

  void expectEndOfStatement() const {
    if (lineEnded() || at(";") || at("}")) return;
    if (at(")") || at("]"))
      throw Error(fmt::format("this '{}' closes nothing", current.text), current.location);
    throw expected("an operator or the end of the statement");
  }

  void parseImport() {
    if (current.kind != Token::Kind::String || lineEnded())
      throw expected("a path in quotes", "write it as: import \"norms.st\"");
    const Token path = advance();
    expectEndOfStatement();
    if (depth_ == kMaxNesting)
      reporter.abandon(path.location,
                       fmt::format("this import exceeds the nesting limit of {}", kMaxNesting));
    std::optional<uint32_t> number;
    try {
      number = sources_.import(path.text.substr(1, path.text.size() - 2), path.location);
    } catch (const Error& error) {
      // Each name that it would have defined would be another error.
      reporter.abandon(path.location, error.what(), error.diagnostics()[0].fix, "import");
    }
    if (!number) return;
    const size_t kernels = file_.kernels.size();
    Parser(Lexer(sources_.textOf(*number), *number), file_, sources_, reporter, depth_ + 1)
        .parseFile();
    file_.kernels.resize(kernels);
  }

  void parseDefinition() {
    if (accept("import")) return parseImport();
    if (accept("const")) {
      file_.constants.push_back({expectName("the name of the const")});
      expect("=", "after the name of the const");
      const Node* value = parseExpression();
      expectEndOfStatement();
      file_.constants.back().value = value;
      return;
    }
    ignoresNewlines = true;
    const bool fused = accept("fused");
    const bool isKernel = !fused && accept("kernel");
    if (!isKernel && !accept("fn")) {
      if (fused) throw expected("'fn' after 'fused'");
      std::string fix = didYouMean(current.text, {"const", "fn", "fused", "import", "kernel"});
      if (at("def")) fix = "a function starts with 'fn', and its body stands in braces";
      if (upcoming.text == "=") fix = "outside a kernel, a name is defined with 'const'";
      throw expected("'kernel', 'fn' or 'const'", fix);
    }
    const Spelling name = expectName(isKernel ? "the name of the kernel" : "the name of the fn");
    Function& function = (isKernel ? file_.kernels : file_.functions).emplace_back();
    function = {.name = name, .fused = fused, .broken = true};
    parseSignature(function, isKernel);
    bodyIsBroken_ = false;
    function.body = parseBlock();
    function.closingBrace = previous.location;
    function.broken = bodyIsBroken_;
  }

  void parseSignature(Function& function, bool isKernel) {
    if (!at("(")) throw expected("'(' before the parameters");
    parseBracketed(")", [&] {
      function.parameters.push_back(isKernel ? parseTypedName(false) : parseFnParameter());
    });
    if (!at("->")) return;
    if (!isKernel)
      throw Error("a fn does not declare its results", current.location,
                  "remove this: a fn is generic over types and shapes");
    advance();
    if (!at("(")) throw expected("'(' before the results", "name each result: -> (y: f32[M])");
    parseBracketed(")", [&] { function.results.push_back(parseTypedName(true)); });
  }

  Declaration parseFnParameter() {
    Declaration parameter{expectName("the name of a parameter")};
    if (at(":"))
      throw Error("the parameters of a fn have no types", current.location,
                  "remove the type: a fn is generic over types and shapes");
    if (accept("=")) parameter.defaultValue = parseExpression();
    return parameter;
  }

  Declaration parseTypedName(bool isResult) {
    Declaration declaration;
    while ((at("inout") || at("strided")) && upcoming.kind == Token::Kind::Name) {
      if (isResult && at("inout"))
        throw Error("a result cannot be 'inout'", current.location, "make it a parameter");
      (at("inout") ? declaration.inout : declaration.strided) = true;
      advance();
    }
    declaration.name = expectName(isResult ? "the name of a result" : "the name of a parameter");
    expect(":", "and a type", "a kernel declares each name with its type, as in x: bf16[M, 128]");
    const Spelling element = expectName("an element type");
    declaration.element = makeNode(Node::Kind::Name, element, element);
    if (at("[")) parseBracketed("]", [&] { declaration.dimensions.push_back(parseExpression()); });
    return declaration;
  }

  std::vector<Statement> parseBlock() {
    ignoresNewlines = true;
    expect("{", "before the body");
    const Location open = previous.location;
    std::vector<Statement> body;
    while (startItem() && !at("}") && !atFunction()) {
      const char* start = current.text.data();
      try {
        body.push_back(parseStatement());
        expectEndOfStatement();
      } catch (const Error& error) {
        bodyIsBroken_ = true;
        reporter.report(error.diagnostics());
        if (current.text.data() == start && !at("{")) advance();
        skipStatement();
      }
    }
    if (accept("}")) return body;
    bodyIsBroken_ = true;
    reporter.error(open, "this '{' is never closed", "add a '}' after the last statement");
    return body;
  }

  /// A bracket that is still open may never close, so a line that assigns or returns ends it too.
  void skipStatement() {
    for (int braces = 0; !atEnd() && !atFunction(); advance()) {
      if (braces == 0) {
        if (current.text == "}" || current.text == ";") return;
        const bool assigns = upcoming.text == "=" && previous.text != "," && previous.text != "(";
        if (current.startsLine &&
            (openBrackets <= 0 || assigns || current.text == "return" || current.text == "for"))
          return;
      }
      braces += (current.text == "{") - (current.text == "}");
    }
  }

  std::vector<const Node*> parseExpressions() {
    std::vector<const Node*> values = {parseExpression()};
    while (accept(",") && !lineEnded() && !at(";") && !at("}") && !at("="))
      values.push_back(parseExpression());
    return values;
  }

  Statement parseStatement() {
    const Location location = current.location;
    if (accept("return")) {
      if (lineEnded() || at(";") || at("}")) return {Statement::Kind::Return, location};
      return {Statement::Kind::Return, location, {}, parseExpressions()};
    }
    if (accept("for")) return parseLoop(location);
    if (atKeyword("const"))
      throw Error("a const cannot stand inside a body", location,
                  "move it to the top of the file, or drop the word 'const'");
    if (atKeyword("let") || atKeyword("var"))
      throw Error("a name needs no declaration", location,
                  fmt::format("drop the word '{}'", current.text));
    if ((at("if") || at("while")) && upcoming.text != "=")
      throw Error(fmt::format("there is no '{}' statement", current.text), location,
                  at("if") ? "choose between values with where(condition, a, b)"
                           : "write a counted loop: for i in 0..n { ... }");
    if (current.kind != Token::Kind::Name)
      throw expected("a statement",
                     "if this continues the line above, put the expression in parentheses");
    return parseAssignment(location);
  }

  Statement parseLoop(Location location) {
    const Nested nested(*this);
    Statement loop{Statement::Kind::For, location, {expectName("the name of the loop's index")}};
    const char* form = "a loop is written: for i in 0..n { ... }";
    expect("in", "after the index", form);
    loop.values.push_back(parseExpression());
    expect("..", "between the bounds", form);
    loop.values.push_back(parseExpression());
    loop.body = parseBlock();
    return loop;
  }

  Statement parseAssignment(Location location) {
    const std::vector<const Node*> targets = parseExpressions();
    const Node& first = *targets[0];
    Statement statement{Statement::Kind::Assign, location};
    if (const Node* value = targets.size() == 1 ? parseCompoundAssignment(first) : nullptr) {
      statement.values = {value};
    } else if (accept("=")) {
      statement.values = parseExpressions();
    } else if (first.kind == Node::Kind::Name) {
      const std::string fix = didYouMean(first.token.text, {"return", "for"});
      if (fix.empty()) throw expected("'=' after the name");
      throw Error(fmt::format("no statement starts with '{}'", first.token.text), location, fix);
    } else {
      expectEndOfStatement();
      throw Error("the value of this expression is not used", first.whole.location,
                  "assign it to a name, or return it");
    }

    if (targets.size() == 1 && statement.values.size() == 1 &&
        first.kind == Node::Kind::Subscript && first.children[0]->kind == Node::Kind::Name)
      return {Statement::Kind::AssignPart,
              location,
              {first.children[0]->token},
              {&first, statement.values[0]}};
    for (const Node* target : targets) {
      if (target->kind != Node::Kind::Name)
        throw Error("cannot assign to this", target->whole.location,
                    "assign to names, or to one part of one name: x[i, a:b] = v");
      statement.names.push_back(target->token);
    }
    return statement;
  }

  File& file_;
  Sources& sources_;
  /// How many imports led here.
  int depth_;
  bool bodyIsBroken_ = false;
};

}  // namespace

File parse(std::string_view text, Sources& sources, Reporter& reporter) {
  File file;
  Parser(Lexer(text), file, sources, reporter).parseFile();
  return file;
}

}  // namespace stc::frontend
