// The C API's trainer. A file of its own keeps it out of static programs that only draw.
#include "capi/vae_handle.hpp"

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

}  // namespace

polyad_status polyad_vae_train(const polyad_pictures* set, const polyad_train_options* options,
                               polyad_vae** model) {
  return create(__func__, model, [&] {
    const polyad_train_options asked = read_options(options);
    const auto& [images, labels, warnings] = *given(set, "set");
    const VaeRun run{.path = asked.path == nullptr ? "" : asked.path,
                     .progress = progress_of(asked.progress, asked.context)};
    return new polyad_vae(train_vae(images, labels, translate(asked, images), run));
  });
}
