#include "vae/training/checkpoints.hpp"

#include <sys/stat.h>

#include <cstdio>
#include <filesystem>

#include "polyad/files.hpp"
#include "polyad/json.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

bool holds_checkpoint(const std::string& path) {
  try {
    const ModelFile file = read_model_file(path);
    file.require_kind("vae");
    return !Json::parse(file.text("training")).at("finished").as_bool();
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

std::string VaeRun::checkpoint_path() const {
  struct stat status {};
  if (path.empty() || path == "-" || (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)))
    return "";
  const std::string beside = path + ".checkpoint";
  return path_exists(beside) || (path_exists(path) && !holds_checkpoint(path)) ? beside : path;
}

std::string VaeRun::set_aside_path() const {
  std::string candidate = path + ".earlier";
  struct stat status {};
  for (int number = 2; lstat(candidate.c_str(), &status) == 0; ++number)
    candidate = join_text(path, ".earlier.", number);
  return candidate;
}

RunFiles::RunFiles(const VaeRun& run) : model_path_(run.path) {
  if (!model_path_.empty()) require_writable(model_path_);
  checkpoint_path_ = run.checkpoint_path();
}

std::string RunFiles::path_to_continue(bool resume) const {
  require(!resume || !checkpoint_path_.empty(), "resuming needs the model to be an ordinary file");
  if (checkpoint_path_.empty()) return "";
  require_writable(checkpoint_path_);
  const std::string& saved = path_exists(checkpoint_path_) ? checkpoint_path_ : model_path_;
  if (resume && path_exists(saved)) return saved;
  return holds_checkpoint(checkpoint_path_) ? checkpoint_path_ : "";
}

void RunFiles::set_aside() const {
  std::error_code failure;
  if (std::filesystem::file_size(checkpoint_path_, failure) == 0 || failure) return;
  AtomicFile copy(VaeRun{.path = model_path_}.set_aside_path());
  fchmod(copy.descriptor(),
         static_cast<mode_t>(std::filesystem::status(checkpoint_path_).permissions()));
  copy.write(read_raw_file(checkpoint_path_).view);
  copy.commit();
}

bool RunFiles::checkpoint_is_due(double seconds) const {
  return !checkpoint_path_.empty() &&
         std::chrono::duration<double>(Clock::now() - last_saved_).count() >= seconds;
}

void RunFiles::save_checkpoint(const ModelFile& checkpoint) {
  if (!checkpoint_path_.empty()) write_model_file(checkpoint_path_, checkpoint);
  last_saved_ = Clock::now();
}

void RunFiles::save_model(const Vae& model) const {
  if (model_path_.empty()) return;
  save_vae(model_path_, model);
  if (checkpoint_path_ != model_path_) static_cast<void>(std::remove(checkpoint_path_.c_str()));
}

}  // namespace polyad
