// Products of lines on a device, and the sums over the rows that all its mixture kernels end in.
#include <algorithm>

#include "backend/backend.hpp"
#include "backend/cuda/kernels/mixture/kernels.hpp"

namespace polyad::POLYAD_INSTANCE {
namespace {

// Below this size, GEMM's tiles would be mostly padding.
constexpr Index most_direct_products = 64;

struct AddToTotals {
  Totals totals;
  POLYAD_KERNEL void operator()(Index i, const Values<double>& sum) const {
    const Index row = i / totals.columns;
    const Index column = i % totals.columns;
    if (row < totals.rows) {
      totals.matrix[row * totals.stride + column] += sum.at[0];
    } else {
      totals.last[column] += sum.at[0];
    }
  }
};

// Adapts term(outer, position, inner), which gives a number, to reduce_terms().
template <class Term>
struct WideTerm {
  Term term;
  POLYAD_KERNEL Values<double> operator()(Index outer, Index position, Index inner) const {
    return {term(outer, position, inner)};
  }
};

template <class Term>
void add_terms(const Axis& axis, const Term& term, const Totals& totals) {
  reduce_terms<double>(Reducer::sum, axis, WideTerm<Term>{term}, AddToTotals{totals});
}

template <class T>
void add_products_directly(LineView<const T> left, LineView<const T> right, const Totals& totals) {
  const auto term = [=] POLYAD_KERNEL(Index pair, Index row, Index /*inner*/) -> double {
    return static_cast<double>(left(pair / right.count, row)) * right(pair % right.count, row);
  };
  add_terms({left.count * right.count, left.width, 1}, term, totals);
}

// factors [components, columns], x [columns, width] -> out [components, width]
template <class T>
void combine(const T* factors, Lines<const T> x, Lines<T> out) {
  const MatrixView a{factors, x.count};
  const MatrixView b{x.data, x.width};
  device_backend().gemm(Gemm{dtype_for<T>, out.count, x.width, x.count, a, b, out.data, out.width});
}

// left [components, width], right [columns, width] -> sums [components, columns]
template <class T>
void correlate(Lines<const T> left, Lines<const T> right, double* sums) {
  add_products(left, right, {sums, left.count, right.count});
}

// x [columns, width] -> out [columns, width]
template <class T>
void square(Lines<const T> lines, T* result) {
  const DeviceArray<const T> x = lines.data;
  const DeviceArray<T> out = result;
  launch(lines.count * lines.width, [=] POLYAD_KERNEL(Index i) {
    const T value = x[i];
    out[i] = value * value;
  });
}

// weights [width], x [columns, width] -> out [columns, width]
template <class T>
void weigh(const T* row_weights, Lines<const T> lines, T* result) {
  const DeviceArray<const T> weights = row_weights;
  const LineView<const T> x = lines;
  const LineView<T> out({result, x.count, x.width});
  for_each_entry(x.count, x.width,
                 [=] POLYAD_KERNEL(Index c, Index row) { out(c, row) = weights[row] * x(c, row); });
}

}  // namespace

template <class T>
void add_along(Axis axis, DeviceArray<const T> values, const Totals& totals) {
  const auto term = [=] POLYAD_KERNEL(Index outer, Index position, Index inner) -> double {
    return values[(outer * axis.length + position) * axis.inner + inner];
  };
  add_terms(axis, term, totals);
}

// Each run of rows gets its own product. That gives a GPU enough to do at once although the result
// is small, and f32 sums no more rows than it does on the CPU, unless both factors have many lines.
template <class T>
void add_products(Lines<const T> left, Lines<const T> right, const Totals& totals) {
  const Index size = left.count * right.count;
  if (size <= most_direct_products) return add_products_directly<T>(left, right, totals);
  const Index width = left.width;
  const Index run = longest_line * divide_up(2 * std::min(left.count, right.count), longest_line);
  const Scratch<T> products(divide_up(width, run) * size);
  const auto multiply = [&](Index first, Index count, Index depth) {
    const MatrixView a{left.data + first * run, width};
    const MatrixView b{right.data + first * run, width, true};
    const Gemm product{
        dtype_for<T>, left.count, right.count, depth, a, b, products.data() + first * size,
        right.count};
    device_backend().gemm(product, Batch{count, run, run, size});
  };
  if (width >= run) multiply(0, width / run, run);
  if (width % run > 0) multiply(width / run, 1, width % run);
  add_along<T>({1, divide_up(width, run), size}, products.data(), totals);
}

template void add_along(Axis, DeviceArray<const float>, const Totals&);
template void add_products(Lines<const float>, Lines<const float>, const Totals&);
template void add_along(Axis, DeviceArray<const double>, const Totals&);
template void add_products(Lines<const double>, Lines<const double>, const Totals&);

template <class T>
ProductKernels<T> device_product_kernels() {
  return {combine<T>, correlate<T>, square<T>, weigh<T>};
}

template ProductKernels<float> device_product_kernels();
template ProductKernels<double> device_product_kernels();

}  // namespace polyad::POLYAD_INSTANCE
