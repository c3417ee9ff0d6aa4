// Gaussian mixtures: clustering, densities and anomalies.
//
//   MixtureFit fit = fit_mixture(rows);  // Chooses the count and the covariance type by BIC.
//   Tensor clusters = fit.mixture.predict(rows).clusters;
//
// Rows are [count, dimensions], f32 or f64. NaN marks a missing cell, which is marginalised out.
// Results are f64, in the data's own units.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "polyad/progress.hpp"
#include "polyad/tensor.hpp"

namespace polyad {

/// With k components in n dimensions, the covariances have scikit-learn's shapes.
enum class Covariance {
  full,       ///< [k, n, n]
  tied,       ///< [n, n], shared by all components.
  diagonal,   ///< [k, n]
  spherical,  ///< [k]
};

/// "full", "tied", "diag" or "spherical".
std::string to_string(Covariance type);
Covariance parse_covariance(std::string_view name);

struct MixturePrediction {
  Tensor clusters;       ///< i32 [count]: the most probable component.
  Tensor probabilities;  ///< [count, k]
  Tensor log_densities;  ///< [count]
  Tensor anomalies;      ///< i32 [count]: 1 where the density is below the threshold.
};

struct MixtureSample {
  Tensor rows;      ///< [count, n]
  Tensor clusters;  ///< i32 [count]: the component that each row came from.
};

/// Copies are cheap, and many threads may use one mixture at once.
class Mixture {
 public:
  Mixture() = default;  ///< Undefined.
  /// Weights [k] are scaled to sum to 1, means are [k, n], and covariances positive definite.
  Mixture(const Tensor& weights, const Tensor& means, const Tensor& covariances, Covariance type);

  bool defined() const { return state_ != nullptr; }
  std::int64_t components() const;
  std::int64_t dimensions() const;
  Covariance covariance_type() const;
  std::int64_t free_parameters() const;

  /// These return copies.
  Tensor weights() const;
  Tensor means() const;
  Tensor covariances() const;
  Tensor full_covariances() const;  ///< [k, n, n], whatever the type.

  Tensor log_density(const Tensor& rows) const;
  MixturePrediction predict(const Tensor& rows) const;
  /// The same into the caller's memory. Either output may be empty.
  void score(std::span<const double> rows, std::span<double> log_densities,
             std::span<double> probabilities = {}) const;
  MixtureSample sample(std::int64_t count, Rng& rng) const;

  /// A row is an anomaly if its log density is below this. Minus infinity flags nothing. A row
  /// with missing cells is judged with those cells at their expected values.
  double anomaly_threshold() const { return anomaly_threshold_; }
  void set_anomaly_threshold(double log_density);

  /// One name per dimension, or none.
  const std::vector<std::string>& columns() const { return columns_; }
  void set_columns(std::vector<std::string> names);

 private:
  struct State;
  const State& state() const;

  std::shared_ptr<const State> state_;
  std::vector<std::string> columns_;
  double anomaly_threshold_ = 0;
};

enum class FitMethod {
  automatic,  ///< Starts from moments and from k-means, then EM, then split-merge moves.
  moments,    ///< A start from moments, then EM.
  em,         ///< Plain EM from one k-means start.
};

/// What is matched to the data's moment tensor.
enum class MomentModel {
  exact,       ///< The Gaussians' own moments, covariances included.
  means_only,  ///< A symmetric CP decomposition, biased by the noise.
  debiased,    ///< The same after removing `known_covariance` from the data's moment.
};

struct MomentStartOptions {
  int order = 4;
  MomentModel model = MomentModel::exact;
  Tensor known_covariance;  ///< For the debiased model: [n, n], [n] or a scalar.
  double augmentation = 0;  ///< In units of a typical row's length. 0 estimates it.
  int iterations = 0;       ///< 0 chooses.
  std::int64_t batch = 0;   ///< Rows per step of Adam. 0 takes L-BFGS, unless the data is tall.
};

struct FitOptions {
  std::int64_t components = 0;       ///< 0 chooses by BIC.
  std::int64_t most_components = 0;  ///< Bounds that choice. 0 goes on while BIC improves.
  /// The types to choose from by BIC. Empty means all.
  std::vector<Covariance> covariances;
  FitMethod method = FitMethod::automatic;
  MomentStartOptions moments;
  Mixture start;     ///< If defined, EM runs from it, and nothing is searched.
  int restarts = 1;  ///< The whole method runs this often, and the best result is kept.

  int iterations = 2000;    ///< The most EM iterations of one run. 0 returns the start.
  double tolerance = 1e-6;  ///< EM stops when it has less than this to gain, in nats per row.
  /// Added to every variance, as a share of that column's variance. Negative chooses 1e-6, and
  /// more for columns on whose repeated values a component could collapse.
  double regularization = -1;

  Tensor row_weights;                ///< [count]. A weight of 2 counts like two copies of a row.
  double anomaly_share = 0.01;       ///< The threshold flags this share of the fitted rows.
  std::vector<std::string> columns;  ///< Names, for the mixture and for notes.
  std::uint64_t seed = 0;
  ProgressCallback progress;
};

/// One of the models that were compared.
struct MixtureCandidate {
  Covariance covariance = Covariance::full;
  std::int64_t components = 0;
  double log_likelihood = 0;
  double bic = 0;
};

struct MixtureFit {
  Mixture mixture;            ///< Components are sorted by falling weight.
  std::int64_t rows = 0;      ///< Those with a weight and at least one cell.
  double log_likelihood = 0;  ///< The total over the rows.
  double bic = 0;             ///< -2 log L + P log N, so lower is better.
  double aic = 0;
  bool converged = false;
  std::int64_t em_iterations = 0;  ///< Over all starts and moves.
  double em_seconds = 0;
  std::int64_t missing_cells = 0;
  std::vector<MixtureCandidate> candidates;
  std::vector<std::string> notes;  ///< What a user should know, such as a constant column.
};

/// Rows that need not fit in memory.
class RowSource {
 public:
  virtual ~RowSource() = default;
  virtual std::int64_t rows() const = 0;
  virtual std::int64_t columns() const = 0;
  /// Fills `values` with whole rows, from row `first` on. Called from several threads at once.
  virtual void read(std::int64_t first, std::span<double> values) const = 0;
};

MixtureFit fit_mixture(const Tensor& rows, const FitOptions& options = {});
MixtureFit fit_mixture(const RowSource& rows, const FitOptions& options = {});

/// Saving a fit also records its settings and the candidates.
void save_mixture(const std::string& path, const Mixture& mixture);
void save_mixture(const std::string& path, const MixtureFit& fit);
Mixture load_mixture(const std::string& path);

}  // namespace polyad
