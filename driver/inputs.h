// What `--input` names, matched against a kernel's signature.
#pragma once

#include <set>
#include <span>

#include "driver/invocation.h"
#include "driver/options.h"
#include "driver/tensor_files.h"

namespace stc {

/// The buffers and by-value scalars that a kernel reads.
std::vector<Parameter> inputBuffers(const Kernel& kernel);
/// The buffers that it writes.
std::vector<std::string> resultNames(const Kernel& kernel);

/// Throws Error unless every input and size is there and the requirements hold.
void requireComplete(const Kernel& kernel, const Arguments& arguments);

class Inputs {
 public:
  /// Opens the files. Throws Error for a name that none of the kernels takes.
  Inputs(const Options& options, const Module& module, const SourceFile& source);

  /// The tensors that were given for this kernel, and the sizes that their shapes settle.
  /// Adds a note for each tensor that it casts.
  Arguments bind(const Kernel& kernel, std::vector<Diagnostic>& notes) const;

  /// The file at `output`, if it is one of ours and these results replace every tensor in it.
  const TensorFile* updatedBy(const std::string& output,
                              const std::vector<std::string>& results) const;

 private:
  /// `FILE`, `NAME=FILE`, `NAME=FILE:KEY` or `NAME=NUMBER`. Before a file, `NAME` may be
  /// `NAME:TYPE`.
  struct Option {
    std::string name, number;
    std::optional<TensorFile> file;
    std::optional<std::string> key;
    std::optional<Element> type;
  };

  static Option parse(const std::string& text);
  /// The last option that names the buffer, or else the last bare file that holds it.
  const Option* optionFor(const Parameter& buffer) const;

  std::vector<Option> options_;
  /// Where the source declares a parameter whose type may be `fp8`.
  std::set<Location> aliased_;
};

}  // namespace stc
