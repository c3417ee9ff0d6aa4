// Where a run keeps its checkpoints and its model.
#pragma once

#include <chrono>
#include <string>

#include "polyad/model_file.hpp"
#include "polyad/vae.hpp"

namespace polyad {

/// The files of one run, as VaeRun describes them.
class RunFiles {
 public:
  RunFiles() = default;  ///< Writes nothing.
  /// Throws InputError if the model could not be written there.
  explicit RunFiles(const VaeRun& run);

  /// The file that the run may go on from, or "". Only with `resume` can it be a finished model.
  std::string path_to_continue(bool resume) const;
  /// Copies whatever the first checkpoint would replace to VaeRun::set_aside_path().
  void set_aside() const;

  /// Whether this many seconds have passed since the last checkpoint.
  bool checkpoint_is_due(double seconds) const;
  void save_checkpoint(const ModelFile& checkpoint);
  /// Saves the finished model, and removes the checkpoint if that is another file.
  void save_model(const Vae& model) const;

 private:
  using Clock = std::chrono::steady_clock;

  std::string model_path_, checkpoint_path_;
  Clock::time_point last_saved_ = Clock::now();
};

}  // namespace polyad
