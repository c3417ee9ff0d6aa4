#include "vae/training/batch_share.hpp"

#include <algorithm>

#include "core/pool.hpp"
#include "core/watch.hpp"
#include "polyad/ops.hpp"
#include "vae/training/picture_trade.hpp"

namespace polyad {

BatchShare::BatchShare(const Ranks& ranks, std::int64_t batch, std::vector<Tensor> parameters)
    : slots_(Partition::even(ranks, batch)),
      parameters_(std::move(parameters)),
      loaded_rows_(all_rows(std::max<std::int64_t>(slots_.count(), 1))) {}

BatchNoise BatchShare::noise(Rng& rng) const {
  return {rng, is_stand_in() ? 0 : slots_.first(), slots_.total()};
}

Tensor BatchShare::load(const Frame& frame, const TrainingSet& set,
                        std::span<const std::int64_t> rows) {
  const Ranks& ranks = slots_.ranks();
  if (ranks.size() == 1) return frame.load(set.images, rows);
  PoolVector<std::span<const std::int64_t>> wanted(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank) wanted[rank] = part(rows, rank);
  const Shape shape = batch_of(std::ssize(loaded_rows_), frame.picture());
  pixels_.resize(shape.size());
  trade_pictures(set.images, set.shares, wanted, pixels_);
  return frame.load({shape, pixels_, nullptr}, loaded_rows_);
}

void BatchShare::backward(const Tensor& loss, std::span<double> others) {
  if (slots_.ranks().size() == 1) return loss.backward();
  const double weight = static_cast<double>(slots_.count()) / static_cast<double>(slots_.total());
  (weight * loss).backward();

  // Small gradients travel in one message. A large one is cheaper to send than to copy.
  const Stage stage("pack gradients");
  const auto is_small = [](const Tensor& gradient) { return gradient.size() < 1 << 15; };
  sums_.clear();
  for (const double mean : others) sums_.push_back(static_cast<float>(weight * mean));
  for (const Tensor& parameter : parameters_) {
    Tensor gradient = parameter.grad();
    if (!gradient.defined()) continue;
    if (is_small(gradient)) {
      const std::span<const float> values = gradient.values<float>();
      sums_.insert(sums_.end(), values.begin(), values.end());
    } else {
      sum_over(slots_.ranks(), gradient.mutable_values<float>());
    }
  }
  sum_over(slots_.ranks(), sums_);
  const float* next = sums_.data();
  for (double& mean : others) mean = *next++;
  for (const Tensor& parameter : parameters_) {
    Tensor gradient = parameter.grad();
    if (!gradient.defined() || !is_small(gradient)) continue;
    std::copy_n(next, gradient.size(), gradient.mutable_values<float>().begin());
    next += gradient.size();
  }
}

}  // namespace polyad
