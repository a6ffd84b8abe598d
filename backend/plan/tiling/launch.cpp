#include "backend/plan/tiling/launch.h"

#include "backend/plan/epilogues.h"
#include "backend/plan/tiling/fitting.h"
#include "backend/plan/tiling/frame.h"
#include "backend/plan/tiling/rows.h"

namespace stc {
namespace {

class LaunchTiler {
 public:
  LaunchTiler(TilingContext context, const Launch& launch)
      : context_(std::move(context)), schedule_(context_.schedule), launch_(launch) {
    context_.isSerial = launch.step.loop.has_value();
  }

  tile::Launch run() {
    tiled_ = {.threads = launch_.threads,
              .tier = launch_.tier,
              .bytesRead = bytesOf(launch_.reads),
              .bytesWritten = bytesOf(launch_.writes)};
    addArguments();
    if (context_.isSerial)
      addDomain({launch_.threads, 1}, [&](TileBuilder& builder) { play(builder, launch_.step); });
    for (const Domain& domain : launch_.step.domains) {
      if (domain.product && domain.product->instruction.isNvidia())
        tiled_.residents = domain.product->residents(context_.target);
      tile::Domain own{launch_.threads, domain.groups(launch_.threads), domain.isUsed};
      own.isSpecialized = mayHaveProducer();
      addDomain(own, [&](TileBuilder& builder) {
        if (isPersistent(domain, builder.domain))
          persist(builder, domain);
        else
          tileDomain(builder, domain, builder.domain.group());
      });
    }
    return std::move(tiled_);
  }

 private:
  Expr bytesOf(const std::map<size_t, Expr>& counts) const {
    Expr bytes = 0;
    for (const auto& [buffer, count] : counts)
      if (schedule_.buffers[buffer].kind != Buffer::Kind::Scalar)
        bytes = bytes + ceilDiv(count * schedule_.buffers[buffer].bits(), 8);
    return bytes;
  }

  /// The buffers and scalars that it uses, in the signature's order, and then every size.
  void addArguments() {
    using Role = tile::Buffer::Role;
    for (const auto* counts : {&launch_.reads, &launch_.writes})
      for (const auto& [buffer, count] : *counts) context_.buffers[buffer];
    std::vector<std::string> sizes = schedule_.kernel.sizeNames();
    for (auto& [own, number] : context_.buffers) {
      const Buffer& buffer = schedule_.buffers[own];
      number = static_cast<int>(tiled_.buffers.size());
      const Role role = buffer.kind == Buffer::Kind::Scalar      ? Role::Scalar
                        : buffer.kind == Buffer::Kind::Workspace ? Role::Workspace
                        : buffer.kind == Buffer::Kind::Constant  ? Role::Constant
                                                                 : Role::Parameter;
      tiled_.buffers.push_back({role,
                                buffer.name,
                                {buffer.element, buffer.shape},
                                !buffer.strides.empty(),
                                buffer.contents});
      std::set<std::string> strides;
      for (const Expr& stride : buffer.strides) stride.collectNames(strides);
      sizes.insert(sizes.end(), strides.begin(), strides.end());
    }
    for (const std::string& size : sizes) tiled_.sizes.emplace_back(size, Expr::size(size));
  }

  /// With more than two warpgroups that multiply, a producer would leave them too few registers.
  bool mayHaveProducer() const {
    return context_.target.has(kWgmma) &&
           schedule_.choices.pipeline != Choices::Pipeline::Uniform &&
           launch_.step.domains.size() == 1 && launch_.threads <= 2 * tile::kProducerThreads;
  }

  /// Only where all tiles take equally long: the chip shares out uneven work better.
  bool isPersistent(const Domain& domain, const tile::Domain& tiled) const {
    return tiled.isSpecialized && schedule_.choices.pipeline == Choices::Pipeline::Persistent &&
           domain.product && !domain.product->route && tiled.isUsed == 1 &&
           std::ranges::any_of(domain.product->operands, &PlannedOperand::isTransferred) &&
           !provablyAtMost(tiled.groups, context_.target.units * tiled_.residents);
  }

