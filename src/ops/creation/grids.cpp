#include "striate/grids.h"

#include "ops/recording/ordered_all.h"
#include "striate/views.h"

namespace striate {

std::vector<Array> meshgrid(std::span<const Array> coordinates, const MeshOptions& options) {
  return ops::ordered_all(options, [&] {
    const int ndim = static_cast<int>(coordinates.size());
    const bool swaps = options.indexing == Indexing::XY && ndim > 1;
    Shape whole = Dims::filled(ndim, 1);
    std::vector<Array> mesh;
    for (int i = 0; i < ndim; ++i) {
      const int axis = swaps && i < 2 ? 1 - i : i;
      Shape own = Dims::filled(ndim, 1);
      own[axis] = whole[axis] = coordinates[i].size();
      mesh.push_back(reshape(coordinates[i], own));
    }
    for (Array& x : mesh) {
      if (!options.sparse) x = broadcast_to(x, whole);
      if (options.copy) x = copy(x, Order::C);
    }
    return mesh;
  });
}

}  // namespace striate
