#include "cli/vae/scores.hpp"

#include <algorithm>
#include <cmath>

#include "cli/files/output_kinds.hpp"

namespace polyad::cli {
namespace {

std::vector<std::string> judged_by_histogram(const Evaluator& evaluator) {
  std::vector<std::string> names;
  const std::vector<Attribute>& attributes = evaluator.attributes();
  for (std::size_t index = 0; index < attributes.size(); ++index) {
    if (evaluator.judges().uses_histogram(index)) names.push_back(attributes[index].name);
  }
  return names;
}

}  // namespace

std::vector<Flag> scoring_flags() {
  return {{"--count", "N", "samples of each unseen combination (default 1000)"},
          {"--judges", "FILE", "keep the trained judges here, and use them again"},
          {"--judge-epochs", "N", "how long to train them (default from the data)"}};
}

EvaluationOptions evaluation_options(const Arguments& arguments, Console& console) {
  return {.samples = arguments.number<std::int64_t>("--count", 1000, 2, 100000),
          .seed = arguments.seed(),
          .progress = console.progress()};
}

JudgeOptions judge_options(const Arguments& arguments, Console& console,
                           std::string_view usual_path) {
  const std::string path = arguments.text("--judges", usual_path);
  outputs().inputs().release("--judges");
  // Judges that are used again are only read, so their file need not be writable.
  const Recognizer is_own = model_of_kind("judges");
  if (!path.empty() && !is_recognized(path, is_own)) outputs().claim(path, is_own);
  return {.epochs = arguments.number<std::int64_t>("--judge-epochs", 0, 1, 10000),
          .path = path,
          .progress = console.progress()};
}

Json accuracy_json(const std::vector<Attribute>& attributes, const std::vector<double>& accuracy) {
  Json result = Json::object();
  for (std::size_t index = 0; index < accuracy.size(); ++index) {
    result[attributes[index].name] = accuracy[index];
  }
  return result;
}

Json score_json(const std::vector<Attribute>& attributes, const Score& score) {
  if (score.accuracy.empty()) return {};
  Json result = Json::object(
      {{"accuracy", accuracy_json(attributes, score.accuracy)}, {"spread", score.spread}});
  for (const auto& [name, figure] : comparison_figures) result[name] = score.comparison.*figure;
  return result;
}

Json evaluation_json(const Evaluation& evaluation, const Evaluator& evaluator) {
  const std::vector<Attribute>& attributes = evaluator.attributes();
  Json each = Json::array();
  for (const CombinationScore& entry : evaluation.each_unseen) {
    Json score = score_json(attributes, entry.samples);
    score["combination"] = entry.combination;
    score["judge_accuracy"] = accuracy_json(attributes, entry.judges.accuracy());
    score["test_pictures"] = entry.judges.pictures();
    each.push_back(score);
  }
  const Tally judges = evaluator.test_judges();
  return Json::object({{"unseen", score_json(attributes, evaluation.unseen)},
                       {"seen", score_json(attributes, evaluation.seen)},
                       {"transfer", score_json(attributes, evaluation.transfer)},
                       {"each_unseen", each},
                       {"judge_accuracy", accuracy_json(attributes, judges.accuracy())},
                       {"judged_by_histogram", judged_by_histogram(evaluator)},
                       {"test_pictures", judges.pictures()}});
}

void ScoreTable::add(const std::string& label, const Score& score) {
  if (score.accuracy.empty()) return;
  std::vector<std::string> row{label};
  for (const double accuracy : score.accuracy)
    row.push_back(std::isnan(accuracy) ? "" : percent(accuracy));
  const auto show = [&](double figure, int decimals) {
    row.push_back(std::isfinite(figure) ? fixed(figure, decimals) : "");
  };
  show(score.spread, 2);
  for (const auto& [name, figure] : comparison_figures)
    show(score.comparison.*figure,
         figure == &Comparison::distance || figure == &Comparison::error ? 1 : 2);
  rows_.push_back(row);
}

void ScoreTable::print(Console& console) {
  const Tally judges = evaluator_.test_judges();
  add(join_text("the judges, on ", grouped(judges.pictures()), " real test pictures"),
      {judges.accuracy(), std::nan("")});
  std::vector<std::string> heading = attribute_names(evaluator_.attributes());
  heading.insert(heading.begin(), "");
  heading.emplace_back("spread");
  for (const auto& [name, figure] : comparison_figures) {
    const auto column = std::ssize(heading);
    if (std::ranges::any_of(rows_, [&](const auto& row) { return !row[column].empty(); })) {
      heading.emplace_back(name);
    } else {
      for (std::vector<std::string>& row : rows_) row.erase(row.begin() + column);
    }
  }
  AlignedTable table(heading);
  for (const std::vector<std::string>& row : rows_) table.add_row(row);
  console.print(table);
  if (const std::vector<std::string> names = judged_by_histogram(evaluator_); !names.empty()) {
    console.print("Judged by the colour histogram, not by the CNN: ", joined(names));
  }
}

}  // namespace polyad::cli
