// The mixture kernels, with their sums held in registers.
#include <utility>

#include "backend/cpu/simd/math.hpp"
#include "backend/cpu/simd/product.hpp"
#include "backend/mixture_kernels.hpp"

namespace polyad::POLYAD_ISA {
namespace {

// A wide block is taken this many lines at a time, so that the work stays in the near caches.
constexpr Index line_batch = 56;

template <int Value>
struct Size {
  static constexpr int value = Value;
};

// Calls body(first, Size<size>) for groups that cover [first, count), of Most while they last.
template <int Most, class Body>
POLYAD_INLINE void for_each_group(Index count, const Body& body, Index first = 0) {
  for (; first + Most <= count; first += Most) body(first, Size<Most>{});
  if constexpr (Most > 1) for_each_group<Most - 1>(count, body, first);
}

template <class V, std::size_t... Lanes>
POLYAD_INLINE auto add_halves(V value, std::index_sequence<Lanes...> /*half*/) {
  using Half = Vector<Lane<V>, sizeof(V) / 2>;
  return Half{value[Lanes]...} + Half{value[Lanes + sizeof...(Lanes)]...};
}

// Quicker than adding one lane after another.
template <class V>
POLYAD_INLINE Lane<V> folded_sum(V value) {
  constexpr std::size_t half = sizeof(V) / sizeof(Lane<V>) / 2;
  if constexpr (half == 1) {
    return value[0] + value[1];
  } else {
    return folded_sum(add_halves(value, std::make_index_sequence<half>{}));
  }
}

template <class T>
void combine(const T* factors, Lines<const T> x, Lines<T> out) {
  constexpr Index batch = 128;
  for (Index top = 0; top < x.count; top += batch) {
    multiply(Product<T>{out.count, x.width, smaller(batch, x.count - top), factors + top, x.count,
                        1, x.data + top * x.width, x.width, out.data, out.width, top > 0});
  }
}

template <int Left, int Right, class T>
POLYAD_INLINE void correlate_tile(const T* left, const T* right, Index width, double* sums,
                                  Index sums_step) {
  Vector<T> totals[Left][Right] = {};
  for (Index row = 0; row < width; row += lanes<T>) {
    Vector<T> held[Right];
    POLYAD_UNROLL for (int c = 0; c < Right; ++c) held[c] = load(right + c * width + row);
    POLYAD_UNROLL for (int j = 0; j < Left; ++j) {
      const Vector<T> factor = load(left + j * width + row);
      POLYAD_UNROLL for (int c = 0; c < Right; ++c) totals[j][c] += factor * held[c];
    }
  }
  POLYAD_UNROLL for (int j = 0; j < Left; ++j) {
    POLYAD_UNROLL for (int c = 0; c < Right; ++c) {
      sums[j * sums_step + c] += folded_sum(totals[j][c]);
    }
  }
}

template <class T>
void correlate(Lines<const T> left, Lines<const T> right, double* sums) {
  const Index width = left.width;
  for_each_group<3>(right.count, [&](Index c, auto rights) {
    for_each_group<4>(left.count, [&](Index j, auto lefts) {
      correlate_tile<lefts.value, rights.value>(left.data + j * width, right.data + c * width,
                                                width, sums + j * right.count + c, right.count);
    });
  });
}

template <class T>
void square(Lines<const T> x, T* out) {
  for (Index i = 0; i < x.count * x.width; i += lanes<T>) {
    const Vector<T> value = load(x.data + i);
    store(out + i, value * value);
  }
}

template <class T>
void weigh(const T* weights, Lines<const T> x, T* out) {
  for (Index start = 0; start < x.count * x.width; start += x.width) {
    for (Index row = 0; row < x.width; row += lanes<T>) {
      store(out + start + row, load(weights + row) * load(x.data + start + row));
    }
  }
}

// Asks for a run of memory a little at a time, so that it arrives while the sums go on.
class Prefetcher {
 public:
  Prefetcher(const void* start, Index bytes, Index steps)
      : next_(static_cast<const char*>(start)),
        left_(start != nullptr ? bytes / line_bytes : 0),
        share_(divide_up(left_, steps)) {}

  POLYAD_INLINE void step() {
    for (Index count = smaller(share_, left_); count > 0; --count, --left_, next_ += line_bytes) {
      __builtin_prefetch(next_, 0, 1);
    }
  }

