#include "ir/infer.h"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "ir/limits.h"
#include "ir/wording.h"

namespace stc {
namespace {

using enum OpKind;

bool mayBeEqual(const Expr& a, const Expr& b) {
  return Condition{a, Condition::Relation::Equal, b}.decided().value_or(true);
}

bool mayBeAtMost(const Expr& a, const Expr& b) { return !provablyAtMost(b + 1, a); }

bool mayDivide(const Expr& a, int64_t divisor) { return mayBeEqual(floorMod(a, divisor), 0); }

class Inference {
 public:
  Inference(const Kernel& kernel, OpKind kind, const std::vector<ValueId>& operands,
            const Attributes& attributes)
      : kernel_(kernel), info_(infoOf(kind)), operands_(operands), attributes_(attributes) {}

  std::vector<Type> results() const {
    checkOperands();
    std::vector<Type> types;
    if (info_.kind == For) {
      check(operands_.size() >= 2 && operand(0) == Type{Element::I32} && operand(1) == operand(0),
            "needs two i32 scalars as bounds");
      for (size_t i = 2; i < operands_.size(); ++i) types.push_back(operand(i));
    } else if (info_.kind == TopK) {
      types = {topK(), {Element::I32, attributes_.shape}};
    } else if (info_.kind == Attend) {
      types = attend();
    } else if (info_.kind != Output && info_.kind != Yield) {
      types = {result()};
    }
    for (const Type& type : types) checkResult(type);
    return types;
  }

 private:
  const Type& operand(size_t position) const { return kernel_.typeOf(operands_[position]); }

  [[noreturn]] void fail(std::string_view problem) const {
    std::string types;
    for (const ValueId id : operands_)
      types += (types.empty() ? " of " : ", ") + kernel_.typeOf(id).str();
    throw Error(fmt::format("'{}'{} {}", info_.name, types, problem));
  }

  void check(bool holds, std::string_view problem) const {
    if (!holds) fail(problem);
  }

  void checkOperands() const {
    if (info_.operands != OpInfo::kVariadic && operands_.size() != info_.operands)
      fail("needs " + counted(info_.operands, "operand"));
    const bool uniform = info_.computes() || info_.opClass == OpClass::Movement;
    const Type* first = nullptr;
    for (size_t i = 0; i < operands_.size(); ++i) {
      const Type& type = operand(i);
      if (!isDataOperand(info_.kind, i)) {
        if (info_.kind == Where || info_.kind == Keep)
          check(type.element == Element::Bool, "needs a bool condition");
        else
          check(isInteger(type.element), "needs integer indices");
        continue;
      }
      if (!(kindBitOf(type.element) & info_.accepts) ||
          (info_.computes() && isPackedInteger(type.element)))
        fail(fmt::format("is not defined for {}", nameOf(type.element)));
      if (!first) first = &type;
      if (uniform && (info_.kind != Pad || !isBlock(first->element)))
        check(type.element == first->element, "needs operands of one element type");
    }
  }

  void checkResult(const Type& type) const {
    if (type.rank() > kMaxRank) fail(fmt::format("exceeds the limit of {} axes", kMaxRank));
    Expr extent = 1;
    for (const Expr& dimension : type.shape) {
      check(mayBeAtMost(0, dimension), "has a negative dimension");
      if (dimension != 0) extent = extent * dimension;
    }
    check(mayBeAtMost(extent, kMaxElements), "has more than 2^56 elements");
    if (isBlock(type.element))
      check(type.blockAxis >= 0 && mayDivide(type.shape[type.blockAxis], blockSize(type)),
            "would split a block");
  }

  static int blockSize(const Type& type) { return formatOf(type.element).blockSize; }

  int axis() const {
    check(attributes_.axes.size() == 1 && attributes_.axis() >= 0 &&
              attributes_.axis() < operand(0).rank(),
          "needs one valid axis");
    return attributes_.axis();
  }

  Type withBlocksLast(Element element, const Shape& shape) const {
    return {element, shape, isBlock(element) ? static_cast<int>(shape.size()) - 1 : -1};
  }

