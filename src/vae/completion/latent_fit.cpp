#include "vae/completion/latent_fit.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/watch.hpp"
#include "vae/completion/completion.hpp"
#include "vae/completion/residuals.hpp"
#include "vae/streams.hpp"
#include "vae/take_rows.hpp"

namespace polyad {
namespace {

constexpr std::int64_t pictures_to_encode = 48000;
constexpr std::size_t combinations_to_draw = 32, pictures_to_average = 64;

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
      set.rows, [&](std::span<const std::int64_t> rows, std::size_t first) {
        const Tensor means = posterior_means(
            network, set.images, rows, std::span(set.combinations).subspan(first, rows.size()));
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

LatentFit fit_latents(const Autoencoder& network, const TrainingSet& set,
                      const ProgressCallback& progress) {
  const Stage stage("fitting the codes");
  const NoGrad no_grad;
  const auto report = [&](std::int64_t done) {
    if (progress) progress({"fitting the codes", done, 2, ""});
  };
  report(0);
  const TrainingSet part = balanced_part(set);
  const Tensor codes = cast(encode(network, part), DType::f64);
  report(1);
  Completion completion =
      complete_means(part.table, part.counts(), mean_codes(network, part, codes));
  if (is_baseline(network.options().prior)) {
    // A baseline's codes do not carry the labels, so their means say nothing about its pictures.
    completion.trust = full(completion.trust.shape(), std::nan(""), DType::f64);
  }

  const Tensor residuals = codes - take_rows(completion.means, part.combinations);
  const ResidualFit fitted =
      fit_residuals(part.table, part.combinations, residuals, network.options().seed, set.parallel);
  LatentFit fit{cast(completion.means, DType::f32),
                completion.trust,
                tensor({part.table.size()}, std::span(fitted.mixture_of)),
                fitted.mixtures,
                completion.method,
                {}};
  for (const std::size_t mode : fitted.shared_over) {
    fit.shared_over.push_back(part.table.attributes()[mode].name);
  }
  report(2);
  return fit;
}

double fraction_drawn_recognisably(const Vae& model, const TrainingSet& set) {
  const NoGrad no_grad;
  Rng rng = random_stream(model.options().seed, Stream::sample);
  std::map<std::int64_t, std::vector<std::int64_t>> rows_of;
  // The rows of a few random pictures, for each of a few random combinations.
  for (const std::int64_t index : rng.permutation(set.size())) {
    if (rows_of.size() == combinations_to_draw && !rows_of.contains(set.combinations[index]))
      continue;
    std::vector<std::int64_t>& rows = rows_of[set.combinations[index]];
    if (rows.size() < pictures_to_average) rows.push_back(set.rows[index]);
  }
  const auto average = [&](const ImageSet& images) {
    const Frame& frame = model.state().network->frame();
    return reshape(mean(frame.load(images, all_rows(images.count())), 0), {1, -1});
  };
  std::vector<Tensor> averages;
  averages.reserve(rows_of.size());
  for (const auto& [combination, rows] : rows_of) averages.push_back(average(set.pictures(rows)));
  const Tensor real = concatenate(averages, 0);  // [combinations drawn, numbers of a picture]

  std::int64_t index = 0, recognised = 0;
  for (const auto& [combination, rows] : rows_of) {
    const ImageSet drawn = model.sample(set.table.values(combination), pictures_to_average, rng);
    const Tensor distances = sum(square(real - average(drawn)), 1);
    if (argmax(-distances).item() == static_cast<double>(index++)) ++recognised;
  }
  return static_cast<double>(recognised) / static_cast<double>(index);
}

}  // namespace polyad
