// NVIDIA's mma and wgmma, and the instructions that feed them, after the PTX ISA.
#include <algorithm>
#include <map>
#include <utility>

#include "backend/sim/described.h"
#include "backend/sim/matrix_unit.h"
#include "ir/codec.h"

namespace stc::sim {
namespace {

using enum Element;
using enum Scope;

constexpr int kLanes = 32, kRowBytes = 16;

/// What an instruction's name says.
struct Variant {
  int rows, columns, depth;
  std::array<Element, 2> formats;
  /// What a register gives each element.
  int bits;
  /// Blocks in a line, each with a scale.
  int blocks = 0;
  Element scale = F8E8M0FNU;
};

const Variant& variantOf(const Call& call);

/// Ada's mma and Hopper's wgmma keep 13 bits of a sum of 8-bit floats. Other sums keep 24 or more.
MatrixUnit unitFor(const Variant& variant, int rows) {
  const bool isShort = variant.bits == 8 && variant.blocks == 0;
  return {rows, variant.columns, variant.depth, variant.formats,
          Accumulation{.fractionBits = isShort ? 13 : 24}};
}

/// Four lanes share a row and the one 8 below it. Each has two adjacent columns of every 8.
void writeResults(const Call& call, MatrixUnit& unit, std::optional<int> firstOfC) {
  const auto eachSum = [&, count = call.resultCount<uint32_t>()](auto visit) {
    for (int lane = 0; lane < kLanes; ++lane) {
      const Call& own = call.inLane(lane);
      for (int i = 0; i < count; ++i)
        visit(own, i, unit.sum(lane / 4 + i / 2 % 2 * 8, i / 4 * 8 + lane % 4 * 2 + i % 2));
    }
  };
  if (firstOfC)
    eachSum([&](const Call& own, int i, uint32_t& sum) { sum = own.operand(*firstOfC + i); });
  unit.multiply();
  call.memory().counts().multiplyAdds += unit.multiplyAdds();
  eachSum([](const Call& own, int i, uint32_t sum) { own.setResult(sum, i); });
}

/// (scales, byte, thread) for A, then for B. Of each four lanes, the first two have the scales of
/// their two rows of A, and the first has those of its column of B.
void applyScales(const Call& call, const Variant& variant, int first, MatrixUnit& unit) {
  for (const int selector : {1, 2, 4, 5})
    if (call.operand<uint16_t>(first + selector)) throw Fault("only selector 0 is modelled");
  const int length = variant.depth / variant.blocks;
  for (int block = 0; block < variant.blocks; ++block) {
    const auto scaleIn = [&](int lane, int position) {
      const auto code = call.inLane(lane).operand<uint8_t>(position, block);
      if (variant.scale != F8E8M0FNU && code >> 7) throw Fault("a ue4m3 scale has its top bit set");
      return decode(variant.scale, code);
    };
    for (int line = 0; line < 16; ++line) {
      const double a = scaleIn(line % 8 * 4 + line / 8, first),
                   b = scaleIn(line % 8 * 4, first + 3);
      unit.scale(0, line, block * length, length, a);
      if (line < 8) unit.scale(1, line, block * length, length, b);
    }
  }
}

/// (A's registers, B's, C's). Four lanes hold 16 bytes of a line in one register each. A's
/// registers alternate between its upper and lower 8 rows.
void mma(Call& call) {
  if (call.lane() != 0) return;
  const Variant& variant = variantOf(call);
  MatrixUnit unit = unitFor(variant, variant.rows);
  const int perWord = 32 / variant.bits, halves = variant.rows / 8;
  const int wordsOfB = variant.depth / perWord / 4, wordsOfA = halves * wordsOfB;
  for (int lane = 0; lane < kLanes; ++lane) {
    const Call& own = call.inLane(lane);
    for (int word = 0; word < wordsOfA + wordsOfB; ++word) {
      const bool isA = word < wordsOfA;
      const int k = ((isA ? word / halves : word - wordsOfA) * 4 + lane % 4) * perWord;
      unit.load(!isA, lane / 4 + (isA ? word % halves * 8 : 0), k, own.operandBytes(word), 0,
                perWord, variant.bits);
    }
  }
  if (variant.blocks) applyScales(call, variant, wordsOfA + wordsOfB + 4, unit);
  writeResults(call, unit, wordsOfA + wordsOfB);
}

/// (address). Lane `8 m + r` names row r of matrix m, and four lanes get a word of that row each.
void loadMatrices(Call& call) {
  for (int matrix = 0; matrix < 4; ++matrix) {
    const auto row = call.inLane(8 * matrix + call.lane() / 4).operand<uint64_t>(0);
    if (row % kRowBytes) throw Fault("a row of ldmatrix is misaligned");
    std::memcpy(&call.resultBytes()[4 * matrix],
                call.memory().access(call.thread(), row + call.lane() % 4 * 4, 4, 4, Access::Read),
                4);
  }
}

/// The same, but four lanes get a column of 16-bit elements.
void loadTransposedMatrices(Call& call) {
  for (int i = 0; i < 8; ++i) {
    const auto row = call.inLane(8 * (i / 2) + call.lane() % 4 * 2 + i % 2).operand<uint64_t>(0);
    if (row % kRowBytes) throw Fault("a row of ldmatrix is misaligned");
    std::memcpy(&call.resultBytes()[2 * i],
                call.memory().access(call.thread(), row + call.lane() / 4 * 2, 2, 2, Access::Read),
                2);
  }
}

enum Queue : uint8_t { kCopies, kProducts };

template <Queue queue>
void commit(Call& call) {
  InFlight& work = call.inFlight(queue);
  work.committed.push_back(std::exchange(work.open, {}));
}

/// (how many of the latest groups may go on)
void await(Call& call, Queue queue) {
  for (auto& groups = call.inFlight(queue).committed; groups.size() > call.operand(0);
       groups.pop_front())
    for (const std::function<void()>& finish : groups.front()) finish();
}

/// (destination, source[, bytes to read]). It writes from now until it is waited for, and only then
/// do the bytes arrive.
template <bool hasLength>
void copyAsync(Call& call) {
  const uint32_t length = hasLength ? call.operand(2) : kRowBytes;
  std::array<uint8_t, kRowBytes> bytes = {};
  Memory& memory = call.memory();
  if (length > 0)
    std::copy_n(
        memory.access(call.thread(), call.operand<uint64_t>(1), length, kRowBytes, Access::Read),
        length, bytes.data());
  const auto destination = [&memory, thread = call.thread(), address = call.operand<uint64_t>(0)] {
    return memory.access(thread, address, kRowBytes, kRowBytes, Access::Write);
  };
  std::fill_n(destination(), kRowBytes, 0x7f);
  call.inFlight(kCopies).open.emplace_back([=] { std::ranges::copy(bytes, destination()); });
}

void awaitCopies(Call& call) { await(call, kCopies); }

/// (A's descriptor or its four words as `mma` has them, B's descriptor, whether to add C, whether B
/// is transposed, C). Each of four waves makes 16 rows. It reads from now until it is waited for.
void warpgroupMma(Call& call) {
  const int ofB = call.operandBytes(0).size() == 4 ? 4 : 1;
  if (ofB == 1) call.uniformOperand(0);
  call.uniformOperand(ofB);
  if (call.lane() != 0) return;
  const Variant& variant = variantOf(call);
  MatrixUnit unit = unitFor(variant, 16);
  const int perRow = kRowBytes * 8 / variant.bits, thread = call.thread();
  std::vector<uint64_t> addresses;
  for (int i = 0, perWord = perRow / 4; ofB == 4 && i < 4 * kLanes; ++i) {
    const int lane = i / 4, word = i % 4;
    unit.load(0, lane / 4 + word % 2 * 8, (word / 2 * 4 + lane % 4) * perWord,
              call.inLane(lane).operandBytes(word), 0, perWord, variant.bits);
  }
  for (int side = ofB == 4; side < 2; ++side) {
    const int first = side ? 0 : thread / kLanes % 4 * 16;
    const auto descriptor = call.operand<uint64_t>(side * ofB);
    if (descriptor >> 62 != 1 || (descriptor >> 49 & 7))
      throw Fault("only the 128-byte swizzle with no base offset is modelled");
    loadDescribed(unit, side,
                  {descriptor, first, side ? variant.columns : 16, variant.bits,
                   side && call.operand(ofB + 2)},
                  [&](uint64_t address) {
                    const uint8_t* bytes =
                        call.memory().access(thread, address, kRowBytes, kRowBytes, Access::Read);
                    call.memory().asyncProxy().beginRead(thread, address, kRowBytes);
                    addresses.push_back(address);
                    return bytes;
                  });
  }
  writeResults(call, unit, call.operand(ofB + 1) ? std::optional(ofB + 3) : std::nullopt);
  call.inFlight(kProducts).open.emplace_back([&memory = call.memory(), thread, addresses] {
    for (const uint64_t address : addresses) {
      memory.access(thread, address, kRowBytes, kRowBytes, Access::Read);
      memory.asyncProxy().endRead(address, kRowBytes);
    }
  });
}

/// (groups, and the registers that they write)
void awaitProducts(Call& call) {
  await(call, kProducts);
  for (int i = 0; i < call.resultCount<uint32_t>(); ++i) call.setResult(call.operand(i + 1), i);
}

void fenceProxy(Call& call) { call.memory().asyncProxy().fence(call.thread()); }

/// `checkWgmmaRegisters` has seen to its rules.
void fenceRegisters(Call&) {}

constexpr ChipTest kTuring = chipWith<kMmaTuring>, kAmpere = chipWith<kMmaAmpere>;
constexpr ChipTest kProxy = chipWith<kWgmma, kTcgen05>;
constexpr ChipTest kHopper = chipWith<kWgmma>, kScaled = chipWith<kMmaScaled>;

class Catalogue {
 public:
  // clang-format off
  std::vector<Model> models = {
    {"llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.b16", kTuring, Wave,   loadMatrices},
    {"llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.trans.b16", kTuring, Wave, loadTransposedMatrices},
    {"llvm.nvvm.cp.async.cg.shared.global.16",      kAmpere, Thread, copyAsync<false>},
    {"llvm.nvvm.cp.async.cg.shared.global.16.s",    kAmpere, Thread, copyAsync<true>},
    {"llvm.nvvm.cp.async.commit.group",             kAmpere, Thread, commit<kCopies>},
    {"llvm.nvvm.cp.async.wait.group",               kAmpere, Thread, awaitCopies},
    {"llvm.nvvm.fence.proxy.async.shared_cta",      kProxy,  Thread, fenceProxy},
    {"llvm.nvvm.wgmma.fence.sync.aligned",          kHopper, Wave,   fenceRegisters},
    {"llvm.nvvm.wgmma.commit_group.sync.aligned",   kHopper, Wave,   commit<kProducts>},
    {"wgmma.wait_group.sync.aligned",               kHopper, Wave,   awaitProducts},
  };
  // clang-format on
  std::map<std::string, Variant, std::less<>> variants;