  /// The workgroups take turns at the tiles, so that one tile's loads overlap the last one's
  /// stores.
  void persist(TileBuilder& builder, const Domain& domain) {
    const Expr &groups = builder.domain.groups, first = builder.domain.group();
    const Expr others = builder.space.fresh(INT32_MAX), stride = others + 1;
    builder.add({.kind = tile::Kind::Grid, .symbols = {others}}, std::vector<Element>());
    const Expr later = builder.space.named(groups - 1 - first, INT32_MAX);
    const auto body = [&](const Expr& turn, const Tiles&) {
      builder.confine();
      const Expr number = builder.space.named(first + turn * stride, minOf(groups, INT32_MAX));
      tileDomain(builder, domain, number);
      return Tiles();
    };
    builder.repeat(floorDiv(later, stride) + 1, {}, {}, body, 0, tile::kRuns);
  }

  void addDomain(const tile::Domain& empty, const std::function<void(TileBuilder&)>& fill) {
    const Choices& choices = schedule_.choices;
    // Transfers need two stages, and where those do not fit a chain does without them.
    for (const bool mayTransfer : {true, false}) {
      context_.mayTransfer = mayTransfer && choices.loads != Choices::Loads::Threads &&
                             choices.stages != 1 && !context_.isSerial;
      tile::Domain domain = empty;
      TileBuilder builder(domain, context_.target.waveSize);
      fill(builder);
      builder.finish();
      const bool transfers = anyOp(domain.body, &tile::Op::isTransfer);
      domain.isSpecialized &= transfers;
      // Other products have planned their buffers to fit.
      if (!loopResult_ || fitChain(domain, tiled_, context_.target))
        return tiled_.domains.push_back(std::move(domain));
      if (!transfers) break;
    }
    throw Obstacle{loopResult_.value(), /*lacksRoom=*/true};
  }

  void tileDomain(TileBuilder& builder, const Domain& domain, const Expr& group) {
    Evaluator evaluator(context_, builder, domain);
    if (!domain.product) return tileRows(evaluator, group);
    ProductFrame(evaluator, group).run();
    if (domain.product->feed == Feed::Chained) loopResult_ = evaluator.lastLoopResult;
  }

  /// One workgroup plays each workgroup of a step in turn.
  void play(TileBuilder& builder, const LaunchStep& step) {
    for (const Domain& domain : step.domains) {
      builder.repeat(domain.groups(launch_.threads), {}, {}, [&](const Expr& group, const Tiles&) {
        builder.confine();
        tileDomain(builder, domain, group);
        return Tiles();
      });
    }
    if (!step.loop) return;
    const Op& loop = schedule_.kernel[*step.loop];
    const Domain nothing;
    builder.confine();
    Evaluator::OpenLoop open = Evaluator(context_, builder, nothing).openLoop(loop);
    context_.loopIndices[loop.body.arguments[0]] = open.index;
    builder.confine();
    for (const LaunchStep& inner : step.body) play(builder, inner);
    open.loop.finish();
  }

  TilingContext context_;
  const Schedule& schedule_;
  const Launch& launch_;
  tile::Launch tiled_;
  /// Of a loop that has a chain of products.
  std::optional<ValueId> loopResult_;
};

}  // namespace

TiledLaunches tileLaunches(const Schedule& schedule, const LoopNest& loops, const Target& target) {
  FactTable facts(schedule.kernel);
  const std::vector<bool> followsProduct = mayBeInEpilogues(schedule.kernel, loops);
  TiledLaunches tiled;
  for (const Launch& launch : schedule.launches) {
    try {
      tiled.launches.push_back(
          LaunchTiler({schedule, loops, facts, target, followsProduct}, launch).run());
    } catch (const Obstacle& obstacle) {
      tiled.obstacles.push_back(obstacle);
    }
  }
  return tiled;
}

}  // namespace stc
