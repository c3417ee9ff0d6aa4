#include "mixture/density.hpp"

#include <algorithm>
#include <cmath>

#include "backend/linalg.hpp"
#include "mixture/gaps.hpp"
#include "polyad/require.hpp"

namespace polyad::mixture {
namespace {

// f32 serves while the data's magnitude is within about 100 of a component's narrowest deviations.
// A shared covariance expands the square, which loses more.
constexpr double sharpest_for_f32 = 1e4;
constexpr double sharpest_shared_for_f32 = 1e3;

bool is_blunt(const Component& component, Index c, double precision, double sharpest) {
  const double magnitude = component.mean[c] * component.mean[c] + component.variance(c);
  return precision * std::max(magnitude, 1e-6) < sharpest && magnitude < 1e12;
}

bool is_blunt(const Component& component, const Matrix& whitening, double sharpest) {
  Values precisions(whitening.rows());
  for (Index i = 0; i < whitening.rows(); ++i) {
    for (Index c = 0; c <= i; ++c) precisions[c] += whitening(i, c) * whitening(i, c);
  }
  for (Index c = 0; c < whitening.rows(); ++c) {
    if (!is_blunt(component, c, precisions[c], sharpest)) return false;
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

double log_diagonal(const Matrix& matrix) {
  double total = 0;
  for (Index c = 0; c < matrix.rows(); ++c) total += std::log(matrix(c, c));
  return total;
}

}  // namespace

Density::Density(const Gaussians& model, bool with_gaps)
    : model_(&model),
      shares_covariance_(model.type == Covariance::tied && !with_gaps && model.dimensions() > 1) {
  Values constants = !model.components.front().dense() ? prepare_diagonal()
                     : shares_covariance_              ? prepare_shared()
                                                       : prepare_dense(with_gaps);
  for (Index j = 0; j < model.count(); ++j) constants[j] += std::log(model.components[j].weight);
  const double largest = std::ranges::max(constants);
  offset_ = largest - log_two_pi * static_cast<double>(model.dimensions()) / 2;
  auto& [narrow, wide] = coefficients_;
  for (const double constant : constants) wide.constants.push_back(constant - largest);
  if (suits_f32_) {
    narrow = {converted<float>(wide.constants), converted<float>(wide.factors),
              converted<float>(wide.shifts)};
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
      suits_f32_ = suits_f32_ && is_blunt(component, c, scale * scale, sharpest_for_f32);
    }
  }
  return constants;
}

Values Density::prepare_dense(bool with_gaps) {
  const Index size = model_->dimensions();
  Coefficients<double>& wide = std::get<1>(coefficients_);
  wide.factors.resize(model_->count() * size * size);
  wide.shifts.resize(model_->count() * size);
  precisions_.resize(model_->count());
  Values constants(model_->count());
  std::vector<int> blunt(model_->count());
  for_each_component(*model_, [&](Index j) {
    const Component& component = model_->components[j];
    const Matrix whitening = whitening_of(component, j);
    std::ranges::copy(whitening.values(), wide.factors.begin() + j * size * size);
    std::ranges::copy(times_vector(whitening, component.mean), wide.shifts.begin() + j * size);
    if (with_gaps) precisions_[j] = product(transposed(whitening), whitening);
    constants[j] = log_diagonal(whitening);
    blunt[j] = is_blunt(component, whitening, sharpest_for_f32) ? 1 : 0;
  });
  suits_f32_ = std::ranges::min(blunt) == 1;
  return constants;
}

// |W (x - mean)|^2 = |W x|^2 - 2 x' W' W mean + |W mean|^2, whose first term all components share.
Values Density::prepare_shared() {
  Coefficients<double>& wide = std::get<1>(coefficients_);
  const Matrix whitening = whitening_of(model_->components.front(), 0);
  wide.factors.assign(whitening.values().begin(), whitening.values().end());
  Values constants(model_->count(), log_diagonal(whitening));
  for (Index j = 0; j < model_->count(); ++j) {
    const Component& component = model_->components[j];
    const Values whitened = times_vector(whitening, component.mean);
    for (const double pull : times_vector(transposed(whitening), whitened)) {
      wide.shifts.push_back(-2 * pull);
    }
    constants[j] -= dot(whitened, whitened) / 2;
    suits_f32_ = suits_f32_ && is_blunt(component, whitening, sharpest_shared_for_f32);
  }
  return constants;
}

template <class T>
void Density::measure_diagonal(const Block& block, Posterior<T>& result,
                               Workspace& workspace) const {
  const T* const pairs = workspace.parameters(std::get<Coefficients<T>>(coefficients_).factors);
  const Lines<const T> x = block.lines<T>();
  workspace.kernels<T>().diagonal_distances(pairs, x, result.shares);
  const std::span<const Gap> gaps = block.gaps();
  for (Index j = 0; j < model_->count(); ++j) {
    for (Index i = 0; i < std::ssize(gaps); ++i) {
      // A gap holds zero, so the kernel counted the square of the shift.
      const auto [row, c] = gaps[i];
      const T shift = pairs[2 * (j * x.count + c) + 1];
      line(result.shares, j)[row] -= shift * shift;
      line(result.fills, j)[i] = model_->components[j].mean[c];
      line(result.gap_peaks, j)[row] -= (log_variances_(j, c) + log_two_pi) / 2;
    }
  }
}

template <class T>
void Density::measure_dense(const Block& block, Posterior<T>& result, Workspace& workspace) const {
  const auto& coefficients = std::get<Coefficients<T>>(coefficients_);
  const T* const factors = workspace.parameters(coefficients.factors);
  const T* const shifts = workspace.parameters(coefficients.shifts);
  const Index size = model_->dimensions();
  FilledBlock<T> filled(block, workspace);
  for (Index j = 0; j < model_->count(); ++j) {
    if (!block.gaps().empty()) {
      filled.infer(model_->components[j].mean, precisions_[j], line(result.fills, j),
                   line(result.gap_peaks, j));
    }
    workspace.kernels<T>().whitened_distance(factors + j * size * size, shifts + j * size,
                                             filled.with(line(result.fills, j)),
                                             line(result.shares, j));
  }
}

template <class T>
void Density::measure_shared(const Block& block, Posterior<T>& result, Workspace& workspace) const {
  const auto& coefficients = std::get<Coefficients<T>>(coefficients_);
  const Lines<const T> x = block.lines<T>();
  const T* const origin = workspace.take_zeros<T>(x.count);
  T* const norms = workspace.take<T>(x.width);
  workspace.kernels<T>().whitened_distance(workspace.parameters(coefficients.factors), origin, x,
                                           norms);
  workspace.kernels<T>().combine(workspace.parameters(coefficients.shifts), x, result.shares);
  workspace.lines<T>().add(norms, result.shares);
}

template <class T>
Posterior<T> Density::evaluate(const Block& block, Workspace& workspace) const {
  const Index count = model_->count();
  const Index width = block.width();
  Posterior<T> result{workspace.take_lines<T>(count, width), workspace.take<T>(width),
                      workspace.take_zeros<double>(count),
                      workspace.take_lines<double>(count, std::ssize(block.gaps())),
                      workspace.take_lines<double>(count, block.gaps().empty() ? 0 : width)};
  const Index peaks = count * result.gap_peaks.width;
  std::fill_n(result.gap_peaks.data, peaks, 0.0);
  if (!model_->components.front().dense()) {
    measure_diagonal(block, result, workspace);
  } else if (shares_covariance_) {
    measure_shared(block, result, workspace);
  } else {
    measure_dense(block, result, workspace);
  }
  // The density of the observed cells is that of the filled row, over the peak of the filled cells.
  for (Index i = 0; i < peaks; ++i) {
    result.shares.data[i] += static_cast<T>(2 * result.gap_peaks.data[i]);
  }
  workspace.kernels<T>().posteriors(
      workspace.parameters(std::get<Coefficients<T>>(coefficients_).constants), block.weights<T>(),
      result.shares, result.log_densities, result.masses);
  return result;
}

template Posterior<float> Density::evaluate(const Block&, Workspace&) const;
template Posterior<double> Density::evaluate(const Block&, Workspace&) const;

}  // namespace polyad::mixture
