// polyad vae eval and embed
#include <algorithm>
#include <cmath>

#include "cli/files/output_kinds.hpp"
#include "cli/vae/inputs.hpp"
#include "cli/vae/options.hpp"
#include "cli/vae/reports.hpp"
#include "io/arrays/array_writer.hpp"
#include "io/labels/label_rows.hpp"
#include "plot/tsne.hpp"
#include "plot/vae_figures.hpp"
#include "polyad/csv_writer.hpp"
#include "polyad/text.hpp"
#include "vae/streams.hpp"

namespace polyad::cli {
namespace {

Json evaluate_model(const Arguments& arguments, Console& console) {
  EvaluationOptions options = evaluation_options(arguments, console);
  options.sampling = sampling_of(arguments);
  const JudgeOptions judging = judge_options(arguments, console);
  require(arguments.has("--test") || !arguments.has("--test-labels"), "--test-labels needs --test");
  const Vae model = open_model(arguments, console);
  const auto read = [&](std::string_view pictures, std::string_view labels) {
    LabelledImages set = read_for_model(model, pictures, labels, arguments, console);
    require(!set.labels.attributes.empty(), "the judges need labels for ", set.images.source,
            "; give them with ", labels);
    return set;
  };
  const LabelledImages real = read("IMAGES", "--labels");
  const auto test =
      arguments.has("--test") ? std::optional(read("--test", "--test-labels")) : std::nullopt;

  const Reference reference(names_of(model.attributes()), real, test, judging);
  const Evaluation evaluation = evaluate(model, reference, options);
  ScoreTable table(reference);
  table.add("samples of unseen combinations", evaluation.unseen);
  for (const CombinationScore& each : evaluation.each_unseen) {
    if (evaluation.each_unseen.size() > 1) table.add("  " + each.combination, each.samples);
    if (each.judges.pictures == 0) continue;
    table.add(join_text("    the judges, on ", grouped(each.judges.pictures), " real ones of it"),
              {each.judges.accuracy, std::nan("")});
  }
  table.add("samples of seen combinations", evaluation.seen);
  table.add("transfers into unseen combinations", evaluation.transfer);
  table.print(console);
  if (!evaluation.each_unseen.empty() && std::isnan(evaluation.unseen.spread)) {
    console.warn("spread needs real pictures of the unseen combinations, and there are none");
  }
  return evaluation_json(evaluation, reference);
}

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

void claim_codes(const std::string& path, const Vae& model) {
  Cells names = names_of(model.attributes());
  const auto accepts = [&](std::size_t row, const Cells& cells) {
    if (row == 0 && cells[0] == "file" && names[0] != "file") names.insert(names.begin(), "file");
    if (cells.size() <= names.size()) return false;
    const std::span codes = std::span(cells).subspan(names.size());
    if (row > 0) return are_numbers(codes);
    return std::equal(names.begin(), names.end(), cells.begin()) && are_numbered(codes, "z", 1);
  };
  const auto is_own = [&](std::string_view bytes) { return all_rows_fit(bytes, accepts); };
  // The codes of faces.npy may be in faces.csv, where labels are looked for.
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
        random_stream(arguments.seed(), Stream::split).permutation(images.count());
    rows.resize(most);
    given = take_labelled(given, rows);
  }

  const std::vector<Combination> labels = model.label(images, known);
  const Tensor codes = model.embed(images, labels);
  if (as_map) {
    draw_map(model, tsne(codes, arguments.seed(), console.progress()), labels).save_png(path);
  } else if (has_extension(path, ".npy")) {
    write_npy(path, codes);
  } else {
    write_codes(path, model, images, labels, codes);
  }
  console.print("Wrote ", path, " (pictures: ", grouped(images.count()), ")");
  return Json::object({{"out", path}, {"count", images.count()}, {"latent", codes.shape()[1]}});
}

const Registration eval_command({
    .name = "vae eval",
    .summary = "Score a model's pictures with classifiers trained on real ones",
    .operands = {model_operand(), {"IMAGES", "real pictures, with the held-out ones among them"}},
    .flags = all_of({model_input_flags(),
                     {{"--test", "IMAGES",
                       "real pictures to test the judges on (default a sixth of IMAGES)"},
                      {"--test-labels", "FILE", "their labels"},
                      sampling_flag()},
                     scoring_flags()}),
    .details = "Accuracy can be bought by drawing the same picture again and again, so read it "
               "beside spread: the samples' standard deviation at each pixel, as a share of the "
               "real pictures'.",
    .examples =
        {"polyad vae eval model.safetensors fashion/images.npy --labels fashion/labels.csv"},
    .run = evaluate_model,
    .position = 5,
});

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
