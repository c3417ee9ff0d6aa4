#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "io/cells.hpp"
#include "io/file_kind.hpp"
#include "io/names.hpp"
#include "io/tables/csv_layout.hpp"
#include "io/tables/table_data.hpp"
#include "io/unicode.hpp"

namespace polyad {
namespace {

constexpr std::size_t block_bytes = 1 << 20;
constexpr std::size_t most_blocks_at_once = 16;

/// Cells of one kind in a column: how many, and the first.
struct Sightings {
  std::int64_t count = 0;
  std::string_view first;
  bool all_alike = true;

  void add(const Sightings& later) {
    if (later.count == 0) return;
    if (count == 0) first = later.first;
    all_alike = all_alike && later.all_alike && first == later.first;
    count += later.count;
  }
};

struct ColumnCensus {
  std::int64_t missing = 0;
  Sightings words, infinities, signs;
};

/// The rows that start in [start, limit).
struct Block {
  std::size_t start = 0, limit = 0, end = 0;
  std::vector<double> values;
  std::vector<ColumnCensus> columns;
  std::int64_t comments = 0, empty_rows = 0;
  bool is_parsed = false;
};

std::string separator_name(char separator) {
  if (separator == no_separator) return "one column";
  if (separator == blank_runs || separator == wide_gaps) return "aligned with spaces";
  return separator == '\t' ? "separator tab" : "separator " + in_quotes({&separator, 1});
}

TableReport report_of(const CsvLayout& layout, const DecodedText& text) {
  return {.source = std::string(layout.document.source),
          .format = join_text("text, ", text.encoding, ", ", separator_name(layout.separator),
                              layout.has_header ? ", header" : ", no header"),
          .has_names = layout.has_header,
          .notes = layout.notes};
}

void note_skipped(TableReport& report, std::int64_t comments, std::int64_t empty_rows) {
  if (comments > 0)
    report.notes.push_back(join_text("comment lines or repeated headers skipped: ", comments));
  if (empty_rows > 0) report.notes.push_back(join_text("empty rows skipped: ", empty_rows));
}

DecodedText decode_table(const Bytes& file, const TableFormat& format, const std::string& source) {
  const std::string_view kind = describe_file(file.view);
  require(kind.empty(), source, " is ", kind, ", not a table in CSV, NPY or NPZ");
  DecodedText text = decode_text(file, format.encoding, source);
  std::string_view& view = text.utf8.view;
  if (view.ends_with('\x1A')) view.remove_suffix(1);  // DOS marked the end of a file so.
  const std::string_view start = trim(view.substr(0, 64));
  require(!start.starts_with("{") && !start.starts_with("[{") && !start.starts_with("[[") &&
              !start.starts_with("[\n"),
          source, " looks like JSON, not a table in CSV, NPY or NPZ");
  return text;
}

class NumberParser {
 public:
  NumberParser(const CsvLayout& layout, const TableFormat& format)
      : layout_(layout),
        spellings_(format.missing),
        styles_(layout.number_styles(format.decimal)),
        usual_decimal_(std::ranges::count(styles_, ',', &NumberStyle::decimal) > 0 ? ',' : '.') {
    for (const std::string& spelling : spellings_) {
      if (const auto code = parse_number(spelling, '.')) missing_codes_.push_back(*code);
    }
  }

  /// Blocks are cut at line breaks and parsed side by side. Where a cut fell within quotes, the
  /// next block does not start where this one ended, and is parsed again from there.
  void parse_into(TableData& table) const {
    const Document& document = layout_.document;
    Block total{.end = layout_.body_start, .columns = std::vector<ColumnCensus>(styles_.size())};
    std::vector<Block> blocks(most_blocks_at_once);
    Spool values;
    while (total.end < document.text.size()) {
      std::int64_t count = 0;
      for (std::size_t at = total.end; at < document.text.size() && count < std::ssize(blocks);
           ++count) {
        blocks[count].start = at;
        at = blocks[count].limit =
            document.next_line(std::min(at + block_bytes, document.text.size()));
      }
      parallel_for(count, [&](std::int64_t index, int) { try_block(blocks[index]); });
      for (Block& block : std::span(blocks).first(count)) {
        if (!block.is_parsed || block.start != total.end) {
          block.start = total.end;
          parse_block(block);
        }
        values.write(as_text(std::span(block.values)));
        add_block(total, block);
      }
    }
    finish(table, total, values.finish());
  }

 private:
  double parse_cell(std::string_view cell, const NumberStyle& style, ColumnCensus& census) const {
    std::string_view digits = cell;
    if (!style.unit.empty() && cell.ends_with(style.unit)) {
      digits = trim(cell.substr(0, cell.size() - style.unit.size()));
    }
    const std::optional<double> number = parse_number(digits, style.decimal);
    const bool is_declared_missing =
        !spellings_.empty() && (is_one_of(cell, spellings_) ||
                                (number && std::ranges::count(missing_codes_, *number) > 0));
    if (number && std::isfinite(*number) && !is_declared_missing) {
      if (const std::string_view sign = sign_of(cell); !sign.empty()) census.signs.add({1, sign});
      return *number;
    }
    if (is_declared_missing || means_missing(cell)) {
      ++census.missing;
    } else {
      (number ? census.infinities : census.words).add({1, cell});
    }
    return NAN;
  }

