// The responsibilities of a sample's rows, as a list that leaves out the small ones.
#pragma once

#include <span>
#include <vector>

#include "mixture/em.hpp"

namespace polyad::mixture {

struct Membership {
  Index row;
  Index component;
  double weight;  ///< The responsibility, times the row's weight.
};

/// Those whose responsibility is above `least`, in the order of their rows.
std::vector<Membership> memberships_of(const Rows& rows, const Gaussians& model, double least);

/// Calls body(memberships) with those of each row.
template <class Body>
void for_each_row_of(std::span<const Membership> all, const Body& body) {
  for (std::size_t first = 0, last = 0; first < all.size(); first = last) {
    while (last < all.size() && all[last].row == all[first].row) ++last;
    body(all.subspan(first, last - first));
  }
}

/// Each row's most probable component.
RowLabels labels_of(const Rows& rows, const Gaussians& model);

}  // namespace polyad::mixture