  Type result() const {
    if (info_.isPointwise()) {
      const bool predicate = info_.opClass == OpClass::Predicate;
      return {predicate ? Element::Bool : operand(operands_.size() - 1).element,
              broadcastOperands()};
    }
    switch (info_.kind) {
      case Input: return withBlocksLast(attributes_.element, attributes_.shape);
      case Constant:
        check(attributes_.constant && !isBlock(attributes_.constant->element), "needs a value");
        return attributes_.constant->type();
      case Size: return {Element::I64};
      case Iota:
        check(attributes_.shape.size() == 1 && isInteger(attributes_.element) &&
                  bitsOf(attributes_.element) >= 32,
              "gives one axis of 32- or 64-bit integers");
        return {attributes_.element, attributes_.shape};
      case Convert:
        check(!isBlock(attributes_.element), "cannot give a block type; 'quantize' does");
        return {attributes_.element, operand(0).shape};
      case Bitcast: return bitcast();
      case Encode:
      case Decode: return codec();
      case Quantize:
        check(isBlock(attributes_.element), "must give a block type");
        return withBlocksLast(attributes_.element, operand(0).shape);
      case Elements: return operand(0).elementsType();
      case Scales: return operand(0).scalesType();
      case FromBlocks: return fromBlocks();
      case Reshape: return reshape();
      case Transpose: return transpose();
      case Broadcast: return broadcast();
      case Slice: return window(attributes_.shape);
      case Update:
        check(window(operand(1).shape) == operand(1), "needs blocks along one axis");
        return operand(0);
      case Concat: return concat();
      case Pad: return pad();
      case Gather: return gathered();
      case TakeAlongAxis: return takeAlongAxis();
      case Scatter:
        check(gathered() == operand(2), "needs values of the shape that a gather would give");
        return operand(0);
      case ScatterAdd: return scatterAdd();
      case Keep:
        check(operands_.size() == 1 ||
                  (operands_.size() == 2 && broadcastOperands() == operand(0).shape),
              "needs a value, and at most a condition that broadcasts to it");
        return operand(0);
      case RowsMin:
      case RowsMax:
        check(operand(0) == Type{Element::I32} && operand(1).element == Element::I32,
              "needs an i32 scalar and an i32 tensor");
        return operand(0);
      case CumSum: return axis(), operand(0);
      case MatMul: return matMul();
      default: return reduction();
    }
  }

  Shape broadcastOperands() const {
    Shape shape;
    for (size_t i = 0; i < operands_.size(); ++i) {
      const auto joined = broadcastShapes(shape, operand(i).shape);
      check(joined.has_value(), "needs shapes that broadcast");
      shape = *joined;
    }
    return shape;
  }

  Type bitcast() const {
    Type type{attributes_.element, operand(0).shape};
    check(!isBlock(type.element) && type.element != Element::Bool,
          "cannot give a block type or bool");
    const int from = bitsOf(operand(0).element), to = bitsOf(type.element);
    if (from == to) return type;
    check(type.rank() > 0 && mayDivide(type.shape.back() * from, to),
          "needs a last axis of whole elements");
    type.shape.back() = floorDiv(type.shape.back() * from, to);
    return type;
  }

  /// The optional second operand holds f8e8m0fnu codes, and broadcasts.
  Type codec() const {
    check(attributes_.formats.size() == 1 && isSmallFloat(attributes_.formats[0]),
          "needs one format, a float under 16 bits");
    check(operands_.size() == 1 || (operands_.size() == 2 && operand(1).element == Element::U8),
          "needs a value and at most a u8 scale");
    const Element codes = integerOfWidth(bitsOf(attributes_.formats[0]));
    if (info_.kind == Decode) {
      check(operand(0).element == codes, "needs unsigned codes of the format's width");
      return {Element::F32, broadcastOperands()};
    }
    check(!isSmallFloat(operand(0).element), "cannot start from a small float");
    check(operands_.size() == 1 || operand(0).element == Element::F32, "scales only f32");
    return {codes, broadcastOperands()};
  }

  Type fromBlocks() const {
    const auto element = blockOf(operand(0).element, operand(1).element);
    check(element.has_value(), "makes no block type");
    Type type{*element, operand(0).shape, axis()};
    check(type.scalesType() == operand(1), "needs one scale for each block");
    return type;
  }

  Type reshape() const {
    const Type& from = operand(0);
    Type type{from.element, attributes_.shape};
    check(mayBeEqual(from.count(), type.count()), "must keep the number of elements");
    if (!isBlock(from.element)) return type;
    // Blocks stay whole on the axis that steps through memory as theirs did.
    const Expr stride = countOf(std::span(from.shape).subspan(from.blockAxis + 1));
    for (int i = 0; i < type.rank(); ++i)
      if (type.shape[i] != 1 && countOf(std::span(type.shape).subspan(i + 1)) == stride)
        type.blockAxis = i;
    return type;
  }

