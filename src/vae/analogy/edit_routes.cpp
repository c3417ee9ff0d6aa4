#include "vae/analogy/edit_routes.hpp"

#include <algorithm>
#include <optional>
#include <set>

namespace polyad {
namespace {

// For each value of an attribute, the values that some pair of seen combinations links it to.
using Links = std::vector<std::set<std::int32_t>>;

Links shown_changes(const CombinationTable& table, std::span<const std::int64_t> counts,
                    std::size_t mode) {
  Links links(table.extents()[mode]);
  for (std::int64_t combination = 0; combination < table.size(); ++combination) {
    if (counts[combination] == 0) continue;
    for (const std::int64_t other : seen_neighbours(table, counts, combination, mode)) {
      links[table.value(combination, mode)].insert(table.value(other, mode));
    }
  }
  return links;
}

// A breadth-first search over one attribute's values, from the target's own until it meets a seen
// combination. Edits that `edits` lacks are appended to it.
std::optional<Route> find_route(const CombinationTable& table, std::span<const std::int64_t> counts,
                                std::int64_t target, std::size_t mode, const Links& links,
                                std::vector<Edit>& edits) {
  const std::int32_t goal = table.value(target, mode);
  std::vector<std::int32_t> queue{goal}, next_value(links.size(), -1);
  for (std::size_t head = 0; head < queue.size(); ++head) {
    std::int32_t value = queue[head];
    Route route{table.with_value(target, mode, value), target, {}};
    if (counts[route.source] > 0) {
      for (; value != goal; value = next_value[value]) {
        const Edit edit{mode, value, next_value[value]};
        const auto known = std::ranges::find(edits, edit);
        route.edits.push_back(static_cast<std::int32_t>(known - edits.begin()));
        if (known == edits.end()) edits.push_back(edit);
      }
      return route;
    }
    for (const std::int32_t earlier : links[value]) {
      if (earlier == goal || next_value[earlier] >= 0) continue;
      next_value[earlier] = value;
      queue.push_back(earlier);
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::int64_t> seen_neighbours(const CombinationTable& table,
                                          std::span<const std::int64_t> counts,
                                          std::int64_t combination, std::size_t mode) {
  std::vector<std::int64_t> neighbours;
  for (std::int64_t value = 0; value < table.extents()[mode]; ++value) {
    const std::int64_t other = table.with_value(combination, mode, value);
    if (other != combination && counts[other] > 0) neighbours.push_back(other);
  }
  return neighbours;
}

EditPlan plan_edits(const CombinationTable& table, std::span<const std::int64_t> counts,
                    std::span<const std::size_t> modes) {
  EditPlan plan;
  std::vector<bool> routed(table.size());
  for (const std::size_t mode : modes) {
    const Links links = shown_changes(table, counts, mode);
    for (std::int64_t combination = 0; combination < table.size(); ++combination) {
      if (counts[combination] > 0 || routed[combination]) continue;
      if (const auto route = find_route(table, counts, combination, mode, links, plan.edits)) {
        plan.routes.push_back(*route);
        routed[combination] = true;
      }
    }
  }
  return plan;
}

}  // namespace polyad
