// polyad data tint, morph and shapes
#include "inputs.hpp"
#include "io/array_writer.hpp"
#include "io/csv_writer.hpp"
#include "vae/datasets.hpp"
#include "vae/settings.hpp"
#include "vae_inputs.hpp"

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

class SetOutput {
 public:
  SetOutput(const Arguments& arguments, std::initializer_list<std::string_view> inputs)
      : images_(arguments.text("--out") + "/images.npy"),
        labels_(arguments.text("--out") + "/labels.csv") {
    require(!arguments.text("--out").empty(), "--out is empty");
    require_output(arguments, images_, inputs);
    require_output(arguments, labels_, inputs);
    require(!holds_data(labels_) || holds_data(images_), labels_,
            " belongs to other pictures, and would be lost; choose another --out");
  }

  Json write(const LabelledImages& set, Console& console) const {
    const std::vector<Attribute>& attributes = set.labels.attributes;
    CsvWriter csv(labels_);
    for (const Attribute& attribute : attributes) csv.text(attribute.name);
    csv.end_row();
    for (std::int64_t row = 0; row < set.images.count(); ++row) {
      for (const Attribute& attribute : attributes) {
        csv.text(attribute.labels[row] < 0 ? "" : attribute.values[attribute.labels[row]]);
      }
      csv.end_row();
    }
    write_npy(images_, set.images.shape(), set.images.pixels());
    csv.commit();

    console.print("Wrote ", grouped(set.images.count()), " pictures to ", images_,
                  ", and their labels to ", labels_);
    for (const Attribute& attribute : attributes)
      console.print("  ", attribute.name, ": ", joined(attribute.values));
    return Json::object({{"images", images_},
                         {"labels", labels_},
                         {"count", set.images.count()},
                         {"attributes", attributes_json(attributes)}});
  }

 private:
  std::string images_, labels_;
};

LabelledImages read_source(const Arguments& arguments, Console& console) {
  const std::string classes = arguments.choice("--classes", "");
  LabelledImages set = read_labelled(arguments.text("IMAGES"), picture_options(arguments, console),
                                     arguments.text("--labels"), label_options(arguments), console);
  if (classes == "digits") set.labels.attributes.at(0).name = "digit";
  if (classes == "fashion") name_fashion_classes(set.labels.attributes.at(0));
  return set;
}

Json tint_set(const Arguments& arguments, Console& console) {
  const SetOutput output(arguments, {"IMAGES", "--labels"});
  TintOptions options;
  if (arguments.has("--colours")) options.colours = arguments.list("--colours");
  options.seed = arguments.seed();
  LabelledImages set = tint(read_source(arguments, console), options);
  if (arguments.has("--mix-up")) mix_up(set.labels);
  return output.write(set, console);
}

Json morph_set(const Arguments& arguments, Console& console) {
  const SetOutput output(arguments, {"IMAGES", "--labels"});
  return output.write(morph(read_source(arguments, console), arguments.seed(), console.progress()),
                      console);
}

Json shapes_set(const Arguments& arguments, Console& console) {
  const SetOutput output(arguments, {});
  ShapesOptions options;
  options.count = arguments.number("--count", options.count, 1, 10000000);
  options.size = arguments.number("--size", options.size, 8, 1024);
  options.seed = arguments.seed();
  return output.write(draw_shapes(options), console);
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
