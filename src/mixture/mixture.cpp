// The public Mixture: a finished model in the data's own units, which draws rows. scoring/ has the
// rest of its work.
#include "polyad/mixture.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "backend/linalg.hpp"
#include "mixture/state.hpp"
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

// Checks the family against the means [k, n], and gives it a copy of the loadings.
MixtureFamily checked(MixtureFamily family, const Shape& means, Covariance type) {
  require(family.degrees_of_freedom > 2, "mixture: the degrees of freedom must be above 2");
  require(family.transforms.empty() || std::ssize(family.transforms) == means[1],
          "mixture: there must be one transform for each column, or none");
  for (const auto& [origin, width, reach] : family.transforms) {
    require(std::isfinite(origin + width) && reach >= 0 && reach < 1e100,
            "mixture: a transform must be finite, with a reach of at least 0");
  }
  if (std::ranges::none_of(family.transforms, &ColumnTransform::is_active))
    family.transforms.clear();
  require(family.loadings.defined() == (type == Covariance::factor),
          "mixture: factor covariances, and no others, have loadings");
  if (family.loadings.defined()) {
    const Shape shape = family.loadings.shape();
    require(shape.rank() == 3 && shape[0] == means[0] && shape[1] > 0 && shape[2] == means[1],
            "mixture: the loadings ", shape, " must be [k, rank, n], for means ", means);
    family.loadings = f64_copy(family.loadings, "loadings");
  }
  std::vector<std::int32_t>& clusters = family.clusters;
  if (clusters.empty()) {
    clusters.resize(means[0]);
    std::iota(clusters.begin(), clusters.end(), 0);
  }
  require(std::ssize(clusters) == means[0], "mixture: each component needs a cluster");
  const auto noise = std::ranges::find(clusters, MixtureFamily::background);
  require(
      noise != clusters.begin() &&
          std::count(noise, clusters.end(), MixtureFamily::background) == clusters.end() - noise,
      "mixture: the background's components must come after those of the clusters");
  for (const std::int32_t cluster : std::span(clusters.begin(), noise)) {
    require(cluster == 0 || (cluster > 0 && std::ranges::count(clusters, cluster - 1) > 0),
            "mixture: the clusters must count from 0, and leave out no number");
  }
  return family;
}

}  // namespace

// Marsaglia and Tsang (2000) draw from the gamma distribution of shape degrees / 2.
double mixture::draw_precision(double degrees, Rng& rng) {
  if (std::isinf(degrees)) return 1;
  const double shape = degrees / 2 - 1.0 / 3;
  for (;;) {
    const double normal = rng.normal();
    const double root = 1 + normal / std::sqrt(9 * shape);
    const double cube = root * root * root;
    if (root > 0 &&
        std::log(rng.uniform()) < normal * normal / 2 + shape * (1 - cube + std::log(cube))) {
      return 2 * shape * cube / degrees;
    }
  }
}

std::string to_string(Covariance type) {
  constexpr const char* names[] = {"full", "tied", "diag", "spherical", "factor"};
  return names[static_cast<int>(type)];
}

Covariance parse_covariance(std::string_view name) {
  for (const Covariance type : {Covariance::full, Covariance::tied, Covariance::diagonal,
                                Covariance::spherical, Covariance::factor}) {
    if (name == to_string(type)) return type;
  }
  reject("the covariance type ", in_quotes(name), " is not full, tied, diag, spherical or factor");
}

Mixture::State::State(Tensor all_weights, Tensor all_means, Tensor all_covariances,
                      Covariance covariance_type, MixtureFamily whole_family)
    : weights(std::move(all_weights)),
      means(std::move(all_means)),
      covariances(std::move(all_covariances)),
      type(covariance_type),
      family(std::move(whole_family)),
      clusters(std::ranges::max(family.clusters) + 1),
      scaling(scaling_of(in_units(Scaling::identity(dimensions())))) {
  scaling.transforms = family.transforms;
  const Gaussians model = in_units(scaling);
  for (const Component& each : model.components) {
    if (roots.empty() || type != Covariance::tied) roots.push_back(root_of(each, roots.size()));
  }
}

