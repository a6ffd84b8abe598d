#include "driver/inputs.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <ranges>
#include <utility>

#include <fmt/ranges.h>

#include "backend/runtime/dispatch.h"
#include "driver/files.h"
#include "driver/program.h"
#include "driver/tensor_import.h"
#include "frontend/lexer.h"
#include "ir/wording.h"

namespace stc {
namespace {

bool exists(const std::string& path) {
  std::error_code missing;
  return std::filesystem::exists(path, missing);
}

/// Whether an option's name means this buffer: `q` also means `q.elements` and `q.scales`.
bool names(const std::string& name, const Parameter& buffer) {
  return buffer.name == name || buffer.name.starts_with(name + ".");
}

std::optional<double> parseNumber(const std::string& text) {
  if (text == "true" || text == "false") return text == "true";
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  return text.empty() || *end ? std::nullopt : std::optional(value);
}

Tensor numberFor(const Parameter& buffer, const std::string& text) {
  const Element element = buffer.type.element;
  if (buffer.type.count() != 1)
    throw Error(fmt::format("'{}': expected {}, found the number {}", buffer.name,
                            buffer.type.str(), text));
  Tensor tensor = Tensor::zeros(element, *staticShape(buffer.type.shape));
  if (isFloat(element) || text == "true" || text == "false") {
    tensor.setCode(0, encode(element, *parseNumber(text)));
    return tensor;
  }
  char* end = nullptr;
  errno = 0;
  const int64_t value = std::strtoll(text.c_str(), &end, text.find('x') == text.npos ? 10 : 16);
  tensor.setCode(0, castCode(Element::I64, element, value));
  if (*end || errno || decodeInteger(element, tensor.code(0)) != value)
    throw Error(fmt::format("'{}': expected {}, found {}, which {}", buffer.name, nameOf(element),
                            text, *end ? "is not an integer" : "does not fit"));
  return tensor;
}

Expr withSizes(const Expr& expr, const Bindings& sizes) {
  return expr.substitute([&](const Atom& atom) {
    const auto found = sizes.find(atom.name);
    return found == sizes.end() ? std::nullopt : std::optional<Expr>(found->second);
  });
}

/// Binds a size that, with those already known, is all that `expr` needs to equal `value`.
void solve(const Expr& expr, int64_t value, Bindings& sizes) {
  const Expr open = withSizes(expr, sizes);
  if (open.terms().size() != 1) return;
  const auto& [coefficient, factors] = open.terms()[0];
  const int64_t rest = value - open.offset();
  if (factors.size() == 1 && factors[0]->kind == Atom::Kind::Size && rest % coefficient == 0 &&
      rest / coefficient >= 0)
    sizes[factors[0]->name] = rest / coefficient;
}

/// The IR keeps only the type that `fp8` stood for, so this asks the text. A type that a `const`
/// gives counts too, if the alias occurs in `-D` or anywhere outside a kernel.
std::set<Location> declarationsByAlias(const SourceFile& source, const Options& options) {
  using frontend::Token;
  std::set<Location> direct, named;
  bool mayBeInConst = std::ranges::count(std::views::values(options.defines), "fp8") > 0;
  bool isInKernel = false;
  frontend::Lexer lexer(source.text);
  Token name, colon;
  for (Token type = lexer.next(); type.kind != Token::Kind::End; type = lexer.next()) {
    if (type.text == "kernel" || type.text == "const" || type.text == "fn")
      isInKernel = type.text == "kernel";
    mayBeInConst |= type.text == "fp8" && !isInKernel;
    if (name.kind == Token::Kind::Name && colon.text == ":" && !elementNamed(type.text))
      (type.text == "fp8" ? direct : named).insert(name.location);
    name = std::exchange(colon, type);
  }
  if (mayBeInConst) direct.merge(named);
  return direct;
}

/// In IR the text is gone. Where the alias stood for the rarer format, any parameter of that format
/// may have had it.
std::set<Location> declarationsByAlias(const Module& module) {
  const Target* target = targetNamed(module.target);
  std::set<Location> declarations;
  for (const Kernel& kernel : module.kernels)
    for (const Parameter& parameter : kernel.signature)
      if (target && target->has(kFnuzFp8) && parameter.type.element == target->fp8())
        declarations.insert(parameter.location);
  return declarations;
}

bool isMeaningOfFp8(Element element) {
  return std::ranges::count(allTargets(), element, &Target::fp8) > 0;
}

Element statedType(const std::string& name) {
  const auto element = elementNamed(name);
  if (element && isFloat(*element) && bitsOf(*element) == 8) return *element;
  throw UsageError(fmt::format(
      "--input NAME:TYPE=FILE needs a float of 8 bits, such as f8e4m3fn or f8e4m3fnuz, not '{}'",
      name));
}

/// A buffer, and the tensor in a file that fills it.
struct Source {
  Parameter buffer;
  StoredTensor stored;
  std::string name;

