// Fuzzes the frontend.
#include "frontend/frontend.h"
#include "test/fuzz/readers/modules.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace stc;
  const SourceFile source = sourceOf("fuzz.st", data, size);
  const FrontendOptions options = {
      .numerics = size % 2 ? Numerics::Strict : Numerics::Promote,
      .read = [](const std::string& path) -> SourceFile { throw Error("cannot read " + path); },
      .load = [](auto&, auto&) { return Tensor::zeros(Element::BF16, {2, 32}); }};
  try {
    exercise(compileSource(source, options));
  } catch (const Error& error) {
    renderAll(error, source);
  }
  return 0;
}
