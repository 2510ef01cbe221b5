#include "backends/cpu/compiler/loader.h"

#include <llvm/ExecutionEngine/RuntimeDyld.h>
#include <sys/mman.h>

#include <cerrno>
#include <system_error>

#include "core/error.h"

// LLVM's linker is used by itself. ORC's session around it would add locks and tables that outlive
// a kernel.
namespace striate::cpu {
namespace {

/// Hands out the parts of one mapping, which holds all of a kernel's code and constants.
class Sections final : public llvm::RuntimeDyld::MemoryManager {
 public:
  Sections(void* start, std::size_t bytes) : next_(start), left_(bytes) {}

  std::uint8_t* allocateCodeSection(std::uintptr_t size, unsigned alignment, unsigned /*id*/,
                                    llvm::StringRef /*name*/) override {
    auto* section = static_cast<std::uint8_t*>(std::align(alignment, size, next_, left_));
    if (section == nullptr) return nullptr;
    next_ = section + size;
    left_ -= size;
    return section;
  }
  std::uint8_t* allocateDataSection(std::uintptr_t size, unsigned alignment, unsigned id,
                                    llvm::StringRef name, bool /*is_read_only*/) override {
    return allocateCodeSection(size, alignment, id, name);
  }
  // No exception passes through a kernel.
  void registerEHFrames(std::uint8_t*, std::uint64_t, std::size_t) override {}
  void deregisterEHFrames() override {}
  bool finalizeMemory(std::string* /*message*/) override { return false; }

 private:
  void* next_;
  std::size_t left_;
};

class Resolver final : public llvm::LegacyJITSymbolResolver {
 public:
  explicit Resolver(const SymbolTable& imports) : imports_(imports) {}

  llvm::JITSymbol findSymbol(const std::string& name) override {
    const auto found = imports_.find(name);
    if (found == imports_.end()) return nullptr;
    return {reinterpret_cast<std::uintptr_t>(found->second), llvm::JITSymbolFlags::Exported};
  }
  llvm::JITSymbol findSymbolInLogicalDylib(const std::string& /*name*/) override { return nullptr; }

 private:
  const SymbolTable& imports_;
};

[[noreturn]] void throw_system_error(const char* what) {
  fail<DeviceError>("cannot {} for a compiled kernel: {}", what,
                    std::generic_category().message(errno));
}

}  // namespace

std::shared_ptr<void> load_object(std::string_view object, const SymbolTable& imports,
                                  const char* symbol) {
  auto file = llvm::object::ObjectFile::createObjectFile({object, symbol});
  if (!file) fail<DeviceError>("cannot read a compiled kernel: {}", toString(file.takeError()));

  // The file has the sections, and an entry as large as each stub that the linker may add.
  const std::size_t bytes = 2 * object.size();
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw_system_error("get memory");
  const std::shared_ptr<void> mapping(start, [bytes](void* address) { munmap(address, bytes); });

  Sections sections(start, bytes);
  Resolver resolver(imports);
  llvm::RuntimeDyld linker(sections, resolver);
  linker.loadObject(**file);
  if (!linker.hasError()) linker.resolveRelocations();
  if (linker.hasError())
    fail<DeviceError>("cannot link a compiled kernel: {}", linker.getErrorString().str());
  void* address = linker.getSymbolLocalAddress(symbol);
  if (address == nullptr) fail<DeviceError>("a compiled kernel does not define `{}`", symbol);

  if (mprotect(start, bytes, PROT_READ | PROT_EXEC) != 0)
    throw_system_error("make memory executable");
  __builtin___clear_cache(static_cast<char*>(start), static_cast<char*>(start) + bytes);
  return {mapping, address};
}

}  // namespace striate::cpu
