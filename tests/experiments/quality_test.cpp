// Whether a trained model does its job, checked by measuring its pictures directly.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "experiments/vae/datasets.hpp"
#include "experiments/vae/evaluation.hpp"
#include "polyad/model_file.hpp"
#include "support/files.hpp"
#include "testing.hpp"

using namespace polyad;

namespace {

constexpr int side = 8;

std::vector<std::int64_t> first_rows(std::int64_t count) {
  std::vector<std::int64_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

// Whether a pixel is in the top, bottom, left or right half.
bool in_half(int pixel, int half) {
  return (half < 2 ? pixel / side : pixel % side) / (side / 2) == half % 2;
}

// One half of each picture is red or blue, in varying brightness.
LabelledImages halves() {
  constexpr int count = 640;
  Rng rng(1);
  std::vector<std::uint8_t> pixels;
  Attribute place{"place", {"top", "bottom", "left", "right"}, {}};
  for (int row = 0; row < count; ++row) {
    place.labels.push_back(row % 4);
    const auto level = static_cast<std::uint8_t>(150 + rng.below(106));
    for (int pixel = 0; pixel < side * side; ++pixel)
      pixels.push_back(in_half(pixel, row % 4) ? level : 0);
  }
  return tint({{{count, side, side, 1}, pixels}, {{place}, {}}}, {{"red", "blue"}});
}

// The half and the colour that hold the most light.
Combination measure(const ImageSet& images, std::int64_t row) {
  const auto levels = images.picture(row);
  std::vector<int> light(8);  // For each half, in red and in blue.
  for (int pixel = 0; pixel < side * side; ++pixel) {
    for (int index = 0; index < 8; ++index)
      light[index] += in_half(pixel, index / 2) ? levels[3 * pixel + index % 2 * 2] : 0;
  }
  const auto index = static_cast<std::int32_t>(std::ranges::max_element(light) - light.begin());
  return {index / 2, index % 2};
}

double fraction_like(const ImageSet& images, const Combination& wanted) {
  double hits = 0;
  for (std::int64_t row = 0; row < images.count(); ++row) hits += measure(images, row) == wanted;
  return hits / static_cast<double>(images.count());
}

VaeOptions halves_options() {
  VaeOptions options;
  options.hold_out = {"place=left,colour=red"};
  options.effort = VaeEffort::quick;
  options.latent = options.width = 8;
  options.epochs = 12;
  options.learning_rate = 5e-3;
  options.beta = 1;
  return options;
}

}  // namespace

TEST_CASE("a model draws, recognises and transfers a combination that it never saw", "[vae]") {
  const LabelledImages data = halves();
  const Vae model = train_vae(data.images, data.labels, halves_options());
  const Combination unseen{2, 0};
  Rng rng(1);
  CHECK(fraction_like(model.sample(unseen, 50, rng), unseen) > 0.9);

  CHECK(model.combinations().at(4).trust > 0.7);

  const ImageSet some = take_pictures(data.images, first_rows(40));
  const std::vector<Combination> inferred = model.label(some);
  int right = 0;
  for (int row = 0; row < 40; ++row) right += inferred[row] == measure(some, row);
  CHECK(right >= 38);
  const ImageSet blue = model.transfer(some, inferred, model.combination("colour=blue"));
  for (int row = 0; row < 8; ++row) CHECK(measure(blue, row) == Combination{row % 4, 1});
  const ImageSet blend = model.interpolate({0, 1}, {3, any_value}, 5, rng);
  CHECK(measure(blend, 0) == Combination{0, 1});
  CHECK(measure(blend, 4) == Combination{3, 1});

  const testing::TemporaryFolder folder;
  JudgeOptions judging{.epochs = 4, .path = folder.path("judges")};
  const Evaluator evaluator({"place", "colour"}, data, std::nullopt, judging);
  CHECK(evaluator.test_judges().accuracy() == std::vector<double>{1, 1});
  CHECK_FALSE(evaluator.judges().uses_histogram(0));
  CHECK(evaluator.judges().uses_histogram(1));
  const Evaluation scores = evaluator.evaluate(model, {.samples = 50});
  CHECK(scores.each_unseen.at(0).combination == "place=left,colour=red");
  CHECK(std::ranges::min(scores.unseen.accuracy) > 0.9);
  CHECK(std::ranges::min(scores.transfer.accuracy) > 0.9);

  // The same judges, read back, fail a model that has hardly trained.
  judging.progress = [](const Progress&) { FAIL("the judges were trained again"); };
  VaeOptions idle = halves_options();
  idle.epochs = 1;
  idle.learning_rate = 1e-9;
  const Vae untrained = train_vae(data.images, data.labels, idle);
  CHECK(untrained.combinations().at(4).trust < 0.3);
  const Evaluation poor = Evaluator({"place", "colour"}, data, std::nullopt, judging)
                              .evaluate(untrained, {.samples = 50});
  CHECK(poor.seen.accuracy[0] < 0.5);
  CHECK(poor.unseen.comparison.distance > scores.unseen.comparison.distance);
  CHECK(std::isnan(scores.unseen.comparison.error));
}

TEST_CASE("the judges' accuracy is also given for each combination", "[vae]") {
  const LabelledImages real = halves();
  LabelledImages test = real;
  // Each of the 160 top halves is said to be red, which only some are.
  std::vector<std::int32_t>& colours = test.labels.attributes[1].labels;
  int red = 0;
  for (std::size_t row = 0; row < colours.size(); row += 4) {
    red += std::exchange(colours[row], 0) == 0;
  }
  const Evaluator evaluator({"place", "colour"}, real, test, {.epochs = 4});
  CHECK(evaluator.test_judges(Combination{0, 0}).accuracy() == std::vector<double>{1, red / 160.0});
  CHECK(evaluator.test_judges(Combination{0, 0}).pictures() == 160);
  CHECK(evaluator.test_judges(Combination{0, 1}).pictures() == 0);
  CHECK(evaluator.test_judges(Combination{1, 0}).accuracy() == std::vector<double>{1, 1});
}

TEST_CASE("judges saved in format 1 are used again", "[vae]") {
  const testing::TemporaryFolder folder;
  const std::string path = folder.path("judges");
  write_model_file(path,
                   read_model_file(testing::source_path("tests/vae/judges_format_1.safetensors")));
  const auto refuse = [](const Progress&) { FAIL("the judges were trained again"); };
  const Evaluator evaluator({"place", "colour"}, halves(), std::nullopt,
                            {.epochs = 4, .path = path, .progress = refuse});
  CHECK(evaluator.test_judges().accuracy() == std::vector<double>{1, 1});
}

TEST_CASE("a model of mixed-up labels is judged by the true colours", "[vae]") {
  const LabelledImages data = halves();
  Labels mixed = data.labels;
  mix_up(mixed);
  const Vae model = train_vae(data.images, mixed, halves_options());
  const Evaluator evaluator({"place", "colour"}, data, std::nullopt, {.epochs = 2});
  CHECK(evaluator.evaluate(model, {.samples = 20, .mixed_up = true}).seen.accuracy[1] > 0.95);
  CHECK(evaluator.evaluate(model, {.samples = 20}).seen.accuracy[1] ==
        Approx(3 / 7.0).margin(0.05));
}

TEST_CASE("an attribute without labels is discovered, missing combination included", "[vae]") {
  const LabelledImages data = halves();
  VaeOptions options = halves_options();
  options.unlabelled = "colour";
  const Vae model = train_vae(data.images, data.labels, options);
  std::vector<CombinationReport> missing = model.combinations();
  std::erase_if(missing, [](const CombinationReport& report) { return report.pictures > 0; });
  REQUIRE(missing.size() == 1);
  Rng rng(1);
  CHECK(fraction_like(model.sample(missing[0].values, 50, rng), {2, 0}) > 0.9);
}

TEST_CASE("samples are compared with the real pictures and the training set", "[vae][comparison]") {
  // The first two are for training. The third is the only real picture of its combination.
  const ImageSet real({3, 1, 3, 1}, {0, 0, 0, 200, 200, 200, 30, 60, 30});
  const std::vector<std::int64_t> training{0, 1}, held_out{2};
  Comparer comparer(real, 3);
  comparer.add(ImageSet({2, 1, 3, 1}, {10, 20, 10, 190, 180, 190}), held_out);
  comparer.add(real, {});
  comparer.add(take_pictures(real, training), held_out);
  const std::vector<Comparison> found = comparer.finish(training);
  CHECK(found[0].novelty == Approx(1 / 3.0).epsilon(1e-3));
  CHECK(found[0].detail == Approx(1 / 3.0));
  CHECK(found[0].error == Approx(std::sqrt((2 * 400 + 1600 + 2 * 25600 + 14400) / 6.0)));
  CHECK(std::isnan(found[0].distance));
  CHECK(std::isnan(found[1].novelty));
  CHECK(found[2].novelty < 0.01);
}

TEST_CASE("spread averages the standard deviation over the pixels", "[vae]") {
  const ImageSet images({3, 1, 2, 1}, {10, 7, 20, 7, 30, 7});
  CHECK(pixel_deviation(images, first_rows(3)) == Approx((10 + 0) / 2.0));
  CHECK(std::isnan(pixel_deviation(images, first_rows(1))));
}
