#include "backend/codegen/evaluator.h"

#include <unordered_set>

#include "backend/codegen/reductions.h"
#include "backend/schedule/access.h"
#include "backend/schedule/closed_form.h"
#include "ir/limits.h"

namespace stc {
namespace {

/// How much a thread loads before it starts to compute: 64 registers.
constexpr int kMostEarlyLoadBits = 64 * 32;

}  // namespace

Evaluator::Evaluator(LaunchContext& context, const Domain& domain)
    : context(context),
      kernel(context.schedule.kernel),
      domain(domain),
      emit(context.emit),
      scopes(emit, context.sizes),
      memory(context, scopes),
      arithmetic(emit, context.chip),
      conversions_(emit, context.chip) {
  thread = scopes.coordinate(scopes.in(scopes.root(), [&] { return context.chip.threadId(); }),
                             context.launch.threads);
}

void Evaluator::remember(ValueId value, const Index& index, llvm::Value* element) {
  scopes.current().elements[value][index] = element;
}

Scope* Evaluator::holderOf(ValueId value, const Index& index) const {
  for (Scope* scope = &scopes.current(); scope; scope = scope->parent)
    if (const auto known = scope->elements.find(value);
        known != scope->elements.end() && known->second.contains(index))
      return scope;
  return nullptr;
}

llvm::Value* Evaluator::recall(ValueId value, const Index& index) const {
  Scope* scope = holderOf(value, index);
  return scope ? scope->elements[value][index] : nullptr;
}

Values Evaluator::evaluate(ValueId value, const std::vector<Index>& indices) {
  if (const auto code = kernel.scalarCode(value))
    return Values(indices.size(), emit.constant(kernel.typeOf(value).element, *code));
  std::vector<Index> missing;
  std::unordered_set<Index, IndexHash> asked;
  for (const Index& index : indices)
    if (!recall(value, index) && asked.insert(index).second) missing.push_back(index);
  if (!missing.empty()) {
    scopes.in(scopeFor(value, missing), [&] {
      const Values elements = compute(value, missing);
      for (size_t i = 0; i < missing.size(); ++i) remember(value, missing[i], elements[i]);
      return true;
    });
  }
  Values elements;
  for (const Index& index : indices) elements.push_back(recall(value, index));
  return elements;
}

std::optional<size_t> Evaluator::bufferOf(ValueId value) const {
  const auto stored = context.schedule.inMemory.find(value);
  const auto defines = [&](const Store& store) { return store.defines && store.value == value; };
  if (stored == context.schedule.inMemory.end() || std::ranges::any_of(domain.stores, defines))
    return std::nullopt;
  return stored->second;
}

Scope& Evaluator::scopeFor(ValueId value, const std::vector<Index>& indices) {
  Scope* scope = &scopes.root();
  for (const Index& index : indices) scope = &Scopes::inner(*scope, scopes.scopeOf(index));
  if (bufferOf(value)) {
    earlyLoadBits_ += indices.size() * bitsOf(kernel.typeOf(value).element);
    if (earlyLoadBits_ <= kMostEarlyLoadBits) return *scope;
  }
  if (const auto loop = context.loops.loopOf(value); loop && openLoops_.contains(*loop))
    scope = &Scopes::inner(*scope, openLoops_.at(*loop)->loop.body());
  return *scope->body;
}

Values Evaluator::compute(ValueId value, const std::vector<Index>& indices) {
  if (const auto buffer = bufferOf(value)) return load(value, *buffer, indices);
  const Op& op = kernel.definerOf(value);
  const Element element = kernel.typeOf(value).element;
  if (op.kind == OpKind::For)
    return loopValue(kernel.values[indexOf(value)].definer, value, indices);
  ensure(op.kind != OpKind::MatMul, "an epilogue reads only the sums that its thread has");
  if (op.kind == OpKind::Size) return {scopes.emit(op.attributes->size, emit.getInt64Ty())};
  if (op.kind == OpKind::Iota) {
    Values positions;
    for (const Index& index : indices)
      positions.push_back(scopes.emit(index[0], emit.typeOf(element)));
    return positions;
  }
  if (op.kind == OpKind::Bitcast) return bitcast(op, indices);
  if (isGather(op)) return gather(op, indices);
  if (op.info().opClass == OpClass::Movement) return move(op, indices);
  if (op.info().opClass == OpClass::Reduction) return reduce(*this, op, indices);
  return pointwise(op, indices);
}

Values Evaluator::pointwise(const Op& op, const std::vector<Index>& indices) {
  const Element element = kernel.typeOf(op.result()).element;
  const Op& source = kernel.definerOf(op.operands[0]);
  const bool decodesToBf16 = op.kind == OpKind::Convert && element == Element::BF16 &&
                             source.kind == OpKind::Decode && !bufferOf(op.operands[0]);
  const std::vector<Values> operands = operandsOf(decodesToBf16 ? source : op, indices);
  const ValueList scales = operands.size() > 1 ? ValueList(operands[1]) : ValueList();
  if (decodesToBf16)
    return conversions_.decodeToBf16(source.attributes->formats[0], operands[0], scales,
                                     context.facts[op.operands[0]]);
  if (op.kind == OpKind::Div)
    return arithmetic.divideFloats(operands[0], operands[1],
                                   context.facts.ignoresTiny(op.result()));

  const Element from = kernel.typeOf(op.operands[op.kind == OpKind::Where]).element;
  const Attributes& attributes = *op.attributes;
  switch (op.kind) {
    case OpKind::Convert:
      return conversions_.convert(from, element, operands[0], context.facts[op.operands[0]]);
    case OpKind::Decode: return conversions_.decode(attributes.formats[0], operands[0], scales);
    case OpKind::Encode:
      return conversions_.encode(from, attributes.formats[0], attributes.cast, operands[0], scales,
                                 context.facts[op.operands[0]]);
    default: return arithmetic.apply(op.kind, from, operands, attributes.storage.has_value());
  }
}

Values Evaluator::load(ValueId value, size_t number, const std::vector<Index>& indices) {
  const Buffer& buffer = context.schedule.buffers[number];
  const Element element = kernel.typeOf(value).element;
  std::vector<Expr> offsets;
  for (const Index& index : indices) offsets.push_back(buffer.offsetOf(index));
  if (!buffer.contents || !std::ranges::all_of(offsets, [](const Expr& offset) {
        return offset.constant().has_value();
      }))
    return memory.load(number, element, offsets);
  Values immediates;
  for (const Expr& offset : offsets)
    immediates.push_back(emit.constant(element, buffer.contents->code(offset.offset())));
  return immediates;
}

std::vector<Values> Evaluator::operandsOf(const Op& op, const std::vector<Index>& indices) {
  std::vector<Values> operands;
  for (const ValueId operand : op.operands) {
    std::vector<Index> own;
    for (const Index& index : indices)
      own.push_back(broadcastIndex(index, kernel.typeOf(operand).shape));
    operands.push_back(evaluate(operand, own));
  }
  return operands;
}

Values Evaluator::move(const Op& op, const std::vector<Index>& indices) {
  std::vector<std::vector<Read>> reads;
  std::map<ValueId, std::vector<Index>> wanted;
  for (const Index& index : indices) {
    // The scheduler's indices can prove more than a thread's, and what it ruled out may not exist.
    std::erase_if(reads.emplace_back(readsOf(kernel, op, index, scopes.space)),
                  [&](const Read& read) { return !domain.values.contains(read.value); });
    for (const Read& read : reads.back()) wanted[read.value].push_back(read.index);
  }
  std::map<ValueId, Values> found;
  for (const auto& [operand, own] : wanted) found[operand] = evaluate(operand, own);

  std::map<ValueId, size_t> taken;
  Values elements;
  for (const std::vector<Read>& choices : reads) {
    llvm::Value* element = nullptr;
    for (const Read& read : choices) {
      llvm::Value* choice = found[read.value][taken[read.value]++];
      element = element ? emit.CreateSelect(scopes.emit(read.guard), choice, element) : choice;
    }
    elements.push_back(element ? element : emit.constant(kernel.typeOf(op.result()).element, 0));
  }
  return elements;
}

Values Evaluator::bitcast(const Op& op, const std::vector<Index>& indices) {
  const int from = bitsOf(kernel.typeOf(op.operands[0]).element),
            to = bitsOf(op.attributes->element);
  std::vector<Index> wanted;
  std::vector<size_t> starts = {0};
  for (const Index& index : indices) {
    for (Read& read : readsOf(kernel, op, index, scopes.space))
      wanted.push_back(std::move(read.index));
    starts.push_back(wanted.size());
  }
  const Values fields = mapEach(evaluate(op.operands[0], wanted), [&](llvm::Value* element) {
    return emit.CreateZExt(emit.asBits(element), emit.getIntNTy(from));
  });
  Values elements;
  for (size_t i = 0; i < indices.size(); ++i) {
    const ValueList own = window(fields, starts[i], starts[i + 1] - starts[i]);
    const Expr shift = from == to ? 0 : floorMod(indices[i].back() * to, from);
    llvm::Value* bits = nullptr;
    if (shift.constant()) {
      bits = from == to ? own[0] : emit.extractBits(own, shift.offset(), to);
    } else {
      llvm::Value* all = emit.extractBits(own, 0, llvm::alignTo(own.size() * from, 32));
      bits = emit.CreateTrunc(emit.CreateLShr(all, scopes.emit(shift, all->getType())),
                              emit.getIntNTy(to));
    }
    elements.push_back(emit.CreateBitCast(bits, emit.typeOf(op.attributes->element)));
  }
  return elements;
}

std::vector<Evaluator::Position> Evaluator::positionsOf(const Op& op,
                                                        const std::vector<Index>& indices) {
  const Expr extent = kernel.typeOf(op.operands[0]).shape[op.attributes->axis()];
  std::vector<Index> sources;
  for (const Index& index : indices) sources.push_back(indicesIndex(kernel, op, index));
  const Values found = evaluate(op.operands[1], sources);

  std::vector<Position> positions;
  for (size_t i = 0; i < found.size(); ++i)
    positions.push_back(positionOf(op.operands[1], sources[i], found[i], extent));
  return positions;
}

Evaluator::Position Evaluator::positionOf(ValueId indices, const Index& source, llvm::Value* found,
                                          const Expr& extent) {
  const auto widened = [&] {
    return emit.CreateIntCast(found, emit.getInt64Ty(), isSigned(kernel.typeOf(indices).element));
  };
  std::optional<Expr> known = closedForm(kernel, indices, source);
  if (!known && llvm::isa<llvm::ConstantInt>(found))
    known = std::clamp<int64_t>(llvm::cast<llvm::ConstantInt>(widened())->getSExtValue(), -1,
                                kMaxElements);
  if (known) {
    const auto [position, inside] = scopes.space.clamp(*known, extent, /*mayBeEmpty=*/true);
    return {position, inside};
  }
  // One symbol for each index that was read, so that the elements of a gathered row stay adjacent.
  Scope& scope = *holderOf(indices, source)->body;
  Index key = source;
  key.push_back(extent);
  const auto [entry, isNew] = positions_[{&scope, indices}].try_emplace(key);
  if (!isNew) return entry->second;
  return entry->second = scopes.in(scope, [&] {
    const Expr symbol = scopes.space.gathered(extent, source),
               isValid = scopes.space.gathered(2, source);
    llvm::Value *wide = widened(),
                *inRange = emit.CreateICmpULT(wide, scopes.emit(extent, emit.getInt64Ty()));
    scopes.bind(isValid, inRange);
    scopes.bind(symbol, emit.CreateSelect(inRange, wide, emit.getInt64(0)));
    return Position{symbol, {isValid - 1}};
  });
}

Values Evaluator::gather(const Op& op, const std::vector<Index>& indices) {
  const std::vector<Position> positions = positionsOf(op, indices);
  std::vector<Index> sources;
  for (size_t i = 0; i < indices.size(); ++i)
    sources.push_back(gatheredIndex(kernel, op, indices[i], positions[i].symbol));
  Values elements = evaluate(op.operands[0], sources);
  for (size_t i = 0; i < elements.size(); ++i)
    if (llvm::Value* isValid = scopes.emit(positions[i].isValid))
      elements[i] = emit.CreateSelect(isValid, elements[i],
                                      llvm::Constant::getNullValue(elements[i]->getType()));
  return elements;
}

Values Evaluator::loopValue(OpId id, ValueId value, const std::vector<Index>& indices) {
  if (const auto serial = context.loopIndices.find(value); serial != context.loopIndices.end())
    return {serial->second};
  if (value == kernel[id].body.arguments[0]) return {openLoops_.at(id)->loop.counter()};
  const auto [slot, isResult] = carriedSlot(kernel[id], value);
  if (isResult) return runLoop(id, slot, indices);

  OpenLoop& open = *openLoops_.at(id);
  ensure(&scopes.current() == &open.loop.body(),
         "a carried element is the same one in every iteration");
  Values elements;
  for (const Index& index : indices) {
    open.carried.emplace_back(slot, index);
    elements.push_back(open.loop.carry(emit.typeOf(kernel.typeOf(value).element)));
  }
  return elements;
}

Values Evaluator::runLoop(OpId id, size_t slot, const std::vector<Index>& indices) {
  const Op& op = kernel[id];
  llvm::Value *begin = evaluate(op.operands[0], {{}})[0], *end = evaluate(op.operands[1], {{}})[0];
  OpenLoop open{{scopes, begin, end}, {}};
  openLoops_[id] = &open;
  const Values results = evaluate(op.body.arguments[slot + 1], indices);

  // Computing the next value of one element may ask for others, which are then carried too.
  Values initial, next, carried;
  while (next.size() < open.carried.size()) {
    const size_t own = open.carried[next.size()].first;
    std::vector<Index> batch;
    for (size_t i = next.size(); i < open.carried.size() && open.carried[i].first == own; ++i)
      batch.push_back(open.carried[i].second);
    append(carried, evaluate(op.body.arguments[own + 1], batch));
    append(initial, evaluate(op.operands[own + 2], batch));
    append(next, evaluate(yieldOf(kernel, op).operands[own], batch));
  }
  open.loop.finish(initial, next);
  openLoops_.erase(id);
  for (size_t i = 0; i < carried.size(); ++i)
    remember(op.results[open.carried[i].first], open.carried[i].second, carried[i]);
  return results;
}

}  // namespace stc
