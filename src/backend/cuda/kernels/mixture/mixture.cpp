// The mixture kernels on a device. Neighbouring threads take neighbouring rows of a line, products
// go to GEMM, and every sum over the rows ends in f64.
#include <algorithm>
#include <cmath>

#include "backend/backend.hpp"
#include "backend/cuda/kernels/reduction.hpp"
#include "backend/mixture_kernels.hpp"

namespace polyad::POLYAD_INSTANCE {
namespace {

// Below these sizes, GEMM's tiles would be mostly padding.
constexpr Index most_direct_products = 64;
constexpr Index most_direct_columns = 16;

// Lines, as a kernel sees them.
template <class T>
struct Cells {
  Cells(Lines<T> lines) : values(lines.data), count(lines.count), width(lines.width) {}
  POLYAD_KERNEL decltype(auto) operator()(Index line, Index row) const {
    return values[line * width + row];
  }
  DeviceArray<T> values;
  Index count;
  Index width;
};

template <class Body>
void for_each_cell(Index lines, Index width, Body body) {
  launch(lines * width, [=] POLYAD_KERNEL(Index i) { body(i / width, i % width); });
}

// ---- Sums over the rows

// Where a matrix of sums is added. If there is a `last` row, the matrix has one more, which goes
// there.
struct Totals {
  DeviceArray<double> matrix;
  Index rows;
  Index columns = 1;
  Index stride = columns;
  DeviceArray<double> last = {};

