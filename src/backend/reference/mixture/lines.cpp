// The cheap steps between the mixtures' other kernels. Every CPU runs these loops.
#include <algorithm>

#include "backend/mixture_kernels.hpp"

namespace polyad {
namespace {

template <class T>
void clear(T* values, Index count) {
  std::fill_n(values, count, T{0});
}

// addend [width] -> out [lines, width]
template <class T>
void add(const T* addend, Lines<T> out) {
  for (Index j = 0; j < out.count; ++j) {
    T* const target = out.data + j * out.width;
#pragma omp simd
    for (Index row = 0; row < out.width; ++row) target[row] += addend[row];
  }
}

// values [count] -> out [count]
template <class T>
void subtract(const T* values, Index count, T* out) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) out[i] -= values[i];
}

// weights, values [count] -> total [1]
template <class T>
void add_total(const T* weights, const T* values, Index count, double* total) {
  double sum = 0;
  for (Index row = 0; row < count; ++row) sum += static_cast<double>(weights[row]) * values[row];
  *total += sum;
}

// factors [columns], x [columns, width] -> out [columns, width]
template <class T>
void scale(const T* factors, Lines<const T> x, T* out) {
  for (Index c = 0; c < x.count; ++c) {
    const T factor = factors[c];
#pragma omp simd
    for (Index i = c * x.width; i < (c + 1) * x.width; ++i) out[i] = factor * x.data[i];
  }
}

// weights [width], x [columns, width] -> out [columns, width]
template <class T>
void add_weighed(T factor, const T* weights, Lines<const T> x, T* out) {
  for (Index start = 0; start < x.count * x.width; start += x.width) {
#pragma omp simd
    for (Index row = 0; row < x.width; ++row) {
      out[start + row] += factor * weights[row] * x.data[start + row];
    }
  }
}

// x, other [columns, width] -> out [width]
template <class T>
void dot(Lines<const T> x, const T* other, T* out) {
  clear(out, x.width);
  for (Index start = 0; start < x.count * x.width; start += x.width) {
#pragma omp simd
    for (Index row = 0; row < x.width; ++row) out[row] += x.data[start + row] * other[start + row];
  }
}

// x [columns, width] -> [rows, columns]
template <class T>
void to_rows(Lines<const T> x, Index rows, T* out) {
  for (Index row = 0; row < rows; ++row) {
    for (Index c = 0; c < x.count; ++c) out[row * x.count + c] = x.data[c * x.width + row];
  }
}

}  // namespace

template <class T>
const LineKernels<T>& line_kernels() {
  static constexpr LineKernels<T> plain{clear<T>, add<T>,         subtract<T>, add_total<T>,
                                        scale<T>, add_weighed<T>, dot<T>,      to_rows<T>};
  return plain;
}

template const LineKernels<float>& line_kernels();
template const LineKernels<double>& line_kernels();

}  // namespace polyad
