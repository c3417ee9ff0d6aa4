#include "cli/files/inputs.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "polyad/text.hpp"

namespace polyad::cli {
namespace {

/// The character that a flag gives, as itself or by its name. 0 without the flag.
char character(const Arguments& arguments, std::string_view flag,
               std::initializer_list<std::pair<const char*, char>> names) {
  if (!arguments.has(flag)) return 0;
  const std::string text = arguments.text(flag);
  if (text == "\\t") return '\t';
  return text.size() == 1 ? text[0] : arguments.choice(flag, '\0', names);
}

/// "64" is a square, and "178x218" a width and a height.
void read_size(const Arguments& arguments, std::string_view flag, std::int64_t& width,
               std::int64_t& height) {
  if (!arguments.has(flag)) return;
  const std::vector<std::string> parts = split_list(fold_name(arguments.text(flag)), 'x');
  const auto read = [](const std::string& text, std::int64_t& side) {
    const char* end = text.data() + text.size();
    return std::from_chars(text.data(), end, side).ptr == end && side > 0;
  };
  require(!parts.empty() && parts.size() <= 2 && read(parts.front(), width) &&
              read(parts.back(), height),
          flag, " needs pixels, such as 64 or 96x64 (width by height), not ",
          in_quotes(arguments.text(flag)));
}

/// Reads "age:18,35,60".
Bins read_bins(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  Bins bins{std::string(trim(text.substr(0, colon)))};
  bool is_valid = colon != std::string::npos && !bins.attribute.empty();
  for (const std::string& edge : split_list(text.substr(colon + 1))) {
    const char* end = edge.data() + edge.size();
    const auto [stop, error] = std::from_chars(edge.data(), end, bins.edges.emplace_back());
    is_valid = is_valid && stop == end && error == std::errc();
  }
  require(is_valid && !bins.edges.empty(),
          "--bins takes an attribute and the edges between its bins, such as age:18,35,60, not ",
          in_quotes(text));
  return bins;
}

std::string cache_folder() {
  for (const auto& [variable, below] :
       {std::pair{"POLYAD_CACHE", ""}, {"XDG_CACHE_HOME", "/polyad"}, {"HOME", "/.cache/polyad"}}) {
    const char* folder = std::getenv(variable);
    if (folder != nullptr && *folder != 0) return join_text(folder, below);
  }
  return "";
}

template <class Report>
void show_notes(const Report& report, Console& console) {
  for (const std::string& note : report.notes) console.note("  ", note);
  for (const std::string& warning : report.warnings) console.warn(warning);
}

}  // namespace

std::vector<Flag> table_format_flags() {
  return {
      {"--separator", "C", "a character, tab, spaces, or none for one column (default: detected)"},
      {"--decimal", "C", "the decimal mark, . or , (default: detected)"},
      {"--header", "yes|no", "whether the first row holds names (default: detected)"},
      {"--skip-lines", "N", "lines above the table (default: detected)"},
      {"--encoding", "NAME",
       "any that iconv knows, such as windows-1252 (default: UTF-8, or as a BOM says)"},
      {"--missing", "A,B", "further spellings of a missing value, such as -999"},
      {"--ignore-rows", "A,B", "leave out the rows that start with these cells, such as Total"},
      {"--keep-empty-rows", "", "keep empty rows among the data, as missing values"},
      {"--array", "NAME", "which array of an NPZ file holds the table"},
  };
}

TableFormat table_format(const Arguments& arguments) {
  TableFormat format;
  format.separator = character(arguments, "--separator",
                               {{"comma", ','},
                                {"semicolon", ';'},
                                {"tab", '\t'},
                                {"spaces", ' '},
                                {"space", ' '},
                                {"none", '\n'}});
  format.decimal = character(arguments, "--decimal", {{"point", '.'}, {"comma", ','}});
  if (arguments.has("--header")) format.header = arguments.choice("--header", "") == "yes";
  if (arguments.has("--skip-lines")) format.skip_lines = arguments.number("--skip-lines", 0, 0);
  format.encoding = arguments.text("--encoding");
  format.missing = arguments.list("--missing");
  format.ignore_rows = arguments.list("--ignore-rows");
  format.array = arguments.text("--array");
  format.keep_empty_rows = arguments.has("--keep-empty-rows");
  return format;
}

std::vector<Flag> table_flags() {
  return all_of(
      {{{"--columns", "A,B", "columns to use, by name or position (default: all measurements)"},
        {"--ignore", "A,B", "columns to leave out"}},
       table_format_flags()});
}

TableOptions table_options(const Arguments& arguments) {
  return {arguments.list("--columns"), arguments.list("--ignore"), table_format(arguments)};
}

void describe(const Table& table, Console& console, const Ranks& ranks) {
  const std::int64_t rows = ranks.sum(table.rows());
  const std::int64_t missing = ranks.sum(table.missing_cells());
  const TableReport& report = table.report();
  console.note("Read ", grouped(rows), rows == 1 ? " row" : " rows", " from ", report.source, " (",
               report.format, ")");
  console.note("  used: ", list_names(table.names()));
  std::vector<std::string> left_out;
  for (const ColumnReport& column : report.columns) {
    if (!column.used) left_out.push_back(join_text(column.name, " (", column.reason, ')'));
  }
  if (!left_out.empty()) console.note("  left out: ", list_names(left_out));
  if (missing > 0) console.note("  missing cells: ", grouped(missing));
  show_notes(report, console);
}

Json to_json(const Table& table, const Ranks& ranks) {
  const TableReport& report = table.report();
  Json left_out = Json::array();
  for (const ColumnReport& column : report.columns) {
    if (!column.used)
      left_out.push_back(Json::object({{"name", column.name}, {"reason", column.reason}}));
  }
  return Json::object({{"source", report.source},
                       {"format", report.format},
                       {"rows", ranks.sum(table.rows())},
                       {"columns", table.names()},
                       {"left_out", left_out},
                       {"missing_cells", ranks.sum(table.missing_cells())},
                       {"notes", report.notes},
                       {"warnings", report.warnings}});
}

std::vector<Flag> picture_shape_flags() {
  return {{"--size", "N", "scale the pictures to NxN, or to WxH (default: their own size)"},
          {"--channels", "1|3|4",
           "grey, colour, or colour with alpha (default: as the pictures need)"}};
}

std::vector<Flag> picture_reading_flags() {
  return {
      {"--crop", "N", "first cut out the central NxN, or WxH, pixels"},
      {"--background", "white|black|grey|ignore",
       "what shows through transparency (default: a VAE keeps it; otherwise white)"},
      {"--white-level", "N", "the stored value of white, such as 4095 (default: detected)"},
      {"--skip-corrupt", "", "leave out pictures that cannot be read"},
      {"--no-cache", "", "do not keep a folder's decoded pictures for the next run"},
      {"--image-array", "NAME", "which array of an NPZ file holds the pictures"},
  };
}

std::vector<Flag> picture_flags() {
  return all_of({picture_shape_flags(), picture_reading_flags()});
}

ImageOptions picture_reading_options(const Arguments& arguments, Console& console) {
  ImageOptions options;
  read_size(arguments, "--crop", options.crop_width, options.crop_height);
  options.background = arguments.choice("--background", Background::automatic,
                                        {{"white", Background::white},
                                         {"black", Background::black},
                                         {"grey", Background::grey},
                                         {"ignore", Background::ignore}});
  options.white_level = arguments.number("--white-level", 0, 1, 65535);
  options.skip_corrupt = arguments.has("--skip-corrupt");
  if (!arguments.has("--no-cache")) options.cache_folder = cache_folder();
  options.array = arguments.text("--image-array");
  options.progress = console.progress();
  return options;
}

ImageOptions picture_options(const Arguments& arguments, Console& console) {
  ImageOptions options = picture_reading_options(arguments, console);
  read_size(arguments, "--size", options.width, options.height);
  // Pictures are scaled only for a VAE, so a size that none takes is refused before the work.
  if (arguments.has("--size")) options.largest_side = largest_vae_side;
  options.channels = arguments.choice("--channels", 0, {{"1", 1}, {"3", 3}, {"4", 4}});
  options.keep_alpha = true;
  return options;
}

std::vector<Flag> label_flags() {
  return all_of(
      {{{"--labels", "FILE",
         "a table with a column per attribute (default: found nearby, or folder names)"},
        {"--name-pattern", "PATTERN",
         "take the labels from the files' names, as in '{age}_{gender}_*'"},
        {"--bins", "A:X,Y", "divide a numeric attribute at these edges, as in age:18,35,60",
         Use::repeatable},
        {"--attributes", "A,B", "attributes to use, or names for nameless ones (default: all)"},
        {"--file-column", "NAME", "the labels' column of file names, or none (default: detected)"},
        {"--label-case", "auto|keep|ignore",
         "whether Red and red are two values (default auto: unless one is a rare slip)"}},
       table_format_flags()});
}

LabelOptions label_options(const Arguments& arguments) {
  std::vector<Bins> bins;
  for (const std::string& text : arguments.texts("--bins")) bins.push_back(read_bins(text));
  return {.attributes = arguments.list("--attributes"),
          .file_column = arguments.text("--file-column"),
          .format = table_format(arguments),
          .label_case = arguments.choice("--label-case", LabelCase::automatic,
                                         {{"auto", LabelCase::automatic},
                                          {"keep", LabelCase::keep},
                                          {"ignore", LabelCase::ignore}}),
          .bins = bins,
          .name_pattern = arguments.text("--name-pattern")};
}

bool asks_for_labels(const LabelOptions& options) {
  return !options.attributes.empty() || !options.bins.empty() || !options.name_pattern.empty();
}

std::string count_and_size(const ImageSet& images, std::int64_t count) {
  const char* kind = images.channels() == 1   ? " grey"
                     : images.channels() == 3 ? " colour"
                                              : " RGBA";
  return join_text(grouped(count), kind, count == 1 ? " picture" : " pictures", " of ",
                   images.width(), 'x', images.height());
}

void describe(const ImageSet& images, Console& console, const Ranks& ranks) {
  console.note("Read ", count_and_size(images, ranks.sum(images.count())), " from ", images.source);
  show_notes(images, console);
}

void describe(const Labels& labels, Console& console) { show_notes(labels, console); }

}  // namespace polyad::cli
