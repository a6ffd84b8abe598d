#include "backend/plan/tiling/staging.h"

#include <bit>
#include <map>

#include "backend/plan/tiling/rows.h"

namespace stc {
namespace {

/// Shared memory has this many banks of a word each.
constexpr int kBanks = kWordsInLine;
constexpr int kHalvesInChunk = kChunkBytes / 2;

}  // namespace

Stager::Stager(OperandReader reader, const Lines& lines, int k)
    : reader_(std::move(reader)),
      evaluator_(reader_.evaluator_),
      builder_(reader_.builder_),
      plan_(reader_.plan_),
      operand_(reader_.operand_),
      lines_(lines),
      k_(k),
      isChained_(plan_.feed == Feed::Chained),
      staysTransposed_((isChained_ || operand_.isPlain) && operand_.side == kRight &&
                       operand_.isTransposed && readsTransposed() && lines.interleaved() == 1 &&
                       lines.length() >= kTransposedBlock) {}

bool Stager::readsTransposed() const {
  return reader_.takenBits_ == 16 && evaluator_.context.target.readsTransposed();
}

int Stager::allocate() const {
  const int length = lines_.length(), pitch = reader_.isScales_ ? k_ : k_ / reader_.perWord();
  if (reader_.isScales_ && plan_.isAsync()) {
    // A chunk has a word for each of four lines that are 32 apart, and a block has 32 chunks.
    const int blocks = std::max(length / kLinesOfScaleBlock, 1), bytes = 4 * kLinesOfScaleBlock;
    const Digits slots = Digits::memory(kChunkBytes, 32) + Digits::memory(4, length / blocks / 32) +
                         Digits::memory(bytes, blocks);
    return builder_.allocate(
        Element::U8,
        {lines_.toLines(slots), Digits::memory(1, 4) + Digits::memory(blocks * bytes, k_ / 4)});
  }
  if (staysTransposed_) {
    constexpr int kBlock = kTransposedBlock;
    Layout memory = {Digits::memory(kBlock, k_),
                     Digits::memory(1, kBlock) + Digits::memory(kBlock * k_, length / kBlock)};
    if (plan_.instruction.isNvidia())
      return builder_.allocate(Element::U16, memory, {kHalvesInChunk, kBlock, 8});
    // Half a wave reads 64 bytes at each K of 0 to 3, or 32 at those and at 8 to 11. Either way it
    // meets each of 64 banks once.
    memory[0][1].place = 8 * kBlock;
    memory[0][2].place = 2 * kBlock;
    memory[0][3].place = 4 * kBlock;
    return builder_.allocate(Element::U16, memory, {2 * kHalvesInChunk, 4 * kBlock, 4});
  }
  // Where an asynchronous instruction may read it, each further 128 bytes of the lines are a tile.
  const int row = plan_.isAsync() || plan_.keepsOrderOfK() ? std::min(pitch, kBanks) : pitch;
  const Layout memory = {lines_.toLines(Digits::memory(row, length)),
                         Digits::memory(1, row) + Digits::memory(row * length, pitch / row)};
  if (reader_.isScales_) return builder_.allocate(Element::U8, memory);
  // The chunks of a line are permuted, so that a chunk of 8 adjacent slots covers every bank once.
  return builder_.allocate(Element::U32, memory,
                           {kWordsInChunk, std::max(row, kBanks),
                            std::clamp(row, kWordsInChunk, kBanks) / kWordsInChunk});
}

int Stager::stage(const Expr& start, size_t depth) {
  buffer_ = allocate();
  depth_ = depth;
  // A chain finds out only now what memory has, and other products have planned it.
  if (isChained_ && reader_.isTakenAsStored() && operand_.isTransposed == staysTransposed_ &&
      (transferColumnTile(start) || copy(start)))
    return buffer_;
  if (operand_.isCopied && operand_.isTransferred)
    transferStep(start);
  else if (operand_.isCopied)
    ensure(copy(start), "what is planned as a copy is in aligned chunks");
  else
    share(start);
  return buffer_;
}

/// In the buffer's terms.
Layout Stager::layoutOf(const Shares& shares) const {
  if (staysTransposed_) return {shares.k, shares.line};
  return {shares.line, reader_.isScales_ ? shares.k : shares.k.above(reader_.perWord())};
}

/// How many threads share a line. What is widened is loaded in whole chunks, if that leaves one for
/// each thread.
int Stager::chunksOfLine() const {
  if (plan_.instruction.hasSpareWords(operand_.side) && !reader_.isScales_)
    return k_ / plan_.instruction.scaleBlock();
  const auto chunksOf = [&](unsigned bits) {
    return std::max(k_ * static_cast<int>(std::bit_ceil(bits)) / 8 / kChunkBytes, 1);
  };
  const int taken = chunksOf(reader_.takenBits_);
  if (operand_.isTransposed || plan_.feed != Feed::Staged) return taken;
  return std::min(taken,
                  std::max(chunksOf(bitsOf(reader_.stored_)), plan_.threads() / lines_.length()));
}

/// A wave takes a run of the buffer's rows, 128 bytes of each at a time. Where those are paged
/// keys, one entry of the table then serves all that a thread moves of both right sides, and its
/// places have few phases of the swizzle.
Stager::Shares Stager::sharesByWaves(int rows, int length, int chunk) const {
  constexpr int kAcross = kLineBytes / kChunkBytes;
  const Digits takers = Digits::threads(kAcross, std::min(plan_.threads() / kAcross, rows)),
               own = Digits::registers(0, length / kAcross);
  const Digits down = takers.lanes(builder_.waveSize) +
                      Digits::registers(kFirstRowRegister, rows / takers.count()) +
                      takers.waves(builder_.waveSize),
               along = own.below(chunk) + Digits::threads(1, kAcross) + own.above(chunk);
  return staysTransposed_ ? Shares{along, down} : Shares{down, along};
}

// A thread moves the same chunk of several lines.
Stager::Shares Stager::usualShares() const {
  const int length = lines_.length();
  if (staysTransposed_) return sharesByWaves(k_, length, kHalvesInChunk);
  const int chunks = chunksOfLine(), atOnce = std::min(plan_.threads() / chunks, length);
  const bool isKeys = isChained_ && chunks * kChunkBytes >= kLineBytes,
             linesComeFirst = isKeys && operand_.isTransposed;
  if (isKeys && !linesComeFirst && readsTransposed()) return sharesByWaves(length, k_, k_ / chunks);
  // Values that are transposed in registers need adjacent keys in a thread, and the keys go alike.
  const Digits takers = Digits::threads(linesComeFirst ? 1 : chunks, atOnce),
               own = Digits::registers(kFirstRowRegister, length / atOnce);
  return {operand_.isTransposed || isKeys ? own + takers : lines_.toLines(takers + own),
          Digits::registers(0, k_ / chunks) + Digits::threads(linesComeFirst ? atOnce : 1, chunks)};
}

/// Adjacent threads have adjacent chunks of the buffer, but for its swizzle.
Stager::Shares Stager::sharesInMemoryOrder() const {
  const tile::SharedBuffer& buffer = builder_.domain.shared[buffer_];
  const int bytes = evaluator_.context.target.directLoadBytes(), chunks = buffer.bytes() / bytes,
            atOnce = std::min(chunks, plan_.threads());
  const Digits chunk = Digits::registers(0, bytes * 8 / reader_.takenBits_),
               packed = chunk.below(staysTransposed_ ? 1 : reader_.perWord()),
               all = chunk.without(packed) + Digits::threads(1, atOnce) +
                     Digits::registers(kFirstRowRegister, chunks / atOnce);
  Layout layout = buffer.layout;
  for (Digits& axis : layout)
    for (tile::Digit& digit : axis) digit = all[std::countr_zero<unsigned>(digit.place)];
  return staysTransposed_ ? Shares{layout[1], layout[0]} : Shares{layout[0], packed + layout[1]};
}

/// The position along the buffer's last axis that its swizzle puts where `along` says.
Expr Stager::unswizzled(const Digits& along, const Layout& layout) const {
  const tile::SharedBuffer& buffer = builder_.domain.shared[buffer_];
  std::map<int, Expr> byPlace;
  for (size_t axis = 0; axis < layout.size(); ++axis)
    for (size_t i = 0; i < layout[axis].size(); ++i)
      byPlace[buffer.layout[axis][i].place] = Digits{layout[axis][i]}.value(builder_.thread);
  const auto [low, high, count] = buffer.swizzle;
  Expr field = 0;
  for (int bit = 1; bit < count; bit *= 2)
    field = field + floorMod(byPlace[low * bit] + byPlace[high * bit], 2) * bit;
  const int unit = low * along.count() / layout.back().count();
  return along.below(unit).value(builder_.thread) + builder_.space.named(field, count) * unit +
         along.above(unit * count).value(builder_.thread) * (unit * count);
}

bool Stager::copy(const Expr& start) {
  const Target& target = evaluator_.context.target;
  const bool isDirect = loadsDirectly(target, evaluator_.context.schedule.choices);
  if (!isDirect && !target.has(kMmaAmpere)) return false;
  const Shares shares = isDirect ? sharesInMemoryOrder() : usualShares();
  const Layout layout = layoutOf(shares);
  Expr line = shares.line.value(builder_.thread), k = shares.k.value(builder_.thread);
  const Digits& along = staysTransposed_ ? shares.line : shares.k;
  // A lane cannot choose where a direct load goes, so it chooses what to load.
  if (isDirect) (staysTransposed_ ? line : k) = unswizzled(along, layout);
  const auto [position, exists] = lines_.at(line);
  const auto [ofK, inside] = reader_.clamp(start + k);
  const auto source = evaluator_.sourceOf(operand_.codes, reader_.indexOf(position, ofK));
  if (!source) return false;

  // Where most rows of a tile do not exist, they are not worth reading again.
  const bool skipsLines =
      !isDirect && operand_.side == kLeft && (plan_.route || plan_.mostRows <= lines_.length());
  const Guard guard = both(skipsLines ? both(inside, exists) : inside, source->guard);
  const Digits chunk =
      along.below((isDirect ? target.directLoadBytes() : kChunkBytes) * 8 / reader_.takenBits_);
  const Expr first = source->offset - chunk.value(builder_.thread);
  const Digits differing = builder_.digitsOf({first}) | builder_.digitsOf(guard);
  if (differing.without(chunk) != differing || first.knownFactor() % chunk.count() != 0 ||
      (isDirect && !guard.empty()) ||
      evaluator_.context.schedule.buffers[source->buffer].bits() != reader_.takenBits_)
    return false;
  builder_.add({.kind = tile::Kind::Copy,
                .global = {{evaluator_.context.buffers.at(source->buffer), first}},
                .shared = {{buffer_}},
                .layouts = {layout},
                .guard = guard,
                .flags = isDirect ? tile::kDirect : 0U},
               std::vector<Element>(), depth_);
  return true;
}

void Stager::share(const Expr& start) {
  const Shares shares = usualShares();
  const Expr line = lines_.at(shares.line.value(builder_.thread)).position;
  const IndexSpace::Clamped k = reader_.clamp({start, shares.k});
  const bool inWords = !reader_.isScales_ && !staysTransposed_;
  Tile tile = inWords ? reader_.words(line, k, shares.k) : reader_.elements(line, k);
  if (staysTransposed_) tile = builder_.bits(tile, Element::U16);
  // No thread will see such scales again, to take off their signs.
  if (reader_.isScales_ && plan_.isAsync() && plan_.instruction.inputs == Multiplicands::Nv4)
    tile = builder_.map(OpKind::And, {tile, builder_.constant(Element::U8, 0x7f)});
  builder_.share(tile, buffer_, layoutOf(shares), depth_);
}

}  // namespace stc
