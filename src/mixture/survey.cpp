#include "mixture/survey.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "core/watch.hpp"
#include "io/names.hpp"

namespace polyad::mixture {
namespace {

// Sums about the column's first value, so that a large shift cancels nothing.
struct Column {
  double weight = 0;
  double origin = 0;
  double sum = 0;
  double squares = 0;
  double reach = 0;  // The furthest that a value lies from the origin.

  void add(double value, double share) {
    if (weight == 0) origin = value;
    const double offset = value - origin;
    weight += share;
    sum += share * offset;
    squares += share * offset * offset;
    reach = std::max(reach, std::abs(offset));
  }
  void add(const Column& other) {
    if (other.weight == 0) return;
    if (weight == 0) origin = other.origin;
    const double shift = other.origin - origin;
    weight += other.weight;
    squares += other.squares + shift * (2 * other.sum + shift * other.weight);
    sum += other.sum + shift * other.weight;
    reach = std::max(reach, std::abs(shift) + other.reach);
  }
};

struct Tally {
  std::vector<Column> columns;
  Index rows = 0;
  double weight = 0;
  Index missing_cells = 0;
};

// Calls body(row, values, weight) for the rows in [first, last) that count, until it returns false.
template <class Body>
void for_each_row(const Table& table, std::span<const double> weights, Index first, Index last,
                  const Body& body) {
  Matrix block(std::min(block_rows, last - first), table.columns());
  for (Index top = first; top < last; top += block_rows) {
    const Index bottom = std::min(last, top + block_rows);
    table.copy_rows(top, bottom, block.values().data());
    for (Index row = top; row < bottom; ++row) {
      const std::span<const double> values = block.row(row - top);
      const double weight = weights.empty() ? 1 : weights[row];
      const auto is_missing = [](double value) { return std::isnan(value); };
      if (weight == 0 || std::ranges::all_of(values, is_missing)) continue;
      if (!body(row, values, weight)) return;
    }
  }
}

// Draws one row from each of `size` equal runs of the rows that count, so that a sorted table is
// sampled evenly.
std::vector<Index> draw_sample(const std::vector<std::uint8_t>& counts, Index rows, Index size,
                               Rng& rng) {
  std::vector<Index> sample;
  Index row = -1;
  Index position = -1;
  for (Index run = 0; run < size; ++run) {
    const Index first = run * rows / size;
    const Index wanted = first + rng.below((run + 1) * rows / size - first);
    while (position < wanted) position += counts[++row];
    sample.push_back(row);
  }
  return sample;
}

void add_column(const Column& column, const std::string& name, Survey& survey) {
  require(column.weight > 0, "column ", in_quotes(name), " has no values; leave it out");
  const double offset = column.sum / column.weight;
  const double variance = column.squares / column.weight - offset * offset;
  require(column.reach < 1e145, "column ", in_quotes(name), " spans ", column.reach,
          ", which is too much to square; rescale it, or remove the value that stands out");
  require(column.reach == 0 || variance > 1e-280, "column ", in_quotes(name), " varies by only ",
          column.reach, ", which is too little to square; rescale it");
  survey.scaling.center.push_back(column.origin + offset);
  survey.scaling.scale.push_back(column.reach == 0 ? 1 : std::sqrt(variance));
  survey.constant.push_back(column.reach == 0);
  survey.observed.push_back(column.weight);
}

}  // namespace

Survey survey_table(const Table& table, std::span<const double> weights, Index sample_size,
                    Rng& rng) {
  const Stage stage("survey the table");
  const Index tasks = std::clamp<Index>(table.rows() / (4 * block_rows), 1, 64);
  std::vector<Tally> tallies(tasks);
  std::vector<std::uint8_t> counts(table.rows());
  parallel_for(tasks, [&](Index task, int /*worker*/) {
    Tally tally{std::vector<Column>(table.columns())};
    for_each_row(table, weights, task * table.rows() / tasks, (task + 1) * table.rows() / tasks,
                 [&](Index row, std::span<const double> values, double weight) {
                   counts[row] = 1;
                   ++tally.rows;
                   tally.weight += weight;
                   for (std::size_t c = 0; c < values.size(); ++c) {
                     if (std::isnan(values[c])) {
                       ++tally.missing_cells;
                     } else {
                       tally.columns[c].add(values[c], weight);
                     }
                   }
                   return true;
                 });
    tallies[task] = std::move(tally);
  });
  Survey survey;
  std::vector<Column> columns(table.columns());
  for (const Tally& tally : tallies) {
    survey.rows += tally.rows;
    survey.weight += tally.weight;
    survey.missing_cells += tally.missing_cells;
    for (std::size_t c = 0; c < columns.size(); ++c) columns[c].add(tally.columns[c]);
  }
  require(survey.rows > 0, "there are no rows with a value and a weight to fit a mixture to");
  for (std::size_t c = 0; c < columns.size(); ++c) add_column(columns[c], table.names()[c], survey);
  // A constant column has no scale of its own, and must not set a spherical model's floor.
  const double smallest = std::ranges::min(survey.scaling.scale);
  for (std::size_t c = 0; c < columns.size(); ++c) {
    if (survey.constant[c]) survey.scaling.scale[c] = smallest;
  }
  survey.sample = draw_sample(counts, survey.rows, std::min(sample_size, survey.rows), rng);
  return survey;
}

Index count_distinct_rows(const Table& table, std::span<const double> weights, Index enough,
                          std::vector<Index>& sample) {
  std::set<Values> seen;
  const auto is_new = [&](std::span<const double> values) {
    Values key(values.begin(), values.end());
    for (double& value : key) value = std::isnan(value) ? HUGE_VAL : value;
    return seen.insert(std::move(key)).second;
  };
  Values values(table.columns());
  for (const Index row : sample) {
    table.copy_rows(row, row + 1, values.data());
    if (is_new(values) && std::ssize(seen) == enough) return enough;
  }
  for_each_row(table, weights, 0, table.rows(),
               [&](Index row, std::span<const double> candidate, double /*weight*/) {
                 if (is_new(candidate)) sample.insert(std::ranges::lower_bound(sample, row), row);
                 return std::ssize(seen) < enough;
               });
  return std::ssize(seen);
}

}  // namespace polyad::mixture
