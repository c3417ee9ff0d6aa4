#include "io/tables/csv/csv_records.hpp"

#include <algorithm>
#include <map>

#include "io/files/limits.hpp"
#include "io/tables/plain_number.hpp"
#include "io/text/cells.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

constexpr std::size_t none = std::string_view::npos;

bool is_line_break(char c) { return c == '\n' || c == '\r'; }

bool has_number(const Record& row) {
  return std::ranges::any_of(row.cells, could_be_number, &Cell::text);
}

}  // namespace

std::string Cell::unescaped() const {
  if (!quoted) return std::string(text);
  std::string plain;
  for (std::size_t i = 0; i < text.size(); i += text[i] == '"' ? 2 : 1) {
    if (!text.substr(i).starts_with("\r\n")) plain += text[i] == '\r' ? '\n' : text[i];
  }
  const bool is_guarded = plain.starts_with('\'') && needs_apostrophe(plain);
  return is_guarded ? std::string(trim(plain.substr(1))) : plain;
}

std::size_t Record::filled_width() const {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].text.empty()) --width;
  return width;
}

std::size_t Record::filled_cells() const {
  return std::ranges::count_if(cells, [](const Cell& cell) { return !cell.text.empty(); });
}

const Cell& Record::first_filled() const {
  return *std::find_if(cells.begin(), cells.end() - 1,
                       [](const Cell& cell) { return !cell.text.empty(); });
}

Excerpt Document::excerpt(std::string_view piece) const {
  return {static_cast<std::size_t>(piece.data() - text.data()), piece.size()};
}

std::string Document::quoted_line(const Record& row) const {
  return in_quotes(trim(text.substr(row.start, row.end - row.start)));
}

std::string Document::place(std::size_t offset) const {
  std::int64_t line = 1;
  for (std::size_t at = 0; line_end(at) < std::min(offset, text.size()); at = next_line(at)) ++line;
  return join_text(source, ", line ", line);
}

std::size_t Document::line_end(std::size_t offset) const {
  while (offset < text.size() && !is_line_break(text[offset])) ++offset;
  return offset;
}

std::size_t Document::next_line(std::size_t offset) const {
  const std::size_t end = line_end(offset);
  return std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size());
}

void Occurrences::add(const Document& document, std::string_view cell, std::string_view cells_key) {
  add(document, Occurrences{1, document.excerpt(cell), document.excerpt(cells_key)});
}

void Occurrences::add(const Document& document, const Occurrences& later) {
  if (count == 0) {
    *this = later;
  } else if (later.count > 0) {
    count += later.count;
    if (all_alike())
      unlike = document.at(key) == document.at(later.key) ? later.unlike : later.first;
  }
}

RecordReader::RecordReader(const Document& document, char separator, std::size_t offset)
    : document_(document), separator_(separator), offset_(offset) {
  const bool is_aligned = separator == blank_runs || separator == wide_gaps;
  for (const char c : {'\n', '\r', is_aligned ? ' ' : separator, is_aligned ? '\t' : separator}) {
    ends_cell_[static_cast<unsigned char>(c)] = true;
  }
}

Mark RecordReader::mark_at(std::size_t offset) const {
  const std::string_view line = document_.text.substr(offset);
  if (line.starts_with('#')) return is_blank(offset + 1) ? Mark::prose : Mark::hash;
  return line.starts_with("// ") || line.starts_with("```") ? Mark::prose : Mark::none;
}

bool RecordReader::is_blank(std::size_t offset) const {
  const char c = offset < document_.text.size() ? document_.text[offset] : '\n';
  return c == ' ' || (c == '\t' && separator_ != '\t');
}

std::size_t RecordReader::skip_blanks(std::size_t offset) const {
  while (is_blank(offset)) ++offset;
  return offset;
}

std::size_t RecordReader::cell_end(std::size_t offset) const {
  const std::string_view text = document_.text;
  for (;; ++offset) {
    while (offset < text.size() && !ends_cell_[static_cast<unsigned char>(text[offset])]) ++offset;
    if (separator_ != wide_gaps || !is_blank(offset) || text[offset] == '\t') return offset;
    if (is_blank(offset + 1)) return offset;
  }
}

/// False if the quote turns out to be an ordinary character, as in: "Big" Joe.
bool RecordReader::read_quoted(Cell& cell, Mark mark) {
  // A quote that is left open in a comment must not swallow the rows below.
  const std::string_view text =
      document_.text.substr(0, mark == Mark::prose ? document_.line_end(offset_) : none);
  std::size_t close = text.find('"', offset_ + 1);
  while (close != none && text.substr(close).starts_with("\"\"")) close = text.find('"', close + 2);
  if (close == none) {
    has_open_quote_ = mark != Mark::prose;
    return false;
  }
  const std::string_view inner = text.substr(offset_ + 1, close - offset_ - 1);
  const std::size_t end = cell_end(close + 1);
  if (skip_blanks(close + 1) < end) {
    has_open_quote_ = std::ranges::any_of(inner, is_line_break);
    return false;
  }
  cell = {trim(inner), true};
  offset_ = end;
  return true;
}

