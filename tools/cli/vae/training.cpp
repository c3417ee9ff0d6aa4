#include "cli/vae/training.hpp"

#include <algorithm>
#include <chrono>
#include <span>
#include <vector>

#include "cli/files/output_kinds.hpp"
#include "cli/job.hpp"
#include "cli/terminal/stop_signals.hpp"
#include "plot/vae/figures.hpp"
#include "polyad/files.hpp"

namespace polyad::cli {
namespace {

struct PreviewPaths {
  std::string samples, losses;
};

PreviewPaths preview_paths(const std::string& model_path) {
  const std::string_view extension = ".safetensors";
  const std::string stem = model_path.substr(
      0, model_path.size() - (has_extension(model_path, extension) ? extension.size() : 0));
  return {stem + ".preview.png", stem + ".loss.png"};
}

bool is_checkpoint(std::string_view bytes) {
  const Json training = Json::parse(model_metadata(bytes, "vae").at("training").as_string());
  return !training.at("finished").as_bool();
}

// A table of the training pictures in each combination, unless it would be too large. The last
// attribute runs across it. If that has many values, the attribute with the fewest does.
void note_counts(const Vae& model, std::span<const CombinationReport> reports, Console& console) {
  const std::vector<Attribute>& attributes = model.attributes();
  const auto extent = [](const Attribute& attribute) { return attribute.values.size(); };
  const std::size_t across =
      extent(attributes.back()) <= 8
          ? attributes.size() - 1
          : std::ranges::min_element(attributes, {}, extent) - attributes.begin();
  const std::vector<std::string>& columns = attributes[across].values;
  if (columns.size() > 12 || reports.size() / columns.size() > most_listed_combinations) return;

  std::vector<std::string> heading{attributes[across].name + ":"};
  heading.insert(heading.end(), columns.begin(), columns.end());
  AlignedTable counts(heading);
  for (const CombinationReport& report : reports) {
    if (report.values[across] != 0) continue;
    Combination values = report.values;
    values[across] = any_value;
    std::vector<std::string> row{model.describe(values)};
    for (values[across] = 0; values[across] < std::ssize(columns); ++values[across])
      row.push_back(grouped(model.training_pictures(values)));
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
  note_counts(model, reports, console);
  if (const std::size_t count = undetermined.size(); count > 0) {
    undetermined.resize(std::min(count, most_listed_combinations));
    console.warn("the seen combinations cannot determine ", count,
                 " of the missing ones, since no ",
                 "chain of them connects their values. Their pictures will be guesses:\n  ",
                 joined(undetermined, "\n  "), count > most_listed_combinations ? "\n  ..." : "");
  }
  const VaeOptions& options = model.options();
  console.note("Prior ", options.prior, ", width ", options.width, ", latent size ", options.latent,
               ", beta ", options.beta, ", ", options.epochs,
               options.epochs == 1 ? " epoch" : " epochs", " in batches of ", options.batch);
  if (model.finished()) {
    console.note("The run had already finished");
  } else if (model.step() > 0) {
    console.note("Resuming at step ", model.step(), " of ", model.steps());
  }
}

// A preview that cannot be written is no reason to end the run.
void write_previews(const Vae& model, const std::string& model_path, Console& console) {
  const PreviewPaths paths = preview_paths(model_path);
  CombinationGridOptions grid;
  grid.title = model.finished() ? "Samples of every combination"
                                : join_text("Step ", model.step(), " of ", model.steps());
  try {
    draw_combinations(model, grid).save_png(paths.samples);
    draw_losses(model).save_png(paths.losses);
  } catch (const Error& error) {
    console.warn("no preview: ", error.what());
  }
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

}  // namespace

void claim_training_files(const std::string& model_path, bool previews) {
  if (!is_first_rank()) return;
  outputs().claim(model_path, model_of_kind("vae"));
  const std::string checkpoint = VaeRun{.path = model_path}.checkpoint_path();
  if (checkpoint.empty()) return;  // A model that goes to a pipe has nothing beside it.
  if (checkpoint != model_path) outputs().claim(checkpoint, is_checkpoint);
  if (!previews) return;
  const auto [samples, losses] = preview_paths(model_path);
  outputs().claim(samples, is_drawn_png);
  outputs().claim(losses, is_drawn_png);
}

Vae train_and_show(const LabelledImages& data, const VaeOptions& options, VaeRun run, bool previews,
                   Console& console) {
  const StopSignals signals;
  const std::string checkpoint = run.checkpoint_path();
  const std::string set_aside = run.set_aside_path();
  previews = previews && !checkpoint.empty();
  bool started = false;
  const std::int64_t available = run.ranks.sum(data.images.count());
  run.stop = StopSignals::requested;
  run.progress = console.progress();
  // Previews are spaced so that they take about a fortieth of the time.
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
    if (run.resume && model.step() == 0) console.note("There is no progress to resume");
    started = true;
  };
  Vae model = train_vae(data.images, data.labels, options, run);
  if (!model.finished()) {
    throw Error(join_text("stopped at step ", model.step(), " of ", model.steps(),
                          checkpoint.empty()
                              ? ""
                              : ", which is saved in " + checkpoint +
                                    ". To continue, repeat the command with --resume"));
  }
  if (previews) write_previews(model, run.path, console);
  if (!options.unlabelled.empty()) warn_of_unused_values(model, console);
  return model;
}

}  // namespace polyad::cli
