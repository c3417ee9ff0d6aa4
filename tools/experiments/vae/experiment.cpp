#include "experiments/vae/experiment.hpp"

#include <chrono>
#include <cmath>
#include <utility>

#include "experiments/vae/datasets.hpp"
#include "experiments/vae/hold_out.hpp"
#include "experiments/vae/streams.hpp"

namespace polyad {

VaeRecipe::VaeRecipe(const Json& settings) : data(settings.at("data").as_string()) {
  if (const Json* const value = settings.find("colours")) colours = value->as_strings();
  if (const Json* const value = settings.find("morph")) morph = value->as_bool();
  if (const Json* const value = settings.find("mix_up")) mix_up = value->as_bool();
  if (const Json* const value = settings.find("attributes")) attributes = value->as_strings();
  if (const Json* const value = settings.find("size")) size = value->as_integer();
  if (const Json* const value = settings.find("missing")) missing = value->as_integer();
  if (!missing) hold_out = settings.at("hold_out").as_strings();
  if (const Json* const value = settings.find("unlabelled")) unlabelled = value->as_string();
  if (const Json* const value = settings.find("paper_beta")) paper_beta = value->as_number();
  if (const Json* const value = settings.find("seeds")) seeds = value->as_integer();
  if (const Json* const value = settings.find("paper")) paper = *value;
}

ExperimentData coloured_mnist(const VaeRecipe& recipe, const std::string& folder,
                              const ProgressCallback& progress) {
  // The seeds are fixed, so that every run of a recipe meets the same pictures.
  const auto part = [&](Split split, std::uint64_t seed) {
    LabelledImages set =
        read_mnist(recipe.data == "mnist" ? Mnist::digits : Mnist::fashion, folder, split);
    if (recipe.morph) set = morph(set, seed, progress);
    return tint(set, {recipe.colours, seed});
  };
  return {part(Split::train, 0), part(Split::test, 1)};
}

VaeExperiment::VaeExperiment(VaeRecipe recipe, ExperimentData data, JudgeOptions judging,
                             EvaluationOptions scoring)
    : recipe_(std::move(recipe)),
      data_(std::move(data)),
      judging_(std::move(judging)),
      scoring_(std::move(scoring)) {
  scoring_.mixed_up = recipe_.mix_up;
}

std::vector<std::string> VaeExperiment::hold_out_for(std::uint64_t seed) const {
  if (!recipe_.missing) return recipe_.hold_out;
  Rng rng = experiment_rng(seed, ExperimentStream::selection);
  return random_hold_out(data_.train.labels.attributes, *recipe_.missing, rng);
}

Trial VaeExperiment::run(VaeOptions options, const Training& train) {
  options.white_level = data_.train.images.white_level;
  options.unlabelled = recipe_.unlabelled;
  options.hold_out = hold_out_for(options.seed);
  if (options.plain) options.beta = recipe_.paper_beta.value_or(options.beta);
  LabelledImages training_set = data_.train;
  if (recipe_.mix_up) mix_up(training_set.labels);

  const auto start = std::chrono::steady_clock::now();
  const Vae model = train(training_set, options);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  if (!evaluator_)
    evaluator_.emplace(attribute_names(model.attributes()), data_.train, data_.test, judging_);
  EvaluationOptions scoring = scoring_;
  scoring.seed = options.seed;
  Trial trial{model, elapsed.count(), evaluator_->evaluate(model, scoring), {}};
  if (!options.plain) {
    scoring.sampling = VaeSampling::prior;
    trial.unseen_from_prior = evaluator_->evaluate(model, scoring).unseen;
  }
  return trial;
}

Score VaeExperiment::paper_score() const {
  Score score{{}, std::nan("")};
  if (recipe_.paper.is_null()) return score;
  for (const Attribute& attribute : evaluator().attributes())
    score.accuracy.push_back(recipe_.paper.at(attribute.name).as_number() / 100);
  return score;
}

}  // namespace polyad
