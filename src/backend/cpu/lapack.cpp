// LAPACK is column-major, so it sees the transpose of each matrix here.
#include <cblas.h>

#include <algorithm>
#include <cstddef>

#include "backend/cpu/blas_buffers.hpp"
#include "backend/solvers/solvers.hpp"
#include "polyad/require.hpp"

// Debian's OpenBLAS has no LAPACKE. Fortran passes the length of each string last.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void dpotrf_(const char* triangle, const int* size, double* matrix, const int* stride, int* info,
             std::size_t);
void dtrtri_(const char* triangle, const char* diagonal, const int* size, double* matrix,
             const int* stride, int* info, std::size_t, std::size_t);
void dsyevd_(const char* job, const char* triangle, const int* size, double* matrix,
             const int* stride, double* values, double* work, const int* work_size, int* int_work,
             const int* int_work_size, int* info, std::size_t, std::size_t);
void dgesdd_(const char* job, const int* rows, const int* columns, double* matrix,
             const int* stride, double* values, double* left, const int* left_stride, double* right,
             const int* right_stride, double* work, const int* work_size, int* int_work, int* info,
             std::size_t);
}
// NOLINTEND(readability-identifier-naming)

namespace polyad {
namespace {

constexpr int ask_for_size = -1;

void check_status(const char* name, int info) {
  if (info != 0) throw Error(join_text(name, ": LAPACK failed with status ", info));
}

// Routines on vectors take no buffer.
double lapack_inner_product(std::span<const double> a, std::span<const double> b) {
  const SerialBlas serial;
  return cblas_ddot(static_cast<blasint>(a.size()), a.data(), 1, b.data(), 1);
}

void lapack_add_multiple(std::span<double> sum, double factor, std::span<const double> term) {
  const SerialBlas serial;
  cblas_daxpy(static_cast<blasint>(sum.size()), factor, term.data(), 1, sum.data(), 1);
}

bool lapack_cholesky(std::span<double> matrix, Index size) {
  const BufferedBlas blas;
  const auto order = static_cast<int>(size);
  int info = 0;
  dpotrf_("U", &order, matrix.data(), &order, &info, 1);
  return info == 0;
}

void lapack_invert_lower(std::span<double> matrix, Index size) {
  const BufferedBlas blas;
  const auto order = static_cast<int>(size);
  int info = 0;
  dtrtri_("U", "N", &order, matrix.data(), &order, &info, 1, 1);
  check_status("invert_lower", info);
}

Eigensystem lapack_symmetric_eigen(std::span<const double> matrix, Index size) {
  const BufferedBlas blas;
  const auto order = static_cast<int>(size);
  Eigensystem result{std::vector<double>(size), {matrix.begin(), matrix.end()}};
  // LAPACK puts the smallest eigenvalue first, so it is given the negated matrix.
  for (double& entry : result.vectors) entry = -entry;
  std::vector<double> work(1);
  std::vector<int> int_work(1);
  const auto solve = [&](int work_size, int int_work_size) {
    int info = 0;
    dsyevd_("V", "U", &order, result.vectors.data(), &order, result.values.data(), work.data(),
            &work_size, int_work.data(), &int_work_size, &info, 1, 1);
    check_status("symmetric_eigen", info);
  };
  solve(ask_for_size, ask_for_size);
  work.resize(static_cast<std::size_t>(work[0]));
  int_work.resize(int_work[0]);
  solve(static_cast<int>(work.size()), static_cast<int>(int_work.size()));
  for (double& value : result.values) value = -value;
  return result;
}

Svd lapack_thin_svd(std::span<const double> matrix, Index rows, Index columns) {
  const auto count = static_cast<int>(std::min(rows, columns));
  const BufferedBlas blas;
  const auto height = static_cast<int>(columns);
  const auto width = static_cast<int>(rows);
  Svd result{std::vector<double>(rows * count), std::vector<double>(count),
             std::vector<double>(count * columns)};
  std::vector<double> copy(matrix.begin(), matrix.end());
  std::vector<double> work(1);
  std::vector<int> int_work(Index{8} * count);
  const auto solve = [&](int work_size) {
    int info = 0;
    dgesdd_("S", &height, &width, copy.data(), &height, result.values.data(), result.right.data(),
            &height, result.left.data(), &count, work.data(), &work_size, int_work.data(), &info,
            1);
    check_status("thin_svd", info);
  };
  solve(ask_for_size);
  work.resize(static_cast<std::size_t>(work[0]));
  solve(static_cast<int>(work.size()));
  return result;
}

constexpr Solvers with_lapack{lapack_inner_product, lapack_add_multiple,    lapack_cholesky,
                              lapack_invert_lower,  lapack_symmetric_eigen, lapack_thin_svd};

}  // namespace

const Solvers& chosen_solvers() { return with_lapack; }

}  // namespace polyad
