#pragma once

#include "core/layout.h"

namespace striate {

/// The bytes that a view that is not empty touches in its storage.
struct Region {
  const Layout* layout;
  std::int64_t offset;
  int itemsize;

  std::int64_t begin() const { return offset + layout->low() * itemsize; }
  std::int64_t end() const { return offset + (layout->high() + 1) * itemsize; }
};

/// True only if the regions share no byte. It may miss that they do not.
bool disjoint(const Region& a, const Region& b);

/// Whether it may come to an element twice. It says yes of a few interleaved layouts that do not.
bool may_overlap_itself(const Layout& layout);

}  // namespace striate
