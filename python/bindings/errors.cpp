#include "bindings/errors.h"

#include <new>

#include "core/interrupt.h"
#include "device/process/exit_handler.h"
#include "runtime/errors/checks.h"
#include "striate/error.h"
#include "striate/files.h"
#include "striate/tracer.h"

namespace striate::python {
namespace {

nb::handle axis_error;
nb::handle check_error;
nb::handle device_error;
nb::handle internal_error;
nb::handle kernel_error;
nb::handle linalg_error;

// Unlike PyErr_SetString, this accepts a driver's or a compiler's text that is not valid UTF-8.
void raise(nb::handle type, const std::exception& error) {
  PyErr_Format(type.ptr(), "%s", error.what());
}

/// The kernel language keeps the class that each kind stands for, and raises it.
void raise_from_kernel(const trace::Raised& error) {
  const nb::object language = nb::steal(PyImport_ImportModule("striate._language.raising"));
  if (language)
    Py_XDECREF(PyObject_CallMethod(language.ptr(), "throw", "iy", error.kind, error.what()));
}

nb::handle new_runtime_error(const char* name, const char* doc) {
  return checked(PyErr_NewExceptionWithDoc(name, doc, PyExc_RuntimeError, nullptr)).release();
}

}  // namespace

void set_python_error(const std::exception_ptr& error) noexcept {
  try {
    std::rethrow_exception(error);
  } catch (nb::python_error& caught) {
    caught.restore();
  } catch (const Interrupted& caught) {
    const nb::handle raised = static_cast<PyObject*>(caught.cause.get());
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  } catch (const trace::Raised& caught) {
    raise_from_kernel(caught);
  } catch (const AxisError& caught) {
    raise(axis_error, caught);
  } catch (const LinAlgError& caught) {
    raise(linalg_error, caught);
  } catch (const ValueError& caught) {
    raise(PyExc_ValueError, caught);
  } catch (const KernelError& caught) {
    raise(kernel_error, caught);
  } catch (const TypeError& caught) {
    raise(PyExc_TypeError, caught);
  } catch (const IndexError& caught) {
    raise(PyExc_IndexError, caught);
  } catch (const OverflowError& caught) {
    raise(PyExc_OverflowError, caught);
  } catch (const ZeroDivisionError& caught) {
    raise(PyExc_ZeroDivisionError, caught);
  } catch (const MemoryError& caught) {
    raise(PyExc_MemoryError, caught);
  } catch (const BufferError& caught) {
    raise(PyExc_BufferError, caught);
  } catch (const OSError& caught) {
    raise(PyExc_OSError, caught);
  } catch (const AssertionError& caught) {
    raise(PyExc_AssertionError, caught);
  } catch (const CheckError& caught) {
    raise(check_error, caught);
  } catch (const DeviceError& caught) {
    raise(device_error, caught);
  } catch (const InternalError& caught) {
    raise(internal_error, caught);
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& caught) {
    raise(PyExc_RuntimeError, caught);
  } catch (...) {
    PyErr_SetString(PyExc_RuntimeError, "a C++ exception that is no std::exception");
  }
}

void bind_errors(nb::module_& module) {
  axis_error = nb::getattr(nb::module_::import_("numpy.exceptions"), "AxisError").release();
  linalg_error = nb::getattr(nb::module_::import_("numpy.linalg"), "LinAlgError").release();
  device_error =
      new_runtime_error("striate.DeviceError", "A device is absent, or its driver failed.");
  internal_error = new_runtime_error("striate.InternalError", "A bug in striate.");
  check_error =
      new_runtime_error("striate.CheckError",
                        "A data race, or a read of unwritten local memory, in a checked kernel.");
  kernel_error = checked(PyErr_NewExceptionWithDoc(
                             "striate.KernelError",
                             "A kernel that cannot be compiled. The message shows the place.",
                             PyExc_TypeError, nullptr))
                     .release();
  module.attr("CheckError") = check_error;
  module.attr("KernelError") = kernel_error;
  module.attr("DeviceError") = device_error;
  module.attr("InternalError") = internal_error;
  // A C++ exit handler would run too late, as finishing the checks may drop Python's objects.
  nb::module_::import_("atexit").attr("register")(nb::cpp_function([] {
    runtime::report_at_exit();
    // Another thread may have imported the module.
    device::watch_exit();
  }));
  nb::register_exception_translator(
      [](const std::exception_ptr& error, void*) { set_python_error(error); });
}

}  // namespace striate::python
