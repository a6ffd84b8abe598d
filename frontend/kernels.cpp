#include "frontend/kernels.h"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include "frontend/arguments.h"
#include "frontend/defines.h"
#include "ir/limits.h"

namespace stc::frontend {
namespace {

/// The manifest's expressions are Python's, where these words have a meaning.
// clang-format off
constexpr auto kManifestWords = std::to_array<std::string_view>({
  "min", "max", "False", "True", "and", "as", "assert", "async", "await", "break", "class",
  "continue", "def", "del", "elif", "else", "except", "finally", "for", "from", "global", "if",
  "import", "in", "is", "lambda", "nonlocal", "not", "or", "pass", "raise", "return", "try",
  "while", "with", "yield",
});
// clang-format on

class KernelBuilder {
 public:
  KernelBuilder(Session& session, const Globals& globals, const Constants& constants,
                const Function& source)
      : session_(session),
        source_(source),
        sizes_(globals.sizes.at(&source)),
        kernel_(constants.ops),
        out_(session, kernel_),
        evaluator_(out_, globals, constants.values) {}

  Kernel build() {
    session_.budget.spendSteps(Budget::kStepsPerOp * kernel_.ops.size(), source_.name.location);
    kernel_.name = source_.name.text;
    kernel_.location = source_.name.location;
    declareSizes();
    const Types parameters = declareAll(source_.parameters, Role::Input);
    if (kernel_.signature.size() == parameters.size()) checkSizesAreBound();
    const Types results = declareAll(source_.results, Role::Output);
    checkStrideNames();

    std::vector<ValueId> inputs(parameters.size());
    for (size_t i = 0; i < parameters.size(); ++i)
      inputs[i] = readInput(source_.parameters[i].name, parameters[i]);
    writeResults(evaluator_.run(source_.body), results);
    for (size_t i = 0; i < parameters.size(); ++i)
      if (source_.parameters[i].inout && parameters[i])
        writeBack(source_.parameters[i].name, *parameters[i], inputs[i]);
    return std::move(kernel_);
  }

 private:
  /// Empty for a declaration with an error.
  using Types = std::vector<std::optional<Type>>;

  void declareSizes() {
    std::set<std::string_view> parameters;
    for (const Declaration& parameter : source_.parameters) parameters.insert(parameter.name.text);
    for (const Spelling& size : sizes_) {
      Object& value = evaluator_.locals()[size.text] = {Poison{}};
      evaluator_.attempt([&] {
        if (parameters.contains(size.text))
          throw Error(fmt::format("a shape cannot depend on the parameter '{}'", size.text),
                      size.location, "remove the parameter: a run-time size needs no declaration");
        if (std::ranges::count(kManifestWords, size.text))
          throw Error(fmt::format("a size cannot be named '{}'", size.text), size.location,
                      "rename it: the manifest's expressions must be valid Python");
        value = {definedSize(size, session_.options).value_or(Expr::size(std::string(size.text)))};
      });
    }
  }

  Type typeOf(const Declaration& declaration) {
    Type type{elementTypeOf(out_, evaluator_.evaluate(*declaration.element))};
    const auto& [name, location] = declaration.name;
    if (declaration.dimensions.size() > kMaxRank)
      throw Error(fmt::format("'{}' exceeds the rank limit of {} axes", name, kMaxRank),
                  declaration.dimensions[kMaxRank]->whole.location);
    double count = 1;
    for (const Node* node : declaration.dimensions) {
      const Object dimension = evaluator_.evaluate(*node);
      out_.operation = node->whole;
      type.shape.push_back(dimensionOf(out_, dimension));
      count *= std::max<int64_t>(type.shape.back().knownFactor(), 1);
    }
    if (count > kMaxElements)
      throw Error(fmt::format("'{}' exceeds the limit of 2^56 elements", name), location);
    if (type.shape.empty() && (declaration.strided || isBlock(type.element)))
      throw Error(fmt::format("'{}' has no axes, so it cannot be {}", name,
                              declaration.strided ? "strided" : "block-scaled"),
                  location);
    if (isBlock(type.element)) {
      type.blockAxis = type.rank() - 1;
      out_.requireWholeBlocks(type.element, type.shape.back());
    }
    return type;
  }

