#include "vae/training/trainer.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "polyad/require.hpp"
#include "vae/completion/latent_fit.hpp"
#include "vae/loss.hpp"
#include "vae/rehearsal/trust.hpp"
#include "vae/settings.hpp"
#include "vae/streams.hpp"
#include "vae/training/defaults.hpp"
#include "vae/training/unlabelled.hpp"

namespace polyad {
namespace {

constexpr double label_rate_factor = 10;
constexpr std::int64_t least_steps = 200;  // A shorter run draws nothing worth testing or refining.
constexpr std::int64_t most_loss_records = 200;
// These are multiples of an untrained model's loss. A run can recover from one very bad step, but
// it must not end badly.
constexpr double most_loss_of_a_step = 1000, most_final_loss = 2;

// The first guess at an unlabelled attribute fades out over the first half of the run.
double guess_weight(std::int64_t step, std::int64_t steps) {
  return std::max(0.0, 1 - 2 * (static_cast<double>(step) / static_cast<double>(steps)));
}

}  // namespace

double Trainer::step() {
  const std::int64_t step = state_->step;
  enter(step < rehearsal_steps() ? Phase::rehearsing
        : step < training_steps_ ? Phase::learning
                                 : Phase::sharpening);
  double loss = 0;
  if (sharpening_) {
    sharpening_->step(step - training_steps_);
  } else {
    loss = learn();
  }
  ++state_->step;
  return loss;
}

// One step of Adam on one batch. The batch and the noise depend only on the seed and the
// step's number, so a resumed run repeats an unbroken one.
double Trainer::learn() {
  const VaeOptions& options = network_->options();
  const std::int64_t step = state_->step;
  if (!network_->training()) network_->set_training(true);

  BatchSlice& slice = slice_.value();
  const BatchOrder::Batch batch = order_.value().batch(step);
  const BatchNoise noise(random_stream(options.seed, Stream::step, step), slice.first(),
                         options.batch);
  const Loss loss = slice.with_whole_batch_norm([&] {
    return vae_loss(*network_, slice.load(network_->frame(), real_.images, batch.rows),
                    label_batch(real_.table, slice.of(batch.combinations)),
                    guess_weight(step, training_steps_), noise);
  });

  // The losses are read first, so that a device can run the backward pass while the host goes on.
  // As one tensor, they cost a single wait.
  const Tensor parts =
      stack({loss.total.detach(), loss.reconstruction.detach(), loss.divergence.detach()});
  double means[] = {parts.at({0}), parts.at({1}), parts.at({2})};
  slice.backward(loss.total, means);
  const auto [total, reconstruction, divergence] = means;
  require_loss_below(total, most_loss_of_a_step);

  // The rate falls to 0 in the rehearsal too, so that the decoder is tested at its best.
  const std::int64_t first = rehearsal_steps();
  const double rate = step < first ? rate_schedule(step, first)
                                   : rate_schedule(step - first, training_steps_ - first);
  adam_.set_learning_rate(options.learning_rate * (options.plain ? 1 : rate));
  adam_.step();
  const double epoch = static_cast<double>(step + 1) / static_cast<double>(steps_per_epoch());
  record_loss({epoch, total, reconstruction, divergence});
  return total;
}

// ---- The stages

std::int64_t Trainer::steps_per_epoch() const {
  return training_steps_ / network_->options().epochs;
}

std::int64_t Trainer::rehearsal_steps() const {
  return state_->rehearsal.hidden.empty() ? 0 : training_steps_ / 4;
}

// Whether the run gets more than the learning stage.
bool Trainer::is_long() const {
  const VaeOptions& options = network_->options();
  return training_steps_ >= least_steps && !options.plain && !is_baseline(options.prior);
}

void Trainer::enter(Phase phase) {
  if (phase == phase_) return;
  if (phase == Phase::rehearsing) {
    train_on(real_.joined(unsure_).without(state_->rehearsal.hidden));
  } else if (phase_ < Phase::learning) {
    if (state_->rehearsal.errors.empty()) measure_rehearsal();
    if (network_->options().analogy && !seen_.empty() && state_->step < state_->steps) {
      redrawn_ = plan_analogies(real_, seen_, state_->rehearsal);
    }
    train_on(labelled_.emplace(with_stand_ins(real_, redrawn_)).joined(unsure_));
  }
  if (phase == Phase::sharpening) {
    fit_codes();
    sharpening_.emplace(*state_, labelled_.value(), local_edits(), state_->steps - training_steps_);
  }
  phase_ = phase;
}

void Trainer::train_on(TrainingSet set) {
  const VaeOptions& options = network_->options();
  const TrainingSet& kept = batches_.emplace(std::move(set));
  order_.emplace(kept, options.batch, options.seed);
  BatchSlice& slice = slice_.emplace(kept.parallel, options.batch, network_->parameters());
  slice.synchronize_batch_norm(*network_);
  // The encoder alone gets the VampPrior's pseudo-pictures, after the pictures of each slice.
  slice.synchronize_batch_norm(network_->encoder(), network_->pseudo_picture_count());
}

// Draws the hidden combinations, as the model would if its training ended here.
void Trainer::measure_rehearsal() {
  Rehearsal& rehearsal = state_->rehearsal;
  if (rehearsal.hidden.empty()) return;
  require_sound_weights();
  network_->set_training(false);
  const auto early = std::make_shared<detail::VaeState>(*state_);
  early->fit = fit_latents(*network_, real_.without(rehearsal.hidden));
  for (const std::int64_t combination : rehearsal.hidden) {
    rehearsal.errors.push_back(drawing_error(Vae(early), combination, *seen_[combination]));
  }
}

// Ends the encoder's training, which settles the codes and any attribute without labels.
void Trainer::fit_codes() {
  network_->set_training(false);
  require_sound_weights();
  if (!state_->losses.empty()) require_loss_below(state_->losses.back().total, most_final_loss);
  if (!network_->options().unlabelled.empty()) {
    state_->counts =
        labelled_.emplace(without_strays(with_inferred_labels(real_, *network_))).counts();
  }
  if (network_->options().plain || state_->fit) return;
  LatentFit& fit = state_->fit.emplace(fit_latents(*network_, labelled_.value()));
  for (const Redrawn& each : redrawn_) {
    if (state_->counts[each.combination] == 0) fit.redrawn.push_back(each.combination);
  }
  // The stand-ins count as pictures in the fit, which may then find nothing to complete.
  if (!fit.redrawn.empty() && std::ranges::count(labelled_->counts(), 0) == 0) {
    fit.completion = "analogy with the seen ones";
  }
}

// These are for the missing combinations that have no stand-ins.
std::vector<LocalEdit> Trainer::local_edits() const {
  if (!network_->options().analogy || seen_.empty()) return {};
  const std::vector<std::int64_t> counts = labelled_.value().counts();
  std::vector<std::int64_t> targets = analogy_targets(real_);
  std::erase_if(targets, [&](std::int64_t target) { return counts[target] > 0; });
  return plan_local_edits(*state_, seen_,
                          evenly_spaced(targets, most_retouched(network_->frame())));
}

Vae Trainer::finish() {
  Vae result = model();
  if (state_->finished) return result;
  if (sharpening_) {
    std::ranges::copy(sharpening_->retouched(), std::back_inserter(state_->fit.value().redrawn));
  } else {
    enter(Phase::learning);
    fit_codes();
  }
  const std::vector<std::int64_t> lacking = lacking_combinations(state_->counts);
  if (state_->fit && !lacking.empty()) {
    if (seen_.empty()) seen_ = statistics_table(labelled_.value().without(lacking));
    state_->fit->trust = estimate_trust(result, seen_, redrawn_);
  }
  state_->finished = true;
  return result;
}

std::string Trainer::status() const {
  if (phase_ == Phase::sharpening) return "sharpening";
  return join_text(phase_ == Phase::rehearsing ? "rehearsing, " : "", "epoch ",
                   (state_->step - 1) / steps_per_epoch() + 1, " of ", network_->options().epochs,
                   ", loss ", std::round(10 * state_->losses.back().total) / 10);
}

Vae Trainer::model() {
  network_->set_training(false);
  return Vae(state_);
}

// ---- Watching the loss

// Each record is the running mean over a window of steps.
void Trainer::record_loss(const VaeLoss& loss) {
  const std::int64_t window = (training_steps_ + most_loss_records - 1) / most_loss_records;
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

void Trainer::require_sound_weights() const {
  if (!all_finite(network_->state())) report_divergence("a weight is not finite");
}

void Trainer::report_divergence(std::string_view symptom) const {
  throw Error(join_text("training diverged at step ", state_->step, " of ", state_->steps, ": ",
                        symptom, ". Start again with a lower --learning-rate, such as ",
                        std::min(1e-3, network_->options().learning_rate / 4)));
}

// ---- Starting and resuming

namespace {

GuessedSets pictures_to_train_on(const ImageSet& images, const Labels& labels,
                                 const VaeOptions& options, const DataParallel& parallel) {
  check_options(options);
  const TrainingSet complete = select_pictures(images, labels, options.hold_out, parallel);
  GuessedSets sets = guesses_labels(options) ? guess_missing_labels(complete, labels, options)
                                             : GuessedSets{complete, complete.cleared(), {}};
  require(sets.sure.size() > 0 || sets.unsure.size() == 0,
          "no picture has all of its labels, and they could not be guessed surely enough; give "
          "some pictures all their labels");
  require(sets.sure.size() > 0, "no pictures are left: each is held out or lacks a label");
  if (!options.unlabelled.empty()) sets.sure = with_unlabelled_attribute(sets.sure, options);
  if (sets.fingerprint.empty()) sets.fingerprint = sets.sure.fingerprint();
  return sets;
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
    : Trainer(pictures_to_train_on(images, labels, options, parallel), options) {}

Trainer::Trainer(GuessedSets pictures, VaeOptions options)
    : real_(std::move(pictures.sure)),
      unsure_(std::move(pictures.unsure)),
      state_(std::make_shared<detail::VaeState>()) {
  state_->fingerprint = pictures.fingerprint;
  if (!options.unlabelled.empty()) options.unlabelled_values = real_.table.extents().back();
  const TrainingSet all = real_.joined(unsure_);
  options = choose_settings(options, all);
  state_->network =
      std::make_shared<Autoencoder>(real_.table, picture_shape(real_.images), options);
  state_->counts = options.unlabelled.empty() ? real_.counts() : without_strays(real_).counts();
  state_->losses.reserve(most_loss_records);
  network_ = state_->network.get();
  adam_.add_parameters(network_->network_parameters());
  adam_.add_parameters(network_->label_parameters(), options.plain ? 1 : label_rate_factor);

  state_->steps = training_steps_ =
      options.epochs * ((all.size() + options.batch - 1) / options.batch);
  if (!is_long()) return;
  state_->steps += sharpening_steps(options, real_, training_steps_);
  // Guessed labels may yet change, so they are no basis for an analogy.
  const std::vector<std::int64_t> lacking = lacking_combinations(state_->counts);
  if (lacking.empty() || !options.unlabelled.empty()) return;
  seen_ = statistics_table(real_.without(lacking));
  state_->rehearsal.hidden = choose_hidden(real_, seen_, options.seed);
}

ModelFile Trainer::checkpoint() const {
  ModelFile file = to_model_file(*state_);
  if (sharpening_) {
    add_under(file.tensors, "sharpening.", sharpening_->state());
  } else {
    add_under(file.tensors, "optimizer.", adam_.state());
  }
  if (!all_finite(file.tensors)) report_divergence("a weight is not finite");
  return file;
}

void Trainer::restore(const ModelFile& file) {
  detail::VaeState saved = from_model_file(file, network_->options().networks);
  require_same_run(saved, *state_, file.source);
  require(saved.rehearsal.hidden.empty() || saved.rehearsal.hidden == state_->rehearsal.hidden,
          file.source, ": the model is damaged: it hides other combinations");
  const bool was_sharpening = !saved.finished && saved.step > training_steps_;
  if (!saved.finished && !was_sharpening) {
    const NamedTensors optimizer = tensors_under(file, "optimizer.");
    require(!optimizer.empty(), file.source, " holds no optimizer state, and cannot be resumed");
    adam_.load_state(optimizer);
  }
  // The optimizer refers to this network's tensors, so the saved weights are copied into them.
  network_->load_state(saved.network->state());
  saved.network = state_->network;
  *state_ = std::move(saved);
  state_->losses.reserve(most_loss_records);
  if (was_sharpening) {
    enter(Phase::sharpening);
    sharpening_.value().load_state(file, "sharpening.");
  }
}

}  // namespace polyad
