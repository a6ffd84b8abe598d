#include "driver/tensor_import.h"

#include <bit>

#include <fmt/core.h>

#include "ir/evaluate.h"

namespace stc {
namespace {

using Kind = StoredTensor::Kind;

/// Whether ml_dtypes saves this type with one byte for each element.
bool isByteStorage(Element element) { return isSmallFloat(element) || bitsOf(element) < 8; }

class Importer {
 public:
  Importer(const StoredTensor& stored, Element element, const Extents& shape,
           const std::string& name)
      : stored_(stored), type_{element, {shape.begin(), shape.end()}}, shape_(shape), name_(name) {}

  Imported run() const {
    const Element element = type_.element;
    const bool raw = mayBeRawBits(stored_, element);
    if (raw && type_.bytes() == stored_.data.size()) {
      if (!isPacking()) fail(fmt::format("raw bits must be {}", packings()));
      return {sameBits()};
    }
    if (raw && (isFloat(element) || stored_.shape != shape_))
      fail(fmt::format("as raw bits it needs {} bytes, and has {}", type_.bytes().str(),
                       stored_.data.size()));
    if (stored_.kind == Kind::Unknown) fail("stc cannot read that type");
    if (stored_.shape != shape_ && !(shape_.empty() && productOf(stored_.shape) == 1)) fail();

    if (stored_.is(element))
      return {element == Element::Bool ? castTensor(sameBits(), element) : sameBits()};
    if (stored_.kind == Kind::Untyped) return {untyped()};
    const bool typed = stored_.kind == Kind::Typed;
    if (isFloat(element) && (typed ? isFloat(stored_.element) : stored_.kind == Kind::F64))
      return {floats(), true};
    if (!isFloat(element) && (typed ? isInteger(stored_.element) : stored_.kind == Kind::U64))
      return {integers()};
    fail();
  }

 private:
  [[noreturn]] void fail(const std::string& reason = {}) const {
    throw Error(fmt::format("{}: expected {}, found {}{}{}", name_, type_.str(), stored_.str(),
                            reason.empty() ? "" : "; ", reason));
  }

  bool isPacking() const {
    return stored_.shape.size() == 1 ||
           shapeOfRawBits(stored_, type_.element, shape_.size()) == shape_;
  }

  std::string packings() const {
    std::string flat = fmt::format("[{}]", stored_.data.size());
    if (shape_.size() < 2 || shape_.back() * bitsOf(type_.element) % 8 != 0) return flat;
    Shape rows = type_.shape;
    rows.back() = shape_.back() * bitsOf(type_.element) / 8;
    return fmt::format("{}, or flat as {}", toString(rows), flat);
  }

  Tensor sameBits() const {
    Tensor tensor{type_.element, shape_, stored_.codes().bytes};
    if (const int used = tensor.count() * bitsOf(tensor.element) % 8)
      tensor.bytes.back() &= (1 << used) - 1;
    return tensor;
  }

  /// `convert(position, stored code)` gives each code.
  template <typename Convert>
  Tensor each(Convert convert) const {
    const Tensor codes = stored_.codes();
    Tensor tensor = Tensor::zeros(type_.element, shape_);
    for (int64_t i = 0, count = tensor.count(); i < count; ++i)
      tensor.setCode(i, convert(i, codes.code(i)));
    return tensor;
  }

  Tensor untyped() const {
    const Element element = type_.element;
    const bool isAny = stored_.element == Element::U8;
    if (isAny ? !isByteStorage(element) : element != stored_.element)
      fail(fmt::format("that is how ml_dtypes saves {}",
                       isAny ? "types of 8 bits or fewer" : nameOf(stored_.element)));
    return each([&](int64_t position, uint64_t byte) {
      const uint64_t code = byte & formatOf(element).codeMask();
      if (byte != code && !(isSigned(element) && byte == castCode(element, Element::I8, code)))
        fail(fmt::format("element {} is {:#04x}, which is no {}-bit code", position, byte,
                         bitsOf(element)));
      return code;
    });
  }

  Tensor floats() const {
    return each([&](int64_t, uint64_t code) {
      return encode(type_.element, stored_.kind == Kind::F64 ? std::bit_cast<double>(code)
                                                             : decode(stored_.element, code));
    });
  }

  Tensor integers() const {
    return each([&](int64_t position, uint64_t code) {
      const int64_t value = decodeInteger(stored_.element, code);
      const uint64_t result = castCode(Element::I64, type_.element, value);
      const bool huge = stored_.kind == Kind::U64 && value < 0;
      if (huge || decodeInteger(type_.element, result) != value)
        fail(fmt::format("element {} is {}, which does not fit", position,
                         huge ? std::to_string(code) : std::to_string(value)));
      return result;
    });
  }

  const StoredTensor& stored_;
  Type type_;
  const Extents& shape_;
  const std::string& name_;
};

}  // namespace

bool mayBeRawBits(const StoredTensor& stored, Element element) {
  return stored.is(Element::U8) && isByteStorage(element);
}

std::optional<Extents> shapeOfRawBits(const StoredTensor& stored, Element element, size_t rank) {
  const int bits = bitsOf(element);
  Extents shape = stored.shape;
  const bool isInBlocks = rank > 0 && shape.size() == rank + 1 && bits < 8 &&
                          (shape.back() == 16 * bits / 8 || shape.back() == 32 * bits / 8);
  if (shape.size() != rank && !isInBlocks) return std::nullopt;
  if (rank == 0) return shape;
  const int64_t bitsOfRow = productOf(std::span(shape).subspan(rank - 1)) * 8;
  // Only the last row may end in padding.
  if (rank > 1 && bitsOfRow % bits != 0) return std::nullopt;
  shape.resize(rank);
  shape.back() = bitsOfRow / bits;
  return shape;
}

bool holdsUnnamedBytes(const StoredTensor& stored) {
  return stored.element == Element::U8 && stored.kind != Kind::Unknown;
}

StoredTensor withStatedType(StoredTensor stored, Element element, const std::string& name) {
  if (!holdsUnnamedBytes(stored) && stored.element != element)
    throw Error(fmt::format("{}: --input says {}, and the file holds {}", name, nameOf(element),
                            stored.str()));
  stored.kind = Kind::Typed;
  stored.element = element;
  stored.typeName = nameOf(element);
  return stored;
}

Imported importTensor(const StoredTensor& stored, Element element, const Extents& shape,
                      const std::string& name) {
  return Importer(stored, element, shape, name).run();
}

}  // namespace stc
