// The mixture kernels as plain loops.
#include <algorithm>
#include <cmath>
#include <limits>

#include "backend/cpu/dispatch.hpp"
#include "backend/mixture_kernels.hpp"

namespace polyad {

POLYAD_DECLARE_PER_ISA(const MixtureKernels<float>& mixture_kernels_for(float));
POLYAD_DECLARE_PER_ISA(const MixtureKernels<double>& mixture_kernels_for(double));

namespace {

template <class T>
T& at(const Lines<T>& lines, Index line, Index row) {
  return lines.data[line * lines.width + row];
}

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

template <class T>
void correlate_powers(Lines<const T> left, Lines<const T> x, double* first, double* second,
                      const T* /*upcoming*/) {
  correlate(left, x, first);
  for (Index j = 0; j < left.count; ++j) {
    for (Index c = 0; c < x.count; ++c) {
      for (Index row = 0; row < x.width; ++row) {
        second[j * x.count + c] += at(left, j, row) * at(x, c, row) * at(x, c, row);
      }
    }
  }
}

template <class T>
void square(Lines<const T> x, T* out) {
  for (Index i = 0; i < x.count * x.width; ++i) out[i] = x.data[i] * x.data[i];
}

template <class T>
void weigh(const T* weights, Lines<const T> x, T* out) {
  for (Index i = 0; i < x.count * x.width; ++i) out[i] = weights[i % x.width] * x.data[i];
}

template <class T>
void diagonal_distances(const T* pairs, Lines<const T> x, Lines<T> out) {
  for (Index j = 0; j < out.count; ++j) {
    for (Index row = 0; row < x.width; ++row) {
      T total = 0;
      for (Index c = 0; c < x.count; ++c) {
        const T* pair = pairs + 2 * (j * x.count + c);
        const T deviation = pair[0] * at(x, c, row) - pair[1];
        total += deviation * deviation;
      }
      at(out, j, row) = total;
    }
  }
}

template <class T>
void whitened_distance(const T* lower, const T* shift, Lines<const T> x, T* out) {
  for (Index row = 0; row < x.width; ++row) {
    out[row] = 0;
    for (Index i = 0; i < x.count; ++i) {
      T deviation = -shift[i];
      for (Index c = 0; c <= i; ++c) deviation += lower[i * x.count + c] * at(x, c, row);
      out[row] += deviation * deviation;
    }
  }
}

template <class T>
void posteriors(const T* constants, const T* weights, Lines<T> distances, T* log_totals,
                double* masses) {
  for (Index row = 0; row < distances.width; ++row) {
    const auto score = [&](Index j) { return constants[j] - at(distances, j, row) / 2; };
    T best = std::numeric_limits<T>::lowest();
    for (Index j = 0; j < distances.count; ++j) best = std::max(best, score(j));
    T total = 0;
    for (Index j = 0; j < distances.count; ++j) {
      const T log_ratio = score(j) - best;
      total += at(distances, j, row) =
          log_ratio < negligible_log_ratio<T> ? 0 : std::exp(log_ratio);
    }
    log_totals[row] = best + std::log(total);
    for (Index j = 0; j < distances.count; ++j) {
      masses[j] += at(distances, j, row) *= weights[row] / total;
    }
  }
}

template <class T>
void scatter(const Scatter<T>& job) {
  for (Index row = 0; row < job.x.width; ++row) {
    for (Index i = 0; i < job.x.count; ++i) {
      const T weighted = job.weights[row] * (at(job.x, i, row) - job.mean[i]);
      job.first[i] += weighted;
      for (Index c = 0; c <= i; ++c) {
        job.second[i * job.stride + c] += weighted * (at(job.x, c, row) - job.mean[c]);
      }
    }
  }
}

template <class T>
void recurrence(const Recurrence<T>& job) {
  for (Index j = 0; j < job.a.count; ++j) {
    for (Index row = 0; row < job.a.width; ++row) {
      const Index cell = j * job.a.width + row;
      const T a = job.a.data[cell] + job.a_shift;
      const T b = (job.b != nullptr ? job.b[cell] : 0) + job.b_shifts[j];
      T older = 0;
      T old = 0;
      T current = job.weights[row];
      for (int k = 1; k <= job.order; ++k) {
        older = old;
        old = current;
        current = a * old + static_cast<T>(k - 1) * b * older;
      }
      job.a.data[cell] = old;
      if (job.b != nullptr) job.b[cell] = older;
      job.sums[2 * j] += current;
      job.sums[2 * j + 1] += older;
    }
  }
}

}  // namespace

template <class T>
const MixtureKernels<T>& mixture_kernels() {
  static constexpr MixtureKernels<T> plain{
      combine<T>, correlate<T>,          correlate_powers<T>,  square<T>,
      weigh<T>,   diagonal_distances<T>, whitened_distance<T>, posteriors<T>,
      scatter<T>, recurrence<T>};
  return POLYAD_FOR_ACTIVE_ISA(mixture_kernels_for(T{}), plain);
}

template const MixtureKernels<float>& mixture_kernels();
template const MixtureKernels<double>& mixture_kernels();

}  // namespace polyad
