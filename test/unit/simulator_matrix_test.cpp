// Holds the matrix models to the lane layouts that the vendors publish, with no generated code:
// each test deals matrices out to the lanes by the vendor's formulas, and runs one instruction.
#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <random>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "backend/sim/matrix_unit.h"
#include "ir/codec.h"
#include "test/unit/simulated.h"

namespace stc {
namespace {

using enum Element;
using Formats = std::array<Element, 2>;
using Names = std::vector<std::pair<std::string, Element>>;

struct Place {
  int row, column;
};

/// Where a lane's element lies in its matrix. Elements count up from the first register's low bits.
using Layout = std::function<Place(int lane, int element)>;

enum Matrix : uint8_t { A, B, C };

/// From -4 to 4, which every format holds.
int valueAt(Matrix matrix, Place place) {
  static const Words noise = [] {
    Words words(3 << 14);
    std::ranges::generate(words, std::mt19937());
    return words;
  }();
  return static_cast<int>(noise.at(matrix << 14 | place.row << 7 | place.column) % 9) - 4;
}

uint32_t codeAt(Matrix matrix, Place place, Element format) {
  return encode(format, valueAt(matrix, place));
}

/// A kernel that loads each lane's operands, and stores the words that `%d` holds.
class Kernel {
 public:
  Kernel(const char* target, int threads) : test_{.target = target, .threads = threads} {}

  /// Gives each lane `count` fields, and returns them as `pieces` operands of `type`.
  std::string operands(int pieces, const std::string& type, int count, int bits,
                       const std::function<uint32_t(int lane, int field)>& codeOf) {
    const int words = count * bits / 32, first = test_.input.size();
    test_.input.resize(first + test_.threads * words);
    for (int lane = 0; lane < test_.threads; ++lane)
      for (int i = 0; i < count; ++i)
        test_.input[first + lane * words + i * bits / 32] |= codeOf(lane, i) << (i * bits % 32);
    std::vector<std::string> names;
    for (int at = first; at < first + words; at += words / pieces) {
      line(
          fmt::format("%p{0} = getelementptr [{1} x i32], ptr addrspace(1) %in, i32 %t, i32 {0}\n"
                      "%v{0} = load {2}, ptr addrspace(1) %p{0}, align 4",
                      at, words, type));
      names.push_back(fmt::format("{} %v{}", type, at));
    }
    return fmt::to_string(fmt::join(names, ", "));
  }

  void line(const std::string& text) { test_.body += text + "\n"; }

  /// Lane by lane. `%d` is a structure or a vector of `count` scalars.
  Words run(const std::string& type, int count, const std::string& scalar) {
    for (int i = 0; i < count; ++i)
      line(
          fmt::format("%d{0} = extract{1} %d, {2}{0}\n"
                      "%q{0} = getelementptr [{3} x i32], ptr addrspace(1) %out, i32 %t, i32 {0}\n"
                      "store {4} %d{0}, ptr addrspace(1) %q{0}",
                      i, (type[0] == '<' ? "element " : "value ") + type,
                      type[0] == '<' ? "i32 " : "", count, scalar));
    test_.outputWords = test_.threads * count;
    test_.globals = "@tile = internal addrspace(3) global [16384 x i8] poison, align 1024";
    return test_.run();
  }

 private:
  Simulated test_;
};

std::string repeated(const std::string& text, int count) {
  return fmt::to_string(fmt::join(std::vector(count, text), ","));
}

/// D = A B + C, and how the lanes share it.
struct Product {
  int lanes, m, n, k;
  Layout a, b, c;
  /// What multiplies the term at `k` of an element of D.
  std::function<double(Place, int k)> scale = [](Place, int) { return 1; };
  /// Whether a sum is only near its whole number, as on gfx1100.
  bool isInexact = false;

  int sumsPerLane() const { return m * n / lanes; }

  std::string addend(Kernel& kernel, int pieces, const std::string& type, Element format) const {
    return kernel.operands(pieces, type, sumsPerLane(), 32,
                           [&](int lane, int i) { return codeAt(C, c(lane, i), format); });
  }

