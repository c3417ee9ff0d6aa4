// polyad vae eval
#include <cmath>
#include <optional>

#include "cli/vae/inputs.hpp"
#include "cli/vae/options.hpp"
#include "cli/vae/scores.hpp"

namespace polyad::cli {
namespace {

Json evaluate_model(const Arguments& arguments, Console& console) {
  EvaluationOptions options = evaluation_options(arguments, console);
  options.sampling = sampling_of(arguments);
  const JudgeOptions judging = judge_options(arguments, console);
  require(arguments.has("--test") || !arguments.has("--test-labels"), "--test-labels needs --test");
  const Vae model = open_model(arguments, console);
  const auto read = [&](std::string_view pictures, std::string_view labels) {
    LabelledImages set = read_for_model(model, pictures, labels, arguments, console);
    require(!set.labels.attributes.empty(), "the judges need labels for ", set.images.source,
            "; give them with ", labels);
    return set;
  };
  const LabelledImages real = read("IMAGES", "--labels");
  const auto test =
      arguments.has("--test") ? std::optional(read("--test", "--test-labels")) : std::nullopt;

  const Evaluator evaluator(attribute_names(model.attributes()), real, test, judging);
  const Evaluation evaluation = evaluator.evaluate(model, options);
  ScoreTable table(evaluator);
  table.add("samples of unseen combinations", evaluation.unseen);
  for (const CombinationScore& each : evaluation.each_unseen) {
    if (evaluation.each_unseen.size() > 1) table.add("  " + each.combination, each.samples);
    if (each.judges.pictures() == 0) continue;
    table.add(join_text("    the judges, on ", grouped(each.judges.pictures()), " real ones of it"),
              {each.judges.accuracy(), std::nan("")});
  }
  table.add("samples of seen combinations", evaluation.seen);
  table.add("transfers into unseen combinations", evaluation.transfer);
  table.print(console);
  if (!evaluation.each_unseen.empty() && std::isnan(evaluation.unseen.spread)) {
    console.warn("spread needs real pictures of the unseen combinations, and there are none");
  }
  return evaluation_json(evaluation, evaluator);
}

const Registration eval_command({
    .name = "vae eval",
    .summary = "Score a model's pictures with classifiers trained on real ones",
    .operands = {model_operand(), {"IMAGES", "real pictures, with the held-out ones among them"}},
    .flags = all_of({model_input_flags(),
                     {{"--test", "IMAGES",
                       "real pictures to test the judges on (default a sixth of IMAGES)"},
                      {"--test-labels", "FILE", "their labels"},
                      sampling_flag()},
                     scoring_flags()}),
    .details = "Accuracy can be bought by drawing the same picture again and again, so read it "
               "beside spread: the samples' standard deviation at each pixel, as a fraction of the "
               "real pictures'.",
    .examples =
        {"polyad vae eval model.safetensors fashion/images.npy --labels fashion/labels.csv"},
    .run = evaluate_model,
    .position = 5,
});

}  // namespace
}  // namespace polyad::cli
