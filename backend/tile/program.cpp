#include "backend/tile/program.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace stc::tile {
namespace {

using enum Kind;

// clang-format off
constexpr auto kKinds = std::to_array<KindInfo>({
  // kind      name        results operands  global shared effect
  {Let,        "let",         0,   0,  0,    0,     0,     false},
  {Kind::Index, "index",      0,   1,  1,    0,     0,     false},
  {Constant,   "constant",    1,   0,  0,    0,     0,     false},
  {Position,   "position",    1,   0,  0,    0,     0,     false},
  {Test,       "test",        1,   0,  0,    0,     0,     false},
  {Load,       "load",        1,   0,  0,    1,     0,     false},
  {Store,      "store",       0,   1,  1,    1,     0,     true},
  {Map,        "map",         1,   1,  3,    0,     0,     false},
  {Bits,       "bits",        1,   1,  1,    0,     0,     false},
  {Take,       "take",        1,   1,  1,    0,     0,     false},
  {Accumulate, "accumulate",  1,   2,  3,    0,     0,     false},
  {Reduce,     "reduce",      1,   1,  1,    0,     0,     false},
  {Scan,       "scan",        2,   2,  2,    0,     0,     false},
  {Share,      "share",       0,   1,  1,    0,     1,     true},
  {Fetch,      "fetch",       1,   0,  0,    0,     1,     false},
  {Copy,       "copy",        0,   0,  0,    1,     1,     true},
  {Dot,        "dot",         1,   1,  5,    0,     0,     false},
  {Loop,       "loop",       -1,   0, -1,    0,     0,     true},
  {Yield,      "yield",       0,   0, -1,    0,     0,     true},
  {Prefetch,   "prefetch",    1,   1,  1,    0,     0,     false},
  {Hold,       "hold",        0,   0, -1,    0,     0,     true},
  {Barrier,    "barrier",     0,   0,  0,    0,     0,     true},
  {Commit,     "commit",      0,   0,  0,    0,     0,     true},
  {Wait,       "wait",        0,   0, -1,    0,     0,     true},
  {Transfer,   "transfer",    0,   0,  0,    1,     1,     true},
  {Arm,        "arm",         0,   0,  0,    0,     1,     true},
  {Await,      "await",       0,   0,  0,    0,     1,     true},
  {Arrive,     "arrive",      0,   0,  0,    0,     1,     true},
  {Producer,   "producer",    0,   0,  0,    0,     0,     true},
  {Grid,       "grid",        0,   0,  0,    0,     0,     false},
  {Reserve,    "reserve",     0,   0,  0,    0,     1,     true},
  {Issue,      "issue",       0,   1,  2,    0,     3,     true},
  {Collect,    "collect",     1,   1,  1,    0,     0,     false},
  {Deposit,    "deposit",     0,   2,  2,    0,     0,     true},
  {Release,    "release",     0,   1,  1,    0,     0,     true},
});
// clang-format on

static_assert(std::ranges::all_of(kKinds, [](const KindInfo& info) {
  return &info == &kKinds[static_cast<size_t>(info.kind)];
}));

/// The digits of the thread's number, if the atom is just a field of it.
std::optional<Digits> fieldOf(const Atom& atom) {
  if (atom.kind == Atom::Kind::Index)
    return atom.name == "$thread" ? std::optional(Digits::threads(1, atom.rhs.offset()))
                                  : std::nullopt;
  const bool divides = atom.kind == Atom::Kind::Div;
  const uint64_t divisor = atom.rhs.constant().value_or(0);
  if ((!divides && atom.kind != Atom::Kind::Mod) || !atom.lhs.asAtom() ||
      !std::has_single_bit(divisor))
    return std::nullopt;
  const auto whole = fieldOf(*atom.lhs.asAtom());
  if (!whole) return std::nullopt;
  const int low = std::min<uint64_t>(divisor, whole->count());
  return divides ? whole->above(low) : whole->below(low);
}

/// With a modulus, which is a power of two, only the remainder by that counts.
void collectDigits(const Domain& domain, const Expr& expr, Digits& found, int64_t modulus = 0) {
  const auto add = [&](const Digits& more) { found.insert(found.end(), more.begin(), more.end()); };
  for (const Term& term : expr.terms()) {
    for (const AtomPtr& atom : term.factors) {
      if (!atom->hasIndex) continue;
      if (const auto field = fieldOf(*atom)) {
        const int64_t period = modulus / std::gcd(modulus, term.coefficient);
        add(period == 0 || period > field->count() ? *field : field->below(period));
      } else if (!atom->isSymbol()) {
        const uint64_t divisor =
            atom->kind == Atom::Kind::Mod ? atom->rhs.constant().value_or(0) : 0;
        collectDigits(domain, atom->lhs, found, std::has_single_bit(divisor) ? divisor : 0);
        collectDigits(domain, atom->rhs, found);
      } else if (const auto digit = registerNamed(atom->name)) {
        found.push_back(*digit);
      } else if (atom->name != "$group") {
        add(domain.symbols.at(atom->name));
      }
    }
  }
}

}  // namespace

std::span<const KindInfo> allKinds() { return kKinds; }

