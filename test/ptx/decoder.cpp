#include "test/ptx/decoder.h"

#include <algorithm>
#include <charconv>

namespace ptx {
namespace {

/// Takes the prefix and the number after it off the text.
std::optional<int> numberAfter(std::string_view prefix, std::string_view& text) {
  if (!text.starts_with(prefix)) return std::nullopt;
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin() + prefix.size(), text.end(), number);
  if (error != std::errc()) return std::nullopt;
  text = {end, text.end()};
  return number;
}

}  // namespace

Decoder::Decoder(const Statement& statement, RegisterFile& file, std::string_view target)
    : instruction{statement.line, statement.opcode},
      statement_(statement),
      file_(file),
      target_(target),
      unusedOperands_(ones(statement.operands.size())) {
  std::string_view rest = statement.opcode;
  for (size_t dot = 0; (dot = rest.rfind('.')) != std::string_view::npos;
       rest = rest.substr(0, dot))
    qualifiers_.insert(qualifiers_.begin(), rest.substr(dot + 1));
  name_ = rest;
  if (statement.guard) {
    require(statement.guard->kind == Operand::Register, "the guard is no register");
    instruction.guard = statement.guard->number;
    instruction.isGuardNegated = statement.guard->isNegated;
  }
}

void Decoder::needs(std::string_view target) const {
  std::string_view wanted = target, given = target_;
  const int least = *numberAfter("sm_", wanted), actual = numberAfter("sm_", given).value_or(0);
  if (wanted.empty() ? actual < least : target != target_) fail("it needs {}", target);
}

bool Decoder::take(std::string_view qualifier) { return !takeAny({qualifier}).empty(); }

void Decoder::expect(Names qualifiers) {
  for (const std::string_view qualifier : qualifiers) takeOne({qualifier});
}

std::string_view Decoder::takeAny(Names qualifiers) {
  const auto found = std::ranges::find_first_of(qualifiers_, qualifiers);
  if (found == qualifiers_.end()) return "";
  const std::string_view taken = *found;
  qualifiers_.erase(found);
  return taken;
}

std::string_view Decoder::takeOne(Names qualifiers) {
  const std::string_view taken = takeAny(qualifiers);
  if (taken.empty()) fail("it is known only with a qualifier such as .{}", *qualifiers.begin());
  return taken;
}

std::optional<int> Decoder::takeNumber(std::string_view prefix, std::string_view suffix) {
  for (const std::string_view qualifier : qualifiers_) {
    std::string_view rest = qualifier;
    if (const auto number = numberAfter(prefix, rest); number && rest == suffix) {
      take(qualifier);
      return number;
    }
  }
  return std::nullopt;
}

std::array<int, 3> Decoder::takeShape() {
  for (const std::string_view qualifier : qualifiers_) {
    std::string_view rest = qualifier;
    const auto m = numberAfter("m", rest), n = numberAfter("n", rest), k = numberAfter("k", rest);
    if (m && n && k && rest.empty()) {
      take(qualifier);
      return {*m, *n, *k};
    }
  }
  fail("it has no shape");
}

const Type& Decoder::takeType() {
  const auto found = std::ranges::find_if(qualifiers_, findType);
  require(found != qualifiers_.end(), "it has no known type");
  return typeNamed(takeAny({*found}));
}

bool Decoder::isFloat() const {
  const auto found = std::ranges::find_if(qualifiers_, findType);
  return found != qualifiers_.end() && typeNamed(*found).isFloat();
}

Space Decoder::takeSpace() {
  // A cluster is one block here.
  const std::string_view name = takeAny({"shared", "shared::cta", "shared::cluster", "global",
                                         "const", "param", "param::entry", "local"});
  if (name.empty()) return Space::Generic;
  if (name.starts_with("shared")) return Space::Shared;
  if (name.starts_with("param")) return Space::Parameter;
  return name == "local" ? Space::Local : Space::Global;
}

std::optional<Rounding> Decoder::takeRounding(std::string_view suffix) {
  constexpr std::array kNames = {"rn", "rz", "rm", "rp"};
  for (size_t i = 0; i < kNames.size(); ++i)
    if (take(kNames[i] + std::string(suffix))) return static_cast<Rounding>(i);
  return std::nullopt;
}

const Operand& Decoder::operand(size_t index) {
  require(index < operandCount(), "it has too few operands");
  unusedOperands_ &= ~(Word{1} << index);
  return statement_.operands[index];
}

int Decoder::registerOf(const Operand& operand) {
  require(!operand.isNegated, "a negated operand is not known");
  switch (operand.kind) {
    case Operand::Register: return instruction.accessed.emplace_back(operand.number);
    case Operand::Number: return constant(operand.number);
    case Operand::Symbol: {
      if (file_.addresses.contains(operand.name)) return constant(file_.addresses[operand.name]);
      const auto [place, isNew] = file_.specials.emplace(operand.name, file_.bits.size());
      if (isNew) file_.bits.push_back(64);
      return place->second;
    }
    default: fail("an operand is no register");
  }
}

int Decoder::constant(Word value) {
  const auto [place, isNew] = file_.constants.emplace(value, file_.bits.size());
  if (isNew) file_.bits.push_back(64);
  return place->second;
}

std::vector<int> Decoder::regs(size_t index) {
  const Operand& list = operand(index);
  if (list.kind != Operand::List) return {registerOf(list)};
  std::vector<int> numbers;
  for (const Operand& part : list.parts) numbers.push_back(registerOf(part));
  return numbers;
}

std::vector<int> Decoder::heldRegs(size_t index) {
  const size_t others = instruction.accessed.size();
  std::vector<int> numbers = regs(index);
  instruction.accessed.resize(others);
  return numbers;
}

Word Decoder::immediate(size_t index) {
  require(operand(index).kind == Operand::Number, "an operand is no constant");
  return operand(index).number;
}

Address Decoder::address(size_t index) {
  const Operand& address = operand(index);
  require(address.kind == Operand::Address, "an operand is no address");
  const int base = registerOf(address.parts[0]);
  return {base, bitsOf(base), address.number};
}

std::vector<int> Decoder::coordinates(size_t index) {
  std::vector<int> numbers;
  for (const Operand& part : std::span(operand(index).parts).subspan(1))
    numbers.push_back(registerOf(part));
  return numbers;
}

Instruction Decoder::finish() {
  if (!qualifiers_.empty()) fail("the qualifier .{} is not known", qualifiers_[0]);
  require(!unusedOperands_, "it has too many operands");
  return std::move(instruction);
}

bool decodeBy(const Opcodes& opcodes, Decoder& decoder) {
  const auto found = opcodes.find(decoder.name());
  if (found != opcodes.end()) found->second(decoder);
  return found != opcodes.end();
}

}  // namespace ptx
