// The ops that move a tile between registers, global memory and shared memory.
#include "backend/emit/ops.h"

namespace stc::tile {
namespace {

Memory globalMemory(Thread& thread, const Op& op) {
  return {thread.emit, thread.indices, thread.arguments.buffers[op.global->buffer]};
}

Values asElements(Emitter& emit, ValueList fields, Element element) {
  return mapEach(fields, [&](llvm::Value* field) {
    return element == Element::Bool ? emit.CreateIsNotNull(field)
                                    : emit.CreateTruncOrBitCast(field, emit.typeOf(element));
  });
}

std::vector<Write> writesOf(Thread& thread, Tile tile, const std::vector<Expr>& offsets,
                            const Guard& guard, const Digits& over) {
  std::vector<Guard> guards = thread.each(guard, over);
  std::vector<Write> writes;
  for (size_t i = 0; llvm::Value* value : thread.read(tile, over)) {
    writes.push_back({offsets[i], std::move(guards[i]), value});
    ++i;
  }
  return writes;
}

/// A stage of a shared buffer, as an op sees it through a layout.
class Window {
 public:
  Window(Thread& thread, const Op& op)
      : thread_(thread),
        access_(op.shared[0]),
        buffer_(thread.domain.shared[access_.buffer]),
        memory(thread.emit, thread.indices,
               {.base = thread.arguments.shared,
                .bits = buffer_.elementBytes() * 8,
                .stage = stageOffset(thread, access_)}) {}

  /// In elements, from the start of shared memory.
  std::vector<Expr> offsets(const Layout& layout, const Digits& over) const {
    const Expr plain = access_.offset + layout.offsetIn(buffer_.layout, thread_.domain.thread());
    const int start = buffer_.start / buffer_.elementBytes();
    const auto [low, high, count] = buffer_.swizzle;
    if (count == 1) return thread_.each(plain + start, over);
    const auto field = [&, count = count](int weight) {
      return thread_.each(floorMod(floorDiv(plain, weight), count), over);
    };
    const std::vector<Expr> chunks = field(low), lines = field(high);
    std::vector<Expr> all = thread_.each(
        floorDiv(plain, low * count) * (low * count) + floorMod(plain, low) + start, over);
    for (size_t i = 0; i < all.size(); ++i)
      all[i] = all[i] + thread_.indices.exclusiveOr(chunks[i], lines[i], count) * low;
    return all;
  }

  Values addresses(const Layout& layout, const Digits& over) {
    Values all;
    for (const Expr& offset : offsets(layout, over))
      all.push_back(memory.address(offset * buffer_.elementBytes()));
    return all;
  }

  /// Where each wave's first lane has its elements, with no swizzle.
  Values waveAddresses(const Layout& layout, const Digits& over) {
    const Expr thread = thread_.domain.thread();
    const int waveSize = thread_.chip.target.waveSize;
    const Expr wave = thread_.indices.newSymbol(thread_.launch.threads / waveSize);
    thread_.indices.bind(wave, thread_.waveNumber());
    Values all;
    for (const Expr& offset :
         thread_.each(access_.offset + layout.offsetIn(buffer_.layout, thread), over))
      all.push_back(memory.address(
          offset.substitute(thread, wave * waveSize) * buffer_.elementBytes() + buffer_.start));
    return all;
  }

  /// Of the threads that hold the same elements, the last.
  Guard writers(const Layout& layout) const {
    Guard guard;
    for (const Digits& run : layout.replicated(thread_.launch.threads).runs())
      require(guard, run.value(thread_.domain.thread()) - (run.count() - 1));
    return guard;
  }

 private:
  Thread& thread_;
  const Access& access_;
  const SharedBuffer& buffer_;