  void parse_block(Block& block) const {
    block.values.clear();
    block.columns.assign(styles_.size(), {});
    RecordReader reader = layout_.reader_at(block.start);
    reader.expect_numbers(usual_decimal_);
    for (Record row; layout_.next_row(reader, row, block.limit);) {
      for (std::size_t c = 0; c < styles_.size(); ++c) {
        const Cell& cell = row.cells[c];
        const bool is_read =
            cell.is_plain_number && styles_[c].decimal == usual_decimal_ && spellings_.empty();
        block.values.push_back(is_read ? cell.number
                                       : parse_cell(cell.text, styles_[c], block.columns[c]));
      }
    }
    block.end = reader.offset();
    block.comments = reader.comments;
    block.empty_rows = reader.empty_rows;
  }

  /// An error here may come from a bad cut. If it is real, the second attempt meets it again.
  void try_block(Block& block) const {
    try {
      parse_block(block);
      block.is_parsed = true;
    } catch (const InputError&) {
      block.is_parsed = false;
    }
  }

  static void add_block(Block& total, const Block& block) {
    total.end = block.end;
    total.comments += block.comments;
    total.empty_rows += block.empty_rows;
    for (std::size_t c = 0; c < total.columns.size(); ++c) {
      total.columns[c].missing += block.columns[c].missing;
      total.columns[c].words.add(block.columns[c].words);
      total.columns[c].infinities.add(block.columns[c].infinities);
      total.columns[c].signs.add(block.columns[c].signs);
    }
  }

  /// A few words among many numbers are a mistake to report, and do not make a text column.
  void judge(StoredColumn& column, const ColumnCensus& census, const NumberStyle& style,
             std::int64_t rows) const {
    const Sightings& words = census.words;
    const std::int64_t numbers = rows - census.missing - words.count;
    const bool is_mistake = numbers >= words.count &&
                            (words.all_alike || words.count <= 2 || words.count * 4 <= numbers);
    if (words.count > 0 && !is_mistake) {
      column.reason = numbers > 0 ? "text such as " + in_quotes(words.first) + " among its numbers"
                      : looks_like_date(words.first) ? "dates"
                                                     : "text";
    }
    if (words.count > 0) {
      blame(column, words.first,
            "is not a number; correct it, declare it with --missing, or leave the column out "
            "with --ignore. If the table starts further down, use --skip-lines");
    } else if (census.infinities.count > 0) {
      blame(column, census.infinities.first,
            "is infinite; correct it, or declare it with --missing");
    } else if (!census.signs.all_alike ||
               (census.signs.first == "%" && census.signs.count < numbers)) {
      blame(column, census.signs.first,
            "stands beside some of the column's numbers but not others, so their units differ");
    } else if (!style.ambiguous.empty()) {
      blame(column, style.ambiguous,
            "could have a decimal mark or a thousands separator; use --decimal . or --decimal ,");
    }
  }

  void blame(StoredColumn& column, std::string_view cell, const char* problem) const {
    column.flaw = [document = layout_.document, cell, problem](const std::string& name) {
      return join_text(document.place(cell.data() - document.text.data()), ", column ",
                       in_quotes(name), ": ", in_quotes(cell), ' ', problem);
    };
  }

  void finish(TableData& table, const Block& total, const Bytes& values) const {
    const auto row_bytes = static_cast<std::int64_t>(styles_.size() * sizeof(double));
    table.rows = std::ssize(values.view) / row_bytes;
    require(table.rows > 0, table.report.source, " has a header but no rows of data");
    table.owners.push_back(values.owner);
    note_skipped(table.report, total.comments, total.empty_rows);
    for (std::size_t c = 0; c < styles_.size(); ++c) {
      StoredColumn column{layout_.names[c],
                          {values.view.data() + c * sizeof(double), row_bytes},
                          total.columns[c].missing};
      judge(column, total.columns[c], styles_[c], table.rows);
      if (!styles_[c].unit.empty()) {
        table.report.notes.push_back(
            join_text("dropped the unit ", in_quotes(styles_[c].unit), " from column ", c + 1));
      }
      if (total.columns[c].signs.first == "%" && !column.flaw) {
        table.report.notes.push_back(
            join_text("read the percentages in column ", c + 1, " as fractions"));
      }
      table.columns.push_back(std::move(column));
    }
    table.report.format += usual_decimal_ == ',' ? ", decimal comma" : "";
  }

  const CsvLayout& layout_;
  const std::vector<std::string>& spellings_;
  std::vector<NumberStyle> styles_;
  char usual_decimal_;
  std::vector<double> missing_codes_;
};

}  // namespace

TableData parse_csv(const Bytes& file, const TableFormat& format, const std::string& source) {
  const DecodedText text = decode_table(file, format, source);
  const auto name = std::make_shared<const std::string>(source);
  const CsvLayout layout({text.utf8.view, *name}, format);
  // The columns' flaws point into the text, to find their line only when they are reported.
  TableData table{.owners = {text.utf8.owner, name}, .report = report_of(layout, text)};
  NumberParser(layout, format).parse_into(table);
  return table;
}

CodedTable parse_csv_text(const Bytes& file, const TableFormat& format, const std::string& source) {
  const DecodedText text = decode_table(file, format, source);
  const CsvLayout layout({text.utf8.view, source}, format);
  CodedTable table{std::vector<CodedColumn>(layout.names.size()), report_of(layout, text)};
  RecordReader reader = layout.reader_at(layout.body_start);
  for (Record row; layout.next_row(reader, row);) {
    for (std::size_t c = 0; c < layout.names.size(); ++c) {
      table.columns[c].add(row.cells[c].unescaped());
    }
  }
  require(!table.columns[0].codes.empty(), source, " has a header but no rows of data");
  note_skipped(table.report, reader.comments, reader.empty_rows);
  for (const std::string& name : layout.names) table.report.columns.push_back({name, true});
  return table;
}

}  // namespace polyad
