#include "vae/training/unlabelled.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "polyad/mixture.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

constexpr std::int64_t most_rows_to_fit = 2000;
constexpr std::int64_t stray_ratio = 20;  // A stray cell has this many times less than its share.

// Each picture averaged down to `side` by `side`, as one row.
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

// Those of the rows to fit to, from all ranks.
Tensor sample_thumbnails(const TrainingSet& set, std::int64_t side) {
  const Tensor own = thumbnails(set.images, set.own_rows(set.spaced_rows(most_rows_to_fit)), side);
  const std::vector<double> all = concatenated(set.ranks(), own.to_vector());
  return tensor({std::ssize(all) / own.shape()[1], own.shape()[1]}, std::span(all));
}

// Clusters thumbnails at the size where that gains the most, per number, over a single Gaussian.
std::vector<std::int32_t> guess_values(const TrainingSet& set, std::int64_t values,
                                       std::uint64_t seed) {
  FitOptions fit;
  fit.covariances = {Covariance::full};
  fit.regularization = 1e-4;
  fit.tolerance = 1e-3;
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
  const Tensor own =
      best.predict(thumbnails(set.images, set.own_rows(set.rows), best_side)).clusters;
  const std::span<const std::int32_t> guesses = own.values<std::int32_t>();
  return concatenated(set.ranks(), std::vector(guesses.begin(), guesses.end()));
}

}  // namespace

TrainingSet with_unlabelled_attribute(const TrainingSet& set, const VaeOptions& options) {
  std::vector<Attribute> attributes = set.table.attributes();
  std::int64_t values = options.unlabelled_values;
  const auto hidden = find_name(names_of(attributes), options.unlabelled);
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

  TrainingSet result{set.images, CombinationTable(attributes), set.rows, {}, set.shares};
  for (const std::int32_t guess : guess_values(set, values, options.seed)) {
    Combination combination = set.table.values(set.cells[result.cells.size()]);
    if (hidden) combination.erase(combination.begin() + static_cast<std::ptrdiff_t>(*hidden));
    combination.push_back(guess);
    result.cells.push_back(result.table.cell(combination));
  }
  return result;
}

std::vector<std::int32_t> infer_unlabelled(const Autoencoder& network, const ImageSet& images,
                                           std::span<const std::int64_t> rows) {
  const NoGrad no_grad;
  std::vector<std::int32_t> values(rows.size());
  in_batches(rows, network.frame(), [&](std::size_t first, std::span<const std::int64_t> part) {
    const Tensor choices = argmax(network.classify(network.frame().load(images, part)));
    std::ranges::copy(choices.values<std::int32_t>(), &values[first]);
  });
  return values;
}

TrainingSet with_inferred_labels(TrainingSet set, const Autoencoder& network) {
  const std::vector<std::int32_t> values =
      concatenated(set.ranks(), infer_unlabelled(network, set.images, set.own_rows(set.rows)));
  for (std::size_t index = 0; index < values.size(); ++index) {
    set.cells[index] += values[index] - set.table.value(set.cells[index], set.table.modes() - 1);
  }
  return set;
}

TrainingSet without_strays(const TrainingSet& set) {
  const std::int64_t values = set.table.extents().back();
  const std::vector<std::int64_t> counts = set.counts();
  TrainingSet kept = set.cleared();
  for (std::size_t index = 0; index < set.rows.size(); ++index) {
    const std::int64_t cell = set.cells[index];
    const auto siblings = counts.begin() + cell / values * values;
    const std::int64_t total = std::accumulate(siblings, siblings + values, std::int64_t{0});
    if (counts[cell] * values * stray_ratio >= total) kept.add(set.rows[index], cell);
  }
  return kept;
}

}  // namespace polyad
