#include "vae/training/defaults.hpp"

#include <cmath>

#include "testing.hpp"

using namespace polyad;

namespace {

// For square pictures that are black and white in turn.
VaeOptions chosen_for(int count, int side, const VaeOptions& given = {}) {
  std::vector<std::uint8_t> pixels;
  Attribute shade{"shade", {"black", "white"}, {}};
  for (int row = 0; row < count; ++row) {
    shade.labels.push_back(row % 2);
    pixels.insert(pixels.end(), std::size_t{1} * side * side, row % 2 * 255);
  }
  const ImageSet images({count, side, side, 1}, pixels);
  return choose_settings(given, select_pictures(images, {{shade}, {}}));
}

}  // namespace

TEST_CASE("a larger set gets fewer epochs, but a longer run", "[vae]") {
  const VaeOptions quick{.effort = VaeEffort::quick};
  CHECK(chosen_for(600, 1, quick).epochs == 270);
  CHECK(chosen_for(10000, 1, quick).epochs == 36);
  CHECK(chosen_for(60000, 1, quick).epochs == 9);
  CHECK(chosen_for(160000, 1, quick).epochs == 5);
}

TEST_CASE("more effort buys larger networks, unless their size is given", "[vae]") {
  const VaeOptions quick = chosen_for(3000, 1, {.effort = VaeEffort::quick});
  const VaeOptions normal = chosen_for(3000, 1);
  const VaeOptions best = chosen_for(3000, 1, {.effort = VaeEffort::best});
  CHECK(normal.effort == VaeEffort::normal);
  CHECK((quick.width < normal.width && normal.width < best.width));
  CHECK((quick.latent < normal.latent && normal.latent <= best.latent));
  CHECK(normal.epochs < best.epochs);
  CHECK(chosen_for(600, 1).latent == quick.latent);
  const VaeOptions given =
      chosen_for(600, 1, {.latent = 3, .width = 5, .epochs = 7, .effort = VaeEffort::best});
  CHECK(std::vector{given.latent, given.width, given.epochs} == std::vector<std::int64_t>{3, 5, 7});
}

TEST_CASE("beta follows what there is to explain, unless it is given", "[vae]") {
  // Against the average picture, which is grey, each pixel holds one bit.
  CHECK(chosen_for(10, 40).beta == Approx(1600 * std::log(2) / 700).margin(0.005));
  CHECK(chosen_for(10, 2).beta == 0.1);
  CHECK(chosen_for(10, 40, paper_vae_options()).beta == 1);
}
