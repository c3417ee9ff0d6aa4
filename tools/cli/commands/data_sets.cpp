// polyad data tint, morph and shapes
#include <functional>
#include <optional>

#include "cli/files/inputs.hpp"
#include "cli/files/output_kinds.hpp"
#include "cli/vae/inputs.hpp"
#include "experiments/vae/datasets.hpp"
#include "polyad/csv_writer.hpp"
#include "polyad/files.hpp"

namespace polyad::cli {
namespace {

Flag folder_flag() {
  return {"--out", "FOLDER", "where to write images.npy and labels.csv", Use::required};
}

std::vector<Flag> source_flags() {
  return all_of({{folder_flag(),
                  {"--classes", "digits|fashion", "name the labels as MNIST's or Fashion-MNIST's"}},
                 label_flags(),
                 picture_flags()});
}

// One row of labels.csv. Row 0 is the heading.
Cells label_cells(const std::vector<Attribute>& attributes, std::size_t row) {
  Cells cells;
  for (const Attribute& attribute : attributes) {
    const std::int32_t label = row == 0 ? -1 : attribute.labels[row - 1];
    cells.push_back(row == 0 ? attribute.name : label < 0 ? "" : attribute.values[label]);
  }
  return cells;
}

bool holds_labels(std::string_view bytes, const LabelledImages& set) {
  std::int64_t rows = 0;
  const auto accepts = [&](std::size_t row, const Cells& cells) {
    return rows++ <= set.images.count() && cells == label_cells(set.labels.attributes, row);
  };
  return all_rows_fit(bytes, accepts) && rows == set.images.count() + 1;
}

bool holds_pictures(std::string_view bytes, const ImageSet& images) {
  const std::string header = npy_header("|u1", images.shape());
  return bytes.starts_with(header) && bytes.substr(header.size()) == as_text(images.pixels());
}

// Claims the two files, and writes the set that `make` returns. `last_attribute` is the name of its
// labels' last column.
Json write_set(const Arguments& arguments, Console& console, std::string_view last_attribute,
               const std::function<LabelledImages()>& make) {
  const std::string images = arguments.text("--out") + "/images.npy";
  const std::string labels = arguments.text("--out") + "/labels.csv";
  outputs().require_no_input(images);
  outputs().require_no_input(labels);

  // A user's own data set can look just like an earlier output. So files without a mark may be
  // replaced only if they hold exactly this run's result. Making the set takes time, so it is made
  // before the claim only if the heading of labels.csv fits.
  const bool may_be_own =
      !outputs().is_forced() && is_recognized(labels, [&](std::string_view bytes) {
        return bytes.substr(0, bytes.find('\n')).ends_with(join_text(',', last_attribute));
      });
  std::optional<LabelledImages> made;
  if (may_be_own && !(outputs().marks().find(images) && outputs().marks().find(labels)))
    made = make();
  outputs().claim_marked(
      labels, [&](std::string_view bytes) { return made && holds_labels(bytes, *made); });
  outputs().claim_marked(
      images, [&](std::string_view bytes) { return made && holds_pictures(bytes, made->images); });

  const LabelledImages set = made ? *made : make();
  const std::vector<Attribute>& attributes = set.labels.attributes;
  CsvWriter csv(labels);
  for (std::int64_t row = 0; row <= set.images.count(); ++row) {
    for (const std::string& cell : label_cells(attributes, row)) csv.text(cell);
    csv.end_row();
  }
  write_npy(images, set.images);
  csv.commit();
  outputs().mark(labels);
  outputs().mark(images);

  console.print("Wrote ", grouped(set.images.count()), " pictures to ", images,
                ", and their labels to ", labels);
  for (const Attribute& attribute : attributes)
    console.print("  ", attribute.name, ": ", joined(attribute.values));
  return Json::object({{"images", images},
                       {"labels", labels},
                       {"count", set.images.count()},
                       {"attributes", attributes_json(attributes)}});
}

LabelledImages read_source(const Arguments& arguments, Console& console) {
  const std::string classes = arguments.choice("--classes", "");
  ImageOptions reading = picture_options(arguments, console);
  require(reading.channels != 4, "this command keeps no alpha; give --channels 1 or 3");
  reading.keep_alpha = false;
  LabelledImages set = read_labelled(arguments.text("IMAGES"), reading, arguments.text("--labels"),
                                     label_options(arguments), console);
  if (classes == "digits") set.labels.attributes.at(0).name = "digit";
  if (classes == "fashion") name_fashion_classes(set.labels.attributes.at(0));
  return set;
}

Json tint_set(const Arguments& arguments, Console& console) {
  TintOptions options;
  if (arguments.has("--colours")) options.colours = arguments.list("--colours");
  options.seed = arguments.seed();
  return write_set(arguments, console, "colour", [&] {
    LabelledImages set = tint(read_source(arguments, console), options);
    if (arguments.has("--mix-up")) mix_up(set.labels);
    return set;
  });
}

Json morph_set(const Arguments& arguments, Console& console) {
  return write_set(arguments, console, "thickness", [&] {
    return morph(read_source(arguments, console), arguments.seed(), console.progress());
  });
}

Json shapes_set(const Arguments& arguments, Console& console) {
  ShapesOptions options;
  options.count = arguments.number("--count", options.count, 1, 10000000);
  options.size = arguments.number("--size", options.size, 8, 1024);
  options.seed = arguments.seed();
  return write_set(arguments, console, "size", [&] { return draw_shapes(options); });
}

const Registration tint_command({
    .name = "data tint",
    .summary = "Give each picture a random colour, as a new attribute",
    .operands = {images_operand()},
    .flags = all_of({{{"--colours", "A,B,C", "names, or NAME=RRGGBB (default orange,purple,green)",
                       Use::optional, "--colors"},
                      {"--mix-up", "",
                       "label the pictures of every second class with the next colour"}},
                     source_flags()}),
    .examples = {"polyad data tint train-images-idx3-ubyte.gz --labels train-labels-idx1-ubyte.gz "
                 "--classes fashion --out fashion"},
    .run = tint_set,
    .position = 2,
});

const Registration morph_command({
    .name = "data morph",
    .summary = "Make each picture's strokes thin or thick, as a new attribute",
    .operands = {images_operand()},
    .flags = source_flags(),
    .examples = {"polyad data morph train-images-idx3-ubyte.gz --labels train-labels-idx1-ubyte.gz "
                 "--classes digits --out morphed"},
    .run = morph_set,
    .position = 3,
});

const Registration shapes_command({
    .name = "data shapes",
    .summary = "Draw a labelled set of shapes in three colours and two sizes",
    .flags = {folder_flag(),
              {"--count", "N", "how many pictures (default 12000)"},
              {"--size", "N", "their side in pixels (default 32)"}},
    .examples = {"polyad data shapes --out shapes"},
    .run = shapes_set,
    .position = 4,
});

}  // namespace
}  // namespace polyad::cli
