// polyad vae sample, transfer and interpolate
#include <algorithm>
#include <numeric>
#include <optional>

#include "cli/files/picture_folder.hpp"
#include "cli/vae/inputs.hpp"
#include "cli/vae/options.hpp"
#include "plot/vae/figures.hpp"
#include "polyad/text.hpp"

namespace polyad::cli {
namespace {

constexpr std::int64_t most_in_a_grid = 4096, most_pictures = 10000000;

Flag output_flag() {
  return {"--out", "grid.png|images.npy|FOLDER/",
          "a labelled grid, a u8 array, or one PNG for each picture", Use::required};
}

// Where --out sends the pictures: to a grid, an array or a folder.
class PictureOutput {
 public:
  /// `pictures` is the path of those that the command reads, if any.
  PictureOutput(const Arguments& arguments, bool has_labels, const std::string& pictures = "")
      : path_(arguments.text("--out")) {
    require(is_grid() || is_array() || path_.ends_with('/') || is_folder(path_),
            "--out must end in .png, in .npy, or in / for a folder, but is ", in_quotes(path_));
    if (is_grid() || is_array()) claim_named_output(path_, pictures);
    require(!lies_within(path_, pictures), "--out lies within ", pictures,
            "; choose a place outside it");
    if (!is_grid() && !is_array()) folder_.emplace(path_, has_labels);
  }

  bool is_grid() const { return has_extension(path_, ".png"); }
  bool is_array() const { return has_extension(path_, ".npy"); }
  void require_room(std::int64_t count) const {
    require(!is_grid() || count <= most_in_a_grid, "a grid holds at most ", most_in_a_grid,
            " pictures, not ", count, "; lower --count, or write an NPY file or a folder");
  }

  Json write_grid(const Canvas& canvas, std::int64_t count, Console& console) const {
    canvas.save_png(path_);
    return report(count, console);
  }

  /// `labels` has an entry for each picture, or none.
  Json write(const Vae& model, const ImageSet& images, const std::vector<Combination>& labels,
             Console& console) const {
    if (is_array()) {
      write_npy(path_, images);
    } else {
      folder_.value().write(model, images, labels, console);
    }
    Json result = report(images.count(), console);
    result["shape"] = std::vector(images.shape().begin(), images.shape().end());
    return result;
  }

 private:
  Json report(std::int64_t count, Console& console) const {
    console.print("Wrote ", grouped(count), count == 1 ? " picture to " : " pictures to ", path_);
    return Json::object({{"out", path_}, {"count", count}});
  }

