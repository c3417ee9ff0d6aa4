// With the other factors held, the best factor A of one mode solves the normal equations
//
//   A (the others' Gram matrices, multiplied elementwise)
//     = (x unfolded) (their Khatri-Rao product)
//
// The right side, known as the MTTKRP, is nearly all of the work. So the modes are cut into two
// groups. One pass over x sums away the second group, and its small result serves every mode of the
// first. A second pass does the reverse. A sweep thus reads x twice, however many modes it has.
#include "decompose/als.hpp"

#include <algorithm>
#include <cmath>

#include "ops/support.hpp"

namespace polyad::decompose {
namespace {

// Of the modes [first, last), with the last varying fastest. For no mode it is one row of ones.
Matrix khatri_rao_of(const Factors& factors, int first, int last) {
  const Index rank = factors[0].columns();
  if (first == last) return {1, rank, 1.0};
  Matrix rows = factors[first];
  for (int mode = first + 1; mode < last; ++mode) {
    const Matrix& factor = factors[mode];
    Matrix longer(rows.rows() * factor.rows(), rank);
    double* out = longer.values().data();
    for (Index i = 0; i < rows.rows(); ++i) {
      for (Index j = 0; j < factor.rows(); ++j, out += rank) {
        const double *a = rows.row(i).data(), *b = factor.row(j).data();
#pragma omp simd
        for (Index r = 0; r < rank; ++r) out[r] = a[r] * b[r];
      }
    }
    rows = std::move(longer);
  }
  return rows;
}

// The first mode of the second group, chosen to keep both groups' partial results small.
int second_group(const Shape& shape) {
  int best = 1;
  const auto rows = [&](int cut) {
    return sub_shape(shape, 0, cut).size() + sub_shape(shape, cut, shape.rank()).size();
  };
  for (int cut = 2; cut < shape.rank(); ++cut) {
    if (rows(cut) < rows(best)) best = cut;
  }
  return best;
}

// partial [the cells of modes first to last, rank] -> [the extent of `mode`, rank]
Matrix mttkrp(const Matrix& partial, const Factors& factors, int first, int last, int mode) {
  if (last == first + 1) return partial;
  const Matrix before = khatri_rao_of(factors, first, mode),
               after = khatri_rao_of(factors, mode + 1, last);
  const Index rank = partial.columns();
  Matrix result(factors[mode].rows(), rank);
  const double* in = partial.values().data();
  for (Index i = 0; i < before.rows(); ++i) {
    for (Index j = 0; j < result.rows(); ++j) {
      double* const out = result.row(j).data();
      for (Index k = 0; k < after.rows(); ++k, in += rank) {
        const double *a = before.row(i).data(), *b = after.row(k).data();
#pragma omp simd
        for (Index r = 0; r < rank; ++r) out[r] += a[r] * b[r] * in[r];
      }
    }
  }
  return result;
}

Matrix product_of_others(const Factors& grams, int mode) {
  Matrix result(grams[0].rows(), grams[0].rows(), 1.0);
  for (int other = 0; other < std::ssize(grams); ++other) {
    if (other != mode)
      std::ranges::transform(result.values(), grams[other].values(), result.values().begin(),
                             std::multiplies{});
  }
  return result;
}

// Solves for one element at a time, which can then be held at its bound (HALS). The bound is a
// little above 0, since a column of zeros would never come back.
void solve_non_negative(Matrix& factor, const Matrix& normal, const Matrix& right) {
  constexpr int passes = 3;
  for (Index i = 0; i < factor.rows(); ++i) {
    for (Index turn = 0; turn < passes * factor.columns(); ++turn) {
      const Index r = turn % factor.columns();
      const double step = (right(i, r) - dot(factor.row(i), normal.row(r))) / normal(r, r);
      factor(i, r) = std::max(factor(i, r) + step, 1e-16);
    }
  }
}

// With more terms than the tensor needs, the equations are singular. A faint pull towards the
// present factor picks one of their solutions, and does not move the point where ALS ends.
void solve(Matrix& factor, Matrix normal, Matrix right, const CpOptions& options) {
  Values pulls(normal.rows());
  for (Index r = 0; r < normal.rows(); ++r) {
    pulls[r] = 1e-10 * normal(r, r) + 1e-100;
    normal(r, r) += options.ridge + pulls[r];
  }
  for (Index i = 0; i < factor.rows(); ++i) {
    for (Index r = 0; r < factor.columns(); ++r) right(i, r) += pulls[r] * factor(i, r);
  }
  if (options.non_negative) return solve_non_negative(factor, normal, right);
  const Matrix root = inverse_root(std::move(normal));
  factor = product(product(right, transposed(root)), root);
}

// Gives a term's columns equal lengths, which leaves the term as it is. Returns their total square.
double balance(Factors& factors, const Factors& grams) {
  const Index rank = grams[0].rows();
  Values squares(rank, 1), scales(rank);
  const auto modes = static_cast<double>(factors.size());
  double total = 0;
  for (Index r = 0; r < rank; ++r) {
    for (const Matrix& gram : grams) squares[r] *= gram(r, r);
    squares[r] = std::pow(squares[r], 1 / modes);
    total += modes * squares[r];
  }
  for (std::size_t mode = 0; mode < factors.size(); ++mode) {
    for (Index r = 0; r < rank; ++r)
      scales[r] = squares[r] > 0 ? std::sqrt(squares[r] / grams[mode](r, r)) : 1;
    for (Index i = 0; i < factors[mode].rows(); ++i)
      std::ranges::transform(factors[mode].row(i), scales, factors[mode].row(i).begin(),
                             std::multiplies{});
  }
  return total;
}

}  // namespace

Tensor cp_model(const Factors& factors) {
  Shape shape;
  for (const Matrix& factor : factors) shape.push_back(factor.rows());
  const int cut = second_group(shape);
  const Matrix left = khatri_rao_of(factors, 0, cut),
               right = khatri_rao_of(factors, cut, shape.rank());
  Tensor model = empty(shape, DType::f64);
  multiply_into(model.mutable_values<double>(), left, transposed(right));
  return model;
}

double als_sweep(const Tensor& x, double squared_norm, const CpOptions& options, Factors& factors) {
  const int modes = x.rank(), cut = second_group(x.shape());
  const Factor cells(x.values<double>(), sub_shape(x.shape(), 0, cut).size(),
                     sub_shape(x.shape(), cut, modes).size());
  Factors grams;
  for (Matrix& factor : factors) {
    // Momentum can carry a factor past its bound.
    if (options.non_negative)
      std::ranges::replace_if(
          factor.values(), [](double value) { return value < 0; }, 1e-16);
    grams.push_back(product(transposed(factor), factor));
  }
  Matrix partial, right, normal;
  for (int mode = 0; mode < modes; ++mode) {
    if (mode == 0) partial = product(cells, khatri_rao_of(factors, cut, modes));
    if (mode == cut) partial = product(transposed(cells), khatri_rao_of(factors, 0, cut));
    right = mode < cut ? mttkrp(partial, factors, 0, cut, mode)
                       : mttkrp(partial, factors, cut, modes, mode);
    normal = product_of_others(grams, mode);
    solve(factors[mode], normal, right, options);
    grams[mode] = product(transposed(factors[mode]), factors[mode]);
  }
  // |x - model|^2 = |x|^2 - 2 <x, model> + |model|^2, and the last mode's equations hold both.
  const double squared_error = squared_norm - 2 * dot(right.values(), factors.back().values()) +
                               dot(normal.values(), grams.back().values());
  return std::sqrt(std::max(squared_error, 0.0) + options.ridge * balance(factors, grams));
}

}  // namespace polyad::decompose
