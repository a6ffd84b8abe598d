// A domain as one of its threads sees it: a list of LLVM values for each tile, and of expressions
// for each symbol, with one entry for each register.
#pragma once

#include "backend/emit/memory.h"
#include "backend/emit/scalar/conversions.h"
#include "backend/tile/program.h"

namespace stc::tile {

/// What the domains of a launch share.
struct Arguments {
  /// For each buffer. A scalar's `base` is its code.
  std::vector<Memory::Region> buffers;
  SizeArguments sizes;
  std::vector<std::pair<MappedBuffer, llvm::Value*>> maps;
  llvm::Value* shared = nullptr;
};

class Thread {
 public:
  Thread(Emitter& emitter, Chip& chip, const Launch& launch, const Arguments& arguments,
         const Domain& domain, llvm::Value* group);

  Emitter& emit;
  Chip& chip;
  const Launch& launch;
  const Arguments& arguments;
  const Domain& domain;
  Indices indices;
  Arithmetic arithmetic;
  Conversions conversions;
  /// For a load or a dot: its result as the instructions gave it, several elements to a value.
  std::unordered_map<Tile, Values> whole;

  enum class Role : uint8_t { Any, Producer, Consumer };
  Role role = Role::Any;
  /// Until they part, a producer's threads repeat what the first of the others do.
  Guard isNoProducer;

  // All of these go through the register digits of `over`, the lowest fastest.
  Values read(Tile tile, const Digits& over) const;
  void define(Tile tile, ValueList values, const Digits& over);
  std::vector<Expr> each(const Expr& expr, const Digits& over) const;
  std::vector<Guard> each(const Guard& guard, const Digits& over) const;
  void define(const Expr& symbol, std::vector<Expr> values);

  /// In a scalar register.
  llvm::Value* waveNumber();

  /// The digits of the op's first result, or else of what it defines or stores.
  Digits digitsOf(const Op& op) const;
  /// Defines that result, in the order of those digits.
  void finish(const Op& op, ValueList values) { define(op.results[0], values, digitsOf(op)); }

 private:
  /// Its number among all the launch's threads.
  Expr number_;
  std::vector<Values> tiles_;
  std::unordered_map<std::string, std::vector<Expr>> symbols_;
};

}  // namespace stc::tile
