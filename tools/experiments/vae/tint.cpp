// The paper's coloured sets.

#include <algorithm>
#include <array>
#include <charconv>

#include "experiments/vae/datasets.hpp"
#include "polyad/files.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"
#include "vae/combinations.hpp"
#include "vae/streams.hpp"

namespace polyad {
namespace {

// Copies of MNIST differ in a dot or a dash, in packing, and in a folder around each file.
std::string benchmark_file(const std::string& folder, Split split, std::string_view kind,
                           std::string_view format) {
  const std::string stem = join_text(split == Split::train ? "/train-" : "/t10k-", kind);
  const std::string usual = join_text(stem, '-', format), dotted = join_text(stem, '.', format);
  for (const std::string& name : {usual, dotted, usual + usual, usual + dotted, dotted + dotted}) {
    for (const std::string& path : {folder + name, folder + name + ".gz"}) {
      if (path_exists(path) && !is_folder(path)) return path;
    }
  }
  reject(folder, " holds neither ", usual.substr(1), " nor ", dotted.substr(1),
         ", with or without .gz");
}

}  // namespace

std::vector<Tint> named_tints() {
  return {{"orange", {255, 165, 0}}, {"purple", {160, 32, 240}}, {"green", {0, 200, 0}},
          {"red", {255, 0, 0}},      {"blue", {0, 0, 255}},      {"yellow", {255, 255, 0}},
          {"cyan", {0, 255, 255}},   {"magenta", {255, 0, 255}}, {"pink", {255, 150, 200}},
          {"white", {255, 255, 255}}};
}

Tint parse_tint(std::string_view text) {
  const std::size_t equals = text.find('=');
  std::string_view code = trim(equals == std::string_view::npos ? text : text.substr(equals + 1));
  const std::string name(trim(text.substr(0, equals)));
  if (code.starts_with('#')) code.remove_prefix(1);
  unsigned rgb = 0;
  const char* const end = code.data() + code.size();
  if (code.size() == 6 && std::from_chars(code.data(), end, rgb, 16).ptr == end) {
    const auto level = [rgb](int shift) { return static_cast<std::uint8_t>(rgb >> shift); };
    return {name, {level(16), level(8), level(0)}};
  }
  const std::vector<Tint> tints = named_tints();
  std::vector<std::string> names(tints.size());
  std::ranges::transform(tints, names.begin(), &Tint::name);
  return {name,
          tints[require_name(names, code, "besides NAME=RRGGBB, the palette", "colour")].color};
}

void add_attribute(Labels& labels, Attribute attribute) {
  require(!find_name(names_of(labels.attributes), attribute.name),
          "the labels already have an attribute called '", attribute.name, "'");
  labels.attributes.push_back(std::move(attribute));
}

LabelledImages tint(const LabelledImages& source, const TintOptions& options) {
  const ImageSet& images = source.images;
  require(!options.colours.empty(), "tinting needs at least one colour");

  Attribute colour{"colour", {}, {}};
  std::vector<Color> palette;
  for (const std::string& text : options.colours) {
    const Tint parsed = parse_tint(text);
    require(!parsed.name.empty(), "the colour ", in_quotes(text), " has an empty name");
    require(!find_name(colour.values, parsed.name), "the colour '", parsed.name,
            "' is given twice");
    colour.values.push_back(parsed.name);
    palette.push_back(parsed.color);
  }

  const Shape shape{images.count(), images.height(), images.width(), 3};
  const bool grey = images.channels() == 1;
  std::vector<std::uint8_t> pixels(shape.size());
  std::uint8_t* next = pixels.data();
  Rng rng = random_stream(options.seed, Stream::tint);
  for (std::int64_t row = 0; row < images.count(); ++row) {
    const std::int64_t choice = rng.below(std::ssize(palette));
    colour.labels.push_back(static_cast<std::int32_t>(choice));
    const auto [red, green, blue] = palette[choice];
    const std::span<const std::uint8_t> from = images.picture(row);
    for (std::size_t at = 0; at < from.size(); at += grey ? 1 : 3) {
      const int level =
          grey ? from[at] : (77 * from[at] + 150 * from[at + 1] + 29 * from[at + 2]) / 256;
      for (const int full : {red, green, blue}) {
        *next++ = static_cast<std::uint8_t>((level * full + 127) / 255);
      }
    }
  }
  LabelledImages result{{shape, std::move(pixels)}, source.labels};
  add_attribute(result.labels, std::move(colour));
  return result;
}

void mix_up(Labels& labels) {
  require(labels.attributes.size() > 1, "mixing up needs two attributes");
  Attribute& last = labels.attributes.back();
  for (std::size_t row = 0; row < last.labels.size(); ++row) {
    if (labels.attributes.front().labels.at(row) % 2 != 1) continue;
    last.labels[row] = (last.labels[row] + 1) % static_cast<std::int32_t>(last.values.size());
  }
}

void name_fashion_classes(Attribute& attribute) {
  const std::array classes{"t-shirt", "trouser", "pullover", "dress", "coat",
                           "sandal",  "shirt",   "sneaker",  "bag",   "ankle-boot"};
  for (std::string& value : attribute.values) {
    require(value.size() == 1 && value[0] >= '0' && value[0] <= '9',
            "Fashion-MNIST's classes are 0 to 9, but the labels have ", in_quotes(value));
    value = classes.at(value[0] - '0');
  }
  attribute.name = "object";
}

LabelledImages read_benchmark(Benchmark benchmark, const std::string& folder, Split split) {
  LabelledImages set;
  set.images = read_images(benchmark_file(folder, split, "images", "idx3-ubyte"));
  set.labels = read_labels(benchmark_file(folder, split, "labels", "idx1-ubyte"), set.images);
  Attribute& classes = set.labels.attributes.at(0);
  classes.name = "digit";
  if (benchmark == Benchmark::fashion_mnist) name_fashion_classes(classes);
  return set;
}

}  // namespace polyad