void RecordReader::expect_numbers(char decimal) {
  const bool can_tell_ends =
      separator_ != decimal && std::string_view(",;|\t \n").find(separator_) != none;
  decimal_ = can_tell_ends ? decimal : '\0';
}

inline bool RecordReader::read_number(Cell& cell) {
  const std::string_view rest(document_.text.data() + offset_, document_.text.size() - offset_);
  const std::size_t size = decimal_ == 0 ? 0 : read_plain_number(rest, decimal_, cell.number);
  if (size == 0 || size == rest.size() || !ends_cell_[static_cast<unsigned char>(rest[size])])
    return false;
  cell.text = {rest.data(), size};
  cell.is_plain_number = true;
  offset_ += size;
  return true;
}

bool RecordReader::read_cells(Record& record) {
  const std::string_view text = document_.text;
  record.start = offset_;
  record.mark = mark_at(skip_blanks(offset_));
  record.cells.clear();
  for (bool is_last = false; !is_last;) {
    offset_ = skip_blanks(offset_);
    Cell& cell = record.cells.emplace_back();
    const bool opens_quote = offset_ < text.size() && text[offset_] == '"';
    if (!(opens_quote ? read_quoted(cell, record.mark) : read_number(cell))) {
      if (has_open_quote_) return false;
      const std::size_t end = cell_end(offset_);
      cell.text = trim({text.data() + offset_, end - offset_});
      offset_ = end;
    }
    const bool is_aligned = is_blank(offset_);
    if (is_aligned) offset_ = skip_blanks(offset_);
    is_last = offset_ == text.size() || is_line_break(text[offset_]);
    if (!is_last && !is_aligned) ++offset_;
    if (record.cells.size() > limits::columns || offset_ - record.start > limits::row_bytes) {
      reject(document_.place(record.start), ": a row passes the limit of ", limits::columns,
             " columns or ", limits::row_bytes >> 20, " MiB");
    }
  }
  if (record.mark == Mark::hash && means_missing(record.cells[0].text)) record.mark = Mark::none;
  record.end = offset_ = document_.next_line(offset_);
  return true;
}

bool RecordReader::try_next(Record& record, std::size_t limit) {
  record.after_empty_row = false;
  while (offset_ < std::min(limit, document_.text.size())) {
    if (!read_cells(record)) return false;
    if (record.cells.size() >= kept_width_) return true;
    // In a table of one column, "" is how a missing value is told from an empty line.
    if (record.filled_width() > 0 || (separator_ == no_separator && record.cells[0].quoted)) {
      return true;
    }
    record.after_empty_row = true;
    ++empty_rows;
  }
  return false;
}

bool RecordReader::next(Record& record, std::size_t limit) {
  if (try_next(record, limit)) return true;
  if (has_open_quote_) {
    reject(document_.place(offset_), ": a quote opens a cell, but none closes it; within quotes, ",
           "write a quote as \"\"");
  }
  return false;
}

std::vector<Record> sample_records(const Document& document, char separator, std::size_t offset) {
  constexpr std::size_t most_records = 300, least_records = 8, most_bytes = 1 << 18;
  RecordReader reader(document, separator, offset);
  std::vector<Record> records, plain;
  for (Record record; plain.size() < most_records && reader.try_next(record);) {
    if (record.mark != Mark::prose) records.push_back(record);
    if (record.mark == Mark::none) plain.push_back(record);
    if (records.size() >= least_records && reader.offset() - offset > most_bytes) break;
  }
  // A line that starts with '#' is dropped as a comment if its width differs from the other rows',
  // if most of those start with a number, or if it stands above the header.
  const std::size_t width = usual_width(plain.empty() ? records : plain);
  const auto numbered = std::ranges::count_if(
      plain, [](const Record& row) { return could_be_number(row.cells[0].text); });
  const bool is_headed =
      !plain.empty() && !has_number(plain[0]) && std::ranges::any_of(records, has_number);
  std::erase_if(records, [&](const Record& row) {
    return row.mark == Mark::hash && (!row.fits(width) || 2 * numbered > std::ssize(plain) ||
                                      (is_headed && row.start < plain[0].start));
  });
  records.resize(std::min(records.size(), most_records));
  return records;
}

std::size_t usual_width(const std::vector<Record>& records) {
  // Later rows count for a little more, since titles stand at the top.
  std::map<std::size_t, std::size_t> votes;
  for (std::size_t i = 0; i < records.size(); ++i) {
    votes[records[i].cells.size()] += 2 * i + 1 >= records.size() ? 3 : 2;
  }
  std::pair<std::size_t, std::size_t> best{0, 0};
  for (const auto& [width, count] : votes) best = std::max(best, {count, width});
  return best.second;
}

}  // namespace polyad
