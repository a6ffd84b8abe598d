// Reads the tile program of a `.tile` file.
#include <algorithm>
#include <bit>
#include <charconv>

#include <fmt/format.h>

#include "backend/tile/passes.h"
#include "backend/tile/text.h"
#include "backend/tile/verifier.h"
#include "ir/limits.h"
#include "ir/text.h"
#include "ir/text_constants.h"

namespace stc::tile {
namespace {

using namespace std::string_view_literals;

/// Bounds every count and offset, so that no product of two overflows unnoticed.
constexpr int kLargest = 1 << 20, kMostThreads = 1024, kMostStages = 16;

template <class Table, class Row>
const Row& rowNamed(TextScanner& in, const Table& table, std::string_view Row::* name,
                    std::string_view what) {
  std::vector<std::string_view> names;
  for (const Row& row : table) names.push_back(row.*name);
  return table[in.oneOf(names, what)];
}

class LaunchParser {
 public:
  LaunchParser(TextScanner& in, const Target& target, Launch& launch)
      : in_(in), target_(target), launch_(launch) {}

  void read() {
    launch_.threads = setting("threads", target_.waveSize, kMostThreads).value_or(0);
    if (!std::has_single_bit<unsigned>(launch_.threads))
      in_.expected("'threads=' and a power of two");
    launch_.residents = setting("residents", 1, kMostStages).value_or(0);
    if (in_.take("when")) launch_.when = in_.condition();
    if (in_.take("tier")) {
      launch_.tier = {inParentheses([&] { return in_.size(); })};
      launch_.tier->fewest = setting("fewest", 0, INT32_MAX).value_or(0);
      if (const auto most = setting("most", 0, INT32_MAX)) launch_.tier->most = *most;
    }
    in_.expect("{");
    while (in_.take("size")) {
      const std::string name(in_.symbolName());
      in_.expect("=");
      launch_.sizes.emplace_back(name, inParentheses([&] { return in_.size(); }));
      symbols_[name] = Expr::size(name);
    }
    while (!in_.take("reads")) readBuffer();
    launch_.bytesRead = readParenthesized();
    in_.expect("writes");
    launch_.bytesWritten = readParenthesized();
    do readDomain();
    while (!in_.take("}"));
  }

 private:
  int number(int lowest = 0, int highest = kLargest) {
    return static_cast<int>(in_.integer(lowest, highest));
  }

  std::optional<int> setting(std::string_view name, int lowest, int highest = kLargest) {
    if (!in_.take(name)) return std::nullopt;
    in_.expect("=");
    return number(lowest, highest);
  }

  template <class Read>
  std::invoke_result_t<Read> inParentheses(Read read) {
    in_.expect("(");
    auto result = read();
    in_.expect(")");
    return result;
  }

  Expr readExpr() {
    return in_.size([&](std::string_view name) {
      if (const auto digit = registerNamed(name); digit && domain_) return symbolOf(*digit);
      const auto found = symbols_.find(std::string(name));
      if (found == symbols_.end()) throw Error(fmt::format("{} is not defined here", name));
      return found->second;
    });
  }

  Expr readParenthesized() {
    return inParentheses([&] { return readExpr(); });
  }

  Element readElement() {
    const Element element = in_.element();
    if (isBlock(element)) throw Error("a tile program has no block types", in_.last());
    return element;
  }

  void readBuffer() {
    Buffer& buffer = launch_.buffers.emplace_back();
    buffer.role = static_cast<Buffer::Role>(in_.oneOf(kRoleNames, "kind of buffer"));
    in_.expect("@");
    buffer.name = in_.bufferName();
    in_.expect(":");
    buffer.type.element = readElement();
    if (in_.take("[")) in_.listUntil("]", [&] { buffer.type.shape.push_back(readExpr()); });
    buffer.isStrided = !buffer.type.shape.empty() && in_.take("strided");
    if (buffer.role != Buffer::Role::Constant) return;
    in_.expect("=");
    buffer.contents = std::make_shared<const Tensor>(ConstantText(in_).as(buffer.type));
  }

  Digits readRun() {
    const std::string name(in_.name("a digit, like lane:64 or r0:8"));
    const Location at = in_.last();
    const int weight = in_.take("/") ? number(1) : 1;
    in_.expect(":");
    const int count = number(2);
    const bool isField =
        std::has_single_bit<unsigned>(weight) && std::has_single_bit<unsigned>(count);
    const int64_t end = int64_t{weight} * count;
    if (const auto digit = registerNamed("$" + name); digit && digit->place < kLargest)
      return Digits::registers(digit->place, count);
    if (name == "offset" && end <= kLargest) return Digits::memory(weight, count);
    if (name == "lane" && isField && end <= target_.waveSize) return Digits::threads(weight, count);
    if (name == "wave" && isField && end <= launch_.threads / target_.waveSize)
      return Digits::threads(weight * target_.waveSize, count);
    throw Error("no register, thread or offset has these digits", at);
  }

