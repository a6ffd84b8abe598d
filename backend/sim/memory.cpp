#include "backend/sim/memory.h"

#include <algorithm>
#include <array>
#include <bit>

#include <sys/mman.h>

#include "backend/sim/fault.h"

namespace stc::sim {
namespace {

// Each buffer, constant and private variable lies in the middle of a slot of its own, so that no
// stray offset reaches another. Slot 0 is shared memory, odd slots are buffers.
constexpr int kSlotBits = 48;
/// Between shared variables.
constexpr uint64_t kGuardBytes = 128;
/// In memory that nothing has written: a NaN or a huge number in most formats.
constexpr uint8_t kGarbage = 0x7f;

/// The first odd multiple of `align` from `address` on.
uint64_t barelyAligned(uint64_t address, uint64_t align) {
  return ((address + align - 1) / align | 1) * align;
}

uint64_t addressInSlot(uint64_t slot, uint64_t align) {
  return barelyAligned((2 * slot + 1) << (kSlotBits - 1), align);
}

/// Rows that touch or overlap are joined.
std::vector<ByteRange> rowsOf(const Manifest::Buffer& buffer, const Bindings& sizes) {
  std::vector<int64_t> starts = {0};
  for (size_t axis = 0; axis < buffer.strides.size(); ++axis) {
    const int64_t extent = buffer.type.shape[axis].evaluate(sizes);
    const int64_t stride = sizes.at(buffer.strides[axis]);
    std::vector<int64_t> finer;
    for (const int64_t start : starts)
      for (int64_t i = 0; i < extent; ++i) finer.push_back(start + i * stride);
    starts = std::move(finer);
  }
  const int64_t length = buffer.type.shape.back().evaluate(sizes);
  if (length == 0 || starts.empty()) return {};
  const int bits = bitsOf(buffer.type.element);
  std::ranges::sort(starts);
  std::vector<ByteRange> rows;
  for (const uint64_t start : starts) {
    const ByteRange row{start * bits / 8, ((start + length) * bits + 7) / 8};
    if (rows.empty() || rows.back().end < row.begin) rows.push_back(row);
    rows.back().end = row.end;
  }
  ensure(rows.back().end <= buffer.bytes.evaluate(sizes),
         "a strided buffer's byte count covers its rows");
  return rows;
}

/// Calls `update(history, byte)`. Neighbouring bytes mostly share their past, and then their
/// future.
template <class History, class Update>
void updateEach(History* histories, ByteRange bytes, Update update) {
  for (uint64_t byte = bytes.begin; byte < bytes.end;) {
    const auto before = std::bit_cast<uint64_t>(histories[byte]);
    History history = histories[byte];
    update(history, byte);
    do histories[byte++] = history;
    while (byte < bytes.end && std::bit_cast<uint64_t>(histories[byte]) == before);
  }
}

}  // namespace

uint64_t placeVariable(std::vector<Variable>& variables, Variable variable, uint64_t align) {
  uint64_t sharedEnd = 0;
  for (const Variable& other : variables)
    if (other.kind == Variable::Kind::Shared) sharedEnd = other.address + other.size;
  variable.address = variable.kind == Variable::Kind::Shared
                         ? barelyAligned(sharedEnd + kGuardBytes, align)
                         : addressInSlot(2 * variables.size() + 2, align);
  return variables.emplace_back(std::move(variable)).address;
}

void Memory::Unmap::operator()(History* history) const { munmap(history, bytes); }

Memory::Region Memory::makeRegion(std::string name, Use use, uint64_t address, uint64_t size) {
  Region region = {std::move(name), use, address, size};
  region.rows = {{0, size}};
  if (use == Use::ReadOnly || use == Use::Private || size == 0) return region;
  const size_t bytes = size * sizeof(History);
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED)
    throw Error(fmt::format("'{}' is too large to simulate: {} bytes", region.name, size));
  region.history = {static_cast<History*>(pages), Unmap{bytes}};
  return region;
}

