// Orthonormal bases for the fibres along a mode. Tensors here are f64 on the host, and a basis is
// [extent, rank]. An empty basis stands for the identity.
#pragma once

#include "decompose/iteration.hpp"

namespace polyad::decompose {

/// Up to this extent, the eigenvectors of a mode's Gram matrix cost little.
inline constexpr Index short_mode = 256;

/// Each fibre along the mode, times a matrix [old extent, new extent].
Tensor multiply_mode(const Tensor& x, Factor matrix, int mode);

/// Makes independent columns orthonormal, as Gram-Schmidt would.
void orthonormalize(Matrix& basis);

/// The leading left singular vectors of the mode's unfolding.
Matrix singular_vectors(const Tensor& x, int mode, Index rank);

/// The same from the Gram matrix without its diagonal. Where most cells are missing, that diagonal
/// would favour the slices that happen to have a few large cells.
Matrix shared_directions(const Tensor& x, int mode, Index count);

/// One step of subspace iteration, which turns a basis towards the span of those vectors.
void refine_basis(const Tensor& x, int mode, Matrix& basis);

struct Compressed {
  Tensor core;
  Factors bases;
};

/// A quick Tucker decomposition, which truncates one mode after another. Modes that keep their
/// extent are left as they are.
Compressed truncate_modes(const Tensor& x, const Shape& ranks, Rng& rng);

}  // namespace polyad::decompose
