#include "bindings/accelerate/loans.h"

#include <algorithm>
#include <list>

#include "bindings/accelerate/large_array.h"
#include "bindings/accelerate/state.h"
#include "core/interrupt.h"
#include "runtime/devices/device_state.h"
#include "striate/sharing.h"

namespace striate::python::accelerate {
namespace {

struct Loan {
  Loan(nb::handle owner, std::span<std::byte> bytes)
      : keeper(nb::borrow(owner)),
        memory(bytes),
        borrowed({.data = bytes.data(),
                  .dtype = DType::UInt8,
                  .shape = {std::ssize(bytes)},
                  .strides = {1},
                  .device = Device(runtime::cpu_device_state())}) {}

  /// The storage must not own this. It would let go at some later time, and until then the array
  /// would seem to be in use.
  nb::object keeper;
  std::span<std::byte> memory;
  Borrow borrowed;
};

/// Null while there are none. A thread that ends with some has no GIL to free them with.
constinit thread_local std::list<Loan>* loans = nullptr;

}  // namespace

int open_loans = 0;

Array borrow(nb::handle host, const Elements& elements) {
  const auto covers = [&](std::span<std::byte> memory) {
    return memory.data() <= elements.low() && elements.high() <= memory.data() + memory.size();
  };
  if (loans == nullptr) loans = new std::list<Loan>;
  auto loan = std::ranges::find_if(*loans, covers, &Loan::memory);
  if (loan == loans->end()) {
    std::span<std::byte> memory(elements.low(), elements.high());
    for (PyObject* base = PyArray_BASE(numpy_array(host)); base != nullptr;
         base = is_host(base) ? PyArray_BASE(numpy_array(base)) : nullptr) {
      const std::optional<Elements> whole = is_host(base) ? elements_of(base) : std::nullopt;
      const std::span wider = whole ? std::span(whole->low(), whole->high()) : leased_memory(base);
      if (covers(wider)) memory = wider;
    }
    loan = loans->emplace(loans->end(), host, memory);
    ++open_loans;
  }
  const Array& bytes = loan->borrowed.array();
  return elements.in(bytes.storage(), loan->memory.data() - bytes.offset());
}

void end_loans() {
  const std::unique_ptr<std::list<Loan>> ending(std::exchange(loans, nullptr));
  if (!ending) return;
  open_loans -= static_cast<int>(ending->size());
  const Section section;
  for (Loan& loan : *ending) {
    try {
      loan.borrowed.end();
    } catch (const Interrupted&) {
      // The work goes on in the background.
      loan.keeper.release();
      throw;
    }
  }
}

}  // namespace striate::python::accelerate
