// Moves, branches, and the accesses that threads make themselves.
#include <algorithm>
#include <cstring>

#include "test/ptx/decoder.h"

namespace ptx {
namespace {

/// The widest access.
using Bytes = std::array<char, 32>;

void move(Decoder& d) {
  const int bits = d.takeType().bits;
  const std::vector<int> to = d.heldRegs(0), from = d.heldRegs(1);
  const int toBits = bits / to.size(), fromBits = bits / from.size();
  d.instruction.run = [=](Warp& warp, Lanes lanes) {
    forLanes(lanes, [&](int lane) {
      Word whole = 0;
      for (size_t i = 0; i < from.size(); ++i)
        whole |= (warp[from[i]][lane] & ones(fromBits)) << i * fromBits;
      for (size_t i = 0; i < to.size(); ++i) warp[to[i]][lane] = field(whole, i * toBits, toBits);
    });
    // A move only renames: ptxas gives both the same register, and so the same hazards.
    Warp::RegisterState state;
    for (const int source : from) {
      if (!warp.now.known.has(warp.states[source].busyUntil))
        state.busyUntil = warp.states[source].busyUntil;
      state.fences = std::max(state.fences, warp.states[source].fences);
    }
    for (const int result : to) warp.states[result] = state;
  };
}

void convertAddress(Decoder& d) {
  const bool isFromGeneric = d.take("to");
  const Word window = windowOf(d.takeSpace());
  d.expect({"u64"});
  d.lanewise<1>([=](Word address) { return isFromGeneric ? address - window : address + window; });
}

void loadOrStore(Decoder& d) {
  const bool isLoad = d.name() == "ld";
  const Space space = d.takeSpace();
  // Blocks run one by one, and there are no caches.
  d.takeAny({"nc", "volatile", "ca", "cg", "cs"});
  d.takeAny({"L1::evict_last", "L1::evict_first", "L1::no_allocate"});
  const int count = d.takeNumber("v").value_or(1);
  const Type& type = d.takeType();
  const int size = type.bytes(), bytes = count * size;
  const std::vector<int> values = d.regs(isLoad ? 0 : 1);
  const Address address = d.address(isLoad ? 1 : 0);
  require(values.size() == count && bytes <= sizeof(Bytes), "the vector has the wrong length");
  if (bytes > 16) d.needs("sm_100");
  const Word mask = ones(d.bitsOf(values[0]));
  d.eachLane([=, &type](Warp& warp, int lane) {
    Bytes data;
    if (isLoad) warp.load(space, address.in(warp, lane), lane, data.data(), bytes);
    for (int i = 0; i < count; ++i) {
      Word& value = warp[values[i]][lane];
      if (isLoad) {
        std::memcpy(&value, &data[i * size], size);
        value = type.extend(value) & mask;
      } else {
        std::memcpy(&data[i * size], &value, size);
      }
    }
    if (!isLoad) warp.store(space, address.in(warp, lane), lane, data.data(), bytes);
  });
}

/// Of global memory, where no order is checked.
void atomic(Decoder& d) {
  const bool returns = d.name() == "atom";
  d.expect({"global"});
  d.takeAny({"relaxed", "acq_rel"});
  d.takeAny({"gpu", "sys", "cta"});
  const std::string_view kind = d.takeOne({"add", "min", "max", "and", "or", "xor", "exch", "cas"});
  const Type& type = d.takeType();
  require(!type.isFloat(), "it is known only for integers");
  const int result = returns ? d.reg(0) : -1, b = d.reg(returns + 1);
  const int c = kind == "cas" ? d.reg(3) : b;
  d.eachLane([=, &type, address = d.address(returns)](Warp& warp, int lane) {
    Word old = 0;
    warp.load(Space::Global, address.in(warp, lane), lane, &old, type.bytes());
    const Word x = type.extend(old), y = type.extend(warp[b][lane]);
    const bool isLess = type.kind == Type::Signed ? int64_t(x) < int64_t(y) : x < y;
    const Word value = kind == "add"    ? x + y
                       : kind == "and"  ? x & y
                       : kind == "or"   ? x | y
                       : kind == "xor"  ? x ^ y
                       : kind == "exch" ? y
                       : kind == "cas"  ? (x == y ? warp[c][lane] : x)
                                        : (isLess == (kind == "min") ? x : y);
    warp.store(Space::Global, address.in(warp, lane), lane, &value, type.bytes());
    if (returns) warp[result][lane] = old;
  });
}

/// ldmatrix and stmatrix: lane 8i + r names row r of matrix i, and each lane has two elements.
void moveMatrices(Decoder& d) {
  const bool isLoad = d.name() == "ldmatrix", transposes = d.take("trans");
  d.needs(isLoad ? "sm_75" : "sm_90");
  d.expect({"sync", "aligned", "m8n8", "b16"});
  d.aligned();
  const Space space = d.takeSpace();
  const std::vector<int> values = d.regs(isLoad ? 0 : 1);
  require(d.takeNumber("x") == values.size(), "it needs a register for each matrix");
  d.instruction.run = [=, address = d.address(isLoad ? 1 : 0)](Warp& warp, Lanes) {
    std::array<std::array<uint16_t, 8>, kLanes> rows;
    const int count = 8 * values.size();
    for (int row = 0; isLoad && row < count; ++row)
      warp.load(space, address.in(warp, row), row, &rows[row], sizeof rows[row]);
    for (size_t i = 0; i < values.size(); ++i) {
      for (int lane = 0; lane < kLanes; ++lane) {
        const auto element = [&](int half) -> uint16_t& {
          const int row = lane / 4, column = lane % 4 * 2 + half;
          return transposes ? rows[8 * i + column][row] : rows[8 * i + row][column];
        };
        Word& value = warp[values[i]][lane];
        if (isLoad)
          value = element(0) | Word{element(1)} << 16;
        else
          element(0) = value, element(1) = value >> 16;
      }
    }
    for (int row = 0; !isLoad && row < count; ++row)
      warp.store(space, address.in(warp, row), row, &rows[row], sizeof rows[row]);
  };
}

void copyAsync(Decoder& d) {
  d.needs("sm_80");
  d.expect({"async"});
  // Groups are each thread's own. They are known here only where a warp's lanes keep in step.
  if (d.take("commit_group")) {
    d.aligned();
    d.instruction.run = [](Warp& warp, Lanes) { warp.close(Unit::Copies); };
    return;
  }
  if (d.take("wait_group")) {
    d.aligned();
    d.instruction.run = [n = d.immediate(0)](Warp& warp, Lanes) { warp.await(Unit::Copies, n); };
    return;
  }
  const bool isCached = d.takeOne({"ca", "cg"}) == "ca";
  require(d.takeSpace() == Space::Shared && d.takeSpace() == Space::Global, "unknown spaces");
  const Word bytes = d.immediate(2);
  require(bytes == 16 || (isCached && (bytes == 4 || bytes == 8)), "it cannot copy that much");
  const int sourceBytes = d.operandCount() > 3 ? d.reg(3) : d.constant(bytes);
  require(d.bitsOf(sourceBytes) > 1, "it is not known with a predicate for its size");
  d.eachLane([=, to = d.address(0), from = d.address(1)](Warp& warp, int lane) {
    const Word given = warp[sourceBytes][lane], source = from.in(warp, lane);
    require(given <= bytes, "it reads more than it writes");
    require(to.in(warp, lane) % bytes == 0 && (!given || source % bytes == 0), "it is not aligned");
    Bytes data{};
    if (given) std::memcpy(data.data(), warp.block.global(source, given), given);
    warp.block.shared.write(to.in(warp, lane), data.data(), bytes,
                            warp.access(Unit::Copies, 1U << lane, Access::Write), warp.viewpoint());
  });
}

size_t targetOf(const Operand& label) {
  require(label.kind == Operand::Label, "its target is no label");
  return label.number;
}

void branch(Decoder& d) {
  d.take("uni");
  d.instruction.target = [next = targetOf(d.operand(0))](Warp&, int) { return next; };
}

void branchByIndex(Decoder& d) {
  d.expect({"idx"});
  d.take("uni");
  d.instruction.target = [index = d.reg(0), labels = d.operand(1).parts](Warp& warp, int lane) {
    require(warp[index][lane] < labels.size(), "its index is out of range");
    return targetOf(labels[warp[index][lane]]);
  };
}

void leave(Decoder& d) {
  d.instruction.target = [](Warp&, int) { return SIZE_MAX; };
}

const Opcodes kOpcodes = {
    {"mov", move},
    {"cvta", convertAddress},
    {"ld", loadOrStore},
    {"st", loadOrStore},
    {"atom", atomic},
    {"red", atomic},
    {"ldmatrix", moveMatrices},
    {"stmatrix", moveMatrices},
    {"cp", copyAsync},
    {"bra", branch},
    {"brx", branchByIndex},
    {"ret", leave},
    {"exit", leave},
    {"trap", [](Decoder& d) { d.instruction.run = [](Warp&, Lanes) { fail("a trap"); }; }},
};

}  // namespace

bool decodeMovement(Decoder& decoder) { return decodeBy(kOpcodes, decoder); }

}  // namespace ptx
