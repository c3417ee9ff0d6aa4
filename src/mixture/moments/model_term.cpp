// The model term, sum_ij w_i w_j <T_i, T_j>.
//
// <T_i, T_j> is the d-th moment of Y_i' Y_j, for independent draws from the two components. A
// moment is the complete Bell polynomial of the cumulants. With h = floor(k / 2), those are
//
//   k odd:   c_k = k! mean_j' Z^h mean_i
//   k even:  c_k = (k - 1)! tr(Z^h) + k! (q_ij + q_ji) / 2
//   where    Z = S_i S_j  and  q_ij = mean_i' S_j Z^(h-1) mean_i
//
// The sum is symmetric, so gradients are taken for component i alone and doubled.
#include "core/threads/parallel.hpp"
#include "core/watch.hpp"
#include "mixture/moments/moment_terms.hpp"

namespace polyad::mixture {
namespace {

double factorial(int k) { return k <= 1 ? 1 : k * factorial(k - 1); }
double binomial(int n, int k) { return factorial(n) / (factorial(k) * factorial(n - k)); }

// target += factor a b, elementwise.
void add_product(Matrix& target, double factor, const Matrix& a, const Matrix& b) {
  const std::span<double> out = target.values();
#pragma omp simd
  for (std::size_t i = 0; i < out.size(); ++i) out[i] += factor * a.values()[i] * b.values()[i];
}

Matrix elementwise(const Matrix& a, const Matrix& b, double factor = 1) {
  Matrix result(a.rows(), a.columns());
  add_product(result, factor, a, b);
  return result;
}

// Returns B_0 to B_order, each elementwise over a matrix of pairs of components. cumulants[k] is
// c_k, from k = 1. Cumulants beyond the list are zero.
//
//   B_k = sum_r C(k - 1, r - 1) c_r B_(k-r)      dB_d / dc_k = C(d, k) B_(d-k)
std::vector<Matrix> bell_polynomials(const std::vector<Matrix>& cumulants, int order) {
  const Index size = cumulants[1].rows();
  std::vector<Matrix> bell{Matrix(size, size, 1.0)};
  for (int k = 1; k <= order; ++k) {
    Matrix next(size, size);
    for (int r = 1; r <= k && r < std::ssize(cumulants); ++r) {
      add_product(next, binomial(k - 1, r - 1), cumulants[r], bell[k - r]);
    }
    bell.push_back(std::move(next));
  }
  return bell;
}

// With diagonal covariances V [components, columns], matrix products do all pairs at once.
class DiagonalTerm {
 public:
  DiagonalTerm(const MomentPoint& point, const MomentOptions& options)
      : point_(point), options_(options), last_(point.covariances.size() > 0 ? options.order : 1) {
    powers_.emplace_back(point.means.rows(), point.means.columns(), 1.0);
    odd_.push_back(point.means);
    for (int h = 1; h <= last_ / 2; ++h) {
      powers_.push_back(elementwise(powers_.back(), point.covariances));
      even_.push_back(elementwise(odd_.back(), point.means));
      odd_.push_back(elementwise(odd_.back(), point.covariances));
    }
  }

  double add_to(MomentPoint& gradient) const {
    const int order = options_.order;
    std::vector<Matrix> cumulants(1);
    for (int k = 1; k <= last_; ++k) cumulants.push_back(cumulant(k));
    for (double& first : cumulants[1].values()) {
      first += options_.augmentation * options_.augmentation;
    }
    const std::vector<Matrix> bell = bell_polynomials(cumulants, order);
    Matrix pair_weights(point_.means.rows(), point_.means.rows());
    add_outer(pair_weights, 2, point_.weights, point_.weights);
    for (int k = 1; k <= last_; ++k) {
      add_gradient(k, elementwise(pair_weights, bell[order - k], binomial(order, k) * factorial(k)),
                   gradient);
    }
    const Values inner_products = times_vector(bell[order], point_.weights);
    add_scaled(gradient.weights, 2, inner_products);
    return dot(point_.weights, inner_products);
  }

 private:
  // c_k of every pair: [components, components]
  Matrix cumulant(int k) const {
    const int h = k / 2;
    Matrix left(point_.means.rows(), point_.means.columns());
    if (k % 2 == 1) {
      add_scaled(left.values(), factorial(k), odd_[h].values());
      return product(left, transposed(odd_[h]));
    }
    add_scaled(left.values(), factorial(k - 1), powers_[h].values());
    add_scaled(left.values(), factorial(k), even_[h - 1].values());
    Matrix result = product(left, transposed(powers_[h]));
    make_symmetric(result.values(), result.rows());
    return result;
  }

