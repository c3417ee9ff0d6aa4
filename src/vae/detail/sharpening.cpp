#include "vae/detail/sharpening.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "polyad/require.hpp"
#include "vae/detail/likeness.hpp"
#include "vae/rendering.hpp"
#include "vae/streams.hpp"

namespace polyad {
namespace {

constexpr double peak_rate = 1e-3, most_memory = 0.99;
constexpr std::int64_t reviews = 8, pictures_to_review = 512;
constexpr std::int64_t most_lessons = 2000;  // Steps of training the reader, and the retoucher.
constexpr std::int64_t most_collapses = 60;  // By then the learning rate is 0 anyway.
// The distance is noisy, and blind to some detail. So it counts as worse than another only beyond
// these margins: a fraction of that one, and an amount.
constexpr double relative_margin = 0.5, margin = 2;

// On a small set, the distance of good pictures can be below 0.
double worst_tolerated(double distance) {
  return distance + relative_margin * std::abs(distance) + margin;
}

void copy_weights(const std::vector<Tensor>& from, std::vector<Tensor>& to) {
  for (std::size_t at = 0; at < from.size(); ++at) to[at].assign(from[at].detach());
}

std::vector<Tensor> clones(const std::vector<Tensor>& weights) {
  std::vector<Tensor> result;
  result.reserve(weights.size());
  for (const Tensor& weight : weights) result.push_back(weight.clone());
  return result;
}

Retouched read_retouched(const ModelFile& file, const std::string& prefix,
                         const Autoencoder& network) {
  const std::int64_t latent = network.options().latent;
  const std::int64_t count =
      std::max<std::int64_t>(1, file.tensor(prefix + "codes").size() / latent);
  const std::string list = prefix + "combinations";
  const auto indices =
      file.tensor(list, {file.tensor(list).size()}, DType::i32).values<std::int32_t>();
  for (const std::int32_t index : indices) {
    require(index >= 0 && index < network.table().size(), file.source,
            ": the model is damaged: it has no combination ", index);
  }
  return {{indices.begin(), indices.end()},
          file.tensor(prefix + "codes", {count, latent}, DType::f32).clone(),
          file.tensor(prefix + "pictures", batch_of(count, network.frame().padded()), DType::f32)
              .clone()};
}

}  // namespace

void Sharpening::step(std::int64_t step) {
  if (step == 0) {
    first_distance_ = least_distance_ = distance();
    retouched_ = retouch(state_, edits_, reader_, set_.parallel, std::min(most_lessons, steps_));
    borrow_mixtures();
  }
  const double rate =
      std::ldexp(peak_rate * rate_schedule(step, steps_), -static_cast<int>(collapses_));
  if (!contest_.value().step(step, rate)) recover();

  // The two networks chase each other, so the decoder's running average draws better than it does.
  const double memory = std::min(most_memory, 1 - 10 / static_cast<double>(steps_ + 10));
  for (std::size_t at = 0; at < weights_.size(); ++at) {
    averaged_[at].assign(memory * averaged_[at] + (1 - memory) * weights_[at].detach());
  }
  if ((step + 1) * reviews / steps_ > step * reviews / steps_) review();
  if (step + 1 == steps_) copy_weights(accepted_, weights_);
}

// The decoder learns a retouched combination on its source's residuals, so samples must have those.
void Sharpening::borrow_mixtures() {
  const auto mixture_of = state_.fit.value().mixture_of.mutable_values<std::int32_t>();
  for (const LocalEdit& edit : edits_) {
    for (const std::int64_t target : edit.targets) {
      if (std::ranges::count(retouched_.combinations, target) == 0) continue;
      mixture_of[target] = mixture_of[set_.table.with_value(target, edit.mode, edit.from)];
    }
  }
}

void Sharpening::review() {
  const std::vector<Tensor> current = clones(weights_);
  copy_weights(averaged_, weights_);
  const double now = all_finite(state_.network->state()) ? distance() : std::nan("");
  copy_weights(current, weights_);

  if (!(now <= worst_tolerated(first_distance_))) {
    recover();
  } else if (now <= std::min(first_distance_ + margin, worst_tolerated(least_distance_))) {
    copy_weights(averaged_, accepted_);
    has_passed_ = true;
    least_distance_ = std::min(least_distance_, now);
  }
}

// Goes back to the last good weights, and goes on with a new critic at half the learning rate.
void Sharpening::recover() {
  copy_weights(accepted_, weights_);
  copy_weights(accepted_, averaged_);
  collapses_ = std::min(collapses_ + 1, most_collapses);
  start_contest();
}

// Between some real pictures and samples of their combinations, which are the same each time.
double Sharpening::distance() const {
  const Autoencoder& network = *state_.network;
  const std::int64_t count = std::min({pictures_to_review, set_.size(), steps_});
  const std::vector<std::int64_t> combinations = evenly_spaced(set_.combinations, count);
  Rng rng = random_stream(network.options().seed, Stream::sharpening);
  const auto codes_for = [&](std::span<const std::int64_t> rows) {
    const auto some = std::span(combinations).subspan(rows.front(), rows.size());
    return draw_codes(state_, some, VaeSampling::fitted, rng);
  };
  const ImageSet drawn =
      new_pictures(count, network.frame().picture(),
                   [&](std::span<std::uint8_t> pixels) { render(network, pixels, codes_for); });
  return picture_distance(set_.pictures(set_.spaced_rows(count)), drawn);
}

std::vector<std::int64_t> Sharpening::retouched() const {
  return has_passed_ ? retouched_.combinations : std::vector<std::int64_t>();
}

// ---- Starting and resuming

Sharpening::Sharpening(detail::VaeState& state, const TrainingSet& set,
                       std::vector<LocalEdit> edits, std::int64_t steps)
    : state_(state),
      set_(set),
      steps_(steps),
      reader_(set, state.network->frame(), state.network->options().batch,
              std::min(most_lessons, steps),
              random_stream(state.network->options().seed, Stream::reader)),
      edits_(std::move(edits)),
      weights_(state.network->decoder_parameters()),
      averaged_(clones(weights_)),
      accepted_(clones(weights_)) {
  start_contest();
}

void Sharpening::start_contest() {
  contest_.emplace(state_, set_, reader_, retouched_,
                   random_stream(state_.network->options().seed, Stream::critic, collapses_));
}

NamedTensors Sharpening::state() const {
  NamedTensors all = contest_.value().state();
  add_under(all, "reader.", reader_.state());
  if (!retouched_.combinations.empty()) {
    const std::vector<std::int32_t> indices(retouched_.combinations.begin(),
                                            retouched_.combinations.end());
    all["retouched.combinations"] = tensor({std::ssize(indices)}, std::span(indices));
    all["retouched.codes"] = retouched_.codes;
    all["retouched.pictures"] = retouched_.pictures;
  }
  for (std::size_t at = 0; at < weights_.size(); ++at) {
    all[join_text("averaged.", at)] = averaged_[at];
    all[join_text("accepted.", at)] = accepted_[at];
  }
  all["record"] = tensor(
      {4},
      {first_distance_, least_distance_, static_cast<double>(collapses_), has_passed_ ? 1.0 : 0.0},
      DType::f64);
  return all;
}

void Sharpening::load_state(const ModelFile& file, const std::string& prefix) {
  const std::vector<double> record = file.tensor(prefix + "record", {4}, DType::f64).to_vector();
  first_distance_ = record[0];
  least_distance_ = record[1];
  collapses_ = std::llround(std::clamp<double>(record[2], 0, most_collapses));
  has_passed_ = record[3] != 0;
  contest_.value().load_state(file, prefix);
  reader_.load_state(tensors_under(file, prefix + "reader."));
  if (file.tensors.contains(prefix + "retouched.codes")) {
    retouched_ = read_retouched(file, prefix + "retouched.", *state_.network);
  }
  for (std::size_t at = 0; at < weights_.size(); ++at) {
    const Shape& shape = weights_[at].shape();
    averaged_[at].assign(file.tensor(join_text(prefix, "averaged.", at), shape, DType::f32));
    accepted_[at].assign(file.tensor(join_text(prefix, "accepted.", at), shape, DType::f32));
  }
}

}  // namespace polyad
