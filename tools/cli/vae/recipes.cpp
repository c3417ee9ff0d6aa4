// The VAE's experiments for polyad reproduce. docs/vae.md describes a recipe's settings.
#include <chrono>
#include <cmath>
#include <cstdlib>

#include "cli/commands/recipe.hpp"
#include "cli/files/inputs.hpp"
#include "cli/files/outputs.hpp"
#include "cli/vae/inputs.hpp"
#include "cli/vae/options.hpp"
#include "cli/vae/reports.hpp"
#include "cli/vae/training_files.hpp"
#include "polyad/files.hpp"
#include "vae/completion/design.hpp"
#include "vae/inspection.hpp"
#include "vae/streams.hpp"

namespace polyad::cli {
namespace {

Json setting(const Recipe& recipe, std::string_view key, const Json& fallback) {
  const Json* const found = recipe.settings.find(key);
  return found != nullptr ? *found : fallback;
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

LabelledImages benchmark_set(const Recipe& recipe, Split split, const Arguments& arguments,
                             Console& console) {
  const std::string& source = recipe.settings.at("data").as_string();
  const std::uint64_t seed = split == Split::train ? 0 : 1;
  LabelledImages set =
      read_benchmark(source == "mnist" ? Benchmark::mnist : Benchmark::fashion_mnist,
                     data_folder(source, arguments), split);
  if (setting(recipe, "morph", false).as_bool()) set = morph(set, seed, console.progress());
  return tint(set, {arguments.has("--colours") ? arguments.list("--colours")
                                               : recipe.settings.at("colours").as_strings(),
                    seed});
}

LabelledImages photo_set(const Recipe& recipe, const Arguments& arguments, Console& console) {
  const std::string folder = data_folder(recipe.settings.at("data").as_string(), arguments);
  ImageOptions reading = picture_reading_options(arguments, console);
  reading.height = reading.width = setting(recipe, "size", 0).as_integer();

  LabelOptions labelling;
  labelling.attributes = recipe.settings.at("attributes").as_strings();
  return read_labelled(folder, reading, "", labelling, console);
}

struct Data {
  LabelledImages train;
  std::optional<LabelledImages> test;
};

Data load_data(const Recipe& recipe, const Arguments& arguments, Console& console) {
  const std::string& source = recipe.settings.at("data").as_string();
  if (source == "shapes") return {draw_shapes(), std::nullopt};
  if (!source.ends_with("mnist")) return {photo_set(recipe, arguments, console), std::nullopt};
  return {benchmark_set(recipe, Split::train, arguments, console),
          benchmark_set(recipe, Split::test, arguments, console)};
}

VaeOptions recipe_options(const Recipe& recipe, const Data& data, VaeOptions options,
                          const Arguments& arguments) {
  options.white_level = data.train.images.white_level;
  options.unlabelled = setting(recipe, "unlabelled", "").as_string();
  if (options.plain && !arguments.has("--beta"))
    options.beta = setting(recipe, "paper_beta", options.beta).as_number();
  if (arguments.has("--hold-out")) {
    options.hold_out = arguments.texts("--hold-out");
  } else if (const Json* const missing = recipe.settings.find("missing")) {
    Rng rng = random_stream(options.seed, Stream::split);
    options.hold_out =
        random_hold_out(CombinationTable(data.train.labels.attributes), missing->as_integer(), rng);
  } else {
    options.hold_out = recipe.settings.at("hold_out").as_strings();
  }
  return options;
}

// A recipe gives percentages by attribute.
Score quoted_score(const Json& percentages, const std::vector<Attribute>& attributes) {
  Score score{{}, std::nan("")};
  if (percentages.is_null()) return score;
  for (const Attribute& attribute : attributes)
    score.accuracy.push_back(percentages.at(attribute.name).as_number() / 100);
  return score;
}

std::string model_path(const std::string& folder, std::uint64_t seed) {
  return join_text(folder, "/seed-", seed, ".safetensors");
}

class Experiment {
 public:
  Experiment(const Recipe& recipe, const std::string& folder, const Arguments& arguments,
             Console& console)
      : recipe_(recipe),
        folder_(folder),
        arguments_(arguments),
        console_(console),
        scoring_(evaluation_options(arguments, console)),
        judging_(judge_options(arguments, console, folder + "/judges.safetensors")),
        data_(load_data(recipe, arguments, console)) {
    scoring_.mixed_up = setting(recipe, "mix_up", false).as_bool();
  }

  void run(const VaeOptions& base) {
    const VaeOptions options = recipe_options(recipe_, data_, base, arguments_);
    VaeRun run;
    run.path = model_path(folder_, options.seed);
    run.resume = arguments_.has("--resume");
    LabelledImages training = data_.train;
    if (scoring_.mixed_up) mix_up(training.labels);
    const auto start = std::chrono::steady_clock::now();
    const Vae model = train_and_show(training, options, run, true, console_);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

    if (!reference_)
      reference_.emplace(names_of(model.attributes()), data_.train, data_.test, judging_);
    EvaluationOptions scoring = scoring_;
    scoring.seed = options.seed;
    const Evaluation evaluation = evaluate(model, *reference_, scoring);
    Json result = evaluation_json(evaluation, *reference_);
    unseen_.push_back(evaluation.unseen);
    seen_.push_back(evaluation.seen);
    transfer_.push_back(evaluation.transfer);
    if (!options.plain) {
      scoring.sampling = VaeSampling::prior;
      from_prior_.push_back(evaluate(model, *reference_, scoring).unseen);
    }
    result["seed"] = options.seed;
    result["seconds"] = elapsed.count();
    result["model"] = inspect_vae(model);
    runs_.push_back(result);
  }

  Json report() const {
    const Reference& reference = reference_.value();
    const std::vector<Attribute>& attributes = reference.real().table.attributes();
    ScoreTable table(reference);
    for (std::size_t run = 0; run < unseen_.size() && unseen_.size() > 1; ++run) {
      table.add(join_text("seed ", runs_.items()[run].at("seed").as_integer()), unseen_[run]);
    }
    Json result = Json::object();
    const auto add = [&](std::string_view key, const std::string& label, const Score& score) {
      table.add(label, score);
      result[key] = score_json(attributes, score);
    };
    add("unseen", "unseen combinations", mean_score(unseen_));
    add("paper", "  the paper", quoted_score(setting(recipe_, "paper", {}), attributes));
    add("target", "  our target", quoted_score(setting(recipe_, "target", {}), attributes));
    add("unseen_from_prior", "  with codes from N(M(y), I)", mean_score(from_prior_));
    add("seen", "seen combinations", mean_score(seen_));
    add("transfer", "transfers into unseen ones", mean_score(transfer_));
    table.print(console_);
    result["judge_accuracy"] = accuracy_json(attributes, reference.judge_accuracy());
    result["runs"] = runs_;
    return result;
  }

 private:
  const Recipe& recipe_;
  std::string folder_;
  const Arguments& arguments_;
  Console& console_;
  EvaluationOptions scoring_;
  JudgeOptions judging_;
  Data data_;
  std::optional<Reference> reference_;
  std::vector<Score> unseen_, from_prior_, seen_, transfer_;
  Json runs_ = Json::array();
};

Json run_recipe(const Recipe& recipe, const std::string& folder, const Arguments& arguments,
                Console& console) {
  VaeOptions options = training_options(arguments);
  const std::int64_t seeds =
      arguments.number("--seeds", setting(recipe, "seeds", 3).as_integer(), 1, 1000);
  for (std::int64_t done = 0; done < seeds; ++done)
    claim_training_files(model_path(folder, options.seed + done), true);
  Experiment experiment(recipe, folder, arguments, console);
  for (std::int64_t done = 0; done < seeds; ++done, ++options.seed) experiment.run(options);
  return experiment.report();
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
