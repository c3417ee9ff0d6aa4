#include "vae/inspection.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "vae/settings.hpp"
#include "vae/state.hpp"

namespace polyad {
namespace {

using Modes = std::vector<std::size_t>;

constexpr std::size_t strongest_shown = 3;

// The analysis of variance of M(y): the part that depends on exactly these attributes, centred
// along each of them and averaged along the others. Unlike the trained terms, it is unique.
// Returns its squared length for each combination of their values.
std::vector<double> squared_effects(const CombinationTable& table, Tensor effect,
                                    const Modes& modes) {
  std::int64_t before = 1;
  for (std::size_t mode = 0; mode < table.modes(); ++mode) {
    effect = reshape(effect, {before, table.extents()[mode], -1});
    const Tensor average = mean(effect, 1, true);
    effect = std::ranges::count(modes, mode) > 0 ? effect - average : average;
    before *= effect.shape()[1];
  }
  return sum(square(reshape(effect, {before, -1})), 1).to_vector();
}

Combination pattern_at(const CombinationTable& table, const Modes& modes, std::int64_t index) {
  Combination pattern(table.modes(), any_value);
  for (std::size_t i = modes.size(); i-- > 0;) {
    const std::int64_t extent = table.extents()[modes[i]];
    pattern[modes[i]] = static_cast<std::int32_t>(index % extent);
    index /= extent;
  }
  return pattern;
}

Json effect_json(const CombinationTable& table, const Tensor& means, const Modes& modes) {
  const std::vector<double> squares = squared_effects(table, means, modes);
  std::vector<std::int64_t> order = all_rows(std::ssize(squares));
  std::ranges::stable_sort(order, [&](auto a, auto b) { return squares[a] > squares[b]; });
  order.resize(std::min(order.size(), strongest_shown));
  Json names = Json::array(), strongest = Json::array();
  for (const std::size_t mode : modes) names.push_back(table.attributes()[mode].name);
  for (const std::int64_t index : order) {
    strongest.push_back(
        Json::object({{"combination", table.describe(pattern_at(table, modes, index))},
                      {"size", std::sqrt(squares[index])}}));
  }
  const double total = std::accumulate(squares.begin(), squares.end(), 0.0);
  return Json::object({{"attributes", names},
                       {"size", std::sqrt(total / static_cast<double>(squares.size()))},
                       {"strongest", strongest}});
}

Json effects_json(const Autoencoder& network) {
  Json effects = Json::array();
  const MultilinearMean* const prior = network.multilinear_mean();
  if (prior == nullptr) return effects;
  const NoGrad no_grad;
  const CombinationTable& table = network.table();
  const Tensor means = network.prior_mean(label_batch(table, all_rows(table.cells())));
  for (std::size_t mode = 0; mode < table.modes(); ++mode)
    effects.push_back(effect_json(table, means, {mode}));
  for (const MultilinearMean::Term& term : prior->terms())
    effects.push_back(effect_json(table, means, term.modes));
  return effects;
}

}  // namespace

Json inspect_vae(const Vae& model) {
  const detail::VaeState& state = model.state();
  std::int64_t parameters = 0;
  for (const Tensor& parameter : state.network->parameters()) parameters += parameter.size();
  Json missing = Json::array();
  for (const CombinationReport& report : model.combinations()) {
    if (report.pictures > 0) continue;
    missing.push_back(Json::object({{"combination", model.describe(report.values)},
                                    {"determined", report.determined},
                                    {"trust", report.trust},
                                    {"redrawn", report.redrawn}}));
  }
  const Shape picture = model.picture_shape();
  Json result = Json::object({{"settings", settings_json(model.options())},
                              {"attributes", attributes_json(model.attributes())},
                              {"picture_shape", std::vector(picture.begin(), picture.end())},
                              {"parameters", parameters},
                              {"finished", state.finished},
                              {"step", state.step},
                              {"steps", state.steps},
                              {"effects", effects_json(*state.network)},
                              {"missing", missing}});
  if (state.fit) {
    result["completion"] = state.fit->completion;
    result["residuals_shared_over"] = state.fit->shared_over;
  }
  return result;
}

}  // namespace polyad
