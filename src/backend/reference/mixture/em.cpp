// The E step as plain loops: distances from the components, then responsibilities, then sufficient
// statistics. mixture/em.cpp has the formulas.
//
// A block of rows is stored transposed, as `Lines`: x is [columns, width], where the width is the
// number of rows, with padding. Below, j is a component, and b and c are columns.
#include <algorithm>
#include <cmath>
#include <limits>

#include "backend/cpu/dispatch.hpp"
#include "backend/mixture_kernels.hpp"
#include "backend/reference/mixture/at.hpp"

namespace polyad {

POLYAD_DECLARE_PER_ISA(const EmKernels<float>& em_kernels_for(float));
POLYAD_DECLARE_PER_ISA(const EmKernels<double>& em_kernels_for(double));

namespace {

// The squared Mahalanobis distance under a diagonal covariance. pairs[j, c] holds 1 / sigma and
// mean / sigma, where sigma is the standard deviation.
// pairs [components, columns, 2], x [columns, width] -> out [components, width]
template <class T>
void diagonal_distances(const T* pairs, Lines<const T> x, Lines<T> out) {
  for (Index j = 0; j < out.count; ++j) {
    for (Index row = 0; row < x.width; ++row) {
      T total = 0;
      for (Index c = 0; c < x.count; ++c) {
        const T* pair = pairs + 2 * (j * x.count + c);
        const T z = pair[0] * at(x, c, row) - pair[1];
        total += z * z;
      }
      at(out, j, row) = total;
    }
  }
}

// The same under a dense covariance, where `lower` is the inverse of its Cholesky factor, and
// `shift` is lower times the mean.
// lower [columns, columns], shift [columns], x [columns, width] -> out [width]
template <class T>
void whitened_distance(const T* lower, const T* shift, Lines<const T> x, T* out) {
  for (Index row = 0; row < x.width; ++row) {
    out[row] = 0;
    for (Index b = 0; b < x.count; ++b) {
      T z = -shift[b];
      for (Index c = 0; c <= b; ++c) z += lower[b * x.count + c] * at(x, c, row);
      out[row] += z * z;
    }
  }
}

// Bayes' rule. constants[j] is log(w_j) - log(det S_j) / 2, up to an offset that all j have in
// common. So the responsibilities are the softmax over j of constants[j] - distances[j] / 2. Each
// distance is overwritten with its responsibility times its row's weight. The largest log is
// subtracted first, so that a row far from every component does not underflow.
// constants [components], the rows' weights [width], distances [components, width]
//     -> distances (in place), log_totals [width], counts [components]
template <class T>
void responsibilities(const T* constants, const T* weights, Lines<T> distances, T* log_totals,
                      double* counts) {
  for (Index row = 0; row < distances.width; ++row) {
    const auto log_joint = [&](Index j) { return constants[j] - at(distances, j, row) / 2; };
    T largest = std::numeric_limits<T>::lowest();
    for (Index j = 0; j < distances.count; ++j) largest = std::max(largest, log_joint(j));
    T total = 0;
    for (Index j = 0; j < distances.count; ++j) {
      const T log_ratio = log_joint(j) - largest;
      const T ratio = log_ratio < negligible_log_ratio<T> ? 0 : std::exp(log_ratio);
      at(distances, j, row) = ratio;
      total += ratio;
    }
    log_totals[row] = largest + std::log(total);
    for (Index j = 0; j < distances.count; ++j) {
      T& responsibility = at(distances, j, row);
      responsibility *= weights[row] / total;
      counts[j] += responsibility;
    }
  }
}

// The sufficient statistics of diagonal components. `weights` are the weighted responsibilities.
// weights [components, width], x [columns, width] -> first, second [components, columns]
template <class T>
void diagonal_statistics(Lines<const T> weights, Lines<const T> x, double* first, double* second,
                         const void* /*upcoming*/) {
  for (Index j = 0; j < weights.count; ++j) {
    for (Index c = 0; c < x.count; ++c) {
      for (Index row = 0; row < x.width; ++row) {
        const T weighted = at(weights, j, row) * at(x, c, row);
        first[j * x.count + c] += weighted;
        second[j * x.count + c] += weighted * at(x, c, row);
      }
    }
  }
}

// Those of one dense component.
// x [columns, width], mean [columns], weights [width] -> first [columns], second [columns, stride]
template <class T>
void scatter(const Scatter<T>& job) {
  for (Index row = 0; row < job.x.width; ++row) {
    for (Index b = 0; b < job.x.count; ++b) {
      const T weighted = job.weights[row] * (at(job.x, b, row) - job.mean[b]);
      job.first[b] += weighted;
      for (Index c = 0; c <= b; ++c) {
        job.second[b * job.stride + c] += weighted * (at(job.x, c, row) - job.mean[c]);
      }
    }
  }
}

// Student's t falls off as a power of the distance, where a Gaussian falls off exponentially. It is
// a Gaussian whose precision varies from row to row, and `precisions` are the expected ones.
// offsets [components], distances [components, width]
//     -> distances (in place), precisions [components, width]
template <class T>
void heavy_tails(T degrees, T power, const T* offsets, Lines<T> distances, T* precisions) {
  for (Index j = 0; j < distances.count; ++j) {
    for (Index row = 0; row < distances.width; ++row) {
      const T distance = std::max(at(distances, j, row) + offsets[j], T{0});
      at(distances, j, row) = power * std::log(1 + distance / degrees);
      precisions[j * distances.width + row] = power / (degrees + distance);
    }
  }
}

}  // namespace

template <class T>
const EmKernels<T>& em_kernels() {
  static constexpr EmKernels<T> plain{
      diagonal_distances<T>,  whitened_distance<T>, responsibilities<T>,
      diagonal_statistics<T>, scatter<T>,           heavy_tails<T>};
  return POLYAD_FOR_ACTIVE_ISA(em_kernels_for(T{}), plain);
}

template const EmKernels<float>& em_kernels();
template const EmKernels<double>& em_kernels();

}  // namespace polyad
