// The flags and the reports of scoring, shared by `vae eval` and the recipes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"
#include "experiments/vae/evaluation.hpp"

namespace polyad::cli {

/// --count, --judges and --judge-epochs.
std::vector<Flag> scoring_flags();
EvaluationOptions evaluation_options(const Arguments& arguments, Console& console);
/// Also claims the judges' file, which is `usual_path` unless --judges names one.
JudgeOptions judge_options(const Arguments& arguments, Console& console,
                           std::string_view usual_path = "");

/// An object whose keys are the attributes' names.
Json accuracy_json(const std::vector<Attribute>& attributes, const std::vector<double>& accuracy);
/// Null for an empty score.
Json score_json(const std::vector<Attribute>& attributes, const Score& score);
Json evaluation_json(const Evaluation& evaluation, const Evaluator& evaluator);

/// A table with a column for each attribute's accuracy, and one for each other figure that some row
/// has.
class ScoreTable {
 public:
  explicit ScoreTable(const Evaluator& evaluator) : evaluator_(evaluator) {}
  void add(const std::string& label, const Score& score);  ///< Skips an empty score.
  /// Ends with the judges' own accuracy.
  void print(Console& console);

 private:
  const Evaluator& evaluator_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace polyad::cli
