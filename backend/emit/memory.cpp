#include "backend/emit/memory.h"

#include <bit>
#include <numeric>

namespace stc {
namespace {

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

llvm::Value* Memory::advanced(llvm::Value* address, int64_t bytes) {
  if (bytes == 0) return address;
  return isShared() ? emit_.CreateInBoundsPtrAdd(address, emit_.getInt32(bytes))
                    : emit_.CreatePtrAdd(address, emit_.getInt64(bytes));
}

llvm::Value* Memory::address(const Expr& bytes) {
  if (!isShared()) return indices_.address(region_.base, bytes);
  llvm::Value* offset = indices_.emit(bytes - bytes.offset(), emit_.getInt32Ty());
  if (region_.stage) offset = emit_.CreateAdd(offset, region_.stage);
  return advanced(emit_.CreatePtrAdd(region_.base, offset), bytes.offset());
}

void Memory::noteAccess(int64_t bytes) const {
  if (region_.widest) *region_.widest = std::max(*region_.widest, bytes);
}

llvm::Type* Memory::spanType(int64_t bytes) {
  if (bytes <= 4) return emit_.getIntNTy(bytes * 8);
  return llvm::FixedVectorType::get(emit_.getInt32Ty(), bytes / 4);
}

Values Memory::loadAll(const std::vector<Access>& accesses, const Guard& guard) {
  const auto forEach = [&](auto make) {
    Values results;
    for (const auto& [address, size] : accesses) results.push_back(make(address, size));
    return results;
  };
  const auto load = [&](llvm::Value* address, int64_t size) {
    noteAccess(size);
    llvm::LoadInst* own = emit_.CreateAlignedLoad(spanType(size), address, llvm::Align(size));
    if (region_.isInvariant)
      own->setMetadata(llvm::LLVMContext::MD_invariant_load,
                       llvm::MDNode::get(emit_.getContext(), {}));
    return own;
  };
  const auto zero = [&](llvm::Value*, int64_t size) {
    return llvm::Constant::getNullValue(spanType(size));
  };
  return emit_.choose(
      indices_.emit(guard), [&] { return forEach(load); }, [&] { return forEach(zero); });
}

/// The widest accesses that cover the elements at some distances from an aligned base.
std::vector<Memory::Span> Memory::spansOf(const std::vector<int64_t>& distances,
                                          int64_t alignment) const {
  std::set<int64_t> needed;
  for (const int64_t distance : distances)
    for (int64_t bit = floorTo(distance * region_.bits, 8); bit < (distance + 1) * region_.bits;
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
      if (count > countIn(span.first, span.size) && (count == size || size <= region_.spareBytes))
        span = {first, size};
    }
    spans.push_back(span);
  }
  return spans;
}

/// `words` has what was loaded, by its first bit.
llvm::Value* Memory::fieldAt(const std::map<int64_t, Values>& words, int64_t bit) {
  const auto bitsAt = [&](int64_t start, int count) {
    const auto& [first, own] = *std::prev(words.upper_bound(start));
    return emit_.extractBits(own, start - first, count);
  };
  if (words.upper_bound(bit) == words.upper_bound(bit + region_.bits - 1))
    return bitsAt(bit, region_.bits);
  // A 6-bit element can lie in two spans.
  const int64_t first = floorTo(bit, 8);
  return emit_.extractBits({bitsAt(first, 8), bitsAt(first + 8, 8)}, bit - first, region_.bits);
}

Values Memory::load(const std::vector<Expr>& offsets, const Guard& guard) {
  const int bits = region_.bits;
  const auto groups = groupBy<Expr>(offsets.size(), [&](size_t i) { return baseOf(offsets[i]); });
  std::vector<Access> accesses;
  // None for a group whose place within a byte is known only at run time.
  std::vector<std::vector<Span>> spans(groups.size());
  for (size_t g = 0; g < groups.size(); ++g) {
    const Expr base = baseOf(offsets[groups[g][0]]), start = floorDiv(base * bits, 8);
    if (base.knownFactor() % elementsInWholeBytes(bits) != 0) {
      for (const size_t i : groups[g]) {
        accesses.push_back({address(floorDiv(offsets[i] * bits, 8)), 1});
        if (8 % bits != 0)
          accesses.push_back({address(floorDiv(offsets[i] * bits + bits - 1, 8)), 1});
      }
      continue;
    }
    std::vector<int64_t> distances;
    for (const size_t i : groups[g]) distances.push_back(offsets[i].offset());
    spans[g] = spansOf(distances, powerOfTwoFactor(start, region_.widestAllowed));
    for (const Span& span : spans[g]) accesses.push_back({address(start + span.first), span.size});
  }

  loads = loadAll(accesses, guard);
  Values fields(offsets.size());
  ValueList rest = loads;
  const auto take = [&](size_t count) {
    return std::exchange(rest, rest.drop_front(count)).take_front(count);
  };
  for (size_t g = 0; g < groups.size(); ++g) {
    std::map<int64_t, Values> words;
    for (const Span& span : spans[g]) words[span.first * 8] = emit_.elementsOf(take(1)[0]);
    for (const size_t i : groups[g]) {
      if (!words.empty()) {
        fields[i] = fieldAt(words, offsets[i].offset() * bits);
        continue;
      }
      llvm::Value *word = emit_.extractBits(take(8 % bits == 0 ? 1 : 2), 0, 32),
                  *shift = indices_.emit(floorMod(offsets[i] * bits, 8), emit_.getInt32Ty());
      fields[i] = emit_.CreateTrunc(emit_.CreateLShr(word, shift), emit_.getIntNTy(bits));
    }
  }
  return fields;
}

/// A byte is written if its first element exists. The elements past the end are zeros.
void Memory::padPartialUnits(int unit, std::vector<Write>& writes) {
  ensure(writes.size() % unit == 0, "a thread owns whole bytes");
  for (size_t first = 0; first < writes.size(); first += unit) {
    for (size_t i = first + 1; i < first + unit; ++i) {
      if (writes[i].guard == writes[first].guard) continue;
      llvm::Value* zero = llvm::Constant::getNullValue(writes[i].value->getType());
      writes[i].value = emit_.CreateSelect(indices_.emit(writes[i].guard), writes[i].value, zero);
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
    noteAccess(size);
    emit_.CreateAlignedStore(size > 4 ? emit_.vectorOf(words) : words[0],
                             advanced(address, firstByte + done), llvm::Align(size));
  }
}

void Memory::store(std::vector<Write> writes) {
  for (Write& write : writes)
    write.value = emit_.CreateZExt(emit_.asBits(write.value), emit_.getIntNTy(region_.bits));
  // From here on, a write is a whole element or a byte of several, and its offset counts bytes.
  const int unit = elementsInWholeBytes(region_.bits);
  if (unit > 1) padPartialUnits(unit, writes);
  const int width = std::max(region_.bits / 8, 1);
  std::vector<Write> bytes;
  for (size_t first = 0; first < writes.size(); first += unit) {
    Values fields;
    for (int i = 0; i < unit; ++i) fields.push_back(writes[first + i].value);
    const Expr start = floorDiv(writes[first].offset * region_.bits, 8);
    for (int i = 0; llvm::Value* byte : unit > 1 ? emit_.regroup(fields, 8) : fields) {
      const Guard& guard = writes[first + i * 8 / region_.bits].guard;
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
    for (const auto& group : groups) addresses.push_back(address(baseOf(at(group[0]).offset)));
    emit_.when(indices_.emit(at(0).guard), [&] {
      for (size_t g = 0; g < groups.size(); ++g) {
        std::map<int64_t, llvm::Value*> sorted;
        for (const size_t i : groups[g]) sorted[at(i).offset.offset()] = at(i).value;
        const int64_t alignment =
            powerOfTwoFactor(baseOf(at(groups[g][0]).offset), region_.widestAllowed);
        for (auto byte = sorted.begin(); byte != sorted.end();) {
          const int64_t first = byte->first;
          Values run;
          for (; byte != sorted.end() && byte->first == first + std::ssize(run) * width; ++byte)
            run.push_back(byte->second);
          storeRun(addresses[g], alignment, first, run);
        }
      }
    });
  }
}

}  // namespace stc
