// The C++ front end: what a launch is passed, and the fields of structs and unions.

#include <limits>

#include "core/error.h"
#include "striate/kernel.h"

namespace striate::detail {
namespace {

// The fields of a union.
constexpr std::size_t kBits = 0;
constexpr std::size_t kIndex = 1;

Device launch_device(std::span<const Argument> arguments, const LaunchOptions& options) {
  for (const Argument& argument : arguments) {
    if (const auto* array = std::get_if<Array>(&argument)) return array->device();
  }
  return options.queue ? options.queue->device() : default_device();
}

/// Converts between a number and the unsigned integer of its size.
trace::Number recast(trace::Number x, DType dtype) {
  const bool logical = dtype == DType::Bool || tracer().dtype(x) == DType::Bool;
  return logical ? tracer().cast(x, dtype) : tracer().bitcast(x, dtype);
}

}  // namespace

void Arguments::add(const ViewArgument& array) {
  if (const auto* host = std::get_if<ViewArgument::Host>(&array.value())) {
    hosts_.emplace_back(values_.size(), host);
    // A placeholder holds the argument's position until the device is known.
    return add(Scalar(0));
  }
  values_.emplace_back(std::get<Array>(array.value()));
}

std::span<const Argument> Arguments::finish(const LaunchOptions& options) {
  for (const auto& [position, host] : hosts_) {
    values_[position].emplace<Array>(
        host_argument(host->buffer, host->dtype, launch_device(values_, options)));
  }
  return values_;
}

Memory allocate_elements(std::int64_t length, std::int64_t stride, const MemoryOptions& options) {
  if (length < 0 || length > std::numeric_limits<std::int64_t>::max() / stride) {
    fail<ValueError>("MemoryOf: there cannot be {} elements of {} bytes", length, stride);
  }
  return Memory(length * stride, DType::UInt8, options);
}

std::vector<Array> field_arrays(const Memory& bytes, std::int64_t stride,
                                const std::vector<Field>& fields) {
  std::vector<Array> arrays;
  for (const auto& [dtype, offset] : fields) {
    const int size = itemsize(dtype);
    if (offset % size != 0 || stride % size != 0 || std::cmp_greater(offset + size, stride)) {
      fail<TypeError>(
          "MemoryOf: a struct of {} bytes cannot have a {} at offset {}; both must be multiples of "
          "{}, so reorder or pad its members",
          stride, name(dtype), offset, size);
    }
    arrays.push_back(
        bytes.view(dtype, Shape{bytes.size() / stride, stride / size})(all, offset / size));
  }
  return arrays;
}

std::size_t find_field(const std::vector<Field>& fields, const Field& wanted) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].dtype == wanted.dtype && fields[i].offset == wanted.offset) return i;
  }
  fail<TypeError>(
      "MemoryOf: cannot reach the {} at offset {}; the members before it must be numbers with "
      "their natural alignment",
      name(wanted.dtype), wanted.offset);
}

View FieldViews::select(std::size_t field) const {
  if (subscripts.empty()) return views[field];
  trace::View view = views[field].handle();
  for (std::size_t i = 0; i + 1 < subscripts.size(); ++i) {
    view = tracer().index(view, std::span(&subscripts[i], 1));
  }
  return View(view).index(std::span(&subscripts.back(), 1));
}

Val FieldViews::index() const { return select(kIndex); }

Val FieldViews::holds(std::size_t index, bool wanted) const {
  return apply(wanted ? Op::Equal : Op::NotEqual,
               {Term(select(kIndex), Site()), Term(index, Site())});
}

Val FieldViews::read(std::size_t index, DType dtype) const {
  tracer().check(holds(index).number(), fmt::format("get: the element holds no {}", name(dtype)));
  const trace::Number word = Val(select(kBits)).number();
  return Val(recast(tracer().cast(word, unsigned_type(itemsize(dtype))), dtype));
}

void FieldViews::write(std::size_t index, const std::optional<Val>& value) const {
  tracer().store(select(kIndex).handle(), tracer().constant(index));
  if (!value) return;
  tracer().store(select(kBits).handle(),
                 recast(value->number(), unsigned_type(itemsize(value->dtype()))));
}

}  // namespace striate::detail
