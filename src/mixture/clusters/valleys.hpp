// Whether the rows show a valley between two components.
//
// Two Gaussians that cover an even ridge have a dip between them, although the rows have none. So
// the test is on the rows themselves. Those of both components are projected onto the direction
// that separates the two best, and their density along it is estimated with a kernel.
#pragma once

#include <vector>

#include "mixture/em/memberships.hpp"

namespace polyad::mixture {

/// Two components that share some rows.
struct Border {
  Index first = 0;
  Index second = 0;
  /// By how many standard errors the density between them falls clearly below the lower peak.
  double valley = 0;
};

/// The rows must have no gaps. Components that the rows tell apart almost surely have no border.
std::vector<Border> find_borders(const Problem& problem, const Gaussians& model,
                                 const std::vector<Membership>& memberships);

/// inverse(covariance) times a vector [columns]
Values precision_times(const Component& component, std::span<const double> vector);

}  // namespace polyad::mixture
