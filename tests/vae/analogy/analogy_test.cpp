// Redrawing by analogy, on pictures whose right answer can be measured directly.
#include <algorithm>

#include "ranks/collective.hpp"
#include "support/devices.hpp"
#include "support/ranks.hpp"
#include "testing.hpp"
#include "vae/scenes.hpp"
#include "vae/small_run.hpp"

using namespace polyad;

namespace {

constexpr int side = 16;
constexpr double hole = 0.1;  // The most filling that counts as one.

// The offset of a pixel within a quarter of the picture.
int pixel_in(int quarter, int y, int x) {
  return (quarter / 2 * 8 + y) * side + quarter % 2 * 8 + x;
}

void add_square(std::vector<std::uint8_t>& pixels, int quarter, bool pierced, std::int64_t level) {
  const std::size_t start = pixels.size();
  pixels.resize(start + std::size_t{side} * side);
  for (int y = 1; y < 7; ++y) {
    for (int x = 1; x < 7; ++x) {
      const bool in_hole = pierced && (y == 3 || y == 4) && (x == 3 || x == 4);
      pixels[start + pixel_in(quarter, y, x)] = in_hole ? 0 : static_cast<std::uint8_t>(level);
    }
  }
}

ImageSet as_pictures(const std::vector<std::uint8_t>& pixels) {
  return {{std::ssize(pixels) / side / side, side, side, 1}, pixels};
}

// The brightness of the square's middle, as a fraction of that of its rim.
double filling(const ImageSet& pictures, int quarter) {
  double middle = 0, rim = 0;
  for (std::int64_t row = 0; row < pictures.count(); ++row) {
    const auto levels = pictures.picture(row);
    middle += levels[pixel_in(quarter, 3, 3)] + levels[pixel_in(quarter, 4, 4)];
    rim += levels[pixel_in(quarter, 2, 2)] + levels[pixel_in(quarter, 5, 5)];
  }
  return middle / rim;
}

LabelledImages squares() {
  Rng rng(1);
  std::vector<std::uint8_t> pixels;
  Attribute place{"place", {"a", "b", "c", "d"}, {}}, middle{"middle", {"solid", "hole"}, {}};
  for (int row = 0; row < 160; ++row) {
    place.labels.push_back(row % 4);
    middle.labels.push_back(row / 4 % 2);
    add_square(pixels, row % 4, middle.labels.back() == 1, 170 + rng.below(80));
  }
  return {as_pictures(pixels), {{place, middle}, {}}};
}

VaeOptions squares_options() {
  VaeOptions options;
  options.hold_out = {"place=d,middle=hole"};
  options.effort = VaeEffort::quick;
  options.latent = options.width = 8;
  options.batch = 10;
  options.epochs = 40;
  options.learning_rate = 5e-3;
  return options;
}

}  // namespace

TEST_CASE("analogy turns a thing that was never seen turned that way", "[vae]") {
  const testing::Scene scene = testing::turned_spots({12, 12, 1});
  const auto [images, labels] = testing::set_of({4, 3}, 5, scene);
  VaeOptions options = testing::staged_options();
  options.width = options.latent = 8;
  options.epochs = 60;
  const Vae model = train_vae(images, labels, options);
  options.analogy = false;
  options.effort = VaeEffort::quick;
  const Vae direct = train_vae(images, labels, options);
  CHECK(testing::error_of_samples(direct, {3, 2}, scene) > 0.5);
  CHECK_FALSE(direct.combinations().back().redrawn);
  CHECK_THAT(model.state().fit.value().completion, ContainsSubstring("analogy"));
  // The seen combinations, and the hidden ones among them, come out as well as the missing one.
  for (const CombinationReport& report : model.combinations()) {
    CHECK(testing::error_of_samples(model, report.values, scene) < 0.3);
    CHECK(report.redrawn == (report.values == Combination{3, 2}));
  }
}

