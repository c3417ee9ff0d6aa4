// The sums that the M step needs. reference/mixture/em.cpp has them as plain loops.
#include "backend/cpu/simd/mixture/statistics.hpp"

#include "backend/cpu/simd/mixture/tiles.hpp"
#include "backend/cpu/simd/product.hpp"

namespace polyad::POLYAD_ISA {
namespace {

// Takes every pair of a row and a component, with vectors along the rows.
template <class T>
void dense_statistics(Lines<const T> weights, Lines<const T> x, double* first, double* second,
                      const void* upcoming) {
  const Index width = x.width;
  const Index line_bytes = width * Index{sizeof(T)};
  const Index tiles = 2 * divide_up(weights.count, 4);
  const Index fetched = smaller(x.count, line_batch);
  Prefetcher next_block(upcoming, fetched * line_bytes, tiles * divide_up(fetched, 3));
  alignas(vector_bytes) T squares[3 * longest_line];
  for_each_group<3>(x.count, [&](Index c, auto rights) {
    const T* const values = x.data + c * width;
    const Index later = x.count - c - rights.value;
    Prefetcher next_lines(values + rights.value * width,
                          x.count > line_batch ? smaller(later, 3) * line_bytes : 0, tiles);
    square_lines<T>({values, rights.value, width}, squares);
    for_each_group<4>(weights.count, [&](Index j, auto lefts) {
      for (int power = 1; power <= 2; ++power) {
        next_lines.step();
        if (later < fetched) next_block.step();
        correlate_tile<lefts.value, rights.value>(
            weights.data + j * width, power == 1 ? values : squares, width,
            (power == 1 ? first : second) + j * x.count + c, x.count);
      }
    });
  });
}

constexpr Index most_members = 6 * longest_line;

// Takes only the rows that have a weight in each component, with vectors along the columns.
template <class T>
void sparse_statistics(Lines<const T> weights, Lines<const T> x, double* first, double* second,
                       const void* upcoming) {
  constexpr Index panel = panel_width<T>;
  // Each component's rows, and after them the line's width, which ends the list.
  std::int16_t members[most_members + 1];
  Index count = 0;
  for (Index j = 0; j < weights.count; ++j) {
    for (Index row = 0; row < x.width; ++row) {
      members[count] = static_cast<std::int16_t>(row);
      count += weights.data[j * x.width + row] != 0 ? 1 : 0;
    }
    members[count++] = static_cast<std::int16_t>(x.width);
  }
  Prefetcher next_block(upcoming, x.count * x.width * Index{sizeof(T)},
                        weights.count * divide_up(x.count, panel));
  alignas(vector_bytes) T rows[longest_line * panel];
  for (Index left = 0; left < x.count; left += panel) {
    const Index columns = smaller(panel, x.count - left);
    if (columns < panel) std::memset(rows, 0, sizeof(rows));
    transpose(x.data + left * x.width, x.width, columns, x.width, rows, panel);
    const std::int16_t* member = members;
    for (Index j = 0; j < weights.count; ++j, ++member) {
      next_block.step();
      Vector<T> sums[2][2] = {};
      for (; *member < x.width; ++member) {
        POLYAD_UNROLL for (int v = 0; v < 2; ++v) {
          const Vector<T> values = load(rows + *member * panel + v * lanes<T>);
          const Vector<T> weighted = weights.data[j * x.width + *member] * values;
          sums[0][v] += weighted;
          sums[1][v] += weighted * values;
        }
      }
      T totals[2][panel];
      std::memcpy(totals, sums, sizeof(totals));
      _Pragma("omp simd") for (Index c = 0; c < columns; ++c) {
        first[j * x.count + left + c] += totals[0][c];
        second[j * x.count + left + c] += totals[1][c];
      }
    }
  }
}

// Gathers sqrt(weight) (x - mean) for the rows [count], and multiplies that matrix by itself.
template <class T>
void scatter_rows(const Scatter<T>& job, const Index* rows, Index count) {
  const Index size = job.x.count;
  const Index width = job.x.width;
  const Index stride = job.stride;
  T* const gathered = job.scratch;
  T* const products = job.scratch + scatter_batch * stride;
  T roots[scatter_batch];
  for (Index i = 0; i < count; ++i) {
    roots[i] = static_cast<T>(__builtin_sqrt(job.weights[rows[i]]));
    store(gathered + i * stride + round_up(size, lanes<T>) - lanes<T>, Vector<T>{});
  }
  for (Index c = 0; c < size; ++c) {
    const T* const line = job.x.data + c * width;
    const T mean = job.mean[c];
    for (Index i = 0; i < count; ++i) gathered[i * stride + c] = (line[rows[i]] - mean) * roots[i];
  }
  multiply(Product<T>{1, round_up(size, lanes<T>), count, roots, 0, 1, gathered, stride, products,
                      stride});
  for (Index c = 0; c < size; ++c) job.first[c] += products[c];
  for (Index top = 0; top < size; top += group_rows) {
    const Index height = smaller(group_rows, size - top);
    const Index columns = round_up(top + height, lanes<T>);
    double* const target = job.second + top * stride;
    if constexpr (sizeof(T) == sizeof(double)) {
      multiply(Product<T>{height, columns, count, gathered + top, 1, stride, gathered, stride,
                          target, stride, true});
    } else {
      multiply(Product<T>{height, columns, count, gathered + top, 1, stride, gathered, stride,
                          products, stride});
      for (Index i = 0; i < height; ++i) {
        _Pragma("omp simd") for (Index c = i * stride; c < i * stride + columns; ++c) {
          target[c] += products[c];
        }
      }
    }
  }
}

// Takes every row, whatever its weight, with vectors along the rows.
template <class T>
void scatter_lines(const Scatter<T>& job) {
  const Index size = job.x.count;
  const Index width = job.x.width;
  T* const centered = job.scratch;
  T* const weighted = job.scratch + size * width;
  for (Index c = 0; c < size; ++c) {
    const T* const line = job.x.data + c * width;
    const T* const weights = job.weights;
    const T mean = job.mean[c];
    Vector<T> total{};
    for (Index row = 0; row < width; row += lanes<T>) {
      const Vector<T> deviation = load(line + row) - mean;
      const Vector<T> product = deviation * load(weights + row);
      store(centered + c * width + row, deviation);
      store(weighted + c * width + row, product);
      total += product;
    }
    job.first[c] += folded_sum(total);
  }
  for_each_group<3>(size, [&](Index i, auto lefts) {
    for_each_group<3>(i + lefts.value, [&](Index c, auto rights) {
      correlate_tile<lefts.value, rights.value>(weighted + i * width, centered + c * width, width,
                                                job.second + i * job.stride + c, job.stride);
    });
  });
}

// Gathering pays only if it leaves out enough rows. The costs are rough counts of cycles.
template <class T>
bool gathering_pays(const Scatter<T>& job) {
  Index active = 0;
  _Pragma("omp simd reduction(+ : active)") for (Index row = 0; row < job.x.width; ++row) {
    active += job.weights[row] > 0 ? 1 : 0;
  }
  const Index size = job.x.count;
  const Index products = size * (size + 8) / (4 * lanes<T>);
  return active * (12 + 2 * size + products) < job.x.width * (products + products / 4 - 1);
}

}  // namespace

// weights [components, width], x [columns, width] -> first, second [components, columns]
// In many dimensions, a row has a weight in few components. The costs are rough counts of cycles.
template <class T>
void diagonal_statistics(Lines<const T> weights, Lines<const T> x, double* first, double* second,
                         const void* upcoming) {
  const Index pairs = weights.count * x.width, columns = round_up(x.count, panel_width<T>);
  const Index dense_cost = pairs * x.count / lanes<T>,
              least_cost = 2 * pairs + columns * (x.width + 2 * weights.count);
  Index members = weights.count;
  if (least_cost < dense_cost) {
    _Pragma("omp simd reduction(+ : members)") for (Index i = 0; i < pairs; ++i) members +=
        weights.data[i] != 0 ? 1 : 0;
  }
  const bool is_sparse =
      members <= most_members && least_cost + 2 * members * columns / lanes<T> < dense_cost;
  (is_sparse ? sparse_statistics<T> : dense_statistics<T>)(weights, x, first, second, upcoming);
}

// x [columns, width], mean [columns], weights [width] -> first [columns], second [columns, stride]
template <class T>
void scatter(const Scatter<T>& job) {
  if (!gathering_pays(job)) return scatter_lines(job);
  Index rows[scatter_batch];
  Index count = 0;
  for (Index row = 0; row < job.x.width; ++row) {
    rows[count] = row;
    count += job.weights[row] > 0 ? 1 : 0;
    if (count == scatter_batch) {
      scatter_rows(job, rows, count);
      count = 0;
    }
  }
  if (count > 0) scatter_rows(job, rows, count);
}

template void diagonal_statistics(Lines<const float>, Lines<const float>, double*, double*,
                                  const void*);
template void diagonal_statistics(Lines<const double>, Lines<const double>, double*, double*,
                                  const void*);
template void scatter(const Scatter<float>&);
template void scatter(const Scatter<double>&);

}  // namespace polyad::POLYAD_ISA
