#include "backend/plan/hazards.h"

#include <algorithm>

#include "backend/plan/row_layout.h"

namespace stc {
namespace {

struct Access {
  size_t buffer;
  Index index;
  Expr offset;
  /// Made for a reduction that the whole row shares, and so before any store.
  bool isEarly = false;
};

struct Accesses {
  Expr row;
  std::vector<Access> reads, writes;
  /// The lengths of the rows that are too long for registers, and are stored piece by piece.
  std::vector<Expr> loops;
};

Accesses accessesOf(const Schedule& schedule, const LoopNest& loops, const Domain& domain,
                    const Target& target, IndexSpace& space) {
  Accesses all{space.fresh(domain.rows)};
  std::unordered_map<Index, Expr, IndexHash> columns;
  const auto access = [&](size_t buffer, const Index& index) {
    return Access{buffer, index, linearize(index, schedule.buffers[buffer].shape)};
  };
  for (const Store& store : domain.stores) {
    const auto [column, isNew] = columns.try_emplace({store.columns, store.weight});
    if (isNew) column->second = space.fresh(store.columns);
    const RowLayout::Request request{store.width(), domain.lanes,
                                     domain.rowVector * domain.rowSteps};
    if (isNew && RowLayout(request, domain, target.waveSize).isLoop())
      all.loops.push_back(store.columns);

    const Probe probe(schedule, loops, space, store,
                      store.indexAt(schedule.kernel, all.row * store.columns + column->second));
    all.writes.push_back(access(store.buffer, probe.destination));
    for (const Probe::Load& load : probe.loads) {
      all.reads.push_back(access(load.buffer, load.index));
      all.reads.back().isEarly = !space.dependsOn(load.index, column->second);
    }
  }
  return all;
}

/// Only then does a proof hold for two different threads.
bool sharesNoIndex(const Expr& a, const Expr& b) {
  std::set<std::string> names;
  forEachSymbol(a, [&](const Atom& symbol) { names.insert(symbol.name); });
  bool shares = false;
  forEachSymbol(b, [&](const Atom& symbol) { shares |= names.contains(symbol.name); });
  return !shares;
}

bool mayOverlap(const Access& a, const Access& b) {
  return a.buffer == b.buffer &&
         std::ranges::equal(a.index, b.index, [](const Expr& x, const Expr& y) {
           return rangeOf(x).low <= rangeOf(y).high && rangeOf(y).low <= rangeOf(x).high &&
                  !(sharesNoIndex(x, y) && (provablyAtMost(x + 1, y) || provablyAtMost(y + 1, x)));
         });
}

/// The part of an offset that the row decides, if the rest does not depend on the row.
std::optional<Expr> rowStart(const Expr& offset, const Expr& row) {
  const std::string name = row.asAtom() ? row.asAtom()->name : "";
  const Expr start = offset.substitute([&](const Atom& atom) {
    return atom.kind == Atom::Kind::Index && atom.name != name ? std::optional<Expr>(0)
                                                               : std::nullopt;
  });
  std::set<std::string> names;
  (offset - start).collectNames(names);
  return names.contains(name) ? std::nullopt : std::optional(start - start.offset());
}

/// Whether the row alone decides all axes but the last, alike for both, and has no part in the
/// last.
bool sharesLastAxis(const Access& read, const Access& write, const Expr& row) {
  const auto isOfRow = [&](const Expr& position) {
    return !position.substitute(row, 0).hasIndex();
  };
  return !write.index.empty() && sharesNoIndex(write.index.back(), row) &&
         std::all_of(write.index.begin(), write.index.end() - 1, isOfRow) &&
         std::equal(write.index.begin(), write.index.end() - 1, read.index.begin());
}

/// Whether the read meets only what its own row writes. Different rows start at different multiples
/// of some length, so it is enough that both stay within one such length of the start.
bool staysInRow(const Access& read, const Access& write, const Expr& row) {
  if (row == 0 || sharesLastAxis(read, write, row)) return true;
  const auto start = rowStart(write.offset, row);
  if (!start || *start == 0 || rowStart(read.offset, row) != start) return false;
  const Expr a = read.offset - *start, b = write.offset - *start;
  const int64_t lowest = std::min(rangeOf(a).low, rangeOf(b).low);
  const Expr length = exactDiv(*start, row).value_or(start->knownFactor());
  return !length.hasIndex() && provablyAtMost(a - lowest, length - 1) &&
         provablyAtMost(b - lowest, length - 1);
}

bool scatters(const Schedule& schedule, const Domain& domain) {
  return std::ranges::any_of(domain.stores,
                             [&](const Store& store) { return store.scatters(schedule.kernel); });
}

bool dividesRows(const Domain& domain) {
  return domain.product && domain.product->tileCount(kRight) != 1;
}

/// Every tile of a row computes all of a store that is narrower than the products.
bool isReadByOtherTiles(const Domain& domain, size_t buffer) {
  return dividesRows(domain) && std::ranges::any_of(domain.stores, [&](const Store& store) {
           return store.buffer == buffer && store.columns != domain.product->extent(kRight);
         });
}

}  // namespace

bool proveSafeInPlace(const Schedule& schedule, const LoopNest& loops, std::vector<Domain>& domains,
                      const Target& target) {
  const auto writesInOut = [&](const Domain& domain) {
    return std::ranges::any_of(domain.stores, [&](const Store& store) {
      return schedule.buffers[store.buffer].kind == Buffer::Kind::InOut;
    });
  };
  if (std::ranges::none_of(domains, writesInOut)) return true;
  std::vector<Accesses> accesses;
  IndexSpace space;
  for (const Domain& domain : domains)
    accesses.push_back(accessesOf(schedule, loops, domain, target, space));
  for (size_t writer = 0; writer < domains.size(); ++writer) {
    Domain& domain = domains[writer];
    const Accesses& own = accesses[writer];
    for (size_t reader = 0; reader < domains.size(); ++reader) {
      for (const Access& read : accesses[reader].reads) {
        for (const Access& write : own.writes) {
          if (!mayOverlap(read, write)) continue;
          if (reader != writer || own.loops.size() > 1 || !domain.staged.empty() ||
              scatters(schedule, domain))
            return false;
          domain.inPlace = true;
          const auto isSame = [&](const Access& other) {
            return other.buffer == read.buffer && other.offset == read.offset;
          };
          if (std::ranges::any_of(own.writes, isSame) && !isReadByOtherTiles(domain, read.buffer))
            continue;
          if (dividesRows(domain) || !staysInRow(read, write, own.row) ||
              (!own.loops.empty() && !read.isEarly))
            return false;
          domain.sharesReads = true;
        }
      }
    }
  }
  return true;
}

}  // namespace stc