  int wrongSums(const Words& sums, Element format) const {
    int wrong = 0;
    for (int i = 0; i < m * n; ++i) {
      const Place place = c(i / sumsPerLane(), i % sumsPerLane());
      double sum = valueAt(C, place);
      for (int at = 0; at < k; ++at)
        sum += valueAt(A, {place.row, at}) * valueAt(B, {at, place.column}) * scale(place, at);
      wrong += !(std::abs(decode(format, sums.at(i)) - sum) <= (isInexact ? 0x1p-14 : 0));
    }
    return wrong;
  }
};

struct Sums {
  explicit Sums(Formats formats)
      : format(formats[0] == I8 ? I32 : F32), scalar(format == I32 ? "i32" : "float") {}

  Element format;
  std::string scalar;
};

// NVIDIA: "Matrix Fragments for mma" in the PTX ISA, whose groupID is `group` here, and whose
// threadID_in_group is `thread`.

Layout fragment(Place (*placeOf)(int group, int thread, int i)) {
  return [=](int lane, int i) { return placeOf(lane >> 2, lane % 4, i); };
}

// clang-format off
const Layout kM16N8 = fragment([](int group, int thread, int i) -> Place {
  return {i < 2 ? group : group + 8, thread * 2 + (i & 1)}; });

const Product kM8N8K16 = {32, 8, 8, 16,
  fragment([](int group, int thread, int i) -> Place { return {group, thread * 4 + i}; }),
  fragment([](int group, int thread, int i) -> Place { return {thread * 4 + i, group}; }),
  fragment([](int group, int thread, int i) -> Place { return {group, thread * 2 + i}; })};

const Product kM16N8K8 = {32, 16, 8, 8,
  fragment([](int group, int thread, int i) -> Place {
    return {i < 2 ? group : group + 8, thread * 2 + (i & 1)}; }),
  fragment([](int group, int thread, int i) -> Place { return {thread * 2 + i, group}; }),
  kM16N8};

const Product kM16N8K16 = {32, 16, 8, 16,
  fragment([](int group, int thread, int i) -> Place {
    return {i < 2 || (4 <= i && i < 6) ? group : group + 8,
            thread * 2 + (i & 1) + (i < 4 ? 0 : 8)}; }),
  fragment([](int group, int thread, int i) -> Place {
    return {thread * 2 + (i & 1) + (i < 2 ? 0 : 8), group}; }),
  kM16N8};

const Product kM16N8K32 = {32, 16, 8, 32,
  fragment([](int group, int thread, int i) -> Place {
    return {i < 4 || (8 <= i && i < 12) ? group : group + 8,
            thread * 4 + (i & 3) + (i < 8 ? 0 : 16)}; }),
  fragment([](int group, int thread, int i) -> Place {
    return {thread * 4 + (i & 3) + (i < 4 ? 0 : 16), group}; }),
  kM16N8};

const Product kM16N8K64 = {32, 16, 8, 64,
  fragment([](int group, int thread, int i) -> Place {
    return {i < 8 || (16 <= i && i < 24) ? group : group + 8,
            thread * 8 + (i & 7) + (i < 16 ? 0 : 32)}; }),
  fragment([](int group, int thread, int i) -> Place {
    return {thread * 8 + (i & 7) + (i < 8 ? 0 : 32), group}; }),
  kM16N8};
// clang-format on

const Names kFp8 = {{"e4m3", F8E4M3FN}, {"e5m2", F8E5M2}};

/// Gives `product` scales, and returns their operands. With selectors of 0, a group's threads 0 and
/// 1 have those of rows `group` and `group + 8`, and its thread 0 those of column `group`, from the
/// lowest byte up. Every other byte is one that would show.
std::string addScales(Kernel& kernel, Product& product, int blocks, Element format) {
  const auto scaleAt = [](Matrix matrix, int line, int block) {
    return 1 << (valueAt(matrix, {64 + line, 64 + block}) & 3);
  };
  product.scale = [=, length = product.k / blocks](Place place, int k) {
    return scaleAt(A, place.row, k / length) * scaleAt(B, place.column, k / length);
  };
  std::string text;
  for (const Matrix matrix : {A, B}) {
    const auto codeOf = [&](int lane, int byte) {
      const int group = lane >> 2, thread = lane % 4;
      const bool counts = byte < blocks && thread < (matrix == A ? 2 : 1);
      return encode(format, counts ? scaleAt(matrix, group + 8 * thread, byte) : 256);
    };
    text += fmt::format(", {}, i16 0, i16 0", kernel.operands(1, "i32", 4, 8, codeOf));
  }
  return text;
}

/// How many sums are wrong.
int mma(const char* target, const std::string& name, Product product, Formats formats,
        int blocks = 0, Element scale = F8E8M0FNU) {
  Kernel kernel(target, 32);
  // Except in m16n8k64, a narrow element has a byte to itself, and an e2m1 lies in the middle of
  // it.
  const int bits = product.k == 64 ? 4 : std::max(bitsOf(formats[0]), 8);
  std::string operands;
  for (const Matrix matrix : {A, B}) {
    const Element format = formats[matrix];
    const Layout& layout = matrix == A ? product.a : product.b;
    const int count = (matrix == A ? product.m : product.n) * product.k / 32,
              shift = format == F4E2M1FN && bits == 8 ? 2 : 0;
    operands += kernel.operands(
        count * bits / 32, format == F16 ? "<2 x half>" : "i32", count, bits,
        [&](int lane, int i) { return codeAt(matrix, layout(lane, i), format) << shift; });
    operands += ", ";
  }
  const Sums sums(formats);
  const int count = product.sumsPerLane();
  operands += product.addend(kernel, count, sums.scalar, sums.format);
  if (blocks) operands += addScales(kernel, product, blocks, scale);
  const std::string type = "{" + repeated(sums.scalar, count) + "}";
  kernel.line(fmt::format("%d = call {} @llvm.nvvm.mma.{}({})", type, name, operands));
  return product.wrongSums(kernel.run(type, count, sums.scalar), sums.format);
}

TEST_CASE("matrix models: mma") {
  CHECK(mma("sm_75", "m8n8k16.row.col.s8", kM8N8K16, {I8, I8}) == 0);
  CHECK(mma("sm_75", "m16n8k8.row.col.f32.f32", kM16N8K8, {F16, F16}) == 0);
  CHECK(mma("sm_80", "m16n8k16.row.col.f32.f32", kM16N8K16, {F16, F16}) == 0);
  CHECK(mma("sm_80", "m16n8k16.row.col.bf16", kM16N8K16, {BF16, BF16}) == 0);
  CHECK(mma("sm_80", "m16n8k32.row.col.s8", kM16N8K32, {I8, I8}) == 0);
  for (const auto& [aName, a] : kFp8) {
    for (const auto& [bName, b] : kFp8) {
      const std::string name = fmt::format("m16n8k32.row.col.f32.{}.{}.f32", aName, bName);
      CHECK_MESSAGE(mma("sm_89", name, kM16N8K32, {a, b}) == 0, name);
    }
  }
}

TEST_CASE("matrix models: block-scaled mma") {
  CHECK(mma("sm_120a", "block.scale.m16n8k64.row.col.mxf4.scale.2x.f32.e2m1.e2m1.f32.ue8m0",
            kM16N8K64, {F4E2M1FN, F4E2M1FN}, 2) == 0);
  CHECK(mma("sm_120a", "block.scale.m16n8k64.row.col.mxf4nvf4.scale.4x.f32.e2m1.e2m1.f32.ue4m3",
            kM16N8K64, {F4E2M1FN, F4E2M1FN}, 4, F8E4M3FN) == 0);
  const Names formats = {
      kFp8[0], kFp8[1], {"e2m3", F6E2M3FN}, {"e3m2", F6E3M2FN}, {"e2m1", F4E2M1FN}};
  for (const auto& [aName, a] : formats) {
    for (const auto& [bName, b] : formats) {
      const std::string name = fmt::format(
          "block.scale.m16n8k32.row.col.mxf8f6f4.scale.1x.f32.{}.{}.f32.ue8m0", aName, bName);
      CHECK_MESSAGE(mma("sm_120a", name, kM16N8K32, {a, b}, 1) == 0, name);
    }
  }
}

TEST_CASE("matrix models: ldmatrix") {
  // Lanes 0 to 7 name the rows of the first matrix, and so on. Here lane `l` names row `l * 5 % 32`
  // of the tile, whose words hold their own numbers.
  Kernel kernel("sm_75", 32);
  const std::string type = "{i32, i32, i32, i32}";
  kernel.line(fmt::format(
      R"(%own = getelementptr [4 x i32], ptr addrspace(3) @tile, i32 %t
      store {}, ptr addrspace(3) %own
      BARRIER)",
      kernel.operands(1, "<4 x i32>", 4, 32, [](int lane, int i) { return 4 * lane + i; })));
  kernel.line(fmt::format(
      R"(%row = getelementptr [4 x i32], ptr addrspace(3) @tile, {}
      %d = call {} @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.b16(ptr addrspace(3) %row))",
      kernel.operands(1, "i32", 1, 32, [](int lane, int) { return lane * 5 % 32; }), type));
  // Four consecutive lanes get one row, and each register is from the matrix of its number.
  Words expected;
  for (int row = 0; row < 8; ++row)
    for (int word = 0; word < 4; ++word)
      for (const int first : {0, 8, 16, 24}) expected.push_back((first + row) * 5 % 32 * 4 + word);
  CHECK(kernel.run(type, 4, "i32") == expected);
}