TEST_CASE("a combination whose only picture is odd borrows from its neighbours", "[vae]") {
  // The one picture of (3, 2) is half as bright as it should be.
  const testing::Scene scene = testing::turned_spots({12, 12, 1});
  auto [images, labels] = testing::set_of({4, 3}, 12, scene);
  std::vector<std::uint8_t> pixels(images.pixels().begin(), images.pixels().end());
  for (int at = 11 * 144; at < 12 * 144; ++at) pixels[at] /= 2;
  for (int row = 23; row < 144; row += 12) {
    for (Attribute& attribute : labels.attributes) attribute.labels[row] = any_value;
  }
  VaeOptions options = testing::staged_options();
  options.hold_out = {};
  options.effort = VaeEffort::quick;
  options.width = options.latent = 8;
  const Vae model = train_vae({images.shape(), pixels}, labels, options);
  CHECK(model.training_pictures({3, 2}) == 1);
  CHECK(testing::error_of_samples(model, {3, 2}, scene) < 0.3);
}

TEST_CASE("analogy draws a hole where the decoder never drew one", "[vae]") {
  const testing::OnDevice on_device(testing::large_case_device());
  const auto [images, labels] = squares();
  Rng rng(1);
  const auto drawn = [&](const Vae& model, int place, int middle) {
    return filling(model.sample({place, middle}, 20, rng), place);
  };
  VaeOptions options = squares_options();
  options.analogy = false;
  const Vae direct = train_vae(images, labels, options);
  CHECK(drawn(direct, 3, 1) > 2 * hole);
  CHECK_FALSE(direct.combinations().back().redrawn);

  const Vae model = train_vae(images, labels, squares_options());
  CHECK(model.combinations().back().redrawn);
  CHECK(drawn(model, 3, 1) < hole);
  for (int place = 0; place < 4; ++place) CHECK(drawn(model, place, 0) > 0.8);
  for (int place = 0; place < 3; ++place) CHECK(drawn(model, place, 1) < hole);
}

TEST_CASE("ranks that share the analogy draw that hole too, and end with one model", "[ranks]") {
  const LabelledImages data = squares();
  const std::vector<Vae> models = testing::on_ranks(2, [&](const Ranks& ranks) {
    const Partition partition = Partition::even(ranks, data.images.count());
    Labels labels = data.labels;
    for (Attribute& each : labels.attributes) each.labels = partition.own_part(each.labels);
    return train_vae(take_pictures(data.images, partition.own_part(all_rows(partition.total()))),
                     labels, squares_options(), {.ranks = ranks});
  });
  Rng rng(1);
  CHECK((testing::bytes_of(models[0]) == testing::bytes_of(models[1])));
  CHECK(models[0].combinations().back().redrawn);
  CHECK(filling(models[0].sample({3, 1}, 20, rng), 3) < hole);
  CHECK(filling(models[0].sample({3, 0}, 20, rng), 3) > 0.8);
}

TEST_CASE("a part that has another value's colour is left alone", "[vae]") {
  // Each place has a red, green or blue square, and the last also has a blue patch beside it.
  Rng rng(1);
  std::vector<std::uint8_t> pixels;
  Attribute place{"place", {"a", "b", "c", "d"}, {}}, colour{"colour", {"r", "g", "b"}, {}};
  for (int row = 0; row < 120; ++row) {
    place.labels.push_back(row % 4);
    colour.labels.push_back(row % 3);
    std::vector<std::uint8_t> square, patch;
    add_square(square, row % 4, false, 170 + rng.below(80));
    add_square(patch, 0, false, row % 4 == 3 ? 200 : 0);
    for (int at = 0; at < side * side * 3; ++at) {
      pixels.push_back(
          std::max(at % 3 == row % 3 ? square[at / 3] : 0, at % 3 == 2 ? patch[at / 3] : 0));
    }
  }
  VaeOptions options = squares_options();
  options.hold_out = {"place=d,colour=r"};
  // With the second seed, the one hidden combination shows neither a gain nor a loss.
  options.seed = GENERATE(0, 1);
  const Vae model = train_vae({{120, side, side, 3}, pixels}, {{place, colour}, {}}, options);
  const ImageSet drawn = model.sample({3, 0}, 1, rng);
  const auto leading_channel = [&](int quarter) {
    const auto pixel = drawn.pixels().subspan(std::size_t{3} * pixel_in(quarter, 3, 3), 3);
    return std::ranges::max_element(pixel) - pixel.begin();
  };
  CHECK(leading_channel(3) == 0);
  CHECK(leading_channel(0) == 2);
}
