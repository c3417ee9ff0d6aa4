// polyad vae embed
#include <algorithm>

#include "cli/files/output_kinds.hpp"
#include "cli/vae/inputs.hpp"
#include "experiments/vae/streams.hpp"
#include "plot/vae/figures.hpp"
#include "plot/vae/tsne.hpp"
#include "polyad/csv_writer.hpp"
#include "polyad/inputs.hpp"
#include "polyad/table.hpp"
#include "polyad/text.hpp"

namespace polyad::cli {
namespace {

// codes [pictures, latent]
void write_codes(const std::string& path, const Vae& model, const ImageSet& images,
                 const std::vector<Combination>& labels, const Tensor& codes) {
  const std::int64_t latent = codes.shape()[1];
  CsvWriter csv(path);
  if (!images.files.empty()) csv.text("file");
  for (const Attribute& attribute : model.attributes()) csv.text(attribute.name);
  for (std::int64_t column = 1; column <= latent; ++column) csv.text(join_text('z', column));
  csv.end_row();
  for (std::int64_t row = 0; row < images.count(); ++row) {
    if (!images.files.empty()) csv.text(images.files[row]);
    write_labels(model, labels[row], csv);
    for (const float value : codes.values<float>().subspan(row * latent, latent)) csv.number(value);
    csv.end_row();
  }
  csv.commit();
  outputs().mark(path);
}

// An earlier output has the model's attributes and then z1, z2 and so on, perhaps after "file".
void claim_codes(const std::string& path, const Vae& model) {
  Cells names = attribute_names(model.attributes());
  const auto accepts = [&](std::size_t row, const Cells& cells) {
    if (row == 0 && cells[0] == "file" && names[0] != "file") names.insert(names.begin(), "file");
    if (cells.size() <= names.size()) return false;
    const std::span codes = std::span(cells).subspan(names.size());
    if (row > 0) return are_numbers(codes);
    return std::equal(names.begin(), names.end(), cells.begin()) && are_numbered(codes, "z", 1);
  };
  const auto is_own = [&](std::string_view bytes) { return all_rows_fit(bytes, accepts); };
  // The codes of faces.npy may go to faces.csv. Labels are looked for there, so that file would
  // otherwise be protected as an input.
  if (!holds_data(path) || outputs().is_earlier_output(path, is_own))
    outputs().inputs().release(CommandInputs::found_labels);
  outputs().claim_marked(path, is_own);
}

// Codes may lie where labels are looked for only if they hide no real labels there.
void require_no_hidden_labels(const std::string& path, const ImageSet& images) {
  const std::string found = labels_beside(images.source);
  const auto is_nested = [](const std::string& file) { return file.find('/') != file.npos; };
  require(
      std::ranges::none_of(images.files, is_nested) && (found.empty() || is_same_file(found, path)),
      "the output ", path, " would from then on be found as the labels of ", images.source,
      ", and hide those that it has; choose another name");
}

Json embed(const Arguments& arguments, Console& console) {
  const std::string path = arguments.text("--out");
  const bool as_map = has_extension(path, ".png");
  require(as_map || has_extension(path, ".npy") || has_extension(path, ".csv"),
          "--out must end in .png, .npy or .csv, but is ", in_quotes(path));
  require(as_map || !arguments.has("--count"), "--count applies only to a map, which is a .png");
  const auto most = arguments.number<std::int64_t>("--count", 1500, 2, 5000);
  const Vae model = open_model(arguments, console);
  const bool would_label = outputs().inputs().would_label(path);
  if (has_extension(path, ".csv")) {
    claim_codes(path, model);
  } else {
    claim_named_output(path, arguments.text("IMAGES"));
  }
  LabelledImages given = read_for_model(model, "IMAGES", "--labels", arguments, console, path);
  const auto& [images, known] = given;
  if (would_label) require_no_hidden_labels(path, images);
  if (as_map && images.count() > most) {
    std::vector<std::int64_t> rows =
        experiment_rng(arguments.seed(), ExperimentStream::selection).permutation(images.count());
    rows.resize(most);
    given = take_labelled(given, rows);
  }

  const std::vector<Combination> labels = model.label(images, known);
  const Tensor codes = model.embed(images, labels);
  if (as_map) {
    const Rng rng = experiment_rng(arguments.seed(), ExperimentStream::map);
    draw_map(model, tsne(codes, rng, console.progress()), labels).save_png(path);
  } else if (has_extension(path, ".npy")) {
    write_npy(path, codes);
  } else {
    write_codes(path, model, images, labels, codes);
  }
  console.print("Wrote ", path, " (pictures: ", grouped(images.count()), ")");
  return Json::object({{"out", path}, {"count", images.count()}, {"latent", codes.shape()[1]}});
}

const Registration embed_command({
    .name = "vae embed",
    .summary = "Write the pictures' latent codes, or draw a t-SNE map of them",
    .operands = {model_operand(), images_operand()},
    .flags = all_of({{{"--out", "map.png|codes.npy|codes.csv", "what to write", Use::required},
                      {"--count", "N", "the most pictures on a map (default 1500)"}},
                     model_input_flags()}),
    .details = "Labels that are not given are inferred from the pictures.",
    .examples = {"polyad vae embed model.safetensors photos --out map.png"},
    .run = embed,
    .position = 6,
});

}  // namespace
}  // namespace polyad::cli