/// How many sums are wrong. Both matrices are K-major with the 128-byte swizzle: in each 8 lines of
/// 128 bytes, line `r` has its 16-byte chunk `c` at `c ^ r`. A and B take turns at 8 lines, and the
/// product starts `skipped` bytes into each.
int wgmma(int n, const std::string& types, Formats formats, int skipped) {
  const int bits = bitsOf(formats[0]), perChunk = 128 / bits;
  // A warp has 16 rows, and each four of its registers hold 8 columns as mma's do.
  const Product product = {.lanes = 128, .m = 64, .n = n, .k = 2 * perChunk, .c = [](int t, int i) {
                             const Place place = kM16N8(t % 32, i % 4);
                             return Place{t / 32 * 16 + place.row, i / 4 * 8 + place.column};
                           }};
  Kernel kernel("sm_90a", 128);
  const std::string line = kernel.operands(1, "<32 x i32>", 8 * perChunk, bits, [&](int t, int i) {
    const int number = t / 16 * 8 + t % 8, chunk = (i / perChunk) ^ (t % 8),
              k = (chunk + 8 - skipped / 16) % 8 * perChunk + i % perChunk;
    return t / 8 % 2 ? codeAt(B, {k, number}, formats[B]) : codeAt(A, {number, k}, formats[A]);
  });
  // The start address is in bits 0 to 13, the stride in 32 to 45, both in chunks; the mode from 62.
  const auto descriptor = [&](int start) {
    return uint64_t{1} << 62 | uint64_t{2048 / 16} << 32 | (start + skipped) / 16;
  };
  const Sums sums(formats);
  const int count = product.sumsPerLane();
  std::string ties, waited;
  for (int i = 0; i < count; ++i) ties += fmt::format(",{}", i);
  const std::string type = "{" + repeated(sums.scalar, count) + "}",
                    results = repeated(sums.format == I32 ? "=r" : "=f", count);
  kernel.line(fmt::format(R"(%own = getelementptr [128 x i8], ptr addrspace(3) @tile, i32 %t
      store {}, ptr addrspace(3) %own
      call void @llvm.nvvm.fence.proxy.async.shared_cta()
      BARRIER
      %address = ptrtoint ptr addrspace(3) @tile to i64
      %chunk = lshr i64 %address, 4
      %a = add i64 %chunk, {}
      %b = add i64 %chunk, {})",
                          line, descriptor(0), descriptor(1024)));
  kernel.line(fmt::format(R"(call void @llvm.nvvm.wgmma.fence.sync.aligned()
      %begun = call {} asm "wgmma.mma_async.sync.aligned.m64n{}k{}.{}", "{},l,l,n,n{}"(
          i64 %a, i64 %b, i32 1, i32 0, {})
      call void @llvm.nvvm.wgmma.commit_group.sync.aligned())",
                          type, n, product.k, types, results, ties,
                          product.addend(kernel, count, sums.scalar, sums.format)));
  for (int i = 0; i < count; ++i) {
    kernel.line(fmt::format("%s{0} = extractvalue {1} %begun, {0}", i, type));
    waited += fmt::format(", {} %s{}", sums.scalar, i);
  }
  kernel.line(fmt::format(R"(%d = call {} asm "wgmma.wait_group.sync.aligned", "{},n{}"(i32 0{}))",
                          type, results, ties, waited));
  return product.wrongSums(kernel.run(type, count, sums.scalar), sums.format);
}

