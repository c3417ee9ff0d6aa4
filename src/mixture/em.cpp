// EM for a Gaussian mixture. Row i has the values x_i and the weight u_i, which is usually 1.
// Component j has the weight w_j, the mean m_j and the covariance S_j.
//
// The E step finds the responsibilities: how probable it is that row i came from component j.
//
//   r_ij = w_j N(x_i | m_j, S_j) / sum_k w_k N(x_i | m_k, S_k)      [rows, components]
//
// The M step needs only three sums of them, the sufficient statistics:
//
//   count_j  = sum_i u_i r_ij                                       [components]
//   first_j  = sum_i u_i r_ij x_i                                   [components, columns]
//   second_j = sum_i u_i r_ij x_i x_i'                              [components, columns, columns]
//
// It then sets
//
//   w_j = count_j / sum_k count_k
//   m_j = first_j / count_j
//   S_j = second_j / count_j - m_j m_j'
//
// No iteration lowers the likelihood.
//
// A covariance is "dense" if it is a matrix (full or tied), and otherwise only its diagonal is
// kept. It is "shared" if it is tied and no cell is missing, so that its work is done once for all
// components. The details lie below this file:
//
//   em/density.cpp                     r_ij for one block of rows
//   em/statistics.cpp                  the three sums for one block
//   backend/reference/mixture/em.cpp   the kernels that those two call, as plain loops
//   em/gaps.cpp                        missing cells
//   family/                            Student's t, factor covariances and shrinkage
//   em/run.cpp                         when to stop, and acceleration
//   rows/rows.cpp                      the pass over the blocks, on threads or on a device
#include "mixture/em.hpp"

#include <algorithm>
#include <utility>

#include "autograd/checker.hpp"
#include "core/watch.hpp"
#include "mixture/em/density.hpp"
#include "mixture/em/run.hpp"
#include "mixture/family/factors.hpp"
#include "mixture/family/shrinkage.hpp"

