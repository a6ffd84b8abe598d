// Integer arithmetic, logic, comparison and selection.
#include <algorithm>

#include "test/ptx/decoder.h"

namespace ptx {
namespace {

__extension__ using Wide = __int128;

Wide valueOf(const Type& type, Word word) {
  return type.kind == Type::Signed ? Wide{signExtend(word, type.bits)} : Wide{type.extend(word)};
}

/// Of two operands' values, for each element of a packed type.
template <class Function>
void binary(Decoder& d, Function function) {
  d.lanewise<2>([=, &type = d.takeType()](Word a, Word b) {
    Word result = 0;
    for (int i = 0; i < type.count; ++i) {
      const Word element = function(valueOf(type, a >> i * type.bits),  //
                                    valueOf(type, b >> i * type.bits));
      result |= (element & ones(type.bits)) << i * type.bits;
    }
    return result;
  });
}

/// `add` and `sub`. With a `c` they take in the carry or the borrow, and with `.cc` they set it.
void addOrSubtract(Decoder& d) {
  const int sign = d.name().starts_with("add") ? 1 : -1;
  const bool takes = d.name().ends_with('c'), sets = d.take("cc");
  if (!takes && !sets) return binary(d, [=](Wide a, Wide b) { return a + sign * b; });
  const Word mask = ones(d.takeType().bits);
  d.eachLane([=, to = d.reg(0), a = d.reg(1), b = d.reg(2)](Warp& warp, int lane) {
    const Wide other = Wide{warp[b][lane] & mask} + (takes && warp.carries[lane]);
    const Wide exact = (warp[a][lane] & mask) + sign * other;
    warp[to][lane] = exact & mask;
    if (sets) warp.carries[lane] = exact != warp[to][lane];
  });
}

void extreme(Decoder& d) {
  binary(d, [isMin = d.name() == "min", clamps = d.take("relu")](Wide a, Wide b) {
    const Wide chosen = (a < b) == isMin ? a : b;
    return clamps && chosen < 0 ? 0 : chosen;
  });
}

void multiply(Decoder& d) {
  const std::string_view part = d.takeOne({"lo", "hi", "wide"});
  const Type& type = d.takeType();
  const auto product = [&type, shift = part == "hi" ? type.bits : 0](Word a, Word b) -> Word {
    return static_cast<__uint128_t>(valueOf(type, a)) * valueOf(type, b) >> shift;
  };
  if (d.name() == "mul") return d.lanewise<2>(product);
  d.lanewise<3>([=](Word a, Word b, Word c) { return product(a, b) + c; });
}

void compare(Decoder& d) {
  const std::string_view test = d.takeOne({"eq", "ne", "lt", "le", "gt", "ge"});
  const bool ifLess = test == "ne" || test[0] == 'l', ifGreater = test == "ne" || test[0] == 'g';
  const bool ifEqual = test == "eq" || test == "le" || test == "ge";
  binary(d, [=](Wide a, Wide b) { return a < b ? ifLess : a > b ? ifGreater : ifEqual; });
}

void shift(Decoder& d) {
  d.lanewise<2>([isLeft = d.name() == "shl", &type = d.takeType()](Word a, Word b) -> Word {
    const int count = std::min<Word>(b & ones(32), type.bits);
    return isLeft ? static_cast<__uint128_t>(a) << count : valueOf(type, a) >> count;
  });
}

void funnelShift(Decoder& d) {
  const bool isLeft = d.takeOne({"l", "r"}) == "l", wraps = d.takeOne({"wrap", "clamp"}) == "wrap";
  d.expect({"b32"});
  d.lanewise<3>([=](Word low, Word high, Word c) {
    const Word both = high << 32 | (low & ones(32));
    const int count = wraps ? c & 31 : std::min<Word>(c & ones(32), 32);
    return isLeft ? both << count >> 32 : both >> count;
  });
}

void extractField(Decoder& d) {
  d.lanewise<3>([&type = d.takeType()](Word a, Word b, Word c) -> Word {
    const int first = std::min<int>(b & 255, type.bits), length = std::min<int>(c & 255, 64);
    if (length == 0) return 0;
    const Word bits = valueOf(type, a) >> first;
    return type.kind == Type::Signed ? signExtend(bits, length) : bits & ones(length);
  });
}

Word insertField(Word a, Word b, Word first, Word length) {
  first &= 255;
  if (first >= 64) return b;
  const Word mask = ones(length & 255) << first;
  return (b & ~mask) | (a << first & mask);
}

Word permute(Word a, Word b, Word selectors) {
  const Word bytes = b << 32 | (a & ones(32));
  Word result = 0;
  for (int i = 0; i < 4; ++i) {
    const Word byte = field(bytes, 8 * field(selectors, 4 * i, 3), 8);
    result |= (field(selectors, 4 * i + 3, 1) ? (byte >> 7) * 255 : byte) << 8 * i;
  }
  return result;
}

Word lookUp(Word a, Word b, Word c, Word table) {
  Word result = 0;
  for (int row = 0; row < 8; ++row)
    if (field(table, row, 1))
      result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  return result;
}

void unary(Decoder& d, Word (*function)(const Type&, Word)) {
  d.lanewise<1>([=, &type = d.takeType()](Word a) { return function(type, type.extend(a)); });
}

Word reverse(const Type& type, Word a) {
  Word result = 0;
  for (int i = 0; i < type.bits; ++i) result = result << 1 | field(a, i, 1);
  return result;
}

/// What a division by zero gives is the machine's own choice.
constexpr Wide kUnspecified = 0x5a5a5a5a5a5a5a5a;

const Opcodes kOpcodes = {
    {"add", addOrSubtract},
    {"addc", addOrSubtract},
    {"sub", addOrSubtract},
    {"subc", addOrSubtract},
    {"and", [](Decoder& d) { binary(d, std::bit_and()); }},
    {"or", [](Decoder& d) { binary(d, std::bit_or()); }},
    {"xor", [](Decoder& d) { binary(d, std::bit_xor()); }},
    {"min", extreme},
    {"max", extreme},
    {"div", [](Decoder& d) { binary(d, [](Wide a, Wide b) { return b ? a / b : kUnspecified; }); }},
    {"rem", [](Decoder& d) { binary(d, [](Wide a, Wide b) { return b ? a % b : kUnspecified; }); }},
    {"mul", multiply},
    {"mad", multiply},
    {"setp", compare},
    {"shl", shift},
    {"shr", shift},
    {"shf", funnelShift},
    {"bfe", extractField},
    {"bfi", [](Decoder& d) { d.takeOne({"b32", "b64"}), d.lanewise<4>(insertField); }},
    {"prmt", [](Decoder& d) { d.expect({"b32"}), d.lanewise<3>(permute); }},
    {"lop3", [](Decoder& d) { d.expect({"b32"}), d.lanewise<4>(lookUp); }},
    {"selp",
     [](Decoder& d) {
       d.takeType();
       d.lanewise<3>([](Word a, Word b, Word c) { return c & 1 ? a : b; });
     }},
    {"not", [](Decoder& d) { unary(d, [](const Type&, Word a) { return ~a; }); }},
    {"neg", [](Decoder& d) { unary(d, [](const Type&, Word a) { return -a; }); }},
    {"abs", [](Decoder& d) { unary(d, [](const Type&, Word a) { return a >> 63 ? -a : a; }); }},
    {"brev", [](Decoder& d) { unary(d, reverse); }},
    {"popc",
     [](Decoder& d) { unary(d, [](const Type&, Word a) -> Word { return std::popcount(a); }); }},
    {"clz",
     [](Decoder& d) {
       unary(d, [](const Type& type, Word a) -> Word { return type.bits - std::bit_width(a); });
     }},
};

}  // namespace

bool decodeInteger(Decoder& decoder) {
  return (!decoder.isFloat() || decoder.name() == "selp") && decodeBy(kOpcodes, decoder);
}

}  // namespace ptx
