#include <algorithm>
#include <cmath>
#include <map>

#include "core/fail.hpp"
#include "io/cells.hpp"
#include "io/names.hpp"
#include "io/pictures/label_rows.hpp"

namespace polyad {
namespace {

/// Spellings with one key are one value: "Red", "red " and "red.", or "12" and "12.0".
struct ValueKey {
  bool is_word = false;
  double number = 0;
  std::string text;

  explicit ValueKey(std::string_view spelling) : text(fold_name(spelling)) {
    if (text.size() > 2 && text.ends_with('.')) text.pop_back();
    const bool is_real = text.find_first_of(".+") != std::string::npos;
    const bool is_plain = text.find_first_not_of("0123456789.e+-") == std::string::npos;
    const double value = is_plain ? parse_number(text, '.').value_or(NAN) : NAN;
    is_word = !std::isfinite(value);
    number = is_word ? 0 : value;
    // Only a whole number has other spellings. "1.10" and "1.1" may well be two versions.
    if (!is_word && is_real && number == std::trunc(number)) text = exact_text(number);
  }

  bool operator<(const ValueKey& other) const {
    if (is_word != other.is_word) return other.is_word;
    return number != other.number ? number < other.number : natural_less(text, other.text);
  }
};

Attribute attribute_of(const CodedColumn& column, const LabelRows& rows,
                       const TableFormat& format) {
  std::vector<std::int64_t> uses(column.values.size());
  for (const std::int64_t row : rows.row_of) {
    if (row >= 0) ++uses[column.codes[row]];
  }
  std::map<ValueKey, std::vector<std::size_t>> spellings;
  for (std::size_t code = 0; code < uses.size(); ++code) {
    const std::string& cell = column.values[code];
    if (uses[code] > 0 && !means_no_label(cell) && !is_one_of(cell, format.missing)) {
      spellings[ValueKey(cell)].push_back(code);
    }
  }
  Attribute attribute;
  std::vector<std::int32_t> index_of(uses.size(), -1);
  for (const auto& [key, codes] : spellings) {
    for (const std::size_t code : codes)
      index_of[code] = static_cast<std::int32_t>(attribute.values.size());
    const std::size_t commonest =
        std::ranges::max(codes, {}, [&](std::size_t code) { return uses[code]; });
    attribute.values.push_back(key.is_word ? column.values[commonest] : key.text);
  }
  attribute.labels.reserve(rows.row_of.size());
  for (const std::int64_t row : rows.row_of)
    attribute.labels.push_back(row < 0 ? -1 : index_of[column.codes[row]]);
  return attribute;
}

/// Why a column is no attribute unless it is asked for, or "".
std::string_view objection_to(const Attribute& attribute) {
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

/// A rare value that is nearly a common one is probably a typing mistake.
void note_doubts(const Attribute& attribute, std::vector<std::string>& notes) {
  std::vector<std::int64_t> counts(attribute.values.size());
  for (const std::int32_t label : attribute.labels) {
    if (label >= 0) ++counts[label];
  }
  if (const auto unlabelled = std::ranges::count(attribute.labels, -1); unlabelled > 0) {
    notes.push_back(
        join_text("pictures without a value for ", in_quotes(attribute.name), ": ", unlabelled));
  }
  for (std::size_t rare = 0; rare < counts.size() && counts.size() <= 200; ++rare) {
    if (counts[rare] > 3 || attribute.values[rare].size() < 3 ||
        !ValueKey(attribute.values[rare]).is_word)
      continue;
    std::vector<std::string> common;
    for (std::size_t other = 0; other < counts.size(); ++other) {
      if (counts[other] >= 5 * counts[rare]) common.push_back(attribute.values[other]);
    }
    if (const std::string meant = nearest_name(common, attribute.values[rare]); !meant.empty()) {
      notes.push_back(join_text("the rare value ", in_quotes(attribute.values[rare]), " of ",
                                in_quotes(attribute.name), " may be a slip for ",
                                in_quotes(meant)));
    }
  }
}

/// The columns other than the file names. In a file without names, they take the caller's.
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
    const std::size_t column = find_column(names, wanted, source);
    require(std::ranges::count(columns, column) == 0, "the attribute ", in_quotes(wanted),
            " is chosen twice");
    columns.push_back(column);
  }

  Labels labels{.notes = table.report.notes};
  labels.notes.insert(labels.notes.end(), rows.notes.begin(), rows.notes.end());
  for (const std::size_t column : columns) {
    Attribute attribute = attribute_of(table.columns[column], rows, options.format);
    attribute.name = names[column];
    const std::string_view objection = objection_to(attribute);
    // A single picture, as for a transfer, has one value in every column.
    const bool is_wanted = !options.attributes.empty() || images.count() == 1 ||
                           (columns.size() == 1 && attribute.values.size() <= 10);
    if (!objection.empty() &&
        (!is_wanted || (attribute.values.empty() && options.attributes.empty()))) {
      left_out.push_back(join_text(attribute.name, " (", objection, ')'));
      continue;
    }
    note_doubts(attribute, labels.notes);
    labels.attributes.push_back(std::move(attribute));
  }
  require(!labels.attributes.empty(), source,
          ": no column looks like an attribute: ", list_names(left_out),
          "; choose some with --attributes");
  if (!left_out.empty()) labels.notes.push_back("not attributes: " + list_names(left_out));
  return labels;
}

}  // namespace polyad
