// Index arithmetic that shares nothing with the engine, to write an op's definition as a formula.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "polyad/tensor.hpp"

namespace polyad::testing {

using Index = std::vector<std::int64_t>;

/// A copy of a tensor's values.
class PlainArray {
 public:
  explicit PlainArray(const Tensor& x) : shape_(x.shape()), values_(x.to_vector()) {}

  /// Broadcasts: extra leading positions are ignored, as are those along an extent of 1.
  double operator()(const Index& index) const;

 private:
  Shape shape_;
  std::vector<double> values_;
};

/// An f64 tensor with element(index) at each index.
Tensor tabulate(const Shape& shape, const std::function<double(const Index&)>& element);

/// The sum of term(index) over all the indices of a shape.
double sum_over(const Shape& shape, const std::function<double(const Index&)>& term);

/// Standard normal f64 values, the same for the same seed.
Tensor random_f64(const Shape& shape, std::uint64_t seed);

/// An i32 vector.
Tensor indices(const std::vector<std::int32_t>& values);

}  // namespace polyad::testing
