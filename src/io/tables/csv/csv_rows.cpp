// Parses a range of a text table's rows into numbers, and takes a census of their cells.
#include <algorithm>
#include <cmath>

#include "core/threads/parallel.hpp"
#include "io/files/spool.hpp"
#include "io/tables/csv/csv_table.hpp"
#include "io/text/cells.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

/// The rows that start in [start, limit).
struct Block {
  std::size_t start = 0, limit = 0, end = 0;
  std::vector<double> values;
  std::string kept;
  TextCensus census;
  bool is_parsed = false;
};

class BlockParser {
 public:
  BlockParser(const Document& document, const CsvLayout& layout, const TableFormat& format,
              const std::vector<std::size_t>& keep)
      : document_(document),
        layout_(layout),
        format_(format),
        keep_(keep),
        usual_decimal_(layout.has_decimal_comma() ? ',' : '.') {
    for (const std::string& spelling : format.missing) {
      if (const auto code = parse_number(spelling, '.')) missing_codes_.push_back(*code);
    }
  }

  void parse(Block& block) const {
    block.values.clear();
    block.kept.clear();
    block.census.columns.assign(layout_.columns.size(), {});
    RowReader reader(document_, layout_, format_, block.start);
    reader.records.expect_numbers(usual_decimal_);
    for (Record row; reader.next(row, block.limit);) {
      for (std::size_t c = 0; c < layout_.columns.size(); ++c) {
        const Cell& cell = row.cells[c];
        ColumnCensus& census = block.census.columns[c];
        const char decimal = layout_.columns[c].decimal;
        const bool is_read = cell.is_plain_number && format_.missing.empty() &&
                             (decimal == ',') == (usual_decimal_ == ',');
        block.values.push_back(is_read ? cell.number : parse_cell(cell.text, decimal, census));
        census.numbers.add(block.values.back(), row.start);
      }
      for (const std::size_t c : keep_) KeptCells::pack(row.cells[c].unescaped(), block.kept);
    }
    block.end = reader.records.offset();
    block.census.lines = reader.lines;
  }

 private:
  double parse_cell(std::string_view cell, char known_decimal, ColumnCensus& census) const {
    const char decimal = known_decimal == 0 ? '.' : known_decimal;
    std::optional<double> number = parse_number(cell, decimal);
    const std::string_view unit = number ? "" : unit_of(cell);
    if (!unit.empty()) number = parse_number(without_unit(cell, unit), decimal);
    if (is_one_of(cell, format_.missing) ||
        (number && std::ranges::count(missing_codes_, *number) > 0))
      return NAN;
    if (!number || !std::isfinite(*number)) {
      if (!means_missing(cell)) (number ? census.infinities : census.words).add(document_, cell);
      return NAN;
    }
    if (*number == 0) return *number;
    if (!unit.empty()) census.units.add(document_, cell, unit);
    if (const std::string_view sign = sign_of(cell); !sign.empty())
      census.signs.add(document_, cell, sign);
    if (known_decimal == 0 && cell.find(',') != std::string_view::npos &&
        parse_number(without_unit(cell, unit), ',').value_or(*number) != *number) {
      census.grouped.add(document_, cell);
    }
    return *number;
  }

  const Document& document_;
  const CsvLayout& layout_;
  const TableFormat& format_;
  const std::vector<std::size_t>& keep_;
  char usual_decimal_;
  std::vector<double> missing_codes_;
};

}  // namespace

void TextCensus::add(const Document& document, const TextCensus& later) {
  lines.comments += later.lines.comments;
  lines.ignored += later.lines.ignored;
  lines.empty_rows += later.lines.empty_rows;
  for (const auto kind : {&LineCensus::commented_rows, &LineCensus::sums, &LineCensus::means})
    (lines.*kind).add(document, later.lines.*kind);
  for (std::size_t c = 0; c < columns.size(); ++c) {
    columns[c].numbers.add(later.columns[c].numbers);
    for (const auto kind : {&ColumnCensus::words, &ColumnCensus::infinities, &ColumnCensus::signs,
                            &ColumnCensus::units, &ColumnCensus::grouped}) {
      (columns[c].*kind).add(document, later.columns[c].*kind);
    }
  }
}

// The text is cut at line breaks, and the blocks are parsed side by side. Where a cut fell within
// quotes, the next block does not start where this one ended, and is parsed again from there.
ParsedRows parse_rows(const Document& document, const CsvLayout& layout, const TableFormat& format,
                      const std::vector<std::size_t>& keep, std::size_t start, std::size_t limit) {
  // A wide table gets larger blocks, so that a block's census stays small beside its text.
  const std::size_t block_bytes = std::max<std::size_t>(1 << 20, layout.columns.size() * 128);
  const BlockParser parser(document, layout, format, keep);
  ParsedRows rows{start, {.columns = std::vector<ColumnCensus>(layout.columns.size())}};
  std::vector<Block> blocks(std::min(16, 4 * worker_count(16)));
  Spool values, kept;
  while (rows.end < limit) {
    std::int64_t count = 0;
    for (std::size_t at = rows.end; at < limit && count < std::ssize(blocks); ++count) {
      blocks[count].start = at;
      at = blocks[count].limit =
          at + block_bytes < limit ? document.next_line(at + block_bytes) : limit;
    }
    parallel_for(count, [&](std::int64_t index, int) {
      try {
        parser.parse(blocks[index]);
        blocks[index].is_parsed = true;
      } catch (const InputError&) {
        // The error may come from a bad cut. If it is real, the second attempt meets it again.
        blocks[index].is_parsed = false;
      }
    });
    for (Block& block : std::span(blocks).first(count)) {
      if (!block.is_parsed || block.start != rows.end) {
        block.start = rows.end;
        parser.parse(block);
      }
      values.write(as_text(std::span(block.values)));
      kept.write(block.kept);
      rows.census.add(document, block.census);
      rows.end = block.end;
    }
  }
  rows.values = values.finish();
  rows.kept = kept.finish();
  return rows;
}

}  // namespace polyad
