#include "driver/command_line.h"

#include <algorithm>
#include <array>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include "backend/runtime/gpu.h"
#include "driver/choose.h"
#include "driver/commands.h"
#include "driver/costs.h"
#include "driver/files.h"
#include "driver/messages.h"
#include "ir/wording.h"
#include "passes/pipeline.h"

namespace stc {
namespace {

enum OptionGroups : uint8_t { kWrites = 1, kCompiles = 2, kOptimizes = 4, kExecutes = 8 };

struct Command {
  std::string_view name, summary;
  int (*function)(const SourceFile&, const Options&);
  unsigned groups;
};

// clang-format off
constexpr auto kCommands = std::to_array<Command>({
  {"",      "Compile low-precision GPU kernels",                       compileCommand, kWrites | kCompiles},
  {"opt",   "Run passes and print the IR",                             optCommand,     kWrites | kOptimizes},
  {"run",   "Execute on tensors from files",                           runCommand,     kWrites | kExecutes},
  {"check", "Execute on random inputs and compare with the reference", checkCommand,   kExecutes},
  {"bench", "Time a kernel on this machine's GPU",                     benchCommand,   kExecutes},
  {"tune",  "Search the choices for those that are fastest",           tuneCommand,    kWrites | kExecutes},
});
// clang-format on

using Names = std::vector<std::string_view>;

std::string suggestion(std::string_view word, const Names& names) {
  const std::string_view near = nearestName(word, names);
  return near.empty() ? "" : fmt::format("; did you mean '{}'?", near);
}

size_t positionOf(const std::string& word, const Names& names, std::string_view option) {
  const auto found = std::ranges::find(names, word);
  if (found != names.end()) return found - names.begin();
  throw UsageError(unknownName(word, option, names));
}

/// An option that takes one of `names`, and passes on its position.
CLI::Option* addChoice(CLI::App& app, const std::string& option, const Names& names,
                       const std::function<void(size_t)>& choose, const std::string& help) {
  const auto take = [=](const std::string& word) { choose(positionOf(word, names, option)); };
  return app.add_option_function<std::string>(option, take, help)
      ->type_name(names.size() > 8 ? "NAME" : CLI::detail::join(names, "|"));
}

/// An option that can be given again, with one value each time.
void addRepeated(CLI::App& app, const std::string& option, const std::string& placeholder,
                 const std::function<void(const std::string&)>& add, const std::string& help) {
  app.add_option(option)->description(help)->type_name(placeholder)->take_all()->each(add);
}

void addDefine(Options& options, const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0 || equals + 1 == text.size())
    throw UsageError(fmt::format("-D needs NAME=VALUE, not '{}'", text));
  options.defines[text.substr(0, equals)] = text.substr(equals + 1);
}

void addCommonOptions(CLI::App& app, Options& options) {
  Names targets;
  for (const Target& target : allTargets()) targets.push_back(target.name);
  for (const TargetAlias& alias : allAliases()) targets.push_back(alias.name);
  targets.emplace_back("native");
  app.add_option("FILE", options.file, "Source (.st), IR (.stir), or - for standard input")
      ->type_name("");
  // Options are read in this order, and the others' errors should have this format.
  addChoice(
      app, "--diagnostics", {"text", "json"},
      [](size_t i) { setMessageFormat(static_cast<MessageFormat>(i)); },
      "Print errors and warnings for people (the default), or as lines of JSON");
  addChoice(
      app, "--target", targets,
      [&](size_t i) {
        const size_t chips = allTargets().size();
        options.target = i < chips ? &allTargets()[i]
                         : i < chips + allAliases().size()
                             ? targetNamed(allAliases()[i - chips].target)
                             : &requireGpu();
      },
      "The chip, a product such as h100, or native; see --list-targets")
      ->transform(CLI::detail::to_lower);
  addChoice(
      app, "--numerics", {nameOf(Numerics::Promote), nameOf(Numerics::Strict)},
      [&](size_t i) { options.numerics = static_cast<Numerics>(i); },
      "Keep results in f32 until a cast (the default), or round each one");
  addRepeated(
      app, "-D", "NAME=VALUE", [&](const std::string& text) { addDefine(options, text); },
      "Fix a size or override a const");
  app.add_option_function<std::string>(
         "--truncate-float",
         [&](const std::string& text) { options.truncation = parseTruncateFloat(text); },
         "Compute the f32 operations, or those named, in that type")
      ->type_name("f16|bf16[:OP,OP]");
}

void addDumpOptions(CLI::App& app, Options& options) {
  const std::string group = "Watching the passes, on standard error (one dash will do)";
  app.add_flag("--print-after-all", options.printAfterAll, "Print the IR after each pass")
      ->group(group);
  app.add_option("--print-after", options.printAfter, "Print it after the passes that match")
      ->type_name("REGEX")
      ->group(group);
  app.add_option("--print-before", options.printBefore, "Print it before the passes that match")
      ->type_name("REGEX")
      ->group(group);
  app.add_flag("--time-passes", options.timePasses, "Print the time of each pass")->group(group);
}

void addOptionsOf(const Command& command, CLI::App& app, Options& options) {
  if (command.groups & kWrites)
    app.add_option("-o,--output", options.output, "Where to write; - is standard output")
        ->type_name("OUT");
  if (command.groups & kCompiles) {
    addChoice(
        app, "--emit", {"obj", "asm", "llvm", "tile", "schedule", "ir", "header", "interface"},
        [&](size_t i) { options.emit = static_cast<EmitKind>(i); },
        "What to write; obj, the default, is a code object or PTX, with a manifest");
    app.add_flag("--explain", options.explain,
                 "Say where the program rounds, and what each launch costs");
    app.add_option("--depfile", options.depfile, "Write the files that were read, as a make rule")
        ->type_name("FILE");
    app.add_option("--prefix", options.prefix, "Of a header's functions; stc by default")
        ->type_name("NAME");
  }
  if (command.groups & (kCompiles | kExecutes))
    addRepeated(
        app, "--choose", "NAME=VALUE|@FILE",
        [&](const std::string& text) { choose(options.choices, text); },
        "Override one of the choices that --explain lists, or those that 'stc tune' wrote");
  if (command.groups & kCompiles || command.name == "tune")
    addRepeated(
        app, "--at", "NAME=SIZE,...",
        [&](const std::string& text) {
          addSizes(options.at ? *options.at : options.at.emplace(), text);
        },
        "The run-time sizes for --explain's figures, or to tune for");
  if (command.groups & kOptimizes)
    app.add_option_function<std::string>(
           "--passes", [&](const std::string& text) { options.passes = parsePipeline(text); },
           "The passes to run, each with any options in braces; none by default")
        ->type_name("A,B{KEY=VALUE}");
  if (command.groups & kExecutes) {
    app.add_option("--kernel", options.kernel, "Which kernel, if the file has several")
        ->type_name("NAME");
    addChoice(
        app, "--device", {"ref", "sim", "gpu"},
        [&](size_t i) { options.device = static_cast<DeviceKind>(i); },
        "The reference interpreter, the simulator of --target, or a GPU");
    addRepeated(
        app, "--input", "[NAME[:TYPE]=]FILE[:KEY]|NAME=NUMBER",
        [&](const std::string& text) { options.inputs.push_back(text); },
        "Tensors from a safetensors or .npy file, or a scalar");
    app.add_option("--seed", options.seed, "Of the random inputs")->type_name("N");
  }
  if (command.name == "run") {
    CLI::Option* counts = app.add_option("--counts", options.counts,
                                         "With --device=sim: write what it executed, as JSON")
                              ->type_name("FILE");
    app.add_option("--calls", options.calls, "Run it once for each line of JSON in this file")
        ->type_name("FILE")
        ->excludes(counts);
  }
  if (command.name == "check") {
    app.add_option("--elements", options.elements, "About how large the largest trials are")
        ->check(CLI::Range(1, 1 << 30).description(""))
        ->type_name("N");
    app.add_flag("--each-pass", options.eachPass,
                 "Also interpret the IR after each pass, and require the reference's bits");
  }
}

std::string commandList() {
  std::string text = "Other commands, each with its own --help:";
  for (const Command& command : std::span(kCommands).subspan(1))
    text += fmt::format("\n  stc {:<6}FILE   {}", command.name, command.summary);
  return text;
}

std::string targetList() {
  std::string text;
  for (const Target& target : allTargets()) {
    Names aliases;
    for (const TargetAlias& alias : allAliases())
      if (alias.target == target.name) aliases.push_back(alias.name);
    text += fmt::format("{:<9}{:<26}{}\n", target.name, CLI::detail::join(aliases, " "),
                        target.describe());
  }
  return text;
}

/// As CLI11 wants them: last first, LLVM's one-dash flags with two, and `--a=` as an empty value.
std::vector<std::string> normalized(std::span<char* const> arguments) {
  std::vector<std::string> words;
  for (std::string word : arguments) {
    if (word.starts_with("-print-") || word.starts_with("-time-")) word.insert(0, "-");
    if (word.starts_with("--") && word.find('=') == word.size() - 1)
      words.insert(words.end(), {word.substr(0, word.size() - 1), ""});
    else
      words.push_back(word);
  }
  std::ranges::reverse(words);
  return words;
}

[[noreturn]] void rejectExtra(const CLI::App& app, const Options& options) {
  const std::string extra = app.remaining()[0];
  Names names;
  if (!extra.starts_with('-') || extra == "-") {
    for (const Command& command : std::span(kCommands).subspan(1)) names.push_back(command.name);
    if (!nearestName(options.file, names).empty())
      throw UsageError(std::ranges::count(names, options.file)
                           ? fmt::format("the command '{}' must come first", options.file)
                           : fmt::format("unknown command '{}'{}", options.file,
                                         suggestion(options.file, names)));
    throw UsageError(fmt::format("stc takes one file, not '{}' and '{}'", options.file, extra));
  }
  std::vector<std::string> spellings;
  for (const CLI::Option* option : app.get_options()) spellings.push_back(option->get_name());
  const std::string name = extra.substr(0, extra.find('='));
  throw UsageError(fmt::format("'{}' has no option '{}'{}", app.get_name(), name,
                               suggestion(name, {spellings.begin(), spellings.end()})));
}

}  // namespace

