#include "vae/analogy/local_regression.hpp"

#include <algorithm>

#include "vae/analogy/least_squares.hpp"

namespace polyad {
namespace {

constexpr std::int64_t most_blocks_a_side = 32;
constexpr std::int64_t directions = 4;
constexpr double window = 1.2;  // The deviation of the Gaussian window, in blocks.
// Where the window shows little, the whole picture's examples decide. They get this much weight.
constexpr double global_weight = 0.1;
constexpr double ridge = 0.01;  // As a fraction of the first input's mean squared error.

std::int64_t triangle(std::int64_t size) { return size * (size + 1) / 2; }

std::int64_t blocks(std::int64_t length, std::int64_t block) {
  return (length + block - 1) / block;
}

}  // namespace

LocalRegression::LocalRegression(const Picture& like, std::int64_t inputs)
    : terms_(inputs + directions + 1),
      block_(blocks(std::max(like.height, like.width), most_blocks_a_side)),
      products_(blocks(like.height, block_), blocks(like.width, block_),
                like.channels * triangle(terms_ + 1)) {}

// Calls visit(at, system, terms) for each number of a picture. `system` counts the blocks'
// channels, and `terms` [terms_ + 1] has room for the output at its end.
template <class Visit>
void LocalRegression::for_each_number(std::span<const Picture> inputs, const Visit& visit) const {
  const Picture& first = inputs[0];
  const std::int64_t channels = first.channels, line = first.width * channels;
  std::vector<float> terms(terms_ + 1);
  for (std::int64_t y = 0, at = 0; y < first.height; ++y) {
    for (std::int64_t x = 0; x < first.width; ++x) {
      const std::int64_t block = y / block_ * products_.width + x / block_;
      for (std::int64_t channel = 0; channel < channels; ++channel, ++at) {
        float* next = terms.data();
        for (const Picture& input : inputs) *next++ = input.values[at];
        for (const std::int64_t step : {x > 0 ? -channels : 0, x + 1 < first.width ? channels : 0,
                                        y > 0 ? -line : 0, y + 1 < first.height ? line : 0}) {
          *next++ = first.values[at + step] - first.values[at];
        }
        *next = 0.5F;
        visit(at, block * channels + channel, std::span(terms));
      }
    }
  }
}

void LocalRegression::add_example(std::span<const Picture> inputs, const Picture& output,
                                  double weight) {
  const auto fraction = static_cast<float>(weight / static_cast<double>(output.size()));
  for_each_number(inputs, [&](std::int64_t at, std::int64_t system, std::span<float> terms) {
    terms.back() = output.values[at] - terms.front();
    float* sums = &products_.values[system * triangle(terms_ + 1)];
    for (std::int64_t row = 0; row <= terms_; sums += terms_ + 1 - row++) {
      add_scaled(sums, &terms[row], fraction * terms[row], terms_ + 1 - row);
    }
  });
}

LocalRegression::Prediction LocalRegression::predict(std::span<const Picture> inputs) const {
  const std::int64_t size = triangle(terms_ + 1), systems = products_.size() / size;
  std::vector<float> overall(products_.channels);  // The mean over the blocks.
  for (std::int64_t start = 0; start < products_.size(); start += products_.channels) {
    add_scaled(overall.data(), &products_.values[start],
               1 / static_cast<float>(products_.height * products_.width), products_.channels);
  }
  const Picture windowed = blurred(products_, window);

  Prediction result{inputs[0]};
  std::vector<double> weights(systems * terms_), normal(terms_ * terms_);
  for (std::int64_t system = 0; system < systems; ++system) {
    const std::span<double> solution = std::span(weights).subspan(system * terms_, terms_);
    const float* local = &windowed.values[system * size];
    const float* global = &overall[system * size % products_.channels];
    const double penalty =
        ridge * (global[size - 1] + least_squared_error / static_cast<double>(systems));
    for (std::int64_t row = 0; row < terms_; ++row) {
      for (std::int64_t column = row; column < terms_; ++column) {
        normal[row * terms_ + column] = *local++ + global_weight * *global++;
      }
      solution[row] = *local++ + global_weight * *global++;
      normal[row * terms_ + row] = normal[row * terms_ + row] * (1 + 1e-5) + penalty;
    }
    if (!solve_positive_definite(normal, solution)) std::ranges::fill(solution, 0);

    // The squared error is u' P u, where u = (solution, -1) and P holds the block's own products.
    const float* product = &products_.values[system * size];
    const auto u = [&](std::int64_t term) { return term < terms_ ? solution[term] : -1; };
    for (std::int64_t row = 0; row <= terms_; ++row) {
      for (std::int64_t column = row; column <= terms_; ++column) {
        result.training_error += (row == column ? 1 : 2) * u(row) * u(column) * *product++;
      }
    }
  }
  result.training_error = std::max(0.0, result.training_error);

  for_each_number(inputs, [&](std::int64_t at, std::int64_t system, std::span<float> terms) {
    double value = terms.front();
    for (std::int64_t term = 0; term < terms_; ++term) {
      value += weights[system * terms_ + term] * terms[term];
    }
    result.picture.values[at] = static_cast<float>(std::clamp(value, 0.0, 1.0));
  });
  return result;
}

}  // namespace polyad
