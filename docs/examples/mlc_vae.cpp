// MLC-VAE (Georgopoulos et al. 2020) from layers and ops. It learns from coloured shapes among
// which no ring is orange, and then draws orange rings.
#include <polyad/polyad.hpp>

#include <algorithm>
#include <iostream>

using namespace polyad;

constexpr std::int64_t side = 16, shapes = 4, colours = 6, latent = 8;
constexpr std::int64_t cells = shapes * colours, unseen = cells - 1;  // The orange ring is last.

struct Attributes {
  Tensor shape, colour;  // One-hot rows.
};

Attributes attributes_of(const Tensor& cell) {
  const Tensor table = reshape(one_hot(cell, cells), {-1, shapes, colours});
  return {sum(table, 2), sum(table, 1)};
}

// A disc, a square, a cross or a ring, of random size and place, in one of the colours.
Tensor paint(const Attributes& y, Rng& rng) {
  const auto jitter = [&] { return 2 * rand({y.shape.shape()[0], 1, 1, 1}, rng) - 1; };
  const Tensor size = 5.5 + jitter();
  const Tensor across = abs(reshape(arange(side), {side, 1}) - 7.5 - jitter());
  const Tensor down = abs(reshape(arange(side), {side, 1, 1}) - 7.5 - jitter());
  const Tensor round = size - sqrt(square(across) + square(down));
  const Tensor boxy = size - maximum(across, down);
  const Tensor depths = concatenate(
      {round, boxy, minimum(boxy, 2 - minimum(across, down)), minimum(round, 3 - round)}, -1);
  const Tensor ink = sum(clamp(depths, 0, 1) * reshape(y.shape, {-1, 1, 1, shapes}), -1, true);
  const Tensor palette =
      tensor({colours, 3}, {0, 0.8, 0, 0.6, 0.1, 0.9, 0, 0.6, 1, 1, 0, 0.2, 1, 1, 0.8, 1, 0.6, 0});
  return ink * reshape(matmul(y.colour, palette), {-1, 1, 1, 3});
}

class MlcVae : public Module {
 public:
  explicit MlcVae(Rng& rng)
      : encoder_(add_module("encoder", Sequential())),
        decoder_(add_module("decoder", Sequential())),
        effects_(add_module("effects", Linear(shapes + colours, latent, rng))),
        interaction_(
            add_module("interaction", TuckerLayer({shapes, colours}, latent, {2, 2}, 2, rng))),
        classifier_(add_module("classifier", Linear(latent, shapes + colours, rng))) {
    const ConvOptions step{.stride = 2, .padding = 1, .activation = Activation::leaky_relu()};
    encoder_.add(Conv2d(3, 16, 4, rng, step)).add(Conv2d(16, 32, 4, rng, step));
    encoder_.add(Reshape({-1})).add(Linear(4 * 4 * 32, 2 * latent, rng));
    decoder_.add(Linear(latent, 4 * 4 * 32, rng, step.activation)).add(Reshape({4, 4, 32}));
    decoder_.add(ConvTranspose2d(32, 16, 4, rng, step));
    decoder_.add(ConvTranspose2d(16, 3, 4, rng, {.stride = 2, .padding = 1}));
  }

  // The paper's loss, and a penalty that leaves to the main effects what they can explain.
  Tensor loss(const Tensor& pictures, const Attributes& y, Rng& rng) const {
    const auto [mu, log_var] = split<2>(encoder_(pictures));
    const Tensor z = mu + randn_like(mu, rng) * exp(0.5 * log_var);
    const Tensor logits = classifier_(z);
    const Tensor labels = cross_entropy(slice(logits, 1, 0, shapes), y.shape) +
                          cross_entropy(slice(logits, 1, shapes, shapes + colours), y.colour);
    const Tensor penalty = mean(sum(square(interaction_({y.shape, y.colour})), 1));
    return bce_with_logits(decoder_(z), pictures) + 4 * gaussian_kl(mu, log_var, prior_mean(y)) +
           10 * labels + 2 * penalty;
  }

  Tensor sample(const Attributes& y, Rng& rng) const {
    const Tensor centre = prior_mean(y);
    return sigmoid(decoder_(centre + randn_like(centre, rng)));
  }

 private:
  // The paper's M(y): a vector for each value, scaled to learn faster, plus a low-rank interaction.
  Tensor prior_mean(const Attributes& y) const {
    return 5 * effects_(concatenate({y.shape, y.colour}, 1)) + interaction_({y.shape, y.colour});
  }

  Sequential &encoder_, &decoder_;
  Linear& effects_;
  TuckerLayer& interaction_;
  Linear& classifier_;
};

int main() {
  Rng rng(1);
  const auto random_cells = [&](std::int64_t count, double bound) {
    return cast(bound * rand({count}, rng, DType::f64), DType::i32);
  };
  const MlcVae model(rng);
  Adam adam(model.parameters());
  for (int step = 0; step < 1500; ++step) {
    adam.set_learning_rate(5e-3 * std::min(1.0, 2 - step / 750.0));
    const Attributes y = attributes_of(random_cells(48, unseen));
    model.loss(paint(y, rng), y, rng).backward();
    adam.step();
  }

  const NoGrad no_grad;
  const Tensor sheet = reshape(broadcast_to(arange(cells, DType::i32), {6, cells}), {-1});
  write_png("mlc_vae.png", ImageSet(model.sample(attributes_of(sheet), rng)), cells);

  // The judge: which combination has the real picture nearest to each sample?
  const Tensor real_cells = random_cells(2400, cells);
  const Tensor real = reshape(paint(attributes_of(real_cells), rng), {2400, -1});
  const Tensor wanted = full({200}, unseen, DType::i32);
  const Tensor drawn = reshape(model.sample(attributes_of(wanted), rng), {200, -1});
  const Tensor nearest = argmax(2 * matmul(drawn, transpose(real)) - sum(square(real), 1));
  const double share = mean(equal(gather(real_cells, nearest), wanted)).item();
  std::cout << 100 * share << "% of the samples are orange rings; see mlc_vae.png\n";
  return share > 0.7 ? 0 : 1;
}
