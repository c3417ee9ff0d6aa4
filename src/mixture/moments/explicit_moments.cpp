// Moment tensors written out in full, from the engine's ordinary ops. They take n^order elements,
// and share no code with the implicit objective, so the tests compare the two.
#include "polyad/moments.hpp"
#include "polyad/ops.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

Tensor entry(const Tensor& stack, std::int64_t index) {
  const Shape& shape = stack.shape();
  return reshape(slice(stack, 0, index, index + 1),
                 Shape(std::span(shape.begin() + 1, shape.end())));
}

}  // namespace

Tensor outer(const Tensor& a, const Tensor& b) {
  Shape shape = a.shape();
  for (const std::int64_t extent : b.shape()) shape.push_back(extent);
  return reshape(reshape(a, {a.size(), 1}) * reshape(b, {1, b.size()}), shape);
}

Tensor outer_power(const Tensor& x, int power) {
  require(power >= 0, "outer_power: the power must not be negative, and is ", power);
  Tensor result = ones({}, x.dtype());
  for (int i = 0; i < power; ++i) result = outer(result, x);
  return result;
}

// Once the first axes are symmetric, swapping the next one into each place covers every order.
Tensor symmetrize(const Tensor& x) {
  Tensor result = x;
  for (int axis = 1; axis < x.rank(); ++axis) {
    require(x.shape()[axis] == x.shape()[0], "symmetrize: the extents of ", x.shape(), " differ");
    Tensor total = result;
    for (int other = 0; other < axis; ++other) total = total + transpose(result, other, axis);
    result = total / (axis + 1);
  }
  return result;
}

Tensor inner(const Tensor& a, const Tensor& b) {
  require(a.shape() == b.shape(), "inner: the shapes ", a.shape(), " and ", b.shape(), " differ");
  return sum(a * b);
}

// sum_k d! / ((d - 2k)! k! 2^k) sym(mean^(d - 2k) covariance^k)
Tensor gaussian_moment(const Tensor& mean, const Tensor& covariance, int order) {
  require(mean.rank() == 1 && covariance.shape() == Shape{mean.size(), mean.size()},
          "gaussian_moment: mean ", mean.shape(), " and covariance ", covariance.shape(),
          " must be [n] and [n, n]");
  Tensor total = outer_power(mean, order);
  double pairings = 1;
  for (int k = 1; 2 * k <= order; ++k) {
    pairings *= (order - 2 * k + 2) * (order - 2 * k + 1) / (2.0 * k);
    total = total + pairings * outer(outer_power(mean, order - 2 * k), outer_power(covariance, k));
  }
  return symmetrize(total);
}

Tensor mixture_moment(const MixtureParameters& mixture, int order) {
  const auto& [weights, means, covariances] = mixture;
  require(means.rank() == 2 && means.size() > 0 && weights.shape() == Shape{means.shape()[0]},
          "mixture_moment: weights ", weights.shape(), " and means ", means.shape(),
          " must be [k] and [k, n]");
  const Tensor identity = eye(means.shape()[1], means.dtype());
  Tensor total = zeros({}, means.dtype());
  for (std::int64_t j = 0; j < weights.size(); ++j) {
    Tensor covariance = covariances.defined() ? entry(covariances, j) : zeros({}, means.dtype());
    if (covariance.rank() < 2) covariance = covariance * identity;
    total = total + entry(weights, j) * gaussian_moment(entry(means, j), covariance, order);
  }
  return total;
}

Tensor empirical_moment(const Tensor& rows, int order) {
  require(rows.rank() == 2 && rows.size() > 0, "empirical_moment: the rows ", rows.shape(),
          " must be [count, n], and not empty");
  Tensor total = zeros({}, rows.dtype());
  for (std::int64_t row = 0; row < rows.shape()[0]; ++row) {
    total = total + outer_power(entry(rows, row), order);
  }
  return total / static_cast<double>(rows.shape()[0]);
}

}  // namespace polyad
