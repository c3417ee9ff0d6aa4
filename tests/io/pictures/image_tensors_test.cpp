#include <cmath>

#include "polyad/images.hpp"
#include "support/files.hpp"
#include "support/rejection.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

using Levels = std::vector<std::uint8_t>;

Levels levels_of(const ImageSet& images) {
  return {images.pixels().begin(), images.pixels().end()};
}

TEST_CASE("pictures become tensors and come back", "[io]") {
  const ImageSet images(tensor({1, 2, 3, 1}, {-1, 0.2, 0.999, 7, NAN, 0.5}));
  CHECK(levels_of(images) == Levels{0, 51, 255, 255, 0, 128});
  CHECK(images.to_tensor().at({0, 0, 1, 0}) == 0.2F);
  CHECK(levels_of(ImageSet(images.to_tensor())) == levels_of(images));
  CHECK_REJECTS(ImageSet(ones({2, 2})), "[2, 2]", "channels");
}

TEST_CASE("a sheet holds the pictures in reading order", "[io]") {
  const TemporaryFolder folder;
  write_png(folder.path("sheet.png"), ImageSet({3, 2, 1, 1}, Levels{1, 2, 3, 4, 5, 6}));
  const ImageSet sheet = read_images(folder.path("sheet.png"));
  CHECK(sheet.shape() == Shape{1, 4, 2, 1});
  CHECK(levels_of(sheet) == Levels{1, 3, 2, 4, 5, 0, 6, 0});
  CHECK_REJECTS(write_png(folder.path("none.png"), ImageSet()), "no pictures");
}

}  // namespace
}  // namespace polyad::testing
