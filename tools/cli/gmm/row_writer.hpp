// The rows that gmm predict, gmm impute and gmm sample put out.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "polyad/csv_writer.hpp"
#include "polyad/json.hpp"

namespace polyad::cli {

/// Writes CSV. Under --json, standard output is taken by the report, so rows that would go there
/// are put into the report instead, as its "data".
class RowWriter {
 public:
  RowWriter(const std::string& path, const std::vector<std::string>& names, bool json)
      : names_(names), is_percentage_(names.size()) {
    if (path == "-" && json) {
      columns_.assign(names.size(), Json::array());
      return;
    }
    csv_.emplace(path);
    for (const std::string& name : names) csv_->text(name);
    csv_->end_row();
  }

  /// In CSV this column gets a percent sign, as it had when the model was fitted.
  void set_percentage(std::size_t column) { is_percentage_[column] = true; }

  /// Adds the next cell. A row ends by itself once it has a cell for each name.
  template <class Cell>
  void add(const Cell& cell) {
    if (!csv_) {
      columns_[next_].push_back(cell);
    } else if constexpr (std::is_floating_point_v<Cell>) {
      is_percentage_[next_] ? csv_->percentage(cell) : csv_->number(cell);
    } else if constexpr (std::is_integral_v<Cell>) {
      csv_->integer(cell);
    } else {
      csv_->text(cell);
    }
    next_ = (next_ + 1) % names_.size();
    if (csv_ && next_ == 0) csv_->end_row();
  }

  /// Commits the CSV file, or puts the columns into the report.
  void finish(Json& report) {
    if (csv_) return csv_->commit();
    for (std::size_t c = 0; c < names_.size(); ++c)
      report["data"][names_[c]] = std::move(columns_[c]);
  }

 private:
  std::vector<std::string> names_;
  std::vector<bool> is_percentage_;
  std::optional<CsvWriter> csv_;
  std::vector<Json> columns_;
  std::size_t next_ = 0;
};

}  // namespace polyad::cli
