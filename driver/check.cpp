// `stc check`: executes each kernel on random inputs, and holds the results against the reference.
#include <algorithm>
#include <cstdio>

#include <fmt/core.h>

#include "backend/dispatch.h"
#include "backend/interface.h"
#include "backend/runtime/gpu.h"
#include "driver/check/stages.h"
#include "driver/check/trials.h"
#include "driver/check/verdict.h"
#include "driver/commands.h"
#include "driver/inputs.h"
#include "driver/program.h"
#include "driver/progress.h"
#include "driver/runner.h"

namespace stc {
namespace {

/// The elements of a large tensor.
constexpr int64_t kSimulatedElements = 1 << 17, kGpuElements = 1 << 20;
/// Enough to fill a chip. Only then do threads take their largest share, which is other code.
constexpr int64_t kFillingElements = 1 << 22;

/// The GPU if it is the target, or its variant with more instructions; otherwise the simulator.
DeviceKind deviceFor(const Module& module, const Options& options) {
  if (options.device) return *options.device;
  const Target& target = targetOf(module, options);
  const Target* gpu = detectGpu();
  const bool matches = gpu && (gpu == &target || gpu->name == std::string(target.name) + "a");
  return matches ? DeviceKind::Gpu : DeviceKind::Simulator;
}

class Checker {
 public:
  Checker(const Module& module, const Options& options)
      : module_(module),
        options_(options),
        device_(deviceFor(module, options)),
        // The reference would only agree with itself, so there it runs what the passes made.
        subject_(device_ == DeviceKind::Reference ? lowerModule(module, options) : module),
        runner_(subject_, device_, options),
        stages_(module, options.eachPass ? standardPipeline() : std::vector<Pass>()) {}

  /// Returns whether the kernel passed.
  bool check(size_t index, const Arguments& given) {
    Kernel kernel = module_.kernels[index];
    if (device_ != DeviceKind::Reference) requireWholeBytes(kernel, /*ofStridesToo=*/false);
    const int64_t elements = device_ == DeviceKind::Gpu ? kGpuElements : kSimulatedElements;
    const bool fillsChip = device_ != DeviceKind::Reference && !options_.elements;
    const std::vector<Trial> trials = planTrials(
        kernel, given, options_.elements.value_or(elements), fillsChip ? kFillingElements : 0);
    fmt::print("{} {}, under {}\n", kernel.name, place(), nameOf(module_.numerics));
    nameWidth_ = std::string_view("result").size();
    for (const Parameter& parameter : kernel.signature)
      if (parameter.role != Role::Input)
        nameWidth_ = std::max(nameWidth_, buffersOf(parameter)[0].name.size());
    printRow("result", "", "pinned", "vs ref", "vs f64", "worst element");

    std::mt19937_64 random(options_.seed);
    int failures = 0, skipped = 0;
    for (const Trial& trial : trials) {
      Arguments arguments{given.tensors, trial.sizes};
      addRandomInputs(kernel, trial.values, random, arguments);
      requireComplete(kernel, arguments);
      const bool isRandom = arguments.tensors.size() != given.tensors.size();
      fmt::print("  {}{}{} values\n", sizesText(trial.sizes), trial.sizes.empty() ? "" : ", ",
                 isRandom ? nameOf(trial.values) : "given");
      std::fflush(stdout);
      try {
        // Strides take turns: one element more than a row, and aligned.
        failures += !passes(index, arguments, (&trial - trials.data()) % 2 == 0 ? 1 : 128);
      } catch (const UndecidedLoop&) {
        fmt::print("    skipped: the length of a loop depends on an approximated value\n");
        ++skipped;
      }
    }
    for (const Manifest::Launch& launch : runner_.launchesNotRun(kernel))
      if (launch.when)
        fmt::print("  not tried: {}, which runs when {}\n", launch.symbol, launch.when->str());
    const size_t judged = trials.size() - skipped;
    if (failures != 0 || judged == 0)
      fmt::print("{}: FAILED {} of {} trials, with --seed={}\n", kernel.name, failures, judged,
                 options_.seed);
    else
      fmt::print("{}: passed {} trial{}\n", kernel.name, judged, judged == 1 ? "" : "s");
    return failures == 0 && judged != 0;
  }

 private:
  std::string place() const {
    if (device_ == DeviceKind::Reference) return "in the interpreter, after the passes";
    return fmt::format("on {} {}", device_ == DeviceKind::Gpu ? "the GPU, as" : "a simulated",
                       targetOf(module_, options_).name);
  }

  void printRow(std::string_view name, std::string_view status, std::string_view pinned,
                std::string_view reference, std::string_view f64, std::string_view worst) const {
    fmt::print("    {:{}}  {:4}  {:>6}  {:7}  {:7}  {}\n", name, nameWidth_, status, pinned,
               reference, f64, worst);
  }

  bool passes(size_t index, const Arguments& arguments, int64_t padding) {
    const Kernel& kernel = module_.kernels[index];
    std::optional<Progress> progress(std::in_place, "checking " + kernel.name);
    const bool flushes =
        device_ != DeviceKind::Reference && targetOf(module_, options_).has(kMatrixFlush);
    const auto expected =
        boundResults(kernel, module_.numerics, arguments.tensors, arguments.sizes, flushes);
    const Tensors results = runner_.run(subject_.kernels[index], arguments, padding);
    progress.reset();

    bool passed = true;
    for (const std::string& name : resultNames(kernel)) {
      const int64_t count = results.at(name).count();
      const Verdict verdict = judge(expected.at(name), results.at(name));
      const std::string tally =
          verdict.wrong ? fmt::format(" ({} of {} are wrong)", verdict.wrong, count) : "";
      printRow(name, verdict.wrong ? "FAIL" : "ok",
               fmt::format("{}%", count ? verdict.pinned * 100 / count : 100),
               fmt::format("{:.2g}", verdict.referenceError),
               fmt::format("{:.2g}", verdict.f64Error), count ? verdict.worst + tally : "none");
      passed &= verdict.wrong == 0;
    }
    const auto change = stages_.firstChange(index, arguments, expected);
    if (change) fmt::print("    error: {}\n", *change);
    return passed && !change;
  }

  const Module& module_;
  const Options& options_;
  DeviceKind device_;
  Module subject_;
  Runner runner_;
  Stages stages_;
  size_t nameWidth_ = 0;
};

}  // namespace

int checkCommand(const SourceFile& source, const Options& given) {
  const bool onGpu = given.device ? given.device == DeviceKind::Gpu : !given.target && detectGpu();
  const Options options = onGpu ? withGpuTarget(given, source) : given;
  Module module = loadModule(source, options);
  keepKernels(module, options.kernel);
  const Inputs inputs(options.inputs, module.kernels, source);

  Checker checker(module, options);
  bool passed = true;
  for (size_t index = 0; index < module.kernels.size(); ++index) {
    std::vector<Diagnostic> notes;
    const Arguments arguments = inputs.bind(module.kernels[index], notes);
    report(notes, source);
    passed &= checker.check(index, arguments);
  }
  return passed ? 0 : 1;
}

}  // namespace stc
