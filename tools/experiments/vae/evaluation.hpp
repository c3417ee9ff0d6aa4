// Scoring a model's samples and transfers against real pictures.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "experiments/vae/datasets.hpp"
#include "experiments/vae/judges.hpp"

namespace polyad {

/// How the judges do on the real test pictures of one combination.
struct JudgeRecord {
  std::int64_t pictures = 0;
  std::vector<double> accuracy;  ///< For each attribute. NaN if there are no pictures.
};

/// Real pictures of every combination, held-out ones included, and judges trained on some of them.
class Reference {
 public:
  /// Uses these attributes of the labels. Without a test set, a sixth of `real` becomes one.
  Reference(const std::vector<std::string>& attributes, const LabelledImages& real,
            const std::optional<LabelledImages>& test, const JudgeOptions& options);

  const TrainingSet& real() const { return real_; }
  const TrainingSet& test() const { return parts_.test; }
  const Judges& judges() const { return judges_; }
  /// For each attribute, on the test pictures.
  const std::vector<double>& judge_accuracy() const { return judge_accuracy_; }
  JudgeRecord record_on(std::int64_t cell) const;

 private:
  TrainingSet real_;
  TrainTest parts_;
  Judges judges_;
  std::vector<std::int64_t> verdicts_;  // The cell that each test picture seems to belong to.
  std::vector<double> judge_accuracy_;
};

struct Score {
  std::vector<double> accuracy;  ///< For each attribute. Empty if there was nothing to score.
  /// The pictures' standard deviation at each pixel, averaged over the pixels, as a share of the
  /// same for real pictures of that combination. NaN if there are none.
  double spread = 0;
};

Score mean_score(const std::vector<Score>& scores);

struct CombinationScore {
  std::string combination;  ///< In the words of the real labels.
  Score samples;
  JudgeRecord judges;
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
  /// The model learned from labels after mix_up(), and the reference has the true colours.
  bool mixed_up = false;
};

/// The reference must have been made for the model's attributes.
Evaluation evaluate(const Vae& model, const Reference& reference,
                    const EvaluationOptions& options = {});

/// The standard deviation of these pictures at each pixel, averaged. NaN for fewer than two.
double pixel_deviation(const ImageSet& images, std::span<const std::int64_t> rows);

}  // namespace polyad
