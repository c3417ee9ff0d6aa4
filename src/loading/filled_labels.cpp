#include "loading/filled_labels.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "io/labels/label_rows.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

using Rows = std::vector<std::int64_t>;

// These pictures' names, without their pixels.
ImageSet names_of(const ImageSet& images, const Rows& rows) {
  ImageSet part({std::ssize(rows), 0, 0, 0}, {});
  part.source = images.source;
  part.skipped = images.skipped;
  for (const std::int64_t row : rows) part.files.push_back(images.files[row]);
  return part;
}

// Gives these pictures the labels in the file. A value that `labels` lacks counts as no label.
void add_labels(const std::string& path, const ImageSet& images, const Rows& rows,
                const Ranks& ranks, Labels& labels) {
  const CodedTable table = parse_text_table(read_common_file(path, ranks), {}, display_name(path));
  const LabelRows matched = match_rows(table, names_of(images, rows), "file");
  labels.warnings.insert(labels.warnings.end(), matched.warnings.begin(), matched.warnings.end());
  std::vector<std::string> names;
  names.reserve(table.report.columns.size());
  for (const ColumnReport& column : table.report.columns) names.push_back(column.name);
  for (Attribute& attribute : labels.attributes) {
    if (const auto found = find_name(names, attribute.name)) {
      const CodedColumn& column = table.columns[*found];
      std::vector<std::int32_t> value_of;
      for (const std::string& cell : column.values) {
        const auto value = find_name(attribute.values, cell);
        value_of.push_back(value ? static_cast<std::int32_t>(*value) : -1);
      }
      for (std::size_t index = 0; index < rows.size(); ++index) {
        if (const std::int64_t row = matched.row_of[index]; row >= 0)
          attribute.labels[rows[index]] = value_of[column.codes[row]];
      }
      if (std::ranges::count(value_of, -1) == 0) continue;
    }
    labels.warnings.push_back(join_text(path, " does not give each picture a value of ",
                                        in_quotes(attribute.name), " that the real ones have"));
  }
  labels.notes.push_back(join_text("drawn pictures, labelled by ", path, ": ", rows.size()));
}

}  // namespace

bool is_filled_picture(std::string_view file) {
  const std::string_view name = file.substr(file.rfind('/') + 1);
  const std::size_t digits = name.find_first_not_of("0123456789");
  return digits > 0 && digits < name.size() && name[digits] == '_' &&
         name.substr(digits + 1).starts_with(filled_prefix);
}

Labels with_filled_labels(const ImageSet& images, const Ranks& ranks,
                          const std::function<Labels(const ImageSet&)>& read_own) {
  Rows own;
  std::map<std::string, Rows> filled;  // By the path of their labels.
  for (std::int64_t row = 0; row < std::ssize(images.files); ++row) {
    const std::string& file = images.files[row];
    const std::size_t slash = file.rfind('/');
    const std::string path =
        slash != std::string::npos && is_filled_picture(file)
            ? join_text(images.source, '/', file.substr(0, slash), "/labels.csv")
            : "";
    (filled.contains(path) || (!path.empty() && path_exists(path)) ? filled[path] : own)
        .push_back(row);
  }
  ranks.require_same("the number of drawn pictures with labels",
                     std::to_string(images.files.size() - own.size()));
  if (filled.empty() || own.empty()) return read_own(images);
  Labels labels = read_own(names_of(images, own));
  for (Attribute& attribute : labels.attributes) {
    std::vector<std::int32_t> all(images.count(), -1);
    for (std::size_t index = 0; index < own.size(); ++index)
      all[own[index]] = attribute.labels[index];
    attribute.labels = std::move(all);
  }
  for (const auto& [path, rows] : filled) add_labels(path, images, rows, ranks, labels);
  return labels;
}

}  // namespace polyad
