// The singular value decomposition by Jacobi's one-sided method. Pairs of rows of A are rotated
// until all are orthogonal. With J for the product of the rotations, J A = diag(lengths) Q, where
// the rows of Q are orthonormal. So A = J' diag(lengths) Q, and the lengths are the singular
// values.
#include <algorithm>
#include <cmath>
#include <limits>

#include "backend/row_kernels.hpp"
#include "backend/solvers/solvers.hpp"
#include "polyad/error.hpp"

namespace polyad {
namespace {

constexpr double epsilon = std::numeric_limits<double>::epsilon();
// The matrix is scaled so that its largest entry is about 1. A row of this squared length is then
// only rounding error.
constexpr double negligible_square = epsilon * epsilon / 4;

// A [count, length] matrix.
struct Rows {
  Index count;
  Index length;
  std::vector<double> values = std::vector<double>(count * length);

  double* operator[](Index row) { return values.data() + row * length; }
  double dot(Index a, Index b) { return row_kernels().dot(length, (*this)[a], (*this)[b]); }
  void scale(Index row, double factor) {
    for (double& value : std::span((*this)[row], length)) value *= factor;
  }
};

std::vector<double> transposed(std::span<const double> matrix, Index rows, Index columns) {
  std::vector<double> result(matrix.size());
  for (Index row = 0; row < rows; ++row) {
    for (Index c = 0; c < columns; ++c) result[c * rows + row] = matrix[row * columns + c];
  }
  return result;
}

// Rotates each pair of rows so that the two are orthogonal, and does the same to `rotations`.
// Returns false if all were orthogonal already.
bool sweep(Rows& rows, Rows& rotations) {
  const double tolerance = 2 * epsilon * std::sqrt(static_cast<double>(rows.length));
  bool has_rotated = false;
  for (Index a = 0; a < rows.count; ++a) {
    for (Index b = a + 1; b < rows.count; ++b) {
      const double first = rows.dot(a, a), second = rows.dot(b, b), overlap = rows.dot(a, b);
      if (std::min(first, second) <= negligible_square) continue;
      if (std::abs(overlap) <= tolerance * std::sqrt(first * second)) continue;
      const double ratio = (first - second) / (2 * overlap);
      const double tangent = 1 / (ratio + std::copysign(std::sqrt(1 + ratio * ratio), ratio));
      const double cosine = 1 / std::sqrt(1 + tangent * tangent);
      for (Rows* each : {&rows, &rotations}) {
        row_kernels().rotate(each->length, (*each)[a], (*each)[b], cosine, cosine * tangent);
      }
      has_rotated = true;
    }
  }
  return has_rotated;
}

// A row of length zero has no direction, so this gives it any that is orthogonal to the rows above.
// It applies Gram-Schmidt to the coordinate axis that lies least in their span.
void complete_basis(Rows& rows, Index row) {
  std::vector<double> covered(rows.length);
  for (Index above = 0; above < row; ++above) {
    for (Index c = 0; c < rows.length; ++c) covered[c] += rows[above][c] * rows[above][c];
  }
  std::fill_n(rows[row], rows.length, 0.0);
  rows[row][std::ranges::min_element(covered) - covered.begin()] = 1;
  for (int round = 0; round < 2; ++round) {  // The second removes the first one's rounding.
    for (Index above = 0; above < row; ++above) {
      row_kernels().add_multiple(rows.length, rows[row], -rows.dot(row, above), rows[above]);
    }
  }
  rows.scale(row, 1 / std::sqrt(rows.dot(row, row)));
}

// Reads the decomposition off the orthogonal rows, largest first. `exponent` undoes their scaling.
Svd sorted_result(Rows& rows, Rows& rotations, int exponent) {
  std::vector<double> squares(rows.count), values;
  for (Index i = 0; i < rows.count; ++i) squares[i] = rows.dot(i, i);
  Rows left{rows.count, rows.count}, right{rows.count, rows.length};
  for (Index place = 0; const Index i : builtin::descending_order(squares)) {
    values.push_back(std::ldexp(std::sqrt(squares[i]), exponent));
    for (Index row = 0; row < rows.count; ++row) left[row][place] = rotations[i][row];
    if (squares[i] > negligible_square) {
      std::copy_n(rows[i], rows.length, right[place]);
      right.scale(place, 1 / std::sqrt(squares[i]));
    } else {
      complete_basis(right, place);
    }
    ++place;
  }
  return {std::move(left.values), std::move(values), std::move(right.values)};
}

// The decomposition of a matrix with no more rows than columns.
Svd wide_svd(Rows rows) {
  const int exponent = builtin::scale_to_one(rows.values);
  Rows rotations{rows.count, rows.count};
  for (Index i = 0; i < rows.count; ++i) rotations[i][i] = 1;
  for (int sweeps = 0; sweep(rows, rotations); ++sweeps) {
    if (sweeps == 100) throw Error("thin_svd: the iteration did not converge");
  }
  return sorted_result(rows, rotations, exponent);
}

}  // namespace

Svd builtin::thin_svd(std::span<const double> matrix, Index rows, Index columns) {
  if (rows <= columns) return wide_svd({rows, columns, {matrix.begin(), matrix.end()}});
  const Svd flipped = wide_svd({columns, rows, transposed(matrix, rows, columns)});
  return {transposed(flipped.right, columns, rows), flipped.values,
          transposed(flipped.left, columns, columns)};
}

}  // namespace polyad
