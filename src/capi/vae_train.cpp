// The C API's trainer. A file of its own keeps it out of static programs that only draw.
#include <filesystem>

#include "capi/vae_handle.hpp"
#include "core/threads/parallel.hpp"

using namespace polyad;
using namespace polyad::capi;

namespace {

VaeOptions translate(const polyad_train_options& asked, const ImageSet& images) {
  VaeOptions options{.hold_out = strings_of(asked.hold_out, asked.hold_out_count, "hold_out"),
                     .unlabelled_values = as_count(asked.unlabelled_values, "unlabelled_values"),
                     .background = Background::automatic,
                     .white_level = images.white_level,
                     .order = as_count(asked.order, "order"),
                     .latent = as_count(asked.latent, "latent"),
                     .width = as_count(asked.width, "width"),
                     .epochs = as_count(asked.epochs, "epochs"),
                     .batch = as_count(asked.batch, "batch"),
                     .beta = asked.beta,
                     .seed = asked.seed};
  if (asked.effort != nullptr) options.effort = parse_vae_effort(asked.effort);
  if (asked.prior != nullptr) options.prior = parse_vae_prior(asked.prior);
  if (asked.unlabelled != nullptr) options.unlabelled = asked.unlabelled;
  if (asked.rank != 0) options.rank = as_count(asked.rank, "rank");
  if (asked.learning_rate != 0) options.learning_rate = asked.learning_rate;
  return options;
}

// The path may have been meant for the pictures, which would be lost.
void require_nothing_lost(const std::string& path) try {
  std::error_code failure;
  if (std::filesystem::file_size(path, failure) > 0 && !failure)
    read_model_file(path).require_kind("vae");
} catch (const InputError&) {
  reject(path, " is not a VAE, and training would replace it; choose another path");
}

// While this lives, the stop flag's first rise does not end the work in hand.
class Patience {
 public:
  Patience() : flag_(set_stop_flag({})) { set_stop_flag({flag_.value, 1}); }
  ~Patience() { set_stop_flag(flag_); }
  Patience(const Patience&) = delete;
  Patience& operator=(const Patience&) = delete;

  bool is_asked_to_stop() const { return flag_.is_raised(); }

 private:
  StopFlag flag_;
};

}  // namespace

polyad_status polyad_vae_train(const polyad_pictures* set, const polyad_train_options* options,
                               polyad_vae** model) {
  return create(__func__, model, [&] {
    const polyad_train_options asked = read_options(options);
    const auto& [images, labels, warnings] = *given(set, "set");
    VaeRun run{.progress = progress_of(asked.progress, asked.context)};
    std::optional<Patience> patience;
    if (asked.path != nullptr) {
      run.path = asked.path;
      require_nothing_lost(run.path);
      run.stop = [&waiting = patience.emplace()] { return waiting.is_asked_to_stop(); };
    }
    const Vae vae = train_vae(images, labels, translate(asked, images), run);
    if (!vae.finished()) throw Cancelled{"the stop flag cancelled it, and a checkpoint is saved"};
    return new polyad_vae(vae);
  });
}