  Types declareAll(const std::vector<Declaration>& declarations, Role role) {
    Types types;
    for (const Declaration& declaration : declarations) {
      std::optional<Type>& type = types.emplace_back();
      if (evaluator_.attempt([&] { type = typeOf(declaration); }))
        kernel_.signature.push_back({std::string(declaration.name.text), *type,
                                     declaration.inout ? Role::InOut : role, declaration.strided,
                                     declaration.name.location});
    }
    return types;
  }

  /// A launcher must be able to read each size off a parameter. Call this before the results are in
  /// the signature.
  void checkSizesAreBound() {
    std::set<std::string, std::less<>> bound;
    for (const Parameter& parameter : kernel_.signature)
      for (const Expr& dimension : parameter.type.shape)
        if (const auto size = dimension.solvableSize()) bound.insert(*size);
    for (const Spelling& size : sizes_) {
      Object& value = evaluator_.locals()[size.text];
      if (value.is<Poison>() || value.integer() || bound.contains(size.text)) continue;
      value = {Poison{}};
      std::string fix = didYouMean(size.text, {bound.begin(), bound.end()});
      if (fix.empty())
        fix = fmt::format(
            "use it in a parameter's shape, as in {0}, 2 * {0} or {0} + 1; or fix it "
            "with a const or -D {0}=...",
            size.text);
      session_.reporter.error(
          size.location, fmt::format("no parameter's shape gives the size '{}'", size.text), fix);
    }
  }

  void checkStrideNames() {
    std::set<std::string> strides;
    for (const Parameter& parameter : kernel_.signature)
      for (const Parameter& buffer : buffersOf(parameter))
        for (int axis = 0; buffer.strided && axis + 1 < buffer.type.rank(); ++axis)
          if (const std::string name = strideName(buffer, axis);
              !strides.insert(name).second || evaluator_.locals().contains(name))
            session_.reporter.error(
                parameter.location,
                fmt::format("a stride of '{}' is named '{}', and so is another size", buffer.name,
                            name),
                "rename one of them");
  }

  ValueId readInput(const Spelling& name, const std::optional<Type>& type) {
    Object& object = evaluator_.locals()[name.text] = {Poison{}};
    ValueId value{};
    out_.operation = name;
    if (!type) return value;
    evaluator_.attempt([&] {
      value = out_.emit(
          OpKind::Input, {},
          {.element = type->element, .shape = type->shape, .buffer = std::string(name.text)});
      object = {Computed{value}, name};
    });
    return value;
  }

  void write(std::string_view name, const Object& object, const Type& type, std::string_view role) {
    evaluator_.attempt([&] {
      const ValueId value = conform(out_, object, type, fmt::format("the {} '{}'", role, name));
      out_.append(OpKind::Output, {value}, {.buffer = std::string(name)});
    });
  }

  void writeResults(const std::optional<Object>& returned, const Types& types) {
    const std::string_view name = source_.name.text;
    if (!returned) {
      if (!types.empty())
        session_.reporter.error(source_.closingBrace,
                                fmt::format("the kernel '{}' ends without 'return'", name),
                                "return its results in the order of the signature");
      return;
    }
    if (returned->is<Poison>()) return;
    const auto statement =
        std::ranges::find(source_.body, Statement::Kind::Return, &Statement::kind);
    out_.operation = {"return", statement->location};
    const std::span<const Object> values = valuesIn(*returned);
    if (values.size() != types.size())
      return session_.reporter.error(
          statement->location,
          fmt::format("this returns {}, but the kernel '{}' declares {}",
                      counted(values.size(), "value"), name, counted(types.size(), "result")),
          types.empty() ? "declare them after the parameters, as in -> (y: f32[M]); an inout "
                          "parameter needs no 'return'"
                        : "");
    for (size_t i = 0; i < types.size(); ++i)
      if (types[i]) write(source_.results[i].name.text, values[i], *types[i], "result");
  }

  void writeBack(const Spelling& name, const Type& type, ValueId input) {
    const Object& last = evaluator_.locals()[name.text];
    if (last.is<Computed>() && last.as<Computed>()->id == input) return;
    out_.operation = name;
    write(name.text, last, type, "inout parameter");
  }

  Session& session_;
  const Function& source_;
  const std::vector<Spelling>& sizes_;
  Kernel kernel_;
  Emitter out_;
  Evaluator evaluator_;
};

}  // namespace

Kernel buildKernel(Session& session, const Globals& globals, const Constants& constants,
                   const Function& source) {
  return KernelBuilder(session, globals, constants, source).build();
}

}  // namespace stc::frontend
