// One step of the contest between the decoder and a critic, as in VAE-GAN (Larsen et al. 2016).
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "polyad/optim.hpp"
#include "vae/detail/critic.hpp"
#include "vae/detail/reader.hpp"
#include "vae/detail/retouching.hpp"
#include "vae/state.hpp"
#include "vae/training/training_set.hpp"

namespace polyad {

/// The critic, and both players' optimizers.
class Contest {
 public:
  /// The model must have its LatentFit. What is passed by reference must outlive this.
  Contest(const detail::VaeState& state, const TrainingSet& set, Reader& reader,
          const Retouched& retouched, Rng rng);

  /// Changes the critic and the decoder. Returns false if a loss is not finite.
  bool step(std::int64_t step, double learning_rate);

  NamedTensors state() const;
  void load_state(const ModelFile& file, const std::string& prefix);

 private:
  struct Batch;
  Batch batch(std::int64_t step, Rng& rng);
  Tensor retouched_loss(Rng& rng) const;

  const detail::VaeState& state_;
  const TrainingSet& set_;
  Reader& reader_;
  const Retouched& retouched_;
  std::int64_t batch_size_;
  double critic_weight_;
  std::vector<std::int64_t> counts_;  // Stand-ins count too.
  std::vector<bool> determined_;
  std::vector<std::int64_t> missing_;
  Critic critic_;
  Adam critic_adam_, decoder_adam_;
  BatchSlice critic_slice_, decoder_slice_;
};

}  // namespace polyad
