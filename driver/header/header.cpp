#include "driver/header/header.h"

#include <algorithm>
#include <cctype>
#include <map>

#include <fmt/ranges.h>

#include "backend/target/target.h"
#include "driver/header/c_text.h"

namespace stc {
namespace {

using Buffer = Manifest::Buffer;
using Texts = std::vector<std::string>;

/// Empty for the types that C lacks.
std::string cTypeOf(Element element) {
  if (element == Element::F32) return "float";
  if (element == Element::Bool) return "bool";
  if (!isInteger(element) || bitsOf(element) < 8) return "";
  return fmt::format("{}int{}_t", isSigned(element) ? "" : "u", bitsOf(element));
}

/// FNV-1a. It tells apart the private names of headers that meet in one program.
std::string fingerprintOf(std::initializer_list<std::string_view> parts) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const std::string_view part : parts)
    for (const unsigned char byte : part) hash = (hash ^ byte) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

/// Writes the functions of one kernel. Each name from the source gets a prefix, so that none can be
/// a keyword, a macro or one of our own names.
class KernelWriter {
 public:
  KernelWriter(const Manifest::Kernel& kernel, const std::string& prefix)
      : kernel_(kernel), prefix_(prefix) {
    for (const std::string& parameter : kernel.parameters) {
      for (const Manifest::Scalar& scalar : kernel.scalars)
        if (scalar.name == parameter) declare(scalar);
      for (const Buffer& buffer : kernel.buffers)
        if (buffer.name == parameter || buffer.name.starts_with(parameter + ".")) declare(buffer);
    }
    for (const std::string& size : kernel.sizes) {
      sizes_.push_back(cSizeName(size));
      sizeParameters_.push_back("int64_t " + sizes_.back());
    }
    for (const Buffer& buffer : kernel.buffers) {
      if (buffer.role != Buffer::Role::Workspace) continue;
      names_[buffer.name] = fmt::format("part{}", workspaces_.size());
      workspaces_.push_back(&buffer);
    }
  }

  /// `code` is the function that describes the image, and `firstEntry` this kernel's place there.
  std::string write(const std::string& code, int firstEntry) const {
    return workspaceFunction() + checkFunction() + loadFunction(code) +
           launchFunction(code, firstEntry);
  }

 private:
  void declare(const std::string& name, std::string_view role, const std::string& type,
               const std::string& description) {
    std::string spelled = fmt::format("{}_{}", role, name);
    std::ranges::replace(spelled, '.', '_');
    while (!taken_.insert(spelled).second) spelled += '_';
    parameters_ += fmt::format("    {} {},  // {}\n", type, spelled, description);
    names_[name] = spelled;
  }

  void declare(const Manifest::Scalar& scalar) {
    const std::string type = cTypeOf(scalar.type);
    const std::string bits = bitsOf(scalar.type) > 8 ? "uint16_t" : "uint8_t";
    declare(scalar.name, "in", type.empty() ? bits : type,
            fmt::format("{}{}", nameOf(scalar.type), type.empty() ? ", as its bits" : ""));
  }

  void declare(const Buffer& buffer) {
    const bool isInput = buffer.role == Buffer::Role::Input;
    const std::string_view written = buffer.role == Buffer::Role::InOut ? "inout" : "out";
    const std::string type = cTypeOf(buffer.type.element);
    declare(buffer.name, isInput ? "in" : written,
            fmt::format("{}{}*", isInput ? "const " : "", type.empty() ? "void" : type),
            fmt::format("{}{}, aligned to {} bytes", buffer.strides.empty() ? "" : "strided ",
                        buffer.type.str(), buffer.align));
  }

  std::string function(std::string_view verb) const {
    return fmt::format("{}_{}_{}", prefix_, verb, kernel_.name);
  }

  std::string sizeParameters() const {
    return sizes_.empty() ? "void" : fmt::format("{}", fmt::join(sizeParameters_, ", "));
  }

  std::string workspaceFunction() const {
    std::string text = fmt::format(
        "\n// The bytes of device memory that a launch needs as scratch; negative on overflow.\n"
        "static inline int64_t {}({}) {{\n",
        function("workspace"), sizeParameters());
    for (const std::string& size : sizes_) text += fmt::format("  (void){};\n", size);
    text += "  int64_t bytes = 0;\n";
    for (const Buffer* buffer : workspaces_)
      text += fmt::format("  bytes = stc_rt_after(bytes, {});\n", cExpression(buffer->bytes));
    return text + "  return bytes;\n}\n";
  }

