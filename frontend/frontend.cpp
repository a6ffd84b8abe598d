// The phases of the frontend, in order: parse, resolve names, evaluate the consts and the kernels.
#include "frontend/frontend.h"

#include <fmt/core.h>

#include "frontend/builtins.h"
#include "frontend/defines.h"
#include "frontend/kernels.h"
#include "frontend/library.h"
#include "frontend/parser.h"
#include "ir/dead_ops.h"

namespace stc {
namespace {

using namespace frontend;

/// `-D` gives a number, and a const that was written as a cast keeps its type.
Object withTypeOf(Emitter& out, const Node* written, Object defined) {
  if (!written || written->kind != Node::Kind::Call || !defined.number()) return defined;
  const std::optional<Object> callee = predefined(written->token.text, out.session.options);
  if (!callee || !callee->is<Element>()) return defined;
  out.operation = defined.source = written->token;
  return cast(out, *callee->as<Element>(), {&defined, 1});
}

Constants evaluateConstants(Session& session, const File& file, const Globals& globals) {
  Constants constants;
  Emitter out(session, constants.ops);
  Evaluator evaluator(out, globals, constants.values);
  for (const Constant& constant : file.constants) {
    Object value{Poison{}};
    evaluator.attempt([&] {
      if (auto defined = definedConstant(constant.name, session.options))
        value = withTypeOf(out, constant.value, *defined);
      else if (constant.value)
        value = evaluator.evaluate(*constant.value);
    });
    constants.values.emplace(constant.name.text, std::move(value));
  }
  return constants;
}

std::vector<Kernel> buildKernels(const SourceFile& source, Session& session) {
  Reporter& reporter = session.reporter;
  const File library = parse(librarySource(), session.sources, reporter);
  const Globals libraryGlobals = resolveNames(library, nullptr, reporter);
  ensure(!reporter.hasErrors(), "the library is a valid program");

  reporter.code = "syntax";
  const File file = parse(source.text, session.sources, reporter);
  const bool parsed = !reporter.hasErrors();
  reporter.code = "name";
  const Globals globals = resolveNames(file, &libraryGlobals, reporter);
  if (parsed) checkDefinesAreUsed(globals, session.options, reporter);
  if (parsed && file.kernels.empty())
    reporter.error({}, fmt::format("{} defines no kernel", source.path),
                   "add one, such as: kernel twice(x: f32[N]) -> (y: f32[N]) { return 2 * x }");

  reporter.code = "type";
  const Constants constants = evaluateConstants(session, file, globals);
  std::vector<Kernel> kernels;
  for (const Function& kernel : file.kernels)
    if (!kernel.broken) kernels.push_back(buildKernel(session, globals, constants, kernel));
  return kernels;
}

}  // namespace

Module compileSource(const SourceFile& source, const FrontendOptions& options) {
  Module module{source.path.substr(source.path.rfind('/') + 1), options.numerics, options.target};
  Reporter reporter;
  Session session{options, reporter, {source, options}};
  try {
    module.kernels = buildKernels(source, session);
  } catch (const Abandoned&) {
    ensure(reporter.hasErrors(), "giving up has a reason");
  }
  if (reporter.hasErrors()) throw session.sources.located(reporter.all());
  for (Kernel& kernel : module.kernels) kernel = withoutDeadOps(std::move(kernel));
  return module;
}

}  // namespace stc
