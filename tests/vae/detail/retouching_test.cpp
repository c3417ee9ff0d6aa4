// A mark that lies elsewhere in each picture must reach the combination that never showed it.
#include "vae/detail/retouching.hpp"

#include "support/ranks.hpp"
#include "support/tensors.hpp"
#include "testing.hpp"
#include "vae/detail/sharpening.hpp"
#include "vae/scenes.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

constexpr std::int64_t side = 15;  // An odd one, which the networks must pad.

// A code is (x, y, a, b). It shows a square at that place, with a dark middle if b is 1. A lamp in
// the top line shows a.
std::vector<float> scene(const float* code, bool marked) {
  std::vector<float> picture(side * side, 0.1F);
  const auto place = [](float value) { return std::clamp(std::lround(7 + value), 5L, 10L); };
  for (std::int64_t y = -3; y <= 3; ++y) {
    for (std::int64_t x = -3; x <= 3; ++x) {
      const bool is_dark = marked && std::abs(x) <= 1 && std::abs(y) <= 1;
      picture[(place(code[1]) + y) * side + place(code[0]) + x] = is_dark ? 0.1F : 0.9F;
    }
  }
  std::fill_n(picture.begin() + 5 * std::clamp(std::lround(code[2]), 0L, 2L), 5, 0.9F);
  return picture;
}

// It draws the scenes, but knows the mark only beside the first `marks` values of a.
class SceneDecoder : public Layer {
 public:
  explicit SceneDecoder(int marks) : marks_(marks) {}

  Tensor forward(const Tensor& codes) const override {
    std::vector<float> all;
    for (std::int64_t row = 0; row < codes.shape()[0]; ++row) {
      const float* const code = &codes.values<float>()[4 * row];
      const bool marked = code[3] > 0.5 && std::lround(code[2]) < marks_;
      std::ranges::copy(scene(code, marked), std::back_inserter(all));
    }
    const Tensor pictures = tensor({codes.shape()[0], side, side, 1}, std::span<const float>(all));
    return log(pictures / (1 - pictures)) + bias_;
  }

 private:
  int marks_;
  Tensor bias_ = add_parameter("bias", zeros({side, side, 1}));
};

// Of three values of a and two of b, only a=2,b=1 is missing.
struct World {
  explicit World(int marks) {
    Rng rng(1);
    const CombinationTable table = table_of({3, 2});
    Labels labels{table.attributes(), {}};
    std::vector<std::uint8_t> pixels;
    for (int row = 0; row < 600; ++row) {
      const std::int32_t a = row / 2 % 3, b = row % 2;
      const Tensor code = concatenate({1.5 * randn({2}, rng), tensor({2}, {1.0 * a, 1.0 * b})}, 0);
      for (const float value : scene(code.values<float>().data(), b == 1))
        pixels.push_back(static_cast<std::uint8_t>(255 * value));
      labels.attributes[0].labels.push_back(a);
      labels.attributes[1].labels.push_back(b);
    }
    set.emplace(select_pictures({{600, side, side, 1}, pixels}, labels, {"a=2,b=1"}));

    VaeOptions options = staged_options();
    options.order = 1;
    options.networks.encoder = dense_networks().encoder;
    options.networks.decoder = [marks](const VaeNetworkSizes&, Rng&) {
      return std::make_shared<SceneDecoder>(marks);
    };
    state.network = std::make_shared<Autoencoder>(table, Shape{side, side, 1}, options);
    state.counts = set->counts();
    state.fit = LatentFit{.means = tensor({6, 4}, {0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0,
                                                   0, 0, 1, 1, 0, 0, 2, 0, 0, 0, 2, 1}),
                          .mixture_of = zeros({6}, DType::i32),
                          .mixtures = {Mixture(ones({1}, DType::f64), zeros({1, 4}, DType::f64),
                                               tensor({1, 4}, {2.25, 2.25, 1e-6, 1e-6}, DType::f64),
                                               Covariance::diagonal)}};
  }

  std::optional<TrainingSet> set;
  detail::VaeState state;
};

const std::vector<LocalEdit> marking{{.mode = 1, .from = 0, .examples = {1, 3}, .targets = {5}}};

// The mean distance from the true pictures, as a fraction of that of unmarked ones.
double error_of(const Retouched& result) {
  double error = 0, unmarked = 0;
  for (std::int64_t row = 0; row < result.codes.shape()[0]; ++row) {
    const float* const code = &result.codes.values<float>()[4 * row];
    const std::vector<float> truth = scene(code, true), plain = scene(code, false);
    for (std::int64_t at = 0; at < side * side; ++at) {
      error += std::pow(result.pictures.values<float>()[row * side * side + at] - truth[at], 2);
      unmarked += std::pow(plain[at] - truth[at], 2);
    }
  }
  return error / unmarked;
}

}  // namespace

