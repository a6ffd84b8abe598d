// Lays out shared memory. Buffers that are never live together may overlap.
#include <algorithm>
#include <climits>

#include "backend/tile/passes.h"

namespace stc::tile {
namespace {

/// To overlap two buffers can cost a barrier, which so few bytes are not worth.
constexpr int kWorthOverlapping = 1024;

/// In ops, counted as `walk` meets them.
struct Lifetime {
  int first = INT_MAX, last = -1;

  bool meets(const Lifetime& other) const { return first <= other.last && other.first <= last; }
};

void findLifetimes(const std::vector<Op>& ops, int& time, std::vector<Lifetime>& lifetimes) {
  for (const Op& op : ops) {
    const int start = time++;
    for (const Access& access : op.shared) {
      Lifetime& own = lifetimes[access.buffer];
      // An mbarrier stays one to the end.
      own = op.kind == Kind::Arm ? Lifetime{0, INT_MAX}
                                 : Lifetime{std::min(own.first, start), std::max(own.last, start)};
    }
    if (op.body.empty()) continue;
    findLifetimes(op.body, time, lifetimes);
    // What enters a loop from outside is needed in every iteration.
    if (op.kind != Kind::Loop || provablyAtMost(op.iterations(), 1)) continue;
    for (Lifetime& own : lifetimes)
      if (own.first < start && own.last > start) own.last = std::max(own.last, time - 1);
  }
}

/// Buffers that lie side by side. Those of one pipeline do, stage by stage, so that one register
/// holds the stage's offset for them all.
struct Block {
  std::vector<SharedBuffer*> buffers;
  Lifetime lifetime;
  int stages, stride = 0, start = 0, padding = 0;

  int bytes() const { return stages * stride; }
};

std::vector<Block> formBlocks(Domain& domain) {
  std::vector<Lifetime> lifetimes(domain.shared.size());
  int time = 0;
  findLifetimes(domain.body, time, lifetimes);
  std::vector<Block> blocks;
  for (size_t i = 0; i < lifetimes.size(); ++i) {
    SharedBuffer& buffer = domain.shared[i];
    auto block = std::ranges::find_if(blocks, [&](const Block& other) {
      return buffer.stages > 1 && other.stages == buffer.stages &&
             other.lifetime.last == lifetimes[i].last;
    });
    if (block == blocks.end()) block = blocks.insert(block, {{}, lifetimes[i], buffer.stages});
    block->buffers.push_back(&buffer);
    block->lifetime.first = std::min(block->lifetime.first, lifetimes[i].first);
    block->stride += buffer.bytes();
  }
  // An asynchronous product takes a swizzle's phase from the address, so small buffers beside its
  // own are padded.
  if (!anyOp(domain.body, &Op::readsAsync)) return blocks;
  for (Block& block : blocks) {
    if (block.buffers.size() == 1) continue;
    block.padding = -block.stride & (kSwizzleBytes - 1);
    block.stride += block.padding;
  }
  return blocks;
}

int lowestFreeStart(const Block& block, std::span<const Block> placed) {
  const bool isSwizzled = std::ranges::any_of(
      block.buffers, [](const SharedBuffer* buffer) { return buffer->swizzle.count > 1; });
  const int alignment = isSwizzled ? kSwizzleBytes : 1;
  for (int start = 0;;) {
    const auto blocker = std::ranges::find_if(placed, [&](const Block& other) {
      return other.start < start + block.bytes() && start < other.start + other.bytes() &&
             (other.lifetime.meets(block.lifetime) || other.bytes() <= kWorthOverlapping);
    });
    if (blocker == placed.end()) return start;
    start = (blocker->start + blocker->bytes() + alignment - 1) / alignment * alignment;
  }
}

}  // namespace

void place(Domain& domain, const Launch& /*launch*/) {
  std::vector<Block> blocks = formBlocks(domain);
  std::ranges::stable_sort(blocks, std::greater(), &Block::bytes);
  for (size_t i = 0; i < blocks.size(); ++i) {
    Block& block = blocks[i];
    int start = block.start = lowestFreeStart(block, std::span(blocks).first(i));
    start += block.padding;
    // Small buffers come first, which keeps them within reach of AMD's 16-bit offsets.
    std::ranges::stable_sort(block.buffers, {}, &SharedBuffer::bytes);
    for (SharedBuffer* buffer : block.buffers) {
      buffer->start = std::exchange(start, start + buffer->bytes());
      buffer->stride = block.stride;
    }
  }
}

}  // namespace stc::tile
