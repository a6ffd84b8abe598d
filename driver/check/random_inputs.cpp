#include "driver/check/random_inputs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <unordered_set>

#include "driver/check/factor_inputs.h"
#include "driver/inputs.h"

namespace stc {
namespace {

using enum OpKind;

/// What an integer is used for: it should lie in [0, limit).
struct Use {
  double limit = INFINITY;
  bool isLoopBound = false, boundsMask = false;
};

std::optional<Expr> lengthOfIota(const Kernel& kernel, ValueId value) {
  const Op& op = kernel.definerOf(value);
  if (op.kind == Reshape) return lengthOfIota(kernel, op.operands[0]);
  return op.kind == Iota ? std::optional(op.attributes->shape[0]) : std::nullopt;
}

/// Follows indices, and the bounds of loops and of masks, back to the inputs that they are computed
/// from.
std::map<std::string, Use> findUses(const Kernel& kernel, const Bindings& sizes) {
  constexpr double kLongestLoop = 12;
  std::vector<const Op*> ops;
  kernel.walk([&](const Op& op) { ops.push_back(&op); });
  const bool hasAttention = std::ranges::count(kernel.ops, Attend, &Op::kind) > 0;
  std::vector<Use> uses(kernel.values.size());
  const auto require = [&](ValueId value, Use use) {
    Use& known = uses[indexOf(value)];
    known = {std::min(known.limit, use.limit), known.isLoopBound || use.isLoopBound,
             known.boundsMask || use.boundsMask};
  };

  std::map<std::string, Use> byBuffer;
  std::ranges::reverse(ops);
  for (const Op* user : ops) {
    const Op& op = *user;
    if (op.kind == For)
      for (const int bound : {0, 1}) require(op.operands[bound], {kLongestLoop, true});
    if (op.kind == Gather || op.kind == TakeAlongAxis || op.kind == Scatter ||
        op.kind == ScatterAdd)
      require(op.operands[1],
              {static_cast<double>(
                  kernel.typeOf(op.operands[0]).shape[op.attributes->axis()].evaluate(sizes))});
    if (hasAttention && (op.kind == Lt || op.kind == Le || op.kind == Gt || op.kind == Ge))
      for (const int side : {0, 1})
        if (const auto length = lengthOfIota(kernel, op.operands[side]))
          require(op.operands[!side], {static_cast<double>(length->evaluate(sizes)), false, true});
    if (op.results.size() != 1) continue;

    Use use = uses[indexOf(op.result())];
    if (op.kind == Input && std::isfinite(use.limit)) byBuffer[op.attributes->buffer] = use;
    // `slot // 16` and `slot % 16` index a paged cache: only the first limits the slot.
    if (op.kind == Mod || (!use.isLoopBound && !isInteger(kernel.typeOf(op.result()).element)))
      continue;
    if (const auto divisor = op.kind == FloorDiv ? kernel.scalarCode(op.operands[1]) : std::nullopt)
      use.limit *= std::clamp<double>(*divisor, 1, 1 << 16);
    for (size_t i = 0; i < op.operands.size(); ++i)
      if (isDataOperand(op.kind, i)) require(op.operands[i], use);
  }
  return byBuffer;
}

class Generator {
 public:
  Generator(Tensor& tensor, std::mt19937_64& random)
      : tensor_(tensor), element_(tensor.element), count_(tensor.count()), random_(random) {}

  /// `Scaled` rows get a factor of at most 2 to the power of `widest`, either way.
  void fill(Values values, int widest = 0) {
    fillRows([&](int64_t first, int64_t length) {
      const double scale = values == Values::Scaled ? rowScale(widest) : 1;
      for (int64_t i = first; i < first + length; ++i)
        tensor_.setCode(i, values == Values::Arbitrary ? anyCode()
                           : values == Values::Whole   ? whole()
                                                       : normal(scale));
      if (values == Values::Special) sprinkle(first, length);
    });
  }

  /// This share of the elements is 1, or as often -1 if `hasSigns`. The rest is 0.
  void fillUnits(bool hasSigns, double share) {
    const std::array codes = {encode(element_, 0), unit(1), unit(hasSigns ? -1 : 1)};
    std::bernoulli_distribution isUnit(share);
    fillRows([&](int64_t first, int64_t length) {
      for (int64_t i = first; i < first + length; ++i)
        tensor_.setCode(i, codes[share == 1 || isUnit(random_) ? 1 + below(2) : 0]);
    });
  }

  /// They differ, or a wrong one could not show; but seldom, or the sums would grow.
  void fillScales() {
    for (int64_t i = 0; i < count_; ++i) tensor_.setCode(i, unit(below(8) == 0 ? 2 : 1));
  }

