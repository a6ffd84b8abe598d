#include "backend/sim/matrix_unit.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

#include "ir/codec.h"
#include "ir/vectorize.h"

namespace stc::sim {
namespace {

/// Each by rows.
struct Operands {
  const double *a, *b;
  uint32_t* sums;
  int rows, columns, depth;
};

double leastNormal(Element format) { return std::ldexp(1, 1 - formatOf(format).bias); }

/// For a format of at most 16 bits.
const double* valuesOf(Element format, bool flushes) {
  thread_local std::vector<std::vector<double>> tables(2 * allFormats().size());
  std::vector<double>& table = tables[2 * static_cast<size_t>(format) + flushes];
  if (!table.empty()) return table.data();
  for (uint64_t code = 0; code <= formatOf(format).codeMask(); ++code) {
    const double value = decode(format, code);
    table.push_back(flushes && std::abs(value) < leastNormal(format) ? value * 0 : value);
  }
  return table.data();
}

double larger(double a, double b) { return a > b ? a : b; }

/// The magnitude, cut to this many bits after its first.
double cut(double value, int fractionBits) {
  const uint64_t mask = INT64_MAX >> (52 - fractionBits) << (52 - fractionBits);
  return std::bit_cast<double>(std::bit_cast<uint64_t>(value) & mask);
}

double inverseOf(double powerOfTwo) {
  return std::bit_cast<double>((uint64_t{2046} << 52) - std::bit_cast<uint64_t>(powerOfTwo));
}

double floatOf(uint32_t bits) { return std::bit_cast<float>(bits); }
uint32_t codeOf(double value) { return std::bit_cast<uint32_t>(static_cast<float>(value)); }

/// Far below every product, and with an inverse.
constexpr double kLeastUnit = 0x1p-700;

/// The innermost loops run along a row of sums, with no branch, so that they vectorize.
constexpr int kMostColumns = 256;
using Row = std::array<double, kMostColumns>;

STC_VECTORIZED void sumExactly(Operands operands, bool isInteger, double flushedBelow) {
  const double *a = operands.a, *b = operands.b;
  const int columns = operands.columns, depth = operands.depth;
  uint32_t* sums = operands.sums;
  for (int row = 0; row < operands.rows; ++row, a += depth, sums += columns) {
    Row totals;
    std::fill_n(totals.begin(), columns, 0);
    for (int k = 0; k < depth; k += 4) {
      const double *p = b + k * columns, *q = p + columns, *r = q + columns, *s = r + columns;
#pragma omp simd
      for (int i = 0; i < columns; ++i)
        totals[i] += (a[k] * p[i] + a[k + 1] * q[i]) + (a[k + 2] * r[i] + a[k + 3] * s[i]);
    }
    if (isInteger) {
      for (int i = 0; i < columns; ++i) sums[i] += static_cast<int32_t>(totals[i]);
      continue;
    }
#pragma omp simd
    for (int i = 0; i < columns; ++i) {
      const double sum = totals[i] + floatOf(sums[i]);
      sums[i] = codeOf(std::abs(sum) < flushedBelow ? 0 : sum);
    }
  }
}

STC_VECTORIZED void sumAligned(Operands operands, int fractionBits) {
  const double *a = operands.a, *b = operands.b;
  const int columns = operands.columns, depth = operands.depth;
  uint32_t* sums = operands.sums;
  const double fraction = 1.0 / (1 << fractionBits);
  const int keptBits = std::min(fractionBits, FLT_MANT_DIG - 1);
  for (int row = 0; row < operands.rows; ++row, a += depth, sums += columns) {
    Row exact, largest, perUnit, units;
#pragma omp simd
    for (int i = 0; i < columns; ++i) largest[i] = std::abs(exact[i] = floatOf(sums[i]));
    for (int k = 0; k < depth; k += 4) {
      const double *p = b + k * columns, *q = p + columns, *r = q + columns, *s = r + columns;
#pragma omp simd
      for (int i = 0; i < columns; ++i) {
        const double w = a[k] * p[i], x = a[k + 1] * q[i], y = a[k + 2] * r[i], z = a[k + 3] * s[i];
        exact[i] += (w + x) + (y + z);
        largest[i] = larger(
            largest[i], larger(larger(std::abs(w), std::abs(x)), larger(std::abs(y), std::abs(z))));
      }
    }
#pragma omp simd
    for (int i = 0; i < columns; ++i) {
      perUnit[i] = inverseOf(larger(cut(largest[i], 0) * fraction, kLeastUnit));
      units[i] = 0.0 + std::trunc(floatOf(sums[i]) * perUnit[i]);
    }
    for (int k = 0; k < depth; k += 4) {
      const double *p = b + k * columns, *q = p + columns, *r = q + columns, *s = r + columns;
#pragma omp simd
      for (int i = 0; i < columns; ++i)
        units[i] +=
            (std::trunc(a[k] * p[i] * perUnit[i]) + std::trunc(a[k + 1] * q[i] * perUnit[i])) +
            (std::trunc(a[k + 2] * r[i] * perUnit[i]) + std::trunc(a[k + 3] * s[i] * perUnit[i]));
    }
#pragma omp simd
    for (int i = 0; i < columns; ++i) {
      const double sum = std::copysign(cut(units[i], keptBits), units[i]) * inverseOf(perUnit[i]);
      sums[i] = codeOf(std::abs(exact[i]) < INFINITY ? sum : exact[i]);
    }
  }
}

/// Cut to a whole number, in ones' complement: -0 is -1.
double inverted(double units) { return std::trunc(units) + (std::copysign(0.5, units) - 0.5); }

/// Each step adds two products to the sum. The three are cut to a unit 24 bits below the larger sum
/// of two operands' exponents, or 26 below the sum's first bit. A product of the other sign than
/// the sum, even a zero, then counts one unit too much. The step rounds to nearest and flushes to
/// +0.
STC_VECTORIZED void sumInPairs(Operands operands, const double* exponents) {
  const double *a = operands.a, *b = operands.b;
  const int rows = operands.rows, columns = operands.columns, depth = operands.depth;
  const double *aExponents = exponents, *bExponents = exponents + rows * depth;
  for (int k = 0; k < depth; k += 2) {
    for (int row = 0; row < rows; ++row) {
      const int x = row * depth + k;
      uint32_t* own = operands.sums + row * columns;
#pragma omp simd
      for (int i = 0; i < columns; ++i) {
        const int y = k * columns + i, z = y + columns;
        const double given = floatOf(own[i]), c = std::abs(given) < FLT_MIN ? given * 0 : given;
        const double p = a[x] * b[y], q = a[x + 1] * b[z], exact = c + p + q;
        const double ofProducts =
            larger(aExponents[x] * bExponents[y], aExponents[x + 1] * bExponents[z]) * 0x1p-24;
        const double unit = larger(larger(ofProducts, cut(c, 0) * 0x1p-26), kLeastUnit);
        const double perUnit = std::copysign(inverseOf(unit), c);
        const double sum =
            (std::trunc(c * perUnit) + inverted(p * perUnit) + inverted(q * perUnit)) *
            std::copysign(unit, c);
        const double kept = std::abs(sum) < 0x1.ffffffp-127 ? 0 : sum;
        own[i] = codeOf(std::abs(exact) < INFINITY ? kept : exact);
      }
    }
  }
}

/// In a byte, a 4-bit code lies in bits 2 to 5 and a 6-bit one in bits 0 to 5.
uint32_t unpadded(uint32_t field, int bits, const Format& format) {
  const int shift = bits - format.bits == 4 ? 2 : 0;
  const uint32_t code = field >> shift & format.codeMask();
  if (code << shift != field) throw Fault("the padding of an element is not zero");
  return code;
}

}  // namespace

MatrixUnit::MatrixUnit(int rows, int columns, int depth, std::array<Element, 2> formats,
                       Accumulation accumulation)
    : rows_(rows),
      columns_(columns),
      depth_(depth),
      formats_(formats),
      accumulation_(accumulation),
      values_((rows + columns) * depth),
      sums_(rows * columns) {
  ensure(columns <= kMostColumns && depth % 4 == 0, "a matrix instruction has a known shape");
  for (const int side : {0, 1})
    tables_[side] = formats[side] == Element::F32
                        ? nullptr
                        : valuesOf(formats[side], accumulation.flushesSubnormals);
}

void MatrixUnit::load(int side, int line, int k, std::span<const uint8_t> bytes, int first,
                      int count, int bits) {
  if ((first + count) * bits > 8 * bytes.size()) throw Fault("an operand is too short");
  const auto each = [values = at(side, line, k), stride = strideOf(side), first,
                     count](auto valueOf) {
    for (int i = 0; i < count; ++i) values[i * stride] = valueOf(first + i);
  };
  const double* table = tables_[side];
  if (bits == 16) return each([&](int n) { return table[bytes[2 * n] | bytes[2 * n + 1] << 8]; });
  if (bits == 32) return each([&](int n) { return floatOf(fieldOf(bytes, n, 32)); });
  const Format& format = formatOf(formats_[side]);
  if (format.bits == 8) return each([&](int n) { return table[bytes[n]]; });
  if (bits == 4) return each([&](int n) { return table[bytes[n / 2] >> n % 2 * 4 & 15]; });
  each([&](int n) { return table[unpadded(fieldOf(bytes, n, bits), bits, format)]; });
}

void MatrixUnit::scale(int side, int line, int k, int count, double factor) {
  double* values = at(side, line, k);
  for (int i = 0; i < count; ++i) values[i * strideOf(side)] *= factor;
}

void MatrixUnit::multiply() {
  const Operands operands{at(0, 0, 0), at(1, 0, 0), sums_.data(), rows_, columns_, depth_};
  const bool isInteger = !isFloat(formats_[0]);
  if (!isInteger && accumulation_.fractionBits)
    return sumAligned(operands, accumulation_.fractionBits);
  if (isInteger || !accumulation_.isOnesComplement)
    return sumExactly(operands, isInteger, accumulation_.flushesSubnormals ? FLT_MIN : 0);

  // As powers of two. A subnormal has the least normal one's, and a zero has none.
  std::vector<double> exponents = values_;
  const double least = leastNormal(formats_[0]);
  for (double& value : exponents) value = value == 0 ? 0 : larger(cut(value, 0), least);
  sumInPairs(operands, exponents.data());
}

}  // namespace stc::sim
