#pragma once

#include "striate/elementwise.h"

/// Sums of products. Those of floating-point matrices go to the device's BLAS. The others are
/// reductions that fuse, and never store their terms.
namespace striate {

struct ProductOptions {
  std::optional<Array> out = {};
  /// The dtype to compute in.
  std::optional<DType> dtype = {};
  Casting casting = Casting::SameKind;
  STRIATE_QUEUE_OPTIONS
};

/// The sum of `a * b` over some axes of their broadcast shape, in the dtype of the product.
Array sum_of_products(const Array& a, const Array& b, const Dims& axes,
                      const ProductOptions& options = {});

/// Python's `a @ b`.
Array matmul(const Array& a, const Array& b, const ProductOptions& options = {});
/// Sums over the last axis of `a`, and the last but one of `b` or its only one. An operand with no
/// axes scales the other.
Array dot(const Array& a, const Array& b, const ProductOptions& options = {});
/// The sum of `conj(a) * b` along an axis of each, with the others broadcast.
Array vecdot(const Array& a, const Array& b, std::int64_t axis = -1,
             const ProductOptions& options = {});
/// Sums over pairs of an axis of each. The other axes of `a` come first in the result.
Array tensordot(const Array& a, const Array& b, const Dims& a_axes, const Dims& b_axes,
                const ProductOptions& options = {});

/// The Kronecker product: a copy of `b` for each element of `a`, scaled by it.
Array kron(const Array& a, const Array& b, const QueueOptions& options = {});

struct EinsumOptions {
  /// The dtype to compute in. By default the operands' common one.
  std::optional<DType> dtype = {};
  /// The order of contraction. Each entry joins the operands at some positions, and puts their
  /// product last. The operands that are left at the end are joined from left to right. If the path
  /// is empty, `einsum_path` chooses it.
  std::vector<Dims> path = {};
  STRIATE_QUEUE_OPTIONS
};

/// Sums products over the labels that the output lacks: `einsum("ij,jk->ik", std::array{a, b})`.
/// With one operand and no sum it gives a view.
Array einsum(std::string_view subscripts, std::span<const Array> operands,
             const EinsumOptions& options = {});

/// `Greedy` takes the contraction that frees the most elements, again and again. `Optimal` finds
/// the path with the fewest operations, in a time that grows faster than the factorial of the
/// operands' count.
enum class PathSearch : std::uint8_t { Greedy, Optimal };

struct PathOptions {
  PathSearch search = PathSearch::Greedy;
  /// The most elements that a pair's product may have. By default as many as the largest operand or
  /// the output has. Once no pair fits, a last entry names all the operands that are left.
  std::optional<std::int64_t> memory_limit = {};
};

/// An order of contraction for `EinsumOptions::path`: the one that `numpy.einsum_path` gives. It
/// depends only on the operands' shapes.
std::vector<Dims> einsum_path(std::string_view subscripts, std::span<const Array> operands,
                              const PathOptions& options = {});

}  // namespace striate
