#include "mixture/rows/row_partition.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <string>

#include "backend/same_arithmetic.hpp"
#include "core/pool.hpp"
#include "mixture/fit_options.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad::mixture {

void require_same_task(const FitOptions& options, const Table& table) {
  const Ranks& ranks = options.ranks;
  if (ranks.size() == 1) return;
  require_same_arithmetic(ranks);
  ranks.require_same("the list of columns", list_names(table.names(), table.names().size()));
  std::map<std::string, std::string> settings = describe_settings(options);
  settings["components"] = join_text(options.components);
  settings["most_components"] = join_text(options.most_components);
  settings["search_rows"] = join_text(options.search_rows);
  settings["rank"] = join_text(options.rank);
  settings["time_limit"] = join_text(options.time_limit);
  const MomentStartOptions& moments = options.moments;
  Packet rest;
  rest.put(moments.augmentation, moments.iterations, moments.batch);
  if (moments.known_covariance.defined()) rest.put(moments.known_covariance.to_vector());
  if (const Mixture& start = options.start; start.defined()) {
    rest.put(start.weights().to_vector(), start.means().to_vector(),
             start.covariances().to_vector());
  }
  for (const auto& [name, text] : settings) ranks.require_same("the option " + name, text);
  ranks.require_same("the checksum of the start and the moments' options",
                     join_text(digest(rest.bytes())));
}

// Each job goes, the costliest first, to the rank that has the least work yet.
std::vector<Index> RowPartition::own_jobs(std::span<const Index> costs) const {
  std::vector<Index> order(costs.size()), own;
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](Index job) { return costs[job]; });
  std::vector<Index> loads(ranks().size());
  for (const Index job : order) {
    const auto lightest = std::ranges::min_element(loads);
    *lightest += costs[job];
    if (lightest - loads.begin() == ranks().rank()) own.push_back(job);
  }
  std::ranges::sort(own);
  return own;
}

std::pair<Index, Index> RowPartition::own_tasks(Index tasks) const {
  return {first_task(ranks().rank(), tasks), first_task(ranks().rank() + 1, tasks)};
}

void RowPartition::complete_task_sums(double* sums, Index tasks, Index size, Index stride) const {
  if (is_alone()) return;
  const auto bytes_of_rank = [&](Index rank) {
    const Index first = first_task(rank, tasks), last = first_task(rank + 1, tasks);
    return std::span(reinterpret_cast<char*>(sums + first * stride),
                     sizeof(double) * (last - first) * stride);
  };
  const std::span<char> own = bytes_of_rank(ranks().rank());
  PoolVector<Parcels> parcels;
  for (int other = 0; other < ranks().size(); ++other) {
    parcels.push_back({{own.data(), own.size()}, bytes_of_rank(other)});
  }
  exchange(ranks(), parcels, tasks * size);
}

}  // namespace polyad::mixture