uint64_t Memory::addBuffer(const Manifest::Buffer& buffer, const Bindings& sizes, uint8_t* data) {
  constexpr std::array kUseOfRole = {Use::ReadOnly, Use::Output, Use::InOut, Use::Workspace};
  Region region = makeRegion(buffer.name, kUseOfRole[static_cast<size_t>(buffer.role)],
                             addressInSlot(2 * buffers_.size() + 1, buffer.align),
                             buffer.bytes.evaluate(sizes));
  if (!data) region.storage.assign(region.size, kGarbage);
  region.data = data ? data : region.storage.data();
  if (!buffer.strides.empty()) region.rows = rowsOf(buffer, sizes);
  return buffers_.emplace_back(std::move(region)).address;
}

void Memory::beginLaunch(std::span<Variable> variables, std::span<const uint64_t> scattered,
                         int threads) {
  constexpr std::array kUseOfKind = {Use::ReadOnly, Use::Shared, Use::Private};
  threads_ = threads;
  for (Ordering& ordering : orderings_) ordering.beginLaunch(threads);
  for (Region& buffer : buffers_)
    buffer.isScattered = std::ranges::count(scattered, buffer.address) > 0;
  variables_.clear();
  for (Variable& variable : variables) {
    Region& region = variables_.emplace_back(
        makeRegion(variable.name, kUseOfKind[static_cast<size_t>(variable.kind)], variable.address,
                   variable.size));
    if (region.use != Use::ReadOnly)
      region.storage.resize(region.size * (region.use == Use::Private ? threads : 1));
    region.data = (region.use == Use::ReadOnly ? variable.contents : region.storage).data();
  }
  shared_.clear();
  for (Region& region : variables_)
    if (region.use == Use::Shared) shared_.push_back(&region);
}

void Memory::beginWorkgroup() {
  for (Ordering& ordering : orderings_) ordering.beginWorkgroup();
  asyncProxy_.beginWorkgroup(threads_,
                             shared_.empty() ? 0 : shared_.back()->address + shared_.back()->size);
  for (Region& variable : variables_) std::ranges::fill(variable.storage, kGarbage);
}

Memory::Region* Memory::regionAt(uint64_t address) {
  if (const uint64_t slot = address >> kSlotBits; slot > 0) {
    std::vector<Region>& regions = slot % 2 ? buffers_ : variables_;
    const uint64_t index = (slot - 1) / 2;
    return index < regions.size() ? &regions[index] : nullptr;
  }
  if (shared_.empty()) return nullptr;
  return *--std::ranges::upper_bound(shared_.begin() + 1, shared_.end(), address + kGuardBytes / 2,
                                     {}, &Region::address);
}

uint8_t* Memory::access(int thread, uint64_t address, uint64_t size, uint64_t align, Access kind) {
  const bool writes = kind == Access::Write;
  const char* verb = writes ? "write" : "read";
  Region* region = regionAt(address);
  if (!region) throw Fault("{}-byte {} at {:#x} is out of bounds", size, verb, address);
  const uint64_t offset = address - region->address;
  const auto fault = [&](std::string_view problem) {
    return Fault("{}-byte {} at offset {} of '{}' {}", size, verb, static_cast<int64_t>(offset),
                 region->name, problem);
  };
  if (offset > region->size || size > region->size - offset)
    throw fault(fmt::format("is out of bounds: it has {} bytes", region->size));
  if (address & (align - 1)) throw fault(fmt::format("is misaligned: it claims {} bytes", align));
  const auto row = std::ranges::lower_bound(region->rows, offset + size, {}, &ByteRange::end);
  if (row == region->rows.end() || offset < row->begin)
    throw fault("is out of bounds: it reaches between the rows");

  if (writes && region->use == Use::ReadOnly) throw fault("changes read-only memory");
  if (region->use == Use::Private) return region->data + thread * region->size + offset;
  if (region->use != Use::Shared) (writes ? counts_.bytesWritten : counts_.bytesRead) += size;
  if (region->use == Use::Shared && writes) asyncProxy_.noteWrite(thread, address, size);
  if (region->history && writes) recordWrite(*region, offset, size, thread);
  if (region->history && !writes) recordRead(*region, offset, size, thread, kind);
  return region->data + offset;
}

