#include "backend/codegen/memory.h"

#include <bit>
#include <numeric>

namespace stc {
namespace {

constexpr int64_t kWidestAccess = 16;

/// The part of an offset that is not constant.
Expr baseOf(const Expr& offset) { return offset - offset.offset(); }

int64_t floorTo(int64_t value, int64_t unit) { return value - (value % unit + unit) % unit; }

/// Numbers keys in order of first appearance, which keeps the code the same from run to run.
template <class Key, class Hash = std::hash<Key>>
std::vector<std::vector<size_t>> groupBy(size_t count, llvm::function_ref<Key(size_t)> keyOf) {
  std::unordered_map<Key, size_t, Hash> numbers;
  std::vector<std::vector<size_t>> groups;
  for (size_t i = 0; i < count; ++i) {
    const auto [entry, isNew] = numbers.try_emplace(keyOf(i), groups.size());
    if (isNew) groups.emplace_back();
    groups[entry->second].push_back(i);
  }
  return groups;
}

}  // namespace

llvm::Type* Memory::spanType(int64_t bytes) {
  if (bytes <= 4) return emit_.getIntNTy(bytes * 8);
  return llvm::FixedVectorType::get(emit_.getInt32Ty(), bytes / 4);
}

llvm::Value* Memory::loadSpan(size_t buffer, llvm::Value* address, int64_t bytes) {
  llvm::LoadInst* load = emit_.CreateAlignedLoad(spanType(bytes), address, llvm::Align(bytes));
  if (!context_.launch.writes.contains(buffer))
    load->setMetadata(llvm::LLVMContext::MD_invariant_load,
                      llvm::MDNode::get(emit_.getContext(), {}));
  return load;
}

/// Indices are always in range, so a load needs a test only where its axis may be empty.
Values Memory::guarded(const Expr& offset, llvm::function_ref<Values()> load,
                       llvm::ArrayRef<Span> spans) {
  return emit_.choose(scopes_.emit(scopes_.space.existenceOf(offset)), load, [&] {
    Values zeros;
    for (const Span& span : spans)
      zeros.push_back(llvm::Constant::getNullValue(spanType(span.size)));
    return zeros;
  });
}

Values Memory::loadNear(size_t number, const Expr& base, const std::vector<int64_t>& distances) {
  const Buffer& buffer = context_.schedule.buffers[number];
  const Expr baseBytes = floorDiv(base * buffer.bits, 8);
  const int64_t alignment = powerOfTwoFactor(baseBytes, kWidestAccess);
  // An access may take bytes that nobody asked for, if they surely exist and nobody writes them.
  const Expr bits =
      (buffer.strides.empty() ? countOf(buffer.shape) : buffer.shape.back()) * buffer.bits;
  const int64_t spare =
      context_.launch.writes.contains(number) ? 0 : powerOfTwoFactor(bits, 8 * kWidestAccess) / 8;

  std::set<int64_t> needed;
  for (const int64_t distance : distances)
    for (int64_t bit = floorTo(distance * buffer.bits, 8); bit < (distance + 1) * buffer.bits;
         bit += 8)
      needed.insert(bit / 8);
  const auto countIn = [&](int64_t first, int64_t size) {
    return std::distance(needed.lower_bound(first), needed.lower_bound(first + size));
  };
  std::vector<Span> spans;
  for (auto next = needed.begin(); next != needed.end();
       next = needed.lower_bound(spans.back().first + spans.back().size)) {
    Span span{*next, 1};
    for (int64_t size = 2; size <= alignment; size *= 2) {
      const int64_t first = floorTo(*next, size), count = countIn(first, size);
      if (countIn(first, *next - first) > 0) break;
      if (count > countIn(span.first, span.size) && (count == size || size <= spare))
        span = {first, size};
    }
    spans.push_back(span);
  }

  Values addresses;
  for (const Span& span : spans)
    addresses.push_back(scopes_.address(context_.buffers.at(number), baseBytes + span.first));
  const Values loaded = guarded(
      base,
      [&] {
        Values results;
        for (size_t i = 0; i < spans.size(); ++i)
          results.push_back(loadSpan(number, addresses[i], spans[i].size));
        return results;
      },
      spans);

  std::map<int64_t, llvm::Value*> bytes;
  for (size_t i = 0; i < spans.size(); ++i) {
    const Values parts = emit_.regroup(emit_.elementsOf(loaded[i]), 8);
    for (int64_t j = 0; j < spans[i].size; ++j) bytes[spans[i].first + j] = parts[j];
  }
  Values fields;
  for (const int64_t distance : distances) {
    const int64_t bit = distance * buffer.bits, first = floorTo(bit, 8);
    Values own;
    for (int64_t at = first; at < bit + buffer.bits; at += 8) own.push_back(bytes.at(at / 8));
    fields.push_back(emit_.extractBits(own, bit - first, buffer.bits));
  }
  return fields;
}

/// For an element whose place within its byte is known only at run time.
llvm::Value* Memory::loadUnaligned(size_t number, const Expr& offset) {
  const int bits = context_.schedule.buffers[number].bits;
  const Expr bit = offset * bits;
  Values addresses = {scopes_.address(context_.buffers.at(number), floorDiv(bit, 8))};
  if (8 % bits != 0)
    addresses.push_back(scopes_.address(context_.buffers.at(number), floorDiv(bit + bits - 1, 8)));
  const auto loadBytes = [&] {
    return mapEach(addresses, [&](llvm::Value* address) { return loadSpan(number, address, 1); });
  };
  llvm::Value* word = emit_.extractBits(
      guarded(offset, loadBytes, std::vector<Span>(addresses.size(), {0, 1})), 0, 32);
  return emit_.CreateTrunc(
      emit_.CreateLShr(word, scopes_.emit(floorMod(bit, 8), emit_.getInt32Ty())),
      emit_.getIntNTy(bits));
}

Values Memory::load(size_t number, Element element, const std::vector<Expr>& offsets) {
  const Buffer& buffer = context_.schedule.buffers[number];
  Values fields(offsets.size());
  for (const std::vector<size_t>& group :
       groupBy<Expr>(offsets.size(), [&](size_t i) { return baseOf(offsets[i]); })) {
    const Expr base = baseOf(offsets[group[0]]);
    if (buffer.kind == Buffer::Kind::Scalar) {
      fields.assign(fields.size(), emit_.asBits(context_.buffers.at(number)));
    } else if (base.knownFactor() % buffer.elementsPerUnit() != 0) {
      for (const size_t i : group) fields[i] = loadUnaligned(number, offsets[i]);
    } else {
      std::vector<int64_t> distances;
      for (const size_t i : group) distances.push_back(offsets[i].offset());
      const Values loaded = loadNear(number, base, distances);
      for (size_t i = 0; i < group.size(); ++i) fields[group[i]] = loaded[i];
    }
  }
  llvm::Type* type = emit_.typeOf(element);
  return mapEach(fields, [&](llvm::Value* field) {
    return element == Element::Bool ? emit_.CreateIsNotNull(field)
                                    : emit_.CreateTruncOrBitCast(field, type);
  });
}

/// A byte is written if its first element exists. The elements past the end are zeros.
void Memory::padPartialUnits(int unit, std::vector<Write>& writes) {
  ensure(writes.size() % unit == 0, "a thread owns whole bytes");
  for (size_t first = 0; first < writes.size(); first += unit) {
    for (size_t i = first + 1; i < first + unit; ++i) {
      if (writes[i].guard == writes[first].guard) continue;
      llvm::Value* zero = llvm::Constant::getNullValue(writes[i].value->getType());
      writes[i].value = emit_.CreateSelect(scopes_.emit(writes[i].guard), writes[i].value, zero);
    }
  }
}

void Memory::storeRun(llvm::Value* address, int64_t alignment, int64_t firstByte,
                      ValueList fields) {
  const int64_t total = fields.size() * fields[0]->getType()->getIntegerBitWidth() / 8;
  for (int64_t done = 0, size = 0; done < total; done += size) {
    size = std::min<int64_t>(std::gcd(alignment, firstByte + done),
                             std::bit_floor<uint64_t>(total - done));
    Values words;
    for (int64_t at = 0; at < size; at += 4)
      words.push_back(emit_.extractBits(fields, (done + at) * 8, std::min<int64_t>(size, 4) * 8));
    emit_.CreateAlignedStore(size > 4 ? emit_.vectorOf(words) : words[0],
                             emit_.CreatePtrAdd(address, emit_.getInt64(firstByte + done)),
                             llvm::Align(size));
  }
}

void Memory::storeIfLarger(size_t number, const Write& write) {
  const int bytes = context_.schedule.buffers[number].bits / 8;
  llvm::Value* address = scopes_.address(context_.buffers.at(number), write.offset * bytes);
  const llvm::SyncScope::ID wholeChip = emit_.getContext().getOrInsertSyncScopeID(
      context_.chip.target.vendor == Vendor::Amd ? "agent" : "device");
  emit_.when(scopes_.emit(write.guard), [&] {
    emit_.CreateAtomicRMW(llvm::AtomicRMWInst::Max, address, write.value, llvm::Align(bytes),
                          llvm::AtomicOrdering::Monotonic, wholeChip);
  });
}

void Memory::store(size_t number, std::vector<Write> writes) {
  if (!writes.empty() && writes[0].keepsLargest) {
    for (const Write& write : writes) storeIfLarger(number, write);
    return;
  }
  const Buffer& buffer = context_.schedule.buffers[number];
  for (Write& write : writes)
    write.value = emit_.CreateZExt(emit_.asBits(write.value), emit_.getIntNTy(buffer.bits));
  // From here on, a write is one or more whole bytes.
  const int unit = buffer.elementsPerUnit();
  if (unit > 1) padPartialUnits(unit, writes);
  std::vector<Write> bytes;
  for (size_t first = 0; first < writes.size(); first += unit) {
    Values fields;
    for (int i = 0; i < unit; ++i) fields.push_back(writes[first + i].value);
    const Expr start = floorDiv(writes[first].offset * buffer.bits, 8);
    for (int i = 0; llvm::Value* byte : emit_.regroup(fields, 8)) {
      const Guard& guard = writes[first + i * 8 / buffer.bits].guard;
      if (!neverHolds(guard)) bytes.push_back({start + i, guard, byte});
      ++i;
    }
  }

  for (const auto& sameGuard :
       groupBy<Guard, IndexHash>(bytes.size(), [&](size_t i) { return bytes[i].guard; })) {
    const auto at = [&](size_t i) -> const Write& { return bytes[sameGuard[i]]; };
    const auto groups =
        groupBy<Expr>(sameGuard.size(), [&](size_t i) { return baseOf(at(i).offset); });
    Values addresses;
    for (const auto& group : groups)
      addresses.push_back(
          scopes_.address(context_.buffers.at(number), baseOf(at(group[0]).offset)));
    emit_.when(scopes_.emit(at(0).guard), [&] {
      for (size_t g = 0; g < groups.size(); ++g) {
        std::map<int64_t, llvm::Value*> sorted;
        for (const size_t i : groups[g]) sorted[at(i).offset.offset()] = at(i).value;
        const int64_t alignment = powerOfTwoFactor(baseOf(at(groups[g][0]).offset), kWidestAccess);
        for (auto byte = sorted.begin(); byte != sorted.end();) {
          const int64_t first = byte->first;
          Values run;
          for (; byte != sorted.end() && byte->first == first + std::ssize(run); ++byte)
            run.push_back(byte->second);
          storeRun(addresses[g], alignment, first, run);
        }
      }
    });
  }
}

}  // namespace stc
