// The training loop, and train_vae(), which sets it up. Trainer::step() takes each step.

#include <functional>
#include <optional>
#include <string>

#include "polyad/files.hpp"
#include "polyad/require.hpp"
#include "ranks/collective.hpp"
#include "vae/training/checkpoints.hpp"
#include "vae/training/data_parallel.hpp"
#include "vae/training/defaults.hpp"
#include "vae/training/trainer.hpp"

namespace polyad {
namespace {

// `observe` is called about this often in a run, and also at every checkpoint.
constexpr std::int64_t observations = 4;

void report_step(Trainer& trainer, const VaeRun& run, bool saved) {
  const detail::VaeState& state = trainer.state();
  if (run.progress) run.progress({"training", state.step, state.steps, trainer.status()});
  const bool milestone = state.step % (state.steps / observations + 1) == 0;
  if (run.observe && (saved || milestone)) run.observe(trainer.model());
}

// The weights are saved only once the step has shown that their loss is sound. The step changes
// them in place, so they are copied first.
void step_and_save(Trainer& trainer, RunFiles& files) {
  ModelFile checkpoint = trainer.checkpoint();
  for (auto& [name, values] : checkpoint.tensors) values = values.clone();
  trainer.step();
  files.save_checkpoint(checkpoint);
}

// Takes the steps that remain, and then finishes the model. A run that is stopped on the way leaves
// a checkpoint, and returns an unfinished model.
Vae training_loop(Trainer& trainer, RunFiles& files, const VaeRun& run,
                  const std::function<bool()>& stop) {
  const detail::VaeState& state = trainer.state();
  files.save_checkpoint(trainer.checkpoint());
  while (state.step < state.steps && !stop()) {
    const bool saving = files.checkpoint_is_due(run.checkpoint_seconds);
    if (saving) {
      step_and_save(trainer, files);
    } else {
      trainer.step();
    }
    report_step(trainer, run, saving);
  }

  Vae model = state.step == state.steps ? trainer.finish() : trainer.model();
  if (model.finished()) {
    files.save_model(model);
  } else {
    files.save_checkpoint(trainer.checkpoint());
  }
  return model;
}

// ---- Starting a run

struct SavedRun {
  RunFiles files;
  std::optional<ModelFile> file;  // What the run may go on from.
  bool resume = false;
};

// Only rank 0 reads and writes files, because the others may not see its disk.
SavedRun find_saved_run(const VaeRun& run) {
  const bool has_disk = run.ranks.rank() == 0;
  SavedRun saved{.files = has_disk ? RunFiles(run) : RunFiles(), .resume = run.resume};
  std::string path = has_disk ? saved.files.path_to_continue(run.resume) : "";
  broadcast(run.ranks, 0, path, saved.resume);
  if (path.empty()) return saved;
  if (run.ranks.size() == 1) {
    saved.file = read_model_file(path);
  } else {
    std::string bytes(has_disk ? read_file(path).view : "");
    broadcast(run.ranks, 0, bytes);
    saved.file = parse_model_file(bytes, path);
  }
  return saved;
}

// A resumed run keeps the choices that it started with, even if this release would choose others.
VaeOptions options_for(const VaeOptions& given, const SavedRun& saved) {
  if (!saved.resume || !saved.file) return given;
  return with_choices_of(from_model_file(*saved.file, given.networks).network->options(), given);
}

// A checkpoint of this very run is continued even without `resume`, since it leads to the same
// bytes sooner. Returns false if the run starts from its first step.
bool continue_saved_run(Trainer& trainer, const SavedRun& saved) {
  if (!saved.file) return false;
  try {
    trainer.restore(*saved.file);
    return true;
  } catch (const InputError&) {
    if (saved.resume) throw;
    return false;
  }
}

}  // namespace

Vae train_vae(const ImageSet& images, const Labels& labels, const VaeOptions& options,
              const VaeRun& run) {
  return together(run.ranks, [&] {
    SavedRun saved = find_saved_run(run);
    const VaeOptions settings = options_for(options, saved);
    Trainer trainer(images, labels, settings, DataParallel(run.ranks, images, labels, settings));
    if (!continue_saved_run(trainer, saved)) saved.files.set_aside();

    if (run.observe) run.observe(trainer.model());
    if (trainer.state().finished) return trainer.model();
    const auto stop = [&] { return run.ranks.any(run.stop && run.stop()); };
    return training_loop(trainer, saved.files, run, stop);
  });
}

std::optional<VaeOptions> VaeRun::options_to_resume(const VaeNetworks& networks) const {
  return together(ranks, [&]() -> std::optional<VaeOptions> {
    const SavedRun saved = find_saved_run(*this);
    if (!saved.resume || !saved.file) return std::nullopt;
    return from_model_file(*saved.file, networks).network->options();
  });
}

}  // namespace polyad
