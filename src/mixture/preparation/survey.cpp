#include "mixture/preparation/survey.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <tuple>

#include "core/threads/parallel.hpp"
#include "core/watch.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad::mixture {
namespace {

// Sums about the column's first value, so that no digits are lost if the values lie far from zero.
struct ColumnSums {
  double weight = 0;
  double origin = 0;
  double sum = 0;
  double squares = 0;
  double extent = 0;  // The furthest that a value lies from the origin.
  double least = HUGE_VAL;
  double greatest = -HUGE_VAL;
  double log_slopes = 0;  // Of the column's transform.

  void add(double value, double row_weight) {
    if (weight == 0) origin = value;
    const double offset = value - origin;
    weight += row_weight;
    sum += row_weight * offset;
    squares += row_weight * offset * offset;
    extent = std::max(extent, std::abs(offset));
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
  void add(const ColumnSums& other) {
    if (other.weight == 0) return;
    if (weight == 0) origin = other.origin;
    const double shift = other.origin - origin;
    weight += other.weight;
    squares += other.squares + shift * (2 * other.sum + shift * other.weight);
    sum += other.sum + shift * other.weight;
    extent = std::max(extent, std::abs(shift) + other.extent);
    least = std::min(least, other.least);
    greatest = std::max(greatest, other.greatest);
    log_slopes += other.log_slopes;
  }
};

// The sums over one stretch of the table, which have got as far as row `next`.
struct Stretch {
  Index next = 0;
  Index end = 0;
  std::vector<ColumnSums> columns;
  Index rows = 0;
  double weight = 0;
  Index missing_cells = 0;
};

// Continues a stretch as far as this rank's rows go, and marks those that are usable.
void advance(const Source& source, Stretch& stored, std::vector<std::uint8_t>& is_usable) {
  const RowPartition& partition = *source.partition;
  Stretch stretch = stored;  // A copy, since neighbouring stretches share a cache line.
  const Index last = std::min(stretch.end, partition.last());
  for_each_row(source, stretch.next - partition.first(), last - partition.first(),
               [&](Index row, std::span<const double> values, double weight) {
                 is_usable[row] = 1;
                 ++stretch.rows;
                 stretch.weight += weight;
                 for (std::size_t c = 0; c < values.size(); ++c) {
                   if (std::isnan(values[c])) {
                     ++stretch.missing_cells;
                   } else if (const ColumnTransform transform =
                                  source.scaling->transform(static_cast<Index>(c));
                              transform.is_active()) {
                     stretch.columns[c].add(transform.apply(values[c]), weight);
                     stretch.columns[c].log_slopes += weight * transform.log_slope(values[c]);
                   } else {
                     stretch.columns[c].add(values[c], weight);
                   }
                 }
                 return true;
               });
  stretch.next = last;
  stored = std::move(stretch);
}

// The stretches depend only on the number of rows. One that goes on beyond a rank's rows is
// handed to the next. So the standard units have the same bits for any number of ranks and
// threads, and so has the whole search.
std::vector<Stretch> sum_stretches(const Source& source, std::vector<std::uint8_t>& is_usable) {
  const Index rows = source.total_rows();
  const Index tasks = std::clamp<Index>(rows / (4 * block_rows), 1, 64);
  std::vector<Stretch> stretches;
  for (Index task = 0; task < tasks; ++task) {
    stretches.push_back({task * rows / tasks, (task + 1) * rows / tasks,
                         std::vector<ColumnSums>(source.table->columns())});
  }
  const auto is_open = [](const Stretch& stretch) { return stretch.next < stretch.end; };
  while (std::ranges::any_of(stretches, is_open)) {
    std::vector<Index> own;
    for (Index task = 0; task < tasks; ++task) {
      if (is_open(stretches[task]) && source.partition->owns(stretches[task].next))
        own.push_back(task);
    }
    parallel_for(std::ssize(own), [&](Index index, int /*worker*/) {
      advance(source, stretches[own[index]], is_usable);
    });
    source.partition->update_all(stretches, own, [](Stretch& each) {
      return std::tie(each.next, each.columns, each.rows, each.weight, each.missing_cells);
    });
  }
  return stretches;
}

class DistinctRows {
 public:
  Index count() const { return std::ssize(seen_); }

