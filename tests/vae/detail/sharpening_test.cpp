// Training against the critic must add detail, and must never leave the pictures worse.
#include <cmath>

#include "testing.hpp"
#include "vae/scenes.hpp"
#include "vae/training/trainer.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

void step_to(Trainer& trainer, std::int64_t step) {
  while (trainer.state().step < step) trainer.step();
}

// The mean difference of neighbouring pixels, in levels.
double roughness(const ImageSet& pictures) {
  const std::span<const std::uint8_t> levels = pictures.pixels();
  double total = 0;
  for (std::size_t at = 0; at < levels.size(); at += 2)
    total += std::abs(levels[at] - levels[at + 1]);
  return 2 * total / static_cast<double>(levels.size());
}

double error_of_seen(const Vae& model) {
  double total = 0;
  for (int thing = 0; thing < 4; ++thing) {
    total += error_of_samples(model, {thing, 0}, turned_spots({8, 8, 1})) / 4;
  }
  return total;
}

// A linear decoder with a large gain, so that a short stage of sharpening can change it a lot. If
// it is contrary, its gradient points the wrong way once it is out of training mode.
class SteepDecoder : public Layer {
 public:
  SteepDecoder(std::int64_t inputs, bool contrary)
      : weight_(add_parameter("weight", zeros({inputs, 64}))),
        bias_(add_parameter("bias", zeros({64}))),
        contrary_(contrary) {}

  Tensor forward(const Tensor& codes) const override {
    const Tensor logits = reshape(30 * linear(codes, weight_, bias_), {-1, 8, 8, 1});
    return contrary_ && !training() ? 2 * logits.detach() - logits : logits;
  }

 private:
  Tensor weight_, bias_;
  bool contrary_;
};

VaeOptions steep_options(bool contrary) {
  VaeOptions options = staged_options();
  options.learning_rate = 2e-3;
  options.networks.encoder = dense_networks().encoder;
  options.networks.decoder = [contrary](const VaeNetworkSizes& sizes, Rng&) {
    return std::make_shared<SteepDecoder>(sizes.inputs, contrary);
  };
  return options;
}

}  // namespace

TEST_CASE("sharpening adds the grain that the code cannot hold", "[vae]") {
  Rng rng(1);
  std::vector<std::uint8_t> pixels;
  Attribute shade{"shade", {"dark", "light"}, {}};
  for (int row = 0; row < 256; ++row) {
    shade.labels.push_back(row % 2);
    for (int at = 0; at < 64; ++at) pixels.push_back(10 + 40 * (row % 2) + 200 * rng.below(2));
  }
  const ImageSet images({256, 8, 8, 1}, pixels);
  VaeOptions options = steep_options(false);
  options.hold_out = {};
  options.width = 8;  // Of the critic.
  options.batch = 16;
  options.epochs = 25;
  options.beta = 100;  // The code then holds next to nothing.
  Trainer trainer(images, {{shade}, {}}, options);
  step_to(trainer, 401);
  REQUIRE(trainer.status() == "sharpening");
  const double before = roughness(trainer.model().sample({any_value}, 64, rng));
  step_to(trainer, trainer.state().steps);
  const Vae model = trainer.finish();
  const double after = roughness(model.sample({any_value}, 64, rng)), real = roughness(images);
  CAPTURE(before, after, real);
  CHECK(before < 0.25 * real);
  // Without the critic's terms, the stage adds less than a tenth.
  CHECK(after > 1.2 * before);
  CHECK(after < real);
  for (const int value : {0, 1}) {
    CHECK(255 * mean(model.sample({value}, 64, rng).to_tensor()).item() ==
          Approx(110 + 40 * value).margin(15));
  }
}

TEST_CASE("sharpening recovers from weights that have collapsed", "[vae]") {
  const auto [images, labels] = staged_set();
  Trainer trainer(images, labels, staged_options());
  step_to(trainer, staged_training_steps + 1);
  const double before = error_of_seen(trainer.model());
  step_to(trainer, (staged_training_steps + trainer.state().steps) / 2);
  ModelFile checkpoint = trainer.checkpoint();

  // The first gives white pictures, which only a review can notice. The second overflows.
  for (const double weight : {1.0, 1e30}) {
    for (auto& [name, values] : checkpoint.tensors) {
      if (name.starts_with("network.decoder.") || name.starts_with("sharpening.averaged.")) {
        values = full(values.shape(), weight);
      }
    }
    Trainer doctored(images, labels, staged_options());
    doctored.restore(checkpoint);
    REQUIRE(error_of_seen(doctored.model()) > 2 * before);
    step_to(doctored, doctored.state().steps);
    CHECK(all_finite(doctored.checkpoint().tensors));
    CHECK(error_of_seen(doctored.finish()) < 1.25 * before);
  }
}

TEST_CASE("a distance below zero is no sign of a collapse", "[vae]") {
  // The samples have the real pictures' combinations, so in a small set they are closer to them
  // than chance would make them.
  const auto [images, labels] = staged_set({12, 12, 1});
  VaeOptions options = staged_options();
  options.width = options.latent = 8;
  options.epochs = 60;
  Trainer trainer(images, labels, options);
  const std::int64_t training_steps = std::int64_t{60} * 7;
  step_to(trainer, training_steps + (trainer.state().steps - training_steps) / 4);
  const Tensor record = trainer.checkpoint().tensors.at("sharpening.record");
  const double first_distance = record.at({0}), collapses = record.at({2});
  REQUIRE(first_distance < -5);
  CHECK(collapses == 0);
}

TEST_CASE("a decoder that sharpening can only harm ends as it began", "[vae]") {
  const auto [images, labels] = staged_set();
  Trainer trainer(images, labels, steep_options(true));
  step_to(trainer, staged_training_steps + 1);
  const double before = error_of_seen(trainer.model());
  double worst = 0;
  while (trainer.state().step < trainer.state().steps) {
    if (trainer.state().step % 8 == 0) worst = std::max(worst, error_of_seen(trainer.model()));
    trainer.step();
  }
  CHECK(worst > 1.5 * before);
  CHECK(error_of_seen(trainer.finish()) < 1.35 * before);
}
