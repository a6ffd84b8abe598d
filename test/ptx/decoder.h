// From a statement to an instruction. Each opcode's function takes the qualifiers and the operands
// that it knows, and any that is left over is a fault.
#pragma once

#include <initializer_list>
#include <utility>

#include "test/ptx/machine.h"

namespace ptx {

/// An entry's registers: those of its text, and then one for each constant and special register.
struct RegisterFile {
  std::vector<int> bits;
  std::map<Word, int> constants;
  std::map<std::string_view, int> specials;
  /// Of the variables.
  std::map<std::string_view, Word> addresses;
};

struct Address {
  int base, bits;
  Word offset;

  Word in(Warp& warp, int lane) const { return (warp[base][lane] + offset) & ones(bits); }
};

class Decoder {
 public:
  using Names = std::initializer_list<std::string_view>;

  Decoder(const Statement& statement, RegisterFile& file, std::string_view target);

  std::string_view name() const { return name_; }
  /// Fails unless the target is at least this one, or with an `a` just this one.
  void needs(std::string_view target) const;

  bool take(std::string_view qualifier);
  void expect(Names qualifiers);
  /// The first of the statement's qualifiers that is among these, or an empty one.
  std::string_view takeAny(Names qualifiers);
  /// The same, but there must be one.
  std::string_view takeOne(Names qualifiers);
  /// The number in a qualifier such as `x4`.
  std::optional<int> takeNumber(std::string_view prefix, std::string_view suffix = "");
  /// M, N and K.
  std::array<int, 3> takeShape();
  const Type& takeType();
  /// Whether the next type is a float.
  bool isFloat() const;
  Space takeSpace();
  std::optional<Rounding> takeRounding(std::string_view suffix = "");

  size_t operandCount() const { return statement_.operands.size(); }
  const Operand& operand(size_t index);
  int reg(size_t index) { return registerOf(operand(index)); }
  /// Those of a list, or the only one.
  std::vector<int> regs(size_t index);
  /// The same, for an instruction that itself checks whether they are free.
  std::vector<int> heldRegs(size_t index);
  Word immediate(size_t index);
  Address address(size_t index);
  std::vector<int> coordinates(size_t index);
  int constant(Word value);
  int bitsOf(int number) const { return file_.bits[number]; }

  /// All the warp's lanes execute it together.
  void aligned() { instruction.members = constant(kAllLanes); }

  /// The first operand gets a function of the next N, in each lane.
  template <size_t N, class Function>
  void lanewise(Function function) {
    const int result = reg(0);
    const Word mask = ones(bitsOf(result));
    std::array<int, N> sources{};
    for (size_t i = 0; i < N; ++i) sources[i] = reg(i + 1);
    instruction.run = [=](Warp& warp, Lanes lanes) {
      [&]<size_t... I>(std::index_sequence<I...>) {
        const std::array<const Word*, N> from = {warp[sources[I]].data()...};
        Word* to = warp[result].data();
        forLanes(lanes, [&](int lane) { to[lane] = function(from[I][lane]...) & mask; });
      }(std::make_index_sequence<N>());
    };
  }

  template <class Function>
  void eachLane(Function function) {
    instruction.run = [=](Warp& warp, Lanes lanes) {
      forLanes(lanes, [&](int lane) { function(warp, lane); });
    };
  }

  Instruction finish();

  Instruction instruction;

 private:
  int registerOf(const Operand& operand);

  const Statement& statement_;
  RegisterFile& file_;
  std::string_view target_, name_;
  std::vector<std::string_view> qualifiers_;
  Word unusedOperands_;
};

using Opcodes = std::map<std::string_view, void (*)(Decoder&)>;
/// False if the table lacks the opcode.
bool decodeBy(const Opcodes& opcodes, Decoder& decoder);

// Each decodes the opcodes of its part of the ISA, and returns false for any other.
bool decodeFloat(Decoder& decoder);
bool decodeInteger(Decoder& decoder);
bool decodeMovement(Decoder& decoder);
bool decodeBulkCopy(Decoder& decoder);
bool decodeSynchronization(Decoder& decoder);
bool decodeMma(Decoder& decoder);
bool decodeTcgen05(Decoder& decoder);

}  // namespace ptx
