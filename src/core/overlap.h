#pragma once

#include "core/layout.h"

namespace striate {

/// The bytes that a non-empty view touches in its storage.
struct Region {
  const Layout* layout;
  std::int64_t offset;
  int itemsize;

  std::int64_t begin() const { return offset + layout->low() * itemsize; }
  std::int64_t end() const { return offset + (layout->high() + 1) * itemsize; }
};

/// True only if the regions share no byte. The test is conservative: false proves nothing.
bool disjoint(const Region& a, const Region& b);

/// Whether two indices may reach the same element. Also true of a few interleaved layouts where
/// none do.
bool may_overlap_itself(const Layout& layout);

}  // namespace striate