namespace polyad::mixture {
namespace {

double checked(const char* source, double log_likelihood) {
  if (const Checker* const checker = active_checker) {
    checker->check_number(source, "the log-likelihood", log_likelihood);
  }
  return log_likelihood;
}

// constrain() pools tied covariances by their counts, but those of Student's t go by their masses.
void weigh_by_mass(const Statistics& statistics, Gaussians& next) {
  const double usual = statistics.total_mass() / statistics.total_weight;
  for (Index j = 0; j < next.count(); ++j) {
    for (double& entry : next.components[j].covariance.values()) {
      entry *= statistics.mass(j) / statistics.count(j) / usual;
    }
  }
}

}  // namespace

Solution run_em(const Problem& problem, Gaussians model, const EmPlan& plan) {
  EmRun run(problem, plan);
  while (run.needs_step()) {
    auto [likelihood, next] = em_step(problem, model, plan.accuracy);
    // This returns `next`, or a mixture further along EM's path if the plan allows acceleration.
    model = run.advance(std::move(model), likelihood, std::move(next));
  }
  return run.finish(std::move(model));
}

EmStep em_step(const Problem& problem, const Gaussians& model, Accuracy accuracy) {
  const Stage stage("EM step");
  const Statistics statistics = e_step(problem.rows, model, accuracy);
  return {statistics.log_likelihood, m_step(statistics, model, problem.limits)};
}

Gaussians refitted(const Problem& problem, Gaussians model, int steps) {
  for (int step = 0; step < steps; ++step) model = em_step(problem, model, Accuracy::rough).next;
  return model;
}

// The responsibilities of all rows are never stored. Each block's are added to the sums while the
// block is still in cache.
Statistics e_step(const Rows& rows, const Gaussians& model, Accuracy accuracy) {
  const Density density(model, rows.has_gaps());
  const Accumulator accumulator(model, density);
  // f32 is twice as fast, but is used only if no component is too narrow for it.
  const bool may_use_f32 = accuracy == Accuracy::rough && rows.stored_types() == StoredTypes::both;
  const DType dtype = may_use_f32 && density.suits_f32() ? DType::f32 : DType::f64;
  count_flops(rows.count(), density.flops_per_row() + accumulator.flops_per_row());

  // This calls the body for each block of rows, on threads or on a device, and adds up visit.sums.
  Values sums = rows.sum_anywhere(accumulator.layout().size(), dtype, [&](const Visit& visit) {
    with_real_type(dtype, [&]<class T>(T) {
      // block [columns, block rows] -> responsibilities [components, block rows]
      const Posterior<T> posterior = density.posterior<T>(visit.block, visit.workspace);
      add_log_likelihood(visit, posterior);
      accumulator.add(visit, posterior);  // To count_j, first_j and second_j.
    });
  });
  // sums[0] is the log-likelihood, without a constant that all rows have in common.
  const double per_row = checked("an EM step", sums[0] / rows.weight() + density.offset());
  return {.layout = accumulator.layout(),
          .sums = std::move(sums),
          .total_weight = rows.weight(),
          .log_likelihood = per_row};
}

Gaussians m_step(const Statistics& statistics, const Gaussians& model, const Limits& limits) {
  Gaussians next = model.with_components(std::vector<Component>(model.count()));
  for_each_component(model, [&](Index j) {
    if (!statistics.has_rows(j)) return;
    auto& [weight, mean, covariance, loadings] = next.components[j];
    weight = statistics.count(j);
    // A dense component sums x less its old mean, which is added back below.
    mean = statistics.first_moment(j);         // first_j / count_j
    if (statistics.layout.shared) return;      // One covariance for all is set below.
    covariance = statistics.second_moment(j);  // second_j / count_j
    if (statistics.layout.dense) {
      add_outer(covariance, -1, mean, mean);
      add_scaled(mean, 1, model.components[j].mean);
    } else {
      for (Index c = 0; c < model.dimensions(); ++c) covariance(0, c) -= mean[c] * mean[c];
    }
    if (model.rank() > 0) {
      refit_factors(next.components[j], model.components[j], statistics.cross_moment(j));
    }
  });
  if (statistics.layout.shared) set_shared_covariance(statistics, next);
  if (model.type == Covariance::tied && model.has_heavy_tails() && !statistics.layout.shared) {
    weigh_by_mass(statistics, next);
  }
  std::erase_if(next.components, [](const Component& each) { return each.weight == 0; });
  if (limits.shrinks) shrink_covariances(next, limits);
  constrain(next, limits);  // Normalises the weights, and applies the covariance type and floors.
  return next;
}

Gaussians estimate_from_labels(const Problem& problem, const Gaussians& model,
                               const RowLabels& labels) {
  const Stage stage("estimate from labels");
  const Rows& rows = problem.rows;
  const Density density(model, rows.has_gaps());
  const Accumulator accumulator(model, density);
  count_flops(rows.count(), density.flops_per_row() + accumulator.flops_per_row());
  Values sums = rows.sum(accumulator.layout().size(), [&](const Visit& visit) {
    // The posterior's values for missing cells are kept, and its responsibilities are replaced.
    const Posterior<double> posterior = density.posterior<double>(visit.block, visit.workspace);
    std::fill_n(posterior.responsibilities.data, model.count() * visit.block.width(), 0.0);
    std::fill_n(posterior.counts, model.count(), 0.0);
    for (Index row = 0; row < visit.block.rows(); ++row) {
      const Index j = labels[visit.first_row + row];
      const double weight = visit.block.weights<double>()[row];
      line(posterior.responsibilities, j)[row] = weight;
      posterior.counts[j] += weight;
    }
    accumulator.add(visit, posterior);
  });
  return m_step({accumulator.layout(), std::move(sums), rows.weight()}, model, problem.limits);
}

double log_likelihood(const Rows& rows, const Gaussians& model) {
  const Stage stage("log-likelihood");
  const Density density(model, rows.has_gaps());
  count_flops(rows.count(), density.flops_per_row());
  const Values sums = rows.sum_anywhere(1, DType::f64, [&](const Visit& visit) {
    add_log_likelihood(visit, density.posterior<double>(visit.block, visit.workspace));
  });
  return checked("a mixture", sums[0] / rows.weight() + density.offset());
}

}  // namespace polyad::mixture
