#include "mixture/em/density.hpp"

#include <algorithm>
#include <cmath>

#include "backend/linalg.hpp"
#include "mixture/em/factor_gaps.hpp"
#include "mixture/em/gaps.hpp"
#include "mixture/family/tails.hpp"
#include "polyad/require.hpp"

namespace polyad::mixture {
namespace {

// f32 is accurate enough while a component's values are at most about 100 times its narrowest
// deviation. These are the largest squares of that ratio. A shared covariance expands the square of
// the distance, which loses more digits.
constexpr double most_f32_ratio = 1e4;
constexpr double most_shared_f32_ratio = 1e3;

bool fits_f32(const Component& component, Index c, double precision, double most_ratio) {
  const double magnitude = component.mean[c] * component.mean[c] + component.total_variance(c);
  return precision * std::max(magnitude, 1e-6) < most_ratio && magnitude < 1e12;
}

bool fits_f32(const Component& component, const Matrix& whitening, double most_ratio) {
  Values precisions(whitening.rows());
  for (Index i = 0; i < whitening.rows(); ++i) {
    for (Index c = 0; c <= i; ++c) precisions[c] += whitening(i, c) * whitening(i, c);
  }
  for (Index c = 0; c < whitening.rows(); ++c) {
    if (!fits_f32(component, c, precisions[c], most_ratio)) return false;
  }
  return true;
}

// The lower triangular W for which W covariance W' = I.
Matrix whitening_of(const Component& component, Index number) {
  Matrix factor = component.covariance;
  require(cholesky(factor.values(), factor.rows()), "mixture: the covariance of component ", number,
          " is not positive definite");
  invert_lower(factor.values(), factor.rows());
  return factor;
}

// The log of the determinant of a triangular matrix.
double log_diagonal(const Matrix& matrix) {
  double total = 0;
  for (Index c = 0; c < matrix.rows(); ++c) total += std::log(matrix(c, c));
  return total;
}

}  // namespace

template <class T>
Posterior<T> Density::posterior(const Block& block, Workspace& workspace) const {
  const Index count = model_->count();
  const Index width = block.width();
  Posterior<T> result{workspace.take_lines<T>(count, width), workspace.take<T>(width),
                      workspace.take_zeros<double>(count),
                      workspace.take_lines<double>(count, std::ssize(block.gaps())),
                      workspace.take_lines<double>(count, block.gaps().empty() ? 0 : width)};
  const Index peak_count = count * result.gap_log_peaks.width;
  std::fill_n(result.gap_log_peaks.data, peak_count, 0.0);

  // First the distances.
  if (model_->rank() > 0) {
    factor_distances(block, result, workspace);
  } else if (!model_->components.front().dense()) {
    diagonal_distances(block, result, workspace);
  } else if (shares_covariance_) {
    shared_distances(block, result, workspace);
  } else {
    dense_distances(block, result, workspace);
  }
  if (model_->has_heavy_tails()) apply_heavy_tails(block, result, workspace);
  // p(observed) = p(observed, filled) / p(filled | observed). Dividing a density adds twice the
  // divisor's log to the distance.
  for (Index i = 0; i < peak_count; ++i) {
    result.responsibilities.data[i] += static_cast<T>(2 * result.gap_log_peaks.data[i]);
  }

  // Then the softmax, which turns the distances into responsibilities in place.
  workspace.em_kernels<T>().responsibilities(
      workspace.parameters(std::get<Coefficients<T>>(coefficients_).constants), block.weights<T>(),
      result.responsibilities, result.log_densities, result.counts);
  return result;
}

Density::Density(const Gaussians& model, bool with_gaps)
    : model_(&model),
      shares_covariance_(model.type == Covariance::tied && !with_gaps && model.dimensions() > 1) {
  if (model.has_heavy_tails()) std::get<1>(coefficients_).offsets.assign(model.count(), 0.0);
  Values constants = model.rank() > 0                    ? prepare_factors()
                     : !model.components.front().dense() ? prepare_diagonal()
                     : shares_covariance_                ? prepare_shared()
                                                         : prepare_dense(with_gaps);
  for (Index j = 0; j < model.count(); ++j) constants[j] += std::log(model.components[j].weight);
  const double largest = std::ranges::max(constants);
  offset_ = largest - log_two_pi * static_cast<double>(model.dimensions()) / 2;
  if (model.has_heavy_tails()) offset_ += student_constant(model.degrees, model.dimensions());
  auto& [in_f32, in_f64] = coefficients_;
  for (const double constant : constants) in_f64.constants.push_back(constant - largest);
  if (suits_f32_) {
    in_f32 = {converted<float>(in_f64.constants), converted<float>(in_f64.factors),
              converted<float>(in_f64.shifts), converted<float>(in_f64.projections),
              converted<float>(in_f64.offsets)};
  }
}

Values Density::prepare_diagonal() {
  const Index size = model_->dimensions();
  PoolVector<double>& pairs = std::get<1>(coefficients_).factors;
  pairs.resize(2 * model_->count() * size);
  log_variances_ = Matrix(model_->count(), size);
  Values constants(model_->count());
  for (Index j = 0; j < model_->count(); ++j) {
    const Component& component = model_->components[j];
    for (Index c = 0; c < size; ++c) {
      const double scale = 1 / std::sqrt(component.variance(c));
      pairs[2 * (j * size + c)] = scale;
      pairs[2 * (j * size + c) + 1] = scale * component.mean[c];
      log_variances_(j, c) = std::log(component.variance(c));
      constants[j] -= log_variances_(j, c) / 2;
      suits_f32_ = suits_f32_ && fits_f32(component, c, scale * scale, most_f32_ratio);
    }
  }
  return constants;
}

Values Density::prepare_dense(bool with_gaps) {
  const Index size = model_->dimensions();
  Coefficients<double>& in_f64 = std::get<1>(coefficients_);
  in_f64.factors.resize(model_->count() * size * size);
  in_f64.shifts.resize(model_->count() * size);
  precisions_.resize(model_->count());
  Values constants(model_->count());
  std::vector<int> fits(model_->count());
  for_each_component(*model_, [&](Index j) {
    const Component& component = model_->components[j];
    const Matrix whitening = whitening_of(component, j);
    std::ranges::copy(whitening.values(), in_f64.factors.begin() + j * size * size);
    std::ranges::copy(times_vector(whitening, component.mean), in_f64.shifts.begin() + j * size);
    if (with_gaps) precisions_[j] = product(transposed(whitening), whitening);
    constants[j] = log_diagonal(whitening);
    fits[j] = fits_f32(component, whitening, most_f32_ratio) ? 1 : 0;
  });
  suits_f32_ = std::ranges::min(fits) == 1;
  return constants;
}

// |W (x - mean)|^2 = |W x|^2 - 2 x' W' W mean + |W mean|^2. All components share the first term,
// and the last one joins a Gaussian's constant.
Values Density::prepare_shared() {
  Coefficients<double>& in_f64 = std::get<1>(coefficients_);
  const Matrix whitening = whitening_of(model_->components.front(), 0);
  in_f64.factors.assign(whitening.values().begin(), whitening.values().end());
  Values constants(model_->count(), log_diagonal(whitening));
  for (Index j = 0; j < model_->count(); ++j) {
    const Component& component = model_->components[j];
    const Values whitened = times_vector(whitening, component.mean);
    for (const double entry : times_vector(transposed(whitening), whitened)) {
      in_f64.shifts.push_back(-2 * entry);
    }
    if (model_->has_heavy_tails()) {
      in_f64.offsets[j] = dot(whitened, whitened);
    } else {
      constants[j] -= dot(whitened, whitened) / 2;
    }
    suits_f32_ = suits_f32_ && fits_f32(component, whitening, most_shared_f32_ratio);
  }
  return constants;
}

Values Density::prepare_factors() {
  Values constants = prepare_diagonal();
  Coefficients<double>& in_f64 = std::get<1>(coefficients_);
  woodburies_.resize(model_->count());
  for_each_component(*model_, [&](Index j) { woodburies_[j] = Woodbury(model_->components[j]); });
  for (Index j = 0; j < model_->count(); ++j) {
    const Matrix& projection = woodburies_[j].projection;
    in_f64.projections.insert(in_f64.projections.end(), projection.values().begin(),
                              projection.values().end());
    for (const double shift : times_vector(projection, model_->components[j].mean)) {
      in_f64.shifts.insert(in_f64.shifts.end(), {1, shift});
    }
    constants[j] -= woodburies_[j].log_determinant / 2;
  }
  return constants;
}

template <class T>
void Density::diagonal_distances(const Block& block, Posterior<T>& result,
                                 Workspace& workspace) const {
  const Lines<T> distances = result.responsibilities;
  const T* const pairs = workspace.parameters(std::get<Coefficients<T>>(coefficients_).factors);
  const Lines<const T> x = block.lines<T>();
  workspace.em_kernels<T>().diagonal_distances(pairs, x, distances);
  const std::span<const Gap> gaps = block.gaps();
  for (Index j = 0; j < model_->count(); ++j) {
    for (Index i = 0; i < std::ssize(gaps); ++i) {
      // A gap holds zero, so the kernel added the square of the shift, which is taken out again.
      const auto [row, c] = gaps[i];
      const T shift = pairs[2 * (j * x.count + c) + 1];
      line(distances, j)[row] -= shift * shift;
      line(result.gap_means, j)[i] = model_->components[j].mean[c];
      line(result.gap_log_peaks, j)[row] -= (log_variances_(j, c) + log_two_pi) / 2;
    }
  }
}

template <class T>
void Density::dense_distances(const Block& block, Posterior<T>& result,
                              Workspace& workspace) const {
  const Lines<T> distances = result.responsibilities;
  const auto& coefficients = std::get<Coefficients<T>>(coefficients_);
  const T* const factors = workspace.parameters(coefficients.factors);
  const T* const shifts = workspace.parameters(coefficients.shifts);
  const Index size = model_->dimensions();
  FilledBlock<T> filled(block, workspace, size);
  for (Index j = 0; j < model_->count(); ++j) {
    if (!block.gaps().empty()) {
      filled.infer(model_->components[j].mean, precisions_[j], line(result.gap_means, j),
                   line(result.gap_log_peaks, j));
    }
    workspace.em_kernels<T>().whitened_distance(factors + j * size * size, shifts + j * size,
                                                filled.with(line(result.gap_means, j)),
                                                line(distances, j));
  }
}

template <class T>
void Density::shared_distances(const Block& block, Posterior<T>& result,
                               Workspace& workspace) const {
  const Lines<T> distances = result.responsibilities;
  const auto& coefficients = std::get<Coefficients<T>>(coefficients_);
  const Lines<const T> x = block.lines<T>();
  const T* const origin = workspace.take_zeros<T>(x.count);
  T* const norms = workspace.take<T>(x.width);
  workspace.em_kernels<T>().whitened_distance(workspace.parameters(coefficients.factors), origin, x,
                                              norms);
  workspace.product_kernels<T>().combine(workspace.parameters(coefficients.shifts), x, distances);
  workspace.line_kernels<T>().add(norms, distances);
}

template <class T>
void Density::factor_distances(const Block& block, Posterior<T>& result,
                               Workspace& workspace) const {
  const auto& coefficients = std::get<Coefficients<T>>(coefficients_);
  const T* const pairs = workspace.parameters(coefficients.factors);
  const T* const projections = workspace.parameters(coefficients.projections);
  const T* const shifts = workspace.parameters(coefficients.shifts);
  const Index size = model_->dimensions();
  const Index rank = model_->rank();
  const Index width = block.width();
  const Lines<T> distances = result.responsibilities;
  result.projections = workspace.take_lines<T>(model_->count() * rank, width);
  // With gaps, each component sees other values, and so needs products of its own.
  const Index together = block.gaps().empty() ? model_->count() : 1;
  FilledBlock<T> filled(block, workspace, 0);
  FactorGaps<T> gaps(block, workspace, rank);
  for (Index j = 0; j < model_->count(); j += together) {
    gaps.infer(model_->components[j], woodburies_[j], line(result.gap_means, j),
               line(result.gap_log_peaks, j));
    const Lines<const T> x = filled.with(line(result.gap_means, j));
    workspace.em_kernels<T>().diagonal_distances(pairs + 2 * j * size, x,
                                                 {line(distances, j), together, width});
    workspace.product_kernels<T>().combine(
        projections + j * rank * size, x,
        {line(result.projections, j * rank), together * rank, width});
  }
  // The part of each distance that the factors explain is taken off.
  const Lines<T> explained = workspace.take_lines<T>(model_->count(), width);
  for (Index j = 0; j < model_->count(); ++j) {
    workspace.em_kernels<T>().diagonal_distances(shifts + 2 * j * rank,
                                                 {line(result.projections, j * rank), rank, width},
                                                 {line(explained, j), 1, width});
  }
  workspace.line_kernels<T>().subtract(explained.data, distances.count * width, distances.data);
}

template <class T>
void Density::apply_heavy_tails(const Block& block, Posterior<T>& result,
                                Workspace& workspace) const {
  const Lines<T> distances = result.responsibilities;
  const double degrees = model_->degrees;
  const Index size = model_->dimensions();
  const double power = degrees + static_cast<double>(size);
  result.precisions = workspace.take_lines<T>(distances.count, distances.width);
  workspace.em_kernels<T>().heavy_tails(
      static_cast<T>(degrees), static_cast<T>(power),
      workspace.parameters(std::get<Coefficients<T>>(coefficients_).offsets), distances,
      result.precisions.data);
  // A row with gaps follows a t distribution of fewer dimensions.
  const double whole = block.gaps().empty() ? 0 : student_constant(degrees, size);
  for_each_incomplete_row(block.gaps(), [&](std::span<const Gap> gaps) {
    const Index row = gaps.front().row;
    const auto ratio = static_cast<T>(1 - static_cast<double>(gaps.size()) / power);
    const auto shift =
        static_cast<T>(2 * (whole - student_constant(degrees, size - std::ssize(gaps))));
    for (Index j = 0; j < distances.count; ++j) {
      line(distances, j)[row] = ratio * line(distances, j)[row] + shift;
      line(result.precisions, j)[row] *= ratio;
    }
  });
}

Matrix Density::gap_covariance(Index j, std::span<const Gap> gaps) const {
  const Component& component = model_->components[j];
  const Index size = std::ssize(gaps);
  Matrix result(size, size);
  if (component.dense()) {
    for (Index a = 0; a < size; ++a) {
      for (Index b = 0; b < size; ++b)
        result(a, b) = precisions_[j](gaps[a].column, gaps[b].column);
    }
    const Matrix whitening = inverse_root(std::move(result));
    return product(transposed(whitening), whitening);
  }
  if (model_->rank() > 0) result = factor_gap_covariance(component, woodburies_[j], gaps);
  for (Index a = 0; a < size; ++a) result(a, a) += component.variance(gaps[a].column);
  return result;
}

Index Density::distance_flops_per_row() const {
  const Index count = model_->count();
  const Index size = model_->dimensions();
  if (!model_->components.front().dense()) return (4 + 2 * model_->rank()) * count * size;
  const Index triangle = size * (size + 3);
  return shares_covariance_ ? triangle + 2 * count * size : count * triangle;
}

template Posterior<float> Density::posterior(const Block&, Workspace&) const;
template Posterior<double> Density::posterior(const Block&, Workspace&) const;

}  // namespace polyad::mixture
