#include "mixture/family/factors.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "backend/linalg.hpp"

namespace polyad::mixture {
namespace {

// F inverse(D) [rank, columns]
Matrix over_diagonal(const Component& component) {
  Matrix result = component.loadings;
  for (Index i = 0; i < result.rows(); ++i) {
    for (Index c = 0; c < result.columns(); ++c) result(i, c) /= component.variance(c);
  }
  return result;
}

// F inverse(D) F' [rank, rank]
Matrix gram_of(const Component& component, const Matrix& scaled) {
  Matrix gram = product(scaled, transposed(component.loadings));
  make_symmetric(gram.values(), gram.rows());
  return gram;
}

Eigensystem principal_factors(const Component& component) {
  const Matrix gram = gram_of(component, over_diagonal(component));
  return symmetric_eigen(gram.values(), gram.rows());
}

Matrix plus_identity(Matrix matrix) {
  for (Index i = 0; i < matrix.rows(); ++i) matrix(i, i) += 1;
  return matrix;
}

}  // namespace

Woodbury::Woodbury(const Component& component) {
  const Matrix scaled = over_diagonal(component);
  inner = plus_identity(gram_of(component, scaled));
  whitening = inverse_root(inner);
  projection = product(whitening, scaled);
  for (Index i = 0; i < inner.rows(); ++i) log_determinant -= 2 * std::log(whitening(i, i));
}

// A row's factors have the expected value z = inverse(L') B (x - mean). Plain EM regresses the rows
// on z, and takes very many steps to find the loadings' length. Whitening z by its own second
// moment finds it at once (Liu, Rubin and Wu 1998).
void refit_factors(Component& next, const Component& old, Matrix cross) {
  const Woodbury before(old);
  add_outer(cross, -1, times_vector(before.projection, next.mean), next.mean);  // Now B S.
  const Matrix inner = plus_identity(product(cross, transposed(before.projection)));
  Matrix moment = product(transposed(before.whitening), product(inner, before.whitening));
  make_symmetric(moment.values(), moment.rows());
  next.loadings =
      product(product(inverse_root(std::move(moment)), transposed(before.whitening)), cross);
  for (Index i = 0; i < next.loadings.rows(); ++i) {
    for (Index c = 0; c < next.loadings.columns(); ++c) {
      next.variance(c) -= next.loadings(i, c) * next.loadings(i, c);
    }
  }
}

Values factor_strengths(const Component& component) { return principal_factors(component).values; }

void keep_factors(Component& component, Index rank) {
  const Index all = component.loadings.rows();
  const Matrix turned =
      product(Matrix(all, all, principal_factors(component).vectors), component.loadings);
  for (Index i = rank; i < all; ++i) {
    for (Index c = 0; c < turned.columns(); ++c)
      component.variance(c) += turned(i, c) * turned(i, c);
  }
  component.loadings = Matrix(rank, turned.columns(), turned.values());
}

Gaussians with_rank(Gaussians model, Index rank, Rng& rng) {
  const Index size = model.dimensions();
  for (Component& component : model.components) {
    const Index old = component.loadings.rows();
    if (rank < old) keep_factors(component, rank);
    if (rank <= old) continue;
    Matrix loadings(rank, size);
    std::ranges::copy(component.loadings.values(), loadings.values().begin());
    for (Index i = old * size; i < rank * size; ++i) {
      loadings.values()[i] =
          rng.normal() * std::sqrt(component.variance(i % size) / static_cast<double>(size));
    }
    component.loadings = std::move(loadings);
  }
  return model;
}

// Without a factor of strength s, each of n diagonal entries would grow by about s / n of itself.
// So the factor is worth (n log(1 + s / n) - log(1 + s)) / 2 nats a row.
Index rank_by_bic(const Gaussians& model, double rows) {
  const auto size = static_cast<double>(model.dimensions());
  Values gains(model.rank());
  for (const Component& component : model.components) {
    const Values strengths = factor_strengths(component);
    for (Index i = 0; i < model.rank(); ++i) {
      const double strength = std::max(strengths[i], 0.0);
      gains[i] += component.weight * (size * std::log1p(strength / size) - std::log1p(strength));
    }
  }
  Index rank = model.rank();
  const auto price = [&] {
    return static_cast<double>(model.count() * (model.dimensions() - rank + 1)) * std::log(rows);
  };
  while (rank > 1 && gains[rank - 1] * rows < price()) --rank;
  return rank;
}

Matrix whole_covariance(const Component& component) {
  Matrix result = product(transposed(component.loadings), component.loadings);
  for (Index c = 0; c < result.rows(); ++c) result(c, c) += component.variance(c);
  return result;
}

}  // namespace polyad::mixture
