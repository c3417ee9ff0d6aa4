// The E step's kernels on a device. reference/mixture/em.cpp has the same steps as plain loops.
#include <cmath>

#include "backend/cuda/kernels/mixture/kernels.hpp"

namespace polyad::POLYAD_INSTANCE {
namespace {

// Up to this size, GEMM's tiles would be mostly padding.
constexpr Index most_direct_columns = 16;

// The square is not expanded into products, which would cancel. A thread takes a few components,
// so that it reads its row only once for them.
// pairs [components, columns, 2], x [columns, width] -> out [components, width]
template <class T>
void diagonal_distances(const T* all_pairs, Lines<const T> lines, Lines<T> result) {
  constexpr int group = 4;
  const LineView<const T> x = lines;
  const LineView<const T> pairs({all_pairs, result.count, 2 * x.count});
  const LineView<T> out = result;
  for_each_entry(divide_up(out.count, group), x.width, [=] POLYAD_KERNEL(Index part, Index row) {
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
void shifted_lengths(LineView<const T> lower, DeviceArray<const T> shift, LineView<const T> x,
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

// lower [columns, columns], shift [columns], x [columns, width] -> out [width]
template <class T>
void whitened_distance(const T* lower, const T* shift, Lines<const T> x, T* out) {
  using Input = Lines<const T>;
  if (x.count <= most_direct_columns) {
    return shifted_lengths<T>(Input{lower, x.count, x.count}, shift, x, out);
  }
  const Scratch<T> whitened(x.count * x.width);
  device_product_kernels<T>().combine(lower, x, {whitened.data(), x.count, x.width});
  shifted_lengths<T>(Input{}, shift, Input{whitened.data(), x.count, x.width}, out);
}

// constants [components], weights [width], distances [components, width]
//     -> distances (in place), log_totals [width], counts [components]
template <class T>
void responsibilities(const T* log_constants, const T* row_weights, Lines<T> distances, T* result,
                      double* counts) {
  const DeviceArray<const T> constants = log_constants;
  const DeviceArray<const T> weights = row_weights;
  const LineView<T> entries = distances;
  const DeviceArray<T> log_totals = result;
  launch(entries.width, [=] POLYAD_KERNEL(Index row) {
    T largest = constants[0] - T(entries(0, row)) / 2;
    for (Index j = 1; j < entries.count; ++j) {
      const T log_joint = constants[j] - T(entries(j, row)) / 2;
      largest = log_joint > largest ? log_joint : largest;
    }
    T total = 0;
    for (Index j = 0; j < entries.count; ++j) {
      const T log_ratio = constants[j] - T(entries(j, row)) / 2 - largest;
      const T ratio = log_ratio < negligible_log_ratio<T> ? T{0} : std::exp(log_ratio);
      entries(j, row) = ratio;
      total += ratio;
    }
    log_totals[row] = largest + std::log(total);
    const T factor = weights[row] / total;
    for (Index j = 0; j < entries.count; ++j) entries(j, row) *= factor;
  });
  add_along<T>({entries.count, entries.width, 1}, distances.data, {counts, entries.count});
}

// weights [components, width], x [columns, width] -> first, second [components, columns]
template <class T>
void diagonal_statistics(Lines<const T> weights, Lines<const T> x, double* first, double* second,
                         const void* /*upcoming*/) {
  const ProductKernels<T> products = device_product_kernels<T>();
  const Scratch<T> squares(x.count * x.width);
  products.square(x, squares.data());
  products.correlate(weights, x, first);
  products.correlate(weights, {squares.data(), x.count, x.width}, second);
}

// The lines sqrt(weight) (x - mean), followed by sqrt(weight), give both moments in one product.
// x [columns, width], mean [columns], weights [width] -> first [columns], second [columns, stride]
template <class T>
void scatter(const Scatter<T>& job) {
  const LineView<const T> x = job.x;
  const DeviceArray<const T> mean = job.mean;
  const DeviceArray<const T> weights = job.weights;
  const LineView<T> centered({job.scratch, x.count + 1, x.width});
  for_each_entry(centered.count, x.width, [=] POLYAD_KERNEL(Index c, Index row) {
    centered(c, row) = std::sqrt(weights[row]) * (c < x.count ? x(c, row) - mean[c] : T{1});
  });
  add_products<T>({job.scratch, x.count + 1, x.width}, {job.scratch, x.count, x.width},
                  {job.second, x.count, x.count, job.stride, job.first});
}

// offsets [components], distances [components, width]
//     -> distances (in place), precisions [components, width]
template <class T>
void heavy_tails(T degrees, T power, const T* line_offsets, Lines<T> distances, T* result) {
  const DeviceArray<const T> offsets = line_offsets;
  const LineView<T> entries = distances;
  const LineView<T> precisions({result, distances.count, distances.width});
  for_each_entry(entries.count, entries.width, [=] POLYAD_KERNEL(Index j, Index row) {
    const T sum = T(entries(j, row)) + offsets[j];
    const T distance = sum > 0 ? sum : T{0};
    entries(j, row) = power * std::log(1 + distance / degrees);
    precisions(j, row) = power / (degrees + distance);
  });
}

}  // namespace

template <class T>
EmKernels<T> device_em_kernels() {
  return {diagonal_distances<T>,  whitened_distance<T>, responsibilities<T>,
          diagonal_statistics<T>, scatter<T>,           heavy_tails<T>};
}

template EmKernels<float> device_em_kernels();
template EmKernels<double> device_em_kernels();

}  // namespace polyad::POLYAD_INSTANCE
