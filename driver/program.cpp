#include "driver/program.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include <fmt/core.h>
#include <sys/stat.h>

#include "backend/tile/text.h"
#include "driver/files.h"
#include "driver/messages.h"
#include "driver/tensor_files.h"
#include "driver/watcher.h"
#include "frontend/frontend.h"
#include "ir/limits.h"
#include "ir/text.h"
#include "ir/verifier.h"

namespace stc {
namespace {

void requireUtf8(const SourceFile& source) {
  const bool isUtf16 = source.text.starts_with("\xff\xfe") || source.text.starts_with("\xfe\xff");
  if (isUtf16 || source.text.find('\0') != std::string::npos)
    throw Error(fmt::format("{} is not UTF-8 text: it {}", source.path,
                            isUtf16 ? "starts with the mark of UTF-16" : "holds a zero byte"),
                {}, "if it is a program, save it as UTF-8");
}

/// `-print-after-all` writes them one after another.
void refuseSeveralModules(const std::string& text) {
  const size_t first = text.starts_with("stir ") ? 0 : text.find("\nstir ");
  const size_t second = text.find("\nstir ", first + 1);
  if (second == std::string::npos) return;
  const uint32_t line = std::count(text.begin(), text.begin() + second, '\n') + 2;
  throw ParseError(Error("a second module starts here, and a file holds only one", {line, 1, 4},
                         "keep one dump, or print only one with -print-after=PASS"));
}

Module loadIr(const SourceFile& source, const Options& options) {
  if (!options.defines.empty())
    throw UsageError(
        "-D cannot change IR, whose sizes and constants are settled; give it when "
        "making the IR from its source");
  refuseSeveralModules(source.text);
  Module module =
      isTileFile(source)
          ? parseModule({source.path, source.text.substr(0, tile::startOfProgram(source.text))})
          : parseModule(source);
  const auto conflict = [&](std::string_view option, std::string_view made,
                            std::string_view asked) {
    if (made != asked)
      throw Error(fmt::format("'{}' was made with {}={}, not {}", source.path, option, made, asked),
                  {}, fmt::format("leave out {}, or start again from the source", option));
  };
  if (options.numerics) conflict("--numerics", nameOf(module.numerics), nameOf(*options.numerics));
  if (!module.target.empty() && !targetNamed(module.target))
    throw Error(fmt::format("'{}' is for the unknown target '{}'", source.path, module.target), {},
                "see 'stc --list-targets'");
  if (options.target) {
    if (module.target.empty()) module.target = options.target->name;
    conflict("--target", module.target, options.target->name);
  }
  return module;
}

Module loadProgram(const SourceFile& source, const Options& options) {
  FrontendOptions frontend{.numerics = options.numerics.value_or(Numerics::Promote),
                           .defines = options.defines};
  if (options.target) {
    frontend.target = options.target->name;
    frontend.fp8 = options.target->fp8();
  }
  const std::filesystem::path folder = std::filesystem::path(source.path).parent_path();
  frontend.read = [&](const std::string& path) {
    return readSource({.file = folder / (path == "-" ? "./-" : path)});
  };
  frontend.load = [&](const std::string& path, const std::string& key) {
    const TensorFile file(folder / path);
    for (const std::string& own : file.paths()) protectInput(own, InputKind::Program);
    return loadConstant(file, key);
  };
  Module module = compileSource(source, frontend);
  ensureValid(module, "the frontend");
  return module;
}

}  // namespace

SourceFile readSource(const Options& options) {
  const bool piped = options.file == "-";
  SourceFile source{piped ? "<stdin>" : options.file};
  const auto unreadable = [&] {
    return Error(fmt::format("cannot read '{}': {}", source.path, std::strerror(errno)));
  };
  const auto close = [](std::FILE* stream) { std::fclose(stream); };
  const std::unique_ptr<std::FILE, decltype(close)> file(
      piped ? nullptr : std::fopen(options.file.c_str(), "rb"));
  std::FILE* stream = piped ? stdin : file.get();
  if (!stream) throw unreadable();
  piped ? protectStandardInput() : protectInput(options.file, InputKind::Program);

  const auto readPast = [&](size_t limit) {
    std::array<char, 1 << 16> chunk{};
    while (source.text.size() <= limit && !std::feof(stream)) {
      source.text.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), stream));
      if (std::ferror(stream)) throw unreadable();
    }
    return source.text.size() > limit;
  };
  if (readPast(kMaxSourceBytes)) {
    const size_t limit =
        isIr(SourceFile::normalized(source.path, source.text)) ? kMaxIrBytes : kMaxSourceBytes;
    struct stat status = {};
    const bool isKnownToExceed = fstat(fileno(stream), &status) == 0 && status.st_size > limit;
    if (isKnownToExceed || readPast(limit))
      throw Error(fmt::format("'{}' exceeds the limit of {} MiB", source.path, limit >> 20));
  }
  requireUtf8(source);
  return SourceFile::normalized(std::move(source.path), std::move(source.text));
}

bool isIr(const SourceFile& source) {
  return source.path.ends_with(".stir") || source.path.ends_with(".tile") ||
         looksLikeIr(source.text);
}

bool isTileFile(const SourceFile& source) {
  return isIr(source) && tile::startOfProgram(source.text) != std::string::npos;
}

SourceFile originOf(const SourceFile& source) {
  if (!isIr(source)) return source;
  const std::string name = parseModuleHeader(source).sourceName;
  return {name.empty() ? "<source>" : name};
}

void report(const std::vector<Diagnostic>& diagnostics, const SourceFile& source) {
  const bool located = std::ranges::any_of(
      diagnostics, [](const Diagnostic& diagnostic) { return bool(diagnostic.location); });
  const SourceFile origin = located ? originOf(source) : SourceFile();
  for (const Diagnostic& diagnostic : diagnostics) print(diagnostic, origin);
}

Module loadAsWritten(const SourceFile& source, const Options& options) {
  return isIr(source) ? loadIr(source, options) : loadProgram(source, options);
}

Module truncated(Module module, const Options& options) {
  if (!options.truncation) return module;
  if (module.projected)
    throw Error("--truncate-float cannot change projected IR, where casts are f32 operations too");
  return options.truncation->run(std::move(module));
}

Module loadModule(const SourceFile& source, const Options& options) {
  return truncated(loadAsWritten(source, options), options);
}

void warnIfWatchingPasses(const Options& options) {
  if (options.printAfterAll || options.timePasses || !options.printBefore.empty() ||
      !options.printAfter.empty())
    report({{Severity::Warning,
             {},
             "no pass runs, so there is none to print or time",
             "'stc opt' runs those in --passes, and 'stc run' all four with --device=sim or gpu"}},
           {});
}

Module runPasses(Module module, const std::vector<Pass>& passes, const Options& options) {
  PassWatcher watcher(options);
  if (passes.empty()) {
    warnIfWatchingPasses(options);
    return module;
  }
  module = watcher.run(std::move(module), passes);
  watcher.finish();
  return module;
}

Module lowerModule(Module module, const Options& options) {
  return runPasses(std::move(module), standardPipeline(), options);
}

const Target& targetOf(const Module& module, const Options& options) {
  const Target* target = options.target ? options.target : targetNamed(module.target);
  if (!target) throw UsageError("no target: name one with --target; see 'stc --list-targets'");
  return *target;
}

}  // namespace stc
