#include "plot/principal_axes.hpp"

#include <algorithm>
#include <cmath>

#include "backend/linalg.hpp"
#include "polyad/random.hpp"

namespace polyad::mixture {
namespace {

// Up to this many columns the axes are exact. Beyond it, they are the best in a subspace this wide.
constexpr Index most_basis_vectors = 48;

// The correlation matrix, which is only ever applied: it would hold the square of the columns.
class Correlation {
 public:
  explicit Correlation(const Gaussians& model) : model_(model), scaling_(scaling_of(model)) {}

  const Scaling& scaling() const { return scaling_; }

  // The covariance is the weighted sum of each component's own and the square of its mean's offset.
  Values times(std::span<const double> vector) const {
    const Values x = over_deviations({vector.begin(), vector.end()});
    Values result(x.size());
    for (const Component& each : model_.components) {
      if (each.dense()) {
        add_scaled(result, each.weight, times_vector(each.covariance, x));
      } else {
        for (Index c = 0; c < std::ssize(x); ++c)
          result[c] += each.weight * each.variance(c) * x[c];
      }
      Values offset = each.mean;
      add_scaled(offset, -1, scaling_.center);
      add_scaled(result, each.weight * dot(offset, x), offset);
    }
    return over_deviations(std::move(result));
  }

 private:
  Values over_deviations(Values vector) const {
    for (Index c = 0; c < std::ssize(vector); ++c) vector[c] /= scaling_.scale[c];
    return vector;
  }

  const Gaussians& model_;
  Scaling scaling_;
};

// Makes a row a unit vector orthogonal to those above it. Fails if it lies in their span.
bool orthonormalize(Matrix& basis, Index row) {
  const std::span<double> vector = basis.row(row);
  const double length_before = std::sqrt(dot(vector, vector));
  // The second pass removes what rounding left after the first.
  for (int pass = 0; pass < 2; ++pass) {
    for (Index i = 0; i < row; ++i) add_scaled(vector, -dot(vector, basis.row(i)), basis.row(i));
  }
  const double length = std::sqrt(dot(vector, vector));
  if (length <= 1e-10 * length_before) return false;
  for (double& entry : vector) entry /= length;
  return true;
}

}  // namespace

// The block Lanczos method: the basis starts with `count` random vectors, and goes on with the
// matrix's images of earlier ones. The small matrix that it sees has nearly the same leading axes.
PrincipalAxes principal_axes(const Gaussians& model, Index count) {
  const Correlation correlation(model);
  const Index size = model.dimensions();
  const Index steps = std::min(size, most_basis_vectors);
  Matrix basis(steps, size);
  Matrix projected(steps, steps);
  Rng rng(0);
  for (Index row = 0; row < steps; ++row) {
    while (!orthonormalize(basis, row)) {
      for (double& entry : basis.row(row)) entry = rng.normal();
    }
    const Values image = correlation.times(basis.row(row));
    for (Index i = 0; i <= row; ++i)
      projected(row, i) = projected(i, row) = dot(basis.row(i), image);
    if (row + count < steps) std::ranges::copy(image, basis.row(row + count).begin());
  }
  const Eigensystem eigen = symmetric_eigen(projected.values(), steps);
  PrincipalAxes axes{
      correlation.scaling().center, product(Matrix(count, steps, eigen.vectors), basis), {}};
  for (Index axis = 0; axis < count; ++axis) {
    const std::span<double> direction = axes.directions.row(axis);
    // An eigenvector's sign is arbitrary, so each axis is made to rise with its main column.
    const double sign =
        std::copysign(1, std::ranges::max(direction, {}, [](double x) { return x * x; }));
    for (Index c = 0; c < size; ++c) direction[c] *= sign / correlation.scaling().scale[c];
    axes.shares.push_back(eigen.values[axis] / static_cast<double>(size));
  }
  return axes;
}

}  // namespace polyad::mixture
