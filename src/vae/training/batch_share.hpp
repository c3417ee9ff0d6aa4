// One rank's part in every step of a training loop. A batch is the same for any number of ranks,
// and each learns from one stretch of it. A rank that is alone takes all of it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "vae/frame.hpp"
#include "vae/streams.hpp"
#include "vae/training/training_set.hpp"

namespace polyad {

class BatchShare {
 public:
  BatchShare(const Ranks& ranks, std::int64_t batch, std::vector<Tensor> parameters);

  /// A rank that a small batch leaves out takes the first item, and gives it no weight.
  bool is_stand_in() const { return slots_.count() == 0; }
  /// This rank's stretch of a list that has an item for each sample of the batch.
  template <class Items>
  auto own(const Items& items) const {
    return part(std::span(items), slots_.ranks().rank());
  }
  BatchNoise noise(Rng& rng) const;
  /// This rank's stretch of these pictures, whoever holds them. Collective.
  Tensor load(const Frame& frame, const TrainingSet& set, std::span<const std::int64_t> rows);

  /// The loss, and any `others`, are means over this rank's stretch. Gives the parameters the whole
  /// batch's gradient, and `others` its means, with the same bits on every rank. Collective.
  void backward(const Tensor& loss, std::span<double> others = {});

 private:
  template <class T>
  std::span<T> part(std::span<T> items, int rank) const {
    const std::int64_t count = slots_.start(rank + 1) - slots_.start(rank);
    return count > 0 ? items.subspan(slots_.start(rank), count) : items.first(1);
  }

  Partition slots_;
  std::vector<Tensor> parameters_;
  std::vector<std::int64_t> loaded_rows_;  // 0, 1, ...
  std::vector<std::uint8_t> pixels_;
  std::vector<float> sums_;
};

}  // namespace polyad
