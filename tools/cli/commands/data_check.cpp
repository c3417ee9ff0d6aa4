// polyad data check
#include <algorithm>

#include "cli/files/column_summary.hpp"
#include "cli/files/inputs.hpp"
#include "polyad/inputs.hpp"
#include "polyad/text.hpp"

namespace polyad::cli {
namespace {

constexpr std::size_t most_columns_shown = 100;

Json check_table(const Table& table, Console& console) {
  const TableReport& report = table.report();
  const std::vector<ColumnSummary> summaries = summarize_columns(table);
  Json result = to_json(table), statistics = Json::array();
  AlignedTable shown({"column", "missing", "mean", "deviation", "least", "greatest"});
  for (std::size_t c = 0; c < summaries.size(); ++c) {
    const auto& [missing, mean, deviation, least, greatest] = summaries[c];
    const std::string& name = table.names()[c];
    statistics.push_back(Json::object({{"name", name},
                                       {"missing", missing},
                                       {"mean", mean},
                                       {"deviation", deviation},
                                       {"least", least},
                                       {"greatest", greatest}}));
    if (c >= most_columns_shown) continue;
    shown.add_row({printable(name), grouped(missing), format_number(mean), format_number(deviation),
                   format_number(least), format_number(greatest)});
  }
  console.print(report.source, ": ", grouped(table.rows()), " rows, ", table.columns(), " of ",
                report.columns.size(), " columns used (", report.format, ")\n\n", shown);
  if (summaries.size() > most_columns_shown) console.print("... and more, which --json lists");
  if (std::ssize(report.columns) > table.columns() || !report.notes.empty()) console.print();
  for (const ColumnReport& column : report.columns) {
    if (!column.used) console.print("left out: ", printable(column.name), " (", column.reason, ')');
  }
  for (const std::string& note : report.notes) console.print("note: ", note);
  for (const std::string& warning : report.warnings) console.warn(warning);
  result["kind"] = "table";
  result["statistics"] = statistics;
  return result;
}

Json check_attribute(const Attribute& attribute, Console& console) {
  std::vector<std::int64_t> counts(attribute.values.size());
  for (const std::int32_t label : attribute.labels) {
    if (label >= 0) ++counts[label];
  }
  std::vector<std::string> shown;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    shown.push_back(join_text(attribute.values[i], " (", grouped(counts[i]), ')'));
  }
  console.print(printable(attribute.name), ": ", list_names(shown, 30));
  return Json::object({{"name", attribute.name},
                       {"values", attribute.values},
                       {"counts", counts},
                       {"unlabelled", std::ranges::count(attribute.labels, -1)}});
}

/// Pictures need no labels to be checked, so a fault in labels that nobody named is only a note.
Labels labels_to_check(const ImageSet& images, const Arguments& arguments) {
  const LabelOptions options = label_options(arguments);
  try {
    return read_labels(arguments.text("--labels"), images, options);
  } catch (const InputError& error) {
    if (arguments.has("--labels") || asks_for_labels(options)) throw;
    return {.notes = {error.what()}};
  }
}

Json check_pictures(const ImageSet& images, const Arguments& arguments, Console& console) {
  const Labels labels = labels_to_check(images, arguments);
  console.print(images.source, ": ", count_and_size(images, images.count()));
  Json attributes = Json::array();
  for (const Attribute& attribute : labels.attributes)
    attributes.push_back(check_attribute(attribute, console));
  std::vector<std::string> notes = images.notes;
  notes.insert(notes.end(), labels.notes.begin(), labels.notes.end());
  for (const std::string& note : notes) console.print("note: ", note);
  std::vector<std::string> warnings = images.warnings;
  warnings.insert(warnings.end(), labels.warnings.begin(), labels.warnings.end());
  for (const std::string& warning : warnings) console.warn(warning);
  return Json::object({{"kind", "pictures"},
                       {"source", images.source},
                       {"count", images.count()},
                       {"height", images.height()},
                       {"width", images.width()},
                       {"channels", images.channels()},
                       {"skipped", images.skipped},
                       {"attributes", attributes},
                       {"notes", notes},
                       {"warnings", warnings}});
}

Json check(const Arguments& arguments, Console& console) {
  const std::string path = arguments.text("INPUT"), name = display_name(path);
  const ImageOptions for_pictures = picture_options(arguments, console);
  const TableOptions for_table = table_options(arguments);
  if (is_folder(path)) return check_pictures(read_images(path, for_pictures), arguments, console);
  const Bytes file = read_file(path);  // Only once, since a pipe cannot be read again.
  const bool is_for_pictures = arguments.has("--labels") || arguments.has("--image-array");
  if (is_for_pictures || (!arguments.has("--array") && holds_pictures(file, name))) {
    return check_pictures(parse_images(file, for_pictures, name), arguments, console);
  }
  return check_table(parse_table(file, for_table, name), console);
}

std::vector<Flag> check_flags() {
  std::vector<Flag> flags = all_of({table_flags(), picture_flags()});
  for (const Flag& flag : label_flags()) {
    if (std::ranges::count(flags, flag.name, &Flag::name) == 0) flags.push_back(flag);
  }
  return flags;
}

const Registration check_command(
    {.name = "data check",
     .summary = "Show how a table or a set of pictures is read, without training",
     .operands = {{"INPUT", "a table, a folder of pictures, or an IDX, NPY or NPZ file"}},
     .flags = check_flags(),
     .details = "Reads the input as gmm fit or vae train would. For a table it lists the columns "
                "used and left out, with their ranges. For pictures it decodes every one, names "
                "those that are corrupt, and counts the labels.",
     .examples = {"polyad data check survey.csv",
                  "polyad data check photos/ --labels labels.csv --size 64"},
     .run = check});

}  // namespace
}  // namespace polyad::cli
