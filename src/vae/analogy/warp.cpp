#include "vae/analogy/warp.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "vae/analogy/least_squares.hpp"

namespace polyad {
namespace {

constexpr std::int64_t lanes = 8;  // The pairs are fitted together, as the channels of one picture.
constexpr int most_angles = 24;
constexpr std::int64_t coarse_side = 12, fine_side = 32;
constexpr int starts_to_refine = 2, refinements = 8;
// The mean pictures of many things are symmetric or round, and then fit as well when mirrored or
// turned. So that is believed only if it lowers the error to this fraction, and by this much more.
constexpr double relative_margin = 0.8, margin = 0.003;

double middle(std::int64_t length) { return static_cast<double>(length - 1) / 2; }

struct Point {
  double x = 0, y = 0;
};

// Where the pixel of `to` lies in `from`, with both counted from the top left corner.
Point source_of(const Warp& warp, const Picture& from, const Picture& to, std::int64_t row,
                std::int64_t column) {
  const auto& [a, b, c, d, e, f] = warp.terms;
  const double x = static_cast<double>(column) - middle(to.width);
  const double y = static_cast<double>(row) - middle(to.height);
  return {std::clamp(a * x + b * y + c + middle(from.width), 0.0, 2 * middle(from.width)),
          std::clamp(d * x + e * y + f + middle(from.height), 0.0, 2 * middle(from.height))};
}

// The weights of Keys' (1981) cubic kernel around a place on a line. Where a picture shrinks, the
// kernel is stretched, so that no pixel is skipped.
struct Taps {
  std::int64_t first = 0;
  std::vector<float> weights;

  void centre_on(double place, double stretch) {
    first = static_cast<std::int64_t>(std::floor(place - 2 * stretch)) + 1;
    weights.resize(static_cast<std::size_t>(std::ceil(4 * stretch)));
    float total = 0;
    for (std::int64_t at = 0; at < std::ssize(weights); ++at) {
      const auto t =
          static_cast<float>(std::abs(static_cast<double>(first + at) - place) / stretch);
      total += weights[at] = t < 1   ? (1.5F * t - 2.5F) * t * t + 1
                             : t < 2 ? ((-0.5F * t + 2.5F) * t - 4) * t + 2
                                     : 0;
    }
    for (float& weight : weights) weight /= total;
  }
};

// Fills `to`, which must be black, and may have another size than `from`.
void resample(const Picture& from, const Warp& warp, Picture& to) {
  const double stretch = std::max(1.0, 1 / warp.magnification());
  Taps across, down;
  for (std::int64_t row = 0; row < to.height; ++row) {
    for (std::int64_t column = 0; column < to.width; ++column) {
      const Point point = source_of(warp, from, to, row, column);
      across.centre_on(point.x, stretch);
      down.centre_on(point.y, stretch);
      for (std::int64_t i = 0; i < std::ssize(down.weights); ++i) {
        const std::int64_t y = std::clamp<std::int64_t>(down.first + i, 0, from.height - 1);
        for (std::int64_t j = 0; j < std::ssize(across.weights); ++j) {
          const std::int64_t x = std::clamp<std::int64_t>(across.first + j, 0, from.width - 1);
          add_scaled(to.pixel(row, column), from.pixel(y, x), down.weights[i] * across.weights[j],
                     from.channels);
        }
      }
    }
  }
}

// ---- Fitting

// One side of the pairs in grey, with a channel for each. They are scaled by the roots
// of their weights, so that plain sums of products are weighted ones.
Picture stack(std::span<const PicturePair> pairs, const Picture* PicturePair::*side) {
  Picture result((pairs[0].*side)->height, (pairs[0].*side)->width, lanes);
  for (std::int64_t lane = 0; lane < std::min(lanes, std::ssize(pairs)); ++lane) {
    const Picture& picture = *(pairs[lane].*side);
    const auto scale = static_cast<float>(std::sqrt(pairs[lane].weight / pairs[0].weight));
    for (std::int64_t at = 0; at < picture.size(); ++at) {
      result.values[at / picture.channels * lanes + lane] += scale * picture.values[at];
    }
  }
  return result;
}

using Lanes = std::array<float, lanes>;

float dot(const Lanes& first, const Lanes& second) {
  std::array<float, lanes / 2> halves{};
  for (std::int64_t i = 0; i < lanes / 2; ++i) {
    halves[i] = first[i] * second[i] + first[i + lanes / 2] * second[i + lanes / 2];
  }
  return (halves[0] + halves[2]) + (halves[1] + halves[3]);
}

Lanes interpolate(const Picture& picture, Point point) {
  const auto left = static_cast<std::int64_t>(point.x), top = static_cast<std::int64_t>(point.y);
  const std::int64_t right = std::min(left + 1, picture.width - 1);
  const std::int64_t bottom = std::min(top + 1, picture.height - 1);
  const auto x = static_cast<float>(point.x - static_cast<double>(left));
  const auto y = static_cast<float>(point.y - static_cast<double>(top));
  const float *a = picture.pixel(top, left), *b = picture.pixel(top, right);
  const float *c = picture.pixel(bottom, left), *d = picture.pixel(bottom, right);
  Lanes result;
  for (std::int64_t i = 0; i < lanes; ++i) {
    result[i] = (1 - y) * (a[i] + x * (b[i] - a[i])) + y * (c[i] + x * (d[i] - c[i]));
  }
  return result;
}

// Subtracts each lane's mean.
void centre(std::vector<Lanes>& pixels) {
  Lanes mean{};
  const float fraction = 1 / static_cast<float>(pixels.size());
  for (const Lanes& pixel : pixels) add_scaled(mean.data(), pixel.data(), fraction, lanes);
  for (Lanes& pixel : pixels) add_scaled(pixel.data(), mean.data(), -1, lanes);
}

float dot(const std::vector<Lanes>& first, const std::vector<Lanes>& second) {
  float total = 0;
  for (std::size_t at = 0; at < first.size(); ++at) total += dot(first[at], second[at]);
  return total;
}

// The pairs at a lower resolution. The warps that it takes and gives are in the full one's pixels.
class Alignment {
 public:
  Alignment(const Picture& before, const Picture& after, std::int64_t side)
      : step_(std::max(1.0, static_cast<double>(std::max(before.height, before.width)) /
                                static_cast<double>(side))),
        before_(reduced(before)),
        after_(sample(reduced(after), {})),
        after_squared_(dot(after_, after_)) {}

