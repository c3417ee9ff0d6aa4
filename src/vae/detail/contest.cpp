#include "vae/detail/contest.hpp"

#include <algorithm>
#include <cmath>

#include "vae/completion/design.hpp"
#include "vae/detail/distortion.hpp"
#include "vae/streams.hpp"
#include "vae/training/defaults.hpp"

namespace polyad {
namespace {

// The weights of the critic's terms in the decoder's loss. They are for pictures with `usual_nats`
// to explain, and grow with that number as the reconstruction loss does.
constexpr double realism_weight = 2, feature_weight = 30;
constexpr double usual_nats = 250;
constexpr AdamOptions adam_options{.beta1 = 0.5, .beta2 = 0.99};

// Part `index` of a batch whose parts have `count` samples each.
Tensor part(const Tensor& batch, std::int64_t index, std::int64_t count) {
  return slice(batch, 0, index * count, (index + 1) * count);
}

Tensor column(std::span<const float> values) { return tensor({std::ssize(values), 1}, values); }

// The logistic loss for calling these pictures real, or drawn if `sign` is -1. `whole_counts`
// [batch, 1] says for which of them the score of the whole picture counts.
Tensor realism_loss(const Critic::Opinion& opinion, const Tensor& whole_counts, double sign) {
  Tensor total = mean(whole_counts * softplus(-sign * opinion.whole));
  for (const Tensor& scores : opinion.patches) {
    total = total + mean(softplus(-sign * scores)) / static_cast<double>(opinion.patches.size());
  }
  return total;
}

// The L1 distance of each reconstruction's features from its real picture's, relative to their
// size.
Tensor feature_loss(const Critic::Opinion& drawn, const Critic::Opinion& real) {
  Tensor total = zeros({});
  for (std::size_t level = 0; level < real.features.size(); ++level) {
    const Tensor wanted = real.features[level].detach();
    const Tensor found = part(drawn.features[level], 0, wanted.shape()[0]);
    total = total + mean(mean(abs(found - wanted), 1) / (mean(abs(wanted), 1) + 1e-6));
  }
  return total / static_cast<double>(real.features.size());
}

std::vector<bool> determined_combinations(const CombinationTable& table,
                                          const std::vector<std::int64_t>& counts) {
  const AdditiveDesign design(table, counts);
  std::vector<bool> determined(table.size());
  for (std::int64_t combination = 0; combination < table.size(); ++combination) {
    determined[combination] = design.determines(combination);
  }
  return determined;
}

}  // namespace

// This rank's slice of a batch. Each of its n places has a real picture, and a new picture.
struct Contest::Batch {
  Tensor real;                      // [n, height, width, channels]
  PoolVector<std::int64_t> of_new;  // The new pictures' combinations.
  PoolVector<Origin> origins;
  Tensor codes;         // [2 n, latent]: those of the real pictures, and then of the new ones.
  Tensor whole_counts;  // [2 n, 1], as for realism_loss().
};

bool Contest::step(std::int64_t step, double learning_rate) {
  const Autoencoder& network = *state_.network;
  Rng rng = random_stream(network.options().seed, Stream::sharpening, 1 + step);
  const auto [real, of_new, origins, codes, whole_counts] = batch(step, rng);
  const std::int64_t count = real.shape()[0];
  const Distortion shift = Distortion::slight(network.frame().padded(), rng);
  const Tensor logits = network.decode(codes);
  const Tensor drawn = shift(sigmoid(logits));

  // The critic learns to tell real pictures from drawn ones.
  const Critic::Opinion of_real = critic_(shift(real), true);
  const Tensor critic_loss = realism_loss(of_real, ones({count, 1}), 1) +
                             realism_loss(critic_(drawn.detach(), true), whole_counts, -1);

  // The decoder goes on reconstructing. It also learns to pass for real, and to show the labels.
  const Critic::Opinion of_drawn = critic_(drawn, false);
  auto [label_loss, tally] = reader_.read(part(drawn, 1, count), of_new, origins,
                                          {Rng(rng.bits()), decoder_slice_.first(), batch_size_});
  const Tensor decoder_loss =
      reconstruction_loss(network.options(), part(logits, 0, count), real) + retouched_loss(rng) +
      critic_weight_ * (realism_weight * realism_loss(of_drawn, whole_counts, 1) +
                        feature_weight * feature_loss(of_drawn, of_real) + label_loss);

  double total[] = {critic_loss.item() + decoder_loss.item()};
  critic_slice_.backward(critic_loss, tally.mutable_values<double>());
  decoder_slice_.backward(decoder_loss, total);
  for (Adam* const adam : {&critic_adam_, &decoder_adam_}) {
    adam->set_learning_rate(learning_rate);
    adam->step();
  }
  if (!std::isfinite(total[0])) return false;
  reader_.adjust(tally);
  return true;
}

Tensor Contest::retouched_loss(Rng& rng) const {
  if (retouched_.combinations.empty()) return zeros({});
  PoolVector<std::int32_t> all(batch_size_);
  for (std::int32_t& row : all)
    row = static_cast<std::int32_t>(rng.below(retouched_.codes.shape()[0]));
  const std::span<const std::int32_t> own = decoder_slice_.of(all);
  const Tensor rows = tensor({std::ssize(own)}, own);
  return reconstruction_loss(state_.network->options(),
                             state_.network->decode(gather(retouched_.codes, rows)),
                             gather(retouched_.pictures, rows));
}

// The new pictures take turns at being a sample of a combination that has pictures, a sample of any
// combination, and a transfer of the real picture to another value of one attribute. A third of
// the second kind are of missing combinations, however few those are.
Contest::Batch Contest::batch(std::int64_t step, Rng& rng) {
  const Autoencoder& network = *state_.network;
  const CombinationTable& table = set_.table;
  const auto turn = [&](std::int64_t place) { return (place + step) % 3; };

  // Every rank makes the choices for the whole batch, so that they do not depend on the slices.
  PoolVector<std::int64_t> rows, all_real, all_new;
  PoolVector<std::uint64_t> seeds;
  for (std::int64_t place = 0; place < batch_size_; ++place) {
    const std::int64_t index = rng.below(set_.size());
    rows.push_back(set_.rows[index]);
    all_real.push_back(set_.combinations[index]);
    const std::int64_t any = missing_.empty() || rng.below(3) > 0
                                 ? rng.below(table.size())
                                 : missing_[rng.below(std::ssize(missing_))];
    const std::size_t mode = rng.below(std::ssize(table.extents()));
    const std::int64_t value = rng.below(table.extents()[mode]);
    all_new.push_back(turn(place) == 0   ? set_.combinations[rng.below(set_.size())]
                      : turn(place) == 1 ? any
                                         : table.with_value(all_real.back(), mode, value));
    seeds.push_back(rng.bits());
  }

  const NoGrad no_grad;
  const auto of_real = decoder_slice_.of(all_real), of_new = decoder_slice_.of(all_new);
  Batch batch{decoder_slice_.load(network.frame(), set_.images, rows),
              {of_new.begin(), of_new.end()}};
  const Tensor real_codes =
      network.posterior(network.features(batch.real), label_batch(table, of_real)).mean;
  const Tensor transfers =
      real_codes - combination_means(state_, of_real) + combination_means(state_, of_new);
  PoolVector<Tensor> codes{real_codes};
  PoolVector<float> whole_counts(of_real.size(), 1);
  for (std::int64_t place = 0; place < std::ssize(of_new); ++place) {
    Rng own(decoder_slice_.of(seeds)[place]);
    const bool is_transfer = turn(decoder_slice_.first() + place) == 2;
    // Where the seen combinations cannot tell two attributes apart, neither can the reader.
    batch.origins.push_back(!determined_[of_new[place]]        ? Origin::unasked
                            : is_transfer                      ? Origin::transfer
                            : state_.counts[of_new[place]] > 0 ? Origin::seen
                                                               : Origin::missing);
    codes.push_back(is_transfer
                        ? part(transfers, place, 1)
                        : draw_codes(state_, of_new.subspan(place, 1), VaeSampling::fitted, own));
    // The critic would learn that every picture of a missing combination is drawn, and the decoder
    // would turn those into some other combination. So only their patches are scored.
    whole_counts.push_back(counts_[of_new[place]] > 0 ? 1 : 0);
  }
  batch.codes = concatenate(codes, 0);
  batch.whole_counts = column(whole_counts);
  return batch;
}

// With a quarter of the batch of training, a step takes about as long as one of training.
Contest::Contest(const detail::VaeState& state, const TrainingSet& set, Reader& reader,
                 const Retouched& retouched, Rng rng)
    : state_(state),
      set_(set),
      reader_(reader),
      retouched_(retouched),
      batch_size_(std::max<std::int64_t>(1, state.network->options().batch / 4)),
      critic_weight_(explainable_nats(set) / usual_nats),
      counts_(set.counts()),
      determined_(determined_combinations(set.table, counts_)),
      critic_(state.network->frame().padded(), state.network->options().width, rng),
      critic_adam_(critic_.parameters(), adam_options),
      decoder_adam_(state.network->decoder_parameters(), adam_options),
      critic_slice_(set.parallel, batch_size_, critic_.parameters()),
      decoder_slice_(set.parallel, batch_size_, state.network->decoder_parameters()) {
  for (std::int64_t combination = 0; combination < set.table.size(); ++combination) {
    if (state.counts[combination] == 0) missing_.push_back(combination);
  }
}

NamedTensors Contest::state() const {
  NamedTensors all;
  add_under(all, "critic.", critic_.state());
  add_under(all, "critic_optimizer.", critic_adam_.state());
  add_under(all, "decoder_optimizer.", decoder_adam_.state());
  return all;
}

void Contest::load_state(const ModelFile& file, const std::string& prefix) {
  critic_.load_state(tensors_under(file, prefix + "critic."));
  critic_adam_.load_state(tensors_under(file, prefix + "critic_optimizer."));
  decoder_adam_.load_state(tensors_under(file, prefix + "decoder_optimizer."));
}

}  // namespace polyad