  /// True if the row is new.
  bool add(std::span<const double> values) {
    Values key(values.begin(), values.end());
    // NaN cannot be ordered, and no cell holds infinity.
    for (double& value : key) value = std::isnan(value) ? HUGE_VAL : value;
    return seen_.insert(std::move(key)).second;
  }

  /// Adds rows until there are `enough`, and returns those that were new.
  std::vector<Index> add(const Source& source, std::span<const Index> rows, Index enough) {
    std::vector<Index> added;
    for (Index first = 0; first < std::ssize(rows) && count() < enough; first += block_rows) {
      const Matrix block =
          source.fetch(rows.subspan(first, std::min(block_rows, std::ssize(rows) - first)));
      for (Index i = 0; i < block.rows() && count() < enough; ++i) {
        if (add(block.row(i).first(source.table->columns()))) added.push_back(rows[first + i]);
      }
    }
    return added;
  }

 private:
  std::set<Values> seen_;
};

void add_column(const ColumnSums& column, const std::string& name, Survey& survey) {
  require(column.weight > 0, "column ", in_quotes(name), " has no values; leave it out");
  const double offset = column.sum / column.weight;
  const double variance = column.squares / column.weight - offset * offset;
  require(column.extent < 1e145, "column ", in_quotes(name), " spans ", column.extent,
          ", which is too much to square; rescale it, or remove the value that stands out");
  require(column.extent == 0 || variance > 1e-280, "column ", in_quotes(name), " varies by only ",
          column.extent, ", which is too little to square; rescale it");
  survey.scaling.center.push_back(column.origin + offset);
  survey.scaling.scale.push_back(column.extent == 0 ? 1 : std::sqrt(variance));
  survey.constant.push_back(column.extent == 0);
  survey.ranges.push_back({column.least, column.greatest});
}

}  // namespace

Survey survey_table(const Source& source, Index sample_size, Rng& rng) {
  const Stage stage("survey the table");
  const Table& table = *source.table;
  std::vector<std::uint8_t> is_usable(table.rows());
  const std::vector<Stretch> stretches = sum_stretches(source, is_usable);
  Survey survey{.scaling = {.transforms = source.scaling->transforms}};
  std::vector<ColumnSums> columns(table.columns());
  for (const Stretch& stretch : stretches) {
    survey.rows += stretch.rows;
    survey.weight += stretch.weight;
    survey.missing_cells += stretch.missing_cells;
    for (std::size_t c = 0; c < columns.size(); ++c) columns[c].add(stretch.columns[c]);
  }
  require(survey.rows > 0, "there are no rows with a value and a weight to fit a mixture to");
  for (std::size_t c = 0; c < columns.size(); ++c) add_column(columns[c], table.names()[c], survey);
  // A constant column has no scale of its own, and must not set a spherical model's floor.
  const double smallest = std::ranges::min(survey.scaling.scale);
  for (std::size_t c = 0; c < columns.size(); ++c) {
    if (survey.constant[c]) survey.scaling.scale[c] = smallest;
    survey.log_jacobian +=
        columns[c].log_slopes - columns[c].weight * std::log(survey.scaling.scale[c]);
  }
  survey.sample = source.draw_sample(is_usable, std::min(sample_size, survey.rows), rng);
  return survey;
}

Index count_distinct_rows(const Source& source, Index enough, std::vector<Index>& sample) {
  DistinctRows seen;
  seen.add(source, sample, enough);
  if (seen.count() == enough) return enough;
  // What is new to one rank may repeat a row of an earlier one, so these are only candidates.
  DistinctRows seen_here = seen;
  std::vector<Index> candidates;
  for_each_row(source, 0, source.table->rows(),
               [&](Index row, std::span<const double> values, double /*weight*/) {
                 if (seen_here.add(values)) candidates.push_back(source.partition->first() + row);
                 return seen_here.count() < enough;
               });
  for (const Index row : seen.add(source, source.partition->joined(candidates), enough)) {
    sample.insert(std::ranges::lower_bound(sample, row), row);
  }
  return seen.count();
}

}  // namespace polyad::mixture
