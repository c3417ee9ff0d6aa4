// polyad vae eval
#include <cmath>
#include <optional>
#include <vector>

#include "cli/vae/inputs.hpp"
#include "cli/vae/options.hpp"
#include "cli/vae/scores.hpp"
#include "polyad/inputs.hpp"

namespace polyad::cli {
namespace {

// A set that `vae fill` has added to holds drawn pictures, which must not pass for real ones.
LabelledImages without_filled(const LabelledImages& set, Console& console) {
  std::vector<std::int64_t> rows;
  for (std::int64_t row = 0; row < set.images.count(); ++row) {
    if (set.images.files.empty() || !is_filled_picture(set.images.files[row])) rows.push_back(row);
  }
  const std::int64_t filled = set.images.count() - std::ssize(rows);
  if (filled == 0) return set;
  require(!rows.empty(), "the pictures in ", set.images.source,
          " were drawn by 'polyad vae fill', and scoring needs real ones");
  console.note("  left out, since 'polyad vae fill' drew them: ", grouped(filled));
  return take_labelled(set, rows);
}

Json evaluate_model(const Arguments& arguments, Console& console) {
  EvaluationOptions options = evaluation_options(arguments, console);
  options.sampling = sampling_of(arguments);
  const JudgeOptions judging = judge_options(arguments, console);
  require(arguments.has("--test") || !arguments.has("--test-labels"), "--test-labels needs --test");
  const Vae model = open_model(arguments, console);
  const auto read = [&](std::string_view pictures, std::string_view labels) {
    LabelledImages set = read_for_model(model, pictures, labels, arguments, console);
    require(!set.labels.attributes.empty(), "the judges need labels for ", set.images.source,
            "; give them with ", labels, " or --name-pattern");
    return without_filled(set, console);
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
  const Comparison& compared = evaluation.unseen.comparison;
  if (!std::isnan(compared.error)) {
    console.print(
        "With under ", Comparison::enough_real,
        " real pictures there is no distance, but the error: the pixels' RMSE, from 0 to 255");
  } else if (!evaluation.each_unseen.empty() && std::isnan(compared.distance)) {
    console.warn(
        "spread, distance, detail and novelty need real pictures of the unseen combinations, and "
        "there are none");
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
    .details = "The classifiers miss blur and repetition, so read their accuracy beside these "
               "figures, which compare the samples with the real pictures of their combination.\n"
               "Distance is about 0 between two sets of real pictures, and grows with blur, noise, "
               "wrong content and lost variety. Spread is the standard deviation at each pixel, "
               "detail the mean absolute Laplacian, and novelty the distance to the nearest "
               "training picture. These three are fractions of the real pictures', so 1 is right.",
    .examples =
        {"polyad vae eval model.safetensors fashion/images.npy --labels fashion/labels.csv"},
    .run = evaluate_model,
    .position = 5,
});

}  // namespace
}  // namespace polyad::cli
