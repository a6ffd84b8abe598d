// Appends ops to a tile program. Each goes in the outermost loop that has what it reads: that takes
// a row's reduction out of the loop over its columns. Within a loop, loads go ahead of arithmetic.
#pragma once

#include <map>

#include "backend/plan/index_space.h"
#include "backend/tile/program.h"

namespace stc {

using tile::Digits;
using tile::Layout;
using tile::Owner;
using tile::Tile;
using Tiles = std::vector<Tile>;

class TileBuilder {
 public:
  TileBuilder(tile::Domain& domain, int waveSize);
  void finish();

  tile::Domain& domain;
  const int waveSize;
  const Expr thread;
  IndexSpace space;

  Element elementOf(Tile tile) const { return domain[tile].element; }
  Digits digitsOf(const Index& index);
  /// How many loops a tile or an index changes in.
  size_t depthOf(Tile tile) const { return places_[static_cast<size_t>(tile)].level / 2; }
  size_t depthOf(const Index& index);
  /// Whether the open loops, up to that depth, are only branches.
  bool runsOnce(size_t depth) const { return scopes_[depth].runsOnce; }
  /// False once its loop has ended.
  bool isLive(Tile tile) const;

  /// The op gets a result of each element type, and goes no further out than `depth`.
  Tiles add(tile::Op op, const std::vector<Element>& elements, size_t depth = 0);
  Tile add(tile::Op op, Element element, size_t depth = 0) {
    return add(std::move(op), std::vector{element}, depth)[0];
  }

  Tile constant(Element element, uint64_t code);
  Tile number(Element element, double value) { return constant(element, encode(element, value)); }
  Tile position(const Expr& value, Element element);
  Tile map(OpKind kind, Tiles operands, uint32_t flags = 0);
  Tile convert(Tile tile, Element to, uint32_t flags = 0);
  /// `a` where the guard holds, and otherwise `b`.
  Tile where(const Guard& guard, Tile a, Tile b);
  Tile bits(Tile tile, Element to, Digits along = {}, const Expr& shift = 0);
  Tile take(Tile tile, Digits along, int value);
  /// Drops all other digits, in which the caller knows that its elements do not differ.
  Tile narrowed(Tile tile, const Digits& digits) {
    return take(tile, domain[tile].digits.without(digits), 0);
  }
  /// A symbol for integers that the caller knows to be in [0, extent).
  Expr index(Tile tile, const Expr& extent, const Index& source = {});

  int allocate(Element element, Layout memory, tile::Swizzle swizzle = {});
  void share(Tile tile, int buffer, Layout layout, size_t depth = 0);
  /// Into a new buffer of just that shape.
  int share(Tile tile, const Layout& layout);
  Tile fetch(int buffer, Layout layout, const Expr& offset = 0, size_t depth = 0);
  size_t depthOf(int buffer) const { return sharedLevels_[buffer] / 2; }
  /// The kind of op that fills a buffer.
  tile::Kind fillerOf(int buffer) const { return fillers_[buffer]; }

  /// No later load goes ahead of what is here already.
  void settle();
  /// From now on nothing leaves the current loop, since what it loads may change in it.
  void confine();

  /// Nothing but names and constants goes further out than this many loops.
  size_t fence = 0;

  /// Open from its construction until `finish`. It has at least two iterations, or may have.
  class Loop {
   public:
    Loop(TileBuilder& builder, const Expr& iterations, int stages = 0, uint32_t flags = 0);

    const Expr& counter() const { return op_.symbols[0]; }
    size_t depth() const { return depth_; }
    void setStages(int stages, uint32_t flags) {
      op_.stages = stages;
      op_.flags |= flags;
    }
    /// A new carried tile, as the body sees it.
    Tile carry(tile::TileType type);
    /// One initial and one next value for each `carry`. Returns the last ones.
    Tiles finish(Tiles initial = {}, Tiles next = {});

   private:
    TileBuilder& builder_;
    tile::Op op_;
    size_t depth_;
  };

  /// A loop, unless there is just one iteration. It carries tiles that differ in `digits` at most.
  Tiles repeat(const Expr& iterations, Tiles initial, const Digits& digits,
               const std::function<Tiles(const Expr& counter, Tiles)>& body, int stages = 0,
               uint32_t flags = 0);

  /// Runs `body` if `condition`, which is 0 or 1, is 1. Nothing leaves it.
  Tiles branch(const Expr& condition, Tiles otherwise, const Digits& digits,
               const std::function<Tiles(Tiles)>& body);

 private:
  /// The workgroup's code, or a loop's. The ops of its head have an even level, and the others the
  /// next odd one.
  struct Scope {
    int id;
    std::vector<tile::Op> settled, head, rest;
    /// The highest level outside it that it reads.
    size_t needs = 0;
    /// Nothing goes further out than this depth.
    size_t floor = 0;
    int earlyLoadBits = 0;
    bool runsOnce = true;
  };
  struct Place {
    size_t level;
    int scope;
  };

  size_t levelOf(const Expr& expr);
  std::vector<size_t> inputLevels(const tile::Op& op);
  size_t append(tile::Op op, const std::vector<size_t>& inputs, size_t level);
  Tile newTile(tile::TileType type, size_t level);

  std::vector<Scope> scopes_;
  int scopesOpened_ = 1;
  std::vector<Place> places_;
  std::vector<size_t> sharedLevels_;
  std::vector<tile::Kind> fillers_;
  std::unordered_map<std::string, size_t> symbolLevels_;
  std::map<std::pair<Element, uint64_t>, Tile> constants_;
};

}  // namespace stc
