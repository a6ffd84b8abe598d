#include "passes/cast_chains.h"

#include "passes/excess.h"

namespace stc {
namespace {

bool keepsEveryValue(Element from, const Attributes& convert) {
  const bool saturates = bitsOf(convert.element) <= 8 && convert.cast.saturate;
  const bool clipsInfinity = saturates && isFloat(from) && formatOf(from).hasInfinity();
  return holdsEveryValue(convert.element, from) && !clipsInfinity;
}

}  // namespace

CastChains::CastChains(const Kernel& kernel, Numerics numerics)
    : kernel_(kernel),
      hasExcess_(valuesWithExcess(kernel, numerics)),
      origins_(kernel.values.size()) {
  for (const Op& op : kernel.ops)
    if (op.kind == OpKind::Convert && keepsEveryValue(readAs(startOf(op)), *op.attributes))
      origins_[indexOf(op.result())] = startOf(op);
}

Element CastChains::readAs(ValueId value) const {
  return hasExcess(value) ? Element::F32 : kernel_.typeOf(value).element;
}

ValueId CastChains::startOf(const Op& convert) const {
  // `a>b>c` is `a>c` if `a>b` is exact, except that an integer wraps where a float saturates.
  const ValueId middle = convert.operands[0], origin = origins_[indexOf(middle)].value_or(middle);
  const Element from = readAs(origin), to = convert.attributes->element;
  const bool wouldWrap = isInteger(from) && isInteger(to) && !holdsEveryValue(to, from);
  return wouldWrap && isFloat(readAs(middle)) ? middle : origin;
}

bool CastChains::isRedundant(const Op& convert) const {
  return isExact(convert) &&
         kernel_.typeOf(startOf(convert)).element == convert.attributes->element;
}

}  // namespace stc
