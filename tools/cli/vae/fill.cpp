// polyad vae fill
#include <algorithm>
#include <vector>

#include "cli/files/picture_folder.hpp"
#include "cli/vae/inputs.hpp"
#include "cli/vae/patterns.hpp"
#include "cli/vae/training.hpp"
#include "cli/vae/trust.hpp"
#include "polyad/files.hpp"
#include "polyad/inputs.hpp"

namespace polyad::cli {
namespace {

constexpr std::int64_t most_pictures = 1000000;  // Each is a file.
constexpr std::int64_t pictures_at_a_time = 256;

// The combinations to draw, and how many pictures of each.
struct Plan {
  std::vector<CombinationReport> combinations;
  std::vector<std::int64_t> counts;
  std::int64_t total = 0;
  std::int64_t left_out = 0;  // The combinations below --min-trust.
};

Plan plan_from(const Vae& model, const Arguments& arguments) {
  const std::vector<CombinationReport> reports = model.combinations();
  const Combination pattern = pattern_flag(model, arguments, "--set");
  const auto up_to = arguments.number<std::int64_t>("--up-to", 0, 1, most_pictures);
  const std::int64_t each =
      arguments.number("--count", up_to > 0 ? up_to : model.typical_pictures(), 1, most_pictures);
  const double least_trust = arguments.number("--min-trust", 0.0, 0, 1);
  Plan plan;
  for (const CombinationReport& report : reports) {
    const std::int64_t count = report.pictures == 0 ? each : up_to - report.pictures;
    if (count <= 0 || !allows(pattern, report.values)) continue;
    if (least_trust > 0 && !(report.trust >= least_trust)) {
      ++plan.left_out;
      continue;
    }
    plan.combinations.push_back(report);
    plan.counts.push_back(count);
    plan.total += count;
  }
  require(plan.total <= most_pictures, "that would be ", grouped(plan.total), " pictures of ",
          grouped(std::ssize(plan.counts)), " combinations, and a run writes at most ",
          grouped(most_pictures), "; lower --count or --up-to, or choose fewer with --set");
  return plan;
}

// Runs that draw other pictures get another tag, so that their files never have the same names.
std::string tag_of(const Vae& model, const Plan& plan, std::uint64_t seed) {
  std::uint32_t sum = checksum(std::to_string(seed));
  for (const auto& [key, text] : model.metadata()) sum = checksum(text, sum);
  for (std::size_t index = 0; index < plan.counts.size(); ++index) {
    const Combination& values = plan.combinations[index].values;
    sum = checksum(join_text(model.describe(values), ':', plan.counts[index]), sum);
  }
  std::string tag(filled_prefix);
  for (int shift = 28; shift >= 0; shift -= 4) tag += "0123456789abcdef"[sum >> shift & 15];
  return tag;
}

void write_pictures(const Vae& model, const Plan& plan, std::uint64_t seed,
                    const PictureFolder& folder, Console& console) {
  FolderPictures pictures{.stems = std::vector(plan.total, tag_of(model, plan, seed))};
  for (std::size_t index = 0; index < plan.counts.size(); ++index) {
    const CombinationReport& report = plan.combinations[index];
    pictures.labels.insert(pictures.labels.end(), plan.counts[index], report.values);
    pictures.trust.insert(pictures.trust.end(), plan.counts[index], report.trust);
  }
  Rng rng = vae_sampling_rng(seed);
  pictures.draw_from = [&](std::int64_t first) {
    const Combination& values = pictures.labels[first];
    std::int64_t count = 1;
    while (count < std::min(pictures_at_a_time, plan.total - first) &&
           pictures.labels[first + count] == values)
      ++count;
    return model.sample(values, count, rng);
  };
  folder.write(model, pictures, console);
}

Json show(const Vae& model, const Plan& plan, Console& console) {
  Json entries = Json::array();
  AlignedTable table({"combination", "in training", "drawn", "trust"});
  for (std::size_t index = 0; index < plan.counts.size(); ++index) {
    const CombinationReport& report = plan.combinations[index];
    const std::string name = model.describe(report.values);
    entries.push_back(Json::object({{"combination", name},
                                    {"pictures", report.pictures},
                                    {"count", plan.counts[index]},
                                    {"trust", report.trust}}));
    if (index >= most_listed_combinations) continue;
    table.add_row({printable(name), grouped(report.pictures), grouped(plan.counts[index]),
                   trust_text(report.trust)});
  }
  if (plan.counts.size() > most_listed_combinations) {
    const auto more = static_cast<std::int64_t>(plan.counts.size() - most_listed_combinations);
    table.add_row({join_text("and ", grouped(more), " more"), "", "", ""});
  }
  if (plan.total > 0) console.print(table);
  return entries;
}

// Drawn pictures are as the model sees them, so reading them like the real ones could change them.
void warn_of_preparation(const VaeOptions& options, Console& console) {
  if (options.crop_height > 0)
    console.warn("these pictures are already cropped, so --crop must not be applied to them");
  if (options.white_level > 0 && options.white_level < 255) {
    console.warn("white is 255 in these pictures, but ", options.white_level,
                 " in the real ones; scale those before training on both");
  }
}

Json fill(const Arguments& arguments, Console& console) {
  const std::string path = arguments.text("--out");
  require(path.ends_with('/') || is_folder(path), "--out must be a folder, such as ",
          "photos/filled/ with its last slash, but is ", in_quotes(path));
  const PictureFolder folder(path, FolderList::labels_and_trust);
  const Vae model = open_model(arguments, console);
  const Plan plan = plan_from(model, arguments);
  Json result = Json::object({{"out", path}, {"count", plan.total}, {"left_out", plan.left_out}});
  if (plan.left_out > 0)
    console.note("Combinations left out by --min-trust: ", grouped(plan.left_out));
  if (plan.total > 0) write_pictures(model, plan, arguments.seed(), folder, console);
  result["combinations"] = show(model, plan, console);
  report_trust(model, plan.combinations, result, console);
  if (plan.total == 0) {
    console.print("Wrote nothing: ",
                  plan.left_out > 0 ? "no combination to fill has enough trust"
                  : arguments.has("--up-to")
                      ? "each combination has that many pictures already"
                      : "no combination is missing. --up-to N tops up rare ones");
    return result;
  }
  if (!result.at("low_trust").items().empty())
    console.note("  --min-trust ", low_trust, " leaves out the combinations of low trust");
  warn_of_preparation(model.options(), console);
  console.print("Wrote ", grouped(plan.total), plan.total == 1 ? " picture" : " pictures",
                " and labels.csv to ", path);
  console.note("To train on them too, keep this folder inside the folder of the real pictures");
  return result;
}

const Registration fill_command({
    .name = "vae fill",
    .summary = "Draw the missing combinations, to add to the training set",
    .operands = {model_operand()},
    .flags = {{"--out", "FOLDER/", "a folder of its own, for the PNG files and labels.csv",
               Use::required},
              {"--count", "N",
               "pictures of each missing combination (default --up-to, or as many as are usual)"},
              {"--up-to", "N", "also top up each seen combination to N pictures"},
              {"--set", "A=X,B=Y", "only the combinations with these values", Use::repeatable},
              {"--min-trust", "T", "leave out those of lower or unknown trust (default 0)"}},
    .details = "labels.csv gives each picture's file, labels and trust. Put the folder within that "
               "of the training pictures, and 'vae train' reads both, each with its own labels.",
    .examples = {"polyad vae fill model.safetensors --count 200 --out photos/filled/",
                 "polyad vae fill model.safetensors --up-to 50 --min-trust 0.4 --out filled/"},
    .run = fill,
    .position = 3,
});

}  // namespace
}  // namespace polyad::cli
