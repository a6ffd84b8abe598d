// The safetensors format: the header's length, a JSON header, and the tensors' bytes end to end.
#include <algorithm>
#include <array>
#include <cstring>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "driver/tensor_files.h"
#include "ir/limits.h"

namespace stc {
namespace {

using Json = nlohmann::json;
using Kind = StoredTensor::Kind;
using enum Element;

struct Dtype {
  std::string_view name;
  Element element;
  Kind kind = Kind::Typed;
};

// clang-format off
constexpr auto kDtypes = std::to_array<Dtype>({
  {"F32", F32}, {"F16", F16}, {"BF16", BF16},
  {"F8_E4M3", F8E4M3FN}, {"F8_E5M2", F8E5M2}, {"F8_E4M3FNUZ", F8E4M3FNUZ}, {"F8_E5M2FNUZ", F8E5M2FNUZ},
  {"F8_E8M0", F8E8M0FNU}, {"F6_E2M3", F6E2M3FN}, {"F6_E3M2", F6E3M2FN}, {"F4", F4E2M1FN},
  {"BOOL", Bool}, {"I8", I8}, {"U8", U8}, {"I16", I16}, {"U16", U16}, {"I32", I32}, {"U32", U32}, {"I64", I64},
  {"F64", I64, Kind::F64}, {"U64", I64, Kind::U64},
});
// clang-format on

constexpr size_t kLengthBytes = sizeof(uint64_t);
constexpr std::string_view kMetadata = "__metadata__";
/// Keys, values and brackets. As a tree, each takes many times the bytes of its text.
constexpr int kMostPartsOfEntry = 4096;

Extents countsIn(const Json& entry, const char* key) {
  const auto isCount = [](const Json& item) {
    return item.is_number_unsigned() && item.get<uint64_t>() <= INT64_MAX;
  };
  const auto list = entry.find(key);
  if (list == entry.end() || !list->is_array() || !std::all_of(list->begin(), list->end(), isCount))
    throw Error(fmt::format("'{}' must be a list of integers, none negative", key));
  return list->get<Extents>();
}

StoredTensor readEntry(const Json& entry, ByteView body) {
  if (!entry.contains("dtype") || !entry["dtype"].is_string()) throw Error("it has no 'dtype'");
  StoredTensor tensor{.typeName = entry["dtype"], .shape = countsIn(entry, "shape")};
  const Extents offsets = countsIn(entry, "data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1])
    throw Error("'data_offsets' must be a start and an end");
  if (offsets[1] > body.size())
    throw Error(fmt::format("the file is truncated: it has {} bytes of data, and needs {}",
                            body.size(), offsets[1]));
  tensor.data = body.subspan(offsets[0], offsets[1] - offsets[0]);

  const auto* dtype = std::ranges::find(kDtypes, tensor.typeName, &Dtype::name);
  if (dtype != kDtypes.end()) {
    tensor.kind = dtype->kind;
    tensor.element = dtype->element;
    tensor.bits = bitsOf(dtype->element);
  }
  const int64_t bytes = (tensor.bitCount() + 7) / 8;
  if (tensor.kind != Kind::Unknown && bytes != tensor.data.size())
    throw Error(fmt::format("{} takes {} bytes, but its offsets span {}", tensor.str(), bytes,
                            tensor.data.size()));
  return tensor;
}

/// Takes each entry as the parser finishes it, so that a repeated name is seen and memory is not
/// spent on a tree.
StoredTensors readHeader(ByteView header, ByteView body) {
  using Event = Json::parse_event_t;
  StoredTensors tensors;
  std::string name;
  int partsOfEntry = 0;
  const auto visit = [&](int depth, Event event, const Json& json) {
    if (depth > kMaxNesting) throw Error("its header is nested too deeply");
    if (depth == 0 && event != Event::object_start && event != Event::object_end)
      throw Error("its header is not a JSON object");
    if (depth > 1 && name != kMetadata && ++partsOfEntry > kMostPartsOfEntry)
      throw Error(fmt::format("tensor '{}': its entry is too long", name));
    if (depth != 1 || event == Event::object_start || event == Event::array_start) return true;
    if (event == Event::key) {
      name = json;
      partsOfEntry = 0;
      return name != kMetadata;
    }
    try {
      if (name != kMetadata && !tensors.emplace(name, readEntry(json, body)).second)
        throw Error("the header names it twice");
    } catch (const Error& error) {
      throw Error(fmt::format("tensor '{}': {}", name, error.what()));
    }
    return false;
  };
  if (Json::parse(header.begin(), header.end(), visit, false).is_discarded())
    throw Error("its header is not valid JSON");
  return tensors;
}

void checkCoverage(const StoredTensors& tensors, ByteView body) {
  std::vector<const StoredTensors::value_type*> inOrder;
  for (const auto& entry : tensors)
    if (!entry.second.data.empty()) inOrder.push_back(&entry);
  std::ranges::sort(inOrder, {}, [](const auto* entry) {
    return std::pair(entry->second.data.data(), std::string_view(entry->first));
  });
  const uint8_t* end = body.data();
  size_t covered = 0;
  for (const auto* entry : inOrder) {
    const ByteView data = entry->second.data;
    if (data.data() < end) throw Error(fmt::format("tensor '{}' overlaps another", entry->first));
    end = data.data() + data.size();
    covered += data.size();
  }
  if (covered != body.size())
    throw Error(fmt::format("{} bytes of it belong to no tensor", body.size() - covered));
}

}  // namespace

StoredTensors readSafetensors(ByteView file) {
  if (file.size() < kLengthBytes)
    throw Error(file.empty() ? "it is empty" : "it is too short for a safetensors file");
  uint64_t length = 0;
  std::memcpy(&length, file.data(), kLengthBytes);
  const ByteView rest = file.subspan(kLengthBytes);
  if (length > kMaxSafetensorsHeaderBytes)
    throw Error(rest.empty() || rest[0] != '{' ? "it is neither a safetensors nor a .npy file"
                                               : "its header exceeds the limit of 100 MB");
  if (length > rest.size())
    throw Error(fmt::format("the file is truncated: it has {} of its header's {} bytes",
                            rest.size(), length));
  StoredTensors tensors = readHeader(rest.first(length), rest.subspan(length));
  checkCoverage(tensors, rest.subspan(length));
  return tensors;
}

std::string readSafetensorsMetadata(ByteView file) {
  uint64_t length = 0;
  std::memcpy(&length, file.data(), kLengthBytes);
  const ByteView text = file.subspan(kLengthBytes, length);
  const Json header = Json::parse(text.begin(), text.end());
  const auto found = header.find(kMetadata);
  return found == header.end() ? "" : found->dump();
}

std::string writeSafetensors(const Tensors& tensors, std::string_view metadata) {
  // The widest come first, so that every tensor is aligned for readers that map the file.
  std::vector<const Tensors::value_type*> inOrder;
  for (const auto& entry : tensors) inOrder.push_back(&entry);
  std::ranges::sort(inOrder, {}, [](const auto* entry) {
    return std::pair(-bitsOf(entry->second.element), entry->first);
  });

  Json header = Json::object();
  if (!metadata.empty()) header[kMetadata] = Json::parse(metadata);
  size_t offset = 0;
  for (const auto* entry : inOrder) {
    const auto& [name, tensor] = *entry;
    if (name == kMetadata)
      throw Error(fmt::format("safetensors keeps the name '{}' for itself", name));
    const auto* dtype = std::ranges::find(kDtypes, tensor.element, &Dtype::element);
    const bool asBytes = dtype == kDtypes.end() || tensor.count() * bitsOf(tensor.element) % 8 != 0;
    const auto size = static_cast<int64_t>(tensor.bytes.size());
    header[name] = {{"dtype", asBytes ? "U8" : dtype->name},
                    {"shape", asBytes ? Extents{size} : tensor.shape},
                    {"data_offsets", {offset, offset + size}}};
    offset += size;
  }

  std::string text = header.dump();
  text.append(-text.size() % kLengthBytes, ' ');
  const uint64_t length = text.size();
  text.insert(0, reinterpret_cast<const char*>(&length), kLengthBytes);
  text.reserve(text.size() + offset);
  for (const auto* entry : inOrder)
    text.append(reinterpret_cast<const char*>(entry->second.bytes.data()),
                entry->second.bytes.size());
  return text;
}

}  // namespace stc
