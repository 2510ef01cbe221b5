#pragma once

#include <filesystem>
#include <string>
#include <system_error>

#include "striate/creation.h"
#include "striate/error.h"

/// NumPy's `.npy` files. The host holds only a few megabytes of an array at a time.
namespace striate {

/// A file that the system could not open, read or write.
struct OSError : Error {
  OSError(const std::string& message, std::error_code code) : Error(message), code(code) {}

  std::error_code code;
};

/// Waits for the values, and writes the bytes that `numpy.save` would. No extension is added to
/// `path`.
///
/// The file takes its name only once it is complete, so after any failure an earlier file is as it
/// was. That needs the right to create files in the folder. A symbolic link is followed, and a pipe
/// or a device is written directly.
void save(const std::filesystem::path& path, const Array& x, const QueueOptions& options = {});

/// Reads formats 1.0 to 3.0, in either byte order. The array has the file's dtype and its C or
/// Fortran order, unless `options` asks for others.
///
/// Throws ValueError, before it allocates the array, if the header is damaged, promises more than
/// the file holds, or names elements that have no `DType`. A pipe with too few bytes is detected
/// only when it ends.
Array load(const std::filesystem::path& path, const CreateOptions& options = {});

}  // namespace striate
