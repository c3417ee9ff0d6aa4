#include "experiments/vae/datasets.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>

#include "testing.hpp"

using namespace polyad;

namespace {

// Pictures of 20 by 20 pixels, each with an upright bar 4 pixels wide.
LabelledImages bars(int count) {
  std::vector<std::uint8_t> pixels(count * 400);
  for (std::size_t at = 0; at < pixels.size(); ++at) {
    pixels[at] = at % 20 >= 8 && at % 20 < 12 && at % 400 >= 20 && at % 400 < 380 ? 200 : 0;
  }
  Attribute parity{"digit", {"0", "1"}, {}};
  for (int row = 0; row < count; ++row) parity.labels.push_back(row % 2);
  return {{{count, 20, 20, 1}, pixels}, {{parity}, {}}};
}

}  // namespace

TEST_CASE("tinting multiplies the grey level, and can mix up the labels", "[vae]") {
  const bool mixed = GENERATE(false, true);
  auto [images, labels] = tint(bars(40), {{"orange", "sea=#0080ff"}, 1});
  if (mixed) mix_up(labels);
  const Attribute& colour = labels.attributes.at(1);
  REQUIRE(colour.values == std::vector<std::string>{"orange", "sea"});
  const std::vector<std::vector<int>> expected{{200, 129, 0}, {0, 100, 200}};
  for (int row = 0; row < 40; ++row) {
    const auto pixel = images.picture(row).subspan(3 * (10 * 20 + 10), 3);
    CHECK(std::vector<int>(pixel.begin(), pixel.end()) ==
          expected[colour.labels[row] ^ (mixed ? row % 2 : 0)]);
  }
  CHECK(std::ranges::count(colour.labels, 0) == Approx(20).margin(9));
  CHECK_THROWS_WITH(tint(bars(1), {{"ornage"}}), ContainsSubstring("did you mean 'orange'"));
  CHECK_THROWS_WITH(tint({images, labels}), ContainsSubstring("already"));
}

TEST_CASE("morphing thins a stroke by about 0.7 of its width, or doubles it", "[vae]") {
  const auto [images, labels] = morph(bars(8), 0);
  const std::vector<std::int32_t>& thick = labels.attributes.at(1).labels;
  REQUIRE(std::ranges::count(thick, 1) % 8 != 0);
  for (int row = 0; row < 8; ++row) {
    const auto line = images.picture(row).subspan(10 * 20, 20);
    const double width = std::accumulate(line.begin(), line.end(), 0) / 255.0;
    CHECK(width == Approx(thick[row] == 1 ? 8 : 1.2).margin(0.6));
  }
}

TEST_CASE("the built-in shapes look like their labels", "[vae]") {
  const LabelledImages shapes = draw_shapes({.count = 30, .size = 32});
  const Labels& labels = shapes.labels;
  for (int row = 0; row < 30; ++row) {
    const auto value = [&](int attribute) {
      return labels.attributes[attribute].values[labels.attributes[attribute].labels[row]];
    };
    std::vector<int> channels(3);
    int left = 32, right = 0;
    const auto pixels = shapes.images.picture(row);
    for (int at = 0; at < 32 * 32 * 3; ++at) {
      channels[at % 3] += pixels[at];
      if (pixels[at] < 64) continue;
      left = std::min(left, at / 3 % 32);
      right = std::max(right, at / 3 % 32);
    }
    const std::vector<std::string> by_strongest_channel{"orange", "green", "purple"};
    CHECK(value(1) == by_strongest_channel[std::ranges::max_element(channels) - channels.begin()]);
    CHECK(value(2) == (right - left + 1 > 16 ? "large" : "small"));
  }
}

TEST_CASE("taking pictures keeps their files and labels", "[vae]") {
  LabelledImages set{{{3, 1, 2, 1}, {1, 2, 3, 4, 5, 6}}, {{{"digit", {"0", "1"}, {0, -1, 1}}}}};
  set.images.files = {"a.png", "b.png", "c.png"};
  const auto [images, labels] = take_labelled(set, std::vector<std::int64_t>{2, 0, 2});
  CHECK(std::ranges::equal(images.pixels(), std::vector{5, 6, 1, 2, 5, 6}));
  CHECK(images.files == std::vector<std::string>{"c.png", "a.png", "c.png"});
  CHECK(labels.attributes.at(0).labels == std::vector{1, 0, 1});
  CHECK(take_pictures(set.images, {}).shape() == Shape{0, 1, 2, 1});
  CHECK_THROWS_AS(take_pictures(set.images, std::vector<std::int64_t>{3}), InputError);
}

TEST_CASE("each labelled picture goes either to training or to testing", "[vae]") {
  LabelledImages set = bars(61);
  set.labels.attributes[0].labels[7] = any_value;
  const auto [train, test] = split_off_test(set, 0);
  CHECK(labelled_rows(test).size() == 10);
  std::vector<std::int64_t> both;
  std::ranges::merge(labelled_rows(train), labelled_rows(test), std::back_inserter(both));
  CHECK(both == labelled_rows(set));
  CHECK(both.size() == 60);
}
