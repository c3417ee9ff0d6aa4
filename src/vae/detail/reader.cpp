#include "vae/detail/reader.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "polyad/ops.hpp"
#include "polyad/optim.hpp"
#include "vae/detail/distortion.hpp"
#include "vae/model/dcgan.hpp"

namespace polyad {
namespace {

constexpr std::int64_t origin_count = 4, longest_side = 32;
constexpr double noise_range = 0.6;  // Of the uniform noise, where white is 1.
constexpr std::int64_t most_batch = 32, test_spacing = 8;
constexpr double peak_rate = 2e-3;
constexpr float least_prior = 1e-3F;
constexpr double first_weight = 0.03, least_weight = 0.003;
constexpr double memory = 0.97, adjustment = 0.01;  // For each step.

// Where real pictures leave doubt, as with age, new ones may leave as much. Where they hardly do,
// the errors come from odd pictures that nobody wants repeated. A transfer also has the doubt about
// its source, and a decoder that had to overcome that would exaggerate every picture.
double allowed_error(Origin origin, double real_error) {
  return (origin == Origin::transfer ? 1.5 : 1) *
         std::max(0.01, real_error * std::min(1.0, 6 * real_error));
}

// The less sure the reader is of real pictures, the easier it is to fool. A transfer needs more
// weight, to overcome the traces of its old value in its residual.
double most_weight(Origin origin, double real_error) {
  return (origin == Origin::transfer ? 0.36 : 0.12) / std::max(0.06, real_error);
}

// logits [batch, all attributes' values] -> the cross-entropies [batch, attributes]
Tensor label_losses(const CombinationTable& table, const Tensor& logits,
                    std::span<const std::int64_t> combinations) {
  const LabelBatch labels = label_batch(table, combinations);
  PoolVector<Tensor> columns;
  for (std::size_t mode = 0; mode < table.modes(); ++mode) {
    const Tensor wanted = one_hot(labels[mode], table.extents()[mode]);
    columns.push_back(-sum(wanted * log_softmax(logits_of(table, logits, mode)), 1, true));
  }
  return concatenate(columns, 1);
}

// An error is the probability that goes to the wrong values.
Tensor errors_of(const Tensor& losses) { return 1 - exp(-losses.detach()); }

// Without old women, a plain classifier learns that women are not old. So these offsets tell it how
// common each value is beside a picture's other labels, and it need not learn that (Menon et al.
// 2021). Returns [batch, all attributes' values].
Tensor log_priors(const CombinationTable& table, std::span<const std::int64_t> counts,
                  std::span<const std::int64_t> combinations) {
  Tensor result = empty({std::ssize(combinations), table.value_count()});
  float* next = result.mutable_values<float>().data();
  for (const std::int64_t own : combinations) {
    for (std::size_t mode = 0; mode < table.modes(); ++mode) {
      for (std::int32_t value = 0; value < table.extents()[mode]; ++value) {
        const auto count = static_cast<float>(counts[table.with_value(own, mode, value)]);
        *next++ = std::log(count / static_cast<float>(counts[own]) + least_prior);
      }
    }
  }
  return result;
}

}  // namespace

Reader::Reading Reader::read(const Tensor& pictures, std::span<const std::int64_t> combinations,
                             std::span<const Origin> origins, BatchNoise noise) const {
  const std::int64_t count = std::ssize(origins);
  PoolVector<std::int32_t> indices;
  for (const Origin origin : origins) indices.push_back(static_cast<std::int32_t>(origin));
  const Tensor membership =
      one_hot(tensor({count}, std::span<const std::int32_t>(indices)), origin_count);
  const Tensor losses = label_losses(table_, logits(pictures, noise), combinations);
  const Tensor totals =
      matmul(transpose(membership), concatenate({errors_of(losses), ones({count, 1})}, 1));
  return {mean(sum(matmul(membership, weights_) * losses, 1)),
          cast(totals, DType::f64) / static_cast<double>(count)};
}

double Reader::excess_error(const Tensor& pictures, std::span<const std::int64_t> combinations,
                            BatchNoise noise) const {
  const Tensor losses = label_losses(table_, logits(pictures, noise), combinations);
  return mean(sum(errors_of(losses), 1)).item() - real_error();
}

double Reader::real_error() const {
  return std::accumulate(real_errors_.begin(), real_errors_.end(), 0.0);
}

void Reader::adjust(const Tensor& tally) {
  recent_.assign(memory * recent_ + (1 - memory) * tally);
  const std::int64_t attributes = std::ssize(real_errors_);
  float* weight = weights_.mutable_values<float>().data();
  for (const Origin origin : {Origin::seen, Origin::missing, Origin::transfer}) {
    const auto row = static_cast<std::int64_t>(origin);
    const double pictures = recent_.at({row, attributes}) + 1e-12;
    for (std::int64_t attribute = 0; attribute < attributes; ++attribute, ++weight) {
      const double error = recent_.at({row, attribute}) / pictures, real = real_errors_[attribute];
      const double factor =
          std::exp(adjustment * std::min(1.0, error / allowed_error(origin, real) - 1));
      *weight = static_cast<float>(
          std::min(std::max(*weight * factor, least_weight), most_weight(origin, real)));
    }
  }
}

Tensor Reader::logits(const Tensor& pictures, BatchNoise& noise) const {
  const Tensor small =
      window_.height * window_.width > 1 ? avg_pool2d(pictures, window_) : pictures;
  const std::int64_t count = small.shape()[0];
  const Tensor veil = reshape(noise.uniform({count, small.size() / count}), small.shape());
  return (*network_)(padded_for_dcgan(4 * (small + noise_range * (veil - 0.5)) - 2));
}

// ---- Training

Reader::Reader(const TrainingSet& set, const Frame& frame, std::int64_t batch, std::int64_t steps,
               Rng rng)
    : table_(set.table),
      window_((frame.padded()[0] - 1) / longest_side + 1,
              (frame.padded()[1] - 1) / longest_side + 1),
      real_errors_(set.table.modes()) {
  const Shape& padded = frame.padded();
  const Shape small{padded[0] / window_.height, padded[1] / window_.width, padded[2]};
  network_ = dcgan_encoder(Frame::for_dcgan(small), table_.value_count(), {}, rng);
  learn(set, frame, std::min(batch, most_batch), steps, rng);
  for (Tensor& parameter : network_->parameters()) parameter.set_requires_grad(false);

  const std::int64_t attributes = std::ssize(real_errors_);
  recent_ = add_buffer("recent", zeros({origin_count, attributes + 1}, DType::f64));
  weights_ = add_buffer(
      "weights",
      concatenate({full({origin_count - 1, attributes}, first_weight), zeros({1, attributes})}, 0));
}

// One picture in `test_spacing` is never learned from. The last quarter of the steps, in which the
// network hardly changes any more, measures the errors on those.
void Reader::learn(const TrainingSet& set, const Frame& frame, std::int64_t batch_size,
                   std::int64_t steps, Rng& rng) {
  Adam adam(network_->parameters(), {.weight_decay = 0.1});
  BatchSlice slice(set.parallel, batch_size, network_->parameters());
  const std::vector<std::int64_t> counts = set.counts();
  std::vector<std::int64_t> rows(batch_size), combinations(batch_size);
  std::vector<float> tests(batch_size);
  double test_count = 0;
  for (std::int64_t step = 0; step < steps; ++step) {
    for (std::int64_t place = 0; place < batch_size; ++place) {
      const std::int64_t index = rng.below(set.size());
      rows[place] = set.rows[index];
      combinations[place] = set.combinations[index];
      tests[place] = Rng(index).below(test_spacing) == 0 ? 1 : 0;
    }
    const Distortion shift = Distortion::slight(frame.padded(), rng);
    BatchNoise noise(Rng(rng.bits()), slice.first(), batch_size);
    const auto own = slice.of(combinations);
    const Tensor is_test = tensor({std::ssize(own), 1}, std::span<const float>(slice.of(tests)));
    const Tensor scores = logits(shift(slice.load(frame, set.images, rows)), noise);
    const Tensor losses =
        label_losses(table_, scores + (1 - is_test) * log_priors(table_, counts, own), own);

    std::vector<double> errors = mean(is_test * errors_of(losses), 0).to_vector();
    slice.backward(mean(sum((1 - is_test) * losses, 1)), errors);
    adam.set_learning_rate(peak_rate * rate_schedule(step, steps));
    adam.step();
    if (4 * (step + 1) <= 3 * steps) continue;
    test_count +=
        static_cast<double>(std::ranges::count(tests, 1.0F)) / static_cast<double>(batch_size);
    for (std::size_t mode = 0; mode < errors.size(); ++mode) real_errors_[mode] += errors[mode];
  }
  for (double& error : real_errors_) error /= test_count + 1e-12;
}

}  // namespace polyad
