// Breaks each rule of wgmma's protocol, beside the nearest code that keeps it.
#include <bit>
#include <sstream>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "test/unit/simulated.h"

namespace stc {
namespace {

using doctest::Contains;

/// Writes the IR for a list of steps on a warpgroup's four sums, which start as zeros. Both
/// operands are the same 64 lines of shared memory. The last `read` gives the result.
class Script {
 public:
  explicit Script(const std::string& steps) {
    std::istringstream words(steps);
    for (std::string step; words >> step; ++number_) add(step);
  }

  Simulated simulated() const {
    return {.body = R"(
        %line = getelementptr [64 x i8], ptr addrspace(3) @tile, i32 %t
        %address = ptrtoint ptr addrspace(3) @tile to i64
        %chunk = lshr i64 %address, 4
        %descriptor = or i64 %chunk, u0x4000004000010000
        )" + text_ + fmt::format("%r = add i32 {}, 0", result_),
            .target = "sm_90a",
            .threads = 128,
            .globals = "@tile = internal addrspace(3) global [8192 x i8] poison, align 1024"};
  }

 private:
  static constexpr const char* kSums = "{float, float, float, float}";

  void line(const std::string& text) { text_ += text + "\n"; }

  void assembly(const std::string& text, const char* constraints, const std::string& operands,
                bool isTied = true) {
    std::string tied;
    for (const std::string& sum : sums_) tied += ", float " + sum;
    line(fmt::format(R"(%a{} = call {} asm sideeffect "wgmma.{}", "=f,=f,=f,=f,{}{}"({}{}))",
                     number_, kSums, text, constraints, isTied ? ",0,1,2,3" : "", operands,
                     isTied ? tied : ""));
    for (int i = 0; i < 4; ++i) {
      sums_[i] = fmt::format("%s{}.{}", number_, i);
      line(fmt::format("{} = extractvalue {} %a{}, {}", sums_[i], kSums, number_, i));
    }
  }

  void multiply(const std::string& shapeAndTypes, bool adds) {
    assembly("mma_async.sync.aligned." + shapeAndTypes, "l,l,n,n",
             fmt::format("i64 %descriptor, i64 %descriptor, i32 {:d}, i32 0", adds), adds);
  }

  /// It runs twice. The sums that go round are named `%back`.
  void openLoop() {
    line("br label %loop\n loop:\n %again = phi i1 [true, %entry], [false, %loop]");
    for (int i = 0; i < 4; ++i) {
      line(fmt::format("%carried{0} = phi float [{1}, %entry], [%back{0}, %loop]", i, sums_[i]));
      sums_[i] = fmt::format("%carried{}", i);
    }
  }

  void closeLoop() {
    for (int i = 0; i < 4; ++i) {
      const std::string back = fmt::format("%back{}", i);
      for (size_t at = 0; (at = text_.find(back, at)) != std::string::npos;)
        text_.replace(at, back.size(), sums_[i]);
    }
    line("br i1 %again, label %loop, label %done\n done:");
  }

  void add(const std::string& step) {
    if (step == "fill") return line("store <32 x half> splat (half 1.0), ptr addrspace(3) %line");
    if (step == "proxy") return line("call void @llvm.nvvm.fence.proxy.async.shared_cta()");
    if (step == "barrier") return line("BARRIER");
    if (step == "fence") return line("call void @llvm.nvvm.wgmma.fence.sync.aligned()");
    if (step == "commit") return line("call void @llvm.nvvm.wgmma.commit_group.sync.aligned()");
    if (step == "start" || step == "add") return multiply("m64n8k16.f32.f16.f16", step == "add");
    if (step == "add8") return multiply("m64n8k32.f32.e5m2.e5m2", true);
    if (step.starts_with("wait"))
      return assembly("wait_group.sync.aligned $4;", "n", "i32 " + step.substr(4));
    if (step == "{") return openLoop();
    if (step == "}") return closeLoop();
    const std::string name = fmt::format("%v{}", number_);
    if (step == "write") {
      line(name + " = uitofp i32 %g to float");
      sums_[3] = name;
      return;
    }
    REQUIRE(step == "read");
    line(fmt::format("{} = bitcast float {} to i32", name, sums_[0]));
    result_ = name;
  }

  std::string text_, result_ = "0";
  std::array<std::string, 4> sums_ = {"0.0", "0.0", "0.0", "0.0"};
  int number_ = 0;
};

/// Each product adds 16.
float sumOf(const std::string& steps) {
  return std::bit_cast<float>(Script(steps).simulated().run()[77]);
}

doctest::String faultOf(const std::string& steps) {
  return Script(steps).simulated().fault().c_str();
}

const std::string kFilled = "fill proxy barrier ";

TEST_CASE("wgmma: a proxy fence comes between a write and its read") {
  const std::string product = " fence start commit wait0 read";
  CHECK(sumOf("fill proxy barrier" + product) == 16);
  CHECK(sumOf("fill barrier proxy" + product) == 16);
  for (const std::string steps : {"fill barrier", "proxy fill barrier", "fill proxy fill barrier",
                                  "fill proxy barrier proxy fill barrier"})
    CHECK(faultOf(steps + product) == Contains("with no fence.proxy.async between"));
}

TEST_CASE("wgmma: its operands stay until every wave has waited for it") {
  const std::string issued = kFilled + "fence start commit ";
  CHECK(sumOf(issued + "wait0 barrier fill read") == 16);
  CHECK(faultOf(issued + "barrier fill barrier wait0") == Contains("a wgmma may still read"));
  CHECK(faultOf(issued + "wait1 barrier fill") == Contains("a wgmma may still read"));
  CHECK(faultOf(issued + "barrier wait0 fill") == Contains("race"));
}

TEST_CASE("wgmma: a fence comes after the thread's own use of the sums") {
  const std::string first = kFilled + "fence start commit wait0 ", last = " commit wait0 read";
  CHECK(faultOf(kFilled + "start" + last) == Contains("before the first wgmma"));
  CHECK(sumOf(first + "add add" + last) == 48);
  for (const std::string use : {"read", "write"}) {
    CHECK(sumOf(fmt::format("{}{} fence add{}", first, use, last)) == 32);
    CHECK(faultOf(fmt::format("{}fence {} add{}", first, use, last)) ==
          Contains(fmt::format("between a {} of a sum", use).c_str()));
  }
  CHECK(faultOf(first + "fence add8" + last) == "no fault");
  CHECK(faultOf(first + "add8" + last) == Contains("a wgmma of another shape"));

  // The zeros are moved into their registers where the code first needs them.
  CHECK(sumOf(kFilled + "{ fence add }" + last) == 32);
  CHECK(faultOf(kFilled + "fence { add }" + last) == Contains("a write of a sum"));
  CHECK(faultOf(kFilled + "fence add" + last) == Contains("a write of a sum"));
  CHECK(faultOf(kFilled + "fence { start commit wait0 read }") == Contains("a read of a sum"));
}

TEST_CASE("wgmma: the sums are read only once their group is waited for") {
  CHECK(sumOf(kFilled + "fence start commit commit wait1 read") == 16);
  CHECK(sumOf(kFilled + "{ fence add commit wait1 } wait0 read") == 32);
  for (const std::string steps :
       {"fence start commit read", "fence start wait0 read", "fence start commit wait1 read",
        "fence start commit add wait0 read", "{ fence add commit wait1 } read",
        "{ read fence add commit wait1 } wait0"})
    CHECK(faultOf(kFilled + steps) == Contains("before wgmma.wait_group has waited for it"));
}

}  // namespace
}  // namespace stc
