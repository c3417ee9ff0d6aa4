// Finds the header and the first row of data. The lower half of the sample shows which columns hold
// numbers. The header is then the best row of names above the first row that fits that pattern.
#include <algorithm>
#include <set>
#include <span>

#include "io/files/file_kind.hpp"
#include "io/tables/csv/csv_layout.hpp"
#include "io/text/cells.hpp"
#include "io/text/unicode.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

/// How many of some cells are numbers, and how many are words. Missing values count as neither.
struct Tally {
  std::size_t numbers = 0, words = 0;
};

class HeadingFinder {
 public:
  HeadingFinder(const Document& document, const std::vector<Record>& rows,
                const TableFormat& format, CsvLayout& layout)
      : document_(document),
        rows_(rows),
        format_(format),
        layout_(layout),
        usual_width_(usual_width(rows)) {
    for (const Record& row : rows) {
      if (row.cells.size() == usual_width_) width_ = std::max(width_, row.filled_width());
    }
    std::vector<Tally> columns(width_);
    for (std::size_t i = rows.size() / 2; i < rows.size(); ++i) {
      if (rows[i].cells.size() < width_) continue;
      for (std::size_t c = 0; c < width_; ++c) count(rows[i].cells[c], columns[c]);
    }
    for (const auto& [numbers, words] : columns) {
      is_numeric_.push_back(numbers > 0 && numbers >= words);
      has_numbers_ = has_numbers_ || is_numeric_.back();
    }
  }

  void find(const ModelColumns& expected) {
    std::optional<std::size_t> header = named_row(expected.names);
    if (!header) header = header_row();
    if (header) {
      take_header(*header);
    } else {
      go_without_header();
    }
    for (std::size_t c = 0; c < std::min(width_, layout_.columns.size()); ++c)
      layout_.columns[c].is_numeric = is_numeric_[c];
    layout_.starts_whole = std::ranges::none_of(rows_, [&](const Record& row) {
      return row.start >= layout_.body_start &&
             row.cells[0].text.find_first_of(".,") != std::string_view::npos;
    });
  }

 private:
  void count(const Cell& cell, Tally& tally) const {
    if (means_missing(cell.text) || is_one_of(cell.text, format_.missing)) return;
    ++(is_quantity(cell.text) ? tally.numbers : tally.words);
  }

  /// Counts the row's cells in the numeric columns. A header may lack a name for the first column,
  /// so a row that is one cell short is aligned to the right.
  Tally tally(const Record& row) const {
    const std::size_t shift = row.cells.size() + 1 == width_ ? 1 : 0;
    Tally result;
    for (std::size_t c = shift; c < std::min(width_, row.cells.size() + shift); ++c) {
      if (is_numeric_[c]) count(row.cells[c - shift], result);
    }
    return result;
  }

  bool is_wide_enough(const Record& row) const { return row.cells.size() >= width_; }

  /// Votes on whether a cell is data, and not its column's name. 1 if its text occurs again below.
  /// -1 if it does not, although the column has few values or holds pictures' names. Otherwise 0.
  int vote_as_label(std::size_t index, std::size_t column) const {
    const std::string_view text = rows_[index].cells[column].text;
    std::set<std::string_view> values;
    std::size_t count = 0;
    for (const Record& row : std::span(rows_).subspan(index + 1)) {
      if (column >= row.cells.size() || (has_numbers_ && tally(row).numbers == 0)) continue;
      values.insert(row.cells[column].text);
      ++count;
    }
    if (text.empty() || count == 0) return 0;
    if (values.contains(text)) return 1;
    return 4 * values.size() <= count || has_picture_extension(*values.begin()) ? -1 : 0;
  }

