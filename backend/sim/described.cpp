#include "backend/sim/described.h"

namespace stc::sim {

// A row of memory has 128 bytes, and bits 7 to 9 of an address flip bits 4 to 6. The descriptor
// gives the start, the distance to a row's next 128 bytes, and that between groups of 8 rows.
void loadDescribed(MatrixUnit& unit, int side, const Described& operand,
                   const std::function<const uint8_t*(uint64_t)>& read) {
  constexpr int kChunkBytes = 16, kRowBytes = 128;
  const auto field = [&](int first) { return (operand.descriptor >> first & 0x3fff) << 4; };
  const auto chunkAt = [&](int row, int byte) {
    const uint64_t address = field(0) + byte / kRowBytes * field(16) + row / 8 * field(32) +
                             row % 8 * kRowBytes + byte % kRowBytes;
    return std::span(read(address ^ (address >> 7 & 7) << 4), kChunkBytes);
  };
  const int bits = operand.bits, perChunk = 8 * kChunkBytes / bits;
  if (!operand.isTransposed) {
    for (int line = 0; line < operand.lines; ++line)
      for (const int half : {0, 1})
        unit.load(side, line, half * perChunk,
                  chunkAt(operand.firstLine + line, half * kChunkBytes), 0, perChunk, bits);
    return;
  }
  for (int k = 0; k < 2 * perChunk; ++k) {
    for (int line = 0; line < operand.lines; line += perChunk) {
      const auto chunk = chunkAt(k, (operand.firstLine + line) * bits / 8);
      for (int i = 0; i < perChunk; ++i) unit.load(side, line + i, k, chunk, i, 1, bits);
    }
  }
}

}  // namespace stc::sim
