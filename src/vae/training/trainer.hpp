// One training run, step by step.
#pragma once

#include <cstdint>
#include <memory>

#include "polyad/optim.hpp"
#include "vae/state.hpp"
#include "vae/training/batch_share.hpp"
#include "vae/training/training_set.hpp"

namespace polyad {

class Trainer {
 public:
  /// With several ranks, this, step() and finish() are collective.
  Trainer(const ImageSet& images, const Labels& labels, const VaeOptions& options,
          const Ranks& ranks = {});
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;

  const detail::VaeState& state() const { return *state_; }
  std::int64_t steps_per_epoch() const { return order_.steps_per_epoch(); }

  /// Assembles the next batch, learns from it, and returns its loss. Once warm, it takes all its
  /// memory from the pool. Throws Error if the loss has diverged.
  double step();

  /// Shares the weights, and so is valid until the next step.
  Vae model();
  /// Fits the latent distribution and redraws missing cells, unless the options are plain. That
  /// ends the run, unless `run.stop` comes first.
  Vae finish(const VaeRun& run = {});

  ModelFile checkpoint() const;
  /// Continues from a checkpoint or a finished model, which must have these settings and pictures.
  void restore(const ModelFile& file);

 private:
  [[noreturn]] void report_divergence(std::string_view symptom) const;
  void require_loss_below(double loss, double multiple) const;
  bool extend_to_missing_cells(const TrainingSet& labelled, const VaeRun& run);
  void record_loss(const VaeLoss& loss);

  TrainingSet set_;
  std::shared_ptr<detail::VaeState> state_;
  Autoencoder* network_;
  BatchOrder order_;
  BatchShare share_;
  Adam adam_;
};

}  // namespace polyad
