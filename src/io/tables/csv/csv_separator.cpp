// Guesses a table's separator, by trying each on the first rows.
#include <algorithm>

#include "io/tables/csv/csv_layout.hpp"
#include "io/text/cells.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

/// High if the rows come out equally wide, and higher if their cells are numbers. 0 if the
/// separator hardly occurs.
double score_separator(const std::vector<Record>& sample, char separator) {
  const std::size_t width = usual_width(sample);
  if (width < 2) return 0;
  double rows = 0, numbers = 0;
  for (const Record& record : sample) {
    if (record.cells.size() != width) continue;
    ++rows;
    for (const Cell& cell : record.cells) {
      if (means_missing(cell.text) || could_be_number(cell.text)) ++numbers;
    }
  }
  const double evenness = rows / static_cast<double>(sample.size());
  const double numeric_fraction = numbers / (rows * static_cast<double>(width));
  if (separator != blank_runs && separator != wide_gaps) return evenness + numeric_fraction / 2;
  // Blanks occur in any text, so they need stronger evidence. The header may be one name short, if
  // the first column names the rows.
  const bool is_headed = sample[0].cells.size() + (width > 2 ? 1 : 0) >= width;
  const bool is_convincing = numeric_fraction > 0.6 || (is_headed && evenness > 0.6);
  return is_convincing ? evenness + numeric_fraction / 2 - 0.05 : 0;
}

/// Whether "3,6" and "12 500" are single numbers, although `separator` splits them neatly.
bool is_one_column(const Document& document, std::size_t offset, char separator,
                   const TableFormat& format) {
  const std::vector<Record> lines = sample_records(document, no_separator, offset);
  const auto is_number = [](const Record& line) { return could_be_number(line.cells[0].text); };
  const auto is_split = [&](const Record& line) {
    return !line.cells[0].quoted && line.cells[0].text.find(separator) != std::string_view::npos;
  };
  const auto body = std::ranges::find_if(lines, is_number);
  const bool all_are_values = std::all_of(body, lines.end(), [&](const Record& line) {
    return is_number(line) || means_missing(line.cells[0].text);
  });
  if (body == lines.end() || !all_are_values) return false;
  if (format.decimal == separator) return true;
  if (body == lines.begin() || format.header == false || is_split(body[-1])) return false;
  if (!std::all_of(body, lines.end(), is_split)) return true;
  reject(document.place(body->start), ": ", in_quotes(body->cells[0].text),
         " under a single name could be one number or two; use --separator none for one, or ",
         "--header no for two");
}

}  // namespace

char guess_separator(const Document& document, std::size_t offset, const TableFormat& format) {
  char best = no_separator;
  double best_score = 0;
  for (const char candidate : {'\t', ';', ',', '|', blank_runs, wide_gaps}) {
    const double score = score_separator(sample_records(document, candidate, offset), candidate);
    if (score > best_score + 1e-9) {
      best = candidate;
      best_score = score;
    }
  }
  const bool occurs_in_numbers = best == ',' || best == blank_runs;
  return occurs_in_numbers && is_one_column(document, offset, best, format) ? no_separator : best;
}

}  // namespace polyad
