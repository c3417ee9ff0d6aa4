#include "plot/vae/tsne.hpp"

#include <algorithm>
#include <cmath>

#include "polyad/ops.hpp"
#include "testing.hpp"

using namespace polyad;

TEST_CASE("t-SNE keeps clusters together and apart", "[drawing]") {
  Rng rng(4);
  const Tensor centres = reshape(4 * randn({3, 10}, rng), {3, 1, 10});
  const std::vector<Point> points =
      tsne(reshape(centres + randn({3, 20, 10}, rng), {60, 10}), Rng(0));
  double widest_within = 0, closest_between = 1e300;
  for (int first = 0; first < 60; ++first) {
    for (int second = 0; second < first; ++second) {
      const double gap =
          std::hypot(points[first].x - points[second].x, points[first].y - points[second].y);
      if (first / 20 == second / 20) widest_within = std::max(widest_within, gap);
      if (first / 20 != second / 20) closest_between = std::min(closest_between, gap);
    }
  }
  CHECK(widest_within < closest_between);
}
