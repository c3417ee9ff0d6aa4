// Scoring a model's samples and transfers against real pictures.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "experiments/vae/comparison.hpp"
#include "experiments/vae/judges.hpp"
#include "experiments/vae/labelled_images.hpp"

namespace polyad {

struct Score {
  /// For each attribute, the fraction of the pictures in which the judges find the wanted value.
  /// It is empty if there was nothing to score.
  std::vector<double> accuracy;
  /// The pictures' pixel_deviation(), divided by that of the real pictures of their combination.
  /// It is NaN if there are no real ones.
  double spread = 0;
  Comparison comparison;  ///< Known only for samples of unseen combinations.
};

/// Each figure is the mean over the scores that have it.
Score mean_score(const std::vector<Score>& scores);

/// The standard deviation of these pictures at each pixel, averaged over the pixels. It is NaN for
/// fewer than two pictures.
double pixel_deviation(const ImageSet& images, std::span<const std::int64_t> rows);

struct CombinationScore {
  std::string combination;  ///< Spelled as in the real labels.
  Score samples;
  Tally judges;  ///< How they do on the real test pictures of this combination.
};

struct Evaluation {
  Score unseen, seen;  ///< Of samples, as means over the combinations.
  Score transfer;      ///< Of test pictures from seen combinations, changed into the unseen ones.
  std::vector<CombinationScore> each_unseen;
};

struct EvaluationOptions {
  std::int64_t samples = 1000;  ///< For each unseen combination, and fewer if there are over 20.
  VaeSampling sampling = VaeSampling::fitted;
  std::uint64_t seed = 0;
  ProgressCallback progress;
  /// The model learned from labels after mix_up(), and the real pictures have their true colours.
  bool mixed_up = false;
};

/// Holds real pictures of every combination, held-out ones included, and judges trained on them.
/// One evaluator can score any number of models.
class Evaluator {
 public:
  /// Uses these attributes of the labels. Without a test set, a sixth of `real` becomes one.
  Evaluator(const std::vector<std::string>& attributes, const LabelledImages& real,
            const std::optional<LabelledImages>& test, const JudgeOptions& options);

  const std::vector<Attribute>& attributes() const { return real_.labels.attributes; }
  const Judges& judges() const { return judges_; }
  /// How the judges do on all test pictures, or on those of one combination.
  Tally test_judges(const std::optional<Combination>& only = std::nullopt) const;

  /// The model must have the same attributes, in the same order.
  Evaluation evaluate(const Vae& model, const EvaluationOptions& options = {}) const;

 private:
  /// These take combinations in the terms of the real labels.
  std::vector<std::int64_t> real_rows(const Combination& wanted) const;
  Score score(const ImageSet& pictures, const Combination& wanted) const;

  LabelledImages real_;
  TrainTest parts_;
  Judges judges_;
  std::vector<std::int64_t> test_rows_;
  std::vector<Combination> verdicts_;  // What the judges find in each of those pictures.
};

}  // namespace polyad
