#include "support/tensors.hpp"

#include <cmath>
#include <cstring>

#include "polyad/require.hpp"

namespace polyad::testing {

double relative_error(const std::vector<double>& actual, const std::vector<double>& expected) {
  if (actual.size() != expected.size()) {
    throw std::logic_error(join_text("expected ", expected.size(), " values, not ", actual.size()));
  }
  double error = 0;
  double norm = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    error += (actual[i] - expected[i]) * (actual[i] - expected[i]);
    norm += expected[i] * expected[i];
  }
  return std::sqrt(norm == 0 ? error : error / norm);
}

double relative_error(const Tensor& actual, const Tensor& expected) {
  if (actual.shape() != expected.shape()) {
    throw std::logic_error(join_text("expected ", expected.shape(), ", not ", actual.shape()));
  }
  return relative_error(actual.to_vector(), expected.to_vector());
}

bool identical(const Tensor& first, const Tensor& second) {
  if (first.shape() != second.shape() || first.dtype() != second.dtype()) return false;
  const std::vector<double> left = first.to_vector();
  const std::vector<double> right = second.to_vector();
  return left.empty() || std::memcmp(left.data(), right.data(), left.size() * sizeof(double)) == 0;
}

}  // namespace polyad::testing
