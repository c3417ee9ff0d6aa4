// Mixtures: clusters, densities, anomalies and missing cells.
//
//   MixtureFit fit = fit_mixture(rows);  // Chooses the count and the family.
//   Tensor clusters = fit.mixture.predict(rows).clusters;
//
// Rows are [count, dimensions], f32 or f64. NaN marks a missing cell, which is marginalised out.
// Results are f64, in the data's own units.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "polyad/model_file.hpp"
#include "polyad/progress.hpp"
#include "polyad/table.hpp"
#include "polyad/tensor.hpp"

#pragma GCC visibility push(default)
namespace polyad {

/// With k components in n dimensions, the covariances have scikit-learn's shapes.
enum class Covariance {
  full,       ///< [k, n, n]
  tied,       ///< [n, n], shared by all components.
  diagonal,   ///< [k, n]
  spherical,  ///< [k]
  factor,     ///< [k, n]: a diagonal, to which MixtureFamily::loadings add a matrix of low rank.
};

/// "full", "tied", "diag", "spherical" or "factor".
std::string to_string(Covariance type);
Covariance parse_covariance(std::string_view name);

/// What makes a skewed column symmetric: y = origin + width f((x - origin) / width). From 0 to
/// `reach`, f is asinh, which is nearly a logarithm. Outside it goes on in a straight line, so
/// every x has a density, and no draw is absurdly large. The width is negative if the long tail is
/// on the left, and 0 leaves the column alone.
struct ColumnTransform {
  double origin = 0;
  double width = 0;
  double reach = 0;

  bool is_active() const { return width != 0; }
  double apply(double x) const {
    if (!is_active()) return x;
    const double z = (x - origin) / width, inside = std::clamp(z, 0.0, reach);
    return origin + width * (std::asinh(inside) + (z - inside) / std::sqrt(1 + inside * inside));
  }
  double invert(double y) const {
    if (!is_active()) return y;
    const double f = (y - origin) / width, inside = std::clamp(f, 0.0, std::asinh(reach));
    return origin + width * (std::sinh(inside) + (f - inside) * std::cosh(inside));
  }
  /// The log of dy / dx.
  double log_slope(double x) const {
    const double inside = is_active() ? std::clamp((x - origin) / width, 0.0, reach) : 0;
    return -std::log1p(inside * inside) / 2;
  }
};

/// How a mixture differs from a plain Gaussian one. By default it does not.
struct MixtureFamily {
  /// If finite, the components are Student's t, and the covariances are their scale matrices.
  double degrees_of_freedom = HUGE_VAL;
  /// One for each column, or none. The means and covariances are those of the transformed columns.
  std::vector<ColumnTransform> transforms = {};
  Tensor loadings = {};  ///< [k, rank, n], for factor covariances. Each L adds L'L to its diagonal.
  /// [k]: the cluster of each component, counting from 0. If empty, each is its own cluster.
  std::vector<std::int32_t> clusters = {};
  /// The last components may have this for their cluster. They hold noise and stray rows, which are
  /// given to the nearest cluster.
  static constexpr std::int32_t background = -1;
};

struct MixturePrediction {
  Tensor clusters;        ///< i32 [count]: the most probable cluster.
  Tensor probabilities;   ///< [count, clusters]
  Tensor log_densities;   ///< [count]
  Tensor anomalies;       ///< i32 [count]: 1 for an anomaly, else 0.
  Tensor components;      ///< i32 [count]: the likeliest of that cluster's and the background's.
  Tensor anomaly_scores;  ///< [count]. Higher is stranger.
  /// [count]: the share of normal rows that are as strange. NaN if the mixture is not calibrated.
  Tensor tail_probabilities;
};

/// The caller's memory for the parts of a MixturePrediction. Any may be empty.
struct MixtureScores {
  std::span<double> log_densities = {};
  std::span<double> probabilities = {};
  std::span<std::int32_t> clusters = {};
  std::span<std::int32_t> anomalies = {};
  std::span<std::int32_t> components = {};
  std::span<double> anomaly_scores = {};
  std::span<double> tail_probabilities = {};
};

struct MixtureSample {
  Tensor rows;      ///< [count, n]
  Tensor clusters;  ///< i32 [count]: the cluster that each row came from, or the background.
};

struct MixtureImputation {
  Tensor rows;        ///< [count, n], with each missing cell at its conditional mean.
  Tensor deviations;  ///< [count, n]: its conditional standard deviation, and 0 for other cells.
};

struct AnomalyCalibration;

/// Copies are cheap, and many threads may use one mixture at once.
class Mixture {
 public:
  Mixture() = default;  ///< Undefined.
  /// Weights [k] are scaled to sum to 1, means are [k, n], and covariances positive definite.
  Mixture(const Tensor& weights, const Tensor& means, const Tensor& covariances, Covariance type,
          MixtureFamily family = {});

