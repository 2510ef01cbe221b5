#pragma once

#include "codegen/printer.h"

namespace striate::codegen {

/// Whether a kernel's OpenCL text needs the extensions for 64-bit atomics.
bool uses_atomic64(const ir::Kernel& kernel);

/// Whether a kernel's text is OpenCL C 2.0 or 3.0, rather than 1.2.
bool uses_scoped_atomics(const ir::Kernel& kernel, const OpenclDialect& dialect);

}  // namespace striate::codegen
