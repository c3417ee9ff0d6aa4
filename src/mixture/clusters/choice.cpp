#include "mixture/clusters/choice.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace polyad::mixture {
namespace {

constexpr double clear_ambiguity = 0.05;

// A mixture with one component for each cluster.
struct Simple {
  Solution solution;
  ClusterLabels confirmed;  // The clusters that the rows confirm.
  double ambiguity = 0;
  Index slivers = 0;
  double cost = 0;

  Index distinct() const { return confirmed.empty() ? 0 : count_clusters(confirmed); }
  bool is_blurred() const { return ambiguity > 0.2; }
  // Where clusters overlap much, the likelihood cannot tell them from narrow cores under broad
  // components. Pooled sizes rule those out.
  auto rank() const {
    return std::tuple(slivers - distinct(), is_blurred() && !solution.model.pools_sizes, cost);
  }
};

// How far a solution's BIC is behind, in units within which two describe the rows about equally.
double deficit(const Search& search, const Solution& solution, const Solution& best) {
  constexpr double nats_per_cell = 0.025;
  const double cells = search.problem().row_count() * static_cast<double>(best.model.dimensions());
  return (search.cost(solution) - search.cost(best)) / (2 * cells * nats_per_cell);
}

// Among those that are about as good as the best, the one with the clearest clusters. It is empty
// if there is none.
Simple clearest(const Search& search, const std::vector<Solution>& solutions, const Solution& best,
                double table_rows) {
  Simple result;
  for (const Solution& solution : solutions) {
    // Pooled sizes give up some likelihood on purpose.
    if (deficit(search, solution, best) > (solution.model.pools_sizes ? 2 : 1)) continue;
    const Grouping grouping(search.problem(), solution.model, table_rows);
    const ClusterLabels labels = separate_clusters(solution.model.count());
    Simple simple{solution, grouping.clusters(), grouping.ambiguity(labels)};
    simple.slivers = std::ranges::count_if(solution.model.components, [&](const Component& each) {
      return each.weight * static_cast<double>(solution.model.count()) < sliver_share;
    });
    // This is the ICL (Biernacki, Celeux and Govaert 2000), unless the entropy would reward cores.
    const double entropy = simple.is_blurred() ? 1 : grouping.entropy(labels);
    simple.cost = search.cost(solution) + 2 * search.problem().row_count() * entropy;
    if (result.confirmed.empty() || simple.rank() < result.rank()) result = std::move(simple);
  }
  return result;
}

Clustering one_each(Simple simple) {
  const Index count = simple.solution.model.count();
  return {std::move(simple.solution), separate_clusters(count)};
}

// The share of the rows that are not in the cluster which their simple cluster mostly falls in.
double disagreement(const Rows& rows, const Clustering& rich, const Gaussians& simple) {
  const RowLabels components = labels_of(rows, rich.solution.model);
  const RowLabels clusters = labels_of(rows, simple);
  Matrix table(simple.count(), count_clusters(rich.labels) + 1);
  for (Index row = 0; row < rows.count(); ++row)
    table(clusters[row], rich.labels[components[row]] + 1) += 1;
  double agreeing = 0;
  for (Index j = 0; j < table.rows(); ++j) agreeing += std::ranges::max(table.row(j).subspan(1));
  return 1 - agreeing / static_cast<double>(rows.count());
}

// One cluster is an empty answer. Pieces of one group leave many rows in doubt, so components that
// hardly do are the better answer, even without a valley.
bool are_told_apart(const Grouping& grouping, const Gaussians& model, double table_rows) {
  const double smallest =
      std::ranges::min_element(model.components, {}, &Component::weight)->weight;
  return smallest * table_rows >= least_peak_rows &&
         grouping.ambiguity(separate_clusters(model.count())) < clear_ambiguity;
}

// Tied components are so cheap that several of them can beat one of another shape. They then cut
// across the clusters. So if they must be joined, another type goes first if it is about as good.
Solution best_to_join(const Search& search, const Candidates& candidates, double table_rows) {
  const Solution& best = candidates.best();
  if (best.model.type != Covariance::tied ||
      count_clusters(Grouping(search.problem(), best.model, table_rows).clusters()) ==
          best.model.count()) {
    return best;
  }
  std::vector<Solution> others = candidates.with_counts(2, best.model.count());
  std::erase_if(others, [&](const Solution& each) {
    return each.model.type == Covariance::tied || deficit(search, each, best) > 1;
  });
  return others.empty() ? best
                        : std::ranges::min(others, {}, std::bind_front(&Search::cost, &search));
}

}  // namespace

