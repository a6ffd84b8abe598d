// Keeps an interrupt from ending the process while it has a temporary file.
#pragma once

#include <array>
#include <csignal>
#include <mutex>

namespace stc {

/// While it lives, a request to end the process is only noted. It takes effect on destruction, so
/// declare this before what has to be cleaned up, and wait for nothing under it. It does not nest.
class DeferredInterrupts {
 public:
  DeferredInterrupts();
  DeferredInterrupts(const DeferredInterrupts&) = delete;
  DeferredInterrupts& operator=(const DeferredInterrupts&) = delete;
  ~DeferredInterrupts();

  static bool isPending();

 private:
  static constexpr std::array kSignals = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

  std::scoped_lock<std::mutex> lock_;
  std::array<struct sigaction, kSignals.size()> previous_{};
};

}  // namespace stc
