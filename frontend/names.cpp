#include "frontend/names.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include <fmt/core.h>

#include "frontend/builtins.h"
#include "ir/limits.h"

namespace stc::frontend {
namespace {

/// Names from NumPy and PyTorch that are too far from ours for a spelling check to find them.
// clang-format off
constexpr auto kForeignNames = std::to_array<std::pair<std::string_view, std::string_view>>({
  {"amax", "max"}, {"amin", "min"}, {"arange", "iota"}, {"broadcast_to", "broadcast"},
  {"cat", "concat"}, {"clip", "clamp"}, {"concatenate", "concat"}, {"numel", "size"},
  {"ones", "full"}, {"permute", "transpose"}, {"take", "gather"}, {"view", "reshape"},
  {"zeros", "full"}, {"bfloat16", "bf16"}, {"float", "f32"}, {"float16", "f16"}, {"float32", "f32"},
  {"half", "f16"}, {"int", "i32"}, {"int8", "i8"}, {"int32", "i32"}, {"int64", "i64"},
  {"uint8", "u8"}, {"fp16", "f16"}, {"fp32", "f32"}, {"fp4", "f4e2m1fn"}, {"f64", "f32"},
  {"float64", "f32"}, {"double", "f32"}, {"long", "i64"}, {"int16", "i16"}, {"e4m3", "f8e4m3fn"},
  {"float8_e4m3fn", "f8e4m3fn"}, {"float8_e4m3fnuz", "f8e4m3fnuz"}, {"float8_e5m2", "f8e5m2"},
  {"float8_e8m0fnu", "f8e8m0fnu"}, {"float4_e2m1fn", "f4e2m1fn"},
  {"rand", "random"}, {"rand_like", "random"}, {"uniform", "random"}, {"argsort", "sort"},
  {"bucketize", "searchsorted"}, {"index_add", "scatter_add"}, {"bincount", "scatter_add"},
  {"index_select", "gather"}, {"embedding", "gather"}, {"index_copy", "scatter"},
  {"index_put", "scatter"}, {"take_along_dim", "take_along_axis"}, {"masked_fill", "where"},
  {"expand", "broadcast"}, {"flatten", "reshape"}, {"squeeze", "reshape"}, {"unsqueeze", "reshape"},
  {"swapaxes", "transpose"}, {"stack", "concat"}, {"zeros_like", "full"}, {"ones_like", "full"},
  {"full_like", "full"}, {"range", "iota"}, {"len", "shape"}, {"power", "pow"}, {"swish", "silu"},
  {"clamp_min", "maximum"}, {"clamp_max", "minimum"}, {"scaled_dot_product_attention", "attend"},
});

/// Those that have no name here.
constexpr auto kForeignFunctions = std::to_array<std::pair<std::string_view, std::string_view>>({
  {"matmul", "a @ b"}, {"bmm", "a @ b"}, {"mm", "a @ b"}, {"dot", "a @ b"},
  {"linear", "x @ transpose(w)"}, {"square", "x * x"}, {"neg", "-x"}, {"flip", "x[..., ::-1]"},
  {"sign", "where(x > 0, 1, where(x < 0, -1, 0))"}, {"isinf", "abs(x) == inf"},
  {"isfinite", "abs(x) < inf"}, {"softplus", "maximum(x, 0) + log1p(exp(-abs(x)))"}, {"tan", "sin(x) / cos(x)"},
  {"log10", "log(x) / log(10)"}, {"norm", "sqrt(sum(x * x))"},
  {"one_hot", "x[..., None] == iota(n)"}, {"tril", "where(iota(n)[:, None] >= iota(n), x, 0)"},
  {"rms_norm", "x * rsqrt(mean(x * x, axis=-1, keepdims=true) + eps) * w"},
  {"logsumexp", "m + log(sum(exp(x - m))), with m = max(x)"},
});
// clang-format on

std::string suggestName(std::string_view name, std::vector<std::string_view> candidates) {
  for (const auto& [foreign, ours] : kForeignNames)
    if (name == foreign && std::ranges::count(candidates, ours))
      return fmt::format("did you mean '{}'?", ours);
  for (const auto& [foreign, spelling] : kForeignFunctions)
    if (name == foreign && std::ranges::count(candidates, "where"))
      return fmt::format("write it as {}", spelling);
  std::ranges::sort(candidates);
  return didYouMean(name, candidates);
}

std::vector<std::string_view> typeNames() {
  std::vector<std::string_view> names;
  for (const auto& [name, object] : predefinedNames())
    if (object.is<Element>()) names.push_back(name);
  return names;
}

/// Visits a node and all below it, in the order of the source.
void walk(const Node& root, const std::function<void(const Node&)>& visit) {
  for (std::vector<const Node*> pending = {&root}; !pending.empty();) {
    const Node& node = *pending.back();
    pending.pop_back();
    visit(node);
    pending.insert(pending.end(), node.children.rbegin(), node.children.rend());
  }
}

/// What one definition does, before inlining.
struct Usage {
  int64_t operations = 0, nodes = 0;
  std::vector<const Node*> calls;

