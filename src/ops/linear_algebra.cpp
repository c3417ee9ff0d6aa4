// Factorisations of a matrix, with their gradients. They run on the host in f64, through
// backend/linalg.hpp. Below, ' is the transpose and d the gradient of the loss.
#include <algorithm>
#include <cmath>
#include <limits>

#include "backend/linalg.hpp"
#include "ops/support.hpp"
#include "polyad/linalg.hpp"

namespace polyad {
namespace {

using Values = std::vector<double>;

Values matrix_values(const char* op, const Tensor& a) {
  require_real(op, {a});
  require(a.rank() == 2 && a.size() > 0, op, ": needs a matrix, not shape ", a.shape());
  Values values = a.to_vector();
  require(std::ranges::all_of(values, [](double value) { return std::isfinite(value); }), op,
          ": the matrix has a value that is not finite");
  return values;
}

// The two triangles are averaged, as rounding often leaves them a little apart.
Values symmetric_values(const char* op, const Tensor& a) {
  Values values = matrix_values(op, a);
  const Index size = a.shape()[0];
  require(a.shape()[1] == size, op, ": needs a square matrix, not shape ", a.shape());
  const double largest =
      std::abs(std::ranges::max(values, {}, [](double x) { return std::abs(x); }));
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < i; ++j) {
      double &below = values[i * size + j], &above = values[j * size + i];
      const double scale =
          std::sqrt(std::abs(values[i * size + i])) * std::sqrt(std::abs(values[j * size + j])) +
          std::abs(below);
      require(std::abs(below - above) <= 1e-3 * scale + 1e-6 * largest, op,
              ": the matrix is not symmetric. It has ", below, " at [", i, ", ", j, "] and ", above,
              " at [", j, ", ", i, "]");
      below = above = below / 2 + above / 2;
    }
  }
  return values;
}

Tensor like(const Tensor& a, const Shape& shape, const Values& values) {
  return cast(tensor(shape, values), a.dtype());
}

Tensor symmetric_part(const Tensor& a) { return (a + transpose(a)) / 2; }

// For each row, 1 or -1: the sign of its largest element. A vector's sign is otherwise arbitrary.
Tensor leading_signs(const Tensor& rows) {
  return 2 * (max(rows, 1, true) >= -min(rows, 1, true)) - 1;
}

// a / b, but 0 wherever a is. Equal eigenvalues then do no harm unless their vectors are used.
Tensor quotient(const Tensor& a, const Tensor& b) {
  return a / where(equal(a, 0) * equal(b, 0), 1, b);
}

// m[i, j] / (values[j] - values[i]), with 0 on the diagonal.
Tensor over_gaps(const Tensor& m, const Tensor& values) {
  const Tensor off_diagonal = 1 - eye(values.size(), values.dtype());
  return quotient(m * off_diagonal, values - reshape(values, {-1, 1}) + (1 - off_diagonal));
}

double epsilon_of(DType dtype) {
  return dtype == DType::f32 ? std::numeric_limits<float>::epsilon()
                             : std::numeric_limits<double>::epsilon();
}

// Where two values are equal, the vectors jump, and the gradient's formula cannot be
// differentiated.
bool has_ties(const Values& descending, DType dtype) {
  const double rounding =
      100 * epsilon_of(dtype) * std::max(descending.front(), -descending.back());
  return std::ranges::adjacent_find(
             descending, [&](double a, double b) { return a - b <= rounding; }) != descending.end();
}

// An op has one result. So the factors are rows of one matrix, which is then cut up: first u, then
// one row of singular values, then v.
SingularValueDecomposition svd_parts(const Tensor& rows, Index height) {
  return {slice(rows, 0, 0, height), reshape(slice(rows, 0, height, height + 1), {-1}),
          slice(rows, 0, height + 1)};
}

EigenDecomposition eigen_parts(const Tensor& rows) {
  return {reshape(slice(rows, 0, 0, 1), {-1}), slice(rows, 0, 1)};
}

