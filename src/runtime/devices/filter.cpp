#include "runtime/devices/filter.h"

#include <algorithm>
#include <charconv>

#include "core/error.h"

namespace striate::runtime {
namespace {

constexpr std::string_view kTypes[] = {"cpu", "gpu", "accelerator"};

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (true) {
    const std::size_t end = text.find(separator);
    std::string_view& part = parts.emplace_back(text.substr(0, end));
    while (part.starts_with(' ')) part.remove_prefix(1);
    while (part.ends_with(' ')) part.remove_suffix(1);
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::optional<int> to_index(std::string_view text) {
  int index = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
  const bool whole = error == std::errc() && end == text.data() + text.size();
  return whole && index >= 0 ? std::optional(index) : std::nullopt;
}

}  // namespace

std::vector<Filter> parse_filters(std::string_view text,
                                  std::span<const std::string_view> backends) {
  std::vector<Filter> filters;
  for (const std::string_view alternative : split(text, ',')) {
    const std::vector<std::string_view> parts = split(alternative, ':');
    auto part = parts.begin();
    const auto take = [&](std::span<const std::string_view> names) {
      const bool named =
          part != parts.end() && std::find(names.begin(), names.end(), *part) != names.end();
      return named ? *part++ : std::string_view();
    };
    Filter& filter = filters.emplace_back();
    filter.backend = take(backends);
    filter.type = take(kTypes);
    if (part != parts.end()) filter.index = to_index(*part);
    if (part + (filter.index ? 1 : 0) != parts.end()) {
      fail<ValueError>(
          "'{}' is not a device filter: expected backend:type:index, each part optional, such as "
          "'cpu', 'cuda:0', 'opencl:gpu' or 'gpu,cpu'",
          text);
    }
  }
  return filters;
}

}  // namespace striate::runtime
