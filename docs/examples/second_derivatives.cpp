// Two uses of a gradient's gradient: Newton's method, and a gradient penalty.
#include <polyad/polyad.hpp>

#include <iostream>

using namespace polyad;

// Rosenbrock's valley has its minimum at (1, 1).
Tensor newton() {
  Tensor x = tensor({2}, {-1.2, 1}, DType::f64).set_requires_grad();
  for (int step = 0; step < 7; ++step) {
    const auto [a, b] = split<2>(x);
    const Tensor gradient = grad(square(1 - a) + 100 * square(b - square(a)), {x})[0];
    std::vector<Tensor> hessian;
    for (const Tensor& slope : unbind(gradient)) hessian.push_back(grad(slope, {x})[0]);
    x.assign(x - least_squares(stack(hessian), gradient));
  }
  return x;
}

// A critic tells two clouds of points apart, while a penalty holds its slope near 1.
double penalised_slope() {
  Rng rng(1);
  Sequential critic;
  critic.add(Linear(2, 32, rng)).add(Lambda(silu)).add(Linear(32, 1, rng));
  Adam adam(critic.parameters(), {.learning_rate = 0.01});
  Tensor slopes;
  for (int step = 0; step < 300; ++step) {
    const Tensor real = randn({64, 2}, rng) + 1, fake = randn({64, 2}, rng);
    const Tensor between = (fake + rand({64, 1}, rng) * (real - fake)).set_requires_grad();
    slopes = sqrt(sum(square(grad(sum(critic(between)), {between})[0]), 1));
    (mean(critic(fake) - critic(real)) + 10 * mean(square(slopes - 1))).backward();
    adam.step();
  }
  return mean(slopes).item();
}

int main() {
  const Tensor minimum = newton();
  const double slope = penalised_slope();
  std::cout << "the minimum is at " << minimum << "\nthe critic's mean slope is " << slope << '\n';
  return max(abs(minimum - 1)).item() < 1e-9 && slope > 0.9 && slope < 1.2 ? 0 : 1;
}