  Catalogue() {
    addMma("m16n8k8.row.col.f32.f32", kTuring, {16, 8, 8, {F16, F16}, 16});
    addMma("m16n8k16.row.col.f32.f32", kAmpere, {16, 8, 16, {F16, F16}, 16});
    addMma("m16n8k16.row.col.bf16", kAmpere, {16, 8, 16, {BF16, BF16}, 16});
    addMma("block.scale.m16n8k64.row.col.mxf4.scale.2x.f32.e2m1.e2m1.f32.ue8m0", kScaled,
           {16, 8, 64, {F4E2M1FN, F4E2M1FN}, 4, 2});
    addMma("block.scale.m16n8k64.row.col.mxf4nvf4.scale.4x.f32.e2m1.e2m1.f32.ue4m3", kScaled,
           {16, 8, 64, {F4E2M1FN, F4E2M1FN}, 4, 4, F8E4M3FN});
    addWgmma("f32.f16.f16", {F16, F16});
    addWgmma("f32.bf16.bf16", {BF16, BF16});
    for (const Element a : {I8, U8})
      for (const Element b : {I8, U8}) addIntegers(a, b);
    constexpr std::array kSmall = {F8E4M3FN, F8E5M2, F6E2M3FN, F6E3M2FN, F4E2M1FN};
    for (const Element a : kSmall)
      for (const Element b : kSmall) addSmallFloats(a, b);
  }