bool Memory::isWritten(uint64_t address) {
  const Region& region = *regionAt(address);
  return address - region.address >= region.size ||
         !isUnwritten(region, region.history[address - region.address]);
}

void Memory::orderBySignal(uint64_t address, uint64_t size) {
  Region& region = *regionAt(address);
  for (History& history : std::span(&region.history[address - region.address], size))
    history.writer = horizon(region);
  asyncProxy_.needsNoFence(address, size);
}

void Memory::forgetReads(uint64_t address, uint64_t size) {
  Region& region = *regionAt(address);
  // Out of bounds, the access that follows fails.
  for (uint64_t byte = address - region.address; size-- > 0 && byte < region.size; ++byte)
    region.history[byte].reader = 0;
}

Stamp Memory::horizon(const Region& region) {
  const Ordering& ordering = orderingOf(region);
  return region.use == Use::Shared ? ordering.workgroupStart() : ordering.launchStart();
}

bool Memory::isUnwritten(const Region& region, const History& history) {
  if (region.use == Use::Shared) return history.writer < horizon(region);
  return region.use != Use::InOut && history.writer == 0;
}

void Memory::recordRead(Region& region, uint64_t offset, uint64_t size, int thread, Access kind) {
  Ordering& ordering = orderingOf(region);
  const Stamp now = ordering.now(thread), past = horizon(region);
  const bool invariant = kind == Access::InvariantRead;
  updateEach(region.history.get(), {offset, offset + size}, [&](History& history, uint64_t byte) {
    if (isUnwritten(region, history))
      throw Fault("reads byte {} of '{}', which was never written", byte, region.name);
    if (history.writer >= past && !ordering.precedes(history.writer, thread))
      throw Fault("race: reads byte {} of '{}', which {} writes", byte, region.name,
                  ordering.describe(history.writer));
    if (history.writer >= past && invariant)
      throw Fault("loads byte {} of '{}' as invariant, but this launch wrote it", byte,
                  region.name);

    history.isInvariant = invariant || (history.isInvariant && history.reader >= past);
    if (history.reader >= ordering.spanStart()) {
      history.hasOtherReaders |= history.reader != now;
    } else if (history.reader < past || history.reader >= ordering.workgroupStart()) {
      // Another workgroup's read stays, because no barrier can ever order it.
      history.reader = now;
      history.hasOtherReaders = false;
    }
  });
}

void Memory::recordWrite(Region& region, uint64_t offset, uint64_t size, int thread) {
  Ordering& ordering = orderingOf(region);
  const Stamp now = ordering.now(thread), past = horizon(region);
  ordering.noteWrite(thread);
  updateEach(region.history.get(), {offset, offset + size}, [&](History& history, uint64_t byte) {
    const auto race = [&](std::string_view who, std::string_view does) {
      return Fault("race: writes byte {} of '{}', which {} {}", byte, region.name, who, does);
    };
    if (history.reader >= past) {
      if (!ordering.precedes(history.reader, thread))
        throw race(ordering.describe(history.reader), "reads");
      if (history.hasOtherReaders && !ordering.isBehindBarrier(history.reader, thread))
        throw race("another thread", "reads");
      if (history.isInvariant)
        throw Fault("writes byte {} of '{}', which was loaded as invariant", byte, region.name);
    }
    if (history.writer < past || ordering.precedes(history.writer, thread))
      history.writer = now;
    else if (!region.isScattered)
      throw race(ordering.describe(history.writer), "writes too");
  });
}

void Memory::checkOutputsWritten() const {
  for (const Region& buffer : buffers_) {
    if (buffer.use != Use::Output) continue;
    uint64_t count = 0, first = 0;
    for (const auto [begin, end] : buffer.rows)
      for (uint64_t byte = begin; byte < end; ++byte)
        if (buffer.history[byte].writer == 0 && count++ == 0) first = byte;
    if (count > 0)
      throw Fault("{} of the {} bytes of '{}' were never written, the first at offset {}", count,
                  buffer.size, buffer.name, first);
  }
}

}  // namespace stc::sim