TEST_CASE("matrix models: wgmma") {
  CHECK(wgmma(8, "f32.f16.f16", {F16, F16}, 0) == 0);
  CHECK(wgmma(64, "f32.bf16.bf16", {BF16, BF16}, 32) == 0);
  CHECK(wgmma(16, "s32.s8.s8", {I8, I8}, 64) == 0);
  for (const auto& [aName, a] : kFp8) {
    for (const auto& [bName, b] : kFp8) {
      const std::string types = fmt::format("f32.{}.{}", aName, bName);
      CHECK_MESSAGE(wgmma(32, types, {a, b}, 96) == 0, types);
    }
  }
}

// AMD: what its matrix instruction calculator prints for CDNA 2 and 3 and RDNA 3 and 4. It gives
// the lane and the register of A[i][k] and of D[i][j]. B[k][j] lies where A[j][k] does.

struct Home {
  int lane, element;
};

/// Lanes from `period` on repeat the first ones.
Layout inverse(int rows, int columns, int period, const std::function<Home(int, int)>& homeOf) {
  std::map<std::pair<int, int>, Place> places;
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      const Home home = homeOf(row, column);
      places[{home.lane, home.element}] = {row, column};
    }
  }
  return [=](int lane, int element) { return places.at({lane % period, element}); };
}

