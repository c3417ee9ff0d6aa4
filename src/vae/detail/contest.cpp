#include "vae/detail/contest.hpp"

#include <algorithm>
#include <cmath>

#include "vae/completion/design.hpp"
#include "vae/streams.hpp"
#include "vae/training/defaults.hpp"

namespace polyad {
namespace {

// The weights of the critic's terms in the decoder's loss. They are for pictures with `usual_nats`
// to explain, and grow with that number as the reconstruction loss does.
constexpr double realism_weight = 2, feature_weight = 30;
// A transfer has to overcome the traces of its old value, which stay in its residual.
constexpr float sample_label_weight = 0.008F, transfer_label_weight = 0.032F;
constexpr double usual_nats = 250;
constexpr double least_label_loss = 0.2;
constexpr double label_loss_memory = 0.99;
// The critic never learns the labels of one picture in this many.
constexpr std::int64_t test_spacing = 8;
constexpr std::int64_t most_shift = 2;
constexpr AdamOptions adam_options{.beta1 = 0.5, .beta2 = 0.99};

// Moves pictures [batch, height, width, channels] at random, and repeats their edges. Without this,
// the critic would learn the decoder's grid of pixels, or a small set by heart.
class Shift {
 public:
  Shift(const Shape& picture, Rng& rng)
      : rows_(indices(picture[0], rng)), columns_(indices(picture[1], rng)) {}
  Tensor operator()(const Tensor& pictures) const {
    return gather(gather(pictures, rows_, 1), columns_, 2);
  }

 private:
  static Tensor indices(std::int64_t length, Rng& rng) {
    const std::int64_t most = std::min(most_shift, length / 8);
    std::int64_t next = rng.below(2 * most + 1) - most;
    Tensor result = empty({length}, DType::i32);
    for (std::int32_t& index : result.mutable_values<std::int32_t>()) {
      index = static_cast<std::int32_t>(std::clamp<std::int64_t>(next++, 0, length - 1));
    }
    return result;
  }

