#include "vae/training/defaults.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "vae/model/autoencoder.hpp"

namespace polyad {
namespace {

constexpr double nats_per_beta = 700;
constexpr std::int64_t large_set = 2048;

void choose(auto& setting, auto choice) {
  if (setting == 0) setting = choice;
}

// What an effort buys.
struct Budget {
  std::int64_t width, latent;
  double length;  // Of training, as a multiple of the usual.
  std::int64_t most_pictures, most_epochs, most_sharpening_steps;
};

Budget budget_of(const VaeOptions& options) {
  switch (options.effort.value_or(VaeEffort::normal)) {
    case VaeEffort::quick: return {16, 32, 0.9, 2000000, 270, 0};
    case VaeEffort::normal: return {32, 64, 0.75, 320000, 600, 4000};
    default: return {48, 96, 2, 2000000, 2000, 10000};
  }
}

double bernoulli_entropy(double probability) {
  if (probability <= 0 || probability >= 1) return 0;
  return -probability * std::log(probability) - (1 - probability) * std::log1p(-probability);
}

}  // namespace

// A larger set has more detail to learn, so it gets more steps, but fewer epochs.
std::int64_t epochs_for(const VaeOptions& options, std::int64_t pictures) {
  if (options.epochs > 0) return options.epochs;
  const Budget budget = budget_of(options);
  const auto count = static_cast<double>(pictures);
  const double pictures_to_train_on = std::min(budget.length * 40000 * std::sqrt(std::sqrt(count)),
                                               static_cast<double>(budget.most_pictures));
  return std::clamp<std::int64_t>(std::llround(pictures_to_train_on / count), 1,
                                  budget.most_epochs);
}

double explainable_nats(const TrainingSet& set) {
  const std::vector<std::int64_t> rows = set.spaced_rows(1024);
  std::vector<std::int64_t> totals(picture_shape(set.images).size());
  std::array<double, 256> histogram{};
  for (const std::int64_t row : rows) {
    const ImageSet picture = set.pictures({&row, 1});
    const std::span<const std::uint8_t> levels = picture.pixels();
    for (std::size_t pixel = 0; pixel < levels.size(); ++pixel) {
      totals[pixel] += levels[pixel];
      ++histogram[levels[pixel]];
    }
  }
  const auto count = static_cast<double>(rows.size());
  double nats = 0;
  for (const std::int64_t total : totals) {
    nats += bernoulli_entropy(static_cast<double>(total) / (255 * count));
  }
  for (int level = 0; level < 256; ++level) {
    nats -= histogram[level] / count * bernoulli_entropy(level / 255.0);
  }
  return nats;
}

VaeOptions choose_settings(VaeOptions options, const TrainingSet& set) {
  const std::int64_t pictures = set.size();
  const auto modes = static_cast<std::int64_t>(set.table.modes());
  choose(options.order, modes <= 4 ? modes : 2);
  options.analogy = options.analogy && !options.plain && !is_baseline(options.prior);
  options.guess_labels = guesses_labels(options);
  options.effort = options.plain ? VaeEffort::quick : options.effort.value_or(VaeEffort::normal);
  const Budget budget = budget_of(options);
  choose(options.width, budget.width);
  // A small set cannot show how its pictures vary along many directions.
  choose(options.latent, pictures >= large_set ? budget.latent : 32);
  choose(options.batch, options.plain ? 128 : pictures >= large_set ? 64 : 32);
  options.batch = std::min(options.batch, pictures);
  options.epochs = epochs_for(options, pictures);
  if (options.beta == 0) {
    // When beta is proportional to what there is to explain, the codes carry about the same amount
    // of information on any data. Rounding to two decimals keeps it the same on every machine.
    options.beta = std::max(0.1, std::round(100 * explainable_nats(set) / nats_per_beta) / 100);
  }
  return options;
}

std::int64_t sharpening_steps(const VaeOptions& options, const TrainingSet& set,
                              std::int64_t training_steps) {
  // With only a few pictures of each combination, the decoder learns all their detail anyway.
  if (is_baseline(options.prior) || typical_count(set.counts()) < 4) return 0;
  // The critic soon knows a small set by heart, and then teaches nothing more.
  return std::min({training_steps, 3 * set.size(), budget_of(options).most_sharpening_steps});
}

VaeOptions with_choices_of(const VaeOptions& earlier, VaeOptions options) {
  for (const auto setting : {&VaeOptions::order, &VaeOptions::width, &VaeOptions::latent,
                             &VaeOptions::batch, &VaeOptions::epochs}) {
    choose(options.*setting, earlier.*setting);
  }
  choose(options.beta, earlier.beta);
  options.guess_labels = options.guess_labels && earlier.guess_labels;
  if (!options.effort) options.effort = earlier.effort;
  if (options.plain && earlier.plain) {
    options.batch_norm = earlier.batch_norm;
    options.gaussian_pixels = earlier.gaussian_pixels;
  }
  return options;
}

}  // namespace polyad