  bool defined() const { return state_ != nullptr; }
  std::int64_t components() const;
  std::int64_t clusters() const;  ///< A cluster is made of one component or more.
  std::int64_t dimensions() const;
  Covariance covariance_type() const;
  std::int64_t free_parameters() const;

  /// These return copies.
  Tensor weights() const;
  Tensor means() const;
  Tensor covariances() const;
  Tensor full_covariances() const;  ///< [k, n, n], whatever the type.
  MixtureFamily family() const;     ///< Its clusters are never empty.

  Tensor log_density(const Tensor& rows) const;
  MixturePrediction predict(const Tensor& rows) const;
  /// The same into the caller's memory. Any output may be empty. Once the pool is warm, it
  /// allocates nothing.
  void score(std::span<const double> rows, std::span<double> log_densities,
             std::span<double> probabilities = {}, std::span<std::int32_t> clusters = {},
             std::span<std::int32_t> anomalies = {}) const;
  void score_into(std::span<const double> rows, const MixtureScores& scores) const;
  /// The columns that make a row [n] strange, the strongest first. Each is the one whose absence
  /// most lowers the anomaly score. The list ends when the rest is no anomaly, or at `most`.
  std::vector<std::int64_t> explain(std::span<const double> row, std::int64_t most = 5) const;

  MixtureSample sample(std::int64_t count, Rng& rng) const;
  /// Fills each missing cell from its row's other cells.
  MixtureImputation impute(const Tensor& rows) const;
  /// The same with one random draw for each row.
  Tensor draw_missing(const Tensor& rows, Rng& rng) const;

  /// What a fit learnt about strange rows. Without it, this is null, and the anomaly score is minus
  /// the log density.
  const AnomalyCalibration* calibration() const { return calibration_.get(); }
  void set_calibration(AnomalyCalibration calibration);
  /// A row is an anomaly if its tail probability is below this. It needs a calibration.
  double anomaly_share() const { return anomaly_share_; }
  void set_anomaly_share(double share);
  /// While that share is 0, a row is an anomaly if its log density is below this. So setting this
  /// sets the share to 0. Minus infinity flags nothing. A row with missing cells is tested with
  /// those cells at their expected values.
  double anomaly_threshold() const { return anomaly_threshold_; }
  void set_anomaly_threshold(double log_density);
  /// A row is also an anomaly if its component weighs less than this. That catches an outlier which
  /// has been given a component of its own.
  double anomaly_weight() const { return anomaly_weight_; }
  void set_anomaly_weight(double weight);

  /// One name per dimension, or none.
  const std::vector<std::string>& columns() const { return columns_; }
  void set_columns(std::vector<std::string> names);

 private:
  struct State;
  const State& state() const;

  std::shared_ptr<const State> state_;
  std::shared_ptr<const AnomalyCalibration> calibration_;
  std::vector<std::string> columns_;
  double anomaly_share_ = 0;
  double anomaly_threshold_ = 0;
  double anomaly_weight_ = 0;
};

/// Anomalies among the fitted rows can win components of their own, and then look normal. A mixture
/// of few components has none to spare for them. So several mixtures judge each row.
struct AnomalyCalibration {
  /// The judges other than the mixture itself, which comes last.
  std::vector<Mixture> coarse;
  /// [judges]. A judge's verdict is (center - log density) / spread.
  std::vector<double> centers, spreads;
  /// Anomaly scores of rows that the judges had not seen, rising, and the tail probability of each.
  std::vector<double> scores, tail_probabilities;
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
  std::int64_t batch = 0;   ///< If not 0, Adam takes this many rows a step, in place of L-BFGS.
};

/// By default a fit also chooses the MixtureFamily, shrinks the covariances, and leaves out rows
/// with wild cells. The fit is a plain Gaussian mixture if the options name a method, a
/// regularization, or a covariance type other than `factor`.
struct FitOptions {
  /// How many clusters. 0 chooses. In a plain Gaussian mixture, each is one component.
  std::int64_t components = 0;
  std::int64_t most_components = 0;  ///< 0 goes on while BIC improves.
  /// The types to choose from by BIC. Empty means all.
  std::vector<Covariance> covariances;
  FitMethod method = FitMethod::automatic;
  MomentStartOptions moments;
  Mixture start;     ///< If defined, EM runs from it, and nothing is searched.
  int restarts = 1;  ///< The whole method runs this often, and the best result is kept.

  int iterations = 2000;  ///< The most EM iterations of one run. 0 returns the start.
  /// EM stops when it has less than this left to gain, in nats per row. By default 1e-6, and down
  /// to 1e-9 on small tables.
  std::optional<double> tolerance;
  /// No variance, in any direction, falls below this fraction of the columns' variances. By default
  /// each column gets a floor that suits its rounding and its repeated values, and the search does
  /// not reward a component for fitting a handful of rows tightly.
  std::optional<double> regularization;

