#include "vae/settings.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include "polyad/require.hpp"
#include "polyad/text.hpp"
#include "vae/model/autoencoder.hpp"

namespace polyad {
namespace {

// In the order of VaePrior.
std::vector<std::string> prior_names() {
  return {"tucker", "cp", "linear", "full", "cvae", "vamp"};
}

// In the order of VaeEffort.
std::vector<std::string> effort_names() { return {"quick", "normal", "best"}; }

// In the order of Background.
std::vector<std::string> background_names() { return {"white", "black", "ignore", "grey"}; }

struct IntegerSetting {
  const char* name;
  std::int64_t VaeOptions::*member;
  std::int64_t least, most;
};

constexpr std::array integer_settings{
    IntegerSetting{"unlabelled_values", &VaeOptions::unlabelled_values, 0, 64},
    IntegerSetting{"crop_height", &VaeOptions::crop_height, 0, 1 << 30},
    IntegerSetting{"crop_width", &VaeOptions::crop_width, 0, 1 << 30},
    IntegerSetting{"rank", &VaeOptions::rank, 1, 64},
    IntegerSetting{"order", &VaeOptions::order, 0, CombinationTable::most_attributes},
    IntegerSetting{"latent", &VaeOptions::latent, 0, 512},
    IntegerSetting{"width", &VaeOptions::width, 0, 256},
    IntegerSetting{"epochs", &VaeOptions::epochs, 0, 1000000},
    IntegerSetting{"batch", &VaeOptions::batch, 0, 65536},
};

}  // namespace

std::string to_string(VaePrior prior) { return prior_names().at(static_cast<std::size_t>(prior)); }

VaePrior parse_vae_prior(std::string_view name) {
  return static_cast<VaePrior>(require_name(prior_names(), name, "the VAE", "prior"));
}

std::string to_string(VaeEffort effort) {
  return effort_names().at(static_cast<std::size_t>(effort));
}

VaeEffort parse_vae_effort(std::string_view name) {
  return static_cast<VaeEffort>(require_name(effort_names(), name, "the VAE", "effort"));
}

VaeOptions paper_vae_options() {
  VaeOptions options;
  options.epochs = 50;
  options.learning_rate = 5e-4;
  options.beta = 1;
  options.batch_norm = options.gaussian_pixels = options.plain = true;
  return options;
}

void read_as_recorded(const VaeOptions& recorded, ImageOptions& options) {
  if (options.background == Background::automatic) options.background = recorded.background;
  // A model without a white level was trained with each format's own, which 65535 stands for.
  // Detecting one here would scale these pictures differently.
  if (options.white_level == 0)
    options.white_level = recorded.white_level > 0 ? recorded.white_level : 65535;
}

void check_options(const VaeOptions& options) {
  for (const auto& [name, member, least, most] : integer_settings) {
    require(options.*member >= least && options.*member <= most, "the setting '", name,
            "' must be from ", least, " to ", most, ", not ", options.*member);
  }
  require(std::isfinite(options.learning_rate) && options.learning_rate > 0,
          "the learning rate must be above 0, not ", options.learning_rate);
  require(std::isfinite(options.beta) && options.beta >= 0, "beta must not be ", options.beta);
  require(options.unlabelled.empty() || !is_baseline(options.prior), "the ", options.prior,
          " baseline cannot infer an unlabelled attribute; choose another --prior");
}

Json attributes_json(const std::vector<Attribute>& attributes) {
  Json list = Json::array();
  for (const Attribute& attribute : attributes) {
    list.push_back(Json::object({{"name", attribute.name}, {"values", attribute.values}}));
  }
  return list;
}

Json settings_json(const VaeOptions& options) {
  Json settings = Json::object({{"prior", to_string(options.prior)},
                                {"hold_out", options.hold_out},
                                {"unlabelled", options.unlabelled}});
  for (const IntegerSetting& setting : integer_settings)
    settings[setting.name] = options.*setting.member;
  const Background background =
      options.background == Background::automatic ? Background::white : options.background;
  settings["background"] = background_names().at(static_cast<std::size_t>(background));
  // 0 and 65535 both mean each format's own white. Resuming compares the stored settings, so they
  // are stored alike.
  settings["white_level"] = options.white_level == 65535 ? 0 : options.white_level;
  settings["batch_norm"] = options.batch_norm;
  settings["networks"] = options.networks.encoder ? "custom" : "dcgan";
  settings["learning_rate"] = options.learning_rate;
  settings["beta"] = options.beta;
  settings["analogy"] = options.analogy;
  settings["effort"] = options.effort ? Json(to_string(*options.effort)) : Json();
  settings["guess_labels"] = options.guess_labels;
  settings["gaussian_pixels"] = options.gaussian_pixels;
  settings["plain"] = options.plain;
  settings["seed"] = std::to_string(options.seed);  // JSON numbers do not hold all 64 bits.
  return settings;
}

VaeOptions parse_settings(const Json& settings, const VaeNetworks& networks) {
  VaeOptions options;
  options.prior = parse_vae_prior(settings.at("prior").as_string());
  options.hold_out = settings.at("hold_out").as_strings();
  options.unlabelled = settings.at("unlabelled").as_string();
  for (const IntegerSetting& setting : integer_settings) {
    options.*setting.member = settings.at(setting.name).as_integer();
  }
  // An older file may lack some settings. docs/formats.md says what they then are.
  if (const Json* const background = settings.find("background")) {
    options.background = static_cast<Background>(
        require_name(background_names(), background->as_string(), "the settings", "background"));
  }
  if (const Json* const level = settings.find("white_level"))
    options.white_level = level->as_integer();
  options.batch_norm = settings.at("batch_norm").as_bool();
  if (settings.at("networks").as_string() == "custom") options.networks = networks;
  options.learning_rate = settings.at("learning_rate").as_number();
  options.beta = settings.at("beta").as_number();
  const auto is_set = [&](const std::string& key) {
    return settings.find(key) != nullptr && settings.at(key).as_bool();
  };
  options.analogy = is_set("analogy");
  const Json* const effort = settings.find("effort");
  options.effort = effort != nullptr ? parse_vae_effort(effort->as_string()) : VaeEffort::quick;
  options.guess_labels = is_set("guess_labels");
  options.gaussian_pixels = is_set("gaussian_pixels");
  options.plain = settings.at("plain").as_bool();
  const std::string& seed = settings.at("seed").as_string();
  require(std::from_chars(seed.data(), seed.data() + seed.size(), options.seed).ec == std::errc(),
          "the seed ", in_quotes(seed), " is not a number");
  check_options(options);
  require(options.latent > 0, "the latent size is 0");
  require(options.width > 0, "the width is 0");
  return options;
}

}  // namespace polyad
