// polyad vae sample, transfer and interpolate
#include <algorithm>
#include <filesystem>
#include <numeric>
#include <optional>
#include <set>

#include "cli/files/picture_folder.hpp"
#include "cli/vae/inputs.hpp"
#include "cli/vae/options.hpp"
#include "cli/vae/patterns.hpp"
#include "cli/vae/trust.hpp"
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
  PictureOutput(const Arguments& arguments, FolderList list, const std::string& pictures = "")
      : path_(arguments.text("--out")) {
    require(is_grid() || is_array() || path_.ends_with('/') || is_folder(path_),
            "--out must end in .png, in .npy, or in / for a folder, but is ", in_quotes(path_));
    if (is_grid() || is_array()) claim_named_output(path_, pictures);
    require(!lies_within(path_, pictures), "--out lies within ", pictures,
            "; choose a place outside it");
    if (!is_grid() && !is_array()) folder_.emplace(path_, list);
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
      FolderPictures pictures{.stems = std::vector<std::string>(images.count()),
                              .labels = labels,
                              .draw_from = [&](std::int64_t /*first*/) { return images; }};
      for (std::size_t index = 0; index < images.files.size(); ++index)
        pictures.stems[index] = std::filesystem::path(images.files[index]).stem();
      folder_.value().write(model, pictures, console);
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

// pixels [count, height, width, channels]
ImageSet pictures_from(const Vae& model, std::int64_t count, std::vector<std::uint8_t> pixels) {
  const Shape picture = model.picture_shape();
  return {{count, picture[0], picture[1], picture[2]}, std::move(pixels)};
}

Json sample(const Arguments& arguments, Console& console) {
  const PictureOutput output(arguments, FolderList::labels);
  const VaeSampling sampling = sampling_of(arguments);
  const Vae model = open_model(arguments, console);
  const Combination pattern = pattern_flag(model, arguments, "--set");
  const std::vector<CombinationReport> wanted =
      combinations_where(model, [&](const Combination& values) { return allows(pattern, values); });
  const std::int64_t kinds = std::ssize(wanted);
  const std::int64_t count = arguments.number(
      "--count", std::clamp<std::int64_t>(4 * kinds, 64, most_in_a_grid), 1, most_pictures);
  output.require_room(count);
  if (output.is_grid() && count >= kinds) {
    const std::int64_t each = (count + kinds - 1) / kinds;
    const std::string fixed = model.describe(pattern);
    Json result = output.write_grid(
        draw_combinations(model, {fixed.empty() ? "Samples of every combination" : fixed, each,
                                  pattern, sampling, arguments.seed()}),
        each * kinds, console);
    report_trust(model, wanted, result, console);
    return result;
  }

  Rng rng = vae_sampling_rng(arguments.seed());
  // If the count does not divide evenly, this chooses the combinations that get one more picture.
  const std::vector<std::int64_t> draws = rng.permutation(kinds);
  std::vector<std::uint8_t> pixels;
  std::vector<Combination> labels;
  std::vector<CombinationReport> drawn;
  Json entries = Json::array();
  for (std::int64_t kind = 0; kind < kinds; ++kind) {
    const std::int64_t its_count = (count + draws[kind]) / kinds;
    if (its_count == 0) continue;
    const CombinationReport& report = drawn.emplace_back(wanted[kind]);
    const ImageSet part = model.sample(report.values, its_count, rng, sampling);
    pixels.insert(pixels.end(), part.pixels().begin(), part.pixels().end());
    labels.insert(labels.end(), its_count, report.values);
    entries.push_back(Json::object({{"combination", model.describe(report.values)},
                                    {"count", its_count},
                                    {"trust", report.trust}}));
  }
  const ImageSet images = pictures_from(model, count, std::move(pixels));
  Json result = output.is_grid()
                    ? output.write_grid(
                          draw_pictures(images, model.describe(count == 1 ? labels[0] : pattern)),
                          count, console)
                    : output.write(model, images, labels, console);
  result["combinations"] = entries;
  report_trust(model, drawn, result, console);
  return result;
}

// The pictures that have the values which `from` fixes. Labels that are not given are inferred.
std::vector<std::int64_t> rows_like(const Combination& from, const Vae& model,
                                    const LabelledImages& given, Console& console) {
  std::vector<std::int64_t> rows(given.images.count());
  std::iota(rows.begin(), rows.end(), 0);
  const std::string wanted = printable(model.describe(from));
  if (wanted.empty()) return rows;
  const std::vector<Combination> labels = model.label(given.images, given.labels);
  std::erase_if(rows, [&](std::int64_t row) { return !allows(from, labels[row]); });
  const char* const how =
      given.labels.attributes.empty() ? ", by the labels that the model infers" : "";
  require(!rows.empty(), "no picture in ", given.images.source, " has ", wanted, how);
  console.note("Pictures with ", wanted, how, ": ", grouped(std::ssize(rows)), " of ",
               grouped(given.images.count()));
  return rows;
}

Json transfer(const Arguments& arguments, Console& console) {
  const PictureOutput output(arguments, FolderList::labels, arguments.text("IMAGES"));
  const std::int64_t most =
      arguments.number<std::int64_t>("--count", output.is_grid() ? 48 : most_pictures, 1);
  const Vae model = open_model(arguments, console);
  const Combination target = pattern_flag(model, arguments, "--set");
  require(!model.describe(target).empty(), "--set needs at least one ATTRIBUTE=VALUE");
  const Combination from = pattern_flag(model, arguments, "--from");
  require(!arguments.has("--from") || !model.describe(from).empty(),
          "--from needs at least one ATTRIBUTE=VALUE");

  LabelledImages given = read_for_model(model, "IMAGES", "--labels", arguments, console);
  const auto& [images, known] = given;
  std::vector<std::int64_t> rows = rows_like(from, model, given, console);
  if (std::ssize(rows) > most) {
    console.note("Taking ", grouped(most), " of ", grouped(std::ssize(rows)), " pictures");
    // A grid shows a random choice. Evenly spaced pictures could all have the same labels.
    if (output.is_grid()) {
      std::vector<std::int64_t> shuffled = Rng(arguments.seed()).permutation(std::ssize(rows));
      for (std::int64_t& index : shuffled) index = rows[index];
      rows = shuffled;
    }
    rows.resize(most);
    std::ranges::sort(rows);
  }
  if (std::ssize(rows) < images.count()) given = take_labelled(given, rows);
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
  result["rows"] = rows;
  const std::set<Combination> drawn(changed_labels.begin(), changed_labels.end());
  const auto is_drawn = [&](const Combination& values) { return drawn.contains(values); };
  report_trust(model, combinations_where(model, is_drawn), result, console);
  return result;
}

Json interpolate(const Arguments& arguments, Console& console) {
  const PictureOutput output(arguments, FolderList::none);
  const auto steps = arguments.number<std::int64_t>("--steps", 10, 2, 1000);
  const auto lines = arguments.number<std::int64_t>("--count", 6, 1, 10000);
  output.require_room(steps * lines);
  const Vae model = open_model(arguments, console);
  const Combination from = pattern_flag(model, arguments, "--from");
  const Combination to = pattern_flag(model, arguments, "--to");

  Rng rng = vae_sampling_rng(arguments.seed());
  std::vector<std::uint8_t> pixels;
  for (std::int64_t line = 0; line < lines; ++line) {
    const ImageSet part = model.interpolate(from, to, steps, rng);
    pixels.insert(pixels.end(), part.pixels().begin(), part.pixels().end());
  }
  const ImageSet images = pictures_from(model, steps * lines, std::move(pixels));
  const std::string title = "From " + model.describe(from) + " to " + model.describe(to);
  Json result = output.is_grid() ? output.write_grid(draw_pictures(images, title, steps),
                                                     images.count(), console)
                                 : output.write(model, images, {}, console);
  const auto is_an_end = [&](const Combination& values) {
    return allows(from, values) || allows(changed_to(to, from), values);
  };
  report_trust(model, combinations_where(model, is_an_end), result, console);
  return result;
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
                      {"--from", "A=X,B=Y",
                       "take only the pictures with these labels (default all)", Use::repeatable},
                      {"--count", "N",
                       "take N pictures: the first, or for a grid at random (default all; 48)"}},
                     model_input_flags()}),
    .details = "Labels that are not given are inferred from the pictures.",
    .examples =
        {"polyad vae transfer model.safetensors photos --set eyes=sunglasses --out changed.png",
         "polyad vae transfer model.safetensors photos --from pose=left,eyes=open --set "
         "eyes=sunglasses --out changed/"},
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
