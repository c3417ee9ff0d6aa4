#include "mixture/preparation/weights.hpp"

#include <algorithm>
#include <map>
#include <string_view>

#include "mixture/preparation/columns.hpp"

namespace polyad::mixture {
namespace {

// How often the typical distinct row occurs. rows [count, columns + 1]
double usual_copies(const Matrix& rows) {
  std::map<std::string_view, double> counts;
  for (Index row = 0; row < rows.rows(); ++row) {
    const std::span bytes = std::as_bytes(rows.row(row).first(rows.columns() - 1));
    counts[{reinterpret_cast<const char*>(bytes.data()), bytes.size()}] += 1;
  }
  Values copies;
  for (const auto& entry : counts) copies.push_back(entry.second);
  std::ranges::sort(copies);
  return copies[(copies.size() - 1) / 2];
}

}  // namespace

Evidence weigh_evidence(const Source& source, const Survey& survey, bool is_plain) {
  constexpr double most_small_count = 3;  // On average.
  const auto is_fraction = [](double weight) { return weight != std::floor(weight); };
  const bool are_whole = !source.partition->any(std::ranges::any_of(source.weights, is_fraction));
  const bool are_small = survey.weight <= most_small_count * static_cast<double>(survey.rows);
  if (is_plain && are_whole && are_small) return {};

  const Matrix rows = some_sampled_rows(source, survey);
  Values weights(rows.rows());
  for (Index row = 0; row < rows.rows(); ++row) weights[row] = rows.row(row).back();
  std::ranges::sort(weights);
  const double copies = is_plain ? 1 : usual_copies(rows);
  if (copies == 1 && survey.weight == static_cast<double>(survey.rows) && are_whole) return {};
  // Only on a grid can a row really have been seen often.
  if (are_whole && ColumnValues(source, survey).fill_grid()) return {};

  // A few heavy rows would otherwise be all the evidence, and hide the clusters of the others.
  const double most = 2 * weights[weights.size() * 3 / 4];
  const double limit = is_plain || weights.back() <= most ? HUGE_VAL : most;
  double sum = 0, squares = 0;
  for (const double weight : weights) {
    sum += std::min(weight, limit);
    squares += std::min(weight, limit) * std::min(weight, limit);
  }
  return {copies * squares / sum, limit};
}

}  // namespace polyad::mixture
