#include "vae/training/defaults.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "vae/model/autoencoder.hpp"
#include "vae/settings.hpp"

namespace polyad {
namespace {

constexpr double nats_per_beta = 700;

void choose(auto& setting, auto choice) {
  if (setting == 0) setting = choice;
}

// A larger set has more detail to learn, so it gets more steps, but fewer epochs.
std::int64_t epochs_for(std::int64_t pictures) {
  const auto count = static_cast<double>(pictures);
  const double pictures_to_train_on = 40000 * std::sqrt(std::sqrt(count));
  return std::clamp<std::int64_t>(std::llround(pictures_to_train_on / count), 3, 300);
}

double bernoulli_entropy(double probability) {
  if (probability <= 0 || probability >= 1) return 0;
  return -probability * std::log(probability) - (1 - probability) * std::log1p(-probability);
}

// The reconstruction loss of a decoder that always draws the average picture, less that of a
// perfect decoder, in nats per picture.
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

}  // namespace

VaeOptions choose_settings(VaeOptions options, const TrainingSet& set) {
  const std::int64_t pictures = set.size();
  const auto modes = static_cast<std::int64_t>(set.table.modes());
  choose(options.order, modes <= 4 ? modes : 2);
  options.analogy = options.analogy && !options.plain && !is_baseline(options.prior);
  choose(options.latent, default_latent);
  choose(options.batch, options.plain ? 128 : pictures >= 2048 ? 64 : 32);
  options.batch = std::min(options.batch, pictures);
  choose(options.epochs, epochs_for(pictures));
  if (options.beta == 0) {
    // When beta is proportional to what there is to explain, the codes carry about the same amount
    // of information on any data. Rounding to two decimals keeps it the same on every machine.
    options.beta = std::max(0.1, std::round(100 * explainable_nats(set) / nats_per_beta) / 100);
  }
  return options;
}

VaeOptions with_choices_of(const VaeOptions& earlier, VaeOptions options) {
  for (const auto setting :
       {&VaeOptions::order, &VaeOptions::latent, &VaeOptions::batch, &VaeOptions::epochs}) {
    choose(options.*setting, earlier.*setting);
  }
  choose(options.beta, earlier.beta);
  return options;
}

}  // namespace polyad