  Index size() const { return (rows + (last.is_null() ? 0 : 1)) * columns; }
};

void add_to(Totals totals, DeviceArray<const double> sums) {
  launch(totals.size(), [=] POLYAD_KERNEL(Index i) {
    const Index row = i / totals.columns;
    const Index column = i % totals.columns;
    if (row < totals.rows) {
      totals.matrix[row * totals.stride + column] += sums[i];
    } else {
      totals.last[column] += sums[i];
    }
  });
}

template <class Term>
void add_terms(const Axis& axis, const Term& term, const Totals& totals) {
  const Scratch<double> sums(totals.size());
  sum_terms(axis, term, sums.data());
  add_to(totals, sums.data());
}

template <class T>
void add_along(Axis axis, DeviceArray<const T> values, const Totals& totals) {
  add_terms(axis, ElementAt<T>{axis, values}, totals);
}

template <class T>
void add_products_directly(Cells<const T> left, Cells<const T> right, const Totals& totals) {
  const auto term = [=] POLYAD_KERNEL(Index pair, Index row, Index /*inner*/) -> double {
    return static_cast<double>(left(pair / right.count, row)) * right(pair % right.count, row);
  };
  add_terms({left.count * right.count, left.width, 1}, term, totals);
}

// One product for each run of rows. That gives a GPU enough to do at once although the result is
// small, and f32 sums no more rows than it does on the CPU, unless both factors have many lines.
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

// ---- LineKernels

template <class T>
void clear(T* values, Index count) {
  device_backend().fill(dtype_for<T>, count, 0, values);
}

template <class T>
void add(const T* addend, Lines<T> lines) {
  const DeviceArray<const T> in = addend;
  const Cells<T> out = lines;
  for_each_cell(out.count, out.width,
                [=] POLYAD_KERNEL(Index j, Index row) { out(j, row) += in[row]; });
}

template <class T>
void add_total(const T* weights, const T* values, Index count, double* total) {
  add_products<T>({weights, 1, count}, {values, 1, count}, {total, 1});
}

template <class T>
void scale(const T* line_factors, Lines<const T> lines, T* result) {
  const DeviceArray<const T> factors = line_factors;
  const Cells<const T> x = lines;
  const Cells<T> out({result, x.count, x.width});
  for_each_cell(x.count, x.width,
                [=] POLYAD_KERNEL(Index c, Index row) { out(c, row) = factors[c] * x(c, row); });
}

template <class T, bool Accumulate>
void write_weighed(T factor, const T* row_weights, Lines<const T> lines, T* result) {
  const DeviceArray<const T> weights = row_weights;
  const Cells<const T> x = lines;
  const Cells<T> out({result, x.count, x.width});
  for_each_cell(x.count, x.width, [=] POLYAD_KERNEL(Index c, Index row) {
    const T before = Accumulate ? T(out(c, row)) : T{0};
    out(c, row) = before + factor * weights[row] * x(c, row);
  });
}

template <class T>
void dot(Lines<const T> lines, const T* other, T* result) {
  const Cells<const T> x = lines;
  const Cells<const T> y({other, x.count, x.width});
  const DeviceArray<T> out = result;
  launch(x.width, [=] POLYAD_KERNEL(Index row) {
    T total = 0;
    for (Index c = 0; c < x.count; ++c) total += x(c, row) * y(c, row);
    out[row] = total;
  });
}

template <class T>
void to_rows(Lines<const T> lines, Index rows, T* matrix) {
  const Cells<const T> x = lines;
  const Cells<T> out({matrix, rows, x.count});
  for_each_cell(rows, x.count, [=] POLYAD_KERNEL(Index row, Index c) { out(row, c) = x(c, row); });
}

template <class T>
void to_lines(const T* matrix, Index rows, Lines<T> lines) {
  const Cells<const T> in({matrix, rows, lines.count - 1});
  const Cells<T> out = lines;
  for_each_cell(out.count, out.width, [=] POLYAD_KERNEL(Index c, Index row) {
    out(c, row) = row >= rows ? T{0} : c < in.width ? in(row, c) : T{1};
  });
}

// ---- MixtureKernels

template <class T>
void combine(const T* factors, Lines<const T> x, Lines<T> out) {
  const MatrixView a{factors, x.count};
  const MatrixView b{x.data, x.width};
  device_backend().gemm(Gemm{dtype_for<T>, out.count, x.width, x.count, a, b, out.data, out.width});
}

template <class T>
void correlate(Lines<const T> left, Lines<const T> right, double* sums) {
  add_products(left, right, {sums, left.count, right.count});
}

template <class T>
void square(Lines<const T> lines, T* result) {
  const DeviceArray<const T> x = lines.data;
  const DeviceArray<T> out = result;
  launch(lines.count * lines.width, [=] POLYAD_KERNEL(Index i) {
    const T value = x[i];
    out[i] = value * value;
  });
}

template <class T>
void correlate_powers(Lines<const T> left, Lines<const T> x, double* first, double* second,
                      const T* /*upcoming*/) {
  const Scratch<T> squares(x.count * x.width);
  square(x, squares.data());
  correlate(left, x, first);
  correlate<T>(left, {squares.data(), x.count, x.width}, second);
}

template <class T>
void weigh(const T* weights, Lines<const T> x, T* out) {
  write_weighed<T, false>(1, weights, x, out);
}

// The square is not expanded into products, which would cancel. A thread takes a few components,
// so that it reads its row only once for them.
template <class T>
void diagonal_distances(const T* all_pairs, Lines<const T> lines, Lines<T> result) {
  constexpr int group = 4;
  const Cells<const T> x = lines;
  const Cells<const T> pairs({all_pairs, result.count, 2 * x.count});
  const Cells<T> out = result;
  for_each_cell(divide_up(out.count, group), x.width, [=] POLYAD_KERNEL(Index part, Index row) {
    const Index first = part * group;
    T totals[group] = {};
    for (Index c = 0; c < x.count; ++c) {
      const T value = x(c, row);
      for (int j = 0; j < group; ++j) {
        if (first + j >= out.count) continue;
        const T deviation = pairs(first + j, 2 * c) * value - pairs(first + j, 2 * c + 1);
        totals[j] += deviation * deviation;
      }
    }
    for (int j = 0; j < group; ++j) {
      if (first + j < out.count) out(first + j, row) = totals[j];
    }
  });
}

// out = |lower x - shift|^2. A null matrix is the identity.
template <class T>
void shifted_lengths(Cells<const T> lower, DeviceArray<const T> shift, Cells<const T> x,
                     DeviceArray<T> out) {
  launch(x.width, [=] POLYAD_KERNEL(Index row) {
    T total = 0;
    for (Index i = 0; i < x.count; ++i) {
      T deviation = -shift[i];
      if (lower.values.is_null()) {
        deviation += x(i, row);
      } else {
        for (Index c = 0; c <= i; ++c) deviation += lower(i, c) * x(c, row);
      }
      total += deviation * deviation;
    }
    out[row] = total;
  });
}

template <class T>
void whitened_distance(const T* lower, const T* shift, Lines<const T> x, T* out) {
  using Input = Lines<const T>;
  if (x.count <= most_direct_columns) {
    return shifted_lengths<T>(Input{lower, x.count, x.count}, shift, x, out);
  }
  const Scratch<T> whitened(x.count * x.width);
  combine<T>(lower, x, {whitened.data(), x.count, x.width});
  shifted_lengths<T>(Input{}, shift, Input{whitened.data(), x.count, x.width}, out);
}

template <class T>
void posteriors(const T* log_constants, const T* row_weights, Lines<T> distances, T* result,
                double* masses) {
  const DeviceArray<const T> constants = log_constants;
  const DeviceArray<const T> weights = row_weights;
  const Cells<T> cells = distances;
  const DeviceArray<T> log_totals = result;
  launch(cells.width, [=] POLYAD_KERNEL(Index row) {
    T best = constants[0] - T(cells(0, row)) / 2;
    for (Index j = 1; j < cells.count; ++j) {
      const T score = constants[j] - T(cells(j, row)) / 2;
      best = score > best ? score : best;
    }
    T total = 0;
    for (Index j = 0; j < cells.count; ++j) {
      const T log_ratio = constants[j] - T(cells(j, row)) / 2 - best;
      const T ratio = log_ratio < negligible_log_ratio<T> ? T{0} : std::exp(log_ratio);
      cells(j, row) = ratio;
      total += ratio;
    }
    log_totals[row] = best + std::log(total);
    const T factor = weights[row] / total;
    for (Index j = 0; j < cells.count; ++j) cells(j, row) *= factor;
  });
  add_along<T>({cells.count, cells.width, 1}, distances.data, {masses, cells.count});
}

// The lines sqrt(weight) (x - mean), followed by sqrt(weight), give both moments in one product.
template <class T>
void scatter(const Scatter<T>& job) {
  const Cells<const T> x = job.x;
  const DeviceArray<const T> mean = job.mean;
  const DeviceArray<const T> weights = job.weights;
  const Cells<T> centered({job.scratch, x.count + 1, x.width});
  for_each_cell(centered.count, x.width, [=] POLYAD_KERNEL(Index c, Index row) {
    centered(c, row) = std::sqrt(weights[row]) * (c < x.count ? x(c, row) - mean[c] : T{1});
  });
  add_products<T>({job.scratch, x.count + 1, x.width}, {job.scratch, x.count, x.width},
                  {job.second, x.count, x.count, job.stride, job.first});
}

template <class T>
void recurrence(const Recurrence<T>& job) {
  const Cells<T> a = job.a;
  const Cells<T> b({job.b, a.count, a.width});
  const Scratch<T> scratch(2 * a.count * a.width);
  const Cells<T> terms({scratch.data(), 2 * a.count, a.width});
  const DeviceArray<const T> b_shifts = job.b_shifts;
  const DeviceArray<const T> weights = job.weights;
  const T a_shift = job.a_shift;
  const int order = job.order;
  for_each_cell(a.count, a.width, [=] POLYAD_KERNEL(Index j, Index row) {
    const T mean = T(a(j, row)) + a_shift;
    const T variance = (b.values.is_null() ? T{0} : T(b(j, row))) + b_shifts[j];
    T older = 0;
    T old = weights[row];
    T current = mean * old;
    for (int k = 1; k < order; ++k) {
      older = old;
      old = current;
      current = mean * old + static_cast<T>(k) * variance * older;
    }
    a(j, row) = old;
    if (!b.values.is_null()) b(j, row) = older;
    terms(2 * j, row) = current;
    terms(2 * j + 1, row) = older;
  });
  add_along<T>({terms.count, a.width, 1}, scratch.data(), {job.sums, terms.count});
}

template <class T>
MixtureDevice::Kernels<T> kernels() {
  return {{combine<T>, correlate<T>, correlate_powers<T>, square<T>, weigh<T>,
           diagonal_distances<T>, whitened_distance<T>, posteriors<T>, scatter<T>, recurrence<T>},
          {clear<T>, add<T>, add_total<T>, scale<T>, write_weighed<T, true>, dot<T>, to_rows<T>},
          to_lines<T>};
}

}  // namespace

const MixtureDevice& mixture_device() {
  static const MixtureDevice all{kernels<float>(), kernels<double>()};
  return all;
}

}  // namespace polyad::POLYAD_INSTANCE
