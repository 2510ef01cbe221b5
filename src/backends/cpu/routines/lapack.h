#pragma once

#include <climits>

#include "backends/cpu/routines/openblas.h"

/// The ways to factorise one matrix of a batch, in double precision.
namespace striate::cpu {

/// A function that factorises one matrix, with the workspace that it needs.
struct Method {
  using Operands = std::array<void*, 5>;
  /// Factorises the matrix that `operands` names, and returns LAPACK's status.
  std::function<int(const Operands& operands, std::byte* workspace, BlasTurn& turn, int threads)>
      run;
  /// The workspace that one run needs, and what it needs besides for each of its threads.
  std::int64_t bytes = 0;
  std::int64_t bytes_per_thread = 0;
};

/// The method that makes one call of LAPACK, on one thread. LAPACK's work arrays have 32-bit
/// lengths, so it takes a slower routine where the quickest needs more than `most_work` elements.
Method by_one_call(const device::Factorisation& job, double most_work = INT_MAX);

/// The method that goes panel by panel, with threads sharing the columns that each panel updates.
/// Null for a small matrix, and for eigenvalues and singular values.
std::optional<Method> by_panels(const device::Factorisation& job);

}  // namespace striate::cpu