Tensor svd_gradient(const SingularValueDecomposition& f, const SingularValueDecomposition& d) {
  const Tensor& s = f.values;
  const Tensor left = matmul(transpose(f.u), d.u), right = matmul(transpose(f.v), d.v);
  const Tensor turn =
      (left - transpose(left)) * s + reshape(s, {-1, 1}) * (right - transpose(right));
  const Tensor middle = over_gaps(turn, square(s)) + eye(s.size(), s.dtype()) * d.values;
  Tensor gradient = matmul(matmul(f.u, middle), transpose(f.v));
  // On the longer side, the vectors can also turn out of the space that they span.
  if (f.u.shape()[0] > s.size())
    gradient = gradient + matmul(quotient(d.u - matmul(f.u, left), s), transpose(f.v));
  if (f.v.shape()[0] > s.size())
    gradient = gradient + matmul(f.u, transpose(quotient(d.v - matmul(f.v, right), s)));
  return gradient;
}

Tensor inverse_of_lower(const Tensor& lower) {
  Values values = lower.to_vector();
  invert_lower(values, lower.shape()[0]);
  const Tensor inverse = like(lower, lower.shape(), values);
  return record_differentiable(
      "invert_lower", inverse, {lower},
      [inverse = Saved(inverse)](const Tensor& grad, InputGradients& inputs) {
        const Tensor turned = transpose(*inverse);
        inputs.add(0, -matmul(matmul(turned, grad), turned));
      });
}

// How many singular values are too large to come from rounding, of the elements or within the SVD.
Index rank_of(const Values& singular, Index height, DType dtype) {
  const double rounding = std::max(epsilon_of(dtype) * std::sqrt(singular.size()),
                                   epsilon_of(DType::f64) * static_cast<double>(height));
  return std::ranges::count_if(singular,
                               [&](double value) { return value > rounding * singular[0]; });
}

// Each element is rounded in proportion to its own size. So a small singular value is real if it
// comes only from the units of the columns or the rows.
Index rank_in_any_units(Tensor a, DType dtype) {
  for (const int axis : {0, 1}) {
    const Tensor scale = max(abs(a), axis, true);
    a = a / where(scale, scale, 1);
  }
  return rank_of(thin_svd(a.values<double>(), a.shape()[0], a.shape()[1]).values, a.shape()[0],
                 dtype);
}

// With p for the result, and as long as the rank stays the same:
//
//   da = -p' dp p' + (I - a p) dp' p p' + p' p dp' (I - p a)
Tensor pseudo_inverse_in_f64(const char* op, const Tensor& a, DType rounded_to) {
  const Values values = matrix_values(op, a);
  const Index height = a.shape()[0], width = a.shape()[1];
  if (height < width) return transpose(pseudo_inverse_in_f64(op, transpose(a), rounded_to));
  Svd found = thin_svd(values, height, width);
  Index rank = rank_of(found.values, height, rounded_to);
  const Index resolved = rank_of(found.values, height, DType::f64);
  if (rank < resolved) rank = std::clamp(rank_in_any_units(a.detach(), rounded_to), rank, resolved);
  for (Index i = 0; i < width; ++i) found.values[i] = i < rank ? 1 / found.values[i] : 0;
  const Tensor scaled = tensor(a.shape(), found.left) * tensor({width}, found.values);
  const Tensor result = transpose(matmul(scaled, tensor({width, width}, found.right)));
  // The products are grouped so that none is [height, height].
  return record_differentiable(
      "pseudo_inverse", result, {a},
      [a = Saved(a), p = Saved(result)](const Tensor& grad, InputGradients& inputs) {
        const Tensor pt = transpose(*p), dpt = transpose(grad);
        const Tensor second = matmul(dpt, matmul(*p, pt)), third = matmul(pt, matmul(*p, dpt));
        inputs.add(0, second - matmul(*a, matmul(*p, second)) + third -
                          matmul(third, matmul(*p, *a)) - matmul(pt, matmul(grad, pt)));
      });
}

}  // namespace

