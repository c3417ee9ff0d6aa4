// One step of the contest between the decoder and a critic, as in VAE-GAN (Larsen et al. 2016).
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "polyad/optim.hpp"
#include "vae/detail/critic.hpp"
#include "vae/state.hpp"
#include "vae/training/training_set.hpp"

namespace polyad {

/// The critic, and both players' optimizers.
class Contest {
 public:
  /// The model must have its LatentFit. It and the set must outlive this.
  Contest(const detail::VaeState& state, const TrainingSet& set, Rng rng);

  /// Changes the critic and the decoder. Returns false if a loss is not finite.
  bool step(std::int64_t step, double learning_rate);

  NamedTensors state() const;
  void load_state(const ModelFile& file, const std::string& prefix);

 private:
  struct Batch;
  Batch batch(std::int64_t step, Rng& rng);

  const detail::VaeState& state_;
  const TrainingSet& set_;
  std::int64_t batch_size_;
  double critic_weight_;
  std::vector<std::int64_t> counts_;  // Stand-ins count too.
  std::vector<bool> determined_;
  Critic critic_;
  Adam critic_adam_, decoder_adam_;
  BatchSlice critic_slice_, decoder_slice_;
  // [attributes]: the critic's recent cross-entropies, on real pictures whose labels it never
  // learns.
  Tensor real_label_losses_;
};

}  // namespace polyad
