#include "backend/codegen/domain.h"

#include "backend/matrix/product.h"
#include "backend/schedule/access.h"
#include "backend/schedule/row_layout.h"

namespace stc {
namespace {

using Clamped = IndexSpace::Clamped;
constexpr int kTile = Domain::kTile;

int bytesInTile(const Schedule& schedule, const Staged& staged) {
  return std::max(bitsOf(schedule.kernel.typeOf(staged.value).element) / 8, 1);
}

/// A word more than the elements need, so that the lines of a tile start in different banks.
int tilePitch(int elementBytes) { return kTile * elementBytes + std::max(elementBytes, 4); }

Guard joined(Guard a, const Guard& b) {
  for (const Expr& condition : b) require(a, condition);
  return a;
}

void follow(Evaluator& evaluator, const Hop& hop, std::vector<Index>& indices,
            std::vector<Guard>& guards) {
  const Kernel& kernel = evaluator.kernel;
  const Op& op = kernel[hop.op];
  if (op.kind != OpKind::Scatter) {
    for (Index& index : indices) index = movedIndex(kernel, op, hop.operand, index);
    return;
  }
  const std::vector<Evaluator::Position> positions = evaluator.positionsOf(op, indices);
  for (size_t i = 0; i < indices.size(); ++i) {
    indices[i] = gatheredIndex(kernel, op, indices[i], positions[i].symbol);
    guards[i] = joined(guards[i], positions[i].isValid);
  }
}

class DomainEmitter {
 public:
  DomainEmitter(LaunchContext& context, const Domain& domain, llvm::Value* groupId)
      : context_(context),
        kernel_(context.schedule.kernel),
        domain_(domain),
        evaluator_(context, domain),
        scopes_(evaluator_.scopes),
        lane_(floorMod(evaluator_.thread, domain.lanes)) {
    const Expr group = scopes_.coordinate(groupId, domain.groups(context.launch.threads));
    rowBlock_ = floorDiv(group, domain.tilesPerRow());
    tile_ = floorMod(group, domain.tilesPerRow());
    findRows();
  }

  void run() {
    std::vector<std::vector<const Store*>> sameWidth;
    for (const Store& store : domain_.stores) {
      const auto group = std::ranges::find_if(
          sameWidth, [&](const auto& stores) { return widthOf(*stores[0]) == widthOf(store); });
      (group == sameWidth.end() ? sameWidth.emplace_back() : *group).push_back(&store);
    }
    if (!domain_.staged.empty()) exchangeTiles();

    // All is read before anything is written, since the two may be the same buffer.
    Writes pending;
    for (const auto& stores : sameWidth)
      if (const RowLayout layout = layoutOf(stores); !layout.isLoop())
        prepare(stores, layout, 0, pending);
    for (const auto& stores : sameWidth) {
      const RowLayout layout = layoutOf(stores);
      if (!layout.isLoop()) continue;
      llvm::Value* end = scopes_.emit(layout.iterations);
      Scopes::Loop loop(scopes_, llvm::Constant::getNullValue(end->getType()), end);
      Writes own;
      prepare(stores, layout, scopes_.coordinate(loop.counter(), layout.iterations), own);
      commit(std::move(own));
      loop.finish();
    }
    commit(std::move(pending));
    if (!domain_.staged.empty() && context_.launch.stage.loop) context_.chip.barrier(false);
    scopes_.finish();
  }

 private:
  /// By buffer.
  using Writes = std::map<size_t, std::vector<Write>>;

  static Expr widthOf(const Store& store) { return store.columns * store.weight; }

  Clamped clamp(const Expr& position, const Expr& extent, bool mayBeEmpty = false) {
    Clamped clamped = scopes_.space.clamp(position, extent, mayBeEmpty);
    repeatsLoads_ |= !clamped.inside.empty();
    return clamped;
  }

