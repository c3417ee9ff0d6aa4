// Which edits lead from a seen combination to each missing one.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "vae/combinations.hpp"

namespace polyad {

/// Changes an attribute from one value to another. The editor must be told both: if it only knew
/// "make it red", it would change everything that has any other value's colour.
struct Edit {
  std::size_t mode = 0;
  std::int32_t from = 0, to = 0;

  bool operator==(const Edit&) const = default;
};

/// A series of edits that turns a seen combination, the source, into a missing one, the target.
struct Route {
  std::int64_t source = 0, target = 0;
  std::vector<std::int32_t> edits;  ///< Indices into EditPlan::edits, in order.
};

struct EditPlan {
  std::vector<Edit> edits;
  std::vector<Route> routes;
};

/// The seen combinations that differ from this one in that attribute alone.
std::vector<std::int64_t> seen_neighbours(const CombinationTable& table,
                                          std::span<const std::int64_t> counts,
                                          std::int64_t combination, std::size_t mode);

/// Each missing combination gets the shortest route along the first of `modes` that has one. Every
/// edit on it is shown by some pair of seen combinations.
EditPlan plan_edits(const CombinationTable& table, std::span<const std::int64_t> counts,
                    std::span<const std::size_t> modes);

}  // namespace polyad
