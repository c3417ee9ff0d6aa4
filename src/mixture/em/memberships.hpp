// The responsibilities of a sample's rows, as a list that leaves out the small ones.
#pragma once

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

/// Each row's most probable component.
RowLabels labels_of(const Rows& rows, const Gaussians& model);

}  // namespace polyad::mixture
