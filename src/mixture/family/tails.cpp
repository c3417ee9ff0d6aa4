#include "mixture/family/tails.hpp"

#include <algorithm>
#include <cmath>

#include "core/watch.hpp"

namespace polyad::mixture {
namespace {

// All are above 2, so that the variances are finite.
constexpr double choices[] = {HUGE_VAL, 80, 40, 20, 12, 8, 5.5, 4, 3};

// By Stirling's series. std::lgamma writes to a global, so threads cannot share it.
double log_gamma(double x) {
  double skipped = 1;
  for (; x < 16; x += 1) skipped *= x;
  const double y = 1 / (x * x);
  const double series = (1.0 / 12 - y * (1.0 / 360 - y * (1.0 / 1260 - y / 1680))) / x;
  return (x - 0.5) * std::log(x) - x + log_two_pi / 2 + series - std::log(skipped);
}

struct Bin {
  double share;
  double distance;
};

// A histogram of the rows' squared distances from the components that are responsible for them.
std::vector<Bin> distances_of(const Rows& rows, Gaussians model) {
  constexpr Index bins = 400;
  constexpr Index bins_per_octave = 16;
  // The distances are read off the precisions, so a Gaussian is taken as a t that is nearly one.
  model.degrees = std::min(model.degrees, 1e6);
  const auto size = static_cast<double>(model.dimensions());
  const Density density(model, rows.has_gaps());
  const Values sums = rows.sum(2 * bins, [&](const Visit& visit) {
    const Posterior<double> posterior = density.posterior<double>(visit.block, visit.workspace);
    for (Index j = 0; j < model.count(); ++j) {
      for (Index row = 0; row < visit.block.rows(); ++row) {
        const double weight = line(posterior.responsibilities, j)[row];
        if (weight <= 1e-3 * visit.block.weights<double>()[row]) continue;
        // This counts each missing cell with its expected share of the distance.
        const double distance = std::max(
            (model.degrees + size) / line(posterior.precisions, j)[row] - model.degrees, 1e-9);
        const double place = bins_per_octave * (std::log2(distance / size) + 6);
        const auto bin = static_cast<Index>(std::clamp(place, 0.0, bins - 1.0));
        visit.sums[2 * bin] += weight;
        visit.sums[2 * bin + 1] += weight * distance;
      }
    }
  });
  std::vector<Bin> histogram;
  for (Index bin = 0; bin < bins; ++bin) {
    const double weight = sums[2 * bin];
    if (weight > 0) histogram.push_back({weight / rows.weight(), sums[2 * bin + 1] / weight});
  }
  return histogram;
}

struct Tails {
  double degrees = HUGE_VAL;
  double scale = 1;  // Of the covariances.
  double likelihood = -HUGE_VAL;
};

// The likeliest scale for these degrees, by EM in that one number.
Tails fit_scale(const std::vector<Bin>& histogram, double degrees, Index dimensions) {
  const auto size = static_cast<double>(dimensions);
  const bool is_gaussian = std::isinf(degrees);
  double scale = 1;
  for (int step = 0; step < (is_gaussian ? 1 : 8); ++step) {
    double mass = 0;
    double spread = 0;
    for (const auto& [share, distance] : histogram) {
      const double weight = is_gaussian ? share : share / (degrees + distance / scale);
      mass += weight;
      spread += weight * distance;
    }
    scale = spread / mass / size;
  }
  double likelihood = is_gaussian ? 0 : student_constant(degrees, dimensions);
  for (const auto& [share, distance] : histogram) {
    const double d = distance / scale;
    const double fall = is_gaussian ? d : (degrees + size) * std::log1p(d / degrees);
    likelihood -= share * (fall + size * std::log(scale)) / 2;
  }
  return {degrees, scale, likelihood};
}

}  // namespace

double student_constant(double degrees, Index dimensions) {
  const double half = static_cast<double>(dimensions) / 2;
  return log_gamma(degrees / 2 + half) - log_gamma(degrees / 2) - half * std::log(degrees / 2);
}

// A mean and r factors fit r + 1 rows exactly. That must stay well below the share (v + r) / (v +
// n) of a component's rows.
double safe_degrees(double wanted, const Gaussians& model, double rows) {
  const auto rank = static_cast<double>(model.rank());
  const double share = 2 * (rank + 1) * static_cast<double>(model.count()) / rows;
  double degrees = HUGE_VAL;
  for (const double choice : choices) {
    const double limit = (choice + rank) / (choice + static_cast<double>(model.dimensions()));
    if (choice >= wanted && limit > share) degrees = choice;
  }
  return degrees;
}

bool choose_tails(const Problem& problem, Gaussians& model) {
  const Stage stage("choose the tails");
  const std::vector<Bin> histogram = distances_of(problem.rows, model);
  const double rows = std::max(problem.row_count(), 2.0);
  Tails best;
  double present_scale = 1;
  for (const double degrees : choices) {
    Tails tails = fit_scale(histogram, degrees, model.dimensions());
    if (degrees == model.degrees) present_scale = tails.scale;
    if (std::isfinite(degrees)) tails.likelihood -= std::log(rows) / rows / 2;  // As in the BIC.
    if (tails.likelihood > best.likelihood && safe_degrees(degrees, model, rows) == degrees)
      best = tails;
  }
  if (best.degrees == model.degrees) return false;
  model.degrees = best.degrees;
  const double scale = best.scale / present_scale;
  for (Component& component : model.components) {
    for (double& entry : component.covariance.values()) entry *= scale;
    for (double& entry : component.loadings.values()) entry *= std::sqrt(scale);
  }
  constrain(model, problem.limits);
  return true;
}

}  // namespace polyad::mixture
