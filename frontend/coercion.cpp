#include "frontend/coercion.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "frontend/arguments.h"
#include "frontend/shapes.h"

namespace stc::frontend {
namespace {

using enum Element;

bool isLiteral(const Object& object) {
  return object.number() || (object.list() && object.list()->shape);
}

void forEachNumber(const Object& literal, const std::function<void(const Object&)>& visit) {
  if (!literal.list()) return visit(literal);
  for (const Object& item : literal.list()->items) forEachNumber(item, visit);
}

std::shared_ptr<const Tensor> literalTensor(Emitter& out, const Object& literal, Element element,
                                            CastOptions options) {
  std::vector<int64_t> shape;
  if (literal.list()) {
    shape = *literal.list()->shape;
    double bytes = bitsOf(element) / 8.0;
    for (const int64_t length : shape) bytes *= std::max<int64_t>(length, 1);
    out.session.budget.spendConstantBytes(bytes, literal.source.location);
  }
  Tensor tensor = Tensor::zeros(element, std::move(shape));
  int64_t position = 0;
  forEachNumber(literal, [&](const Object& number) {
    const auto integer = number.integer();
    tensor.setCode(position++, integer ? castCode(I64, element, *integer, options)
                                       : encode(element, *number.number(), options));
  });
  return std::make_shared<const Tensor>(std::move(tensor));
}

void checkFits(Emitter& out, const Object& object, Element element, Use use) {
  if (element == I64) return;
  const int64_t span = int64_t{1} << bitsOf(element);
  const bool wraps = use == Use::Wrapping;
  const int64_t low = wraps ? -span / 2 : static_cast<int64_t>(lowestValue(element));
  const int64_t high = wraps ? span - 1 : static_cast<int64_t>(maxValue(element));
  forEachNumber(object, [&](const Object& number) {
    const Expr* size = number.as<Expr>();
    if (!size || (wraps && !size->constant())) return;
    if (size->constant() && low <= size->offset() && size->offset() <= high) return;
    const std::string name(nameOf(element));
    if (size->constant())
      throw errorAt(
          number, fmt::format("{} does not fit in {}", size->str(), name),
          fmt::format("use a wider type, or wrap it round: {}({})", name, number.quote()));
    const std::string message = fmt::format("the size {} must fit in {}", size->str(), name);
    out.requireAtMost(*size, high, message);
    if (!isSigned(element)) out.requireAtMost(low, *size, message);
  });
}

/// The items of a list that is no literal, such as `[a, b]` or `[M, 1]`, along a new first axis.
ValueId stacked(Emitter& out, const Object& object, Element element, Use use) {
  std::vector<ValueId> rows;
  Shape shape;
  for (const Object& item : object.list()->items) {
    const ValueId value = operandOf(out, item, element, use);
    if (rows.empty()) shape = out.shapeOf(value);
    const auto row = withShape(out, value, shape);
    if (!row)
      throw errorAt(item, fmt::format("this item has the shape {}, but the list's first has {}",
                                      toString(out.shapeOf(value)), toString(shape)));
    Shape rowShape = shape;
    rowShape.insert(rowShape.begin(), 1);
    rows.push_back(out.reshape(*row, std::move(rowShape)));
  }
  return out.emit(OpKind::Concat, std::move(rows), {.axes = {0}});
}

Error cannotMix(const Emitter& out, const Object& a, Element first, const Object& b,
                Element second) {
  const std::string message =
      fmt::format("'{}' cannot mix {} and {}", out.operation.text, nameOf(first), nameOf(second));
  if (isBlock(first) || isBlock(second))
    return out.error(message, suggestCast(isBlock(first) ? a : b, F32));
  if (isFloat(first) != isFloat(second))
    return out.error(message + ": one is an integer and the other a float",
                     isFloat(first) ? suggestCast(b, first) : suggestCast(a, second));
  const Element wide = isFloat(first)                                 ? F32
                       : std::max(bitsOf(first), bitsOf(second)) < 32 ? I32
                                                                      : I64;
  return out.error(message + ": neither holds every value of the other",
                   fmt::format("cast one side: {}({})", nameOf(wide), a.quote()));
}

}  // namespace

bool isBare(const Object& object) {
  if (const auto* value = object.as<Computed>()) return value->bare;
  return object.is<Expr>() || isLiteral(object);
}

Element naturalElement(const Emitter& out, const Object& object) {
  if (const auto* value = object.as<Computed>()) {
    const Element element = out.elementOf(value->id);
    return value->bare && element == I64 ? I32 : element;
  }
  if (object.is<bool>()) return Bool;
  if (object.is<Expr>()) return I32;
  if (object.is<double>()) return F32;
  const List* list = object.list();
  if (list && list->shape) return list->element;
  if (list && !list->isTuple) {
    out.session.budget.spendSteps(list->items.size(), object.source.location);
    return commonElement(out, list->items);
  }
  throw wrongKind(out, object, "this", "a tensor or a number",
                  list ? "give each a name first: a, b = ..." : "");
}

Element commonElement(const Emitter& out, std::span<const Object> operands) {
  const Object *widest = nullptr, *bareFloat = nullptr;
  Element common = Bool, bare = Bool;
  for (const Object& operand : operands) {
    const Element element = naturalElement(out, operand);
    if (isBare(operand)) {
      if (element == F32) bareFloat = &operand;
      if (bare != F32 && element != Bool) bare = element;
    } else if (!widest || holdsEveryValue(element, common)) {
      widest = &operand;
      common = element;
    }
  }
  for (const Object& operand : operands) {
    if (isBare(operand)) continue;
    const Element element = naturalElement(out, operand);
    if (!holdsEveryValue(common, element) || (isFloat(common) && isInteger(element)))
      throw widest < &operand ? cannotMix(out, *widest, common, operand, element)
                              : cannotMix(out, operand, element, *widest, common);
  }
  if (bareFloat && isInteger(common))
    throw out.error(
        fmt::format("'{}' cannot mix {} and a float", out.operation.text, nameOf(common)),
        suggestCast(*widest, F32));
  return common == Bool ? bare : common;
}

ValueId tensorOf(Emitter& out, const Object& object) {
  return operandOf(out, object, naturalElement(out, object), Use::Stored);
}

ValueId indicesOf(Emitter& out, const Object& object) {
  const Element element = naturalElement(out, object);
  if (isInteger(element)) return tensorOf(out, object);
  throw wrongKind(
      out, object, "an index", "an integer",
      element == Bool ? "select by a mask with where(mask, a, b)" : suggestCast(object, I32));
}

ValueId operandOf(Emitter& out, const Object& object, Element element, Use use) {
  const auto* computed = object.as<Computed>();
  if (!isBare(object))
    return computed ? out.widen(computed->id, element) : stacked(out, object, element, use);
  if (isBlock(element))
    throw errorAt(object, fmt::format("a bare number cannot be {}", nameOf(element)),
                  fmt::format("cast a tensor of whole blocks: {}(...)", nameOf(element)));
  if (isStorageFloat(element) && use != Use::Stored)
    return out.emit(OpKind::Convert, {operandOf(out, object, F32, use)},
                    {.element = element, .inserted = true, .fused = true});
  const auto literal = castLiteral(out, object, element);
  if (isInteger(element)) checkFits(out, object, element, use);
  if (literal) return *literal;
  const ValueId value =
      computed ? computed->id : out.emit(OpKind::Size, {}, {.size = *object.as<Expr>()});
  if (out.elementOf(value) == element) return value;
  return out.emit(OpKind::Convert, {value}, {.element = element});
}

ValueId storedAs(Emitter& out, const Object& object, Element element,
                 std::string_view destination) {
  const Element own = naturalElement(out, object);
  const bool adapts = isFloat(element) || own == Bool || (own == I32 && isInteger(element));
  if (own != element && !(isBare(object) && adapts))
    throw errorAt(
        object, fmt::format("this is {}, but {} is {}", nameOf(own), destination, nameOf(element)),
        suggestCast(object, element));
  return operandOf(out, object, element, Use::Stored);
}

std::optional<ValueId> castLiteral(Emitter& out, const Object& object, Element element,
                                   CastOptions options) {
  if (!isLiteral(object)) return std::nullopt;
  std::shared_ptr<const Tensor> unshared;
  auto& tensor = object.list() && options == CastOptions{}
                     ? out.session.literals[{*object.as<ListPtr>(), element}]
                     : unshared;
  if (!tensor) tensor = literalTensor(out, object, element, options);
  if (object.list()) out.session.budget.spendSteps(tensor->count() / 8, object.source.location);
  return out.emit(OpKind::Constant, {}, {.constant = tensor});
}

std::string suggestCast(const Object& object, Element element) {
  return fmt::format("cast it: {}({})", nameOf(element), object.quote());
}

void checkComputable(const Emitter& out, const Object& object, Element element, unsigned accepts) {
  const bool packed = isPackedInteger(element);
  if (!packed && !isBlock(element) && (kindBitOf(element) & accepts)) return;
  const bool toFloat = (accepts & kFloats) && (isBlock(element) || !(accepts & kIntegers));
  std::string fix = suggestCast(object, toFloat ? F32 : I32);
  const std::string_view name = out.operation.text;
  if (name == "/" && !packed && isInteger(element)) fix = "divide integers with '//', or " + fix;
  if (name == "//" && isFloat(element)) fix = "write floor(a / b), or " + fix;
  if (name == "-" && element == Bool) fix = "negate a bool with '~', or " + fix;
  if ((accepts & kBools) && !(accepts & kFloats) && isFloat(element) && name != "~")
    fix = fmt::format("'{0}' binds tighter than a comparison: write (a < b) {0} (c < d)", name);
  throw out.error(fmt::format("'{}' is not defined for {}{}", name, nameOf(element),
                              packed || isBlock(element) ? ", which is only for storage" : ""),
                  fix);
}

}  // namespace stc::frontend