  /// Zeros, but for a few units in every row and in every column.
  void fillDiagonals(bool hasSigns) {
    if (count_ == 0) return;
    const int64_t columns = tensor_.shape.end()[-1], rows = tensor_.shape.end()[-2];
    std::vector<int64_t> order(std::max(rows, columns));
    std::iota(order.begin(), order.end(), 0);
    for (int64_t first = 0; first < count_; first += rows * columns) {
      for (int pass = 0; pass < 2; ++pass) {
        std::ranges::shuffle(order, random_);
        for (size_t i = 0; i < order.size(); ++i)
          tensor_.setCode(first + i % rows * columns + order[i] % columns,
                          unit(hasSigns && below(2) ? -1 : 1));
      }
    }
  }

  void fillLoopBounds(int64_t limit) {
    for (int64_t i = 0; i < count_; ++i) tensor_.setCode(i, encode(element_, below(limit + 1)));
  }

  /// The first and half of the others are near the limit, so that long loops run to their end.
  void fillLengths(int64_t limit) {
    fillIndices(limit);
    for (int64_t i = 0; i < count_; i += 2)
      tensor_.setCode(i, encode(element_, limit - below(limit / 16 + 2)));
  }

  /// Few repeat, until the range is used up.
  void fillIndices(int64_t limit) {
    constexpr int kOneStrayIn = 8, kOneRepeatIn = 16;
    std::unordered_set<int64_t> used;
    int64_t strays = 0;
    for (int64_t i = 0; i < count_; ++i) {
      if (limit == 0 || below(kOneStrayIn) == 0) {
        const int64_t distance = strays++ / 2;
        tensor_.setCode(i, strays % 2 == 1 ? -1 - distance : limit + distance);
        continue;
      }
      if (i > 0 && below(kOneRepeatIn) == 0) {
        tensor_.setCode(i, tensor_.code(below(i)));
        continue;
      }
      if (used.size() == limit) used.clear();
      int64_t index = below(limit);
      while (!used.insert(index).second) index = below(limit);
      tensor_.setCode(i, index);
    }
  }

 private:
  /// Calls `fillRow(first, length)`. Drawing large weights would take longer than multiplying them,
  /// so past a few million elements the rest is copied, in pieces from random places.
  template <typename FillRow>
  void fillRows(FillRow fillRow) {
    constexpr int64_t kMostDrawn = 1 << 23;
    const int64_t length = tensor_.shape.empty() ? 1 : tensor_.shape.back();
    int64_t drawn = 0;
    for (; drawn < std::min(count_, kMostDrawn); drawn += length) fillRow(drawn, length);
    if (drawn == count_) return;
    // Eight elements of any type fill whole bytes.
    constexpr int64_t kOctetsInPiece = 512;
    const int64_t bits = bitsOf(element_), end = count_ / 8;
    for (int64_t octet = drawn / 8; octet < end; octet += kOctetsInPiece)
      std::copy_n(&tensor_.bytes[below(drawn / 8 - kOctetsInPiece) * bits],
                  std::min(kOctetsInPiece, end - octet) * bits, &tensor_.bytes[octet * bits]);
  }

  uint64_t unit(double value) const {
    return encode(element_, isFloat(element_) || isSigned(element_) ? value : std::abs(value));
  }

  int64_t below(uint64_t limit) { return random_() % limit; }

  uint64_t anyCode() {
    return element_ == Element::Bool ? below(2) : random_() & formatOf(element_).codeMask();
  }

  uint64_t whole() {
    if (element_ == Element::F8E8M0FNU) return encode(element_, 1);
    return encode(element_, below(3) - 1);
  }

  double rowScale(int widest) {
    const int range = std::min(std::ilogb(maxValue(element_)), widest);
    return std::ldexp(1, below(2 * range + 1) - range);
  }

  uint64_t normal(double scale) {
    if (!isFloat(element_) && bitsOf(element_) <= 8) return anyCode();
    const double value = gaussian_(random_) * scale * (isFloat(element_) ? 1 : 100);
    // A lone number is most often an epsilon or a scale.
    const bool positive = tensor_.shape.empty() || (!isFloat(element_) && !isSigned(element_));
    return encode(element_, positive ? std::abs(value) : value);
  }

