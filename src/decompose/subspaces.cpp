#include "decompose/subspaces.hpp"

#include <algorithm>
#include <cmath>

#include "backend/linalg.hpp"
#include "ops/support.hpp"

namespace polyad::decompose {
namespace {

// The matrix whose columns are the fibres along a mode. Only a middle mode needs a copy.
class Unfolding {
 public:
  Unfolding(const Tensor& x, int mode)
      : around_(around_axis(x.shape(), mode)),
        values_(around_.outer == 1 || around_.inner == 1
                    ? x
                    : transpose(reshape(x, {around_.outer, around_.length, around_.inner}), 0, 1)) {
  }

  Index fibres() const { return around_.outer * around_.inner; }
  Factor matrix() const {
    if (around_.inner > 1) return {values_.values<double>(), around_.length, fibres()};
    return transposed({values_.values<double>(), fibres(), around_.length});
  }
  Matrix gram() const { return product(matrix(), transposed(matrix())); }

 private:
  Axis around_;
  Tensor values_;
};

Matrix leading_eigenvectors(const Matrix& gram, Index count) {
  const Index size = gram.rows();
  const Eigensystem found = symmetric_eigen(gram.values(), size);
  Matrix basis(size, count);
  for (Index i = 0; i < basis.size(); ++i) basis(i % size, i / size) = found.vectors[i];
  return basis;
}

bool is_near_identity(const Matrix& gram, double tolerance) {
  for (Index i = 0; i < gram.rows(); ++i) {
    for (Index j = 0; j <= i; ++j) {
      if (!(std::abs(gram(i, j) - (i == j ? 1 : 0)) <= tolerance)) return false;
    }
  }
  return true;
}

void refine(const Unfolding& unfolding, Matrix& basis) {
  const Matrix coordinates = product(transposed(unfolding.matrix()), basis);
  Matrix turned = product(unfolding.matrix(), coordinates);
  // A trace of the old basis keeps the columns independent where the fibres span too little.
  const double captured = dot(coordinates.values(), coordinates.values());
  add_scaled(turned.values(), captured > 0 ? 1e-14 * captured : 1, basis.values());
  basis = std::move(turned);
  orthonormalize(basis);
}

// Beside a long mode, a few steps of subspace iteration cost far less than all the singular
// vectors.
Matrix rough_basis(const Tensor& x, int mode, Index rank, Rng& rng) {
  constexpr int steps = 3;
  const Index extent = x.shape()[mode];
  if (extent <= std::max<Index>(4 * steps * rank, short_mode) && extent * extent <= x.size())
    return singular_vectors(x, mode, rank);
  const Unfolding unfolding(x, mode);
  Matrix basis = to_matrix(randn({extent, rank}, rng, DType::f64));
  for (int step = 0; step < steps; ++step) refine(unfolding, basis);
  return basis;
}

}  // namespace

Tensor multiply_mode(const Tensor& x, Factor matrix, int mode) {
  if (matrix.values.empty()) return x;
  const auto [outer, length, inner] = around_axis(x.shape(), mode);
  const Index extent = matrix.columns();
  Tensor y = empty(with_extent(x.shape(), mode, extent), DType::f64);
  if (inner == 1) {
    backend().gemm(
        {DType::f64, outer, extent, length, {raw(x), length}, matrix.view(), raw(y), extent});
  } else {
    backend().gemm({DType::f64,
                    extent,
                    inner,
                    length,
                    transposed(matrix).view(),
                    {raw(x), inner},
                    raw(y),
                    inner},
                   {outer, 0, length * inner, extent * inner});
  }
  return y;
}

// With B' B = L L', the columns of B inverse(L)' are orthonormal. Rounding spoils that unless they
// were nearly so already, and so it is repeated.
void orthonormalize(Matrix& basis) {
  for (int pass = 0; pass < 6; ++pass) {
    const Matrix gram = product(transposed(basis), basis);
    if (is_near_identity(gram, 1e-13)) return;
    basis = product(basis, transposed(inverse_root(gram)));
    if (is_near_identity(gram, 0.5 / static_cast<double>(gram.rows()))) return;
  }
}

Matrix singular_vectors(const Tensor& x, int mode, Index rank) {
  const Unfolding unfolding(x, mode);
  const Index extent = x.shape()[mode];
  if (extent <= unfolding.fibres()) return leading_eigenvectors(unfolding.gram(), rank);
  // With fewer fibres than the rank, columns of zeros make the SVD complete the basis.
  const Index width = std::max(unfolding.fibres(), rank);
  const Tensor fibres = pad(unfold(x, mode), 1, 0, width - unfolding.fibres());
  const Svd found = thin_svd(fibres.values<double>(), extent, width);
  Matrix basis(extent, rank);
  for (Index i = 0; i < extent; ++i)
    std::copy_n(&found.left[i * width], rank, basis.row(i).begin());
  return basis;
}

Matrix shared_directions(const Tensor& x, int mode, Index count) {
  Matrix gram = Unfolding(x, mode).gram();
  for (Index i = 0; i < gram.rows(); ++i) gram(i, i) = 0;
  return leading_eigenvectors(gram, count);
}

void refine_basis(const Tensor& x, int mode, Matrix& basis) { refine(Unfolding(x, mode), basis); }

Compressed truncate_modes(const Tensor& x, const Shape& ranks, Rng& rng) {
  Compressed result{x, Factors(x.rank())};
  for (int mode = 0; mode < x.rank(); ++mode) {
    if (ranks[mode] == x.shape()[mode]) continue;
    result.bases[mode] = rough_basis(result.core, mode, ranks[mode], rng);
    result.core = multiply_mode(result.core, result.bases[mode], mode);
  }
  return result;
}

}  // namespace polyad::decompose
