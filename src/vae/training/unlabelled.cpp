#include "vae/training/unlabelled.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "polyad/mixture.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"
#include "vae/state.hpp"

namespace polyad {
namespace {

constexpr std::int64_t most_rows_to_fit = 2000;
// A combination's pictures are strays if an even split between the unlabelled attribute's values
// would give it more than this many times as many.
constexpr std::int64_t stray_ratio = 20;

// Averages each picture down to `side` by `side` -> f64 [rows.size(), side * side * channels].
Tensor thumbnails(const ImageSet& images, std::span<const std::int64_t> rows, std::int64_t side) {
  const std::int64_t height = images.height(), width = images.width(), channels = images.channels();
  const double weight =
      static_cast<double>(side * side) / static_cast<double>(255 * height * width);
  Tensor result = zeros({std::ssize(rows), side * side * channels}, DType::f64);
  double* thumbnail = result.mutable_values<double>().data();
  for (const std::int64_t row : rows) {
    const std::uint8_t* level = images.picture(row).data();
    for (std::int64_t y = 0; y < height; ++y) {
      for (std::int64_t x = 0; x < width; ++x) {
        double* const pixel = thumbnail + (y * side / height * side + x * side / width) * channels;
        for (std::int64_t channel = 0; channel < channels; ++channel) {
          pixel[channel] += weight * *level++;
        }
      }
    }
    thumbnail += side * side * channels;
  }
  return result;
}

// The thumbnails of an evenly spaced sample of the set.
Tensor sample_thumbnails(const TrainingSet& set, std::int64_t side) {
  const std::vector<std::int64_t> sample = set.spaced_rows(most_rows_to_fit);
  const std::vector<double> all = set.parallel.map_pictures(
      set.images, sample,
      [&](const ImageSet& images, std::span<const std::int64_t> rows, std::size_t /*first*/) {
        return thumbnails(images, rows, side).to_vector();
      });
  return tensor({std::ssize(sample), side * side * set.images.channels()}, std::span(all));
}

// The first guess for each picture is its thumbnail's cluster. Three sizes of thumbnail are tried.
// The best is the one where clusters improve the BIC of a single Gaussian most, per column.
std::vector<std::int32_t> guess_values(const TrainingSet& set, std::int64_t values,
                                       std::uint64_t seed) {
  FitOptions fit;
  fit.covariances = {Covariance::full};
  fit.regularization = 1e-4;
  fit.tolerance = 1e-3;
  fit.anomaly_share = 0;
  fit.seed = seed;
  double best_gain = -std::numeric_limits<double>::infinity();
  std::int64_t best_side = 0;
  Mixture best;
  for (const std::int64_t side : {1, 2, 4}) {
    const Tensor rows = sample_thumbnails(set, side);
    fit.components = 1;
    const double single = fit_mixture(rows, fit).bic;
    fit.components = values;
    const MixtureFit clusters = fit_mixture(rows, fit);
    const double gain = (single - clusters.bic) / static_cast<double>(rows.shape()[1]);
    if (gain <= best_gain) continue;
    best_gain = gain;
    best_side = side;
    best = clusters.mixture;
  }
  return set.parallel.map_pictures(
      set.images, set.rows,
      [&](const ImageSet& images, std::span<const std::int64_t> rows, std::size_t /*first*/) {
        const Tensor clusters = best.predict(thumbnails(images, rows, best_side)).clusters;
        const std::span<const std::int32_t> guesses = clusters.values<std::int32_t>();
        return std::vector(guesses.begin(), guesses.end());
      });
}

}  // namespace

TrainingSet with_unlabelled_attribute(const TrainingSet& set, const VaeOptions& options) {
  std::vector<Attribute> attributes = set.table.attributes();
  std::int64_t values = options.unlabelled_values;
  const auto hidden = find_name(attribute_names(attributes), options.unlabelled);
  if (hidden) {
    if (values == 0) values = set.table.extents()[*hidden];
    attributes.erase(attributes.begin() + static_cast<std::ptrdiff_t>(*hidden));
  }
  require(values >= 2 && values <= 64, "the unlabelled attribute ", in_quotes(options.unlabelled),
          " needs from 2 to 64 values; give their number as in --unlabelled ", options.unlabelled,
          ":2");
  attributes.push_back({options.unlabelled, {}, {}});
  for (std::int64_t value = 1; value <= values; ++value) {
    attributes.back().values.push_back(std::to_string(value));
  }

  TrainingSet result{set.images, CombinationTable(attributes), set.rows, {}, set.parallel};
  for (const std::int32_t guess : guess_values(set, values, options.seed)) {
    Combination labels = set.table.values(set.combinations[result.combinations.size()]);
    if (hidden) labels.erase(labels.begin() + static_cast<std::ptrdiff_t>(*hidden));
    labels.push_back(guess);
    result.combinations.push_back(result.table.index(labels));
  }
  return result;
}

TrainingSet with_inferred_labels(TrainingSet set, const Autoencoder& network) {
  const std::vector<std::int32_t> values = set.parallel.map_pictures(
      set.images, set.rows,
      [&](const ImageSet& images, std::span<const std::int64_t> rows, std::size_t /*first*/) {
        return infer_unlabelled(network, images, rows);
      });
  for (std::size_t index = 0; index < values.size(); ++index) {
    set.combinations[index] =
        set.table.with_value(set.combinations[index], set.table.modes() - 1, values[index]);
  }
  return set;
}

TrainingSet without_strays(const TrainingSet& set) {
  const std::int64_t values = set.table.extents().back();
  const std::vector<std::int64_t> counts = set.counts();
  TrainingSet kept = set.cleared();
  for (std::size_t index = 0; index < set.rows.size(); ++index) {
    const std::int64_t combination = set.combinations[index];
    // The combinations that differ only in the last attribute have consecutive indices.
    const auto siblings = counts.begin() + combination / values * values;
    const std::int64_t total = std::accumulate(siblings, siblings + values, std::int64_t{0});
    if (counts[combination] * values * stray_ratio >= total) kept.add(set.rows[index], combination);
  }
  return kept;
}

}  // namespace polyad
