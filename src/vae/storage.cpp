// Saving and loading a VAE. docs/formats.md describes the file.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "nn/initial_values.hpp"
#include "polyad/json.hpp"
#include "polyad/require.hpp"
#include "vae/settings.hpp"
#include "vae/state.hpp"

namespace polyad {
namespace {

constexpr std::int64_t loss_columns = 4;  // The members of VaeLoss.

Json parse_entry(const ModelFile& file, const std::string& key) {
  return Json::parse(file.text(key), "'" + key + "'");
}

std::string mixture_prefix(std::size_t index) { return join_text("fit.mixture.", index, '.'); }

void store_fit(const LatentFit& fit, ModelFile& file) {
  file.metadata["fit"] = Json::object({{"completion", fit.completion},
                                       {"shared_over", fit.shared_over},
                                       {"redrawn", fit.redrawn},
                                       {"mixtures", fit.mixtures.size()}})
                             .dump();
  file.tensors["fit.means"] = fit.means;
  file.tensors["fit.mixture_of"] = fit.mixture_of;
  // Every stored number is finite, so -1 stands for a trust that is not known.
  Tensor trust = file.tensors["fit.trust"] = fit.trust.clone();
  std::ranges::replace_if(
      trust.mutable_values<double>(), [](double value) { return std::isnan(value); }, -1);
  for (std::size_t index = 0; index < fit.mixtures.size(); ++index) {
    const Mixture& mixture = fit.mixtures[index];
    file.tensors[mixture_prefix(index) + "weights"] = mixture.weights();
    file.tensors[mixture_prefix(index) + "means"] = mixture.means();
    file.tensors[mixture_prefix(index) + "covariances"] = mixture.covariances();
  }
}

LatentFit read_fit(const ModelFile& file, std::int64_t combinations, std::int64_t latent) {
  const Json summary = parse_entry(file, "fit");
  LatentFit fit{.means = file.tensor("fit.means", {combinations, latent}, DType::f32),
                .trust = file.tensor("fit.trust", {combinations}, DType::f64).clone(),
                .mixture_of = file.tensor("fit.mixture_of", {combinations}, DType::i32),
                .mixtures = {},
                .completion = summary.at("completion").as_string(),
                .shared_over = summary.at("shared_over").as_strings()};
  if (const Json* const redrawn = summary.find("redrawn")) {
    for (const Json& combination : redrawn->items())
      fit.redrawn.push_back(combination.as_integer());
  }
  std::ranges::replace(fit.trust.mutable_values<double>(), -1, std::nan(""));
  for (std::int64_t index = 0; index < summary.at("mixtures").as_integer(); ++index) {
    const std::string prefix = mixture_prefix(index);
    const Tensor& covariances = file.tensor(prefix + "covariances");
    fit.mixtures.emplace_back(file.tensor(prefix + "weights"), file.tensor(prefix + "means"),
                              covariances,
                              covariances.rank() == 2 ? Covariance::tied : Covariance::full);
    require(fit.mixtures.back().dimensions() == latent, "a mixture has the wrong size");
  }
  for (const std::int32_t index : fit.mixture_of.values<std::int32_t>()) {
    require(index >= 0 && index < std::ssize(fit.mixtures), "a combination has no mixture");
  }
  return fit;
}

Rehearsal read_rehearsal(const ModelFile& file, const std::vector<std::int64_t>& counts) {
  const std::int64_t count = file.tensor("rehearsal.hidden").size();
  const auto hidden = file.tensor("rehearsal.hidden", {count}, DType::i32).values<std::int32_t>();
  Rehearsal rehearsal{{hidden.begin(), hidden.end()}, {}};
  std::int64_t previous = -1;
  for (const std::int64_t combination : hidden) {
    require(combination > std::exchange(previous, combination) &&
                combination < std::ssize(counts) && counts[combination] > 0,
            "a hidden combination is not a seen one");
  }
  if (file.tensors.contains("rehearsal.errors")) {
    rehearsal.errors = file.tensor("rehearsal.errors", {count}, DType::f64).to_vector();
  }
  return rehearsal;
}

void store_rehearsal(const Rehearsal& rehearsal, ModelFile& file) {
  const std::vector<std::int32_t> hidden(rehearsal.hidden.begin(), rehearsal.hidden.end());
  const Shape shape{std::ssize(hidden)};
  if (!hidden.empty()) file.tensors["rehearsal.hidden"] = tensor(shape, std::span(hidden));
  if (!rehearsal.errors.empty())
    file.tensors["rehearsal.errors"] = tensor(shape, std::span(rehearsal.errors));
}

std::shared_ptr<Autoencoder> read_network(const ModelFile& file, const VaeNetworks& networks) {
  std::vector<Attribute> attributes;
  const Json described = parse_entry(file, "attributes");
  for (const Json& attribute : described.items()) {
    attributes.push_back(
        {attribute.at("name").as_string(), attribute.at("values").as_strings(), {}});
  }
  const Json picture = parse_entry(file, "picture");
  VaeOptions options = parse_settings(parse_entry(file, "settings"), networks);
  // A model with alpha reads its pictures without a background.
  if (picture.at("channels").as_integer() == 4) options.background = Background::automatic;
  // Drawing random weights is wasted when the file replaces them all. A user's networks still need
  // them, because they may have layers outside their state.
  std::optional<BlankWeights> blank;
  if (!networks.encoder) blank.emplace();
  auto network = std::make_shared<Autoencoder>(
      CombinationTable(attributes),
      Shape{picture.at("height").as_integer(), picture.at("width").as_integer(),
            picture.at("channels").as_integer()},
      options);
  network->load_state(tensors_under(file, "network."));
  network->set_training(false);
  return network;
}

detail::VaeState read_state(const ModelFile& file, const VaeNetworks& networks) {
  require(all_finite(file.tensors), "it holds numbers that are not finite");
  detail::VaeState state;
  state.network = read_network(file, networks);
  const std::int64_t combinations = state.network->table().size();
  const auto counts = file.tensor("counts", {combinations}, DType::i32).values<std::int32_t>();
  require(std::ranges::min(counts) >= 0, "a count of pictures is negative");
  state.counts.assign(counts.begin(), counts.end());

  const Json training = parse_entry(file, "training");
  state.step = training.at("step").as_integer();
  state.steps = training.at("steps").as_integer();
  require(state.step >= 0 && state.step <= state.steps, "it is at step ", state.step, " of ",
          state.steps);
  state.finished = training.at("finished").as_bool();
  state.fingerprint = training.at("fingerprint").as_string();
  const std::vector<double> losses = file.tensor("losses").to_vector();
  for (std::size_t at = 0; at + loss_columns <= losses.size(); at += loss_columns) {
    state.losses.push_back({losses[at], losses[at + 1], losses[at + 2], losses[at + 3]});
  }
  if (file.tensors.contains("rehearsal.hidden"))
    state.rehearsal = read_rehearsal(file, state.counts);
  if (file.metadata.contains("fit")) {
    state.fit = read_fit(file, combinations, state.network->options().latent);
  }
  return state;
}

}  // namespace

NamedTensors tensors_under(const ModelFile& file, const std::string& prefix) {
  NamedTensors tensors;
  for (const auto& [name, values] : file.tensors) {
    if (name.starts_with(prefix)) tensors[name.substr(prefix.size())] = values;
  }
  return tensors;
}

void add_under(NamedTensors& all, const std::string& prefix, const NamedTensors& tensors) {
  for (const auto& [name, values] : tensors) all[prefix + name] = values;
}

bool all_finite(const NamedTensors& tensors) {
  const auto finite = [](auto value) { return std::isfinite(value); };
  return std::ranges::all_of(tensors, [&](const auto& entry) {
    const Tensor& values = entry.second;
    if (values.dtype() == DType::f32) return std::ranges::all_of(values.values<float>(), finite);
    return values.dtype() == DType::i32 || std::ranges::all_of(values.values<double>(), finite);
  });
}

ModelFile to_model_file(const detail::VaeState& state) {
  const Autoencoder& network = *state.network;
  ModelFile file = ModelFile::of_kind("vae");
  const Shape& picture = network.frame().picture();
  file.metadata["attributes"] = attributes_json(network.table().attributes()).dump();
  file.metadata["settings"] = settings_json(network.options()).dump();
  file.metadata["picture"] =
      Json::object({{"height", picture[0]}, {"width", picture[1]}, {"channels", picture[2]}})
          .dump();
  file.metadata["training"] = Json::object({{"step", state.step},
                                            {"steps", state.steps},
                                            {"finished", state.finished},
                                            {"fingerprint", state.fingerprint}})
                                  .dump();

  add_under(file.tensors, "network.", network.state());
  const std::vector<std::int32_t> counts(state.counts.begin(), state.counts.end());
  file.tensors["counts"] = tensor({std::ssize(counts)}, std::span(counts));
  std::vector<double> losses;
  for (const VaeLoss& loss : state.losses) {
    losses.insert(losses.end(), {loss.epoch, loss.total, loss.reconstruction, loss.divergence});
  }
  file.tensors["losses"] =
      tensor({std::ssize(state.losses), loss_columns}, std::span<const double>(losses));
  store_rehearsal(state.rehearsal, file);
  if (state.fit) store_fit(*state.fit, file);
  return file;
}

detail::VaeState from_model_file(const ModelFile& file, const VaeNetworks& networks) {
  file.require_kind("vae");
  bool custom = false;
  try {
    custom = parse_entry(file, "settings").at("networks").as_string() == "custom";
    if (!custom || networks.encoder) return read_state(file, networks);
  } catch (const InputError& error) {
    if (std::string_view(error.what()).find(" damaged") != std::string_view::npos) throw;
    reject(file.source, ": the model is damaged", custom ? ", or has other networks: " : ": ",
           error.what());
  }
  reject(file.source, ": the model has its author's own networks, so only a program that passes ",
         "the same ones to load_vae can open it");
}

std::map<std::string, std::string> Vae::metadata() const { return to_model_file(state()).metadata; }

void save_vae(const std::string& path, const Vae& model) {
  write_model_file(path, to_model_file(model.state()));
}

Vae load_vae(const std::string& path, const VaeNetworks& networks) {
  return load_vae(read_model_file(path), networks);
}

Vae load_vae(const ModelFile& file, const VaeNetworks& networks) {
  return Vae(std::make_shared<detail::VaeState>(from_model_file(file, networks)));
}

}  // namespace polyad
