// Several ranks must train the model that one process trains.
#include "support/ranks.hpp"

#include "ranks/collective.hpp"
#include "support/files.hpp"
#include "testing.hpp"
#include "vae/scenes.hpp"
#include "vae/small_run.hpp"

namespace polyad::testing {
namespace {

// Of three ranks, the first has no pictures.
Vae train_on_part(const LabelledImages& data, const VaeOptions& options, VaeRun run,
                  const Ranks& ranks) {
  const std::int64_t count = data.images.count();
  const std::int64_t cuts[] = {0, 0, count / 3, count};
  const Partition partition = Partition::held(
      ranks, cuts[4 - ranks.size() + ranks.rank()] - cuts[3 - ranks.size() + ranks.rank()]);
  Labels labels = data.labels;
  for (Attribute& attribute : labels.attributes)
    attribute.labels = partition.own_part(attribute.labels);
  run.ranks = ranks;
  return train_vae(take_pictures(data.images, partition.own_part(all_rows(count))), labels, options,
                   run);
}

void check_losses(const Vae& model, const Vae& alone) {
  REQUIRE(model.losses().size() == alone.losses().size());
  for (std::size_t step = 0; step < 10; ++step) {
    const VaeLoss &loss = model.losses().at(step), &expected = alone.losses().at(step);
    CHECK(loss.total == Approx(expected.total).epsilon(0).margin(1e-4));
    CHECK(loss.divergence == Approx(expected.divergence).epsilon(0).margin(1e-4));
  }
}

Vae check_ranks(const VaeOptions& options, int size) {
  const LabelledImages data = small_set();
  const Vae alone = train_vae(data.images, data.labels, options);
  const auto models =
      on_ranks(size, [&](const Ranks& ranks) { return train_on_part(data, options, {}, ranks); });
  check_losses(models[0], alone);
  CHECK(models[0].state().fingerprint == alone.state().fingerprint);
  CHECK(models[0].state().counts == alone.state().counts);
  for (const Vae& model : models) CHECK(bytes_of(model) == bytes_of(models[0]));
  if (alone.state().fit) {
    const Tensor gap = models[0].state().fit.value().means - alone.state().fit->means;
    CHECK(max(abs(gap)).item() < 1e-3);
  }
  return models[0];
}

TEST_CASE("ranks agree with one process for every prior, with and without batch norm", "[ranks]") {
  for (const char* prior : {"tucker", "cp", "linear", "full", "cvae", "vamp"}) {
    for (const bool batch_norm : {false, true}) {
      INFO(prior << (batch_norm ? " with batch norm" : ""));
      VaeOptions options = small_options();
      options.prior = parse_vae_prior(prior);
      options.batch_norm = batch_norm;
      options.plain = options.prior != VaePrior::tucker;
      check_ranks(options, batch_norm ? 3 : 2);
    }
  }
}

TEST_CASE("ranks agree on an unlabelled attribute", "[ranks]") {
  VaeOptions options = small_options();
  options.unlabelled = "colour";
  options.batch_norm = true;
  check_ranks(options, 3);
}

TEST_CASE("ranks agree through all stages, also on labels that they guess", "[ranks]") {
  LabelledImages data = staged_set();
  for (const int row : {0, 13, 27, 52}) data.labels.attributes[1].labels[row] = any_value;
  const Vae alone = train_vae(data.images, data.labels, staged_options());
  const auto models = on_ranks(
      3, [&](const Ranks& ranks) { return train_on_part(data, staged_options(), {}, ranks); });
  const Vae& shared = models[0];
  for (const Vae& model : models) CHECK((bytes_of(model) == bytes_of(shared)));
  check_losses(shared, alone);
  CHECK(shared.step() > staged_training_steps);
  CHECK(shared.state().counts == alone.state().counts);
  CHECK(shared.state().rehearsal.hidden == alone.state().rehearsal.hidden);
  CHECK(shared.combinations().back().redrawn);
  // Rounding errors grow over hundreds of steps, so the pictures agree only roughly.
  const Scene scene = turned_spots({8, 8, 1});
  for (const Combination& values : {Combination{0, 0}, Combination{3, 2}}) {
    CHECK(error_of_samples(shared, values, scene) ==
          Approx(error_of_samples(alone, values, scene)).margin(0.15));
  }
}

// Calls the op itself, and not through a BatchNorm layer.
class OwnNorm : public Layer {
 public:
  Tensor forward(const Tensor& x) const override {
    return batch_norm(x, scale_, shift_, mean_, variance_, training());
  }

