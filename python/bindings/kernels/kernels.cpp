// The bindings that launch and inspect users' kernels, traced or raw.

#include <span>
#include <string_view>

#include "bindings/array/operands.h"
#include "bindings/casters.h"
#include "bindings/interop/owner.h"
#include "bindings/kernels/kernel_arguments.h"
#include "bindings/kernels/specialiser.h"
#include "bindings/kernels/vectorized.h"
#include "core/error.h"

namespace striate::python {
namespace {

using Objects = std::span<PyObject* const>;

LaunchOptions launch_options(const std::string& name, PyObject* keywords, PyObject* const* values) {
  LaunchOptions options;
  for (Py_ssize_t i = 0; keywords != nullptr && i < PyTuple_GET_SIZE(keywords); ++i) {
    const auto keyword = nb::cast<std::string_view>(nb::handle(PyTuple_GET_ITEM(keywords, i)));
    if (keyword == "group") {
      options.group = unless_none<Dims, to_dims>(values[i]);
    } else if (keyword == "queue") {
      options.queue = unless_none<Queue, to_queue>(values[i]);
    } else if (keyword == "depends") {
      options.depends = to_events(values[i]);
    } else {
      fail<TypeError>(
          "{}: unexpected keyword '{}': the keywords are group, queue and depends, and the "
          "kernel's arguments go by position",
          name, keyword);
    }
  }
  return options;
}

nb::object result_object(Event&& event) { return nb::cast(std::move(event)); }

nb::object result_object(KernelInfo&& info) {
  return nb::make_tuple(info.source, info.group, info.registers, info.local_bytes);
}

/// `launch` or `inspect`, as a method in CPython's fastest convention.
template <auto method>
PyObject* call(PyObject* object, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords) {
  return guarded([&] {
    if (!nb::inst_ready(object)) fail<TypeError>("the kernel has not been initialised");
    Specialiser& self = *nb::inst_ptr<Specialiser>(object);
    if (count == 0) fail<TypeError>("{}: give a range, and then the arguments", self.name());
    const Shape range = to_dims(arguments[0]);
    const LaunchOptions options = launch_options(self.name(), keywords, arguments + count);

    const Objects objects(arguments + 1, count - 1);
    KernelArguments passed(self.name(), objects, options.queue);
    for (std::size_t i = 0; i < objects.size(); ++i) passed.add(objects[i], self.is_constant(i));

    const auto entry = self.kernel(passed.signature());
    const auto& kernel = std::get<TracedKernel>(entry->traced);
    try {
      return result_object((kernel.*method)(range, passed.values(), options)).release().ptr();
    } catch (const nb::python_error& error) {
      if (!error.matches(nb::module_::import_("striate._language").attr("Again")) ||
          !nb::hasattr(object, "_capturing")) {
        throw;
      }
    }
    // The trace has found that the kernel needs hidden arguments, which Python adds.
    constexpr bool launches = std::is_same_v<decltype(method), decltype(&TracedKernel::launch)>;
    const nb::object other =
        nb::handle(object).attr("_capturing")(launches ? "launch" : "_inspect");
    return PyObject_Vectorcall(other.ptr(), arguments, count, keywords);
  });
}

template <auto method>
PyMethodDef fast_method(const char* name, const char* doc) {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(call<method>)),
          METH_FASTCALL | METH_KEYWORDS, doc};
}

PyMethodDef methods[] = {
    fast_method<&TracedKernel::launch>(
        "launch",
        "launch($self, range, /, *args, group=None, queue=None, depends=())\n--\n\n"
        "Runs the kernel once for each index of `range`, and returns an `Event`.\n\n"
        "It runs on the device of its arrays, none of which is copied, in order with the\n"
        "operations that touch them. `group` is the shape of a work-group. A launch that is\n"
        "given a host buffer finishes before it returns."),
    fast_method<&TracedKernel::inspect>("_inspect", nullptr),
};

Event launch_raw(const RawKernel& kernel, const std::string& name, const Shape& range,
                 const nb::tuple& objects, const std::optional<Shape>& group, int local_bytes,
                 nb::handle queue, nb::handle depends) {
  const RawLaunchOptions options = {.group = group,
                                    .local_bytes = local_bytes,
                                    .queue = unless_none<Queue, to_queue>(queue),
                                    .depends = to_events(depends)};
  KernelArguments passed(name, items_of(objects), options.queue);
  for (const nb::handle object : objects) passed.add_raw(object);
  return kernel.launch(range, passed.values(), options);
}

/// Two storages can cover the same addresses only if both are someone else's memory too.
bool may_share_memory(const Array& a, const Array& b) {
  return a.storage() == b.storage() || (is_shared(a) && is_shared(b));
}

void print_to_stdout(const std::string& text) {
  if (const GilScope gil; gil) PySys_FormatStdout("%U", nb::str(text.data(), text.size()).ptr());
}

void construct(Specialiser* self, std::string name, nb::object trace, std::vector<bool> constants,
               bool masked, bool fastmath, bool bounds_check) {
  new (self) Specialiser(std::move(name), std::move(trace), std::move(constants),
                         {masked, fastmath, bounds_check});
}

}  // namespace

void bind_kernels(nb::module_& module) {
  nb::class_<Specialiser> type(module, "Specialiser", nb::type_slots(Specialiser::slots));
  type.def("__init__", construct);
  for (PyMethodDef& method : methods) {
    type.attr(method.ml_name) =
        checked(PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(type.ptr()), &method));
  }
  bind_vectorized(module);
  module.def("may_share_memory", may_share_memory);

  nb::class_<RawKernel>(module, "RawKernel")
      .def(nb::init<std::string, std::string, std::vector<std::string>>())
      .def("launch", launch_raw);

  set_print_handler(print_to_stdout);
}

}  // namespace striate::python