  Tensor rows_, columns_;
};

// Part `index` of a batch whose parts have `count` samples each.
Tensor part(const Tensor& batch, std::int64_t index, std::int64_t count) {
  return slice(batch, 0, index * count, (index + 1) * count);
}

Tensor column(std::span<const float> values) { return tensor({std::ssize(values), 1}, values); }

// The logistic loss for calling these pictures real, or drawn if `sign` is -1. `whole_counts`
// [batch, 1] says for which of them the score of the whole picture counts.
Tensor realism_loss(const Critic::Opinion& opinion, const Tensor& whole_counts, double sign) {
  return mean(softplus(-sign * opinion.patches)) +
         mean(whole_counts * softplus(-sign * opinion.whole));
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

// logits [batch, all attributes' values] -> the cross-entropies [batch, attributes]
Tensor label_losses(const CombinationTable& table, const Tensor& logits, const LabelBatch& labels) {
  PoolVector<Tensor> columns;
  for (std::size_t mode = 0; mode < table.modes(); ++mode) {
    const Tensor wanted = one_hot(labels[mode], table.extents()[mode]);
    columns.push_back(-sum(wanted * log_softmax(logits_of(table, logits, mode)), 1, true));
  }
  return concatenate(columns, 1);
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
  Tensor real;     // [n, height, width, channels]
  Tensor is_test;  // [n, 1]
  LabelBatch real_labels, new_labels;
  Tensor codes;          // [2 n, latent]: those of the real pictures, and then of the new ones.
  Tensor label_weights;  // [n, 1]
  Tensor whole_counts;   // [2 n, 1], as for realism_loss().
};

bool Contest::step(std::int64_t step, double learning_rate) {
  const Autoencoder& network = *state_.network;
  Rng rng = random_stream(network.options().seed, Stream::sharpening, 1 + step);
  const auto [real, is_test, real_labels, new_labels, codes, label_weights, whole_counts] =
      batch(step, rng);
  const std::int64_t count = real.shape()[0];
  const Shift shift(network.frame().padded(), rng);
  const Tensor logits = network.decode(codes);
  const Tensor drawn = shift(sigmoid(logits));

  // The critic learns to tell real pictures from drawn ones, and to read the labels of real ones.
  const Critic::Opinion of_real = critic_(shift(real), true);
  const Tensor on_real = label_losses(set_.table, of_real.labels, real_labels);
  const Tensor critic_loss = realism_loss(of_real, ones({count, 1}), 1) +
                             realism_loss(critic_(drawn.detach(), true), whole_counts, -1) +
                             mean(sum((1 - is_test) * on_real, 1));

  // The decoder goes on reconstructing, and learns to pass for real. New pictures must also show
  // their labels, but only as clearly as real ones do. That counts for less where real ones leave
  // doubt, as with age, because insisting would draw caricatures.
  const Critic::Opinion of_drawn = critic_(drawn, false);
  const Tensor on_new = label_losses(set_.table, part(of_drawn.labels, 1, count), new_labels);
  const Tensor unclearness =
      relu(on_new - real_label_losses_) / pow(maximum(real_label_losses_, least_label_loss), 3);
  const Tensor decoder_loss =
      bce_with_logits(part(logits, 0, count), real) +
      critic_weight_ * (realism_weight * realism_loss(of_drawn, whole_counts, 1) +
                        feature_weight * feature_loss(of_drawn, of_real) +
                        mean(sum(label_weights * unclearness, 1)));

  Tensor on_tests = cast(test_spacing * mean(is_test * on_real.detach(), 0), DType::f64);
  double total[] = {critic_loss.item() + decoder_loss.item()};
  critic_slice_.backward(critic_loss, on_tests.mutable_values<double>());
  decoder_slice_.backward(decoder_loss, total);
  for (Adam* const adam : {&critic_adam_, &decoder_adam_}) {
    adam->set_learning_rate(learning_rate);
    adam->step();
  }
  real_label_losses_ =
      label_loss_memory * real_label_losses_ + (1 - label_loss_memory) * cast(on_tests, DType::f32);
  return std::isfinite(total[0]);
}

// The new pictures take turns at being a sample of a combination that has pictures, a sample of any
// combination, and a transfer of the real picture to another value of one attribute.
Contest::Batch Contest::batch(std::int64_t step, Rng& rng) {
  const Autoencoder& network = *state_.network;
  const CombinationTable& table = set_.table;
  const auto turn = [&](std::int64_t place) { return (place + step) % 3; };

  // Every rank makes the choices for the whole batch, so that they do not depend on the slices.
  PoolVector<std::int64_t> rows, all_real, all_new;
  PoolVector<float> tests;
  PoolVector<std::uint64_t> seeds;
  for (std::int64_t place = 0; place < batch_size_; ++place) {
    const std::int64_t index = rng.below(set_.size());
    rows.push_back(set_.rows[index]);
    all_real.push_back(set_.combinations[index]);
    tests.push_back(Rng(index).below(test_spacing) == 0 ? 1 : 0);
    const std::int64_t any = rng.below(table.size());
    const std::size_t mode = rng.below(std::ssize(table.extents()));
    all_new.push_back(turn(place) == 0 ? set_.combinations[rng.below(set_.size())]
                      : turn(place) == 1
                          ? any
                          : table.with_value(all_real.back(), mode, table.value(any, mode)));
    seeds.push_back(rng.bits());
  }

  const NoGrad no_grad;
  const auto of_real = decoder_slice_.of(all_real), of_new = decoder_slice_.of(all_new);
  Batch batch{decoder_slice_.load(network.frame(), set_.images, rows),
              column(decoder_slice_.of(tests)), label_batch(table, of_real),
              label_batch(table, of_new)};
  const Tensor real_codes = network.posterior(network.features(batch.real), batch.real_labels).mean;
  const Tensor transfers =
      real_codes - combination_means(state_, of_real) + combination_means(state_, of_new);
  PoolVector<Tensor> codes{real_codes};
  PoolVector<float> label_weights, whole_counts(of_real.size(), 1);
  for (std::int64_t place = 0; place < std::ssize(of_new); ++place) {
    Rng own(decoder_slice_.of(seeds)[place]);
    const bool is_transfer = turn(decoder_slice_.first() + place) == 2;
    // Where the seen combinations cannot tell two attributes apart, neither can the critic.
    const float weight = is_transfer ? transfer_label_weight : sample_label_weight;
    label_weights.push_back(determined_[of_new[place]] ? weight : 0);
    codes.push_back(is_transfer
                        ? part(transfers, place, 1)
                        : draw_codes(state_, of_new.subspan(place, 1), VaeSampling::fitted, own));
    // The critic would learn that every picture of a missing combination is drawn, and the decoder
    // would turn those into some other combination. So only their patches are scored.
    whole_counts.push_back(counts_[of_new[place]] > 0 ? 1 : 0);
  }
  batch.codes = concatenate(codes, 0);
  batch.label_weights = column(label_weights);
  batch.whole_counts = column(whole_counts);
  return batch;
}

// With a quarter of the batch of training, a step takes about as long as one of training.
Contest::Contest(const detail::VaeState& state, const TrainingSet& set, Rng rng)
    : state_(state),
      set_(set),
      batch_size_(std::max<std::int64_t>(1, state.network->options().batch / 4)),
      critic_weight_(explainable_nats(set) / usual_nats),
      counts_(set.counts()),
      determined_(determined_combinations(set.table, counts_)),
      critic_(state.network->frame().padded(), state.network->options().width,
              set.table.value_count(), rng),
      critic_adam_(critic_.parameters(), adam_options),
      decoder_adam_(state.network->decoder_parameters(), adam_options),
      critic_slice_(set.parallel, batch_size_, critic_.parameters()),
      decoder_slice_(set.parallel, batch_size_, state.network->decoder_parameters()),
      real_label_losses_(ones({std::ssize(set.table.extents())})) {}

NamedTensors Contest::state() const {
  NamedTensors all{{"label_losses", real_label_losses_}};
  add_under(all, "critic.", critic_.state());
  add_under(all, "critic_optimizer.", critic_adam_.state());
  add_under(all, "decoder_optimizer.", decoder_adam_.state());
  return all;
}

void Contest::load_state(const ModelFile& file, const std::string& prefix) {
  real_label_losses_.assign(
      file.tensor(prefix + "label_losses", real_label_losses_.shape(), DType::f32));
  critic_.load_state(tensors_under(file, prefix + "critic."));
  critic_adam_.load_state(tensors_under(file, prefix + "critic_optimizer."));
  decoder_adam_.load_state(tensors_under(file, prefix + "decoder_optimizer."));
}

}  // namespace polyad
