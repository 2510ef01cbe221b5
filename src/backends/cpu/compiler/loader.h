#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace striate::cpu {

using SymbolTable = std::map<std::string, void*>;

/// Links an ELF object file against `imports` in fresh memory, and returns the address of `symbol`.
/// The memory is unmapped with the last copy of that pointer, and is never writable and executable
/// at once. The object must have no writable data.
///
/// Throws DeviceError if the object is unsound, or if the system refuses to make memory executable.
std::shared_ptr<void> load_object(std::string_view object, const SymbolTable& imports,
                                  const char* symbol);

}  // namespace striate::cpu
