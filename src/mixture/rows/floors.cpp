// How narrow a component may become. On a value that many rows share, the likelihood grows without
// bound as a variance shrinks, and the best mixture then sorts rows by that value alone.
#include <algorithm>
#include <cmath>

#include "core/threads/parallel.hpp"
#include "core/watch.hpp"
#include "mixture/rows/survey.hpp"

namespace polyad::mixture {
namespace {

constexpr double least_share = 1e-11;  // Below this, rounding would swamp a variance.

// In standard units.
struct Texture {
  Index distinct = 1;
  double step = 0;        // Between neighbouring values, if they are rounded.
  double gap = 0;         // The widest between neighbouring values, outside the tails.
  double mode = 0;        // The commonest value.
  double mode_share = 0;  // Of the rows that repeat it.
  double spread = 1;      // The local variance of the others.

  // Rounding to a step of h spreads a value by h^2 / 12.
  double floor() const {
    return std::max({least_share, usual_floor * std::min(spread, 1.0), step * step / 12});
  }
  Crowd crowd() const { return {mode, mode_share * mode_share * spread}; }
  // The floor in a sparse table. A gap shows well separated clusters, which keep their detail.
  double broad_floor() const {
    constexpr double most = 0.25;
    if (distinct == 1) return 0;
    if (mode_share > 0.25) return std::max(most, crowd().floor);
    return most * std::clamp(2 - 4 * gap, 0.0, 1.0);
  }
  // Flags and codes do not count: their step already keeps components from collapsing.
  bool is_sparse() const { return distinct > 3 && mode_share > 0.5; }
};

// The variance of the Gaussian whose densest quarter is as wide as that of the sorted values.
// Unlike their variance, it is not inflated by outliers or by the gaps between clusters.
double local_variance(std::span<const double> sorted) {
  constexpr double normal_width = 0.637;
  const std::size_t quarter = std::max<std::size_t>(sorted.size() / 4, 1);
  double width = sorted.back() - sorted.front();
  for (std::size_t i = quarter; i < sorted.size(); ++i) {
    width = std::min(width, sorted[i] - sorted[i - quarter]);
  }
  return std::pow(width / normal_width, 2);
}

Texture texture_of(Values values) {
  std::ranges::sort(values);
  Values steps;
  auto mode = values.begin();
  Index mode_count = 0;
  for (auto run = values.begin(); run != values.end();) {
    const auto end = std::find_if(run, values.end(), [&](double value) { return value > *run; });
    if (end - run > mode_count) {
      mode = run;
      mode_count = end - run;
    }
    if (end != values.end()) steps.push_back(*end - *run);
    run = end;
  }
  if (steps.empty()) return {};
  Texture texture{.distinct = std::ssize(steps) + 1, .mode = *mode};
  for (std::size_t i = values.size() / 10 + 1; i < values.size() * 9 / 10; ++i) {
    texture.gap = std::max(texture.gap, values[i] - values[i - 1]);
  }
  if (10 * texture.distinct < 9 * std::ssize(values)) {
    const auto quartile = steps.begin() + (std::ssize(steps) - 1) / 4;
    std::ranges::nth_element(steps, quartile);
    texture.step = *quartile;
  }
  texture.mode_share = static_cast<double>(mode_count - 1) / static_cast<double>(values.size());
  if (mode_count > 1) values.erase(mode, mode + mode_count);
  texture.spread = local_variance(values);
  return texture;
}

// A few thousand values show a column's texture as well as all of them, unless they are all alike.
Values some_values(std::span<const double> column) {
  Values values;
  for (const std::size_t kept : {std::min<std::size_t>(column.size(), 2048), column.size()}) {
    values.clear();
    for (std::size_t i = 0; i < kept; ++i) {
      const double value = column[i * column.size() / kept];
      if (!std::isnan(value)) values.push_back(value);
    }
    if (std::ranges::adjacent_find(values, std::not_equal_to{}) != values.end()) break;
  }
  return values;
}

std::vector<Texture> textures_of(const Rows& sample) {
  Matrix columns(sample.columns(), sample.count());
  sample.for_each([&](const Visit& visit) {
    for (Index c = 0; c < sample.columns(); ++c) {
      std::copy_n(line(visit.block.lines<double>(), c), visit.block.rows(),
                  &columns(c, visit.first_row));
    }
    for (const Gap& gap : visit.block.gaps()) columns(gap.column, visit.first_row + gap.row) = NAN;
  });
  std::vector<Texture> textures(sample.columns());
  parallel_for(sample.columns(), [&](Index c, int /*worker*/) {
    textures[c] = texture_of(some_values(columns.row(c)));
  });
  return textures;
}

}  // namespace

Limits fixed_limits(const Survey& survey, double share) {
  const Values& scale = survey.scaling.scale;
  Limits limits{.floors = Values(scale.size(), std::max(share, least_share))};
  const double largest = std::ranges::max(scale);
  for (const double each : scale) limits.sizes.push_back(std::pow(each / largest, 2));
  return limits;
}

Limits automatic_limits(const Survey& survey, const Rows& sample) {
  const Stage stage("choose variance floors");
  Limits limits = fixed_limits(survey, usual_floor);
  limits.distrust_spikes = true;
  limits.row_weight = std::min(1.0, survey.weight / static_cast<double>(survey.rows));
  const std::vector<Texture> textures = textures_of(sample);
  // With several sparse columns, every pattern of their common values is a thin sheet of rows that
  // a component can cling to. Only a high floor in all directions keeps it to the broad shape.
  const auto sparse = static_cast<double>(std::ranges::count_if(textures, &Texture::is_sparse));
  const double strength =
      std::clamp((sparse - 2) / 3, 0.0, 1.0) *
      std::clamp(10 * sparse / static_cast<double>(sample.columns()) - 0.5, 0.0, 1.0);
  limits.is_sparse = strength > 0;
  for (Index c = 0; c < sample.columns(); ++c) {
    limits.floors[c] = std::max(textures[c].floor(), strength * textures[c].broad_floor());
    limits.crowds.push_back(textures[c].crowd());
  }
  return limits;
}

}  // namespace polyad::mixture