std::optional<CommandLine> parseCommandLine(std::span<char* const> arguments) {
  const Command* command = kCommands.begin();
  for (const Command& named : std::span(kCommands).subspan(1))
    if (!arguments.empty() && named.name == arguments[0]) command = &named;
  const bool isNamed = !command->name.empty();

  Options options;
  bool listTargets = false, version = false;
  CLI::App app(std::string(command->summary),
               isNamed ? fmt::format("stc {}", command->name) : "stc");
  app.allow_extras();
  app.option_defaults()->take_last();
  addCommonOptions(app, options);
  addOptionsOf(*command, app, options);
  app.add_flag("--list-targets", listTargets, "Print the chips, and what each does in hardware");
  app.add_flag("--version", version, "Print the version");
  addDumpOptions(app, options);
  if (!isNamed) app.footer(commandList());

  const auto answer = [](std::string_view text) {
    writeFiles({{"-", text}});
    return std::nullopt;
  };
  try {
    app.parse(normalized(arguments.subspan(isNamed)));
  } catch (const CLI::CallForHelp&) {
    return answer(app.help());
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
  if (app.remaining_size() != 0) rejectExtra(app, options);
  if (version) return answer("stc " STC_VERSION "\n");
  if (listTargets) return answer(targetList());
  if (options.file.empty())
    throw UsageError(fmt::format("no input file; see '{} --help'", app.get_name()));
  // Most often that is a shell variable that was never set.
  for (const CLI::Option* option : app.get_options())
    if (std::ranges::count(option->results(), "") && option->get_name() != "--passes")
      throw UsageError(
          fmt::format("{} needs a value, and was given an empty one", option->get_name()));
  return CommandLine{command->function, std::move(options)};
}

}  // namespace stc
