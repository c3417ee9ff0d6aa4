// What a VAE says about itself through the public API.
#include <algorithm>
#include <cmath>
#include <functional>

#include "polyad/files.hpp"
#include "polyad/inspect.hpp"
#include "polyad/ops.hpp"
#include "support/files.hpp"
#include "testing.hpp"
#include "vae/small_run.hpp"

namespace polyad::testing {
namespace {

Vae small_model(VaePrior prior = VaePrior::tucker) {
  const auto [images, labels] = small_set();
  VaeOptions options = small_options();
  options.prior = prior;
  options.analogy = false;
  return train_vae(images, labels, options);
}

TEST_CASE("a VAE lists its layers with their outputs", "[vae][inspect]") {
  const std::vector<VaeLayerSummary> layers = summarize(small_model());
  CHECK(layers.front().name.empty());
  std::int64_t parameters = 0;
  for (const VaeLayerSummary& layer : layers) {
    if (!layer.name.empty() && layer.name.find('.') == std::string::npos)
      parameters += layer.parameters;
  }
  CHECK(parameters == layers.front().parameters);
  CHECK(parameters == small_model().parameter_count());
  CHECK(std::ranges::find(layers, "decoder", &VaeLayerSummary::name)->output == Shape{8, 8, 3});
  CHECK_FALSE(std::ranges::find(layers, "prior", &VaeLayerSummary::name)->output.has_value());
  CHECK(std::ranges::any_of(layers, [](const VaeLayerSummary& layer) {
    return layer.description.starts_with("shape x colour:");
  }));
}

TEST_CASE("a VAE has an effect for each attribute and each interaction", "[vae][inspect]") {
  const std::vector<VaeEffect> effects = vae_effects(small_model());
  REQUIRE(effects.size() == 7);
  CHECK(effects[1].attributes == std::vector<std::string>{"colour"});
  REQUIRE(effects[1].parts.size() == 3);
  CHECK(effects[1].parts[0].values[0] == any_value);
  CHECK(effects[1].parts[0].values[1] != any_value);
  for (const VaeEffect& effect : effects) {
    CHECK(std::ranges::is_sorted(effect.parts, std::greater(), &VaeEffect::Part::size));
    double squares = 0;
    for (const VaeEffect::Part& part : effect.parts) squares += part.size * part.size;
    CHECK(effect.size == Approx(std::sqrt(squares / effect.parts.size())));
  }
  // An effect is centred, so the two values of "size" lie equally far from 0.
  CHECK(effects[2].parts.at(0).size == Approx(effects[2].parts.at(1).size).epsilon(1e-3));
  CHECK(vae_effects(small_model(VaePrior::linear)).size() == 3);
  CHECK(vae_effects(small_model(VaePrior::cvae)).empty());
}

TEST_CASE("a VAE counts its pictures, and gives a copy of its file", "[vae][inspect]") {
  const Vae model = small_model();
  CHECK(model.training_pictures(model.combination("shape=ring,colour=green,size=small")) == 3);
  CHECK(model.training_pictures(model.combination("shape=ring,colour=orange,size=small")) == 0);
  CHECK_THROWS_AS(model.training_pictures(model.combination("shape=ring")), InputError);

  const TemporaryFolder folder;
  save_vae(folder.path("model"), model);
  CHECK(model.metadata() == read_model_file(folder.path("model")).metadata);
}

TEST_CASE("a subclass of Sequential is listed with what its own forward gives", "[vae][inspect]") {
  struct FlatteningEncoder : Sequential {
    Tensor forward(const Tensor& x) const override {
      return Sequential::forward(reshape(x, {x.shape()[0], -1}));
    }
  };
  const auto [images, labels] = small_set();
  VaeOptions options = small_options();
  options.analogy = false;
  std::int64_t outputs = 0;
  options.networks.encoder = [&](const VaeNetworkSizes& sizes, Rng& rng) {
    auto network = std::make_shared<FlatteningEncoder>();
    outputs = sizes.outputs;
    network->add(Linear(sizes.height * sizes.width * sizes.channels, outputs, rng));
    return network;
  };
  options.networks.decoder = [](const VaeNetworkSizes& sizes, Rng& rng) {
    const Shape picture{sizes.height, sizes.width, sizes.channels};
    auto network = std::make_shared<Sequential>();
    network->add(Linear(sizes.inputs, picture.size(), rng)).add(Reshape(picture));
    return network;
  };
  const std::vector<VaeLayerSummary> layers = summarize(train_vae(images, labels, options));
  CHECK(std::ranges::find(layers, "encoder", &VaeLayerSummary::name)->output == Shape{outputs});
}

TEST_CASE("a run says where its files go, and what it would resume", "[vae][inspect]") {
  const auto [images, labels] = small_set();
  const TemporaryFolder folder;
  VaeRun run{.path = folder.path("model"), .resume = true};
  CHECK(VaeRun().checkpoint_path().empty());
  CHECK(run.checkpoint_path() == run.path);
  CHECK_FALSE(run.options_to_resume().has_value());

  int asked = 0;
  run.stop = [&] { return ++asked > 3; };
  const Vae stopped = train_vae(images, labels, small_options(), run);
  CHECK(stopped.step() == 3);
  CHECK(stopped.steps() == 12);
  CHECK(run.options_to_resume().value().beta == stopped.options().beta);
  CHECK(run.checkpoint_path() == run.path);

  save_vae(run.path, small_model());
  CHECK(run.checkpoint_path() == run.path + ".checkpoint");
  CHECK(run.set_aside_path() == run.path + ".earlier");
  write_file(run.set_aside_path(), "taken");
  CHECK(run.set_aside_path() == run.path + ".earlier.2");
}

}  // namespace
}  // namespace polyad::testing
