// polyad demo
#include <chrono>

#include "cli/command.hpp"
#include "cli/files/output_kinds.hpp"
#include "cli/gmm/outputs.hpp"
#include "cli/gmm/report.hpp"
#include "experiments/vae/datasets.hpp"
#include "plot/mixture/charts.hpp"
#include "plot/vae/figures.hpp"
#include "polyad/csv_writer.hpp"
#include "polyad/files.hpp"
#include "polyad/table.hpp"

namespace polyad::cli {
namespace {

constexpr std::int64_t point_count = 1500;
constexpr const char* held_out_bags = "object=bag,colour=orange";
constexpr const char* held_out_triangles = "shape=triangle,colour=orange";

struct PictureTask {
  std::string source;
  LabelledImages data;
  std::string held_out;
  std::string unseen;  // The held-out combination in words.
};

PictureTask choose_pictures(const Arguments& arguments, Console& console) {
  const std::string folder(fashion_mnist_folder);
  const std::uint64_t seed = arguments.seed();
  if (!arguments.has("--shapes") && is_folder(folder)) {
    console.note("Using Fashion-MNIST from ", folder, ", tinted in three colours.");
    return {"Fashion-MNIST", tint(read_mnist(Mnist::fashion, folder, Split::train), {.seed = seed}),
            held_out_bags, "orange bags"};
  }
  console.note(
      "Using the built-in shapes",
      arguments.has("--shapes") ? "." : ", as Debian's dataset-fashion-mnist is not installed.");
  ShapesOptions shapes{.seed = seed};
  shapes.count = arguments.number("--shapes", shapes.count, 300, 1000000);
  return {"built-in shapes", draw_shapes(shapes), held_out_triangles, "orange triangles"};
}

Json show_unseen(const PictureTask& task, const VaeOptions& options, const std::string& folder,
                 Console& console) {
  const std::string model_path = folder + "vae.safetensors";
  const std::string picture_path = folder + "combinations.png";
  console.note("Training on everything but the ", task.unseen, ".");
  const Vae model =
      train_vae(task.data.images, task.data.labels, options, {.progress = console.progress()});
  save_vae(model_path, model);
  outputs().mark(model_path);
  draw_combinations(model, {.title = join_text("Drawn by a model that never saw ", task.unseen),
                            .samples = 6,
                            .seed = options.seed})
      .save_png(picture_path);
  outputs().mark(picture_path);

  console.print(picture_path, "\n  Samples of every combination, learned from ", task.source,
                ".\n  The framed ", task.unseen,
                " were never shown to the model. For more of them:\n    polyad vae sample ",
                model_path, " --set ", task.held_out, " --out ", folder, "more.png");
  return Json::object({{"data", task.source},
                       {"held_out", task.held_out},
                       {"model", model_path},
                       {"picture", picture_path}});
}

// Clusters of unequal size and shape, two of which cross.
Mixture hidden_mixture() {
  return {
      tensor({4}, {0.35, 0.3, 0.25, 0.1}), tensor({4, 2}, {0, 0, 0.5, 0.3, 6.5, 2, -4, 4.5}),
      tensor({4, 2, 2}, {4, 2.5, 2.5, 1.8, 1.2, -1.7, -1.7, 3, 1, 0, 0, 2.2, 0.5, 0.1, 0.1, 0.25}),
      Covariance::full};
}

void write_points(const std::string& path, const Tensor& points) {
  CsvWriter csv(path);
  csv.text("x").text("y").end_row();
  for (std::int64_t row = 0; row < points.shape()[0]; ++row) {
    csv.number(points.at({row, 0})).number(points.at({row, 1})).end_row();
  }
  csv.commit();
  outputs().mark(path);
}

Json show_mixture(std::uint64_t seed, const std::string& folder, Console& console) {
  const std::string table_path = folder + "points.csv";
  const std::string model_path = folder + "mixture.safetensors";
  const std::string picture_path = folder + "mixture.png";
  const Mixture truth = hidden_mixture();
  Rng rng(seed);
  const Tensor points = truth.sample(point_count, rng).rows;
  write_points(table_path, points);

  const MixtureFit fit =
      fit_mixture(Table(points, {"x", "y"}), {.seed = seed, .progress = console.progress()});
  save_mixture(model_path, fit);
  outputs().mark(model_path);
  Chart chart = mixture::mixture_chart(fit.mixture, points);
  chart.title = join_text(chart.title, ", found in ", grouped(fit.rows), " unlabelled points");
  const std::vector<Canvas> panels = {draw(chart),
                                      draw(mixture::bic_chart(fit.candidates, fit.mixture))};
  arrange(panels, 2).save_png(picture_path);
  outputs().mark(picture_path);

  console.print(picture_path, "\n  A mixture fitted to points from ", truth.components(),
                " Gaussians. By BIC it chose ", fit.mixture.components(), ", with ",
                fit.mixture.covariance_type(),
                " covariances.\n  Those with no valley between them are one cluster, which leaves ",
                fit.mixture.clusters(), ".\n  For each point's cluster:\n    polyad gmm predict ",
                model_path, ' ', table_path);
  Json result = fit_json(fit);
  result["table"] = table_path;
  result["model"] = model_path;
  result["picture"] = picture_path;
  return result;
}

// The user did not choose these names, so a model there may be replaced only if it is the demo's.
// Being of the right kind is not enough.
void claim_files(const std::string& folder, std::uint64_t seed) {
  const auto stored = [](std::string_view bytes, const char* kind, const char* key) {
    return Json::parse(model_metadata(bytes, kind).at(key).as_string());
  };
  outputs().claim_marked(folder + "vae.safetensors", [&](std::string_view bytes) {
    const Cells held_out = stored(bytes, "vae", "settings").at("hold_out").as_strings();
    return held_out == Cells{held_out_bags} || held_out == Cells{held_out_triangles};
  });
  outputs().claim_marked(folder + "mixture.safetensors", [&](std::string_view bytes) {
    return stored(bytes, "gmm", "columns").as_strings() == Cells{"x", "y"} &&
           stored(bytes, "gmm", "fit").at("rows").as_integer() == point_count;
  });
  outputs().claim_marked(folder + "points.csv", [&](std::string_view bytes) {
    return holds_samples(bytes, hidden_mixture(), {"x", "y"}, seed, point_count);
  });
  outputs().claim_marked(folder + "combinations.png", is_drawn_png);
  outputs().claim_marked(folder + "mixture.png", is_drawn_png);
}

Json demo(const Arguments& arguments, Console& console) {
  const auto start = std::chrono::steady_clock::now();
  VaeOptions options;
  options.effort = VaeEffort::quick;
  options.seed = arguments.seed();
  options.epochs = arguments.number("--epochs", options.epochs, 1, 1000);
  std::string folder = arguments.text("--out", "demo");
  if (!folder.ends_with('/')) folder += '/';
  claim_files(folder, options.seed);

  const PictureTask task = choose_pictures(arguments, console);
  options.hold_out = {task.held_out};
  Json result = Json::object({{"vae", show_unseen(task, options, folder, console)}});
  console.print();
  result["gmm"] = show_mixture(options.seed, folder, console);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  result["seconds"] = elapsed.count();
  return result;
}

const Registration demo_command({
    .name = "demo",
    .summary = "Run both models, and draw what they learned",
    .flags = {{"--out", "DIR", "the folder for the pictures and models (default demo)"},
              {"--shapes", "N", "train on this many built-in shapes, not on Fashion-MNIST"},
              {"--epochs", "N", "passes over the pictures (default from the data)"}},
    .details = "Trains on coloured Fashion-MNIST without its orange bags, and then draws every "
               "combination. Without Debian's dataset-fashion-mnist, it uses built-in shapes. It "
               "also fits a Gaussian mixture to generated points, and plots it.",
    .run = demo,
});

}  // namespace
}  // namespace polyad::cli
