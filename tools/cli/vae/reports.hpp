// What the vae commands say about a model and its scores.
#pragma once

#include <string>

#include "cli/command.hpp"
#include "experiments/vae/evaluation.hpp"
#include "polyad/vae.hpp"

namespace polyad::cli {

/// Trains with progress, the table of counts, previews and a clean stop on a signal.
Vae train_and_show(const LabelledImages& data, const VaeOptions& options, VaeRun run, bool previews,
                   Console& console);

/// --count, --judges and --judge-epochs.
std::vector<Flag> scoring_flags();
EvaluationOptions evaluation_options(const Arguments& arguments, Console& console);
/// Also claims the judges' file, which is `usual_path` unless --judges names one.
JudgeOptions judge_options(const Arguments& arguments, Console& console,
                           std::string_view usual_path = "");

/// Lists the missing combinations with their trust.
void print_missing(const Vae& model, Console& console);

/// Keyed by the attributes' names.
Json accuracy_json(const std::vector<Attribute>& attributes, const std::vector<double>& accuracy);
Json score_json(const std::vector<Attribute>& attributes, const Score& score);
Json evaluation_json(const Evaluation& evaluation, const Reference& reference);

/// A table with a column for each attribute's accuracy, and one for spread.
class ScoreTable {
 public:
  explicit ScoreTable(const Reference& reference);
  void add(const std::string& label, const Score& score);  ///< Unless the score is empty.
  /// Ends with the judges' own accuracy.
  void print(Console& console);

 private:
  const Reference& reference_;
  AlignedTable table_;
};

}  // namespace polyad::cli