  Type transpose() const {
    const Type& from = operand(0);
    std::vector<int> identity(from.rank());
    std::iota(identity.begin(), identity.end(), 0);
    check(std::ranges::is_permutation(attributes_.axes, identity),
          "needs a permutation of its axes");
    Type type{from.element, {}};
    for (const int source : attributes_.axes) {
      if (source == from.blockAxis) type.blockAxis = type.rank();
      type.shape.push_back(from.shape[source]);
    }
    return type;
  }

  Type broadcast() const {
    Type type = operand(0);
    check(broadcastShapes(type.shape, attributes_.shape) == attributes_.shape,
          "cannot reach that shape");
    if (isBlock(type.element)) type.blockAxis += attributes_.shape.size() - type.rank();
    type.shape = attributes_.shape;
    return type;
  }

  Type window(const Shape& shape) const {
    const Type& whole = operand(0);
    check(shape.size() == whole.rank() && attributes_.starts.size() == whole.rank() &&
              attributes_.steps.size() == whole.rank(),
          "needs a start, a step and a length for each axis");
    for (int i = 0; i < whole.rank(); ++i) {
      const Expr& first = attributes_.starts[i];
      const int64_t step = attributes_.steps[i];
      check(step != 0, "has a step of 0");
      for (const Expr& end : {first, first + (shape[i] - 1) * step})
        check(mayBeAtMost(shape[i], 0) ||
                  (mayBeAtMost(0, end) && mayBeAtMost(end + 1, whole.shape[i])),
              "reaches out of bounds");
      if (i == whole.blockAxis)
        check(step == 1 && mayDivide(first, blockSize(whole)), "would split a block");
    }
    return {whole.element, shape, whole.blockAxis};
  }

  Type concat() const {
    check(!operands_.empty(), "needs an operand");
    Type type = operand(0);
    const int along = axis();
    Expr length = 0;
    for (size_t i = 0; i < operands_.size(); ++i) {
      check(operand(i).rank() == type.rank(), "needs operands of one rank");
      length = length + (type.shape[along] = operand(i).shape[along]);
      check(operand(i) == type, "needs operands that differ only along the axis");
    }
    type.shape[along] = length;
    return type;
  }

  /// A block type is padded with blocks of zeros, and says so with an f32 constant 0.
  Type pad() const {
    const Type& from = operand(0);
    check(operand(1).rank() == 0, "needs a scalar to pad with");
    if (isBlock(from.element))
      check(operand(1).element == Element::F32 && kernel_.scalarCode(operands_[1]) == 0,
            "pads blocks only with 0");
    check(std::ranges::equal(from.shape, attributes_.shape, mayBeAtMost),
          "cannot shrink an axis or change the rank");
    return {from.element, attributes_.shape, from.blockAxis};
  }

  Type gathered() const {
    Type type = operand(0);
    const int along = axis();
    const Shape& indices = operand(1).shape;
    check(along != type.blockAxis, "would split a block");
    type.shape = gatheredShape(type.shape, indices, along);
    if (type.blockAxis > along) type.blockAxis += static_cast<int>(indices.size()) - 1;
    return type;
  }

  Type scatterAdd() const {
    Type terms = gathered();
    check(bitsOf(terms.element) >= (isFloat(terms.element) ? 16 : 8),
          "needs floats of 16 bits or more, or integers of 8 or more");
    if (isFloat(terms.element)) terms.element = Element::F32;
    check(terms == operand(2), "needs " + terms.str() + " values");
    return operand(0);
  }

  Type takeAlongAxis() const {
    Shape others = operand(0).shape;
    others[axis()] = 1;
    const auto shape = broadcastShapes(others, operand(1).shape);
    check(shape && operand(1).rank() == operand(0).rank(),
          "needs indices of its rank that broadcast on the other axes");
    return {operand(0).element, *shape};
  }

  Type reduction() const {
    Type type = operand(0);
    int previous = -1;
    for (const int along : attributes_.axes) {
      check(along > previous && along < type.rank(), "needs valid axes in ascending order");
      type.shape[previous = along] = 1;
    }
    if (info_.kind == ArgMax || info_.kind == ArgMin) type.element = Element::I32;
    return type;
  }

  Type topK() const {
    const Shape &from = operand(0).shape, &shape = attributes_.shape;
    check(!from.empty() && shape.size() == from.size() &&
              std::equal(from.begin(), from.end() - 1, shape.begin()) &&
              mayBeAtMost(shape.back(), from.back()),
          "must shorten the last axis, and no other");
    return {operand(0).element, shape};
  }

