#include "bindings/kernels/specialiser.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

#include "bindings/array/array_object.h"
#include "bindings/interop/owner.h"
#include "bindings/kernels/tracer.h"

namespace striate::python {
namespace {

/// A global that changes before every launch must not fill the memory with kernels.
constexpr std::size_t kMaxEntries = 64;

/// Tells the several passes of one trace from those of another.
std::atomic<std::uint64_t> calls_so_far = 0;
thread_local std::uint64_t current_call = 0;

/// A value that a trace has read, and where it came from: an item of a dictionary, the contents of
/// a cell, or an attribute.
struct ObservedValue {
  nb::object container;
  nb::object key;
  /// The value that the trace saw, or null if there was none.
  nb::object value;

  nb::object read() const {
    if (key.is_none()) return nb::steal(PyCell_Get(container.ptr()));
    // Reading this attribute by name raises an audit event, which costs as much as all the rest.
    if (PyFunction_Check(container.ptr()) && value && PyCode_Check(value.ptr())) {
      return nb::borrow(PyFunction_GET_CODE(container.ptr()));
    }
    if (!PyDict_Check(container.ptr())) return nb::getattr(container, key, nb::handle());
    return nb::borrow<nb::dict>(container).get(key, nb::handle());
  }

  bool expects(nb::handle now) const {
    return now.is(value) || (now && value && interchangeable(now, value));
  }
};

/// A function that says whether a mutable value is as it was.
struct Snapshot {
  nb::object unchanged;
  std::uint64_t call;
};

}  // namespace

/// All that a trace has read besides its arguments. The trace can be reused while `hold()` is true.
struct Specialiser::Dependencies {
  std::vector<ObservedValue> observed;
  std::vector<Snapshot> snapshots;

  bool hold() const {
    for (const ObservedValue& seen : observed) {
      if (!seen.expects(seen.read())) return false;
    }
    return std::ranges::all_of(
        snapshots, [](const Snapshot& snapshot) { return snapshot.unchanged().is(Py_True); });
  }

  /// Adds what one pass has read. Its snapshots replace those of the pass before.
  void add(nb::handle read, nb::handle absent) {
    for (const nb::handle triple : nb::object(read.attr("watched"))) {
      ObservedValue seen = {triple[0], triple[1], triple[2]};
      if (seen.value.is(absent)) seen.value.reset();
      const bool known = std::ranges::any_of(observed, [&](const ObservedValue& other) {
        return other.container.is(seen.container) && other.key.equal(seen.key) &&
               other.expects(seen.value);
      });
      if (!known) observed.push_back(std::move(seen));
    }
    std::erase_if(snapshots, [](const Snapshot& old) { return old.call == current_call; });
    for (const nb::handle unchanged : nb::object(read.attr("snapshots"))) {
      snapshots.push_back({nb::borrow(unchanged), current_call});
    }
  }
};

Specialiser::Specialiser(std::string name, nb::object trace, std::vector<bool> constants,
                         KernelOptions options)
    : name_(std::move(name)),
      trace_(std::move(trace)),
      constants_(std::move(constants)),
      options_(options) {}

std::shared_ptr<Specialiser::Entry> Specialiser::find(const Signature& signature) {
  current_call = ++calls_so_far;
  // A check can run Python code, and so another thread that reorders the entries.
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    std::shared_ptr<Entry> entry = entries_[i];
    if (!interchangeable(entry->signature, signature)) continue;
    if (const auto dependencies = entry->dependencies; !dependencies->hold()) continue;
    if (const auto place = std::ranges::find(entries_, entry); place != entries_.end()) {
      std::rotate(entries_.begin(), place, place + 1);
    }
    return entry;
  }
  return nullptr;
}

template <class Traced, class Options>
std::shared_ptr<Specialiser::Entry> Specialiser::add(const Signature& signature, Options options) {
  auto entry = std::make_shared<Entry>(Entry{signature, std::make_shared<Dependencies>()});
  const auto body = [this, self = entry.get()](trace::Tracer& tracer) {
    const GilScope gil;
    const nb::object absent = nb::module_::import_("striate._language").attr("ABSENT");
    const TracerLoan loan(tracer);
    const nb::object read = trace_(loan.object(), signature_object(self->signature));
    const nb::ft_object_guard guard(trace_);
    auto merged = std::make_shared<Dependencies>(*self->dependencies);
    merged->add(read, absent);
    self->dependencies = std::move(merged);
    if (nb::object results = read.attr("results"); !results.is_none())
      self->results = std::move(results);
  };
  entry->traced.template emplace<Traced>(name_, body, options);

  // Dropping an entry can run Python code, so that waits until the list is in order.
  std::shared_ptr<Entry> evicted;
  if (entries_.size() == kMaxEntries) {
    evicted = std::move(entries_.back());
    entries_.pop_back();
  }
  entries_.insert(entries_.begin(), entry);
  return entry;
}

std::shared_ptr<const Specialiser::Entry> Specialiser::kernel(const Signature& signature) {
  const nb::ft_object_guard guard(trace_);
  std::shared_ptr<Entry> entry = find(signature);
  return entry ? std::move(entry) : add<TracedKernel>(signature, options_);
}

std::shared_ptr<const Specialiser::Entry> Specialiser::function(const Signature& signature) {
  const nb::ft_object_guard guard(trace_);
  std::shared_ptr<Entry> entry = find(signature);
  return entry ? std::move(entry) : add<TracedFunction>(signature, options_.fastmath);
}

int Specialiser::traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (!nb::inst_ready(self)) return 0;
  const Specialiser& specialiser = *nb::inst_ptr<Specialiser>(self);
  Py_VISIT(specialiser.trace_.ptr());
  for (const auto& entry : specialiser.entries_) {
    Py_VISIT(entry->results.ptr());
    for (const Token& token : entry->signature) Py_VISIT(token.value.ptr());
    for (const ObservedValue& seen : entry->dependencies->observed) {
      Py_VISIT(seen.container.ptr());
      Py_VISIT(seen.key.ptr());
      Py_VISIT(seen.value.ptr());
    }
    for (const Snapshot& snapshot : entry->dependencies->snapshots) {
      Py_VISIT(snapshot.unchanged.ptr());
    }
  }
  return 0;
}

int Specialiser::clear(PyObject* self) {
  if (!nb::inst_ready(self)) return 0;
  Specialiser& specialiser = *nb::inst_ptr<Specialiser>(self);
  const auto entries = std::exchange(specialiser.entries_, {});
  const auto trace = std::exchange(specialiser.trace_, nb::none());
  return 0;
}

const PyType_Slot Specialiser::slots[] = {
    slot(Py_tp_traverse, traverse), slot(Py_tp_clear, clear), {}};

}  // namespace striate::python
