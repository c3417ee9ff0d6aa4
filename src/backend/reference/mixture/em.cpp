// The E step as plain loops: distances from the components, then responsibilities, then sufficient
// statistics. j is a component, and c and i are columns. mixture/em.cpp has the formulas.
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

// The squared Mahalanobis distance under a diagonal covariance. A pair is 1 / deviation and
// mean / deviation.
// pairs [components, columns, 2], x [columns, width] -> out [components, width]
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

// The same under a dense covariance, where `lower` is the inverse of its Cholesky factor, and
// `shift` is lower times the mean.
// lower [columns, columns], shift [columns], x [columns, width] -> out [width]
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

// Bayes' rule: a softmax over the components of log(weight_j N(x | mean_j, covariance_j)). The
// largest log is subtracted first, so that a row far from every component does not underflow.
// constants [components], weights [width], distances [components, width]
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

// The sufficient statistics of diagonal components, whose responsibilities are the weights.
// weights [components, width], x [columns, width] -> first, second [components, columns]
template <class T>
void diagonal_statistics(Lines<const T> weights, Lines<const T> x, double* first, double* second,
                         const T* /*upcoming*/) {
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
    for (Index i = 0; i < job.x.count; ++i) {
      const T weighted = job.weights[row] * (at(job.x, i, row) - job.mean[i]);
      job.first[i] += weighted;
      for (Index c = 0; c <= i; ++c) {
        job.second[i * job.stride + c] += weighted * (at(job.x, c, row) - job.mean[c]);
      }
    }
  }
}

}  // namespace

template <class T>
const EmKernels<T>& em_kernels() {
  static constexpr EmKernels<T> plain{diagonal_distances<T>, whitened_distance<T>,
                                      responsibilities<T>, diagonal_statistics<T>, scatter<T>};
  return POLYAD_FOR_ACTIVE_ISA(em_kernels_for(T{}), plain);
}

template const EmKernels<float>& em_kernels();
template const EmKernels<double>& em_kernels();

}  // namespace polyad
