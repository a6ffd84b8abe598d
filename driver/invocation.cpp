#include "driver/invocation.h"

#include <algorithm>

#include <fmt/core.h>

#include "ir/positions.h"

namespace stc {
namespace {

using Buffer = Manifest::Buffer;

/// Fills what no input fills. It is NaN in most float types, so reading it shows.
constexpr uint8_t kFiller = 0xff;

Positions placesOf(const Buffer& buffer, const Bindings& sizes) {
  Extents strides;
  for (const std::string& name : buffer.strides) strides.push_back(sizes.at(name));
  strides.push_back(1);
  return {extentsOf(buffer.type.shape, sizes), strides};
}

Tensor filledMemory(const Buffer& buffer, const Bindings& sizes) {
  return {buffer.type.element, {}, Bytes(buffer.bytes.evaluate(sizes), kFiller)};
}

Bytes layOut(const Buffer& buffer, const Tensor& tensor, const Bindings& sizes) {
  if (buffer.strides.empty()) return tensor.bytes;
  Tensor memory = filledMemory(buffer, sizes);
  writeTensor(memory, placesOf(buffer, sizes), tensor);
  return memory.bytes;
}

}  // namespace

Bindings withStrides(const Manifest::Kernel& kernel, Bindings sizes, int64_t padding) {
  for (const Buffer& buffer : kernel.buffers) {
    // Rows that are written must start on a byte.
    const int unit = elementsInWholeBytes(bitsOf(buffer.type.element));
    const int64_t multiple = buffer.role == Buffer::Role::Input ? padding : std::lcm(padding, unit);
    Expr stride = 1;  // Its arithmetic refuses to overflow.
    for (size_t axis = buffer.strides.size(); axis-- > 0;) {
      stride = stride * buffer.type.shape[axis + 1].evaluate(sizes);
      if (multiple != 0) stride = stride + (multiple - stride.evaluate({}) % multiple);
      sizes[buffer.strides[axis]] = stride.evaluate({});
    }
  }
  return sizes;
}

Invocation invocationOf(const Manifest::Kernel& kernel, const Arguments& arguments,
                        int64_t padding) {
  Invocation invocation{withStrides(kernel, arguments.sizes, padding)};
  for (const Manifest::Scalar& scalar : kernel.scalars)
    invocation.scalars[scalar.name] = arguments.tensors.at(scalar.name).code(0);
  for (const Buffer& buffer : kernel.buffers) {
    if (buffer.role == Buffer::Role::Workspace) continue;
    invocation.buffers[buffer.name] =
        buffer.role == Buffer::Role::Output
            ? filledMemory(buffer, invocation.sizes).bytes
            : layOut(buffer, arguments.tensors.at(buffer.name), invocation.sizes);
  }
  return invocation;
}

Tensors resultsOf(const Manifest::Kernel& kernel, const Invocation& invocation) {
  const Bindings& sizes = invocation.sizes;
  Tensors results;
  for (const Buffer& buffer : kernel.buffers) {
    if (buffer.role != Buffer::Role::Output && buffer.role != Buffer::Role::InOut) continue;
    const Bytes& memory = invocation.buffers.at(buffer.name);
    Tensor& tensor = results[buffer.name];
    tensor = {buffer.type.element, extentsOf(buffer.type.shape, sizes), memory};
    if (buffer.strides.empty()) continue;
    tensor = readTensor(tensor, placesOf(buffer, sizes), tensor.shape);
    // The last byte may hold padding bits, which the kernel is free to clear.
    const Bytes untouched = layOut(buffer, tensor, sizes);
    if (!memory.empty() && !std::equal(memory.begin(), memory.end() - 1, untouched.begin()))
      throw Error(
          fmt::format("kernel '{}' wrote between the rows of '{}'", kernel.name, buffer.name));
  }
  return results;
}

}  // namespace stc
