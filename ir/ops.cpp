#include "ir/ops.h"

#include <algorithm>
#include <array>

namespace stc {
namespace {

using enum OpKind;
using enum OpClass;

constexpr int kVariadic = OpInfo::kVariadic;
constexpr unsigned kNumbers = kFloats | kIntegers, kBits = kIntegers | kBools;
constexpr unsigned kPlain = kNumbers | kBools, kAll = kPlain | kBlocks;
constexpr unsigned kPromotable = kFused | kStorage;

// clang-format off
constexpr auto kOps = std::to_array<OpInfo>({
  // kind         name               class       operands   accepts    attributes
  {Input,         "input",           Source,     0,         0,         kElement | kShape | kBuffer},
  {Output,        "output",          Other,      1,         kAll,      kBuffer},
  {Constant,      "constant",        Source,     0,         0,         kConstant},
  {Size,          "size",            Source,     0,         0,         kSize},
  {Iota,          "iota",            Source,     0,         0,         kElement | kShape},
  {Add,           "add",             Arithmetic, 2,         kNumbers,  kPromotable},
  {Sub,           "sub",             Arithmetic, 2,         kNumbers,  kPromotable},
  {Mul,           "mul",             Arithmetic, 2,         kNumbers,  kPromotable},
  {Div,           "div",             Arithmetic, 2,         kFloats,   kPromotable},
  {FloorDiv,      "floordiv",        Arithmetic, 2,         kIntegers, 0},
  {Mod,           "mod",             Arithmetic, 2,         kIntegers, 0},
  {Neg,           "neg",             Arithmetic, 1,         kNumbers,  kPromotable},
  {Abs,           "abs",             Arithmetic, 1,         kNumbers,  kPromotable},
  {Minimum,       "minimum",         Arithmetic, 2,         kPlain,    kPromotable},
  {Maximum,       "maximum",         Arithmetic, 2,         kPlain,    kPromotable},
  {Fma,           "fma",             Arithmetic, 3,         kFloats,   kPromotable},
  {Floor,         "floor",           Arithmetic, 1,         kFloats,   kPromotable},
  {Ceil,          "ceil",            Arithmetic, 1,         kFloats,   kPromotable},
  {Round,         "round",           Arithmetic, 1,         kFloats,   kPromotable},
  {Sqrt,          "sqrt",            Arithmetic, 1,         kFloats,   kPromotable},
  {Reciprocal,    "reciprocal",      Math,       1,         kFloats,   kPromotable},
  {Rsqrt,         "rsqrt",           Math,       1,         kFloats,   kPromotable},
  {Exp,           "exp",             Math,       1,         kFloats,   kPromotable},
  {Exp2,          "exp2",            Math,       1,         kFloats,   kPromotable},
  {Log,           "log",             Math,       1,         kFloats,   kPromotable},
  {Log2,          "log2",            Math,       1,         kFloats,   kPromotable},
  {Sin,           "sin",             Math,       1,         kFloats,   kPromotable},
  {Cos,           "cos",             Math,       1,         kFloats,   kPromotable},
  {Tanh,          "tanh",            Math,       1,         kFloats,   kPromotable},
  {Erf,           "erf",             Math,       1,         kFloats,   kPromotable},
  {Sigmoid,       "sigmoid",         Math,       1,         kFloats,   kPromotable},
  {Pow,           "pow",             Math,       2,         kFloats,   kPromotable},
  {And,           "and",             Arithmetic, 2,         kBits,     0},
  {Or,            "or",              Arithmetic, 2,         kBits,     0},
  {Xor,           "xor",             Arithmetic, 2,         kBits,     0},
  {Not,           "not",             Arithmetic, 1,         kBits,     0},
  {Shl,           "shl",             Arithmetic, 2,         kIntegers, 0},
  {Shr,           "shr",             Arithmetic, 2,         kIntegers, 0},
  {Lt,            "lt",              Predicate,  2,         kPlain,    kPromotable},
  {Le,            "le",              Predicate,  2,         kPlain,    kPromotable},
  {Gt,            "gt",              Predicate,  2,         kPlain,    kPromotable},
  {Ge,            "ge",              Predicate,  2,         kPlain,    kPromotable},
  {Eq,            "eq",              Predicate,  2,         kPlain,    kPromotable},
  {Ne,            "ne",              Predicate,  2,         kPlain,    kPromotable},
  {IsNan,         "isnan",           Predicate,  1,         kFloats,   kPromotable},
  {Where,         "where",           Arithmetic, 3,         kPlain,    kPromotable},
  {Convert,       "convert",         Cast,       1,         kAll,      kElement | kCast | kInserted | kFused},
  {Bitcast,       "bitcast",         Cast,       1,         kPlain,    kElement},
  {Encode,        "encode",          Cast,       kVariadic, kPlain,    kFormats | kCast},
  {Decode,        "decode",          Cast,       kVariadic, kIntegers, kFormats},
  {Quantize,      "quantize",        Cast,       1,         kFloats,   kElement | kScale},
  {Elements,      "elements",        Cast,       1,         kBlocks,   0},
  {Scales,        "scales",          Cast,       1,         kBlocks,   0},
  {FromBlocks,    "from_blocks",     Cast,       2,         kFloats,   kAxis},
  {Reshape,       "reshape",         Movement,   1,         kAll,      kShape},
  {Transpose,     "transpose",       Movement,   1,         kAll,      kAxes},
  {Broadcast,     "broadcast",       Movement,   1,         kAll,      kShape},
  {Slice,         "slice",           Movement,   1,         kAll,      kShape | kWindow},
  {Update,        "update",          Movement,   2,         kAll,      kWindow},
  {Concat,        "concat",          Movement,   kVariadic, kAll,      kAxis},
  {Pad,           "pad",             Movement,   2,         kAll,      kShape},
  {Gather,        "gather",          Movement,   2,         kAll,      kAxis | kIndicesInRange},
  {TakeAlongAxis, "take_along_axis", Movement,   2,         kPlain,    kAxis | kIndicesInRange},
  {Scatter,       "scatter",         Movement,   3,         kAll,      kAxis | kRepeats},
  {Keep,          "keep",            Movement,   kVariadic, kPlain,    0},
  {Sum,           "sum",             Reduction,  1,         kNumbers,  kAxes | kPromotable | kOrdered},
  {Max,           "max",             Reduction,  1,         kPlain,    kAxes | kPromotable},
  {Min,           "min",             Reduction,  1,         kPlain,    kAxes | kPromotable},
  {ArgMax,        "argmax",          Reduction,  1,         kPlain,    kAxes | kPromotable},
  {ArgMin,        "argmin",          Reduction,  1,         kPlain,    kAxes | kPromotable},
  {CumSum,        "cumsum",          Reduction,  1,         kNumbers,  kAxis | kPromotable},
  {TopK,          "topk",            Reduction,  1,         kNumbers,  kShape | kPromotable},
  {MatMul,        "matmul",          Other,      kVariadic, kAll,      kFormats | kProduct | kAccumulates},
  {Attend,        "attend",          Other,      2,         kFloats,   0},
  {ScatterAdd,    "scatter_add",     Other,      3,         kNumbers,  kAxis},
  {For,           "for",             Other,      kVariadic, kAll,      0},
  {Yield,         "yield",           Other,      kVariadic, kAll,      0},
  {RowsMin,       "rows_min",        Other,      2,         kIntegers, 0},
  {RowsMax,       "rows_max",        Other,      2,         kIntegers, 0},
});
// clang-format on

static_assert(std::ranges::all_of(kOps, [](const OpInfo& info) {
  return &info == &kOps[static_cast<size_t>(info.kind)];
}));

}  // namespace

unsigned kindBitOf(Element element) {
  if (isFloat(element)) return kFloats;
  if (isBlock(element)) return kBlocks;
  return isInteger(element) ? kIntegers : kBools;
}

std::span<const OpInfo> allOps() { return kOps; }

const OpInfo& infoOf(OpKind kind) { return kOps[static_cast<size_t>(kind)]; }

bool isDataOperand(OpKind kind, size_t position) {
  if (kind == Where) return position != 0;
  return position != 1 || (kind != Gather && kind != TakeAlongAxis && kind != Scatter &&
                           kind != ScatterAdd && kind != Keep);
}

}  // namespace stc
