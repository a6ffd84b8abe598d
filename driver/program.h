// The steps that every command shares: reading a program, and taking it through the pipeline.
#pragma once

#include "driver/options.h"
#include "ir/module.h"
#include "passes/pipeline.h"

namespace stc {

/// `options.file`, or standard input for `-`. Throws Error.
SourceFile readSource(const Options& options);

/// A `.tile` file counts: it is IR that a tile program follows.
bool isIr(const SourceFile& source);
bool isTileFile(const SourceFile& source);

/// The file that a module's locations refer to. For IR that is the source that it was made from,
/// of which only the name is known.
SourceFile originOf(const SourceFile& source);

/// Prints diagnostics about the module that was loaded from `source`.
void report(const std::vector<Diagnostic>& diagnostics, const SourceFile& source);

/// The IR of a `.st` or `.stir` file. An Error that it throws, or that anything later throws, is
/// rendered against `source` by `main`.
Module loadAsWritten(const SourceFile& source, const Options& options);
/// Applies `--truncate-float`.
Module truncated(Module module, const Options& options);
/// Both of those: the IR that the pipeline and the reference start from.
Module loadModule(const SourceFile& source, const Options& options);

/// For a command that runs no pass, and so has no dumps or timings to give.
void warnIfWatchingPasses(const Options& options);
/// With the dumps and timings that `options` asks for.
Module runPasses(Module module, const std::vector<Pass>& passes, const Options& options);
/// Runs the four passes in that way.
Module lowerModule(Module module, const Options& options);

/// The target of `--target`, else the one that the module records. Throws UsageError without one.
const Target& targetOf(const Module& module, const Options& options);

}  // namespace stc
