// The classifiers that score a model's pictures. They only ever learn from real ones.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "vae/frame.hpp"
#include "vae/training/training_set.hpp"

namespace polyad {

struct JudgeOptions {
  std::int64_t epochs = 0;  ///< 0 chooses.
  std::uint64_t seed = 0;
  /// A file that keeps them. They are read from it if they were trained on the same pictures.
  std::string path;
  ProgressCallback progress;
};

/// As in the paper, an attribute is judged by an MLP on the colour histogram if that is all it
/// takes, and otherwise by a network like the VAE's encoder.
class Judges : public Module {
 public:
  Judges(const TrainingSet& set, const JudgeOptions& options);

  const CombinationTable& table() const { return table_; }
  bool uses_histogram(std::size_t mode) const { return by_histogram_.values<float>()[mode] != 0; }
  /// The cell that each of these pictures seems to belong to.
  std::vector<std::int64_t> classify(const ImageSet& images,
                                     std::span<const std::int64_t> rows) const;

 private:
  Tensor logits(bool histogram, const ImageSet& images, std::span<const std::int64_t> rows) const;
  void train(bool histogram, const TrainingSet& set, std::int64_t epochs,
             const JudgeOptions& options);
  void choose_histograms(const TrainingSet& set, const JudgeOptions& options);
  bool load(const std::string& path, const std::string& identity);

  CombinationTable table_;
  Frame frame_;
  std::shared_ptr<Layer> convolutional_;
  std::shared_ptr<Sequential> histogram_;
  Tensor by_histogram_;
};

/// For each attribute, the share of cells in `found` that agree with `wanted`.
std::vector<double> agreement(const CombinationTable& table, std::span<const std::int64_t> found,
                              std::span<const std::int64_t> wanted);

struct TrainTest {
  TrainingSet train, test;
};
/// Sets a random sixth of the pictures aside.
TrainTest split_off_test(const TrainingSet& set, std::uint64_t seed);

}  // namespace polyad
