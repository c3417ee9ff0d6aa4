// A model in training, with its optimizer and its pictures. loop.cpp drives it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "polyad/optim.hpp"
#include "vae/state.hpp"
#include "vae/training/data_parallel.hpp"
#include "vae/training/training_set.hpp"

namespace polyad {

class Trainer {
 public:
  Trainer(const ImageSet& images, const Labels& labels, const VaeOptions& options,
          const DataParallel& parallel = {});
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;

  const detail::VaeState& state() const { return *state_; }
  std::int64_t steps_per_epoch() const { return order_.steps_per_epoch(); }

  /// Learns from the next batch, and returns its loss. Once warm, it takes all its memory from the
  /// pool. Throws Error if the loss has diverged.
  double step();

  /// The result refers to the weights in training, and so is valid until the next step.
  Vae model();
  /// Ends the run. Unless the options are plain, that extends the model to the missing
  /// combinations. If `stop` returns true on the way, the model stays as it was, and unfinished.
  Vae finish(const ProgressCallback& progress = {}, const std::function<bool()>& stop = {});

  ModelFile checkpoint() const;
  /// Continues from a checkpoint or a finished model, which must have these settings and pictures.
  void restore(const ModelFile& file);

 private:
  bool extend_to_missing(const TrainingSet& labelled, const ProgressCallback& progress,
                         const std::function<bool()>& stop);
  void record_loss(const VaeLoss& loss);
  void require_loss_below(double loss, double multiple) const;
  [[noreturn]] void report_divergence(std::string_view symptom) const;

  TrainingSet set_;
  std::shared_ptr<detail::VaeState> state_;
  Autoencoder* network_;
  BatchOrder order_;
  BatchSlice slice_;
  Adam adam_;
};

}  // namespace polyad