TEST_CASE("retouching puts the mark where each picture needs it, if the decoder fails to",
          "[vae]") {
  const World world(2);
  const Reader reader(world.set.value(), world.state.network->frame(), 32, 400, Rng(1));
  const Retouched result = retouch(world.state, marking, reader, {}, 300);
  REQUIRE(result.combinations == std::vector<std::int64_t>{5});
  CHECK(error_of(result) < 0.25);

  // A decoder that needs no help gets none, and neither does one that has no marks to learn from.
  for (const int marks : {3, 0}) {
    CHECK(retouch(World(marks).state, marking, reader, {}, 100).combinations.empty());
  }
}

TEST_CASE("nothing is retouched if real pictures leave as much doubt", "[vae]") {
  World world(2);
  // Half of the pictures get random labels.
  TrainingSet& set = world.set.value();
  Rng rng(2);
  for (std::int64_t& combination : set.combinations) {
    if (rng.below(2) == 0) combination = rng.below(5);
  }
  const Reader reader(set, world.state.network->frame(), 32, 400, Rng(1));
  REQUIRE(reader.real_error() > 0.5);
  CHECK(retouch(world.state, marking, reader, {}, 300).combinations.empty());
}

TEST_CASE("ranks retouch alike", "[ranks]") {
  const World world(2);
  const Reader reader(world.set.value(), world.state.network->frame(), 32, 400, Rng(1));
  const auto results = on_ranks(3, [&](const Ranks& ranks) {
    const TrainingSet& set = world.set.value();
    const DataParallel parallel(ranks, set.images, {set.table.attributes(), {}}, {});
    return retouch(world.state, marking, reader, parallel, 300);
  });
  REQUIRE(results[0].combinations.size() == 1);
  CHECK(error_of(results[0]) < 0.25);
  for (const Retouched& result : results) CHECK(identical(result.pictures, results[0].pictures));
}

TEST_CASE("a checkpoint of sharpening keeps the retouched pictures", "[vae]") {
  World world(2), other(2);
  Sharpening unbroken(world.state, world.set.value(), marking, 400);
  unbroken.step(0);
  REQUIRE(unbroken.state().contains("retouched.pictures"));
  CHECK(unbroken.retouched().empty());  // No weights have passed a review yet.
  ModelFile file;
  for (const auto& [name, values] : unbroken.state()) file.tensors[name] = values.clone();

  other.state.network->load_state(world.state.network->state());
  Sharpening resumed(other.state, other.set.value(), marking, 400);
  resumed.load_state(file, "");
  unbroken.step(1);
  resumed.step(1);
  CHECK(resumed.state().size() == unbroken.state().size());
  for (const auto& [name, values] : resumed.state())
    CHECK(identical(values, unbroken.state().at(name)));

  for (int step = 2; step < 50; ++step) resumed.step(step);
  CHECK(resumed.retouched() == marking[0].targets);

  file.tensors["retouched.combinations"] = full({1}, 6, DType::i32);
  CHECK_THROWS_WITH(resumed.load_state(file, ""), ContainsSubstring("damaged"));
}

TEST_CASE("a retouched combination is sampled with the residuals that it was taught", "[vae]") {
  const int marks = GENERATE(2, 3);
  World world(marks);
  LatentFit& fit = world.state.fit.value();
  fit.mixtures.push_back(fit.mixtures[0]);
  fit.mixture_of.mutable_values<std::int32_t>()[4] = 1;
  Sharpening(world.state, world.set.value(), marking, 400).step(0);
  CHECK(fit.mixture_of.at({5}) == (marks == 2 ? 1 : 0));
}

TEST_CASE("only an edit that is small beside the decoder's errors is planned", "[vae]") {
  World world(2);
  const StatisticsTable seen = statistics_table(world.set.value());
  const std::vector<std::int64_t> targets{5};
  world.state.rehearsal.errors = {0.01};
  const std::vector<LocalEdit> edits = plan_local_edits(world.state, seen, targets);
  REQUIRE(edits.size() == 1);
  CHECK(edits[0].mode == 1);
  CHECK(edits[0].from == 0);
  CHECK(edits[0].examples == marking[0].examples);
  CHECK(edits[0].targets == targets);

  SECTION("a decoder that does better") { world.state.rehearsal.errors = {1e-5}; }
  SECTION("attributes that choose the residuals") {
    world.state.fit.value().shared_over = {"a", "b"};
  }
  CHECK(plan_local_edits(world.state, seen, targets).empty());
}