  /// `count` adjacent positions from `chunk * count` on.
  std::vector<Clamped> adjacent(const Expr& chunk, int count, const Expr& extent,
                                bool mayBeEmpty = false) {
    const auto chunks = exactDiv(extent, count);
    const Clamped whole = chunks ? clamp(chunk, *chunks, mayBeEmpty) : Clamped();
    const Expr first = (chunks ? whole.position : chunk) * count;
    std::vector<Clamped> positions;
    for (int i = 0; i < count; ++i)
      positions.push_back(chunks ? Clamped{first + i, whole.inside}
                                 : clamp(first + i, extent, mayBeEmpty));
    return positions;
  }

  /// The number of one of the thread's runs of rows, within the workgroup.
  Expr runInGroup(int step) const {
    const int rowsInWave = std::max(context_.chip.target.waveSize / domain_.lanes, 1);
    return dealt(floorDiv(evaluator_.thread, domain_.lanes), step, domain_.rowSteps, rowsInWave);
  }

  void findRows() {
    const int runs = domain_.rowsPerGroup(context_.launch.threads) / domain_.rowVector;
    for (int step = 0; step < domain_.rowSteps; ++step)
      for (const auto& [row, inside] :
           adjacent(rowBlock_ * runs + runInGroup(step), domain_.rowVector, domain_.rows))
        rows_.push_back({domain_.firstRow + row, inside});
  }

  RowLayout layoutOf(const std::vector<const Store*>& stores) const {
    RowLayout::Request request{domain_.staged.empty() ? widthOf(*stores[0]) : kTile, domain_.lanes,
                               static_cast<int>(rows_.size())};
    for (const Store* store : stores)
      if (store->columns != 1)
        request.minVector =
            std::max(request.minVector, context_.schedule.buffers[store->buffer].elementsPerUnit());
    return {request, domain_, context_.chip.target.waveSize};
  }

  std::vector<Clamped> columnsOf(const RowLayout& layout, const Expr& iteration,
                                 const Expr& width) {
    const bool mayBeEmpty = layout.needsEmptinessTest();
    std::vector<Clamped> columns;
    for (int step = 0; step < layout.steps; ++step)
      std::ranges::move(adjacent(tile_ * layout.chunks + layout.chunkAt(iteration, lane_, step),
                                 layout.vector, width, mayBeEmpty),
                        std::back_inserter(columns));
    return columns;
  }

  void prepare(const std::vector<const Store*>& stores, const RowLayout& layout,
               const Expr& iteration, Writes& writes) {
    const std::vector<Clamped> columns = columnsOf(layout, iteration, widthOf(*stores[0]));
    for (const Store* store : stores) {
      std::vector<Index> indices;
      std::vector<Guard> guards;
      for (const Clamped& row : rows_) {
        for (const Clamped& column : columns) {
          Guard guard = joined(row.inside, column.inside);
          if (store->weight > 1) require(guard, -floorMod(column.position, store->weight));
          if (store->weight > 1 && neverHolds(guard)) continue;
          indices.push_back(store->indexAt(
              kernel_, row.position * store->columns + floorDiv(column.position, store->weight)));
          guards.push_back(std::move(guard));
        }
      }
      std::ranges::move(writesOf(evaluator_, *store, std::move(indices), std::move(guards)),
                        std::back_inserter(writes[store->buffer]));
    }
  }

  void commit(Writes writes) {
    // A thread past the end has loaded a neighbour's elements, which that neighbour now overwrites.
    if (!writes.empty() && domain_.inPlace && (domain_.sharesReads || repeatsLoads_))
      context_.chip.barrier(true);
    for (auto& [buffer, list] : writes) evaluator_.memory.store(buffer, std::move(list));
  }

  Index stagedIndex(const Staged& staged, const Expr& row, const Expr& column) const {
    const Store& store = domain_.stores[0];
    const Index own = store.indexAt(kernel_, row * store.columns + column);
    Index index;
    for (const Expr& position : staged.index)
      index.push_back(substituted(position, staged.axes, own));
    return index;
  }

