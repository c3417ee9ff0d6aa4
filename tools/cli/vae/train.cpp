// polyad vae train
#include <chrono>

#include "cli/files/inputs.hpp"
#include "cli/job.hpp"
#include "cli/vae/inputs.hpp"
#include "cli/vae/options.hpp"
#include "cli/vae/reports.hpp"
#include "cli/vae/training_files.hpp"
#include "vae/frame.hpp"
#include "vae/inspection.hpp"
#include "vae/state.hpp"
#include "vae/training/checkpoints.hpp"

namespace polyad::cli {
namespace {

// "colour:2", or just "colour".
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

Json train(const Arguments& arguments, Console& console) {
  VaeOptions options = training_options(arguments);
  options.hold_out = arguments.texts("--hold-out");
  read_unlabelled(arguments, options);
  ImageOptions reading = picture_options(arguments, console);
  reading.largest_side = Frame::largest_side;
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
  if (const auto saved = options_to_resume(run)) read_as_recorded(*saved, reading);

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
  print_missing(model, console);
  Json result = inspect_vae(model);
  std::int64_t pictures = 0;
  for (const std::int64_t count : model.state().counts) pictures += count;
  result["model"] = run.path;
  result["pictures"] = pictures;
  result["counts"] = model.state().counts;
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
