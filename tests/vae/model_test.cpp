#include <cmath>
#include <numeric>

#include "polyad/json.hpp"
#include "support/files.hpp"
#include "support/rejection.hpp"
#include "support/tensors.hpp"
#include "testing.hpp"
#include "vae/scenes.hpp"
#include "vae/small_run.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

std::string samples_of(const Vae& model, VaeSampling sampling = VaeSampling::fitted) {
  Rng rng(9);
  return bytes_of(model.sample(model.combination("shape=ring, Colour = ORANGE"), 3, rng, sampling));
}

}  // namespace

TEST_CASE("every prior learns, and draws the same after saving and loading", "[vae]") {
  const auto [images, labels] = small_set();
  VaeOptions options = small_options();
  options.prior = parse_vae_prior(GENERATE("tucker", "cp", "linear", "full", "cvae", "vamp"));
  options.epochs = 4;
  options.learning_rate = 0.02;
  CAPTURE(to_string(options.prior));
  const Vae model = train_vae(images, labels, options);
  CHECK(model.losses().back().reconstruction < 0.8 * model.losses().front().reconstruction);

  const TemporaryFolder folder;
  save_vae(folder.path("model"), model);
  const Vae loaded = load_vae(folder.path("model"));
  CHECK((bytes_of(loaded) == bytes_of(model)));
  CHECK(samples_of(loaded) == samples_of(model));
  CHECK(samples_of(loaded, VaeSampling::prior) == samples_of(model, VaeSampling::prior));
  CHECK(samples_of(model, VaeSampling::prior) != samples_of(model));
}

TEST_CASE("the prior's mean is equation 15, up to the chosen order", "[vae]") {
  const CombinationTable table(small_set().labels.attributes);
  VaeOptions options = small_options();
  options.prior = VaePrior::full;
  options.order = GENERATE(1, 2, 3);
  Rng rng(1);
  const MultilinearMean prior(table, options, rng);
  for (Tensor parameter : prior.parameters()) parameter.assign(randn_like(parameter, rng));
  const NamedTensors weights = prior.state();
  const auto row = [&](const char* name, std::int64_t index) {
    return slice(weights.at(name), 0, index, index + 1);
  };

  Tensor expected = row("main.0", 3) + row("main.1", 2) + row("main.2", 1);
  if (options.order >= 2) {
    expected = expected + row("interaction_0_1.weight", 3 * 3 + 2) +
               row("interaction_0_2.weight", 3 * 2 + 1) + row("interaction_1_2.weight", 2 * 2 + 1);
  }
  if (options.order == 3)
    expected = expected + row("interaction_0_1_2.weight", (3 * 3 + 2) * 2 + 1);
  LabelBatch labels = label_batch(table, std::vector{table.index({3, 2, 1})});
  CHECK(relative_error(prior(labels).mean, expected) < 1e-6);
  labels.back() = one_hot(labels.back(), 2);
  CHECK(relative_error(prior(labels).mean, expected) < 1e-6);
}

TEST_CASE("the error for too many values suggests bins", "[vae]") {
  Attribute price{"price"};
  for (int value = 0; value < 2000; ++value) price.values.push_back(std::to_string(value));
  CHECK_REJECTS(CombinationTable({price}), "2000 values", "--bins");
}

TEST_CASE("a frame multiplies colours by alpha, and leaves no haze", "[vae]") {
  const ImageSet images({1, 1, 4, 4},
                        {255, 102, 0, 51, 9, 250, 9, 0, 80, 80, 80, 3, 200, 0, 0, 252});
  const Frame frame(picture_shape(images), 0);
  const Tensor batch = frame.load(images, all_rows(1));
  const std::vector<double> values = batch.to_vector(), first_two{0.2, 0.08, 0, 0.2, 0, 0, 0, 0};
  for (std::size_t at = 0; at < first_two.size(); ++at) CHECK(values[at] == Approx(first_two[at]));
  std::vector<std::uint8_t> pixels(16);
  frame.store(batch, pixels);
  CHECK(pixels ==
        std::vector<std::uint8_t>{255, 102, 0, 51, 0, 0, 0, 0, 0, 0, 0, 0, 200, 0, 0, 255});
}

TEST_CASE("a frame pads with black, and gives the same bytes back", "[vae]") {
  const Shape shape = GENERATE(Shape{3, 28, 28, 3}, Shape{3, 60, 64, 1}, Shape{3, 5, 3, 1});
  const ImageSet images = draw_noise(shape, 1).images;
  const Frame frame = Frame::for_dcgan(picture_shape(images));
  CHECK(frame.depth() == (shape[1] == 28 ? 3 : shape[1] == 60 ? 4 : 2));
  const Tensor batch = frame.load(images, all_rows(3));
  double total = 0;
  for (const std::uint8_t level : images.pixels()) total += level / 255.0;
  CHECK(sum(batch).item() == Approx(total));
  std::vector<std::uint8_t> pixels(shape.size());
  frame.store(batch, pixels);
  CHECK(std::ranges::equal(pixels, images.pixels()));
}