  /// A long body with no operator in it, such as a list, takes time to inline all the same.
  int64_t weight() const { return std::max(operations, nodes / 16); }
};

/// Checks the names in one definition.
class NameChecker {
 public:
  NameChecker(const File& file, const Globals& globals, Reporter& reporter)
      : file_(file), globals_(globals), reporter_(reporter) {}

  Usage checkConstant(const Constant& constant) {
    if (constant.value) check(*constant.value);
    return std::move(usage_);
  }

  Usage checkFunction(const Function& function) {
    for (const Declaration& parameter : function.parameters) {
      if (parameter.defaultValue) check(*parameter.defaultValue);
      declare(parameter.name);
      locals_.insert(parameter.name.text);
    }
    check(function.body, false);
    return std::move(usage_);
  }

  Usage checkKernel(const Function& kernel, std::vector<Spelling>& sizes) {
    for (const auto* list : {&kernel.parameters, &kernel.results}) {
      for (const Declaration& declaration : *list) {
        declare(declaration.name);
        checkType(declaration, sizes);
      }
    }
    for (const Declaration& parameter : kernel.parameters) locals_.insert(parameter.name.text);
    check(kernel.body, false);
    return std::move(usage_);
  }

 private:
  void declare(const Spelling& name) {
    const auto [first, isNew] = declared_.emplace(name.text, name.location);
    if (!isNew) reporter_.duplicate("parameter or result", name.text, name.location, first->second);
  }

  bool isVariable(std::string_view name) const {
    return locals_.contains(name) || globals_.constants.contains(name);
  }

  bool isValue(std::string_view name) const {
    return isVariable(name) || predefinedNames().contains(name);
  }

  void checkType(const Declaration& declaration, std::vector<Spelling>& sizes) {
    const Spelling& element = declaration.element->token;
    if (!isValue(element.text) && reported_.insert(element.text).second)
      reporter_.error(element.location, fmt::format("unknown type '{}'", element.text),
                      suggestName(element.text, typeNames()));
    for (const Node* dimension : declaration.dimensions) {
      walk(*dimension, [&](const Node& node) {
        if (node.kind != Node::Kind::Name || isValue(node.token.text)) return;
        locals_.insert(node.token.text);
        sizes.push_back(node.token);
      });
      check(*dimension);
    }
  }

  void check(const std::vector<Statement>& body, bool inLoop) {
    for (const Statement& statement : body) {
      for (const Node* value : statement.values) check(*value);
      if (statement.kind == Statement::Kind::For) {
        checkLoop(statement);
      } else if (statement.kind != Statement::Kind::Return) {
        for (const Spelling& name : statement.names) define(name);
      } else if (inLoop) {
        reporter_.error(statement.location, "'return' cannot stand inside a loop",
                        "assign to a name that exists before the loop, and return that after it");
      } else if (&statement != &body.back()) {
        reporter_.error((&statement + 1)->location,
                        "this statement follows 'return', so it never runs");
        return;
      }
    }
  }

