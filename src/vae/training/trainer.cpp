#include "vae/training/trainer.hpp"

#include <algorithm>
#include <cmath>

#include "backend/same_arithmetic.hpp"
#include "ops/shared_batch.hpp"
#include "polyad/require.hpp"
#include "vae/completion/analogy.hpp"
#include "vae/completion/latent_fit.hpp"
#include "vae/settings.hpp"
#include "vae/streams.hpp"
#include "vae/training/unlabelled.hpp"

namespace polyad {
namespace {

constexpr double label_rate_factor = 10;
constexpr std::int64_t most_loss_records = 200;
constexpr double spike_allowance =
    1000;                             // A run may recover from a single loss this much too high.
constexpr double guided_share = 0.5;  // Of the run, over which the hints fade out.

void require_same_task(const Ranks& ranks, const ImageSet& images, const Labels& labels,
                       const VaeOptions& options) {
  require_same_arithmetic(ranks);
  require_same(ranks, "the pictures' shape", to_string(picture_shape(images)));
  require_same(ranks, "the list of attributes", attributes_json(labels.attributes).dump());
  const Json settings = settings_json(options);
  for (const std::string& key : settings.keys()) {
    require_same(ranks, "the option " + key, settings.at(key).dump());
  }
}

TrainingSet prepare(const ImageSet& images, const Labels& labels, const VaeOptions& options,
                    const Ranks& ranks) {
  check_options(options);
  if (ranks.size() > 1) require_same_task(ranks, images, labels, options);
  TrainingSet set = select_pictures(images, labels, options.hold_out, ranks);
  return options.unlabelled.empty() ? set : with_unlabelled_attribute(set, options);
}

std::shared_ptr<detail::VaeState> initial_state(const TrainingSet& set, VaeOptions options) {
  if (!options.unlabelled.empty()) options.unlabelled_values = set.table.extents().back();
  auto state = std::make_shared<detail::VaeState>();
  state->network = std::make_shared<Autoencoder>(set.table, picture_shape(set.images),
                                                 choose_settings(options, set));
  state->counts = options.unlabelled.empty() ? set.counts() : without_strays(set).counts();
  state->fingerprint = set.fingerprint();
  state->losses.reserve(most_loss_records);
  return state;
}

void require_same_run(const detail::VaeState& saved, const detail::VaeState& wanted,
                      const std::string& source) {
  const std::string remedy = "; repeat the first command with --resume, or start anew without it";
  const Json before = settings_json(saved.network->options());
  const Json now = settings_json(wanted.network->options());
  const auto require_same = [&](const std::string& key) {
    require(before.at(key) == now.at(key), source, " was trained with ", key, " ",
            before.at(key).dump(), ", not ", now.at(key).dump(), remedy);
  };
  // Some settings follow from the pictures, so other pictures are the likelier cause.
  require_same("hold_out");
  require(saved.fingerprint == wanted.fingerprint, source,
          " was trained on other pictures or labels", remedy);
  for (const std::string& key : now.keys()) require_same(key);
  require(saved.steps == wanted.steps, source, ": the model is damaged: it plans ", saved.steps,
          " steps instead of ", wanted.steps);
}

}  // namespace

Trainer::Trainer(const ImageSet& images, const Labels& labels, const VaeOptions& options,
                 const Ranks& ranks)
    : set_(prepare(images, labels, options, ranks)),
      state_(initial_state(set_, options)),
      network_(state_->network.get()),
      order_(set_, network_->options().batch, options.seed),
      share_(ranks, network_->options().batch, network_->parameters()),
      adam_(network_->network_parameters(), {.learning_rate = options.learning_rate}) {
  adam_.add_parameters(network_->label_parameters(), options.plain ? 1 : label_rate_factor);
  state_->steps = network_->options().epochs * steps_per_epoch();
}

double Trainer::step() {
  const VaeOptions& options = network_->options();
  const std::int64_t step = state_->step, steps = state_->steps;
  if (!network_->training()) network_->set_training(true);

  const auto [rows, cells] = order_.batch(step);
  Rng rng = random_stream(options.seed, Stream::step, step);
  const double done = static_cast<double>(step) / static_cast<double>(steps);
  const SharedBatch shared(set_.ranks(), share_.is_stand_in());
  const Autoencoder::Loss loss = network_->loss(
      share_.load(network_->frame(), set_, rows), label_batch(set_.table, share_.own(cells)),
      std::max(0.0, 1 - done / guided_share), share_.noise(rng));

  // Read first, so that a device can run the backward pass while the host goes on.
  double means[] = {loss.total.item(), loss.reconstruction.item(), loss.divergence.item()};
  share_.backward(loss.total, means);
  const auto [total, reconstruction, divergence] = means;
  require_loss_below(total, spike_allowance);
  adam_.set_learning_rate(options.learning_rate * (options.plain ? 1 : rate_schedule(step, steps)));
  adam_.step();
  record_loss({static_cast<double>(step + 1) / static_cast<double>(steps_per_epoch()), total,
               reconstruction, divergence});
  ++state_->step;
  return total;
}

// The bound is a multiple of a generous estimate of an untrained model's loss.
void Trainer::require_loss_below(double loss, double multiple) const {
  const auto values = static_cast<double>(network_->frame().padded().size());
  if (!(loss < multiple * (values + 500 * network_->options().beta)))
    report_divergence(join_text("the loss is ", loss));
}

void Trainer::record_loss(const VaeLoss& loss) {
  const std::int64_t window = (state_->steps + most_loss_records - 1) / most_loss_records;
  const std::int64_t earlier = state_->step % window;
  if (earlier == 0 || state_->losses.empty()) state_->losses.emplace_back();
  VaeLoss& record = state_->losses.back();
  record.epoch = loss.epoch;
  for (const auto part : {&VaeLoss::total, &VaeLoss::reconstruction, &VaeLoss::divergence}) {
    record.*part += (loss.*part - record.*part) / static_cast<double>(earlier + 1);
  }
}

void Trainer::report_divergence(std::string_view symptom) const {
  throw Error(join_text("training diverged at step ", state_->step, " of ", state_->steps, ": ",
                        symptom, ". Start again with a lower --learning-rate, such as ",
                        std::min(1e-3, network_->options().learning_rate / 4)));
}

Vae Trainer::model() {
  network_->set_training(false);
  return Vae(state_);
}

bool Trainer::extend_to_missing_cells(const TrainingSet& labelled, const VaeRun& run) {
  LatentFit& fit = state_->fit.emplace(fit_latents(*network_, labelled, run.progress));
  if (std::ranges::count(state_->counts, 0) == 0) return true;
  fit.trust = fit.trust * share_drawn_apart(model(), labelled);
  if (!network_->options().analogy) return true;
  const auto redrawn = redraw_by_analogy(*state_, labelled, run);
  if (redrawn) fit.redrawn = *redrawn;
  return redrawn.has_value();
}

Vae Trainer::finish(const VaeRun& run) {
  Vae result = model();
  if (state_->finished) return result;
  if (!all_finite(network_->state())) report_divergence("a weight is not finite");
  if (!state_->losses.empty()) require_loss_below(state_->losses.back().total, 2);
  const VaeOptions& options = network_->options();
  const detail::VaeState trained = *state_;
  const TrainingSet labelled =
      options.unlabelled.empty() ? set_ : without_strays(with_inferred_labels(set_, *network_));
  state_->counts = labelled.counts();
  state_->finished = options.plain || extend_to_missing_cells(labelled, run);
  if (!state_->finished) *state_ = trained;
  return result;
}

ModelFile Trainer::checkpoint() const {
  ModelFile file = to_model_file(*state_);
  for (const auto& [name, values] : adam_.state()) file.tensors["optimizer." + name] = values;
  if (!all_finite(file.tensors)) report_divergence("a weight is not finite");
  return file;
}

void Trainer::restore(const ModelFile& file) {
  detail::VaeState saved = from_model_file(file, network_->options().networks);
  require_same_run(saved, *state_, file.source);
  if (!saved.finished) {
    const NamedTensors optimizer = tensors_under(file, "optimizer.");
    require(!optimizer.empty(), file.source, " holds no optimizer state, and cannot be resumed");
    adam_.load_state(optimizer);
  }
  network_->load_state(saved.network->state());
  saved.network = state_->network;
  *state_ = std::move(saved);
  state_->losses.reserve(most_loss_records);
}

}  // namespace polyad