  // `sensitivity` [components, components] is k! times the derivative of the term by c_k.
  void add_gradient(int k, const Matrix& sensitivity, MomentPoint& gradient) const {
    const int h = k / 2;
    if (k % 2 == 1) {
      const Matrix weighted = product(sensitivity, odd_[h]);
      add_product(gradient.means, 1, powers_[h], weighted);
      if (h >= 1) add_product(gradient.covariances, h, odd_[h - 1], weighted);
      return;
    }
    const Matrix weighted = product(sensitivity, powers_[h]);
    add_product(gradient.means, 1, odd_[h - 1], weighted);
    add_product(gradient.covariances, 0.5, powers_[h - 1], weighted);
    add_product(gradient.covariances, 0.5 * h, powers_[h - 1], product(sensitivity, even_[h - 1]));
    if (h >= 2) add_product(gradient.covariances, 0.5 * (h - 1), even_[h - 2], weighted);
  }

  const MomentPoint& point_;
  const MomentOptions& options_;
  int last_;                    // Later cumulants are zero.
  std::vector<Matrix> powers_;  // V^h
  std::vector<Matrix> odd_;     // mean V^h
  std::vector<Matrix> even_;    // mean^2 V^h
};

// One ordered pair of components with dense covariances.
class DensePair {
 public:
  DensePair(const MomentPoint& point, Index i, Index j, int order)
      : own_(point.means.columns(), point.means.columns(), point.covariances.row(i)) {
    const Matrix other(own_.rows(), own_.rows(), point.covariances.row(j));
    right_.emplace_back(point.means.row(i).begin(), point.means.row(i).end());
    left_.emplace_back(point.means.row(j).begin(), point.means.row(j).end());
    const Matrix step = order >= 4 ? product(other, own_) : Matrix();
    for (int h = 1; h <= order / 2; ++h) {
      middle_.push_back(times_vector(other, right_.back()));
      right_.push_back(times_vector(own_, middle_.back()));
      left_.push_back(times_vector(other, times_vector(own_, left_.back())));
      chains_.push_back(h == 1 ? other : product(step, chains_.back()));
    }
  }

  double cumulant(int k) const {
    const int h = k / 2;
    if (k % 2 == 1) return factorial(k) * dot(left_[0], right_[h]);
    const double means =
        dot(right_[0], middle_[h - 1]) + dot(left_[h - 1], times_vector(own_, left_[0]));
    return factorial(k - 1) * dot(own_.values(), chains_[h - 1].values()) +
           factorial(k) * means / 2;
  }

  // Adds `sensitivity` times the derivatives of c_k / k! to mean [columns] and to covariance
  // [columns, columns], which the caller must then make symmetric.
  void add_gradient(int k, double sensitivity, std::span<double> mean, Matrix& covariance) const {
    const int h = k / 2;
    if (k % 2 == 1) {
      add_scaled(mean, sensitivity, left_[h]);
      for (int t = 0; t < h; ++t) add_outer(covariance, sensitivity, left_[t], middle_[h - 1 - t]);
      return;
    }
    add_scaled(mean, sensitivity, middle_[h - 1]);
    add_scaled(covariance.values(), sensitivity / 2, chains_[h - 1].values());
    for (int t = 0; t < h - 1; ++t)
      add_outer(covariance, sensitivity / 2, middle_[t], middle_[h - 2 - t]);
    for (int t = 0; t < h; ++t) add_outer(covariance, sensitivity / 2, left_[t], left_[h - 1 - t]);
  }

 private:
  Matrix own_;                  // S_i
  std::vector<Values> right_;   // Z^t mean_i
  std::vector<Values> middle_;  // S_j Z^t mean_i
  std::vector<Values> left_;    // (Z^t)' mean_j
  std::vector<Matrix> chains_;  // S_j Z^t
};

double add_dense_term(const MomentPoint& point, const MomentOptions& options,
                      MomentPoint& gradient) {
  const int order = options.order;
  const Index size = point.means.columns();
  Values inner_products(point.weights.size());
  parallel_for(point.means.rows(), [&](Index i, int /*worker*/) {
    Matrix by_covariance(size, size);
    for (Index j = 0; j < point.means.rows(); ++j) {
      const DensePair pair(point, i, j, order);
      std::vector<Matrix> cumulants(1);
      for (int k = 1; k <= order; ++k) cumulants.emplace_back(1, 1, pair.cumulant(k));
      cumulants[1](0, 0) += options.augmentation * options.augmentation;
      const std::vector<Matrix> bell = bell_polynomials(cumulants, order);
      inner_products[i] += point.weights[j] * bell[order](0, 0);
      for (int k = 1; k <= order; ++k) {
        const double sensitivity = 2 * point.weights[i] * point.weights[j] * binomial(order, k) *
                                   factorial(k) * bell[order - k](0, 0);
        pair.add_gradient(k, sensitivity, gradient.means.row(i), by_covariance);
      }
    }
    make_symmetric(by_covariance.values(), size);
    add_scaled(gradient.covariances.row(i), 1, by_covariance.values());
  });
  add_scaled(gradient.weights, 2, inner_products);
  return dot(point.weights, inner_products);
}

}  // namespace

double add_model_term(const MomentPoint& point, const MomentOptions& options,
                      MomentPoint& gradient) {
  const Stage stage("moments of the model");
  return point.dense ? add_dense_term(point, options, gradient)
                     : DiagonalTerm(point, options).add_to(gradient);
}

}  // namespace polyad::mixture
