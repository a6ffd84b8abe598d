// The operations of the IR, as one table. docs/ir.md says what each one computes.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/codec.h"
#include "ir/tensor.h"
#include "ir/type.h"

namespace stc {

// clang-format off
enum class OpKind : uint8_t {
  Input, Output, Constant, Size, Iota,
  Add, Sub, Mul, Div, FloorDiv, Mod, Neg, Abs, Minimum, Maximum, Fma, Floor, Ceil, Round, Sqrt,
  Reciprocal, Rsqrt, Exp, Exp2, Log, Log2, Sin, Cos, Tanh, Erf, Sigmoid, Pow,
  And, Or, Xor, Not, Shl, Shr,
  Lt, Le, Gt, Ge, Eq, Ne, IsNan, Where,
  Convert, Bitcast, Encode, Decode, Quantize, Elements, Scales, FromBlocks,
  Reshape, Transpose, Broadcast, Slice, Update, Concat, Pad, Gather, TakeAlongAxis, Scatter, Keep,
  Sum, Max, Min, ArgMax, ArgMin, CumSum, TopK,
  MatMul, Attend, ScatterAdd, For, Yield, RowsMin, RowsMax,
};
// clang-format on

enum class OpClass : uint8_t {
  Source,      ///< Has no operands.
  Arithmetic,  ///< Pointwise, broadcasting; operands and result share an element type.
  Math,        ///< Arithmetic that `expandMath` defines in terms of the other ops.
  Predicate,   ///< Pointwise, broadcasting, to bool.
  Cast,        ///< Changes the element type or the representation.
  Movement,    ///< Copies elements, keeping their bits.
  Reduction,   ///< Combines elements along axes.
  Other,
};

/// Bit masks for OpInfo.
enum ElementKinds : uint8_t { kFloats = 1, kIntegers = 2, kBools = 4, kBlocks = 8 };
unsigned kindBitOf(Element element);

enum class ScaleRule : uint8_t { Floor, Even, RCeil, Ceil };
constexpr std::array<std::string_view, 4> kScaleRuleNames = {"floor", "even", "rceil", "ceil"};

/// What the backend may do where a scatter's index repeats.
enum class Repeats : uint8_t {
  Last,     ///< Nothing: the last value stays. After `lower-scatters`, no such index repeats.
  Race,     ///< Give each element any one of the values.
  Largest,  ///< Keep the largest integer, be that the destination's own. That is the last one.
};
constexpr std::array<std::string_view, 3> kRepeatsNames = {"last", "race", "largest"};

/// Everything about an op besides its operands. Together they determine its result types.
struct Attributes {
  /// The result's element type, for input, iota and the casts that choose one.
  Element element = Element::F32;
  /// The result's shape, for input, iota, reshape, broadcast, slice, pad and topk.
  Shape shape;

  /// input, output: `x`, or `x.elements` and `x.scales` for the parts of a block-scaled tensor.
  std::string buffer;
  std::shared_ptr<const Tensor> constant;
  /// size: the value. It is an i64 scalar.
  Expr size;

  /// transpose: the permutation. sum, max, min, argmax, argmin: the axes, ascending, which stay in
  /// the result with length 1. concat, gather, take_along_axis, the scatters, cumsum, from_blocks:
  /// one.
  std::vector<int> axes;
  /// slice, update: position `i` of an axis is `starts + i * steps` in the whole.
  std::vector<Expr> starts;
  std::vector<int64_t> steps;

  /// convert, encode
  CastOptions cast;
  /// quantize: absent when the user named no rule.
  std::optional<ScaleRule> scale;
  /// encode, decode: the small float whose codes the integers are. A projected matmul has one for
  /// each side; where that is a block type, the side is two operands, elements and then scales.
  std::vector<Element> formats;

  /// matmul: for each side, how many elements along K share an f32 scale, or 0. Such a side's
  /// scales are the operand after it. Empty if neither has any.
  std::vector<int64_t> blocks;
  /// matmul: K is summed in this many equal parts, whose sums are added in order. 0 unless the
  /// right side is one large matrix of a fixed size, whose columns alone have to fill the chip.
  int leaves = 0;
  /// matmul: each element of the batch has one of this many right sides. Two last operands, which
  /// do not change the result, say which: see `backend/plan/grouping.h`.
  int groups = 0;

  /// convert: the compiler put it there, so under `promote` it keeps the f32 value beside the
  /// rounded one. The user's own converts always round.
  bool inserted = false;
  /// Keeps the f32 value under `strict` too: an op inside a `fused fn`, or the inserted convert of
  /// a bare number.
  bool fused = false;
  /// The type that a promoted op was written in, which is its licence to approximate.
  std::optional<Element> storage;

  /// sum: in index order, as under `strict`.
  bool ordered = false;
  /// matmul: its sums may start from the first operand of an add whose second it is.
  bool accumulates = false;
  /// gather, take_along_axis: a promise that every index is in range.
  bool inRange = false;
  /// scatter
  Repeats repeats = Repeats::Last;

  int axis() const { return axes.at(0); }
};

/// Bit masks for OpInfo: which attributes an op may have.
enum AttributeKinds : uint32_t {
  kElement = 1 << 0,
  kShape = 1 << 1,
  kBuffer = 1 << 2,
  kConstant = 1 << 3,
  kSize = 1 << 4,
  kAxes = 1 << 5,
  kAxis = 1 << 6,
  kWindow = 1 << 7,  ///< starts and steps
  kCast = 1 << 8,
  kScale = 1 << 9,
  kFormats = 1 << 10,
  kInserted = 1 << 11,
  kFused = 1 << 12,
  kStorage = 1 << 13,
  kOrdered = 1 << 14,
  kRepeats = 1 << 15,
  kProduct = 1 << 16,  ///< blocks, leaves and groups
  kAccumulates = 1 << 17,
  kIndicesInRange = 1 << 18,
};

struct OpInfo {
  static constexpr int kVariadic = -1;

  OpKind kind;
  std::string_view name;
  OpClass opClass;
  int operands;
  /// The ElementKinds of its data operands.
  unsigned accepts;
  unsigned attributes;

  bool isPointwise() const {
    return opClass == OpClass::Arithmetic || opClass == OpClass::Math ||
           opClass == OpClass::Predicate;
  }
  /// Whether it computes on the values of its operands, so that promotion applies.
  bool computes() const { return isPointwise() || opClass == OpClass::Reduction; }
};

std::span<const OpInfo> allOps();
const OpInfo& infoOf(OpKind kind);

/// False for the operands that steer: the condition of `where` or `keep`, and an indexing op's
/// indices.
bool isDataOperand(OpKind kind, size_t position);

}  // namespace stc