  std::string path_;
  std::optional<PictureFolder> folder_;
};

Combination combination_flag(const Vae& model, const Arguments& arguments, std::string_view flag) {
  return model.combination(joined(arguments.texts(flag), ","));
}

// The combination with its values replaced by those that the pattern fixes.
Combination changed_to(const Combination& pattern, Combination values) {
  for (std::size_t attribute = 0; attribute < values.size(); ++attribute) {
    if (pattern[attribute] != any_value) values[attribute] = pattern[attribute];
  }
  return values;
}

// pixels [count, height, width, channels]
ImageSet pictures_from(const Vae& model, std::int64_t count, std::vector<std::uint8_t> pixels) {
  const Shape picture = model.picture_shape();
  return {{count, picture[0], picture[1], picture[2]}, std::move(pixels)};
}

// The combinations that the pattern allows. Warns if the model can only guess at one of them.
std::vector<Combination> matching(const Vae& model, const Combination& pattern, Console& console) {
  std::vector<Combination> found;
  bool guessing = false;
  for (const CombinationReport& report : model.combinations()) {
    if (changed_to(pattern, report.values) != report.values) continue;
    found.push_back(report.values);
    if (report.determined || guessing) continue;
    guessing = true;
    console.warn("the training pictures do not determine ", model.describe(report.values));
  }
  return found;
}

Json sample(const Arguments& arguments, Console& console) {
  const PictureOutput output(arguments, /*has_labels=*/true);
  const VaeSampling sampling = sampling_of(arguments);
  const Vae model = open_model(arguments, console);
  const Combination pattern = combination_flag(model, arguments, "--set");
  const std::vector<Combination> wanted = matching(model, pattern, console);
  const std::int64_t kinds = std::ssize(wanted);
  const std::int64_t count = arguments.number(
      "--count", std::clamp<std::int64_t>(4 * kinds, 64, most_in_a_grid), 1, most_pictures);
  output.require_room(count);
  if (output.is_grid() && count >= kinds) {
    const std::int64_t each = (count + kinds - 1) / kinds;
    const std::string fixed = model.describe(pattern);
    return output.write_grid(
        draw_combinations(model, {fixed.empty() ? "Samples of every combination" : fixed, each,
                                  pattern, sampling, arguments.seed()}),
        each * kinds, console);
  }

  Rng rng = vae_sampling_rng(arguments.seed());
  // If the count does not divide evenly, this chooses the combinations that get one more picture.
  const std::vector<std::int64_t> draws = rng.permutation(kinds);
  std::vector<std::uint8_t> pixels;
  std::vector<Combination> labels;
  Json drawn = Json::array();
  for (std::int64_t kind = 0; kind < kinds; ++kind) {
    const std::int64_t its_count = (count + draws[kind]) / kinds;
    if (its_count == 0) continue;
    const ImageSet part = model.sample(wanted[kind], its_count, rng, sampling);
    pixels.insert(pixels.end(), part.pixels().begin(), part.pixels().end());
    labels.insert(labels.end(), its_count, wanted[kind]);
    drawn.push_back(
        Json::object({{"combination", model.describe(wanted[kind])}, {"count", its_count}}));
  }
  const ImageSet images = pictures_from(model, count, std::move(pixels));
  Json result = output.is_grid()
                    ? output.write_grid(
                          draw_pictures(images, model.describe(count == 1 ? labels[0] : pattern)),
                          count, console)
                    : output.write(model, images, labels, console);
  result["combinations"] = drawn;
  return result;
}

Json transfer(const Arguments& arguments, Console& console) {
  const PictureOutput output(arguments, /*has_labels=*/true, arguments.text("IMAGES"));
  const std::int64_t most =
      arguments.number<std::int64_t>("--count", output.is_grid() ? 48 : most_pictures, 1);
  const Vae model = open_model(arguments, console);
  const Combination target = combination_flag(model, arguments, "--set");
  require(!model.describe(target).empty(), "--set needs at least one ATTRIBUTE=VALUE");
  matching(model, target, console);

  LabelledImages given = read_for_model(model, "IMAGES", "--labels", arguments, console);
  const auto& [images, known] = given;
  if (images.count() > most) {
    console.note("Taking ", grouped(most), " of ", grouped(images.count()), " pictures");
    std::vector<std::int64_t> rows(most);
    std::iota(rows.begin(), rows.end(), 0);
    // A grid shows a random choice. Evenly spaced pictures could all have the same labels.
    if (output.is_grid()) {
      rows = Rng(arguments.seed()).permutation(images.count());
      rows.resize(most);
      std::ranges::sort(rows);
    }
    given = take_labelled(given, rows);
  }
  output.require_room(images.count());
  const std::vector<Combination> labels = model.label(images, known);
  ImageSet changed = model.transfer(images, labels, target);
  changed.files = images.files;
  std::vector<std::string> sources;
  std::vector<Combination> changed_labels;
  for (const Combination& values : labels) {
    sources.push_back(model.describe(values));
    changed_labels.push_back(changed_to(target, values));
  }
  const std::string title = "Changed to " + model.describe(target);
  Json result = output.is_grid()
                    ? output.write_grid(draw_changes(model, images, labels, changed, title),
                                        images.count(), console)
                    : output.write(model, changed, changed_labels, console);
  result["sources"] = sources;
  return result;
}

Json interpolate(const Arguments& arguments, Console& console) {
  const PictureOutput output(arguments, /*has_labels=*/false);
  const auto steps = arguments.number<std::int64_t>("--steps", 10, 2, 1000);
  const auto lines = arguments.number<std::int64_t>("--count", 6, 1, 10000);
  output.require_room(steps * lines);
  const Vae model = open_model(arguments, console);
  const Combination from = combination_flag(model, arguments, "--from");
  const Combination to = combination_flag(model, arguments, "--to");
  matching(model, from, console);
  matching(model, changed_to(to, from), console);

  Rng rng = vae_sampling_rng(arguments.seed());
  std::vector<std::uint8_t> pixels;
  for (std::int64_t line = 0; line < lines; ++line) {
    const ImageSet part = model.interpolate(from, to, steps, rng);
    pixels.insert(pixels.end(), part.pixels().begin(), part.pixels().end());
  }
  const ImageSet images = pictures_from(model, steps * lines, std::move(pixels));
  if (!output.is_grid()) return output.write(model, images, {}, console);
  return output.write_grid(
      draw_pictures(images, "From " + model.describe(from) + " to " + model.describe(to), steps),
      images.count(), console);
}

const Registration sample_command({
    .name = "vae sample",
    .summary = "Draw new pictures of any combination",
    .operands = {model_operand()},
    .flags = {output_flag(),
              {"--set", "A=X,B=Y", "the attributes to fix (default none)", Use::repeatable},
              {"--count", "N", "pictures in all (default 4 per combination, and at least 64)"},
              sampling_flag()},
    .details = "The pictures are shared evenly among the combinations that --set allows. A grid "
               "rounds --count up, to give each as many.",
    .examples = {"polyad vae sample model.safetensors --out grid.png",
                 "polyad vae sample model.safetensors --set object=bag,colour=orange --count 1000 "
                 "--out bags.npy"},
    .run = sample,
    .position = 2,
});

const Registration transfer_command({
    .name = "vae transfer",
    .summary = "Change the attributes of given pictures",
    .operands = {model_operand(), images_operand()},
    .flags = all_of({{output_flag(),
                      {"--set", "A=X,B=Y", "the new values; other attributes stay",
                       Use::repeatable},
                      {"--count", "N",
                       "take N pictures: the first, or for a grid at random (default all; 48)"}},
                     model_input_flags()}),
    .details = "Labels that are not given are inferred from the pictures.",
    .examples =
        {"polyad vae transfer model.safetensors photos --set eyes=sunglasses --out changed.png"},
    .run = transfer,
    .position = 3,
});

const Registration interpolate_command({
    .name = "vae interpolate",
    .summary = "Blend one combination into another",
    .operands = {model_operand()},
    .flags = {output_flag(),
              {"--from", "A=X,B=Y", "the start; attributes not named are random", Use::required},
              {"--to", "A=X,B=Y", "the end; attributes not named stay", Use::required},
              {"--steps", "N", "pictures along each line (default 10)"},
              {"--count", "N", "lines, each in a style of its own (default 6)"}},
    .examples = {"polyad vae interpolate model.safetensors --from digit=6,colour=green --to "
                 "colour=orange --out blend.png"},
    .run = interpolate,
    .position = 4,
});

}  // namespace
}  // namespace polyad::cli