 public:
  Memory memory;
};

/// A lane gets a little of each of several lines, but gives the address of a run in one of them.
/// These are the digits of what it gets: first those that the lanes' addresses spell, and then
/// those within a run.
Digits addressedDigits(const Op& op, Vendor vendor) {
  const Digits quad = Digits::threads(1, 4);
  if (vendor == Vendor::Amd)
    return Digits::threads(4, 4) + op.along + Digits::threads(16, 4) + quad;
  const Digits quads = Digits::threads(4, 8);
  return op.has(kTransposed) ? op.along.below(2) + quad + op.along.above(2) + quads
                             : quads + op.along + quad;
}

void fetchMatrices(Thread& thread, const Op& op) {
  const Target& target = thread.chip.target;
  const Digits over = thread.digitsOf(op).without(op.along);
  const Digits from = addressedDigits(op, target.vendor),
               to = Digits::threads(1, target.waveSize) +
                    thread.digitsOf(op).freshRegisters(from.count() / target.waveSize);
  Layout layout = op.layouts[0];
  for (Digits& axis : layout)
    for (Digit& digit : axis)
      if (from.contains(digit)) digit = to[std::ranges::find(from, digit) - from.begin()];
  Values values;
  for (llvm::Value* address : Window(thread, op).addresses(layout, over))
    append(values, thread.chip.loadMatrices(address, op.has(kTransposed)));
  if (op.has(kTransposed)) values = thread.emit.regroup(values, 16);
  thread.define(op.results[0], values, op.along + over);
}

}  // namespace

llvm::Value* stageOffset(Thread& thread, const Access& access) {
  const SharedBuffer& buffer = thread.domain.shared[access.buffer];
  if (buffer.stages == 1) return nullptr;
  const Expr stage = floorMod(thread.each(access.stage, {})[0], buffer.stages);
  return thread.indices.emit(stage * buffer.stride, thread.emit.getInt32Ty());
}

void emitLoad(Thread& thread, const Op& op) {
  const Buffer& buffer = thread.launch.buffers[op.global->buffer];
  const Element element = thread.domain[op.results[0]].element;
  const std::vector<Expr> offsets = thread.each(op.global->offset, thread.digitsOf(op));
  const auto isKnown = [&](const Expr& offset) {
    return buffer.contents && offset.constant() && offset.offset() >= 0 &&
           offset.offset() < buffer.contents->count();
  };
  Values fields;
  if (buffer.role == Buffer::Role::Scalar) {
    fields.assign(offsets.size(),
                  thread.emit.asBits(thread.arguments.buffers[op.global->buffer].base));
  } else if (std::ranges::all_of(offsets, isKnown)) {
    for (const Expr& offset : offsets)
      fields.push_back(thread.emit.constant(element, buffer.contents->code(offset.offset())));
  } else {
    Memory memory = globalMemory(thread, op);
    fields = memory.load(offsets, thread.each(op.guard, {})[0]);
    thread.whole[op.results[0]] = memory.loads;
  }
  thread.finish(op, asElements(thread.emit, fields, element));
}

void emitStores(Thread& thread, std::span<const Op> ops) {
  std::vector<Write> writes;
  for (const Op& op : ops) {
    const Digits over = thread.digitsOf(op);
    std::ranges::move(
        writesOf(thread, op.operands[0], thread.each(op.global->offset, over), op.guard, over),
        std::back_inserter(writes));
  }
  const Op& op = ops[0];
  Memory memory = globalMemory(thread, op);
  if (op.repeats != Repeats::Largest) return memory.store(std::move(writes));

  Emitter& emit = thread.emit;
  const int bytes = bitsOf(thread.domain[op.operands[0]].element) / 8;
  const llvm::SyncScope::ID wholeChip = emit.getContext().getOrInsertSyncScopeID(
      thread.chip.target.vendor == Vendor::Amd ? "agent" : "device");
  for (const Write& write : writes) {
    llvm::Value* address = memory.address(write.offset * bytes);
    emit.when(thread.indices.emit(write.guard), [&] {
      emit.CreateAtomicRMW(llvm::AtomicRMWInst::Max, address, write.value, llvm::Align(bytes),
                           llvm::AtomicOrdering::Monotonic, wholeChip);
    });
  }
}

void emitShare(Thread& thread, const Op& op) {
  Window window(thread, op);
  const Layout& layout = op.layouts[0];
  const Digits over = thread.digitsOf(op);
  std::vector<Write> writes = writesOf(thread, op.operands[0], window.offsets(layout, over),
                                       both(op.guard, window.writers(layout)), over);
  for (Write& write : writes) write.guard = both(write.guard, thread.isNoProducer);
  window.memory.store(std::move(writes));
}

void emitFetch(Thread& thread, const Op& op) {
  if (op.has(kMatrices)) return fetchMatrices(thread, op);
  Window window(thread, op);
  const Values fields = window.memory.load(window.offsets(op.layouts[0], thread.digitsOf(op)));
  thread.finish(op, asElements(thread.emit, fields, thread.domain[op.results[0]].element));
}

void emitCopy(Thread& thread, const Op& op) {
  const Layout& layout = op.layouts[0];
  const int bytes = op.copiedBytes(thread.chip.target),
            chunk = bytes / thread.domain.shared[op.shared[0].buffer].elementBytes();
  const Digits over = thread.digitsOf(op).without(layout.back().below(chunk));
  Window window(thread, op);
  const Values destinations =
      op.has(kDirect) ? window.waveAddresses(layout, over) : window.addresses(layout, over);
  Memory memory = globalMemory(thread, op);
  const int bits = thread.arguments.buffers[op.global->buffer].bits;
  memory.noteAccess(bytes);
  Values sources, exist;
  for (const Expr& offset : thread.each(op.global->offset, over))
    sources.push_back(memory.address(floorDiv(offset * bits, 8)));
  const std::vector<Guard> guards = thread.each(op.guard, over);
  for (const Guard& guard : guards) exist.push_back(thread.indices.emit(guard));
  // A direct load cannot give zeros.
  const Guard starts = both(window.writers(layout), op.has(kDirect) ? guards[0] : Guard());
  thread.emit.when(thread.indices.emit(starts), [&] {
    for (size_t i = 0; i < sources.size(); ++i)
      if (op.has(kDirect))
        thread.chip.loadIntoShared(destinations[i], sources[i]);
      else
        thread.chip.asyncUnit().copy(destinations[i], sources[i], exist[i]);
  });
  // The scheduler would start them last, just before the barrier that waits for them.
  if (op.has(kDirect)) thread.chip.holdOrder();
}

}  // namespace stc::tile