std::vector<const Expr*> Op::expressions() const {
  std::vector<const Expr*> all = {kind == Loop ? &iterations() : &expr};
  if (global) all.push_back(&global->offset);
  for (const Access& access : shared) all.insert(all.end(), {&access.offset, &access.stage});
  for (const Expr& position : corner) all.push_back(&position);
  for (const Expr& condition : guard) all.push_back(&condition);
  return all;
}

bool signalTogether(const Op& a, const Op& b) {
  if (a.kind != b.kind) return false;
  if (a.kind == Transfer) return a.shared[1] == b.shared[1] && a.guard == b.guard;
  return a.kind == Issue && a.shared[0] == b.shared[0];
}

std::vector<size_t> overlappedSlots(const Op& loop) {
  // One is being multiplied, one is being filled, and one may still be read.
  constexpr int kFewestStages = 3;
  std::vector<size_t> slots;
  if (loop.stages < kFewestStages) return slots;
  const std::vector<Tile>& next = loop.body.back().operands;
  for (const Op& op : loop.body)
    for (size_t slot = 0; op.mayOverlap() && slot < next.size(); ++slot)
      if (op.results[0] == next[slot] && op.operands[0] == loop.arguments[slot])
        slots.push_back(slot);
  return slots;
}

void setStage(std::vector<Op>& ops, const std::unordered_set<int>& buffers, const Expr& stage) {
  for (Op& op : ops) {
    for (Access& access : op.shared)
      if (buffers.contains(access.buffer)) access.stage = stage;
    setStage(op.body, buffers, stage);
  }
}

Op awaitOf(int signals, int count, const Expr& number) {
  return {.kind = Await,
          .expr = floorMod(floorDiv(number, count), 2),
          .shared = {{signals, floorMod(number, count)}}};
}

void walk(const std::vector<Op>& ops, const std::function<void(const Op&)>& visit) {
  for (const Op& op : ops) {
    visit(op);
    walk(op.body, visit);
  }
}

bool anyOp(const std::vector<Op>& ops, const std::function<bool(const Op&)>& holds) {
  return std::ranges::any_of(ops, [&](const Op& op) { return holds(op) || anyOp(op.body, holds); });
}

int SharedBuffer::bytes() const {
  int last = 0;
  for (const Digit digit : layout.digits()) last += digit.place * (digit.size - 1);
  return ((last + 1) * elementBytes() + kChunkBytes - 1) / kChunkBytes * kChunkBytes;
}

Tile Domain::add(TileType type) {
  types.push_back(std::move(type));
  return static_cast<Tile>(types.size() - 1);
}

Digits Domain::digitsOf(const Expr& expr) const { return digitsOf({&expr, 1}); }

Digits Domain::digitsOf(std::span<const Expr> list) const {
  Digits found;
  for (const Expr& expr : list) collectDigits(*this, expr, found);
  return found | Digits();
}

Digits Domain::digitsOf(const Op& op, int waveSize, size_t result) const {
  if (op.kind == Scan && result == 1) return (*this)[op.operands[1]].digits.without(op.along);
  Digits found;
  for (const Expr* expr : op.expressions()) collectDigits(*this, *expr, found);
  if (op.kind == Loop) return found | Digits();
  for (const Tile operand : op.operands) found = std::move(found) + (*this)[operand].digits;
  // An instruction mixes the lanes and registers of its operands, but each wave keeps to itself.
  if (op.kind == Dot) return found.waves(waveSize) | op.layouts[0].digits();
  for (const Layout& layout : op.layouts) found = std::move(found) + layout.digits();
  const bool keepsDigits = op.kind == Scan || op.kind == Fetch || op.kind == Map;
  return keepsDigits ? found | op.along : found.without(op.along) | Digits();
}

int Domain::sharedBytes() const {
  int end = 0;
  for (const SharedBuffer& buffer : shared)
    end = std::max(end, buffer.start + (buffer.stages - 1) * buffer.stride + buffer.bytes());
  return end;
}

Expr Launch::groups() const {
  Expr total = 0;
  for (const Domain& domain : domains) total = total + domain.groups * domain.isUsed;
  return total;
}

bool Launch::hasProducer() const {
  return domains.size() == 1 && std::ranges::count(domains[0].body, Producer, &Op::kind);
}

bool Launch::isPersistent() const {
  return domains.size() == 1 && std::ranges::count(domains[0].body, Grid, &Op::kind);
}

std::vector<MappedBuffer> Launch::maps() const {
  std::vector<MappedBuffer> all;
  for (const Domain& domain : domains) {
    walk(domain.body, [&](const Op& op) {
      if (op.kind != Transfer) return;
      MappedBuffer own{op.global->buffer, op.map};
      if (!std::ranges::count(all, own)) all.push_back(std::move(own));
    });
  }
  return all;
}

int Launch::sharedBytes() const {
  int most = 0;
  for (const Domain& domain : domains) most = std::max(most, domain.sharedBytes());
  return most;
}

Expr Launch::inManifestTerms(const Expr& expr) const {
  return expr.substitute([&](const Atom& size) {
    const auto found = std::ranges::find(sizes, size.name, &decltype(sizes)::value_type::first);
    return found == sizes.end() ? std::nullopt : std::optional(found->second);
  });
}

}  // namespace stc::tile
