#include "vae/training/partial_labels.hpp"

#include <algorithm>

#include "testing.hpp"
#include "vae/scenes.hpp"
#include "vae/small_run.hpp"
#include "vae/training/defaults.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

const Scene scene = turned_spots({8, 8, 1});

GuessedSets guessed(const LabelledImages& data, const VaeOptions& options) {
  return guess_missing_labels(select_pictures(data.images, data.labels, options.hold_out),
                              data.labels, options);
}

VaeOptions guessing_options() {
  VaeOptions options = staged_options();
  options.hold_out = {};
  options.effort = VaeEffort::quick;
  options.epochs = 20;
  return options;
}

}  // namespace

TEST_CASE("pictures that lack a label teach a combination that has no others", "[vae]") {
  // Each picture of the last combination lacks one of its labels, and so do a third of the rest.
  LabelledImages data = set_of({3, 3}, 24, scene);
  for (int row = 0; row < 216; ++row) {
    if (row % 9 == 8 || row / 9 % 3 == 0)
      data.labels.attributes[row / 9 % 2].labels[row] = any_value;
  }
  VaeOptions options = guessing_options();
  options.analogy = false;
  const GuessedSets sets = guessed(data, options);
  CHECK(sets.sure.size() + sets.unsure.size() == 216);
  for (std::size_t index = 0; index < sets.sure.rows.size(); ++index) {
    CHECK(sets.sure.combinations[index] == sets.sure.rows[index] % 9);
  }

  const Vae taught = train_vae(data.images, data.labels, options);
  options.guess_labels = false;
  const Vae untaught = train_vae(data.images, data.labels, options);
  CHECK(taught.training_pictures({2, 2}) >= 12);
  CHECK(untaught.training_pictures({2, 2}) == 0);
  CHECK(error_of_samples(taught, {2, 2}, scene) < 0.5 * error_of_samples(untaught, {2, 2}, scene));
}

TEST_CASE("no picture that might be held out has any effect", "[vae]") {
  LabelledImages data = set_of({3, 3}, 6, scene);
  std::vector<std::int32_t>&a = data.labels.attributes[0].labels,
  &b = data.labels.attributes[1].labels;
  a[8] = b[17] = a[26] = b[26] = any_value;  // These are of the combination that is held out.
  a[2] = b[6] = any_value;                   // These are not, but their labels cannot show it.
  a[0] = b[1] = any_value;                   // These cannot be.
  VaeOptions options = guessing_options();
  options.hold_out = {"a=2,b=2"};
  options.epochs = 2;
  const GuessedSets sets = guessed(data, options);
  std::vector<std::int64_t> used = sets.sure.joined(sets.unsure).rows, expected;
  std::ranges::sort(used);
  std::vector<std::uint8_t> pixels(data.images.pixels().begin(), data.images.pixels().end());
  for (std::int64_t row = 0; row < 54; ++row) {
    if (row % 9 == 8 || row == 2 || row == 6) {
      std::fill_n(&pixels[64 * row], 64, 255);
    } else {
      expected.push_back(row);
    }
  }
  CHECK(used == expected);
  const Vae model = train_vae(data.images, data.labels, options);
  CHECK(model.training_pictures({2, 2}) == 0);
  CHECK((bytes_of(model) ==
         bytes_of(train_vae({data.images.shape(), pixels}, data.labels, options))));
}

TEST_CASE("a few wrong guesses do not make a missing combination seen", "[vae]") {
  // Only two pictures are left of (2, 2). They lack their b, and look just like those of (1, 2).
  LabelledImages data = set_of({3, 3}, 24, [](const Combination& values) {
    return scene(values == Combination{2, 2} ? Combination{1, 2} : values);
  });
  for (int row = 8; row < 216; row += 9) {
    data.labels.attributes[1].labels[row] = any_value;
    if (row > 17) data.labels.attributes[0].labels[row] = any_value;
  }
  const GuessedSets sets = guessed(data, guessing_options());
  CHECK(sets.unsure.rows == std::vector<std::int64_t>{8, 17});
  CHECK(sets.sure.joined(sets.unsure).counts()[8] == 0);
  for (const std::int64_t combination : sets.unsure.combinations) CHECK(combination / 3 == 2);
}

TEST_CASE("a resumed run, which knows its epochs, makes the same guesses", "[vae]") {
  // Nothing in these pictures shows their labels, so any change to the classifier changes a guess.
  LabelledImages data = draw_noise({30, 2, 2, 1}, 1);
  for (int row = 0; row < 30; row += 2) data.labels.attributes[0].labels[row] = any_value;
  VaeOptions options = guessing_options();
  options.epochs = 0;
  const GuessedSets first = guessed(data, options);
  options.epochs = choose_settings(options, first.sure.joined(first.unsure)).epochs;
  const GuessedSets again = guessed(data, options);
  CHECK(again.sure.combinations == first.sure.combinations);
  CHECK(again.unsure.combinations == first.unsure.combinations);
}
