#pragma once

#include <stdexcept>

/// The exceptions that the library throws.
namespace striate {

/// The base of every error that a caller can cause. In Python each becomes the exception of the
/// same name.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};
struct ValueError : Error {
  using Error::Error;
};
struct TypeError : Error {
  using Error::Error;
};
struct IndexError : Error {
  using Error::Error;
};
struct OverflowError : Error {
  using Error::Error;
};
struct ZeroDivisionError : Error {
  using Error::Error;
};
struct MemoryError : Error {
  using Error::Error;
};
/// A user's kernel that cannot be compiled. The message shows the place.
struct KernelError : TypeError {
  using TypeError::TypeError;
};
/// A kernel's failed `assert`.
struct AssertionError : Error {
  using Error::Error;
};
/// What the checked mode finds: a data race, or a read of local memory that nothing has written.
struct CheckError : Error {
  using Error::Error;
};
/// Memory that cannot be shared as asked.
struct BufferError : Error {
  using Error::Error;
};
/// A bad axis. `numpy.exceptions.AxisError` in Python.
struct AxisError : ValueError {
  using ValueError::ValueError;
};
/// A matrix that is singular, indefinite or misshapen. `numpy.linalg.LinAlgError` in Python.
struct LinAlgError : ValueError {
  using ValueError::ValueError;
};
/// A device that is absent, or a driver that failed.
struct DeviceError : Error {
  using Error::Error;
};

/// A bug in striate.
struct InternalError : std::logic_error {
  using std::logic_error::logic_error;
};

}  // namespace striate
