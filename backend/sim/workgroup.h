// Runs the threads of one launch, a workgroup at a time. A thread runs until it must wait for its
// wave, at a barrier or at an mbarrier.
#pragma once

#include <exception>
#include <memory>
#include <vector>

#include "backend/sim/fiber.h"
#include "backend/sim/program.h"

namespace stc::sim {

class Workgroup {
 public:
  Workgroup(const Target& target, const Manifest::Launch& launch, Program& program, Memory& memory,
            std::vector<uint64_t> arguments);

  /// Throws Error for a fault, and is then of no further use.
  void run(std::array<uint32_t, 3> id, std::array<uint32_t, 3> grid);

  // What the compiled code calls, on a thread's own stack.
  static uint8_t* onAccess(Workgroup* self, uint64_t address, uint32_t size, uint32_t align,
                           Access kind);
  static void onModel(Workgroup* self, const Site* site, uint8_t* frame);

 private:
  struct Thread {
    /// Null before it starts and after it ends.
    Fiber* fiber = nullptr;
    bool hasEnded = false;
  };

  void runToEnd();
  /// Until it must wait for another wave. Returns whether it got any further.
  bool takeTurn(std::span<Call> wave);
  /// If all have come to one. Where `isStuck`, no more will.
  bool passBarrier(bool isStuck);
  void resume(int thread);
  Fiber* idleFiber();
  /// Null if each lane has ended or is at a barrier.
  const Site* nextExchange(std::span<const Call> wave);
  void requireAllAt(std::span<const Call> calls, const Site* site, std::string_view what);
  /// An exception cannot unwind compiled code, so it is handed to the scheduler instead.
  template <class Step>
  void guarded(Step step);

  const std::string& symbol_;
  const Program& program_;
  const std::vector<uint64_t> arguments_;
  Surroundings surroundings_;

  std::vector<Thread> threads_;
  std::vector<Call> calls_;
  std::vector<std::unique_ptr<Fiber>> fibers_;
  std::vector<Fiber*> idleFibers_;
  /// The thread that runs, and that a fault is blamed on.
  int current_ = 0;
  std::exception_ptr failure_;
};

}  // namespace stc::sim
