// The tensor maps and the boxes by which TMA stages an operand.
#include "backend/plan/access.h"
#include "backend/plan/tiling/staging.h"

namespace stc {
namespace {

void addAxis(tile::Op& transfer, const TensorMap::Axis& axis, const Expr& corner) {
  transfer.map.axes.push_back(axis);
  transfer.corner.push_back(corner);
}

}  // namespace

// The lines of a box arrive in the order of its axes, so those interleave them.
void Stager::transferStep(const Expr& start) {
  const Schedule& schedule = evaluator_.context.schedule;
  const Place origin =
      locate(schedule, builder_.space, operand_.codes, reader_.indexOf(0, 0), evaluator_.group)
          .value();
  const auto [row, column] = splitOffset(origin.offset, *operand_.pitch);
  const Expr rows =
      exactDiv(countOf(schedule.buffers[origin.buffer].shape), *operand_.pitch).value();
  const auto bytesOf = [&](const Expr& count) { return floorDiv(count * reader_.takenBits_, 8); };
  const int apart = lines_.interleaved();
  const int slots = plan_.instruction.slotsAtOnce(operand_.side),
            group = apart > 1 ? apart * slots : 1;
  const Expr pitch = bytesOf(*operand_.pitch);

  tile::Op op{.kind = tile::Kind::Transfer,
              .global = {{evaluator_.context.buffers.at(origin.buffer)}},
              .shared = {{buffer_}}};
  if (const int blocks = k_ * reader_.takenBits_ / 8 / kLineBytes; blocks > 1) {
    ensure(apart == 1, "a map has no axes for both blocks and interleaved lines");
    addAxis(op, {kLineBytes, 1, kLineBytes}, 0);
    addAxis(op, {rows, pitch, lines_.length()}, row + lines_.start);
    addAxis(op, {floorDiv(pitch, kLineBytes), kLineBytes, blocks},
            floorDiv(bytesOf(column + start), kLineBytes));
    addAxis(op, {1, pitch, 1}, 0);
    builder_.add(std::move(op), std::vector<Element>(), depth_);
    return;
  }
  addAxis(op, {pitch, 1, kLineBytes}, bytesOf(column + start));
  if (apart > 1) {
    addAxis(op, {slots, pitch * apart, slots}, 0);
    addAxis(op, {apart, pitch, apart}, 0);
  }
  addAxis(op, {floorDiv(rows, group), pitch * group, lines_.length() / group},
          floorDiv(row + lines_.start, group));
  builder_.add(std::move(op), std::vector<Element>(), depth_);
}

// The keys or the values of attention. Each sequence is a matrix of its own in the map, so that
// past its end a box has zeros, and nothing of the next.
bool Stager::transferColumnTile(const Expr& start) {
  constexpr int kBlock = kLineBytes / 2;
  const Kernel& kernel = evaluator_.kernel;
  const Schedule& schedule = evaluator_.context.schedule;
  if (!evaluator_.context.mayTransfer || !plan_.isAsync() || builder_.fence > 0 ||
      lines_.interleaved() > 1 || !exactDiv(lines_.extent, lines_.length()) ||
      !exactDiv(operand_.k(kernel), k_))
    return false;
  const int height = staysTransposed_ ? k_ : lines_.length(),
            width = staysTransposed_ ? lines_.length() : k_;
  const Expr down = builder_.space.fresh(height), across = builder_.space.fresh(width);
  const Index index = staysTransposed_ ? reader_.indexOf(lines_.start + across, start + down)
                                       : reader_.indexOf(lines_.start + down, start + across);

  std::optional<Evaluator::TilePosition> tile;
  const auto throughTile = [&](const Op& op, const Index& own) -> std::optional<Index> {
    if (tile || !isGather(op)) return std::nullopt;
    tile = evaluator_.positionInTile(op, own);
    if (!tile) return std::nullopt;
    return gatheredIndex(kernel, op, own, tile->start + tile->local);
  };
  const auto place = locate(schedule, builder_.space, operand_.codes, index, throughTile);
  if (!place || !tile || tile->local != down) return false;
  const Buffer& buffer = schedule.buffers[place->buffer];
  const auto pitch = exactDiv(place->offset - place->offset.substitute(down, 0), down);
  if (!buffer.suitsTma() || buffer.bits() != 16 || !pitch || !pitch->constant() ||
      pitch->offset() <= 0 || pitch->offset() % kBlock != 0)
    return false;
  const Expr origin = place->offset - (tile->start + down) * *pitch - across;
  if (builder_.space.dependsOn({origin}, down) || builder_.space.dependsOn({origin}, across))
    return false;
  const auto [row, column] = splitOffset(origin, *pitch);
  const auto matrix = exactDiv(row, tile->extent), block = exactDiv(column, kBlock),
             matrices = exactDiv(countOf(buffer.shape), *pitch * tile->extent);
  // A pipeline's signals are armed once, so it must be an outermost loop.
  const size_t loop = builder_.depthOf({tile->start});
  if (!matrix || !block || !matrices || !provablyAtMost(column + width, *pitch) ||
      builder_.runsOnce(loop) || !builder_.runsOnce(loop - 1) ||
      builder_.depthOf({origin}) > loop || depth_ > loop ||
      !builder_.digitsOf({origin, tile->start}).empty())
    return false;

  tile::Op op{.kind = tile::Kind::Transfer,
              .global = {{evaluator_.context.buffers.at(place->buffer)}},
              .shared = {{buffer_}}};
  addAxis(op, {kLineBytes, 1, kLineBytes}, 0);
  addAxis(op, {tile->extent, *pitch * 2, height}, tile->start);
  addAxis(op, {floorDiv(*pitch, kBlock), kLineBytes, width / kBlock}, *block);
  addAxis(op, {*matrices, *pitch * tile->extent * 2, 1}, *matrix);
  builder_.add(std::move(op), std::vector<Element>(), depth_);
  return true;
}

}  // namespace stc
