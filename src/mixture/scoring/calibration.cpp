#include "mixture/scoring/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/watch.hpp"
#include "mixture/family/factors.hpp"
#include "mixture/family/tails.hpp"
#include "mixture/scoring/anomalies.hpp"
#include "mixture/scoring/scorer.hpp"

namespace polyad::mixture {
namespace {

constexpr Index usual_folds = 8;
constexpr Index most_coarse_rows = 2500;  // Few components need no more.

struct WeightedValue {
  double value;
  double weight;
  auto operator<=>(const WeightedValue&) const = default;
};

// The values must be sorted.
double quantile(std::span<const WeightedValue> values, double fraction) {
  double left = 0;
  for (const WeightedValue& each : values) left += fraction * each.weight;
  for (const auto& [value, weight] : values) {
    if ((left -= weight) < 0) return value;
  }
  return values.back().value;
}

std::vector<WeightedValue> sorted(std::span<const double> values,
                                  std::span<const WeightedRow> rows) {
  std::vector<WeightedValue> result;
  for (std::size_t i = 0; i < rows.size(); ++i) result.push_back({values[i], rows[i].weight});
  std::ranges::sort(result);
  return result;
}

std::vector<WeightedRow> shuffled_rows(const Rows& rows, Rng& rng) {
  Values weights(rows.count());
  rows.for_each([&](const Visit& visit) {
    std::copy_n(visit.block.weights<double>(), visit.block.rows(), &weights[visit.first_row]);
  });
  std::vector<WeightedRow> result;
  for (const Index row : rng.permutation(rows.count())) result.push_back({row, weights[row]});
  return result;
}

// The first few of the members, copied in the table's order, which is faster.
Rows first_of(const Rows& rows, std::span<const WeightedRow> members, Index most) {
  std::vector<WeightedRow> some(members.begin(),
                                members.begin() + std::min(most, std::ssize(members)));
  std::ranges::sort(some, {}, &WeightedRow::row);
  return rows.subset(some);
}

// In a column that is nearly constant, the floor is far wider than the column itself. That keeps
// its few other values from making clusters, but the judges must still find them strange.
Limits limits_for_judges(Limits limits) {
  constexpr double highest_floor = 4;
  limits.shrinks = false;
  for (double& floor : limits.floors) floor = std::min(floor, highest_floor);
  for (RepeatedValue& each : limits.repeated_values)
    each.floor = std::min(each.floor, highest_floor);
  return limits;
}

// One Gaussian without correlations sees a row that is extreme in some column. One component with
// heavy tails sees a row that breaks the correlations. Four components see a row between groups.
std::vector<Gaussians> fit_coarse_judges(const Problem& problem, int iterations, Rng& rng) {
  const Index size = problem.rows.columns();
  const EmPlan plan{.iterations = iterations, .tolerance = 1e-3 * static_cast<double>(size)};
  const Gaussians diagonal =
      run_em(problem, standard_normals(Covariance::diagonal, 1, size), {.iterations = 3}).model;
  std::vector<Gaussians> judges{diagonal};
  if (size > 1 && problem.rows.count() >= 20) {
    const bool is_full = size <= 32 && problem.rows.count() >= 5 * size;
    Gaussians start = with_type(diagonal, is_full ? Covariance::full : Covariance::factor);
    if (!is_full)
      start = with_rank(std::move(start), std::min<Index>({size / 2, problem.rows.count() / 10, 6}),
                        rng);
    start.degrees = safe_degrees(4, start, problem.row_count());
    judges.push_back(run_em(problem, std::move(start), plan).model);
  }
  if (problem.rows.count() >= 80) {
    const RowLabels labels = KMeans(problem.rows, standard_metric(problem.limits)).cluster(4, rng);
    const Gaussians start =
        estimate_from_labels(problem, standard_normals(Covariance::diagonal, 4, size), labels);
    judges.push_back(run_em(problem, start, plan).model);
  }
  return judges;
}

// The scores with the share of the rows that reach each, thinned out towards the middle. Beyond the
// highest, the tail goes on as an exponential one.
void set_tail(std::span<const WeightedValue> scores, AnomalyCalibration& calibration) {
  double total = 0;
  for (const WeightedValue& each : scores) total += each.weight;
  total *= 1 + 1 / static_cast<double>(scores.size());  // A new row counts too.
  const double start =
      quantile(scores, 1 - std::clamp(20.0 / static_cast<double>(scores.size()), 0.0, 0.5));
  double excess = 0, excess_weight = 0;
  for (const auto& [score, weight] : scores) {
    if (score < start) continue;
    excess += weight * (score - start);
    excess_weight += weight;
  }
  Values& knots = calibration.scores;
  Values& tails = calibration.tail_probabilities;
  double above = 0;
  for (Index i = std::ssize(scores) - 1; i >= 0; --i) {
    above += scores[i].weight;
    if (i > 0 && scores[i - 1].value == scores[i].value) continue;
    const double tail = i == 0 ? 1 : above / total;
    if (!tails.empty() && i > 0 && tail < tails.back() + std::min(0.1 * tails.back(), 0.02))
      continue;
    knots.push_back(scores[i].value);
    tails.push_back(tail);
  }
  std::ranges::reverse(knots);
  std::ranges::reverse(tails);
  knots.push_back(knots.back() +
                  std::max({excess / excess_weight, 0.1, 1e-6 * std::abs(knots.back())}));
  tails.push_back(tails.back() / std::numbers::e);
}

}  // namespace

void calibrate(const FitSetup& setup, const FitSetup& untransformed, const Gaussians& model,
               FitClock& clock, Mixture& mixture) {
  const Stage stage("calibrate");
  const FitOptions& options = setup.options;
  const Index count = setup.sample.count();
  if (options.anomaly_share == 0 || count < 3) return;
  Rng rng(options.seed, 99);
  const std::vector<WeightedRow> order = shuffled_rows(setup.sample, rng);
  const bool hurries = clock.has_ended();

  const Limits coarse_limits = limits_for_judges(untransformed.limits);
  const Rows some = first_of(untransformed.sample, order, most_coarse_rows);
  const std::vector<Gaussians> coarse =
      fit_coarse_judges({some, coarse_limits}, hurries ? 3 : 15, rng);

  // A large sample holds out only as many of its parts as the share needs.
  const Index parts = std::min(count, usual_folds);
  const double wanted = hurries ? 500 : std::max(2000.0, 20 / options.anomaly_share);
  const auto folds = static_cast<Index>(
      std::min(std::ceil(wanted * static_cast<double>(parts) / static_cast<double>(count)),
               static_cast<double>(parts)));
  const std::span held_out = std::span(order).first(folds * count / parts);
  Matrix log_densities(std::ssize(coarse) + 1, std::ssize(held_out));  // What the judges go by.
  Values completed(held_out.size());
  const int steps = std::min(options.iterations, hurries ? 1 : 3);
  for (Index fold = 0; fold < folds; ++fold) {
    clock.report("calibrating", fold, folds, {});
    const Index first = fold * count / parts, last = (fold + 1) * count / parts;
    std::vector<WeightedRow> others = order;
    others.erase(others.begin() + first, others.begin() + last);
    const auto judge = [&](Index index, const FitSetup& units, const Problem& seen,
                           const Gaussians& start) {
      const Rows unseen = units.sample.subset(held_out.subspan(first, last - first));
      const Scorer scorer(refitted(seen, start, steps), units.survey.scaling, unseen.has_gaps());
      unseen.for_each([&](const Visit& visit) {
        const Scorer::Scores scores = scorer.score(visit.block, visit.workspace);
        std::copy_n(scores.judged, visit.block.rows(),
                    &log_densities(index, first + visit.first_row));
        std::copy_n(scores.completed, visit.block.rows(), &completed[first + visit.first_row]);
      });
    };
    const Rows few = first_of(untransformed.sample, others, most_coarse_rows);
    for (Index i = 0; i < std::ssize(coarse); ++i)
      judge(i, untransformed, {few, coarse_limits}, coarse[i]);
    judge(std::ssize(coarse), setup, {first_of(setup.sample, others, count), setup.limits}, model);
  }

  AnomalyCalibration calibration;
  for (const Gaussians& each : coarse)
    calibration.coarse.push_back(to_mixture(each, untransformed.survey.scaling));
  for (Index i = 0; i < log_densities.rows(); ++i) {
    const std::vector<WeightedValue> values = sorted(log_densities.row(i), held_out);
    calibration.centers.push_back(quantile(values, 0.5));
    // Even one Gaussian column spreads its log densities by 1, and only repeats make that less.
    calibration.spreads.push_back(
        std::max(calibration.centers.back() - quantile(values, 0.1), 1.0));
  }
  // Of equal verdicts, that of the mixture itself is the better informed.
  for (double& spread : std::span(calibration.spreads).first(coarse.size())) spread *= 1.25;
  Values scores(held_out.size());
  for (Index row = 0; row < std::ssize(scores); ++row)
    scores[row] = anomaly_score(calibration, log_densities, row);
  set_tail(sorted(scores, held_out), calibration);
  mixture.set_calibration(std::move(calibration));
  // The threshold lies just under its row, so that rounding flags neither it nor its copies.
  mixture.set_anomaly_threshold(quantile(sorted(completed, held_out), options.anomaly_share) -
                                1e-6);
  mixture.set_anomaly_share(options.anomaly_share);
}

}  // namespace polyad::mixture
