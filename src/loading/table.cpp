#include "loading/table.hpp"

#include <exception>
#include <numeric>
#include <utility>

#include "core/watch.hpp"
#include "io/tables/array_table.hpp"
#include "io/tables/column_names.hpp"
#include "io/tables/csv/csv_table.hpp"
#include "loading/common_file.hpp"
#include "polyad/require.hpp"
#include "ranks/collective.hpp"

namespace polyad {
namespace {

std::vector<std::size_t> columns_to_keep(const TableReport& report, const ModelColumns& expected,
                                         const std::vector<std::string>& keep) {
  if (!expected.keeps_all) return find_columns(names_in(report), keep, report.source);
  std::vector<std::size_t> all(report.columns.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

TableData load_arrays(const ArrayFile& file, const TableOptions& options, const std::string& source,
                      const ModelColumns& expected, const std::vector<std::string>& keep) {
  require(options.format.missing.empty(), source,
          " is an array, where a missing value must be NaN; --missing is for text");
  require(options.format.ignore_rows.empty(), source, " is an array; --ignore-rows is for text");
  TableData table = table_of_arrays(file, source);
  const Partition rows = Partition::even(options.ranks, table.rows);
  take_rows(table, rows.first(), rows.last());
  std::vector<NumberCensus> own;
  for (StoredColumn& column : table.columns) own.push_back(std::exchange(column.census, {}));
  std::size_t next = 0;
  for (const NumberCensus& part : concatenated(options.ranks, std::move(own)))
    table.columns[next++ % table.columns.size()].census.add(part);
  mark_unusable_columns(table);

  const std::vector<std::size_t> kept_columns = columns_to_keep(table.report, expected, keep);
  std::string kept;
  for (std::int64_t row = 0; row < table.rows && !kept_columns.empty(); ++row) {
    for (const std::size_t c : kept_columns)
      KeptCells::pack(table.columns[c].values.text(row), kept);
  }
  table.kept = KeptCells(Bytes::holding(std::move(kept)));
  return table;
}

/// The ranks cut the text at line breaks, and each parses one stretch. A cut may fall inside a
/// quoted cell. The rank before the cut then reads past it, and the rank after it must parse again
/// from where that one ended. This repeats until all stretches join up.
template <class Parse>
ParsedRows parse_own_stretch(const Document& document, const CsvLayout& layout, const Ranks& ranks,
                             const Parse& parse) {
  struct Stretch {
    std::size_t start, end;
    bool is_parsed;
  };
  const auto cut_before = [&](int rank) {
    const std::size_t at =
        layout.body_start + (layout.body_end - layout.body_start) * rank / ranks.size();
    return rank == 0 ? at : std::min(document.next_line(at), layout.body_end);
  };
  const int rank = ranks.rank();
  std::size_t start = cut_before(rank);
  ParsedRows rows;
  std::exception_ptr failure;
  for (bool must_parse = true;;) {
    try {
      if (must_parse) {
        failure = nullptr;
        rows = parse(start, cut_before(rank + 1));
      }
    } catch (const InputError&) {
      failure = std::current_exception();
    }
    const auto all = concatenated(ranks, std::vector{Stretch{start, rows.end, !failure}});
    const auto follows_on = [&](int other) {
      return other == 0 || all[other].start == all[other - 1].end;
    };
    int joined = 0;  // So many stretches from the top have been parsed from their true starts.
    while (joined < ranks.size() && follows_on(joined) && all[joined].is_parsed) ++joined;
    if (joined == ranks.size()) return rows;
    // An error counts only if the stretch started in the right place. Any other may vanish when
    // the stretch is parsed again.
    if (rank == joined && follows_on(rank)) std::rethrow_exception(failure);
    must_parse = !follows_on(rank) && all[rank - 1].is_parsed;
    if (must_parse) start = all[rank - 1].end;
  }
}

TableData load_text(const Bytes& file, const TableOptions& options, const std::string& source,
                    const ModelColumns& expected, const std::vector<std::string>& keep) {
  const Ranks& ranks = options.ranks;
  TableFormat format = options.format;
  format.missing.insert(format.missing.end(), expected.notation.missing.begin(),
                        expected.notation.missing.end());
  const DecodedText text = open_text(file, format, source);
  const Document document{text.utf8.view, source};
  const Partition bytes = Partition::even(ranks, std::ssize(document.text));
  together(ranks, [&] { require_utf8(text, bytes.first(), bytes.last(), source); });

  CsvLayout layout = ranks.rank() == 0 ? find_layout(document, format, expected) : CsvLayout();
  std::apply([&](auto&... fields) { broadcast(ranks, 0, fields...); }, layout.fields());
  TableReport report = report_of(document, text, layout);
  const std::vector<std::size_t> kept_columns = columns_to_keep(report, expected, keep);
  const ParsedRows rows =
      parse_own_stretch(document, layout, ranks, [&](std::size_t start, std::size_t limit) {
        return parse_rows(document, layout, format, kept_columns, start, limit);
      });

  TextCensus whole = rows.census, part;
  if (ranks.size() > 1) {
    whole = {.columns = std::vector<ColumnCensus>(layout.columns.size())};
    for (Packet& packet : gather(ranks, Packet().put(rows.census.lines, rows.census.columns))) {
      packet.take(part.lines, part.columns);
      whole.add(document, part);
    }
  }
  TableData table = table_of_text(text, layout, std::move(report), rows, whole);
  table.missing_spellings = format.missing;
  return table;
}

}  // namespace

TableData load_table(const Bytes& file, const TableOptions& options, const std::string& source,
                     const ModelColumns& expected, const std::vector<std::string>& keep) {
  const std::optional<ArrayFile> arrays = parse_arrays(file, options.format.array, source);
  TableData table = arrays ? load_arrays(*arrays, options, source, expected, keep)
                           : load_text(file, options, source, expected, keep);
  mark_bookkeeping_columns(table);
  mark_missing_codes(table);
  return table;
}

Table parse_table(const Bytes& file, const TableOptions& options, const std::string& name) {
  return together(options.ranks,
                  [&] { return choose_columns(load_table(file, options, name), options); });
}

Table read_table(const std::string& path, const TableOptions& options) {
  const Stage stage("read a table");
  return together(options.ranks, [&] {
    const Bytes file = read_common_file(path, options.ranks);
    return choose_columns(load_table(file, options, display_name(path)), options);
  });
}

}  // namespace polyad