  /// Starts, moves and the choice by BIC use a sample of at most this many rows, and the last run
  /// of EM uses all. 0 chooses.
  std::int64_t search_rows = 0;
  std::size_t memory = std::size_t{192} << 20;  ///< Rows that take more bytes are streamed.

  Tensor row_weights;           ///< [count]. A weight of 2 counts like two copies of a row.
  double anomaly_share = 0.01;  ///< Of new, normal rows, to be flagged. 0 skips the calibration.
  std::uint64_t seed = 0;
  ProgressCallback progress;
  /// Each rank passes its own rows and their weights. All get the same fit, that of all their rows
  /// joined in the order of the ranks.
  Ranks ranks;

  std::int64_t rank = 0;  ///< Of factor covariances. 0 chooses by BIC.
  /// After so many seconds, the fit finishes with the best mixture so far. 0 sets no limit.
  double time_limit = 0;
  /// Raises any lower floor to this variance, in the data's own units. Unlike `regularization`, it
  /// leaves the rest of the fit as it is.
  double least_variance = 0;
};

/// One of the models that were compared.
struct MixtureCandidate {
  Covariance covariance = Covariance::full;
  std::int64_t components = 0;
  double log_likelihood = 0;
  double bic = 0;
  /// Some component has too few rows for its parameters, so that the BIC flatters the model.
  bool doubtful = false;
};

struct MixtureFit {
  Mixture mixture;            ///< Clusters, and the components of each, go by falling weight.
  std::int64_t rows = 0;      ///< Those with a weight and at least one cell.
  double log_likelihood = 0;  ///< The total over the rows.
  double bic = 0;             ///< -2 log L + P log N, so lower is better.
  double aic = 0;
  bool converged = false;
  std::int64_t em_iterations = 0;  ///< Over all starts and moves.
  double em_seconds = 0;
  std::int64_t missing_cells = 0;
  std::int64_t search_rows = 0;  ///< How many rows the candidates were compared on.
  std::vector<MixtureCandidate> candidates;
  std::map<std::string, std::string> settings;  ///< The options, for the model file.
  std::vector<std::string> notes;  ///< What a user should know, such as a constant column.
  TableNotation notation;          ///< How the table was written, for the model file.
  double weight = 0;               ///< The total weight of the rows.
};

MixtureFit fit_mixture(const Tensor& rows, const FitOptions& options = {});
/// A large table is read block by block, and so need not fit in memory.
MixtureFit fit_mixture(const Table& table, const FitOptions& options = {});

/// Saving a fit also records its settings and the candidates.
void save_mixture(const std::string& path, const Mixture& mixture);
void save_mixture(const std::string& path, const MixtureFit& fit);
Mixture load_mixture(const std::string& path);
Mixture load_mixture(const ModelFile& file);

/// The models that were compared when a saved mixture was fitted. Empty if the file lists none.
std::vector<MixtureCandidate> load_mixture_candidates(const ModelFile& file);
/// How the table of that fit was written. It has no columns if the file does not say.
TableNotation load_mixture_notation(const ModelFile& file);

/// Makes a fit remember which columns of its file it used, even if they had no names. Call it
/// before saving, so that read_table_for_mixture() finds them in other files of that layout.
void record_mixture_columns(MixtureFit& fit, const Table& table);

struct TableForMixture {
  Table table;  ///< The mixture's columns, in its order. The report warns of what was assumed.
  std::vector<std::string> kept_names;  ///< The kept columns, as the file spells them.
  /// Each call gives the text of one cell of the kept columns, row after row. The text is valid
  /// while this function lives. Throws InputError after the last cell.
  std::function<std::string_view()> next_kept_cell;
};

/// Reads a table as a saved mixture read its own, and refuses other units. Columns are matched by
/// name if both sides have names, and otherwise by position if their number leaves no doubt.
/// Columns that the options choose are taken in that order, unless they have the mixture's names.
/// Those in `keep`, such as an id, are also kept as text.
TableForMixture read_table_for_mixture(const ModelFile& file, const std::string& path,
                                       const TableOptions& options = {},
                                       const std::vector<std::string>& keep = {});

struct TableToImpute {
  Table table;  ///< Those of the mixture's columns that the file has, in the mixture's order.
  /// For each of the mixture's columns, its place in `table.report().columns`, or -1 if absent.
  std::vector<std::int64_t> positions;
  /// As `next_kept_cell`, for every column of the file.
  std::function<std::string_view()> next_cell;
};

/// The same, but a file with names may lack some of the mixture's columns.
TableToImpute read_table_to_impute(const ModelFile& file, const std::string& path,
                                   const TableOptions& options = {});

}  // namespace polyad
#pragma GCC visibility pop