  /// Loads the tile with adjacent threads on adjacent rows, and hands each thread its own columns.
  void exchangeTiles() {
    Emitter& emit = context_.emit;
    const Expr& width = domain_.stores[0].columns;
    const int vector = powerOfTwoFactor(domain_.rows, domain_.vector), lanes = kTile / vector;
    const int linesAtOnce = context_.launch.threads / lanes;
    const Expr lane = floorMod(evaluator_.thread, lanes);
    const std::vector<Clamped> rows = adjacent(rowBlock_ * lanes + lane, vector, domain_.rows);
    int start = 0;
    std::vector<std::function<llvm::Value*(const Expr&, const Expr&)>> slots;
    for (const Staged& staged : domain_.staged) {
      const int bytes = bytesInTile(context_.schedule, staged);
      const auto slot =
          slots.emplace_back([this, start, bytes](const Expr& row, const Expr& column) {
            return scopes_.address(context_.tiles, start + column * tilePitch(bytes) + row * bytes);
          });
      start += kTile * tilePitch(bytes);
      std::vector<Index> indices;
      Values addresses;
      for (int line = 0; line < kTile; line += linesAtOnce) {
        const Expr column = floorDiv(evaluator_.thread, lanes) + line;
        for (int i = 0; i < vector; ++i) {
          indices.push_back(
              stagedIndex(staged, rows[i].position, clamp(tile_ * kTile + column, width).position));
          addresses.push_back(slot(lane * vector + i, column));
        }
      }
      const Values elements = evaluator_.evaluate(staged.value, indices);
      for (size_t i = 0; i < elements.size(); ++i)
        emit.CreateStore(emit.CreateZExt(emit.asBits(elements[i]), emit.getIntNTy(8 * bytes)),
                         addresses[i]);
    }
    context_.chip.barrier(false);

    const RowLayout layout = layoutOf({&domain_.stores[0]});
    const std::vector<Clamped> columns = columnsOf(layout, 0, width);
    for (size_t i = 0; i < slots.size(); ++i) {
      const Staged& staged = domain_.staged[i];
      llvm::Type *stored = emit.getIntNTy(8 * bytesInTile(context_.schedule, staged)),
                 *type = emit.typeOf(kernel_.typeOf(staged.value).element);
      for (int step = 0; step < domain_.rowSteps; ++step) {
        for (int column = 0; column < layout.vector; ++column) {
          llvm::Value* element =
              emit.CreateLoad(stored, slots[i](runInGroup(step), lane_ * layout.vector + column));
          evaluator_.remember(staged.value,
                              stagedIndex(staged, rows_[step].position, columns[column].position),
                              emit.CreateTruncOrBitCast(element, type));
        }
      }
    }
  }

  LaunchContext& context_;
  const Kernel& kernel_;
  const Domain& domain_;
  Evaluator evaluator_;
  Scopes& scopes_;
  Expr lane_, rowBlock_, tile_;
  std::vector<Clamped> rows_;
  bool repeatsLoads_ = false;
};

}  // namespace

std::vector<Write> writesOf(Evaluator& evaluator, const Store& store, std::vector<Index> indices,
                            std::vector<Guard> guards) {
  const Values values = evaluator.evaluate(store.value, indices);
  for (const Hop& hop : store.path) follow(evaluator, hop, indices, guards);
  const Buffer& buffer = evaluator.context.schedule.buffers[store.buffer];
  const bool keepsLargest = store.repeats(evaluator.kernel) == Repeats::Largest;
  std::vector<Write> writes;
  for (size_t i = 0; i < values.size(); ++i)
    writes.push_back({buffer.offsetOf(indices[i]), guards[i], values[i], keepsLargest});
  return writes;
}

void emitDomain(LaunchContext& context, const Domain& domain, llvm::Value* group) {
  if (domain.product) return matrix::emitProduct(context, domain, group);
  DomainEmitter(context, domain, group).run();
}

int tileBytes(const Schedule& schedule, const Domain& domain) {
  int bytes = domain.product ? domain.product->sharedBytes() : 0;
  for (const Staged& staged : domain.staged)
    bytes += kTile * tilePitch(bytesInTile(schedule, staged));
  return bytes;
}

}  // namespace stc
