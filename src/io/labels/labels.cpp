// Turning a table's columns into the attributes of a set of pictures.
#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "io/labels/bins.hpp"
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

/// Whether this is the column in which `polyad vae fill` rates its pictures. A user's own classes
/// of that name are words or whole numbers.
bool holds_trust(const std::string& name, const CodedColumn& column) {
  return (name == "trust" || name == "drawn_trust") &&
         std::ranges::all_of(column.values, [](const std::string& cell) {
           return cell.empty() || cell.starts_with("0.") || cell.starts_with("1.0");
         });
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

/// The bins that the caller gives, by their columns, which must be among `columns`.
std::map<std::size_t, std::vector<Bin>> given_bins(const std::vector<Bins>& all,
                                                   const std::vector<std::string>& names,
                                                   const std::vector<std::size_t>& columns,
                                                   const std::string& source) {
  std::map<std::size_t, std::vector<Bin>> found;
  for (const Bins& bins : all) {
    const std::size_t column = find_columns(names, {bins.attribute}, source)[0];
    require(std::ranges::count(columns, column) > 0, "--bins names ", in_quotes(bins.attribute),
            ", which is not among the attributes to use");
    require(found.emplace(column, bins_between(bins)).second, "--bins names ",
            in_quotes(bins.attribute), " twice; give all its edges at once, as in age:18,35,60");
  }
  return found;
}

/// The flag that would put an attribute into bins, unless its numbers only identify something.
std::string bins_to_suggest(const Attribute& attribute) {
  static const std::vector<std::string> names{"id", "index", "idx", "label", "class", "column_1"};
  const bool identifies = is_one_of(attribute.name, names) || attribute.name.ends_with("_id");
  return identifies ? "" : suggested_bins(attribute);
}

/// Notes the pictures without a value, and warns if the attribute seems to need bins.
void review(const Attribute& attribute, bool is_of_model, Labels& labels) {
  const std::string name = in_quotes(attribute.name);
  if (const auto unlabelled = std::ranges::count(attribute.labels, -1); unlabelled > 0)
    labels.notes.push_back(join_text("pictures without a value for ", name, ": ", unlabelled));
  if (is_of_model) return;
  if (mixes_numbers_and_bins(attribute)) {
    labels.warnings.push_back(
        name + " has both numbers and the names of bins; give the --bins that made those names");
  } else if (const std::string flag = bins_to_suggest(attribute); !flag.empty()) {
    labels.warnings.push_back(join_text("each of the ", attribute.values.size(), " numbers of ",
                                        name, " is a value of its own; if they measure something, ",
                                        "group them, as with ", flag));
  }
}

}  // namespace

Labels labels_from(const CodedTable& table, const ImageSet& images, const LabelOptions& options) {
  return labels_of_rows(table, match_rows(table, images, options.file_column), options);
}

Labels labels_of_rows(const CodedTable& table, const LabelRows& rows, const LabelOptions& options) {
  const std::string& source = table.report.source;
  std::vector<std::string> names = names_in(table.report), left_out;
  std::vector<std::size_t> columns = name_columns(table, rows, options.attributes, names);
  if (!options.attributes.empty()) columns.clear();
  for (const std::string& wanted : options.attributes) {
    const std::size_t column = find_columns(names, {wanted}, source)[0];
    require(std::ranges::count(columns, column) == 0, "the attribute ", in_quotes(wanted),
            " is chosen twice");
    columns.push_back(column);
  }
  std::map<std::size_t, std::vector<Bin>> bins = given_bins(options.bins, names, columns, source);
  const std::vector<std::string> of_model = attribute_names(options.model_attributes);

  Labels labels{.notes = table.report.notes, .warnings = table.report.warnings};
  labels.warnings.insert(labels.warnings.end(), rows.warnings.begin(), rows.warnings.end());
  labels.notes.insert(labels.notes.end(), rows.notes.begin(), rows.notes.end());
  std::string advice;
  for (const std::size_t column : columns) {
    const std::string& name = names[column];
    const std::optional<std::size_t> known = find_name(of_model, name);
    std::vector<Bin>& its_bins = bins[column];
    if (known && its_bins.empty()) its_bins = bins_named(options.model_attributes[*known].values);
    auto [attribute, notes, doubts] =
        its_bins.empty()
            ? read_attribute(name, table.columns[column], rows.row_of, options.label_case)
            : read_binned(name, table.columns[column], rows.row_of, its_bins, source);
    require(its_bins.empty() || known || !attribute.values.empty(), source, ": the column ",
            in_quotes(name), " has no numbers to put into bins");
    const std::string_view objection =
        holds_trust(name, table.columns[column]) ? "measurements" : reason_to_leave_out(attribute);
    // A single picture, as for a transfer, has one value in every column.
    const bool is_wanted = !options.attributes.empty() || rows.row_of.size() == 1 ||
                           !its_bins.empty() ||
                           (columns.size() == 1 && attribute.values.size() <= 10);
    if (!objection.empty() &&
        (!is_wanted || (attribute.values.empty() && options.attributes.empty()))) {
      left_out.push_back(join_text(name, " (", objection, ')'));
      const std::string flag = of_model.empty() ? bins_to_suggest(attribute) : "";
      if (!flag.empty() && advice.empty()) advice = "; numbers can go into bins, as with " + flag;
      // Ids and measurements differ for nearly every picture. A column with fewer values may be an
      // attribute with many small classes, so leaving it out gets a warning.
      if (attribute.values.size() > 1 &&
          attribute.values.size() * 4 < attribute.labels.size() * 3 &&
          objection != "measurements") {
        labels.warnings.push_back(join_text(
            "the column ", in_quotes(name), " is left out for its ", attribute.values.size(),
            " values; if it is an attribute, choose it with --attributes",
            flag.empty() ? "" : ", or group its numbers, as with ", flag));
      }
      continue;
    }
    if (!its_bins.empty() && !known && attribute.values.size() == 1) {
      doubts.push_back(join_text("every picture has ", in_quotes(name), " in the bin ",
                                 attribute.values[0], "; --bins takes the edges between the bins"));
    }
    labels.notes.insert(labels.notes.end(), notes.begin(), notes.end());
    labels.warnings.insert(labels.warnings.end(), doubts.begin(), doubts.end());
    review(attribute, known.has_value(), labels);
    labels.attributes.push_back(std::move(attribute));
  }
  require(!labels.attributes.empty(), source,
          ": no column looks like an attribute: ", list_names(left_out),
          "; choose some with --attributes", advice);
  if (!left_out.empty()) labels.notes.push_back("not attributes: " + list_names(left_out) + advice);
  return labels;
}

}  // namespace polyad