  void define(const Spelling& name) {
    if (!isVariable(name.text)) defined_.push_back(name);
    if (!globals_.constants.contains(name.text)) locals_.insert(name.text);
  }

  void checkLoop(const Statement& loop) {
    ++usage_.operations;
    const size_t before = defined_.size();
    define(loop.names[0]);
    check(loop.body, true);
    for (; defined_.size() > before; defined_.pop_back()) {
      locals_.erase(defined_.back().text);
      ended_[defined_.back().text] = defined_.back().location;
    }
  }

  void check(const Node& root) {
    walk(root, [&](const Node& node) {
      using enum Node::Kind;
      ++usage_.nodes;
      const bool negatesLiteral = node.kind == Unary && (node.children[0]->kind == Integer ||
                                                         node.children[0]->kind == Float);
      usage_.operations +=
          !negatesLiteral && (node.kind == Unary || node.kind == Binary || node.kind == Chained ||
                              node.kind == Call || node.kind == Subscript);
      if (node.kind == Name && !isValue(node.token.text)) reportValue(node.token);
      if (node.kind != Call) return;
      const std::string_view name = node.token.text;
      if (globals_.findFunction(name))
        usage_.calls.push_back(&node);
      else if (!builtinNamed(name) && !isValue(name))
        reportFunction(node.token);
    });
  }

  void reportValue(const Spelling& name) {
    if (!reported_.insert(name.text).second) return;
    if (const auto found = ended_.find(name.text); found != ended_.end())
      return reporter_.report({{Severity::Error, name.location,
                                fmt::format("'{}' exists only inside its loop", name.text),
                                "give it a value before the loop, so that the loop carries it"},
                               {Severity::Note, found->second, "it is defined here"}});
    if (declared_.contains(name.text))
      return reporter_.error(name.location,
                             fmt::format("the result '{}' has no value here", name.text),
                             "a result's name only labels its buffer: assign to the name first, as "
                             "with full(shape, value)");
    if (globals_.findFunction(name.text) || builtinNamed(name.text))
      return reporter_.error(name.location,
                             fmt::format("'{}' is a function, not a value", name.text),
                             fmt::format("call it: {}(...)", name.text));
    std::vector<std::string_view> candidates(locals_.begin(), locals_.end());
    for (const auto& entry : globals_.constants) candidates.push_back(entry.first);
    for (const auto& entry : predefinedNames()) candidates.push_back(entry.first);
    reporter_.error(name.location, fmt::format("unknown name '{}'", name.text),
                    suggestName(name.text, std::move(candidates)));
  }

  void reportFunction(const Spelling& name) {
    if (!reported_.insert(name.text).second) return;
    for (const Function& kernel : file_.kernels)
      if (kernel.name.text == name.text)
        return reporter_.error(name.location,
                               fmt::format("the kernel '{}' cannot be called", name.text),
                               "move its body into a fn, and call that from both kernels");
    std::vector<std::string_view> candidates = typeNames();
    for (const Globals* scope = &globals_; scope; scope = scope->library)
      for (const auto& entry : scope->functions) candidates.push_back(entry.first);
    for (const Builtin& builtin : allBuiltins()) candidates.push_back(builtin.name);
    reporter_.error(name.location, fmt::format("unknown function '{}'", name.text),
                    suggestName(name.text, std::move(candidates)));
  }

