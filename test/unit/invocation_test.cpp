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

TEST_CASE("strides that a kernel refuses are aligned") {
  Manifest::Kernel kernel = stridedKernel();
  kernel.requirements = {{{floorMod(kStride, 4), Condition::Relation::Equal, 0}, ""}};
  CHECK(invocationOf(kernel, kArguments, 1).sizes.at("x_stride0") == 128);
}

}  // namespace
}  // namespace stc
