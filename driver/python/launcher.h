// The hot path of a call from Python: from DLPack tensors and numbers to the driver.
#pragma once

#include <mutex>
#include <set>
#include <unordered_map>

#include <dlpack/dlpack.h>

#include "backend/runtime/loaded_code.h"

namespace stc {

/// One argument. What is neither a tensor nor a number has none of these.
struct Given {
  const DLTensor* tensor = nullptr;
  std::optional<int64_t> integer;
  std::optional<double> real;
};

/// One kernel on one device. The package matches tensors against the signature, on every device and
/// for tracers alike, and words what is wrong. Once it has `admit`ted some arguments, all others of
/// the same types, shapes and strides are checked and launched here.
///
/// The arguments are the parameters, then the results and the workspace, which may be absent.
class Launcher {
 public:
  Launcher(const LoadedCode& code, size_t kernel, DLDevice device);

  struct Need {
    /// Counts the distinct `admit`s, and so stands for the results' shapes.
    int64_t plan;
    int64_t workspaceBytes;
  };

  /// Of the parameters alone, with the manifest's sizes. Throws Error.
  Need admitParameters(std::span<const Given> parameters, const Bindings& sizes);
  /// Of all arguments, whose overlaps the caller has checked. Strides are among the sizes.
  void admit(std::span<const Given> arguments, const Bindings& sizes);

  std::optional<Need> needOf(std::span<const Given> parameters);
  /// False, with nothing enqueued, for arguments that have to be admitted first. Throws Error.
  bool launch(std::span<const Given> arguments, Stream stream);

  const Manifest::Kernel& kernel() const { return kernel_; }

 private:
  /// The scalar or the buffer that an argument gives.
  struct Slot {
    bool isScalar, isWritten;
    size_t index;
  };

  /// Two arguments whose spans meet, and the distance between their starts.
  using Meeting = std::tuple<size_t, size_t, int64_t>;

  struct Plan {
    PreparedCall call;
    /// From each argument's first byte to past its last.
    std::vector<int64_t> spans;
    /// Views that only interleave.
    std::set<Meeting> harmless;
  };

  /// Leaves in `key_` all that a plan depends on. False if an argument is of the wrong kind.
  bool describe(std::span<const Given> arguments);
  /// Gives `visit` each meeting that involves a written argument, until it returns false.
  template <class Visit>
  bool allMeetings(const Plan& plan, std::span<const Given> arguments, Visit visit) const;
  /// Puts the workspaces side by side from that address on, and returns their bytes.
  int64_t placeWorkspaces(const PreparedCall& call, uint64_t start);

  const LoadedCode& code_;
  const Manifest::Kernel& kernel_;
  DLDevice device_;
  std::vector<Slot> slots_;

  /// Python's lock is released during a call.
  std::mutex mutex_;
  std::unordered_map<std::string, Need> needs_;
  std::unordered_map<std::string, Plan> plans_;
  int64_t admitted_ = 0;
  std::string key_;
  std::vector<uint64_t> scalars_, addresses_;
};

}  // namespace stc
