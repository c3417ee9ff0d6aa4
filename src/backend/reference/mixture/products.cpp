// Products of lines, as plain loops.
#include "backend/cpu/dispatch.hpp"
#include "backend/mixture_kernels.hpp"
#include "backend/reference/mixture/at.hpp"

namespace polyad {

POLYAD_DECLARE_PER_ISA(const ProductKernels<float>& product_kernels_for(float));
POLYAD_DECLARE_PER_ISA(const ProductKernels<double>& product_kernels_for(double));

namespace {

// factors [components, columns], x [columns, width] -> out [components, width]
template <class T>
void combine(const T* factors, Lines<const T> x, Lines<T> out) {
  for (Index j = 0; j < out.count; ++j) {
    for (Index row = 0; row < x.width; ++row) {
      T total = 0;
      for (Index c = 0; c < x.count; ++c) total += factors[j * x.count + c] * at(x, c, row);
      at(out, j, row) = total;
    }
  }
}

// left [components, width], right [columns, width] -> sums [components, columns]
template <class T>
void correlate(Lines<const T> left, Lines<const T> right, double* sums) {
  for (Index j = 0; j < left.count; ++j) {
    for (Index c = 0; c < right.count; ++c) {
      for (Index row = 0; row < left.width; ++row) {
        sums[j * right.count + c] += at(left, j, row) * at(right, c, row);
      }
    }
  }
}

// x [columns, width] -> out [columns, width]
template <class T>
void square(Lines<const T> x, T* out) {
  for (Index i = 0; i < x.count * x.width; ++i) out[i] = x.data[i] * x.data[i];
}

// weights [width], x [columns, width] -> out [columns, width]
template <class T>
void weigh(const T* weights, Lines<const T> x, T* out) {
  for (Index i = 0; i < x.count * x.width; ++i) out[i] = weights[i % x.width] * x.data[i];
}

}  // namespace

template <class T>
const ProductKernels<T>& product_kernels() {
  static constexpr ProductKernels<T> plain{combine<T>, correlate<T>, square<T>, weigh<T>};
  return POLYAD_FOR_ACTIVE_ISA(product_kernels_for(T{}), plain);
}

template const ProductKernels<float>& product_kernels();
template const ProductKernels<double>& product_kernels();

}  // namespace polyad
