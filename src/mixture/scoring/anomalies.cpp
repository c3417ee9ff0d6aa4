#include "mixture/scoring/anomalies.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "polyad/require.hpp"

namespace polyad {

double mixture::anomaly_score(const AnomalyCalibration& calibration, const Matrix& log_densities,
                              Index row) {
  double score = -HUGE_VAL;
  for (Index i = 0; i < log_densities.rows(); ++i) {
    score =
        std::max(score, (calibration.centers[i] - log_densities(i, row)) / calibration.spreads[i]);
  }
  return score;
}

// The log of the probability is linear between the stored scores, and goes on beyond the last two.
double mixture::tail_probability(const AnomalyCalibration& calibration, double score) {
  const std::vector<double>& scores = calibration.scores;
  if (score <= scores.front()) return 1;
  const Index upper =
      std::min(std::ranges::lower_bound(scores, score) - scores.begin(), std::ssize(scores) - 1);
  const double part = (score - scores[upper - 1]) / (scores[upper] - scores[upper - 1]);
  const double before = calibration.tail_probabilities[upper - 1];
  return before * std::pow(calibration.tail_probabilities[upper] / before, part);
}

void Mixture::set_calibration(AnomalyCalibration calibration) {
  const auto& [coarse, centers, spreads, scores, tails] = calibration;
  require(centers.size() == coarse.size() + 1 && spreads.size() == centers.size(),
          "mixture: a calibration needs a center and a spread for each judge");
  for (std::size_t i = 0; i < centers.size(); ++i) {
    require(std::isfinite(centers[i] + spreads[i]) && spreads[i] > 0,
            "mixture: a judge's center must be finite, and its spread positive");
    require(i == coarse.size() || coarse[i].dimensions() == dimensions(),
            "mixture: a judge has another number of columns");
  }
  require(scores.size() >= 2 && tails.size() == scores.size(),
          "mixture: a calibration needs two scores or more, each with a tail probability");
  for (std::size_t i = 1; i < scores.size(); ++i) {
    require(std::isfinite(scores[i] - scores[i - 1]) && scores[i] > scores[i - 1] && tails[i] > 0 &&
                tails[i] < tails[i - 1] && tails[i - 1] <= 1,
            "mixture: a calibration's scores must rise, and its tail probabilities fall");
  }
  calibration_ = std::make_shared<const AnomalyCalibration>(std::move(calibration));
}

void Mixture::set_anomaly_share(double share) {
  require(share >= 0 && share < 1, "the share of anomalies must be at least 0 and below 1, not ",
          share);
  require(share == 0 || calibration_ != nullptr,
          "this mixture has no calibration, and so no tail probabilities; a new fit of 3 rows or "
          "more gives it one");
  anomaly_share_ = share;
}

// Cells are hidden one after another. After the first round only the most telling are tried, so the
// work is about that of scoring one row for each column.
std::vector<std::int64_t> Mixture::explain(std::span<const double> row, std::int64_t most) const {
  using namespace mixture;
  constexpr std::size_t most_suspects = 16;
  require(std::ssize(row) == dimensions(), "mixture: a row has ", dimensions(), " values, not ",
          row.size());
  Values rest(row.begin(), row.end());
  std::vector<std::int64_t> suspects, culprits;
  for (Index c = 0; c < dimensions(); ++c) {
    if (!std::isnan(row[c])) suspects.push_back(c);
  }
  Values scores(row.size());
  std::vector<std::int32_t> is_anomaly(row.size());
  while (!suspects.empty() && std::ssize(culprits) < most) {
    for (const Index c : suspects) {
      rest[c] = NAN;
      score_into(rest, {.anomalies = {&is_anomaly[c], 1}, .anomaly_scores = {&scores[c], 1}});
      rest[c] = row[c];
    }
    std::ranges::stable_sort(suspects, {}, [&](Index c) { return scores[c]; });
    culprits.push_back(suspects.front());
    if (is_anomaly[culprits.back()] == 0) break;
    rest[culprits.back()] = NAN;
    suspects.erase(suspects.begin());
    suspects.resize(std::min(suspects.size(), most_suspects));
  }
  return culprits;
}

}  // namespace polyad