  // The fraction of the variance that the warp leaves unexplained, which is 1 - correlation^2.
  double error(const Warp& warp) const {
    const std::vector<Lanes> moved = sample(before_, warp);
    const double product = dot(moved, after_);
    return 1 - product * product / (double{dot(moved, moved)} * after_squared_ + 1e-12);
  }

  // Gauss-Newton steps, as in Lucas and Kanade (1981), for as long as they lower the error.
  Warp refined(Warp warp) const {
    double least = error(warp);
    for (int step = 0; step < refinements; ++step) {
      const Warp next = gauss_newton_step(warp);
      const double next_error = error(next);
      if (!(next_error < least) || next.magnification() > 4 || next.magnification() < 0.25) break;
      warp = next;
      least = next_error;
    }
    return warp;
  }

 private:
  Picture reduced(const Picture& full) const {
    const auto fewer = [&](std::int64_t length) {
      return std::max<std::int64_t>(1, std::llround(static_cast<double>(length) / step_));
    };
    Picture result(fewer(full.height), fewer(full.width), lanes);
    resample(full, {{step_, 0, 0, 0, step_, 0}}, result);
    return blurred(result, 0.6);
  }

  // The warped picture's pixels, centred. `shift` moves the points at which they are looked up.
  std::vector<Lanes> sample(const Picture& picture, Warp warp, Point shift = {}) const {
    warp.terms[2] = warp.terms[2] / step_ + shift.x;
    warp.terms[5] = warp.terms[5] / step_ + shift.y;
    std::vector<Lanes> pixels(picture.height * picture.width);
    for (std::int64_t row = 0; row < picture.height; ++row) {
      for (std::int64_t column = 0; column < picture.width; ++column) {
        pixels[row * picture.width + column] =
            interpolate(picture, source_of(warp, picture, picture, row, column));
      }
    }
    centre(pixels);
    return pixels;
  }

  // The derivative of sample() along this direction, by a central difference.
  std::vector<Lanes> slope(const Warp& warp, Point direction) const {
    std::vector<Lanes> ahead = sample(before_, warp, {direction.x / 2, direction.y / 2});
    const std::vector<Lanes> behind = sample(before_, warp, {-direction.x / 2, -direction.y / 2});
    for (std::size_t at = 0; at < ahead.size(); ++at) {
      add_scaled(ahead[at].data(), behind[at].data(), -1, lanes);
    }
    return ahead;
  }

