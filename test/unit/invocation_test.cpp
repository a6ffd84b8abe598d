// How tensors are laid out as a device's buffers.
#include "driver/invocation.h"

#include <doctest/doctest.h>

namespace stc {
namespace {

const Expr kStride = Expr::size("x_stride0");
const Arguments kArguments{{{"x", {Element::U8, {2, 2}, {1, 2, 3, 4}}}}};

Manifest::Kernel stridedKernel() {
  return {
      .name = "k",
      .buffers = {
          {"x", Manifest::Buffer::Role::InOut, {Element::U8, {2, 2}}, {"x_stride0"}, kStride + 2}}};
}

TEST_CASE("a strided buffer is dense unless padding is asked for") {
  const Manifest::Kernel kernel = stridedKernel();
  CHECK(invocationOf(kernel, kArguments).buffers.at("x") == Bytes{1, 2, 3, 4});
  Invocation padded = invocationOf(kernel, kArguments, 1);
  CHECK(padded.buffers.at("x") == Bytes{1, 2, 0xff, 3, 4});
  CHECK(resultsOf(kernel, padded) == kArguments.tensors);
  padded.buffers.at("x")[2] = 0;
  CHECK_THROWS_WITH(resultsOf(kernel, padded), "kernel 'k' wrote between the rows of 'x'");
}

TEST_CASE("only a written buffer's strides are made whole bytes") {
  Manifest::Kernel kernel = stridedKernel();
  kernel.buffers[0].type = {Element::F6E2M3FN, {2, 4}};
  CHECK(withStrides(kernel, {}, 1).at("x_stride0") == 8);
  kernel.buffers[0].role = Manifest::Buffer::Role::Input;
  CHECK(withStrides(kernel, {}, 1).at("x_stride0") == 5);
}

}  // namespace
}  // namespace stc
