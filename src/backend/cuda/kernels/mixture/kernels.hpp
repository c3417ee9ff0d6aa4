// What the mixtures' kernels on a device have in common. Neighbouring threads take neighbouring
// rows of a line, products go to GEMM, and every sum over the rows ends in f64.
#pragma once

#include "backend/cuda/kernels/reduction.hpp"
#include "backend/mixture_kernels.hpp"

namespace polyad::POLYAD_INSTANCE {

/// Lines, as a kernel's body sees them.
template <class T>
struct LineView {
  LineView(Lines<T> lines) : values(lines.data), count(lines.count), width(lines.width) {}
  POLYAD_KERNEL decltype(auto) operator()(Index line, Index row) const {
    return values[line * width + row];
  }
  DeviceArray<T> values;
  Index count;
  Index width;
};

/// Launches body(line, row) for each entry of an array [lines, width].
template <class Body>
void for_each_entry(Index lines, Index width, Body body) {
  const Divisor length = width;
  launch(lines * width, [=] POLYAD_KERNEL(Index i) {
    const auto [line, row] = length.divide(i);
    body(line, row);
  });
}

/// A matrix [rows, columns] that sums are added to. If `last` [columns] is given, the sums have one
/// more row, which goes there.
struct Totals {
  DeviceArray<double> matrix;
  Index rows;
  Index columns = 1;
  Index stride = columns;
  DeviceArray<double> last = {};

  Index size() const { return (rows + (last.is_null() ? 0 : 1)) * columns; }
};

/// values [outer, length, inner] -> totals [outer, inner]
template <class T>
void add_along(Axis axis, DeviceArray<const T> values, const Totals& totals);
/// Adds the dot product of each left line with each right one.
/// left [m, width], right [n, width] -> totals [m, n]
template <class T>
void add_products(Lines<const T> left, Lines<const T> right, const Totals& totals);

/// Each file's table.
template <class T>
EmKernels<T> device_em_kernels();
template <class T>
MomentKernels<T> device_moment_kernels();
template <class T>
ProductKernels<T> device_product_kernels();

}  // namespace polyad::POLYAD_INSTANCE