  uint64_t special() {
    const Format& format = formatOf(element_);
    const double sign = below(2) ? 1 : -1;
    const Format& other = formatOf(static_cast<Element>(below(static_cast<int>(Element::I64) + 1)));
    const double limit = maxValue(other.element), halfStep = std::ldexp(1, -1 - other.mantissaBits);
    const double tiniest = isFloat(element_) ? decode(element_, 1) : 1;
    const std::array values = {0.0, 1.0, double{INFINITY}, double{NAN}, maxValue(element_), tiniest,
                               std::ldexp(tiniest, format.mantissaBits), limit,
                               // Ties of another format: at its limit, near one, and at its zero.
                               limit + std::ldexp(halfStep, std::ilogb(limit)), 1 + halfStep,
                               1 + 3 * halfStep, std::ldexp(halfStep, 1 - other.bias)};
    const double value = sign * values[below(values.size())];
    if (std::isnan(value) && format.hasInfinity()) return anyCode() | (maxCode(element_) + 2);
    const bool saturate = std::abs(value) > maxValue(element_) && !format.hasInfinity();
    return encode(element_, value, {saturate});
  }

  /// One NaN can hide a whole row, so the rows take turns.
  void sprinkle(int64_t first, int64_t length) {
    enum Turn : uint8_t { Many, One, ManyModerate, Throughout, None, Turns };
    const int64_t turn = first / length % Turns;
    const uint64_t once = special();
    if (turn == One) tensor_.setCode(first + below(length), once);
    if (turn == One || turn == None) return;
    for (int64_t i = first; i < first + length; ++i) {
      const uint64_t code = turn == Throughout ? once : special();
      if (turn == ManyModerate && !(std::abs(decode(element_, code)) <= 0x1p17)) continue;
      if (turn == Throughout || below(2) == 0) tensor_.setCode(i, code);
    }
  }

  Tensor& tensor_;
  Element element_;
  int64_t count_;
  std::mt19937_64& random_;
  std::normal_distribution<double> gaussian_;
};

/// Makes every product exact, and its result small enough for bf16 to hold it.
void fillForProducts(Tensor& tensor, const FactorInput& input, bool hasSigns,
                     std::mt19937_64& random) {
  // Sums of 0 and 1 are then about 64, and sums of signs are that in a product of 4,096 terms.
  const double share = hasSigns ? 1 : std::min(0.5, 8 / std::sqrt(input.depth));
  Tensor read{input.element, tensor.shape, std::move(tensor.bytes)};
  if (!read.shape.empty())
    read.shape.back() = read.shape.back() * bitsOf(tensor.element) / bitsOf(read.element);
  Generator generator(read, random);
  if (input.isScale)
    generator.fillScales();
  else if (input.meetsProduct && read.shape.size() > 1)
    generator.fillDiagonals(hasSigns);
  else
    generator.fillUnits(hasSigns, share);
  tensor.bytes = std::move(read.bytes);
}

}  // namespace

std::string_view nameOf(Values values) {
  constexpr std::array kNames = {"normal",    "whole", "scaled", "special",
                                 "arbitrary", "signs", "sparse"};
  return kNames[static_cast<size_t>(values)];
}

void addRandomInputs(const Kernel& kernel, Values values, std::mt19937_64& random,
                     Arguments& arguments) {
  const std::map<std::string, Use> uses = findUses(kernel, arguments.sizes);
  const std::vector<Parameter> buffers = inputBuffers(kernel);
  const bool isForProducts = values == Values::Signs || values == Values::Sparse;
  const auto factors = findFactorInputs(kernel, arguments.sizes);
  // Products of products would overflow, and leave nothing to check.
  const int widestScale = 40 / std::max(countProducts(kernel), 1);
  const bool hasMatrix =
      std::ranges::any_of(buffers, [](const Parameter& b) { return b.type.rank() > 1; });
  for (const Parameter& buffer : buffers) {
    if (arguments.tensors.contains(buffer.name)) continue;
    const Element element = buffer.type.element;
    Tensor& tensor = arguments.tensors[buffer.name];
    tensor = Tensor::zeros(element, extentsOf(buffer.type.shape, arguments.sizes));
    Generator generator(tensor, random);
    const auto use = uses.find(buffer.name);
    if (use != uses.end() && use->second.isLoopBound)
      generator.fillLoopBounds(use->second.limit);
    else if (use != uses.end() && isInteger(element) && use->second.boundsMask)
      generator.fillLengths(std::min(use->second.limit, maxValue(element)));
    else if (use != uses.end() && isInteger(element))
      generator.fillIndices(std::min(use->second.limit, maxValue(element) + 1));
    else if (isForProducts && factors.contains(buffer.name))
      fillForProducts(tensor, factors.at(buffer.name), values == Values::Signs, random);
    else if (isForProducts && element == Element::Bool)
      generator.fill(Values::Arbitrary);
    else if (isForProducts)
      generator.fillUnits(/*hasSigns=*/true, 1);  // A scale of 0 would hide a row.
    else if (values == Values::Special && hasMatrix && buffer.type.rank() < 2)
      generator.fill(Values::Normal);  // A NaN among the weights would reach every row.
    else
      generator.fill(values, widestScale);
  }
}

}  // namespace stc
