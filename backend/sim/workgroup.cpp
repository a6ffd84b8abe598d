#include "backend/sim/workgroup.h"

#include <algorithm>
#include <utility>

namespace stc::sim {
namespace {

/// For the models, and for throwing and formatting a fault.
constexpr size_t kModelStackBytes = 64 << 10;

template <class Visitor>
void forEachWave(std::span<Call> calls, size_t waveSize, Visitor visit) {
  for (size_t first = 0; first < calls.size(); first += waveSize)
    visit(calls.subspan(first, std::min(waveSize, calls.size() - first)));
}

}  // namespace

Workgroup::Workgroup(const Target& target, const Manifest::Launch& launch, Program& program,
                     Memory& memory, std::vector<uint64_t> arguments)
    : symbol_(launch.symbol),
      program_(program),
      arguments_(std::move(arguments)),
      surroundings_{target, memory},
      threads_(launch.block[0] * launch.block[1] * launch.block[2]),
      calls_(threads_.size(), Call(surroundings_, 0, {})) {
  std::ranges::copy(launch.block, surroundings_.block.begin());
  forEachWave(calls_, target.waveSize, [&](std::span<Call> wave) {
    for (Call& call : wave) call = Call(surroundings_, &call - calls_.data(), wave);
  });
  std::vector<uint64_t> scattered;
  for (const int position : program.scatteredArguments) scattered.push_back(arguments_[position]);
  memory.beginLaunch(program.variables, scattered, threads_.size());
}

void Workgroup::run(std::array<uint32_t, 3> id, std::array<uint32_t, 3> grid) {
  surroundings_.grid = grid;
  surroundings_.workgroup = id;
  try {
    runToEnd();
  } catch (const Fault& fault) {
    throw Error(fmt::format("simulator: launch '{}', workgroup ({}, {}, {}), thread {}: {}",
                            symbol_, id[0], id[1], id[2], current_, fault.what()));
  }
}

void Workgroup::runToEnd() {
  surroundings_.memory.beginWorkgroup();
  surroundings_.inFlight.clear();
  surroundings_.mbarriers.clear();
  surroundings_.refillers.clear();
  std::ranges::fill(threads_, Thread());
  while (!std::ranges::all_of(threads_, &Thread::hasEnded)) {
    bool hasMoved = false;
    forEachWave(calls_, surroundings_.target.waveSize,
                [&](std::span<Call> wave) { hasMoved |= takeTurn(wave); });
    if (!passBarrier(/*isStuck=*/!hasMoved) && !hasMoved) {
      current_ = std::ranges::find_if(calls_, [](const Call& call) { return call.site_; })->thread_;
      throw Fault("waits for a phase of an mbarrier that does not complete");
    }
  }
  if (surroundings_.tensorMemory.columns) throw Fault("ends with tensor memory allocated");
}

bool Workgroup::takeTurn(std::span<Call> wave) {
  using enum Surroundings::Turn;
  for (bool hasMoved = false;;) {
    for (const Call& call : wave) {
      if (call.site_ || threads_[call.thread_].hasEnded) continue;
      resume(call.thread_);
      hasMoved = true;
    }
    const Site* site = nextExchange(wave);
    if (!site) return hasMoved;
    surroundings_.turn = GoesOn;
    for (Call& call : wave) {
      current_ = call.thread_;
      if (call.site_ == site) site->model->run(call);
      if (surroundings_.turn == Waits) return hasMoved;
    }
    for (Call& call : wave)
      if (call.site_ == site) call.site_ = nullptr;
    if (surroundings_.turn == Yields) return true;
  }
}

bool Workgroup::passBarrier(bool isStuck) {
  const auto waiting = std::ranges::find_if(calls_, [](const Call& call) {
    return call.site_ && call.site_->model->scope == Scope::Workgroup;
  });
  if (waiting == calls_.end()) return false;
  const Site* site = waiting->site_;
  const auto members = std::span(calls_).first(
      std::min<size_t>(site->operands.size() > 1 ? waiting->operand(1) : SIZE_MAX, calls_.size()));
  if (isStuck) requireAllAt(members, site, "barrier");
  if (std::ranges::count(members, site, &Call::site_) != std::ssize(members)) return false;
  site->model->run(*waiting);
  for (Call& call : members) call.site_ = nullptr;
  return true;
}

const Site* Workgroup::nextExchange(std::span<const Call> wave) {
  const auto firstIn = [&](Scope scope) -> const Site* {
    for (const Call& call : wave)
      if (call.site_ && call.site_->model->scope == scope) return call.site_;
    return nullptr;
  };
  // The lanes inside a branch go first, so that they catch up with those that skipped it.
  if (const Site* site = firstIn(Scope::ActiveLanes)) return site;
  const Site* site = firstIn(Scope::Wave);
  if (site) requireAllAt(wave, site, "lane exchange");
  return site;
}

void Workgroup::requireAllAt(std::span<const Call> calls, const Site* site, std::string_view what) {
  for (const Call& call : calls) {
    if (call.site_ == site) continue;
    current_ = call.thread_;
    throw Fault(
        "divergent {}: {} while thread {} waits at {}", what,
        call.site_ ? fmt::format("waits at a different {}", call.site_->model->name) : "has ended",
        std::ranges::find(calls_, site, &Call::site_)->thread_, site->model->name);
  }
}

void Workgroup::resume(int thread) {
  current_ = thread;
  Thread& state = threads_[thread];
  if (!state.fiber) state.fiber = idleFiber();
  state.fiber->resume();
  if (failure_) std::rethrow_exception(failure_);
  if (state.hasEnded) idleFibers_.push_back(std::exchange(state.fiber, nullptr));
}

Fiber* Workgroup::idleFiber() {
  if (idleFibers_.empty()) {
    const auto body = [this] {
      program_.entry(this, arguments_.data());
      threads_[current_].hasEnded = true;
    };
    return fibers_
        .emplace_back(std::make_unique<Fiber>(program_.stackBytes + kModelStackBytes, body))
        .get();
  }
  Fiber* fiber = idleFibers_.back();
  idleFibers_.pop_back();
  return fiber;
}

template <class Step>
void Workgroup::guarded(Step step) {
  try {
    return step();
  } catch (...) {
    failure_ = std::current_exception();
  }
  threads_[current_].fiber->suspend();
}

uint8_t* Workgroup::onAccess(Workgroup* self, uint64_t address, uint32_t size, uint32_t align,
                             Access kind) {
  uint8_t* host = nullptr;
  self->guarded([&] {
    host = self->surroundings_.memory.access(self->current_, address, size, align, kind);
  });
  return host;
}

void Workgroup::onModel(Workgroup* self, const Site* site, uint8_t* frame) {
  Call& call = self->calls_[self->current_];
  call.site_ = site;
  call.frame_ = frame;
  if (site->model->scope != Scope::Thread) return self->threads_[self->current_].fiber->suspend();
  self->guarded([&] { site->model->run(call); });
  call.site_ = nullptr;
}

}  // namespace stc::sim
