#include "backend/estimate/integers.h"

#include <algorithm>

#include "ir/codec.h"

namespace stc::tile {
namespace {

/// Beyond any count, and small enough to multiply by another.
constexpr int64_t kHuge = int64_t{1} << 31;

Range anyOf(Element element) {
  const int64_t most = bitsOf(element) < 32 ? int64_t{1} << bitsOf(element) : kHuge;
  return {isSigned(element) ? -most : 0, most - 1};
}

int64_t numberAt(const Digits& digits, const Point& point) {
  int64_t number = 0, weight = 1;
  for (const Digit digit : digits) {
    if (const auto found = point.find(digit); found != point.end())
      number += weight * found->second;
    weight *= digit.size;
  }
  return number;
}

Range join(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

/// For a function that is monotonic in each operand.
template <class Function>
Range atCorners(Range a, Range b, Function function) {
  const auto [low, high] =
      std::minmax<int64_t>({function(a.low, b.low), function(a.low, b.high),
                            function(a.high, b.low), function(a.high, b.high)});
  return {std::clamp(low, -kHuge, kHuge), std::clamp(high, -kHuge, kHuge)};
}

Range apply(OpKind kind, Element element, std::span<const Range> operands) {
  const Range a = operands[0], b = operands.back();
  const bool isExact = a.low == a.high && b.low == b.high;
  const auto exactly = [&](int64_t value) {
    return isExact ? Range{value, value} : anyOf(element);
  };
  switch (kind) {
    case OpKind::Convert: return a;
    case OpKind::Sum:
    case OpKind::Add: return atCorners(a, b, std::plus());
    case OpKind::Sub: return atCorners(a, b, std::minus());
    case OpKind::Mul: return atCorners(a, b, std::multiplies());
    case OpKind::Min:
    case OpKind::Minimum: return atCorners(a, b, std::ranges::min);
    case OpKind::Max:
    case OpKind::Maximum: return atCorners(a, b, std::ranges::max);
    case OpKind::Lt: return atCorners(a, b, std::less());
    case OpKind::Le: return atCorners(a, b, std::less_equal());
    case OpKind::Gt: return atCorners(a, b, std::greater());
    case OpKind::Ge: return atCorners(a, b, std::greater_equal());
    case OpKind::Eq: return exactly(a.low == b.low);
    case OpKind::Ne: return exactly(a.low != b.low);
    case OpKind::And: return exactly(a.low & b.low);
    case OpKind::Or: return exactly(a.low | b.low);
    case OpKind::Xor: return exactly(a.low ^ b.low);
    case OpKind::Shr: return exactly(a.low >> (b.low & 63));
    case OpKind::Not: return exactly(element == Element::Bool ? !a.low : ~a.low);
    case OpKind::FloorDiv:
      if (b.low <= 0) return anyOf(element);
      return atCorners(a, b, [](int64_t x, int64_t y) { return floorDiv(x, y).offset(); });
    case OpKind::Mod:
      if (b.low <= 0) return anyOf(element);
      return isExact ? exactly(floorMod(a.low, b.low).offset()) : Range{0, b.high - 1};
    case OpKind::Where: return a.low > 0 ? operands[1] : a.high == 0 ? b : join(operands[1], b);
    default: return anyOf(element);
  }
}

}  // namespace

Point with(Point point, const Digits& digits, int64_t number) {
  for (const Digit digit : digits)
    point[digit] = std::exchange(number, number / digit.size) % digit.size;
  return point;
}

Integers::Integers(const Domain& domain, Bindings sizes)
    : domain_(domain), sizes_(std::move(sizes)) {
  walk(domain.body, [&](const Op& op) {
    for (const Expr& symbol : op.symbols) symbols_[symbol.asAtom()->name] = &op;
    for (const Tile tile : op.results) definers_[tile] = &op;
    if (op.kind == Kind::Share) shares_.emplace(op.shared[0].buffer, &op);
  });
}

void Integers::set(const Expr& symbol, int64_t value) {
  if (symbol.asAtom()) counters_[symbol.asAtom()->name] = value;
  known_.clear();
}

int64_t Integers::evaluate(const Expr& expr, const Point& point) {
  if (const auto constant = expr.constant()) return *constant;
  const auto valueOfAtom = [&](const Atom& atom) -> std::optional<Expr> {
    return atom.kind == Atom::Kind::Size ? sizes_.at(atom.name) : valueOf(atom, point);
  };
  return expr.substitute(valueOfAtom).offset();
}

bool Integers::holds(const Guard& guard, const Point& point) {
  return std::ranges::all_of(guard, [&](const Expr& own) { return evaluate(own, point) >= 0; });
}

int64_t Integers::valueOf(const Atom& symbol, const Point& point) {
  if (symbol.name == "$thread") return numberAt(Digits::threads(1, domain_.threads), point);
  if (const auto digit = registerNamed(symbol.name)) return numberAt({*digit}, point);
  if (const auto found = counters_.find(symbol.name); found != counters_.end())
    return found->second;
  const Op& op = *symbols_.at(symbol.name);
  if (op.kind == Kind::Let) return evaluate(op.expr, point);
  const Value value = valueOf(op.operands[0], point);
  const bool isChecked = op.symbols.size() > 1;
  const int64_t limit = evaluate(isChecked ? op.expr : symbol.rhs, point);
  if (isChecked && op.symbols[1].asAtom()->name == symbol.name)
    return !value || (value->high >= 0 && value->low < limit);
  if (!value) return 0;
  hasGuessed_ |= value->low != value->high;
  return std::max<int64_t>(std::min(value->high, limit - 1), 0);
}

Integers::Value Integers::valueOf(Tile tile, const Point& point) {
  const auto& [element, digits] = domain_[tile];
  if (!isInteger(element) && element != Element::Bool) return std::nullopt;
  const auto definer = definers_.find(tile);
  if (definer == definers_.end()) return anyOf(element);
  const std::pair key(tile, numberAt(digits, point));
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  return known_[key] = compute(*definer->second, element, point);
}

Integers::Value Integers::compute(const Op& op, Element element, const Point& point) {
  const auto exactly = [](int64_t value) {
    return Range{std::clamp(value, -kHuge, kHuge), std::clamp(value, -kHuge, kHuge)};
  };
  switch (op.kind) {
    case Kind::Constant: return exactly(decodeInteger(element, op.code));
    case Kind::Position: return exactly(evaluate(op.expr, point));
    case Kind::Test: return exactly(holds(op.guard, point));
    case Kind::Take: return valueOf(op.operands[0], with(point, op.along, op.expr.offset()));
    case Kind::Reduce: return reduce(op, point);
    case Kind::Fetch: return fetch(op, point);
    case Kind::Bits:
    case Kind::Map: break;
    default: return anyOf(element);
  }
  std::vector<Range> operands;
  for (const Tile tile : op.operands) {
    const Value value = valueOf(tile, point);
    if (!value) return std::nullopt;
    operands.push_back(*value);
  }
  if (op.kind == Kind::Map) return apply(op.scalar, element, operands);
  return op.along.empty() && op.expr == 0 ? operands[0] : anyOf(element);
}

Integers::Value Integers::reduce(const Op& op, const Point& point) {
  Value total;
  for (int i = 0; i < op.along.count(); ++i) {
    const Value value = valueOf(op.operands[0], with(point, op.along, i));
    if (!value) return std::nullopt;
    total = total ? apply(op.scalar, Element::I64, std::array{*total, *value}) : value;
  }
  return total;
}

/// What the thread with the same place in the buffer shared.
Integers::Value Integers::fetch(const Op& op, const Point& point) {
  const int buffer = op.shared[0].buffer;
  if (shares_.count(buffer) != 1 || op.shared[0].offset != 0)
    return anyOf(domain_.shared[buffer].element);
  const Op& share = *shares_.find(buffer)->second;
  Point source;
  for (size_t axis = 0; axis < share.layouts[0].size(); ++axis)
    source = with(std::move(source), share.layouts[0][axis], numberAt(op.layouts[0][axis], point));
  return valueOf(share.operands[0], source);
}

}  // namespace stc::tile
