// Warps, edits and local regression, on pictures whose changes are known exactly.
#include "vae/analogy/edit.hpp"

#include <cmath>
#include <string>

#include "testing.hpp"
#include "vae/analogy/local_regression.hpp"
#include "vae/scenes.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

Picture noise(const Shape& shape, Rng& rng) {
  Picture picture(shape[0], shape[1], shape[2]);
  for (float& value : picture.values) value = static_cast<float>(rng.uniform());
  return picture;
}

double distance(const Picture& first, const Picture& second) {
  REQUIRE(first.size() == second.size());
  double total = 0;
  for (int at = 0; at < first.size(); ++at)
    total += std::pow(first.values[at] - second.values[at], 2);
  return std::sqrt(total / static_cast<double>(first.size()));
}

// Fits an edit to the things 0 to 3, before and after a change.
Edit edit_for(const Shape& shape, const std::function<Picture(int)>& changed) {
  std::vector<Picture> before(4), after(4);
  std::vector<PicturePair> pairs;
  for (int thing = 0; thing < 4; ++thing) {
    before[thing] = spots(shape, thing);
    after[thing] = changed(thing);
    pairs.push_back({&before[thing], &after[thing], 4.0 - thing});
  }
  return fit_edit(pairs);
}

}  // namespace

TEST_CASE("a blur spreads a point into a Gaussian, and leaves a flat picture alone", "[vae]") {
  Picture point(17, 21, 2), flat(3, 5, 1);
  point.pixel(8, 10)[1] = 1;
  const Picture spread = blurred(point, 1.5);
  for (const auto& [y, x] : {std::pair(0, 0), {0, 2}, {-3, 0}, {1, -2}}) {
    const double expected = std::exp(-(x * x + y * y) / 4.5) / (4.5 * std::acos(-1));
    CHECK(spread.pixel(8 + y, 10 + x)[1] == Approx(expected).epsilon(0.02));
    CHECK(spread.pixel(8 + y, 10 + x)[0] == 0);
  }
  flat.values.assign(15, 0.7F);
  CHECK(distance(blurred(flat, 4), flat) < 1e-6);
}

TEST_CASE("pixel statistics are the mean and the sample deviation", "[vae]") {
  const PixelStatistics found = pixel_statistics({{3, 1, 2, 1}, {0, 255, 51, 255, 102, 255}});
  CHECK(found.mean.values[0] == Approx(0.2));
  CHECK(found.mean.values[1] == Approx(1));
  CHECK(found.deviation.values[0] == Approx(0.2));
  CHECK(found.deviation.values[1] == 0);
  CHECK(found.sampling_error() == Approx(0.04 / 2 / 3));
}

TEST_CASE("a warp by whole pixels moves them exactly, and repeats the edges", "[vae]") {
  Rng rng(1);
  const Picture wide = noise({4, 7, 3}, rng), square = noise({5, 5, 3}, rng);
  const auto check = [](const Picture& picture, const Warp& warp, const auto& source) {
    Picture expected = picture.blank();
    for (int y = 0; y < picture.height; ++y) {
      for (int x = 0; x < picture.width; ++x) std::copy_n(source(y, x), 3, expected.pixel(y, x));
    }
    CHECK(distance(warped(picture, warp), expected) < 1e-6);
  };
  check(wide, {{1, 0, 2, 0, 1, -1}},
        [&](int y, int x) { return wide.pixel(std::max(y - 1, 0), std::min(x + 2, 6)); });
  check(wide, {{-1, 0, 0, 0, 1, 0}}, [&](int y, int x) { return wide.pixel(y, 6 - x); });
  check(square, {{0, -1, 0, 1, 0, 0}}, [&](int y, int x) { return square.pixel(x, 4 - y); });
  check(square, {{1, 1, 0, 0, 1, 0}},
        [&](int y, int x) { return square.pixel(y, std::clamp(x + y - 2, 0, 4)); });
}

TEST_CASE("a warp that shrinks a picture skips no pixel", "[vae]") {
  Picture stripes(17, 17, 1);
  for (int at = 0; at < stripes.size(); ++at) stripes.values[at] = static_cast<float>(at % 17 % 2);
  const Warp half{{2, 0, 0, 0, 2, 0}};
  CHECK(half.magnification() == 0.5);
  CHECK(*warped(stripes, half).pixel(8, 8) == Approx(0.5).margin(0.02));
}

