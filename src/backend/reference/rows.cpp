// The plain versions of RowKernels.
#include <cmath>

#include "backend/cpu/dispatch.hpp"
#include "backend/row_kernels.hpp"

namespace polyad {

POLYAD_DECLARE_PER_ISA(const RowKernels& fast_row_kernels());

namespace {

double dot(Index count, const double* a, const double* b) {
  double total = 0;
  for (Index i = 0; i < count; ++i) total += a[i] * b[i];
  return total;
}

void add_multiple(Index count, double* sum, double factor, const double* term) {
  for (Index i = 0; i < count; ++i) sum[i] += factor * term[i];
}

void rotate(Index count, double* a, double* b, double cosine, double sine) {
  for (Index i = 0; i < count; ++i) {
    const double first = a[i];
    a[i] = cosine * first + sine * b[i];
    b[i] = cosine * b[i] - sine * first;
  }
}

double standardize(Index count, Index columns, const double* rows, const double* centers,
                   const double* scales, double* lines, Index width) {
  double magnitude = 0;
  for (Index c = 0; c < columns; ++c) {
    for (Index row = 0; row < count; ++row) {
      lines[c * width + row] = (rows[row * columns + c] - centers[c]) * (1 / scales[c]);
      magnitude += std::abs(lines[c * width + row]);
    }
  }
  return magnitude;
}

}  // namespace

const RowKernels& row_kernels() {
  static constexpr RowKernels plain{dot, add_multiple, rotate, standardize};
  return POLYAD_FOR_ACTIVE_ISA(fast_row_kernels(), plain);
}

}  // namespace polyad
