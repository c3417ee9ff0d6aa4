#include "vae/training/trainer.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "polyad/require.hpp"
#include "vae/analogy/analogy.hpp"
#include "vae/completion/latent_fit.hpp"
#include "vae/loss.hpp"
#include "vae/settings.hpp"
#include "vae/streams.hpp"
#include "vae/training/defaults.hpp"
#include "vae/training/unlabelled.hpp"

namespace polyad {
namespace {

constexpr double label_rate_factor = 10;
constexpr std::int64_t most_loss_records = 200;
// These are multiples of an untrained model's loss. A run can recover from one very bad step, but
// it must not end badly.
constexpr double most_loss_of_a_step = 1000, most_final_loss = 2;

// The first guess at an unlabelled attribute fades out over the first half of the run.
double guess_weight(std::int64_t step, std::int64_t steps) {
  return std::max(0.0, 1 - 2 * (static_cast<double>(step) / static_cast<double>(steps)));
}

}  // namespace

// One step of Adam on one batch. The batch and the noise depend only on the seed and the
// step's number, so a resumed run repeats an unbroken one.
double Trainer::step() {
  const VaeOptions& options = network_->options();
  const std::int64_t step = state_->step, steps = state_->steps;
  if (!network_->training()) network_->set_training(true);

  const BatchOrder::Batch batch = order_.batch(step);
  const BatchNoise noise(random_stream(options.seed, Stream::step, step), slice_.first(),
                         options.batch);
  const Loss loss = slice_.with_whole_batch_norm([&] {
    return vae_loss(*network_, slice_.load(network_->frame(), set_.images, batch.rows),
                    label_batch(set_.table, slice_.of(batch.combinations)),
                    guess_weight(step, steps), noise);
  });

  // The losses are read first, so that a device can run the backward pass while the host goes on.
  double means[] = {loss.total.item(), loss.reconstruction.item(), loss.divergence.item()};
  slice_.backward(loss.total, means);
  const auto [total, reconstruction, divergence] = means;
  require_loss_below(total, most_loss_of_a_step);

  adam_.set_learning_rate(options.learning_rate * (options.plain ? 1 : rate_schedule(step, steps)));
  adam_.step();
  const double epoch = static_cast<double>(step + 1) / static_cast<double>(steps_per_epoch());
  record_loss({epoch, total, reconstruction, divergence});
  ++state_->step;
  return total;
}

Vae Trainer::finish(const ProgressCallback& progress, const std::function<bool()>& stop) {
  Vae result = model();
  if (state_->finished) return result;
  if (!all_finite(network_->state())) report_divergence("a weight is not finite");
  if (!state_->losses.empty()) require_loss_below(state_->losses.back().total, most_final_loss);

  const VaeOptions& options = network_->options();
  const detail::VaeState unfinished = *state_;
  const TrainingSet labelled =
      options.unlabelled.empty() ? set_ : without_strays(with_inferred_labels(set_, *network_));
  state_->counts = labelled.counts();
  state_->finished = options.plain || extend_to_missing(labelled, progress, stop);
  if (!state_->finished) *state_ = unfinished;
  return result;
}

// The stages that Polyad adds after the paper's training. Returns false if they were stopped.
bool Trainer::extend_to_missing(const TrainingSet& labelled, const ProgressCallback& progress,
                                const std::function<bool()>& stop) {
  LatentFit& fit = state_->fit.emplace(fit_latents(*network_, labelled, progress));
  if (std::ranges::count(state_->counts, 0) == 0) return true;
  fit.trust = fit.trust * fraction_drawn_recognisably(model(), labelled);
  if (!network_->options().analogy) return true;
  const auto redrawn = redraw_by_analogy(*state_, labelled, progress, stop);
  if (redrawn) fit.redrawn = *redrawn;
  return redrawn.has_value();
}

Vae Trainer::model() {
  network_->set_training(false);
  return Vae(state_);
}

// ---- Watching the loss

// Each record is the running mean over a window of steps.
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

// The bound rests on a generous estimate of an untrained model's loss: one nat for each number of a
// picture, and a KL term of 500.
void Trainer::require_loss_below(double loss, double multiple) const {
  const auto numbers = static_cast<double>(network_->frame().padded().size());
  const double untrained_loss = numbers + 500 * network_->options().beta;
  if (!(loss < multiple * untrained_loss)) report_divergence(join_text("the loss is ", loss));
}

void Trainer::report_divergence(std::string_view symptom) const {
  throw Error(join_text("training diverged at step ", state_->step, " of ", state_->steps, ": ",
                        symptom, ". Start again with a lower --learning-rate, such as ",
                        std::min(1e-3, network_->options().learning_rate / 4)));
}

// ---- Starting and resuming

namespace {

TrainingSet training_set_for(const ImageSet& images, const Labels& labels,
                             const VaeOptions& options, const DataParallel& parallel) {
  check_options(options);
  TrainingSet set = select_pictures(images, labels, options.hold_out, parallel);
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
  const auto require_same_setting = [&](const std::string& key) {
    require(before.at(key) == now.at(key), source, " was trained with ", key, " ",
            before.at(key).dump(), ", not ", now.at(key).dump(), remedy);
  };
  // The hold-out changes the pictures, and the pictures change other settings. Checking in this
  // order reports the cause, and not its effect.
  require_same_setting("hold_out");
  require(saved.fingerprint == wanted.fingerprint, source,
          " was trained on other pictures or labels", remedy);
  for (const std::string& key : now.keys()) require_same_setting(key);
  require(saved.steps == wanted.steps, source, ": the model is damaged: it plans ", saved.steps,
          " steps instead of ", wanted.steps);
}

}  // namespace

Trainer::Trainer(const ImageSet& images, const Labels& labels, const VaeOptions& options,
                 const DataParallel& parallel)
    : set_(training_set_for(images, labels, options, parallel)),
      state_(initial_state(set_, options)),
      network_(state_->network.get()),
      order_(set_, network_->options().batch, options.seed),
      slice_(parallel, network_->options().batch, network_->parameters()),
      adam_(network_->network_parameters(), {.learning_rate = options.learning_rate}) {
  adam_.add_parameters(network_->label_parameters(), options.plain ? 1 : label_rate_factor);
  state_->steps = network_->options().epochs * steps_per_epoch();
  slice_.synchronize_batch_norm(*network_);
  // The encoder alone gets the VampPrior's pseudo-pictures, after the pictures of each slice.
  slice_.synchronize_batch_norm(network_->encoder(), network_->pseudo_picture_count());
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
  // The optimizer refers to this network's tensors, so the saved weights are copied into them.
  network_->load_state(saved.network->state());
  saved.network = state_->network;
  *state_ = std::move(saved);
  state_->losses.reserve(most_loss_records);
}

}  // namespace polyad
