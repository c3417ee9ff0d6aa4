// A model in training, with its optimizer and its pictures. loop.cpp drives it.
//
// A run has up to three stages, and its steps are counted through all of them:
//
//   rehearsing   The first quarter of training, without a few seen combinations. How well they are
//                then drawn decides which missing ones get stand-ins. See rehearsal/rehearsal.hpp.
//   learning     The rest of training, on all the pictures and the stand-ins.
//   sharpening   The decoder alone, against a critic. See detail/sharpening.hpp.
//
// The paper's procedure has only the second, and no stand-ins.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "polyad/optim.hpp"
#include "vae/detail/sharpening.hpp"
#include "vae/rehearsal/rehearsal.hpp"
#include "vae/state.hpp"
#include "vae/training/data_parallel.hpp"
#include "vae/training/partial_labels.hpp"

namespace polyad {

class Trainer {
 public:
  Trainer(const ImageSet& images, const Labels& labels, const VaeOptions& options,
          const DataParallel& parallel = {});
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;

  const detail::VaeState& state() const { return *state_; }
  /// What the last step did, such as "epoch 3 of 10, loss 231.4".
  std::string status() const;

  /// Takes the next step, and returns its loss, or 0 while sharpening. Once a stage is warm, it
  /// takes all its memory from the pool. Throws Error if the loss has diverged.
  double step();

  /// The result refers to the weights in training, and so is valid until the next step.
  Vae model();
  /// Ends the run. Unless the options are plain, the model gets its LatentFit and its trust.
  Vae finish();

  ModelFile checkpoint() const;
  /// Continues from a checkpoint or a finished model, which must have these settings and pictures.
  void restore(const ModelFile& file);

 private:
  enum class Phase { none, rehearsing, learning, sharpening };

  Trainer(GuessedSets pictures, VaeOptions options);

  std::int64_t steps_per_epoch() const;
  std::int64_t rehearsal_steps() const;
  bool is_long() const;
  void enter(Phase phase);
  void train_on(TrainingSet set);
  void measure_rehearsal();
  void fit_codes();
  std::vector<LocalEdit> local_edits() const;
  double learn();
  void record_loss(const VaeLoss& loss);
  void require_loss_below(double loss, double multiple) const;
  void require_sound_weights() const;
  [[noreturn]] void report_divergence(std::string_view symptom) const;

  TrainingSet real_, unsure_;  // The user's pictures, as in GuessedSets.
  std::shared_ptr<detail::VaeState> state_;
  Autoencoder* network_ = nullptr;
  std::int64_t training_steps_ = 0;  // Those before sharpening.
  Adam adam_{{}};

  // Each stage sets these up from what a checkpoint holds, so a resumed run gets the same.
  Phase phase_ = Phase::none;
  std::optional<TrainingSet> labelled_;  // `real_` and the stand-ins.
  std::optional<TrainingSet> batches_;   // What the batches are taken from.
  std::optional<BatchOrder> order_;
  std::optional<BatchSlice> slice_;
  StatisticsTable seen_;
  std::vector<Redrawn> redrawn_;
  std::optional<Sharpening> sharpening_;
};

}  // namespace polyad