  /// Whether a row of text is data: a cell is a picture's name, or most cells vote for that. One
  /// cell does not decide, because a column may be named after one of its values, such as
  /// "glasses".
  bool looks_like_labels(std::size_t index) const {
    const std::vector<Cell>& cells = rows_[index].cells;
    int votes = 0;
    for (std::size_t c = 0; c < cells.size() && is_wide_enough(rows_[index]); ++c) {
      if (has_numbers_ && (c >= width_ || is_numeric_[c])) continue;
      if (has_picture_extension(cells[c].text)) return true;
      votes += vote_as_label(index, c);
    }
    return votes > 0;
  }

  /// The first row that is clearly data, or the number of rows if there is none.
  std::size_t first_data_row() const {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const Record& row = rows_[i];
      if (format_.skip_lines && i > 0) return i;
      if (!is_wide_enough(row)) continue;
      const auto [numbers, words] = tally(row);
      const bool is_full = row.filled_cells() * 2 > width_;
      const auto is_number = [](const Cell& cell) { return could_be_number(cell.text); };
      if (numbers > 0 && (is_full || words == 0)) return i;
      if (std::ranges::all_of(row.cells, is_number)) return i;
      if ((is_full || !has_numbers_) && looks_like_labels(i)) return i;
    }
    return rows_.size();
  }

  /// Good names are many, distinct, and neither numbers nor units.
  std::size_t name_score(const Record& row) const {
    if (row.filled_width() > usual_width_) return 1;
    std::set<std::string_view> names;
    for (const Cell& cell : row.cells) {
      const bool is_corner = &cell == row.cells.data() && cell.text.empty();
      if (is_corner ||
          (!cell.text.empty() && !is_digit(cell.text[0]) && !looks_like_unit(cell.text)) ||
          (cell.quoted && &row == rows_.data())) {
        names.insert(cell.text);
      }
    }
    return (row.mark == Mark::none ? 2 : 1) + names.size();
  }

  std::optional<std::size_t> best_names_above(std::size_t end) const {
    std::optional<std::size_t> best;
    for (std::size_t i = 0; i < end; ++i) {
      const Record& row = rows_[i];
      const auto [numbers, words] = tally(row);
      const bool has_bare_corner =
          numbers == 0 && row.cells[0].text.empty() && row.filled_cells() + 1 == width_;
      if (has_numbers_ && words <= numbers && !has_bare_corner) continue;
      if (row.filled_cells() * 2 < width_ ||
          (width_ == 2 && row.cells.size() == 1 && !has_row_names(i))) {
        continue;
      }
      const bool is_apart = row.after_empty_row || (i > 0 && rows_[i - 1].filled_cells() == 0);
      if (!best || name_score(row) + (is_apart ? 1 : 0) > name_score(rows_[*best])) best = i;
    }
    return best;
  }

  /// The first row that has all the names of a model's columns.
  std::optional<std::size_t> named_row(const std::vector<std::string>& expected) const {
    if (format_.header == false) return std::nullopt;
    const std::set<std::string> wanted(expected.begin(), expected.end());
    for (std::size_t i = 0; i < rows_.size() && !wanted.empty(); ++i) {
      std::set<std::string> found;
      for (const Cell& cell : rows_[i].cells) {
        if (wanted.contains(cell.unescaped())) found.insert(cell.unescaped());
      }
      if (found.size() == wanted.size() && rows_[i].fits(width_)) return i;
      if (tally(rows_[i]).numbers > 0) break;
    }
    return std::nullopt;
  }

  /// Whether a row has all its numbers in quotes, above rows that have theirs bare.
  bool quotes_its_numbers(std::size_t index) const {
    std::size_t quoted = 0;
    for (std::size_t c = 0; c < width_ && index + 1 < rows_.size(); ++c) {
      Tally kind;
      const Cell& cell = rows_[index].cells[c];
      count(cell, kind);
      if (!is_numeric_[c] || kind.numbers == 0) continue;
      const auto is_bare = [c](const Record& row) {
        return c >= row.cells.size() || !row.cells[c].quoted;
      };
      // A cell that holds the separator is in quotes for that reason.
      if (!cell.quoted || cell.text.find(layout_.separator) != std::string_view::npos ||
          !std::ranges::all_of(std::span(rows_).subspan(index + 1), is_bare)) {
        return false;
      }
      ++quoted;
    }
    return quoted > 0 && !looks_like_labels(index);
  }

  std::optional<std::size_t> header_row() {
    if (format_.header == false) return std::nullopt;
    if (format_.header && tally(rows_[0]).words == 0 && has_numbers_ &&
        commented_names(rows_[0].start))
      return std::nullopt;
    if (format_.header && format_.skip_lines) return 0;
    const std::size_t data = first_data_row();
    const std::optional<std::size_t> above = best_names_above(data);
    if (above) return above;
    if (data == rows_.size()) return format_.header ? std::optional<std::size_t>(0) : std::nullopt;
    const auto [numbers, words] = tally(rows_[data]);
    // A header can look like labels, if its names also occur as values. It is still the header if
    // it has three more words than numbers in the numeric columns.
    const bool is_mostly_names =
        words > numbers && (words > numbers + 2 || !looks_like_labels(data));
    const RowRole role = classify_row_of_numbers(std::span(rows_).subspan(data), is_numeric_);
    if (format_.header || is_mostly_names ||
        (is_wide_enough(rows_[data]) && quotes_its_numbers(data)))
      return data;
    if (role == RowRole::names) {
      layout_.warnings.push_back(join_text("took the numbers ", document_.quoted_line(rows_[data]),
                                           " for names; if they are data, use --header no"));
      return data;
    }
    require(words == 0 && role == RowRole::data, document_.place(rows_[data].start), ": ",
            document_.quoted_line(rows_[data]),
            words > 0 ? " mixes words and numbers" : " is unlike the rows below it",
            ", so it could be names or data; use --header yes or no");
    return std::nullopt;
  }

  /// For a header that is one name short: whether the first column names the rows, with distinct
  /// words or 1, 2, 3. If the last column has empty cells, that is more likely the one without a
  /// name.
  bool has_row_names(std::size_t header) const {
    std::set<std::string_view> seen;

    for (const Record& row : std::span(rows_).subspan(header + 1)) {
      const std::string_view name = row.cells[0].text;
      if (!seen.insert(name).second || row.filled_width() < width_) return false;
      if (is_numeric_[0] && !row.cells[0].quoted && name != std::to_string(seen.size()))
        return false;
    }
    return true;
  }

  /// Lines that have a cell for every column could be rows, so skipping them gets a warning.
  void skip_titles(std::size_t count, bool could_be_rows) {
    if (count == 0) return;
    const std::string skipped =
        "skipped the lines above the table, from " + document_.quoted_line(rows_[0]);
    if (could_be_rows) {
      layout_.warnings.push_back(skipped + "; --skip-lines says where it starts");
    } else {
      layout_.notes.push_back(skipped);
    }
  }

  void take_names(const Record& header, std::size_t width) {
    layout_.columns.resize(width);
    for (const Cell& cell : std::span(header.cells).first(width))
      layout_.header.push_back(cell.unescaped());
    std::string& first = layout_.header[0];
    if (header.mark == Mark::hash && first.size() > 1 && first[0] == '#') first.erase(0, 1);
  }

  void take_header(std::size_t index) {
    Record header = rows_[index];
    const std::size_t width = std::max(width_, header.filled_width());
    if (header.cells.size() + 1 == width && has_row_names(index)) {
      header.cells.insert(header.cells.begin(), Cell());
      layout_.notes.emplace_back("the header is one name short, so column 1 names the rows");
    }
    take_names(header, std::min(width, header.cells.size()));
    layout_.body_start = header.end;
    skip_titles(index, index > 0 && !header.after_empty_row && width > 1 &&
                           rows_[index - 1].filled_cells() >= width);
    if (index + 1 < rows_.size()) skip_subheading(index + 1);
  }

  /// Skips a rule or a row of units under the header. Between separators, "-" is a missing value.
  void skip_subheading(std::size_t index) {
    const Record& row = rows_[index];
    const auto all = [&](auto holds) { return std::ranges::all_of(row.cells, holds, &Cell::text); };
    const bool is_aligned =
        std::string_view(" \v|").find(layout_.separator) != std::string_view::npos;
    const bool is_rule =
        all([](auto cell) { return cell.find_first_not_of("-=") >= cell.size(); }) &&
        !all([](auto cell) { return cell.size() < 2; }) && (is_aligned || !all(means_missing));
    const auto [numbers, words] = tally(row);
    const bool is_units = numbers == 0 && words > 0 && !looks_like_labels(index) &&
                          std::ranges::any_of(row.cells, looks_like_unit, &Cell::text) &&
                          (index + 1 == rows_.size() || tally(rows_[index + 1]).words == 0);
    if (!is_rule && !is_units) return;
    layout_.body_start = row.end;
    const std::string skipped =
        "skipped the units or rule under the header: " + document_.quoted_line(row);
    if (is_rule || all([](auto cell) { return cell.empty() || looks_like_unit(cell); })) {
      layout_.notes.push_back(skipped);
    } else {
      layout_.warnings.push_back(skipped + "; if it is a row, declare its words with --missing");
    }
    for (std::size_t c = 0;
         is_units && row.fits(layout_.columns.size()) && c < layout_.columns.size(); ++c)
      layout_.columns[c].unit = document_.excerpt(row.cells[c].text);
  }

  /// NumPy and gnuplot write the names in a comment just above the data.
  std::optional<Record> commented_names(std::size_t body_start) const {
    std::string_view above = document_.text.substr(0, body_start);
    above = above.substr(0, above.find_last_not_of(std::string(" \t\r\n") + layout_.separator) + 1);
    const std::size_t start = above.find_last_of("\r\n") + 1;
    if (format_.header == false || start < layout_.body_start ||
        !above.substr(start).starts_with('#'))
      return std::nullopt;
    Record row;
    RecordReader reader({above, document_.source}, layout_.separator, start + 1);
    if (!reader.try_next(row) || row.mark == Mark::prose) return std::nullopt;
    const bool is_sentence = width_ == 1 && row.cells[0].text.find(' ') != std::string_view::npos;
    if (row.filled_width() != width_ || is_sentence || tally(row).numbers > 0) return std::nullopt;
    if (row.cells[0].text.empty()) row.cells[0].text = "#";  // The mark is the first name.
    return row;
  }

  /// Only rows that are mostly empty, and have a word, are taken for titles.
  void go_without_header() {
    const auto is_title = [&](const Record& row) {
      const auto is_word = [&](const Cell& cell) {
        Tally kind;
        count(cell, kind);
        return kind.words > 0;
      };
      return !format_.skip_lines && row.filled_cells() * 2 <= width_ &&
             std::ranges::any_of(row.cells, is_word) && !has_picture_extension(row.cells[0].text) &&
             (tally(row).numbers == 0 || !is_wide_enough(row));
    };
    const auto first = std::ranges::find_if_not(rows_, is_title);
    const std::size_t titles = first == rows_.end() ? 0 : first - rows_.begin();
    const std::optional<Record> names = commented_names(rows_[titles].start);
    if (names) {
      take_names(*names, width_);
      layout_.body_start = document_.next_line(names->start);
    }
    if (titles > 0) layout_.body_start = rows_[titles].start;
    layout_.columns.resize(width_);
    skip_titles(titles, titles > 0 && is_wide_enough(rows_[titles - 1]));
  }

  const Document& document_;
  const std::vector<Record>& rows_;
  const TableFormat& format_;
  CsvLayout& layout_;
  std::size_t usual_width_, width_ = 1;
  std::vector<bool> is_numeric_;
  bool has_numbers_ = false;
};

}  // namespace

void find_heading(const Document& document, const std::vector<Record>& sample,
                  const TableFormat& format, const ModelColumns& expected, CsvLayout& layout) {
  HeadingFinder(document, sample, format, layout).find(expected);
}

}  // namespace polyad