struct AmdProduct : Product {
  AmdProduct(int wave, int side, int depth, Home (*ofA)(int i, int k), Home (*ofD)(int i, int j),
             int copies = 1)
      : Product{wave,
                side,
                side,
                depth,
                inverse(side, depth, wave / copies, ofA),
                inverse(depth, side, wave / copies, [=](int k, int j) { return ofA(j, k); }),
                inverse(side, side, wave, ofD)},
        elements(side * depth * copies / wave) {}

  int elements;
};

/// How many sums are wrong. `call` has the places for A and B, which are of `type`, and for C.
int amd(const char* target, const std::string& call, const AmdProduct& product,
        const std::string& type, Formats formats) {
  Kernel kernel(target, product.lanes);
  const auto operand = [&](Matrix matrix, const Layout& layout) {
    return kernel.operands(1, type, product.elements, bitsOf(formats[matrix]), [&](int l, int i) {
      return codeAt(matrix, layout(l, i), formats[matrix]);
    });
  };
  const Sums sums(formats);
  const std::string vector = fmt::format("<{} x {}>", product.sumsPerLane(), sums.scalar),
                    a = operand(A, product.a), b = operand(B, product.b),
                    c = product.addend(kernel, 1, vector, sums.format);
  kernel.line("%d = call " + vector + " @llvm.amdgcn." + fmt::format(fmt::runtime(call), a, b, c));
  return product.wrongSums(kernel.run(vector, product.sumsPerLane(), sums.scalar), sums.format);
}

TEST_CASE("matrix models: MFMA") {
  // clang-format off
  const auto d16 = [](int i, int j) { return Home{16 * (i / 4) + j, i % 4}; };
  const auto d32 = [](int i, int j) { return Home{32 * (i / 4) % 64 + j, 4 * (i / 8) + i % 4}; };
  const AmdProduct
    k4  (64, 16,  4, [](int i, int k) { return Home{16 * k + i, 0}; },           d16),
    k16 (64, 16, 16, [](int i, int k) { return Home{16 * (k / 4) + i, k % 4}; }, d16),
    k32 (64, 16, 32, [](int i, int k) { return Home{16 * (k / 8) + i, k % 8}; }, d16),
    wide(64, 32, 16, [](int i, int k) { return Home{32 * (k / 8) + i, k % 8}; }, d32);
  // clang-format on
  const auto mfma = [](const std::string& name) {
    return "mfma." + name + "({}, {}, {}, i32 0, i32 0, i32 0)";
  };
  CHECK(amd("gfx90a", mfma("f32.16x16x4f32"), k4, "float", {F32, F32}) == 0);
  CHECK(amd("gfx90a", mfma("f32.16x16x16f16"), k16, "<4 x half>", {F16, F16}) == 0);
  CHECK(amd("gfx90a", mfma("f32.16x16x16bf16.1k"), k16, "<4 x i16>", {BF16, BF16}) == 0);
  CHECK(amd("gfx90a", mfma("i32.16x16x16i8"), k16, "i32", {I8, I8}) == 0);
  CHECK(amd("gfx942", mfma("i32.16x16x32.i8"), k32, "i64", {I8, I8}) == 0);
  const Names formats = {{"fp8", F8E4M3FNUZ}, {"bf8", F8E5M2FNUZ}};
  for (const auto& [aName, a] : formats) {
    for (const auto& [bName, b] : formats) {
      const std::string types = fmt::format("{}.{}", aName, bName);
      CAPTURE(types);
      CHECK(amd("gfx942", mfma("f32.16x16x32." + types), k32, "i64", {a, b}) == 0);
      CHECK(amd("gfx942", mfma("f32.32x32x16." + types), wide, "i64", {a, b}) == 0);
    }
  }
}