SingularValueDecomposition svd(const Tensor& a) {
  const OpScope scope("svd");
  const Values values = matrix_values("svd", a);
  const Index height = a.shape()[0], width = a.shape()[1], count = std::min(height, width);
  const Svd found = thin_svd(values, height, width);
  const Tensor ut = transpose(like(a, {height, count}, found.left));
  const Tensor signs = leading_signs(ut);
  const Tensor rows = transpose(concatenate(
      {signs * ut, like(a, {count, 1}, found.values), signs * like(a, {count, width}, found.right)},
      1));
  const auto backward = [height, rows = Saved(rows)](const Tensor& grad, InputGradients& inputs) {
    inputs.add(0, svd_gradient(svd_parts(*rows, height), svd_parts(grad, height)));
  };
  Values with_zero = found.values;
  with_zero.push_back(0);
  if (has_ties(with_zero, a.dtype()))
    return svd_parts(record("svd at repeated or zero values", rows, {a}, backward), height);
  return svd_parts(record_differentiable("svd", rows, {a}, backward), height);
}

// da = V (diag(d values) + (V' dV) / gaps) V'
EigenDecomposition symmetric_eigen(const Tensor& a) {
  const OpScope scope("symmetric_eigen");
  const Values values = symmetric_values("symmetric_eigen", a);
  const Index size = a.shape()[0];
  const Eigensystem found = symmetric_eigen(values, size);
  const Tensor vectors = like(a, a.shape(), found.vectors);
  const Tensor rows = concatenate(
      {like(a, {1, size}, found.values), transpose(leading_signs(vectors) * vectors)}, 0);
  const auto backward = [size, rows = Saved(rows)](const Tensor& grad, InputGradients& inputs) {
    const EigenDecomposition f = eigen_parts(*rows), d = eigen_parts(grad);
    const Tensor turn = matmul(transpose(f.vectors), d.vectors);
    const Tensor middle =
        over_gaps((turn - transpose(turn)) / 2, f.values) + eye(size, grad.dtype()) * d.values;
    inputs.add(0, matmul(matmul(f.vectors, middle), transpose(f.vectors)));
  };
  if (has_ties(found.values, a.dtype()))
    return eigen_parts(record("symmetric_eigen at repeated values", rows, {a}, backward));
  return eigen_parts(record_differentiable("symmetric_eigen", rows, {a}, backward));
}

// da is the symmetric part of inverse(L)' P inverse(L), where P is the lower triangle of L' dL with
// half of its diagonal.
Tensor cholesky(const Tensor& a) {
  const OpScope scope("cholesky");
  Values values = symmetric_values("cholesky", a);
  const Index size = a.shape()[0];
  require(cholesky(values, size), "cholesky: the matrix is not positive definite");
  const Tensor lower = like(a, a.shape(), values);
  return record_differentiable(
      "cholesky", lower, {a},
      [size, lower = Saved(lower)](const Tensor& grad, InputGradients& inputs) {
        const Tensor column = arange(size, grad.dtype()), row = reshape(column, {size, 1});
        const Tensor p =
            matmul(transpose(*lower), grad) * ((row > column) + 0.5 * equal(row, column));
        const Tensor inverse = inverse_of_lower(*lower);
        inputs.add(0, symmetric_part(matmul(matmul(transpose(inverse), p), inverse)));
      });
}

Tensor pseudo_inverse(const Tensor& a) {
  const OpScope scope("pseudo_inverse");
  require_real("pseudo_inverse", {a});
  return cast(pseudo_inverse_in_f64("pseudo_inverse", cast(a, DType::f64), a.dtype()), a.dtype());
}

Tensor least_squares(const Tensor& a, const Tensor& b) {
  const OpScope scope("least_squares");
  require_real("least_squares", {a, b});
  require(a.rank() == 2 && (b.rank() == 1 || b.rank() == 2) && b.shape()[0] == a.shape()[0],
          "least_squares: shapes ", a.shape(), " and ", b.shape(),
          " are not a matrix, and a vector or matrix with as many rows");
  const Tensor inverse = pseudo_inverse_in_f64("least_squares", cast(a, DType::f64), a.dtype());
  return cast(matmul(inverse, cast(b, DType::f64)), a.dtype());
}

}  // namespace polyad