  const File& file_;
  const Globals& globals_;
  Reporter& reporter_;
  Usage usage_;
  std::unordered_set<std::string_view> locals_, reported_;
  /// The names that statements have added to `locals_`, in order.
  std::vector<Spelling> defined_;
  std::unordered_map<std::string_view, Location> declared_, ended_;
};

class Resolver {
 public:
  Resolver(const File& file, const Globals* library, Reporter& reporter)
      : file_(file), reporter_(reporter), globals_{.library = library} {}

  Globals run() {
    collect();
    for (const Function& function : file_.functions) measure(function.name.text, 0);
    int64_t total = 0;
    const auto add = [&](const Usage& usage, const Spelling& name) {
      total += inlined(usage, 0).operations;
      if (total > kMaxOperations) abandonForOperations(reporter_, name.location);
    };
    for (const Constant& constant : file_.constants)
      add(checker().checkConstant(constant), constant.name);
    for (const Function& kernel : file_.kernels)
      if (!kernel.broken) add(checker().checkKernel(kernel, globals_.sizes[&kernel]), kernel.name);
    return std::move(globals_);
  }

 private:
  NameChecker checker() { return {file_, globals_, reporter_}; }

  void collect() {
    for (const Constant& constant : file_.constants)
      if (const auto [first, isNew] = globals_.constants.emplace(constant.name.text, &constant);
          !isNew)
        duplicate("const", constant.name, first->second->name);
    for (const Function& function : file_.functions) {
      const Globals::Callee callee{&function, !globals_.library, function.broken};
      if (const auto [first, isNew] = globals_.functions.emplace(function.name.text, callee);
          !isNew)
        duplicate("fn", function.name, first->second.function->name);
    }
    std::unordered_map<std::string_view, Spelling> kernels;
    for (const Function& kernel : file_.kernels)
      if (const auto [first, isNew] = kernels.emplace(kernel.name.text, kernel.name); !isNew)
        duplicate("kernel", kernel.name, first->second);
  }

  void duplicate(std::string_view what, const Spelling& second, const Spelling& first) {
    reporter_.duplicate(what, second.text, second.location, first.location);
  }

  void measure(std::string_view name, int depth) {
    const auto found = globals_.functions.find(name);
    if (found == globals_.functions.end() || !visited_.insert(name).second) return;
    Globals::Callee& callee = found->second;
    if (callee.unusable) return;
    active_.insert(name);
    callee.cost = inlined(checker().checkFunction(*callee.function), depth);
    active_.erase(name);
  }

  /// `depth` counts the calls that led here, which bounds our own recursion.
  Globals::Cost inlined(const Usage& usage, int depth) {
    Globals::Cost cost{usage.weight()};
    for (const Node* call : usage.calls) {
      const auto& [name, location] = call->token;
      if (active_.contains(name)) {
        globals_.functions.at(name).unusable = true;
        reporter_.error(location, fmt::format("this call makes '{}' recursive", name),
                        "a fn is inlined, so it cannot recurse; write a 'for' loop");
        continue;
      }
      if (depth < kMaxNesting) measure(name, depth + 1);
      const Globals::Cost inner = globals_.findFunction(name)->cost;
      cost.operations = std::min(cost.operations + inner.operations, kMaxOperations + 1);
      cost.nesting = std::max(cost.nesting, call->nesting + 1 + inner.nesting);
      if (depth == kMaxNesting || cost.nesting > kMaxNesting)
        reporter_.abandon(location, fmt::format("after inlining, this call exceeds the nesting "
                                                "limit of {}",
                                                kMaxNesting));
    }
    return cost;
  }

  const File& file_;
  Reporter& reporter_;
  Globals globals_;
  std::unordered_set<std::string_view> visited_, active_;
};

}  // namespace

const Globals::Callee* Globals::findFunction(std::string_view name) const {
  if (const auto found = functions.find(name); found != functions.end()) return &found->second;
  return library ? library->findFunction(name) : nullptr;
}

Globals resolveNames(const File& file, const Globals* library, Reporter& reporter) {
  return Resolver(file, library, reporter).run();
}

}  // namespace stc::frontend
