// The reader must judge missing combinations fairly, and ask for no more than real pictures show.
#include "vae/detail/reader.hpp"

#include "testing.hpp"
#include "vae/scenes.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

// The attribute a lights the upper half. And b lights the lower half, but so faintly that noise
// often hides it.
Picture halves(const Combination& values) {
  Picture picture(8, 8, 1);
  std::fill_n(picture.values.begin(), 32, 0.4F + 0.25F * static_cast<float>(values[0]));
  std::fill_n(picture.values.begin() + 32, 32, 0.4F + 0.1F * static_cast<float>(values[1]));
  return picture;
}

struct Trained {
  LabelledImages data = set_of({2, 2}, 100, halves);
  TrainingSet set = select_pictures(data.images, data.labels, {"a=1,b=1"});
  Frame frame = Frame::for_dcgan({8, 8, 1});
  Reader reader{set, frame, 32, 300, Rng(1)};

  Tensor pictures_of(std::int64_t combination) const {
    std::vector<std::int64_t> rows = all_rows(100);
    for (std::int64_t& row : rows) row = 4 * row + combination;
    return frame.load(data.images, rows);
  }
};

}  // namespace

TEST_CASE("the reader does not learn that a missing combination is impossible", "[vae]") {
  const Trained trained;
  const auto excess = [&](std::int64_t shown, std::int64_t wanted) {
    return trained.reader.excess_error(trained.pictures_of(shown), std::vector(100, wanted),
                                       {Rng(2), 0, 100});
  };
  // A plain classifier takes a=1 to mean b=0, and so has an excess of 0.8 on both.
  CHECK(excess(3, 3) < 0.65);
  CHECK(excess(2, 3) > excess(3, 3) + 0.15);
}

TEST_CASE("the reader's weights rise only where new pictures are misread", "[vae]") {
  Trained trained;
  const auto repeat = [&](std::int64_t shown, Origin origin) {
    const auto reading =
        trained.reader.read(trained.pictures_of(shown), std::vector<std::int64_t>(100),
                            std::vector(100, origin), {Rng(2), 0, 100});
    return std::pair(reading.loss.item(), reading.tally);
  };
  const auto [right, tally_of_right] = repeat(0, Origin::seen);
  const auto [wrong, tally_of_wrong] = repeat(2, Origin::missing);
  for (int step = 0; step < 1000; ++step) trained.reader.adjust(tally_of_right + tally_of_wrong);
  const Tensor weights = trained.reader.state().at("weights");
  CHECK(weights.at({0, 0}) < 0.01);
  CHECK(weights.at({1, 0}) > 1);
  CHECK(weights.at({1, 0}) < 3);
  CHECK(repeat(2, Origin::missing).first > 10 * wrong);
  CHECK(repeat(2, Origin::unasked).first == 0);
}

TEST_CASE("a doubtful attribute need be no clearer than in real pictures", "[vae]") {
  Trained trained;
  std::vector<std::int64_t> combinations(100, 0);
  combinations.resize(200, 1);
  const Tensor real = concatenate({trained.pictures_of(0), trained.pictures_of(1)}, 0);
  const Tensor tally =
      trained.reader.read(real, combinations, std::vector(200, Origin::transfer), {Rng(2), 0, 200})
          .tally;
  REQUIRE(tally.at({2, 1}) > 0.15);
  for (int step = 0; step < 1000; ++step) trained.reader.adjust(tally);
  CHECK(trained.reader.state().at("weights").at({2, 1}) < 0.01);
}