 private:
  void add(const std::string& name, ChipTest isOn, void (*run)(Call&), const Variant& variant) {
    models.push_back({variants.emplace(name, variant).first->first, isOn, Wave, run});
  }

  void addMma(const std::string& name, ChipTest isOn, const Variant& variant) {
    add("llvm.nvvm.mma." + name, isOn, mma, variant);
  }

  void addWgmma(const std::string& types, std::array<Element, 2> formats) {
    const int bits = bitsOf(formats[0]), depth = 256 / bits;
    for (int columns = 8; columns <= 256; columns *= 2)
      add(fmt::format("wgmma.mma_async.sync.aligned.m64n{}k{}.{}", columns, depth, types), kHopper,
          warpgroupMma, {64, columns, depth, formats, bits});
  }

  void addIntegers(Element a, Element b) {
    const auto name = [](Element format) { return std::string(format == I8 ? "s8" : "u8"); };
    const std::string both = name(a) + "." + name(b), types = a == b ? name(a) : both;
    addMma("m8n8k16.row.col." + types, kTuring, {8, 8, 16, {a, b}, 8});
    addMma("m16n8k32.row.col." + types, kAmpere, {16, 8, 32, {a, b}, 8});
    addWgmma("s32." + both, {a, b});
  }

  void addSmallFloats(Element a, Element b) {
    const auto fields = [](Element format) {
      return fmt::format("e{}m{}", formatOf(format).exponentBits, formatOf(format).mantissaBits);
    };
    const std::string types = fmt::format("f32.{}.{}", fields(a), fields(b));
    addMma("block.scale.m16n8k32.row.col.mxf8f6f4.scale.1x." + types + ".f32.ue8m0", kScaled,
           {16, 8, 32, {a, b}, 8, 1});
    if (bitsOf(a) != 8 || bitsOf(b) != 8) return;
    addMma("m16n8k32.row.col." + types + ".f32", chipWith<kMmaFp8>, {16, 8, 32, {a, b}, 8});
    addWgmma(types, {a, b});
  }
};

const Catalogue& catalogue() {
  static const Catalogue all;
  return all;
}

const Variant& variantOf(const Call& call) {
  return catalogue().variants.find(call.name())->second;
}

}  // namespace

std::span<const Model> nvidiaMatrixModels() { return catalogue().models; }

}  // namespace stc::sim
