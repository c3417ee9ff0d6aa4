// polyad vae train
#include <algorithm>
#include <chrono>
#include <numeric>
#include <span>

#include "cli/files/inputs.hpp"
#include "cli/job.hpp"
#include "cli/vae/inputs.hpp"
#include "cli/vae/model_report.hpp"
#include "cli/vae/options.hpp"
#include "cli/vae/training.hpp"
#include "cli/vae/trust.hpp"

namespace polyad::cli {
namespace {

// --unlabelled takes "colour:2", or just "colour".
void read_unlabelled(const Arguments& arguments, VaeOptions& options) {
  const std::string text = arguments.text("--unlabelled");
  const std::size_t colon = text.rfind(':');
  options.unlabelled = text.substr(0, colon);
  if (colon == std::string::npos) return;
  const std::string count = text.substr(colon + 1);
  require(colon > 0 && !count.empty() && count.size() < 4 &&
              count.find_first_not_of("0123456789") == std::string::npos,
          "--unlabelled takes a name and its number of values, such as colour:2, not '", text, "'");
  options.unlabelled_values = std::stoi(count);
}

// Says how the missing combinations are drawn, and how far to trust each. `model` is model_json().
void print_completion(const Json& model, Console& console) {
  const std::vector<Json>& missing = model.at("missing").items();
  if (missing.empty()) return;
  if (const Json* const completion = model.find("completion")) {
    const auto is_redrawn = [](const Json& entry) { return entry.at("redrawn").as_bool(); };
    const std::vector<std::string> shared_over = model.at("residuals_shared_over").as_strings();
    console.print("Of ", missing.size(), " missing, ", std::ranges::count_if(missing, is_redrawn),
                  " learned from pictures made by analogy");
    if (!std::ranges::all_of(missing, is_redrawn)) {
      console.print("Those drawn directly follow from ", completion->as_string(),
                    ", with the styles of ",
                    shared_over.empty() ? "all pictures"
                                        : "pictures of the same " + joined(shared_over, " and "));
    }
  }
  const std::size_t listed = std::min(missing.size(), most_listed_combinations);
  AlignedTable table({"missing", "trust", "drawn"});
  for (const Json& entry : std::span(missing).first(listed)) {
    table.add_row({entry.at("combination").as_string(),
                   entry.at("determined").as_bool() ? trust_text(entry.at("trust").as_number())
                                                    : "none: undetermined",
                   entry.at("redrawn").as_bool() ? "by analogy" : "directly"});
  }
  console.print(table);
  if (missing.size() > listed) console.print("and ", missing.size() - listed, " more");
  console.print("Trust comes from the seen combinations alone, so look at the pictures too");
}

Json train(const Arguments& arguments, Console& console) {
  VaeOptions options = training_options(arguments);
  options.hold_out = arguments.texts("--hold-out");
  read_unlabelled(arguments, options);
  options.guess_labels = !arguments.has("--no-guessing");
  ImageOptions reading = picture_options(arguments, console);
  reading.largest_side = largest_vae_side;
  LabelOptions labelling = label_options(arguments);
  options.crop_height = reading.crop_height;
  options.crop_width = reading.crop_width;
  VaeRun run;
  run.ranks = reading.ranks = labelling.ranks = job_ranks();
  run.path = arguments.text("--out");
  run.resume = arguments.has("--resume");
  run.checkpoint_seconds = arguments.number("--checkpoint-every", run.checkpoint_seconds, 0.0);
  require(run.path != "-", "--out must name a file");
  const bool among_pictures = lies_within(run.path, arguments.text("IMAGES"));
  const bool previews = is_first_rank() && !among_pictures && !arguments.has("--no-previews");
  claim_training_files(run.path, previews);
  if (const auto saved = run.options_to_resume()) read_as_recorded(*saved, reading);

  const LabelledImages data = read_labelled(arguments.text("IMAGES"), reading,
                                            arguments.text("--labels"), labelling, console);
  options.background = reading.background;
  options.white_level = data.images.white_level;
  if (among_pictures)
    console.note("No previews are written, since they would lie among the pictures");
  const auto start = std::chrono::steady_clock::now();
  const Vae model = train_and_show(data, options, run, previews, console);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  console.print("Saved ", run.path, " after ", duration(elapsed.count()));
  Json result = model_json(model);
  print_completion(result, console);
  std::vector<std::int64_t> counts;
  for (const CombinationReport& report : model.combinations()) counts.push_back(report.pictures);
  result["model"] = run.path;
  result["pictures"] = std::accumulate(counts.begin(), counts.end(), std::int64_t{0});
  result["counts"] = counts;
  result["loss"] = model.losses().empty() ? Json() : Json(model.losses().back().total);
  result["seconds"] = elapsed.count();
  return result;
}

const Registration train_command({
    .name = "vae train",
    .summary = "Learn from labelled pictures",
    .operands = {images_operand()},
    .flags = all_of({{{"--out", "MODEL", "the model file to write", Use::required},
                      {"--hold-out", "A=X,B=Y", "leave these pictures out", Use::repeatable},
                      {"--unlabelled", "NAME:N",
                       "infer an attribute of N values from the pictures"},
                      {"--no-guessing", "", "leave out the pictures that lack a label"},
                      {"--resume", "", "continue from the checkpoint of the same command"},
                      {"--checkpoint-every", "SECONDS", "how often to save the run (default 20)"},
                      {"--no-previews", "", "do not write MODEL.preview.png and MODEL.loss.png"}},
                     label_flags(),
                     picture_flags(),
                     training_flags()}),
    .details = "Any combination of attributes that has no pictures, or is held out, can be drawn "
               "afterwards with 'polyad vae sample'.\n"
               "Ctrl-C saves the run, and --resume continues it to the very same model. A finished "
               "model at --out stays in place until the new one is finished.",
    .examples = {"polyad vae train photos --labels photos.csv --size 64 --out model.safetensors",
                 "polyad vae train shapes/images.npy --labels shapes/labels.csv --hold-out "
                 "shape=ring,colour=orange --out model.safetensors"},
    .run = train,
    .position = 1,
    .uses_ranks = true,
});

}  // namespace
}  // namespace polyad::cli
