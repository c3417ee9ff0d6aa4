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
  CHECK(chosen_for(600, 1).epochs == 300);
  CHECK(chosen_for(10000, 1).epochs == 40);
  CHECK(chosen_for(60000, 1).epochs == 10);
  CHECK(chosen_for(160000, 1).epochs == 5);
}

TEST_CASE("beta follows what there is to explain, unless it is given", "[vae]") {
  // Against the average picture, which is grey, each pixel holds one bit.
  CHECK(chosen_for(10, 40).beta == Approx(1600 * std::log(2) / 700).margin(0.005));
  CHECK(chosen_for(10, 2).beta == 0.1);
  CHECK(chosen_for(10, 40, paper_vae_options()).beta == 1);
}