  std::string checkFunction() const {
    std::string text = fmt::format(
        "\n// Null, or why the kernel refuses these sizes.\n"
        "static inline const char* {}({}) {{\n",
        function("check"), sizeParameters());
    for (const auto& [condition, message] : kernel_.requirements)
      text += fmt::format(
          "  if ({} != 1)\n    return {};\n", cExpression(condition),
          cString(fmt::format("{}: requires {}", message, condition.str()), "           "));
    Texts overflows = {fmt::format("{}({}) < 0", function("workspace"), fmt::join(sizes_, ", "))};
    for (const Buffer& buffer : kernel_.buffers)
      if (buffer.role != Buffer::Role::Workspace && !buffer.bytes.constant())
        overflows.push_back(cExpression(buffer.bytes) + " < 0");
    return text + fmt::format(
                      "  if ({})\n    return \"a size overflows 64 bits\";\n"
                      "  return NULL;\n}}\n",
                      fmt::join(overflows, " ||\n      "));
  }

  std::string loadFunction(const std::string& code) const {
    return fmt::format(
        "\n// Loads the code on the current device now, and not at the first launch there.\n"
        "static inline int {}(void) {{\n"
        "  unsigned long long device = 0;\n"
        "  return stc_rt_load({}(), &device);\n}}\n",
        function("load"), code);
  }

  std::string launchFunction(const std::string& code, int firstEntry) const {
    std::string text = fmt::format(
        "\n// Enqueues the kernel on a stream of the current device. Returns STC_OK or an error.\n"
        "static inline int {}(\n    void* stream,\n{}",
        function("launch"), parameters_);
    if (!sizes_.empty()) text += fmt::format("    {},\n", sizeParameters());
    text += fmt::format(
        "    void* workspace, int64_t workspace_bytes) {{\n"
        "  if ({0}({2})) return STC_ERROR_SIZES;\n"
        "  if (workspace_bytes < {1}({2})) return STC_ERROR_WORKSPACE;\n",
        function("check"), function("workspace"), fmt::join(sizes_, ", "));
    text += workspaceParts();
    for (const Manifest::Scalar& scalar : kernel_.scalars)
      text += fmt::format("  (void){};\n", names_.at(scalar.name));

    Texts buffers, launches;
    for (const Buffer& buffer : kernel_.buffers)
      buffers.push_back(fmt::format("{{{}, {}, {}}}", names_.at(buffer.name),
                                    cExpression(buffer.bytes), buffer.align));
    for (const Manifest::Launch& launch : kernel_.launches)
      launches.push_back(describe(launch, firstEntry++, text));
    text += array("const stc_rt_buffer", "buffers", buffers) +
            array("const stc_rt_launch", "launches", launches);
    return text + fmt::format("  return stc_rt_run({}(), stream, buffers, {}, launches, {});\n}}\n",
                              code, buffers.size(), launches.size());
  }

  std::string workspaceParts() const {
    if (workspaces_.empty()) return "  (void)workspace;\n";
    std::string text = "  int64_t offset = 0;\n";
    for (size_t i = 0; i < workspaces_.size(); ++i) {
      if (i > 0)
        text += fmt::format("  offset = stc_rt_after(offset, {});\n",
                            cExpression(workspaces_[i - 1]->bytes));
      text += fmt::format("  void* part{} = stc_rt_part(workspace, offset);\n", i);
    }
    return text;
  }

  /// Returns an stc_rt_launch, and adds to `body` the arrays that it points to.
  std::string describe(const Manifest::Launch& launch, int entry, std::string& body) const {
    const std::string valuesName = fmt::format("values{}", entry),
                      mapsName = fmt::format("maps{}", entry),
                      argumentsName = fmt::format("arguments{}", entry);
    Texts values, maps, arguments;
    for (const Manifest::Argument& argument : launch.arguments) {
      if (argument.kind == Manifest::Argument::Kind::Map) {
        arguments.push_back(fmt::format("{}[{}].encoded", mapsName, maps.size()));
        maps.push_back(describeMap(argument));
        continue;
      }
      const bool isValue = argument.kind == Manifest::Argument::Kind::Value;
      arguments.push_back(isValue ? fmt::format("&{}[{}]", valuesName, values.size())
                                  : "(void*)&" + names_.at(argument.name));
      if (isValue) values.push_back(cExpression(argument.value));
    }
    body += array("int64_t", valuesName, values) + array("stc_rt_tensor_map", mapsName, maps) +
            array("void*", argumentsName, arguments);
    return fmt::format("{{{}, {}, {{{}, {}, {}}}, {}, {}, {}, {}, {}}}", entry,
                       launch.when ? cExpression(*launch.when) : "1", cExpression(launch.grid[0]),
                       cExpression(launch.grid[1]), cExpression(launch.grid[2]), valuesName,
                       values.size(), mapsName, maps.size(), argumentsName);
  }

