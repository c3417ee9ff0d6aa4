#include "cli/vae/reports.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "cli/files/output_kinds.hpp"
#include "cli/terminal/stop_signals.hpp"
#include "cli/vae/training_files.hpp"
#include "plot/vae_figures.hpp"
#include "polyad/files.hpp"
#include "ranks/collective.hpp"
#include "vae/state.hpp"
#include "vae/training/checkpoints.hpp"

namespace polyad::cli {
namespace {

constexpr std::size_t most_lines = 40;

// The last attribute runs across, or the one with the fewest values if that has many.
void note_counts(const Vae& model, Console& console) {
  const CombinationTable& table = model.state().network->table();
  std::size_t across = table.modes() - 1;
  if (table.extents()[across] > 8) {
    across = std::ranges::min_element(table.extents()) - table.extents().begin();
  }
  const Attribute& attribute = table.attributes()[across];
  if (attribute.values.size() > 12 ||
      table.cells() / std::ssize(attribute.values) > std::int64_t{most_lines}) {
    return;
  }
  std::vector<std::string> heading{attribute.name + ":"};
  heading.insert(heading.end(), attribute.values.begin(), attribute.values.end());
  AlignedTable counts(heading);
  for (std::int64_t cell = 0; cell < table.cells(); ++cell) {
    if (table.value(cell, across) != 0) continue;
    Combination others = table.values(cell);
    others[across] = any_value;
    std::vector<std::string> row{table.describe(others)};
    for (std::int64_t value = 0; value < std::ssize(attribute.values); ++value) {
      row.push_back(grouped(model.state().counts[cell + value * table.stride(across)]));
    }
    counts.add_row(row);
  }
  console.note(counts);
}

void note_plan(const Vae& model, std::int64_t available, Console& console) {
  std::int64_t pictures = 0, missing = 0;
  std::vector<std::string> undetermined;
  const std::vector<CombinationReport> reports = model.combinations();
  for (const CombinationReport& report : reports) {
    pictures += report.pictures;
    missing += report.pictures == 0 ? 1 : 0;
    if (!report.determined) undetermined.push_back(model.describe(report.values));
  }
  console.note("Training on ", grouped(pictures), " of ", grouped(available), " pictures, with ",
               grouped(missing), " of ", grouped(std::ssize(reports)), " combinations missing");
  note_counts(model, console);
  if (const std::size_t count = undetermined.size(); count > 0) {
    undetermined.resize(std::min(count, most_lines));
    console.warn("the seen combinations cannot determine ", count,
                 " of the missing ones, since no ",
                 "chain of them connects their values. Their pictures will be guesses:\n  ",
                 joined(undetermined, "\n  "), count > most_lines ? "\n  ..." : "");
  }
  const VaeOptions& options = model.options();
  console.note("Prior ", options.prior, ", latent size ", options.latent, ", beta ", options.beta,
               ", ", options.epochs, options.epochs == 1 ? " epoch" : " epochs", " in batches of ",
               options.batch);
  if (model.finished()) {
    console.note("The run had already finished");
  } else if (model.state().step > 0) {
    console.note("Resuming at step ", model.state().step, " of ", model.state().steps);
  }
}

// A failure here must not cost the run.
void write_previews(const Vae& model, const std::string& model_path, Console& console) {
  const PreviewPaths paths = preview_paths(model_path);
  CombinationGridOptions grid;
  grid.title = model.finished()
                   ? "Samples of every combination"
                   : join_text("Step ", model.state().step, " of ", model.state().steps);
  try {
    draw_combinations(model, grid).save_png(paths.samples);
    draw_losses(model).save_png(paths.losses);
  } catch (const Error& error) {
    console.warn("no preview: ", error.what());
  }
}

std::vector<std::string> judged_by_histogram(const Reference& reference) {
  std::vector<std::string> names;
  const CombinationTable& table = reference.real().table;
  for (std::size_t mode = 0; mode < table.modes(); ++mode) {
    if (reference.judges().uses_histogram(mode)) names.push_back(table.attributes()[mode].name);
  }
  return names;
}

void warn_of_unused_values(const Vae& model, Console& console) {
  const Attribute& inferred = model.attributes().back();
  std::vector<std::int64_t> pictures(inferred.values.size());
  for (const CombinationReport& report : model.combinations())
    pictures[report.values.back()] += report.pictures;
  if (std::ranges::count(pictures, 0) == 0) return;
  console.warn("no picture was given one of the values of '", inferred.name,
               "'; train for more --epochs, or ask for fewer values");
}

std::vector<std::string> score_row(const std::string& label, const std::vector<double>& accuracy,
                                   double spread) {
  std::vector<std::string> row{label};
  for (const double share : accuracy) row.push_back(std::isnan(share) ? "" : percent(share));
  row.push_back(std::isfinite(spread) ? fixed(spread, 2) : "");
  return row;
}

}  // namespace

Vae train_and_show(const LabelledImages& data, const VaeOptions& options, VaeRun run, bool previews,
                   Console& console) {
  const StopSignals signals;
  const std::string checkpoint = checkpoint_path(run.path);
  const std::string set_aside = set_aside_path(run.path);
  previews = previews && !checkpoint.empty();
  bool started = false;
  const std::int64_t available = total_over(run.ranks, data.images.count());
  run.stop = StopSignals::requested;
  run.progress = console.progress();
  // Previews may take about a fortieth of the time.
  using Clock = std::chrono::steady_clock;
  Clock::time_point next_preview = Clock::now() + std::chrono::seconds(5);
  run.observe = [&](const Vae& model) {
    if (const Clock::time_point now = Clock::now(); started && previews && now >= next_preview) {
      write_previews(model, run.path, console);
      next_preview = now + 40 * (Clock::now() - now);
    }
    if (started) return;
    note_plan(model, available, console);
    if (path_exists(set_aside))
      console.warn(checkpoint, " is not from this run, and has been kept as ", set_aside);
    if (!model.finished() && !checkpoint.empty() && checkpoint != run.path)
      console.note("Checkpoints go to ", checkpoint, " until the new model is finished");
    if (const auto [samples, losses] = preview_paths(run.path); previews)
      console.note("Previews go to ", samples, " and ", losses);
    if (run.resume && model.state().step == 0) console.note("There is no progress to resume");
    started = true;
  };
  Vae model = train_vae(data.images, data.labels, options, run);
  if (!model.finished()) {
    throw Error(join_text("stopped at step ", model.state().step, " of ", model.state().steps,
                          checkpoint.empty()
                              ? ""
                              : ", which is saved in " + checkpoint +
                                    ". To continue, repeat the command with --resume"));
  }
  if (previews) write_previews(model, run.path, console);
  if (!options.unlabelled.empty()) warn_of_unused_values(model, console);
  return model;
}

std::vector<Flag> scoring_flags() {
  return {{"--count", "N", "samples of each unseen combination (default 1000)"},
          {"--judges", "FILE", "keep the trained judges here, and use them again"},
          {"--judge-epochs", "N", "how long to train them (default from the data)"}};
}

EvaluationOptions evaluation_options(const Arguments& arguments, Console& console) {
  return {arguments.number<std::int64_t>("--count", 1000, 2, 100000), VaeSampling::fitted,
          arguments.seed(), console.progress(), false};
}

JudgeOptions judge_options(const Arguments& arguments, Console& console,
                           std::string_view usual_path) {
  const std::string path = arguments.text("--judges", usual_path);
  outputs().inputs().release("--judges");
  // Judges that are used again are only read, so their file need not be writable.
  const Recognizer is_own = model_of_kind("judges");
  if (!path.empty() && !is_recognized(path, is_own)) outputs().claim(path, is_own);
  return {arguments.number<std::int64_t>("--judge-epochs", 0, 1, 10000), 0, path,
          console.progress()};
}

void print_missing(const Vae& model, Console& console) {
  std::vector<CombinationReport> missing = model.combinations();
  std::erase_if(missing, [](const CombinationReport& report) { return report.pictures > 0; });
  if (missing.empty()) return;
  if (const auto& fit = model.state().fit) {
    console.print("Missing combinations follow from ", fit->completion);
    console.print("Styles are shared by ",
                  fit->shared_over.empty()
                      ? "all pictures"
                      : "pictures of the same " + joined(fit->shared_over, " and "));
  }
  AlignedTable table({"missing", "trust", "drawn"});
  for (const CombinationReport& report :
       std::span(missing).first(std::min(missing.size(), most_lines))) {
    const std::string trust = std::isnan(report.trust) ? "unknown" : fixed(report.trust, 2);
    table.add_row({model.describe(report.values), report.determined ? trust : "none: undetermined",
                   report.redrawn ? "by analogy" : "directly"});
  }
  console.print(table);
  if (missing.size() > most_lines) console.print("and ", missing.size() - most_lines, " more");
  console.print("Trust comes from the seen combinations alone, so look at the pictures too");
}

Json accuracy_json(const std::vector<Attribute>& attributes, const std::vector<double>& accuracy) {
  Json result = Json::object();
  for (std::size_t mode = 0; mode < accuracy.size(); ++mode) {
    result[attributes[mode].name] = accuracy[mode];
  }
  return result;
}

Json score_json(const std::vector<Attribute>& attributes, const Score& score) {
  if (score.accuracy.empty()) return {};
  return Json::object(
      {{"accuracy", accuracy_json(attributes, score.accuracy)}, {"spread", score.spread}});
}

Json evaluation_json(const Evaluation& evaluation, const Reference& reference) {
  const std::vector<Attribute>& attributes = reference.real().table.attributes();
  Json each = Json::array();
  for (const CombinationScore& entry : evaluation.each_unseen) {
    Json score = score_json(attributes, entry.samples);
    score["combination"] = entry.combination;
    score["judge_accuracy"] = accuracy_json(attributes, entry.judges.accuracy);
    score["test_pictures"] = entry.judges.pictures;
    each.push_back(score);
  }
  return Json::object({{"unseen", score_json(attributes, evaluation.unseen)},
                       {"seen", score_json(attributes, evaluation.seen)},
                       {"transfer", score_json(attributes, evaluation.transfer)},
                       {"each_unseen", each},
                       {"judge_accuracy", accuracy_json(attributes, reference.judge_accuracy())},
                       {"judged_by_histogram", judged_by_histogram(reference)},
                       {"test_pictures", reference.test().size()}});
}

ScoreTable::ScoreTable(const Reference& reference) : reference_(reference) {
  std::vector<std::string> heading = names_of(reference.real().table.attributes());
  heading.insert(heading.begin(), "");
  heading.emplace_back("spread");
  table_ = AlignedTable(heading);
}

void ScoreTable::add(const std::string& label, const Score& score) {
  if (!score.accuracy.empty()) table_.add_row(score_row(label, score.accuracy, score.spread));
}

void ScoreTable::print(Console& console) {
  add(join_text("the judges, on ", grouped(reference_.test().size()), " real test pictures"),
      {reference_.judge_accuracy(), std::nan("")});
  console.print(table_);
  if (const std::vector<std::string> names = judged_by_histogram(reference_); !names.empty()) {
    console.print("Judged by the colour histogram, not by the CNN: ", joined(names));
  }
}

}  // namespace polyad::cli