TEST_CASE("matrix models: WMMA") {
  // clang-format off
  const auto d3 = [](int i, int j) { return Home{16 * i % 32 + j, i / 2}; };
  const auto d4 = [](int i, int j) { return Home{16 * (i / 8) + j, i % 8}; };
  const AmdProduct
    rdna3 (32, 16, 16, [](int i, int k) { return Home{i, k}; }, d3, 2),
    bytes (32, 16, 16, [](int i, int k) { return Home{16 * (k / 8) + i, k % 8}; }, d4),
    halves(32, 16, 16, [](int i, int k) {
      return Home{16 * (k / 4 % 2) + i, 4 * (k / 8) + k % 4}; }, d4);
  // clang-format on
  const auto wmma = [](const std::string& types) {
    return "wmma.f32.16x16x16." + types + "({}, {}, {})";
  };
  const std::string iu8 = "wmma.i32.16x16x16.iu8(i1 true, {}, i1 true, {}, {}, i1 false)";
  AmdProduct inexact = rdna3;
  inexact.isInexact = true;
  CHECK(amd("gfx1100", wmma("f16"), inexact, "<16 x half>", {F16, F16}) == 0);
  CHECK(amd("gfx1100", wmma("bf16"), inexact, "<16 x i16>", {BF16, BF16}) == 0);
  CHECK(amd("gfx1100", iu8, rdna3, "<4 x i32>", {I8, I8}) == 0);
  CHECK(amd("gfx1201", wmma("f16"), halves, "<8 x half>", {F16, F16}) == 0);
  CHECK(amd("gfx1201", wmma("bf16"), halves, "<8 x i16>", {BF16, BF16}) == 0);
  CHECK(amd("gfx1201", iu8, bytes, "<2 x i32>", {I8, I8}) == 0);
  const Names formats = {{"fp8", F8E4M3FN}, {"bf8", F8E5M2}};
  for (const auto& [aName, a] : formats) {
    for (const auto& [bName, b] : formats) {
      const std::string types = fmt::format("{}.{}", aName, bName);
      CHECK_MESSAGE(amd("gfx1201", wmma(types), bytes, "<2 x i32>", {a, b}) == 0, types);
    }
  }
}

TEST_CASE("matrix models: gfx1100's sums, as AMD measured them on a Radeon Pro W7900") {
  struct Step {
    Element format;
    std::array<double, 2> a, b;
    double c, result;
  };
  // clang-format off
  const std::vector<Step> steps = {
    {F16,  {3, 8},        {8, 4},         -1, 55 + 0x1p-18},
    {BF16, {-3, -8},      {8, 4},          1, -55 - 0x1p-18},
    {F16,  {-1, 1},       {1, 1},          1, 1 - 0x1p-24},
    {F16,  {1, 1},        {1, 1},         -2, 0x1p-23},
    {F16,  {-8, 8},       {8, 8},          1, 1 - 0x1p-18},
    {F16,  {1, 1},        {0, 1},          0, 1},
    {F16,  {-1, 1},       {0, 1},          0, 1 - 0x1p-24},
    {F16,  {0x1p-24, 0},  {0x1p-24, 1},    0, 0x1p-48},
    {F16,  {0x1p-24, 0},  {-0x1p-24, 1},   0, -0x1.1p-48},
    {BF16, {0x1p-133, 0}, {0x1p20, 1},     0, 0},
    {BF16, {0x1p-126, 0x1p-126}, {0.5, 0.5}, 0, 0x1p-126},
  };
  // clang-format on
  for (const Step& step : steps) {
    sim::MatrixUnit unit(1, 8, 4, {step.format, step.format},
                         {.isOnesComplement = true, .flushesSubnormals = step.format == BF16});
    for (const int side : {0, 1}) {
      Tensor pair = Tensor::zeros(step.format, {2});
      for (const int i : {0, 1}) pair.setCode(i, encode(step.format, (side ? step.b : step.a)[i]));
      unit.load(side, 0, 2, pair.bytes, 0, 2, 16);
    }
    unit.sum(0, 0) = encode(F32, step.c);
    unit.multiply();
    CHECK_MESSAGE(unit.sum(0, 0) == encode(F32, step.result), (&step - steps.data()));
  }
}

}  // namespace
}  // namespace stc
