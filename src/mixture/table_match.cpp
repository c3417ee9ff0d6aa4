#include "mixture/table_match.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "io/json.hpp"
#include "io/names.hpp"

namespace polyad::mixture {
namespace {

// Present only if the fitted file had no names.
constexpr const char* width_key = "unnamed_columns";

std::string unnamed_width(const ModelFile& file) {
  if (!file.metadata.contains("settings")) return {};
  const Json settings = Json::parse(file.text("settings"), file.source);
  const Json* width = settings.find(width_key);
  return width != nullptr ? width->as_string() : "";
}

}  // namespace

void record_columns(MixtureFit& fit, const Table& table) {
  fit.mixture.set_columns(table.names());
  if (!table.report().has_names) fit.settings[width_key] = join_text(table.report().columns.size());
}

MatchedTable match_columns(const ModelFile& file, const Mixture& mixture, const Table& table,
                           bool chosen) {
  const TableReport& report = table.report();
  const std::vector<std::string>& names = mixture.columns();
  const std::string width = unnamed_width(file);
  const bool is_named = !names.empty() && width.empty();
  const auto is_present = [&](const std::string& name) {
    return find_name(table.names(), name).has_value();
  };
  if (is_named && report.has_names && (!chosen || std::ranges::all_of(names, is_present))) {
    return {table.select(names), ""};
  }
  if (!chosen && !report.has_names && width == join_text(report.columns.size())) {
    return {table.select(names), ""};
  }
  require(table.columns() == mixture.dimensions(), report.source, " has ", table.columns(),
          " columns of numbers, but ", file.source, " was fitted to ", mixture.dimensions(),
          "; choose them with --columns or --ignore");
  if (!is_named && !report.has_names) return {table, ""};
  return {table, join_text("columns matched by position: ", list_names(table.names()),
                           is_named ? " taken for " + list_names(names) : "")};
}

Tensor spaced_rows(const Table& table, std::int64_t most) {
  const std::int64_t count = std::min(most, table.rows());
  Tensor rows = empty({count, table.columns()}, DType::f64);
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t row = i * table.rows() / count;
    table.copy_rows(row, row + 1, &rows.mutable_values<double>()[i * table.columns()]);
  }
  return rows;
}

}  // namespace polyad::mixture