TEST_CASE("the paper's preset adds nothing after training", "[vae]") {
  const auto [images, labels] = small_set();
  VaeOptions options = paper_vae_options();
  options.epochs = options.width = 2;
  const Vae model = train_vae(images, labels, options);
  CHECK(samples_of(model) == samples_of(model, VaeSampling::prior));
  CHECK(Json::parse(model.metadata().at("settings")).at("learning_rate") == 0.0005);
  const VaeOptions loaded = load_vae(to_model_file(model.state())).options();
  CHECK((loaded.batch_norm && loaded.gaussian_pixels));
}

TEST_CASE("a run of the paper's preset resumes with the layers and loss that it began with",
          "[vae]") {
  const auto [images, labels] = small_set();
  VaeOptions now = paper_vae_options();
  now.epochs = now.width = 2;
  VaeOptions earlier = now;
  earlier.batch_norm = earlier.gaussian_pixels = false;
  const TemporaryFolder folder;
  int steps = 0;
  const std::string path = folder.path("model");
  REQUIRE_FALSE(
      train_vae(images, labels, earlier, {.path = path, .stop = [&] { return steps++ > 0; }})
          .finished());
  CHECK((bytes_of(train_vae(images, labels, now, {.path = path, .resume = true})) ==
         bytes_of(train_vae(images, labels, earlier))));
}

TEST_CASE("any encoder and decoder can be plugged in", "[vae]") {
  const auto [images, labels] = draw_shapes({.count = 90, .size = 9});
  VaeOptions options = small_options();
  options.networks = dense_networks();
  const Vae model = train_vae(images, labels, options);
  const TemporaryFolder folder;
  save_vae(folder.path("model"), model);
  CHECK(samples_of(load_vae(folder.path("model"), dense_networks())) == samples_of(model));
  CHECK_THROWS_WITH(load_vae(folder.path("model")), ContainsSubstring("own networks"));
  options.networks.decoder = nullptr;
  CHECK_THROWS_WITH(train_vae(images, labels, options), ContainsSubstring("both"));
}

TEST_CASE("a model of format version 1 still opens, and means the same", "[vae]") {
  const Vae model = load_vae(source_path("tests/vae/format_1.safetensors"));
  const Combination orange_ring = model.combination("shape=ring,colour=orange,size=large");
  Rng rng;
  const ImageSet drawn = model.sample(orange_ring, 1, rng);
  REQUIRE(drawn.shape() == Shape{1, 8, 8, 3});
  const auto on_ring = drawn.pixels().subspan(3 * (4 * 8 + 2), 3);
  CHECK(on_ring[0] > on_ring[1]);
  CHECK(on_ring[1] > 3 * on_ring[2]);
  CHECK(on_ring[0] > 2 * drawn.pixels()[3 * (4 * 8 + 4)]);  // The hole.

  // The expected code was computed from the file's tensors with NumPy.
  std::vector<std::uint8_t> ramp(8 * 8 * 3);
  std::iota(ramp.begin(), ramp.end(), 0);
  const Tensor code = model.embed({drawn.shape(), ramp}, {&orange_ring, 1});
  CHECK(relative_error(code.to_vector(), {-0.81622, 1.43274, 11.01636, -5.48280}) < 1e-4);
}

TEST_CASE("a damaged model says so", "[vae]") {
  ModelFile file = read_model_file(source_path("tests/vae/format_1.safetensors"));
  const auto replace = [&](const char* key, const std::string& from, const std::string& to) {
    std::string& text = file.metadata.at(key);
    text.replace(text.find(from), from.size(), to);
  };
  SECTION("a missing tensor") { file.tensors.erase("network.decoder.0.weight"); }
  SECTION("a weight that is not finite") {
    file.tensors["fit.means"] = file.tensors["fit.means"] / 0;
  }
  SECTION("a mixture that is not there") {
    file.tensors["fit.mixture_of"] = full({30}, 77, DType::i32);
  }
  SECTION("broken text") { file.metadata["attributes"].pop_back(); }
  SECTION("an absurd size") { replace("picture", "8", "800000000000"); }
  SECTION("an unknown prior") { replace("settings", "tucker", "tinker"); }
  CHECK_THROWS_WITH(from_model_file(file, {}), ContainsSubstring("damaged"));
}
