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

// Takes the weight from the held-out rows. `members` says which rows these are, in order.
const Rows& without(Rows& rows, std::span<const WeightedRow> members,
                    std::span<const WeightedRow> held_out) {
  Values weights(members.size());
  std::ranges::transform(members, weights.begin(), &WeightedRow::weight);
  for (const WeightedRow& each : held_out) {
    const auto found = std::ranges::lower_bound(members, each.row, {}, &WeightedRow::row);
    if (found != members.end() && found->row == each.row) weights[found - members.begin()] = 0;
  }
  rows.set_weights(weights);
  return rows;
}

std::vector<WeightedRow> in_table_order(std::span<const WeightedRow> members) {
  std::vector<WeightedRow> result(members.begin(), members.end());
  std::ranges::sort(result, {}, &WeightedRow::row);
  return result;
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

// What the judges made of rows that they had not seen.
struct HeldOut {
  std::span<const WeightedRow> rows;
  Matrix judged;     // [judges, rows]: the log densities that they go by, the mixture's own last.
  Values completed;  // [rows]: the mixture's own, in the data's units.
};

// Scores the held-out rows [first, last) as one of the judges.
void judge_part(const FitSetup& units, Gaussians refit, Index judge, Index first, Index last,
                HeldOut& held_out) {
  const Rows unseen = units.sample.subset(held_out.rows.subspan(first, last - first));
  const Scorer scorer(std::move(refit), units.survey.scaling, unseen.has_gaps());
  unseen.for_each([&](const Visit& visit) {
    const Scorer::Scores scores = scorer.score(visit.block, visit.workspace);
    const Index row = first + visit.first_row;
    std::copy_n(scores.judged, visit.block.rows(), &held_out.judged(judge, row));
    if (judge + 1 == held_out.judged.rows())
      std::copy_n(scores.completed, visit.block.rows(), &held_out.completed[row]);
  });
}

AnomalyCalibration calibration_from(const HeldOut& held_out, std::vector<Mixture> coarse) {
  AnomalyCalibration calibration{std::move(coarse)};
  for (Index i = 0; i < held_out.judged.rows(); ++i) {
    const std::vector<WeightedValue> values = sorted(held_out.judged.row(i), held_out.rows);
    const double center = calibration.centers.emplace_back(quantile(values, 0.5));
    // Even one Gaussian column spreads its log densities by 1, and only repeats make that less.
    const double spread = std::max(center - quantile(values, 0.1), 1.0);
    // Of equal verdicts, that of the mixture itself is the better informed.
    calibration.spreads.push_back(i < std::ssize(calibration.coarse) ? 1.25 * spread : spread);
  }
  Values scores(held_out.rows.size());
  for (Index row = 0; row < std::ssize(scores); ++row)
    scores[row] = anomaly_score(calibration, held_out.judged, row);
  set_tail(sorted(scores, held_out.rows), calibration);
  return calibration;
}

}  // namespace

void calibrate(FitSetup& setup, const FitSetup& untransformed, const Gaussians& model,
               FitClock& clock, Mixture& mixture) {
  const Stage stage("calibrate");
  const FitOptions& options = setup.options;
  const Index count = setup.sample.count();
  if (options.anomaly_share == 0 || count < 3) return;
  const bool hurries = clock.has_ended();
  Rng rng(options.seed, 99);
  const std::vector<WeightedRow> order = shuffled_rows(setup.sample, rng);
  const std::vector<WeightedRow> all = in_table_order(order);
  const std::vector<WeightedRow> few =
      in_table_order(std::span(order).last(std::min(count, most_coarse_rows)));
  Rows coarse_rows = untransformed.sample.subset(few);
  const Limits coarse_limits = limits_for_judges(untransformed.limits);
  const std::vector<Gaussians> coarse =
      fit_coarse_judges({coarse_rows, coarse_limits}, hurries ? 3 : 15, rng);

  // A large sample holds out only as many of its parts as the share needs.
  const Index parts = std::min(count, usual_folds);
  const double wanted = hurries ? 500 : std::max(2000.0, 20 / options.anomaly_share);
  Index folds = 1;
  while (folds < parts && static_cast<double>(folds * count) < wanted * static_cast<double>(parts))
    ++folds;
  const Index held = folds * count / parts;
  HeldOut held_out{std::span(order).first(held), Matrix(std::ssize(coarse) + 1, held),
                   Values(held)};
  const int steps = std::min(options.iterations, hurries ? 1 : 3);
  for (Index fold = 0; fold < folds; ++fold) {
    clock.report("calibrating", fold, folds, {});
    const Index first = fold * count / parts, last = (fold + 1) * count / parts;
    const std::span part = held_out.rows.subspan(first, last - first);
    const Problem coarse_problem{without(coarse_rows, few, part), coarse_limits};
    const int coarse_steps = last > count - std::ssize(few) ? steps : 0;  // Else they never saw it.
    for (Index i = 0; i < std::ssize(coarse); ++i) {
      judge_part(untransformed, refitted(coarse_problem, coarse[i], coarse_steps), i, first, last,
                 held_out);
    }
    judge_part(setup, refitted({without(setup.sample, all, part), setup.limits}, model, steps),
               std::ssize(coarse), first, last, held_out);
  }
  without(setup.sample, all, {});

  std::vector<Mixture> judges(coarse.size());
  std::ranges::transform(coarse, judges.begin(), [&](const Gaussians& each) {
    return to_mixture(each, untransformed.survey.scaling);
  });
  mixture.set_calibration(calibration_from(held_out, std::move(judges)));
  // The threshold lies just under its row, so that rounding flags neither it nor its copies.
  mixture.set_anomaly_threshold(
      quantile(sorted(held_out.completed, held_out.rows), options.anomaly_share) - 1e-6);
  mixture.set_anomaly_share(options.anomaly_share);
}

}  // namespace polyad::mixture