  std::string describeMap(const Manifest::Argument& argument) const {
    Texts extents, strides, box;
    for (const TensorMap::Axis& axis : argument.map.axes) {
      extents.push_back(cExpression(axis.extent));
      strides.push_back(cExpression(axis.stride));
      box.push_back(std::to_string(axis.box));
    }
    return fmt::format("{{{{0}}, {}, {}, {{{}}}, {{{}}}, {{{}}}}}", names_.at(argument.name),
                       box.size(), fmt::join(extents, ", "), fmt::join(strides, ", "),
                       fmt::join(box, ", "));
  }

  /// C has no empty array.
  static std::string array(std::string_view type, std::string_view name, const Texts& items) {
    if (items.empty()) return fmt::format("  {}* {} = NULL;\n", type, name);
    return fmt::format("  {} {}[] = {{\n      {}}};\n", type, name, fmt::join(items, ",\n      "));
  }

  const Manifest::Kernel& kernel_;
  const std::string& prefix_;
  /// The C variable of each buffer and scalar.
  std::map<std::string, std::string> names_;
  std::set<std::string> taken_;
  std::string parameters_;
  Texts sizes_, sizeParameters_;
  std::vector<const Buffer*> workspaces_;
};

std::string selfContainedPrelude() {
  constexpr std::string_view kInclude = "#include \"backend/runtime/launcher.h\"\n";
  std::string text(preludeSource());
  const size_t place = text.find(kInclude);
  ensure(place != std::string::npos, "the prelude includes the launcher");
  return text.replace(place, kInclude.size(), launcherSource());
}

constexpr std::string_view kCode = R"(
// Weak, so that all the files that include this header load the code only once between them.
extern pthread_mutex_t stc_rt_lock_{id};
extern stc_rt_state stc_rt_state_{id};
extern void* stc_rt_functions_{id}[];
__attribute__((weak)) pthread_mutex_t stc_rt_lock_{id} = PTHREAD_MUTEX_INITIALIZER;
__attribute__((weak)) stc_rt_state stc_rt_state_{id};
__attribute__((weak)) void* stc_rt_functions_{id}[STC_RT_MOST_DEVICES * {count} + 1];

static inline const stc_rt_code* stc_rt_code_{id}(void) {{
  __extension__ static const char image[] __attribute__((aligned(16))) =
      {image};
  static const stc_rt_entry entries[] = {{
{entries}      {{NULL, {{0, 0, 0}}, 0, 0}}}};
  static const stc_rt_code code = {{
      {isHip}, image, entries, {count},
      &stc_rt_lock_{id}, &stc_rt_state_{id}, stc_rt_functions_{id}}};
  return &code;
}}
)";

std::string codeFunction(const Manifest& manifest, std::string_view code, const std::string& id) {
  std::string entries;
  int count = 0;
  for (const Manifest::Kernel& kernel : manifest.kernels) {
    for (const Manifest::Launch& launch : kernel.launches) {
      entries += fmt::format("      {{{}, {{{}, {}, {}}}, {}, {}}},\n",
                             cString(launch.symbol, "       "), launch.block[0], launch.block[1],
                             launch.block[2], launch.dynamicSharedBytes, launch.persistent);
      ++count;
    }
  }
  return fmt::format(fmt::runtime(kCode), fmt::arg("id", id), fmt::arg("count", count),
                     fmt::arg("image", cString(code, "      ")), fmt::arg("entries", entries),
                     fmt::arg("isHip", targetNamed(manifest.target)->vendor == Vendor::Amd));
}

}  // namespace

bool isCIdentifier(std::string_view text) {
  return !text.empty() && !std::isdigit(static_cast<unsigned char>(text[0])) &&
         std::ranges::all_of(text, [](unsigned char c) { return std::isalnum(c) || c == '_'; });
}

std::string headerFor(const Manifest& manifest, std::string_view code, const std::string& prefix) {
  const std::string prelude = selfContainedPrelude();
  const std::string id = fingerprintOf({code, toJson(manifest), prefix, prelude});
  std::string text = fmt::format(
      "// Kernels for {} under {}, written by stc. It is C99 and C++11. Do not edit it.\n"
      "#ifndef STC_KERNELS_{id}\n#define STC_KERNELS_{id}\n\n{}{}",
      manifest.target, nameOf(manifest.numerics), prelude, codeFunction(manifest, code, id),
      fmt::arg("id", id));
  int firstEntry = 0;
  for (const Manifest::Kernel& kernel : manifest.kernels) {
    text += KernelWriter(kernel, prefix).write("stc_rt_code_" + id, firstEntry);
    firstEntry += static_cast<int>(kernel.launches.size());
  }
  return text + "\n#endif\n";
}

}  // namespace stc
