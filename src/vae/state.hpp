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
#include "vae/autoencoder.hpp"

namespace polyad {

/// The distribution of the training pictures' codes, extended to the missing cells: a cell's
/// codes are its row of `means`, plus a draw from its mixture.
struct LatentFit {
  Tensor means;       ///< f32 [cells, latent]
  Tensor trust;       ///< f64 [cells]
  Tensor mixture_of;  ///< i32 [cells]
  std::vector<Mixture> mixtures;
  std::string completion;                ///< How the missing means were found, in words.
  std::vector<std::string> shared_over;  ///< The attributes that choose the mixture.
  std::vector<std::int64_t> redrawn;     ///< The missing cells that were redrawn by analogy.
};

namespace detail {

struct VaeState {
  std::shared_ptr<Autoencoder> network;
  std::vector<std::int64_t> counts;  ///< The training pictures in each cell.
  std::optional<LatentFit> fit;
  std::vector<VaeLoss> losses;
  std::int64_t step = 0, steps = 0;  ///< Done, and planned.
  bool finished = false;
  std::string fingerprint;  ///< Of the training set.
};

}  // namespace detail

/// The posterior means of these pictures, [rows.size(), latent], given one cell for each.
Tensor posterior_means(const Autoencoder& network, const ImageSet& images,
                       std::span<const std::int64_t> rows, std::span<const std::int64_t> cells);

/// The means that sampling uses for these cells, [cells.size(), latent].
Tensor cell_means(const detail::VaeState& state, std::span<const std::int64_t> cells,
                  VaeSampling sampling = VaeSampling::fitted);

ModelFile to_model_file(const detail::VaeState& state);
detail::VaeState from_model_file(const ModelFile& file, const VaeNetworks& networks);
/// The tensors whose names start with the prefix, without it.
NamedTensors tensors_under(const ModelFile& file, const std::string& prefix);
bool all_finite(const NamedTensors& tensors);

}  // namespace polyad
