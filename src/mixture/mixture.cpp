// The public Mixture: a finished model in the data's own units, which scores and draws rows.
#include "polyad/mixture.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>
#include <numeric>

#include "backend/linalg.hpp"
#include "core/threads/parallel.hpp"
#include "core/watch.hpp"
#include "mixture/rows/slabs.hpp"
#include "mixture/scoring/anomalies.hpp"
#include "polyad/ops.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {

using namespace mixture;

namespace {

Tensor f64_copy(const Tensor& x, const char* name) {
  require(x.defined(), "mixture: the ", name, " are undefined");
  const OnHost on_host;
  Tensor copy = empty(x.shape(), DType::f64);
  copy.assign(x);
  const auto is_finite = [](double value) { return std::isfinite(value); };
  require(std::ranges::all_of(copy.values<double>(), is_finite), "mixture: the ", name,
          " must be finite");
  return copy;
}

// The Cholesky factor of a covariance, or the roots of its diagonal.
Matrix root_of(const Component& component, std::size_t number) {
  Matrix root = component.covariance;
  for (Index i = 0; i < root.rows(); ++i) {
    for (Index c = 0; c < i; ++c) {
      require(std::abs(root(i, c) - root(c, i)) <= 1e-5 * std::sqrt(root(i, i) * root(c, c)),
              "mixture: the covariances must be symmetric");
    }
  }
  if (component.dense()) {
    require(cholesky(root.values(), root.rows()), "mixture: the covariance of component ", number,
            " is not positive definite");
  } else {
    for (double& entry : root.values()) entry = std::sqrt(entry);
  }
  return root;
}

}  // namespace

std::string to_string(Covariance type) {
  constexpr const char* names[] = {"full", "tied", "diag", "spherical"};
  return names[static_cast<int>(type)];
}

Covariance parse_covariance(std::string_view name) {
  for (const Covariance type :
       {Covariance::full, Covariance::tied, Covariance::diagonal, Covariance::spherical}) {
    if (name == to_string(type)) return type;
  }
  reject("the covariance type ", in_quotes(name), " is not full, tied, diag or spherical");
}

struct Mixture::State {
  // Any of these may be empty.
  struct Outputs {
    std::span<double> log_densities;    // [count]
    std::span<double> probabilities;    // [count, components]
    std::span<std::int32_t> clusters;   // [count]
    std::span<std::int32_t> anomalies;  // [count]
  };

  struct Scoring {
    Scoring(Gaussians gaussians, const Scaling& units)
        : model(std::move(gaussians)), scorer(model, units, true) {}
    Gaussians model;
    Scorer scorer;
  };

  State(Tensor all_weights, Tensor all_means, Tensor all_covariances, Covariance covariance_type)
      : weights(std::move(all_weights)),
        means(std::move(all_means)),
        covariances(std::move(all_covariances)),
        type(covariance_type),
        scaling(scaling_of(in_units(Scaling::identity(dimensions())))) {
    const Gaussians model = in_units(scaling);
    for (const Component& each : model.components) {
      if (roots.empty() || type != Covariance::tied) roots.push_back(root_of(each, roots.size()));
    }
  }

  Index components() const { return means.shape()[0]; }
  Index dimensions() const { return means.shape()[1]; }

  Gaussians in_units(const Scaling& units) const {
    return to_gaussians(weights, means, covariances, type, units);
  }

  // It is made on first use, because it would triple the memory of a mixture that is only drawn
  // from.
  const Scorer& scorer() const {
    const std::lock_guard lock(scoring_mutex);
    if (scoring == nullptr) scoring = std::make_unique<Scoring>(in_units(scaling), scaling);
    return scoring->scorer;
  }

