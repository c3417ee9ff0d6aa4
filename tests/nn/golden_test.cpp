// Ten training steps against PyTorch's, which tools/bench/golden_steps.py recorded.
#include <array>
#include <cmath>

#include "polyad/json.hpp"
#include "polyad/nn.hpp"
#include "polyad/optim.hpp"
#include "polyad/require.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

constexpr std::int64_t batch_size = 32, size = 32, latent = 8;
constexpr std::array<std::int64_t, 4> channels = {3, 16, 32, 32};
constexpr std::array<std::int64_t, 2> classes = {4, 3};
constexpr std::int64_t features = channels[3] * 4 * 4;
constexpr int steps = 10;
constexpr double beta = 4;

// Values in [-1, 1), from a hash of the name and the position.
Tensor pattern(const std::string& name, const Shape& shape, DType dtype) {
  std::uint32_t position = 0;
  for (const char byte : name) position = position * 31 + byte;
  Tensor result = empty(shape);
  for (float& value : result.mutable_values<float>()) {
    std::uint32_t bits = position;
    for (int round = 0; round < 2; ++round) bits = (bits ^ (bits >> 16)) * 0x045D9F3BU;
    value = static_cast<float>(bits >> 8) / (1 << 23) - 1;
    position += 0x61C88647U;
  }
  return cast(result, dtype);
}

struct Batch {
  Batch(int step, DType dtype)
      : noise(pattern(join_text("noise", step), {batch_size, latent}, dtype)) {
    for (int i = 0; i < 2; ++i) {
      std::vector<std::int32_t> values(batch_size);
      for (int row = 0; row < batch_size; ++row) values[row] = (row * (i + 1) + step) % classes[i];
      labels[i] = tensor({batch_size}, values);
    }
    const Tensor shapes = gather(pattern("shapes", {classes[0], size, size, 1}, dtype), labels[0]);
    const Tensor colours = gather(pattern("colours", {classes[1], 1, 1, 3}, dtype), labels[1]);
    const Tensor grain = pattern(join_text("grain", step), {batch_size, size, size, 3}, dtype);
    images = sigmoid(3 * shapes + 3 * colours + grain - 2);
  }

  Tensor noise, images;
  std::array<Tensor, 2> labels;
};

class Network : public Module {
 public:
  Network(bool batch_norm, DType dtype) {
    for (int i = 0; i < 3; ++i) {
      add_block<Conv2d>(encoder_, join_text("down", i), channels[i], channels[i + 1],
                        Activation::leaky_relu(), batch_norm && i > 0);
    }
    encoder_.add(Reshape({-1}));
    posterior_ = add_module("posterior", std::make_shared<Linear>(features + 7, 2 * latent, rng_));
    decoder_.add(
        add_module("expand", std::make_shared<Linear>(latent, features, rng_, Activation::relu())));
    decoder_.add(Reshape({4, 4, channels[3]}));
    for (int i = 0; i < 3; ++i) {
      add_block<ConvTranspose2d>(decoder_, join_text("up", i), channels[3 - i], channels[2 - i],
                                 i < 2 ? Activation::relu() : Activation{}, batch_norm && i < 2);
    }
    prior_ = add_module("prior", std::make_shared<TuckerLayer>(TuckerLayer(
                                     {classes[0], classes[1]}, latent, {3, 2}, 5, rng_)));

    convert_to(dtype);
    for (auto [name, values] : state()) {
      if (!values.requires_grad()) continue;
      const double rows =
          static_cast<double>(values.size()) / static_cast<double>(values.shape()[-1]);
      const double scale = values.rank() == 1 ? 0.1 : std::sqrt(3 / rows);
      values.assign(pattern(name, values.shape(), dtype) * scale +
                    (name.ends_with("scale") ? 1 : 0));
    }
  }

  std::array<Tensor, 2> losses(const Batch& batch) const {
    const auto& [shape, colour] = batch.labels;
    const DType dtype = batch.images.dtype();
    const Tensor hidden = concatenate({encoder_(batch.images), one_hot(shape, classes[0], dtype),
                                       one_hot(colour, classes[1], dtype)},
                                      1);
    const auto [mean, log_var] = split<2>((*posterior_)(hidden));
    const Tensor z = mean + batch.noise * exp(0.5 * log_var);
    return {bce_with_logits(decoder_(z), batch.images),
            gaussian_kl(mean, log_var, (*prior_)({shape, colour}))};
  }

 private:
  template <class Convolution>
  void add_block(Sequential& layers, const std::string& name, std::int64_t in, std::int64_t out,
                 Activation activation, bool normalise) {
    const ConvOptions options{
        .stride = 2, .padding = 1, .activation = normalise ? Activation{} : activation};
    layers.add(
        add_module(name, std::make_shared<Convolution>(in, out, 4, rng_, options,
                                                       normalise ? Bias::none : Bias::learned)));
    if (!normalise) return;
    layers.add(add_module(name + "_norm", std::make_shared<BatchNorm>(
                                              out, BatchNormOptions{.activation = activation})));
  }

  Rng rng_;
  Sequential encoder_, decoder_;
  std::shared_ptr<Linear> posterior_;
  std::shared_ptr<TuckerLayer> prior_;
};

TEST_CASE("ten training steps match PyTorch's losses", "[nn][golden]") {
  const OnDevice on_device(large_case_device());
  const auto variant = GENERATE(as<std::string>{}, "plain", "batch_norm");
  const DType dtype = GENERATE(DType::f32, DType::f64);
  const Json golden = Json::parse(file_bytes(source_path("tests/nn/golden_steps.json")));
  const std::vector<Json>& expected = golden.at(join_text(variant, '_', dtype)).items();
  REQUIRE(expected.size() == steps + 1);

  Network network(variant == "batch_norm", dtype);
  Adam adam(network.parameters(), {.learning_rate = 1e-3});
  for (int step = 0; step <= steps; ++step) {
    CAPTURE(variant, to_string(dtype), step);
    network.set_training(step < steps);  // The last batch checks the running statistics.
    const auto [reconstruction, kl] = network.losses(Batch(step, dtype));
    const Tensor loss = reconstruction + beta * kl;
    const double their_kl = expected[step].items()[1].as_number();
    const double their_loss = expected[step].items()[0].as_number() + beta * their_kl;
    CHECK(loss.item() == Approx(their_loss).epsilon(dtype == DType::f32 ? 1e-4 : 1e-9));
    // The small KL term is the keener test, but only f64 holds it steady through Adam's steps.
    if (dtype == DType::f64) CHECK(kl.item() == Approx(their_kl).epsilon(1e-8));
    loss.backward();
    adam.step();
  }
}

}  // namespace
}  // namespace polyad::testing
