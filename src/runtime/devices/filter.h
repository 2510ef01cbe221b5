#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace striate::runtime {

/// One alternative of a device filter. An empty part matches every device.
struct Filter {
  std::string_view backend;
  std::string_view type;
  /// Counts among the devices that the other parts match.
  std::optional<int> index;
};

/// Parses comma-separated alternatives of the form `backend:type:index`. The parts point into
/// `text`. Throws ValueError.
std::vector<Filter> parse_filters(std::string_view text,
                                  std::span<const std::string_view> backends);

}  // namespace striate::runtime
