// What the kinds of CP decomposition share.
#pragma once

#include "polyad/decompose.hpp"

namespace polyad::decompose {

/// The same tensor, with columns of length 1 and the largest terms first. It is given in f64.
CpDecomposition normalized(CpDecomposition cp, DType dtype);
/// The same for one factor [n, rank] in all of `order` modes. At an odd order no weight is
/// negative.
CpDecomposition normalized_symmetric(const Tensor& weights, const Tensor& factor, int order,
                                     DType dtype);

}  // namespace polyad::decompose