TEST_CASE("an edit recovers a warp, and carries it to another thing", "[vae]") {
  const double cosine = std::cos(2.2), sine = std::sin(2.2);
  const auto [name, warp] = GENERATE_COPY(table<std::string, Warp>({
      {"turn", {{cosine, -sine, 0, sine, cosine, 0}}},
      {"enlarge", {{0.75, 0, 0, 0, 0.75, 0}}},
      {"shrink", {{1.3, 0, 0, 0, 1.3, 0}}},
      {"shift", {{1, 0, 2.5, 0, 1, -1.25}}},
      {"mirror", {{-1, 0, 0, 0, 1, 0}}},
      {"slant", {{1, 0.35, 0, 0, 1, 0}}},
  }));
  // The larger pictures are fitted at a lower resolution than their own.
  const Shape shape = name == "shift" ? Shape{36, 44, 1} : Shape{20, 22, 1};
  CAPTURE(name);
  const std::array terms = warp.terms;
  const Edit edit = edit_for(shape, [&](int thing) { return spots(shape, thing, terms); });
  for (int term = 0; term < 6; ++term) {
    CHECK(edit.warp.terms[term] == Approx(terms[term]).margin(term % 3 == 2 ? 0.15 : 0.06));
  }
  const Picture other = spots(shape, 9), expected = spots(shape, 9, terms);
  CHECK(distance(edit(other), expected) < 0.2 * distance(other, expected));
  CHECK(edit.error < 0.04 * edit.change);
}

TEST_CASE("an edit recovers a map of the colours, with a warp or without", "[vae]") {
  const Shape shape{16, 16, 3};
  const std::vector<double> map{0, 0.9, 0, 0.1, 0.2, 0, 0.5, 0, 0.6, 0.3, -0.2, 0.25};
  const Warp warp = GENERATE(Warp(), Warp{{0, -1, 0, 1, 0, 0}});
  const auto changed = [&](int thing) {
    const Picture moved = spots(shape, thing, warp.terms);
    Picture result = moved.blank();
    for (int at = 0; at < result.size(); ++at) {
      const double* const row = &map[std::size_t{4} * (at % 3)];
      const float* const colour = &moved.values[at - at % 3];
      result.values[at] =
          static_cast<float>(row[0] * colour[0] + row[1] * colour[1] + row[2] * colour[2] + row[3]);
    }
    return result;
  };
  const Edit edit = edit_for(shape, changed);
  CHECK((edit.warp == Warp()) == (warp == Warp()));
  for (int at = 0; at < 12; ++at) CHECK(edit.colour_map[at] == Approx(map[at]).margin(0.15));
  CHECK(distance(edit(spots(shape, 9)), changed(9)) < 0.015);
}

TEST_CASE("an edit of flat pictures has no warp", "[vae]") {
  const Shape shape = GENERATE(Shape{1, 1, 1}, Shape{1, 9, 3}, Shape{6, 5, 4});
  const Picture black(shape[0], shape[1], shape[2]);
  Picture grey = black;
  grey.values.assign(shape.size(), 0.5F);
  const std::vector<PicturePair> pairs{{&black, &grey, 1}};
  const Edit edit = fit_edit(pairs);
  CHECK(edit.warp == Warp());
  CHECK(distance(edit(black), grey) < 0.005);
}

TEST_CASE("local regression recovers a blend that changes across the picture", "[vae]") {
  // The wider picture has blocks of several pixels, and a last one that is not full.
  const Shape shape = GENERATE(Shape{8, 24, 2}, Shape{7, 67, 1});
  const auto blend = [&](const std::vector<Picture>& inputs) {
    Picture result = inputs[0].blank();
    for (int at = 0; at < result.size(); ++at) {
      const std::int64_t x = at / shape[2] % shape[1];
      const float along = static_cast<float>(x) / static_cast<float>(shape[1] - 1);
      const float fraction = at % shape[2] == 0 ? along : 1 - along;
      result.values[at] =
          0.8F * (fraction * inputs[0].values[at] + (1 - fraction) * inputs[1].values[at]) + 0.1F;
    }
    return result;
  };
  Rng rng(1);
  LocalRegression regression(noise(shape, rng), 2);
  for (int example = 0; example < 10; ++example) {
    const std::vector inputs{noise(shape, rng), noise(shape, rng)};
    regression.add_example(inputs, blend(inputs), 0.1);
  }
  const std::vector inputs{noise(shape, rng), noise(shape, rng)};
  const auto [picture, training_error] = regression.predict(inputs);
  // The best blend that is the same everywhere has an error of 0.8 sqrt(1/12 * 1/6) = 0.094.
  const double error = distance(picture, blend(inputs));
  CHECK(error < 0.04);
  CHECK(std::sqrt(training_error) == Approx(error).epsilon(0.4));
}

TEST_CASE("a round example shows no turn and no mirror", "[vae]") {
  const double zoom = GENERATE(1.0, 0.7);
  Rng rng(GENERATE(1, 2, 3, 4, 5));
  const auto disc = [&](double radius, double brightness) {
    Picture picture = noise({16, 16, 1}, rng);
    for (int at = 0; at < 256; ++at) {
      const double inside =
          std::clamp(radius - std::hypot(at % 16 - 7.5, std::floor(at / 16.0) - 7.5), 0.0, 1.0);
      picture.values[at] =
          static_cast<float>(brightness * inside * (0.9 + 0.1 * picture.values[at]));
    }
    return picture;
  };
  const Picture before = disc(5, 0.5), after = disc(5 * zoom, 1);
  const std::array pairs{PicturePair{&before, &after, 1}};
  const Warp warp = fit_warp(pairs);
  CHECK(warp.terms[0] == Approx(1 / zoom).margin(0.2));
  CHECK(warp.terms[4] == Approx(1 / zoom).margin(0.2));
}