  bool isRaw() const { return mayBeRawBits(stored, buffer.type.element); }
  bool isFlat() const { return isRaw() && stored.shape.size() == 1; }

  /// The shape in elements, where the file tells it.
  std::optional<Extents> shape() const {
    const size_t rank = buffer.type.rank();
    if (isRaw()) return shapeOfRawBits(stored, buffer.type.element, rank);
    return stored.shape.size() == rank ? std::optional(stored.shape) : std::nullopt;
  }

  void bindSizes(Bindings& sizes) const {
    if (const auto extents = shape()) {
      for (size_t axis = 0; axis < extents->size(); ++axis)
        solve(buffer.type.shape[axis], (*extents)[axis], sizes);
    } else if (isFlat()) {
      solve(buffer.type.count(), stored.bitCount() / bitsOf(buffer.type.element), sizes);
    }
  }

  Imported import(const Bindings& sizes) const {
    Shape known;
    for (const Expr& dimension : buffer.type.shape) known.push_back(withSizes(dimension, sizes));
    const auto extents = staticShape(known);
    if (!extents || std::ranges::any_of(*extents, [](int64_t extent) { return extent < 0; }))
      throw Error(fmt::format("{}: expected {}, found {}", name, buffer.type.str(), stored.str()),
                  {},
                  isFlat()  ? "raw bytes do not tell these sizes: give them with -D"
                  : isRaw() ? "raw bytes must keep the leading axes, or be flat"
                            : "");
    const std::string declared =
        known == buffer.type.shape
            ? ""
            : fmt::format(", declared {} with {}", buffer.type.str(), sizesText(sizes));
    return importTensor(stored, buffer.type.element, *extents, name + declared);
  }
};

void refuseUnknownName(const std::string& name, std::span<const Kernel> kernels) {
  std::vector<std::string> known;
  for (const Kernel& kernel : kernels) {
    for (const Parameter& buffer : inputBuffers(kernel)) {
      if (names(name, buffer)) return;
      known.push_back(buffer.name);
    }
  }
  for (const Kernel& kernel : kernels)
    if (std::ranges::count(kernel.sizeNames(), name))
      throw Error(fmt::format("'{}' is a size, not a parameter", name), {},
                  fmt::format("sizes come from the inputs' shapes, or from -D {}=VALUE", name));
  const std::string_view near = nearestName(name, {known.begin(), known.end()});
  throw Error(fmt::format("--input names '{}', which is not an input", name), {},
              !near.empty()   ? fmt::format("did you mean '{}'?", near)
              : known.empty() ? ""
                              : fmt::format("the inputs are {}", fmt::join(known, ", ")));
}

}  // namespace

std::vector<Parameter> inputBuffers(const Kernel& kernel) {
  std::vector<Parameter> buffers;
  for (const Parameter& parameter : kernel.signature)
    if (parameter.role != Role::Output)
      std::ranges::copy(buffersOf(parameter), std::back_inserter(buffers));
  return buffers;
}

std::vector<std::string> resultNames(const Kernel& kernel) {
  std::vector<std::string> names;
  for (const Parameter& parameter : kernel.signature)
    if (parameter.role != Role::Input)
      for (const Parameter& buffer : buffersOf(parameter)) names.push_back(buffer.name);
  return names;
}

void requireComplete(const Kernel& kernel, const Arguments& arguments) {
  std::vector<Diagnostic> missing;
  for (const Parameter& buffer : inputBuffers(kernel))
    if (!arguments.tensors.contains(buffer.name))
      missing.push_back({Severity::Error, buffer.location,
                         fmt::format("no input for '{}', a {}", buffer.name, buffer.type.str()),
                         fmt::format("add --input {}={}", buffer.name,
                                     buffer.isByValue() ? "NUMBER" : "FILE[:KEY]")});
  if (!missing.empty()) throw Error(missing);
  for (const std::string& size : kernel.sizeNames())
    if (!arguments.sizes.contains(size))
      throw Error(fmt::format("no input tells the size '{}'", size), kernel.location,
                  fmt::format("add -D {}=VALUE", size));
  checkRequirements(kernel.name, kernel.requirements, arguments.sizes);
}

Inputs::Inputs(const Options& options, const Module& module, const SourceFile& source)
    : aliased_(isIr(source) ? declarationsByAlias(module) : declarationsByAlias(source, options)) {
  for (const std::string& text : options.inputs) {
    const Option& option = options_.emplace_back(parse(text));
    if (option.file)
      for (const std::string& path : option.file->paths()) protectInput(path, InputKind::Argument);
    if (!option.name.empty()) refuseUnknownName(option.name, module.kernels);
  }
}

Inputs::Option Inputs::parse(const std::string& text) {
  // A path may hold `=` and `:`, and a key `:`, so the files that exist decide.
  const size_t equals = text.find('=');
  if (equals == std::string::npos || exists(text) || text.find('/') < equals)
    return {.file = TensorFile(text)};
  const std::string name = text.substr(0, equals), value = text.substr(equals + 1);
  if (name.empty() || name[0] == ':' || value.empty())
    throw UsageError(
        fmt::format("--input needs FILE, NAME=FILE, NAME=FILE:KEY or NAME=NUMBER, not '{}'", text));
  if (parseNumber(value)) return {name, value};
  const size_t mark = name.find(':');
  Option option{name.substr(0, mark)};
  if (mark != std::string::npos) option.type = statedType(name.substr(mark + 1));
  size_t colon = exists(value) ? std::string::npos : value.rfind(':');
  for (size_t earlier = value.find(':'); earlier < colon && colon != std::string::npos;
       earlier = value.find(':', earlier + 1))
    if (exists(value.substr(0, earlier))) colon = earlier;
  option.file.emplace(value.substr(0, colon));
  if (colon != std::string::npos) option.key = value.substr(colon + 1);
  return option;
}

const Inputs::Option* Inputs::optionFor(const Parameter& buffer) const {
  const Option *named = nullptr, *bare = nullptr;
  for (const Option& option : options_) {
    if (option.name.empty() && option.file->tensors().contains(buffer.name)) bare = &option;
    if (!option.name.empty() && names(option.name, buffer)) named = &option;
  }
  return named ? named : bare;
}

const TensorFile* Inputs::updatedBy(const std::string& output,
                                    const std::vector<std::string>& results) const {
  const auto isReplaced = [&](const auto& tensor) {
    return std::ranges::count(results, tensor.first) > 0;
  };
  for (const Option& option : options_)
    if (option.file && !isStream(output) && isSameFile(option.file->path(), output) &&
        std::ranges::all_of(option.file->tensors(), isReplaced))
      return &*option.file;
  return nullptr;
}

Arguments Inputs::bind(const Kernel& kernel, std::vector<Diagnostic>& notes) const {
  Arguments arguments;
  std::vector<Source> sources;
  std::set<const Option*> used;
  for (const Parameter& buffer : inputBuffers(kernel)) {
    const Option* option = optionFor(buffer);
    if (!option) continue;
    used.insert(option);
    if (!option->file) {
      arguments.tensors[buffer.name] = numberFor(buffer, option->number);
      continue;
    }
    const StoredTensors& tensors = option->file->tensors();
    std::string key = buffer.name;
    if (option->key)
      key = *option->key + buffer.name.substr(option->name.size());
    else if (option->name == buffer.name && tensors.size() == 1)
      key = tensors.begin()->first;
    Source& source = sources.emplace_back(
        Source{buffer, option->file->at(key),
               fmt::format("'{}' from '{}'", buffer.name, option->file->path())});
    const Element element = buffer.type.element;
    // Raw bits of the parameter's own type stay raw, since they may be flat.
    if (option->type && !(option->type == element && source.isRaw()))
      source.stored = withStatedType(source.stored, *option->type, source.name);
    const bool isAlias = aliased_.contains(buffer.location) && isMeaningOfFp8(element) &&
                         buffer.name.find('.') == std::string::npos;
    if (isAlias && !option->type && holdsUnnamedBytes(source.stored))
      throw Error(
          fmt::format(
              "{}: {} does not say which 8-bit float it holds, and 'fp8' depends on the target",
              source.name, source.stored.str()),
          {},
          fmt::format(
              "say which: --input {0}:f8e4m3fn=FILE[:KEY] or --input {0}:f8e4m3fnuz=FILE[:KEY]",
              buffer.name));
  }
  for (const Option& option : options_)
    if (option.name.empty() && !used.contains(&option))
      notes.push_back(
          {Severity::Warning,
           {},
           fmt::format("kernel '{}' takes nothing from '{}'", kernel.name, option.file->path()),
           "a bare file gives parameters by name; or write --input NAME=FILE[:KEY]"});

  // Exact shapes go first, since padding blurs those of raw bits. One size may unlock another.
  for (size_t bound = SIZE_MAX; bound != arguments.sizes.size();) {
    bound = arguments.sizes.size();
    for (const bool raw : {false, true})
      for (const Source& source : sources)
        if (source.isRaw() == raw) source.bindSizes(arguments.sizes);
  }

  for (const Source& source : sources) {
    Imported imported = source.import(arguments.sizes);
    if (imported.wasCast)
      notes.push_back({Severity::Note,
                       {},
                       fmt::format("{} is {}, and was cast to {}", source.name,
                                   source.stored.typeName, nameOf(source.buffer.type.element))});
    arguments.tensors[source.buffer.name] = std::move(imported.tensor);
  }
  return arguments;
}

}  // namespace stc
