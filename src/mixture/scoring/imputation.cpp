#include "mixture/scoring/imputation.hpp"

#include <algorithm>
#include <cmath>

#include "backend/linalg.hpp"
#include "core/threads/parallel.hpp"
#include "core/watch.hpp"
#include "mixture/scoring/scorer.hpp"
#include "mixture/state.hpp"
#include "polyad/ops.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace mixture {
namespace {

// One row's missing cells under one component.
struct Conditional {
  const double* means;  // [gaps]
  Matrix scale;         // [gaps, gaps]
  double degrees;
};

// Under Student's t, the observed cells add to the degrees of freedom, and tell the row's
// precision.
Conditional conditional(const Gaussians& model, const Density& density, const Block& block,
                        const Posterior<double>& posterior, Index j, std::span<const Gap> gaps) {
  Conditional result{line(posterior.gap_means, j) + (gaps.data() - block.gaps().data()),
                     density.gap_covariance(j, gaps),
                     model.degrees + static_cast<double>(model.dimensions() - std::ssize(gaps))};
  if (!model.has_heavy_tails()) return result;
  for (double& entry : result.scale.values())
    entry /= line(posterior.precisions, j)[gaps.front().row];
  return result;
}

// -> values, deviations [rows, columns], in the data's own units
void fill_with_means(const Scorer& scorer, const Scaling& scaling, const Block& block,
                     double* values, double* deviations) {
  const Gaussians& model = scorer.model();
  Workspace workspace;
  const Posterior<double> posterior = scorer.density().posterior<double>(block, workspace);
  for_each_incomplete_row(block.gaps(), [&](std::span<const Gap> gaps) {
    const Index row = gaps.front().row;
    std::vector<Moments> mixed(gaps.size());
    double total = 0;
    for (Index j = 0; j < model.count(); ++j) {
      const double probability = line(posterior.responsibilities, j)[row];
      if (probability < 1e-9) continue;
      const auto [means, scale, degrees] =
          conditional(model, scorer.density(), block, posterior, j, gaps);
      total += probability;
      const double share = probability / total;
      for (Index a = 0; a < std::ssize(gaps); ++a) {
        const Index c = gaps[a].column;
        const double unit = scaling.scale[c];
        const Moments own = untransformed(
            scaling.transform(c),
            {scaling.center[c] + unit * means[a], unit * unit * scale(a, a) / (1 - 2 / degrees)});
        mixed[a].mix(own, share);
      }
    }
    for (Index a = 0; a < std::ssize(gaps); ++a) {
      values[row * model.dimensions() + gaps[a].column] = mixed[a].mean;
      deviations[row * model.dimensions() + gaps[a].column] = std::sqrt(mixed[a].variance);
    }
  });
}

// Calls body(block, first row) for the blocks of rows [count, columns] that have gaps.
template <class Body>
void for_each_incomplete_block(const Tensor& rows, const Scaling& scaling, const Body& body) {
  const Stage stage("fill missing cells");
  const Index count = rows.shape()[0];
  const Index size = rows.shape()[1];
  const std::span<const double> values = rows.values<double>();
  parallel_for((count + block_rows - 1) / block_rows, [&](Index index, int /*worker*/) {
    const Index first = index * block_rows;
    Block block;
    block.load(values.subspan(first * size, std::min(block_rows, count - first) * size), {},
               scaling, StoredTypes::f64);
    if (!block.gaps().empty()) body(block, first);
  });
}

Tensor f64_copy_of(const Tensor& rows) { return to_tensor(rows.to_vector(), rows.shape()); }

}  // namespace

Moments untransformed(const ColumnTransform& transform, Moments moments) {
  constexpr double places[] = {0, 1.1544053947399682, 2.366759410734541, 3.750439717725742};
  constexpr double weights[] = {8.0 / 35, 0.2401231786050127, 0.030757123967586497,
                                0.000548268855972217};
  if (!transform.is_active()) return moments;
  const double center = transform.invert(moments.mean);
  double first = 0, second = 0;
  for (int i = 0; i < 4; ++i) {
    for (const double sign : {-1, 1}) {
      const double offset =
          transform.invert(moments.mean + sign * places[i] * std::sqrt(moments.variance)) - center;
      first += weights[i] * offset;
      second += weights[i] * offset * offset;
    }
  }
  return {center + first, std::max(second - first * first, 0.0)};
}

Values draw_gaps(const Gaussians& model, const Density& density, const Block& block,
                 std::uint64_t seed, Index first_row) {
  Workspace workspace;
  const Posterior<double> posterior = density.posterior<double>(block, workspace);
  Values draws;
  for_each_incomplete_row(block.gaps(), [&](std::span<const Gap> gaps) {
    const Index row = gaps.front().row;
    Rng rng(seed, first_row + row);
    Index j = 0;
    for (double left = rng.uniform() * block.weights<double>()[row];
         j + 1 < model.count() && left >= line(posterior.responsibilities, j)[row]; ++j) {
      left -= line(posterior.responsibilities, j)[row];
    }
    auto [means, root, degrees] = conditional(model, density, block, posterior, j, gaps);
    require(cholesky(root.values(), root.rows()), "mixture: the covariance of component ", j,
            " is too close to singular to draw missing cells from");
    const double stretch = 1 / std::sqrt(draw_precision(degrees, rng));
    Values noise(gaps.size());
    for (double& entry : noise) entry = stretch * rng.normal();
    for (Index a = 0; a < root.rows(); ++a) draws.push_back(means[a] + dot(root.row(a), noise));
  });
  return draws;
}

}  // namespace mixture

using namespace mixture;

MixtureImputation Mixture::impute(const Tensor& rows) const {
  const State& own = state();
  MixtureImputation result{{}, zeros({own.count_rows(rows), dimensions()}, DType::f64)};
  result.rows = f64_copy_of(rows);
  double* const values = result.rows.mutable_values<double>().data();
  double* const deviations = result.deviations.mutable_values<double>().data();
  const Scorer& scorer = own.scorer();
  for_each_incomplete_block(result.rows, own.scaling, [&](const Block& block, Index first) {
    fill_with_means(scorer, own.scaling, block, values + first * dimensions(),
                    deviations + first * dimensions());
  });
  return result;
}

Tensor Mixture::draw_missing(const Tensor& rows, Rng& rng) const {
  const State& own = state();
  own.count_rows(rows);
  Tensor result = f64_copy_of(rows);
  const std::span<double> values = result.mutable_values<double>();
  const Scorer& scorer = own.scorer();
  const std::uint64_t seed = rng.bits();
  for_each_incomplete_block(result, own.scaling, [&](const Block& block, Index first) {
    const Values draws = draw_gaps(scorer.model(), scorer.density(), block, seed, first);
    for (std::size_t i = 0; i < draws.size(); ++i) {
      const auto [row, c] = block.gaps()[i];
      values[(first + row) * dimensions() + c] = own.scaling.in_own_units(c, draws[i]);
    }
  });
  return result;
}

}  // namespace polyad
