// The training loop, with its checkpoints and reports.

#include <sys/stat.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <optional>

#include "polyad/files.hpp"
#include "polyad/json.hpp"
#include "polyad/require.hpp"
#include "vae/settings.hpp"
#include "vae/training/trainer.hpp"

namespace polyad {
namespace {

constexpr std::int64_t observations = 4;  // In a short run. A long one has one at each checkpoint.

bool holds_checkpoint(const std::string& path) {
  try {
    const ModelFile file = read_model_file(path);
    file.require_kind("vae");
    return !Json::parse(file.text("training")).at("finished").as_bool();
  } catch (const InputError&) {
    return false;
  }
}

// The other ranks need not see rank 0's disk.
ModelFile read_for_all(const std::string& path, const Ranks& ranks) {
  if (ranks.size() == 1) return read_model_file(path);
  std::string bytes(ranks.rank() == 0 ? read_file(path).view : "");
  broadcast(ranks, 0, bytes);
  return parse_model_file(bytes, path);
}

// The file to go on from, or "".
std::string path_to_continue(const VaeRun& run, const std::string& checkpoint) {
  require(!run.resume || !checkpoint.empty(), "resuming needs the model to be an ordinary file");
  if (checkpoint.empty()) return "";
  require_writable(checkpoint);
  const std::string& saved = path_exists(checkpoint) ? checkpoint : run.path;
  if (run.resume && path_exists(saved)) return saved;
  return holds_checkpoint(checkpoint) ? checkpoint : "";
}

struct SavedRun {
  std::string checkpoint;  // Where this rank writes its checkpoints, or "".
  std::optional<ModelFile> file;
  bool resume = false;
};

SavedRun find_saved_run(const VaeRun& run) {
  SavedRun saved{.resume = run.resume};
  std::string path;
  if (run.ranks.rank() == 0) {
    if (!run.path.empty()) {
      require_writable(run.path);
      saved.checkpoint = run.checkpoint_path();
    }
    path = path_to_continue(run, saved.checkpoint);
  }
  broadcast(run.ranks, 0, path, saved.resume);
  if (!path.empty()) saved.file = read_for_all(path, run.ranks);
  return saved;
}

// A resumed run keeps the choices that it started with, whatever would be chosen today.
VaeOptions options_for(const VaeOptions& given, const SavedRun& saved) {
  if (!saved.resume || !saved.file) return given;
  return with_choices_of(from_model_file(*saved.file, given.networks).network->options(), given);
}

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

class TrainingLoop {
 public:
  TrainingLoop(Trainer& trainer, const VaeRun& run, const SavedRun& saved)
      : trainer_(trainer), state_(trainer.state()), run_(run), checkpoint_(saved.checkpoint) {
    if (saved.file && saved.resume) {
      trainer.restore(*saved.file);
    } else if (!saved.file || !adopt(*saved.file)) {
      set_aside();
    }
  }

  Vae run() {
    if (run_.observe) run_.observe(trainer_.model());
    if (state_.finished) return trainer_.model();
    save(trainer_.checkpoint());
    while (state_.step < state_.steps) {
      if (on_any_rank(run_.ranks, run_.stop && run_.stop())) {
        save(trainer_.checkpoint());
        return trainer_.model();
      }
      advance();
    }
    Vae model = trainer_.finish(run_);
    if (!model.finished()) save(trainer_.checkpoint());
    if (!model.finished() || run_.path.empty() || !is_writer()) return model;
    save_vae(run_.path, model);
    if (checkpoint_ != run_.path) static_cast<void>(std::remove(checkpoint_.c_str()));
    return model;
  }

 private:
  bool is_writer() const { return run_.ranks.rank() == 0; }

  // A checkpoint of this very run leads to the same bytes sooner.
  bool adopt(const ModelFile& checkpoint) try {
    trainer_.restore(checkpoint);
    return true;
  } catch (const InputError&) {
    return false;
  }

  // The first checkpoint would replace this file long before there is a new model to show for it.
  void set_aside() const {
    std::error_code failure;
    if (std::filesystem::file_size(checkpoint_, failure) == 0 || failure) return;
    AtomicFile copy(run_.set_aside_path());
    fchmod(copy.descriptor(),
           static_cast<mode_t>(std::filesystem::status(checkpoint_).permissions()));
    copy.write(read_raw_file(checkpoint_).view);
    copy.commit();
  }

  void save(const ModelFile& checkpoint) {
    if (!checkpoint_.empty()) write_model_file(checkpoint_, checkpoint);
    since_saved_ = {};
  }

  // Weights are saved only once the next step has shown that their loss is sound.
  void advance() {
    const bool due = !checkpoint_.empty() && since_saved_.seconds() >= run_.checkpoint_seconds;
    ModelFile pending;
    if (due) {
      pending = trainer_.checkpoint();
      for (auto& [name, values] : pending.tensors) values = values.clone();
    }
    trainer_.step();
    if (due) save(pending);

    if (run_.progress) report_progress();
    const bool milestone = state_.step % (state_.steps / observations + 1) == 0;
    if (run_.observe && (due || milestone)) run_.observe(trainer_.model());
  }

  void report_progress() const {
    const std::string detail =
        join_text("epoch ", (state_.step - 1) / trainer_.steps_per_epoch() + 1, " of ",
                  state_.network->options().epochs, ", loss ",
                  std::round(10 * state_.losses.back().total) / 10);
    run_.progress({"training", state_.step, state_.steps, detail});
  }

  Trainer& trainer_;
  const detail::VaeState& state_;
  const VaeRun& run_;
  std::string checkpoint_;
  Stopwatch since_saved_;
};

}  // namespace

std::string VaeRun::checkpoint_path() const {
  struct stat status {};
  if (path.empty() || path == "-" || (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)))
    return "";
  std::string beside = path + ".checkpoint";
  if (path_exists(beside) || (path_exists(path) && !holds_checkpoint(path))) {
    return beside;
  }
  return path;
}

std::string VaeRun::set_aside_path() const {
  std::string candidate = path + ".earlier";
  struct stat status {};
  for (int number = 2; lstat(candidate.c_str(), &status) == 0; ++number)
    candidate = join_text(path, ".earlier.", number);
  return candidate;
}

std::optional<VaeOptions> VaeRun::options_to_resume(const VaeNetworks& networks) const {
  return together(ranks, [&]() -> std::optional<VaeOptions> {
    const SavedRun saved = find_saved_run(*this);
    if (!saved.resume || !saved.file) return std::nullopt;
    return from_model_file(*saved.file, networks).network->options();
  });
}

Vae train_vae(const ImageSet& images, const Labels& labels, const VaeOptions& options,
              const VaeRun& run) {
  return together(run.ranks, [&] {
    const SavedRun saved = find_saved_run(run);
    Trainer trainer(images, labels, options_for(options, saved), run.ranks);
    return TrainingLoop(trainer, run, saved).run();
  });
}

}  // namespace polyad
