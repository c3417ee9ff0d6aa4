// The reader: a classifier that knows the labels of real pictures, and asks the same of new ones.
//
// A decoder that is trained to please an ordinary classifier learns to fool it with speckles. So
// this one sees small pictures through heavy noise, which leaves only what a person would see too
// (Kaur, Cohen and Lipton 2019).
//
// Asking too much draws caricatures. So the weight of an attribute's loss rises only while new
// pictures are misread too often, as against real ones. Otherwise it falls.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "polyad/nn.hpp"
#include "vae/loss.hpp"
#include "vae/training/training_set.hpp"

namespace polyad {

/// Where a new picture comes from. Each origin has its own weights.
enum class Origin {
  seen,      ///< A sample of a combination that has real pictures.
  missing,   ///< A sample of one that has none.
  transfer,  ///< A real picture with one attribute changed.
  unasked,   ///< Any of these, if its labels cannot be judged.
};

/// Its state is the weights and the recent errors. The classifier is not part of that, because the
/// constructor trains the same one each time.
class Reader : public Module {
 public:
  /// Trains for `steps` steps, of at most `batch` pictures. The set must outlive this.
  Reader(const TrainingSet& set, const Frame& frame, std::int64_t batch, std::int64_t steps,
         Rng rng);

  /// Both are means over the batch.
  struct Reading {
    Tensor loss;
    Tensor tally;  ///< f64 [origins, attributes + 1]: the errors, and last the pictures.
  };
  /// Takes new pictures [batch, height, width, channels] in [0, 1].
  Reading read(const Tensor& pictures, std::span<const std::int64_t> combinations,
               std::span<const Origin> origins, BatchNoise noise) const;
  /// Its errors on real pictures that it did not learn from, summed over the attributes.
  double real_error() const;
  /// By how much its errors on these exceed that.
  double excess_error(const Tensor& pictures, std::span<const std::int64_t> combinations,
                      BatchNoise noise) const;
  /// Adjusts the weights of the loss, given a whole batch's tally.
  void adjust(const Tensor& tally);

 private:
  Tensor logits(const Tensor& pictures, BatchNoise& noise) const;
  void learn(const TrainingSet& set, const Frame& frame, std::int64_t batch_size,
             std::int64_t steps, Rng& rng);

  const CombinationTable& table_;
  Size2d window_;  // The pixels that are averaged into one.
  std::shared_ptr<Layer> network_;
  std::vector<double> real_errors_;  // For each attribute, on pictures that it did not learn from.
  Tensor recent_;                    // A running average of the tallies.
  Tensor weights_;                   // [origins, attributes]
};

}  // namespace polyad
