#include "backend/linalg.hpp"

#include <algorithm>
#include <cmath>

#include "backend/solvers/solvers.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

bool all_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

void check_finite(const char* name, std::span<const double> values) {
  if (!all_finite(values)) throw Error(join_text(name, ": the matrix is not finite"));
}

}  // namespace

double inner_product(std::span<const double> a, std::span<const double> b) {
  return chosen_solvers().inner_product(a, b);
}

void add_multiple(std::span<double> sum, double factor, std::span<const double> term) {
  chosen_solvers().add_multiple(sum, factor, term);
}

bool cholesky(std::span<double> matrix, Index size) {
  if (size == 0) return true;
  if (!all_finite(matrix)) return false;
  const bool is_definite = chosen_solvers().cholesky(matrix, size);
  for (Index row = 0; row < size; ++row) {
    std::fill_n(matrix.begin() + row * size + row + 1, size - row - 1, 0.0);
  }
  return is_definite;
}

void invert_lower(std::span<double> matrix, Index size) {
  check_finite("invert_lower", matrix);
  if (size > 0) chosen_solvers().invert_lower(matrix, size);
}

Eigensystem symmetric_eigen(std::span<const double> matrix, Index size) {
  check_finite("symmetric_eigen", matrix);
  return size > 0 ? chosen_solvers().symmetric_eigen(matrix, size) : Eigensystem{};
}

Svd thin_svd(std::span<const double> matrix, Index rows, Index columns) {
  check_finite("thin_svd", matrix);
  return rows > 0 && columns > 0 ? chosen_solvers().thin_svd(matrix, rows, columns) : Svd{};
}

}  // namespace polyad