  // rows [count, columns] -> out
  template <class T>
  void score(const Mixture& owner, std::span<const T> rows, const Outputs& out) const {
    const Stage stage("score rows");
    const Scorer& prepared = scorer();
    const Index size = dimensions();
    const Index count = std::ssize(rows) / size;
    const auto load = [&](Block& block, Index first, Index length) {
      block.load(rows.subspan(first * size, length * size), {}, scaling, StoredTypes::f64);
    };
    const auto write = [&](const Scorer::Scores& scores, Index first, Index length) {
      write_outputs(owner, scores, first, length, out);
    };
    if (Device* const device = current_device(); device != nullptr && suits_device(count, size)) {
      return prepared.score_on(*device, count, load, write);
    }
    parallel_for((count + block_rows - 1) / block_rows, [&](Index index, int /*worker*/) {
      const Index first = index * block_rows;
      Block block;
      Workspace workspace;
      load(block, first, std::min(block_rows, count - first));
      write(prepared.score(block, workspace), first, block.rows());
    });
  }

  void score(const Mixture& owner, const Tensor& rows, const Outputs& out) const {
    with_real_type(rows.dtype(), [&]<class T>(T) { score(owner, rows.values<T>(), out); });
  }

  void write_outputs(const Mixture& owner, const Scorer::Scores& scores, Index first, Index length,
                     const Outputs& out) const {
    const Index count = components();
    const auto component_weights = weights.values<double>();
    if (!out.log_densities.empty()) {
      std::copy_n(scores.log_densities, length, &out.log_densities[first]);
    }
    for (Index row = 0; row < length && !out.probabilities.empty(); ++row) {
      for (Index j = 0; j < count; ++j) {
        out.probabilities[(first + row) * count + j] = line(scores.responsibilities, j)[row];
      }
    }
    if (out.clusters.empty() && out.anomalies.empty()) return;
    for (Index row = 0; row < length; ++row) {
      std::int32_t best = 0;
      for (std::int32_t j = 1; j < count; ++j) {
        if (line(scores.responsibilities, j)[row] > line(scores.responsibilities, best)[row])
          best = j;
      }
      const bool is_anomaly = component_weights[best] < owner.anomaly_weight() ||
                              scores.completed[row] < owner.anomaly_threshold();
      if (!out.clusters.empty()) out.clusters[first + row] = best;
      if (!out.anomalies.empty()) out.anomalies[first + row] = is_anomaly ? 1 : 0;
    }
  }

  Index count_rows(const Tensor& rows) const {
    require(rows.rank() == 2 && rows.shape()[1] == dimensions() && rows.dtype() != DType::i32,
            "mixture: the rows must be f32 or f64 [count, ", dimensions(), "], not ", rows.dtype(),
            " ", rows.shape());
    return rows.shape()[0];
  }

  Tensor weights, means, covariances;
  Covariance type;
  Scaling scaling;
  std::vector<Matrix> roots;  // One for each component, or one for all if they are tied.
  mutable std::mutex scoring_mutex;
  mutable std::unique_ptr<const Scoring> scoring;
};

Mixture::Mixture(const Tensor& weights, const Tensor& means, const Tensor& covariances,
                 Covariance type)
    : anomaly_threshold_(-HUGE_VAL) {
  Tensor own_weights = f64_copy(weights, "weights");
  Tensor own_means = f64_copy(means, "means");
  Tensor own_covariances = f64_copy(covariances, "covariances");
  require(means.rank() == 2 && means.size() > 0 && weights.shape() == Shape{means.shape()[0]},
          "mixture: weights ", weights.shape(), " and means ", means.shape(),
          " must be [k] and [k, n]");
  const Shape expected = covariance_shape(type, means.shape()[0], means.shape()[1]);
  require(covariances.shape() == expected, "mixture: ", type, " covariances must be ", expected,
          ", not ", covariances.shape());
  const std::span<double> values = own_weights.mutable_values<double>();
  const double total = std::accumulate(values.begin(), values.end(), 0.0);
  for (double& weight : values) {
    // Weights that already sum to 1 are kept to the bit, so that a saved mixture loads unchanged.
    if (std::abs(total - 1) > 1e-13) weight /= total;
    require(weight > 0 && total > 0, "mixture: the weights must be positive");
  }
  state_ = std::make_shared<const State>(std::move(own_weights), std::move(own_means),
                                         std::move(own_covariances), type);
}

const Mixture::State& Mixture::state() const {
  require(defined(), "the mixture is undefined");
  return *state_;
}