 private:
  Tensor scale_ = add_parameter("scale", ones({3})), shift_ = add_parameter("shift", zeros({3}));
  Tensor mean_ = add_buffer("mean", zeros({3})), variance_ = add_buffer("variance", ones({3}));
};

// Keeps no running statistics, and passes its scale through a view.
class NormWithoutBuffers : public Layer {
 public:
  Tensor forward(const Tensor& x) const override {
    return batch_norm(x, reshape(scale_, {3}), zeros({3}), zeros({3}), ones({3}), training());
  }

 private:
  Tensor scale_ = add_parameter("scale", ones({1, 3}));
};

TEST_CASE("batch norm in a user's own networks sees the whole batch", "[ranks]") {
  VaeOptions options = small_options();
  options.prior = GENERATE(VaePrior::tucker, VaePrior::vamp);
  options.networks.encoder = [](const VaeNetworkSizes& sizes, Rng& rng) {
    auto network = std::make_shared<Sequential>();
    network->add(OwnNorm()).add(Reshape({-1}));
    network->add(Linear(sizes.height * sizes.width * sizes.channels, sizes.outputs, rng));
    return network;
  };
  options.networks.decoder = [](const VaeNetworkSizes& sizes, Rng& rng) {
    const Shape picture{sizes.height, sizes.width, sizes.channels};
    auto network = std::make_shared<Sequential>();
    network->add(Linear(sizes.inputs, picture.size(), rng, {}, Bias::none)).add(Reshape(picture));
    network->add(NormWithoutBuffers()).add(BatchNorm(3));
    return network;
  };
  check_ranks(options, 3);
}

TEST_CASE("a batch may be smaller than the number of ranks", "[ranks]") {
  VaeOptions options = small_options();
  options.hold_out = {"shape=ring", "shape=cross", "colour=green"};
  options.batch = 2;
  options.epochs = 1;
  options.batch_norm = options.plain = true;
  check_ranks(options, 3);
}

TEST_CASE("any rank can stop the run, and any number of ranks can resume it", "[ranks]") {
  const TemporaryFolder folder;
  const LabelledImages data = small_set();
  const auto train = [&](int size, const std::string& name, int steps) {
    return on_ranks(size,
                    [&](const Ranks& ranks) {
                      int asked = 0;
                      const VaeRun run{
                          .path = ranks.rank() == 0 ? folder.path(name) : folder.path("unused"),
                          .resume = true,
                          .stop = [&] { return ranks.rank() == size - 1 && ++asked > steps; }};
                      return train_on_part(data, small_options(), run, ranks);
                    })
        .back();
  };
  const Vae unbroken = train(2, "unbroken", 1000);
  CHECK(train(2, "same", 4).state().step == 4);
  CHECK(bytes_of(train(2, "same", 1000)) == bytes_of(unbroken));
  CHECK(train(3, "other", 3).state().step == 3);
  CHECK(train(2, "other", 3).state().step == 6);
  check_losses(train_vae(data.images, data.labels, small_options(),
                         {.path = folder.path("other"), .resume = true}),
               unbroken);
  CHECK(folder.names() == std::vector<std::string>{"other", "same", "unbroken"});
}

}  // namespace
}  // namespace polyad::testing
