#include "backend/sim/matrix_unit.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

#include "ir/codec.h"

namespace stc::sim {
namespace {

/// For a format of at most 16 bits.
const std::vector<double>& valuesOf(Element format) {
  thread_local std::vector<std::vector<double>> tables(allFormats().size());
  std::vector<double>& table = tables[static_cast<size_t>(format)];
  if (table.empty())
    for (uint64_t code = 0; code <= formatOf(format).codeMask(); ++code)
      table.push_back(decode(format, code));
  return table;
}

/// The weight of a bit that lies `bits` below the first of `value`.
double bitBelow(double value, int bits) {
  constexpr uint64_t kExponent = uint64_t{0x7ff} << 52;
  return std::bit_cast<double>(std::bit_cast<uint64_t>(value) & kExponent) / (int64_t{1} << bits);
}

double alignedSum(std::span<const double> a, const double* b, double c, int fractionBits) {
  double largest = std::abs(c);
  for (size_t k = 0; k < a.size(); ++k) largest = std::max(largest, std::abs(a[k] * b[k]));
  const double unit = bitBelow(largest, fractionBits), perUnit = 1 / unit;
  auto units = static_cast<int64_t>(c * perUnit);
  for (size_t k = 0; k < a.size(); ++k) units += static_cast<int64_t>(a[k] * b[k] * perUnit);
  const int kept = std::min(fractionBits + 1, FLT_MANT_DIG),
            lost = std::max<int>(std::bit_width<uint64_t>(std::abs(units)) - kept, 0);
  const int64_t cut = (units < 0 ? -1 : 1) * (std::abs(units) >> lost << lost);
  return static_cast<double>(cut) * unit;
}

}  // namespace

MatrixUnit::MatrixUnit(int rows, int columns, int depth, bool isInteger, Accumulation accumulation)
    : depth_(depth),
      isInteger_(isInteger),
      accumulation_(accumulation),
      a_(rows * depth),
      b_(columns * depth) {}

double MatrixUnit::valueOf(Element format, uint32_t code) const {
  const double value = format == Element::F32 ? std::bit_cast<float>(code) : valuesOf(format)[code];
  const bool isFlushed =
      accumulation_.flushesSubnormals && std::abs(value) < std::ldexp(1, 1 - formatOf(format).bias);
  return isFlushed ? 0 : value;
}

uint32_t MatrixUnit::result(int row, int column, uint32_t c) const {
  const double *a = &a_[row * depth_], *b = &b_[column * depth_];
  std::array<double, 4> parts = {};
  for (int k = 0; k < depth_; k += 4)
    for (int i = 0; i < 4; ++i) parts[i] += a[k + i] * b[k + i];
  double sum = (parts[0] + parts[1]) + (parts[2] + parts[3]);
  if (isInteger_) return c + static_cast<int32_t>(sum);

  const double before = std::bit_cast<float>(c);
  sum += before;
  if (accumulation_.fractionBits && std::isnormal(sum))
    sum = alignedSum({a, a + depth_}, b, before, accumulation_.fractionBits);
  if (accumulation_.flushesSubnormals && std::abs(sum) < FLT_MIN) sum = 0;
  return std::bit_cast<uint32_t>(static_cast<float>(sum));
}

}  // namespace stc::sim
