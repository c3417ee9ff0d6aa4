// Which edits lead from a seen cell to each missing one.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "vae/combinations.hpp"

namespace polyad {

/// Changes an attribute from one value to another. An editor that was not told the first would
/// take anything that looks like any other value for the thing to change.
struct Edit {
  std::size_t mode = 0;
  std::int32_t from = 0, to = 0;

  bool operator==(const Edit&) const = default;
};

struct Route {
  std::int64_t source = 0, target = 0;  ///< Seen, and missing.
  std::vector<std::int32_t> edits;      ///< Indices into EditPlan::edits, in order.
};

struct EditPlan {
  std::vector<Edit> edits;
  std::vector<Route> routes;
};

/// The seen cells that differ from this one in that attribute alone.
std::vector<std::int64_t> seen_neighbours(const CombinationTable& table,
                                          std::span<const std::int64_t> counts, std::int64_t cell,
                                          std::size_t mode);

/// Each missing cell gets the shortest route along the first of `modes` that has one. Every step
/// of it, from one value to another, is shown by some pair of seen cells.
EditPlan plan_edits(const CombinationTable& table, std::span<const std::int64_t> counts,
                    std::span<const std::size_t> modes);

}  // namespace polyad
