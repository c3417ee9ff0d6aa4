// The VAE's experiments for polyad reproduce. docs/vae.md describes a recipe's settings.
#include <cstdlib>

#include "cli/commands/recipe.hpp"
#include "cli/files/inputs.hpp"
#include "cli/files/outputs.hpp"
#include "cli/vae/inputs.hpp"
#include "cli/vae/model_report.hpp"
#include "cli/vae/options.hpp"
#include "cli/vae/scores.hpp"
#include "cli/vae/training.hpp"
#include "experiments/vae/datasets.hpp"
#include "experiments/vae/experiment.hpp"
#include "polyad/files.hpp"

namespace polyad::cli {
namespace {

VaeRecipe with_flags(VaeRecipe recipe, const Arguments& arguments) {
  recipe.seeds = arguments.number("--seeds", recipe.seeds, 1, 1000);
  if (arguments.has("--colours")) recipe.colours = arguments.list("--colours");
  if (arguments.has("--beta")) recipe.paper_beta.reset();
  if (arguments.has("--hold-out")) {
    recipe.hold_out = arguments.texts("--hold-out");
    recipe.missing.reset();
  }
  return recipe;
}

std::string data_folder(const std::string& source, const Arguments& arguments) {
  if (arguments.has("--data")) return arguments.text("--data");
  const char* const root = std::getenv("POLYAD_DATA");
  std::string folder = root != nullptr ? join_text(root, '/', source) : "";
  if (!is_folder(folder) && source == "fashion-mnist") folder = fashion_mnist_folder;
  require(is_folder(folder), "this recipe needs the data set '", source,
          "': give its folder with --data, or put it in $POLYAD_DATA/", source);
  outputs().add_input("--data", folder);
  return folder;
}

ExperimentData load_data(const VaeRecipe& recipe, const Arguments& arguments, Console& console) {
  if (recipe.data == "shapes") return {draw_shapes(), std::nullopt};
  const std::string folder = data_folder(recipe.data, arguments);
  if (recipe.data.ends_with("mnist")) return coloured_mnist(recipe, folder, console.progress());
  ImageOptions reading = picture_reading_options(arguments, console);
  reading.height = reading.width = recipe.size;
  return {read_labelled(folder, reading, "", {.attributes = recipe.attributes}, console),
          std::nullopt};
}

std::string model_path(const std::string& folder, std::uint64_t seed) {
  return join_text(folder, "/seed-", seed, ".safetensors");
}

// Collects the trials' scores, and reports their means beside the paper's.
class Report {
 public:
  explicit Report(const VaeExperiment& experiment) : experiment_(experiment) {}

  void add(const Trial& trial) {
    unseen_.push_back(trial.evaluation.unseen);
    from_prior_.push_back(trial.unseen_from_prior);
    seen_.push_back(trial.evaluation.seen);
    transfer_.push_back(trial.evaluation.transfer);
    Json run = evaluation_json(trial.evaluation, experiment_.evaluator());
    run["seed"] = trial.model.options().seed;
    run["seconds"] = trial.seconds;
    run["model"] = model_json(trial.model);
    runs_.push_back(run);
  }

  Json print(Console& console) const {
    const Evaluator& evaluator = experiment_.evaluator();
    ScoreTable table(evaluator);
    for (std::size_t run = 0; run < runs_.size() && runs_.size() > 1; ++run)
      table.add(join_text("seed ", runs_[run].at("seed").as_integer()), unseen_[run]);
    Json result = Json::object();
    const auto show = [&](std::string_view key, const std::string& label, const Score& score) {
      table.add(label, score);
      result[key] = score_json(evaluator.attributes(), score);
    };
    show("unseen", "unseen combinations", mean_score(unseen_));
    show("paper", "  the paper", experiment_.paper_score());
    show("unseen_from_prior", "  with codes from N(M(y), I)", mean_score(from_prior_));
    show("seen", "seen combinations", mean_score(seen_));
    show("transfer", "transfers into unseen ones", mean_score(transfer_));
    table.print(console);
    result["judge_accuracy"] =
        accuracy_json(evaluator.attributes(), evaluator.test_judges().accuracy());
    result["runs"] = runs_;
    return result;
  }

 private:
  const VaeExperiment& experiment_;
  std::vector<Score> unseen_, from_prior_, seen_, transfer_;
  std::vector<Json> runs_;
};

Json run_recipe(const Recipe& file, const std::string& folder, const Arguments& arguments,
                Console& console) {
  VaeOptions options = training_options(arguments);
  const VaeRecipe recipe = with_flags(VaeRecipe(file.settings), arguments);
  for (std::int64_t done = 0; done < recipe.seeds; ++done)
    claim_training_files(model_path(folder, options.seed + done), /*previews=*/true);
  const EvaluationOptions scoring = evaluation_options(arguments, console);
  const JudgeOptions judging = judge_options(arguments, console, folder + "/judges.safetensors");

  const auto train = [&](const LabelledImages& data, const VaeOptions& chosen) {
    const VaeRun run{.path = model_path(folder, chosen.seed), .resume = arguments.has("--resume")};
    return train_and_show(data, chosen, run, /*previews=*/true, console);
  };
  VaeExperiment experiment(recipe, load_data(recipe, arguments, console), judging, scoring);
  Report report(experiment);
  for (std::int64_t done = 0; done < recipe.seeds; ++done, ++options.seed)
    report.add(experiment.run(options, train));
  return report.print(console);
}

const RunnerRegistration vae_runner({
    .name = "vae",
    .flags = all_of({{{"--data", "FOLDER", "the data set (default from $POLYAD_DATA)"},
                      {"--seeds", "N",
                       "how many seeds to run, from --seed on (default from the recipe)"},
                      {"--hold-out", "A=X,B=Y", "leave these out instead", Use::repeatable},
                      {"--colours", "A,B", "tint with these instead, as 'data tint' does"},
                      {"--resume", "", "continue an earlier run of the same command"}},
                     training_flags(),
                     scoring_flags(),
                     picture_reading_flags()}),
    .run = run_recipe,
});

}  // namespace
}  // namespace polyad::cli
