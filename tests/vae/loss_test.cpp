#include "vae/loss.hpp"

#include <cmath>

#include "testing.hpp"
#include "vae/small_run.hpp"

using namespace polyad;
using namespace polyad::testing;

TEST_CASE("the loss of a batch is the mean of its slices' losses", "[vae]") {
  const LabelledImages data = small_set();
  VaeOptions options = small_options();
  options.order = 2;
  options.beta = 0.5;
  SECTION("for MLC-VAE") {}
  SECTION("with an unlabelled attribute") { options.unlabelled = "size"; }
  SECTION("with the VampPrior") { options.prior = VaePrior::vamp; }
  const Autoencoder network(CombinationTable(data.labels.attributes), picture_shape(data.images),
                            options);
  const std::vector<std::int64_t> batch{3, 14, 15, 9, 26, 5};  // As rows and as combinations.
  const auto loss_of = [&](std::int64_t first, std::int64_t count) {
    const auto slice = std::span(batch).subspan(first, count);
    return vae_loss(network, network.frame().load(data.images, slice),
                    label_batch(network.table(), slice), 1, BatchNoise(Rng(1), first, 6))
        .total.item();
  };
  CHECK((2 * loss_of(0, 2) + 4 * loss_of(2, 4)) / 6 == Approx(loss_of(0, 6)).epsilon(1e-6));
}

TEST_CASE("pixels are Bernoulli or Gaussian", "[vae]") {
  // Each of two pictures has three pixels of 1, for which the decoder says 1/2.
  const Tensor logits = zeros({2, 1, 3, 1}), pictures = ones({2, 1, 3, 1});
  CHECK(reconstruction_loss({}, logits, pictures).item() == Approx(3 * std::log(2)));
  CHECK(reconstruction_loss({.gaussian_pixels = true}, logits, pictures).item() == Approx(0.75));
}

TEST_CASE("the VampPrior's term estimates the KL divergence", "[vae]") {
  const Posterior posterior{broadcast_to(tensor({1, 2}, {1, -2}), {20000, 2}),
                            broadcast_to(tensor({1, 2}, {-1, 0.5}), {20000, 2})};
  // One component is N(0, I), and the other is too far away to add anything but a factor of 1/2.
  const Posterior components{tensor({2, 2}, {0, 0, 50, 50}), zeros({2, 2})};
  Rng rng(2);
  CHECK(mixture_divergence(posterior, posterior.draw(rng), components).item() ==
        Approx(gaussian_kl(posterior.mean, posterior.log_var).item() + std::log(2)).margin(0.06));
}
