// What stands behind a Vae.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "polyad/mixture.hpp"
#include "polyad/model_file.hpp"
#include "vae/model/autoencoder.hpp"

namespace polyad {

/// The distribution of the training pictures' codes, extended to the missing combinations. A code
/// is its combination's row of `means`, plus a residual drawn from that combination's mixture.
struct LatentFit {
  Tensor means;       ///< f32 [combinations, latent]
  Tensor trust;       ///< f64 [combinations], as in CombinationReport.
  Tensor mixture_of;  ///< i32 [combinations]: indices into `mixtures`.
  std::vector<Mixture> mixtures;
  std::string completion;                ///< How the missing means were found, in words.
  std::vector<std::string> shared_over;  ///< The attributes that choose the mixture.
  std::vector<std::int64_t> redrawn;     ///< The missing combinations from analogy or retouching.
};

/// The seen combinations that a run hides at first. See rehearsal/rehearsal.hpp.
struct Rehearsal {
  std::vector<std::int64_t> hidden;  ///< In rising order.
  std::vector<double> errors;  ///< The decoder's squared error on each, once it has been measured.
};

namespace detail {

struct VaeState {
  std::shared_ptr<Autoencoder> network;
  std::vector<std::int64_t> counts;  ///< How many training pictures each combination has.
  std::optional<LatentFit> fit;      ///< Empty until the encoder is trained, and if plain.
  std::vector<VaeLoss> losses;
  std::int64_t step = 0, steps = 0;  ///< How many are done, and how many are planned.
  bool finished = false;
  std::string fingerprint;  ///< Of the training set.
  Rehearsal rehearsal;
};

}  // namespace detail

/// Encodes the pictures in `rows`, given one combination for each -> [rows.size(), latent].
Tensor posterior_means(const Autoencoder& network, const ImageSet& images,
                       std::span<const std::int64_t> rows,
                       std::span<const std::int64_t> combinations);

/// For each picture in `rows`, the classifier's choice of a value for the unlabelled attribute.
std::vector<std::int32_t> infer_unlabelled(const Autoencoder& network, const ImageSet& images,
                                           std::span<const std::int64_t> rows);

/// The mean codes that sampling uses -> [combinations.size(), latent].
Tensor combination_means(const detail::VaeState& state, std::span<const std::int64_t> combinations,
                         VaeSampling sampling = VaeSampling::fitted);

/// Random residuals, in the same shape. A residual is a code less its combination's mean.
Tensor draw_residuals(const detail::VaeState& state, std::span<const std::int64_t> combinations,
                      VaeSampling sampling, Rng& rng);

/// The sum of those two.
Tensor draw_codes(const detail::VaeState& state, std::span<const std::int64_t> combinations,
                  VaeSampling sampling, Rng& rng);

ModelFile to_model_file(const detail::VaeState& state);
detail::VaeState from_model_file(const ModelFile& file, const VaeNetworks& networks);
/// The tensors whose names start with the prefix, under their names without it.
NamedTensors tensors_under(const ModelFile& file, const std::string& prefix);
void add_under(NamedTensors& all, const std::string& prefix, const NamedTensors& tensors);
bool all_finite(const NamedTensors& tensors);

}  // namespace polyad
