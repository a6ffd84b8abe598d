// What `stc check` accepts and rejects. A second program stands in for the generated code: one with
// a planted fault must fail, and one that only uses the latitude of the rules must pass.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include "driver/check/stages.h"
#include "driver/check/trials.h"
#include "driver/check/verdict.h"
#include "frontend/frontend.h"

namespace stc {
namespace {

struct Pair {
  std::string signature, source, generated;
  Numerics numerics = Numerics::Promote;
};

Kernel kernelOf(const Pair& pair, const std::string& body) {
  const std::string text = fmt::format("kernel k{} {{\n{}\n}}\n", pair.signature, body);
  return compileSource({"k.st", text}, {.numerics = pair.numerics}).kernels[0];
}

/// The first wrong element, or nothing.
std::string faultIn(const Pair& pair) {
  const Kernel source = kernelOf(pair, pair.source), generated = kernelOf(pair, pair.generated);
  std::mt19937_64 random(0);
  for (const Trial& trial : planTrials(source, {}, 1 << 13)) {
    Arguments arguments{{}, trial.sizes};
    addRandomInputs(source, trial.values, random, arguments);
    const Tensors results = interpret(generated, pair.numerics, arguments.tensors, trial.sizes);
    for (const auto& [name, expected] :
         boundResults(source, pair.numerics, arguments.tensors, trial.sizes))
      if (const Verdict verdict = judge(expected, results.at(name)); verdict.wrong != 0)
        return name + verdict.worst;
  }
  return "";
}

const std::string kPointwise =
    "(a: bf16[M, 64], b: bf16[M, 64], c: bf16[M, 64]) -> (y: bf16[M, 64])";
const std::string kWide = "(a: bf16[M, 64], b: bf16[M, 64], c: bf16[M, 64]) -> (y: f32[M, 64])";
const std::string kF32 = "(a: f32[M, 64], b: f32[M, 64], c: f32[M, 64]) -> (y: f32[M, 64])";
const std::string kRows = "(x: bf16[M, 1024]) -> (y: f32[M])";
const std::string kGemm = "(a: f8e4m3fn[M, 512], b: f8e4m3fn[512, 8]) -> (y: f32[M, 8])";
const std::string kScaled = "(a: bf16[M, 64], q: i8[64, 8], s: f32[2, 8]) -> (y: f32[M, 8])";
const std::string kTwoScaled =
    "(a: f8e4m3fn[M, 48], r: f32[M, 2], q: f8e5m2[48, 8], s: f32[2, 8]) -> (y: f32[M, 8])";
const std::string kBlocks = "(x: bf16[M, 64], w: bf16[64]) -> (q: mxfp4[M, 64])";
const std::string kRouting = "(x: bf16[M, 16]) -> (v: f32[M, 4], i: i32[M, 4])";
const std::string kScatter = "(d: f16[40, 4], i: i32[M], v: f16[M, 4]) -> (y: f16[40, 4])";

TEST_CASE("check rejects planted faults") {
  // clang-format off
  const std::vector<std::pair<std::string, Pair>> faults = {
    {"a dropped rounding",        {kPointwise, "return bf16(a + b) * c", "return (a + b) * c"}},
    {"an added rounding",         {kPointwise, "return silu(a) * b", "return bf16(silu(a)) * b"}},
    {"a fusion under strict",     {kPointwise, "return a * b + c", "return fma(a, b, c)", Numerics::Strict}},
    {"a fusion of f32",           {kF32, "return a * b + c", "return fma(a, b, c)"}},
    {"a reciprocal of f32",       {kF32, "return a / b", "return a * (1 / b)"}},
    {"truncation",                {kPointwise, "return a / b", "return bf16(bitcast(bitcast(f32(a / b), u32) >> 16 << 16, f32))"}},
    {"a coarse approximation",    {kWide, "return f32(exp(a))", "return exp(f32(a)) * 1.00004"}},
    {"a flushed product",         {kWide, "return f32(a * b)", "p = f32(a * b); return where(abs(p) < 1.1e-38, p * 0, p)"}},
    {"a lost NaN",                {kPointwise, "return maximum(a, b)", "return where(a > b, a, b)"}},
    {"a lost -0",                 {kPointwise, "return a * b", "return a * b + 0"}},
    {"a quieted NaN",             {kPointwise, "return a", "return bf16(f32(a) + -0.0)"}},
    {"a missing clamp",           {"(x: f16[M, 64]) -> (y: f8e4m3fn[M, 64])", "return f8e4m3fn(x / 3)", "return f8e4m3fn(x / 3, saturate=false)"}},
    {"a wrong element",           {"(x: f16[M, 64]) -> (y: f16[M, 64])", "return tanh(x)", "y = tanh(x); y[:, 63:] = y[:, 62:63]; return y"}},
    {"a term left out of a sum",  {kRows, "return f32(sum(x, axis=1))", "return f32(sum(x[:, 1:], axis=1))"}},
    {"a sum in bf16",             {kRows, "return f32(sum(x * x, axis=1))", "return f32(bf16(sum(x * x, axis=1)))"}},
    {"another order under strict", {"(x: f32[M, 64]) -> (y: f32[M])", "return sum(x, axis=1)", "return sum(x[:, ::2], axis=1) + sum(x[:, 1::2], axis=1)", Numerics::Strict}},
    {"a product left out of @",   {kGemm, "return a @ b", "return a[:, 1:] @ b[1:]"}},
    {"another block's scale",     {kScaled, "return a @ from_blocks(q, s)", "return a @ from_blocks(q, s[::-1])"}},
    {"weights scaled in bf16",    {kScaled, "return a @ from_blocks(q, s)", "return a @ bf16(from_blocks(q, s))"}},
    {"another scale rule",        {kBlocks, "return mxfp4(x / w)", "return mxfp4(x / w, scale=even)"}},
    {"the last index on a tie",   {"(x: bf16[M, 16]) -> (i: i32[M])", "return argmax(x, axis=1)", "return 15 - argmax(x[:, ::-1], axis=1)"}},
    {"an index that wraps",       {kScatter, "return scatter(d, i, v)", "return scatter(d, i % 40, v)"}},
    {"the first repeated index",  {kScatter, "return scatter(d, i, v)", "return scatter(d, i[::-1], v[::-1])"}},
    {"a fused multiply",          {kWide, "return f32(a * b * c - a)", "return f32(fma(a * b, c, -a))"}},
    {"an approximate integer",    {"(x: bf16[M, 64]) -> (q: i32[M, 64])", "return i32(x / 0.25)", "return i32(f32(x) * 3.99996)"}},
    {"an approximate scale",      {kBlocks, "return mxfp4(x / w)", "return mxfp4(f32(x / w) * 0.99999)"}},
    {"an approximate mean",       {"(x: bf16[M, 1]) -> (y: f32[M, 1])", "return f32(x / 41)", "return f32(x) * (1 / 41)"}},
    {"a cumsum in another order", {kF32, "return cumsum(a, axis=1)", "for i in 1..64 { a[:, i] += a[:, i - 1] }; return a"}},
    {"a short loop",              {kPointwise, "for i in 0..9 { a = a * 0.9 + b }; return a", "for i in 0..8 { a = a * 0.9 + b }; return a"}},
  };
  // clang-format on
  for (const auto& [name, pair] : faults) {
    CAPTURE(name);
    CHECK(faultIn(pair) != "");
    CHECK(faultIn({pair.signature, pair.source, pair.source, pair.numerics}) == "");
  }
}

TEST_CASE("check accepts what the rules allow") {
  const std::string softmax =
      "e = exp(x - max(x, axis=1, keepdims=true)); s = sum(e, axis=1, keepdims=true)\n";
  const std::string jitter = "(1 + 1e-5 * f32(iota(16) % 3 - 1))";
  // clang-format off
  const std::vector<std::pair<std::string, Pair>> variants = {
    {"a factor folded into exp2", {kWide, "return f32(exp(a))", "return exp2(f32(a) * 1.442695041)"}},
    {"a reciprocal",            {kWide, "return f32(a / 7)", "return f32(a) * (1 / 7)"}},
    {"a flushed quotient",      {kWide, "return f32(a / b)", "q = f32(a / b); return where(abs(q) < 1.1e-38, q * 0, q)"}},
    {"an absolute error in tanh", {kWide, "return f32(tanh(a))", "return tanh(f32(a)) + 5e-7"}},
    {"a sum in another order",  {kRows, "return f32(sum(x * x * x, axis=1))", "t = f32(x * x * x); s = t[:, 0]; for i in 1..1024 { s = s + t[:, i] }; return s"}},
    {"@ in two halves",         {kGemm, "return a @ b", "return a[:, :256] @ b[:256] + a[:, 256:] @ b[256:]"}},
    {"scaled elements",         {kScaled, "return a @ from_blocks(q, s)", "return a @ f32(from_blocks(q, s))"}},
    {"scaled sums",             {kScaled, "return a @ from_blocks(q, s)", "return fma(a[:, 32:] @ bf16(q[32:]), s[1], a[:, :32] @ bf16(q[:32]) * s[0])"}},
    {"sums with two scales",    {kTwoScaled, "return from_blocks(a, r, block=[1, 32]) @ from_blocks(q, s, block=[32, 1])",
                                 "return fma(a[:, 32:] @ q[32:], r[:, 1:] * s[1], a[:, :32] @ q[:32] * (r[:, :1] * s[0]))"}},
    {"either scale",            {kBlocks, "return mxfp4(x * reciprocal(w))", "return mxfp4(f32(x * reciprocal(w)) * 0.99999)"}},
    {"either code, in a byte",  {"(x: bf16[M, 64]) -> (q: u8[M, 32])", "return bitcast(f4e2m1fn(reciprocal(x)), u8)", "return bitcast(f4e2m1fn(1.00001 / f32(x)), u8)"}},
    {"either integer",          {"(x: bf16[M, 64]) -> (q: i32[M, 64])", "return i32(reciprocal(x)) * 3 & 12", "return i32(0.99999 / f32(x)) * 3 & 12"}},
    {"either index",            {kRouting, softmax + "v, i = topk(e / s, 4); return f32(take_along_axis(x, i, axis=1)), i",
                                 softmax + "v, i = topk(f32(e / s) * " + jitter + ", 4); return f32(take_along_axis(x, i, axis=1)), i"}},
    {"either repeated index",   {"(inout d: f16[40, 4], i: i32[M], v: f16[M, 4])", "d[i] = v", "d[i[::-1]] = v[::-1]"}},
    {"any bits of a new NaN",   {"(x: f32[M, 64]) -> (y: u32[M, 64])", "return bitcast(x * 2, u32)", "return bitcast(-(x * -2), u32)", Numerics::Strict}},
  };
  // clang-format on
  for (const auto& [name, pair] : variants) {
    CAPTURE(name);
    CHECK(faultIn(pair) == "");
  }
}

TEST_CASE("check tells a number's last bits that read as NaN from a NaN that arithmetic made") {
  const auto verdictOn = [](const std::string& value, uint64_t bits) {
    const Kernel kernel = kernelOf({.signature = "(x: f32[1]) -> (y: bf16[2])"},
                                   fmt::format("return bitcast({}, bf16)", value));
    const Tensors inputs{{"x", Tensor::zeros(Element::F32, {1})}};
    Tensor result = Tensor::zeros(Element::F32, {1});
    result.setCode(0, bits);
    return judge(boundResults(kernel, Numerics::Promote, inputs, {}).at("y"),
                 {Element::BF16, {2}, result.bytes});
  };
  const Verdict justUnderOne = verdictOn("exp(x + 1e-9)", 0x3f7fffff);
  CHECK(justUnderOne.wrong == 0);
  CHECK(justUnderOne.strayNans == 0);
  CHECK(justUnderOne.otherStrays == 1);
  CHECK(verdictOn("sqrt(exp(x + 1e-9) - 1)", 0x7fffffff).strayNans == 2);
}

TEST_CASE("check lets arithmetic pass on the NaN that a number's last bits read as") {
  const auto verdictOn = [](const std::string& value) {
    const Kernel kernel =
        kernelOf({.signature = "(x: f32[1]) -> (y: f32[1])"},
                 fmt::format("b = bitcast(exp(x + 1e-9), bf16)\nreturn f32({})", value));
    const Tensors inputs{{"x", Tensor::zeros(Element::F32, {1})}};
    Tensor result = Tensor::zeros(Element::F32, {1});
    result.setCode(0, encode(Element::F32, NAN));
    return judge(boundResults(kernel, Numerics::Promote, inputs, {}).at("y"), result);
  };
  for (const char* value : {"b[:1]", "b[:1] * 2 + 1", "sum(b, keepdims=true)",
                            "reshape(b[None, :] @ b[:, None], [1])"}) {
    const Verdict verdict = verdictOn(value);
    CHECK_MESSAGE(verdict.wrong + verdict.strayNans == 0, value);
  }
  // The upper half is a number, whatever the last bits.
  CHECK(verdictOn("b[1:] * 2").wrong == 1);
}

TEST_CASE("check names the first pass that changes a bit, even within the rules' latitude") {
  const Pair pair{kWide, "return f32(a / b)", "return f32(a) * (1 / f32(b))"};
  const Module module{.kernels = {kernelOf(pair, pair.source)}};
  std::mt19937_64 random(0);
  Arguments arguments{{}, {{"M", 3}}};
  addRandomInputs(module.kernels[0], Values::Normal, random, arguments);
  const auto expected =
      boundResults(module.kernels[0], pair.numerics, arguments.tensors, arguments.sizes);
  const Kernel changed = kernelOf(pair, pair.generated);
  REQUIRE(judge(expected.at("y"),
                interpret(changed, pair.numerics, arguments.tensors, arguments.sizes).at("y"))
              .wrong == 0);

  std::vector<Pass> passes = standardPipeline();
  CHECK_FALSE(Stages(module, passes).firstChange(0, arguments, expected));
  passes[2].transform = [&](const Kernel&, Numerics) { return Kernel(changed); };
  const auto change = Stages(module, passes).firstChange(0, arguments, expected);
  CHECK(change.value_or("").starts_with("propagate-constants changed 'y': ["));
}

TEST_CASE("check picks sizes that meet the requirements") {
  const Kernel kernel = kernelOf({"(x: bf16[M, K]) -> (q: mxfp4[M, K])"}, "return mxfp4(x)");
  std::set<int64_t> rows;
  int64_t largest = 0;
  for (const Trial& trial : planTrials(kernel, {}, 1 << 14)) {
    CHECK(trial.sizes.at("K") % 32 == 0);
    rows.insert(trial.sizes.at("M"));
    largest = std::max(largest, trial.sizes.at("M") * trial.sizes.at("K"));
  }
  for (const int64_t wanted : {0, 1, 7}) CHECK(rows.contains(wanted));
  CHECK(largest >= 1 << 14);
  CHECK(largest < 1 << 15);
}

TEST_CASE("check keeps a parameter small that nothing reads") {
  for (const Trial& trial : planTrials(kernelOf({"(inout x: f32[M, K])"}, ""), {}, 1 << 14))
    CHECK(trial.sizes.at("M") * trial.sizes.at("K") < 1 << 15);
}

TEST_CASE("check draws indices that are mostly distinct and in range") {
  const Kernel kernel =
      kernelOf({"(t: f16[64, 16], slots: i32[512]) -> (y: f16[512, 1])"},
               "return take_along_axis(gather(t, slots // 16), (slots % 16)[:, None], axis=1)");
  std::mt19937_64 random(0);
  Arguments arguments;
  addRandomInputs(kernel, Values::Arbitrary, random, arguments);
  std::set<double> slots;
  for (int64_t i = 0; i < 512; ++i) slots.insert(arguments.tensors.at("slots").value(i));
  const auto inRange = std::distance(slots.lower_bound(0), slots.lower_bound(1024));
  CHECK(slots.size() > 448);
  CHECK(slots.size() < 512);
  CHECK(slots.contains(-1));
  CHECK(slots.contains(1024));
  CHECK(inRange > 400);
}

}  // namespace
}  // namespace stc
