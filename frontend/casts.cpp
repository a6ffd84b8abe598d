// Casts, bit casts, and taking block-scaled tensors apart.
#include <algorithm>
#include <array>
#include <numeric>

#include <fmt/core.h>

#include "frontend/arguments.h"
#include "frontend/builtins.h"
#include "frontend/coercion.h"

namespace stc::frontend {
namespace {

using enum Element;

bool hasSaturateOption(Element element) {
  return isFloat(element) && bitsOf(element) == 8 && element != F8E8M0FNU;
}

/// A size keeps its 64 bits here, so that the cast is the only rounding.
ValueId castOperand(Emitter& out, const Object& object) {
  if (const auto* value = object.as<Computed>()) return value->id;
  return object.is<Expr>() ? operandOf(out, object, I64, Use::Stored) : tensorOf(out, object);
}

ValueId swapWithLast(Emitter& out, ValueId value, int axis) {
  std::vector<int> axes(out.rankOf(value));
  if (axis + 1 == axes.size()) return value;
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes[axis], axes.back());
  return out.emit(OpKind::Transpose, {value}, {.axes = std::move(axes)});
}

ValueId quantize(Emitter& out, Element element, Arguments arguments) {
  Attributes attributes{.element = element};
  if (element != NVFP4 && !arguments[1].is<None>())
    attributes.scale =
        static_cast<ScaleRule>(choiceOf(out, arguments[1], "the scale rule", kScaleRuleNames));
  const auto literal = castLiteral(out, arguments[0], F32);
  ValueId value = literal ? *literal : tensorOf(out, arguments[0]);
  const Shape& shape = out.shapeOf(value);
  const int blockSize = formatOf(element).blockSize;
  if (shape.empty())
    throw errorAt(arguments[0], fmt::format("a scalar cannot be cast to {}, which has blocks of {}",
                                            nameOf(element), blockSize));
  const int axis = axisOf(out, arguments.back(), shape.size(), -1);
  out.requireWholeBlocks(element, shape[axis]);
  if (!isFloat(out.elementOf(value))) value = out.emit(OpKind::Convert, {value}, {.element = F32});
  value = out.emit(OpKind::Quantize, {swapWithLast(out, value, axis)}, std::move(attributes));
  return swapWithLast(out, value, axis);
}

}  // namespace

std::vector<std::string_view> castParameters(Element element) {
  if (element == NVFP4) return {"x", "axis?"};
  if (isBlock(element)) return {"x", "scale?", "axis?"};
  if (element == F8E8M0FNU) return {"x", "round?", "noise?"};
  if (hasSaturateOption(element)) return {"x", "saturate?", "noise?"};
  if (isStorageFloat(element)) return {"x", "noise?"};
  return {"x"};
}

Object cast(Emitter& out, Element element, Arguments arguments) {
  if (isBlock(element)) return objectOf(quantize(out, element, arguments));
  CastOptions options;
  if (hasSaturateOption(element)) options.saturate = flagOf(out, arguments[1], "'saturate'", true);
  if (element == F8E8M0FNU && !arguments[1].is<None>())
    options.rounding =
        static_cast<Rounding>(choiceOf(out, arguments[1], "the rounding", kRoundingNames));
  if (isStorageFloat(element) && arguments.size() > 1 && !arguments.back().is<None>()) {
    if (element == F8E8M0FNU && !arguments[1].is<None>())
      throw errorAt(arguments[1], "'round' and 'noise' both say how to round", "drop one of them");
    return objectOf(out.emit(OpKind::Convert,
                             {roundedByNoise(out, element, arguments[0], arguments.back())},
                             {.element = element, .cast = options}));
  }
  if (const auto literal = castLiteral(out, arguments[0], element, options))
    return objectOf(*literal);
  return objectOf(out.emit(OpKind::Convert, {castOperand(out, arguments[0])},
                           {.element = element, .cast = options}));
}

Object bitcast(Emitter& out, OpKind op, Arguments arguments) {
  const Element from = naturalElement(out, arguments[0]), to = elementTypeOf(out, arguments[1]);
  if (isBlock(from))
    throw errorAt(arguments[0],
                  fmt::format("cannot bitcast {}, which is two tensors", nameOf(from)),
                  fmt::format("bitcast elements({0}) or scales({0})", arguments[0].quote()));
  if (isBlock(to) || to == Bool)
    throw errorAt(arguments[1], fmt::format("cannot bitcast to {}", nameOf(to)),
                  to == Bool ? suggestCast(arguments[0], Bool)
                             : "bitcast the two parts, and join them with from_blocks(...)");
  ValueId value = operandOf(out, arguments[0], from, Use::Wrapping);
  if (bitsOf(from) != bitsOf(to)) {
    if (out.rankOf(value) == 0) value = out.reshape(value, {1});
    const Expr length = out.shapeOf(value).back();
    const int group = bitsOf(to) / std::gcd(bitsOf(from), bitsOf(to));
    out.requireMultiple(
        length, group,
        fmt::format("a bitcast from {} to {} needs the last axis, {}, to be a multiple of {}",
                    nameOf(from), nameOf(to), length.str(), group));
  }
  return objectOf(out.emit(op, {value}, {.element = to}));
}

Object blockPart(Emitter& out, OpKind op, Arguments arguments) {
  if (!isBlock(naturalElement(out, arguments[0])))
    throw wrongKind(out, arguments[0], fmt::format("the argument of '{}'", out.operation.text),
                    "block-scaled", suggestCast(arguments[0], MXFP4));
  return objectOf(out.emit(op, {tensorOf(out, arguments[0])}));
}

}  // namespace stc::frontend