  Digits readDigits() {
    Digits digits;
    in_.expect("[");
    for (int64_t count = 1; !in_.take("]");) {
      const Digits run = readRun();
      count *= run.count();
      if (count > INT32_MAX) throw Error("these digits count too far", in_.last());
      digits = run + digits;
    }
    return digits;
  }

  Layout readLayout() {
    Layout layout;
    do layout.push_back(readDigits());
    while (in_.sees("["));
    return layout;
  }

  void readShared() {
    in_.expect("#");
    const int next = static_cast<int>(domain_->shared.size());
    number(next, next);
    in_.expect(":");
    SharedBuffer buffer{readElement(), readLayout()};
    if (in_.take("swizzle=")) {
      in_.expect("(");
      for (int* field : {&buffer.swizzle.low, &buffer.swizzle.high, &buffer.swizzle.count}) {
        *field = number(1, kMostThreads);
        in_.expect(field == &buffer.swizzle.count ? ")" : ",");
      }
    }
    buffer.stages = setting("stages", 1, kMostStages).value_or(1);
    buffer.start = setting("start", 0).value_or(0);
    buffer.stride = setting("stride", 0).value_or(0);
    domain_->shared.push_back(std::move(buffer));
  }

  void readDomain() {
    in_.expect("domain");
    in_.expect("groups=");
    const auto sizes = symbols_;
    Domain domain{launch_.threads, readParenthesized()};
    if (in_.take("used=")) domain.isUsed = readParenthesized();
    domain.isSpecialized = in_.take("specialized");
    domain_ = &domain;
    symbols_["$thread"] = domain.thread();
    symbols_["$group"] = domain.group();
    in_.expect("{");
    while (in_.take("product")) domain.products.push_back(in_.quoted());
    while (in_.take("shared")) readShared();
    readOps(domain.body, 0);
    launch_.domains.push_back(std::move(domain));
    domain_ = nullptr;
    symbols_ = sizes;
    tiles_.clear();
  }

  struct Name {
    std::string_view text;
    Location location;
  };

  Name readName() { return {in_.valueName(), in_.last()}; }

  Tile define(const Name& name, TileType type) {
    const Tile tile = domain_->add(std::move(type));
    if (!tiles_.emplace(name.text, tile).second)
      throw Error(fmt::format("{} is already defined", name.text), name.location);
    return tile;
  }

  Tile readOperand() {
    const auto found = tiles_.find(in_.valueName());
    if (found == tiles_.end()) throw Error("this tile is not defined", in_.last());
    return found->second;
  }

  Expr readSymbol() {
    const std::string name(in_.symbolName());
    const Location at = in_.last();
    if (symbols_.contains(name) || registerNamed(name))
      throw Error(fmt::format("{} is already defined", name), at);
    in_.expect("<");
    const Expr extent = readParenthesized();
    if (extent == 1) throw Error("a symbol under 1 is just 0", at);
    return Expr::index(name, extent);
  }

  void readAccesses(Op& op) {
    if (in_.take("@")) {
      const auto found = std::ranges::find(launch_.buffers, in_.bufferName(), &Buffer::name);
      if (found == launch_.buffers.end()) throw Error("the launch has no such buffer", in_.last());
      in_.expect("[");
      op.global = {static_cast<int>(found - launch_.buffers.begin()), readExpr()};
      in_.expect("]");
    }
    while (in_.take("#")) {
      Access& access = op.shared.emplace_back();
      access.buffer = number();
      if (access.buffer >= domain_->shared.size())
        throw Error("the domain has no such shared buffer", in_.last());
      in_.expect("[");
      access.stage = readExpr();
      in_.expect(",");
      access.offset = readExpr();
      in_.expect("]");
    }
  }

  Instruction readInstruction() {
    const std::string spelling = in_.quoted();
    const Location at = in_.last();
    std::array<Element, 2> formats{};
    std::array<int, 2> shape{};
    for (Element& format : formats) format = (in_.expect(","), readElement());
    for (int& length : shape) length = (in_.expect(","), number(1));
    const auto instruction = instructionNamed(target_, spelling, formats, shape);
    if (!instruction) throw Error(fmt::format("{} has no such instruction", target_.name), at);
    return *instruction;
  }

  /// Returns the box's corner along it.
  Expr readAxis(TensorMap& map) {
    TensorMap::Axis& axis = map.axes.emplace_back();
    for (Expr* field : {&axis.extent, &axis.stride}) {
      *field = readExpr();
      in_.expect(",");
    }
    axis.box = number(1, TensorMap::kLongestSide);
    in_.expect(",");
    return readExpr();
  }

  uint64_t readCode() {
    const std::string_view word = in_.literal();
    uint64_t code = 0;
    if (!word.starts_with("0x") || word.size() == 2 || word.size() > 18 ||
        std::from_chars(word.begin() + 2, word.end(), code, 16).ptr != word.end())
      throw Error("expected a code of up to 64 bits, like 0x3f80", in_.last());
    return code;
  }

