#include "driver/tensor_files.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>
#include <sys/mman.h>
#include <sys/stat.h>

#include "driver/tensor_import.h"
#include "ir/limits.h"
#include "ir/wording.h"

namespace stc {
namespace {

/// What users most often have in hand instead.
void refuseOtherFormats(ByteView file) {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  if (text.starts_with("PK\3\4") && text.substr(4, 4) != std::string_view("\0\0\0\0", 4))
    throw Error("it is a zip archive, like .npz or .pt, and stc reads safetensors and .npy");
  if (text.starts_with("version https://git-lfs"))
    throw Error("it is a Git LFS pointer; 'git lfs pull' fetches the data");
}

}  // namespace

std::string StoredTensor::str() const {
  return typeName + toString(Shape(shape.begin(), shape.end()));
}

int64_t StoredTensor::bitCount() const {
  int64_t extent = 1;
  for (const int64_t dimension : shape) {
    if (dimension > kMaxElements / extent) throw Error("a shape has more than 2^56 elements");
    extent *= std::max<int64_t>(dimension, 1);
  }
  return productOf(shape) * bits;
}

Tensor StoredTensor::codes() const {
  Tensor tensor{integerOfWidth(bits), shape, {data.begin(), data.end()}};
  if (bigEndian)
    for (auto word = tensor.bytes.begin(); word != tensor.bytes.end(); word += bits / 8)
      std::reverse(word, word + bits / 8);
  if (!columnMajor) return tensor;
  Extents strides = denseStrides({shape.rbegin(), shape.rend()});
  std::ranges::reverse(strides);
  return readTensor(tensor, {shape, strides}, shape);
}

TensorFile::TensorFile(std::string path) : path_(std::move(path)) {
  try {
    bytes_ = load();
    refuseOtherFormats(bytes_);
    if (path_.ends_with(".json"))
      readIndex();
    else if (isNpy(bytes_) || path_.ends_with(".npy"))
      tensors_.emplace(std::filesystem::path(path_).stem(), readNpy(bytes_));
    else
      tensors_ = readSafetensors(bytes_);
  } catch (const Error& error) {
    throw Error(fmt::format("cannot read '{}': {}", path_, error.what()));
  }
}

void TensorFile::readIndex() {
  const auto index = nlohmann::json::parse(bytes_.begin(), bytes_.end(), nullptr, false);
  if (!index.contains("weight_map") || !index["weight_map"].is_object())
    throw Error("it is no index of safetensors files, which is JSON with a 'weight_map'");
  for (const auto& [name, shard] : index["weight_map"].items()) {
    if (!shard.is_string() || shard.get<std::string>().ends_with(".json"))
      throw Error(fmt::format("its 'weight_map' names no safetensors file for '{}'", name));
    const std::string path = std::filesystem::path(path_).parent_path() / shard.get<std::string>();
    const auto known = std::ranges::find(shards_, path, &TensorFile::path);
    tensors_.emplace(name, (known == shards_.end() ? shards_.emplace_back(path) : *known).at(name));
  }
}

std::vector<std::string> TensorFile::paths() const {
  std::vector<std::string> all = {path_};
  for (const TensorFile& shard : shards_) all.push_back(shard.path_);
  return all;
}

std::string TensorFile::metadata() const {
  return isNpy(bytes_) || path_.ends_with(".json") ? "" : readSafetensorsMetadata(bytes_);
}

ByteView TensorFile::load() {
  const auto close = [](std::FILE* stream) { std::fclose(stream); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path_.c_str(), "rb"));
  struct stat status = {};
  if (!file || fstat(fileno(file.get()), &status) != 0) throw Error(std::strerror(errno));
  if (S_ISCHR(status.st_mode)) throw Error("it is a device");

  if (const size_t size = status.st_size; S_ISREG(status.st_mode) && size != 0) {
    void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
    if (start == MAP_FAILED) throw Error(std::strerror(errno));
    memory_ = std::shared_ptr<void>(start, [size](void* mapped) { munmap(mapped, size); });
    return {static_cast<const uint8_t*>(start), size};
  }

  // A pipe cannot be mapped.
  const auto bytes = std::make_shared<Bytes>();
  std::array<uint8_t, 1 << 16> chunk{};
  while (!std::feof(file.get())) {
    const size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get());
    if (std::ferror(file.get())) throw Error(std::strerror(errno));
    bytes->insert(bytes->end(), chunk.begin(), chunk.begin() + count);
  }
  memory_ = bytes;
  return *bytes;
}

const StoredTensor& TensorFile::at(const std::string& key) const {
  if (const auto found = tensors_.find(key); found != tensors_.end()) return found->second;
  constexpr size_t kMostListed = 8;
  std::vector<std::string_view> names;
  for (const auto& [name, tensor] : tensors_) names.push_back(name);
  std::string listed = fmt::format(
      " '{}'", fmt::join(std::span(names).first(std::min(names.size(), kMostListed)), "', '"));
  if (names.size() > kMostListed) listed += fmt::format(" and {} more", names.size() - kMostListed);
  const std::string_view near = nearestName(key, names);
  throw Error(fmt::format("'{}' has no tensor '{}'", path_, key), {},
              near.empty() ? "it has" + (names.empty() ? " no tensors" : listed)
                           : fmt::format("did you mean '{}'?", near));
}

Tensor loadConstant(const TensorFile& file, const std::string& key) {
  const StoredTensor& stored = file.at(key);
  const std::string name = fmt::format("'{}' in '{}'", key, file.path());
  if (stored.kind == StoredTensor::Kind::Untyped || stored.kind == StoredTensor::Kind::Unknown)
    throw Error(fmt::format("{} is {}, which names no type of the language", name, stored.str()));
  if (stored.shape.size() > kMaxRank)
    throw Error(fmt::format("{} exceeds the limit of {} axes", name, kMaxRank));
  const Element element = stored.kind == StoredTensor::Kind::F64   ? Element::F32
                          : stored.kind == StoredTensor::Kind::U64 ? Element::I64
                                                                   : stored.element;
  if (productOf(stored.shape) * bitsOf(element) > kMaxConstantBytes * 8)
    throw Error(
        fmt::format("{} exceeds the limit of {} MiB of constants", name, kMaxConstantBytes >> 20),
        {}, "pass it as a parameter");
  return importTensor(stored, element, stored.shape, name).tensor;
}

}  // namespace stc
