#include "plot/mixture/principal_axes.hpp"

#include <algorithm>
#include <cmath>

#include "backend/linalg.hpp"
#include "decompose/matrix.hpp"
#include "polyad/random.hpp"

namespace polyad::mixture {
namespace {

// Up to this many columns the axes are exact. Beyond it, they are the best in a subspace this wide.
constexpr Index most_basis_vectors = 48;

// The mixture's correlation matrix [columns, columns]. It may be too large to store, so it is only
// ever multiplied with vectors.
class Correlation {
 public:
  explicit Correlation(const MixtureComponents& model) : model_(model) {
    for (Index c = 0; c < model.columns(); ++c) {
      center_.push_back(model.overall_mean(c));
      deviations_.push_back(model.overall_deviation(c));
    }
  }

  const Values& center() const { return center_; }
  const Values& deviations() const { return deviations_; }

  // The mixture's covariance is the sum over j of weight_j (covariance_j + offset_j offset_j'),
  // where offset_j is the component's mean less the mixture's.
  Values times(std::span<const double> vector) const {
    const Values x = over_deviations({vector.begin(), vector.end()});
    Values result(x.size());
    for (Index j = 0; j < model_.count(); ++j) {
      const double weight = model_.shown_weight(j);
      add_scaled(result, weight, model_.covariance_times(j, x));
      Values offset(model_.mean(j).begin(), model_.mean(j).end());
      add_scaled(offset, -1, center_);
      add_scaled(result, weight * dot(offset, x), offset);
    }
    return over_deviations(std::move(result));
  }

 private:
  Values over_deviations(Values vector) const {
    for (Index c = 0; c < std::ssize(vector); ++c) vector[c] /= deviations_[c];
    return vector;
  }

  const MixtureComponents& model_;
  Values center_, deviations_;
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

// The block Lanczos method. A basis starts with `count` random vectors, and each further one is the
// correlation matrix times an earlier one. Projected onto that basis, the matrix is small, and has
// nearly the same leading eigenvectors.
PrincipalAxes principal_axes(const MixtureComponents& model, Index count) {
  const Correlation correlation(model);
  const Index size = model.columns();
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
  Matrix directions = product(Matrix(count, steps, eigen.vectors), basis);
  PrincipalAxes axes{.origin = correlation.center()};
  for (Index axis = 0; axis < count; ++axis) {
    const std::span<double> direction = directions.row(axis);
    // An eigenvector's sign is arbitrary, so each axis is made to rise with its main column.
    const double sign =
        std::copysign(1, std::ranges::max(direction, {}, [](double x) { return x * x; }));
    for (Index c = 0; c < size; ++c) direction[c] *= sign / correlation.deviations()[c];
    axes.directions.emplace_back(direction.begin(), direction.end());
    axes.fractions.push_back(eigen.values[axis] / static_cast<double>(size));
  }
  return axes;
}

}  // namespace polyad::mixture
