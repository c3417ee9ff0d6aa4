#include "cli/vae/scores.hpp"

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
  return Json::object(
      {{"accuracy", accuracy_json(attributes, score.accuracy)}, {"spread", score.spread}});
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

ScoreTable::ScoreTable(const Evaluator& evaluator) : evaluator_(evaluator) {
  std::vector<std::string> heading = attribute_names(evaluator.attributes());
  heading.insert(heading.begin(), "");
  heading.emplace_back("spread");
  table_ = AlignedTable(heading);
}

void ScoreTable::add(const std::string& label, const Score& score) {
  if (score.accuracy.empty()) return;
  std::vector<std::string> row{label};
  for (const double accuracy : score.accuracy)
    row.push_back(std::isnan(accuracy) ? "" : percent(accuracy));
  row.push_back(std::isfinite(score.spread) ? fixed(score.spread, 2) : "");
  table_.add_row(row);
}

void ScoreTable::print(Console& console) {
  const Tally judges = evaluator_.test_judges();
  add(join_text("the judges, on ", grouped(judges.pictures()), " real test pictures"),
      {judges.accuracy(), std::nan("")});
  console.print(table_);
  if (const std::vector<std::string> names = judged_by_histogram(evaluator_); !names.empty()) {
    console.print("Judged by the colour histogram, not by the CNN: ", joined(names));
  }
}

}  // namespace polyad::cli
