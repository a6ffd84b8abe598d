#include "backend/interrupts.h"

#include <atomic>

namespace stc {
namespace {

// A handler and not a signal mask, which would hold for one thread alone.
std::mutex handlers;
std::atomic<int> pending = 0;

}  // namespace

DeferredInterrupts::DeferredInterrupts() : lock_(handlers) {
  struct sigaction note = {};
  note.sa_handler = [](int signal) { pending = signal; };
  note.sa_flags = SA_RESTART;
  for (size_t i = 0; i < kSignals.size(); ++i) {
    sigaction(kSignals[i], nullptr, &previous_[i]);
    if (previous_[i].sa_handler != SIG_IGN) sigaction(kSignals[i], &note, nullptr);
  }
}

DeferredInterrupts::~DeferredInterrupts() {
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &previous_[i], nullptr);
  if (const int signal = pending.exchange(0)) std::raise(signal);
}

bool DeferredInterrupts::isPending() { return pending != 0; }

}  // namespace stc