Mixture::Mixture(const Tensor& weights, const Tensor& means, const Tensor& covariances,
                 Covariance type, MixtureFamily family)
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
                                         std::move(own_covariances), type,
                                         checked(std::move(family), means.shape(), type));
}

const Mixture::State& Mixture::state() const {
  require(defined(), "the mixture is undefined");
  return *state_;
}

std::int64_t Mixture::components() const { return state().components(); }
std::int64_t Mixture::clusters() const { return state().clusters; }
std::int64_t Mixture::dimensions() const { return state().dimensions(); }
Covariance Mixture::covariance_type() const { return state().type; }
Tensor Mixture::weights() const { return state().weights.clone(); }
Tensor Mixture::means() const { return state().means.clone(); }
Tensor Mixture::covariances() const { return state().covariances.clone(); }

MixtureFamily Mixture::family() const {
  MixtureFamily copy = state().family;
  if (copy.loadings.defined()) copy.loadings = copy.loadings.clone();
  return copy;
}

std::int64_t Mixture::free_parameters() const {
  const auto& [degrees, transforms, loadings, clusters] = state().family;
  return mixture::free_parameters(covariance_type(), components(), dimensions(),
                                  loadings.defined() ? loadings.shape()[1] : 0) +
         (std::isfinite(degrees) ? 1 : 0) +
         std::ranges::count_if(transforms, &ColumnTransform::is_active);
}

Tensor Mixture::full_covariances() const {
  const Shape shape{components(), dimensions(), dimensions()};
  if (is_dense(covariance_type())) return broadcast_to(covariances(), shape);
  const Tensor diagonals =
      reshape(covariances(), {components(), -1, 1}) * eye(dimensions(), DType::f64);
  const Tensor& loadings = state().family.loadings;
  return loadings.defined() ? diagonals + matmul(transpose(loadings), loadings) : diagonals;
}

void Mixture::set_anomaly_threshold(double log_density) {
  require(!std::isnan(log_density), "mixture: the anomaly threshold must be a number");
  anomaly_threshold_ = log_density;
  anomaly_share_ = 0;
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

MixtureSample Mixture::sample(std::int64_t count, Rng& rng) const {
  require(count >= 0, "mixture: cannot draw ", count, " rows");
  const State& own = state();
  const auto weights = own.weights.values<double>();
  const Tensor& loadings = own.family.loadings;
  const Index rank = loadings.defined() ? loadings.shape()[1] : 0;
  const Index size = dimensions();
  MixtureSample result{empty({count, size}, DType::f64), empty({count}, DType::i32)};
  PoolVector<double> noise(size);
  for (Index row = 0; row < count; ++row) {
    const auto values = result.rows.mutable_values<double>().subspan(row * size, size);
    Index j = 0;
    for (double left = rng.uniform(); j + 1 < std::ssize(weights) && left >= weights[j]; ++j) {
      left -= weights[j];
    }
    result.clusters.mutable_values<std::int32_t>()[row] = own.family.clusters[j];
    const Matrix& root = own.roots[own.type == Covariance::tied ? 0 : j];
    for (Index c = 0; c < size; ++c) {
      noise[c] = rng.normal();
      values[c] = own.scaling.scale[c] *
                  (root.rows() > 1 ? dot(root.row(c).first(c + 1), noise) : root(0, c) * noise[c]);
    }
    for (Index i = 0; i < rank; ++i) {
      add_scaled(values, rng.normal(), loadings.values<double>().subspan((j * rank + i) * size));
    }
    const double stretch = 1 / std::sqrt(draw_precision(own.family.degrees_of_freedom, rng));
    for (Index c = 0; c < size; ++c) {
      values[c] = own.scaling.transform(c).invert(own.means.values<double>()[j * size + c] +
                                                  stretch * values[c]);
    }
  }
  return result;
}

}  // namespace polyad
