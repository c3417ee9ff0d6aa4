#include "cli/vae/inputs.hpp"

#include <algorithm>
#include <filesystem>

#include "cli/files/inputs.hpp"
#include "cli/files/output_kinds.hpp"
#include "polyad/inputs.hpp"
#include "polyad/text.hpp"

namespace polyad::cli {
namespace {

// The labels may have all of the model's attributes, perhaps without names, or only some of them.
Labels read_known_labels(const Vae& model, const std::string& path, const ImageSet& images,
                         const LabelOptions& options) {
  if (!options.attributes.empty()) return read_labels(path, images, options);
  const std::vector<std::string> names = attribute_names(model.attributes());
  try {
    LabelOptions all = options;
    all.attributes = names;
    return read_labels(path, images, all);
  } catch (const InputError&) {
    Labels labels = read_labels(path, images, options);
    std::erase_if(labels.attributes,
                  [&](const Attribute& found) { return !find_name(names, found.name); });
    if (labels.attributes.empty()) throw;
    return labels;
  }
}

// `vae embed` writes the labels that it inferred, and those must not pass for true ones.
void require_no_guesses(const std::string& path, const std::string& codes) {
  if (!holds_data(path)) return;
  const Mark mark = outputs().marks().find(path).value_or(Mark());
  require(!is_same_file(path, codes) && !(mark.command == "vae embed" && mark.is_intact), path,
          " is an output of 'polyad vae embed', whose labels may be guesses");
}

}  // namespace

Operand model_operand() { return {"MODEL", "a file that 'polyad vae train' wrote"}; }

Operand images_operand() {
  return {"IMAGES", "a folder of pictures, an IDX file, or a u8 NPY array"};
}

void claim_named_output(const std::string& path, const std::string& pictures) {
  outputs().claim(path, named_format(path));
  require(!has_extension(path, ".png") || !lies_within(path, pictures), "the output ", path,
          " would lie among the pictures of ", pictures, "; choose a place outside it");
}

bool lies_within(const std::string& path, const std::string& folder) {
  if (!is_folder(folder)) return false;
  const std::filesystem::path inner = resolved(path), outer = resolved(folder);
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

LabelledImages read_labelled(const std::string& pictures, const ImageOptions& reading,
                             const std::string& labels, const LabelOptions& labelling,
                             Console& console) {
  LabelledImages set{read_images(pictures, reading), {}};
  describe(set.images, console, reading.ranks);
  set.labels = read_labels(labels, set.images, labelling);
  describe(set.labels, console);
  return set;
}

Vae open_model(const Arguments& arguments, Console& console) {
  Vae model = load_vae(arguments.text("MODEL"));
  if (!model.finished()) {
    console.warn(arguments.text("MODEL"), " is a checkpoint at step ", model.step(), " of ",
                 model.steps(), "; finish it with 'polyad vae train ... --resume'");
  }
  return model;
}

std::vector<Flag> model_input_flags() { return all_of({label_flags(), picture_reading_flags()}); }

LabelledImages read_for_model(const Vae& model, std::string_view pictures, std::string_view labels,
                              const Arguments& arguments, Console& console,
                              const std::string& codes) {
  ImageOptions reading = picture_reading_options(arguments, console);
  const Shape shape = model.picture_shape();
  reading.height = shape[0];
  reading.width = shape[1];
  reading.channels = static_cast<int>(shape[2]);
  if (!arguments.has("--crop")) {
    reading.crop_height = model.options().crop_height;
    reading.crop_width = model.options().crop_width;
  }
  require(reading.channels != 4 || !arguments.has("--background"),
          "this model keeps transparency, so it takes no --background");
  read_as_recorded(model.options(), reading);
  reading.allow_full_range = !arguments.has("--white-level");
  LabelOptions labelling = label_options(arguments);
  labelling.model_attributes = model.attributes();
  // A second set of pictures may have a table, although the first is labelled by its names.
  if (labels != "--labels" && arguments.has(labels)) labelling.name_pattern.clear();
  LabelledImages set{read_images(arguments.text(pictures), reading), {}};
  describe(set.images, console);
  const bool asked = arguments.has(labels) || asks_for_labels(labelling);
  try {
    if (!arguments.has(labels) && labelling.name_pattern.empty())
      require_no_guesses(labels_beside(set.images.source), codes);
    set.labels = read_known_labels(model, arguments.text(labels), set.images, labelling);
    describe(set.labels, console);
  } catch (const InputError& error) {
    if (asked) throw;
    if (has_labels_nearby(set.images))
      console.note("  the labels nearby are not used: ", error.what());
  }
  return set;
}

void write_labels(const Vae& model, const Combination& values, CsvWriter& csv) {
  for (std::size_t attribute = 0; attribute < values.size(); ++attribute)
    csv.text(model.attributes()[attribute].values[values[attribute]]);
}

}  // namespace polyad::cli
