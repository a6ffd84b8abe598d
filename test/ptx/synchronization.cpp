// Exchanges within a warp, barriers, mbarriers and fences.
#include <algorithm>

#include "test/ptx/decoder.h"

namespace ptx {
namespace {

void shuffle(Decoder& d) {
  d.expect({"sync", "b32"});
  const char mode = d.takeOne({"up", "down", "bfly", "idx"})[0];
  const std::vector<int> results = d.regs(0);
  const int members = d.instruction.members = d.reg(4);
  d.instruction.run = [=, a = d.reg(1), b = d.reg(2), c = d.reg(3)](Warp& warp, Lanes lanes) {
    const Warp::Register values = warp[a];
    forLanes(lanes, [&](int lane) {
      const int step = warp[b][lane] & 31, segment = field(warp[c][lane], 8, 5);
      const int first = lane & segment, bound = first | (warp[c][lane] & 31 & ~segment);
      const int named = mode == 'u'   ? lane - step
                        : mode == 'd' ? lane + step
                        : mode == 'b' ? lane ^ step
                                      : first | (step & ~segment);
      const bool isInRange = mode == 'u' ? named >= bound : named <= bound;
      const int source = isInRange ? named : lane;
      require(field(warp[members][lane] & lanes, source, 1), "it reads a lane that takes no part");
      warp[results[0]][lane] = values[source] & ones(32);
      if (results.size() > 1) warp[results[1]][lane] = isInRange;
    });
  };
}

void vote(Decoder& d) {
  d.expect({"sync"});
  const std::string_view mode = d.takeOne({"all", "any", "ballot"});
  d.expect({mode == "ballot" ? "b32" : "pred"});
  const int members = d.instruction.members = d.reg(2);
  d.instruction.run = [=, result = d.reg(0), a = d.reg(1)](Warp& warp, Lanes lanes) {
    Lanes votes = 0;
    forLanes(lanes, [&](int lane) { votes |= (warp[a][lane] & 1) << lane; });
    forLanes(lanes, [&](int lane) {
      const Lanes voters = warp[members][lane] & lanes, ayes = votes & voters;
      warp[result][lane] = mode == "ballot" ? ayes : mode == "any" ? ayes != 0 : ayes == voters;
    });
  };
}

void reduce(Decoder& d) {
  d.needs("sm_80");
  d.expect({"sync"});
  const std::string_view kind = d.takeOne({"add", "min", "max", "and", "or", "xor"});
  const Type& type = typeNamed(d.takeOne({"u32", "s32", "b32"}));
  const auto combine = [=](int64_t x, int64_t y) {
    if (kind[0] == 'm') return kind == "min" ? std::min(x, y) : std::max(x, y);
    return kind == "add" ? x + y : kind == "and" ? x & y : kind == "or" ? x | y : x ^ y;
  };
  const int members = d.instruction.members = d.reg(2);
  d.instruction.run = [=, &type, result = d.reg(0), a = d.reg(1)](Warp& warp, Lanes lanes) {
    const Warp::Register values = warp[a];
    forLanes(lanes, [&](int lane) {
      int64_t total = type.extend(values[lane]);
      forLanes(warp[members][lane] & lanes & ~(1U << lane),
               [&](int other) { total = combine(total, type.extend(values[other])); });
      warp[result][lane] = total & ones(32);
    });
  };
}

void elect(Decoder& d) {
  d.needs("sm_90");
  d.expect({"sync"});
  d.instruction.members = d.reg(1);
  d.instruction.run = [results = d.regs(0)](Warp& warp, Lanes lanes) {
    const int leader = std::countr_zero(lanes);
    forLanes(lanes, [&](int lane) {
      warp[results.at(0)][lane] = leader;
      warp[results.at(1)][lane] = lane == leader;
    });
  };
}

void barrier(Decoder& d) {
  if (d.take("warp")) {
    d.expect({"sync"});
    d.instruction.members = d.reg(0);
    d.instruction.run = [](Warp& warp, Lanes) { warp.synchronize(); };
    return;
  }
  d.take("cta"), d.take("aligned");
  d.aligned();
  const bool waits = d.takeOne({"sync", "arrive"}) == "sync";
  const int name = d.reg(0), threads = d.operandCount() > 1 ? d.reg(1) : -1;
  d.instruction.stalls = [=](Warp& warp, Lanes lanes) {
    require(warp.uniform(name, lanes) < 16, "there are 16 barriers");
    Barrier& barrier = warp.block.barriers[warp.uniform(name, lanes)];
    std::optional<uint32_t>& awaited = warp.now.awaitedPhase;
    if (!awaited) {
      awaited = barrier.phase;
      barrier.gathered.learn(warp.synchronize());
      ++barrier.arrived;
    }
    // Warps that have exited count as having arrived.
    const auto isLive = [](const Warp& other) { return other.now.live != 0; };
    const Word warps = threads < 0 ? std::ranges::count_if(warp.block.warps, isLive)
                                   : warp.uniform(threads, lanes) / kLanes;
    if (*awaited == barrier.phase && barrier.arrived >= warps) barrier.complete();
    if (waits && *awaited == barrier.phase) return true;
    if (waits) warp.now.known.learn(barrier.released);
    awaited.reset();
    return false;
  };
}

void initialize(Warp& warp, int lane, Word address, Word count) {
  require(count >= 1 && count < 1 << 20, "its count is out of range");
  warp.store(Space::Shared, address, lane, &address, sizeof address);
  std::map<Word, Mbarrier>& all = warp.block.mbarriers;
  const auto [place, isNew] = all.try_emplace(address);
  require(all.size() <= kMostMbarriers, "there are more mbarriers than are modelled");
  Mbarrier& barrier = place->second;
  require(!barrier.expected, "the mbarrier is initialized already");
  if (isNew) barrier.agent = kFirstMbarrier + all.size() - 1;
  barrier.expected = count;
  barrier.firstPhase = barrier.phase;
  barrier.arrived = barrier.pendingBytes = 0;
}

/// `try_wait` may block for a time of the machine's choosing, which here is until it succeeds.
void awaitParity(Decoder& d) {
  d.expect({"parity"});
  const Address address = d.address(1);
  d.instruction.stalls = [=, parity = d.reg(2)](Warp& warp, Lanes lanes) {
    const int lane = std::countr_zero(lanes);
    warp.uniform(address.base, lanes);
    const Mbarrier& barrier = warp.mbarrier(address.in(warp, lane), lane);
    require(warp.uniform(parity, lanes) < 2, "a parity is 0 or 1");
    if ((barrier.phase - barrier.firstPhase) % 2 == warp[parity][lane]) return true;
    warp.now.known.learn(barrier.released);
    return false;
  };
  d.lanewise<0>([] { return 1; });
}

void mbarrier(Decoder& d) {
  d.needs("sm_90");
  const std::string_view action = d.takeOne({"init", "inval", "arrive", "expect_tx", "try_wait"});
  require(d.takeSpace() == Space::Shared, "it is known only with a shared address");
  d.expect({"b64"});
  d.take("cta");
  d.take(action == "try_wait" ? "acquire" : action == "arrive" ? "release" : "relaxed");
  if (action == "try_wait") return awaitParity(d);
  if (action == "arrive") {
    const bool expectsBytes = d.take("expect_tx");
    // The state that it gives is of use only to the waits that are not known here.
    d.reg(0);
    const int number = d.operandCount() > 2 ? d.reg(2) : d.constant(1);
    return d.eachLane([=, address = d.address(1)](Warp& warp, int lane) {
      Mbarrier& barrier = warp.mbarrier(address.in(warp, lane), lane);
      if (expectsBytes) barrier.addBytes(warp[number][lane]);
      barrier.arrive(warp.synchronize(), expectsBytes ? 1 : warp[number][lane]);
    });
  }
  const int number = action == "inval" ? -1 : d.reg(1);
  d.eachLane([=, address = d.address(0)](Warp& warp, int lane) {
    const Word place = address.in(warp, lane);
    if (action == "init") return initialize(warp, lane, place, warp[number][lane]);
    Mbarrier& barrier = warp.mbarrier(place, lane);
    action == "inval" ? void(barrier.expected = 0) : barrier.addBytes(warp[number][lane]);
  });
}

void fence(Decoder& d) {
  d.needs("sm_90");
  if (d.take("mbarrier_init")) return d.expect({"release", "cluster"});
  d.expect({"proxy", "async"});
  d.take("shared::cta");
  d.instruction.run = [](Warp& warp, Lanes) { warp.now.known.fenced = warp.synchronize().done; };
}

/// The block's warps share the registers that it was launched with.
void setRegisterLimit(Decoder& d) {
  d.needs("sm_90");
  d.expect({"sync", "aligned", "u32"});
  d.aligned();
  const bool grows = d.takeOne({"inc", "dec"}) == "inc";
  const int limit = d.immediate(0);
  require(limit >= 24 && limit <= 256 && limit % 8 == 0, "its count is not allowed");
  d.instruction.stalls = [=](Warp& warp, Lanes) {
    const int more = limit - warp.now.registerLimit;
    require(grows ? more >= 0 : more <= 0, "it changes the count the other way");
    if (more > warp.block.spareRegisters) return true;
    warp.block.spareRegisters -= more;
    warp.now.registerLimit = limit;
    return false;
  };
}

const Opcodes kOpcodes = {
    {"shfl", shuffle},      {"vote", vote},   {"redux", reduce},
    {"elect", elect},       {"bar", barrier}, {"barrier", barrier},
    {"mbarrier", mbarrier}, {"fence", fence}, {"setmaxnreg", setRegisterLimit},
};

}  // namespace

bool decodeSynchronization(Decoder& decoder) { return decodeBy(kOpcodes, decoder); }

}  // namespace ptx
