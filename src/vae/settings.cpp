#include "vae/settings.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "polyad/require.hpp"
#include "polyad/text.hpp"
#include "vae/autoencoder.hpp"

namespace polyad {
namespace {

// In the order of VaePrior.
std::vector<std::string> prior_names() {
  return {"tucker", "cp", "linear", "full", "cvae", "vamp"};
}

// In the order of Background.
std::vector<std::string> background_names() { return {"white", "black", "ignore", "grey"}; }

struct WholeSetting {
  const char* name;
  std::int64_t VaeOptions::*member;
  std::int64_t least, most;
};

constexpr std::array whole_settings{
    WholeSetting{"unlabelled_values", &VaeOptions::unlabelled_values, 0, 64},
    WholeSetting{"crop_height", &VaeOptions::crop_height, 0, 1 << 30},
    WholeSetting{"crop_width", &VaeOptions::crop_width, 0, 1 << 30},
    WholeSetting{"rank", &VaeOptions::rank, 1, 64},
    WholeSetting{"order", &VaeOptions::order, 0, CombinationTable::most_attributes},
    WholeSetting{"latent", &VaeOptions::latent, 0, 512},
    WholeSetting{"width", &VaeOptions::width, 1, 256},
    WholeSetting{"epochs", &VaeOptions::epochs, 0, 1000000},
    WholeSetting{"batch", &VaeOptions::batch, 0, 65536},
};

constexpr double nats_per_beta = 700;

void choose(auto& setting, auto choice) {
  if (setting == 0) setting = choice;
}

// A larger set has more detail to learn, but needs fewer passes for it.
std::int64_t epochs_for(std::int64_t pictures) {
  const auto count = static_cast<double>(pictures);
  const double pictures_to_meet = 40000 * std::sqrt(std::sqrt(count));
  return std::clamp<std::int64_t>(std::llround(pictures_to_meet / count), 3, 300);
}

double bernoulli_entropy(double share) {
  if (share <= 0 || share >= 1) return 0;
  return -share * std::log(share) - (1 - share) * std::log1p(-share);
}

}  // namespace

std::string to_string(VaePrior prior) { return prior_names().at(static_cast<std::size_t>(prior)); }

VaePrior parse_vae_prior(std::string_view name) {
  return static_cast<VaePrior>(require_name(prior_names(), name, "the VAE", "prior"));
}

VaeOptions paper_vae_options() {
  VaeOptions options;
  options.epochs = 50;
  options.learning_rate = 5e-4;
  options.beta = 1;
  options.plain = true;
  return options;
}

void check_options(const VaeOptions& options) {
  for (const auto& [name, member, least, most] : whole_settings) {
    require(options.*member >= least && options.*member <= most, "the setting '", name,
            "' must be from ", least, " to ", most, ", not ", options.*member);
  }
  require(std::isfinite(options.learning_rate) && options.learning_rate > 0,
          "the learning rate must be above 0, not ", options.learning_rate);
  require(std::isfinite(options.beta) && options.beta >= 0, "beta must not be ", options.beta);
  require(options.unlabelled.empty() || !is_baseline(options.prior), "the ", options.prior,
          " baseline cannot infer an unlabelled attribute; choose another --prior");
}

double explainable_nats(const TrainingSet& set) {
  const std::vector<std::int64_t> rows = set.spaced_rows(1024);
  std::vector<std::int64_t> totals(picture_shape(set.images).size());
  std::array<double, 256> histogram{};
  for (const std::int64_t row : rows) {
    const ImageSet picture = set.pictures({&row, 1});
    const std::span<const std::uint8_t> levels = picture.pixels();
    for (std::size_t pixel = 0; pixel < levels.size(); ++pixel) {
      totals[pixel] += levels[pixel];
      ++histogram[levels[pixel]];
    }
  }
  const auto count = static_cast<double>(rows.size());
  double nats = 0;
  for (const std::int64_t total : totals) {
    nats += bernoulli_entropy(static_cast<double>(total) / (255 * count));
  }
  for (int level = 0; level < 256; ++level) {
    nats -= histogram[level] / count * bernoulli_entropy(level / 255.0);
  }
  return nats;
}

VaeOptions choose_settings(VaeOptions options, const TrainingSet& set) {
  const std::int64_t pictures = set.size();
  const auto modes = static_cast<std::int64_t>(set.table.modes());
  choose(options.order, modes <= 4 ? modes : 2);
  options.analogy = options.analogy && !options.plain && !is_baseline(options.prior);
  choose(options.latent, default_latent);
  choose(options.batch, options.plain ? 128 : pictures >= 2048 ? 64 : 32);
  options.batch = std::min(options.batch, pictures);
  choose(options.epochs, epochs_for(pictures));
  if (options.beta == 0) {
    // In proportion to what there is to explain, the codes carry about as much on any data. Two
    // decimals keep the choice the same on every machine.
    options.beta = std::max(0.1, std::round(100 * explainable_nats(set) / nats_per_beta) / 100);
  }
  return options;
}

VaeOptions with_choices_of(const VaeOptions& earlier, VaeOptions options) {
  for (const auto setting :
       {&VaeOptions::order, &VaeOptions::latent, &VaeOptions::batch, &VaeOptions::epochs}) {
    choose(options.*setting, earlier.*setting);
  }
  choose(options.beta, earlier.beta);
  return options;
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
  for (const WholeSetting& setting : whole_settings)
    settings[setting.name] = options.*setting.member;
  const Background background =
      options.background == Background::automatic ? Background::white : options.background;
  settings["background"] = background_names().at(static_cast<std::size_t>(background));
  // Both mean each format's own white, and runs are compared by these settings.
  settings["white_level"] = options.white_level == 65535 ? 0 : options.white_level;
  settings["batch_norm"] = options.batch_norm;
  settings["networks"] = options.networks.encoder ? "custom" : "dcgan";
  settings["learning_rate"] = options.learning_rate;
  settings["beta"] = options.beta;
  settings["analogy"] = options.analogy;
  settings["plain"] = options.plain;
  settings["seed"] = std::to_string(options.seed);  // JSON numbers do not hold all 64 bits.
  return settings;
}

VaeOptions parse_settings(const Json& settings, const VaeNetworks& networks) {
  VaeOptions options;
  options.prior = parse_vae_prior(settings.at("prior").as_string());
  options.hold_out = settings.at("hold_out").as_strings();
  options.unlabelled = settings.at("unlabelled").as_string();
  for (const WholeSetting& setting : whole_settings) {
    options.*setting.member = settings.at(setting.name).as_integer();
  }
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
  options.analogy = settings.find("analogy") != nullptr && settings.at("analogy").as_bool();
  options.plain = settings.at("plain").as_bool();
  const std::string& seed = settings.at("seed").as_string();
  require(std::from_chars(seed.data(), seed.data() + seed.size(), options.seed).ec == std::errc(),
          "the seed ", in_quotes(seed), " is not a number");
  check_options(options);
  require(options.latent > 0, "the latent size is 0");
  return options;
}

}  // namespace polyad
