#include "backend/amdgpu/code_object.h"

#include <mutex>

#include <lld/Common/Driver.h>
#include <llvm/BinaryFormat/MsgPackDocument.h>
#include <llvm/Object/ELF.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/MemoryBuffer.h>

LLD_HAS_DRIVER(elf)

namespace stc::amdgpu {

namespace {

/// lld reads and writes only by path.
class TemporaryFile {
 public:
  explicit TemporaryFile(std::string_view contents) {
    int descriptor = -1;
    check(llvm::sys::fs::createTemporaryFile("stc", "o", descriptor, path_));
    remover_.setFile(path_);
    llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/true, /*unbuffered=*/true);
    stream << contents;
    const std::error_code error = stream.error();
    stream.clear_error();
    check(error);
  }

  const char* path() { return path_.c_str(); }

  std::string read() const {
    const auto buffer = llvm::MemoryBuffer::getFile(path_);
    check(buffer.getError());
    return (*buffer)->getBuffer().str();
  }

 private:
  static void check(std::error_code error) {
    if (error)
      throw Error("cannot use a temporary file to link: " + error.message(), {},
                  "set TMPDIR to a writable folder");
  }

  llvm::SmallString<128> path_;
  llvm::FileRemover remover_;
};

}  // namespace

std::string link(std::string_view object) {
  TemporaryFile input(object), output("");
  static std::mutex oneLinkAtATime;
  const std::scoped_lock lock(oneLinkAtATime);
  std::string errors;
  llvm::raw_string_ostream messages(errors);
  const lld::Result result = lld::lldMain(
      {"ld.lld", "-shared", "--no-undefined", "--threads=1", input.path(), "-o", output.path()},
      messages, messages, {{lld::Gnu, &lld::elf::link}});
  if (result.retCode != 0) throw InternalError("the linker failed: " + errors);
  return output.read();
}

void readResources(std::string_view codeObject, std::vector<LaunchReport>& reports) {
  const auto file = llvm::cantFail(llvm::object::ELF64LEFile::create(codeObject));
  llvm::msgpack::Document metadata;
  for (const auto& section : llvm::cantFail(file.sections())) {
    if (section.sh_type != llvm::ELF::SHT_NOTE) continue;
    llvm::Error error = llvm::Error::success();
    for (const auto& note : file.notes(section, error))
      if (note.getType() == llvm::ELF::NT_AMDGPU_METADATA)
        metadata.readFromBlob(note.getDescAsStringRef(section.sh_addralign), false);
    llvm::cantFail(std::move(error));
  }
  for (llvm::msgpack::DocNode& node : metadata.getRoot().getMap()["amdhsa.kernels"].getArray()) {
    llvm::msgpack::MapDocNode& kernel = node.getMap();
    for (LaunchReport& report : reports) {
      if (report.symbol != kernel[".name"].getString()) continue;
      report.registers = kernel[".vgpr_count"].getUInt();
      report.scratchBytes = kernel[".private_segment_fixed_size"].getUInt();
    }
  }
}

}  // namespace stc::amdgpu
