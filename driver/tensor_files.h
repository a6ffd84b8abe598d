// Tensors in safetensors and `.npy` files. Whatever is malformed throws Error.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "ir/interpreter.h"
#include "ir/positions.h"

namespace stc {

using ByteView = std::span<const uint8_t>;

/// A tensor where it lies in a file.
struct StoredTensor {
  enum class Kind : uint8_t {
    Typed,  ///< Of `element`, packed.
    F64,
    U64,
    /// Saved from ml_dtypes, which records little more than a width. `element` is the one type that
    /// is saved so, or U8 where several are: then each element has a byte.
    Untyped,
    Unknown,  ///< Nothing can be read from it.
  };

  Kind kind = Kind::Unknown;
  Element element = Element::U8;
  /// The type as the file spells it.
  std::string typeName;
  int bits = 0;
  Extents shape;
  ByteView data;
  bool bigEndian = false, columnMajor = false;

  bool is(Element wanted) const { return kind == Kind::Typed && element == wanted; }
  /// `F32[2, 3]`
  std::string str() const;
  /// Throws Error for a shape past the limits.
  int64_t bitCount() const;
  /// Row-major and little-endian, as unsigned integers of the same width.
  Tensor codes() const;
};

using StoredTensors = std::map<std::string, StoredTensor, std::less<>>;

/// These read only the header. The results point into `file`.
StoredTensors readSafetensors(ByteView file);
/// The JSON of `__metadata__`, or nothing, from a file that `readSafetensors` accepts.
std::string readSafetensorsMetadata(ByteView file);
StoredTensor readNpy(ByteView file);
bool isNpy(ByteView file);

std::string writeSafetensors(const Tensors& tensors, std::string_view metadata = {});
std::string writeNpy(const Tensor& tensor);

/// A file of either format, mapped, so that only the tensors that are used are read. An index, such
/// as `model.safetensors.index.json`, stands for the tensors that it lists.
class TensorFile {
 public:
  explicit TensorFile(std::string path);

  const std::string& path() const { return path_; }
  /// The file's, and those of an index's shards.
  std::vector<std::string> paths() const;
  /// The one tensor of a `.npy` file is named after the file.
  const StoredTensors& tensors() const { return tensors_; }
  /// Throws Error, suggesting a name, if there is none.
  const StoredTensor& at(const std::string& key) const;
  /// As `readSafetensorsMetadata` gives it.
  std::string metadata() const;

 private:
  ByteView load();
  void readIndex();

  std::string path_;
  std::shared_ptr<const void> memory_;
  ByteView bytes_;
  StoredTensors tensors_;
  std::vector<TensorFile> shards_;
};

/// One tensor of a safetensors file, for `load(...)`. Throws Error.
Tensor loadConstant(const TensorFile& file, const std::string& key);

}  // namespace stc
