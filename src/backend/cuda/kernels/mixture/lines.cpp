// The cheap steps between the mixtures' other kernels on a device, and the table of them all.
#include "backend/backend.hpp"
#include "backend/cuda/kernels/mixture/kernels.hpp"

namespace polyad::POLYAD_INSTANCE {
namespace {

template <class T>
void clear(T* values, Index count) {
  device_backend().fill(dtype_for<T>, count, 0, values);
}

// addend [width] -> out [lines, width]
template <class T>
void add(const T* addend, Lines<T> lines) {
  const DeviceArray<const T> in = addend;
  const LineView<T> out = lines;
  for_each_entry(out.count, out.width,
                 [=] POLYAD_KERNEL(Index j, Index row) { out(j, row) += in[row]; });
}

// values [count] -> out [count]
template <class T>
void subtract(const T* values, Index count, T* result) {
  const DeviceArray<const T> in = values;
  const DeviceArray<T> out = result;
  launch(count, [=] POLYAD_KERNEL(Index i) { out[i] -= in[i]; });
}

// weights, values [count] -> total [1]
template <class T>
void add_total(const T* weights, const T* values, Index count, double* total) {
  add_products<T>({weights, 1, count}, {values, 1, count}, {total, 1});
}

// factors [columns], x [columns, width] -> out [columns, width]
template <class T>
void scale(const T* line_factors, Lines<const T> lines, T* result) {
  const DeviceArray<const T> factors = line_factors;
  const LineView<const T> x = lines;
  const LineView<T> out({result, x.count, x.width});
  for_each_entry(x.count, x.width,
                 [=] POLYAD_KERNEL(Index c, Index row) { out(c, row) = factors[c] * x(c, row); });
}

// weights [width], x [columns, width] -> out [columns, width]
template <class T>
void add_weighed(T factor, const T* row_weights, Lines<const T> lines, T* result) {
  const DeviceArray<const T> weights = row_weights;
  const LineView<const T> x = lines;
  const LineView<T> out({result, x.count, x.width});
  for_each_entry(x.count, x.width, [=] POLYAD_KERNEL(Index c, Index row) {
    out(c, row) += factor * weights[row] * x(c, row);
  });
}

// x, other [columns, width] -> out [width]
template <class T>
void dot(Lines<const T> lines, const T* other, T* result) {
  const LineView<const T> x = lines;
  const LineView<const T> y({other, x.count, x.width});
  const DeviceArray<T> out = result;
  launch(x.width, [=] POLYAD_KERNEL(Index row) {
    T total = 0;
    for (Index c = 0; c < x.count; ++c) total += x(c, row) * y(c, row);
    out[row] = total;
  });
}

// x [columns, width] -> [rows, columns]
template <class T>
void to_rows(Lines<const T> lines, Index rows, T* matrix) {
  const LineView<const T> x = lines;
  const LineView<T> out({matrix, rows, x.count});
  for_each_entry(rows, x.count, [=] POLYAD_KERNEL(Index row, Index c) { out(row, c) = x(c, row); });
}

// matrix [rows, columns] -> lines [columns + 1, width]
template <class T>
void to_lines(const T* matrix, Index rows, Lines<T> lines) {
  const LineView<const T> in({matrix, rows, lines.count - 1});
  const LineView<T> out = lines;
  for_each_entry(out.count, out.width, [=] POLYAD_KERNEL(Index c, Index row) {
    out(c, row) = row >= rows ? T{0} : c < in.width ? in(row, c) : T{1};
  });
}

template <class T>
MixtureDevice::Kernels<T> kernels() {
  return {
      device_em_kernels<T>(),
      device_moment_kernels<T>(),
      device_product_kernels<T>(),
      {clear<T>, add<T>, subtract<T>, add_total<T>, scale<T>, add_weighed<T>, dot<T>, to_rows<T>},
      to_lines<T>};
}

}  // namespace

const MixtureDevice& mixture_device() {
  static const MixtureDevice all{kernels<float>(), kernels<double>()};
  return all;
}

}  // namespace polyad::POLYAD_INSTANCE
