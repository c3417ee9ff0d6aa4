#include "mixture/em/memberships.hpp"

#include <algorithm>

namespace polyad::mixture {

std::vector<Membership> memberships_of(const Rows& rows, const Gaussians& model, double least) {
  const Density density(model, rows.has_gaps());
  return rows.collect<Membership>([&](const Visit& visit, std::vector<Membership>& found) {
    const Posterior<double> posterior = density.posterior<double>(visit.block, visit.workspace);
    for (Index row = 0; row < visit.block.rows(); ++row) {
      const double least_weight = least * visit.block.weights<double>()[row];
      for (Index j = 0; j < model.count(); ++j) {
        const double weight = line(posterior.responsibilities, j)[row];
        if (weight > least_weight) found.push_back({visit.first_row + row, j, weight});
      }
    }
  });
}

RowLabels labels_of(const Rows& rows, const Gaussians& model) {
  RowLabels labels(rows.count());
  const double least = 0.5 / static_cast<double>(model.count());
  for_each_row_of<Membership>(
      memberships_of(rows, model, least), [&](std::span<const Membership> row) {
        const Membership best = std::ranges::max(row, {}, &Membership::weight);
        labels[best.row] = static_cast<std::int32_t>(best.component);
      });
  return labels;
}

}  // namespace polyad::mixture
