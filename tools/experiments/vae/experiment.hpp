// The paper's experiment: train without some combinations, and then score the pictures of them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "experiments/vae/evaluation.hpp"
#include "polyad/json.hpp"

namespace polyad {

/// The settings in a file of data/recipes. docs/vae.md describes them.
struct VaeRecipe {
  explicit VaeRecipe(const Json& settings);

  std::string data;
  // How a grey set is changed.
  std::vector<std::string> colours;
  bool morph = false, mix_up = false;
  // How photos are read.
  std::vector<std::string> attributes;
  std::int64_t size = 0;

  std::vector<std::string> hold_out;
  std::optional<std::int64_t> missing;  ///< How many to hold out at random, in place of those.
  std::string unlabelled;
  std::optional<double> paper_beta;
  std::int64_t seeds = 3;
  Json paper;  ///< The paper's accuracy in percent, by attribute. It may be null.
};

struct ExperimentData {
  LabelledImages train;
  std::optional<LabelledImages> test;
};

/// MNIST or Fashion-MNIST from this folder, morphed and tinted as the recipe says.
ExperimentData coloured_mnist(const VaeRecipe& recipe, const std::string& folder,
                              const ProgressCallback& progress);

/// The outcome for one seed.
struct Trial {
  Vae model;
  double seconds = 0;  ///< Of training.
  Evaluation evaluation;
  /// The unseen combinations again, with the paper's way of sampling. It is empty for a plain
  /// model, which has no other way.
  Score unseen_from_prior;
};

class VaeExperiment {
 public:
  /// The caller trains, so that it can show progress and keep checkpoints.
  using Training = std::function<Vae(const LabelledImages&, const VaeOptions&)>;

  VaeExperiment(VaeRecipe recipe, ExperimentData data, JudgeOptions judging,
                EvaluationOptions scoring);

  /// Adds the recipe's settings to the options, trains a model, and scores it.
  Trial run(VaeOptions options, const Training& train);

  /// These two need a run to have come first.
  const Evaluator& evaluator() const { return evaluator_.value(); }
  Score paper_score() const;

 private:
  std::vector<std::string> hold_out_for(std::uint64_t seed) const;

  VaeRecipe recipe_;
  ExperimentData data_;
  JudgeOptions judging_;
  EvaluationOptions scoring_;
  std::optional<Evaluator> evaluator_;  // Made after the first training, and used for every seed.
};

}  // namespace polyad
