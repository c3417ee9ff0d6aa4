#include "vae/analogy/distortion.hpp"

#include <numbers>

#include "testing.hpp"

using namespace polyad;

namespace {

// Of a 3 x 3 picture whose first channel counts from 1 to 9, and whose second is its negative.
void check_distorted(const Distortion& how, const std::vector<double>& expected) {
  std::vector<float> levels;
  for (int at = 0; at < 18; ++at) {
    const auto level = static_cast<float>(at % 9 + 1);
    levels.insert(levels.end(), {level, -level});
  }
  const Tensor result =
      distort(tensor({2, 3, 3, 2}, std::span<const float>(levels)), std::vector{Distortion(), how});
  for (int at = 0; at < 9; ++at) {
    CHECK(result.at({0, at / 3, at % 3, 0}) == at + 1);
    CHECK(result.at({1, at / 3, at % 3, 0}) == Approx(expected[at]));
    CHECK(result.at({1, at / 3, at % 3, 1}) == Approx(-expected[at]));
  }
}

}  // namespace

TEST_CASE("each part of a distortion moves the pixels as its name says", "[vae]") {
  check_distorted({.down = 1}, {1, 2, 3, 1, 2, 3, 4, 5, 6});
  check_distorted({.right = -0.5}, {1.5, 2.5, 3, 4.5, 5.5, 6, 7.5, 8.5, 9});
  check_distorted({.taller = 2}, {2.5, 3.5, 4.5, 4, 5, 6, 5.5, 6.5, 7.5});
  check_distorted({.wider = 2}, {1.5, 2, 2.5, 4.5, 5, 5.5, 7.5, 8, 8.5});
  check_distorted({.turn = std::numbers::pi / 2}, {7, 4, 1, 8, 5, 2, 9, 6, 3});
  check_distorted({.brighter = 2}, {2, 4, 6, 8, 10, 12, 14, 16, 18});
  check_distorted({.right = 1, .mirrored = true}, {3, 3, 2, 6, 6, 5, 9, 9, 8});
}