  void readAttribute(Op& op) {
    const auto is = [&](std::string_view name) { return in_.take(std::string(name) + "="); };
    // clang-format off
    if      (is("code"))        op.code = readCode();
    else if (is("stages"))      op.stages = number(1, op.kind == Kind::Loop ? kMostStages : 0);
    else if (is("ahead"))       op.ahead = number(1, kMostStages);
    else if (is("pending"))     op.pending = number(0, kMostStages);
    else if (is("arrivals"))    op.arrivals = number(1, kMostThreads);
    else if (is("format"))      op.format = readElement();
    else if (is("saturate"))    op.cast.saturate = in_.oneOf(std::array{"false"sv, "true"sv}, "truth value");
    else if (is("round"))       op.cast.rounding = static_cast<Rounding>(in_.oneOf(kRoundingNames, "rounding"));
    else if (is("repeats"))     op.repeats = static_cast<Repeats>(in_.oneOf(kRepeatsNames, "rule for repeats"));
    else if (is("instruction")) op.instruction = inParentheses([&] { return readInstruction(); });
    else if (is("axis"))        op.corner.push_back(inParentheses([&] { return readAxis(op.map); }));
    else                        op.flags |= 1U << in_.oneOf(kFlagNames, "attribute");
    // clang-format on
  }

  void readInputs(Op& op) {
    if (op.kind == Kind::Map || op.kind == Kind::Reduce)
      op.scalar = rowNamed(in_, allOps(), &OpInfo::name, "scalar op").kind;
    readAccesses(op);
    if (in_.take("(")) in_.listUntil(")", [&] { op.operands.push_back(readOperand()); });
    if (in_.take("at")) op.expr = readParenthesized();
    if (in_.take("along")) op.along = readDigits();
    for (bool more = in_.take("as"); more; more = in_.take(",")) op.layouts.push_back(readLayout());
    if (in_.take("if")) {
      in_.expect("(");
      in_.listUntil(")", [&] { op.guard.push_back(readExpr()); });
    }
    if (in_.take("{")) in_.listUntil("}", [&] { readAttribute(op); });
  }

  Op readOp(int depth) {
    Op op{};
    std::vector<Name> names;
    if (in_.sees("%") || in_.sees("$")) {
      do {
        if (in_.sees("%"))
          names.push_back(readName());
        else
          op.symbols.push_back(readSymbol());
      } while (in_.take(","));
      in_.expect("=");
    }
    op.kind = rowNamed(in_, allKinds(), &KindInfo::name, "tile op").kind;
    op.location = in_.last();
    readInputs(op);
    for (const Name& name : names) {
      in_.expect(op.results.empty() ? ":" : ",");
      op.results.push_back(define(name, {readElement(), readDigits() | Digits()}));
    }
    const bool definesIndices = op.kind == Kind::Let || op.kind == Kind::Index;
    for (const Expr& symbol : op.symbols) {
      const std::string& name = symbol.asAtom()->name;
      domain_->symbols[name] = definesIndices ? domain_->digitsOf(op, target_.waveSize) : Digits();
      symbols_[name] = symbol;
    }
    if (op.hasBody()) readBody(op, depth + 1);
    return op;
  }

  void readBody(Op& loop, int depth) {
    if (depth > 4 * kMaxNesting) throw Error("loops nest too deep", loop.location);
    in_.expect("do");
    in_.expect("(");
    for (const Tile result : loop.results) {
      if (!loop.arguments.empty()) in_.expect(",");
      loop.arguments.push_back(define(readName(), (*domain_)[result]));
    }
    in_.expect(")");
    in_.expect("{");
    readOps(loop.body, depth);
  }

  void readOps(std::vector<Op>& ops, int depth) {
    while (!in_.take("}")) ops.push_back(readOp(depth));
  }

  TextScanner& in_;
  const Target& target_;
  Launch& launch_;
  Domain* domain_ = nullptr;
  std::unordered_map<std::string, Expr> symbols_;
  std::unordered_map<std::string_view, Tile> tiles_;
};

Program readHeader(TextScanner& in) {
  for (const std::string_view token : {"tiles", "{", "target="}) in.expect(token);
  Program program{&rowNamed(in, allTargets(), &Target::name, "target")};
  for (const std::string_view token : {",", "after="}) in.expect(token);
  if (!in.take("plan"))
    program.passesRun = &rowNamed(in, allPasses(), &Pass::name, "pass") - allPasses().data() + 1;
  in.expect("}");
  return program;
}

}  // namespace

size_t startOfProgram(std::string_view text) { return text.find("\ntiles {"); }

Program parseProgram(const SourceFile& source) try {
  // Blank lines in place of the IR keep the locations right.
  const size_t start = startOfProgram(source.text);
  const std::string text =
      std::string(std::count(source.text.begin(), source.text.begin() + start, '\n'), '\n') +
      source.text.substr(start);
  TextScanner in(text);
  Program program = readHeader(in);
  do {
    in.expect("kernel");
    Program::Kernel& kernel = program.kernels.emplace_back();
    kernel.name = in.name("the kernel's name");
    while (in.take("launch"))
      LaunchParser(in, *program.target, kernel.launches.emplace_back()).read();
  } while (!in.atEnd());
  verify(program);
  return program;
} catch (const Error& error) {
  throw ParseError(error);
}

}  // namespace stc::tile
