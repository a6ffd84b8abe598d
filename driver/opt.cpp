// `stc opt`: runs the passes that the user names, and prints the IR.
#include "driver/commands.h"
#include "driver/files.h"
#include "driver/program.h"
#include "frontend/lexer.h"
#include "ir/text.h"

namespace stc {
namespace {

/// The IR has only the type that the alias stood for, whichever target it is later compiled for.
void warnOfFp8(const SourceFile& source) {
  frontend::Lexer lexer(source.text);
  for (auto token = lexer.next(); token.kind != frontend::Token::Kind::End; token = lexer.next())
    if (token.text == "fp8")
      return report(
          {{Severity::Warning, token.location, "with no target, 'fp8' becomes f8e4m3fn in the IR",
            "name the chip with --target, if it may be gfx942"}},
          source);
}

}  // namespace

int optCommand(const SourceFile& source, const Options& options) {
  const std::string output = options.output.empty() ? "-" : options.output;
  writeFiles(
      {{output, printModule(runPasses(loadModule(source, options), options.passes, options))}});
  if (!isIr(source) && !options.target) warnOfFp8(source);
  return 0;
}

}  // namespace stc
