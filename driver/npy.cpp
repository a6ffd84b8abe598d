// NumPy's `.npy` format: a magic string, a version, a Python dictionary, and the array's bytes.
#include <algorithm>
#include <array>
#include <cstring>

#include <fmt/core.h>
#include <re2/re2.h>

#include "driver/tensor_files.h"

namespace stc {
namespace {

using Kind = StoredTensor::Kind;
using enum Element;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kLengthOffset = kMagic.size() + 2;

struct Dtype {
  std::string_view code, name;
  Element element;
  Kind kind = Kind::Typed;
};

// clang-format off
constexpr auto kDtypes = std::to_array<Dtype>({
  {"f4", "float32", F32}, {"f2", "float16", F16}, {"b1", "bool", Bool},
  {"i1", "int8", I8}, {"u1", "uint8", U8}, {"i2", "int16", I16}, {"u2", "uint16", U16},
  {"i4", "int32", I32}, {"u4", "uint32", U32}, {"i8", "int64", I64},
  {"f8", "float64", I64, Kind::F64}, {"u8", "uint64", I64, Kind::U64},
  {"V2", "V2", BF16, Kind::Untyped}, {"V1", "V1", U8, Kind::Untyped}, {"f1", "f1", F8E5M2, Kind::Untyped},
});
// clang-format on

/// An entry of the header's dictionary, whose value must match a pattern with one group.
class Field {
 public:
  Field(std::string_view key, std::string_view pattern)
      : key_(key),
        regex_(fmt::format(R"([{{,]\s*['"]{}['"]\s*:\s*{}\s*[,}}])", key, pattern), RE2::Latin1) {}

  std::string in(const std::string& header) const {
    std::string value;
    if (!RE2::PartialMatch(header, regex_, &value))
      throw Error(fmt::format("its header has no valid '{}'", key_));
    return value;
  }

 private:
  std::string_view key_;
  RE2 regex_;
};

StoredTensor readHeader(const std::string& header) {
  static const Field type("descr", R"(['"]([[:graph:]]*?)['"])");
  static const Field order("fortran_order", "(True|False)");
  // Python 2 wrote a long integer as `3L`.
  static const Field dimensions("shape", R"(\(((?:\s*\d+L?\s*,)*(?:\s*\d+L?)?)\s*\))");
  static const RE2 structured(R"(['"]descr['"]\s*:\s*\[)", RE2::Latin1), number(R"((\d+))");

  StoredTensor tensor;
  if (RE2::PartialMatch(header, structured)) throw Error("it holds a structured array");
  tensor.typeName = type.in(header);
  const size_t start = std::min(tensor.typeName.find_first_not_of("<>|="), tensor.typeName.size());
  const auto* dtype = std::ranges::find(kDtypes, tensor.typeName.substr(start), &Dtype::code);
  if (dtype != kDtypes.end()) {
    tensor.bigEndian = tensor.typeName.starts_with('>');
    tensor.typeName = dtype->name;
    tensor.kind = dtype->kind;
    tensor.element = dtype->element;
    tensor.bits = bitsOf(dtype->element);
  }
  tensor.columnMajor = order.in(header) == "True";

  const std::string shape = dimensions.in(header);
  re2::StringPiece rest(shape);
  for (std::string digits; RE2::FindAndConsume(&rest, number, &digits);)
    tensor.shape.push_back(std::strtoll(digits.c_str(), nullptr, 10));
  return tensor;
}

}  // namespace

bool isNpy(ByteView file) {
  return file.size() >= kMagic.size() &&
         std::memcmp(file.data(), kMagic.data(), kMagic.size()) == 0;
}

StoredTensor readNpy(ByteView file) {
  if (!isNpy(file)) throw Error(file.empty() ? "it is empty" : "it is not a .npy file");
  const auto take = [&](size_t bytes, std::string_view part) {
    if (bytes > file.size())
      throw Error(fmt::format("the file is truncated: it has {} of its {}'s {} bytes", file.size(),
                              part, bytes));
    const ByteView taken = file.first(bytes);
    file = file.subspan(bytes);
    return taken;
  };
  const int version = take(kLengthOffset, "prefix")[kMagic.size()];
  if (version < 1 || version > 3)
    throw Error(fmt::format("it has the unknown version {}", version));
  const ByteView lengthBytes = take(version == 1 ? 2 : 4, "header length");
  uint32_t length = 0;
  std::memcpy(&length, lengthBytes.data(), lengthBytes.size());
  const ByteView header = take(length, "header");
  StoredTensor tensor = readHeader({header.begin(), header.end()});
  tensor.data = take(tensor.bitCount() / 8, "data");
  return tensor;
}

std::string writeNpy(const Tensor& tensor) {
  const auto* dtype = std::ranges::find(kDtypes, tensor.element, &Dtype::element);
  // NumPy cannot load the `f1` that ml_dtypes saves.
  const bool narrow = dtype == kDtypes.end() || dtype->element == F8E5M2;
  std::string shape;
  for (const int64_t dimension : tensor.shape) shape += fmt::format("{}, ", dimension);
  std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}), }}",
                                   narrow ? "V1" : dtype->code, shape);
  constexpr size_t kAlignment = 64;
  header.append(-(kLengthOffset + 2 + header.size() + 1) % kAlignment, ' ') += '\n';

  std::string file(kMagic);
  file += {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  file += header;
  if (!narrow) return file.append(tensor.bytes.begin(), tensor.bytes.end());
  for (int64_t i = 0, count = tensor.count(); i < count; ++i)
    file += static_cast<char>(tensor.code(i));
  return file;
}

}  // namespace stc
