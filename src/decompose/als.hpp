// One sweep of alternating least squares for the CP decomposition. Factors are [extent, rank].
#pragma once

#include "decompose/iteration.hpp"
#include "polyad/decompose.hpp"

namespace polyad::decompose {

/// The sum of the outer products of the factors' columns.
Tensor cp_model(const Factors& factors);

/// Solves for each factor in turn. Returns the root of the squared error plus the ridge's penalty.
double als_sweep(const Tensor& x, double squared_norm, const CpOptions& options, Factors& factors);

}  // namespace polyad::decompose