 private:
  static constexpr Index line_bytes = 64;
  const char* next_;
  Index left_;
  Index share_;
};

template <class T>
void correlate_powers(Lines<const T> left, Lines<const T> x, double* first, double* second,
                      const T* upcoming) {
  const Index width = x.width;
  const Index line_bytes = width * Index{sizeof(T)};
  const Index tiles = 2 * divide_up(left.count, 4);
  const Index fetched = smaller(x.count, line_batch);
  Prefetcher next_block(upcoming, fetched * line_bytes, tiles * divide_up(fetched, 3));
  alignas(vector_bytes) T squares[3 * longest_line];
  for_each_group<3>(x.count, [&](Index c, auto rights) {
    const T* const values = x.data + c * width;
    const Index later = x.count - c - rights.value;
    Prefetcher next_lines(values + rights.value * width,
                          x.count > line_batch ? smaller(later, 3) * line_bytes : 0, tiles);
    square<T>({values, rights.value, width}, squares);
    for_each_group<4>(left.count, [&](Index j, auto lefts) {
      for (int power = 1; power <= 2; ++power) {
        next_lines.step();
        if (later < fetched) next_block.step();
        correlate_tile<lefts.value, rights.value>(
            left.data + j * width, power == 1 ? values : squares, width,
            (power == 1 ? first : second) + j * x.count + c, x.count);
      }
    });
  });
}

// Two multiply-adds for each term, like the expanded square, but without its cancellation.
template <int Components, class T>
POLYAD_INLINE void diagonal_tile(const T* pairs, Index pairs_step, Lines<const T> x,
                                 bool accumulate, T* out) {
  Vector<T> totals[Components][2] = {};
  for (Index c = 0; c < x.count; ++c) {
    const Vector<T> held[2] = {load(x.data + c * x.width), load(x.data + c * x.width + lanes<T>)};
    POLYAD_UNROLL for (int j = 0; j < Components; ++j) {
      const Vector<T> scale = broadcast(pairs[j * pairs_step + 2 * c]);
      const Vector<T> shift = broadcast(pairs[j * pairs_step + 2 * c + 1]);
      POLYAD_UNROLL for (int v = 0; v < 2; ++v) {
        const Vector<T> deviation = scale * held[v] - shift;
        totals[j][v] += deviation * deviation;
      }
    }
  }
  POLYAD_UNROLL for (int j = 0; j < Components; ++j) {
    POLYAD_UNROLL for (int v = 0; v < 2; ++v) {
      T* const target = out + j * x.width + v * lanes<T>;
      store(target, accumulate ? load(target) + totals[j][v] : totals[j][v]);
    }
  }
}

template <class T>
void diagonal_distances(const T* pairs, Lines<const T> x, Lines<T> out) {
  const Index distance_batch = divide_up(x.count, divide_up(x.count, line_batch));
  for (Index top = 0; top < x.count; top += distance_batch) {
    const Index depth = smaller(distance_batch, x.count - top);
    Prefetcher next_lines(x.data + (top + depth) * x.width,
                          smaller(depth, x.count - top - depth) * x.width * Index{sizeof(T)},
                          x.width / panel_width<T> * divide_up(out.count, 4));
    for (Index row = 0; row < x.width; row += panel_width<T>) {
      for_each_group<4>(out.count, [&](Index j, auto group) {
        next_lines.step();
        diagonal_tile<group.value, T>(pairs + 2 * (j * x.count + top), 2 * x.count,
                                      {x.data + top * x.width + row, depth, x.width}, top > 0,
                                      out.data + j * x.width + row);
      });
    }
  }
}

// Adds the squares of Rows consecutive whitened coordinates, which need only x.count columns.
template <int Rows, class T>
POLYAD_INLINE void whitened_tile(const T* lower, Index size, const T* shift, Lines<const T> x,
                                 T* out) {
  Vector<T> sums[Rows][2];
  POLYAD_UNROLL for (int i = 0; i < Rows; ++i) sums[i][0] = sums[i][1] = broadcast(-shift[i]);
  for (Index c = 0; c < x.count; ++c) {
    const Vector<T> held[2] = {load(x.data + c * x.width), load(x.data + c * x.width + lanes<T>)};
    POLYAD_UNROLL for (int i = 0; i < Rows; ++i) {
      const Vector<T> factor = broadcast(lower[i * size + c]);
      POLYAD_UNROLL for (int v = 0; v < 2; ++v) sums[i][v] += factor * held[v];
    }
  }
  POLYAD_UNROLL for (int v = 0; v < 2; ++v) {
    Vector<T> total = load(out + v * lanes<T>);
    POLYAD_UNROLL for (int i = 0; i < Rows; ++i) total += sums[i][v] * sums[i][v];
    store(out + v * lanes<T>, total);
  }
}

template <class T>
void whitened_distance(const T* lower, const T* shift, Lines<const T> x, T* out) {
  for (Index row = 0; row < x.width; row += lanes<T>) store(out + row, Vector<T>{});
  // The odd rows come first, where the triangle is short.
  const Index odd = x.count % group_rows;
  for (Index row = 0; row < x.width; row += panel_width<T>) {
    const auto tile = [&](Index top, auto rows) {
      whitened_tile<rows.value, T>(lower + top * x.count, x.count, shift + top,
                                   {x.data + row, top + rows.value, x.width}, out + row);
    };
    for_each_group<group_rows - 1>(odd, tile);
    for (Index top = odd; top < x.count; top += group_rows) tile(top, Size<group_rows>{});
  }
}

template <class T>
void posteriors(const T* constants, const T* weights, Lines<T> distances, T* log_totals,
                double* masses) {
  const Index width = distances.width;
  for (Index row = 0; row < width; row += lanes<T>) {
    T* const cells = distances.data + row;
    const auto score = [&](Index j) { return constants[j] - T{0.5} * load(cells + j * width); };
    Vector<T> best = score(0);
    for (Index j = 1; j < distances.count; ++j) best = score(j) > best ? score(j) : best;
    Vector<T> total{};
    for (Index j = 0; j < distances.count; ++j) {
      const Vector<T> log_ratio = score(j) - best;
      const auto is_negligible = log_ratio < negligible_log_ratio<T>;
      const Exponential<T> parts(is_negligible ? Vector<T>{} : log_ratio);
      const Vector<T> scale = is_negligible ? Vector<T>{} : power_of_two<T>(parts.n);
      const Vector<T> ratio = scale * parts.excess + scale;
      store(cells + j * width, ratio);
      total += ratio;
    }
    store(log_totals + row, best + log(total));
    const Vector<T> factor = load(weights + row) / total;
    for (Index j = 0; j < distances.count; ++j) {
      store(cells + j * width, load(cells + j * width) * factor);
    }
  }
  for (Index j = 0; j < distances.count; ++j) {
    Vector<T> mass{};
    for (Index row = 0; row < width; row += lanes<T>)
      mass += load(distances.data + j * width + row);
    masses[j] += lane_sum(mass);
  }
}

// Gathers sqrt(weight) (x - mean) for the chosen rows, and multiplies that by itself.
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

// A fixed order is unrolled. 0 takes the job's.
template <int Order, class T>
POLYAD_INLINE void recur(const Recurrence<T> job) {
  const int order = Order > 0 ? Order : job.order;
  const Index width = job.a.width;
  for (Index j = 0; j < job.a.count; ++j) {
    T* const a_line = job.a.data + j * width;
    T* const b_line = job.b != nullptr ? job.b + j * width : nullptr;
    const T b_shift = job.b_shifts[j];
    Vector<T> sums[2] = {};
    for (Index row = 0; row < width; row += lanes<T>) {
      const Vector<T> a = load(a_line + row) + job.a_shift;
      const Vector<T> b = (b_line != nullptr ? load(b_line + row) : Vector<T>{}) + b_shift;
      Vector<T> older{};
      Vector<T> old = load(job.weights + row);
      Vector<T> current = a * old;
      _Pragma("GCC unroll 3") for (int k = 1; k < order; ++k) {
        older = old;
        old = current;
        current = a * old + static_cast<T>(k) * b * older;
      }
      store(a_line + row, old);
      if (b_line != nullptr) store(b_line + row, older);
      sums[0] += current;
      sums[1] += older;
    }
    job.sums[2 * j] += lane_sum(sums[0]);
    job.sums[2 * j + 1] += lane_sum(sums[1]);
  }
}

template <class T>
void recurrence(const Recurrence<T>& job) {
  switch (job.order) {
    case 3: return recur<3>(job);
    case 4: return recur<4>(job);
    default: return recur<0>(job);
  }
}

template <class T>
constexpr MixtureKernels<T> kernels{
    combine<T>, correlate<T>,          correlate_powers<T>,  square<T>,
    weigh<T>,   diagonal_distances<T>, whitened_distance<T>, posteriors<T>,
    scatter<T>, recurrence<T>};

}  // namespace

const MixtureKernels<float>& mixture_kernels_for(float /*type*/) { return kernels<float>; }
const MixtureKernels<double>& mixture_kernels_for(double /*type*/) { return kernels<double>; }

}  // namespace polyad::POLYAD_ISA
