// Generated code on tensors of more than 2^32 bytes. They are mapped and mostly never touched, and
// only the workgroups at the far end run.
#include <doctest/doctest.h>
#include <llvm/IR/Module.h>
#include <sys/mman.h>

#include "backend/compile.h"
#include "backend/runtime/dispatch.h"
#include "backend/runtime/gpu_module.h"
#include "backend/sim/jit.h"
#include "backend/sim/retarget.h"
#include "backend/sim/workgroup.h"
#include "driver/backend.h"

namespace stc {
namespace {

constexpr int64_t kRows = (1 << 22) + 5, kColumns = 1 << 10, kBytes = kRows * kColumns;
constexpr int64_t kLastRow = kBytes - kColumns;

/// Zeros that take memory only where they are written.
class Sparse {
 public:
  Sparse()
      : data_(static_cast<uint8_t*>(mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
    REQUIRE(data_ != MAP_FAILED);
  }
  Sparse(const Sparse&) = delete;
  Sparse& operator=(const Sparse&) = delete;
  ~Sparse() { munmap(data_, kBytes); }

  uint8_t* data() const { return data_; }

 private:
  uint8_t* data_;
};

/// A kernel of one launch on the buffers `x` and `y`.
struct FarEnd {
  std::string source;
  Bindings sizes;
  /// Where in `y` the last byte of `x`, which is 5, arrives, and as what.
  int64_t position;
  int expected = 5;

  int resultOn(const Target& target) const {
    const Options options{.target = &target};
    const Module module = loadModule({"k.st", source}, options);
    GpuModule code = buildGpuModule(module, lowerToTiles(module, {}, options).plan.program);
    const Manifest manifest = code.description.manifest;
    sim::Programs programs = sim::retarget(*code.module, manifest, target);
    sim::Jit jit;
    jit.add(std::move(code.module), std::move(code.context));

    const Manifest::Kernel& kernel = manifest.kernels[0];
    const Sparse x, y;
    x.data()[kernel.buffers[0].bytes.evaluate(sizes) - 1] = 5;
    sim::Memory memory;
    const std::array addresses = {memory.addBuffer(kernel.buffers[0], sizes, x.data()),
                                  memory.addBuffer(kernel.buffers[1], sizes, y.data())};
    const auto [launch, grid] = planDispatches(kernel, sizes).at(0);
    sim::Program& program = programs.at(launch->symbol);
    program.entry = jit.entry(sim::entryName(launch->symbol));
    ArgumentValues arguments(kernel, *launch, sizes);
    arguments.fill({}, addresses);
    sim::Workgroup workgroup(target, *launch, program, memory, arguments.words);

    constexpr int64_t kPatience = 1 << 12;
    const int64_t count = int64_t{grid[0]} * grid[1] * grid[2];
    for (int64_t id = count; id-- > std::max<int64_t>(count - kPatience, 0) && !y.data()[position];)
      workgroup.run(
          {static_cast<uint32_t>(id % grid[0]), static_cast<uint32_t>(id / grid[0] % grid[1]),
           static_cast<uint32_t>(id / grid[0] / grid[1])},
          {});
    return y.data()[position];
  }
};

TEST_CASE("offsets are right past 2^32") {
  const Bindings rows = {{"M", kRows}}, both = {{"M", kRows}, {"N", kColumns}};
  const Bindings far = {{"x_stride0", kLastRow}, {"y_stride0", kLastRow}};
  // clang-format off
  const std::vector<FarEnd> kernels = {
    {"kernel k(x: u8[M, 1024]) -> (y: u8[M, 1024]) { return x * 3 }", rows, kBytes - 1, 15},
    {"kernel k(x: u8[4194309, 1024]) -> (y: u8[4194309, 1024]) { return x * 3 }", {}, kBytes - 1, 15},
    {"kernel k(x: u8[M]) -> (y: u8[M]) { return x * 3 }", {{"M", kBytes - 3}}, kBytes - 4, 15},
    {"kernel k(x: u4[M, 2048]) -> (y: u4[M, 2048]) { return u4(u8(x) * 3) }", rows, kBytes - 1, 15},
    {"kernel k(x: i32[M, 256]) -> (y: i32[M, 256]) { return x >> 24 }", rows, kBytes - 4},
    {"kernel k(x: u8[M, 1024]) -> (y: u8[M]) { return max(x, axis=1) }", rows, kRows - 1},
    {"kernel k(x: u8[M, N]) -> (y: u8[M, N]) { return x * max(x, axis=1, keepdims=true) }", both, kBytes - 1, 25},
    {"kernel k(x: u8[M, N]) -> (y: u8[N, M]) { return transpose(x) }", both, kBytes - 1},
    {"kernel k(x: u8[M, 1024]) -> (y: u8[1024]) { return x[-1] }", rows, kColumns - 1},
    {"kernel k(x: u8[M, 1024]) -> (y: u8[2, 1024]) { return x[iota(2) * 4194308] }", rows, 2 * kColumns - 1},
    {"kernel k(x: u8[2, 1024], inout y: u8[M, 1024]) { y[iota(2) * 4194308] = x }", rows, kBytes - 1},
    {"kernel k(strided x: u8[2, 1024], inout strided y: u8[2, 1024]) { y = x * 3 }", far, kBytes - 1, 15},
  };
  // clang-format on
  for (const std::string name : {"gfx942", "sm_90"}) {
    for (const FarEnd& kernel : kernels) {
      CAPTURE(name);
      CAPTURE(kernel.source);
      CHECK(kernel.resultOn(*targetNamed(name)) == kernel.expected);
    }
  }
}

}  // namespace
}  // namespace stc