Clustering natural_clusters(Search& search, const Candidates& candidates, double table_rows) {
  const Solution best = best_to_join(search, candidates, table_rows);
  const Grouping grouping(search.problem(), best.model, table_rows);
  Clustering rich{best, grouping.clusters()};
  const Index count = count_clusters(rich.labels);
  if (count == best.model.count() || search.clock().has_ended()) return rich;

  // Peaks that the broad components have hidden may come out with a few more components.
  constexpr Index most_hidden = 3;
  const Index most = std::min(count + most_hidden, best.model.count() - 1);
  std::vector<Solution> solutions = candidates.with_counts(std::max<Index>(count, 2), most);
  if (count > 1) {
    Gaussians peaks = grouping.peaks(rich.labels);
    peaks.degrees = 4;
    constrain(peaks, search.problem().limits);
    solutions.push_back(search.settle(std::move(peaks)));
    for (Index more = count; more <= most && deficit(search, solutions.back(), best) < 3; ++more) {
      solutions.push_back(search.probe_with_pooled_sizes(best.model.type, more, 2));
    }
  }
  Simple simple = clearest(search, solutions, best, table_rows);
  const bool takes_simple =
      simple.distinct() >= std::max<Index>(count, 2) &&
      (count == 1 || disagreement(search.problem().rows, rich, simple.solution.model) > 0.1);
  if (!takes_simple && count == 1 && are_told_apart(grouping, best.model, table_rows)) {
    rich.labels = separate_clusters(best.model.count());
  }
  if (!takes_simple) return rich;
  return {std::move(simple.solution), std::move(simple.confirmed)};
}

Clustering given_clusters(Search& search, Candidates& candidates, Index count, double table_rows) {
  std::vector<Solution> finalists = candidates.finalists();
  std::ranges::stable_sort(finalists, std::bind_front(&Search::is_better, &search));
  const Index found = finalists.front().model.count();
  std::erase_if(finalists, [&](const Solution& each) { return each.model.count() < found; });
  Simple simple = clearest(search, finalists, finalists.front(), table_rows);
  if (simple.is_blurred() && simple.solution.model.type != Covariance::tied &&
      !search.clock().has_ended()) {
    const Solution pooled = search.probe_with_pooled_sizes(simple.solution.model.type, count, 4);
    if (pooled.model.count() == count)
      simple = clearest(search, {simple.solution, pooled}, finalists.front(), table_rows);
  }
  if (!candidates.add_components()) return one_each(std::move(simple));
  const Solution best = best_to_join(search, candidates, table_rows);
  if (best.model.count() == count) return one_each(std::move(simple));
  const Grouping grouping(search.problem(), best.model, table_rows);
  Clustering rich{best, grouping.exactly(count)};
  if (rich.labels.empty()) return one_each(std::move(simple));
  const bool has_same_clusters =
      disagreement(search.problem().rows, rich, simple.solution.model) < 0.02;
  const bool has_clearer_clusters =
      grouping.ambiguity(rich.labels) < std::min(simple.ambiguity / 2, clear_ambiguity) ||
      (simple.distinct() - simple.slivers < count && rich.labels == grouping.largest(count) &&
       grouping.ambiguity(rich.labels) < 0.02);
  return has_same_clusters || has_clearer_clusters ? rich : one_each(std::move(simple));
}

}  // namespace polyad::mixture
