// The paper's coloured sets.

#include <algorithm>
#include <charconv>

#include "experiments/vae/datasets.hpp"
#include "experiments/vae/streams.hpp"
#include "plot/canvas.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

// Reads a colour's name, such as "orange", or NAME=RRGGBB.
NamedColor parse_tint(std::string_view text) {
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
  const std::vector<NamedColor> tints = named_colors();
  std::vector<std::string> names(tints.size());
  std::ranges::transform(tints, names.begin(), &NamedColor::name);
  return {name,
          tints[require_name(names, code, "besides NAME=RRGGBB, the palette", "colour")].color};
}

}  // namespace

LabelledImages tint(const LabelledImages& source, const TintOptions& options) {
  const ImageSet& images = source.images;
  require(!options.colours.empty(), "tinting needs at least one colour");

  Attribute colour{"colour", {}, {}};
  std::vector<Color> palette;
  for (const std::string& text : options.colours) {
    const NamedColor parsed = parse_tint(text);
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
  Rng rng = experiment_rng(options.seed, ExperimentStream::tint);
  for (std::int64_t row = 0; row < images.count(); ++row) {
    const std::int64_t choice = rng.below(std::ssize(palette));
    colour.labels.push_back(static_cast<std::int32_t>(choice));
    const auto [red, green, blue] = palette[choice];
    const std::span<const std::uint8_t> from = images.picture(row);
    for (std::size_t at = 0; at < from.size(); at += grey ? 1 : 3) {
      // A colour picture is first made grey, with the usual weights of red, green and blue.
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

}  // namespace polyad
