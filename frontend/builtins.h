// The functions and the names that the language itself provides.
#pragma once

#include <span>

#include "frontend/emitter.h"

namespace stc::frontend {

/// One object for each parameter; None for one that was left out.
using Arguments = std::span<const Object>;

struct Builtin {
  std::string_view name;
  /// A name that ends in `?` may be left out.
  std::vector<std::string_view> parameters;
  Object (*apply)(Emitter& out, OpKind op, Arguments arguments);
  /// For the functions that serve several ops.
  OpKind op = OpKind::Add;
};

std::span<const Builtin> allBuiltins();
const Builtin* builtinNamed(std::string_view name);

/// The types, `true`, `inf`, and words such as `rceil`.
const std::map<std::string_view, Object>& predefinedNames();
/// The same, with `fp8` as the options define it.
std::optional<Object> predefined(std::string_view name, const FrontendOptions& options);

// pointwise.cpp
Object pointwise(Emitter& out, OpKind op, Arguments operands);
Object ceilDivide(Emitter& out, OpKind op, Arguments operands);

// matmul.cpp
Object matMul(Emitter& out, const Object& a, const Object& b);

// attend.cpp
Object attend(Emitter& out, OpKind op, Arguments arguments);

// casts.cpp
std::vector<std::string_view> castParameters(Element element);
Object cast(Emitter& out, Element element, Arguments arguments);
Object bitcast(Emitter& out, OpKind op, Arguments arguments);
Object blockPart(Emitter& out, OpKind op, Arguments arguments);

// stochastic_rounding.cpp
/// An f32 tensor whose values the cast to `element` keeps, unless they are too large.
ValueId roundedByNoise(Emitter& out, Element element, const Object& x, const Object& noise);

// from_blocks.cpp
Object fromBlocks(Emitter& out, OpKind op, Arguments arguments);

// movement.cpp
Object reshape(Emitter& out, OpKind op, Arguments arguments);
Object transpose(Emitter& out, OpKind op, Arguments arguments);
Object broadcast(Emitter& out, OpKind op, Arguments arguments);
Object concat(Emitter& out, OpKind op, Arguments arguments);
Object pad(Emitter& out, OpKind op, Arguments arguments);

// indexing.cpp
Error splitsBlocks(const Type& type, Location location);
Object isInside(Emitter& out, const Object& index, const Object& length);
ValueId gathered(Emitter& out, ValueId source, ValueId indices, int axis);
/// `values` with the element type and the shape of the part that it replaces.
ValueId replacementFor(Emitter& out, const Object& values, const Type& part);
Object gather(Emitter& out, OpKind op, Arguments arguments);
Object scatter(Emitter& out, OpKind op, Arguments arguments);
Object scatterAdd(Emitter& out, OpKind op, Arguments arguments);
Object takeAlongAxis(Emitter& out, OpKind op, Arguments arguments);

// reductions.cpp
Object reduce(Emitter& out, OpKind op, Arguments arguments);
Object cumSum(Emitter& out, OpKind op, Arguments arguments);
Object topK(Emitter& out, OpKind op, Arguments arguments);

}  // namespace stc::frontend
