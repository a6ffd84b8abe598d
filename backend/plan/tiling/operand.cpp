#include "backend/plan/tiling/operand.h"

#include <bit>

#include "backend/plan/access.h"
#include "backend/plan/tiling/nibbles.h"
#include "backend/plan/tiling/rows.h"

namespace stc {
namespace {

using tile::Kind;

/// Shared memory has this many banks of a word each.
constexpr int kBanks = kLineBytes / 4;

Tile prefetch(TileBuilder& builder, Tile tile) {
  return builder.add({Kind::Prefetch, {tile}}, builder.elementOf(tile));
}

/// Codes cross the end of an iteration packed in words.
Tile prefetchPacked(TileBuilder& builder, Tile codes, const Digits& along) {
  const Element element = builder.elementOf(codes);
  const Digits words = (builder.domain[codes].digits + along)
                           .freshRegisters((along.count() * bitsOf(element) + 31) / 32);
  const Tile packed = builder.bits(codes, Element::U32, along, words.value(builder.thread) * 32);
  return builder.bits(prefetch(builder, packed), element, words,
                      along.value(builder.thread) * bitsOf(element));
}

/// The chunk of a line that the swizzle puts in the place which these digits name.
Expr swizzledChunk(const Digits& place, const Digits& slots, const Expr& thread) {
  const int swizzled = std::min(place.count(), kBanks / kWordsInChunk);
  // Short lines share the banks with their neighbours.
  const Digits lines = slots.above(kBanks / kWordsInChunk / swizzled);
  Expr chunk = place.above(swizzled).value(thread) * swizzled;
  for (int bit = 0; 1 << bit < swizzled; ++bit)
    chunk =
        chunk + floorMod(Digits{place[bit]}.value(thread) + Digits{lines[bit]}.value(thread), 2) *
                    (1 << bit);
  return chunk;
}

}  // namespace

OperandReader::OperandReader(Evaluator& evaluator, const ProductPlan& plan,
                             const PlannedOperand& operand, Index batch)
    : evaluator_(evaluator),
      builder_(evaluator.builder),
      plan_(plan),
      operand_(operand),
      batch_(std::move(batch)),
      stored_(operand.element()),
      taken_(plan.instruction.formats[operand.side]),
      takenBits_(plan.instruction.bits(operand.side)),
      appliesScales_(operand.scales && !plan.instruction.isScaled()),
      appliesSigns_(operand.scales && plan.instruction.inputs == Multiplicands::Nv4) {}

OperandReader OperandReader::ofScales() const {
  PlannedOperand codes{operand_.scaleCodes()};
  codes.isRouted = operand_.isRouted;
  OperandReader scales(evaluator_, plan_, codes, batch_);
  scales.taken_ = Element::U8;
  scales.takenBits_ = 8;
  scales.isScales_ = true;
  return scales;
}

IndexSpace::Clamped OperandReader::clamp(const KRange& k) const {
  const Expr extent = operand_.k(evaluator_.kernel);
  // A short K's index can simplify to a constant, and its loads then leave a loop that never runs.
  return builder_.space.clamp(k.start + k.digits.value(builder_.thread), extent,
                              /*mayBeEmpty=*/provablyAtMost(extent, INT32_MAX));
}

Tile OperandReader::read(const MatrixOperand& operand, const Expr& line, const Expr& k) {
  return evaluator_.evaluate(operand.codes,
                             operand_.indexOf(evaluator_.kernel, operand, batch_, line, k));
}

Tile OperandReader::floatScale(const Expr& line, const Expr& k) {
  return read(operand_.floatScaleValues(), line, floorDiv(k, operand_.block));
}

/// Every value is exact in the wider format, but for what a block's scale pushes out of range.
Tile OperandReader::decode(Tile codes, std::optional<Tile> scales) {
  const auto decoded = [&](Tiles operands, Element format, Element to, uint32_t flags) {
    return builder_.add({.kind = Kind::Map,
                         .operands = std::move(operands),
                         .scalar = OpKind::Decode,
                         .flags = flags,
                         .format = format},
                        to);
  };
  const uint32_t flags = tile::kShortNan | (!scales || bitsOf(stored_) < 8 ? tile::kFitsBf16 : 0U);
  if (isInteger(taken_)) return builder_.convert(codes, taken_);
  if (!isSmallFloat(stored_))
    return builder_.convert(builder_.convert(codes, Element::F32), taken_, flags);
  const Element scaleFormat = formatOf(operand_.format).blockScale;
  if (scales && scaleFormat != Element::F8E8M0FNU) {
    const Tile factors = decoded({*scales}, scaleFormat, Element::F32, 0);
    return builder_.convert(
        builder_.map(OpKind::Mul, {decoded({codes}, stored_, Element::F32, 0), factors}), taken_,
        flags);
  }
  const Tiles operands = scales ? Tiles{codes, *scales} : Tiles{codes};
  if (taken_ == Element::BF16) return decoded(operands, stored_, taken_, flags);
  return builder_.convert(decoded(operands, stored_, Element::F32, 0), taken_, flags);
}

Tile OperandReader::elements(const Expr& line, const IndexSpace::Clamped& k,
                             const Digits* prefetched) {
  Tile tile = read(operand_, line, k.position);
  std::optional<Tile> scales;
  if (appliesScales_)
    scales = read(operand_.scaleCodes(), line,
                  floorDiv(k.position, formatOf(operand_.format).blockSize));
  if (prefetched) tile = prefetchPacked(builder_, tile, prefetched->only(Owner::Register));
  if (prefetched && scales) scales = prefetch(builder_, *scales);

  if (taken_ != stored_) {
    tile = decode(tile, scales);
  } else if (takenBits_ != bitsOf(stored_) && !plan_.instruction.hasSpareWords(operand_.side)) {
    // In a byte of its own, a 4-bit code has two bits on either side.
    tile = builder_.map(OpKind::Shl, {builder_.convert(tile, Element::U8),
                                      builder_.number(Element::U8, 6 - bitsOf(stored_))});
  }
  if (operand_.floatScales && !plan_.scalesSums())
    tile = builder_.map(OpKind::Mul, {tile, floatScale(line, k.position)});
  return builder_.where(k.inside, tile, builder_.constant(builder_.elementOf(tile), 0));
}

std::optional<Tile> OperandReader::nibbles(const Expr& line, const IndexSpace::Clamped& k,
                                           const Digits& digits) {
  if (!isInteger(stored_) || takenBits_ != 16 || digits.count() < 8) return std::nullopt;
  const auto values = widenNibbles(
      evaluator_, operand_.codes,
      operand_.indexOf(evaluator_.kernel, operand_, batch_, line, k.position), digits.below(8));
  if (!values) return std::nullopt;
  return builder_.where(k.inside, builder_.convert(*values, taken_, tile::kNoNan | tile::kFitsBf16),
                        builder_.constant(taken_, 0));
}

Tile OperandReader::words(const Expr& line, const IndexSpace::Clamped& k, const Digits& digits,
                          bool prefetches) {
  const auto widened = prefetches ? std::nullopt : nibbles(line, k, digits);
  const Tile own = widened ? *widened : elements(line, k, prefetches ? &digits : nullptr);
  if (plan_.instruction.hasSpareWords(operand_.side)) {
    const Digits block = digits.below(plan_.instruction.scaleBlock());
    const Digits words = (builder_.domain[own].digits | block).freshRegisters(8);
    // The spare words repeat the last. All then take the digits that they would have as bytes.
    const Tile packed =
        builder_.bits(own, Element::U32, block, minOf(words.value(builder_.thread), 5) * 32);
    return builder_.bits(packed, Element::U32, words,
                         block.above(perWord()).value(builder_.thread) * 32);
  }
  const Tile packed = builder_.bits(own, Element::U32, digits.below(perWord()));
  if (!appliesSigns_) return packed;

  // The instruction's scales have no sign, so the 4-bit floats whose scale is negative are negated.
  Tile scales =
      read(operand_.scaleCodes(), line, floorDiv(k.position, formatOf(operand_.format).blockSize));
  if (prefetches) scales = prefetch(builder_, scales);
  const Tile signs =
      builder_.map(OpKind::Shr, {builder_.convert(builder_.bits(scales, Element::I8), Element::I32),
                                 builder_.number(Element::I32, 31)});
  return builder_.map(
      OpKind::Xor,
      {packed, builder_.map(OpKind::And, {builder_.bits(signs, Element::U32),
                                          builder_.constant(Element::U32, 0x88888888)})});
}

int OperandReader::allocate(const Lines& lines, int k) {
  const int pitch = isScales_ ? k : k / perWord();
  if (isScales_ && plan_.isAsync()) {
    // A chunk has a word for each of four lines that are 32 apart, and a block has 32 chunks.
    const int blocks = std::max(lines.length() / kLinesOfScaleBlock, 1),
              bytes = 4 * kLinesOfScaleBlock;
    const Digits slots = Digits::memory(kChunkBytes, 32) +
                         Digits::memory(4, lines.length() / blocks / 32) +
                         Digits::memory(bytes, blocks);
    return builder_.allocate(
        Element::U8,
        {lines.toLines(slots), Digits::memory(1, 4) + Digits::memory(blocks * bytes, k / 4)});
  }
  if (plan_.isAsync() && plan_.feed == Feed::Chained) {
    // Of 16 words of K, a lane of the left side has four adjacent ones, and the instruction pairs
    // its nth with word 4n + lane. Each further 128 bytes of the lines are a tile of their own.
    const Digits words = Digits::memory(4, 4) + Digits::memory(1, 4) + Digits::memory(16, 2) +
                         Digits::memory(kBanks * lines.length(), pitch / kBanks);
    return builder_.allocate(Element::U32,
                             {lines.toLines(Digits::memory(kBanks, lines.length())), words},
                             {kWordsInChunk, kBanks, kBanks / kWordsInChunk});
  }
  const Layout memory = {lines.toLines(Digits::memory(pitch, lines.length())),
                         Digits::memory(1, pitch)};
  if (isScales_) return builder_.allocate(Element::U8, memory);
  // The chunks of a line are permuted, so that a chunk of 8 adjacent slots covers every bank once.
  return builder_.allocate(Element::U32, memory,
                           {kWordsInChunk, std::max(pitch, kBanks),
                            std::clamp(pitch, kWordsInChunk, kBanks) / kWordsInChunk});
}

/// How many threads share a line. What is widened is loaded in whole chunks, if that leaves one for
/// each of `threadsForEach`.
int OperandReader::chunksOfLine(int threadsForEach, int k) const {
  if (plan_.instruction.hasSpareWords(operand_.side) && !isScales_)
    return k / plan_.instruction.scaleBlock();
  const auto chunksOf = [&](unsigned bits) {
    return std::max(k * static_cast<int>(std::bit_ceil(bits)) / 8 / kChunkBytes, 1);
  };
  if (operand_.isTransposed || plan_.feed != Feed::Staged) return chunksOf(takenBits_);
  return std::min(chunksOf(takenBits_), std::max(chunksOf(bitsOf(stored_)), threadsForEach));
}

// The lines of a box arrive in the order of its axes, so those interleave them.
int OperandReader::transfer(const Lines& lines, const Expr& start, int k, size_t depth) {
  const Schedule& schedule = evaluator_.context.schedule;
  const Place origin =
      locate(schedule, builder_.space, operand_.codes,
             operand_.indexOf(evaluator_.kernel, operand_, batch_, 0, 0), evaluator_.group)
          .value();
  const auto [row, column] = splitOffset(origin.offset, *operand_.pitch);
  const Expr rows =
      exactDiv(countOf(schedule.buffers[origin.buffer].shape), *operand_.pitch).value();
  const auto bytesOf = [&](const Expr& elements) { return floorDiv(elements * takenBits_, 8); };
  const int apart = lines.interleaved();
  const int slots = plan_.instruction.slotsAtOnce(operand_.side),
            group = apart > 1 ? apart * slots : 1;
  const Expr pitch = bytesOf(*operand_.pitch);

  const int buffer = allocate(lines, k);
  tile::Op op{.kind = Kind::Transfer,
              .global = {{evaluator_.context.buffers.at(origin.buffer)}},
              .shared = {{buffer}}};
  const auto addAxis = [&](const TensorMap::Axis& axis, const Expr& corner) {
    op.map.axes.push_back(axis);
    op.corner.push_back(corner);
  };
  addAxis({pitch, 1, k * takenBits_ / 8}, bytesOf(column + start));
  if (apart > 1) {
    addAxis({slots, pitch * apart, slots}, 0);
    addAxis({apart, pitch, apart}, 0);
  }
  addAxis({floorDiv(rows, group), pitch * group, lines.length() / group},
          floorDiv(row + lines.start, group));
  builder_.add(std::move(op), std::vector<Element>(), depth);
  return buffer;
}

// Eight threads share 128 bytes of a line. Where memory runs across the lines, a thread can take
// the words that `allocate` makes adjacent.
Layout OperandReader::permutedShare(const Lines& lines, int threads, int k) const {
  constexpr int kChunks = kLineBytes / kChunkBytes;
  const int atOnce = std::min(threads / kChunks, lines.length());
  const Digits own = Digits::registers(kFirstRowRegister, lines.length() / atOnce),
               held = Digits::registers(0, k / kChunks),
               chunk = held.below(kWordsInChunk * perWord()), further = held.above(chunk.count());
  if (!operand_.isTransposed)
    return {lines.toLines(Digits::threads(kChunks, atOnce) + own),
            chunk + Digits::threads(1, kChunks) + further};
  const Digits sharers = Digits::threads(atOnce, kChunks);
  return {own + Digits::threads(1, atOnce), chunk.below(perWord()) + sharers.below(4) +
                                                chunk.above(perWord()) + sharers.above(4) +
                                                further};
}

// A thread moves the same chunk of several lines.
int OperandReader::stage(const Lines& lines, int threads, const Expr& start, int k, size_t depth) {
  if (operand_.isCopied && operand_.isTransferred) return transfer(lines, start, k, depth);
  if (plan_.isAsync() && plan_.feed == Feed::Chained) {
    const Layout own = permutedShare(lines, threads, k);
    const int buffer = allocate(lines, k);
    const Tile all =
        words(lines.at(own[0].value(builder_.thread)).position, clamp({start, own[1]}), own[1]);
    builder_.share(all, buffer, {own[0], own[1].above(perWord())}, depth);
    return buffer;
  }
  const int chunks = chunksOfLine(threads / lines.length(), k),
            atOnce = std::min(threads / chunks, lines.length());
  // A chain's threads go through the keys of both right sides alike, so that where those are paged,
  // one entry of the table serves all of a thread's loads.
  const bool isKeys = plan_.feed == Feed::Chained && chunks * kChunkBytes >= kLineBytes,
             linesComeFirst = isKeys && operand_.isTransposed;
  const Digits takers = Digits::threads(linesComeFirst ? 1 : chunks, atOnce),
               own = Digits::registers(kFirstRowRegister, lines.length() / atOnce);
  const Digits line = operand_.isTransposed || isKeys ? own + takers : lines.toLines(takers + own);
  const Digits chunk = Digits::registers(0, k / chunks),
               along = chunk + Digits::threads(linesComeFirst ? atOnce : 1, chunks);
  const auto [position, exists] = lines.at(line.value(builder_.thread));

  const int buffer = allocate(lines, k);
  if (isScales_) {
    Tile codes = elements(position, clamp({start, along}));
    // No thread will see them again, to take off their signs.
    if (plan_.isAsync() && plan_.instruction.inputs == Multiplicands::Nv4)
      codes = builder_.map(OpKind::And, {codes, builder_.constant(Element::U8, 0x7f)});
    builder_.share(codes, buffer, {line, along}, depth);
    return buffer;
  }
  const Layout layout = {line, along.above(perWord())};
  const auto [k0, inside] = clamp({start, along});
  if (!operand_.isCopied) {
    builder_.share(words(position, {k0, inside}, along), buffer, layout, depth);
    return buffer;
  }
  // A lane cannot choose where a direct load goes, so it chooses what to load.
  const bool isDirect = evaluator_.context.target.has(kDirectLoads);
  const Expr first =
      isDirect ? start + builder_.space.named(swizzledChunk(along.above(chunk.count()),
                                                            takers + own, builder_.thread),
                                              chunks) *
                             chunk.count()
               : k0 - chunk.value(builder_.thread);
  ensure(!isDirect || inside.empty(), "K is a whole number of steps");
  const Place place = locate(evaluator_.context.schedule, builder_.space, operand_.codes,
                             operand_.indexOf(evaluator_.kernel, operand_, batch_, position, first),
                             evaluator_.group)
                          .value();
  // Where most rows of a tile do not exist, they are not worth reading again.
  const bool skipsLines =
      !isDirect && operand_.side == kLeft && (plan_.route || plan_.mostRows <= lines.length());
  builder_.add({.kind = Kind::Copy,
                .global = {{evaluator_.context.buffers.at(place.buffer), place.offset}},
                .shared = {{buffer}},
                .layouts = {layout},
                .guard = skipsLines ? both(inside, exists) : inside,
                .flags = isDirect ? tile::kDirect : 0U},
               std::vector<Element>(), depth);
  return buffer;
}

}  // namespace stc
