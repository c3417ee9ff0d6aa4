// The distance between two moment tensors, with and without forming them.
#include <polyad/polyad.hpp>

#include <cmath>
#include <iostream>

using namespace polyad;

constexpr int order = 4;

// Points around two centres, and a guess at the mixture that they came from.
std::pair<Tensor, MixtureParameters> make_problem(std::int64_t dimensions, Rng& rng) {
  const Tensor weights = full({2}, 0.5, DType::f64);
  const Tensor variances = full({2, dimensions}, 0.1, DType::f64);
  const Tensor means = randn({2, dimensions}, rng, DType::f64);
  const Tensor rows =
      Mixture(weights, means, variances, Covariance::diagonal).sample(200, rng).rows;
  return {rows, {weights, (means + 0.3 * randn_like(means, rng)).set_requires_grad(), variances}};
}

int main() {
  Rng rng(1);
  auto [rows, guess] = make_problem(8, rng);

  const Tensor difference = empirical_moment(rows, order) - mixture_moment(guess, order);
  const Tensor explicit_distance = inner(difference, difference);
  explicit_distance.backward();
  const Tensor explicit_gradient = guess.means.grad();
  guess.means.clear_grad();

  const Tensor implicit_distance =
      moment_objective(rows, guess, {.order = order}) + moment_norm_squared(rows, {.order = order});
  implicit_distance.backward();

  const double value_error = abs(implicit_distance / explicit_distance - 1).item();
  const double gradient_error =
      (max(abs(guess.means.grad() - explicit_gradient)) / max(abs(explicit_gradient))).item();
  std::cout << "explicit, through tensors of shape " << difference.shape() << ": "
            << explicit_distance.item() << "\nimplicit: " << implicit_distance.item()
            << "\nthe values differ by " << value_error << ", the gradients by " << gradient_error
            << '\n';

  // In 1,000 dimensions each of those tensors would take 8 TB.
  const auto [wide_rows, wide_guess] = make_problem(1000, rng);
  const Profiler profiler;
  moment_objective(wide_rows, wide_guess, {.order = order}).backward();
  const double peak_mib = static_cast<double>(profiler.profile().peak_bytes) / (1 << 20);
  std::cout << "in 1,000 dimensions, value and gradient take " << std::ceil(peak_mib) << " MiB\n";
  return value_error < 1e-9 && gradient_error < 1e-9 && peak_mib < 64 ? 0 : 1;
}
