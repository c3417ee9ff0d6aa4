// The classifiers that score a model's pictures. They only ever learn from real ones.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "experiments/vae/labelled_images.hpp"

namespace polyad {

struct JudgeOptions {
  std::int64_t epochs = 0;  ///< 0 chooses from the number of pictures.
  std::uint64_t seed = 0;
  /// A file to keep the judges in. They are read from it if they were trained on the same pictures.
  std::string path;
  ProgressCallback progress;
};

/// As in the paper, an attribute is judged by an MLP on the colour histogram if that is enough to
/// tell its values apart, and otherwise by a convolutional network like the VAE's encoder.
class Judges {
 public:
  /// Trains them on the pictures that have every label.
  Judges(const LabelledImages& real, const JudgeOptions& options);

  bool uses_histogram(std::size_t attribute) const;
  /// The combination that each of these pictures seems to have.
  std::vector<Combination> classify(const ImageSet& images,
                                    std::span<const std::int64_t> rows) const;

 private:
  class Networks;
  std::shared_ptr<const Networks> networks_;
};

/// Counts, for each attribute, how often the judges find the right value.
class Tally {
 public:
  explicit Tally(std::size_t attributes) : right_(attributes) {}

  void add(const Combination& found, const Combination& wanted);
  std::int64_t pictures() const { return pictures_; }
  /// For each attribute, a fraction of the pictures. It is NaN if there are none.
  std::vector<double> accuracy() const;

 private:
  std::vector<double> right_;
  std::int64_t pictures_ = 0;
};

}  // namespace polyad
