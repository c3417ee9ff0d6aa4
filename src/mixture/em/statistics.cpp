#include "mixture/em/statistics.hpp"

#include <algorithm>

#include "mixture/em/factor_gaps.hpp"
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

double Statistics::total_mass() const {
  if (!layout.heavy_tails) return total_weight;
  double total = 0;
  for (Index j = 0; j < layout.components; ++j) total += mass(j);
  return total;
}

Values Statistics::first_moment(Index j) const {
  Values moment(layout.columns);
  for (Index c = 0; c < layout.columns; ++c) moment[c] = sums[layout.first(j) + c] / mass(j);
  return moment;
}

Matrix Statistics::second_moment(Index j) const {
  if (layout.dense) return dense_second_moment(*this, j, mass(j));
  Matrix moment(1, layout.columns);
  for (Index c = 0; c < layout.columns; ++c) moment(0, c) = sums[layout.second(j) + c] / mass(j);
  return moment;
}

Matrix Statistics::cross_moment(Index j) const {
  Matrix moment(layout.rank, layout.columns);
  add_scaled(moment.values(), 1 / mass(j), std::span(sums).subspan(layout.cross(j)));
  return moment;
}

// S = the mean of x x' over all rows - sum_j w_j m_j m_j'
void set_shared_covariance(const Statistics& statistics, Gaussians& next) {
  const double total = statistics.total_mass();
  Matrix covariance = dense_second_moment(statistics, 0, total);
  for (Index j = 0; j < next.count(); ++j) {
    const Values& mean = next.components[j].mean;
    if (statistics.has_rows(j)) add_outer(covariance, -statistics.mass(j) / total, mean, mean);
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
              .shared = density.shares_covariance(),
              .heavy_tails = model.has_heavy_tails(),
              .rank = model.rank()} {
  if (layout_.shared && layout_.heavy_tails) {
    ones_ = {PoolVector<float>(model.count(), 1), PoolVector<double>(model.count(), 1)};
  }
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
  Lines<const T> weights = readable(posterior.responsibilities);
  if (layout_.heavy_tails) {
    const ProductKernels<T>& kernels = visit.workspace.product_kernels<T>();
    const Index width = weights.width;
    T* const products = visit.workspace.take<T>(weights.count * width);
    kernels.weigh(posterior.precisions.data, {weights.data, 1, weights.count * width}, products);
    for (Index j = 0; j < weights.count; ++j) {
      kernels.correlate({line(weights, j), 1, width}, {line(posterior.precisions, j), 1, width},
                        &visit.sums[layout_.mass(j)]);
    }
    weights.data = products;
  }
  if (layout_.shared) return add_shared(visit, weights);
  if (layout_.dense) return add_dense(visit, posterior, weights);
  add_diagonal(visit, posterior, weights);
  if (layout_.rank > 0) add_cross(visit, posterior, weights);
}

template <class T>
void Accumulator::add_diagonal(const Visit& visit, const Posterior<T>& posterior,
                               Lines<const T> weights) const {
  visit.workspace.em_kernels<T>().diagonal_statistics(
      weights, visit.block.lines<T>(), &visit.sums[layout_.first(0)],
      &visit.sums[layout_.second(0)],
      visit.upcoming != nullptr ? visit.upcoming->lines<T>().data : visit.upcoming_rows);
  // A gap holds zero, so the kernel added nothing for it. It adds its expected x and x^2 here.
  for (Index j = 0; j < layout_.components; ++j) {
    const double* gap_mean = line(posterior.gap_means, j);
    for (const auto& [row, c] : visit.block.gaps()) {
      const double mean = *gap_mean++;
      const double weighted = line(weights, j)[row] * mean;
      visit.sums[layout_.first(j) + c] += weighted;
      visit.sums[layout_.second(j) + c] +=
          weighted * mean +
          line(posterior.responsibilities, j)[row] * model_.components[j].variance(c);
    }
  }
}

template <class T>
void Accumulator::add_cross(const Visit& visit, const Posterior<T>& posterior,
                            Lines<const T> weights) const {
  const ProductKernels<T>& kernels = visit.workspace.product_kernels<T>();
  const Lines<T> projections = posterior.projections;
  for (Index j = 0; j < layout_.components; ++j) {
    T* const own = line(projections, j * layout_.rank);
    kernels.weigh(line(weights, j), {own, layout_.rank, weights.width}, own);
  }
  kernels.correlate(readable(projections), visit.block.lines<T>(), &visit.sums[layout_.cross(0)]);
  FactorGaps<T> gaps(visit.block, visit.workspace, layout_.rank);
  for (Index j = 0; j < layout_.components && !visit.block.gaps().empty(); ++j) {
    gaps.add_statistics(model_.components[j], density_.woodbury(j),
                        {.responsibilities = line(posterior.responsibilities, j),
                         .projections = line(projections, j * layout_.rank),
                         .gap_means = line(posterior.gap_means, j),
                         .second = &visit.sums[layout_.second(j)],
                         .cross = &visit.sums[layout_.cross(j)]});
  }
}

template <class T>
void Accumulator::add_dense(const Visit& visit, const Posterior<T>& posterior,
                            Lines<const T> weights) const {
  FilledBlock<T> filled(visit.block, visit.workspace, layout_.columns);
  T* const scratch = scatter_scratch<T>(visit, layout_.stride);
  const T* const means = visit.workspace.parameters(std::get<PoolVector<T>>(means_));
  for (Index j = 0; j < layout_.components; ++j) {
    double* const second = &visit.sums[layout_.second(j)];
    visit.workspace.em_kernels<T>().scatter({.x = filled.with(line(posterior.gap_means, j)),
                                             .mean = means + j * layout_.columns,
                                             .weights = line(weights, j),
                                             .stride = layout_.stride,
                                             .scratch = scratch,
                                             .first = &visit.sums[layout_.first(j)],
                                             .second = second});
    filled.add_gap_covariance(density_.precision(j), line(posterior.responsibilities, j), second,
                              layout_.stride);
  }
}

// The sum of all second_j needs only each row's total over the components. Under a Gaussian, that
// is the row's own weight.
template <class T>
void Accumulator::add_shared(const Visit& visit, Lines<const T> weights) const {
  Workspace& workspace = visit.workspace;
  const Lines<const T> x = visit.block.lines<T>();
  const T* const origin = workspace.take_zeros<T>(layout_.columns);
  auto* const unused = workspace.take_zeros<double>(layout_.columns);
  const T* totals = visit.block.weights<T>();
  if (layout_.heavy_tails) {
    const Lines<T> sums = workspace.take_lines<T>(1, x.width);
    workspace.product_kernels<T>().combine(workspace.parameters(std::get<PoolVector<T>>(ones_)),
                                           weights, sums);
    totals = sums.data;
  }
  workspace.product_kernels<T>().correlate(weights, x, &visit.sums[layout_.first(0)]);
  workspace.em_kernels<T>().scatter({.x = x,
                                     .mean = origin,
                                     .weights = totals,
                                     .stride = layout_.stride,
                                     .scratch = scatter_scratch<T>(visit, layout_.stride),
                                     .first = unused,
                                     .second = &visit.sums[layout_.second(0)]});
}

template void Accumulator::add(const Visit&, const Posterior<float>&) const;
template void Accumulator::add(const Visit&, const Posterior<double>&) const;

}  // namespace polyad::mixture
