#include "backend/launches.h"

#include <algorithm>

#include <fmt/format.h>

#include "backend/tile/derived_sizes.h"

namespace stc {
namespace {

using BufferRole = tile::Buffer::Role;
using Kind = Manifest::Argument::Kind;

/// A workgroup's number is an i32. Even at 256 elements each, this many cover half a terabyte.
constexpr int64_t kMostGroups = INT32_MAX;
/// In 4 KiB.
constexpr size_t kMostArguments = 512;

/// A workspace's bytes in each variant that has it, by that variant's `when`.
using Demands = std::vector<std::pair<std::optional<Condition>, Expr>>;

/// Only one variant runs, so those of the same name are one buffer. One that some variants do
/// without is empty when they run.
Expr bytesOf(const Demands& demands, const std::vector<tile::Launch>& launches) {
  const bool isAlwaysNeeded = std::ranges::all_of(launches, [&](const tile::Launch& launch) {
    return std::ranges::count(demands, launch.when, &Demands::value_type::first) > 0;
  });
  Expr most = 0;
  for (const auto& [when, bytes] : demands)
    most = maxOf(most, isAlwaysNeeded || !when ? bytes : bytes * maxOf(1 - when->shortfall(), 0));
  return most;
}

std::vector<Manifest::Argument> argumentsOf(const Manifest::Kernel& kernel,
                                            const tile::Launch& launch) {
  std::vector<Manifest::Argument> arguments;
  for (const tile::Buffer& buffer : launch.buffers) {
    if (buffer.role == BufferRole::Constant) continue;
    const auto scalar = std::ranges::find(kernel.scalars, buffer.name, &Manifest::Scalar::name);
    if (buffer.role == BufferRole::Scalar
            ? scalar == kernel.scalars.end()
            : !std::ranges::count(kernel.buffers, buffer.name, &Manifest::Buffer::name))
      throw Error(fmt::format("kernel '{}' has no {} '{}'", kernel.name,
                              tile::kRoleNames[static_cast<size_t>(buffer.role)], buffer.name));
    arguments.push_back(buffer.role == BufferRole::Scalar
                            ? Manifest::Argument{Kind::Scalar, buffer.name, scalar->type}
                            : Manifest::Argument{Kind::Buffer, buffer.name});
  }
  for (const auto& [name, value] : launch.sizes)
    arguments.push_back({.kind = Kind::Value, .value = value});
  for (const Expr& size : tile::derivedSizes(launch))
    arguments.push_back({.kind = Kind::Value, .value = launch.inManifestTerms(size)});
  for (auto& [buffer, map] : launch.maps()) {
    for (auto& [extent, stride, box] : map.axes)
      for (Expr* expr : {&extent, &stride}) *expr = launch.inManifestTerms(*expr);
    arguments.push_back({.kind = Kind::Map, .name = launch.buffers[buffer].name, .map = map});
  }
  return arguments;
}

void requireGridToCount(Manifest::Kernel& kernel, const Expr& groups, Location location) {
  const Condition fits{groups, Condition::Relation::AtMost, kMostGroups};
  if (fits.decided() == false)
    throw Error(fmt::format("one launch of '{}' needs {} workgroups, and the limit is {}",
                            kernel.name, groups.str(), kMostGroups),
                location, "make the tensors smaller, and call the kernel for each part");
  if (fits.decided() != true &&
      !std::ranges::count(kernel.requirements, fits, &Requirement::condition))
    kernel.requirements.push_back(
        {fits, "the tensors need more workgroups than one launch can have"});
}

/// A box's corner is in 32 bits.
void requireMapsToReach(Manifest::Kernel& kernel, const Manifest::Launch& launch) {
  for (const Manifest::Argument& argument : launch.arguments) {
    for (const TensorMap::Axis& axis : argument.map.axes) {
      const Condition fits{axis.extent, Condition::Relation::AtMost, INT32_MAX};
      if (fits.decided() != true &&
          !std::ranges::count(kernel.requirements, fits, &Requirement::condition))
        kernel.requirements.push_back(
            {fits,
             fmt::format("'{}' is too long for TMA: use --choose loads=threads", argument.name)});
    }
  }
}

}  // namespace

Launcher launcherOf(const tile::Launch& launch, const Target& target) {
  // NVIDIA gives more than 48 KiB only as dynamic shared memory.
  constexpr int kMostStaticBytes = 40 << 10;
  // NVIDIA counts up to 2^31 - 1 workgroups along x, and AMD up to 2^32 - 1 threads.
  if (target.vendor == Vendor::Nvidia)
    return {kMostGroups, false, launch.sharedBytes() > kMostStaticBytes};
  const int64_t width = (int64_t{1} << 31) / launch.threads;
  return {width, !provablyAtMost(launch.groups(), width), false};
}

void addWorkspaces(Manifest::Kernel& kernel, const std::vector<tile::Launch>& launches) {
  std::vector<std::string> names;
  std::map<std::string, Demands> demands;
  for (const tile::Launch& launch : launches) {
    for (const tile::Buffer& buffer : launch.buffers) {
      if (buffer.role != BufferRole::Workspace) continue;
      Demands& own = demands[buffer.name];
      if (own.empty()) names.push_back(buffer.name);
      const Demands::value_type demand = {launch.when, launch.inManifestTerms(buffer.type.bytes())};
      if (!std::ranges::count(own, demand)) own.push_back(demand);
    }
  }
  for (const std::string& name : names) {
    if (std::ranges::count(kernel.buffers, name, &Manifest::Buffer::name))
      throw Error(fmt::format("'{}' is a parameter of '{}', not a workspace", name, kernel.name));
    const Expr bytes = bytesOf(demands[name], launches);
    kernel.buffers.push_back(
        {name, Manifest::Buffer::Role::Workspace, {Element::U8, {bytes}}, {}, bytes});
  }
}

LaunchReport describeLaunch(Manifest::Kernel& kernel, const tile::Launch& launch,
                            const std::string& symbol, const Target& target, Location location) {
  const auto [width, wraps, hasDynamicShared] = launcherOf(launch, target);
  const Expr own = launch.groups(), groups = launch.inManifestTerms(own);
  Manifest::Launch described{symbol,
                             {launch.inManifestTerms(minOf(own, width)),
                              wraps ? launch.inManifestTerms(ceilDiv(own, width)) : 1, 1},
                             {launch.allThreads(), 1, 1},
                             hasDynamicShared ? launch.sharedBytes() : 0,
                             launch.tier ? launch.tier->within(launch.when) : launch.when,
                             argumentsOf(kernel, launch),
                             launch.isPersistent() ? std::max(launch.residents, 1) : 0};
  // A map takes the room of 16 others, and its alignment that of 8 more at most.
  const size_t maps = launch.maps().size(), words = described.arguments.size() + 23 * maps;
  if (words > kMostArguments)
    throw Error(
        fmt::format(
            "one launch of '{}' needs {} buffers, scalars and sizes, and the drivers take {}",
            kernel.name, words, kMostArguments),
        location);
  requireGridToCount(kernel, groups, location);
  requireMapsToReach(kernel, described);
  kernel.launches.push_back(std::move(described));

  LaunchReport report{symbol, groups, launch.inManifestTerms(launch.bytesRead),
                      launch.inManifestTerms(launch.bytesWritten), launch.sharedBytes()};
  report.variant = launch.when;
  report.tier = launch.tier;
  for (const tile::Domain& domain : launch.domains) {
    report.domains.push_back(launch.inManifestTerms(domain.groups * domain.isUsed));
    std::ranges::copy(domain.products, std::back_inserter(report.products));
  }
  return report;
}

}  // namespace stc
