#include "vae/inspection.hpp"

#include <algorithm>
#include <cmath>

#include "vae/settings.hpp"
#include "vae/state.hpp"

namespace polyad {
namespace {

// The analysis of variance of M(y): the part that depends on exactly these attributes, centred
// along each of them and averaged along the others. Unlike the trained terms, it is unique.
double effect_size(const CombinationTable& table, Tensor effect,
                   const std::vector<std::size_t>& modes) {
  std::int64_t before = 1;
  for (std::size_t mode = 0; mode < table.modes(); ++mode) {
    effect = reshape(effect, {before, table.extents()[mode], -1});
    const Tensor average = mean(effect, 1, true);
    effect = std::ranges::count(modes, mode) > 0 ? effect - average : average;
    before *= effect.shape()[1];
  }
  return std::sqrt(sum(square(effect)).item() / static_cast<double>(before));
}

Json effects_json(const Autoencoder& network) {
  Json effects = Json::array();
  const MultilinearMean* const prior = network.multilinear_mean();
  if (prior == nullptr) return effects;
  const NoGrad no_grad;
  const CombinationTable& table = network.table();
  const Tensor means = network.prior_mean(label_batch(table, all_rows(table.cells())));
  const auto add = [&](const std::vector<std::size_t>& modes) {
    Json names = Json::array();
    for (const std::size_t mode : modes) names.push_back(table.attributes()[mode].name);
    effects.push_back(
        Json::object({{"attributes", names}, {"size", effect_size(table, means, modes)}}));
  };
  for (std::size_t mode = 0; mode < table.modes(); ++mode) add({mode});
  for (const MultilinearMean::Term& term : prior->terms()) add(term.modes);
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
                                    {"trust", report.trust}}));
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
