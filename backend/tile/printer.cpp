// Writes a tile program as text.
#include <fmt/format.h>

#include "backend/tile/passes.h"
#include "backend/tile/text.h"
#include "ir/text.h"
#include "ir/text_constants.h"

namespace stc::tile {
namespace {

template <class Items, class Spell>
std::string listed(const Items& items, Spell spell) {
  std::vector<std::string> texts;
  for (const auto& item : items) texts.push_back(std::invoke(spell, item));
  return fmt::format("{}", fmt::join(texts, ", "));
}

std::string spellAttributes(const Op& op) {
  std::vector<std::string> entries;
  const auto add = [&](bool isSet, std::string_view name, const auto& value) {
    if (isSet) entries.push_back(fmt::format("{}={}", name, value));
  };
  add(op.kind == Kind::Constant, "code", fmt::format("{:#x}", op.code));
  add(op.stages > 0, "stages", op.stages);
  add(op.ahead > 0, "ahead", op.ahead);
  add(op.kind == Kind::Wait, "pending", op.pending);
  add(op.arrivals != 1, "arrivals", op.arrivals);
  if (op.format) add(true, "format", nameOf(*op.format));
  add(!op.cast.saturate, "saturate", false);
  add(op.cast.rounding != Rounding::Nearest, "round",
      kRoundingNames[static_cast<size_t>(op.cast.rounding)]);
  add(op.repeats != Repeats::Last, "repeats", kRepeatsNames[static_cast<size_t>(op.repeats)]);
  if (const auto& own = op.instruction)
    add(true, "instruction",
        fmt::format("({}, {}, {}, {}, {})", inQuotes(own->spelling()), nameOf(own->formats[kLeft]),
                    nameOf(own->formats[kRight]), own->rows, own->columns));
  for (size_t i = 0; const auto& [extent, stride, box] : op.map.axes)
    add(true, "axis",
        fmt::format("({}, {}, {}, {})", extent.str(), stride.str(), box, op.corner[i++].str()));
  for (size_t i = 0; i < kFlagNames.size(); ++i)
    if (op.flags >> i & 1) entries.emplace_back(kFlagNames[i]);
  return entries.empty() ? "" : fmt::format(" {{{}}}", fmt::join(entries, ", "));
}

class DomainPrinter {
 public:
  DomainPrinter(const Launch& launch, const Domain& domain, int waveSize, std::string& text)
      : launch_(launch), domain_(domain), waveSize_(waveSize), text_(text) {}

  void print() {
    text_ += fmt::format("  domain groups=({})", domain_.groups.str());
    if (domain_.isUsed != 1) text_ += fmt::format(" used=({})", domain_.isUsed.str());
    text_ += domain_.isSpecialized ? " specialized {\n" : " {\n";
    for (const std::string& product : domain_.products)
      text_ += "    product " + inQuotes(product) + "\n";
    for (size_t i = 0; i < domain_.shared.size(); ++i) print(i, domain_.shared[i]);
    print(domain_.body, "    ");
    text_ += "  }\n";
  }

 private:
  void print(size_t number, const SharedBuffer& buffer) {
    text_ += fmt::format("    shared #{} : {}{}", number, nameOf(buffer.element),
                         buffer.layout.str(waveSize_));
    if (const auto [low, high, count] = buffer.swizzle; count > 1)
      text_ += fmt::format(" swizzle=({}, {}, {})", low, high, count);
    if (buffer.stages > 1) text_ += fmt::format(" stages={}", buffer.stages);
    if (buffer.stride > 0) text_ += fmt::format(" start={} stride={}", buffer.start, buffer.stride);
    text_ += '\n';
  }

  /// Tiles are numbered as they appear.
  std::string names(const std::vector<Tile>& tiles) {
    return listed(tiles, [&](Tile tile) {
      return fmt::format("%{}", numbers_.try_emplace(tile, numbers_.size()).first->second);
    });
  }

  std::string definitions(const Op& op) {
    const std::string symbols = listed(op.symbols, [](const Expr& symbol) {
      return fmt::format("{} < ({})", symbol.str(), symbol.asAtom()->rhs.str());
    });
    const std::string all =
        names(op.results) + (op.results.empty() || symbols.empty() ? "" : ", ") + symbols;
    return all.empty() ? all : all + " = ";
  }

