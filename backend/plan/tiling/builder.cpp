#include "backend/plan/tiling/builder.h"

#include <algorithm>

#include "backend/tile/needs.h"

namespace stc {
namespace {

using tile::Kind;

/// How much a thread loads before it starts to compute: 64 registers.
constexpr int kMostEarlyLoadBits = 64 * 32;

}  // namespace

TileBuilder::TileBuilder(tile::Domain& domain, int waveSize)
    : domain(domain), waveSize(waveSize), thread(domain.thread()), scopes_{{0}} {
  for (const Expr& symbol : {thread, domain.group()}) {
    if (!symbol.asAtom()) continue;
    space.declare(symbol);
    symbolLevels_[symbol.asAtom()->name] = 0;
  }
}

void TileBuilder::finish() {
  ensure(scopes_.size() == 1, "every loop has ended");
  settle();
  domain.body = std::move(scopes_[0].settled);
  removeDeadOps(domain.body);
}

bool TileBuilder::isLive(Tile tile) const {
  return depthOf(tile) < scopes_.size() &&
         scopes_[depthOf(tile)].id == places_[static_cast<size_t>(tile)].scope;
}

/// A symbol that has a definition gets its `let` when it is first read.
size_t TileBuilder::levelOf(const Expr& expr) {
  size_t level = 0;
  forEachSymbol(expr, [&](const Atom& symbol) {
    if (tile::registerNamed(symbol.name)) return;
    if (!symbolLevels_.contains(symbol.name))
      add({.kind = Kind::Let,
           .expr = space[symbol.name].definition.value(),
           .symbols = {Expr::index(symbol.name, symbol.rhs)}},
          std::vector<Element>());
    level = std::max(level, symbolLevels_.at(symbol.name));
  });
  return level;
}

size_t TileBuilder::depthOf(const Index& index) {
  size_t level = 0;
  for (const Expr& position : index) level = std::max(level, levelOf(position));
  return level / 2;
}

Digits TileBuilder::digitsOf(const Index& index) {
  depthOf(index);
  return domain.digitsOf(index);
}

std::vector<size_t> TileBuilder::inputLevels(const tile::Op& op) {
  std::vector<size_t> levels;
  for (const Expr* expr : op.expressions()) {
    // Each symbol counts by itself, since the loops in between must know that they read it.
    forEachSymbol(*expr, [&](const Atom& symbol) {
      levels.push_back(levelOf(Expr::index(symbol.name, symbol.rhs)));
    });
  }
  for (const Tile tile : op.operands) {
    ensure(isLive(tile), "no tile is read after its loop");
    levels.push_back(places_[static_cast<size_t>(tile)].level);
  }
  for (const tile::Access& access : op.shared) levels.push_back(sharedLevels_[access.buffer]);
  return levels;
}

size_t TileBuilder::append(tile::Op op, const std::vector<size_t>& inputs, size_t level) {
  for (const size_t input : inputs) level = std::max(level, input);
  for (const size_t input : inputs)
    for (size_t depth = input / 2 + 1; depth <= level / 2; ++depth)
      scopes_[depth].needs = std::max(scopes_[depth].needs, input);
  Scope& scope = scopes_[level / 2];
  if (op.kind == Kind::Load) {
    const tile::TileType& type = domain[op.results[0]];
    scope.earlyLoadBits += type.digits.only(Owner::Register).count() * bitsOf(type.element);
    level |= scope.earlyLoadBits > kMostEarlyLoadBits;
  } else if (op.kind != Kind::Let && op.kind != Kind::Constant) {
    level |= 1;
  }
  for (const Tile tile : op.results) places_[static_cast<size_t>(tile)] = {level, scope.id};
  (level % 2 ? scope.rest : scope.head).push_back(std::move(op));
  return level;
}

Tile TileBuilder::newTile(tile::TileType type, size_t level) {
  places_.push_back({level, scopes_[level / 2].id});
  return domain.add(std::move(type));
}

Tiles TileBuilder::add(tile::Op op, const std::vector<Element>& elements, size_t depth) {
  const std::vector<size_t> inputs = inputLevels(op);
  for (const Element element : elements)
    op.results.push_back(newTile({element, domain.digitsOf(op, waveSize, op.results.size())}, 0));
  for (const Expr& symbol : op.symbols)
    domain.symbols[symbol.asAtom()->name] = domain.digitsOf(op, waveSize);
  if (op.kind == Kind::Store || op.usesTensorMemory() || op.kind == Kind::Arm ||
      op.kind == Kind::Await) {
    // Such an op stays where it is, and so do the loops around it.
    depth = scopes_.size() - 1;
    for (size_t i = 1; i <= depth; ++i) scopes_[i].needs = 2 * i - 1;
  }
  if (op.kind != Kind::Let && op.kind != Kind::Constant)
    depth = std::max({depth, scopes_.back().floor, fence});

  const Tiles results = op.results;
  const std::vector<Expr> symbols = op.symbols;
  const bool writesShared = op.fillsShared() || op.kind == Kind::Reserve;
  const int buffer = writesShared ? op.shared[0].buffer : 0;
  if (writesShared) fillers_[buffer] = op.kind;
  const size_t level = append(std::move(op), inputs, 2 * depth);
  for (const Expr& symbol : symbols) symbolLevels_[symbol.asAtom()->name] = level;
  if (writesShared) sharedLevels_[buffer] = level;
  return results;
}

Tile TileBuilder::constant(Element element, uint64_t code) {
  const auto [known, isNew] = constants_.try_emplace({element, code});
  if (isNew) known->second = add({.kind = Kind::Constant, .code = code}, element);
  return known->second;
}

Tile TileBuilder::position(const Expr& value, Element element) {
  return add({.kind = Kind::Position, .expr = value}, element);
}

Tile TileBuilder::map(OpKind kind, Tiles operands, uint32_t flags) {
  const Element element =
      infoOf(kind).opClass == OpClass::Predicate ? Element::Bool : elementOf(operands.back());
  return add({.kind = Kind::Map, .operands = std::move(operands), .scalar = kind, .flags = flags},
             element);
}

Tile TileBuilder::convert(Tile tile, Element to, uint32_t flags) {
  if (elementOf(tile) == to) return tile;
  return add({.kind = Kind::Map, .operands = {tile}, .scalar = OpKind::Convert, .flags = flags},
             to);
}

Tile TileBuilder::where(const Guard& guard, Tile a, Tile b) {
  if (guard.empty()) return a;
  return map(OpKind::Where, {add({.kind = Kind::Test, .guard = guard}, Element::Bool), a, b});
}

Tile TileBuilder::bits(Tile tile, Element to, Digits along, const Expr& shift) {
  if (elementOf(tile) == to && along.empty() && shift == 0) return tile;
  return add({.kind = Kind::Bits, .operands = {tile}, .expr = shift, .along = std::move(along)},
             to);
}

Tile TileBuilder::take(Tile tile, Digits along, int value) {
  if (along.empty()) return tile;
  return add({.kind = Kind::Take, .operands = {tile}, .expr = value, .along = std::move(along)},
             elementOf(tile));
}

Expr TileBuilder::index(Tile tile, const Expr& extent, const Index& source) {
  Expr symbol = source.empty() ? space.fresh(extent) : space.gathered(extent, source);
  add({.kind = Kind::Index, .operands = {tile}, .symbols = {symbol}}, std::vector<Element>());
  return symbol;
}

int TileBuilder::allocate(Element element, Layout memory, tile::Swizzle swizzle) {
  domain.shared.push_back({element, std::move(memory), swizzle});
  sharedLevels_.push_back(0);
  fillers_.push_back(Kind::Share);
  return static_cast<int>(domain.shared.size() - 1);
}

void TileBuilder::share(Tile tile, int buffer, Layout layout, size_t depth) {
  add({.kind = Kind::Share,
       .operands = {tile},
       .shared = {{buffer}},
       .layouts = {std::move(layout)}},
      std::vector<Element>(), depth);
}

int TileBuilder::share(Tile tile, const Layout& layout) {
  const int buffer = allocate(elementOf(tile), layout.packed());
  share(tile, buffer, layout);
  return buffer;
}

Tile TileBuilder::fetch(int buffer, Layout layout, const Expr& offset, size_t depth) {
  return add({.kind = Kind::Fetch, .shared = {{buffer, offset}}, .layouts = {std::move(layout)}},
             domain.shared[buffer].element, depth);
}

void TileBuilder::settle() {
  Scope& scope = scopes_.back();
  for (std::vector<tile::Op>* part : {&scope.head, &scope.rest})
    std::ranges::move(std::exchange(*part, {}), std::back_inserter(scope.settled));
  scope.earlyLoadBits = 0;
}

void TileBuilder::confine() {
  settle();
  scopes_.back().floor = scopes_.size() - 1;
}

TileBuilder::Loop::Loop(TileBuilder& builder, const Expr& iterations, int stages, uint32_t flags)
    : builder_(builder),
      op_{.kind = Kind::Loop,
          .flags = flags,
          .stages = stages,
          .symbols = {builder.space.fresh(iterations)}},
      depth_(builder.scopes_.size()) {
  ensure(iterations != 1, "a counter that is always 0 is no symbol");
  builder.scopes_.push_back(
      {.id = builder.scopesOpened_++,
       .floor = builder.scopes_.back().floor,
       .runsOnce = builder.scopes_.back().runsOnce && provablyAtMost(iterations, 1)});
  builder.symbolLevels_[counter().asAtom()->name] = 2 * depth_;
  builder.domain.symbols[counter().asAtom()->name] = {};
}

Tile TileBuilder::Loop::carry(tile::TileType type) {
  return op_.arguments.emplace_back(builder_.newTile(std::move(type), 2 * depth_));
}

Tiles TileBuilder::Loop::finish(Tiles initial, Tiles next) {
  ensure(builder_.scopes_.size() == depth_ + 1, "inner loops end first");
  builder_.add({Kind::Yield, std::move(next)}, std::vector<Element>(), depth_);
  builder_.settle();
  Scope scope = std::move(builder_.scopes_.back());
  builder_.scopes_.pop_back();
  op_.body = std::move(scope.settled);
  op_.operands = std::move(initial);
  for (const Tile argument : op_.arguments)
    op_.results.push_back(builder_.newTile(builder_.domain[argument], 0));

  Tiles results = op_.results;
  const std::vector<size_t> inputs = builder_.inputLevels(op_);
  builder_.append(
      std::move(op_), inputs,
      std::max(scope.needs, 2 * std::max(builder_.scopes_.back().floor, builder_.fence)));
  return results;
}

Tiles TileBuilder::repeat(const Expr& iterations, Tiles initial, const Digits& digits,
                          const std::function<Tiles(const Expr&, Tiles)>& body, int stages,
                          uint32_t flags) {
  if (iterations == 1) return body(0, std::move(initial));
  Loop loop(*this, iterations, stages, flags);
  Tiles state;
  for (const Tile tile : initial)
    state.push_back(loop.carry({elementOf(tile), digits | domain[tile].digits}));
  Tiles next = body(loop.counter(), std::move(state));
  return loop.finish(std::move(initial), std::move(next));
}

Tiles TileBuilder::branch(const Expr& condition, Tiles otherwise, const Digits& digits,
                          const std::function<Tiles(Tiles)>& body) {
  if (condition == 1) return body(std::move(otherwise));
  return repeat(condition, std::move(otherwise), digits, [&](const Expr&, Tiles own) {
    confine();
    return body(std::move(own));
  });
}

}  // namespace stc
