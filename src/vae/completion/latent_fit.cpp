#include "vae/completion/latent_fit.hpp"

#include <algorithm>
#include <cmath>

#include "core/watch.hpp"
#include "vae/completion/completion.hpp"
#include "vae/completion/residuals.hpp"
#include "vae/take_rows.hpp"

namespace polyad {
namespace {

constexpr std::int64_t pictures_to_encode = 48000;

// Takes the same number of evenly spaced pictures from each combination, or all that it has.
TrainingSet balanced_part(const TrainingSet& set) {
  const std::vector<std::int64_t> counts = set.counts();
  const auto seen = std::ssize(counts) - std::ranges::count(counts, 0);
  const std::int64_t quota = std::max<std::int64_t>(16, pictures_to_encode / seen);
  TrainingSet part = set.cleared();
  std::vector<std::int64_t> met(counts.size());  // How many of each combination have gone by.
  for (std::size_t index = 0; index < set.rows.size(); ++index) {
    const std::int64_t combination = set.combinations[index];
    if (met[combination]++ * quota % counts[combination] < quota)
      part.add(set.rows[index], combination);
  }
  return part;
}

// The pictures' posterior means, [set.size(), latent].
Tensor encode(const Autoencoder& network, const TrainingSet& set) {
  const std::vector<float> codes = set.parallel.map_pictures(
      set.images, set.rows,
      [&](const ImageSet& images, std::span<const std::int64_t> rows, std::size_t first) {
        const Tensor means = posterior_means(
            network, images, rows, std::span(set.combinations).subspan(first, rows.size()));
        const std::span<const float> values = means.values<float>();
        return std::vector(values.begin(), values.end());
      });
  return tensor({set.size(), network.options().latent}, std::span(codes));
}

// codes [set.size(), latent] -> their mean in each combination, [combinations, latent]. Both are
// f64. A combination without pictures gets the trained prior's mean.
Tensor mean_codes(const Autoencoder& network, const TrainingSet& set, const Tensor& codes) {
  const std::int64_t latent = codes.shape()[1];
  const LabelBatch every_combination = label_batch(set.table, all_rows(set.table.size()));
  Tensor means = cast(network.prior_mean(every_combination), DType::f64);
  const std::span<double> values = means.mutable_values<double>();
  const double* code = codes.values<double>().data();
  std::vector<double> met(set.table.size());
  for (const std::int64_t combination : set.combinations) {
    ++met[combination];
    for (double& value : values.subspan(combination * latent, latent)) {
      value += (*code++ - value) / met[combination];
    }
  }
  return means;
}

}  // namespace

LatentFit fit_latents(const Autoencoder& network, const TrainingSet& set) {
  const Stage stage("fitting the codes");
  const NoGrad no_grad;
  const TrainingSet part = balanced_part(set);
  const std::vector<std::int64_t> counts = part.counts();
  const Tensor codes = cast(encode(network, part), DType::f64);
  const Tensor means = mean_codes(network, part, codes);
  const std::int64_t freedom = part.size() - (std::ssize(counts) - std::ranges::count(counts, 0));
  const double scatter = sum(square(codes - take_rows(means, part.combinations))).item() /
                         static_cast<double>(std::max<std::int64_t>(1, freedom));
  const Completion completion =
      complete_means(part.table, counts, means, freedom > 0 ? scatter : 0);

  const Tensor residuals = codes - take_rows(completion.means, part.combinations);
  const ResidualFit fitted =
      fit_residuals(part.table, part.combinations, residuals, network.options().seed, set.parallel);
  LatentFit fit{cast(completion.means, DType::f32),
                full({part.table.size()}, std::nan(""), DType::f64),
                tensor({part.table.size()}, std::span(fitted.mixture_of)),
                fitted.mixtures,
                completion.method,
                {}};
  for (const std::size_t mode : fitted.shared_over) {
    fit.shared_over.push_back(part.table.attributes()[mode].name);
  }
  return fit;
}

}  // namespace polyad