  /// The source type of the side that starts at `position`, which moves past it.
  Type matMulSide(size_t side, size_t& position) const {
    check(position < operands_.size(), "lacks an operand");
    Type type = operand(position++);
    check(type.rank() >= 2, "needs matrices");
    const int summedAxis = type.rank() - 1 - static_cast<int>(side);
    const auto takeScales = [&](const Type& wanted) {
      check(position < operands_.size() && operand(position) == wanted,
            fmt::format("needs one {} scale for each block", nameOf(wanted.element)));
      ++position;
    };
    if (!attributes_.formats.empty()) {
      const Element format = attributes_.formats[side];
      const bool coded = isSmallFloat(format) || isBlock(format);
      check(type.element == (coded ? integerOfWidth(bitsOf(format)) : format),
            "does not match its formats");
      type.element = format;
      if (isBlock(format)) {
        type.blockAxis = summedAxis;
        takeScales({Element::U8, type.scalesType().shape});
      }
    }
    if (attributes_.blocks.empty() || attributes_.blocks[side] == 0) return type;
    check(isScalable(type.element), "can scale only integers and floats of 4 to 8 bits");
    Shape scales = type.shape;
    scales[summedAxis] = ceilDiv(scales[summedAxis], attributes_.blocks[side]);
    takeScales({Element::F32, scales});
    return {Element::F32, type.shape};
  }

  Type matMul() const {
    check(attributes_.formats.empty() || attributes_.formats.size() == 2,
          "needs two formats or none");
    check(attributes_.blocks.empty() || attributes_.blocks.size() == 2,
          "needs two lengths of blocks or none");
    size_t position = 0;
    const Type a = matMulSide(0, position), b = matMulSide(1, position);
    check(position + (attributes_.groups ? 2 : 0) == operands_.size(),
          position < operands_.size() ? "has too many operands" : "lacks an operand");
    const bool integers = isByte(a.element) && isByte(b.element);
    check(integers || !((kindBitOf(a.element) | kindBitOf(b.element)) & (kIntegers | kBools)),
          "needs floats, block types, or i8 or u8 on both sides");
    check(a.shape.back() == b.shape[b.rank() - 2], "needs the same length on the summed axis");
    check((a.blockAxis < 0 || a.blockAxis == a.rank() - 1) &&
              (b.blockAxis < 0 || b.blockAxis == b.rank() - 2),
          "needs blocks along the summed axis");
    auto shape =
        broadcastShapes({a.shape.begin(), a.shape.end() - 2}, {b.shape.begin(), b.shape.end() - 2});
    check(shape.has_value(), "needs batch axes that broadcast");
    shape->insert(shape->end(), {a.shape[a.rank() - 2], b.shape.back()});
    if (attributes_.groups) {
      const Type &route = operand(position), &keys = operand(position + 1);
      check(route.element == Element::I32 && route.rank() == 2 && route.shape[1].constant() &&
                shape->size() == 3 && (*shape)[1] == 1 && keys == Type{Element::I32, {(*shape)[0]}},
            "needs a batch of rows, a table of their tiles, and the group of each");
    }
    return {integers ? Element::I32 : Element::F32, *shape};
  }

  std::vector<Type> attend() const {
    const Type &scores = operand(0), &values = operand(1);
    check(scores.element == Element::F32 && !isSmallFloat(values.element),
          "needs f32 scores, and f32, f16 or bf16 values");
    check(scores.rank() >= 2 && values.rank() == scores.rank() &&
              scores.shape.back() == values.shape.rbegin()[1],
          "needs as many axes of each, and a row of values for each key");
    const Shape batch(scores.shape.begin(), scores.shape.end() - 2);
    check(broadcastShapes(batch, {values.shape.begin(), values.shape.end() - 2}) == batch,
          "needs values whose batch broadcasts to that of the scores");
    const Shape rows(scores.shape.begin(), scores.shape.end() - 1);
    Shape shape = rows;
    shape.push_back(values.shape.back());
    return {{Element::F32, shape}, {Element::F32, rows}};
  }

  const Kernel& kernel_;
  const OpInfo& info_;
  const std::vector<ValueId>& operands_;
  const Attributes& attributes_;
};

}  // namespace

std::vector<Type> inferResultTypes(const Kernel& kernel, OpKind kind,
                                   const std::vector<ValueId>& operands,
                                   const Attributes& attributes) {
  return Inference(kernel, kind, operands, attributes).results();
}

}  // namespace stc
