#include "mixture/rows/survey.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "core/threads/parallel.hpp"
#include "core/watch.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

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

// Of one stretch of the rows, up to `next`.
struct Tally {
  Index next = 0;
  Index end = 0;
  std::vector<Column> columns;
  Index rows = 0;
  double weight = 0;
  Index missing_cells = 0;
};

// Calls body(row, values, weight) for the rows in [first, last) of this rank's share that count,
// until it returns false.
template <class Body>
void for_each_row(const Source& source, Index first, Index last, const Body& body) {
  const Table& table = *source.table;
  const std::span<const double> weights = source.weights;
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

// Continues as far as this rank's rows go, and marks those that count.
void advance(const Source& source, Tally& shared, std::vector<std::uint8_t>& counts) {
  const Partition& shares = *source.shares;
  Tally tally = shared;  // Neighbours would share a cache line.
  const Index last = std::min(tally.end, shares.last());
  for_each_row(source, tally.next - shares.first(), last - shares.first(),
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
  tally.next = last;
  shared = std::move(tally);
}

// A stretch that goes on beyond a rank's share is handed to the next rank. The standard units then
// have the same bits for any number of ranks, and so has the whole search.
std::vector<Tally> tally_rows(const Source& source, std::vector<std::uint8_t>& counts) {
  const Index rows = source.shares->total();
  const Index tasks = std::clamp<Index>(rows / (4 * block_rows), 1, 64);
  std::vector<Tally> tallies;
  for (Index task = 0; task < tasks; ++task) {
    tallies.push_back({task * rows / tasks, (task + 1) * rows / tasks,
                       std::vector<Column>(source.table->columns())});
  }
  const auto is_open = [](const Tally& tally) { return tally.next < tally.end; };
  while (std::ranges::any_of(tallies, is_open)) {
    std::vector<Index> own;
    for (Index task = 0; task < tasks; ++task) {
      if (is_open(tallies[task]) && source.shares->owns(tallies[task].next)) own.push_back(task);
    }
    parallel_for(std::ssize(own), [&](Index index, int /*worker*/) {
      advance(source, tallies[own[index]], counts);
    });
    if (source.ranks().size() == 1) break;
    Packet advanced;
    for (const Index task : own) {
      const Tally& tally = tallies[task];
      advanced.put(task, tally.next, tally.columns, tally.rows, tally.weight, tally.missing_cells);
    }
    for (Packet& packet : gather(source.ranks(), advanced)) {
      for (Index task = 0; !packet.is_used_up();) {
        packet.take(task);
        Tally& tally = tallies[task];
        packet.take(tally.next, tally.columns, tally.rows, tally.weight, tally.missing_cells);
      }
    }
  }
  return tallies;
}

// Draws one row from each of `size` equal runs of the rows that count, so that a sorted table is
// sampled evenly.
std::vector<Index> draw_sample(const Partition& shares, const std::vector<std::uint8_t>& counts,
                               Index size, Rng& rng) {
  const Partition counted = Partition::held(shares.ranks(), std::ranges::count(counts, 1));
  const Index rows = counted.total();
  std::vector<Index> sample;
  Index row = -1;
  Index position = counted.first() - 1;
  for (Index run = 0; run < size; ++run) {
    const Index first = run * rows / size;
    const Index wanted = first + rng.below((run + 1) * rows / size - first);
    if (!counted.owns(wanted)) continue;
    while (position < wanted) position += counts[++row];
    sample.push_back(shares.first() + row);
  }
  return concatenated(shares.ranks(), std::move(sample));
}

class DistinctRows {
 public:
  Index count() const { return std::ssize(seen_); }

  /// True if the row is new.
  bool add(std::span<const double> values) {
    Values key(values.begin(), values.end());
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

Survey survey_table(const Source& source, Index sample_size, Rng& rng) {
  const Stage stage("survey the table");
  const Table& table = *source.table;
  std::vector<std::uint8_t> counts(table.rows());
  const std::vector<Tally> tallies = tally_rows(source, counts);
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
  survey.sample = draw_sample(*source.shares, counts, std::min(sample_size, survey.rows), rng);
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
                 if (seen_here.add(values)) candidates.push_back(source.shares->first() + row);
                 return seen_here.count() < enough;
               });
  for (const Index row : seen.add(source, concatenated(source.ranks(), candidates), enough)) {
    sample.insert(std::ranges::lower_bound(sample, row), row);
  }
  return seen.count();
}

}  // namespace polyad::mixture
