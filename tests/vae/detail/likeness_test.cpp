#include "vae/detail/likeness.hpp"

#include <cmath>

#include "experiments/vae/datasets.hpp"
#include "polyad/ops.hpp"
#include "polyad/runtime.hpp"
#include "testing.hpp"

using namespace polyad;

namespace {

ImageSet shapes(std::uint64_t seed) {
  return draw_shapes({.count = 90, .size = 16, .seed = seed}).images;
}

}  // namespace

TEST_CASE("the distance is near 0 between real sets, and grows with each fault", "[likeness]") {
  const ImageSet real = shapes(1), other = shapes(2);
  const Tensor x = other.to_tensor();
  Rng rng(1);
  const auto distance = [&](const Tensor& drawn) {
    return picture_distance(real, ImageSet(drawn));
  };
  CHECK(std::abs(distance(x)) < 10);
  const Tensor blurred = avg_pool2d(x, 3, 1, 1);
  CHECK(distance(blurred) > 15);
  CHECK(distance(avg_pool2d(blurred, 3, 1, 1)) > distance(blurred));
  CHECK(distance(x + 0.1 * randn_like(x, rng)) > 50);
  CHECK(distance(1 - x) > 50);
  CHECK(distance(broadcast_to(slice(x, 0, 0, 1), x.shape())) > 50);

  const int threads = thread_count();
  set_thread_count(1);
  const double alone = distance(blurred);
  set_thread_count(3);
  CHECK(distance(blurred) == alone);
  set_thread_count(threads);
}

TEST_CASE("the distance takes pictures of any shape", "[likeness]") {
  Rng rng(1);
  for (const Shape& shape : {Shape{20, 1, 1, 1}, {20, 2, 7, 4}, {20, 130, 1, 2}}) {
    const ImageSet dark(0.3 * rand(shape, rng)), light(0.7 + 0.3 * rand(shape, rng));
    CAPTURE(shape);
    CHECK(picture_distance(dark, light) >
          50 + std::abs(picture_distance(dark, ImageSet(0.3 * rand(shape, rng)))));
    CHECK(picture_distance(ImageSet(zeros(shape)), ImageSet(zeros(shape))) == 0);
  }
  CHECK(std::isnan(picture_distance(ImageSet({1, 1, 1, 1}, {0}), ImageSet({2, 1, 1, 1}, {0, 1}))));
}

TEST_CASE("detail is the mean absolute Laplacian", "[likeness]") {
  CHECK(picture_detail(ImageSet({1, 3, 3, 1}, {99, 1, 99, 2, 10, 3, 99, 4, 99})) == 40 - 10);
  CHECK(picture_detail(ImageSet({1, 1, 3, 2}, {1, 5, 9, 5, 3, 5})) == (18 - 4 + 0) / 2.0);
  CHECK(picture_detail(ImageSet({1, 1, 1, 1}, {7})) == 0);
}
