// Faults that only a pass can make. Those that can be written down are in test/golden/text/.
#include "ir/verifier.h"

#include <doctest/doctest.h>

#include "ir/text.h"

namespace stc {
namespace {

constexpr std::string_view kText = R"(stir 1
kernel k(x: f8e5m2[4], n: i32) -> (y: f8e5m2[4]) {
  %x = input x : f8e5m2[4]
  %n = input n : i32
  %r = for %i in %n..%n carry %a = %x {
    %b = add %a, %x
    yield %b
  }
  output y, %r
})";

struct Fixture {
  Module module = parseModule({"k.stir", std::string(kText)});
  Kernel& kernel = module.kernels[0];
  Op &input = kernel.ops[0], &loop = kernel.ops[2], &add = kernel.ops[3], &yield = kernel.ops[4],
     &output = kernel.ops[5];

  std::string fault() const {
    try {
      verify(kernel, module.projected);
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  }
};

TEST_CASE_FIXTURE(Fixture, "the verifier names each fault") {
  REQUIRE(fault().empty());
  std::string expected;
  SUBCASE("a use before the definition") {
    std::swap(kernel.body.ops[0], kernel.body.ops[2]);
    expected = "'for' uses a value that is not defined here";
  }
  SUBCASE("a loop's result inside the loop") {
    add.operands[0] = loop.result();
    expected = "'add' uses a value that is not defined here";
  }
  SUBCASE("a value of a loop's body after the loop") {
    output.operands[0] = add.result();
    expected = "'output' uses a value that is not defined here";
  }
  SUBCASE("a value that does not exist") {
    add.operands[0] = ValueId{1000};
    expected = "'add' uses a value that is not defined here";
  }
  SUBCASE("an op that is listed twice") {
    kernel.body.ops.push_back(kernel.body.ops[0]);
    expected = "'input' defines a value that belongs to another op";
  }
  SUBCASE("a result of the wrong type") {
    kernel.values[indexOf(add.result())].type = kernel.pool->intern(Type{Element::F32, {5}});
    expected = "'for' must yield the types that it carries";
  }
  SUBCASE("a type that the attributes do not give") {
    Attributes attributes = *input.attributes;
    attributes.element = Element::F16;
    input.attributes = kernel.pool->intern(attributes);
    expected = "'input' has results of the wrong types";
  }
  SUBCASE("a loop with no yield") {
    loop.body.ops.pop_back();
    expected = "'for' must end with 'yield'";
  }
  SUBCASE("a yield of too few values") {
    yield.operands.clear();
    expected = "'for' must yield the types that it carries";
  }
  SUBCASE("an attribute that the op does not have") {
    add.attributes = kernel.pool->intern(Attributes{.inserted = true});
    expected = "'add' has no attribute 'inserted'";
  }
  SUBCASE("a small float after projection") {
    module.projected = true;
    expected = "'x' is u8[4], not f8e5m2[4]";
  }
  CHECK(fault() == expected);
  CHECK_THROWS_AS(ensureValid(module, "a pass"), InternalError);
}

}  // namespace
}  // namespace stc
