// Turning a table's columns into the attributes of a set of pictures.
#include <algorithm>
#include <cmath>

#include "io/labels/label_rows.hpp"
#include "io/labels/label_values.hpp"
#include "io/tables/column_names.hpp"
#include "io/text/cells.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

/// Why a column should not become an attribute unless the caller asks for it. Empty if it should.
std::string_view reason_to_leave_out(const Attribute& attribute) {
  const std::size_t values = attribute.values.size(), pictures = attribute.labels.size();
  if (values <= 1) return values == 0 ? "no values" : "one value only";
  if (values == pictures || (values > 10 && values * 2 > pictures))
    return "nearly every value differs";
  const auto has_fraction = [](const std::string& value) {
    const double number = parse_number(value, '.').value_or(0);
    return number != std::trunc(number);
  };
  if (values > 20 && std::ranges::any_of(attribute.values, has_fraction)) return "measurements";
  return values > 1000 ? "over 1000 values" : "";
}

/// Returns the columns other than that of the file names. If the table has no header, they are
/// named after the wanted attributes.
std::vector<std::size_t> name_columns(const CodedTable& table, const LabelRows& rows,
                                      const std::vector<std::string>& wanted,
                                      std::vector<std::string>& names) {
  std::vector<std::size_t> columns;
  for (std::size_t c = 0; c < names.size(); ++c) {
    if (c != rows.file_column) columns.push_back(c);
  }
  require(!columns.empty(), table.report.source, " has file names but no labels");
  if (table.report.has_names) return columns;
  if (columns.size() == 1) names[columns[0]] = "label";
  const auto is_new = [&](const std::string& name) {
    return !find_name(names, name) && !parse_number(name, '.');
  };
  if (wanted.size() == columns.size() && std::ranges::all_of(wanted, is_new)) {
    for (std::size_t i = 0; i < columns.size(); ++i) names[columns[i]] = wanted[i];
  }
  return columns;
}

}  // namespace

Labels labels_from(const CodedTable& table, const ImageSet& images, const LabelOptions& options) {
  const std::string& source = table.report.source;
  const LabelRows rows = match_rows(table, images, options.file_column);
  std::vector<std::string> names = names_in(table.report), left_out;
  std::vector<std::size_t> columns = name_columns(table, rows, options.attributes, names);
  if (!options.attributes.empty()) columns.clear();
  for (const std::string& wanted : options.attributes) {
    const std::size_t column = find_columns(names, {wanted}, source)[0];
    require(std::ranges::count(columns, column) == 0, "the attribute ", in_quotes(wanted),
            " is chosen twice");
    columns.push_back(column);
  }

  Labels labels{.notes = table.report.notes, .warnings = table.report.warnings};
  labels.warnings.insert(labels.warnings.end(), rows.warnings.begin(), rows.warnings.end());
  labels.notes.insert(labels.notes.end(), rows.notes.begin(), rows.notes.end());
  for (const std::size_t column : columns) {
    auto [attribute, doubts] =
        read_attribute(names[column], table.columns[column], rows.row_of, options.label_case);
    const std::string_view objection = reason_to_leave_out(attribute);
    // A single picture, as for a transfer, has one value in every column.
    const bool is_wanted = !options.attributes.empty() || images.count() == 1 ||
                           (columns.size() == 1 && attribute.values.size() <= 10);
    if (!objection.empty() &&
        (!is_wanted || (attribute.values.empty() && options.attributes.empty()))) {
      left_out.push_back(join_text(attribute.name, " (", objection, ')'));
      // Ids and measurements differ for nearly every picture. A column with fewer values may be an
      // attribute with many small classes, so leaving it out gets a warning.
      if (attribute.values.size() > 1 &&
          attribute.values.size() * 4 < attribute.labels.size() * 3 &&
          objection != "measurements") {
        labels.warnings.push_back(
            join_text("the column ", in_quotes(attribute.name), " is left out for its ",
                      attribute.values.size(),
                      " values; if it is an attribute, choose it with --attributes"));
      }
      continue;
    }
    labels.warnings.insert(labels.warnings.end(), doubts.begin(), doubts.end());
    if (const auto unlabelled = std::ranges::count(attribute.labels, -1); unlabelled > 0) {
      labels.notes.push_back(
          join_text("pictures without a value for ", in_quotes(attribute.name), ": ", unlabelled));
    }
    labels.attributes.push_back(std::move(attribute));
  }
  require(!labels.attributes.empty(), source,
          ": no column looks like an attribute: ", list_names(left_out),
          "; choose some with --attributes");
  if (!left_out.empty()) labels.notes.push_back("not attributes: " + list_names(left_out));
  return labels;
}

}  // namespace polyad