  // Minimises |gain * (moved + J step) - after|^2, where J is the derivative by the six terms.
  Warp gauss_newton_step(Warp warp) const {
    const std::vector<Lanes> moved = sample(before_, warp);
    const std::array slopes{slope(warp, {1, 0}), slope(warp, {0, 1})};
    const float inverse_gain = dot(moved, moved) / dot(moved, after_);
    std::array<double, 36> normal{};
    std::array<double, 6> step{};
    for (std::int64_t at = 0; at < std::ssize(moved); ++at) {
      const std::int64_t row = at / before_.width, column = at % before_.width;
      const std::array place{static_cast<double>(column) - middle(before_.width),
                             static_cast<double>(row) - middle(before_.height), 1 / step_};
      Lanes residual{};
      add_scaled(residual.data(), after_[at].data(), inverse_gain, lanes);
      add_scaled(residual.data(), moved[at].data(), -1, lanes);
      for (int first = 0; first < 2; ++first) {
        const double pull = dot(slopes[first][at], residual);
        for (int i = 0; i < 3; ++i) step[3 * first + i] += pull * place[i];
        for (int second = 0; second < 2; ++second) {
          const double product = dot(slopes[first][at], slopes[second][at]);
          for (int i = 0; i < 9; ++i) {
            normal[(3 * first + i / 3) * 6 + 3 * second + i % 3] +=
                product * place[i / 3] * place[i % 3];
          }
        }
      }
    }
    if (!solve_positive_definite(normal, step)) return warp;
    for (int term = 0; term < 6; ++term) warp.terms[term] += step[term];
    return warp;
  }

  double step_;  // The full picture's pixels for each of these.
  Picture before_;
  std::vector<Lanes> after_;
  double after_squared_;
};

// The middle of whatever has edges, which is where the subject is.
Point centre_of_edges(const Picture& picture) {
  Point sum;
  double total = 1e-12;
  for (std::int64_t row = 1; row < picture.height; ++row) {
    for (std::int64_t column = 1; column < picture.width; ++column) {
      for (std::int64_t lane = 0; lane < lanes; ++lane) {
        const float here = picture.pixel(row, column)[lane];
        const double edge = std::abs(here - picture.pixel(row - 1, column)[lane]) +
                            std::abs(here - picture.pixel(row, column - 1)[lane]);
        sum.x += edge * (static_cast<double>(column) - 0.25 - middle(picture.width));
        sum.y += edge * (static_cast<double>(row) - 0.25 - middle(picture.height));
        total += edge;
      }
    }
  }
  return {sum.x / total, sum.y / total};
}

// Warps at five scales and at evenly spaced angles, each of which shows the point `from` at `to`.
std::vector<Warp> starts(Point from, Point to, int angles, double handedness) {
  std::vector<Warp> warps;
  for (const double scale : {1.0, 0.7, 1.4, 0.5, 2.0}) {
    for (int angle = 0; angle < angles; ++angle) {
      const double turn = 2 * std::numbers::pi * angle / angles;
      const double cosine = scale * std::cos(turn), sine = scale * std::sin(turn);
      const double a = handedness * cosine, b = -handedness * sine;
      warps.push_back({{a, b, from.x - a * to.x - b * to.y, sine, cosine,
                        from.y - sine * to.x - cosine * to.y}});
    }
  }
  return warps;
}

}  // namespace

double Warp::magnification() const {
  return 1 / std::sqrt(std::abs(terms[0] * terms[4] - terms[1] * terms[3]));
}

Picture warped(const Picture& picture, const Warp& warp) {
  if (warp == Warp()) return picture;
  Picture result = picture.blank();
  resample(picture, warp, result);
  return result;
}

// Gradient descent finds only a warp that is near its start. So many starts are tried on small
// copies of the pictures, and the best few are refined.
Warp fit_warp(std::span<const PicturePair> pairs) {
  const Picture before = stack(pairs, &PicturePair::before);
  const Picture after = stack(pairs, &PicturePair::after);
  const Alignment coarse(before, after, coarse_side), fine(before, after, fine_side);
  const Point from = centre_of_edges(before), to = centre_of_edges(after);

  const auto best_with = [&](int angles, double handedness) {
    std::vector<std::pair<double, Warp>> tried;
    for (const Warp& start : starts(from, to, angles, handedness)) {
      tried.emplace_back(coarse.error(start), start);
    }
    std::ranges::stable_sort(tried, {}, &std::pair<double, Warp>::first);
    tried.resize(starts_to_refine);
    tried.emplace_back(0, Warp{{handedness, 0, 0, 0, 1, 0}});
    for (auto& [error, warp] : tried) {
      warp = coarse.refined(warp);
      error = fine.error(warp);
    }
    return fine.refined(std::ranges::min(tried, {}, &std::pair<double, Warp>::first).second);
  };
  Warp best = best_with(1, 1);
  for (const Warp& bolder : {best_with(most_angles, 1), best_with(most_angles, -1)}) {
    if (fine.error(bolder) < relative_margin * fine.error(best) - margin) best = bolder;
  }
  return best;
}

}  // namespace polyad
