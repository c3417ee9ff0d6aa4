// Comparing tensors, as in `CHECK(relative_error(actual, expected) < 1e-5)`.
#pragma once

#include <vector>

#include "polyad/tensor.hpp"

namespace polyad::testing {

/// |actual - expected| / |expected| in the Euclidean norm, or |actual| if all expected values are
/// 0. The dtypes may differ. Throws if the shapes do. A NaN gives NaN, which is below no bound.
double relative_error(const Tensor& actual, const Tensor& expected);
double relative_error(const std::vector<double>& actual, const std::vector<double>& expected);

/// The same shape, dtype and bytes.
bool identical(const Tensor& first, const Tensor& second);

}  // namespace polyad::testing
