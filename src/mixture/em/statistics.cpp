#include "mixture/em/statistics.hpp"

#include <algorithm>

#include "mixture/em/gaps.hpp"

namespace polyad::mixture {
namespace {

// The whole symmetric matrix second_j / weight: [columns, columns]
Matrix dense_second_moment(const Statistics& statistics, Index j, double weight) {
  const StatisticsLayout& layout = statistics.layout;
  const double* const second = &statistics.sums[layout.second(j)];
  const double factor = 1 / weight;
  Matrix moment(layout.columns, layout.columns);
  for (Index i = 0; i < layout.columns; ++i) {
    for (Index c = 0; c <= i; ++c)
      moment(i, c) = moment(c, i) = second[i * layout.stride + c] * factor;
  }
  return moment;
}

template <class T>
T* scatter_scratch(const Visit& visit, Index stride) {
  static_assert(2 * block_rows >= scatter_batch + scatter_unit);
  return visit.workspace.take<T>(2 * std::max(block_rows, visit.block.width()) * stride);
}

}  // namespace

Values Statistics::first_moment(Index j) const {
  Values moment(layout.columns);
  for (Index c = 0; c < layout.columns; ++c) moment[c] = sums[layout.first(j) + c] / count(j);
  return moment;
}

Matrix Statistics::second_moment(Index j) const {
  if (layout.dense) return dense_second_moment(*this, j, count(j));
  Matrix moment(1, layout.columns);
  for (Index c = 0; c < layout.columns; ++c) moment(0, c) = sums[layout.second(j) + c] / count(j);
  return moment;
}

// S = the mean of x x' over all rows - sum_j w_j m_j m_j'
void set_shared_covariance(const Statistics& statistics, Gaussians& next) {
  Matrix covariance = dense_second_moment(statistics, 0, statistics.total_weight);
  for (const Component& component : next.components) {
    add_outer(covariance, -component.weight / statistics.total_weight, component.mean,
              component.mean);
  }
  make_symmetric(covariance.values(), covariance.rows());
  for (Component& component : next.components) component.covariance = covariance;
}

Accumulator::Accumulator(const Gaussians& model, const Density& density)
    : model_(model),
      density_(density),
      layout_{.components = model.count(),
              .columns = model.dimensions(),
              .stride = (model.dimensions() + scatter_unit - 1) / scatter_unit * scatter_unit,
              .dense = model.components.front().dense(),
              .shared = density.shares_covariance()} {
  if (!layout_.dense || layout_.shared) return;
  auto& [in_f32, in_f64] = means_;
  in_f64.reserve(layout_.components * layout_.columns);
  for (const Component& each : model.components) {
    in_f64.insert(in_f64.end(), each.mean.begin(), each.mean.end());
  }
  in_f32 = converted<float>(in_f64);
}

template <class T>
void Accumulator::add(const Visit& visit, const Posterior<T>& posterior) const {
  visit.workspace.line_kernels<double>().add(
      posterior.counts, {&visit.sums[layout_.count(0)], 1, layout_.components});
  if (!layout_.dense) return add_diagonal(visit, posterior);
  if (layout_.shared) return add_shared(visit, posterior);
  add_dense(visit, posterior);
}

template <class T>
void Accumulator::add_diagonal(const Visit& visit, const Posterior<T>& posterior) const {
  visit.workspace.em_kernels<T>().diagonal_statistics(
      readable(posterior.responsibilities), visit.block.lines<T>(), &visit.sums[layout_.first(0)],
      &visit.sums[layout_.second(0)],
      visit.upcoming != nullptr ? visit.upcoming->lines<T>().data : nullptr);
  // A gap holds zero, so the kernel added nothing for it. It adds its expected x and x^2 here.
  for (Index j = 0; j < layout_.components; ++j) {
    const Component& component = model_.components[j];
    for (const auto& [row, c] : visit.block.gaps()) {
      const double responsibility = line(posterior.responsibilities, j)[row];
      const double mean = component.mean[c];
      visit.sums[layout_.first(j) + c] += responsibility * mean;
      visit.sums[layout_.second(j) + c] += responsibility * (mean * mean + component.variance(c));
    }
  }
}

template <class T>
void Accumulator::add_dense(const Visit& visit, const Posterior<T>& posterior) const {
  FilledBlock<T> filled(visit.block, visit.workspace);
  T* const scratch = scatter_scratch<T>(visit, layout_.stride);
  const T* const means = visit.workspace.parameters(std::get<PoolVector<T>>(means_));
  for (Index j = 0; j < layout_.components; ++j) {
    const T* const responsibilities = line(posterior.responsibilities, j);
    double* const second = &visit.sums[layout_.second(j)];
    visit.workspace.em_kernels<T>().scatter({.x = filled.with(line(posterior.gap_means, j)),
                                             .mean = means + j * layout_.columns,
                                             .weights = responsibilities,
                                             .stride = layout_.stride,
                                             .scratch = scratch,
                                             .first = &visit.sums[layout_.first(j)],
                                             .second = second});
    filled.add_gap_covariance(density_.precision(j), responsibilities, second, layout_.stride);
  }
}

// A row's responsibilities add up to its weight, so the sum of all second_j does not need them.
template <class T>
void Accumulator::add_shared(const Visit& visit, const Posterior<T>& posterior) const {
  Workspace& workspace = visit.workspace;
  const Lines<const T> x = visit.block.lines<T>();
  const T* const origin = workspace.take_zeros<T>(layout_.columns);
  auto* const unused = workspace.take_zeros<double>(layout_.columns);
  workspace.product_kernels<T>().correlate(readable(posterior.responsibilities), x,
                                           &visit.sums[layout_.first(0)]);
  workspace.em_kernels<T>().scatter({.x = x,
                                     .mean = origin,
                                     .weights = visit.block.weights<T>(),
                                     .stride = layout_.stride,
                                     .scratch = scatter_scratch<T>(visit, layout_.stride),
                                     .first = unused,
                                     .second = &visit.sums[layout_.second(0)]});
}

template void Accumulator::add(const Visit&, const Posterior<float>&) const;
template void Accumulator::add(const Visit&, const Posterior<double>&) const;

}  // namespace polyad::mixture
