// Builds one kernel's IR on behalf of the operation of the source that is being checked.
#pragma once

#include <map>
#include <string>

#include "frontend/budget.h"
#include "frontend/frontend.h"
#include "frontend/object.h"
#include "frontend/requirements.h"
#include "frontend/sources.h"
#include "ir/builder.h"

namespace stc::frontend {

/// What the kernels of one file share.
struct Session {
  const FrontendOptions& options;
  Reporter& reporter;
  Sources sources;
  Budget budget{reporter};
  /// By path and key.
  std::map<std::pair<std::string, std::string_view>, std::shared_ptr<const Tensor>> loaded;
  /// A const list is stored once for each type, however often it is used.
  std::map<std::pair<ListPtr, Element>, std::shared_ptr<const Tensor>> literals;
};

/// What an f32 value from `from_blocks` is the product of. Both have its shape.
struct ScaledParts {
  ValueId elements, scales;
  /// For each axis, the length of the runs that share a scale. The last run may be short.
  Shape block;
};

class Emitter {
 public:
  Emitter(Session& session, Kernel& kernel)
      : session(session), builder_(kernel), requirements_(kernel.requirements) {}

  Session& session;
  /// The operator or function that the user wrote: messages name it, and new ops get its place.
  Spelling operation;
  /// The program's own call, while a fn from another file runs.
  Location callSite;
  /// Inside a `fused fn` under strict.
  bool fused = false;
  /// Kept for `@`, which multiplies the elements as they are.
  std::map<ValueId, ScaledParts> scaled;

  const Kernel& kernel() const { return builder_.kernel(); }
  const Type& typeOf(ValueId id) const { return builder_.typeOf(id); }
  const Shape& shapeOf(ValueId id) const { return builder_.typeOf(id).shape; }
  Element elementOf(ValueId id) const { return builder_.typeOf(id).element; }
  int rankOf(ValueId id) const { return builder_.typeOf(id).rank(); }
  /// For a message: `bf16[M, 8]`, `the number 3`, `a list`.
  std::string describe(const Object& object) const;

  /// Marks the op as fused where that matters, and requires whole blocks of its result.
  std::vector<ValueId> append(OpKind kind, std::vector<ValueId> operands,
                              Attributes attributes = {});
  ValueId emit(OpKind kind, std::vector<ValueId> operands, Attributes attributes = {});
  ValueId scalar(Element element, uint64_t code);
  /// These three return `value` itself where they would change nothing.
  ValueId widen(ValueId value, Element element);
  ValueId reshape(ValueId value, Shape shape);
  ValueId broadcast(ValueId value, Shape shape);
  std::vector<ValueId> beginLoop(ValueId begin, ValueId end, const std::vector<ValueId>& initial);
  std::vector<ValueId> endLoop(std::vector<ValueId> next);

  /// Each throws Error with the message if the constraint can never hold, and has it checked before
  /// launch if it may not.
  void requireAtMost(const Expr& a, const Expr& b, const std::string& message, Location at = {});
  void requireMultiple(const Expr& size, const Expr& divisor, const std::string& message);
  void requireWholeBlocks(Element element, const Expr& length);
  /// Returns false if they can never be equal, for the caller has more to say then.
  bool mayRequireEqual(const Expr& a, const Expr& b, const std::string& message);

  /// An error at the operation.
  Error error(std::string message, std::string fix = {}) const;

 private:
  /// IR has places in one file only.
  Location placeInProgram() const;
  std::string withLine(const std::string& message) const;

  Builder builder_;
  Requirements requirements_;
};

/// An error at the place where the user wrote `object`.
inline Error errorAt(const Object& object, std::string message, std::string fix = {}) {
  return Error(std::move(message), object.source.location, std::move(fix));
}

}  // namespace stc::frontend