std::int64_t Mixture::components() const { return state().components(); }
std::int64_t Mixture::dimensions() const { return state().dimensions(); }
Covariance Mixture::covariance_type() const { return state().type; }
Tensor Mixture::weights() const { return state().weights.clone(); }
Tensor Mixture::means() const { return state().means.clone(); }
Tensor Mixture::covariances() const { return state().covariances.clone(); }

std::int64_t Mixture::free_parameters() const {
  return mixture::free_parameters(covariance_type(), components(), dimensions());
}

Tensor Mixture::full_covariances() const {
  const Shape shape{components(), dimensions(), dimensions()};
  if (is_dense(covariance_type())) return broadcast_to(covariances(), shape);
  return reshape(covariances(), {components(), -1, 1}) * eye(dimensions(), DType::f64);
}

void Mixture::set_anomaly_threshold(double log_density) {
  require(!std::isnan(log_density), "mixture: the anomaly threshold must be a number");
  anomaly_threshold_ = log_density;
}

void Mixture::set_anomaly_weight(double weight) {
  require(weight >= 0 && weight <= 1, "mixture: the anomaly weight must be from 0 to 1");
  anomaly_weight_ = weight;
}

void Mixture::set_columns(std::vector<std::string> names) {
  require(names.empty() || std::ssize(names) == dimensions(), "mixture: ", names.size(),
          " names were given for ", dimensions(), " columns");
  columns_ = std::move(names);
}

void Mixture::score(std::span<const double> rows, std::span<double> log_densities,
                    std::span<double> probabilities, std::span<std::int32_t> clusters,
                    std::span<std::int32_t> anomalies) const {
  const Index count = std::ssize(rows) / dimensions();
  require(count * dimensions() == std::ssize(rows), "mixture: ", rows.size(),
          " values are not whole rows of ", dimensions());
  const auto require_room = [&](auto output, Index needed, const char* name) {
    require(output.empty() || std::ssize(output) == needed, "mixture: ", count,
            " rows need room for ", needed, ' ', name, ", not ", output.size());
  };
  require_room(log_densities, count, "log densities");
  require_room(probabilities, count * components(), "probabilities");
  require_room(clusters, count, "clusters");
  require_room(anomalies, count, "anomalies");
  state().score(*this, rows, {log_densities, probabilities, clusters, anomalies});
}

Tensor Mixture::log_density(const Tensor& rows) const {
  Tensor result = empty({state().count_rows(rows)}, DType::f64);
  state().score(*this, rows, {.log_densities = result.mutable_values<double>()});
  return result;
}

MixturePrediction Mixture::predict(const Tensor& rows) const {
  const Index count = state().count_rows(rows);
  MixturePrediction result{empty({count}, DType::i32), empty({count, components()}, DType::f64),
                           empty({count}, DType::f64), empty({count}, DType::i32)};
  state().score(
      *this, rows,
      {result.log_densities.mutable_values<double>(), result.probabilities.mutable_values<double>(),
       result.clusters.mutable_values<std::int32_t>(),
       result.anomalies.mutable_values<std::int32_t>()});
  return result;
}

MixtureSample Mixture::sample(std::int64_t count, Rng& rng) const {
  require(count >= 0, "mixture: cannot draw ", count, " rows");
  const auto weights = state().weights.values<double>();
  const Scaling& scaling = state().scaling;
  const Index size = dimensions();
  MixtureSample result{empty({count, size}, DType::f64), empty({count}, DType::i32)};
  const auto rows = result.rows.mutable_values<double>();
  PoolVector<double> noise(size);
  for (Index row = 0; std::int32_t & j : result.clusters.mutable_values<std::int32_t>()) {
    double left = rng.uniform();
    for (j = 0; j + 1 < std::ssize(weights) && left >= weights[j]; ++j) left -= weights[j];
    const Matrix& root = state().roots[state().type == Covariance::tied ? 0 : j];
    for (Index c = 0; c < size; ++c) {
      noise[c] = rng.normal();
      const double deviation =
          root.rows() > 1 ? dot(root.row(c).first(c + 1), noise) : root(0, c) * noise[c];
      rows[row * size + c] =
          state().means.values<double>()[j * size + c] + scaling.scale[c] * deviation;
    }
    ++row;
  }
  return result;
}

}  // namespace polyad
