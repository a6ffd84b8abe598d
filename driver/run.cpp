// `stc run`: executes a kernel on tensors from files.
#include <cerrno>
#include <cstring>
#include <fstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "driver/commands.h"
#include "driver/files.h"
#include "driver/inputs.h"
#include "driver/program.h"
#include "driver/progress.h"
#include "driver/runner.h"
#include "driver/tensor_text.h"

namespace stc {
namespace {

std::string resultsText(const Kernel& kernel, const Tensors& results) {
  std::string text;
  for (const std::string& name : resultNames(kernel)) {
    const Tensor& tensor = results.at(name);
    text += fmt::format("{}: {} ={}{}\n", name, tensor.type().str(),
                        tensor.shape.size() > 1 ? '\n' : ' ', tensorText(tensor));
  }
  return text;
}

std::string countsText(const Counts& counts) {
  return fmt::format(
             R"({{"launches": {}, "bytes_read": {}, "bytes_written": {}, "multiply_adds": {}}})",
             counts.launches, counts.bytesRead, counts.bytesWritten, counts.multiplyAdds) +
         "\n";
}

/// It is compiled when it first runs.
class LoadedKernel {
 public:
  LoadedKernel(const SourceFile& source, const Options& options)
      : source_(source),
        module_(loadModule(source, options)),
        kernel_(chooseKernel(module_, options.kernel)) {}

  void run(const Options& options);

 private:
  Tensors execute(const Arguments& arguments, const Options& options) {
    const DeviceKind device = options.device.value_or(DeviceKind::Reference);
    if (!runner_ && device == DeviceKind::Reference) warnIfWatchingPasses(options);
    if (!runner_) runner_.emplace(module_, source_, device, options);
    const Progress progress("running " + kernel_.name);
    return runner_->run(kernel_, arguments);
  }

  const SourceFile& source_;
  Module module_;
  const Kernel& kernel_;
  std::optional<Runner> runner_;
};

void LoadedKernel::run(const Options& options) {
  const std::string output = options.output.empty() ? "-" : options.output;
  const bool toNpy = output.ends_with(".npy");
  if (const size_t count = resultNames(kernel_).size(); toNpy && count != 1)
    throw UsageError(
        fmt::format("a .npy file holds one tensor, and kernel '{}' gives {}; name a "
                    ".safetensors file with -o",
                    kernel_.name, count));

  std::vector<Diagnostic> notes;
  const Inputs inputs(options, module_, source_);
  const TensorFile* updated = inputs.updatedBy(output, resultNames(kernel_));
  refuseToOverwrite({.path = output, .updatesArgument = updated != nullptr});
  if (!options.counts.empty()) refuseToOverwrite({.path = options.counts});
  const Arguments arguments = inputs.bind(kernel_, notes);
  report(notes, source_);
  requireComplete(kernel_, arguments);

  const Tensors results = execute(arguments, options);
  const std::string contents = output == "-" ? resultsText(kernel_, results)
                               : toNpy
                                   ? writeNpy(results.begin()->second)
                                   : writeSafetensors(results, updated ? updated->metadata() : "");
  const std::string counted = countsText(runner_->counts());
  std::vector<OutputFile> files = {{output, contents, updated != nullptr}};
  if (!options.counts.empty()) files.push_back({options.counts, counted});
  writeFiles(files);
}

/// The command's options, with what one line of `--calls` adds.
Options withCall(Options options, const std::string& line, int number) try {
  const nlohmann::json call = nlohmann::json::parse(line);
  for (const nlohmann::json& input : call.at("inputs").get<nlohmann::json::array_t>())
    options.inputs.push_back(input);
  options.output = call.at("output");
  return options;
} catch (const nlohmann::json::exception& error) {
  throw Error(fmt::format("line {} of '{}' is not a call: {}", number, options.calls, error.what()),
              {}, R"(write {"inputs": ["x=x.npy"], "output": "y.npy"})");
}

}  // namespace

int runCommand(const SourceFile& source, const Options& given) {
  if (!given.counts.empty() && given.device != DeviceKind::Simulator)
    throw UsageError("--counts needs --device=sim, the only device that can count");
  if (!given.calls.empty() && !given.output.empty())
    throw UsageError("with --calls, each line names its own output; drop -o");
  const Options options = given.device == DeviceKind::Gpu ? withGpuTarget(given, source) : given;
  LoadedKernel kernel(source, options);
  if (options.calls.empty()) {
    kernel.run(options);
    return 0;
  }
  // A line at a time, since the next may come through a pipe once this one is answered.
  std::ifstream calls(options.calls);
  protectInput(options.calls, InputKind::Program);
  std::string line;
  for (int number = 1; std::getline(calls, line); ++number) {
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    kernel.run(withCall(options, line, number));
    writeFiles({{"-", fmt::format("done {}\n", number)}});
  }
  if (!calls.eof())
    throw Error(fmt::format("cannot read '{}': {}", options.calls, std::strerror(errno)));
  return 0;
}

}  // namespace stc