  void printInputs(const Op& op) {
    if (op.kind == Kind::Map || op.kind == Kind::Reduce) (text_ += ' ') += infoOf(op.scalar).name;
    if (op.global)
      text_ +=
          fmt::format(" @{}[{}]", launch_.buffers[op.global->buffer].name, op.global->offset.str());
    for (const auto& [buffer, offset, stage] : op.shared)
      text_ += fmt::format(" #{}[{}, {}]", buffer, stage.str(), offset.str());
    if (!op.operands.empty()) text_ += " (" + names(op.operands) + ")";
    if (op.expr != 0) text_ += " at (" + op.expr.str() + ")";
    if (!op.along.empty()) text_ += " along " + op.along.str(waveSize_);
    if (!op.layouts.empty())
      text_ += " as " + listed(op.layouts, [&](const Layout& own) { return own.str(waveSize_); });
    if (!op.guard.empty()) text_ += " if (" + listed(op.guard, &Expr::str) + ")";
  }

  void print(const std::vector<Op>& ops, const std::string& indent) {
    for (const Op& op : ops) {
      text_ += indent + definitions(op);
      text_ += op.info().name;
      printInputs(op);
      text_ += spellAttributes(op);
      if (!op.results.empty())
        text_ += " : " + listed(op.results, [&](Tile tile) {
                   return std::string(nameOf(domain_[tile].element)) +
                          domain_[tile].digits.str(waveSize_);
                 });
      if (op.hasBody()) {
        text_ += " do (" + names(op.arguments) + ") {\n";
        print(op.body, indent + "  ");
        text_ += indent + "}";
      }
      text_ += '\n';
    }
  }

  const Launch& launch_;
  const Domain& domain_;
  int waveSize_;
  std::string& text_;
  std::unordered_map<Tile, size_t> numbers_;
};

void printLaunch(const Launch& launch, int waveSize, std::string& text) {
  text += fmt::format("launch threads={}", launch.threads);
  if (launch.residents > 0) text += fmt::format(" residents={}", launch.residents);
  if (launch.when) text += " when " + launch.when->str();
  if (launch.tier) {
    const auto& [rows, fewest, most] = *launch.tier;
    text += fmt::format(" tier ({}) fewest={}", rows.str(), fewest);
    if (most != INT64_MAX) text += fmt::format(" most={}", most);
  }
  text += " {\n";
  for (const auto& [name, value] : launch.sizes)
    text += fmt::format("  size {} = ({})\n", name, value.str());
  for (const Buffer& buffer : launch.buffers) {
    text += fmt::format("  {} @{} : {}{}", kRoleNames[static_cast<size_t>(buffer.role)],
                        buffer.name, buffer.type.str(), buffer.isStrided ? " strided" : "");
    text += buffer.contents ? " = " + spellConstant(*buffer.contents) + "\n" : "\n";
  }
  text +=
      fmt::format("  reads ({}) writes ({})\n", launch.bytesRead.str(), launch.bytesWritten.str());
  for (const Domain& domain : launch.domains) DomainPrinter(launch, domain, waveSize, text).print();
  text += "}\n";
}

}  // namespace

std::string fingerprintOf(Launch launch, int waveSize) {
  for (size_t i = 0; i < launch.buffers.size(); ++i)
    if (launch.buffers[i].role == Buffer::Role::Workspace)
      launch.buffers[i].name = std::to_string(i);
  std::string text;
  printLaunch(launch, waveSize, text);
  return text;
}

std::string printProgram(const Program& program) {
  std::string text =
      fmt::format("\ntiles {{target={}, after={}}}\n", program.target->name,
                  program.passesRun == 0 ? "plan" : allPasses()[program.passesRun - 1].name);
  for (const Program::Kernel& kernel : program.kernels) {
    text += "\nkernel " + kernel.name + "\n";
    for (const Launch& launch : kernel.launches)
      printLaunch(launch, program.target->waveSize, text);
  }
  return text;
}

}  // namespace stc::tile
