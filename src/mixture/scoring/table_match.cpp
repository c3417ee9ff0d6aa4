// Reading a table for a saved mixture: finding its columns, and reading them as it did.
#include <algorithm>

#include "core/watch.hpp"
#include "io/tables/column_names.hpp"
#include "io/text/cells.hpp"
#include "io/text/names.hpp"
#include "loading/table.hpp"
#include "mixture/mixture_file.hpp"
#include "polyad/inputs.hpp"
#include "polyad/json.hpp"
#include "polyad/mixture.hpp"
#include "polyad/require.hpp"
#include "ranks/collective.hpp"

namespace polyad {
namespace {

// The setting that holds how many columns the fitted file had. It exists only if they had no names.
constexpr const char* width_key = "unnamed_columns";

std::string unnamed_width(const ModelFile& file) {
  if (!file.metadata.contains("settings")) return {};
  const Json settings = Json::parse(file.text("settings"), file.source);
  const Json* width = settings.find(width_key);
  return width != nullptr ? width->as_string() : "";
}

/// The first of the wanted names that is not among the others, or null.
const std::string* first_absent(const std::vector<std::string>& names,
                                const std::vector<std::string>& wanted) {
  const NameIndex index(names);
  const auto absent =
      std::ranges::find_if(wanted, [&](const std::string& name) { return !index.find(name); });
  return absent == wanted.end() ? nullptr : &*absent;
}

/// The names in the table of the mixture's columns, in the mixture's order.
std::vector<std::string> match_columns(const ModelFile& file, const mixture::SavedColumns& saved,
                                       TableData& data, const TableOptions& options) {
  const TableReport& report = data.report;
  const std::vector<std::string>& names = saved.names;
  const std::vector<std::string> all = names_in(report);
  const std::string width = unnamed_width(file);
  const bool is_named = !names.empty() && width.empty();
  if (options.columns.empty() && !names.empty()) {
    const std::string* absent = report.has_names ? first_absent(all, names) : nullptr;
    if (report.has_names ? absent == nullptr : width == join_text(all.size())) return names;
    if (is_named && absent != nullptr) require_name(all, *absent, report.source, "column");
  }
  const Table chosen = choose_columns(data, options);
  if (is_named && report.has_names && first_absent(chosen.names(), names) == nullptr) return names;
  require(chosen.columns() == saved.count, report.source, " has ", chosen.columns(),
          " columns of numbers, but ", file.source, " was fitted to ", saved.count,
          "; choose them with --columns or --ignore");
  if (is_named || report.has_names) {
    data.report.warnings.push_back(
        join_text("columns matched by position: ", list_names(chosen.names()),
                  is_named ? " taken for " + list_names(names) : ""));
  }
  return chosen.names();
}

/// Two different units are an error. So is a percent sign on only one side, as it changes the
/// scale. Any other unit on only one side gets a warning, since the bare numbers may be in it too.
void compare_units(const std::vector<std::string>& names, const TableNotation& fitted,
                   const std::string& model, TableData& data) {
  const std::vector<std::size_t> columns =
      find_columns(names_in(data.report), names, data.report.source);
  const auto spelled = [](const std::string& unit) {
    return unit.empty() ? "no unit" : in_quotes(unit);
  };
  for (std::size_t i = 0; i < fitted.columns.size(); ++i) {
    StoredColumn& column = data.columns[columns[i]];
    const std::optional<std::string>& then = fitted.columns[i].unit;
    const std::optional<std::string>& now = column.notation.unit;
    if (!then || !now || *then == *now || !column.flaw.text.empty()) continue;
    const bool is_conflict = (!then->empty() && !now->empty()) || *then == "%" || *now == "%";
    Finding& finding = is_conflict ? column.flaw : column.doubt;
    finding = {column.census.high.at,
               join_text("its numbers have ", spelled(*now), ", but those that ", model,
                         " was fitted to had ", spelled(*then))};
    finding.text += is_conflict ? "; convert them" : "; they are taken to be in the same unit";
  }
}

/// An array's values are used in place, so a code such as -999 cannot be replaced by NaN.
void refuse_missing_codes(const std::vector<std::string>& spellings, TableData& data) {
  for (const std::string& spelling : spellings) {
    const std::optional<double> code = parse_number(spelling, '.');
    for (StoredColumn& column : data.columns) {
      const NumberCensus& census = column.census;
      if (code != census.least() && code != census.greatest()) continue;
      column.flaw = {
          code == census.least() ? census.low.at : census.high.at,
          spelling + " meant a missing value in the fitted table; in an array, make it NaN"};
    }
  }
}

/// Hands out the cells one by one, and checks that no more are asked for than there are.
std::function<std::string_view()> cell_reader(KeptCells cells, std::int64_t count) {
  return [cells = std::move(cells), count]() mutable {
    require(count-- > 0, "next_kept_cell: all the kept cells have been read");
    return cells.next();
  };
}

}  // namespace

void record_mixture_columns(MixtureFit& fit, const Table& table) {
  fit.mixture.set_columns(table.names());
  if (!table.report().has_names) fit.settings[width_key] = join_text(table.report().columns.size());
}

TableForMixture read_table_for_mixture(const ModelFile& file, const std::string& path,
                                       const TableOptions& options,
                                       const std::vector<std::string>& keep) {
  const Stage stage("read a table");
  return together(options.ranks, [&] {
    const mixture::SavedColumns saved = mixture::saved_columns(file);
    const ModelColumns expected{saved.names, mixture::saved_notation(file, saved.count)};
    TableData data = load_table(read_common_file(path, options.ranks), options, display_name(path),
                                expected, keep);
    const std::vector<std::string> names = match_columns(file, saved, data, options);
    // An array has no units, so its values are taken to be in those of the mixture.
    if (data.is_text) compare_units(names, expected.notation, file.source, data);
    if (!data.is_text) refuse_missing_codes(expected.notation.missing, data);
    std::vector<std::string> kept_names;
    for (const std::size_t c : find_columns(names_in(data.report), keep, data.report.source))
      kept_names.push_back(data.report.columns[c].name);
    const auto next_cell = cell_reader(data.kept, data.rows * std::ssize(kept_names));
    return TableForMixture{choose_columns(std::move(data), {.columns = names}), kept_names,
                           next_cell};
  });
}

TableToImpute read_table_to_impute(const ModelFile& file, const std::string& path,
                                   const TableOptions& options) {
  const Stage stage("read a table");
  return together(options.ranks, [&] {
    const mixture::SavedColumns saved = mixture::saved_columns(file);
    const ModelColumns expected{saved.names, mixture::saved_notation(file, saved.count), true};
    TableData data =
        load_table(read_common_file(path, options.ranks), options, display_name(path), expected);
    const std::vector<std::string> all = names_in(data.report);
    find_columns(all, options.ignore, data.report.source);  // Refuses a name that is mistyped.
    // Only names can show which of the mixture's columns a file lacks.
    const NameIndex index(all);
    const auto is_in_file = [&](const std::string& name) { return index.find(name).has_value(); };
    const bool goes_by_name = data.report.has_names && options.columns.empty() &&
                              unnamed_width(file).empty() &&
                              std::ranges::any_of(saved.names, is_in_file);
    const std::vector<std::string> names =
        goes_by_name ? saved.names : match_columns(file, saved, data, options);
    std::vector<std::string> present;
    std::vector<std::int64_t> positions;
    TableNotation notation{.missing = expected.notation.missing};
    for (std::size_t c = 0; c < names.size(); ++c) {
      const bool is_absent = goes_by_name && !is_in_file(names[c]);
      positions.push_back(is_absent
                              ? -1
                              : static_cast<std::int64_t>(
                                    find_columns(all, {names[c]}, data.report.source).front()));
      if (is_absent) continue;
      present.push_back(names[c]);
      if (!expected.notation.columns.empty())
        notation.columns.push_back(expected.notation.columns[c]);
    }
    if (data.is_text) compare_units(present, notation, file.source, data);
    if (!data.is_text) refuse_missing_codes(notation.missing, data);
    const auto next_cell = cell_reader(data.kept, data.rows * std::ssize(all));
    return TableToImpute{choose_columns(std::move(data), {.columns = present}), positions,
                         next_cell};
  });
}

}  // namespace polyad
